use serde_json::json;

use super::{CLEAN_VIEW, HANDSHAKE, WILDCARD_POST, create_view, validate_against_schema};
use crate::support::{TestProject, get_repository_path};

const CONFIG_FILE_NAME: &str = "mcp-app-lint.toml";
const SCHEMA_FILE_NAME: &str = "mcp-app-lint.schema.json";
const SAMPLE_CONFIG: &str = include_str!("samples/mcp-app-lint.toml");

fn create_project(config: &str) -> TestProject {
    let meta = r#"{"csp": {"connectDomains": ["https://*.tiles.example", "https://old.example"]}, "permissions": {"camera": {}}}"#;
    TestProject::with_files(&[
        (CONFIG_FILE_NAME, config),
        ("view.html", &create_view(WILDCARD_POST)),
        ("meta.json", meta),
        ("baseline.json", include_str!("samples/baseline.json")),
        ("legacy/old.html", &create_view(HANDSHAKE)),
    ])
}

#[test]
fn applies_sample_config_and_baseline() {
    let project = create_project(SAMPLE_CONFIG);
    let output = project.run_check(&[]);
    let report = output.parse_json();
    assert_eq!(report["apps"].as_array().unwrap().len(), 1, "{report:#}");
    assert_eq!(
        (output.exit_code, output.get_severities("unused-domain")),
        (0, vec!["note".to_owned()]),
        "{report:#}"
    );
    assert_eq!(report["findings"][0]["location"]["path"], "meta.json");
    let suppressed = report["suppressed"].as_array().unwrap();
    let get_suppression = |rule| {
        suppressed
            .iter()
            .find(|finding| finding["rule"] == rule)
            .map(|finding| json!([finding["suppressedBy"], finding["severity"]]))
    };
    assert_eq!(
        get_suppression("broad-connect-domain"),
        Some(json!(["accepted", "error"]))
    );
    assert_eq!(
        get_suppression("unjustified-permission"),
        Some(json!(["accepted", "error"]))
    );
    assert_eq!(
        get_suppression("wildcard-target"),
        Some(json!(["baseline", "error"]))
    );

    let review = project.run_cli(&["check", "--format", "review"]).stdout;
    for expected_text in [
        "strict policy",
        "Tiles come from numbered hosts.",
        "The scanner loads later.",
    ] {
        assert!(review.contains(expected_text), "{review}");
    }
    project.write_file("view.html", " ".repeat(1 << 21));
    assert_eq!(project.run_check(&["view.html"]).exit_code, 2);
}

#[test]
fn accepts_config_with_bom_crlf_and_capitalized_host() {
    let windows_config = format!(
        "\u{feff}{}",
        SAMPLE_CONFIG
            .replace('\n', "\r\n")
            .replace("\"goose\"", "\"Goose\"")
    );
    assert_eq!(
        create_project(&windows_config).run_check(&[]).stdout,
        create_project(SAMPLE_CONFIG).run_check(&[]).stdout
    );
}

#[test]
fn committed_schema_matches_generated_schema() {
    let generated = TestProject::with_files(&[]).run_cli(&["schema"]).stdout;
    let committed = std::fs::read_to_string(get_repository_path(SCHEMA_FILE_NAME)).unwrap();
    assert_eq!(
        committed, generated,
        "run `cargo run -- schema > {SCHEMA_FILE_NAME}`"
    );
}

#[test]
fn schema_accepts_sample_and_rejects_unknown_key() {
    let to_json =
        |text: &str| serde_json::to_string(&toml::from_str::<toml::Value>(text).unwrap()).unwrap();
    assert_eq!(
        validate_against_schema(SCHEMA_FILE_NAME, &to_json(SAMPLE_CONFIG)),
        ""
    );
    assert_ne!(
        validate_against_schema(
            SCHEMA_FILE_NAME,
            &to_json(&SAMPLE_CONFIG.replace("view-size", "size"))
        ),
        ""
    );
}

#[test]
fn config_error_includes_position_and_hint() {
    for (config, expected_position, expected_hint) in [
        ("polcy = 'strict'", "1:1", "Did you mean `policy`?"),
        ("fail_on = 'note'", "1:1", "Did you mean `fail-on`?"),
        ("hosts = ['claud']", "1:", "Did you mean `claude`?"),
        (
            "[rules]\nunused-domains = 'off'",
            "2:1",
            "Did you mean `unused-domain`?",
        ),
        (
            "[rules]\nunused-domain = 'warn'",
            "2:17",
            "Did you mean `warning`?",
        ),
        (
            "[rules]\nanalysis-incomplete = 'off'",
            "2:1",
            "cannot be changed",
        ),
        (
            "[rules]\nanalysis-incomplete = 'note'",
            "2:1",
            "cannot be changed",
        ),
        (
            "[rules]\npolicy = 'off'\n[limits]",
            "2:1",
            "unknown rule `policy`",
        ),
        ("[limits]\nview-size = 'big'", "2:1", "takes a number"),
        (
            "[[accept]]\ndomain = 'https://a.example'",
            "1:1",
            "missing key `justification`",
        ),
        (
            "[[accept]]\ndomain = 'a'\njustification = ' '",
            "1:1",
            "justification is empty",
        ),
        (
            "[[accept]]\njustification = 'Needed.'",
            "1:1",
            "either `domain` or `permission`",
        ),
        ("[[accept]]\ndomains = 'a'", "2:1", "Did you mean `domain`?"),
        (
            "[[views]]\nhtml = 'view.html'\nmeta = '../meta.json'",
            "3:8",
            "inside the config file's directory",
        ),
        ("exclude = ['a[']", "1:12", "unclosed"),
        ("version = 2\nnew-key = 1", "1:11", "Upgrade"),
        ("policy = strict", "1:10", "quote"),
    ] {
        let output =
            TestProject::with_files(&[(CONFIG_FILE_NAME, config), ("view.html", CLEAN_VIEW)])
                .run_check(&["view.html"]);
        let has_expected_error = output
            .stderr
            .contains(&format!("error: {CONFIG_FILE_NAME}:{expected_position}"))
            && output.stderr.contains(expected_hint);
        assert!(
            output.exit_code == 2 && has_expected_error,
            "{config}: {output:?}"
        );
    }
}

#[test]
fn uses_nearest_config_within_repository_for_each_path() {
    let html = create_view(WILDCARD_POST);
    let project = TestProject::with_files(&[
        (CONFIG_FILE_NAME, "policy = 'strict'"),
        ("a/deep/view.html", &html),
        ("b/mcp-app-lint.toml", "[rules]\nwildcard-target = 'note'"),
        ("b/view.html", &html),
        ("c/.git/HEAD", ""),
        ("c/view.html", &html),
    ]);
    let output = project.run_check(&["b/view.html", "c/view.html", "a/deep/view.html"]);
    let paths_and_severities: Vec<_> = output
        .get_findings("wildcard-target")
        .iter()
        .map(|finding| json!([finding["location"]["path"], finding["severity"]]))
        .collect();
    assert_eq!(
        json!(paths_and_severities),
        json!([
            ["a/deep/view.html", "error"],
            ["c/view.html", "warning"],
            ["b/view.html", "note"]
        ])
    );
}

#[test]
fn flags_override_config() {
    let project = TestProject::with_files(&[
        (
            CONFIG_FILE_NAME,
            "fail-on = 'warning'\n[limits]\nview-size = 10",
        ),
        ("view.html", &create_view(WILDCARD_POST)),
    ]);
    let get_exit_code = |flags: &[&str]| {
        project
            .run_check(&[&["view.html"], flags].concat())
            .exit_code
    };
    let large_limit_flag = "--limit=view-size=1MiB";
    assert_eq!(
        [
            get_exit_code(&[]),
            get_exit_code(&[large_limit_flag]),
            get_exit_code(&[large_limit_flag, "--fail-on=error"])
        ],
        [2, 1, 0]
    );
}

#[test]
fn acceptance_matches_only_the_exact_entry() {
    let project = create_project(
        &SAMPLE_CONFIG.replace("https://*.tiles.example", "https://a.tiles.example"),
    );
    let output = project.run_check(&[]);
    assert_eq!(output.get_severities("broad-connect-domain"), ["error"]);
    let unused_findings = output.get_findings("unused-suppression");
    assert!(
        unused_findings.len() == 1 && unused_findings[0]["location"]["path"] == CONFIG_FILE_NAME,
        "{unused_findings:?}"
    );
    assert_eq!(
        project
            .run_check(&["view.html"])
            .get_severities("unused-suppression"),
        [""; 0]
    );
}
