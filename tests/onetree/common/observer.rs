//! Runs one test once with the scan and once with tracing.

use super::World;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Observer {
    Scan,
    Trace,
}

impl Observer {
    /// Like [`World::new`]. Tracing is switched fully on, so that any user gets it.
    pub fn world(self, files: &[(&str, &str)]) -> World {
        let world = World::new(files);
        if self == Self::Trace {
            world.configure("[features]\ntrace = true\n");
        }
        world
    }
}

/// Makes the tests `name::scan` and, where it exists, `name::trace` of each `fn name(observer) {…}`.
macro_rules! under_both_observers {
    ($($(#[$attribute:meta])* fn $name:ident($observer:ident) $body:block)*) => {$(
        fn $name($observer: $crate::common::Observer) $body

        mod $name {
            $(#[$attribute])*
            #[test]
            fn scan() {
                super::$name($crate::common::Observer::Scan);
            }

            $(#[$attribute])*
            #[cfg(all(target_os = "linux", target_arch = "x86_64"))]
            #[test]
            fn trace() {
                super::$name($crate::common::Observer::Trace);
            }
        }
    )*};
}
pub(crate) use under_both_observers;
