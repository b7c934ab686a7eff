//! Redacts the user's credentials from snapshots, reports and prompts.
//!
//! A server can echo any value that it receives. Every possible credential is redacted from its
//! errors and stderr. Its results are linted, so only likely credentials are redacted from them:
//! a value such as `production` can also occur in the view's code.

mod heuristics;

use std::collections::BTreeSet;
use std::path::Path;

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use heuristics::{
    count_server_name_arguments, is_hostname, is_identifier, is_non_secret_argument, is_secret_name,
};
use percent_encoding::percent_decode_str;
use serde_json::Value;
use url::{Position, Url};

use super::target::{Endpoint, ServerCommand, Target};
use crate::protocol::redaction::redact_json;
use crate::secrets::{
    self, Bias, KnownValue, REDACTED, Sensitivity, looks_random, replace_known_values,
};

/// Shell delimiters to trim from a value.
const QUOTES: [char; 3] = ['"', '\'', ';'];
const PUBLIC_HEADERS: &str =
    "accept accept-language content-type mcp-protocol-version origin user-agent";
const MIN_VALUE_LENGTH: usize = 4;
/// Shorter values occur in other text by chance.
const MIN_DISTINCTIVE_LENGTH: usize = 8;

#[derive(Default)]
pub struct CredentialRedactor {
    known_values: Vec<KnownValue>,
    /// The redacted URL or command line, for reports.
    pub display_address: String,
}

impl CredentialRedactor {
    pub fn from_target(target: &Target) -> Self {
        let mut redactor = Self::default();
        redactor.display_address = match target {
            Target::Stdio(command) => redactor.register_command(command),
            Target::Http(endpoint) => redactor.register_endpoint(endpoint),
        };
        redactor
    }

    /// Registers an OAuth token or client secret.
    pub fn register_token(&mut self, token: &str) {
        self.register_value(token, Sensitivity::Private);
    }

    /// Redacts a server's error or log text, including the server's own secrets.
    pub fn redact_message(&self, text: &str) -> String {
        let values = self.known_values.iter().filter(|value| {
            value.sensitivity > Sensitivity::Possible || value.text.len() >= MIN_DISTINCTIVE_LENGTH
        });
        secrets::mask_secrets(&replace_known_values(text, values)).into_owned()
    }

    /// Redacts an argument for the confirmation prompt, which must show all executable code.
    pub fn redact_argument(&self, argument: &str) -> String {
        // Otherwise a config could hide a command by also declaring it as a secret value.
        let values = self.known_values.iter().filter(|value| {
            value.sensitivity > Sensitivity::Possible
                && !value
                    .text
                    .contains([' ', '\n', '\t', ';', '|', '&', '`', '(', '<', '>'])
        });
        replace_known_values(argument, values).into_owned()
    }

    pub fn redact_error(&self, error: &mut Value) {
        redact_json(error, &|text| self.redact_message(text).into());
    }

    /// Returns the values to redact from tools, views and results.
    pub fn into_content_values(mut self) -> Vec<KnownValue> {
        self.known_values.retain(
            |KnownValue {
                 text, sensitivity, ..
             }| {
                let is_plain_word =
                    text.len() < 12 && text.bytes().all(|byte| byte.is_ascii_lowercase());
                *sensitivity > Sensitivity::Possible
                    && text.len() >= MIN_DISTINCTIVE_LENGTH
                    && !is_plain_word
            },
        );
        self.known_values
    }

    fn register_value(&mut self, value: &str, sensitivity: Sensitivity) {
        let sensitivity = match sensitivity {
            _ if !secrets::find_secret_ranges(value).is_empty() => Sensitivity::Private,
            Sensitivity::Likely if is_hostname(value) => Sensitivity::Possible,
            _ => sensitivity,
        };
        let decoded = percent_decode_str(value).decode_utf8_lossy();
        // A server may echo one line of a key, or one token in a JSON value.
        let lines = value
            .lines()
            .map(str::trim)
            .filter(|line| !line.starts_with("-----"));
        let tokens = (value.split(|c: char| c.is_whitespace() || "\"'\\,;".contains(c)))
            .filter(|token| looks_random(token, Bias::Recall) && !token.contains("://"));
        let parts = lines
            .chain(tokens)
            .filter(|part| part.len() >= MIN_DISTINCTIVE_LENGTH);
        let texts: BTreeSet<_> = [value, &decoded].into_iter().chain(parts).collect();
        let texts = texts
            .into_iter()
            .filter(|text| text.len() >= MIN_VALUE_LENGTH);
        self.known_values
            .extend(texts.map(|text| KnownValue::new(text, sensitivity)));
    }

    /// Registers the value of a variable, option or parameter, and returns its redacted form.
    fn register_named_value(&mut self, name: &str, value: &str) -> String {
        let value = value.trim_matches(QUOTES);
        if let Some(redacted) = self.register_url(value) {
            return redacted;
        }
        let is_file = Path::new(value).exists();
        let is_likely_secret =
            !is_file && (is_secret_name(name) || looks_random(value, Bias::Recall));
        self.register_value(
            value,
            if is_likely_secret {
                Sensitivity::Likely
            } else {
                Sensitivity::Possible
            },
        );
        REDACTED.to_owned()
    }

    fn register_url(&mut self, raw_url: &str) -> Option<String> {
        let url = Url::parse(raw_url).ok().filter(Url::has_host)?;
        let mut redacted = url[..Position::BeforeUsername].to_owned();
        let user_secret = url.password().unwrap_or(url.username());
        if !user_secret.is_empty() {
            self.register_value(user_secret, Sensitivity::Private);
            self.register_named_value("", url.username());
            redacted += &format!("{REDACTED}@");
        }
        redacted += &url[Position::BeforeHost..Position::BeforePath];
        for segment in url.path_segments().into_iter().flatten() {
            redacted += "/";
            match looks_random(segment, Bias::Recall) {
                true => redacted += &self.register_named_value("", segment),
                false => redacted += segment,
            }
        }
        for (index, pair) in url
            .query()
            .into_iter()
            .flat_map(|query| query.split('&'))
            .enumerate()
        {
            let (name, value) = pair.split_once('=').unwrap_or(("", pair));
            self.register_named_value(name, value);
            redacted += &format!("{}{name}={REDACTED}", if index == 0 { '?' } else { '&' });
        }
        if let Some(fragment) = url.fragment() {
            let (name, value) = fragment.split_once('=').unwrap_or(("", fragment));
            self.register_named_value(name, value);
            redacted += &format!("#{REDACTED}");
        }
        Some(if redacted.contains(REDACTED) {
            redacted
        } else {
            raw_url.to_owned()
        })
    }

    fn register_header(&mut self, name: &str, value: &str) {
        let sensitivity = if is_secret_name(name) {
            Sensitivity::Private
        } else {
            Sensitivity::Likely
        };
        match value.split_once(' ') {
            _ if PUBLIC_HEADERS
                .split(' ')
                .any(|public_header| public_header.eq_ignore_ascii_case(name)) => {}
            _ if name.eq_ignore_ascii_case("cookie") => {
                for (_, value) in value.split(';').filter_map(|cookie| cookie.split_once('=')) {
                    self.register_value(value.trim(), Sensitivity::Likely);
                }
            }
            Some((_scheme, token)) if sensitivity == Sensitivity::Private => {
                self.register_value(token.trim(), sensitivity);
                let pair = BASE64_STANDARD.decode(token.trim()).unwrap_or_default();
                if let Some((_, password)) = str::from_utf8(&pair).unwrap_or("").split_once(':') {
                    self.register_value(password, sensitivity);
                }
            }
            _ => self.register_value(value, sensitivity),
        }
    }

    fn register_endpoint(&mut self, endpoint: &Endpoint) -> String {
        for (name, value) in &endpoint.headers {
            self.register_header(name.as_str(), &String::from_utf8_lossy(value.as_bytes()));
        }
        self.register_url(&endpoint.raw_url).unwrap_or_default()
    }

    fn register_command(&mut self, command: &ServerCommand) -> String {
        for (name, value) in &command.environment {
            if !Path::new(value).is_dir() {
                self.register_named_value(name, value);
            }
        }
        let mut redacted = self.register_program(&command.program);
        let (server_arguments, other_arguments) = command
            .arguments
            .split_at(count_server_name_arguments(command));
        redacted.extend_from_slice(server_arguments);
        redacted.extend(self.register_arguments(other_arguments.iter().map(String::as_str)));
        redacted.join(" ")
    }

    /// Users sometimes give a whole command line, or an assignment, in place of the program.
    fn register_program(&mut self, program: &str) -> Vec<String> {
        if Path::new(program).exists() {
            return vec![program.to_owned()];
        }
        let mut words = program.split_whitespace().peekable();
        let name = words.next_if(|word| {
            is_identifier(word) || Path::new(word).has_root() && !word.contains('=')
        });
        let name = name.map(str::to_owned);
        name.into_iter()
            .chain(self.register_arguments(words))
            .collect()
    }

    /// Returns the arguments, each redacted unless it is clearly not a credential.
    fn register_arguments<'a>(&mut self, arguments: impl Iterator<Item = &'a str>) -> Vec<String> {
        let mut label = "";
        let redact_next = |argument: &'a str| {
            // Matches `--token X`, and `Authorization: Bearer X` in a header or a shell script.
            let is_label =
                argument.starts_with('-') || argument.ends_with(':') || argument == "Bearer";
            let name = std::mem::replace(&mut label, if is_label { argument } else { "" });
            let argument = argument.trim_matches(QUOTES);
            if argument.contains(char::is_whitespace) {
                label = "";
                let redacted_parts =
                    self.register_arguments([name].into_iter().chain(argument.split_whitespace()));
                // A passphrase, as opposed to a header or a shell script.
                if name.starts_with('-') && is_secret_name(name) {
                    return self.register_named_value(name, argument);
                }
                return redacted_parts[1..].join(" ");
            }
            let assignment = argument.split_once(['=', ':']).filter(|(name, value)| {
                is_identifier(name) && !value.starts_with("//") && !value.is_empty()
            });
            match assignment {
                _ if is_secret_name(name) && !is_label => self.register_named_value(name, argument),
                Some((name, value)) => {
                    label = "";
                    format!(
                        "{}{}",
                        &argument[..=name.len()],
                        self.register_named_value(name, value)
                    )
                }
                // Matches `-pVALUE`.
                None if argument.starts_with('-') && looks_random(argument, Bias::Recall) => {
                    let (flag, value) = argument.split_at(argument.floor_char_boundary(2));
                    format!("{flag}{}", self.register_named_value("", value))
                }
                None if is_label || is_non_secret_argument(argument) => argument.to_owned(),
                None => self.register_named_value("", argument),
            }
        };
        arguments.map(redact_next).collect()
    }
}

#[cfg(test)]
mod tests;
