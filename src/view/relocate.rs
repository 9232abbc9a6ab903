//! Points what names the checkout at the view instead: scripts, links, variables and arguments.
//! Whatever is missed here would run, or write to, the shared files.

use std::collections::BTreeSet;
use std::ffi::{OsStr, OsString};
use std::os::unix::ffi::{OsStrExt, OsStringExt};
use std::path::{Path, PathBuf};

use bstr::ByteSlice;

use crate::{files, limits, path, text};

/// The longest `#!` line that every kernel reads.
const SHEBANG_BYTES: usize = 127;

#[derive(Debug, Clone)]
pub struct Relocation {
    pub checkout: PathBuf,
    pub view: PathBuf,
    /// The checkout's root as it is, and the other ways in which the caller may write it.
    spellings: Vec<Vec<u8>>,
}

impl Relocation {
    pub fn new(checkout: &Path, view: &Path, aliases: impl IntoIterator<Item = Vec<u8>>) -> Self {
        let own = checkout.as_os_str().as_bytes().to_vec();
        Self {
            checkout: checkout.to_owned(),
            view: view.to_owned(),
            spellings: [own].into_iter().chain(aliases).collect(),
        }
    }

    /// Also knows the checkout as a shell does: through the symlinks in `shell_folder`, which is
    /// `$PWD`, from the home folder, and with its spaces escaped.
    pub fn in_shell(
        checkout: &Path,
        view: &Path,
        shell_folder: Option<&Path>,
        home: Option<&Path>,
    ) -> Self {
        let mut folders = shell_folder.into_iter().flat_map(Path::ancestors);
        let linked =
            folders.find(|folder| folder.is_absolute() && path::follow(folder) == checkout);
        let mut aliases = BTreeSet::new();
        for root in linked.into_iter().chain([checkout]) {
            let below = home
                .and_then(|home| root.strip_prefix(home).ok())
                .filter(|below| below.parent().is_some());
            let from_home = below.into_iter().flat_map(|below| {
                ["~", "$HOME", "${HOME}", "\"$HOME\""].map(|home| Path::new(home).join(below))
            });
            for alias in from_home.chain([root.to_owned()]) {
                let alias = alias.into_os_string().into_vec();
                aliases.extend([alias.replace(" ", "\\ "), alias]);
            }
        }
        aliases.remove(checkout.as_os_str().as_bytes());
        Self::new(checkout, view, aliases)
    }

    /// Whether `copy` is at the place in the view that `real` has in the checkout.
    pub fn is_counterpart(&self, real: &Path, copy: &Path) -> bool {
        real.strip_prefix(&self.checkout)
            .is_ok_and(|below| copy.strip_prefix(&self.view) == Ok(below))
    }

    /// The view's counterpart of a path in the checkout, however that is spelt.
    pub fn path(&self, absolute: &Path) -> Option<PathBuf> {
        let inside = |real: PathBuf| {
            let below = real.strip_prefix(&self.checkout).ok()?;
            Some(self.view.components().chain(below.components()).collect())
        };
        inside(path::resolve(absolute)).or_else(|| inside(path::follow(absolute)))
    }

    pub fn is_named_in(&self, bytes: &[u8]) -> bool {
        self.text(bytes) != bytes
    }

    /// Replaces the checkout's path wherever it stands whole, and not as a part of another.
    pub fn text(&self, bytes: &[u8]) -> Vec<u8> {
        let in_name =
            |byte: &u8| byte.is_ascii_alphanumeric() || *byte > 127 || b"._-+@".contains(byte);
        let view = self.view.as_os_str().as_bytes();
        let mut bytes = bytes.to_vec();
        for spelling in &self.spellings {
            let (mut out, mut copied) = (Vec::new(), 0);
            for start in bytes.find_iter(spelling) {
                let (before, end) = (&bytes[..start], start + spelling.len());
                let word = before.rsplit(|byte| !in_name(byte) && *byte != b'/').next();
                // `-I/checkout/include` is an option, `file:///checkout` a URL, `/mnt/checkout` neither.
                let begins = match word.unwrap_or_default() {
                    [b'-', letter] => letter.is_ascii_alphabetic(),
                    word => word.iter().all(|byte| *byte == b'/'),
                };
                let leaves = bytes[end..]
                    .strip_prefix(b"/..")
                    .is_some_and(|rest| !rest.first().is_some_and(in_name));
                if begins
                    && !leaves
                    && !bytes.get(end).is_some_and(in_name)
                    && !bytes[start..].starts_with(view)
                {
                    out.extend_from_slice(&bytes[copied..start]);
                    out.extend_from_slice(view);
                    copied = end;
                }
            }
            out.extend_from_slice(&bytes[copied..]);
            bytes = out;
        }
        bytes
    }

    pub fn word(&self, word: &OsStr) -> OsString {
        OsString::from_vec(self.text(word.as_bytes()))
    }

    /// [`Self::text`] for an installed file. Its `#!` line keeps working if the view's path is long
    /// or has a space, and a line that is one path, as in a `.pth` file, may lead through a symlink.
    pub fn file(&self, bytes: &[u8]) -> Vec<u8> {
        let mut out = Vec::with_capacity(bytes.len());
        for (number, line) in bytes.lines_with_terminator().enumerate() {
            let (moved, whole) = (self.text(line), line.trim_end());
            if number == 0
                && moved != line
                && let Some(launch) = launcher(whole, &moved, self)
            {
                out.extend(launch);
            } else if let Some(path) = whole
                .starts_with(b"/")
                .then(|| self.existing(whole))
                .flatten()
            {
                out.extend(
                    path.as_os_str()
                        .as_bytes()
                        .iter()
                        .chain(&line[whole.len()..]),
                );
            } else {
                out.extend(moved);
            }
        }
        out
    }

    fn existing(&self, path: &[u8]) -> Option<PathBuf> {
        let path = Path::new(OsStr::from_bytes(path));
        path.exists().then(|| self.path(path)).flatten()
    }

    /// The target for the copy of the symlink at `link`, which is in the mirrored folder `top`.
    /// Both are real paths, and `copy` is where `top` is mirrored.
    pub fn link(&self, link: &Path, target: &Path, top: &Path, copy: &Path) -> PathBuf {
        let reached = path::tidy(&link.parent().unwrap_or(link).join(target));
        let same_place = self.is_counterpart(top, copy) && reached.starts_with(&self.checkout);
        if target.is_relative() && (reached.starts_with(top) || same_place) {
            return target.to_owned();
        }
        match reached.strip_prefix(top) {
            Ok(below) => copy.join(below),
            Err(_) => self.path(&reached).unwrap_or(reached),
        }
    }
}

/// What `file` holds, if it is text that is short enough to be searched for the checkout's path.
pub fn short_text(file: &Path) -> Option<Vec<u8>> {
    let bytes = files::read(file, limits::RELOCATED_BYTES).ok();
    bytes.filter(|bytes| !bytes.contains(&0))
}

/// A first line that is both shell and Python, for a `#!` line that the kernel would misread.
fn launcher(line: &[u8], moved: &[u8], relocation: &Relocation) -> Option<Vec<u8>> {
    let python = relocation.text(line.strip_prefix(b"#!")?);
    let spaced = relocation.view.as_os_str().as_bytes().contains(&b' ');
    let name = python.rsplit_str("/").next()?;
    let needed = (spaced || moved.len() > SHEBANG_BYTES) && name.starts_with(b"python");
    let (program, options) =
        python.split_at(python.len() - name.len() + name.find(" ").unwrap_or(name.len()));
    needed.then(|| {
        let (program, options) = (text::shell_word(program), options.as_bstr());
        format!("#!/bin/sh\n'''exec' {program}{options} \"$0\" \"$@\"\n' '''\n").into_bytes()
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    fn to(view: &str) -> Relocation {
        Relocation::new("/no/app".as_ref(), view.as_ref(), [])
    }

    #[test]
    fn only_whole_paths_are_replaced() {
        let moved = to("/v").text(b"/no/app:/no/app/bin -I/no/app file:///no/app/x '/no/app'");
        assert_eq!(moved.as_bstr(), "/v:/v/bin -I/v file:///v/x '/v'");
        assert!(
            !to("/v").is_named_in(b"/no/apple /no/app.git /mnt/no/app ./no/app /no/app/../env")
        );
        assert!(!to("/no/app/.git/v").is_named_in(b"/no/app/.git/v/x"));
    }

    #[test]
    fn a_shells_spellings_are_replaced() {
        let relocation = Relocation::in_shell(
            "/no/my app".as_ref(),
            "/v".as_ref(),
            None,
            Some("/no".as_ref()),
        );
        let moved =
            relocation.text(br#"cd /no/my\ app; cd ~/my\ app/x; cd "$HOME/my app"; cd ~/my"#);
        assert_eq!(moved.as_bstr(), r#"cd /v; cd /v/x; cd "/v"; cd ~/my"#);
    }

    #[test]
    fn a_script_starts_from_a_path_with_a_space() {
        let script = b"#!/no/app/.venv/bin/python3 -s\nimport x\n";
        assert_eq!(
            to("/v").file(script).as_bstr(),
            "#!/v/.venv/bin/python3 -s\nimport x\n"
        );
        assert_eq!(
            to("/a b").file(script).as_bstr(),
            "#!/bin/sh\n'''exec' '/a b/.venv/bin/python3' -s \"$0\" \"$@\"\n' '''\nimport x\n"
        );
    }

    #[test]
    fn links_lead_into_the_view_or_where_they_led() {
        let link = |top: &str, target: &str| {
            let top = Path::new(top);
            to("/v").link(&top.join("x"), target.as_ref(), top, "/v/deps".as_ref())
        };
        assert_eq!(link("/no/app/deps", "../lib"), Path::new("../lib"));
        assert_eq!(link("/no/app/deps", "/no/app/lib"), Path::new("/v/lib"));
        assert_eq!(link("/no/app/deps", "../../other"), Path::new("/no/other"));
        assert_eq!(
            link("/no/app/.git/hooks", "../../hook"),
            Path::new("/v/hook")
        );
        assert_eq!(link("/no/store", "../app/lib"), Path::new("/v/lib"));
        assert_eq!(link("/no/store", "/no/store/y"), Path::new("/v/deps/y"));
    }
}
