//! Where tracing cannot see, the scan takes over and nothing is lost.

use super::{PAUSE, Running, evidence, perl, script, world};
use crate::common::{Run, World};

/// `text` has to write `f` over the user's uncommitted work, where tracing does not see it.
#[track_caller]
fn falls_back(world: &World, text: &str, why: &str) {
    world.save("f", "the user's draft\n");
    let hidden = script(world, &format!("set -e; echo x >before; {text}"));
    // The redirection names the file, so the scan credits it however long the command takes.
    world
        .session("A")
        .onetree(&["run", "--force", "-c", &format!("{hidden} || : >f")])
        .ok()
        .says("onetree restore");
    assert_eq!(evidence(world), ["before traced", "f scanned"]);
    world.onetree(&["--session", "user", "log"]).ok().says(why);
    world.onetree(&["--session", "user", "restore", "f"]).ok();
    assert!(world.read("f").contains("the user's draft\n"));
}

/// Perl that puts its process under a filter with a listener, which holds no call.
fn listen() -> String {
    use libc::*;
    format!(
        r#"syscall {SYS_prctl}, {PR_SET_NO_NEW_PRIVS}, 1, 0, 0, 0; $code = pack "SCCL", 6, 0, 0, {SECCOMP_RET_ALLOW};
        $fd = syscall {SYS_seccomp}, {SECCOMP_SET_MODE_FILTER}, {SECCOMP_FILTER_FLAG_NEW_LISTENER}, $program = pack "Sx6P", 1, $code;
        $fd >= 0 or die "$!\n";"#
    )
}

#[test]
fn io_uring() {
    use libc::*;
    // One OPENAT with O_TRUNC goes through the ring. Perl can only store to memory by reading into it.
    let code = format!(
        r#"$ring = syscall {SYS_io_uring_setup}, 1, $parameters = "\0" x 120; $ring >= 0 or exit 1;
        ($tail, $array) = (unpack "L*", $parameters)[11, 16];
        sub at {{ syscall {SYS_mmap}, 0, 4096, {PROT_READ} | {PROT_WRITE}, {MAP_SHARED}, $ring, $_[0] }}
        sub store {{ pipe R, W; syswrite W, $_[1]; syscall {SYS_read}, fileno R, $_[0], length $_[1] }}
        store at(0x10000000), pack "CCSlQPLL", 18, 0, 0, {AT_FDCWD}, 0, $name = "f", 0, {O_WRONLY} | {O_TRUNC};
        store at(0) + $tail, pack "L", 1; syscall {SYS_io_uring_enter}, $ring, 1, 1, 1, 0, 0;"#
    );
    let world = world(&[]);
    // Containers often forbid it, and then there is nothing to miss.
    if world
        .sh(&format!("cd ../tmp; {}", perl(&code)))
        .status
        .success()
    {
        falls_back(&world, &perl(&code), "io_uring");
    }
}

#[test]
fn a_hard_link_from_outside() {
    falls_back(&world(&[]), "ln f ../link; : >../link", "hard link");
}

#[test]
fn a_container_daemon() {
    let world = world(&[]);
    let daemon = std::os::unix::net::UnixListener::bind(world.top.join("docker.sock")).unwrap();
    let file = world.repo.join("f");
    std::thread::spawn(move || {
        let _client = daemon.accept().unwrap();
        std::fs::write(file, "").unwrap();
    });
    let client = r#"use Socket; socket S, AF_UNIX, SOCK_STREAM, 0; connect S, pack_sockaddr_un "../docker.sock" or die; <S>"#;
    world.sh("ln -s $(command -v perl) ../docker").ok();
    let text = perl(client).replacen("perl", "../docker", 1);
    falls_back(&world, &text, "container daemon");
}

#[test]
fn a_file_that_was_added_to_an_ignored_folder_by_force_is_seen() {
    let world = world(&[(".gitignore", "out\n")]);
    world.save("out/f", "1\n");
    world.git(&["add", "-f", "out/f"]);
    let text = script(&world, "echo 2 >>out/f; echo x >out/g");
    world.session("A").run(&text).ok();
    assert_eq!(evidence(&world), ["out/f traced"]);
}

#[test]
fn a_lease_is_neither_refused_nor_broken() {
    use libc::{F_SETLEASE, F_UNLCK, F_WRLCK};
    let code = format!(
        r#"for (1..300) {{ open W, ">f"; print W "x" x $_; close W; open R, "<f";
        fcntl R, {F_SETLEASE}, {F_WRLCK} or die "$!"; select undef, undef, undef, 0.001;
        fcntl R, {F_SETLEASE}, {F_UNLCK} or die "$!"; close R }}"#
    );
    let world = world(&[]);
    let a = world.session("A");
    a.run(&format!("{} || : >f", perl(&code))).ok().silent();
    assert_eq!(world.read("f"), "x".repeat(300));
    world.onetree(&["--session", "user", "log"]).says("lease");
}

#[test]
fn opens_that_do_not_block_never_fail() {
    let code = r#"use Fcntl; fork; fork;
        for (1..300) { sysopen F, "f", O_WRONLY | O_CREAT | O_NONBLOCK or print "$!\n"; close F; link "f", "g"; unlink "g" }
        1 while wait > 0"#;
    assert_eq!(world(&[]).session("A").run(&perl(code)).ok().stdout, "");
}

#[test]
fn scratch_files_that_are_written_unseen_are_nobodys_loss() {
    let world = world(&[(".gitignore", "*.log\n")]);
    for unseen in [
        "echo a >t; ln t ../u; sleep 0.2; echo b >>../u",
        "exec 3>../u; ln ../u t; sleep 0.2; echo b >&3",
        "exec 3>u; ln u t; sleep 0.2; echo b >&3; rm u",
        "exec 3>t; echo a >&3; ln t u; sleep 0.2; echo b >&3; rm u",
        "exec 3>u.log; mv u.log t; sleep 0.2; echo b >&3",
    ] {
        let text = format!("rm -f ../u; {unseen}; sleep 0.3; rm t; sleep 0.3");
        world.session("A").run(&script(&world, &text)).ok().silent();
    }
    // What the user adds to the file of a command that is seen whole is still the user's.
    let text = script(&world, &format!("echo a >t; sleep 0.3; {PAUSE}; rm t"));
    let running = Running::paused(&world.session("A"), &text);
    world.save("t", "a\nthe user's\n");
    running.finish().ok().says("work of the user from t");
}

#[test]
fn a_process_that_may_not_be_read() {
    let world = world(&[]);
    let code = perl(&format!(
        r#"syscall {}, {}, 0; open F, ">f""#,
        libc::SYS_prctl,
        libc::PR_SET_DUMPABLE
    ));
    if rustix::thread::capabilities(None)
        .unwrap()
        .effective
        .contains(rustix::thread::CapabilitySet::SYS_PTRACE)
    {
        world.session("A").run(&code).ok();
        assert_eq!(evidence(&world), ["f traced"]);
    } else {
        falls_back(&world, &code, "may not be read");
    }
}

#[test]
#[ignore = "needs gcc; .ci/run runs it"]
fn a_32_bit_program() {
    let world = world(&[]);
    let open_and_exit = ".globl _start\n_start: mov $5, %eax; mov $name, %ebx; mov $01001, %ecx; int $0x80\n\
                         mov $1, %eax; xor %ebx, %ebx; int $0x80\nname: .asciz \"f\"\n";
    world.save("../old.s", open_and_exit);
    world
        .sh("gcc -m32 -nostdlib -static -o ../old ../old.s")
        .ok();
    // Some kernels run no such program, and then there is nothing to miss.
    if world.sh("cd ../tmp; ../old").status.success() {
        falls_back(&world, "../old", "32-bit");
    }
}

#[test]
fn another_listener_is_there_first() {
    let world = world(&[]);
    let under = |args: &[&str]| {
        let code = format!("{} exit system(@ARGV) >> 8", listen());
        world
            .session("A")
            .command("perl")
            .args(["-e", &code, "onetree"])
            .args(args)
            .out()
    };
    under(&["run", "-c", "echo x >f; exit 3"]).code(3).silent();
    assert_eq!(evidence(&world), ["f scanned"]);
    under(&["doctor"]).says("another program");
}

#[test]
fn a_program_that_needs_a_listener_gets_one_the_next_time() {
    let world = world(&[]);
    world.save("../listen.pl", listen());
    let run = || world.session("A").run("perl ../listen.pl");
    assert!(!run().says("Run it again").status.success());
    run().ok().silent();
}

#[test]
fn a_nested_run_defers_to_the_outer_one() {
    let world = world(&[]);
    let inner = script(&world, "echo x >f");
    world
        .session("A")
        .run(&script(
            &world,
            &format!("onetree run -- {inner}; echo x >g"),
        ))
        .ok()
        .silent();
    assert_eq!(evidence(&world), ["f traced", "g traced"]);
}

#[test]
fn another_session_inside_keeps_its_own_work() {
    let world = world(&[]);
    let text = "echo a >a; onetree --session B run -c 'echo b >b'; echo c | onetree --session C write c; echo d >d";
    world.session("A").run(text).ok();
    assert_eq!(world.owners(), ["a: A", "b: B", "c: C", "d: A"]);
}

#[test]
fn a_commit_inside_the_command_has_its_writes_so_far() {
    let world = world(&[]);
    world
        .session("A")
        .run(&script(&world, "echo x >f && onetree commit -m inside"))
        .ok();
    assert_eq!(world.committed("f"), "x\n");
    assert!(world.owners().is_empty());
}
