//! Where the project lives, and whether a binary really came from there.

use std::io::Read;

use sigstore_verify::{
    VerificationPolicy, Verifier,
    trust_root::{SIGSTORE_PRODUCTION_TRUSTED_ROOT, TrustedRoot},
    types::{Bundle, SignatureContent, Statement},
};

/// The project's `OWNER/REPO` on GitHub. The installer reads the same file.
pub const HOME: &str = include_str!("../../home").trim_ascii();
pub const GITHUB_ISSUER: &str = "https://token.actions.githubusercontent.com";
const PROVENANCE: &str = "https://slsa.dev/provenance/v1";

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("this is not a Sigstore bundle ({0}); pass the release's .sigstore.json file")]
    NotABundle(String),
    #[error("{0}")]
    Sigstore(#[from] sigstore_verify::Error),
    #[error("the bundle holds {0}, not build provenance ({PROVENANCE})")]
    NotProvenance(String),
    #[error("the bundle has no proof of inclusion in the transparency log")]
    NotLogged,
    #[error("the certificate does not say that a GitHub-hosted runner made the build")]
    SelfHosted,
}

/// From the certificate: the predicate is the job's own word.
pub struct Provenance {
    pub commit: Option<String>,
    pub run: Option<String>,
}

/// The identity under which the release workflow signs `tag`.
pub fn identity(tag: &str) -> String {
    format!("https://github.com/{HOME}/.github/workflows/release.yml@refs/tags/{tag}")
}

/// Needs no network: the trust root is the one compiled in.
pub fn verify(
    file: impl Read,
    bundle: &str,
    identity: &str,
    issuer: &str,
) -> Result<Provenance, Error> {
    let bundle = Bundle::from_json(bundle).map_err(|cause| Error::NotABundle(cause.to_string()))?;
    // The oldest format allows a mere promise of inclusion.
    if !bundle.has_inclusion_proof() {
        return Err(Error::NotLogged);
    }
    let root = TrustedRoot::from_json(SIGSTORE_PRODUCTION_TRUSTED_ROOT);
    let verifier = Verifier::new(&root.map_err(sigstore_verify::Error::from)?)?;
    let policy = VerificationPolicy::new(identity, issuer);
    let verified = verifier.verify_reader(file, &bundle, &policy)?;

    let SignatureContent::DsseEnvelope(envelope) = &bundle.content else {
        return Err(Error::NotProvenance("a bare signature".into()));
    };
    let statement: Statement = serde_json::from_slice(envelope.payload.as_bytes())
        .map_err(|cause| Error::NotABundle(cause.to_string()))?;
    if statement.predicate_type != PROVENANCE {
        return Err(Error::NotProvenance(statement.predicate_type));
    }
    let claims = verified.certificate().map(|certificate| certificate.ci_claims.clone());
    let claims = claims
        .filter(|claims| claims.runner_environment.as_deref() == Some("github-hosted"))
        .ok_or(Error::SelfHosted)?;
    Ok(Provenance { commit: claims.source_repository_digest, run: claims.run_invocation_uri })
}
