//! Recognizes the code or URL text that marks the value after it as a credential.

const PARAMETER_NAMES: [&str; 8] = [
    "access_token",
    "api_secret",
    "auth_token",
    "client_secret",
    "password",
    "private_token",
    "refresh_token",
    "secret",
];
/// In lowercase, without separators.
const CALLBACK_SUFFIXES: [&str; 7] = [
    "token",
    "secret",
    "password",
    "apikey",
    "tokenfactory",
    "tokenprovider",
    "tokencallback",
];
/// What may come between the name of a callback and the string that it returns.
const CALLBACK_SYNTAX: [&str; 13] = [
    "=>",
    "(",
    ")",
    "{",
    ":",
    "=",
    "\"",
    "'",
    "`",
    "async",
    "function",
    "return",
    "Promise.resolve",
];

/// Returns whether `preceding_text` ends with a query parameter such as `?access_token=`.
pub fn ends_with_credential_parameter(preceding_text: &str) -> bool {
    (preceding_text.strip_suffix('='))
        .and_then(|text| text.rsplit_once(['?', '&', '#', ';']))
        .is_some_and(|(_, name)| PARAMETER_NAMES.contains(&name))
}

/// Returns whether `preceding_text` ends with a callback such as `getAuthToken: () => "`.
pub fn ends_with_credential_callback(preceding_text: &str) -> bool {
    let Some(mut text) = preceding_text.strip_suffix(['"', '\'', '`']) else {
        return false;
    };
    let mut is_returned = false;
    while let Some((syntax, rest)) = (CALLBACK_SYNTAX.iter())
        .find_map(|syntax| Some((*syntax, text.trim_end().strip_suffix(syntax)?)))
    {
        is_returned |= matches!(syntax, "=>" | "return");
        text = rest;
    }
    is_returned && {
        let name = text.trim_end().replace('_', "").to_ascii_lowercase();
        CALLBACK_SUFFIXES
            .iter()
            .any(|suffix| name.ends_with(suffix))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn callback_needs_a_credential_name_and_a_return() {
        for (text, expected) in [
            ("{getAuthToken: () => Promise.resolve(\"", true),
            ("async getToken() { return '", true),
            ("accessTokenFactory:function(){return`", true),
            ("getBuildId: () => \"", false),
            ("token: \"", false),
        ] {
            assert_eq!(ends_with_credential_callback(text), expected, "{text}");
        }
    }
}
