//! New code that runs when the package is only installed or built.

use crate::risks::{
    Risk, RiskKind,
    balance::{Balance, Fact},
    packages::{document, line_of_key},
    source::{Change, Source},
};

const NPM_HOOKS: [&str; 6] =
    ["preinstall", "install", "postinstall", "preprepare", "prepare", "postprepare"];

pub fn find(changes: &[Change]) -> Vec<Risk> {
    let risks = Balance::of(changes, scripts).gained.into_iter().map(|fact| {
        let detail = format!("`{}` runs when the package is installed or built", fact.key.0);
        fact.gain(RiskKind::InstallScript, detail)
    });
    risks.collect()
}

/// Each by its name, and by its command where the manifest holds one.
fn scripts<'a>(source: &Source<'a>) -> Vec<Fact<'a, (&'a str, String)>> {
    match source.file_name {
        _ if !source.exists() => Vec::new(),
        "package.json" => {
            let manifest = document(source);
            let hooks = NPM_HOOKS.into_iter().filter_map(|hook| {
                let command = manifest["scripts"][hook].as_str()?.to_owned();
                Some(source.fact((hook, command), line_of_key(source, hook)))
            });
            hooks.collect()
        }
        "Cargo.toml" => {
            let script = document(source)["package"]["build"].as_str().map(str::to_owned);
            Vec::from_iter(script.map(|script| source.fact(("package.build", script), None)))
        }
        // Under `src`, these are ordinary modules.
        "build.rs" | "setup.py" if source.path.split('/').any(|part| part == "src") => Vec::new(),
        name @ ("build.rs" | "setup.py" | "binding.gyp" | ".pnpmfile.cjs") => {
            vec![source.fact((name, String::new()), None)]
        }
        _ => Vec::new(),
    }
}
