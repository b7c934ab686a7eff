//! No output replaces an input, another output or a log.

use std::fs::{self, File};

use super::{HANDSHAKE, create_view};
use crate::support::{CommandOutput, TestProject};

const SNAPSHOT: &str =
    r#"{"snapshotVersion": 1, "exchanges": [{"method": "tools/list", "result": {"tools": []}}]}"#;

fn create_project() -> TestProject {
    TestProject::with_files(&[
        (
            "view.html",
            &(create_view(HANDSHAKE) + "<script src='app.js'></script>"),
        ),
        ("app.js", "let count = 0;"),
        ("helper.py", "COUNT = 0"),
        ("package.json", "{}"),
        ("meta.json", "{}"),
        ("baseline.json", r#"{"baselineVersion": 2, "findings": []}"#),
        (
            "mcp-app-lint.toml",
            "baseline = 'baseline.json'\n[[views]]\nhtml = 'view.html'\nmeta = 'meta.json'",
        ),
        ("old.json", SNAPSHOT),
        ("new.json", SNAPSHOT),
        (
            "mcp.json",
            r#"{"mcpServers": {"mcp": {"command": "node", "args": ["app.js"]}}}"#,
        ),
    ])
}

#[test]
fn refuses_to_overwrite_an_input() {
    let project = create_project();
    fs::hard_link(
        project.path().join("view.html"),
        project.path().join("link.txt"),
    )
    .unwrap();
    for (arguments, file) in [
        ("check -o view.html --format html", "view.html"),
        ("check --write-baseline view.html", "view.html"),
        ("check -o helper.py", "helper.py"),
        ("check -o package.json", "package.json"),
        ("check view.html -o link.txt", "view.html"),
        ("check view.html -o app.js", "app.js"),
        ("check view.html -o meta.json", "meta.json"),
        ("check view.html -o mcp-app-lint.toml", "mcp-app-lint.toml"),
        ("check view.html -o baseline.json", "baseline.json"),
        ("check - -o view.html", "view.html"),
        ("suggest view.html -o app.js", "app.js"),
        ("diff old.json new.json -o old.json", "old.json"),
        (
            "diff old.json new.json --write-baseline new.json",
            "new.json",
        ),
        ("audit --save app.js -- node app.js", "app.js"),
        ("audit --servers mcp.json --yes -o mcp.json", "mcp.json"),
        ("audit --servers mcp.json --yes -o app.js", "app.js"),
        ("audit --servers mcp.json --yes --save .", "mcp.json"),
    ] {
        let before = project.read_file(file);
        let mut command = project.create_command(&Vec::from_iter(arguments.split(' ')));
        let output = CommandOutput::from_command(
            command.stdin(File::open(project.path().join("view.html")).unwrap()),
        );
        assert!(
            output.exit_code == 2 && output.stderr.contains("is an input"),
            "{arguments}: {output:?}"
        );
        assert_eq!(project.read_file(file), before, "{arguments}");
    }
}

#[test]
fn refuses_one_file_for_two_outputs() {
    let output = create_project().run_check(&["-o", "out.json", "--write-baseline", "./out.json"]);
    assert!(
        output.exit_code == 2 && output.stderr.contains("two outputs"),
        "{output:?}"
    );
}

#[test]
fn replaces_an_earlier_output_in_the_project() {
    let project = create_project();
    for arguments in [
        "check --format html -o report.html",
        "check --format json -o report.json",
        "check --write-baseline baseline.json",
    ] {
        for _ in 0..2 {
            let output = project.run_cli(&Vec::from_iter(arguments.split(' ')));
            assert_ne!(output.exit_code, 2, "{arguments}: {output:?}");
        }
    }
}

#[cfg(unix)]
#[test]
fn appends_to_a_log_behind_a_file_descriptor() {
    let project = create_project();
    for redirection in [
        "/dev/stdout >>log",
        "/dev/stderr 2>>log",
        "/dev/fd/3 3>>log",
        "log >>log",
    ] {
        project.write_file("log", "earlier step\n");
        let mut shell = std::process::Command::new("sh");
        shell.args([
            "-c",
            &format!("\"$0\" check -o {redirection}"),
            crate::support::BINARY_PATH,
        ]);
        shell.current_dir(project.path()).status().unwrap();
        let log = project.read_file("log");
        assert!(
            log.starts_with("earlier step\n") && log.contains("Verdict"),
            "{redirection}: {log}"
        );
    }
}
