use std::fs;
use std::process::{Command, Stdio};
use std::thread;
use std::time::{Duration, Instant};

use nix::sys::signal::{Signal, kill};
use nix::unistd::Pid;

use super::{create_project, get_run, list_confirmed_rules, run_browser_check};
use crate::support::{CommandOutput, TestProject};

const ENDLESS_LOOP: &str = "for (;;);";

/// Returns the command lines that name a profile in the project's temporary directory.
fn list_browser_processes(project: &TestProject) -> Vec<String> {
    let output = CommandOutput::from_command(Command::new("ps").args(["-A", "-ww", "-o", "args="]));
    let directory = project.path().join("tmp").display().to_string();
    output
        .stdout
        .lines()
        .filter(|line| line.contains(&directory))
        .map(str::to_owned)
        .collect()
}

fn create_check_command(project: &TestProject, args: &[&str]) -> Command {
    let directory = project.path().join("tmp");
    fs::create_dir(&directory).unwrap();
    let mut command =
        project.create_command(&[&["check", "--format", "json", "--browser"], args].concat());
    command.env("TMPDIR", directory);
    command
}

fn assert_nothing_is_left(project: &TestProject) {
    assert_eq!(list_browser_processes(project), Vec::<String>::new());
    assert_eq!(fs::read_dir(project.path().join("tmp")).unwrap().count(), 0);
}

#[test]
fn endless_loop_ends_at_the_time_limit() {
    let project = create_project(&[("view.html", ENDLESS_LOOP)]);
    let output = CommandOutput::from_command(&mut create_check_command(
        &project,
        &["view.html", "--limit", "browser-time=2s"],
    ));
    assert_eq!(output.exit_code, 2);
    assert!(
        output.get_findings("analysis-incomplete")[0]["help"]
            .to_string()
            .contains("browser-time")
    );
    assert_eq!(get_run(&output, "view.html")["exercised"], false);
    assert_nothing_is_left(&project);
}

#[test]
fn memory_limit_ends_only_the_view_that_exceeds_it() {
    // Buffers are outside V8's heap. The total is bounded, in case the limit fails.
    let allocation = "window.buffers = Array.from({ length: 150 }, () => new Uint8Array(1e7).fill(1)); for (;;);";
    let project = create_project(&[
        ("a.html", allocation),
        ("b.html", "root.innerHTML = data.name;"),
    ]);
    let output = run_browser_check(
        &project,
        &["a.html", "b.html", "--limit", "analysis-memory=700MiB"],
    );
    let [finding] = &output.get_findings("analysis-incomplete")[..] else {
        panic!("{output:?}");
    };
    assert_eq!(finding["location"]["path"], "a.html");
    assert!(
        finding["message"].to_string().contains("700 MiB"),
        "{finding}"
    );
    assert_eq!(
        list_confirmed_rules(&output, "b.html"),
        ["html-injection:error"]
    );
}

#[test]
fn view_that_reloads_itself_or_never_stops_changing_is_not_a_timeout() {
    let reload = "if (!sessionStorage.isReloaded) { sessionStorage.isReloaded = 1; location.reload(); } else root.innerHTML = data.name;";
    let animation = "const draw = () => { root.textContent = data.name + Math.random(); requestAnimationFrame(draw); setTimeout(() => {}, 9); }; draw();";
    let project = create_project(&[("reload.html", reload), ("animation.html", animation)]);
    let output = run_browser_check(&project, &["reload.html", "animation.html"]);
    assert!(
        output.get_findings("analysis-incomplete").is_empty(),
        "{output:?}"
    );
}

#[test]
fn interrupt_leaves_no_process_or_profile() {
    let project = create_project(&[("view.html", ENDLESS_LOOP)]);
    let mut command =
        create_check_command(&project, &["view.html", "--limit", "browser-time=120s"]);
    let mut child = command.stdout(Stdio::null()).spawn().unwrap();
    // The control: before the interrupt, the same checks find a renderer and a profile.
    let deadline = Instant::now() + Duration::from_secs(100);
    while !list_browser_processes(&project)
        .iter()
        .any(|line| line.contains("--type=renderer"))
    {
        assert!(Instant::now() < deadline && child.try_wait().unwrap().is_none());
        thread::sleep(Duration::from_millis(50));
    }
    assert_eq!(fs::read_dir(project.path().join("tmp")).unwrap().count(), 1);
    kill(Pid::from_raw(child.id().cast_signed()), Signal::SIGINT).unwrap();
    assert_eq!(child.wait().unwrap().code(), Some(130));
    assert_nothing_is_left(&project);
}

#[test]
fn missing_browser_is_an_error_only_with_the_flag() {
    let project = create_project(&[("view.html", "")]);
    let run_without_path = |args: &[&str]| {
        let mut command = project.create_command(args);
        CommandOutput::from_command(command.env("PATH", "").env_remove("MCP_APP_LINT_BROWSER"))
    };
    assert_eq!(run_without_path(&["check", "view.html"]).exit_code, 0);
    let output = run_without_path(&["check", "view.html", "--browser"]);
    assert_eq!(output.exit_code, 2);
    assert!(
        output.stderr.contains("apt-get install chromium"),
        "{output:?}"
    );
}

#[test]
fn browser_starts_under_a_long_temporary_directory() {
    let project = create_project(&[("view.html", "root.textContent = data.name;")]);
    let directory = project.path().join("d".repeat(100));
    fs::create_dir(&directory).unwrap();
    let mut command = project.create_command(&["check", "view.html", "--browser"]);
    let output = CommandOutput::from_command(command.env("TMPDIR", directory));
    assert_eq!(output.exit_code, 0, "{output:?}");
}
