//! A bundle appears whole or not at all, and replaces nothing but an earlier bundle.

use std::{fs, os::unix::fs::symlink, thread};

use patchlock_evidence::{
    Bundle, Draft, Signer,
    bundle::{check_destination, stage},
};

use crate::support::*;

#[test]
fn an_earlier_bundle_is_replaced_only_on_publication() {
    let signer = Signer::ephemeral();
    let (repo, (_other, patch)) = (sample_bundle(&signer), sample_change());
    let beside = names(&repo.beside(""));
    let message = || Bundle::read(repo.out()).unwrap().result().message.clone();
    let second =
        || stage(&repo.out(), Draft { message: "second".into(), ..draft(&patch) }, &signer);
    check_destination(&repo.out()).unwrap();

    drop(second().unwrap());
    assert_ne!(message(), "second");
    second().unwrap().publish().unwrap();
    assert_eq!(message(), "second");
    assert_eq!(names(&repo.beside("")), beside);
}

#[test]
fn other_files_are_never_replaced() {
    let (repo, patch) = sample_change();
    for (file, why) in [("notes.txt", "\"notes.txt\""), ("manifest.json", "not a bundle")] {
        let out = repo.beside(file).with_extension("out");
        fs::create_dir(&out).unwrap();
        check_destination(&out).unwrap();
        let staged = stage(&out, draft(&patch), &Signer::ephemeral()).unwrap();

        fs::write(out.join(file), "{}").unwrap();
        assert!(check_destination(&out).unwrap_err().to_string().contains(why));
        assert!(staged.publish().unwrap_err().to_string().contains(why));
        assert_eq!(names(&out), [file]);
        assert!(check_destination(&out.join(file)).is_err());
        assert!(check_destination(&out.join(file).join("inside")).is_err());
    }
}

#[test]
fn missing_parents_are_made_and_a_link_is_followed() {
    let (repo, patch) = sample_change();
    let (deep, link) = (repo.beside("a/b/c/"), repo.beside("link"));
    check_destination(&deep).unwrap();
    publish(&deep, draft(&patch), &Signer::ephemeral());
    symlink(&deep, &link).unwrap();
    let signer = Signer::ephemeral();
    publish(&link, draft(&patch), &signer);
    assert!(link.is_symlink());
    assert_eq!(Bundle::read(&deep).unwrap().manifest().signer, signer.public_key());
}

#[test]
fn a_dead_runs_leftovers_are_swept_and_a_live_runs_are_not() {
    let ((repo, patch), signer) = (sample_change(), Signer::ephemeral());
    let parent = repo.beside("batch");
    fs::create_dir_all(parent.join(".patchlock-staging-dead/inside")).unwrap();
    thread::scope(|scope| {
        for run in 0..8 {
            let (out, patch, signer) = (parent.join(run.to_string()), &patch, &signer);
            scope.spawn(move || (0..5).for_each(|_| publish(&out, draft(patch), signer)));
        }
    });
    assert_eq!(names(&parent), ["0", "1", "2", "3", "4", "5", "6", "7"]);
    assert!(names(&parent).iter().all(|name| Bundle::read(parent.join(name)).is_ok()));
}
