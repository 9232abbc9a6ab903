//! Where a checkout's ledger lives, and its spool when a sandbox keeps us from writing there.

mod key;

use std::fs::{self, File};
use std::io::{self, ErrorKind};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::{MetadataExt, symlink};
use std::path::{Path, PathBuf};
use std::rc::Rc;

use super::visits;
use crate::debug::{OrLog, debug};
use crate::error::{Error, Result};
use crate::git::Checkout;
use crate::time::Timestamp;
use crate::{config, file_owner, files, limits, text};
use key::Identity;

const LOCK: &str = "lock";
pub const IMAGES: &str = "images";
/// Not called `log`, so that no link in a spool can make us take a ledger for one.
pub const SPOOL: &str = "spool";
const CHECKOUTS: &str = "checkouts";
const GIT_SPOOL: &str = "onetree-spool";
/// In a ledger: the paths at which its checkout has been used.
const ROOTS: &str = "root";
/// In a spool: a link to its checkout's birth time, which tells it from a copy.
const BORN: &str = "born";

pub fn key(checkout: &Checkout) -> String {
    let home = home(checkout).unwrap_or_default();
    home.file_name().unwrap_or_default().display().to_string()
}

/// The ledger's folder. Its name is the checkout's key.
pub fn home(checkout: &Checkout) -> Result<PathBuf> {
    file_owner::enter(&checkout.git_dir);
    let (state, identity) = (config::state_dir()?, Identity::of(checkout));
    let key = identity.exact_key(&state);
    let key = key.unwrap_or_else(|| first_use(checkout, &state, identity.born));
    Ok(state.join(CHECKOUTS).join(key))
}

/// Finds the key of a checkout that is new, moved or mounted elsewhere, and notes it if it can.
fn first_use(checkout: &Checkout, state: &Path, born: Timestamp) -> PathBuf {
    // An overlay file system gives a folder a new birth time at its first change, so that comes now.
    for folder in [&checkout.root, &checkout.git_dir] {
        files::touch(folder).or_log();
    }
    let identity = Identity::of(checkout);
    // Read before the links, which another process writes before it marks the ledger as taken.
    let by_path = key_by_path(checkout, state, born);
    let key = identity.known_key(state).or(by_path);
    let key = key.unwrap_or_else(|| identity.new_key());
    let home = state.join(CHECKOUTS).join(&key);
    debug!(
        "{} has the ledger {}",
        checkout.root.display(),
        home.display()
    );

    let spool = checkout.git_dir.join(GIT_SPOOL);
    let is_copy =
        fs::read_link(spool.join(BORN)).is_ok_and(|born| born != *identity.born.0.to_string());
    if is_copy && is_private(&spool) && checkout.git_dir.starts_with(&checkout.root) {
        fs::remove_dir_all(spool).or_log();
    }
    let note = || -> Result<()> {
        let mut left = visits::read_roots(&home.join(ROOTS))?;
        left.retain(|root| !is_at(state, &key, root));
        files::private_folder(&home)?;
        identity.remember(state, &key)?;
        visits::add_root(&home.join(ROOTS), &checkout.root)?;
        visits::follow(&left, &checkout.root)
    };
    note().or_log();
    key
}

/// Release 0.1 named a ledger after the checkout's path, and noted that path with no NUL. Such a
/// ledger goes to the first checkout there that is older than its last record.
fn key_by_path(checkout: &Checkout, state: &Path, born: Timestamp) -> Option<PathBuf> {
    let key = key::hash(&[checkout.root.as_os_str().as_bytes()]);
    let home = state.join(CHECKOUTS).join(&key);
    let is_taken = fs::read(home.join(ROOTS)).is_ok_and(|roots| roots.contains(&0));
    let log = home.join("log").metadata().ok()?;
    (!is_taken && Timestamp::of_stat(log.ctime(), log.ctime_nsec()) >= born).then(|| key.into())
}

/// Whether the checkout that has this key may be at `root`.
fn is_at(state: &Path, key: &Path, root: &Path) -> bool {
    let known = Checkout::at(root).and_then(|found| Identity::of(&found).known_key(state));
    known.map_or_else(|| root.try_exists().unwrap_or(true), |known| known == key)
}

/// Removes the ledgers, beside `home`, of checkouts that were deleted long enough ago.
pub fn sweep(home: &Path, now: Timestamp) {
    let Some(state) = home.ancestors().nth(2) else {
        return;
    };
    let all = state.join(CHECKOUTS);
    for ledger in all.read_dir().into_iter().flatten().flatten() {
        let (key, ledger) = (ledger.file_name(), ledger.path());
        let used = ["log", ROOTS].map(|name| ledger.join(name).metadata()?.modified());
        if used
            .into_iter()
            .flatten()
            .any(|used| now.since(used.into()) <= limits::KEEP)
        {
            continue;
        }
        let roots = visits::read_roots(&ledger.join(ROOTS))
            .or_log()
            .unwrap_or_default();
        // An empty or missing parent may be a disk that is not mounted.
        let parent = roots.last().and_then(|root| root.parent()?.read_dir().ok());
        if parent.is_some_and(|mut entries| entries.next().is_some())
            && !roots.iter().any(|root| is_at(state, key.as_ref(), root))
        {
            remove_once_long_missing(&ledger, now).or_log();
        }
    }
    key::sweep(state, |key| !all.join(key).exists()).or_log();
}

/// This user's folder for the checkout inside a shared temporary one.
pub fn in_temp(temp: &Path, checkout: &Checkout) -> PathBuf {
    temp_folder(temp, key(checkout).as_ref())
}

fn temp_folder(temp: &Path, home: &Path) -> PathBuf {
    let key = home.file_name().unwrap_or_default().display();
    temp.join(format!("onetree-{}-{key}", file_owner::state_uid()))
}

/// Claude Code's sandbox may write the first, and Codex's the second. Hooks have to find them, so
/// neither depends on the environment.
pub fn spools(checkout: &Checkout, home: &Path) -> [PathBuf; 2] {
    [
        checkout.git_dir.join(GIT_SPOOL),
        temp_folder(Path::new("/tmp"), home),
    ]
}

/// A real folder that is ours alone: nobody else made it or can put anything in it.
pub fn is_private(folder: &Path) -> bool {
    let ours =
        |found: fs::Metadata| found.uid() == file_owner::state_uid() && found.mode() & 0o077 == 0;
    folder
        .symlink_metadata()
        .is_ok_and(|found| found.is_dir() && ours(found))
}

pub fn make_private(folder: &Path) -> io::Result<()> {
    file_owner::for_state(|| files::private_folder(folder))?;
    if is_private(folder) {
        Ok(())
    } else {
        Err(io::Error::other("it is not this user's alone"))
    }
}

/// Opening the lock for writing is how we learn that we may write in `folder`.
pub fn open_lock(folder: &Path) -> io::Result<Rc<File>> {
    files::open_private(&folder.join(LOCK), File::options().write(true).create(true)).map(Rc::new)
}

/// The folder that this process writes to.
pub struct Writable {
    pub folder: PathBuf,
    pub lock: Rc<File>,
    /// Set where it is a spool for another reason than a sandbox.
    pub warning: Option<Error>,
}

pub fn writable(checkout: &Checkout, home: &Path) -> Result<Writable> {
    let opened = files::if_present(open_lock(home)).transpose();
    let error = match opened.unwrap_or_else(|| {
        files::private_folder(home)?;
        visits::add_root(&home.join(ROOTS), &checkout.root)?;
        open_lock(home)
    }) {
        Ok(lock) => {
            return Ok(Writable {
                folder: home.to_owned(),
                lock,
                warning: None,
            });
        }
        Err(error) => error,
    };
    let denied = matches!(
        error.kind(),
        ErrorKind::ReadOnlyFilesystem | ErrorKind::PermissionDenied
    );
    let problem = Error::from(error)
        .context(format!(
            "cannot write the ledger in {}",
            text::plain_path(home)
        ))
        .hint("make it writable, or set ONETREE_STATE_DIR to a folder that is");
    // A sandbox forbids what the permission bits allow.
    let nearest = home
        .join(LOCK)
        .ancestors()
        .find_map(|path| path.metadata().ok());
    let sandboxed = nearest
        .is_some_and(|found| found.uid() == file_owner::state_uid() && found.mode() & 0o200 != 0);
    let spool = spools(checkout, home)
        .into_iter()
        .filter(|_| denied)
        .find_map(|folder| {
            let lock = make_private(&folder)
                .and_then(|()| open_lock(&folder))
                .or_log()?;
            // It is there already, unless the spool is new.
            let _ = symlink(Identity::of(checkout).born.0.to_string(), folder.join(BORN));
            Some(Writable {
                folder,
                lock,
                warning: (!sandboxed).then(|| problem.clone()),
            })
        });
    spool.ok_or(problem)
}

/// The checkout may only just have been moved, so the time counts from when it was first missed.
fn remove_once_long_missing(ledger: &Path, now: Timestamp) -> io::Result<()> {
    let note = ledger.join("missed");
    let used = files::if_present(ledger.join("log").metadata().and_then(|it| it.modified()))?
        .map(Timestamp::from);
    let missed = crate::cache::load::<(Option<Timestamp>, Timestamp)>(&note);
    match missed.filter(|(last_used, _)| *last_used == used) {
        Some((_, missed)) if now.since(missed) > limits::KEEP => fs::remove_dir_all(ledger),
        Some(_) => Ok(()),
        None => crate::cache::store(&note, &(used, now)),
    }
}
