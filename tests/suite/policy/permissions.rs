//! Declared permissions compared with the APIs that a view uses.

use serde_json::{Value, json};

use super::{check_view, get_single_finding_field};

const CAMERA_CALL: &str = "navigator.mediaDevices.getUserMedia({video: true})";

#[test]
fn requires_visible_control_for_declared_permission() {
    let ui = json!({ "permissions": { "camera": {} } });
    for (html, expected) in [
        ("<p>Hi</p>".to_owned(), &["error"][..]),
        (
            "<script src=https://a.example/scanner.js></script>".to_owned(),
            &["warning"],
        ),
        (format!("<script>{CAMERA_CALL}</script>"), &["warning"]),
        (
            format!("<button style='opacity: 0' onclick='{CAMERA_CALL}'>Go</button>"),
            &["warning"],
        ),
        (
            format!("<button style='opacity: 0.8' onclick='{CAMERA_CALL}'>Go</button>"),
            &[],
        ),
    ] {
        assert_eq!(
            check_view(&html, &ui, &[]).get_severities("unjustified-permission"),
            expected,
            "{html}"
        );
    }
}

#[test]
fn reports_undeclared_permission_only_with_known_metadata() {
    let html = format!("<button onclick='{CAMERA_CALL}'>Go</button>");
    for ui in [
        json!({ "csp": {} }),
        json!({ "permissions": { "camera": null } }),
    ] {
        assert!(
            get_single_finding_field(
                &check_view(&html, &ui, &[]),
                "undeclared-permission",
                "help"
            )
            .contains("\"camera\": {}")
        );
    }
    assert!(
        check_view(&html, &Value::Null, &[])
            .get_findings("undeclared-permission")
            .is_empty()
    );
}
