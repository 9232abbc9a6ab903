// Rust's usual start-up reads /proc/self/maps so that it can report a stack overflow. That takes a
// twentieth of a hook call, so this does the rest of that start-up itself.
#![no_main]

#[cfg(static_glibc)]
mod passwd;

use std::ffi::c_int;

#[unsafe(no_mangle)]
extern "C" fn main() -> c_int {
    // SAFETY: no other thread exists yet, and no descriptor has been opened.
    unsafe {
        libc::signal(libc::SIGPIPE, libc::SIG_IGN);
        // Or a file that we open would take the place of a closed stream.
        for stream in 0..3 {
            if libc::fcntl(stream, libc::F_GETFD) < 0 {
                libc::open(c"/dev/null".as_ptr(), libc::O_RDWR);
            }
        }
    }
    std::process::exit(std::panic::catch_unwind(onetree::internal::main).unwrap_or(101))
}
