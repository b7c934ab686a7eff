use super::{create_server_code, format_connect_metadata, get_messages};
use crate::support::{CommandOutput, TestProject};

/// Checks the directory `app`, whose view declares `https://*.tiles.example`.
fn check_app(config: &str, other_files: &[(&str, &str)]) -> CommandOutput {
    let project = TestProject::with_files(other_files);
    project.write_file("app/mcp-app-lint.toml", config);
    project.write_file(
        "app/server.js",
        create_server_code(&format_connect_metadata("https://*.tiles.example")),
    );
    project.run_check(&["app"])
}

#[test]
fn overrides_inherited_settings_by_key() {
    let files = [
        (
            "policy/team.toml",
            "extends = 'base/root.toml'\n[rules]\nbroad-connect-domain = 'note'",
        ),
        (
            "policy/base/root.toml",
            "fail-on = 'note'\n[rules]\nbroad-connect-domain = 'error'\nunused-domain = 'off'",
        ),
    ];
    let output = check_app("extends = '../policy/team.toml'", &files);
    assert_eq!(output.get_severities("broad-connect-domain"), ["note"]);
    assert_eq!(
        (output.exit_code, output.get_findings("unused-domain").len()),
        (1, 0)
    );
    assert_eq!(
        check_app("extends = '../policy/team.toml'\nfail-on = 'error'", &files).exit_code,
        0
    );
}

#[test]
fn applies_shared_base_once_and_later_file_last() {
    let files = [
        (
            "a.toml",
            "extends = 'root.toml'\n[rules]\nbroad-connect-domain = 'note'",
        ),
        ("b.toml", "extends = 'root.toml'"),
        ("root.toml", "[rules]\nbroad-connect-domain = 'error'"),
    ];
    let output = check_app("extends = ['../a.toml', '../b.toml']", &files);
    assert_eq!(output.get_severities("broad-connect-domain"), ["note"]);
}

#[test]
fn cannot_widen_inherited_allow_list() {
    let bound = |domain| format!("[allow]\nconnect-domains = ['{domain}']");
    for (base_domain, own_domain, expected_count) in [
        ("https://corp.example", "*", 1),
        ("*", "https://corp.example", 1),
        ("https://corp.example", "https://corp.example", 1),
        ("*", "https://*.tiles.example", 0),
    ] {
        let config = format!("extends = '../base.toml'\n{}", bound(own_domain));
        let output = check_app(&config, &[("base.toml", &bound(base_domain))]);
        assert_eq!(
            get_messages(&output, "disallowed-grant").len(),
            expected_count,
            "{base_domain} {own_domain}"
        );
    }
}

#[test]
fn inherits_exceptions_without_reporting_unused_ones() {
    let accept = |domain| format!("[[accept]]\ndomain = '{domain}'\njustification = 'Agreed.'\n");
    let base = accept("https://*.tiles.example") + &accept("https://inherited.example");
    let config = format!(
        "extends = '../base.toml'\n{}",
        accept("https://own.example")
    );
    let output = check_app(&config, &[("base.toml", &base)]);
    assert!(output.get_findings("broad-connect-domain").is_empty());
    let messages = get_messages(&output, "unused-suppression");
    assert!(
        matches!(&messages[..], [message] if message.contains("own.example")),
        "{messages:?}"
    );
}

#[test]
fn locates_errors_in_extended_files() {
    for (base, expected) in [
        (
            "extends = 'app/../app/mcp-app-lint.toml'",
            "cycle: `app/mcp-app-lint.toml` -> `base.toml` -> `app/mcp-app-lint.toml`",
        ),
        ("\nextends = 'missing.toml'", "base.toml:2"),
        ("extends = 'app'", "is not a file"),
        ("extends = 1", "must be a path"),
        ("\n\npolcy = 'strict'", "base.toml:3"),
    ] {
        let output = check_app("extends = '../base.toml'", &[("base.toml", base)]);
        assert!(
            output.exit_code == 2 && output.stderr.contains(expected),
            "{base}: {output:?}"
        );
    }
}

#[test]
fn limits_length_of_chain() {
    let project = TestProject::with_files(&[("view.html", "<p>Notes</p>"), ("32.toml", "")]);
    for index in 0..32 {
        let text = format!("extends = '{}.toml'", index + 1);
        project.write_file(&format!("{index}.toml"), text);
    }
    let check_with_config = |name| project.run_check(&["view.html", "--config", name]);
    assert_eq!(check_with_config("1.toml").exit_code, 0);
    let output = check_with_config("0.toml");
    assert!(
        output.exit_code == 2 && output.stderr.contains("more than 32 files"),
        "{output:?}"
    );
}

#[test]
fn does_not_overwrite_extended_file() {
    let project = TestProject::with_files(&[
        ("team.toml", "extends = 'base.toml'"),
        ("base.toml", "version = 1"),
        ("view.html", "<p>Notes</p>"),
    ]);
    let output = project.run_check(&["view.html", "--config", "team.toml", "-o", "base.toml"]);
    assert_eq!(
        (output.exit_code, project.read_file("base.toml").as_str()),
        (2, "version = 1")
    );
}
