//! The definitions in `rules/frameworks/`.

use super::*;

const WILDCARD_CSP: &str = "{connectDomains: ['*']}";
const COMPONENT: &str = "export default function View() { return <p />; }\n$LISTENER";

/// Asserts that `files` declare the one view `expected_app`, with its policy in the first file.
fn assert_single_view(files: &[(&str, &str)], expected_app: &str) -> CommandOutput {
    let first_text = files[0].1.replace("$CSP", WILDCARD_CSP);
    let output = check_project(&[&[(files[0].0, &*first_text)], &files[1..]].concat());
    assert_eq!(describe_apps(&output), [format!("{expected_app} [*]")]);
    assert_eq!(
        get_locations(&output, "broad-connect-domain"),
        [format!("{}:2", files[0].0)]
    );
    for rule in [
        "analysis-incomplete",
        "misplaced-metadata",
        "invalid-metadata",
        "unread-policy",
    ] {
        assert_eq!(get_locations(&output, rule), [""; 0], "{rule}");
    }
    output
}

#[test]
fn reads_skybridge_views() {
    let server = "import {McpServer} from 'skybridge/server';
        server.registerTool({name: 'show', inputSchema: {}, view: {component: 'map', csp: {...$CSP, redirectDomains: []}}}, handler);";
    let output = assert_single_view(
        &[
            ("src/server.ts", server),
            ("vite.config.ts", "skybridge({viewsDir: 'ui'})"),
            ("ui/map/index.tsx", COMPONENT),
        ],
        "ui://views/ext-apps/map.html ui/map/index.tsx",
    );
    assert_eq!(
        get_missing_origin_check_locations(&output),
        ["ui/map/index.tsx:2"]
    );
    assert_eq!(
        check_project(&[("src/server.ts", &server.replace("$CSP", "{}"))]).exit_code,
        2
    );

    let server = "import {McpServer} from 'skybridge/server';
        server.registerWidget('map', {_meta: {ui: {csp: $CSP}}}, {inputSchema: {}}, handler);";
    assert_single_view(
        &[
            ("server/src/index.ts", server),
            ("server/package.json", "{}"),
            ("web/src/widgets/map.tsx", COMPONENT),
        ],
        "ui://widgets/ext-apps/map.html web/src/widgets/map.tsx",
    );
}

#[test]
fn reads_mcp_use_views() {
    let widget = "import {useWidget} from 'mcp-use/react';
        export const widgetMetadata = {metadata: {csp: $CSP}};";
    let files = [
        ("resources/map/widget.tsx", widget),
        ("resources/map/pin.tsx", ""),
    ];
    assert_single_view(&files, "ui://widget/map.html resources/map/widget.tsx");

    let server = "import {MCPServer} from 'mcp-use';
        server.tool({name: 'show', view: {name: 'map', csp: $CSP}}, handler);";
    let files = [
        ("index.ts", server),
        ("package.json", r#"{"dependencies": {"mcp-use": "^2.3.0"}}"#),
        ("views/map/view.tsx", COMPONENT),
        ("resources/other.tsx", ""),
    ];
    assert_single_view(&files, "ui://views/map.html views/map/view.tsx");
}

#[test]
fn reads_xmcp_tools_and_applies_added_domain() {
    let tool = "import type {ToolMetadata} from 'xmcp';
        export const metadata = {name: 'show', _meta: {ui: {csp: $CSP}}};
        import 'https://esm.sh/a';
        import 'https://cdn.example.com/a';
        export default ({body}) => <p dangerouslySetInnerHTML={{__html: body}} />;";
    let files = [
        ("src/tools/map.tsx", tool),
        ("src/tools/plain.ts", "export default () => 'a';"),
    ];
    let output = assert_single_view(&files, "ui://app/show.html src/tools/map.tsx");
    assert_eq!(
        get_locations(&output, "undeclared-origin"),
        ["src/tools/map.tsx:4"]
    );
    assert_eq!(
        get_locations(&output, "html-injection"),
        ["src/tools/map.tsx:5"]
    );
}

#[test]
fn reads_sunpeak_resources() {
    let resource = "import {useToolData} from 'sunpeak';
        export const resource = {mimeType: '$MIME', _meta: {ui: {csp: $CSP}}};";
    let tool = "export const tool = {resource: 'map', _meta: {ui: {visibility: ['apps']}}};";
    let files = [
        ("src/resources/map/map.tsx", resource),
        ("src/resources/map/pin.tsx", ""),
        ("src/tools/show.ts", tool),
    ];
    let output = assert_single_view(&files, "ui://map src/resources/map/map.tsx");
    assert_eq!(
        get_locations(&output, "invalid-visibility"),
        ["src/tools/show.ts:1"]
    );
}

#[test]
fn reads_frontmcp_templates() {
    let component =
        "export const Map = ({output}) => <p dangerouslySetInnerHTML={{__html: output.a}} />;";
    let cases = [
        (
            "{file: 'apps/demo/src/map.tsx', exportName: 'Map'}",
            "src/map.tsx",
            1,
        ),
        ("Map", "src/map.tsx", 1),
        (
            "(context) => `<p>${context.output.a}</p>`",
            "src/tool.ts",
            2,
        ),
    ];
    for (template, path, line) in cases {
        let tool = format!(
            "import {{Tool}} from '@frontmcp/sdk'; import {{Map}} from './map';
            @Tool({{name: 'show', inputSchema: {{}}, ui: {{template: {template}, csp: $CSP}}}}) export default class Show {{}}"
        );
        let files = [("src/tool.ts", &*tool), ("src/map.tsx", component)];
        let output = assert_single_view(&files, &format!("ui://widget/show.html {path}"));
        assert_eq!(
            get_locations(&output, "html-injection"),
            [format!("{path}:{line}")]
        );
    }
}

#[test]
fn reads_mastra_app_resources() {
    let server = "import {MCPServer} from '@mastra/mcp'; const uri = 'ui://t/view';
        new MCPServer({appResources: {[uri]: {htmlPath: './ui/map.html', meta: {csp: $CSP}}}});";
    assert_single_view(
        &[("src/server.ts", server), ("ui/map.html", "<p>")],
        "ui://t/view ui/map.html",
    );
}

#[test]
fn reads_prefab_tools() {
    let server = "from prefab_ui.app import PrefabApp\n@mcp.tool(app=PrefabAppConfig(csp=ResourceCSP(connect_domains=['*'])))\ndef show(): pass\n@mcp.tool\ndef add() -> int: pass\n";
    assert_single_view(
        &[("server.py", server)],
        "ui://prefab/tool/show/renderer.html server.py",
    );
    let output = check_project(&[(
        "server.py",
        "from prefab_ui.app import PrefabApp\n@mcp.tool\ndef show() -> PrefabApp:\n  pass\n",
    )]);
    assert_eq!(
        describe_apps(&output),
        ["ui://prefab/tool/show/renderer.html server.py []"]
    );
}

#[test]
fn reads_mcp_ui_metadata() {
    for options in [
        "metadata: {ui: {csp: $CSP}}",
        "metadata: {ui: {}}, resourceProps: {_meta: {ui: {csp: $CSP}}}",
    ] {
        let server = format!(
            "const view = createUIResource({{uri: 'ui://t/view', content: {{type: 'rawHtml', htmlString: '<p>a</p>'}},
            {options}}});
            registerAppResource(server, 'v', view.resource.uri, {{}}, async () => ({{contents: [view.resource]}}));"
        );
        assert_single_view(&[("server.js", &server)], "ui://t/view server.js");
    }
}

#[test]
fn reports_view_options_from_dependency_as_unread() {
    let server = "import 'skybridge/server'; import {view} from 'shared-views';
        server.registerTool({name: 'show', view: view}, handler);";
    let output = check_project(&[("server.ts", server), ("other.html", &build_view())]);
    assert!(get_locations(&output, "unread-policy").contains(&"server.ts:2".to_owned()));
}

#[test]
fn follows_tool_data_from_framework_hooks() {
    let cases = [
        (
            "skybridge/web",
            "generateHelpers",
            "().useToolInfo().output.a",
            1,
        ),
        ("skybridge/web", "useCallTool", "('a').data.a", 1),
        ("mcp-use/react", "useWidget", "().props.a", 1),
        ("mcp-use/react", "useWidget", "().theme", 0),
        ("mcp-use/react", "useToolContext", "().toolOutput.a", 1),
        ("sunpeak", "useToolData", "().input.a", 1),
        ("@frontmcp/ui/react", "useStructuredContent", "().a", 1),
        ("@frontmcp/ui/react", "useCallTool", "('a')[1].data.a", 1),
    ];
    for (package, hook, access, expected_count) in cases {
        let script = format!(
            "import {{{hook}}} from '{package}'; document.body.innerHTML = {hook}{access};"
        );
        let output = create_project(&[("view.js", &script)]).run_check(&["view.js"]);
        assert_eq!(
            output.get_findings("html-injection").len(),
            expected_count,
            "{script}"
        );
    }
}
