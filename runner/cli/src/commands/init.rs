//! `patchlock init`.

use std::{
    fs,
    io::{self, IsTerminal, Write},
    path::{Path, PathBuf},
    process::ExitCode,
};

use clap::ValueEnum;
use patchlock_github::init::{ActionRef, Project, Workflow, ci_workflows, configuration, detect};
use patchlock_launcher::{CONFIG_FILE, KEY_VARIABLE};
use patchlock_protocol::Failure;

use crate::console::say;

#[derive(clap::Args)]
pub struct Args {
    /// The repository
    #[arg(long, value_name = "DIR", default_value = ".")]
    repo: PathBuf,
    /// The workflows to write [default: fix]
    #[arg(long, value_name = "NAME", value_delimiter = ',', ignore_case = true)]
    workflow: Vec<Workflow>,
    /// Where the workflows get the action [default: the commit that this binary was built from]
    #[arg(long, value_name = "OWNER/REPO@SHA")]
    action: Option<ActionRef>,
    /// Ask nothing: take the defaults, and keep files that exist
    #[arg(long, short)]
    yes: bool,
    /// Replace files that exist
    #[arg(long)]
    force: bool,
}

pub fn run(args: Args) -> Result<ExitCode, Failure> {
    let root = root_of(&args.repo)?;
    let built_from = || {
        let commit = option_env!("PATCHLOCK_COMMIT")
            .ok_or("this binary does not know its commit; pass --action OWNER/REPO@SHA")?;
        ActionRef::at_home(commit)
    };
    let action = args.action.clone().map_or_else(built_from, Ok).map_err(Failure::usage)?;
    let mut workflows = args.workflow.clone();
    if workflows.is_empty() {
        workflows.extend(Workflow::value_variants().iter().filter(|&&workflow| {
            let purpose = workflow.to_possible_value().and_then(|value| value.get_help().cloned());
            args.confirm(&format!("{}?", purpose.unwrap_or_default()), workflow == Workflow::Fix)
        }));
    }

    let projects = detect(&root);
    args.write(&root, CONFIG_FILE, &configuration(&projects))?;
    for workflow in &workflows {
        args.write(&root, workflow.path(), &workflow.render(&action, &root))?;
    }
    say("\nWhat remains:");
    let unpublished = args.action.is_none().then_some(&action);
    for (number, step) in (1..).zip(remaining(&root, &projects, &workflows, unpublished)) {
        say(format_args!("  {number}. {step}"));
    }
    Ok(ExitCode::SUCCESS)
}

/// A repository with no commit yet is a fine place to start.
fn root_of(folder: &Path) -> Result<PathBuf, Failure> {
    let whole = folder.canonicalize().unwrap_or_default();
    let root = whole.ancestors().find(|root| root.is_absolute() && root.join(".git").exists());
    root.map(Path::to_owned).ok_or_else(|| {
        Failure::usage(format!("{} is not in a git repository; pass --repo", folder.display()))
    })
}

impl Args {
    fn confirm(&self, question: &str, default: bool) -> bool {
        if self.yes || !io::stdin().is_terminal() {
            return default;
        }
        eprint!("{question} {} ", if default { "[Y/n]" } else { "[y/N]" });
        let answer = io::stdin().lines().next().and_then(Result::ok).unwrap_or_default();
        answer.trim().chars().next().map_or(default, |letter| letter.eq_ignore_ascii_case(&'y'))
    }

    fn write(&self, root: &Path, name: &str, text: &str) -> Result<(), Failure> {
        let path = root.join(name);
        if fs::read(&path).is_ok_and(|old| old == text.as_bytes()) {
            say(format_args!("unchanged {name}"));
            return Ok(());
        }
        let exists = path.symlink_metadata().is_ok();
        if exists && !self.force && !self.confirm(&format!("Replace {name}?"), false) {
            say(format_args!("kept      {name} (it exists; --force replaces it)"));
            return Ok(());
        }
        // Never through a link: it could lead out of the repository.
        let write = || {
            if path.ancestors().skip(1).any(Path::is_symlink) {
                return Err(io::Error::other("a folder on its way is a link"));
            }
            fs::create_dir_all(path.parent().unwrap_or(root))?;
            if exists {
                fs::remove_file(&path)?;
            }
            fs::File::create_new(&path)?.write_all(text.as_bytes())
        };
        write().map_err(|error| Failure::usage(format!("cannot write {name}: {error}")))?;
        say(format_args!("wrote     {name}"));
        Ok(())
    }
}

fn remaining(
    root: &Path,
    projects: &[Project],
    workflows: &[Workflow],
    unpublished: Option<&ActionRef>,
) -> Vec<String> {
    let checks: Vec<_> = projects.iter().map(|project| project.check).collect();
    let mut steps = vec![match checks.as_slice() {
        [] => format!("No test command was found: name one under `check` in {CONFIG_FILE}."),
        _ => format!("See that {CONFIG_FILE} has the right checks (found: {}).", checks.join("; ")),
    }];
    if workflows.is_empty() {
        steps.push("Commit it, then try: patchlock run \"Fix the failing test\"".into());
        return steps;
    }
    if let Some(action) = unpublished {
        steps.push(format!(
            "The workflows fail until GitHub can find the action, and Patchlock has no public home.\n     \
             Push its source, with commit {:.12}, to a repository OWNER/REPO of yours. Then:\n     \
             sed -i 's|{}/|OWNER/REPO/|' .github/workflows/patchlock*.yml",
            action.commit, action.repo
        ));
    }
    for tool in projects.iter().filter_map(|project| project.needs) {
        steps.push(format!("Add a step that installs {tool} to the jobs `propose` and `test`."));
    }
    steps.push(format!(
        "Add your model key as a secret: gh secret set {KEY_VARIABLE}\n     \
         It is sent to Meta, unless {CONFIG_FILE} names another `provider`."
    ));
    let pushes = workflows.iter().any(|it| !matches!(it, Workflow::Review | Workflow::Batch));
    if pushes {
        steps.push(
            "Under Settings, Actions, General, turn on \"Allow GitHub Actions to create and \
             approve pull requests\"."
                .into(),
        );
    }
    steps.extend(workflows.iter().filter_map(|&workflow| remaining_for(workflow, root)));
    steps.push("Commit these files to the default branch.".into());
    if workflows.contains(&Workflow::Fix) {
        steps.push("Comment `/patchlock fix this` on an issue.".into());
    } else if pushes {
        steps
            .push("To approve a risky patch by comment, add: patchlock init --workflow fix".into());
    }
    steps
}

fn remaining_for(workflow: Workflow, root: &Path) -> Option<String> {
    let path = workflow.path();
    Some(match workflow {
        Workflow::Fix | Workflow::Review => return None,
        Workflow::Repair => match ci_workflows(root).as_slice() {
            [] => format!("No CI workflow was found: name yours under `workflows` in {path}."),
            names => {
                let names = names.join("; ");
                format!("See that `workflows` in {path} names your CI (found: {names}).")
            }
        },
        Workflow::Scheduled => format!("Write your own task as `prompt` in {path}."),
        Workflow::Batch => String::from(
            "Write batch.yml. Add the secrets PATCHLOCK_WRITE_TOKEN, to open its pull requests, \
             and PATCHLOCK_READ_TOKEN if it names private repositories.",
        ),
    })
}
