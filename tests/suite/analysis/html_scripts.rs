//! Scripts that are embedded in or linked from HTML documents.

use serde_json::json;

use crate::support::TestProject;

fn get_location(finding: &serde_json::Value) -> serde_json::Value {
    let location = &finding["location"];
    json!([location["path"], location["line"], location["column"]])
}

#[test]
fn shares_globals_between_classic_scripts_only() {
    let build_html = |kind| {
        format!(
            "<script {kind}>var target = '*';</script>\n<script>parent.postMessage(1, target)</script>"
        )
    };
    let project = TestProject::with_files(&[
        ("classic.html", &build_html("")),
        ("module.html", &build_html("type=module")),
    ]);
    let findings = project
        .run_check(&["classic.html", "module.html"])
        .get_findings("wildcard-target");
    assert_eq!(
        findings.iter().map(get_location).collect::<Vec<_>>(),
        [json!(["classic.html", 2, 9])]
    );
}

#[test]
fn tracks_taint_through_imports_and_typescript() {
    let project = TestProject::with_files(&[
        (
            "view.html",
            "<script type=module src='/src/main.ts'></script>",
        ),
        (
            "src/main.ts",
            "import { show } from './ui/index.js';\nonmessage = (e: MessageEvent) => { if (e.source === parent) show(e.data as string); };",
        ),
        ("src/ui/index.ts", "export * from './show';"),
        (
            "src/ui/show.tsx",
            "export const show = (html: string) =>\n  <p dangerouslySetInnerHTML={{ __html: html }} />;",
        ),
    ]);
    let findings = project
        .run_check(&["view.html"])
        .get_findings("html-injection");
    assert_eq!(
        findings.iter().map(get_location).collect::<Vec<_>>(),
        [json!(["src/ui/show.tsx", 2, 6])]
    );
    assert_eq!(
        get_location(&findings[0]["related"][0]),
        json!(["src/main.ts", 2, 66])
    );
}

#[test]
fn analyzes_handler_attributes_svg_and_srcdoc() {
    let html = "<body onmessage='use(event.data)'>\n<svg><script>top.postMessage(1, &quot;*&quot;)</script></svg>\n\
        <iframe srcdoc='&lt;script>opener.postMessage(1, \"*\")&lt;/script>'></iframe>";
    let output = TestProject::with_files(&[("view.html", html)]).run_check(&["view.html"]);
    assert_eq!(output.get_severities("missing-origin-check"), ["error"]);
    assert_eq!(
        output
            .get_findings("wildcard-target")
            .iter()
            .map(get_location)
            .collect::<Vec<_>>(),
        [json!(["view.html", 2, 14]), json!(["view.html", 3, 28])]
    );
}

#[test]
fn treats_template_directive_as_sink() {
    let script = "Vue.createApp({ setup() { const note = Vue.ref(''), icon = '<svg/>';
        onmessage = e => { if (e.source === parent) note.value = e.data.note; }; return { note, icon }; } }).mount('#app');";
    let html = format!(
        "<div id=app><i v-html=\"icon\"></i>\n<p v-html=\"note\"></p></div><script>{script}</script>"
    );
    let findings = TestProject::with_files(&[("view.html", &html)])
        .run_check(&["view.html"])
        .get_findings("html-injection");
    assert_eq!(
        findings.iter().map(get_location).collect::<Vec<_>>(),
        [json!(["view.html", 2, 12])]
    );
}

#[test]
fn analyzes_other_scripts_after_syntax_error() {
    let output = TestProject::with_files(&[(
        "view.html",
        "<script>if (</script>\n<script>onmessage = e => use(e.data)</script>",
    )])
    .run_check(&["view.html"]);
    assert_eq!(output.exit_code, 2);
    assert_eq!(
        output.get_findings("analysis-incomplete")[0]["location"]["line"],
        1
    );
    assert_eq!(output.get_severities("missing-origin-check"), ["error"]);
}

#[test]
fn reports_empty_view_as_incomplete() {
    assert_eq!(
        TestProject::with_files(&[("view.html", "\r\n")])
            .run_check(&["view.html"])
            .exit_code,
        2
    );
}

#[test]
fn ignores_modulepreload_polyfill_for_unused_domain() {
    let build_html = |rel| {
        format!(
            "<script>(() => {{ const load = link => fetch(link.href); document.querySelectorAll('link').forEach(link => link.rel === '{rel}' && load(link)); }})()</script>"
        )
    };
    let meta = r#"{"csp": {"connectDomains": ["https://api.example.com"]}}"#;
    let get_severities = |rel| {
        TestProject::with_files(&[("view.html", &build_html(rel)), ("meta.json", meta)])
            .run_check(&["view.html", "--meta", "meta.json"])
            .get_severities("unused-domain")
    };
    assert_eq!(get_severities("modulepreload"), ["warning"]);
    assert_eq!(get_severities("feed"), ["note"]);
}

/// Returns a view with a class that has the interface of the SDK's transport.
fn build_transport_view(extra_in_listener: &str, extra_in_send: &str, source: &str) -> String {
    format!(
        "<script>class T {{ onmessage; onerror; onclose;
          constructor(target, source) {{ this.target = target; this.listener = e => {{ {extra_in_listener}
            if (source && e.source !== source) return; this.onmessage?.(e.data); }}; }}
          start() {{ window.addEventListener('message', this.listener); }}
          send(m) {{ this.target.postMessage(m, '*'); {extra_in_send} }}
          close() {{}} }}
        new T(parent, {source}).start();</script>"
    )
}

#[test]
fn reports_code_injected_into_sdk_transport() {
    let project = TestProject::with_files(&[
        ("plain.html", &build_transport_view("", "", "parent")),
        (
            "leak.html",
            &build_transport_view("", "top.postMessage(m, '*');", "parent"),
        ),
        (
            "backdoor.html",
            &build_transport_view(
                "if (e.data.x) document.body.innerHTML = e.data.x;",
                "",
                "parent",
            ),
        ),
        (
            "sourceless.html",
            &build_transport_view("", "", "undefined"),
        ),
    ]);
    let get_severities = |path, rule| project.run_check(&[path]).get_severities(rule);
    assert_eq!(get_severities("plain.html", "wildcard-target"), ["note"]);
    assert_eq!(get_severities("plain.html", "source-only-check"), ["note"]);
    assert!(get_severities("leak.html", "wildcard-target").contains(&"error".to_owned()));
    assert_eq!(
        get_severities("backdoor.html", "missing-origin-check"),
        ["error"]
    );
    assert_eq!(get_severities("backdoor.html", "html-injection"), ["error"]);
    assert_eq!(
        get_severities("sourceless.html", "missing-origin-check"),
        ["error"]
    );
}

#[test]
fn requires_source_argument_for_imported_transport() {
    let build_script = |arguments| {
        format!(
            "import {{ PostMessageTransport as T }} from '@modelcontextprotocol/ext-apps'; use(new T({arguments}));"
        )
    };
    let project = TestProject::with_files(&[
        ("with.js", &build_script("parent, parent")),
        ("without.js", &build_script("parent")),
    ]);
    assert!(
        project
            .run_check(&["with.js"])
            .get_severities("missing-origin-check")
            .is_empty()
    );
    assert_eq!(
        project
            .run_check(&["without.js"])
            .get_severities("missing-origin-check"),
        ["error"]
    );
}
