//! The names of ignored files that the agent must not see. All are compared in lower case.

use bstr::ByteSlice;

/// A `.git` may hold a token in its configuration.
#[rustfmt::skip]
const FOLDERS: &[&str] = &[
    ".aws", ".azure", ".docker", ".git", ".gnupg", ".kube", ".secrets", ".ssh", "secrets",
];

#[rustfmt::skip]
const FILES: &[&str] = &[
    ".dockercfg", ".envrc", ".flaskenv", ".git", ".git-credentials", ".htpasswd", ".mcp.json",
    ".my.cnf", ".netrc", ".npmrc", ".pgpass", ".pypirc", ".s3cfg", ".secret", ".secrets",
    ".sentryclirc", ".terraformrc", ".vault-token", ".vault_pass", ".yarnrc.yml", "_netrc",
    "auth.json", "credentials", "gradle.properties", "id_dsa", "id_ecdsa", "id_ed25519", "id_rsa",
    "key.properties", "keystore.properties", "kubeconfig", "local.settings.json",
    "local_settings.py", "settings.local.json", "token.json", "wp-config.php",
];

#[rustfmt::skip]
const PREFIXES: &[&str] = &[
    ".dev.vars", ".env-", ".env.", ".env_", ".envrc.", "client_secret", "gha-creds-",
];

#[rustfmt::skip]
const SUFFIXES: &[&str] = &[
    ".env", ".env.local", ".jks", ".kdbx", ".key", ".keystore", ".kubeconfig", ".ovpn", ".p12",
    ".p8", ".pem", ".pfx", ".ppk", ".secret", ".secrets", ".tfstate", ".tfstate.backup", ".tfvars",
    ".tfvars.json",
];

/// A settings file with one of these in its name.
#[rustfmt::skip]
const WORDS: &[&str] = &[
    "adminsdk", "credential", "secret", "service-account", "service_account", "serviceaccount",
];
#[rustfmt::skip]
const SETTINGS: &[&str] = &[
    ".cfg", ".conf", ".csv", ".ini", ".json", ".properties", ".toml", ".txt", ".xml", ".yaml",
    ".yml",
];

/// Large, made by tools, and full of certificates and fixtures that builds need.
#[rustfmt::skip]
const DEPENDENCIES: &[&str] = &[
    ".gradle", ".m2", ".mypy_cache", ".pnpm-store", ".stack-work", ".terraform", ".yarn",
    ".zig-cache", "__pycache__", "_build", "_deps", "bower_components", "deps", "node_modules",
    "pods", "site-packages", "target", "vendor",
];

pub fn is_sensitive(name: &[u8], is_folder: bool) -> bool {
    let name = name.to_ascii_lowercase();
    let any = |list: &[&str], test: fn(&[u8], &[u8]) -> bool| {
        list.iter().any(|item| test(&name, item.as_bytes()))
    };
    if is_folder {
        return any(FOLDERS, <[u8]>::eq);
    }
    any(FILES, <[u8]>::eq)
        || any(PREFIXES, <[u8]>::starts_with)
        || any(SUFFIXES, <[u8]>::ends_with)
        || (any(SETTINGS, <[u8]>::ends_with) && any(WORDS, |name, word| name.contains_str(word)))
}

/// Only the top of such a folder is searched.
pub fn holds_only_dependencies(name: &[u8]) -> bool {
    DEPENDENCIES.iter().any(|known| name.eq_ignore_ascii_case(known.as_bytes()))
}
