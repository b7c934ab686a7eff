//! Word lists, which are written as one string.

/// Whether `word` is in the space-separated list `words`.
pub fn contains_word(words: &str, word: &str) -> bool {
    let is_boundary = |index: usize| words.as_bytes().get(index).is_none_or(|it| *it == b' ');
    !word.is_empty()
        && words.contains(word)
        && words
            .match_indices(word)
            .any(|(start, _)| is_boundary(start.wrapping_sub(1)) && is_boundary(start + word.len()))
}
