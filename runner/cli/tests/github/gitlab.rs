//! The pipeline of `docs/other-ci.md`, under gitlab-ci-local.

use std::{fs, os::unix::fs::PermissionsExt, path::Path};

use patchlock_scripted_model::{ScriptedModel, Turn};
use patchlock_testkit::{Repo, Run, clean_command, project_root, tool};

use crate::{
    isolated::isolated,
    jobs::KEY,
    world::{FILES, FIX, invented_secret},
};

#[test]
#[ignore = "needs gitlab-ci-local"]
fn the_documented_gitlab_pipeline_pushes_a_fix_and_not_a_leak() {
    if !isolated("gitlab") {
        return;
    }
    let page = fs::read_to_string(project_root().join("docs/other-ci.md")).unwrap();
    let pipeline = page.split("```yaml\n").nth(1).unwrap().split("```").next().unwrap();
    let repo = Repo::with(FILES);
    let origin = repo.beside("app.git");
    let on_server = |args: &[&str]| repo.git(&[&["-C", origin.to_str().unwrap()], args].concat());
    repo.git(&["clone", "--quiet", "--bare", ".", origin.to_str().unwrap()]);
    on_server(&["config", "receive.advertisePushOptions", "true"]);
    let hook = origin.join("hooks/post-receive");
    fs::write(&hook, "#!/bin/sh\necho \"$GIT_PUSH_OPTION_0\" > asked\n").unwrap();
    fs::set_permissions(hook, PermissionsExt::from_mode(0o755)).unwrap();

    let run_pipeline = |script: &str| {
        let model = ScriptedModel::start(vec![Turn::shell(script), Turn::say("Done.")]).unwrap();
        let flags = format!("patchlock run --max-repairs 0 {} ", model.flags().join(" "));
        repo.write(".gitlab-ci.yml", pipeline.replace("patchlock run ", &flags));
        repo.commit();
        let (tools, binary) =
            (tool("gitlab").join("bin"), Path::new(env!("CARGO_BIN_EXE_patchlock")));
        let folders = [binary.parent().unwrap(), &tools].map(Path::display);
        let mut runner = clean_command(tools.join("gitlab-ci-local"), repo.home());
        runner.env(
            "PATH",
            format!("{}:{}:{}", folders[0], folders[1], std::env::var("PATH").unwrap()),
        );
        let project = format!("CI_PROJECT_URL={}", repo.beside("app").display());
        for variable in ["PROMPT=Fix the word.", &format!("PATCHLOCK_API_KEY={KEY}"), &project] {
            runner.args(["--variable", variable]);
        }
        runner
            .current_dir(repo.path())
            .args(["--shell-isolation", "--no-artifacts-to-source"])
            .run()
    };
    let pushed = || on_server(&["for-each-ref", "--format=%(refname)", "refs/heads/patchlock"]);

    let secret = invented_secret();
    run_pipeline(&format!("{FIX}; echo '{secret}' > leak.txt"))
        .exits(1)
        .says("withheld")
        .never_says(&secret);
    assert_eq!(pushed(), "");

    run_pipeline(FIX).exits(0);
    assert_eq!(on_server(&["show", "--format=", "--name-only", &pushed()]), "word.txt");
    assert_eq!(fs::read_to_string(origin.join("asked")).unwrap(), "merge_request.create\n");
}
