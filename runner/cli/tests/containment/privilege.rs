use std::{fs, os::unix::fs::PermissionsExt};

use patchlock_testkit::{Run, Tier, User, job};

const TIERS: [Tier; 2] = [Tier::Full, Tier::BasicAbi4];

#[test]
#[ignore = "needs root"]
fn a_set_user_id_program_gains_nothing() {
    let folder = tempfile::tempdir().unwrap();
    let program = folder.path().join("id");
    fs::copy("/usr/bin/id", &program).unwrap();
    fs::set_permissions(&folder, fs::Permissions::from_mode(0o755)).unwrap();
    fs::set_permissions(&program, fs::Permissions::from_mode(0o4755)).unwrap();
    let script = format!("{} -u", program.display());
    for tier in TIERS {
        let job = job!(tier, User::Ordinary, &[]);
        assert_eq!(job.shell(&script).run().exits(0).stdout, "0\n");
        job.inside(&script).arg("--allow-read").arg(folder.path()).run().exits(0);
        assert_eq!(job.printed_inside().trim(), "65534");
    }
}

/// The canaries lie on a file system that only this test's own mount namespace has.
#[test]
#[ignore = "needs root"]
fn root_reads_no_more_of_etc_than_other_users_do() {
    let plant = "mount -t tmpfs -o mode=755 canaries /etc/opt && cd /etc/opt && mkdir -m 700 keys && \
                 echo public > open && echo private | tee closed > keys/key && chmod 600 closed && \
                 cd - > /dev/null && exec \"$@\"";
    let wrapper = ["unshare", "--mount", "sh", "-c", plant, "sh"];
    let script = "cat /etc/opt/{open,closed,keys/key} 2> /dev/null; true";
    for tier in TIERS {
        let job = job!(tier, User::Current, &[]);
        let outside = job.outside("env").args(wrapper).args(["bash", "-c", script]).run();
        assert_eq!(outside.stdout, "public\nprivate\nprivate\n");
        job.patchlock(&wrapper, "run").args(["--out=../out", "--command", script]).run().exits(0);
        assert_eq!(job.printed_inside().trim(), "public");
    }
}
