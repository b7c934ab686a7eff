//! `--fix` breaks no page and loses no file.

use crate::support::TestProject;

const RULE: &str = "missing-origin-check";
const HANDLER: &str = "addEventListener('message', (e) => { use(e.data); });";

fn build_view(script: &str) -> String {
    format!("<!doctype html><script>\n{script}\n</script>\n")
}

/// Returns the fixed text of `view.html`, or `None` if the finding is still reported.
fn fix_view(view: &str) -> Option<String> {
    let project = TestProject::with_files(&[("view.html", view)]);
    let findings = project
        .run_check(&["view.html", "--fix", "--unsafe-fixes"])
        .get_findings(RULE);
    let text = project.read_file("view.html");
    assert_eq!(findings.is_empty(), text != view, "{text}");
    assert!(findings.iter().all(|finding| finding["fixable"] == false));
    findings.is_empty().then_some(text)
}

#[test]
fn sender_check_uses_an_unshadowed_name_of_the_global_object() {
    for (script, expected_name) in [
        (
            "addEventListener('message', (e) => { const window = e.data.window; use(window); });"
                .to_owned(),
            Some("globalThis"),
        ),
        (
            format!("function show(window) {{ {HANDLER} }} show(1);"),
            Some("globalThis"),
        ),
        (
            format!("function show(window, globalThis) {{ {HANDLER} }} show(1, 2);"),
            Some("self"),
        ),
        (
            format!("function show(window, globalThis, self) {{ {HANDLER} }} show(1, 2, 3);"),
            None,
        ),
        (
            format!("function show(window) {{}} {HANDLER}"),
            Some("window"),
        ),
        (format!("var parent = document.body; {HANDLER}"), None),
        (
            format!("var parent = window.parent; {HANDLER}"),
            Some("window"),
        ),
        (
            format!("const parent = document.body; {HANDLER}"),
            Some("window"),
        ),
    ] {
        let text = fix_view(&build_view(&script));
        let name = text
            .as_deref()
            .and_then(|text| text.split_once("e.source !== ")?.1.split('.').next());
        assert_eq!(name, expected_name, "{script}");
    }
}

#[test]
fn leaves_a_script_that_the_page_allows_by_hash() {
    for (policy, is_fixed) in [
        ("script-src 'sha256-AAAA'", false),
        ("img-src *; Default-Src &#39;SHA512-AAAA&#39;", false),
        ("script-src-elem 'sha384-AAAA'", false),
        ("script-src 'unsafe-inline'; style-src 'sha256-AAAA'", true),
    ] {
        let view = format!(
            "<!doctype html><meta http-equiv=Content-Security-Policy content=\"{policy}\"><script>{HANDLER}</script>"
        );
        assert_eq!(fix_view(&view).is_some(), is_fixed, "{policy}");
    }
}

#[test]
fn leaves_a_local_script_with_an_integrity_hash() {
    for (remote_attribute, local_attribute, is_fixed) in [
        ("", "integrity='sha384-AAAA'", false),
        ("integrity='sha384-AAAA'", "", true),
    ] {
        let view = format!(
            "<script src='https://cdn.example/a.js' {remote_attribute}></script><script src='app.js' {local_attribute}></script>"
        );
        let project = TestProject::with_files(&[("view.html", &view), ("app.js", HANDLER)]);
        project.run_check(&["view.html", "--fix"]);
        assert_eq!(project.read_file("app.js") != HANDLER, is_fixed);
    }
}

#[test]
fn fixes_thousands_of_handlers_within_the_analysis_limits() {
    let project =
        TestProject::with_files(&[("view.html", &build_view(&[HANDLER; 2500].join("\n")))]);
    let output = project.run_check(&["view.html", "--fix"]);
    assert_eq!(output.parse_json()["verdict"], "pass", "{}", output.stdout);
}

#[cfg(unix)]
#[test]
fn preserves_owner_group_and_hard_links() {
    use std::fs;
    use std::os::unix::fs::{MetadataExt, chown};

    let project = TestProject::with_files(&[("a.js", HANDLER), ("b.js", HANDLER)]);
    let [first, second, link] = ["a.js", "b.js", "link.txt"].map(|name| project.path().join(name));
    // Only root can give a file away.
    chown(&first, Some(1234), Some(5678)).ok();
    fs::hard_link(second, link).unwrap();
    let get_owner = || {
        first
            .metadata()
            .map(|metadata| (metadata.uid(), metadata.gid()))
            .unwrap()
    };
    let owner = get_owner();
    project.run_check(&["a.js", "b.js", "--fix"]);
    assert_eq!(get_owner(), owner);
    for name in ["a.js", "link.txt"] {
        assert!(project.read_file(name).contains("mcpHostOrigin"), "{name}");
    }
}

#[cfg(unix)]
#[test]
fn continues_after_a_write_error_and_keeps_the_file() {
    use std::fs;

    use crate::support::{BINARY_PATH, CommandOutput};

    let large_script = format!("{HANDLER}\n{}", "// padding\n".repeat(900));
    let project = TestProject::with_files(&[
        ("a.js", &large_script),
        ("b.js", &large_script),
        ("c.js", HANDLER),
    ]);
    fs::hard_link(project.path().join("b.js"), project.path().join("link.txt")).unwrap();
    let mut shell = std::process::Command::new("sh");
    shell.args([
        "-c",
        "trap '' XFSZ; ulimit -f 4; \"$0\" check --fix a.js b.js c.js",
        BINARY_PATH,
    ]);
    let output = CommandOutput::from_command(shell.current_dir(project.path()));
    assert!(
        output.exit_code == 2 && output.stdout.contains("Verdict"),
        "{output:?}"
    );
    assert_eq!(
        output.stderr.matches("cannot write").count(),
        2,
        "{output:?}"
    );
    assert!(project.read_file("a.js") == large_script && project.read_file("b.js") == large_script);
    assert!(project.read_file("c.js").contains("mcpHostOrigin"));
    assert_eq!(project.path().read_dir().unwrap().count(), 4);
}
