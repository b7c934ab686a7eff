//! Heuristics that classify names and values as secret or non-secret.

use std::path::Path;

use crate::client::target::ServerCommand;
use crate::secrets::{Bias, looks_random};

const PACKAGE_RUNNERS: &str = "bun bunx node npx pipx python python3 tsx uvx";
const SECRET_KEYWORDS: &str =
    "token key secret pass pwd auth credential cookie session sig bearer jwt";

pub fn is_secret_name(name: &str) -> bool {
    let name = name.to_ascii_lowercase();
    name.ends_with("_pat")
        || SECRET_KEYWORDS
            .split(' ')
            .any(|keyword| name.contains(keyword))
}

pub fn is_identifier(text: &str) -> bool {
    let is_allowed = |byte: u8| byte.is_ascii_alphanumeric() || b"-_.".contains(&byte);
    text.bytes().all(is_allowed) && !looks_random(text, Bias::Recall)
}

/// Whether `argument` looks like a file, package, subcommand or port.
pub fn is_non_secret_argument(argument: &str) -> bool {
    let is_short = argument.len() < 6 && argument.bytes().all(|byte| byte.is_ascii_alphanumeric());
    let is_package =
        argument.contains('/') || argument.contains("mcp") || argument.contains("server");
    is_short
        || Path::new(argument).exists()
        || is_package && !argument.contains("://") && !looks_random(argument, Bias::Recall)
}

pub fn is_hostname(text: &str) -> bool {
    let has_known_suffix =
        psl::domain(text.as_bytes()).is_some_and(|name| name.suffix().is_known());
    has_known_suffix && is_identifier(text)
}

/// The number of leading arguments that name the server: 2 for `npx -y notes`.
pub fn count_server_name_arguments(command: &ServerCommand) -> usize {
    let program = Path::new(&command.program).file_stem().unwrap_or_default();
    let is_runner = PACKAGE_RUNNERS.split(' ').any(|runner| program == runner);
    let is_flag = |argument: &&String| matches!(argument.as_str(), "-y" | "--yes" | "-m");
    let flag_count = command.arguments.iter().take_while(is_flag).count();
    match command.arguments.get(flag_count) {
        Some(name) if is_runner && is_identifier(name) && !name.starts_with('-') => flag_count + 1,
        _ => 0,
    }
}
