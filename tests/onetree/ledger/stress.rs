//! Sixteen writers, some of them killed, while the log compacts under them.

use std::io::Write;
use std::process::Stdio;
use std::time::Duration;

use crate::common::{ONETREE, World};

fn no_acknowledged_write_is_lost(writes_each: usize) {
    let world = World::new(&[]);
    let writer = |number: u64| {
        let (agent, mut random) = (
            world.session(&format!("s{number}")),
            fastrand::Rng::with_seed(number),
        );
        let mut acknowledged = Vec::new();
        for write in 0..writes_each {
            let name = format!("{number}-{write}");
            let mut child = agent
                .command(ONETREE)
                .args(["write", &name])
                .stdin(Stdio::piped())
                .stderr(Stdio::piped())
                .spawn()
                .unwrap();
            child
                .stdin
                .take()
                .unwrap()
                .write_all(name.as_bytes())
                .unwrap();
            if random.u8(..4) == 0 {
                // The pause only spreads the kills over the call.
                std::thread::sleep(Duration::from_micros(random.u64(..60_000)));
                child.kill().unwrap();
            }
            let output = child.wait_with_output().unwrap();
            assert_eq!(String::from_utf8_lossy(&output.stderr), "");
            acknowledged.extend(
                output
                    .status
                    .success()
                    .then(|| format!("{name}: {}", agent.id)),
            );
        }
        acknowledged
    };
    let acknowledged: Vec<String> = std::thread::scope(|scope| {
        let writers: Vec<_> = (0..16)
            .map(|number| scope.spawn(move || writer(number)))
            .collect();
        writers
            .into_iter()
            .flat_map(|writer| writer.join().unwrap())
            .collect()
    });
    let owners = world.owners();
    let lost: Vec<_> = acknowledged
        .iter()
        .filter(|line| !owners.contains(line))
        .collect();
    assert!(lost.is_empty(), "{lost:?}");
    assert!(
        super::folder(&world).join("archive").exists(),
        "the log never compacted"
    );
    println!(
        "{} of {} writes acknowledged, none lost",
        acknowledged.len(),
        16 * writes_each
    );
}

#[test]
fn briefly() {
    no_acknowledged_write_is_lost(20);
}

#[test]
#[ignore = "long; .ci/run runs it"]
fn at_length() {
    no_acknowledged_write_is_lost(150);
}
