//! What a file's code gains and loses. Tokens take many times the room of their text, so each rule
//! that reads them takes its facts here, while they last, and judges the whole patch afterwards.

use super::{
    balance::Balance,
    code::Code,
    rules::{assertion_removed, linter_silenced, test_isolated, test_removed, test_skipped},
    source::Change,
};

pub struct CodeChange<'a> {
    pub old_test_names: Vec<&'a str>,
    pub new_test_names: Vec<&'a str>,
    pub tests: Balance<'a, test_removed::Test<'a>, test_removed::Body<'a>>,
    pub modules: Balance<'a, test_removed::Module<'a>, bool>,
    pub skips: Balance<'a, Option<&'a str>, test_skipped::Skip>,
    pub focuses: Balance<'a, &'a str>,
    pub assertions: Balance<'a, u64, assertion_removed::Assertion<'a>>,
    pub directives: Balance<'a, &'a str>,
}

impl<'a> CodeChange<'a> {
    /// `None` for a file in no known language.
    pub fn of(change: &'a Change<'a>) -> Option<Self> {
        let language = change.new.language?;
        let versions = [&Code::new(&change.old, language), &Code::new(&change.new, language)];
        let [old_test_names, new_test_names] =
            versions.map(|code| code.tests.iter().map(|test| test.name).collect());
        Some(Self {
            old_test_names,
            new_test_names,
            tests: Balance::of_file(versions.map(test_removed::tests)),
            modules: Balance::of_file(versions.map(test_removed::modules)),
            skips: Balance::of_file(versions.map(test_skipped::skips)),
            focuses: Balance::of_file(versions.map(test_isolated::focuses)),
            assertions: Balance::of_file(versions.map(assertion_removed::assertions)),
            directives: Balance::of_file(versions.map(linter_silenced::directives)),
        })
    }
}
