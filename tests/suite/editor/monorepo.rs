//! Workspaces with many packages, and with framework views.

use super::apps::{self, NO_RULES, start_editor};
use super::client::Editor;
use crate::support::TestProject;

const MISSING_ORIGIN_CHECK: [&str; 1] = ["missing-origin-check"];

#[test]
fn keeps_other_packages_current_while_one_is_edited() {
    let project = TestProject::with_files(&[("shared.js", apps::UNGUARDED_LISTENER)]);
    for index in 0..10 {
        project.write_file(&format!("p{index}/package.json"), "{}");
        project.write_file(&format!("p{index}/server.js"), apps::JS_SERVER);
        project.write_file(&format!("p{index}/view.html"), apps::build_unguarded_view());
    }
    let mut editor = Editor::start(project.path());
    editor.open("p1/view.html");
    editor.replace_text(
        "p1/view.html",
        apps::UNGUARDED_LISTENER,
        "import('../shared.js');",
    );
    assert_eq!(editor.get_violated_rules("p1/view.html"), NO_RULES);
    assert_eq!(
        editor.get_violated_rules("p2/view.html"),
        MISSING_ORIGIN_CHECK
    );

    project.write_file("p1/view.html", editor.get_text("p1/view.html"));
    editor.close("p1/view.html");
    assert_eq!(editor.get_violated_rules("p1/view.html"), NO_RULES);
    assert_eq!(editor.get_violated_rules("shared.js"), MISSING_ORIGIN_CHECK);
}

#[test]
fn updates_framework_view_and_its_policy() {
    let name = "resources/map/widget.tsx";
    let widget = "import 'mcp-use/react';\nexport const widgetMetadata = {metadata: {csp: {connectDomains: []}}};\nfetch('https://api.example.com/');";
    let (_project, mut editor) = start_editor(&[(name, widget)]);
    assert_eq!(editor.get_violated_rules(name), ["undeclared-origin"]);

    editor.replace_text(name, "[]", "['https://api.example.com']");
    assert_eq!(editor.get_violated_rules(name), NO_RULES);
}

#[test]
fn does_not_apply_config_across_repository_root() {
    let (_project, mut editor) = start_editor(&[
        ("app/view.html", &apps::build_unguarded_view()),
        ("app/.git/HEAD", ""),
        (
            "mcp-app-lint.toml",
            "[rules]\nmissing-origin-check = \"off\"\n",
        ),
    ]);
    assert_eq!(
        editor.get_violated_rules("app/view.html"),
        MISSING_ORIGIN_CHECK
    );
}
