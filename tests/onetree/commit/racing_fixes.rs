//! A hook's fix reaches a file while another session's commands keep appending to it.

use std::sync::atomic::{AtomicBool, Ordering};
use std::thread;

use crate::common::under_both_observers;

under_both_observers! {
    fn every_line_keeps_its_owner(observer) {
        let world = observer.world(&[("same.txt", "top\nmiddle\n")]);
        let fix = "#!/bin/sh\nsed s/ugly/pretty/ same.txt >fixed; mv fixed same.txt; git add same.txt\n";
        world.script(".git/hooks/pre-commit", fix);
        let (a, b) = (world.session("A"), world.session("B"));
        let mut lines = 0;
        let mut append = || {
            lines += 1;
            b.run(&format!("echo 'line {lines} of B' >>same.txt")).ok();
        };
        append();
        for round in 0..8 {
            let text = world.read("same.txt");
            a.write("same.txt", text.replacen("top\n", &format!("top\nugly {round}\n"), 1));
            let done = AtomicBool::new(false);
            let committed = thread::scope(|scope| {
                scope.spawn(|| {
                    while !done.load(Ordering::SeqCst) {
                        append();
                    }
                });
                let committed = a.commit("fixed");
                done.store(true, Ordering::SeqCst);
                committed
            });
            committed.ok();
            assert_eq!(world.owners(), ["same.txt: B"]);
        }
        assert_eq!(world.read("same.txt").matches(" of B").count(), lines);
        assert!(!world.committed("same.txt").contains(" of B"));
    }
}
