//! `report.html` in a real browser.

use std::{
    fs,
    io::{BufRead, BufReader},
    net::TcpListener,
    path::Path,
    process::Command,
    sync::mpsc,
    thread,
};

use patchlock_testkit::{Finished, Repo, Run, is_root, tool};

use crate::{bundle_text, run};

/// The document after `page` has loaded, and the browser's console. No name resolves.
fn browse(repo: &Repo, page: &Path, flags: &[&str]) -> Finished {
    let mut browser = Command::new(tool("reviewer").join("bin/chromium"));
    browser.args(["--headless", "--disable-gpu", "--disable-quic", "--no-first-run"]);
    browser.args([
        "--disable-background-networking",
        "--disable-component-update",
        "--disable-sync",
    ]);
    browser.args(["--no-proxy-server", "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"]);
    browser.args(is_root().then_some("--no-sandbox")).env("HOME", repo.home());
    browser.arg(format!("--user-data-dir={}", repo.beside("browser").display()));
    browser.args(["--enable-logging=stderr", "--dump-dom"]).args(flags).arg(page).run().exits(0)
}

#[test]
#[ignore = "needs Chromium"]
fn hostile_text_stays_text_and_the_policy_would_stop_it_anyway() {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let address = listener.local_addr().unwrap();
    let (sender, requests) = mpsc::channel();
    thread::spawn(move || {
        for stream in listener.incoming().flatten() {
            if let Some(Ok(request)) = BufReader::new(&stream).lines().next() {
                sender.send(request).ok();
            }
        }
    });
    let hostile = format!(
        "</code></pre><img src=\"http://{address}/\"><script>document.title = 6 * 7</script>"
    );
    let repo = Repo::with(&[("a.js", "\n")]);
    let command = format!("echo '{hostile}' | tee a.js '<img src=x>.js'");
    let check = format!("echo '{hostile}'; false");
    run(&repo, &["--command", &command, "--check", &check, "--scope", "src"]).run().exits(11);

    let (page, report) = (repo.beside("page.html"), bundle_text(&repo, "report.html"));
    fs::write(&page, &hostile).unwrap();
    browse(&repo, &page, &[]).says("<title>42");
    assert!(requests.try_iter().count() > 0);

    fs::write(&page, report.replace("<main>", &hostile)).unwrap();
    browse(&repo, &page, &[]).says("Content Security Policy").never_says("<title>42");

    let shown = browse(&repo, &repo.out().join("report.html"), &[]);
    shown
        .says("&lt;script&gt;")
        .never_says("<script")
        .never_says("<img")
        .never_says("Security Policy");
    assert_eq!(requests.try_iter().count(), 0);
}

/// Loads the report at a phone's width, and writes what it measures into its own title.
const PHONE: &str = r#"<iframe width=375 height=800 src=out/report.html onload="
    const page = this.contentDocument, find = selector => page.querySelector(selector);
    const style = selector => this.contentWindow.getComputedStyle(find(selector));
    document.title = [
        'overflow ' + (page.documentElement.scrollWidth - page.documentElement.clientWidth),
        'background ' + style('body').backgroundColor,
        'files ' + page.querySelectorAll('.file').length,
        'risk on ' + find(find('.list a').hash).previousSibling.lastChild.textContent,
        'order ' + [...page.querySelectorAll('h2')].map(heading => heading.textContent),
    ].join('; ')"></iframe>"#;

#[test]
#[ignore = "needs Chromium"]
fn five_hundred_files_fit_a_phone_in_light_and_dark() {
    let repo = Repo::with(&[("z.test.js", "it('works', () => {});\n")]);
    let command = "sed -i s/it/it.only/ z.test.js; for n in {1..499}; do \
                   printf 'const x%0200d = 1;\\n' {1..9} >$(printf %0120d $n).js; done; echo Done.";
    run(&repo, &["--command", command, "--check", "true"]).run().exits(0);
    let page = repo.beside("phone.html");
    fs::write(&page, PHONE).unwrap();
    for (scheme, background) in [(1, "rgb(247, 247, 245)"), (0, "rgb(17, 19, 22)")] {
        let scheme = format!("--blink-settings=preferredColorScheme={scheme}");
        browse(&repo, &page, &["--allow-file-access-from-files", &scheme])
            .says(&format!("<title>overflow 0; background {background}; files 500; "))
            .says("risk on it.only('works'")
            .says("order Risks,Checks,Message,Changes,Timeline,Provenance");
    }
}
