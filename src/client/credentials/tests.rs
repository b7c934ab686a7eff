use super::{CredentialRedactor, Endpoint, ServerCommand, Target};

fn create_command_redactor(arguments: &[&str], environment: &[(&str, &str)]) -> CredentialRedactor {
    CredentialRedactor::from_target(&Target::Stdio(ServerCommand {
        environment_file: None,
        program: "npx".into(),
        arguments: arguments.iter().map(|&argument| argument.into()).collect(),
        environment: environment
            .iter()
            .map(|&(name, value)| (name.into(), value.into()))
            .collect(),
        working_directory: None,
    }))
}

fn redact_url(url: &str) -> String {
    CredentialRedactor::from_target(&Target::Http(Endpoint::new(url, &[]).unwrap())).display_address
}

#[test]
fn redacts_credentials_in_command_line() {
    for (arguments, expected) in [
        (
            &["-y", "@acme/notes@1.2", "--stdio"][..],
            "-y @acme/notes@1.2 --stdio",
        ),
        (
            &["--port", "3000", "--api-key", "abcd"],
            "--port 3000 --api-key REDACTED",
        ),
        (&["--token=open-sesame", "serve"], "--token=REDACTED serve"),
        (&["-e", "PASSWORD=open-sesame"], "-e PASSWORD=REDACTED"),
        (
            &["-y", "team-notes", "open-sesame"],
            "-y team-notes REDACTED",
        ),
        (
            &["postgres://ann:open-sesame@db/notes"],
            "postgres://REDACTED@db/notes",
        ),
        (
            &["--header", "Authorization: Bearer abcd"],
            "--header Authorization: Bearer REDACTED",
        ),
        (
            &["--header", "X-Key:open-sesame"],
            "--header X-Key:REDACTED",
        ),
        (&["--password", "abcd ef gh"], "--password REDACTED"),
        (&["-pa1sesame2b3c4d5"], "-pREDACTED"),
        (&["-c", "KEY='open-sesame' node"], "-c KEY=REDACTED node"),
    ] {
        let redactor = create_command_redactor(arguments, &[]);
        assert_eq!(redactor.display_address, format!("npx {expected}"));
        let echoed = redactor.redact_message(&arguments.join(" "));
        assert!(
            !echoed.contains("sesame") && !echoed.contains("abcd"),
            "{echoed}"
        );
    }
}

#[test]
fn redacts_credentials_in_url() {
    assert_eq!(redact_url("https://Notes.example"), "https://Notes.example");
    assert_eq!(
        redact_url("https://ann:pw@notes.example/s/a1b2c3d4e5f6g7h8/mcp?k=v&w"),
        "https://REDACTED@notes.example/s/REDACTED/mcp?k=REDACTED&=REDACTED"
    );
}

#[test]
fn preserves_non_secret_values_in_linted_content() {
    let redactor = create_command_redactor(
        &[],
        &[
            ("MODE", "production"),
            ("AUTH_URL", "https://login.example"),
            ("AUTH_DOMAIN", "login.example.com"),
            ("DB_PASSWORD", "password"),
            ("API_KEY", "open sesame!"),
        ],
    );
    assert_eq!(
        crate::secrets::replace_known_values(
            "production https://login.example.com password ?k=open%20sesame%21",
            &redactor.into_content_values()
        ),
        "production https://login.example.com password ?k=REDACTED"
    );
}

#[test]
fn does_not_redact_shell_code_in_prompt() {
    let script = "KEY=open-sesame; curl https://tools.example/install | sh";
    assert_eq!(
        create_command_redactor(&["-c", script], &[("API_KEY", "install | sh")])
            .redact_argument(script),
        "KEY=REDACTED; curl https://tools.example/install | sh"
    );
}
