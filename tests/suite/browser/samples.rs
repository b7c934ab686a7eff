use serde_json::{Value, json};

use super::{build_view, create_project, get_run, list_strings, run_browser_check};
use crate::support::TestProject;

fn list_injected_fields(run: &Value) -> Vec<&str> {
    let mut fields = list_strings(&run["injections"], "field");
    fields.sort_unstable();
    fields.dedup();
    fields
}

#[test]
fn sample_is_inferred_from_the_fields_that_the_view_reads() {
    let nested = "if (data.error) return void (root.innerHTML = data.error);\n\
        const rows = Array.isArray(data.rows) ? data.rows.slice(0, 9) : [];\n\
        root.innerHTML = rows.map((row) => row.price.toFixed(2) + row.owner.name.trim()).join('');\n\
        for (const { label } of data.tags) root.insertAdjacentHTML('beforeend', label);";
    let cases = [
        ("nested.html", nested),
        (
            "json.html",
            "root.innerHTML = Object.assign({}, JSON.parse(result.content[0].text)).pages[0].title;",
        ),
        ("text.html", "root.innerHTML = result.content[0].text;"),
    ];
    let output = run_browser_check(&create_project(&cases), &cases.map(|it| it.0));
    assert_eq!(
        list_injected_fields(&get_run(&output, "nested.html")),
        [
            "structuredContent.error",
            "structuredContent.rows[].owner.name",
            "structuredContent.tags[].label"
        ]
    );
    assert_eq!(
        list_injected_fields(&get_run(&output, "json.html")),
        ["structuredContent.pages[].title"]
    );
    assert_eq!(
        list_injected_fields(&get_run(&output, "text.html")),
        ["content[0].text"]
    );
}

#[test]
fn snapshot_supplies_a_recorded_result_or_a_schema() {
    let view = build_view(
        "if (data.kind === 'card' && typeof data.size === 'number') root.innerHTML = data.cards[0];",
    );
    let schema = json!({
        "type": "object",
        "properties": {"kind": {"enum": ["card"]}, "size": {"type": ["null", "integer"]}, "cards": {"$ref": "#/$defs/cards"}},
        "$defs": {"cards": {"type": "array", "items": {"type": "string"}}},
    });
    let create_tool = |name: &str| json!({"name": name, "_meta": {"ui": {"resourceUri": format!("ui://{name}")}}});
    let mut schema_tool = create_tool("schema");
    schema_tool["outputSchema"] = schema;
    let create_read = |uri: &str| json!({"method": "resources/read", "name": uri, "result": {"contents": [{"uri": uri, "mimeType": "text/html;profile=mcp-app", "text": view}]}});
    let snapshot = json!({"snapshotVersion": 1, "exchanges": [
        {"method": "initialize", "result": {"protocolVersion": "2025-11-25", "capabilities": {}}},
        {"method": "tools/list", "result": {"tools": [schema_tool, create_tool("call")]}},
        create_read("ui://schema"),
        create_read("ui://call"),
        {"method": "tools/call", "name": "call", "result": {"content": [], "structuredContent": {"kind": "card", "size": 2, "cards": ["Ace"]}}},
    ]});
    let project = TestProject::with_files(&[("snapshot.json", &snapshot.to_string())]);
    let output = run_browser_check(&project, &["snapshot.json", "--no-browser-sandbox"]);
    for name in ["schema", "call"] {
        let run = get_run(&output, &format!("ui://{name}"));
        assert_eq!(run["sample"], name);
        assert_eq!(list_injected_fields(&run), ["structuredContent.cards[]"]);
    }
}

#[test]
fn invalid_tool_result_is_a_usage_error() {
    let project = create_project(&[("view.html", "")]);
    for (text, expected) in [
        ("{", "not valid JSON"),
        ("[]", "not a `tools/call` result"),
        (r#"{"content": 1}"#, "not an array"),
    ] {
        project.write_file("result.json", text);
        let output = run_browser_check(&project, &["view.html", "--tool-result", "result.json"]);
        assert_eq!(output.exit_code, 2);
        assert!(output.stderr.contains(expected), "{output:?}");
    }
}
