//! The suppress action inserts an effective comment in the syntax of the surrounding language.

use serde_json::Value;

use super::apps::{self, JS_SERVER, NO_RULES, SCRIPT, start_editor};
use super::client::Editor;

const WILDCARD_POST: &str = "top.postMessage(1, '*');";
const REMOTE_URL: &str = "https://cdn.example.com/logo.png";

fn find_suppress_action(editor: &mut Editor, name: &str, rule: &str) -> Option<Value> {
    let mut actions = editor
        .request_code_actions(name, rule, "quickfix")
        .into_iter();
    actions.find(|action| action["title"].as_str().unwrap().starts_with("Suppress"))
}

/// `line` is the line that the action must insert in `files[0]`, with `…` for the comment text.
#[track_caller]
fn assert_suppressed_by(line: &str, rule: &str, files: &[(&str, &str)]) {
    let (name, before) = files[0];
    let (_project, mut editor) = start_editor(files);
    let action = find_suppress_action(&mut editor, name, rule).expect("no action");
    editor.apply_action(&action);

    let line = line.replace(
        '…',
        &format!("mcp-app-lint-ignore {rule}: TODO say why this is safe"),
    );
    let after = editor.get_text(name);
    assert_eq!(
        after.replacen(&format!("\n{line}"), "\n", 1),
        before,
        "{after}"
    );
    assert_eq!(editor.get_violated_rules(name), NO_RULES);
}

fn build_view_with_script(code: &str) -> String {
    apps::build_view().replace("// more script", code)
}

fn build_view_with_markup(html: &str) -> String {
    apps::build_view().replace("<p>Weather</p>", html)
}

#[test]
fn suppresses_in_script() {
    let view = build_view_with_script(WILDCARD_POST);
    let rule = "wildcard-target";
    assert_suppressed_by("  // …\n", rule, &[("view.html", &view)]);
    assert_suppressed_by(
        "  // …\r\n",
        rule,
        &[("view.html", &view.replace('\n', "\r\n"))],
    );
    assert_suppressed_by(
        "  // …\n",
        rule,
        &[("server.js", &apps::build_js_server(&view))],
    );
    assert_suppressed_by(
        "  // …\n",
        rule,
        &[("server.py", &apps::build_python_server(&view))],
    );

    assert_suppressed_by("  // …\n", rule, &[("view.html.j2", &view)]);

    let page = r#"<!doctype html><script type="module" src="app.ts"></script>"#;
    let script = format!("{SCRIPT}const tick = /`/ as RegExp;\n{WILDCARD_POST}\n");
    assert_suppressed_by("// …\n", rule, &[("app.ts", &script), ("view.html", page)]);
}

#[test]
fn suppresses_in_markup() {
    let rule = "undeclared-origin";
    for html in [
        format!("\t<img src='{REMOTE_URL}'>"),
        format!("<!-- <script> -->\n\t<img\n  alt='a > b'\n  src='{REMOTE_URL}'\n>"),
        format!("\t<script>new Image().src = '{REMOTE_URL}'</script>"),
    ] {
        let (view, line) = (build_view_with_markup(&html), "\t<!-- … -->\n");
        assert_suppressed_by(
            line,
            rule,
            &[("view.html", &view), ("server.js", JS_SERVER)],
        );
        assert_suppressed_by(line, rule, &[("server.js", &apps::build_js_server(&view))]);
        assert_suppressed_by(
            line,
            rule,
            &[("server.py", &apps::build_python_server(&view))],
        );
    }
}

#[test]
fn suppresses_in_style() {
    let view = build_view_with_markup(&format!(
        "<style>\n  p {{ background: url({REMOTE_URL}) }}\n</style>"
    ));
    let files = [("view.html", view.as_str()), ("server.js", JS_SERVER)];
    assert_suppressed_by("  /* … */\n", "undeclared-origin", &files);
}

#[test]
fn suppresses_in_server_code() {
    let view = build_view_with_script("fetch('http://api.example.com/');");
    let declare_domain = |server: String| server.replace("[]", "['http://api.example.com']");
    let rule = "insecure-domain";
    assert_suppressed_by(
        "      // …\n",
        rule,
        &[("server.ts", &declare_domain(apps::build_js_server(&view)))],
    );
    assert_suppressed_by(
        "        # …\n",
        rule,
        &[(
            "server.py",
            &declare_domain(apps::build_python_server(&view)),
        )],
    );
}

#[test]
fn suppresses_above_first_line_of_string_literal() {
    let view = format!("<img src='{REMOTE_URL}'>{}", apps::build_view());
    let rule = "undeclared-origin";
    assert_suppressed_by(
        "// …\n",
        rule,
        &[("server.js", &apps::build_js_server(&view))],
    );
    assert_suppressed_by(
        "# …\n",
        rule,
        &[("server.py", &apps::build_python_server(&view))],
    );
}

#[test]
fn suppresses_in_f_string_and_script_fragment() {
    let server = apps::build_python_server(
        "<!doctype html><script>{SCRIPT}</script>\n<p>{1 + 1}</p>\nMARKUP\n",
    )
    .replace("HTML = ", &format!("SCRIPT = '''{SCRIPT}'''\nHTML = f"));
    let in_markup = server.replace("MARKUP", &format!("<img src='{REMOTE_URL}'>"));
    assert_suppressed_by(
        "<!-- … -->\n",
        "undeclared-origin",
        &[("server.py", &in_markup)],
    );

    let in_fragment = server.replace("// more script", WILDCARD_POST);
    assert_suppressed_by(
        "  /* … */\n",
        "wildcard-target",
        &[("server.py", &in_fragment)],
    );
}

#[test]
fn suppresses_in_jsx_children() {
    let page = r#"<!doctype html><script type="module" src="app.jsx"></script>"#;
    let script = format!(
        "{SCRIPT}render(<div>\n  <a onClick={{() => {{ {WILDCARD_POST} }}}} />\n</div>);\n"
    );
    let files = [("app.jsx", script.as_str()), ("view.html", page)];
    assert_suppressed_by("  {/* … */}\n", "wildcard-target", &files);
}

#[test]
fn offers_no_suppression_where_comment_is_invalid_or_ineffective() {
    let metadata = "{ \"csp\": {\n \"connectDomains\": [\"*\"] } }";
    let views_config = "[[views]]\nhtml = \"view.html\"\nmeta = \"ui.json\"\n";
    let (_project, mut editor) = start_editor(&[
        ("ui.json", metadata),
        ("view.html", &build_view_with_script("const = ;")),
        ("mcp-app-lint.toml", views_config),
    ]);
    editor.open("view.html");
    assert_eq!(
        find_suppress_action(&mut editor, "ui.json", "broad-connect-domain"),
        None
    );
    assert_eq!(
        find_suppress_action(&mut editor, "view.html", "analysis-incomplete"),
        None
    );
}
