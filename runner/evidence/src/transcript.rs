//! The full transcript, encrypted with age, since anyone can download a public artifact.
// The age crate prefers post-quantum keys, but X25519 and SSH keys are what most people have.
#![allow(deprecated)]

use std::io::{self, Read, Write};

use age::{DecryptError, Decryptor, EncryptError, Encryptor, IdentityFile, pq, ssh, x25519};
use serde_json::Value;

type Recipient = Box<dyn age::Recipient + Send + Sync>;
type Identity = Box<dyn age::Identity + Send + Sync>;

/// Who can read a transcript. With nobody, none is kept.
#[derive(Default)]
pub struct Recipients(Vec<Recipient>);

/// No variant quotes a key: the user may have given a private one by mistake.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error(
        "key {0} of encrypt-to is not a public key; give the key itself: `age1…`, \
         `ssh-ed25519 …` or `ssh-rsa …` of 2048 bits or more"
    )]
    Recipient(usize),
    #[error("cannot encrypt to these keys together: {0}")]
    Encrypt(#[from] EncryptError),
    #[error("the identity is not an age identity file, or an Ed25519 or RSA private key of SSH")]
    Identity,
    #[error(
        "the identity has a passphrase; run `age --decrypt --identity KEY` on the bundle's \
         transcript.jsonl.age, which asks for it"
    )]
    Passphrase,
    #[error("the transcript was not encrypted to this identity; use a key that encrypt-to named")]
    NotARecipient,
    #[error("cannot decrypt the transcript: {0}")]
    Decrypt(DecryptError),
    #[error("cannot process the transcript: {0}")]
    Io(#[from] io::Error),
}

impl Recipients {
    /// A value may hold several keys, one a line, as a `.pub` or `.keys` file does.
    pub fn parse(values: &[String]) -> Result<Self, Error> {
        let mut recipients = Vec::new();
        for value in values {
            let before = recipients.len();
            for key in lines(value) {
                recipients.push(recipient(key).ok_or(Error::Recipient(recipients.len() + 1))?);
            }
            if recipients.len() == before {
                return Err(Error::Recipient(before + 1));
            }
        }
        let recipients = Self(recipients);
        if !recipients.is_empty() {
            // Keys that age will not mix are found now, before any money is spent.
            recipients.encryptor()?;
        }
        Ok(recipients)
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// `entries` as JSON lines, in an age file.
    pub(crate) fn encrypt(&self, entries: &[Value]) -> Result<Vec<u8>, Error> {
        let mut sealed = self.encryptor()?.wrap_output(Vec::new())?;
        for entry in entries {
            sealed.write_all(format!("{entry}\n").as_bytes())?;
        }
        Ok(sealed.finish()?)
    }

    fn encryptor(&self) -> Result<Encryptor, EncryptError> {
        Encryptor::with_recipients(self.0.iter().map(|recipient| &**recipient as _))
    }
}

/// The JSON lines in `sealed`. `identity` is the text of an age identity file or an SSH private key.
pub fn decrypt(sealed: &[u8], identity: &str) -> Result<Vec<u8>, Error> {
    let identities = identities(identity)?;
    let opened = Decryptor::new_buffered(sealed)
        .and_then(|file| file.decrypt(identities.iter().map(|identity| &**identity as _)));
    let mut opened = opened.map_err(|error| match error {
        DecryptError::NoMatchingKeys => Error::NotARecipient,
        error => Error::Decrypt(error),
    })?;
    let mut transcript = Vec::new();
    opened.read_to_end(&mut transcript)?;
    Ok(transcript)
}

fn lines(text: &str) -> impl Iterator<Item = &str> {
    let lines = text.trim_start_matches('\u{feff}').lines().map(str::trim);
    lines.filter(|line| !line.is_empty() && !line.starts_with('#'))
}

fn recipient(key: &str) -> Option<Recipient> {
    fn parsed<R>(key: &str) -> Option<Recipient>
    where
        R: std::str::FromStr + age::Recipient + Send + Sync + 'static,
    {
        Some(Box::new(key.parse::<R>().ok()?))
    }
    parsed::<x25519::Recipient>(key)
        .or_else(|| parsed::<pq::Recipient>(key))
        .or_else(|| parsed::<ssh::Recipient>(key))
}

fn identities(text: &str) -> Result<Vec<Identity>, Error> {
    let text =
        zeroize::Zeroizing::new(lines(text).flat_map(|line| [line, "\n"]).collect::<String>());
    match ssh::Identity::from_buffer(text.as_bytes(), None) {
        Ok(key @ ssh::Identity::Unencrypted(_)) => Ok(vec![Box::new(key)]),
        Ok(ssh::Identity::Encrypted(_)) => Err(Error::Passphrase),
        _ => {
            let file = IdentityFile::from_buffer(text.as_bytes()).map_err(|_| Error::Identity)?;
            file.into_identities().map_err(Error::Decrypt)
        }
    }
}
