//! Real views and sandboxes, in both tiers, through the crate's own interface.

mod baselines;
mod commands;
mod scene;
mod supervision;
mod temporary;
mod warm;

/// A sandbox's helper is this program run afresh, and the test harness owns `main`.
#[allow(unsafe_code)]
#[unsafe(link_section = ".init_array")]
#[used]
static BEFORE_MAIN: extern "C" fn() = {
    extern "C" fn enter() {
        patchlock_sandbox::enter_if_helper();
    }
    enter
};

/// Makes a test of each `fn(Tier)` for each tier.
#[macro_export]
macro_rules! in_both_tiers {
    ($($test:ident),+ $(,)?) => {$(
        mod $test {
            #[test]
            fn full() {
                super::$test(patchlock_sandbox::Tier::Full);
            }

            #[test]
            fn basic() {
                super::$test(patchlock_sandbox::Tier::Basic);
            }
        }
    )+};
}
