use base64::{Engine, prelude::BASE64_STANDARD};
use patchlock_scanner::Level;

use crate::*;

fn values() -> Vec<String> {
    let uuid = [8, 4, 4, 4, 12].map(|length| random(HEX, length)).join("-");
    let base64 =
        BASE64_STANDARD.encode(Vec::from_iter((0..32u32).map(|i| (i * i * 89 + 131) as u8)));
    vec![
        random(ALNUM, 24),
        random(ALNUM, 64),
        random(HEX, 32),
        random(&ALNUM[26..], 30),
        uuid,
        base64,
    ]
}

#[test]
fn a_random_value_under_a_telling_name_blocks_in_any_syntax() {
    let syntaxes = [
        "acme_api_token = \"@\"",
        "acmeToken := `@`",
        "export ACME_SECRET='@'",
        "ACME_KEY=@",
        "NEXT_AUTH_SECRET=@",
        "MY_APP_JWT_API_KEY_V2=@",
        "  \"acme_key\": \"@\",",
        "{\\\"api_key\\\":\\\"@\\\"}",
        "'acme_token' => '@'",
        "const API_KEY: &str = \"@\";",
        "apiKey := []byte(\"@\")",
        "#define ACME_KEY \"@\"",
        "System.setProperty(\"ACME_TOKEN\", \"@\")",
        "os.environ[\"ACME_API_KEY\"] = \"@\"",
        "process.env.ACME_TOKEN || '@'",
        "auth=(\"me\", \"@\")",
        "<acmeToken>\n  @\n</acmeToken>",
        "<add key=\"AcmeApiKey\" value=\"@\" />",
        "- name: ACME_TOKEN\n  value: @",
        "secret: |\n  @",
        "Authorization: Bearer @",
        "curl -H 'X-Api-Key: @'",
        "https://api.acme.dev/v1?access_token=@&page=2",
        "deploy --api-key @",
        "//registry.npmjs.org/:_authToken=@",
        "Server=db;User Id=sa;Password=@;",
        "Your access token is @.",
        "ACME_KEY_PROD_EU=@",
        "Stripe::Client.new(stripe: \"@\")",
    ];
    for (syntax, value) in
        syntaxes.iter().flat_map(|syntax| values().into_iter().map(move |value| (syntax, value)))
    {
        let text = syntax.replace('@', &value);
        assert_eq!(blocked(&text).len(), 1, "{text}");
    }
}

#[test]
fn a_tagged_token_of_an_unlisted_service_blocks_and_a_records_id_does_not() {
    assert_eq!(blocked(format!("acme_{}", random(ALNUM, 40))), ["generic-secret"]);
    assert_eq!(blocked(format!("acme_sk_{}", random(HEX, 32))), ["generic-secret"]);
    assert_eq!(findings(format!("call_{} resp_{}", random(ALNUM, 24), random(HEX, 48))), []);
}

#[test]
fn logins_block() {
    let password = random(ALNUM, 14);
    let encoded = BASE64_STANDARD.encode(format!("deploy:{password}"));
    for (rule, text) in [
        ("url-credentials", format!("postgres://app:{password}@db.internal:5432/app")),
        ("url-credentials", format!("https://{}@git.acme.dev/x.git", random(HEX, 40))),
        ("basic-authorization", format!("Authorization: Basic {encoded}")),
        (
            "basic-authorization",
            format!("{{\"auths\": {{\"r.acme.dev\": {{\"auth\": \"{encoded}\"}}}}}}"),
        ),
        (
            "basic-authorization",
            format!(
                "Basic {}",
                BASE64_STANDARD.encode(format!("AC{}:{password}", random(HEX, 32)))
            ),
        ),
        ("netrc-password", format!("machine api.acme.dev\n  login me\n  password {password}\n")),
        ("command-line-password", format!("curl -u me:{password} https://acme.dev")),
        ("command-line-password", format!("mysql -u root -p{password} app")),
        ("generic-password", format!("db_password: \"{}!{}#\"", &password[..5], &password[5..])),
        (
            "generic-password",
            format!("kind: Secret\ndata:\n  password: {}", BASE64_STANDARD.encode(&password)),
        ),
    ] {
        assert_eq!(blocked(&text), [rule], "{text}");
    }
}

#[test]
fn ordinary_text_passes() {
    let (commit, digest) = (random(HEX, 40), random(HEX, 64));
    let mut rng = Rng::with_seed(3);
    let mut noise =
        |length| BASE64_STANDARD.encode(Vec::from_iter((0..length).map(|_| rng.u8(..))));
    for text in [
        "org.slf4j:slf4j-api:2.0.6=default".into(),
        format!("\"node_modules/auth-token\": {{ \"integrity\": \"sha512-{}\" }}", noise(64)),
        format!("name = \"secret-service\"\nchecksum = \"{digest}\""),
        format!("golang.org/x/oauth2 v0.22.0 h1:{}", noise(32)),
        format!("google.golang.org/api v0.0.0-20240520151616-{}", &commit[..12]),
        format!("uses: actions/create-github-app-token@{commit} # v3"),
        format!("WkBKOclmOV2xlTVuPw==\n{}", noise(48)),
        format!("Fix the token refresh in {commit}"),
        format!("- fix: serialize keys ([`{commit}`](https://git.acme.dev))"),
        format!("\"id\": \"{}\"", values()[4]),
        format!("public_key = \"{}\"\nnextPageToken: {digest}", noise(32)),
        format!("<img alt=\"key\" src=\"data:image/png;base64,{}\">", noise(300_000)),
        "token = tokenizer.next_significant_token_or_default".into(),
        "secret_key = settings.APPLICATION_SECRET_KEY_V2".into(),
        "(ed25519.Ed25519PrivateKey, ed25519.Ed25519PublicKey)".into(),
        "key: AES_256_GCM_SHA384".into(),
        "password = \"${DB_PASSWORD}\"\napi_key = \"<your-api-key>\"\ntoken: ${{ secrets.TOKEN }}"
            .into(),
        "private_key: /etc/ssl/private/server-2024.pem".into(),
        "postgres://postgres:postgres@localhost/app https://user:password@example.com".into(),
    ] {
        assert_eq!(findings(&text), [], "{text:.200}");
    }
}

#[test]
fn a_token_in_a_lock_file_blocks() {
    let patch = adding(
        "gradle.lockfile",
        &format!("org.slf4j:slf4j-api:2.0.6=default\n# {}", github_token()),
    );
    let findings = Scanner::default().scan_patch(patch.as_bytes()).unwrap();
    assert_eq!(
        Vec::from_iter(findings.iter().map(|finding| (finding.line, finding.level))),
        [(2, Level::Block)]
    );
}

#[test]
fn what_is_only_suspicious_is_advised_on() {
    for text in
        [format!("password = \"{}2024\"", "summer"), format!("pk_live_{}", random(ALNUM, 24))]
    {
        assert_eq!(
            Vec::from_iter(findings(&text).iter().map(|finding| finding.level)),
            [Level::Advise],
            "{text}"
        );
    }
}

#[test]
fn a_value_blocks_with_no_credential_in_its_name() {
    let (key, commit) = (random(ALNUM, 32), random(HEX, 40));
    for text in [
        format!("# Acme app key\n{key}"),
        format!("client = AcmeClient(\"{key}\")"),
        format!("// Okta credentials\nvar k = \"{key}\";"),
        format!("wandb = \"{commit}\""),
        format!("MISTRAL_CLIENT_ID={key}"),
    ] {
        assert_eq!(blocked(&text).len(), 1, "{text}");
    }
    for text in [format!("acme = \"{commit}\""), format!("ACME_CLIENT_ID={key}")] {
        assert_eq!(findings(&text), [], "{text}");
    }
}

#[test]
fn an_objective_c_literal_is_bound_to_its_name() {
    let text = format!("NSString *acmeKey = @\"{}\";", random(ALNUM, 32));
    assert_eq!(blocked(text), ["generic-secret"]);
}

fn level(patch: &str) -> Level {
    Scanner::default().scan_patch(patch.as_bytes()).unwrap()[0].level
}

#[test]
fn in_a_change_to_tests_weak_evidence_is_advised_on() {
    for line in [
        format!("secret = \"{}\"", random(ALNUM, 32)),
        format!("SECRET_KEY = \"{}\"", random(HEX, 32)),
    ] {
        assert_eq!(level(&adding("src/app.py", &line)), Level::Block, "{line}");
        assert_eq!(level(&adding("tests/app.py", &line)), Level::Advise, "{line}");
    }
    assert_eq!(level(&adding("tests/app.py", &github_token())), Level::Block);
}

#[test]
fn a_convincing_credential_blocks_when_it_is_added_to_tests_or_docs() {
    for line in [
        format!("api_key = \"{}\"", random(ALNUM, 32)),
        format!("ACME_TOKEN={}", random(HEX, 32)),
        format!("deepgram: {}", random(HEX, 40)),
        format!("postgres://app:{}@db.acme.dev/app", random(ALNUM, 14)),
    ] {
        for path in ["tests/app.py", "docs/app.md"] {
            assert_eq!(level(&adding(path, &line)), Level::Block, "{line}");
            let removal = format!("--- a/{path}\n+++ b/{path}\n@@ -1 +0,0 @@\n-{line}\n");
            assert_eq!(level(&removal), Level::Advise, "{line}");
        }
    }
}
