//! Every stated limit. Past one, onetree says so and the user's command still runs.

use std::time::Duration;

/// The largest file that is copied. A larger one is still owned, whole.
pub const FILE_BYTES: u64 = 32 << 20;

/// The largest file that is hashed. A larger one is known by its size, time and inode.
pub const HASHED_FILE_BYTES: u64 = 256 << 20;

/// After hashing and copying this much, a scan leaves the other files to the next.
pub const SCAN_BYTES: u64 = 128 << 20;

/// How much is copied, in all, of the untracked files that no session has written.
pub const UNTRACKED_BYTES: u64 = 256 << 20;

/// How much of the earlier copies each scan checks. The rest are checked after a restart, or at a
/// sign of damage.
pub const CHECKED_BYTES: u64 = 4 << 20;

/// How long one collection goes on moving saved copies to free their packs. The next does the rest.
pub const RECLAIMING: Duration = Duration::from_millis(500);

/// The largest ignore or attributes file that a scan reads; git has the same limit.
pub const RULE_FILE_BYTES: u64 = 100 << 20;

/// The largest config file.
pub const CONFIG_BYTES: u64 = 1 << 20;

/// The longest command text, or patch file, that is read.
pub const COMMAND_BYTES: usize = 4 << 20;

/// The longest command text that is read, not counting what is quoted or in a heredoc.
pub const COMMAND_SYNTAX_BYTES: usize = 64 << 10;

/// How deep blocks, substitutions, wrappers and function calls may nest in a command.
pub const COMMAND_NESTING: usize = 24;

/// How many blocks (`if`, `for`, parentheses…) a command may have.
pub const COMMAND_BLOCKS: usize = 128;

/// The work spent on reading one command, in steps of about a character. Loops are unrolled.
pub const COMMAND_STEPS: usize = 500_000;

/// The longest operand that is taken for a path.
pub const COMMAND_PATH_BYTES: usize = 4096;

/// Once a command has named this many targets, its further programs name none.
pub const COMMAND_TARGETS: usize = 10_000;

/// How many written files are taken from one inline script.
pub const COMMAND_INLINE_TARGETS: usize = 1000;

/// After this long with no call from a live neighbour, a refusal says how the user can end it.
pub const SILENCE: Duration = Duration::from_secs(60);

/// How many git commands, aliases included, the guard judges in one call.
pub const GUARDED_COMMANDS: usize = 64;

/// How long a call waits for one run of git, of a git filter, or of a listing for the guard.
pub const GIT_WAIT: Duration = Duration::from_secs(10);

/// For how long after a git filter has hung a call starts none.
pub const HUNG_FILTER_PAUSE: Duration = Duration::from_secs(60);

/// When one call brings more files than this to light, installed packages and build output are nobody's work.
pub const REVEALED_FILES: usize = 500;

/// How many commits back the guard looks for a neighbour's.
pub const GUARDED_COMMITS: usize = 1000;

/// How many of the neighbours' latest commits the index is checked against for being outdated.
pub const STALE_INDEX_COMMITS: usize = 16;

/// For how long a command that was refused once may be repeated.
pub const WARNING_KEEP: Duration = Duration::from_hours(24);

/// How many names are listed in the folders that a command removes, in search of ignored files and
/// other checkouts.
pub const REMOVED_ENTRIES: usize = 20_000;

/// How many ignored and `assume-unchanged` files are copied before one call, the smallest first.
pub const UNSCANNED_FILES: usize = 500;

/// How much of those is copied before one call.
pub const UNSCANNED_BYTES: u64 = 64 << 20;

/// How many sessions, and files of each, a refusal names.
pub const REFUSAL_NAMES: usize = 4;

/// How much of a command, or of its message, a refusal repeats.
pub const REFUSED_COMMAND_CHARS: usize = 100;

/// The longest title, in characters.
pub const TITLE_CHARS: usize = 40;

/// The longest session id, in bytes.
pub const SESSION_ID_BYTES: usize = 256;

/// How long removed work and the history of writes are kept.
pub const KEEP: Duration = Duration::from_secs(14 * 24 * 60 * 60);

/// How long `commit`, `diff` and `discard` wait for another session to finish writing one of their files.
pub const WRITE_WAIT: Duration = Duration::from_secs(3);

/// How long a call waits for another to finish appending to the ledger.
pub const LEDGER_WAIT: Duration = Duration::from_secs(5);

/// How long a commit waits for those ahead of it in the queue.
pub const COMMIT_QUEUE_WAIT: Duration = Duration::from_secs(120);

/// How long a commit waits for a lock that plain git holds.
pub const GIT_LOCK_WAIT: Duration = Duration::from_secs(10);

/// The largest file that is read again to give its index entry stat data.
pub const REHASHED_FILE_BYTES: u64 = 4 << 20;

/// How much of the start, and of the end, of a command's output `run` keeps whole for the notice.
pub const NOTICE_END_BYTES: usize = 4 << 20;

/// How much is kept of the lines between that may name another session's file.
pub const NOTICE_MIDDLE_BYTES: usize = 2 << 20;

/// How many different spellings of other sessions' files are weighed in one output.
pub const NOTICE_MENTIONS: usize = 30_000;

/// How many views a checkout has at most, and so how many commands can run in one at once.
pub const VIEWS: usize = 4;

/// How long a command waits for a free view.
pub const VIEW_WAIT: Duration = Duration::from_mins(10);

/// How long a pull waits for another.
pub const PULL_WAIT: Duration = Duration::from_mins(10);

/// How long an unused view is kept.
pub const VIEW_KEEP: Duration = Duration::from_hours(7 * 24);

/// The largest mirrored script or setting in which the checkout's path becomes the view's.
pub const RELOCATED_BYTES: u64 = 4 << 20;

/// The largest text file that is owned by line. A larger one is owned whole.
pub const LINE_OWNED_BYTES: usize = 16 << 20;

/// For how many removals from one file the owners are remembered, in case the lines are put back.
pub const TOMBSTONE_STEPS: usize = 8;

/// How soon after a command's `before` a file that it names must have changed to count as its write.
/// In a debug build `ONETREE_SOON` gives other seconds, so that no test depends on the machine's load.
pub fn soon() -> Duration {
    let given = std::env::var("ONETREE_SOON")
        .ok()
        .filter(|_| cfg!(debug_assertions));
    Duration::from_secs(given.and_then(|text| text.parse().ok()).unwrap_or(1))
}

/// The largest event that a hook reads.
pub const HOOK_EVENT_BYTES: u64 = 64 << 20;

/// How much of the end of an engine's transcript is searched for the session's title.
pub const TITLE_SEARCH_BYTES: u64 = 256 << 10;

/// The longest commit message that is read from a file.
pub const MESSAGE_BYTES: u64 = 1 << 20;

/// How many of a command's words are looked up to see whether they name a setuid program or a script.
pub const PROGRAM_WORDS: usize = 64;

/// How far a file's time can be behind the clock, since the kernel moves that on once a tick.
pub const FILE_CLOCK_LAG: Duration = Duration::from_millis(20);

/// For how long after a call began a change is left for it to explain, before a loss is told.
pub const REPORT_WAIT: Duration = Duration::from_secs(10);

/// How long a command and another session's edit of the same file wait for each other.
pub const EDIT_WAIT: Duration = Duration::from_secs(1);

/// A traced thread that still runs this long after its call was let through is past that call.
pub const TRACED_CALL: Duration = Duration::from_secs(2);

/// A traced write over uncommitted content that takes longer is put on record unfinished.
pub const UNRECORDED_WRITE: Duration = Duration::from_millis(250);

/// How long a trace may overlook others' changes to the ignore rules, and new checkouts.
pub const TRACED_FOLDER_MEMORY: Duration = Duration::from_secs(1);

/// How long a debugger in a traced command waits for its target to be detached. A target that waits
/// for its `vfork` child never stops, and that child may be the debugger.
pub const DETACH_WAIT: Duration = Duration::from_secs(1);

/// How many files a commit reads on each side to see what its lines need, and how large each may be.
pub const NEEDS_FILES: usize = 500;
pub const NEEDS_FILE_BYTES: u64 = 1 << 20;

/// How many names it looks for in all of HEAD. Any further one is asked about.
pub const NEEDS_SEARCHES: usize = 32;

/// How many of the processes that a command leaves running are followed.
pub const JOBS: usize = 16;

/// For how long after their session's last call those are followed.
pub const IDLE_JOBS: Duration = Duration::from_hours(24);
