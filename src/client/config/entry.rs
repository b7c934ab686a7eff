//! Converts one config entry into an audit target.

use anyhow::{Context, ensure};
use serde_json::Value;

use super::env_file::parse_env_file;
use super::variables::VariableExpander;
use super::{get_sorted_members, read_source_file};
use crate::client::target::{
    Endpoint, OAuthSettings, ServerCommand, Target, reject_unsupported_transport,
};
use crate::protocol::snapshot::{get_array_items, iter_strings};

pub fn parse_target(server: &Value, expander: &mut VariableExpander) -> anyhow::Result<Target> {
    ensure!(server.is_object(), "the entry is not an object");
    reject_unsupported_transport(server["type"].as_str().unwrap_or_default())?;
    match expander.expand_first(&[&server["url"], &server["serverUrl"]])? {
        Some(url) => parse_endpoint(&url, server, expander).map(Target::Http),
        None => parse_command(server, expander).map(Target::Stdio),
    }
}

fn parse_endpoint(
    url: &str,
    server: &Value,
    expander: &mut VariableExpander,
) -> anyhow::Result<Endpoint> {
    ensure!(
        server["headersHelper"].is_null(),
        "`headersHelper` commands are not supported"
    );
    let mut headers = parse_string_map(&server["headers"], expander)?;
    headers.extend(parse_string_map(&server["http_headers"], expander)?);
    for (name, variable) in parse_string_map(&server["env_http_headers"], expander)? {
        headers.extend(
            expander
                .read_optional_variable(&variable)
                .map(|value| (name, value)),
        );
    }
    if let Some(variable) = server["bearer_token_env_var"].as_str() {
        // The value is not printed: it may be the token itself, given by mistake.
        let token = (expander.read_variable(variable))
            .context("the environment variable that `bearer_token_env_var` names is not set")?;
        headers.push(("authorization".to_owned(), format!("Bearer {token}")));
    }
    Ok(Endpoint {
        oauth: parse_oauth_settings(server, expander)?.into(),
        ..Endpoint::new(url, &headers)?
    })
}

/// Claude Code, VS Code and Codex use `oauth`, and Cursor uses `auth`.
fn parse_oauth_settings(
    server: &Value,
    expander: &mut VariableExpander,
) -> anyhow::Result<OAuthSettings> {
    let (oauth, auth) = (&server["oauth"], &server["auth"]);
    let port = get_scalar_text(&oauth["callbackPort"]).map(|port| port.parse());
    let redirect_port = port
        .transpose()
        .context("`oauth.callbackPort` is not a port")?;
    let scopes = [&oauth["scopes"], &auth["scopes"], &server["scopes"]];
    Ok(OAuthSettings {
        client_id: expander.expand_first(&[
            &oauth["clientId"],
            &oauth["client_id"],
            &auth["CLIENT_ID"],
        ])?,
        client_secret: expander.expand_first(&[&auth["CLIENT_SECRET"]])?,
        // The client is registered with Claude Code's redirect URL, which must match exactly.
        redirect_host: redirect_port.map(|_| "localhost"),
        redirect_port,
        scopes: scopes
            .into_iter()
            .find(|scopes| !scopes.is_null())
            .map(|scopes| {
                let texts = iter_strings(scopes).chain(scopes.as_str());
                texts
                    .flat_map(str::split_whitespace)
                    .map(str::to_owned)
                    .collect()
            }),
    })
}

fn parse_command(server: &Value, expander: &mut VariableExpander) -> anyhow::Result<ServerCommand> {
    ensure!(
        server["sandboxEnabled"] != true,
        "it has `sandboxEnabled`, and the audit cannot apply the client's sandbox"
    );
    let workspace = expander.scope.workspace;
    let environment_file =
        (expander.expand_first(&[&server["envFile"]])?).map(|file| workspace.join(file));
    let mut environment = match &environment_file {
        Some(path) => parse_env_file(&read_source_file(path)?.text),
        None => Vec::new(),
    };
    for variable in get_array_items(&server["env_vars"]) {
        if let Some(name) = variable.as_str().or(variable["name"].as_str())
            && variable["source"] != "remote"
        {
            environment.extend(
                expander
                    .read_optional_variable(name)
                    .map(|value| (name.to_owned(), value)),
            );
        }
    }
    environment.extend(parse_string_map(&server["env"], expander)?);
    let directory = expander.expand_first(&[&server["cwd"]])?;
    let program = expander.expand_first(&[&server["command"]])?;
    let arguments = parse_arguments(server)?
        .into_iter()
        .map(|argument| expander.expand_variables(&argument));
    Ok(ServerCommand {
        program: program.context("the entry has neither `command` nor `url`")?,
        arguments: arguments.collect::<Result<_, _>>()?,
        environment,
        environment_file,
        working_directory: Some(workspace.join(directory.unwrap_or_default())),
    })
}

pub fn parse_arguments(server: &Value) -> anyhow::Result<Vec<String>> {
    let arguments = match &server["args"] {
        Value::Null => Some(Vec::new()),
        Value::Array(items) => items.iter().map(get_scalar_text).collect(),
        _ => None,
    };
    arguments.context("`args` is not an array of strings")
}

fn parse_string_map(
    object: &Value,
    expander: &mut VariableExpander,
) -> anyhow::Result<Vec<(String, String)>> {
    let mut pairs = Vec::new();
    for (name, value) in get_sorted_members(object) {
        if let Some(value) = get_scalar_text(value) {
            pairs.push((name.clone(), expander.expand_variables(&value)?));
        }
    }
    Ok(pairs)
}

fn get_scalar_text(value: &Value) -> Option<String> {
    match value {
        Value::String(text) => Some(text.clone()),
        Value::Number(_) | Value::Bool(_) => Some(value.to_string()),
        _ => None,
    }
}
