//! Distinguishes random tokens from identifiers.

/// Which error of [`looks_random`] the caller must avoid.
#[derive(Clone, Copy, PartialEq)]
pub enum Bias {
    /// For findings, where an identifier must not be reported as a credential.
    Precision,
    /// For redaction, where a credential must not be printed as an identifier.
    Recall,
}

pub fn looks_random(text: &str, bias: Bias) -> bool {
    match bias {
        Bias::Precision => {
            has_frequent_transitions(text) || text.len() >= 8 && has_balanced_case(text)
        }
        Bias::Recall => text.split(|c: char| !c.is_ascii_alphanumeric()).any(|run| {
            let has_class = |class: fn(&u8) -> bool| run.as_bytes().iter().any(class);
            let is_alphanumeric_mix =
                has_class(u8::is_ascii_digit) && has_class(u8::is_ascii_alphabetic);
            run.len() >= 24
                || run.len() >= 12 && (is_alphanumeric_mix || looks_random(run, Bias::Precision))
        }),
    }
}

/// Identifiers switch between lowercase, uppercase and digits only at word boundaries.
fn has_frequent_transitions(word: &str) -> bool {
    let classify_byte = |byte: &u8| (byte.is_ascii_digit(), byte.is_ascii_uppercase());
    let transitions = word.as_bytes().array_windows().filter(|[first, second]| {
        classify_byte(first) != classify_byte(second)
            && !(first.is_ascii_uppercase() && second.is_ascii_lowercase())
    });
    transitions.count() * 5 > word.len() && word.contains(|c: char| c.is_ascii_digit())
}

/// Returns whether `word` has similar numbers of uppercase and lowercase letters, unlike an identifier.
fn has_balanced_case(word: &str) -> bool {
    let count_bytes = |predicate: fn(&u8) -> bool| word.bytes().filter(predicate).count();
    count_bytes(u8::is_ascii_uppercase).min(count_bytes(u8::is_ascii_lowercase)) * 3 >= word.len()
}
