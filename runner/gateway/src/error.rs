//! Why a request gave no reply.

use patchlock_protocol::{Failure, Limit, Outcome};

/// Text from the provider is redacted and short by the time it is in here.
#[derive(Clone, Debug, thiserror::Error)]
pub enum Error {
    #[error(transparent)]
    Limit(#[from] Limit),
    #[error("the budget ran out in the middle of a reply; raise --budget-usd")]
    BudgetCutReply,
    #[error(
        "the conversation no longer fits the model's context window ({0}); \
         set --context-tokens to the window's size, or narrow the task"
    )]
    ContextOverflow(String),
    #[error("the provider refused the key ({0}); check PATCHLOCK_API_KEY and --provider")]
    Authentication(String),
    #[error("the provider's credit or quota is spent ({0}); add credit or raise its limit")]
    CreditSpent(String),
    #[error(
        "the provider knows no such model or route ({0}); check --model, --base-url and --protocol"
    )]
    NotFound(String),
    #[error(
        "the provider answered with a redirect ({0}), which the key never follows; \
         set --base-url to the final address"
    )]
    Redirect(String),
    #[error("the provider refused the request ({0})")]
    Rejected(String),
    #[error("the provider is not available ({0}); check --base-url, or try again later")]
    Unavailable(String),
    #[error("the provider's rate limit was reached ({0}); try again later, or raise that limit")]
    RateLimited(String),
    #[error(
        "the provider's certificate is not trusted ({0}); \
         add its CA to the host's store, or name it in SSL_CERT_FILE"
    )]
    Untrusted(String),
    #[error("the model declined to answer ({0}); reword the task")]
    Declined(String),
    #[error("the provider's reply spelled out the key; replace the key, and check --base-url")]
    KeyEchoed,
    #[error("the model's reply was incomplete ({0}); try again")]
    Incomplete(String),
    #[error("{0}; the run stops because its spending can no longer be bounded")]
    Accounting(String),
}

impl From<Error> for Failure {
    fn from(error: Error) -> Self {
        let outcome = match error {
            Error::Limit(_) | Error::BudgetCutReply => Outcome::Budget,
            // The account is at fault, not this run's limits: no other run would fare better.
            Error::Authentication(_) | Error::CreditSpent(_) => Outcome::Authentication,
            Error::NotFound(_) => Outcome::Usage,
            Error::ContextOverflow(_)
            | Error::Redirect(_)
            | Error::Untrusted(_)
            | Error::Rejected(_)
            | Error::RateLimited(_)
            | Error::Unavailable(_) => Outcome::AgentFailed,
            Error::Declined(_) | Error::KeyEchoed => Outcome::Denied,
            Error::Incomplete(_) => Outcome::Incomplete,
            Error::Accounting(_) => Outcome::Accounting,
        };
        Self::new(outcome, error)
    }
}

impl Error {
    /// Whether it ends an outside agent's run. What that can retry or work round is left to it.
    pub(crate) fn is_fatal(&self) -> bool {
        !matches!(
            self,
            Self::ContextOverflow(_)
                | Self::Rejected(_)
                | Self::Unavailable(_)
                | Self::RateLimited(_)
                | Self::Declined(_)
                | Self::Incomplete(_)
        )
    }

    /// The message without its advice, for a failure that is about to be retried.
    pub(crate) fn cause(&self) -> String {
        match self {
            Self::Unavailable(detail) | Self::RateLimited(detail) | Self::Rejected(detail) => {
                detail.clone()
            }
            Self::Incomplete(detail) => format!("incomplete reply: {detail}"),
            other => other.to_string(),
        }
    }
}
