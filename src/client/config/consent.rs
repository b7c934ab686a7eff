//! Describes what auditing a config entry will do, for the confirmation prompt.

use std::collections::BTreeSet;

use serde_json::Value;

use super::entry::parse_arguments;
use crate::client::credentials::CredentialRedactor;
use crate::client::target::{ServerCommand, Target};
use crate::model::text::format_list;
use crate::secrets::{Bias, REDACTED, looks_random};

pub fn describe_action(
    server: &Value,
    target: &Target,
    used_variables: &BTreeSet<String>,
) -> String {
    let redactor = CredentialRedactor::from_target(target);
    let mut action = match target {
        Target::Http(_) => format!("connect to {}", redactor.display_address),
        Target::Stdio(command) => format!("run {}", describe_command(server, command, &redactor)),
    };
    if !used_variables.is_empty() {
        let names = used_variables.iter().map(|name| format!("${name}"));
        action += &format!(", and pass it your {}", format_list(names));
    }
    action
}

/// Shows the command unexpanded, so that variable values are not printed.
fn describe_command(
    server: &Value,
    command: &ServerCommand,
    redactor: &CredentialRedactor,
) -> String {
    let program = server["command"].as_str().map(str::to_owned);
    let words = program
        .into_iter()
        .chain(parse_arguments(server).unwrap_or_default());
    let words = words.map(|word| match redactor.redact_argument(&word) {
        word if word.is_empty() || word.contains(' ') => format!("{word:?}"),
        word => word,
    });
    // In an `envFile`, the last line of an unquoted key reads as a name followed by `=`.
    let assignments = command.environment.iter().map(|(name, _)| {
        match name.contains(char::is_lowercase) && looks_random(name, Bias::Recall) {
            true => format!("{REDACTED}=…"),
            false => format!("{name}=…"),
        }
    });
    let directory = server["cwd"]
        .as_str()
        .map(|directory| format!("(in {directory})"));
    assignments
        .chain(words)
        .chain(directory)
        .collect::<Vec<_>>()
        .join(" ")
}
