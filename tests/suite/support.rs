//! Runs the binary in a temporary project directory.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use serde_json::Value;

pub const BINARY_PATH: &str = env!("CARGO_BIN_EXE_mcp-app-lint");

/// Resolves `path` against the repository root.
pub fn get_repository_path(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join(path)
}

/// Returns the `location` of a JSON `finding`, then its `otherLocations`.
pub fn list_locations(finding: &Value) -> impl Iterator<Item = &Value> {
    std::iter::once(&finding["location"]).chain(finding["otherLocations"].as_array().unwrap())
}

pub struct TestProject(tempfile::TempDir);

impl TestProject {
    pub fn with_files(files: &[(&str, &str)]) -> Self {
        let project = Self(tempfile::tempdir().unwrap());
        for (name, text) in files {
            project.write_file(name, text);
        }
        project
    }

    pub fn path(&self) -> &Path {
        self.0.path()
    }

    pub fn write_file(&self, name: &str, content: impl AsRef<[u8]>) {
        let path = self.path().join(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, content).unwrap();
    }

    pub fn read_file(&self, name: &str) -> String {
        fs::read_to_string(self.path().join(name)).unwrap()
    }

    pub fn create_command(&self, args: &[&str]) -> Command {
        let mut command = Command::new(BINARY_PATH);
        command
            .args(args)
            .current_dir(self.path())
            .stdin(Stdio::null());
        command
    }

    pub fn run_cli(&self, args: &[&str]) -> CommandOutput {
        CommandOutput::from_command(&mut self.create_command(args))
    }

    /// Runs `check --format json` with `args`.
    pub fn run_check(&self, args: &[&str]) -> CommandOutput {
        self.run_cli(&[&["check", "--format", "json"], args].concat())
    }
}

#[derive(Debug)]
pub struct CommandOutput {
    pub exit_code: i32,
    pub stdout: String,
    pub stderr: String,
}

impl CommandOutput {
    pub fn from_command(command: &mut Command) -> Self {
        let output = command.output().unwrap();
        Self {
            exit_code: output
                .status
                .code()
                .expect("the process was terminated by a signal"),
            stdout: String::from_utf8(output.stdout).unwrap(),
            stderr: String::from_utf8_lossy(&output.stderr).into_owned(),
        }
    }

    pub fn parse_json(&self) -> Value {
        serde_json::from_str(&self.stdout).unwrap_or_else(|error| panic!("{error}: {self:?}"))
    }

    /// Returns the findings of `rule` from the JSON report.
    pub fn get_findings(&self, rule: &str) -> Vec<Value> {
        let report = self.parse_json();
        report["findings"]
            .as_array()
            .unwrap()
            .iter()
            .filter(|finding| finding["rule"] == rule)
            .cloned()
            .collect()
    }

    /// Returns the severity of each finding of `rule`.
    pub fn get_severities(&self, rule: &str) -> Vec<String> {
        self.get_findings(rule)
            .iter()
            .map(|finding| finding["severity"].as_str().unwrap().to_owned())
            .collect()
    }
}
