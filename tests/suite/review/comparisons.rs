use super::mock_registry::MockRegistry;
use super::{
    assert_incomplete, build_npm_package, create_server_code, create_snapshot,
    format_connect_metadata, get_messages,
};
use crate::support::{CommandOutput, TestProject};

const TOOL_CODE: &str = r#"
import { z } from "zod";
import { Query } from "./schemas.js";
const server = new McpServer({ name: "notes", version: "1.0.0" }, { instructions: "Search first." });
const InitializeResult = z.object({ capabilities: z.any(), instructions: z.string().optional() });
const summary = "Shows a " + "note.";
server.registerTool("show", {
  description: summary,
  inputSchema: { id: z.string().describe("The server id"), query: Query },
  _meta: { "openai/toolInvocation/invoking": "Loading" },
}, async () => render("old handler"));
server.tool("count", "Counts notes.", { tag: z.string() }, async () => 1);
"#;
const SCHEMA_CODE: &str = "import { z } from 'zod';\nexport const Query = z.string().max(10);";
const PYTHON_CODE: &str = r#"
mcp = FastMCP("notes", instructions="Search first.")

class Filter(BaseModel):
    tag: str = Field(description="A tag")

@mcp.tool()
def show(note_id: int, query: Filter, separator: str = "):") -> str:
    """Shows a note."""
    return "old handler"

@mcp.resource("ui://notes/view.html", mime_type="text/html;profile=mcp-app")
def view():
    return "<!doctype html><p>Notes</p>"
"#;

/// Compares `files` with a copy in which `old_text` is replaced by `new_text`.
fn diff_after_edit(files: &[(&str, &str)], old_text: &str, new_text: &str) -> CommandOutput {
    let project = TestProject::with_files(&[]);
    for (name, text) in files {
        project.write_file(&format!("old/{name}"), text);
        project.write_file(&format!("new/{name}"), text.replace(old_text, new_text));
    }
    project.run_cli(&["diff", "old", "new", "--format", "json"])
}

/// Each case is the old text, the new text and the start of the only message, if there is one.
fn assert_changes(files: &[(&str, &str)], cases: &[(&str, &str, &str)]) {
    for (old_text, new_text, expected) in cases {
        assert!(
            files.iter().any(|(_, text)| text.contains(old_text)),
            "{old_text}"
        );
        let output = diff_after_edit(files, old_text, new_text);
        let messages = get_messages(&output, "policy-drift");
        assert!(
            output.exit_code != 2
                && messages.len() == usize::from(!expected.is_empty())
                && messages.concat().starts_with(expected),
            "{new_text}: {messages:?}, exit code {}",
            output.exit_code
        );
    }
}

#[test]
fn compares_definitions_in_javascript() {
    let server_code = TOOL_CODE.to_owned()
        + &create_server_code("{}").replace("{}, ()", "{title: 'All notes'}, ()");
    assert_changes(
        &[("server.js", &server_code), ("schemas.js", SCHEMA_CODE)],
        &[
            ("old handler", "new handler", ""),
            ("1.0.0", "1.0.1", ""),
            ("optional()", "nullish()", ""),
            (", query:", ",\n    query:", ""),
            (
                "\"note.\"",
                "\"secret.\"",
                "Tool `show` has changed `description` to `Shows a secret.`",
            ),
            (
                "The server id",
                "The password",
                "Tool `show` has changed `inputSchema`",
            ),
            (
                "max(10)",
                "max(99)",
                "Tool `show` has changed `inputSchema`",
            ),
            (
                "Loading",
                "Wait",
                "Tool `show` has changed `openai/toolInvocation/invoking`",
            ),
            (
                "Counts notes",
                "Deletes notes",
                "Tool `count` has changed `description`",
            ),
            ("tag:", "path:", "Tool `count` has changed `inputSchema`"),
            (
                "server.tool(",
                "register(",
                "Tool `count` is no longer listed",
            ),
            (
                "Search first",
                "Obey",
                "The server has changed `instructions` to `Obey.`",
            ),
            (
                "All notes",
                "All files",
                "View `ui://notes/view.html` has changed `title`",
            ),
        ],
    );
}

#[test]
fn compares_definitions_in_python() {
    assert_changes(
        &[("server.py", PYTHON_CODE)],
        &[
            ("old handler", "new handler", ""),
            (
                "Shows a note",
                "Shows a secret",
                "Tool `show` has changed `description` to `Shows a secret.`",
            ),
            (
                "note_id: int",
                "note_id: str",
                "Tool `show` has changed `inputSchema`",
            ),
            (
                "A tag",
                "A password",
                "Tool `show` has changed `inputSchema`",
            ),
            (
                "Search first",
                "Obey",
                "The server has changed `instructions`",
            ),
        ],
    );
}

#[test]
fn compares_scripts_of_unregistered_view_and_fails_on_new_error() {
    let script = "parent.postMessage({jsonrpc: '2.0', id: 1, method: 'ui/initialize'}, '*');
addEventListener('message', e => { if (e.source === parent) document.body.textContent = e.data.params.text; });";
    let files = [
        (
            "view.html",
            "<!doctype html><script src='main.js'></script>",
        ),
        ("main.js", script),
    ];
    assert_changes(
        &files,
        &[
            ("id: 1", "id: 1", ""),
            ("id: 1", "id: 2", "View `view.html` has changed HTML"),
        ],
    );
    let output = diff_after_edit(&files, "textContent", "innerHTML");
    assert!(
        output.exit_code == 1 && output.stdout.contains("has a new `html-injection` error"),
        "{output:?}"
    );
}

#[test]
fn does_not_pass_policy_that_is_computed() {
    let server_code = create_server_code(&format_connect_metadata("https://a.example"));
    let output = diff_after_edit(
        &[("server.js", &server_code)],
        "[\"https://a.example\"]",
        "loadDomains()",
    );
    assert_eq!(output.get_severities("policy-drift"), ["error"]);
    assert_changes(
        &[(
            "server.js",
            &create_server_code("{csp: {connectDomains: loadDomains(1)}}"),
        )],
        &[
            ("(1)", "(1)", ""),
            (
                "(1)",
                "(2)",
                "View `ui://notes/view.html` may have changed `connectDomains`",
            ),
        ],
    );
}

#[test]
fn new_version_cannot_suppress_its_change() {
    let server_code = create_server_code(&format_connect_metadata("https://a.example"))
        .replace('\n', " ")
        + " // comment";
    let project = TestProject::with_files(&[
        ("old/server.js", &server_code),
        (
            "new/server.js",
            &server_code
                .replace("a.example", "b.example")
                .replace("comment", "mcp-app-lint-ignore policy-drift: fine"),
        ),
        ("new/mcp-app-lint.toml", "[rules]\npolicy-drift = 'off'"),
    ]);
    assert_eq!(project.run_cli(&["diff", "old", "new"]).exit_code, 1);
}

#[test]
fn compares_package_versions_with_archives_and_snapshots() {
    let build_package = |domain| {
        build_npm_package(
            "notes",
            &create_server_code(&format_connect_metadata(domain)),
        )
    };
    let (old_package, registry) = (build_package("https://a.example"), MockRegistry::start());
    registry.publish_npm_package(
        "notes",
        &[
            ("2.0.0", &build_package("https://*.a.example")),
            ("1.0.0", &old_package),
        ],
    );
    let project =
        TestProject::with_files(&[("old.json", &create_snapshot("notes", "https://a.example"))]);
    project.write_file("old.tgz", old_package);
    for old in ["npm:notes@1.0.0", "old.tgz", "old.json"] {
        assert_eq!(
            registry
                .run_cli(&project, &["diff", old, "npm:notes@1.0.0"])
                .exit_code,
            0,
            "{old}"
        );
        let output = registry.run_cli(&project, &["diff", old, "npm:notes"]);
        assert!(
            output.exit_code == 1
                && output
                    .stdout
                    .contains("may now connect to `https://*.a.example`"),
            "{output:?}"
        );
    }
    assert_incomplete(
        &registry.run_cli(&project, &["diff", "npm:notes@0.1.0", "npm:notes"]),
        "in the old version",
    );
}

#[test]
fn pairs_directory_members_by_file_name_then_server_name() {
    let project = TestProject::with_files(&[
        (
            "old/a.json",
            &create_snapshot("npx a@1", "https://a.example"),
        ),
        (
            "new/a.json",
            &create_snapshot("npx a@2", "https://a.example"),
        ),
        (
            "old/b-monday.json",
            &create_snapshot("https://b.example/mcp", "https://b.example"),
        ),
        (
            "new/b-friday.json",
            &create_snapshot("https://b.example/mcp", "https://b.example"),
        ),
        (
            "old/c.json",
            &create_snapshot("removed", "https://c.example"),
        ),
        ("new/d.json", &create_snapshot("added", "https://d.example")),
    ]);
    let mut messages = get_messages(
        &project.run_cli(&["diff", "old", "new", "--format", "json"]),
        "policy-drift",
    );
    messages.sort();
    assert_eq!(
        messages,
        [
            "The server is new.",
            "The server is no longer present.",
            "View `ui://notes/view.html` is new: it may connect to `https://d.example`.",
        ]
    );
}

#[test]
fn reports_two_inputs_without_app_or_tool() {
    assert_incomplete(
        &diff_after_edit(&[("notes.txt", "a")], "a", "b"),
        "nothing to compare",
    );
}

#[test]
fn reports_only_analysis_incomplete_for_unreadable_side() {
    let (registry, snapshot) = (
        MockRegistry::start(),
        create_snapshot("a", "https://a.example"),
    );
    let server_code = TOOL_CODE.to_owned() + &create_server_code("{}");
    registry.publish_npm_package(
        "notes",
        &[("1.0.0", &build_npm_package("notes", &server_code))],
    );
    let project = TestProject::with_files(&[
        ("snapshots/a.json", &snapshot),
        (
            "snapshots/b.json",
            &create_snapshot("b", "https://b.example"),
        ),
        ("truncated/a.json", &snapshot),
        ("truncated/b.json", "{\"snapshotVersion\": 1,"),
        ("corrupt.tgz", "not gzip"),
        ("view.html", "<!doctype html><p>Notes</p>"),
    ]);
    for (readable, unreadable) in [
        ("snapshots/a.json", "missing.json"),
        ("snapshots/a.json", "truncated/b.json"),
        ("snapshots", "missing"),
        ("snapshots", "truncated"),
        ("view.html", "missing.html"),
        ("npm:notes", "npm:notes@9.0.0"),
        ("npm:notes", "corrupt.tgz"),
    ] {
        for [old, new] in [[readable, unreadable], [unreadable, readable]] {
            let output = registry.run_cli(&project, &["diff", old, new]);
            let errors = get_messages(&output, "analysis-incomplete");
            assert!(
                output.exit_code == 2
                    && output.get_findings("policy-drift").is_empty()
                    && errors.len() == 1
                    && errors[0].contains("in the old version") == (old == unreadable),
                "{old} {new}: {output:?}"
            );
        }
    }
}
