use patchlock_testkit::{Job, Run, Tier, User, job};

fn configured(config: &str) -> Job {
    job!(Tier::Basic, User::Current, &[(".patchlock.yml", config)])
}

#[test]
fn shows_the_tier_the_configuration_and_a_missing_key() {
    let job = configured("check: make test\n");
    let doctor = job.patchlock(&[], "doctor").run().exits(0);
    let doctor = doctor.says("basic: ").says("user namespace").says("cannot read credentials");
    doctor.says(".patchlock.yml is valid").says("set PATCHLOCK_API_KEY").never_says("FAIL");
}

#[test]
fn names_each_problem_and_goes_on() {
    let job = configured("chek: make test\n");
    let doctor =
        job.patchlock(&[], "doctor").arg("--sandbox=full").env("PATCHLOCK_API_KEY", "k").run();
    doctor.exits(2).says("chek").says("present").says("FAIL  sandbox");
}

#[test]
fn says_that_uncommitted_settings_are_not_read() {
    let job = configured("check: make test\n");
    job.repo.write(".patchlock.yml", "check: make check\n");
    job.patchlock(&[], "doctor").run().exits(0).says("until you commit");
}

#[test]
fn a_report_holds_names_and_no_values() {
    let key = format!("invented-{}", "7Qm".repeat(8));
    let job = configured("check: make private-target\n");
    job.repo.write(".patchlock.yml", format!("{key}: 1\n"));
    let mut doctor = job.patchlock(&[], "doctor");
    doctor
        .arg("--report")
        .env("PATCHLOCK_API_KEY", &key)
        .env("HTTPS_PROXY", "http://me:word@127.0.0.1");
    let report = doctor.run().exits(2).says("kernel/osrelease").says("HTTPS_PROXY").says("unknown");
    report.never_says(&key).never_says("me:word").never_says("private-target");
}
