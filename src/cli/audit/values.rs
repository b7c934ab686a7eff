//! Parsers for the option values of `audit`. Errors never include a value that may be a credential.

use std::time::Duration;

use anyhow::anyhow;
use serde_json::{Map, Value};

pub fn parse_tool_call(text: &str) -> Result<(String, Map<String, Value>), String> {
    let (name, arguments) = text.split_once('=').unwrap_or((text, "{}"));
    let arguments = serde_json::from_str(arguments)
        .map_err(|error| format!("the arguments must be a JSON object: {error}"))?;
    Ok((name.to_owned(), arguments))
}

pub fn parse_timeout(text: &str) -> Result<Duration, &'static str> {
    const SECONDS_PER_YEAR: f64 = 365.0 * 24.0 * 3600.0;
    let seconds = text
        .trim_end_matches('s')
        .parse()
        .ok()
        .filter(|&seconds: &f64| seconds > 0.0);
    let seconds = seconds.ok_or("expected a positive number of seconds")?;
    Ok(Duration::from_secs_f64(seconds.min(SECONDS_PER_YEAR)))
}

pub fn parse_env_assignment(text: &str) -> anyhow::Result<(String, String)> {
    match text.split_once('=') {
        Some((name, value)) => Ok((name.to_owned(), value.to_owned())),
        None => Ok((text.to_owned(), read_env_variable(text, "--env")?)),
    }
}

pub fn read_env_variable(name: &str, option: &str) -> anyhow::Result<String> {
    let value = std::env::var(name).ok().filter(|value| !value.is_empty());
    value.ok_or_else(|| {
        // Users may pass the token instead of the variable name, so print only conventional names.
        match name
            .bytes()
            .all(|byte| byte.is_ascii_uppercase() || byte == b'_')
        {
            true => anyhow!("{option} names the environment variable {name}, which is not set"),
            false => anyhow!("{option} takes the name of an environment variable that is set"),
        }
    })
}
