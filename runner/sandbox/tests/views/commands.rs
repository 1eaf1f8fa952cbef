//! Starting, waiting for and ending commands.

use std::io::{self, BufRead, BufReader, Read, Write};
use std::time::Duration;

use patchlock_sandbox::{Child, Client, Command, Error, Exit, Program, Report, Tier};

use crate::in_both_tiers;
use crate::scene::{PATIENCE, Scene, attempt, inside, is_refused, succeed};

in_both_tiers!(
    input_output_and_exit_codes_pass,
    a_timeout_kills_the_command_and_no_other,
    signals_reach_every_process,
    stopping_ends_a_process_that_keeps_moving,
    a_command_set_apart_keeps_its_secrets,
    a_listener_serves_the_sandbox,
    hidden_memory_counts_against_the_limit,
    a_file_past_the_disk_limit_is_refused_by_name,
);

/// Starts a script, and waits for its first line.
fn start(client: &Client, script: &str, apart: bool) -> (Child, String, impl Read + use<>) {
    let (output, stdout) = io::pipe().unwrap();
    let command = Command::new(Program::Shell(script.into()), stdout.try_clone().unwrap(), stdout);
    let env = vec![("TOKEN".into(), "invented".into())];
    let child = client.spawn(Command { apart, env, ..command }).unwrap();
    let (mut output, mut line) = (BufReader::new(output), String::new());
    output.read_line(&mut line).unwrap();
    (child, line.trim().into(), output)
}

fn input_output_and_exit_codes_pass(tier: Tier) {
    let scene = Scene::new(tier, "");
    let running = scene.start();
    let (client, input, mut output) = (running.client(), vec![b'x'; 1 << 20], Vec::<u8>::new());
    let mut run = |name: &str| {
        client.run(Program::Argv(vec![name.into()]), &input, PATIENCE, &mut |bytes| {
            output.extend(bytes)
        })
    };
    assert_eq!(run("cat").unwrap(), Some(Exit { code: 0 }));
    assert!(matches!(run("no-such-program"), Err(Error::Spawn { .. })));
    assert!(output == input);
    assert_eq!(attempt(&client, "echo out; echo error >&2; exit 3"), (3, "out\nerror\n".into()));
    assert_eq!(attempt(&client, "kill -TERM $$").0, 143);
    drop(running);
    let late = client.run(Program::Shell("true".into()), b"", PATIENCE, &mut |_| {});
    assert!(matches!(late, Err(Error::Stopped)));
}

fn a_timeout_kills_the_command_and_no_other(tier: Tier) {
    let scene = Scene::new(tier, "");
    let running = scene.start();
    let client = running.client();
    let server = "while true; do echo log; echo > beat; sleep 0.01; done & echo $! > pid";
    succeed(&client, server);
    let flood = Program::Shell("trap '' TERM; yes".into());
    assert_eq!(client.run(flood, b"", Duration::from_millis(100), &mut |_| {}).unwrap(), None);
    succeed(&client, "rm -f beat; until test -e beat; do sleep 0.01; done; kill $(cat pid)");
}

fn signals_reach_every_process(tier: Tier) {
    let scene = Scene::new(tier, "");
    let running = scene.start();
    let waiting = |trap| format!("trap '{trap}' TERM; echo ready; while true; do sleep 0.01; done");
    let (polite, _, _output) = start(&running.client(), &waiting("exit 5"), false);
    let (deaf, _, _output) = start(&running.client(), &waiting(""), false);
    running.signaller().send(libc::SIGTERM);
    assert_eq!(polite.wait(None).unwrap(), Some(Exit { code: 5 }));
    assert_eq!(deaf.wait(Some(Duration::ZERO)).unwrap(), None);
    running.signaller().send(libc::SIGKILL);
    assert_eq!(deaf.wait(None).unwrap(), Some(Exit { code: 137 }));
    running.stop().unwrap();
}

fn stopping_ends_a_process_that_keeps_moving(tier: Tier) {
    let scene = Scene::new(tier, "");
    let running = scene.start();
    // Never more than two at a time, each in a new session, and for a bounded number of steps.
    let hopper = r#"perl -MPOSIX -e '$| = 1;
        for (1..20000) { fork and POSIX::_exit(0); setsid; print "moving\n" if $_ == 20 }
        print "survived\n"'"#;
    let (_child, line, mut output) = start(&running.client(), hopper, false);
    assert_eq!(line, "moving");
    running.stop().unwrap();
    let mut rest = String::new();
    output.read_to_string(&mut rest).unwrap();
    assert_eq!(rest, "");
}

fn a_command_set_apart_keeps_its_secrets(tier: Tier) {
    let scene = Scene::new(tier, "");
    let running = scene.start();
    let server = "echo $TOKEN > ~/login; echo /proc/$$/environ $HOME/login; sleep 600; true";
    for (apart, readable) in [(false, 2), (true, 0)] {
        let (_child, secrets, _output) = start(&running.client(), server, apart);
        let (_, output) = attempt(&running.client(), &format!("grep -l invented {secrets}"));
        let count = |matches: fn(&str) -> bool| output.lines().filter(|line| matches(line)).count();
        assert_eq!(count(|line| line.starts_with('/')), readable, "{output}");
        assert_eq!(count(|line| line.ends_with("Permission denied")), 2 - readable, "{output}");
    }
}

fn a_listener_serves_the_sandbox(tier: Tier) {
    let scene = Scene::new(tier, "");
    let running = scene.start();
    let listener = running.client().listen().unwrap();
    let script = format!("cat < /dev/tcp/127.0.0.1/{}", listener.local_addr().unwrap().port());
    std::thread::spawn(move || listener.accept().unwrap().0.write_all(b"hello"));
    assert_eq!(succeed(&running.client(), &script), "hello");
}

fn hidden_memory_counts_against_the_limit(tier: Tier) {
    let mut scene = Scene::new(tier, "");
    scene.spec.limits.memory_bytes = 48 << 20;
    let (running, reports) = scene.start_reporting();
    let fill = |mebibytes, seconds| {
        format!(
            "python3 -c 'import os, time; file = os.memfd_create(\"\")
for _ in range({mebibytes}): os.write(file, bytes(1 << 20))
time.sleep({seconds})'"
        )
    };
    succeed(&running.client(), &fill(8, 1));
    assert_eq!(attempt(&running.client(), &fill(64, 100)).0, 137);
    running.stop().unwrap();
    let reports: Vec<_> = reports.try_iter().collect();
    assert!(matches!(&reports[..], [Report::LimitExceeded(why)] if why.contains("--max-memory")));
}

fn a_file_past_the_disk_limit_is_refused_by_name(tier: Tier) {
    let (mut scene, script) = (Scene::new(tier, ""), "truncate -s 9M sparse");
    inside(scene.view(), script);
    scene.spec.limits.disk_bytes = 4 << 20;
    let running = scene.start();
    is_refused(&running.client(), script, "--max-disk");
}
