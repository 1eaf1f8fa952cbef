//! Which system calls are refused outright, and which go to the supervisor.

use std::ffi::c_long;

use libc::*;

use crate::linux::inside::filter::Action::{self, Allow, Answer, Supervise};
use crate::linux::inside::filter::Rule;
use crate::linux::wire::Setup;

/// Programs fall back on something else when these seem not to exist.
const MISSING: &[c_long] = &[
    // A ring's work is not filtered.
    SYS_io_uring_setup,
    SYS_io_uring_enter,
    SYS_io_uring_register,
    // Its flags are in memory, where a filter cannot read them.
    SYS_clone3,
    // Keyrings belong to the user, not to a namespace.
    SYS_add_key,
    SYS_keyctl,
    SYS_request_key,
];

/// No build needs these, and they are the usual ways into the kernel or around a path.
const FORBIDDEN: &[c_long] = &[
    SYS_bpf,
    SYS_fanotify_init,
    SYS_open_by_handle_at,
    SYS_perf_event_open,
    SYS_syslog,
    SYS_userfaultfd,
    SYS_setns,
    SYS_mount,
    SYS_mount_setattr,
    SYS_move_mount,
    SYS_open_tree,
    SYS_fsopen,
    SYS_fspick,
    SYS_pivot_root,
    SYS_umount2,
];

const NEW_NAMESPACES: i32 = CLONE_NEWCGROUP
    | CLONE_NEWIPC
    | CLONE_NEWNET
    | CLONE_NEWNS
    | CLONE_NEWPID
    | CLONE_NEWUSER
    | CLONE_NEWUTS;

pub const RENAMES: &[c_long] = &[
    SYS_renameat,
    SYS_renameat2,
    #[cfg(target_arch = "x86_64")]
    SYS_rename,
];

fn each(calls: &[c_long], action: Action) -> impl Iterator<Item = Rule> {
    calls.iter().map(move |&call| Rule::new(call, action))
}

pub fn rules(_: &Setup) -> Vec<Rule> {
    let mut rules: Vec<_> =
        each(MISSING, Answer(ENOSYS)).chain(each(FORBIDDEN, Answer(EPERM))).collect();
    rules.extend(
        each(&[SYS_clone, SYS_unshare], Answer(EPERM)).map(|rule| rule.when_any(0, NEW_NAMESPACES)),
    );
    // Typing into a terminal.
    rules.extend(
        [TIOCSTI, TIOCLINUX]
            .map(|request| Rule::new(SYS_ioctl, Answer(EPERM)).when(1, request as i32)),
    );
    // A second supervisor would overrule this one.
    let new_listener = SECCOMP_FILTER_FLAG_NEW_LISTENER as i32;
    rules.push(Rule::new(SYS_seccomp, Answer(EBUSY)).when_any(1, new_listener));
    rules.extend(socket_kinds());
    rules.extend(each(RENAMES, Supervise));
    rules
}

/// Unix sockets, plain TCP and UDP, and the list of interfaces. Others, such as `vsock`, lead out
/// of any namespace.
fn socket_kinds() -> Vec<Rule> {
    const KIND: i32 = 0xf;
    let family = |family| Rule::new(SYS_socket, Allow).when(0, family);
    let mut rules = vec![family(AF_UNIX), family(AF_NETLINK).when(2, NETLINK_ROUTE)];
    for internet in [AF_INET, AF_INET6] {
        for (kind, protocol) in [(SOCK_STREAM, IPPROTO_TCP), (SOCK_DGRAM, IPPROTO_UDP)] {
            let plain = family(internet).when_masked(1, KIND, kind);
            rules.extend([plain.clone().when(2, 0), plain.when(2, protocol)]);
        }
        rules.push(Rule::new(SYS_socket, Answer(EPROTONOSUPPORT)).when(0, internet));
    }
    rules.push(Rule::new(SYS_socketpair, Allow).when(0, AF_UNIX));
    rules.extend(each(&[SYS_socket, SYS_socketpair], Answer(EAFNOSUPPORT)));
    rules
}
