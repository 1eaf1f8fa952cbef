use std::{
    io::{BufRead, BufReader, Write},
    net::TcpListener,
    sync::mpsc::{self, Receiver},
    thread,
};

use patchlock_testkit::{Job, Run, on_every_host};

on_every_host!(only_named_hosts_are_reached, package_hosts_are_open_to_setup_alone);

/// Sends one request line to the sandbox's proxy, and prints the answer.
const ASK: &str = r#"ask() {
    exec 3<> "/dev/tcp/127.0.0.1/${http_proxy##*:}"
    printf '%s HTTP/1.1\r\n\r\n' "$*" >&3
    cat <&3
}"#;

/// Answers every request with "served", and hands on its first line.
fn server() -> (u16, Receiver<String>) {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let (port, (seen, requests)) = (listener.local_addr().unwrap().port(), mpsc::channel());
    thread::spawn(move || {
        for mut client in listener.incoming().flatten() {
            let lines = BufReader::new(&client).lines().map_while(Result::ok);
            let head = Vec::from_iter(lines.take_while(|line| !line.is_empty()));
            seen.send(head.into_iter().next().unwrap_or_default()).unwrap();
            client.write_all(b"HTTP/1.1 200 OK\r\n\r\nserved\n").unwrap();
        }
    });
    (port, requests)
}

fn only_named_hosts_are_reached(job: Job) {
    let ((port, requests), (other_port, other_requests)) = (server(), server());
    let script =
        format!("{ASK}; ask GET http://localhost:{port}/; ask GET http://localhost:{other_port}/");
    let advice = |port| format!("--allow-host localhost:{port} allows it");

    job.inside(&script).run().exits(0).says(&advice(port));
    assert!(job.printed_inside().contains(&advice(port)), "the script is told too");
    job.inside(&script).arg(format!("--allow-host=*:{port}")).run().exits(0).says("loopback");
    assert_eq!(requests.try_iter().count(), 0);

    let named = job.inside(&script).arg(format!("--allow-host=localhost:{port}")).run();
    named.exits(0).says(&advice(other_port)).never_says(&advice(port));
    assert!(job.printed_inside().contains("served"));
    assert_eq!(Vec::from_iter(requests.try_iter()), ["GET / HTTP/1.1"]);
    assert_eq!(other_requests.try_iter().count(), 0);
    let journal = std::fs::read_to_string(job.repo.out().join("journal.jsonl")).unwrap();
    assert!([port, other_port].iter().all(|port| journal.contains(&format!("\"port\":{port}"))));
}

/// Behind a proxy of the test's own, in a mount namespace where no name resolves.
fn package_hosts_are_open_to_setup_alone(job: Job) {
    let (port, requests) = server();
    job.repo.write("package.json", "{}");
    job.repo.commit();
    let script = format!("{ASK}; ask GET http://registry.npmjs.org/a; ask GET http://pypi.org/b");
    let setup = format!("{script}; echo by setup | tee README > made");
    let no_names = "mount --bind ../nsswitch.conf /etc/nsswitch.conf && \
                    exec setpriv --ambient-caps=-all --inh-caps=-all \"$@\"";
    std::fs::write(job.repo.beside("nsswitch.conf"), "passwd: files\nhosts: files\n").unwrap();
    let wrapper =
        ["unshare", "--map-current-user", "--keep-caps", "--mount", "sh", "-c", no_names, "sh"];

    let mut run = job.patchlock(&wrapper, "run");
    run.args(["--out=../out", "--setup", &setup, "--command", &format!("cat made; {script}")]);
    run.env("HTTP_PROXY", format!("http://127.0.0.1:{port}")).run().exits(0);
    assert_eq!(Vec::from_iter(requests.try_iter()), ["GET http://registry.npmjs.org/a HTTP/1.1"]);
    let printed = job.printed_inside();
    assert!(printed.starts_with("by setup") && printed.contains("--allow-host registry.npmjs.org"));
    assert_eq!(job.repo.result()["outcome"], "no_change");
}
