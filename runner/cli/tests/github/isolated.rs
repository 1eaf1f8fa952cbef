//! Some counterparts look for the internet, so their tests get a network with only loopback.

use std::process::Command;

use patchlock_testkit::{Run, tool};

const INSIDE: &str = "PATCHLOCK_TEST_IS_ISOLATED";

/// Runs the calling test again in a new network namespace. True in that second run.
pub fn isolated(needs: &str) -> bool {
    if std::env::var_os(INSIDE).is_some() {
        return true;
    }
    tool(needs);
    let test = std::thread::current().name().unwrap().to_owned();
    let mut unshare = Command::new("unshare");
    if !rustix::process::geteuid().is_root() {
        unshare.args(["--map-current-user", "--keep-caps"]);
    }
    unshare.args(["--net", "sh", "-c", "ip link set lo up && exec \"$@\"", "sh"]);
    unshare.arg(std::env::current_exe().unwrap()).args(["--ignored", "--exact", &test]);
    unshare.env(INSIDE, "1").run().exits(0).says("1 passed");
    false
}
