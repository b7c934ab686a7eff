//! Pages that a server or a build script assembles from several parts.

use super::{
    build_registration, check_project, get_analysis_errors, get_missing_origin_check_locations,
};

#[test]
fn checks_every_branch_of_a_template_with_many_conditions() {
    let conditions: String = (0..8)
        .map(|it| format!("${{flags.f{it} ? `k{it}: 1,` : ``}}"))
        .collect();
    let source = format!(
        "import flags from 'flags';\nconst html = `<script>const options = {{ {conditions} }};\n${{flags.last ? `` : `$LISTENER`}}</script>`;\n{}",
        build_registration("text: html")
    );
    let output = check_project(&[("server.js", &source)]);
    assert_eq!(get_analysis_errors(&output), [""; 0]);
    assert_eq!(get_missing_origin_check_locations(&output), ["server.js:3"]);
}

#[test]
fn reports_a_bundle_that_replacement_patterns_corrupt() {
    for (bundle, replacement, is_corrupted) in [
        (r#"a.replace(/b/, "$&");"#, "bundle", true),
        ("a = `b$`;", "bundle", true),
        (r#"a.replace(/b/, "$&");"#, "() => bundle", false),
        (
            r#"a.replace(/b/, "$&");"#,
            r#"bundle.replaceAll("$", "$$$$")"#,
            false,
        ),
        ("a.$$typeof = 1;", "bundle", false),
    ] {
        let source = format!(
            r#"import fs from "node:fs";
const bundle = `<script>${{fs.readFileSync("dist/a.js", "utf8")}}</script>`;
{}"#,
            build_registration(&format!(
                r#"text: '<p>a</p><i id="x">'.replace('<i id="x">', {replacement})"#
            ))
        );
        let output = check_project(&[("server.js", &source), ("dist/a.js", bundle)]);
        let errors = get_analysis_errors(&output);
        let is_reported = errors.iter().any(|it| it.contains("replacement pattern"));
        assert_eq!(is_reported, is_corrupted, "{bundle} {replacement}");
    }
}

#[test]
fn checks_a_bridge_that_is_injected_into_an_unknown_page() {
    let source = format!(
        "const bridge = `<head><script>$LISTENER $HANDSHAKE</script>`;\nexport const serve = page => {}",
        build_registration(r#"text: page.replace("<head>", bridge)"#)
    );
    let output = check_project(&[("server.js", &source)]);
    assert_eq!(get_missing_origin_check_locations(&output), ["server.js:1"]);
    assert_eq!(get_analysis_errors(&output).len(), 1);
}

#[test]
fn pairs_a_page_with_the_module_that_a_build_script_inlines() {
    let server = format!(
        "import {{ html }} from './generated';\n{}",
        build_registration("text: html")
    );
    let output = check_project(&[
        (
            "package.json",
            r#"{"scripts": {"build": "node tools/ui/build-views.mjs"}}"#,
        ),
        (
            "tools/ui/build-views.mjs",
            r#"build({entryPoints: ["src/bridge.ts"]});"#,
        ),
        ("src/bridge.ts", "$LISTENER $HANDSHAKE"),
        ("src/pages/view.html", "<!-- BRIDGE --><p>a</p>"),
        (
            "src/server.ts",
            &server.replace("ui://t/view", "ui://t/view.html"),
        ),
    ]);
    assert_eq!(get_analysis_errors(&output), [""; 0]);
    assert_eq!(
        get_missing_origin_check_locations(&output),
        ["src/bridge.ts:1"]
    );
}

#[test]
fn pairs_a_script_url_on_the_servers_own_origin_with_its_source() {
    let server = format!(
        "const url = new URL('/js/chart.js', process.env.BASE).toString();\n{}",
        build_registration(r#"text: `<p>a</p><script src="${url}"></script>`"#)
    );
    let output = check_project(&[
        ("server.js", &server),
        ("client/chart.ts", "$LISTENER $HANDSHAKE"),
    ]);
    assert_eq!(get_analysis_errors(&output), [""; 0]);
    assert_eq!(
        get_missing_origin_check_locations(&output),
        ["client/chart.ts:1"]
    );
}

#[test]
fn skips_bundled_dependencies_of_a_server_but_not_of_its_view() {
    let padding = format!("var padding = '{}';", "a".repeat(600_000));
    let registration = build_registration("text: html");
    // The syntax error shows that the dependency is not parsed.
    let server = format!(
        "\n// node_modules/a/index.js\n{padding} )\n\n// src/server.ts\nconst html = `<script>$LISTENER</script>`;\n{registration}"
    );
    let output = check_project(&[("dist/server.js", &server)]);
    assert_eq!(
        get_missing_origin_check_locations(&output),
        ["dist/server.js:6"]
    );

    let server = format!(
        "{padding}const html = `<script>\n// node_modules/a/index.js\n$LISTENER\n\n// src/view.ts\n</script>`;\n{registration}"
    );
    let output = check_project(&[("dist/server.js", &server)]);
    assert_eq!(
        get_missing_origin_check_locations(&output),
        ["dist/server.js:3"]
    );
}

#[test]
fn terminates_on_a_url_that_is_extended_recursively() {
    let server = format!(
        "import fs from 'node:fs'; let url = import.meta.url;\nexport const descend = () => {{ url = new URL('./a/', url); }};\n{}",
        build_registration("text: '<script>$LISTENER</script>' + fs.readFileSync(url)")
    );
    let output = check_project(&[("server.js", &server)]);
    assert_eq!(get_missing_origin_check_locations(&output), ["server.js:3"]);
}

#[test]
fn does_not_use_the_pattern_of_replace_as_the_page() {
    let registration = build_registration(r#"text: load().replace("<head>", "<head><meta>")"#);
    let output = check_project(&[(
        "server.js",
        &format!("import load from 'pages';\n{registration}"),
    )]);
    assert_eq!(get_analysis_errors(&output).len(), 1);
}

#[test]
fn checks_a_bridge_beside_a_handler_for_unknown_pages() {
    let source = r#"const bridge = `<script>$LISTENER $HANDSHAKE</script>`;
export const read = (uri, render) => ({contents: [{uri, mimeType: "$MIME", text: render(bridge)}]});"#;
    let output = check_project(&[("server.js", source)]);
    assert_eq!(get_missing_origin_check_locations(&output), ["server.js:1"]);
}

#[test]
fn does_not_guess_the_page_of_a_handler_without_a_uri() {
    let server = r#"export const read = (uri, code) =>
  ({contents: [{uri, mimeType: "$MIME", text: `<p>a</p><script>${code}</script>`}]});"#;
    let output = check_project(&[
        ("server.js", server),
        ("web/index.html", r#"<script src="main.js"></script>"#),
        ("web/main.js", "$HANDSHAKE"),
    ]);
    let report = output.parse_json();
    let remarks = report["servers"][0]["remarks"].as_array().unwrap();
    assert!(
        !remarks.iter().any(|it| it.to_string().contains("paired")),
        "{remarks:?}"
    );
}
