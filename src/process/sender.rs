//! Who sent a signal. What a terminal sends has reached the command already, and must not be passed on.

use libc::c_int;

use super::info::{Info, in_foreground, info, session_of};

/// Linux's `si_code` for a signal sent with `kill`.
const SENT_BY_USER: c_int = 0;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Sender {
    /// The kernel, as for a key or a new window size, which it tells the whole process group.
    Terminal,
    /// 0 for a process outside this pid namespace.
    Process(i32),
}

impl Sender {
    /// From the signal's `si_pid` and `si_code`.
    pub fn of(signal: c_int, pid: i32, code: c_int) -> Self {
        let is_terminal = if cfg!(target_os = "macos") {
            // XNU names whoever wrote the key to the terminal, exactly as it names a caller of `kill`.
            comes_from_terminals(signal) && has_the_keyboard() && may_run_our_terminal(pid)
        } else {
            pid == 0 && code != SENT_BY_USER
        };
        match is_terminal {
            true => Self::Terminal,
            false => Self::Process(pid),
        }
    }
}

/// Whether a key or a new window size raises this signal.
pub(super) fn comes_from_terminals(signal: c_int) -> bool {
    matches!(
        signal,
        libc::SIGINT | libc::SIGQUIT | libc::SIGTSTP | libc::SIGWINCH
    )
}

fn has_the_keyboard() -> bool {
    std::fs::File::open("/dev/tty").is_ok_and(in_foreground)
}

/// A terminal's program is outside its session. It is on no terminal itself, as an emulator or
/// sshd, or else has started the session, as `script` has. A shell in another window is neither.
fn may_run_our_terminal(pid: i32) -> bool {
    // The kernel's own, or one of two signals that came at once.
    if pid == 0 {
        return true;
    }
    let (pid, own) = (pid.unsigned_abs(), std::process::id());
    let parent = |child: &Info| info(child.parent).filter(|_| child.pid > 1);
    session_of(pid) != session_of(own)
        && info(pid).is_some_and(|sender| {
            sender.terminal_leader.is_none()
                || std::iter::successors(info(own), parent).any(|it| it.pid == sender.pid)
        })
}

#[cfg(test)]
mod tests {
    use std::os::unix::process::CommandExt;
    use std::process::Command;

    use super::*;

    #[test]
    fn only_a_living_process_outside_the_session_may_run_the_terminal() {
        let mut inside = Command::new("sleep").arg("60").spawn().unwrap();
        let mut outside = Command::new("sleep");
        // SAFETY: `setsid` is async-signal-safe.
        unsafe { outside.pre_exec(|| Ok(rustix::process::setsid().map(drop)?)) };
        let mut outside = outside.arg("60").spawn().unwrap();
        let pids = [inside.id(), outside.id()].map(u32::cast_signed);
        let answers = pids.map(may_run_our_terminal);
        for child in [&mut inside, &mut outside] {
            child.kill().unwrap();
            child.wait().unwrap();
        }
        assert_eq!(answers, [false, true]);
        assert!(!may_run_our_terminal(pids[1]));
    }
}
