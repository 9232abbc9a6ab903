//! Every stated limit. Past one, onetree says so and the user's command still runs.

use std::time::Duration;

/// The largest file that is copied. A larger one is still owned, whole.
pub const FILE_BYTES: u64 = 32 << 20;

/// The largest config file.
pub const CONFIG_BYTES: u64 = 1 << 20;

/// The longest title, in characters.
pub const TITLE_CHARS: usize = 40;

/// The longest session id, in bytes.
pub const SESSION_ID_BYTES: usize = 256;

/// How long removed work and the history of writes are kept.
pub const KEEP: Duration = Duration::from_secs(14 * 24 * 60 * 60);

/// How long a call waits for another to finish appending to the ledger.
pub const LEDGER_WAIT: Duration = Duration::from_secs(5);
