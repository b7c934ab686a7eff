//! Matches known credential formats.

use std::ops::Range;

use base64::Engine;
use base64::engine::general_purpose::URL_SAFE_NO_PAD;
use memchr::memmem;

use super::context::{ends_with_credential_callback, ends_with_credential_parameter};
use super::randomness::{Bias, looks_random};
use super::words::{
    MIN_UNPREFIXED_LENGTH, find_long_words, find_word_at, is_placeholder, is_word_byte,
};

/// Token prefixes, the minimum length after the prefix, and the credential kind. Publishable keys
/// (Stripe's `pk_`, Mapbox's `pk.`, Google's `AIza`) are excluded.
#[rustfmt::skip]
const TOKEN_PREFIXES: &[(&[&str], usize, &str)] = &[
    (&["ghp_", "gho_", "ghu_", "ghs_", "ghr_", "github_pat_"], 30, "GitHub token"),
    (&["glpat-"], 20, "GitLab token"),
    (&["sk-ant-"], 20, "Anthropic API key"),
    (&["sk-proj-", "sk-svcacct-", "sk-admin-"], 20, "OpenAI API key"),
    (&["sk-or-v1-"], 32, "OpenRouter API key"),
    (&["sk-"], 32, "secret API key"),
    (&["sk_live_", "rk_live_", "sk_test_", "whsec_"], 16, "Stripe secret key"),
    (&["xoxb-", "xoxp-", "xoxa-", "xoxs-", "xapp-"], 20, "Slack token"),
    (&["AKIA", "ASIA"], 16, "AWS access key"),
    (&["GOCSPX-"], 24, "Google client secret"),
    (&["sb_secret_", "sbp_"], 22, "Supabase secret key"),
    (&["shpat_", "shpss_"], 32, "Shopify token"),
    (&["dop_v1_"], 60, "DigitalOcean token"),
    (&["npm_"], 36, "npm token"),
    (&["pypi-AgE"], 50, "PyPI token"),
    (&["hf_"], 34, "Hugging Face token"),
    (&["gsk_"], 48, "Groq API key"),
    (&["xai-"], 60, "xAI API key"),
    (&["lin_api_"], 36, "Linear API key"),
    (&["ntn_"], 40, "Notion token"),
];

/// Suffixes of names whose value is always a secret, with `_` and `-` removed.
const SECRET_NAME_SUFFIXES: [&str; 6] = [
    "secret",
    "secretkey",
    "secretaccesskey",
    "password",
    "privatekey",
    "refreshtoken",
];
const PRIVATE_KEY_MARKER: &str = "PRIVATE KEY-----";
/// Number of bytes before a token that are inspected as context.
pub const CONTEXT_BYTES: usize = 96;

pub struct SecretMatch {
    pub range: Range<usize>,
    /// Length of the prefix that only identifies the credential kind and is not masked.
    pub public_prefix_length: usize,
    pub kind: &'static str,
}

pub struct SecretScanner<'a> {
    pub text: &'a str,
    /// The text may end in the middle of a credential.
    pub may_be_truncated: bool,
}

impl SecretScanner<'_> {
    pub fn find_all(&self) -> Vec<SecretMatch> {
        let bytes = self.text.as_bytes();
        // AWS keys are shorter than the minimum length that `find_long_words` guarantees to find.
        let aws_key_offsets = ["AKIA", "ASIA"]
            .into_iter()
            .flat_map(|prefix| memmem::find_iter(bytes, prefix));
        let aws_key_offsets =
            aws_key_offsets.filter(|&offset| offset == 0 || !is_word_byte(bytes[offset - 1]));
        let last_offset = bytes.len().checked_sub(1).filter(|_| self.may_be_truncated);
        let words = find_long_words(bytes).chain(
            aws_key_offsets
                .chain(last_offset)
                .map(|offset| find_word_at(bytes, offset)),
        );
        let mut matches: Vec<_> = words
            .filter_map(|word| {
                self.match_prefixed_token(word.clone())
                    .or_else(|| self.match_jwt(word.clone()))
                    .or_else(|| self.match_by_context(word))
            })
            .chain(
                memmem::find_iter(bytes, PRIVATE_KEY_MARKER)
                    .filter_map(|offset| self.match_private_key(offset)),
            )
            .chain(
                memmem::find_iter(bytes, "://")
                    .filter_map(|offset| self.match_url_password(offset + "://".len())),
            )
            .collect();
        matches.sort_by_key(|secret| secret.range.start);
        matches.dedup_by(|next, kept| next.range.end <= kept.range.end);
        matches
    }

    fn is_truncated_at(&self, end: usize) -> bool {
        self.may_be_truncated && end == self.text.len()
    }

    fn get_preceding_text(&self, offset: usize) -> &str {
        &self.text[self
            .text
            .ceil_char_boundary(offset.saturating_sub(CONTEXT_BYTES))..offset]
    }

    /// Returns the end offset of the run of word bytes and `extra_bytes` that begins at `start`.
    fn find_token_end(&self, start: usize, extra_bytes: &[u8]) -> usize {
        start
            + self.text[start..]
                .bytes()
                .take_while(|byte| is_word_byte(*byte) || extra_bytes.contains(byte))
                .count()
    }

    fn match_prefixed_token(&self, word: Range<usize>) -> Option<SecretMatch> {
        let text = &self.text[word.clone()];
        let (prefix, min_length, kind) =
            TOKEN_PREFIXES
                .iter()
                .find_map(|&(prefixes, min_length, kind)| {
                    Some((
                        *prefixes.iter().find(|prefix| text.starts_with(**prefix))?,
                        min_length,
                        kind,
                    ))
                })?;
        let rest = &text[prefix.len()..];
        let has_valid_format = match prefix {
            "AKIA" | "ASIA" => {
                rest.len() <= min_length
                    && !rest.contains(char::is_lowercase)
                    && !self.get_preceding_text(word.start).ends_with(['+', '/'])
            }
            // Identifiers and CSS class names also use these prefixes.
            "sk-" | "npm_" | "hf_" | "xai-" => {
                !rest.contains(['-', '_'])
                    && (looks_random(rest, Bias::Precision) || self.is_truncated_at(word.end))
            }
            _ => true,
        };
        let is_complete = rest.len() >= min_length && !is_placeholder(rest);
        (has_valid_format && (is_complete || self.is_truncated_at(word.end))).then_some(
            SecretMatch {
                range: word,
                public_prefix_length: prefix.len(),
                kind,
            },
        )
    }

    /// Most JWTs in a page are public keys for map or database services, so the claims and the
    /// preceding text determine whether one is secret.
    fn match_jwt(&self, word: Range<usize>) -> Option<SecretMatch> {
        let claims = Some(&self.text[word.clone()]).filter(|text| text.starts_with("eyJ"))?;
        let preceding_text = self.get_preceding_text(word.start);
        let end = self.find_token_end(
            word.end + usize::from(self.text[word.end..].starts_with('.')),
            b"",
        );
        let decoded = URL_SAFE_NO_PAD.decode(claims).unwrap_or_default();
        let has_claim = |claim: &str| memmem::find(&decoded, claim.as_bytes()).is_some();
        let kind = if preceding_text.ends_with("sk.") {
            "Mapbox secret token"
        } else if has_claim("\"service_role\"") {
            "Supabase service key"
        } else if preceding_text.contains("Bearer eyJ") && !has_claim("\"anon\"")
            || self.may_be_truncated && !preceding_text.ends_with("pk.")
        {
            "bearer token"
        } else {
            return None;
        };
        Some(SecretMatch {
            range: word.start..end,
            public_prefix_length: 0,
            kind,
        })
    }

    /// Matches a random-looking `word` that only the preceding text identifies as a secret.
    fn match_by_context(&self, word: Range<usize>) -> Option<SecretMatch> {
        let preceding_text = self.get_preceding_text(word.start);
        let is_in_url = |url_prefix| {
            preceding_text
                .rsplit_once(url_prefix)
                .is_some_and(|(_, path)| {
                    path.bytes().all(|byte| is_word_byte(byte) || byte == b'/')
                })
        };
        let (kind, end) = if preceding_text.ends_with("Bearer ") {
            ("bearer token", word.end)
        } else if preceding_text.ends_with('/')
            && (is_in_url("hooks.slack.com/services/") || is_in_url("discord.com/api/webhooks/"))
        {
            ("webhook URL", word.end)
        } else if ends_with_credential_parameter(preceding_text) {
            ("token in a URL", word.end)
        } else if ends_with_secret_assignment(preceding_text)
            || ends_with_credential_callback(preceding_text)
        {
            ("secret", self.find_token_end(word.end, b"+/="))
        } else {
            return None;
        };
        let value = &self.text[word.start..end];
        let is_public = ["eyJ", "pk_", "AIza", "sb_publishable_"]
            .iter()
            .any(|prefix| value.starts_with(prefix));
        let is_complete = value.len() >= MIN_UNPREFIXED_LENGTH
            && looks_random(value, Bias::Precision)
            && !is_placeholder(value);
        (!is_public && (is_complete || self.is_truncated_at(end))).then_some(SecretMatch {
            range: word.start..end,
            public_prefix_length: 0,
            kind,
        })
    }

    /// Requires a key body after the PEM header, because key-parsing libraries contain the header alone.
    fn match_private_key(&self, marker_offset: usize) -> Option<SecretMatch> {
        let start = marker_offset + PRIVATE_KEY_MARKER.len();
        let body = self.text[start..]
            .bytes()
            .take_while(|byte| byte.is_ascii_alphanumeric() || b"+/=\\ \t\r\n".contains(byte));
        let end = start + body.count();
        let is_complete = self.text[start..end]
            .split_whitespace()
            .any(|line| line.len() >= 40);
        (self
            .get_preceding_text(marker_offset)
            .contains("-----BEGIN")
            && (is_complete || self.is_truncated_at(end)))
        .then_some(SecretMatch {
            range: marker_offset..end,
            public_prefix_length: PRIVATE_KEY_MARKER.len(),
            kind: "private key",
        })
    }

    fn match_url_password(&self, authority_offset: usize) -> Option<SecretMatch> {
        let colon_offset = self.find_token_end(authority_offset, b".%");
        let password = self.text[colon_offset..]
            .starts_with(':')
            .then(|| colon_offset + 1..self.find_token_end(colon_offset + 1, b".%!*+~=^"))?;
        let value = &self.text[password.clone()];
        let is_complete = self.text[password.end..].starts_with('@')
            && value.len() >= 8
            && !is_placeholder(value)
            && !value.eq_ignore_ascii_case("password");
        let is_truncated =
            self.is_truncated_at(password.end) && value.contains(char::is_alphabetic);
        (is_complete || is_truncated).then_some(SecretMatch {
            range: password,
            public_prefix_length: 0,
            kind: "password in a URL",
        })
    }
}

/// Returns whether `preceding_text` ends with an assignment such as `client_secret: "`.
fn ends_with_secret_assignment(preceding_text: &str) -> bool {
    const QUOTES: [char; 3] = ['"', '\'', '`'];
    let name = preceding_text
        .strip_suffix(QUOTES)
        .and_then(|rest| rest.trim_end().strip_suffix([':', '=']));
    name.is_some_and(|name| {
        let name = name
            .trim_end()
            .trim_end_matches(QUOTES)
            .replace(['_', '-'], "")
            .to_ascii_lowercase();
        SECRET_NAME_SUFFIXES
            .iter()
            .any(|suffix| name.ends_with(suffix))
    })
}
