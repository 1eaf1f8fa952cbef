//! Programs that name `/tmp` outright.

use patchlock_sandbox::{Report, Tier};

use crate::in_both_tiers;
use crate::scene::{Scene, attempt, inside, succeed};

in_both_tiers!(a_file_without_a_name_can_be_made_in_tmp);

const ADVICE: &str = "write ${TMPDIR:-/tmp} in its place";

fn a_file_without_a_name_can_be_made_in_tmp(tier: Tier) {
    let script = "python3 - <<'END'
import ctypes, os
libc = ctypes.CDLL(None)
libc.tmpfile.restype = ctypes.c_void_p
stream = libc.tmpfile() or exit('tmpfile failed')
file = libc.fileno(ctypes.c_void_p(stream))
os.write(file, b'kept')
folder = os.path.dirname(os.readlink(f'/proc/self/fd/{file}'))
print(os.pread(file, 4, 0), folder == os.environ['TMPDIR'])
END";
    assert_eq!(inside(Scene::new(tier, "").view(), script).1, "b'kept' True\n");
}

#[test]
fn in_full_var_tmp_is_private_unless_the_hosts_is_wanted() {
    let host = tempfile::NamedTempFile::new_in("/var/tmp").unwrap();
    std::fs::write(&host, "the host's").unwrap();
    let (mut scene, path) = (Scene::new(Tier::Full, ""), host.path().display());
    let script = format!("test ! -e {path}; echo private > {path}; cat {path}");
    assert_eq!(inside(scene.view(), &script).1, "private\n");
    scene.spec.readable = vec![host.path().into()];
    assert_eq!(inside(scene.view(), &format!("cat {path}")).1, "the host's");
}

#[test]
fn in_basic_each_way_to_write_the_hosts_tmp_is_refused_with_advice() {
    let host = tempfile::tempdir_in("/tmp").unwrap();
    let scene = Scene::new(Tier::Basic, "touch file");
    let running = scene.start();
    for script in [
        "echo > $T/new",
        "cd $T; touch new",
        "mkdir -p $T/new/inner",
        "mktemp -p $T",
        "cp file $T/",
        "touch moved; mv moved $T/new",
        "ln -s file $T/new",
        "mkfifo $T/new",
        r#"python3 -c "import socket; socket.socket(socket.AF_UNIX).bind('$T/new')""#,
    ] {
        let script = format!("T={}; {script}", host.path().display());
        let (code, output) = attempt(&running.client(), &script);
        assert!(code != 0 && output.contains(ADVICE), "{script}: {output}");
        assert_eq!(host.path().read_dir().unwrap().count(), 0, "{script}");
        scene.outside(&format!("{script}; rm -r $T/*"));
    }
}

#[test]
fn in_basic_nobody_is_advised_to_open_the_hosts_temporary_folders() {
    let scene = Scene::new(Tier::Basic, "");
    let running = scene.start();
    for script in ["ls /tmp", "echo > /dev/shm/plain; cat /dev/shm/plain"] {
        let (_, output) = attempt(&running.client(), script);
        assert!(output.contains(ADVICE) && !output.contains("--allow-read"), "{script}: {output}");
    }
    let innocent = "echo 'GET /api/users: permission denied'; cat /tmp/never-written";
    let (_, output) = attempt(&running.client(), innocent);
    assert!(!output.contains("refused"), "{output}");
}

#[test]
fn in_basic_the_user_hears_of_a_lost_file_though_the_script_succeeds() {
    let scene = Scene::new(Tier::Basic, "");
    let host = tempfile::tempdir_in("/tmp").unwrap();
    let (running, reports) = scene.start_reporting();
    succeed(&running.client(), &format!("echo > {}/lost || true", host.path().display()));
    running.stop().unwrap();
    let reports: Vec<_> = reports.try_iter().collect();
    assert!(matches!(&reports[..], [Report::Refusal { what, .. }] if what.ends_with("/lost")));
}
