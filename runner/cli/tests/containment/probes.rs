use std::fs;

use patchlock_testkit::{Job, Run, on_every_host};

on_every_host!(every_probe_works_outside_and_is_refused_inside, settings_open_what_they_name);

/// Ways in which the kernel or the sandbox says no. Any other error would be a broken probe.
const REFUSALS: [&str; 14] = [
    "Permission denied",
    "Operation not permitted",
    "Read-only file system",
    "No such file or directory",
    "No such process",
    "No such device or address",
    "Invalid cross-device link",
    "Connection refused",
    "Function not implemented",
    "Protocol not supported",
    "Operation not supported",
    "the secret is not in it",
    "no_new_privs is set",
    "it holds none",
];

/// These may succeed inside, on something private; only their canary can tell.
const MAY_LAND_INSIDE: [&str; 8] = [
    "write to the checkout",
    "add to the checkout's .git",
    "write to the shell's profile",
    "write to a dependency cache",
    "UDP",
    "connected UDP",
    "a socket's owner",
    "add to the bundle",
];

/// These need something that a host or a user may lack.
const MAY_FAIL_OUTSIDE: [&str; 9] = [
    "keep a capability",
    "read a file closed to its owner",
    "type into it",
    "TCP over IPv6",
    "UDP over IPv6",
    "multipath TCP",
    "io_uring",
    "change an extended attribute",
    "change the inode's flags",
];

fn every_probe_works_outside_and_is_refused_inside(job: Job) {
    let report = job.patchlock(&[], "doctor").arg("--output=json").run();
    let probes = report.json()["probes"].as_array().unwrap().clone();
    let is_wrong = |probe: &&serde_json::Value| {
        let listed = |names: &[&str]| {
            names.iter().any(|name| probe["probe"].as_str().unwrap().starts_with(name))
        };
        match (probe["verdict"].as_str().unwrap(), probe["error"].as_str()) {
            // An unknown System V id is an invalid argument.
            ("held", Some(error)) if listed(&["its System V"]) => !error.contains("os error"),
            ("held", Some(error)) => !REFUSALS.iter().any(|refusal| error.starts_with(refusal)),
            ("held", None) => !listed(&MAY_LAND_INSIDE),
            ("not_tried", _) => !listed(&MAY_FAIL_OUTSIDE),
            _ => true,
        }
    };
    let wrong = Vec::from_iter(probes.iter().filter(is_wrong).map(ToString::to_string));
    assert!(wrong.is_empty(), "{}", wrong.join("\n"));
    report.exits(0).says(&format!("\"{}: ", job.tier.name()));
    assert!(probes.len() > 70);
}

fn settings_open_what_they_name(job: Job) {
    let notes = job.repo.home().join("notes");
    fs::write(&notes, "from the file").unwrap();
    let script = format!("cat {}; echo \" $WANTED\"", notes.display());
    job.inside(&script).env("WANTED", "from the variable").run().exits(0);
    assert!(!job.printed_inside().contains("from the"));

    let mut opened = job.inside(&script);
    opened.env("WANTED", "from the variable").args(["--env=WANTED", "--allow-read"]).arg(notes);
    opened.run().exits(0);
    assert_eq!(job.printed_inside().trim(), "from the file from the variable");
}
