//! `audit --servers` follows the rules of each client's config.

use serde_json::{Value, json};

use super::harness::{
    MockServer, assert_clean, assert_incomplete, build_audit_command, get_server_path,
};
use super::server_config::build_stdio_entry;
use crate::support::CommandOutput;

fn audit_config(mock: &MockServer, path: &str, config: impl ToString) -> CommandOutput {
    mock.project.write_file(path, config.to_string());
    let mut command = build_audit_command(&mock.project, &["--servers", path, "-y"]);
    CommandOutput::from_command(command.env("NOTES_TOKEN", "t0ken"))
}

fn get_directory(mock: &MockServer) -> String {
    mock.project
        .path()
        .canonicalize()
        .unwrap()
        .display()
        .to_string()
}

fn get_environment(mock: &MockServer) -> Value {
    mock.read_log()
        .iter()
        .find_map(|entry| entry.get("environment"))
        .unwrap()
        .clone()
}

#[test]
fn skips_project_servers_that_claude_code_disables() {
    let mock = MockServer::new(json!({}));
    let project = json!({"disabledMcpServers": ["a"], "disabledMcpjsonServers": ["b"]});
    let other_project = json!({"disabledMcpServers": ["notes"]});
    let state = json!({"projects": {get_directory(&mock): project, "/other": other_project}});
    mock.project
        .write_file("claude/.claude.json", state.to_string());
    for (path, name) in [
        ("claude/settings.json", "c"),
        (".claude/settings.json", "d"),
        (".claude/settings.local.json", "e"),
    ] {
        mock.project
            .write_file(path, json!({"disabledMcpjsonServers": [name]}).to_string());
    }
    let mut servers = json!({"notes": build_stdio_entry()});
    for name in ["a", "b", "c", "d", "e"] {
        servers[name] = json!({"command": "./missing"});
    }
    let config = json!({"mcpServers": servers});
    let output = audit_config(&mock, ".mcp.json", &config);
    assert_clean(&output);
    assert_eq!(output.stderr.matches("it is disabled by").count(), 5);
    assert_eq!(
        get_environment(&mock)["CLAUDE_PROJECT_DIR"],
        get_directory(&mock)
    );

    mock.project.write_file(".claude/settings.json", "{");
    let output = audit_config(&mock, ".mcp.json", &config);
    assert!(output.exit_code == 2 && output.stderr.contains("settings.json is not valid JSON"));
}

#[test]
fn skips_servers_that_claude_code_policy_blocks() {
    let mock = MockServer::new(json!({}));
    let notes = build_stdio_entry();
    let mut command = notes["args"].as_array().unwrap().clone();
    command.insert(0, notes["command"].clone());
    let settings = json!({
        "allowedMcpServers": [{"serverCommand": command}, {"serverCommand": ["./t0ken"]}, {"serverName": "unlisted"}],
        "deniedMcpServers": [{"serverName": "copy"}, {"serverCommand": ["./${NOTES_TOKEN}"]}],
    });
    mock.project
        .write_file("claude/settings.json", settings.to_string());
    let servers = json!({"notes": notes, "copy": notes, "denied": {"command": "./t0ken"}, "unlisted": {"command": "./missing"}});
    let output = audit_config(&mock, ".mcp.json", json!({"mcpServers": servers}));
    assert_clean(&output);
    let count_skipped = |key| {
        output
            .stderr
            .matches(&format!("disabled by `{key}`"))
            .count()
    };
    assert_eq!(
        ["deniedMcpServers", "allowedMcpServers"].map(count_skipped),
        [2, 1]
    );
}

#[test]
fn skips_user_and_local_servers_that_claude_code_disables() {
    let mock = MockServer::new(json!({}));
    let missing = json!({"command": "./missing"});
    let project = json!({
        "mcpServers": {"local": missing, "notes": build_stdio_entry()},
        "disabledMcpServers": ["user", "local"],
    });
    let state =
        json!({"mcpServers": {"user": missing}, "projects": {get_directory(&mock): project}});
    assert_clean(&audit_config(&mock, "home/.claude.json", state));
}

#[test]
fn names_unsupported_feature_without_starting_server() {
    let mock = MockServer::new(json!({}));
    for (key, value, expected_message) in [
        ("sandboxEnabled", json!(true), "sandbox"),
        ("type", json!("ws"), "WebSocket transport"),
        (
            "url",
            json!("unix:///no-such-directory/notes.sock"),
            "Unix socket transport",
        ),
        (
            "cwd",
            json!("${config:notes.root}"),
            "`${config:notes.root}` is not supported",
        ),
        (
            "cwd",
            json!("${fileDirname}"),
            "`${fileDirname}` is not supported",
        ),
    ] {
        let mut entry = build_stdio_entry();
        entry[key] = value;
        let output = audit_config(
            &mock,
            ".vscode/mcp.json",
            json!({"servers": {"notes": entry}}),
        );
        assert_incomplete(&output, expected_message);
        assert!(
            output.stderr.contains(expected_message),
            "{}",
            output.stderr
        );
    }
    assert!(mock.read_log().is_empty());
}

#[test]
fn expands_variables_as_client_does() {
    let mock = MockServer::new(json!({}));
    let directory = get_directory(&mock);
    let root_variable = format!(
        "${{workspaceFolder:{}}}",
        mock.project.path().file_name().unwrap().display()
    );
    let cases = [
        ("A", "${env:NO_SUCH_VARIABLE}", ""),
        ("B", "${NO_SUCH_VARIABLE}", "${NO_SUCH_VARIABLE}"),
        ("C", "${input:region}", "north"),
        ("D", "${cwd}", &directory),
        ("E", &root_variable, &directory),
        ("F", "${CLAUDE_PLUGIN_ROOT}", &directory),
    ];
    let mut entry = build_stdio_entry();
    entry["env"] = cases.iter().map(|&(name, text, _)| (name, text)).collect();
    let config =
        json!({"inputs": [{"id": "region", "default": "north"}], "servers": {"notes": entry}});
    let output = audit_config(&mock, ".vscode/mcp.json", config);
    assert_clean(&output);
    assert!(output.stderr.contains("`NO_SUCH_VARIABLE` is not set"));
    for (name, _, expected) in cases {
        assert_eq!(get_environment(&mock)[name], expected, "{name}");
    }
}

#[test]
fn parses_codex_config() {
    let mock = MockServer::new(json!({"token": "t0ken"}));
    let server = mock.start_http_server();
    let config = format!(
        r#"
        [mcp_servers.local]
        command = "node"
        args = [{}, "stdio", "script.json"]
        env = {{ A = "${{NOTES_TOKEN}}" }}
        env_vars = [{{ name = "NOTES_TOKEN" }}]

        [mcp_servers.remote]
        url = "{}"
        bearer_token_env_var = "NOTES_TOKEN"
        env_http_headers = {{ X-Tenant = "NOTES_TOKEN" }}

        [mcp_servers.off]
        command = "./missing"
        enabled = false
        "#,
        json!(get_server_path("mock.mjs")),
        server.url
    );
    assert_clean(&audit_config(&mock, ".codex/config.toml", config));
    let environment = get_environment(&mock);
    assert_eq!(
        [&environment["A"], &environment["NOTES_TOKEN"]],
        ["${NOTES_TOKEN}", "t0ken"]
    );
    assert!(
        mock.read_log()
            .iter()
            .any(|request| request["headers"]["x-tenant"] == "t0ken")
    );

    let output = audit_config(&mock, "c.toml", "a = 1\nkey = open-sesame");
    assert!(
        output.stderr.contains("on line 2") && !output.stderr.contains("sesame"),
        "{output:?}"
    );
}
