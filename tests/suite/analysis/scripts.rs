//! Lints the scripts in `testdata/scripts`, both unmodified and transformed by build tools.

use std::fs;
use std::process::Command;

use serde::Deserialize;

use crate::support::{CommandOutput, TestProject, get_repository_path, list_locations};

#[derive(Deserialize)]
struct CaseFile {
    rules: Vec<String>,
    meta: Option<String>,
    template: Option<String>,
    group: Vec<CaseGroup>,
}

#[derive(Deserialize)]
struct CaseGroup {
    findings: Vec<String>,
    scripts: Vec<String>,
}

/// `build` transforms the files `0.js`, `1.js`… into the content of each page's script element.
fn assert_findings(build: impl Fn(&TestProject, &[String]) -> Vec<String>) {
    let mut mismatches = Vec::new();
    for entry in fs::read_dir(get_repository_path("testdata/scripts")).unwrap() {
        let case_file: CaseFile =
            toml::from_str(&fs::read_to_string(entry.unwrap().path()).unwrap()).unwrap();
        let cases: Vec<_> = case_file
            .group
            .iter()
            .flat_map(|group| group.scripts.iter().map(|script| (script, &group.findings)))
            .collect();
        let project =
            TestProject::with_files(&[("meta.json", case_file.meta.as_deref().unwrap_or("{}"))]);
        let sources: Vec<_> = (0..cases.len())
            .map(|index| format!("{index}.js"))
            .collect();
        for (name, (script, _)) in sources.iter().zip(&cases) {
            project.write_file(
                name,
                case_file
                    .template
                    .as_deref()
                    .unwrap_or("SCRIPT")
                    .replace("SCRIPT", script),
            );
        }
        let built_scripts = build(&project, &sources);
        let pages: Vec<_> = (0..cases.len())
            .map(|index| format!("{index}.html"))
            .collect();
        for (page, code) in pages.iter().zip(&built_scripts) {
            project.write_file(
                page,
                format!("<!doctype html><script type=module>{code}</script>"),
            );
        }
        let report = project
            .run_check(
                &["--meta", "meta.json"]
                    .into_iter()
                    .chain(pages.iter().map(String::as_str))
                    .collect::<Vec<_>>(),
            )
            .parse_json();
        for ((page, code), (_, expected)) in pages.iter().zip(&built_scripts).zip(&cases) {
            let actual = report["findings"]
                .as_array()
                .unwrap()
                .iter()
                .flat_map(|finding| list_locations(finding).map(move |it| (finding, it)))
                .filter(|(finding, location)| {
                    let is_rule_under_test =
                        case_file.rules.iter().any(|rule| finding["rule"] == **rule)
                            || finding["rule"] == "analysis-incomplete";
                    is_rule_under_test && location["path"] == **page
                });
            let actual: Vec<_> = actual
                .map(|(finding, _)| {
                    format!(
                        "{}:{}",
                        finding["rule"].as_str().unwrap(),
                        finding["severity"].as_str().unwrap()
                    )
                })
                .collect();
            if actual != **expected {
                mismatches.push(format!("expected {expected:?}, got {actual:?}: {code}"));
            }
        }
    }
    assert!(mismatches.is_empty(), "{}", mismatches.join("\n\n"));
}

fn run_esbuild(project: &TestProject, sources: &[String], options: &[&str]) -> Vec<String> {
    let mut command = Command::new(get_repository_path("node_modules/.bin/esbuild"));
    let output = CommandOutput::from_command(
        command
            .args(sources)
            .args(options)
            .arg("--outdir=built")
            .current_dir(project.path()),
    );
    assert_eq!(output.exit_code, 0, "{}", output.stderr);
    sources
        .iter()
        .map(|name| project.read_file(&format!("built/{name}")))
        .collect()
}

#[test]
fn analyzes_original_source() {
    assert_findings(|project, sources| {
        sources.iter().map(|name| project.read_file(name)).collect()
    });
}

#[test]
fn analyzes_mangled_identifiers() {
    assert_findings(|project, sources| {
        run_esbuild(
            project,
            sources,
            &["--format=esm", "--minify-identifiers", "--keep-names"],
        )
    });
}

#[test]
fn analyzes_esbuild_minified_output() {
    assert_findings(|project, sources| {
        run_esbuild(project, sources, &["--format=esm", "--minify"])
    });
}

#[test]
fn analyzes_async_functions_lowered_to_generators() {
    assert_findings(|project, sources| {
        let scripts = run_esbuild(
            project,
            sources,
            &["--format=esm", "--minify", "--target=es2016"],
        );
        for (name, script) in sources.iter().zip(&scripts) {
            if project.read_file(name).contains("await ") {
                assert!(
                    script.contains("yield") && !script.contains("await "),
                    "{script}"
                );
            }
        }
        scripts
    });
}

#[test]
fn analyzes_terser_minified_output() {
    let program = "const { minify_sync } = require('terser'), { readFileSync } = require('fs');
        const minified = process.argv.slice(1).map(file => minify_sync(readFileSync(file, 'utf8'), { module: true, compress: { passes: 2 } }).code);
        console.log(JSON.stringify(minified));";
    assert_findings(|project, sources| {
        let files = sources.iter().map(|name| project.path().join(name));
        let output = CommandOutput::from_command(
            Command::new("node")
                .args(["-e", program])
                .args(files)
                .current_dir(get_repository_path("")),
        );
        serde_json::from_value(output.parse_json()).unwrap()
    });
}

#[test]
fn analyzes_wrapped_scripts() {
    const WRAPPERS: [(&str, &str); 5] = [
        ("(() => {", "})();"),
        ("(function (window, document) {", "})(window, document);"),
        ("async function main() {", "} main();"),
        ("try {", "} catch (error) { console.error(error); }"),
        (
            "document.addEventListener('DOMContentLoaded', () => {",
            "});",
        ),
    ];
    assert_findings(|project, sources| {
        let wrap_script = |(index, name): (usize, &String)| {
            let source = project.read_file(name);
            let (imports, code): (Vec<_>, Vec<_>) = source
                .lines()
                .partition(|line| line.starts_with("import {"));
            let layers = [
                index % WRAPPERS.len(),
                index / WRAPPERS.len() % WRAPPERS.len(),
            ]
            .map(|layer| WRAPPERS[layer]);
            imports.concat()
                + &layers
                    .iter()
                    .fold(code.join("\r\n"), |code, (open, close)| {
                        format!("{open}\n{code}\n{close}")
                    })
        };
        sources.iter().enumerate().map(wrap_script).collect()
    });
}
