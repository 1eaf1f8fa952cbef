//! The one page that people read: as the task's comment, a pull request's text and a job summary.

use patchlock_evidence::{Bundle, Risk, Severity, checks::ending, text::count};
use patchlock_proposal::Reason;
use patchlock_protocol::{CheckResult, Failure, Outcome};
use patchlock_scanner::Scanner;

use crate::{review::Review, text::Markdown};

const MAX_SUMMARY_BYTES: usize = 24_000;
const MAX_PATCH_BYTES: usize = 24_000;
const MAX_OUTPUT_BYTES: usize = 3000;
const MAX_OUTPUTS: usize = 3;
const MAX_LISTED: usize = 15;

pub struct Page<'a> {
    pub bundle: &'a Bundle,
    /// The bundle's own, or those of a later job that looked for itself.
    pub checks: &'a [CheckResult],
    pub risks: &'a [Risk],
    pub review: Option<&'a Review>,
    /// Where the bundle can be downloaded.
    pub run_url: Option<&'a str>,
    pub scanner: &'a Scanner,
}

impl<'a> Page<'a> {
    pub fn of(bundle: &'a Bundle, scanner: &'a Scanner) -> Self {
        let result = bundle.result();
        let (checks, risks) = (&result.checks, &result.risks);
        Self { bundle, checks, risks, review: None, run_url: None, scanner }
    }

    /// `status` goes first: what was done with the patch, or what the reader must do.
    pub fn render(&self, status: Markdown) -> Markdown {
        let result = self.bundle.result();
        let headline = match result.changes {
            Some(_) if self.checks.iter().all(|check| check.passed) => "Patch proposed",
            Some(_) => "Patch proposed, but checks fail",
            None => result.headline(),
        };
        let mut page = Markdown::own(format!("### Patchlock: {headline}"));
        page.push(status);
        if result.outcome == Outcome::Withheld {
            page.push(Markdown::own(
                "Nothing was pushed, and no part of the patch was kept. Deal with each reason, \
                 then ask again.",
            ));
            page.push(listed(&result.withheld_reasons, |reason| self.reason(reason)));
        } else {
            let summary = self.review.map_or(&result.message, |review| &review.summary);
            page.push(Markdown::untrusted(summary, MAX_SUMMARY_BYTES, self.scanner));
        }
        if !self.risks.is_empty() {
            page.push(Markdown::own("**Worth a close look**"));
            page.push(listed(self.risks, |risk| self.risk(risk)));
        }
        if result.changes.is_some() {
            self.add_checks(&mut page);
        }
        page.push(self.facts());
        if let Some(review) = self.review {
            review.list_on(&mut page, self.scanner);
        }
        page
    }

    /// For a patch that is on no branch, where the reader could see it otherwise.
    pub(crate) fn render_with_patch(&self, status: Markdown) -> Markdown {
        let mut page = self.render(status);
        if let Some(patch) = self.bundle.patch() {
            let patch = String::from_utf8_lossy(patch).replace("\r\n", "\n");
            let shown = Markdown::exact_block("diff", &patch, MAX_PATCH_BYTES, self.scanner);
            page.push(shown.unwrap_or_else(|| {
                Markdown::own(
                    "The patch cannot be shown here whole: read the bundle's report.html.",
                )
            }));
        }
        page
    }

    fn add_checks(&self, page: &mut Markdown) {
        if self.checks.is_empty() {
            return page.push(Markdown::own("**Not tested:** no `check` is configured."));
        }
        page.push(Markdown::own("**Checks**"));
        page.push(listed(self.checks, |check| {
            let result = self.bundle.result();
            // The comparison with the base is only about a run that ended the same way.
            let same =
                |own: &CheckResult| own.command == check.command && own.passed == check.passed;
            let verdict = result.verdict(check).filter(|_| result.checks.iter().any(same));
            let verdict = verdict.map(|verdict| format!("; {verdict}")).unwrap_or_default();
            format!("{}: {}{verdict}", self.code(&check.command), ending(check))
        }));
        let failed = self.checks.iter().filter(|check| !check.passed);
        for output in failed.filter_map(|check| check.output.as_deref()).take(MAX_OUTPUTS) {
            page.push(Markdown::code_block("", output, MAX_OUTPUT_BYTES, self.scanner));
        }
    }

    fn reason(&self, Reason { rule, path, line, fingerprint, advice }: &Reason) -> String {
        let place = path.as_ref().map(|path| format!(" in {}", self.place(path, *line)));
        let fingerprint =
            fingerprint.as_ref().map(|it| format!(" (fingerprint {})", self.code(it)));
        let (place, fingerprint) = (place.unwrap_or_default(), fingerprint.unwrap_or_default());
        let advice = Markdown::words(advice, self.scanner);
        format!("{}{place}{fingerprint}: {advice}", self.code(rule))
    }

    fn risk(&self, risk: &Risk) -> String {
        let level = if risk.severity == Severity::High { "**High:** " } else { "" };
        let detail = Markdown::words(&risk.detail, self.scanner);
        format!("{level}`{}` in {}: {detail}", risk.kind, self.place(&risk.path, risk.line))
    }

    fn facts(&self) -> Markdown {
        let (result, manifest) = (self.bundle.result(), self.bundle.manifest());
        let requests = count(result.requests as usize, "request");
        let id = |name, id: &str| format!("{name} {}", self.code(&format!("{id:.12}")));
        let facts = [
            Some(format!("Cost {} in {requests}", result.cost_micros)),
            result.changes.map(|changes| changes.to_string()),
            result.sandbox.as_ref().map(|tier| format!("sandbox {}", self.code(tier))),
            Some(id("base", &manifest.base)),
            manifest.tree.as_ref().map(|tree| id("tree", tree)),
            self.run_url.map(|url| format!("[bundle and report]({url})")),
        ];
        Markdown::own(facts.into_iter().flatten().collect::<Vec<_>>().join(" · "))
    }

    fn place(&self, path: &str, line: Option<u64>) -> Markdown {
        self.code(&line.map_or(path.into(), |line| format!("{path}:{line}")))
    }

    fn code(&self, text: &str) -> Markdown {
        Markdown::code(text, self.scanner)
    }
}

/// For a run that left no bundle to show.
pub(crate) fn of_failure(failure: &Failure, run_url: &str, scanner: &Scanner) -> Markdown {
    let headline = if failure.outcome == Outcome::Denied { "Refused" } else { "Could not finish" };
    let mut page = Markdown::own(format!("### Patchlock: {headline}"));
    page.push(Markdown::untrusted(&failure.message, MAX_OUTPUT_BYTES, scanner));
    page.push(Markdown::own(format!("[The run]({run_url})")));
    page
}

fn listed<T>(items: &[T], describe: impl Fn(&T) -> String) -> Markdown {
    let mut lines: Vec<String> = items.iter().take(MAX_LISTED).map(describe).collect();
    if items.len() > MAX_LISTED {
        lines.push(format!("and {} more", items.len() - MAX_LISTED));
    }
    Markdown::own(lines.iter().map(|line| format!("- {line}")).collect::<Vec<_>>().join("\n"))
}
