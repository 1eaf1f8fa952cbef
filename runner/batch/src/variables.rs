//! A repository's variables: text in a prompt, and the environment of a command, so that no
//! value is ever read by a shell as syntax.

use patchlock_protocol::Failure;

use crate::file::Variables;

/// The shell itself acts on these, and expands some of them as it would a script.
const SHELLS_OWN: &[&str] = &["BASHOPTS", "BASH_ENV", "HOME", "PATH", "PS4", "SHELLOPTS"];

pub fn check_names(variables: &Variables) -> Result<(), Failure> {
    if let Some(name) = SHELLS_OWN.iter().find(|name| variables.contains_key(**name)) {
        return Err(Failure::usage(format!(
            "`{name}` is the shell's own variable: choose another name"
        )));
    }
    match variables.keys().find(|name| !is_name(name)) {
        Some(name) => Err(Failure::usage(format!(
            "`{name}` cannot name a variable: use letters, digits and _"
        ))),
        None => Ok(()),
    }
}

/// `prompt` with each `{{name}}` replaced, in one pass. A value is never expanded again.
pub fn expand(prompt: &str, variables: &Variables) -> Result<String, Failure> {
    let (mut expanded, mut rest) = (String::new(), prompt);
    while let Some((before, name, after)) = next_reference(rest) {
        let unset = || Failure::usage(format!("the variable `{name}` has no value"));
        let value = variables.get(name).ok_or_else(unset)?;
        expanded += before;
        expanded += value;
        rest = after;
    }
    Ok(expanded + rest)
}

/// No replacement is right in every kind of shell quoting, so a command may not ask for one.
pub fn check_command(command: &str, variables: &Variables) -> Result<(), Failure> {
    let mut rest = command;
    while let Some((_, name, after)) = next_reference(rest) {
        if variables.contains_key(name) {
            let advice = format!("in a command, write \"${name}\" in place of {{{{{name}}}}}");
            return Err(Failure::usage(advice));
        }
        rest = after;
    }
    Ok(())
}

/// A workflow's `${{ name }}` is left alone: it is a likely subject of a prompt.
fn next_reference(text: &str) -> Option<(&str, &str, &str)> {
    text.match_indices("{{").find_map(|(start, _)| {
        let (before, inside) = (&text[..start], &text[start + 2..]);
        let end = inside.find(['{', '}'])?;
        let (name, after) = (inside[..end].trim(), inside[end..].strip_prefix("}}")?);
        (is_name(name) && !before.ends_with('$')).then_some((before, name, after))
    })
}

fn is_name(name: &str) -> bool {
    name.starts_with(|first: char| !first.is_ascii_digit())
        && name.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'_')
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn values_are_put_in_once_and_other_braces_stay() {
        let variables = [("a".into(), "{{b}}".into()), ("b".into(), "2".into())].into();
        let expanded = expand("{{a}} {{ b }} ${{ a }} {{x.y}} {{", &variables);
        assert_eq!(expanded.unwrap(), "{{b}} 2 ${{ a }} {{x.y}} {{");
        assert_eq!(
            expand("{{c}}", &variables).unwrap_err().message,
            "the variable `c` has no value"
        );
    }
}
