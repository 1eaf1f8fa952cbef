//! The journal branch.

use serde_json::json;

use crate::world::World;

const JOURNAL: &str = "refs/heads/patchlock/journal";

#[test]
fn receipts_are_appended_and_a_rewritten_branch_is_refused_before_any_push() {
    let mut world = World::new();
    world.workflow.input("journal-branch", "patchlock/journal");
    let mut digests = Vec::new();
    for word in ["right one", "right two"] {
        world.ask(1).input("command", format!("echo {word} > word.txt")).run().exits(0);
        digests.push(world.workflow.outputs["manifest-digest"].clone());
    }
    digests.sort();
    assert_eq!(world.origin(&["ls-tree", "--name-only", JOURNAL]), digests.join("\n"));
    assert_eq!(world.origin(&["ls-tree", "-r", JOURNAL]).lines().count(), 6);
    assert_eq!(world.origin(&["rev-list", "--count", JOURNAL]), "2");

    let (tip, pushed) = (world.branch(JOURNAL), world.branch("patchlock/issue-1"));
    world.origin(&["update-ref", JOURNAL, &format!("{tip}^")]);
    world.ask(1).input("command", "echo right three > word.txt").run().exits(7).says("rewritten");
    world.origin(&["update-ref", "-d", JOURNAL]);
    world.workflow.push().exits(7).says("rewritten");

    // Put back as it was, but GitHub remembers.
    world.origin(&["update-ref", JOURNAL, &tip]);
    world.github.state().activity.push(json!({"ref": JOURNAL, "activity_type": "force_push"}));
    world.workflow.push().exits(7).says("rewritten");
    assert_eq!(world.branch("patchlock/issue-1"), pushed);

    world.workflow.input("journal-branch", "main").push().exits(2).says("must start with");
    world.workflow.input("journal-branch", "patchlock/journal-2").push().exits(0);
}
