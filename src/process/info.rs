//! Facts about another process, for telling who is calling and whether a terminal is still there.

/// A running process.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Info {
    pub pid: u32,
    /// 0 when the parent is outside this pid namespace.
    pub parent: u32,
    /// The program's name, which the kernel cuts to about 15 bytes.
    pub name: String,
    /// When it started, in the system's own unit. It tells two uses of one pid apart.
    pub started: u64,
    /// The leader of its session, if it has a controlling terminal.
    pub terminal_leader: Option<u32>,
}

/// False too for a terminal that is not this process's controlling one.
pub fn in_foreground(terminal: impl std::os::fd::AsFd) -> bool {
    // SAFETY: no memory is involved. rustix rejects the 0 of a group from outside a sandbox.
    let own = unsafe { libc::getpgrp() };
    rustix::termios::tcgetpgrp(terminal).is_ok_and(|group| group.as_raw_pid() == own)
}

/// The leader of a process's session; 0 when that is outside this pid namespace.
pub(super) fn session_of(pid: u32) -> Option<u32> {
    // SAFETY: no memory is involved. rustix rejects the 0.
    u32::try_from(unsafe { libc::getsid(pid.cast_signed()) }).ok()
}

/// Identifies our pid namespace; 0 where there are none. A sandbox or a container has its own.
pub fn namespace() -> u64 {
    static OWN: std::sync::LazyLock<u64> = std::sync::LazyLock::new(|| {
        std::fs::metadata("/proc/self/ns/pid")
            .map_or(0, |file| std::os::unix::fs::MetadataExt::ino(&file))
    });
    *OWN
}

/// `None` once the process has ended, even if nobody has waited for it.
#[cfg(target_os = "linux")]
pub fn info(pid: u32) -> Option<Info> {
    parse_stat(pid, &std::fs::read(format!("/proc/{pid}/stat")).ok()?)
}

#[cfg(target_os = "linux")]
fn parse_stat(pid: u32, stat: &[u8]) -> Option<Info> {
    use bstr::ByteSlice;

    // The name may itself hold spaces and brackets.
    let (name, rest) = stat.split_once_str("(")?.1.rsplit_once_str(") ")?;
    let fields: Vec<&str> = rest.to_str().ok()?.split(' ').take(20).collect();
    let [state, parent, _group, session, terminal, .., started] = fields[..] else {
        return None;
    };
    if matches!(state, "Z" | "X") {
        return None;
    }
    let session: u32 = session.parse().ok()?;
    Some(Info {
        pid,
        parent: parent.parse().ok()?,
        name: name.to_str_lossy().into_owned(),
        started: started.parse().ok()?,
        terminal_leader: (terminal != "0" && session != 0).then_some(session),
    })
}

/// `None` once the process has ended, even if nobody has waited for it.
///
/// `proc_pidinfo` refuses another user's process, and a terminal's leader is root's `login`. So
/// this reads `struct kinfo_proc`, which the libc crate does not declare, by its offsets.
#[cfg(target_os = "macos")]
pub fn info(pid: u32) -> Option<Info> {
    const SIZE: usize = 648;
    const START_SECONDS: usize = 0;
    const START_MICROS: usize = 8;
    const STATE: usize = 36;
    const NAME: usize = 243;
    const PARENT: usize = 560;
    const TERMINAL: usize = 572;

    let raw = i32::try_from(pid).ok()?;
    let mut query = [libc::CTL_KERN, libc::KERN_PROC, libc::KERN_PROC_PID, raw];
    let mut record = [0u8; SIZE];
    let mut length = SIZE;
    // SAFETY: the kernel writes at most `length` bytes to `record`.
    let status = unsafe {
        let into = record.as_mut_ptr().cast();
        libc::sysctl(
            query.as_mut_ptr(),
            4,
            into,
            &mut length,
            std::ptr::null_mut(),
            0,
        )
    };
    if status != 0 || length != SIZE || u32::from(record[STATE]) == libc::SZOMB {
        return None;
    }
    let word = |at: usize| record[at..].first_chunk().copied().map(u32::from_ne_bytes);
    let name = std::ffi::CStr::from_bytes_until_nul(&record[NAME..]).ok()?;
    let has_terminal = word(TERMINAL)? != u32::MAX;
    Some(Info {
        pid,
        parent: word(PARENT)?,
        name: name.to_string_lossy().into_owned(),
        started: u64::from(word(START_SECONDS)?) * 1_000_000 + u64::from(word(START_MICROS)?),
        terminal_leader: session_of(pid).filter(|_| has_terminal),
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn describes_a_child_until_it_ends() {
        let mut child = std::process::Command::new("sleep")
            .arg("60")
            .spawn()
            .unwrap();
        let seen = info(child.id()).unwrap();
        child.kill().unwrap();
        child.wait().unwrap();
        assert_eq!(seen.parent, std::process::id());
        assert!(seen.started >= info(seen.parent).unwrap().started);
        assert_eq!(info(child.id()), None);
    }

    #[cfg(target_os = "linux")]
    #[test]
    fn a_name_may_hold_brackets() {
        let stat = b"9 (a) S (b) S 7 9 5 34816 9 0 0 0 0 0 0 0 0 0 20 0 1 0 4242 1 2\n";
        let expected = Info {
            pid: 9,
            parent: 7,
            name: "a) S (b".into(),
            started: 4242,
            terminal_leader: Some(5),
        };
        assert_eq!(parse_stat(9, stat), Some(expected));
    }
}
