//! Detects credentials in a view's text and masks them in output.

mod context;
mod known_values;
mod randomness;
mod scan;
mod words;

use std::borrow::Cow;
use std::ops::Range;

use serde::{Deserialize, Serialize};

pub use self::known_values::{
    KnownValue, REDACTED, REDACTED_PRIVATE, Sensitivity, mask_fragments, replace_known_values,
};
pub use self::randomness::{Bias, looks_random};
use self::scan::{CONTEXT_BYTES, SecretScanner};
use self::words::{find_long_words, is_word_byte};
use crate::source::{Excerpt, Location, MappedText};

/// A hard-coded credential. Its value is not stored, and is masked in every excerpt.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Secret {
    pub location: Location,
    /// Such as "GitHub token".
    pub kind: String,
}

pub fn find_secrets(text: &MappedText) -> Vec<Secret> {
    let matches = SecretScanner {
        text: text.as_str(),
        may_be_truncated: false,
    }
    .find_all();
    let secrets = matches.into_iter().map(|secret| Secret {
        location: text.locate(secret.range),
        kind: secret.kind.to_owned(),
    });
    secrets.collect()
}

/// Returns the byte ranges of the credentials that [`find_secrets`] reports, in order.
pub fn find_secret_ranges(text: &str) -> Vec<Range<usize>> {
    let scanner = SecretScanner {
        text,
        may_be_truncated: false,
    };
    scanner
        .find_all()
        .into_iter()
        .map(|secret| secret.range)
        .collect()
}

/// Replaces each byte of a credential with `*`, including a credential truncated by the end of `text`.
pub fn mask_secrets(text: &str) -> Cow<'_, str> {
    let mut masked = Cow::Borrowed(text);
    for secret in (SecretScanner {
        text,
        may_be_truncated: true,
    })
    .find_all()
    {
        mask_range(
            masked.to_mut(),
            secret.range.start + secret.public_prefix_length..secret.range.end,
        );
    }
    masked
}

/// Like [`mask_secrets`], but also masks a credential whose identifying prefix precedes `excerpt`.
pub fn mask_excerpt(excerpt: &Excerpt) -> String {
    let text = &excerpt.text;
    let mut masked = mask_secrets(text).into_owned();
    if !excerpt.is_start_truncated {
        return masked;
    }
    let first_token_end = text
        .bytes()
        .take_while(|&byte| is_word_byte(byte) || b"+/=.\\".contains(&byte))
        .count();
    if text[..first_token_end]
        .split('.')
        .any(|segment| segment.len() >= 8 && looks_random(segment, Bias::Precision))
    {
        mask_range(&mut masked, 0..first_token_end);
    }
    for word in find_long_words(text.as_bytes()).take_while(|word| word.start < CONTEXT_BYTES / 2) {
        if looks_random(&text[word.clone()], Bias::Precision)
            && masked[word.clone()] == text[word.clone()]
        {
            mask_range(&mut masked, word);
        }
    }
    masked
}

fn mask_range(text: &mut String, range: Range<usize>) {
    text.replace_range(range.clone(), &"*".repeat(range.len()));
}
