//! Parses the Bearer challenge of `WWW-Authenticate` (RFC 9110, section 11.6.1).

use std::collections::HashMap;
use std::sync::LazyLock;

use regex::Regex;
use ureq::http::{HeaderMap, header};

/// Matches a parameter with a quoted or an unquoted value, or else a scheme.
static ITEM_PATTERN: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r#"([^ \t,=]+)(?:[ \t]*=[ \t]*(?:"((?:[^"\\]|\\.)*)"|([^,]*)))?"#)
        .expect("the pattern is valid")
});

/// The parameters of the Bearer challenge. Empty if the response has none.
#[derive(Debug, Default)]
pub struct BearerChallenge(HashMap<String, String>);

impl BearerChallenge {
    /// Returns `None` if `headers` has no `WWW-Authenticate`.
    pub fn from_headers(headers: &HeaderMap) -> Option<Self> {
        headers.get(header::WWW_AUTHENTICATE)?;
        let mut parameters = HashMap::new();
        let mut is_bearer = false;
        for line in headers.get_all(header::WWW_AUTHENTICATE) {
            for item in ITEM_PATTERN.captures_iter(&String::from_utf8_lossy(line.as_bytes())) {
                let name = item[1].to_ascii_lowercase();
                match item.get(2).or(item.get(3)) {
                    None => is_bearer = name == "bearer",
                    Some(value) if is_bearer => {
                        parameters
                            .entry(name)
                            .or_insert_with(|| unescape_value(value.as_str().trim()));
                    }
                    Some(_) => {}
                }
            }
        }
        Some(Self(parameters))
    }

    pub fn get_parameter(&self, name: &str) -> Option<&str> {
        self.0.get(name).map(String::as_str)
    }

    /// Returns the required scopes if the error is `insufficient_scope`.
    pub fn get_missing_scope(&self) -> Option<&str> {
        self.get_parameter("scope")
            .filter(|_| self.get_parameter("error") == Some("insufficient_scope"))
    }
}

fn unescape_value(text: &str) -> String {
    let parts: Vec<_> = text
        .split(r"\\")
        .map(|part| part.replace('\\', ""))
        .collect();
    parts.join(r"\")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn selects_bearer_challenge_among_others() {
        let bearer = r#"Bearer error_description="no \"scope=x\", sorry", Scope="a b",realm=r"#;
        for lines in [
            vec![bearer.to_owned()],
            vec![
                r#"Basic realm="b", scope="c""#.to_owned(),
                bearer.to_owned(),
            ],
            vec![format!("Negotiate YQ==, {bearer}, DPoP error=e")],
        ] {
            let to_header = |line: &String| (header::WWW_AUTHENTICATE, line.parse().unwrap());
            let challenge =
                BearerChallenge::from_headers(&lines.iter().map(to_header).collect()).unwrap();
            assert_eq!(
                ["scope", "realm", "error", "error_description"]
                    .map(|name| challenge.get_parameter(name)),
                [Some("a b"), Some("r"), None, Some(r#"no "scope=x", sorry"#)]
            );
        }
    }
}
