//! Lints the probes in `testdata/libraries`, which has a table for each file in `rules/libraries`.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;

use serde::Deserialize;

use crate::support::{TestProject, get_repository_path};

const PRELUDE: &str =
    "const data = window.openai.toolOutput, root = document.getElementById('root');
const show = (html) => { root.innerHTML = html; };";

/// Scripts that follow `imports` and `PRELUDE`, by their expected outcome.
#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct Probes {
    imports: String,
    found: Vec<String>,
    unverified: Vec<String>,
    safe: Vec<String>,
}

struct Probe {
    model_name: String,
    imports: String,
    script: String,
    expected: &'static str,
}

fn read_probes() -> Vec<Probe> {
    let mut probes = Vec::new();
    for entry in fs::read_dir(get_repository_path("testdata/libraries")).unwrap() {
        let text = fs::read_to_string(entry.unwrap().path()).unwrap();
        for (model_name, table) in toml::from_str::<BTreeMap<String, Probes>>(&text).unwrap() {
            for (expected, scripts) in [
                ("found", table.found),
                ("unverified", table.unverified),
                ("safe", table.safe),
            ] {
                probes.extend(scripts.into_iter().map(|script| Probe {
                    model_name: model_name.clone(),
                    imports: table.imports.clone(),
                    script,
                    expected,
                }));
            }
        }
    }
    probes
}

/// Returns each probe whose outcome is not the expected one, with that outcome. `package_prefix`
/// is prepended to the name of each package that a probe imports.
fn find_mismatches<'p>(
    probes: &'p [Probe],
    package_prefix: &str,
) -> Vec<(&'p Probe, &'static str)> {
    let project = TestProject::with_files(&[]);
    let pages: Vec<_> = (0..probes.len())
        .map(|index| format!("{index}.html"))
        .collect();
    for (
        page,
        Probe {
            imports, script, ..
        },
    ) in pages.iter().zip(probes)
    {
        let imports = imports.replace("from \"", &format!("from \"{package_prefix}"));
        // React 19 would block `javascript:` URLs, so the probes render with Preact.
        project.write_file(
            page,
            format!(
                "<!doctype html><div id=root></div><script type=module>
                import {{ jsx }} from 'preact/jsx-runtime';\n{imports}\n{PRELUDE}\n{script}</script>"
            ),
        );
    }
    let arguments: Vec<_> = pages.iter().map(String::as_str).collect();
    let report = project.run_check(&arguments).parse_json();
    let get_outcome = |page: &str| {
        let findings = report["findings"].as_array().unwrap().iter();
        let rules: Vec<_> = findings
            .filter(|finding| finding["location"]["path"] == page)
            .map(|finding| finding["rule"].as_str().unwrap())
            .collect();
        assert!(!rules.contains(&"analysis-incomplete"), "{page}");
        if rules.iter().any(|rule| rule.ends_with("-injection")) {
            "found"
        } else if rules.contains(&"unverified-sink") {
            "unverified"
        } else {
            "safe"
        }
    };
    (probes.iter().zip(&pages))
        .map(|(probe, page)| (probe, get_outcome(page)))
        .filter(|(probe, actual)| probe.expected != *actual)
        .collect()
}

#[test]
fn probes_have_their_expected_outcomes() {
    let probes = read_probes();
    let mismatches: Vec<_> = (find_mismatches(&probes, "").into_iter())
        .map(|(probe, actual)| {
            let (name, expected) = (&probe.model_name, probe.expected);
            format!(
                "{name}: expected {expected}, got {actual}: {}",
                probe.script
            )
        })
        .collect();
    assert!(mismatches.is_empty(), "{}", mismatches.join("\n"));
}

#[test]
fn each_model_has_a_probe_that_fails_without_it() {
    let probes = read_probes();
    let mut model_names: BTreeSet<_> = fs::read_dir(get_repository_path("rules/libraries"))
        .unwrap()
        .map(|entry| {
            entry
                .unwrap()
                .file_name()
                .to_string_lossy()
                .replace(".toml", "")
        })
        .collect();
    // The platform's globals cannot be renamed.
    model_names.remove("web-platform");
    for (probe, _) in find_mismatches(&probes, "unknown-") {
        model_names.remove(&probe.model_name);
    }
    assert!(model_names.is_empty(), "{model_names:?}");
}
