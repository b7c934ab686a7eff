//! Hovers and code actions.

use serde_json::{Value, json};

use super::apps::{self, JS_SERVER, NO_RULES, start_editor};
use super::client::Editor;

const RULE: &str = "missing-origin-check";

fn find_quick_fix(editor: &mut Editor, name: &str, rule: &str) -> Option<Value> {
    let mut actions = editor
        .request_code_actions(name, rule, "quickfix")
        .into_iter();
    actions.find(|action| action["isPreferred"].is_boolean())
}

#[test]
fn shows_rule_documentation_on_hover() {
    let (_project, mut editor) = start_editor(&[("view.html", &apps::build_unguarded_view())]);
    let mut hover = |needle| {
        let position = editor.find_range("view.html", needle)["start"].take();
        let params = editor.add_document_uri("view.html", json!({ "position": position }));
        editor.request("textDocument/hover", params).unwrap()
    };
    let contents = hover(apps::UNGUARDED_LISTENER)["contents"].take();
    assert_eq!(contents["kind"], "markdown");
    assert_eq!(
        contents["value"],
        mcp_app_lint::rules::find_rule(RULE)
            .unwrap()
            .documentation()
            .render_markdown()
    );
    assert_eq!(hover("Weather"), Value::Null);
}

#[test]
fn quick_fix_matches_cli_fix() {
    let view = apps::build_unguarded_view().replace("(e) =>", "/* 😀 */ (e) =>");
    for (name, text) in [
        ("view.html", view.clone()),
        (
            "view.html",
            format!("\u{feff}{}", view.replace('\n', "\r\n")),
        ),
        ("server.js", apps::build_js_server(&view)),
        ("server.py", apps::build_python_server(&view)),
    ] {
        let (project, mut editor) = start_editor(&[(name, &text)]);
        let action = find_quick_fix(&mut editor, name, RULE).unwrap();
        assert_eq!(action["isPreferred"], true);
        editor.apply_action(&action);
        assert_eq!(editor.get_violated_rules(name), NO_RULES, "{name}");

        project.run_cli(&["check", "--fix"]);
        assert_eq!(editor.get_text(name), project.read_file(name));
    }
}

#[test]
fn fix_all_applies_every_safe_fix() {
    let server = apps::build_js_server(&apps::build_unguarded_view())
        .replace("connectDomains", "connect_domains");
    let (_project, mut editor) = start_editor(&[("server.js", &server)]);
    let mime_type = "text/html;profile=mcp-app";
    editor.replace_text("server.js", mime_type, "text/html");
    let rules_before = editor.get_violated_rules("server.js");
    assert!(
        rules_before.contains(&"invalid-resource".into()),
        "{rules_before:?}"
    );

    let [action] = &editor.request_code_actions("server.js", RULE, "source.fixAll")[..] else {
        panic!("expected exactly one action");
    };
    editor.apply_action(action);
    assert_eq!(editor.get_violated_rules("server.js"), NO_RULES);
    assert!(editor.get_text("server.js").contains(mime_type));
}

#[test]
fn excludes_policy_widening_fix_from_fix_all() {
    let view =
        apps::build_view().replace("// more script", r#"fetch("https://api.example.com/");"#);
    let server = JS_SERVER.replace(
        "connectDomains: []",
        r#"connect_domains: ["https://api.example.com"]"#,
    );
    let (_project, mut editor) = start_editor(&[("server.js", &server), ("view.html", &view)]);
    assert_eq!(
        editor.request_code_actions("server.js", "invalid-metadata", "source"),
        [Value::Null; 0]
    );

    let action = find_quick_fix(&mut editor, "server.js", "invalid-metadata").unwrap();
    assert_eq!(action["isPreferred"], false);
    editor.apply_action(&action);
    assert_eq!(editor.get_violated_rules("server.js"), NO_RULES);
    assert_eq!(editor.get_violated_rules("view.html"), NO_RULES);
}

#[test]
fn offers_no_actions_in_minified_bundle() {
    let padding = format!("var a='{}';", "a".repeat(2000));
    let view = apps::build_unguarded_view()
        .replace('\n', "")
        .replace("let host;", &format!("let host;{padding}"));
    let (_project, mut editor) = start_editor(&[("view.html", &view)]);
    assert_eq!(
        editor.request_code_actions("view.html", RULE, "quickfix"),
        [Value::Null; 0]
    );
}

#[test]
fn filters_actions_by_requested_kind() {
    let (_project, mut editor) = start_editor(&[("view.html", &apps::build_unguarded_view())]);
    let (quick_fix, fix_all) = ("quickfix", "source.fixAll.mcp-app-lint");
    for (only, expected) in [
        ("", &[quick_fix, quick_fix, fix_all][..]),
        ("quickfix", &[quick_fix, quick_fix]),
        ("source", &[fix_all]),
        ("source.fix", &[]),
    ] {
        let actions = editor.request_code_actions("view.html", RULE, only);
        let kinds: Vec<_> = actions.iter().map(|action| &action["kind"]).collect();
        assert_eq!(kinds, expected, "{only}");
    }
}

#[test]
fn adds_undeclared_origin_to_unsaved_metadata_file() {
    let view =
        apps::build_view().replace("// more script", r#"fetch("https://api.example.com/");"#);
    let (_project, mut editor) = start_editor(&[("server.js", JS_SERVER), ("view.html", &view)]);
    editor.replace_text(
        "server.js",
        "connectDomains: []",
        "/* é */ frameDomains: []",
    );
    editor.open("view.html");
    let action = find_quick_fix(&mut editor, "view.html", "undeclared-origin").unwrap();
    assert_eq!(action["isPreferred"], false);
    editor.apply_action(&action);
    assert_eq!(editor.get_violated_rules("view.html"), NO_RULES);
    let expected = "frameDomains: [],\n      connectDomains: [\"https://api.example.com\"],\n";
    assert!(editor.get_text("server.js").contains(expected));
}
