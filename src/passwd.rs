//! The user lookups that our libraries make, answered from `/etc/passwd` alone. A static glibc
//! would load the system's NSS modules for them, and crash. `build.rs` links these in their place.

use std::ffi::{CStr, c_char, c_int};
use std::ptr::null_mut;

use libc::passwd;

/// Each entry is read into the caller's `entry` and `text`. Null if none is `wanted`.
unsafe fn find(
    entry: *mut passwd,
    text: *mut c_char,
    size: usize,
    wanted: impl Fn(&passwd) -> bool,
) -> *mut passwd {
    let mut found = null_mut();
    // SAFETY: the caller's buffers are valid, and `found` is `entry` after each read that succeeds.
    unsafe {
        let file = libc::fopen(c"/etc/passwd".as_ptr(), c"re".as_ptr());
        if !file.is_null() {
            while libc::fgetpwent_r(file, entry, text, size, &mut found) == 0 && !wanted(&*found) {}
            libc::fclose(file);
        }
    }
    found
}

#[unsafe(no_mangle)]
unsafe extern "C" fn __wrap_getpwuid_r(
    uid: libc::uid_t,
    entry: *mut passwd,
    text: *mut c_char,
    size: usize,
    found: *mut *mut passwd,
) -> c_int {
    // SAFETY: the pointers are as `getpwuid_r` requires.
    unsafe { *found = find(entry, text, size, |user| user.pw_uid == uid) };
    0
}

/// The answer is leaked, since its caller never frees it. Only `~user` in git's settings asks.
#[unsafe(no_mangle)]
unsafe extern "C" fn __wrap_getpwnam(name: *const c_char) -> *mut passwd {
    let (entry, text) = (Box::leak(Box::new_uninit()), vec![0; 4096].leak());
    // SAFETY: both names are C strings, and the buffers live for ever.
    unsafe {
        let is_named = |user: &passwd| CStr::from_ptr(user.pw_name) == CStr::from_ptr(name);
        find(entry.as_mut_ptr(), text.as_mut_ptr(), text.len(), is_named)
    }
}
