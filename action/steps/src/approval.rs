//! A push that waits for `/patchlock approve DIGEST`.
//!
//! The request is kept in the task's comment, and its digest covers all of it: the bundle, and so
//! the patch and its base, and where it goes. A changed request is one that nobody has approved.

use patchlock_evidence::Digest;
use patchlock_protocol::Failure;
use serde::{Deserialize, Serialize};

use crate::{
    forge::{Comment, Repository},
    gate::{Admitted, Task, Wish},
    handover,
    text::Markdown,
};

const OPENING: &str = "<!-- awaiting approval: ";
const CLOSING: &str = " -->";

#[derive(Clone, Deserialize, Serialize)]
pub struct Pending {
    pub task: Task,
    pub bundle: Digest,
    pub patch: Digest,
    pub run: String,
    pub artifact: Option<u64>,
}

pub struct Approved {
    pub by: String,
    pub pending: Pending,
}

impl Pending {
    pub fn digest(&self) -> Digest {
        Digest::of(handover::encode(self))
    }

    /// The line after the comment's marker, where no one else's text can be.
    pub fn hidden_line(&self) -> Markdown {
        Markdown::own(format!("{OPENING}{}{CLOSING}", hex::encode(handover::encode(self))))
    }

    fn in_comment(body: &str) -> Option<Self> {
        let encoded = body.lines().nth(1)?.strip_prefix(OPENING)?.strip_suffix(CLOSING)?;
        let pending: Self = serde_json::from_slice(&hex::decode(encoded).ok()?).ok()?;
        body.starts_with(&pending.task.marker()).then_some(pending)
    }
}

/// The request that the event approves, if the event is an approval.
pub fn find(admitted: &Admitted) -> Result<Option<Approved>, Failure> {
    let Admitted { forge, repository: Repository { full_name: repo, .. }, trigger } = admitted;
    let (Wish::Approve(typed), Some(approver), Some(comment), Some(thread)) =
        (&trigger.wish, &trigger.actor, trigger.comment(), trigger.thread())
    else {
        return Ok(None);
    };
    let typed = typed.as_ref().ok_or_else(|| {
        Failure::denied("only `/patchlock approve` takes a digest; nothing was approved or started")
    })?;
    let digest: Digest = typed.parse().map_err(|_| {
        Failure::denied("`/patchlock approve` needs the whole digest from Patchlock's comment")
    })?;

    let comments = forge.comments(repo, thread)?;
    let as_written = |now: &Comment| now.body == comment.body && now.updated_at == now.created_at;
    if !comments.iter().any(|now| now.id == comment.id && as_written(now)) {
        return Err(Failure::denied(
            "an edited or deleted comment approves nothing; write a new one",
        ));
    }
    for Comment { body, user, .. } in &comments {
        let pending = Pending::in_comment(body)
            .filter(|pending| pending.digest() == digest && pending.task.thread == Some(thread));
        // A request that an outsider typed could name an artifact of their own.
        if let (Some(pending), Some(author)) = (pending, user)
            && (author.is_bot() || forge.can_write(repo, &author.login)?)
        {
            return Ok(Some(Approved { by: approver.login.clone(), pending }));
        }
    }
    Err(Failure::denied(
        "no patch with that digest awaits approval here: it was pushed already, or a newer run \
         has replaced it; use the digest in Patchlock's current comment",
    ))
}
