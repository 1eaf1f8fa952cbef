//! How a request can fail.

use patchlock_protocol::{Failure, Outcome};
use reqwest::StatusCode;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("{0} is not an API address: use https, or http on loopback")]
    Address(String),
    #[error("cannot reach the API ({0}); check its address, HTTPS_PROXY and the host's CA store")]
    Unreachable(String),
    #[error("{request} was answered with {status}: {message}{}", advice(*.status))]
    Refused { request: String, status: StatusCode, message: String },
    #[error("the API's rate limit holds for another {seconds} s; run this again after that")]
    RateLimited { seconds: u64 },
    #[error("the API's reply to {request} cannot be read: {cause}")]
    Unreadable { request: String, cause: String },
    #[error(
        "this repository does not let Actions open pull requests: turn on \"Allow GitHub Actions \
         to create and approve pull requests\" under Settings, Actions, General"
    )]
    PullsForbidden,
}

fn advice(status: StatusCode) -> &'static str {
    match status {
        StatusCode::UNAUTHORIZED => "; check the token",
        StatusCode::FORBIDDEN | StatusCode::NOT_FOUND => "; check the token's permissions",
        _ => "",
    }
}

impl Error {
    pub(crate) fn is(&self, wanted: StatusCode) -> bool {
        matches!(self, Self::Refused { status, .. } if *status == wanted)
    }

    pub(crate) fn mentions(&self, phrase: &str) -> bool {
        matches!(self, Self::Refused { message, .. } if message.to_lowercase().contains(phrase))
    }

    /// Whether trying again could help.
    pub(super) fn may_pass(&self) -> bool {
        match self {
            Self::Unreachable(_) => true,
            Self::Refused { status, .. } => status.is_server_error(),
            _ => false,
        }
    }

    pub(super) fn unreadable(request: &str, cause: impl ToString) -> Self {
        Self::Unreadable { request: request.into(), cause: cause.to_string() }
    }
}

impl From<Error> for Failure {
    fn from(error: Error) -> Self {
        let outcome = match &error {
            Error::Address(_) => Outcome::Usage,
            error if error.is(StatusCode::UNAUTHORIZED) => Outcome::Authentication,
            error if error.is(StatusCode::FORBIDDEN) => Outcome::Denied,
            _ => Outcome::Internal,
        };
        Self::new(outcome, error)
    }
}
