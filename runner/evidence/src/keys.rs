//! Ed25519 keys: this machine's, made on first use, or one that lasts a single run.

use std::{
    env, fmt, fs,
    io::{self, Read, Write},
    os::unix::fs::{DirBuilderExt, MetadataExt},
    path::{Path, PathBuf},
    str::FromStr,
};

use ed25519_dalek::{Signature, Signer as _, SigningKey, VerifyingKey};
use hex::FromHex;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use zeroize::Zeroizing;

const KEY_FILE: &str = "signing-key";
const PREFIX: &str = "ed25519:";

type Seed = Zeroizing<[u8; 32]>;

pub struct Signer {
    key: SigningKey,
    kind: SignerKind,
}

/// What the signer says of its key. Only the verifier decides what it trusts.
#[derive(Clone, Copy, Debug, Eq, PartialEq, Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum SignerKind {
    Machine,
    OneRun,
}

#[derive(Debug, thiserror::Error)]
enum KeyError {
    #[error("there is no home folder to keep a signing key in; set HOME or XDG_STATE_HOME")]
    NoHome,
    #[error("cannot use the signing key {}: {error}", path.display())]
    Unusable { path: PathBuf, error: io::Error },
}

impl Signer {
    /// This user's key on this machine, made on first use. If it cannot be had, a one-run key, and
    /// `warn` hears why.
    pub fn machine_or_ephemeral(warn: impl FnOnce(String)) -> Self {
        let kept = Self::folder().ok_or(KeyError::NoHome).and_then(|folder| Self::kept_in(&folder));
        kept.unwrap_or_else(|error| {
            let signer = Self::ephemeral();
            let key = signer.public_key();
            warn(format!(
                "{error}. Signing with a one-run key: verify and apply need --trust {key}"
            ));
            signer
        })
    }

    /// A key that is never stored.
    pub fn ephemeral() -> Self {
        Self { key: SigningKey::from_bytes(&random_seed()), kind: SignerKind::OneRun }
    }

    /// Where the machine key is kept, which no sandbox may see.
    pub fn folder() -> Option<PathBuf> {
        let named = env::var_os("XDG_STATE_HOME").map(PathBuf::from);
        let usual = env::home_dir().map(|home| home.join(".local/state"));
        let state = named.into_iter().chain(usual).find(|folder| folder.is_absolute())?;
        Some(state.join("patchlock/keys"))
    }

    pub fn public_key(&self) -> PublicKey {
        PublicKey(self.key.verifying_key().to_bytes())
    }

    pub(crate) fn kind(&self) -> SignerKind {
        self.kind
    }

    pub(crate) fn sign(&self, message: &[u8]) -> [u8; 64] {
        self.key.sign(message).to_bytes()
    }

    fn kept_in(folder: &Path) -> Result<Self, KeyError> {
        let path = folder.join(KEY_FILE);
        let key = load(&path).or_else(|error| match error.kind() {
            io::ErrorKind::NotFound => create(folder, &path).and_then(|()| load(&path)),
            _ => Err(error),
        });
        let key = key.map_err(|error| KeyError::Unusable { path, error })?;
        Ok(Self { key, kind: SignerKind::Machine })
    }
}

fn random_seed() -> Seed {
    let mut seed = Seed::default();
    getrandom::fill(&mut *seed).expect("the kernel gives random bytes");
    seed
}

fn load(path: &Path) -> io::Result<SigningKey> {
    let mut file = fs::File::open(path)?;
    let mut seed = Seed::default();
    let metadata = file.metadata()?;
    if metadata.uid() != rustix::process::geteuid().as_raw() {
        return Err(io::Error::other("it belongs to another user; set XDG_STATE_HOME"));
    }
    if metadata.mode() & 0o077 != 0 {
        return Err(io::Error::other("other users have access to it; run `chmod 600` on it"));
    }
    if metadata.len() != seed.len() as u64 {
        return Err(io::Error::other("it is damaged; delete it, and a new one will be made"));
    }
    file.read_exact(&mut *seed)?;
    Ok(SigningKey::from_bytes(&seed))
}

/// The file appears whole and private. Of several first runs at once, one wins and all use its key.
fn create(folder: &Path, path: &Path) -> io::Result<()> {
    fs::DirBuilder::new().recursive(true).mode(0o700).create(folder)?;
    let mut file = tempfile::NamedTempFile::new_in(folder)?;
    file.write_all(&*random_seed())?;
    file.as_file().sync_all()?;
    match file.persist_noclobber(path) {
        Err(lost) if lost.error.kind() != io::ErrorKind::AlreadyExists => Err(lost.error),
        _ => Ok(()),
    }
}

/// An Ed25519 public key: `ed25519:` and 64 hexadecimal digits.
#[derive(Clone, Copy, Debug, Eq, PartialEq, Deserialize, Serialize, JsonSchema)]
#[serde(into = "String", try_from = "String")]
#[schemars(extend("pattern" = "^ed25519:[0-9a-f]{64}$"))]
pub struct PublicKey([u8; 32]);

#[derive(Debug, thiserror::Error)]
#[error("expected `{PREFIX}` and 64 hexadecimal digits, as `patchlock show` prints a signer")]
pub struct InvalidKey;

impl PublicKey {
    /// The public half of the machine key, if there is one. Verifying never makes a key.
    pub(crate) fn of_this_machine() -> Option<Self> {
        let key = load(&Signer::folder()?.join(KEY_FILE)).ok()?;
        Some(Self(key.verifying_key().to_bytes()))
    }

    /// Strict, so that nobody can turn one valid signature into another.
    pub(crate) fn signed(self, message: &[u8], signature: &[u8; 64]) -> bool {
        VerifyingKey::from_bytes(&self.0)
            .and_then(|key| key.verify_strict(message, &Signature::from_bytes(signature)))
            .is_ok()
    }
}

impl FromStr for PublicKey {
    type Err = InvalidKey;

    fn from_str(text: &str) -> Result<Self, InvalidKey> {
        let text = text.trim().to_ascii_lowercase();
        let digits = text.strip_prefix(PREFIX).ok_or(InvalidKey)?;
        FromHex::from_hex(digits).map(Self).map_err(|_| InvalidKey)
    }
}

impl TryFrom<String> for PublicKey {
    type Error = InvalidKey;

    fn try_from(text: String) -> Result<Self, InvalidKey> {
        text.parse()
    }
}

impl From<PublicKey> for String {
    fn from(key: PublicKey) -> Self {
        key.to_string()
    }
}

impl fmt::Display for PublicKey {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{PREFIX}{}", hex::encode(self.0))
    }
}

#[cfg(test)]
mod tests {
    use std::{os::unix::fs::PermissionsExt, thread};

    use super::*;

    #[test]
    fn signatures_match_the_vector_of_rfc_8032() {
        let seed = "4ccd089b28ff96da9db6c346ec114e0f5b8a319f35aba624da8cf6ed4fb8a6fb";
        let key = SigningKey::from_bytes(&FromHex::from_hex(seed).unwrap());
        let signer = Signer { key, kind: SignerKind::OneRun };
        let public = "ed25519:3d4017c3e843895a92b70aa74d1b7ebc9c982ccf2ec4968cc0cd55f12af4660c";
        assert_eq!(signer.public_key(), public.parse().unwrap());

        let signature = signer.sign(&[0x72]);
        assert_eq!(
            hex::encode(signature),
            "92a009a9f0d4cab8720e820b5f642540a2b27b5416503f8fb3762223ebdb69da\
             085ac1e43e15996e458f3613d0f11d8c387b2eaeb4302aeeb00d291612bb0c00"
        );
        assert!(signer.public_key().signed(&[0x72], &signature));
        assert!(!signer.public_key().signed(&[0x73], &signature));
    }

    #[test]
    fn first_runs_at_once_agree_on_one_private_key() {
        let home = tempfile::tempdir().unwrap();
        let folder = home.path().join("state/patchlock");
        let keys = thread::scope(|scope| {
            let runs = [(); 16].map(|()| scope.spawn(|| Signer::kept_in(&folder).unwrap()));
            runs.map(|run| run.join().unwrap().public_key())
        });
        assert_eq!(keys, [keys[0]; 16]);
        assert_eq!(fs::read_dir(&folder).unwrap().count(), 1);
        assert_eq!(folder.join(KEY_FILE).metadata().unwrap().mode() & 0o777, 0o600);
    }

    #[test]
    fn a_key_that_others_can_read_is_not_used() {
        let folder = tempfile::tempdir().unwrap();
        Signer::kept_in(folder.path()).unwrap();
        fs::set_permissions(folder.path().join(KEY_FILE), PermissionsExt::from_mode(0o644))
            .unwrap();
        let error = Signer::kept_in(folder.path()).err().unwrap();
        assert!(error.to_string().contains("chmod 600"), "{error}");
    }
}
