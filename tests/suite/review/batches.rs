use serde_json::json;

use super::{
    assert_incomplete, build_npm_package, create_server_code, create_snapshot, get_server_values,
};
use crate::support::TestProject;

const PLAIN_SERVER: &str = "server.registerTool('add', {inputSchema: {}}, add);";

fn create_collection() -> TestProject {
    let project = TestProject::with_files(&[
        (
            "servers/a.json",
            &create_snapshot("first", "https://a.example"),
        ),
        ("servers/vendor/b.JSON", &create_snapshot("second", "*")),
        ("servers/README.md", "Reviewed servers"),
    ]);
    project.write_file(
        "servers/c.tgz",
        build_npm_package("third", &create_server_code("{}")),
    );
    project
}

#[test]
fn checks_each_snapshot_and_archive_of_directory() {
    let project = create_collection();
    // The second run finds the first run's report in the directory.
    project.run_cli(&[
        "check",
        "servers",
        "--format",
        "html",
        "-o",
        "servers/report.html",
    ]);
    project.write_file("servers/notes.json", "{}");
    let output = project.run_check(&["servers"]);
    assert_eq!(
        get_server_values(&output, "name"),
        json!(["first", "servers/c.tgz", "second"])
    );
    assert_eq!(get_server_values(&output, "verdict")[2], "reject");
    assert!(
        output.stderr.contains("skipped servers/notes.json"),
        "{output:?}"
    );
}

#[test]
fn reports_damaged_snapshot_in_directory() {
    for text in ["", "{\"exchanges\": ["] {
        let project = create_collection();
        project.write_file("servers/damaged.json", text);
        assert_incomplete(&project.run_check(&["servers"]), "not valid JSON");
    }
}

#[test]
fn checks_source_beside_snapshots() {
    let project = create_collection();
    project.write_file("servers/server.js", create_server_code("{}"));
    let output = project.run_check(&["servers"]);
    assert_eq!(
        get_server_values(&output, "name"),
        json!(["servers", "first", "servers/c.tgz"])
    );

    project.write_file("servers/package.json", "{}");
    assert_eq!(
        get_server_values(&project.run_check(&["servers"]), "name"),
        json!(["servers"])
    );
}

#[test]
fn does_not_overwrite_snapshot_in_directory() {
    let project = create_collection();
    let output = project.run_check(&["servers", "-o", "servers/a.json"]);
    assert!(
        output.exit_code == 2
            && project
                .read_file("servers/a.json")
                .contains("snapshotVersion")
    );
}

#[test]
fn package_without_app_is_incomplete_only_on_its_own() {
    let project = TestProject::with_files(&[
        ("plain/package.json", "{}"),
        ("plain/server.js", PLAIN_SERVER),
    ]);
    project.write_file(
        "app.tgz",
        build_npm_package("app", &create_server_code("{}")),
    );
    project.write_file("plain.tgz", build_npm_package("plain", PLAIN_SERVER));
    let output = project.run_check(&["app.tgz", "plain.tgz", "plain"]);
    assert_eq!(output.exit_code, 0, "{output:?}");
    assert_eq!(
        get_server_values(&output, "remarks")[1],
        json!(["No app was found in its source."])
    );
    assert_incomplete(&project.run_check(&["plain.tgz"]), "nothing to lint");
}

#[test]
fn unreadable_app_makes_batch_incomplete() {
    let project = TestProject::with_files(&[]);
    project.write_file(
        "app.tgz",
        build_npm_package("app", &create_server_code("{}")),
    );
    let computed_app =
        build_npm_package("b", "const scheme = 'ui://'; registerViews(scheme + name);");
    for bytes in [&computed_app[..], &computed_app[..40]] {
        project.write_file("b.tgz", bytes);
        assert_incomplete(&project.run_check(&["app.tgz", "b.tgz"]), "");
    }
    std::fs::create_dir(project.path().join("dist")).unwrap();
    assert_incomplete(&project.run_check(&["app.tgz", "dist"]), "nothing to lint");
}
