//! An intact bundle is accepted only from a trusted signer, and only through the gate.

use patchlock_evidence::{Bundle, Digest, Draft, Fault, Signer, Standing, Trust, verify};
use patchlock_proposal::Base;
use patchlock_scanner::{Options, Scanner};

use crate::support::*;

fn trusting(signer: &Signer) -> Trust {
    Trust::default().key(signer.public_key(), Standing::Named)
}

#[test]
fn a_pinned_digest_accepts_one_bundle_and_no_other() {
    let signer = Signer::ephemeral();
    let bundle = Bundle::read(sample_bundle(&signer).out()).unwrap();
    let standing = |trust: Trust| trust.standing(&bundle);
    assert!(matches!(standing(Trust::default()), Err(Fault::Stranger(_))));
    assert!(matches!(standing(trusting(&signer)), Ok(Standing::Named)));
    assert!(matches!(standing(Trust::default().pin(bundle.digest())), Ok(Standing::Pinned)));
    assert!(matches!(standing(trusting(&signer).pin(Digest::of(""))), Err(Fault::Unexpected(_))));
}

#[test]
fn a_manifest_opens_a_protected_path_only_for_those_who_trust_its_signer() {
    let ((repo, patch), signer) = (change(&[], &[(".envrc", "true\n")]), Signer::ephemeral());
    publish(&repo.out(), Draft { allow_paths: vec![".envrc".into()], ..draft(&patch) }, &signer);
    let (bundle, base) = (Bundle::read(repo.out()).unwrap(), Base::open(&repo.path()).unwrap());
    let verified = |trust| verify(&bundle, &trust, &scanner(), Some(&base));

    assert_eq!(verified(trusting(&signer)).unwrap().patch.unwrap().tree(), patch.tree());
    assert!(matches!(verified(Trust::default()), Err(Fault::Stranger(_))));
    let refusal = verified(trusting(&signer).own_gate(Vec::new())).err().unwrap().to_string();
    assert!(refusal.contains("protected-path at .envrc"), "{refusal}");
}

#[test]
fn the_patch_is_scanned_again_with_the_verifiers_own_scanner() {
    let value = format!("invented-{}", Digest::of("value"));
    let (repo, patch) = change(&[], &[("notes.txt", &format!("one\n{value}\n"))]);
    let signer = Signer::ephemeral();
    publish(&repo.out(), draft(&patch), &signer);
    let (bundle, base) = (Bundle::read(repo.out()).unwrap(), Base::open(&repo.path()).unwrap());
    let knowing = Scanner::new(Options { known: vec![&value], ..Options::default() }).unwrap();
    for repo in [None, Some(&base)] {
        assert!(verify(&bundle, &trusting(&signer), &scanner(), repo).is_ok());
        let refusal =
            verify(&bundle, &trusting(&signer), &knowing, repo).err().unwrap().to_string();
        assert!(refusal.contains("notes.txt:2") && !refusal.contains(&value), "{refusal}");
    }
}

#[test]
fn a_patch_that_gives_another_tree_on_the_named_base_is_refused() {
    let ((repo, patch), signer) = (change(&[], &[("new.txt", "new\n")]), Signer::ephemeral());
    repo.git(&["reset", "--hard", "--quiet"]);
    repo.write("other.txt", "other\n");
    let later = repo.commit();
    let verified = |base: &str| {
        publish(&repo.out(), Draft { base: base.into(), ..draft(&patch) }, &signer);
        let (bundle, head) = (Bundle::read(repo.out()).unwrap(), Base::open(&repo.path()).unwrap());
        verify(&bundle, &trusting(&signer), &scanner(), Some(&head))
    };
    assert!(verified(patch.base()).is_ok());
    assert!(matches!(verified(&later), Err(Fault::Tree { .. })));
    assert!(matches!(verified(&"a".repeat(40)), Err(Fault::Repository(_))));
}
