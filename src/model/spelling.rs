//! Finds the name that a misspelled one was intended to be.

/// How much a name may differ from a candidate.
#[derive(Clone, Copy)]
pub enum Tolerance {
    /// For names that may be valid: one edit from 6 characters on, and two from 12 on.
    Typo,
    /// For names that are known to be invalid: edits to half of the characters.
    Suggestion,
}

/// Returns the candidate with the smallest edit distance to `name`, ignoring case and separators.
pub fn find_closest<'a, T>(
    name: &str,
    candidates: impl IntoIterator<Item = (&'a str, T)>,
    tolerance: Tolerance,
) -> Option<T> {
    let name = normalize_name(name);
    let matches = candidates.into_iter().filter_map(|(candidate, value)| {
        let candidate = normalize_name(candidate);
        let max_distance = match tolerance {
            Tolerance::Typo => (candidate.len() / 6).min(2),
            Tolerance::Suggestion => candidate.len().div_ceil(2),
        };
        // The length difference is a lower bound, and avoids a quadratic comparison of long input.
        (candidate.len().abs_diff(name.len()) <= max_distance)
            .then(|| (strsim::osa_distance(&candidate, &name), value))
            .filter(|&(distance, _)| distance <= max_distance)
    });
    matches
        .min_by_key(|&(distance, _)| distance)
        .map(|(_, value)| value)
}

pub fn normalize_name(name: &str) -> String {
    name.replace(['-', '_', '.', '/', ' '], "").to_lowercase()
}
