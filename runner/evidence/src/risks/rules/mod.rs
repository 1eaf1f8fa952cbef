//! One file for each kind of risk, named as the kind is.

pub mod assertion_removed;
pub mod assertion_trivial;
pub mod check_changed;
pub mod dependency_source;
pub mod install_script;
pub mod invisible_character;
pub mod linter_silenced;
pub mod new_dependency;
pub mod new_executable;
pub mod out_of_scope;
pub mod possible_secret;
pub mod test_isolated;
pub mod test_removed;
pub mod test_skipped;
pub mod untrusted_content;
