//! Reads a host's login from the user's `.netrc`, as pip and uv do.

use super::error::RegistryError;
use super::{expand_home_directory, read_config_text, read_variable};

/// Returns the user name and password of `hostname`. The `default` entry is not used, since it
/// would send one password to every host.
pub fn find_login(hostname: &str) -> Result<Option<(String, String)>, RegistryError> {
    let default_path = || {
        ["~/.netrc", "~/_netrc"]
            .map(expand_home_directory)
            .into_iter()
            .find(|path| path.is_file())
    };
    let path = read_variable("NETRC")
        .map(|path| expand_home_directory(&path))
        .or_else(default_path);
    let text = read_config_text(&path.unwrap_or_default())?;
    let lines = text
        .lines()
        .filter(|line| !line.trim_start().starts_with('#'));
    let mut tokens = lines
        .flat_map(str::split_whitespace)
        .map(|token| token.trim_matches('"'));
    let (mut is_in_entry, mut user_name, mut password) = (false, None, None);
    while let Some(keyword) = tokens.next() {
        match keyword {
            "machine" | "default" if is_in_entry => break,
            "machine" => {
                is_in_entry = tokens
                    .next()
                    .is_some_and(|name| name.eq_ignore_ascii_case(hostname))
            }
            "login" => user_name = tokens.next().filter(|_| is_in_entry),
            "password" => password = tokens.next().filter(|_| is_in_entry),
            _ => {}
        }
    }
    Ok(password.map(|password| {
        (
            user_name.unwrap_or_default().to_owned(),
            password.to_owned(),
        )
    }))
}
