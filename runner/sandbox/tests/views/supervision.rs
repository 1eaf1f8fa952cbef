//! Calls that the supervisor makes for a command.

use std::net::TcpListener;

use patchlock_sandbox::Tier;

use crate::in_both_tiers;
use crate::scene::{Scene, inside, is_refused};

in_both_tiers!(
    descriptors_and_long_messages_pass_between_own_processes,
    system_v_memory_works,
    the_init_cannot_be_starved,
    namespaces_and_second_supervisors_are_refused,
);

fn python(script: &str) -> String {
    format!("python3 - <<'END'\n{script}\nEND")
}

fn descriptors_and_long_messages_pass_between_own_processes(tier: Tier) {
    let script = python(
        "import os, socket, threading
one, other = socket.socketpair()
reader, writer = os.pipe()
socket.send_fds(one, [b'x'], [writer])
os.write(socket.recv_fds(other, 1, 1)[1][0], b'passed')
threading.Thread(target=one.sendmsg, args=[[bytes(1 << 20), b'end']]).start()
print(os.read(reader, 6), other.recv((1 << 20) + 3, socket.MSG_WAITALL)[-3:])",
    );
    assert_eq!(inside(Scene::new(tier, "").view(), &script).1, "b'passed' b'end'\n");
}

fn system_v_memory_works(tier: Tier) {
    let script = r#"perl -e '
        shmwrite(shmget(7, 8, 01600), "shared", 0, 6) or die $!;
        shmread(shmget(7, 8, 0), $text, 0, 6) or die $!;
        shmctl(shmget(7, 8, 0), 0, 0) or die $!;
        print $text, shmget(7, 8, 0) // " and gone"'"#;
    assert_eq!(inside(Scene::new(tier, "").view(), script).1, "shared and gone");
}

fn the_init_cannot_be_starved(tier: Tier) {
    let scene = Scene::new(tier, "");
    let running = scene.start();
    for starve in ["prlimit --nofile=8 --pid", "renice 19"] {
        let script = format!("sleep 600 & {starve} $!; echo worked; {starve} $PPID");
        is_refused(&running.client(), &script, "worked");
        is_refused(&running.client(), &script, "the sandbox refused to act on process");
    }
}

fn namespaces_and_second_supervisors_are_refused(tier: Tier) {
    let listen = python(&format!(
        "import ctypes, os, struct
libc = ctypes.CDLL(None, use_errno=True)
allow = ctypes.create_string_buffer(struct.pack('HBBI', 6, 0, 0, 0x7fff0000))
libc.prctl(38, 1, 0, 0, 0)
if libc.syscall({}, 1, 8, struct.pack('HP', 1, ctypes.addressof(allow))) < 0:
    exit(os.strerror(ctypes.get_errno()))",
        libc::SYS_seccomp
    ));
    let scene = Scene::new(tier, &format!("unshare --user true\n{listen}"));
    let running = scene.start();
    is_refused(&running.client(), "unshare --user true", "Operation not permitted");
    is_refused(&running.client(), &listen, "busy");
}

#[test]
fn in_basic_a_server_stays_on_loopback_and_off_the_hosts_ports() {
    let host = TcpListener::bind("127.0.0.1:0").unwrap();
    rustix::net::sockopt::set_socket_reuseport(&host, true).unwrap();
    let script = python(&format!(
        "import socket
print(socket.create_server(('', 0)).getsockopt(socket.SOL_SOCKET, socket.SO_BINDTODEVICE, 16))
socket.create_server(('127.0.0.1', {}), reuse_port=True)",
        host.local_addr().unwrap().port()
    ));
    let scene = Scene::new(Tier::Basic, "");
    assert_eq!(scene.outside(&script), "b''\n");
    let running = scene.start();
    is_refused(&running.client(), &script, r"b'lo\x00'");
    is_refused(&running.client(), &script, "Address already in use");
}
