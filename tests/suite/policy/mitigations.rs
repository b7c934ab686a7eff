//! Blocked loads and denied calls that do not break the view are notes.

use serde_json::json;

use super::check_view;

fn assert_severities(rule: &str, cases: &[(&str, &[&str])]) {
    for (script, expected) in cases {
        let html = format!("<script type=module>{script}</script>");
        let actual = check_view(&html, &json!({}), &[]).get_severities(rule);
        assert_eq!(actual, *expected, "{script:.300}");
    }
}

#[test]
fn development_url_is_a_note() {
    assert_severities("undeclared-origin", &[
        ("if (import.meta.env.DEV) fetch('https://dev.example/a');", &["note"]),
        ("if (import.meta.env.PROD) fetch('https://api.example/a');", &["error"]),
        (
            "const isDev = process.env.NODE_ENV !== 'production';
             const base = isDev ? 'https://dev.example' : 'https://api.example'; fetch(base + '/a');",
            &["error", "note"],
        ),
        (
            "const base = import.meta.env.MODE === 'development' ? 'https://dev.example' : 'https://dev.example';
             fetch(base);",
            &["error"],
        ),
        ("fetch((import.meta.env.API ?? 'http://localhost:3000') + '/a');", &["note"]),
        ("fetch('http://localhost:3000/a');", &["error"]),
        ("fetch(import.meta.env.API ?? 'https://localhost.example/a');", &["error"]),
    ]);
}

#[test]
fn load_that_no_host_runs_is_a_note() {
    assert_severities(
        "undeclared-origin",
        &[
            (
                "if (location.hostname === 'localhost') new WebSocket('ws://localhost:35729');",
                &["note"],
            ),
            ("if (import.meta.hot) fetch('/ping');", &["note"]),
            (
                "if (window.parent === window) fetch('/api/items');",
                &["note"],
            ),
            (
                "if (window.parent !== window) fetch('/api/items');",
                &["error"],
            ),
            (
                "const isDebug = false; if (isDebug) fetch('https://a.example');",
                &["note"],
            ),
            (
                "let isOn = false; onclick = () => { isOn = true; }; setInterval(() => { if (isOn) fetch('https://a.example'); });",
                &["error"],
            ),
        ],
    );
}

#[test]
fn finding_of_any_rule_in_development_branch_is_a_note() {
    assert_severities(
        "wildcard-target",
        &[
            (
                "if (import.meta.env.DEV) top.postMessage(1, '*');",
                &["note"],
            ),
            (
                "if (import.meta.env.DEV) show(); else top.postMessage(1, '*');",
                &["error"],
            ),
            (
                "const isDev = process.env.NODE_ENV !== 'production'; isDev && top.postMessage(1, '*');",
                &["note"],
            ),
            (
                "onload = () => { if (import.meta.env.PROD) return; top.postMessage(1, '*'); };",
                &["note"],
            ),
            (
                "onload = () => { post(); if (import.meta.env.PROD) return; function post() { top.postMessage(1, '*'); } };",
                &["error"],
            ),
            (
                "if (import.meta.env.DEV || isDebug) top.postMessage(1, '*');",
                &["error"],
            ),
            (
                "window.process = { env: { NODE_ENV: 'development' } }; if (process.env.NODE_ENV === 'development') top.postMessage(1, '*');",
                &["error"],
            ),
            (
                "import.meta.env = { DEV: true }; if (import.meta.env.DEV) top.postMessage(1, '*');",
                &["error"],
            ),
            (
                "if (globalThis.process?.env?.NODE_ENV !== 'production') top.postMessage(1, '*');",
                &["error"],
            ),
        ],
    );
}

#[test]
fn load_in_uncalled_bundled_code_is_a_note() {
    let build_bundle = |code: &str| {
        let padding = "Math.min(1,2);".repeat(500);
        format!("function load(){{return fetch('https://api.example/a')}}{code};{padding}")
    };
    assert_severities(
        "undeclared-origin",
        &[
            (
                &build_bundle("var modules={7:exports=>{exports.load=load}}"),
                &["note"],
            ),
            (
                &build_bundle("addEventListener('hashchange',()=>load())"),
                &["warning"],
            ),
            (
                &build_bundle("React.useEffect(()=>{if(id)load()},[id])"),
                &["warning"],
            ),
            (&build_bundle("load()"), &["error"]),
        ],
    );
}

#[test]
fn worker_with_fallback_is_a_note() {
    let build_script = |listener: &str, handler: &str| {
        format!(
            "try {{ const worker = new Worker(URL.createObjectURL(new Blob([code]))); {listener} }} catch (error) {{ {handler} }}"
        )
    };
    let listener = "worker.addEventListener('error', runInline);";
    assert_severities(
        "blocked-by-host",
        &[
            (&build_script(listener, "runInline();"), &["note"]),
            (&build_script("", "runInline();"), &["warning"]),
            (
                &build_script(listener, "console.error(error);"),
                &["warning"],
            ),
            (
                &build_script(listener, "use(new Worker('data:text/javascript,1'));"),
                &["warning", "warning"],
            ),
        ],
    );
}

#[test]
fn copy_with_fallback_is_a_note() {
    let wrapper = "const write = text => navigator.clipboard.writeText(text);
        button.onclick = () => write('a').catch(() => document.execCommand('copy'));";
    assert_severities(
        "undeclared-permission",
        &[
            (wrapper, &["note"]),
            (
                &format!("{wrapper} link.onclick = () => write('b');"),
                &["warning"],
            ),
        ],
    );
    let build_script = |body: &str| {
        format!(
            "function copyLegacy() {{ document.execCommand('copy'); }} button.onclick = async () => {{ {body} }};"
        )
    };
    assert_severities(
        "undeclared-permission",
        &[
            (
                &build_script(
                    "try { await navigator.clipboard.writeText('a'); return; } catch {} copyLegacy();",
                ),
                &["note"],
            ),
            (
                &build_script("navigator.clipboard.writeText('a').then(show).catch(copyLegacy);"),
                &["note"],
            ),
            (
                &build_script("navigator.clipboard.writeText('a').then(show, () => copyLegacy());"),
                &["note"],
            ),
            (
                &build_script("navigator.clipboard.writeText('a').catch(showError);"),
                &["warning"],
            ),
            (
                &build_script(
                    "try { navigator.clipboard.writeText('a'); } catch { copyLegacy(); }",
                ),
                &["warning"],
            ),
            (
                &build_script(
                    "if (navigator.clipboard) navigator.clipboard.writeText('a'); else copyLegacy();",
                ),
                &["warning"],
            ),
        ],
    );
}
