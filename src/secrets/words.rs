//! Finds long words in text and distinguishes random strings from identifiers.

use std::ops::Range;

use crate::source::HOLE;

/// The minimum length of a token without a known prefix.
pub const MIN_UNPREFIXED_LENGTH: usize = 23;
const PLACEHOLDER_WORDS: [&str; 7] = [
    "example",
    "xxxxx",
    "your",
    "placeholder",
    "redacted",
    "changeme",
    HOLE,
];

/// Returns every word of at least [`MIN_UNPREFIXED_LENGTH`] bytes, and some shorter ones.
pub fn find_long_words(text: &[u8]) -> impl Iterator<Item = Range<usize>> {
    let mut offset = 0;
    std::iter::from_fn(move || {
        let word = find_word_at(text, offset + find_window(&text[offset..])?);
        offset = word.end;
        Some(word)
    })
}

/// Returns the offset of the first run of 16 word bytes that starts at a multiple of 8. Every word
/// of 23 bytes contains one. Each block is processed without branches to allow auto-vectorization.
fn find_window(text: &[u8]) -> Option<usize> {
    const BLOCK_BYTES: usize = 128;
    let mut separator_flags = [0_u8; BLOCK_BYTES];
    (0..text.len()).step_by(BLOCK_BYTES - 8).find_map(|start| {
        let block = &text[start..text.len().min(start + BLOCK_BYTES)];
        separator_flags[block.len()..].fill(1);
        for (flag, &byte) in separator_flags.iter_mut().zip(block) {
            *flag = u8::from(!is_word_byte(byte));
        }
        let flag_chunks = separator_flags.as_chunks::<8>().0;
        let window = flag_chunks
            .windows(2)
            .position(|pair| u64::from_ne_bytes(pair[0]) | u64::from_ne_bytes(pair[1]) == 0)?;
        Some(start + window * 8)
    })
}

pub fn find_word_at(text: &[u8], offset: usize) -> Range<usize> {
    if !is_word_byte(text[offset]) {
        return 0..0;
    }
    let start = text[..offset]
        .iter()
        .rposition(|&byte| !is_word_byte(byte))
        .map_or(0, |separator_offset| separator_offset + 1);
    start
        ..offset
            + text[offset..]
                .iter()
                .take_while(|&&byte| is_word_byte(byte))
                .count()
}

pub fn is_word_byte(byte: u8) -> bool {
    ((byte | 0x20).wrapping_sub(b'a') < 26)
        | (byte.wrapping_sub(b'0') < 10)
        | (byte == b'_')
        | (byte == b'-')
}

pub fn is_placeholder(value: &str) -> bool {
    let value = value.to_ascii_lowercase();
    let distinct_byte_count = value
        .bytes()
        .fold(0_u128, |seen, byte| seen | 1 << (byte & 127))
        .count_ones();
    distinct_byte_count < 5 || PLACEHOLDER_WORDS.iter().any(|word| value.contains(word))
}
