//! Turns a list of rules into a seccomp program.

use std::ffi::c_long;
use std::mem::offset_of;

use libc::{BPF_ABS, BPF_ALU, BPF_AND, BPF_JEQ, BPF_JGT, BPF_JMP, BPF_LD, BPF_RET, BPF_W};
use libc::{seccomp_data, sock_filter};

use super::caller::Call;
use super::{Handler, rules};
use crate::linux::wire::Setup;

#[cfg(target_arch = "x86_64")]
const ARCHITECTURE: u32 = 0xc000_003e;
#[cfg(target_arch = "aarch64")]
const ARCHITECTURE: u32 = 0xc000_00b7;

/// `mseal`. What newer calls can do is not known here, so they seem not to exist. The same goes
/// for the x32 ABI, whose numbers are far higher.
const NEWEST_CALL: u32 = 462;

#[derive(Clone, Copy, Debug)]
pub enum Action {
    Allow,
    /// Fails with this error number, or with zero succeeds, and does nothing.
    Answer(i32),
    Supervise(Handler),
    /// For a call that can block.
    SuperviseOnThread(Handler),
}

/// The first rule that matches decides. A call that none matches is allowed.
pub struct Filter(Vec<Rule>);

#[derive(Clone, Debug)]
pub struct Rule {
    call: c_long,
    tests: Vec<Test>,
    action: Action,
}

/// Looks at the low half of an argument, which is all that the kernel reads of an `int`.
#[derive(Clone, Copy, Debug)]
struct Test {
    argument: usize,
    mask: u32,
    value: u32,
    equal: bool,
}

impl Rule {
    pub fn new(call: c_long, action: Action) -> Self {
        Self { call, tests: Vec::new(), action }
    }

    pub fn when_masked(mut self, argument: usize, mask: i32, value: i32) -> Self {
        self.tests.push(Test { argument, mask: mask as u32, value: value as u32, equal: true });
        self
    }

    pub fn when(self, argument: usize, value: i32) -> Self {
        self.when_masked(argument, -1, value)
    }

    pub fn when_any(mut self, argument: usize, bits: i32) -> Self {
        self.tests.push(Test { argument, mask: bits as u32, value: 0, equal: false });
        self
    }
}

impl Filter {
    pub fn new(setup: &Setup) -> Self {
        Self(rules::for_sandbox(setup))
    }

    pub(super) fn action(&self, call: &Call) -> Action {
        let passes = |test: &Test| {
            (call.arguments[test.argument] as u32 & test.mask == test.value) == test.equal
        };
        let matches = |rule: &&Rule| rule.call == call.number && rule.tests.iter().all(passes);
        self.0.iter().find(matches).map_or(Action::Allow, |rule| rule.action)
    }

    pub fn compile(&self) -> Vec<sock_filter> {
        let load_call = load(offset_of!(seccomp_data, nr));
        let mut program = vec![
            load(offset_of!(seccomp_data, arch)),
            jump(BPF_JEQ, ARCHITECTURE, 1, 0),
            end(Action::Answer(libc::ENOSYS)),
            load_call,
            jump(BPF_JGT, NEWEST_CALL, 0, 1),
            end(Action::Answer(libc::ENOSYS)),
        ];
        for Rule { call, tests, action } in &self.0 {
            // A test takes three instructions, and the last two follow them all.
            let to_the_end = |done: usize| 3 * (tests.len() - done) + 1;
            let reloads = usize::from(!tests.is_empty());
            program.push(jump(BPF_JEQ, *call as u32, 0, to_the_end(0) + reloads));
            for (index, test) in tests.iter().enumerate() {
                let fail = to_the_end(index + 1);
                let (if_equal, otherwise) = if test.equal { (0, fail) } else { (fail, 0) };
                program.push(load(offset_of!(seccomp_data, args) + 8 * test.argument));
                program.push(statement(BPF_ALU | BPF_AND, test.mask));
                program.push(jump(BPF_JEQ, test.value, if_equal, otherwise));
            }
            program.push(end(*action));
            program.extend(std::iter::repeat_n(load_call, reloads));
        }
        program.push(end(Action::Allow));
        program
    }
}

fn statement(code: u32, k: u32) -> sock_filter {
    sock_filter { code: code as u16, jt: 0, jf: 0, k }
}

fn load(offset: usize) -> sock_filter {
    statement(BPF_LD | BPF_W | BPF_ABS, offset as u32)
}

fn jump(comparison: u32, value: u32, if_true: usize, otherwise: usize) -> sock_filter {
    sock_filter { jt: if_true as u8, jf: otherwise as u8, ..statement(BPF_JMP | comparison, value) }
}

fn end(action: Action) -> sock_filter {
    let verdict = match action {
        Action::Allow => libc::SECCOMP_RET_ALLOW,
        Action::Answer(errno) => libc::SECCOMP_RET_ERRNO | errno as u32,
        Action::Supervise(_) | Action::SuperviseOnThread(_) => libc::SECCOMP_RET_USER_NOTIF,
    };
    statement(BPF_RET, verdict)
}
