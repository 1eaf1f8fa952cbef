//! `patchlock scan-secrets`.

mod report;
mod sarif;

use std::{
    env,
    error::Error,
    fs,
    io::{self, BufRead, BufWriter, Write},
    os::unix::fs::FileTypeExt,
    path::{Path, PathBuf},
    process::ExitCode,
};

use patchlock_launcher::Settings;
use patchlock_proposal::{Base, history};
use patchlock_protocol::{ApiKey, Failure, Outcome, Printable};
use patchlock_scanner::{Finding, Ignored, Scanner};
use report::{Format, Reported};

#[derive(clap::Args)]
#[command(
    after_help = "Exits with 0 if nothing blocks, 10 if something does, 2 if it could not scan."
)]
pub struct Args {
    /// Files, folders, diffs, or - for standard input [default: what is piped in, or else .]
    #[arg(value_name = "PATH", group = "input")]
    paths: Vec<PathBuf>,
    /// Scan what the next commit would add
    #[arg(long, group = "input")]
    staged: bool,
    /// Scan the message and the added lines of each commit in A..B, or in one revision's history
    #[arg(long, value_name = "A..B", group = "input")]
    range: Option<String>,
    /// List the built-in rules instead
    #[arg(long, group = "input")]
    list_rules: bool,
    /// Also scan what .gitignore and .ignore files cover
    #[arg(long)]
    no_ignore: bool,
    /// The repository for --staged and --range, whose committed .patchlock.yml applies
    #[arg(long, value_name = "DIR", default_value = ".")]
    repo: PathBuf,
    /// Take secret-rules and accept-secret from this file instead
    #[arg(long, value_name = "FILE")]
    config: Option<PathBuf>,
    /// The fingerprint of a finding that is no secret; repeatable
    #[arg(long, value_name = "FINGERPRINT")]
    accept_secret: Vec<String>,
    /// Also look for the key on the first line of standard input, in any spelling
    #[arg(long)]
    key_stdin: bool,
    /// How to print the findings
    #[arg(long, value_enum, default_value_t, ignore_case = true)]
    format: Format,
    /// Print only the number of blocking findings
    #[arg(long)]
    count: bool,
    /// Answer a launcher's requests
    #[arg(long, hide = true)]
    serve: bool,
}

type Result<T> = std::result::Result<T, Box<dyn Error>>;

pub fn run(args: Args) -> std::result::Result<ExitCode, Failure> {
    if args.serve {
        return patchlock_launcher::serve_scans().map(|()| ExitCode::SUCCESS);
    }
    // Whatever went wrong, nobody may take it for a clean result.
    let blocking = args.scan_and_print().map_err(|error| Failure::usage(Printable(error)))?;
    Ok(if blocking > 0 { Outcome::Withheld.exit_code().into() } else { ExitCode::SUCCESS })
}

impl Args {
    /// Returns how many findings block.
    fn scan_and_print(&self) -> Result<usize> {
        let findings = if self.list_rules { Vec::new() } else { self.scan(&self.scanner()?)? };
        let blocking = findings.iter().filter(|reported| reported.finding.blocks()).count();
        let mut out = BufWriter::new(io::stdout().lock());
        let printed = match self {
            Self { list_rules: true, .. } => report::rules(self.format, &mut out),
            Self { count: true, .. } => writeln!(out, "{blocking}"),
            _ => report::findings(&findings, blocking, self.format, &mut out),
        };
        match printed.and_then(|()| out.flush()) {
            Err(error) if error.kind() != io::ErrorKind::BrokenPipe => Err(error.into()),
            _ => Ok(blocking),
        }
    }

    fn scanner(&self) -> Result<Scanner> {
        let key = self.key_stdin.then(|| ApiKey::read_line(io::stdin())).transpose()?.flatten();
        let mut settings = self.settings()?;
        settings.accept_secret.extend_from_slice(&self.accept_secret);
        Ok(settings.scanner(key.iter().map(ApiKey::expose).collect())?)
    }

    /// Never from what is being scanned: a change must not be able to accept its own secret.
    fn settings(&self) -> Result<Settings> {
        use patchlock_proposal::Error::{Bare, NoCommit, NotARepository, UntrackedFolder};

        if let Some(file) = &self.config {
            let bytes = fs::read(file).map_err(|error| format!("{}: {error}", file.display()))?;
            return Ok(Settings::parse(&bytes)?);
        }
        let start = self.range.as_ref().map(|range| history::start(&self.repo, range));
        let base = match start.transpose()?.flatten().map_or_else(|| Base::open(&self.repo), Ok) {
            Err(UntrackedFolder { root, .. }) => Base::open(&root)?,
            Err(NotARepository(_) | NoCommit(_) | Bare(_)) => return Ok(Settings::default()),
            base => base?,
        };
        Ok(Settings::from_base(&base)?)
    }

    fn scan(&self, scanner: &Scanner) -> Result<Vec<Reported>> {
        if self.staged {
            let index = env::var_os("GIT_INDEX_FILE").map(PathBuf::from);
            return scan_change(scanner, history::staged(&self.repo, index.as_deref())?);
        }
        if let Some(range) = &self.range {
            let mut commits = Vec::new();
            history::range(&self.repo, range, &mut |diff| {
                commits.push(scan_change(scanner, diff))
            })?;
            let commits = commits.into_iter().collect::<Result<Vec<_>>>()?;
            return Ok(commits.into_iter().flatten().collect());
        }

        let default = self.paths.is_empty().then(|| if has_piped_input() { "-" } else { "." });
        let paths = self.paths.iter().map(PathBuf::as_path).chain(default.map(Path::new));
        let (stdin, paths): (Vec<_>, Vec<_>) = paths.partition(|&path| path == "-");
        let ignored = if self.no_ignore { Ignored::Scan } else { Ignored::Skip };
        let mut findings = scanner.scan_paths(&paths, ignored)?;
        if !stdin.is_empty() {
            findings.extend(scanner.scan_reader("-", io::stdin())?);
        }
        Ok(reported(findings, None))
    }
}

fn has_piped_input() -> bool {
    let kind = fs::metadata("/dev/stdin").map(|metadata| metadata.file_type());
    kind.is_ok_and(|kind| kind.is_fifo() || kind.is_file() || kind.is_socket())
        && io::stdin().lock().fill_buf().is_ok_and(|bytes| !bytes.is_empty())
}

fn scan_change(scanner: &Scanner, change: history::Diff) -> Result<Vec<Reported>> {
    let mut findings = scanner.scan("(commit message)", &change.message)?;
    findings.extend(scanner.scan_additions(&change.patch)?);
    for (path, bytes) in &change.binaries {
        findings.extend(scanner.scan(&path.to_string(), bytes)?);
    }
    Ok(reported(findings, change.commit))
}

fn reported(findings: Vec<Finding>, commit: Option<String>) -> Vec<Reported> {
    findings.into_iter().map(|finding| Reported { finding, commit: commit.clone() }).collect()
}
