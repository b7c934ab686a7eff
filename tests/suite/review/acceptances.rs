use serde_json::json;

use super::{
    build_npm_package, create_server_code, create_snapshot, format_connect_metadata,
    get_server_values,
};
use crate::support::{CommandOutput, TestProject};

/// Checks two vendors' packages that both declare `*`, which `table` accepts.
fn check_vendors(table: &str) -> CommandOutput {
    let config =
        format!("[allow]\nconnect-domains = []\n[[accept]]\njustification = 'Agreed.'\n{table}");
    let project = TestProject::with_files(&[("policy.toml", &config)]);
    let server_code = create_server_code(&format_connect_metadata("*"));
    project.write_file("a.tgz", build_npm_package("@a/notes", &server_code));
    project.write_file("b.tgz", build_npm_package("@b/notes", &server_code));
    project.run_check(&["a.tgz", "b.tgz", "--config", "policy.toml"])
}

#[test]
fn limits_exception_to_package() {
    let get_verdicts = |table| get_server_values(&check_vendors(table), "verdict");
    assert_eq!(get_verdicts("domain = '*'"), json!(["pass", "pass"]));
    assert_eq!(
        get_verdicts("domain = '*'\npackage = '@b/notes'"),
        json!(["reject", "pass"])
    );
    assert_eq!(
        get_verdicts("domain = '*'\npackage = 'notes'"),
        json!(["reject", "reject"])
    );
}

#[test]
fn matches_package_of_directory_and_url_of_snapshot() {
    let accept = |package| {
        format!("[[accept]]\ndomain = '*'\npackage = '{package}'\njustification = 'Agreed.'\n")
    };
    let server_code = create_server_code(&format_connect_metadata("*"));
    let project = TestProject::with_files(&[
        (
            "policy.toml",
            &(accept("first") + &accept("https://c.example/mcp")),
        ),
        ("a/package.json", r#"{"name": "first"}"#),
        ("a/server.js", &server_code),
        ("b/package.json", r#"{"name": "second"}"#),
        ("b/server.js", &server_code),
        ("c.json", &create_snapshot("https://c.example/mcp", "*")),
        ("d.json", &create_snapshot("https://d.example/mcp", "*")),
    ]);
    let output = project.run_check(&["a", "b", "c.json", "d.json", "--config", "policy.toml"]);
    assert_eq!(
        get_server_values(&output, "verdict"),
        json!(["pass", "reject", "pass", "reject"])
    );
}

#[test]
fn limits_exception_to_rule() {
    for table in [
        "domain = '*'\nrule = 'disallowed-grant'",
        "rule = 'disallowed-grant'",
    ] {
        let output = check_vendors(table);
        assert!(
            output.get_findings("disallowed-grant").is_empty(),
            "{table}"
        );
        assert_eq!(
            output.get_findings("broad-connect-domain").len(),
            2,
            "{table}"
        );
    }
}

#[test]
fn reports_finding_again_after_expiry() {
    assert_eq!(
        check_vendors("domain = '*'\nexpires = 2999-01-01").exit_code,
        0
    );
    let today = &humantime::format_rfc3339(
        std::time::SystemTime::now() + std::time::Duration::from_mins(1),
    )
    .to_string()[..10];
    assert_eq!(
        check_vendors(&format!("domain = '*'\nexpires = '{today}'")).exit_code,
        0
    );
    let output = check_vendors("domain = '*'\nexpires = 2020-02-29");
    let help = output.get_findings("disallowed-grant")[0]["help"].to_string();
    assert!(
        help.contains("policy.toml:3") && help.contains("expired on 2020-02-29"),
        "{help}"
    );
}

#[test]
fn does_not_accept_entry_that_contains_accepted_domain() {
    let config = "[allow]\nconnect-domains = []\n[[accept]]\ndomain = 'https://a.example'\njustification = 'Agreed.'";
    let server_code = create_server_code(&format_connect_metadata("https://a.example *"));
    let project =
        TestProject::with_files(&[("mcp-app-lint.toml", config), ("server.js", &server_code)]);
    assert_eq!(
        project.run_check(&[]).get_severities("disallowed-grant"),
        ["error"]
    );
}

#[test]
fn rejects_invalid_accept_table() {
    for (table, expected) in [
        ("domain = '*'\nexpires = '2027-02-30'", "is not a date"),
        (
            "domain = '*'\nexpires = 2027-02-03T10:00:00Z",
            "is not a date",
        ),
        (
            "domain = '*'\nrule = 'html-injection'",
            "cannot be accepted for `*`",
        ),
        (
            "rule = 'disalowed-grant'",
            "Did you mean `disallowed-grant`",
        ),
        ("rule = 'analysis-incomplete'", "cannot be accepted"),
        ("domain = '*'\npackage = ' '", "`package` is empty"),
        ("package = 'notes'", "requires either"),
    ] {
        let output = check_vendors(table);
        assert!(
            output.exit_code == 2 && output.stderr.contains(expected),
            "{table}: {output:?}"
        );
    }
}
