//! Which system calls are refused outright, and which go to the supervisor.

mod files;

use libc::*;

use super::filter::Action::{self, Allow, Answer, Supervise, SuperviseOnThread};
use super::filter::Rule;
use super::{Handler, Verdict};
use crate::Tier;
use crate::linux::wire::Setup;

/// The Landlock ABIs from which it controls signals, and connections to socket files.
const SCOPES_SIGNALS: u8 = 6;
const CONTROLS_SOCKET_FILES: u8 = 9;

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

/// The host's queues and semaphores, where there is no namespace to hide them.
const HOST_IPC: &[c_long] = &[
    SYS_mq_open,
    SYS_mq_unlink,
    SYS_msgctl,
    SYS_msgget,
    SYS_msgrcv,
    SYS_msgsnd,
    SYS_semctl,
    SYS_semget,
    SYS_semop,
    SYS_semtimedop,
];

fn supervise(call: c_long, handler: Handler) -> Rule {
    Rule::new(call, Supervise(handler))
}

fn each(calls: &[c_long], action: Action) -> impl Iterator<Item = Rule> {
    calls.iter().map(move |&call| Rule::new(call, action))
}

pub fn for_sandbox(setup: &Setup) -> Vec<Rule> {
    let (basic, abi) = (setup.tier == Tier::Basic, setup.landlock_abi);
    let groups = [
        (true, everywhere()),
        (true, tuning()),
        (basic || abi < CONTROLS_SOCKET_FILES, connections()),
        (basic || rustix::process::geteuid().is_root(), files::owners()),
        (!basic, files::overlay_renames()),
        (basic, files::attributes()),
        (basic, files::opening()),
        (!setup.lenders.is_empty(), files::loans()),
        (basic, in_place_of_namespaces()),
        (basic && abi < SCOPES_SIGNALS, signals()),
    ];
    groups.into_iter().filter(|(applies, _)| *applies).flat_map(|(_, rules)| rules).collect()
}

fn everywhere() -> Vec<Rule> {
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
    // The supervisor could not read the arguments of a process that hid its memory.
    rules.push(Rule::new(SYS_prctl, Answer(0)).when(0, PR_SET_DUMPABLE).when(1, 0));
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

fn connections() -> Vec<Rule> {
    vec![
        Rule::new(SYS_connect, SuperviseOnThread(|s, c| s.connect(c))),
        Rule::new(SYS_sendto, SuperviseOnThread(|s, c| s.send_to(c))).when_any(5, -1),
        Rule::new(SYS_sendmsg, SuperviseOnThread(|s, c| s.send_message(c))),
        Rule::new(SYS_sendmmsg, SuperviseOnThread(|s, c| s.send_messages(c))),
    ]
}

/// The init is in reach in both tiers, and it could be starved of time or of descriptors.
fn tuning() -> Vec<Rule> {
    const IOPRIO_WHO_PROCESS: i32 = 1;
    let calls = [
        SYS_prlimit64,
        SYS_sched_setaffinity,
        SYS_sched_setattr,
        SYS_sched_setparam,
        SYS_sched_setscheduler,
    ];
    let of_another = each(&calls, Supervise(|s, c| s.reach(c, 0))).map(|rule| rule.when_any(0, -1));
    let priorities = [
        supervise(SYS_setpriority, |s, c| s.reach(c, 1)).when(0, PRIO_PROCESS as i32),
        supervise(SYS_ioprio_set, |s, c| s.reach(c, 1)).when(0, IOPRIO_WHO_PROCESS),
    ];
    let of_many = each(&[SYS_setpriority, SYS_ioprio_set], Answer(EPERM));
    of_another.chain(priorities).chain(of_many).collect()
}

fn in_place_of_namespaces() -> Vec<Rule> {
    let mut rules = vec![
        supervise(SYS_bind, |s, c| s.bind(c)),
        supervise(SYS_listen, |s, c| s.listen(c)),
        supervise(SYS_shmget, |s, c| s.segments.get(c)),
        supervise(SYS_shmat, |s, c| s.segments.allow_own(c)),
        supervise(SYS_shmctl, |s, c| s.segments.allow_own(c)).when(1, IPC_STAT),
        supervise(SYS_shmctl, |s, c| s.segments.remove(c)).when(1, IPC_RMID),
        Rule::new(SYS_shmctl, Answer(EPERM)),
    ];
    rules.extend(each(HOST_IPC, Answer(ENOSYS)));
    // These then fail once the supervisor is dead, which the keeper relies on.
    rules.extend(each(&[SYS_setsid, SYS_setpgid], Supervise(|_, _| Ok(Verdict::Proceed))));
    rules
}

fn signals() -> Vec<Rule> {
    // These do what `F_SETOWN` does, but name the process in memory.
    const F_SETOWN_EX: i32 = 15;
    const FIOSETOWN: i32 = 0x8901;
    const SIOCSPGRP: i32 = 0x8902;
    let mut rules = vec![
        supervise(SYS_kill, |s, c| s.kill_all(c)).when(0, -1),
        supervise(SYS_pidfd_send_signal, |s, c| s.signal_by_descriptor(c)),
        supervise(SYS_fcntl, |s, c| s.reach(c, 2)).when(1, F_SETOWN),
        Rule::new(SYS_fcntl, Answer(EPERM)).when(1, F_SETOWN_EX),
        Rule::new(SYS_ioctl, Answer(EPERM)).when(1, FIOSETOWN),
        Rule::new(SYS_ioctl, Answer(EPERM)).when(1, SIOCSPGRP),
    ];
    let senders = [SYS_kill, SYS_tkill, SYS_tgkill, SYS_rt_sigqueueinfo, SYS_rt_tgsigqueueinfo];
    rules.extend(each(&senders, Supervise(|s, c| s.reach(c, 0))));
    rules
}
