//! Secret detection and masking. The samples are concatenated at run time, so that secret scanners
//! do not flag this file.

use base64::Engine;
use base64::engine::general_purpose::URL_SAFE_NO_PAD;
use mcp_app_lint::secrets::{find_secrets, mask_excerpt, mask_secrets};
use mcp_app_lint::source::SourceFile;

use crate::support::TestProject;

const RANDOM: &str = "q7Zk2Vw9Lm4Xc8Rt1Bn6Hy3Jd5Fs0PaGe2Uo";

fn build_jwt(claims: &str) -> String {
    let encode = |json| URL_SAFE_NO_PAD.encode(json);
    format!(
        "{}.{}.{RANDOM}",
        encode(r#"{"alg":"HS256"}"#),
        encode(claims)
    )
}

fn list_sample_secrets() -> Vec<(String, &'static str)> {
    vec![
        (format!("t='ghp_{RANDOM}'"), "GitHub token"),
        (format!("t=`sk-ant-api03-{RANDOM}`"), "Anthropic API key"),
        (format!("?key=sk_live_{RANDOM}&a"), "Stripe secret key"),
        (
            format!("t='AKIA{}'", RANDOM[..16].to_uppercase()),
            "AWS access key",
        ),
        (format!("{{\"Client_Secret\": \"{RANDOM}\"}}"), "secret"),
        (format!("h='Bearer {RANDOM}'"), "bearer token"),
        (
            format!("u='postgres://app:{RANDOM}@db.test/a'"),
            "password in a URL",
        ),
        (
            format!("u='https://hooks.slack.com/services/T01/B02/{RANDOM}'"),
            "webhook URL",
        ),
        (
            format!("k='-----BEGIN PRIVATE KEY-----\\n{RANDOM}{RANDOM}\\n-----END'"),
            "private key",
        ),
        (
            format!(
                "t='{}'",
                build_jwt(r#"{"iss":"supabase","role":"service_role"}"#)
            ),
            "Supabase service key",
        ),
        (
            format!(
                "t='sk.{}.{RANDOM}'",
                URL_SAFE_NO_PAD.encode(r#"{"u":"acme","a":"0123456789"}"#)
            ),
            "Mapbox secret token",
        ),
    ]
}

fn find_secret_kinds(text: &str) -> Vec<String> {
    let secrets = find_secrets(&SourceFile::new("view.html", text.to_owned()).into());
    secrets.into_iter().map(|secret| secret.kind).collect()
}

#[test]
fn detects_secrets_at_every_offset() {
    for (text, kind) in list_sample_secrets() {
        for indent in 0..140 {
            assert_eq!(
                find_secret_kinds(&format!("{}{text}", " ".repeat(indent))),
                [kind],
                "{text}"
            );
        }
    }
}

#[test]
fn ignores_public_keys_placeholders_and_identifiers() {
    for text in [
        format!("pk_live_{RANDOM} AIza{RANDOM} apiKey: '{RANDOM}' integrity='sha256-{RANDOM}'"),
        format!("'Bearer {}'", build_jwt(r#"{"iss":"supabase","role":"anon"}"#)),
        format!("'pk.{}.{RANDOM}'", URL_SAFE_NO_PAD.encode(r#"{"u":"acme","a":"0123456789"}"#)),
        format!("ghp_{} AKIAIOSFODNN7EXAMPLE sk_live_your_key_goes_here_please", "x".repeat(36)),
        ".sk-folding-cube-with-a-very-long-class-name-2 npm_package_dependencies_typescript_eslint_parser".to_owned(),
        "password: 'auth-form-password-field-label', secret = 'SECRET_DO_NOT_PASS_THIS_OR_YOU_WILL_BE_FIRED'".to_owned(),
        "pem.startsWith('-----BEGIN PRIVATE KEY-----') 'https://user:password@host.test' 'https://a.test:8443/@me'".to_owned(),
    ] {
        assert_eq!(find_secret_kinds(&text), [""; 0], "{text}");
    }
}

#[test]
fn masks_secret_in_every_truncated_excerpt() {
    for (secret, _) in list_sample_secrets() {
        let padding = "f(é); ".repeat(30);
        let source = SourceFile::new("view.html", format!("{padding}{secret}{padding}"));
        for offset in 0..source.text.len() {
            let excerpt = source.locate(offset..offset).excerpt;
            let masked = mask_excerpt(&excerpt);
            assert_eq!(
                (masked.len(), &*mask_secrets(&masked)),
                (excerpt.text.len(), &*masked)
            );
            let lowercase_excerpt = masked.to_lowercase();
            let leak_offset = (0..RANDOM.len() - 8).find(|&start| {
                lowercase_excerpt.contains(&RANDOM[start..start + 9].to_lowercase())
            });
            assert_eq!(leak_offset, None, "{masked}");
        }
    }
}

#[test]
fn masks_secrets_in_every_output_format() {
    let html = format!("<script src='https://a.example/a.js?token=ghp_{RANDOM}'></script>");
    let project = TestProject::with_files(&[("view.html", &html)]);
    assert_eq!(
        project
            .run_check(&["view.html"])
            .get_severities("embedded-secret"),
        ["error"]
    );
    for format in ["human", "review", "json", "sarif", "github", "html"] {
        let output = project.run_cli(&["check", "view.html", "--format", format]);
        assert!(
            output.stdout.contains("embedded-secret") && !output.stdout.contains(&RANDOM[..8]),
            "{output:?}"
        );
    }
}
