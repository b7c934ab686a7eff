//! Servers that hang, crash, or send unbounded output.

use serde_json::json;

use super::harness::{
    MockServer, assert_clean, assert_incomplete, build_tools_list_step, run_audit,
};
use crate::support::{CommandOutput, TestProject};

#[test]
fn reports_missing_command() {
    let output = run_audit(&TestProject::with_files(&[]), &["--", "./no-such-server"]);
    assert_incomplete(&output, "could not be started");
    assert_eq!(
        output.get_findings("analysis-incomplete")[0]["location"]["path"],
        "./no-such-server"
    );
}

#[test]
fn times_out_on_unresponsive_server() {
    let mock = MockServer::new(json!({"on": {"server/discover": "hang", "initialize": "hang"}}));
    for output in mock.audit_both_transports(&["--timeout", "1"]) {
        assert_incomplete(&output, "timed out after 1 s");
    }
}

#[test]
fn stops_at_audit_time_limit() {
    let endless_list = json!({"result": {"resources": [], "nextCursor": "page $ID"}});
    for step in [json!("hang"), endless_list] {
        let mock = MockServer::with_step("resources/list", step);
        for output in mock.audit_both_transports(&[
            "--limit",
            "audit-time=2s",
            "--limit",
            "list-pages=100000000",
        ]) {
            assert_incomplete(&output, "time limit of 2 s");
        }
        assert_eq!(mock.count_requests("resources/read"), 0);
    }
}

#[test]
fn includes_stderr_tail_in_failure() {
    let stderr = "first line\n".to_owned() + &"noise\n".repeat(100_000) + "Cannot find module";
    let steps = json!({"server/discover": "hang", "initialize": "hang"});
    let output =
        MockServer::new(json!({"stderr": stderr, "on": steps})).audit_stdio(&["--timeout", "3"]);
    assert_incomplete(&output, "noise\nCannot find module");
    assert!(output.stdout.len() < 10_000 && !output.stdout.contains("first line"));

    let output =
        MockServer::new(json!({"stderr": "No database", "on": {"resources/read": "exit"}}))
            .audit_stdio(&[]);
    assert_incomplete(&output, "exit status: 3");
    assert_incomplete(&output, "No database");
}

#[test]
fn limits_unbounded_output_and_continues() {
    for (action, expected_message) in [
        ("flood", "too much output"),
        ("endless comments", "too much output"),
        ("endless message", "size limit of 1 MiB"),
    ] {
        for output in MockServer::with_step("resources/list", json!(action))
            .audit_both_transports(&["--limit", "message-size=1MiB"])
        {
            assert_incomplete(&output, expected_message);
            assert_eq!(output.parse_json()["apps"].as_array().unwrap().len(), 1);
        }
    }
}

#[test]
fn enforces_message_and_view_size_limits() {
    let mock = MockServer::new(json!({"html": "<br>".repeat(1 << 19)}));
    assert_incomplete(
        &mock.audit_http(&["--limit", "message-size=1MiB"]),
        "message larger than",
    );
    assert_incomplete(
        &mock.audit_http(&["--limit", "view-size=1MiB"]),
        "size limit of 1 MiB",
    );
}

#[test]
fn limits_pagination() {
    let build_page = |cursor| json!({"result": {"resources": [], "nextCursor": cursor}});
    assert_incomplete(
        &MockServer::with_step("resources/list", build_page("again")).audit_stdio(&[]),
        "repeats a cursor",
    );
    let mock = MockServer::with_step("resources/list", build_page("page $ID"));
    assert_incomplete(
        &mock.audit_stdio(&["--limit", "list-pages=20"]),
        "limit of 20 pages",
    );
    assert_eq!(mock.count_requests("resources/list"), 20);
    assert_incomplete(
        &mock.audit_stdio(&["--limit", "archive-size=1MiB"]),
        "limit of 1 MiB",
    );
}

#[test]
fn stops_restarting_after_repeated_crashes() {
    let uris = ["ui://a/1", "ui://a/2", "ui://a/3", "ui://a/4", "ui://a/5"];
    let mock = MockServer::new(
        json!({"on": {"tools/list": build_tools_list_step(&uris), "resources/read": "exit"}}),
    );
    assert_incomplete(&mock.audit_stdio(&[]), "consecutive failed requests");
    assert_eq!(mock.count_requests("resources/read"), 3);
}

#[test]
fn passes_minimal_environment_to_server() {
    let mock = MockServer::new(json!({}));
    let mut command = mock.build_stdio_command(&["--env", "MODE=test", "--env", "SHARED"]);
    assert_clean(&CommandOutput::from_command(
        command.env("SHARED", "yes").env("CLOUD_TOKEN", "mine"),
    ));
    let environment = &mock.read_log()[0]["environment"];
    assert_eq!(
        (&environment["MODE"], &environment["SHARED"]),
        (&json!("test"), &json!("yes"))
    );
    assert!(environment["PATH"].is_string() && environment["CLOUD_TOKEN"].is_null());
}

#[cfg(unix)]
mod processes {
    use std::process::{Command, Stdio};
    use std::thread::sleep;
    use std::time::Duration;

    use super::*;

    /// Only Linux lets a process adopt the descendants that leave its process group.
    const IS_LINUX: bool = cfg!(target_os = "linux");

    fn wait_until(description: &str, condition: impl Fn() -> bool) {
        let is_satisfied = (0..400).any(|_| {
            sleep(Duration::from_millis(50));
            condition()
        });
        assert!(is_satisfied, "timed out waiting until {description}");
    }

    /// Waits for the server and its child to exit. Both ignore SIGTERM and EOF on stdin.
    fn assert_processes_exited(mock: &MockServer) {
        let pids = mock.project.read_file("pids");
        assert!(pids.lines().count() >= 2);
        for pid in pids.lines() {
            wait_until("the process exits", || {
                let state = Command::new("ps")
                    .args(["-o", "stat=", "-p", pid])
                    .output()
                    .unwrap();
                matches!(state.stdout.trim_ascii(), [] | [b'Z', ..])
            });
        }
    }

    #[test]
    fn terminates_process_tree_after_audit() {
        for steps in [
            json!({}),
            json!({"resources/read": "hang"}),
            json!({"resources/read": "exit"}),
        ] {
            let mock =
                MockServer::new(json!({"ignoresSigterm": true, "daemon": IS_LINUX, "on": steps}));
            mock.audit_stdio(&["--timeout", "3"]);
            assert_processes_exited(&mock);
        }
    }

    #[test]
    fn terminates_process_tree_on_signal() {
        let kill_case = IS_LINUX.then_some(("-KILL", None));
        for (signal, exit_code) in [("-INT", Some(130)), ("-TERM", Some(130))]
            .into_iter()
            .chain(kill_case)
        {
            let mock = MockServer::new(
                json!({"ignoresSigterm": true, "daemon": IS_LINUX, "on": {"tools/list": "hang"}}),
            );
            let mut audit_process = mock
                .build_stdio_command(&["--save", "s.json"])
                .stdout(Stdio::null())
                .spawn()
                .unwrap();
            wait_until("the server receives tools/list", || {
                mock.list_received_methods()
                    .contains(&"tools/list".to_owned())
            });
            Command::new("kill")
                .args([signal, &audit_process.id().to_string()])
                .status()
                .unwrap();
            assert_eq!(audit_process.wait().unwrap().code(), exit_code);
            assert_processes_exited(&mock);
            assert!(!mock.project.path().join("s.json").exists());
        }
    }
}
