//! Source files, build outputs and source maps.

use std::process::Command;

use super::*;
use crate::support::get_repository_path;

const SOURCE_PAGE: &str = r#"<script type="module" src="./src/main.ts"></script>"#;

fn build_file_registration(path: &str) -> String {
    build_registration(&format!(
        "text: await readFile(new URL('{path}', import.meta.url), 'utf8')"
    ))
}

#[test]
fn reports_finding_once_across_build_variants() {
    let source = build_registration(
        "text: `<script>$LISTENER</script>`, _meta: {ui: {csp: {connectDomains: ['*']}}}",
    );
    let files =
        ["dist/cjs/server.js", "dist/esm/server.js", "src/server.ts"].map(|path| (path, &*source));
    for (file_count, path) in [(3, "src/server.ts"), (2, "dist/esm/server.js")] {
        let output = check_project(&files[..file_count]);
        assert_eq!(describe_apps(&output), [format!("ui://t/view {path} [*]")]);
        assert_eq!(
            get_missing_origin_check_locations(&output),
            [format!("{path}:1")]
        );
    }
}

#[test]
fn reports_finding_present_only_in_build_output() {
    let clean = build_registration("text: '<p>a</p>'");
    let output = check_project(&[
        ("src/server.ts", &clean),
        (
            "dist/server.js",
            &build_registration("text: `<script>$LISTENER</script>`"),
        ),
    ]);
    assert_eq!(
        get_missing_origin_check_locations(&output),
        ["dist/server.js:1"]
    );
    let wildcard_policy =
        build_registration("text: '<p>a</p>', _meta: {ui: {csp: {connectDomains: ['*']}}}");
    let output = check_project(&[
        ("src/server.ts", &clean),
        ("dist/server.js", &wildcard_policy),
    ]);
    assert_eq!(
        get_locations(&output, "broad-connect-domain"),
        ["dist/server.js:1"]
    );
}

#[test]
fn keeps_same_uri_in_two_packages_separate() {
    let source = build_registration("text: `<script>$LISTENER</script>`");
    let output = check_project(&[
        ("a/package.json", "{}"),
        ("a/src/server.ts", &source),
        ("b/package.json", "{}"),
        ("b/dist/server.js", &source),
    ]);
    assert_eq!(
        get_missing_origin_check_locations(&output),
        ["a/src/server.ts:1", "b/dist/server.js:1"]
    );
}

#[test]
fn maps_built_view_finding_to_source() {
    let output = check_project(&[
        (".gitignore", "dist"),
        ("server.ts", &build_file_registration("./dist/view.html")),
        ("dist/view.html", &build_view()),
        ("view.html", SOURCE_PAGE),
        ("src/main.ts", "$HANDSHAKE\n\n$LISTENER"),
    ]);
    assert_eq!(describe_apps(&output), ["ui://t/view dist/view.html []"]);
    assert_eq!(
        get_missing_origin_check_locations(&output),
        ["src/main.ts:3"]
    );
}

#[test]
fn lints_source_of_missing_build() {
    let output = check_project(&[
        ("server.ts", &build_file_registration("./dist/view.html")),
        ("view.html", SOURCE_PAGE),
        ("src/main.ts", "$HANDSHAKE\n$LISTENER"),
    ]);
    assert_eq!(get_analysis_errors(&output), [""; 0]);
    assert_eq!(describe_apps(&output), ["ui://t/view view.html []"]);
    assert_eq!(
        get_missing_origin_check_locations(&output),
        ["src/main.ts:2"]
    );
}

#[test]
fn resolves_path_relative_to_compiled_server() {
    let page =
        r#"<link rel="stylesheet" href="/a.css"><script type="module" src="./main.ts"></script>"#;
    let project = create_project(&[
        ("src/server.ts", &build_file_registration("./view.html")),
        ("src/view.html", page),
        ("src/main.ts", "$HANDSHAKE\n$LISTENER"),
    ]);
    let output = project.run_check(&[]);
    assert_eq!(describe_apps(&output), ["ui://t/view src/view.html []"]);
    assert!(output.get_findings("undeclared-origin").is_empty());
    project.write_file("dist/view.html", build_view());
    let output = project.run_check(&[]);
    assert_eq!(describe_apps(&output), ["ui://t/view dist/view.html []"]);
    assert_eq!(
        get_missing_origin_check_locations(&output),
        ["src/main.ts:2"]
    );
}

#[test]
fn maps_bundle_finding_to_module_without_source_map() {
    let bundle = format!(
        "<script>{};$HANDSHAKE$LISTENER</script>",
        "0,".repeat(600) + "0"
    );
    let output = check_project(&[
        ("server.js", &build_file_registration("./view.html")),
        ("view.html", &bundle),
        ("shared/bridge.js", "$HANDSHAKE\n$LISTENER"),
    ]);
    assert_eq!(describe_apps(&output), ["ui://t/view view.html []"]);
    assert_eq!(
        get_missing_origin_check_locations(&output),
        ["shared/bridge.js:2"]
    );
}

#[test]
fn treats_uninstalled_dependency_script_as_hole() {
    let text = "text: `<script>${readFileSync('node_modules/sdk/app.js')}</script><script>$LISTENER</script>`";
    let output = check_project(&[("server.js", &build_registration(text))]);
    assert_eq!(get_analysis_errors(&output), [""; 0]);
    assert_eq!(get_missing_origin_check_locations(&output), ["server.js:1"]);
}

#[test]
fn ignores_development_harness_page() {
    let output = check_project(&[
        ("server.ts", &build_file_registration("./dist/view.html")),
        ("view.html", SOURCE_PAGE),
        ("src/main.ts", "import './a'; import './b';"),
        ("src/a.ts", "$HANDSHAKE"),
        ("src/b.ts", ""),
        (
            "dev.html",
            r#"<script type="module" src="./src/mock.ts"></script>"#,
        ),
        ("src/mock.ts", "import './main'; $LISTENER"),
    ]);
    assert_eq!(describe_apps(&output), ["ui://t/view view.html []"]);
    assert_eq!(get_missing_origin_check_locations(&output), [""; 0]);
}

#[test]
fn ignores_fallback_html_for_missing_build() {
    let load = "function load() { try { return readFileSync('dist/view.html') } catch { return '<p>Build me</p>' } }";
    let output = check_project(&[(
        "server.js",
        &format!("{load}{}", build_registration("text: load()")),
    )]);
    assert!(
        get_analysis_errors(&output)[0].contains("not been built yet"),
        "{output:?}"
    );
}

/// Creates a project whose `dist/main.js` is minified by esbuild with `source_map_flag`.
fn create_bundled_project(source_map_flag: &str) -> TestProject {
    let project = create_project(&[(
        "src/main.ts",
        "const é: string = '😀'; console.log(é);\n\n  window.$LISTENER",
    )]);
    let esbuild_output = Command::new(get_repository_path("node_modules/.bin/esbuild"))
        .args([
            "src/main.ts",
            "--minify",
            "--charset=utf8",
            "--outdir=dist",
            source_map_flag,
        ])
        .current_dir(project.path())
        .output();
    assert!(esbuild_output.unwrap().status.success());
    project
}

#[test]
fn resolves_line_and_column_from_source_map() {
    let project = create_bundled_project("--sourcemap");
    let output = project.run_check(&["dist/main.js"]);
    assert_eq!(
        get_missing_origin_check_locations(&output),
        ["src/main.ts:3"]
    );
    assert_eq!(
        output.get_findings("missing-origin-check")[0]["location"]["column"],
        3
    );
    std::fs::remove_file(project.path().join("src/main.ts")).unwrap();
    assert_eq!(
        get_missing_origin_check_locations(&project.run_check(&["dist/main.js"])),
        ["src/main.ts:3"]
    );
}

#[test]
fn resolves_inline_source_map_relative_to_script() {
    let project = create_bundled_project("--sourcemap=inline");
    project.write_file(
        "dist/view.html",
        format!(
            "<p>\n<script>{}</script>",
            project.read_file("dist/main.js")
        ),
    );
    assert_eq!(
        get_missing_origin_check_locations(&project.run_check(&["dist/view.html"])),
        ["src/main.ts:3"]
    );
}

#[test]
fn ignores_stale_or_malformed_source_map() {
    for (path, text) in [
        ("src/main.ts", "// rewritten\n\n\n"),
        ("dist/main.js.map", "{"),
    ] {
        let project = create_bundled_project("--sourcemap");
        project.write_file(path, text);
        assert_eq!(
            get_missing_origin_check_locations(&project.run_check(&["dist/main.js"])),
            ["dist/main.js:1"]
        );
    }
}
