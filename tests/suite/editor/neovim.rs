//! End-to-end test in Neovim, configured with the snippets in `docs/editors.md`.

use std::path::Path;
use std::process::{Command, Stdio};
use std::{env, fs};

use super::apps;
use crate::support::{BINARY_PATH, CommandOutput, TestProject, get_repository_path};

#[test]
fn neovim_shows_diagnostic_and_applies_fix() {
    let view = apps::build_view().replace('\n', "\r\n");
    let project = TestProject::with_files(&[("view.html", &view), (".git/HEAD", "")]);

    let docs = fs::read_to_string(get_repository_path("docs/editors.md")).unwrap();
    let blocks = docs.split("```lua\n").skip(1);
    for (name, block) in ["current.lua", "older.lua"].into_iter().zip(blocks) {
        project.write_file(name, block.split("```").next().unwrap());
    }

    let inherited_path = env::var_os("PATH").unwrap();
    let binary_directory = Path::new(BINARY_PATH).parent().unwrap().to_owned();
    let path = env::join_paths(
        [binary_directory]
            .into_iter()
            .chain(env::split_paths(&inherited_path)),
    );
    let output = CommandOutput::from_command(
        Command::new("nvim")
            .args(["--headless", "--clean", "-n", "-S"])
            .arg(get_repository_path("tests/suite/editor/neovim.lua"))
            .current_dir(project.path())
            .env("PATH", path.unwrap())
            .envs(["XDG_CACHE_HOME", "XDG_STATE_HOME"].map(|name| (name, project.path())))
            .stdin(Stdio::null()),
    );
    assert_eq!(output.exit_code, 0, "{}", output.stderr);

    let saved = project.read_file("view.html");
    assert!(saved.contains("e.source !== window.parent"), "{saved}");
    assert_eq!(saved.matches('\n').count(), saved.matches("\r\n").count());
    assert_eq!(project.run_check(&["view.html"]).exit_code, 0);
}
