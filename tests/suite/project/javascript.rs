//! Extraction of view registrations from JavaScript and TypeScript servers.

use super::*;

#[test]
fn pairs_views_with_policies_in_registration_loop() {
    let server = r#"
        import { registerAppResource, RESOURCE_MIME_TYPE } from "@modelcontextprotocol/ext-apps/server";
        import fs from "node:fs/promises";
        import path from "node:path";
        import { VIEWS } from "./views.js";
        const BASE = { prefersBorder: true };
        function add(name: string, domains: string[]) {
          const uri = `ui://t/${name}`;
          registerAppResource(server, name, uri, {}, async () => {
            const text = await fs.readFile(path.join(import.meta.dirname, "..", "ui", `${name}.html`), "utf8");
            return { contents: [{ uri, mimeType: RESOURCE_MIME_TYPE, text, _meta: { ui: { ...BASE, csp: { connectDomains: [...domains] } } } }] };
          });
        }
        for (const [name, domains] of Object.entries(VIEWS)) add(name, domains);"#;
    let views =
        r#"export const VIEWS = { a: ["https://a.example"], b: ["https://b.example"] } as const;"#;
    let output = check_project(&[
        ("src/server.ts", server),
        ("src/views.ts", views),
        ("ui/a.html", "<p>"),
        ("ui/b.html", "<p>"),
    ]);
    assert_eq!(
        describe_apps(&output),
        [
            "ui://t/a ui/a.html [https://a.example]",
            "ui://t/b ui/b.html [https://b.example]"
        ]
    );
}

#[test]
fn extracts_registration_from_minified_bundle() {
    let bundle = r#"var L="$MIME",u="ui://t/view";function G(e,t,n,r,i){e.registerResource(t,n,{mimeType:L,...r},i)}function j(e,t,n,r){e.registerTool(t,{...n},r)}
        G(s,u,u,{},async()=>({contents:[{uri:u,mimeType:L,text:"<p>a</p>",_meta:{ui:{csp:{connectDomains:["*"]}}}}]}));
        j(s,"show",{inputSchema:{},_meta:{ui:{resourceUri:u,visibility:["apps"]}}},async()=>({}));"#;
    let output = check_project(&[("server.js", bundle)]);
    assert_eq!(describe_apps(&output), ["ui://t/view server.js [*]"]);
    assert_eq!(
        get_locations(&output, "invalid-visibility"),
        ["server.js:3"]
    );
}

#[test]
fn resolves_compiled_commonjs() {
    let server = r#"
        const path_1 = __importDefault(require("path")), fs = __importStar(require("fs")), c = require("./constants");
        exports.FILE = void 0;
        exports.FILE = "view.html";
        server.resource("v", c.URI, async (uri) => ({ contents: [{ uri: uri.href, mimeType: "$MIME", _meta: require("./meta.json"),
          text: (0, fs.readFileSync)(path_1.default.join(__dirname, exports.FILE), "utf8") }] }));"#;
    let meta = r#"{"ui": {"csp": {"connectDomains": ["*"]}}}"#;
    let output = check_project(&[
        ("server.js", server),
        ("constants.js", "exports.URI = 'ui://t/view';"),
        ("meta.json", meta),
        ("view.html", "<p>"),
    ]);
    assert_eq!(describe_apps(&output), ["ui://t/view view.html [*]"]);
    assert_eq!(
        get_locations(&output, "broad-connect-domain"),
        ["meta.json:1"]
    );
}

#[test]
fn splits_read_handler_by_uri() {
    let map_lookup_server = r#"
        const widgets = [
          { templateUri: "ui://t/a", html: "<p>a</p>", domain: "https://a.example" },
          { templateUri: "ui://t/b", html: "<p>b</p>", domain: "https://b.example" }];
        const byUri = new Map();
        widgets.forEach((widget) => byUri.set(widget.templateUri, widget));
        const meta = (widget) => ({ "openai/widgetCSP": { connect_domains: [widget.domain] } });
        server.setRequestHandler(ReadResourceRequestSchema, async (request) => {
          const widget = byUri.get(request.params.uri);
          return { contents: [{ uri: request.params.uri, mimeType: "text/html+skybridge", text: widget.html, _meta: meta(widget) }] };
        });"#;
    assert_eq!(
        describe_apps(&check_project(&[("s.js", map_lookup_server)])),
        [
            "ui://t/a s.js [https://a.example]",
            "ui://t/b s.js [https://b.example]"
        ]
    );
    let branching_server = r#"
        const PAGES = { "ui://t/b": "<p>b</p>", "ui://t/c": "<p>c</p>" };
        server.setRequestHandler(ReadResourceRequestSchema, async ({ params: { uri } }) => {
          if (uri === "file://readme") return { contents: [{ uri, mimeType: "text/plain", text: "<b>c</b>" }] };
          if (uri === "ui://t/a") return { contents: [{ uri, mimeType: "$MIME", text: "<p>a</p>" }] };
          return { contents: [{ uri, mimeType: "$MIME", text: PAGES[uri] }] };
        });"#;
    assert_eq!(
        describe_apps(&check_project(&[("s.js", branching_server)])),
        ["ui://t/a s.js []", "ui://t/b s.js []", "ui://t/c s.js []"]
    );
}

#[test]
fn preserves_locations_of_html_fragments() {
    let server = build_registration(
        "text: ['<!doctype html>', head(process.env.TITLE), `<script>${SCRIPT}</script>`].join('\\n')",
    );
    let parts = "export const head = (title) => `<title>${title}</title>`;\nexport const SCRIPT = `let a = \\`\\n\\`;\n$LISTENER`;";
    let output = check_project(&[
        (
            "server.js",
            &format!("import {{head, SCRIPT}} from './parts.js';{server}"),
        ),
        ("parts.js", parts),
    ]);
    assert_eq!(get_missing_origin_check_locations(&output), ["parts.js:3"]);
    assert_eq!(get_analysis_errors(&output), [""; 0]);
}

#[test]
fn evaluates_script_insertion_by_replace() {
    let splices = [
        "shell.replace('<!--APP-->', `<script>${code}</script>`)",
        "shell.replace(/<!--\\w+-->/, () => '<script>' + code.replace(/<\\/script/gi, '<\\\\/script') + '</script>')",
        "shell.replace(/(<!--APP-->)/, `$1<script>${code}</script>`)",
    ];
    for splice in splices {
        let server = format!(
            "import shell from './shell.html'; const code = readFileSync('app.js', 'utf8');{}",
            build_registration(&format!("text: {splice}"))
        );
        let output = check_project(&[
            ("server.js", &server),
            ("shell.html", "<p>a</p><!--APP-->"),
            ("app.js", "\n$LISTENER"),
        ]);
        assert_eq!(
            get_missing_origin_check_locations(&output),
            ["app.js:2"],
            "{splice}"
        );
    }
}

#[test]
fn finds_html_file_through_unknown_calls() {
    let contents = [
        "text: Handlebars.compile(readFileSync('pages/one.html'))({})",
        "text: await assets.load('one.html')",
        "blob: Buffer.from(readFileSync('pages/one.html')).toString('base64')",
    ];
    for content in contents {
        let output = check_project(&[
            ("server.js", &build_registration(content)),
            ("pages/one.html", "<script>\n$LISTENER</script>"),
        ]);
        assert_eq!(
            get_missing_origin_check_locations(&output),
            ["pages/one.html:2"],
            "{content}"
        );
        assert_eq!(get_analysis_errors(&output), [""; 0]);
    }
}

#[test]
fn reports_dynamic_html_as_incomplete() {
    let output = check_project(&[(
        "server.js",
        &build_registration("text: await download(), _meta: {ui: {csp: {connectDomains: ['*']}}}"),
    )]);
    assert_eq!(output.exit_code, 2);
    assert!(get_analysis_errors(&output)[0].contains("only known at run time"));
    assert_eq!(output.get_severities("broad-connect-domain"), ["error"]);
}

#[test]
fn reports_html_over_fragment_limit_as_incomplete() {
    let concatenations: String = (0..40)
        .map(|n| format!("const a{} = a{n} + a{n};", n + 1))
        .collect();
    let output = check_project(&[(
        "s.js",
        &format!(
            "const a0 = '<p>a</p>';{concatenations}{}",
            build_registration("text: a40")
        ),
    )]);
    assert!(
        get_analysis_errors(&output)[0].contains("exceeded the step budget"),
        "{output:?}"
    );
}

#[test]
fn reads_metadata_from_parsed_json_file() {
    let output = check_project(&[
        (
            "server.js",
            &build_registration(
                "text: '<p>a</p>', _meta: {ui: JSON.parse(readFileSync('ui.json', 'utf8'))}",
            ),
        ),
        ("ui.json", "{\"csp\": {\"connectDomains\": [\n\"*\"]}}"),
    ]);
    assert_eq!(
        get_locations(&output, "broad-connect-domain"),
        ["ui.json:2"]
    );
}

#[test]
fn reports_registration_errors() {
    let server = r#"
        server.registerResource("v", "ui://t/view", { _meta: { ui: { csp: { connectDomains: ["https://a.example"] } } } },
          async (uri) => ({ contents: [{ uri: uri.href, mimeType: "text/html", text: "<p>a</p>" }] }));
        server.registerResource("docs", "docs://page", { mimeType: "text/html" }, async () => ({ contents: [{ text: "<p>b</p>" }] }));
        server.registerTool("show", { meta: { ui: { resourceUri: "ui://t/view" } } }, handler);"#;
    let output = check_project(&[("s.js", server)]);
    assert_eq!(describe_apps(&output).len(), 1);
    assert_eq!(get_locations(&output, "invalid-resource"), ["s.js:3"]);
    assert_eq!(get_locations(&output, "metadata-mismatch"), ["s.js:3"]);
    assert_eq!(get_locations(&output, "misplaced-metadata"), ["s.js:5"]);
}

#[test]
fn reports_late_binding_for_unregistered_mcp_ui_resource() {
    let resource_creation = "const ui = createUIResource({uri: 'ui://t/view', content: {type: 'rawHtml', htmlString: '<p>a</p>'}});";
    let resource_registration = "registerAppResource(server, 'v', ui.resource.uri, {}, async () => ({contents: [ui.resource]}));";
    for (usage, expected_count) in [
        ("server.tool('a', async () => ({content: [ui]}));", 1),
        (resource_registration, 0),
    ] {
        let output = check_project(&[("s.js", &format!("{resource_creation}{usage}"))]);
        assert_eq!(describe_apps(&output), ["ui://t/view s.js []"]);
        assert_eq!(output.get_findings("late-ui-binding").len(), expected_count);
        assert!(output.get_findings("invalid-resource").is_empty());
    }
}

#[test]
fn requires_context_specific_escaping_of_tool_arguments() {
    let cases = [
        ("<h1>${name}</h1><p>${esc(name)} ${name}</p>", 2),
        ("<h1>${esc(name)}</h1>", 0),
        ("<h1 title=\"${esc(name)}\">a</h1>", 1),
        ("<h1>${count}</h1>", 0),
        ("<h1>${process.env.NAME}</h1>", 0),
    ];
    for (markup, expected) in cases {
        let server = format!(
            r#"const esc = (text) => text.replace(/</g, "&lt;");
            const page = (name, count) => `{markup}`;
            server.registerTool("greet", {{ inputSchema: {{ name: z.string(), count: z.number() }} }}, async (args) => ({{
              content: [{{ type: "resource", resource: {{ uri: "ui://t/view", mimeType: "$MIME", text: page(args.name, args.count) }} }}] }}));"#
        );
        let output = check_project(&[("s.js", &server)]);
        assert_eq!(
            get_locations(&output, "html-injection"),
            vec!["s.js:2"; expected],
            "{markup}"
        );
        assert_eq!(get_locations(&output, "late-ui-binding"), ["s.js:4"]);
    }
}

#[test]
fn resolves_url_that_is_its_own_base() {
    let server = "import { readFileSync } from 'node:fs';
        let url = new URL('./view.html', import.meta.url);
        function restart() { url = new URL('./view.html', url); }
        server.registerResource('view', 'ui://a/view', {}, () => ({ contents: [{
          uri: 'ui://a/view', mimeType: 'text/html;profile=mcp-app', text: readFileSync(url, 'utf8') }] }));";
    let view = "<!doctype html><script>top.postMessage(1, '*')</script>";
    let output =
        TestProject::with_files(&[("server.js", server), ("view.html", view)]).run_check(&["."]);
    assert_eq!(get_locations(&output, "wildcard-target"), ["view.html:1"]);
}
