//! Finds and replaces credentials whose values are known, also in escaped and encoded form.

use std::borrow::Cow;
use std::cmp::Reverse;
use std::collections::HashSet;
use std::ops::Range;
use std::sync::OnceLock;

use base64::Engine;
use base64::prelude::BASE64_STANDARD_NO_PAD;
use regex::bytes::{Regex, RegexBuilder};

use super::{Bias, find_secret_ranges, looks_random, mask_range};

/// Replaces a user credential. It is a valid identifier, so the surrounding code still parses.
pub const REDACTED: &str = "REDACTED";
/// Replaces a credential that is known to be private, so that a view containing it is reported.
pub const REDACTED_PRIVATE: &str = "REDACTED_CREDENTIAL";

/// One escaped character in JavaScript, JSON, Python, a URL or HTML, escaped once or twice.
const ESCAPE_PATTERN: &str = r"(?i:\\{1,4}(?:[nrt]|x[0-9a-f]{2}|u[0-9a-f]{4}|u\{[0-9a-f]+\})|%(?:25)?[0-9a-f]{2}|&#?[0-9a-z]+;)";
/// Longer values are matched literally, to bound the size of the pattern.
const MAX_ESCAPED_CHARACTERS: usize = 256;
const MIN_BASE64_LENGTH: usize = 12;
/// The shortest part of a value that `mask_fragments` masks.
const FRAGMENT_LENGTH: usize = 6;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Sensitivity {
    Possible,
    Likely,
    /// A secret that cannot be a publishable key.
    Private,
}

pub struct KnownValue {
    pub text: String,
    pub sensitivity: Sensitivity,
    /// Compiled on first use. `None` if the value is too long for a pattern.
    pattern: OnceLock<Option<Regex>>,
}

impl KnownValue {
    pub fn new(text: &str, sensitivity: Sensitivity) -> Self {
        Self {
            text: text.to_owned(),
            sensitivity,
            pattern: OnceLock::new(),
        }
    }

    pub fn find_ranges(&self, text: &str) -> Vec<Range<usize>> {
        match self.pattern.get_or_init(|| compile_pattern(&self.text)) {
            Some(pattern) => pattern
                .find_iter(text.as_bytes())
                .map(|found| found.range())
                .collect(),
            None => (text.match_indices(&self.text))
                .map(|(start, found)| start..start + found.len())
                .collect(),
        }
    }

    /// Whether this may be a name that code uses, such as `postMessage` or `ui/initialize`, and
    /// was taken for a credential only because of the name of its variable.
    pub fn may_be_api_name(&self) -> bool {
        self.sensitivity < Sensitivity::Private
            && self
                .text
                .bytes()
                .all(|byte| byte.is_ascii_alphabetic() || b"./_-".contains(&byte))
            && !(self.text.len() >= 16 && looks_random(&self.text, Bias::Precision))
    }
}

fn compile_pattern(value: &str) -> Option<Regex> {
    let special_count = value.chars().filter(|c| !c.is_ascii_alphanumeric()).count();
    let to_pattern = |character: char| {
        let literal = regex::escape(character.encode_utf8(&mut [0; 4]));
        match character {
            _ if character.is_ascii_alphanumeric() || special_count > MAX_ESCAPED_CHARACTERS => {
                literal
            }
            ' ' => format!(r"(?:\\? |\+|{ESCAPE_PATTERN})"),
            '\n' => format!(r"(?:\r?\n|{ESCAPE_PATTERN})"),
            _ => format!(
                r"(?:{ESCAPE_PATTERN}{{1,{}}}|\\{{0,3}}{literal})",
                character.len_utf8()
            ),
        }
    };
    let mut pattern: String = value.chars().map(to_pattern).collect();
    // A URL parser lowercases a host name.
    if looks_random(value, Bias::Recall) {
        pattern = format!("(?i:{pattern})");
    }
    for encoding in list_base64_encodings(value) {
        pattern += &format!("|{}", encoding.replace('/', "[/_]").replace('+', "[+-]"));
    }
    RegexBuilder::new(&pattern).unicode(false).build().ok()
}

/// Returns the Base64 characters that depend on `value` alone, for each of its three alignments.
fn list_base64_encodings(value: &str) -> impl Iterator<Item = String> {
    let encodings = (0..3).filter_map(|offset| {
        let bytes = value.as_bytes().get(offset..)?;
        let mut encoding = BASE64_STANDARD_NO_PAD.encode(bytes);
        encoding.truncate(bytes.len() * 4 / 3);
        Some(encoding)
    });
    encodings.filter(|encoding| encoding.len() >= MIN_BASE64_LENGTH)
}

/// Replaces each occurrence of `values` with a placeholder. Overlapping occurrences share one.
pub fn replace_known_values<'a, 'b>(
    text: &'a str,
    values: impl IntoIterator<Item = &'b KnownValue>,
) -> Cow<'a, str> {
    let mut matches: Vec<_> = (values.into_iter())
        .flat_map(|value| {
            value
                .find_ranges(text)
                .into_iter()
                .map(|range| (range, value.sensitivity))
        })
        .collect();
    if matches.is_empty() {
        return text.into();
    }
    matches.sort_by_key(|(range, sensitivity)| (range.start, Reverse(*sensitivity)));
    let detected_ranges = find_secret_ranges(text);
    let (mut redacted, mut offset) = (String::new(), 0);
    for (range, sensitivity) in matches {
        if range.start >= offset {
            // The placeholder must be reported wherever the value was, as after `client_secret:`.
            let index = detected_ranges.partition_point(|detected| detected.end <= range.start);
            let is_detected = detected_ranges
                .get(index)
                .is_some_and(|detected| detected.start < range.end);
            redacted += &text[offset..range.start];
            redacted += if is_detected || sensitivity == Sensitivity::Private {
                REDACTED_PRIVATE
            } else {
                REDACTED
            };
        }
        offset = offset.max(range.end);
    }
    (redacted + &text[offset..]).into()
}

/// Replaces each byte of `values` in `text` with `*`, also where only a part of a value occurs, as
/// in a truncated excerpt.
pub fn mask_fragments(text: &mut String, values: &[KnownValue]) {
    let lowercase_values: Vec<_> = values
        .iter()
        .map(|value| value.text.to_ascii_lowercase())
        .collect();
    let fragments: HashSet<_> = lowercase_values
        .iter()
        .flat_map(|value| value.as_bytes().windows(FRAGMENT_LENGTH))
        .collect();
    let mut ranges: Vec<_> = values
        .iter()
        .flat_map(|value| value.find_ranges(text))
        .collect();
    for (start, window) in text
        .to_ascii_lowercase()
        .as_bytes()
        .windows(FRAGMENT_LENGTH)
        .enumerate()
    {
        if fragments.contains(window) {
            ranges.push(
                text.floor_char_boundary(start)..text.ceil_char_boundary(start + FRAGMENT_LENGTH),
            );
        }
    }
    ranges.into_iter().for_each(|range| mask_range(text, range));
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn replaces_escaped_and_encoded_forms() {
        let value = KnownValue::new("o'pen \"sé/sa\\me\"\n<1>", Sensitivity::Likely);
        let json = serde_json::to_string(&value.text).unwrap();
        let json = &json[1..json.len() - 1];
        for echo in [
            value.text.clone(),
            json.to_owned(),
            json.escape_default().to_string(),
            r#"o\'pen "s\xe9\/sa\\me"\n\u003c1\u003E"#.to_owned(),
            html_escape::encode_safe(&value.text).into_owned(),
            url::form_urlencoded::byte_serialize(value.text.as_bytes()).collect(),
        ] {
            assert_eq!(
                replace_known_values(&format!("({echo})"), [&value]),
                "(REDACTED)",
                "{echo}"
            );
        }
        for prefix in ["", "a", "ab"] {
            let encoded = BASE64_STANDARD_NO_PAD.encode(format!("{prefix}{}", value.text));
            let redacted = replace_known_values(&encoded, [&value]);
            assert!(
                redacted.contains(REDACTED) && redacted.len() <= REDACTED.len() + 5,
                "{redacted}"
            );
        }
    }

    #[test]
    fn replaces_overlapping_values_once() {
        let values = ["open-sesame", "sesame-seed", "ACTED"]
            .map(|text| KnownValue::new(text, Sensitivity::Likely));
        assert_eq!(
            replace_known_values("an open-sesame-seed.", &values),
            "an REDACTED."
        );
    }

    #[test]
    fn masks_truncated_value() {
        let mut text = "é-sesame and OPEN-SE…".to_owned();
        mask_fragments(
            &mut text,
            &[KnownValue::new("open-sesame", Sensitivity::Likely)],
        );
        assert_eq!(text, "é******* and *******…");
    }
}
