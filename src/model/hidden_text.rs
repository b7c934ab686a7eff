//! Finds characters that a model reads and a person does not see.

/// The tag sequences that render as flags: England, Scotland and Wales.
const FLAG_SEQUENCES: [&str; 3] = [
    "\u{1f3f4}\u{e0067}\u{e0062}\u{e0065}\u{e006e}\u{e0067}\u{e007f}",
    "\u{1f3f4}\u{e0067}\u{e0062}\u{e0073}\u{e0063}\u{e0074}\u{e007f}",
    "\u{1f3f4}\u{e0067}\u{e0062}\u{e0077}\u{e006c}\u{e0073}\u{e007f}",
];
const BLACK_FLAG: char = '\u{1f3f4}';
const EMOJI_SELECTOR: char = '\u{fe0f}';
const ZERO_WIDTH_JOINER: char = '\u{200d}';
/// The tag character of an ASCII character is at this offset from it.
const TAG_OFFSET: u32 = 0xe0000;

/// Returns the control and invisible characters of `text`, except those that an emoji or the
/// spelling of a script requires.
pub fn find_hidden_characters(text: &str) -> Vec<char> {
    let mut hidden = Vec::new();
    if !text.chars().any(is_invisible) {
        return hidden;
    }
    let has_right_to_left_text = text.chars().any(is_right_to_left);
    let (mut previous, mut flag_end) = (None, 0);
    for (offset, character) in text.char_indices() {
        let rest = &text[offset..];
        if character == BLACK_FLAG
            && let Some(flag) = FLAG_SEQUENCES.iter().find(|flag| rest.starts_with(**flag))
        {
            flag_end = offset + flag.len();
        }
        if offset >= flag_end
            && is_invisible(character)
            && !is_required(character, previous, has_right_to_left_text)
        {
            hidden.push(character);
        }
        previous = Some(character);
    }
    hidden
}

/// Returns the ASCII text that the tag characters in `characters` encode.
pub fn decode_tags(characters: &[char]) -> String {
    (characters.iter())
        .filter_map(|&tag| char::from_u32(u32::from(tag).checked_sub(TAG_OFFSET)?))
        .filter(|character| matches!(character, ' '..='~'))
        .collect()
}

fn is_invisible(character: char) -> bool {
    match character {
        ' '..='~' | '\t' | '\n' | '\r' => false,
        '\u{ad}' | '\u{34f}' | '\u{61c}' | '\u{115f}' | '\u{1160}' | '\u{180e}' => true,
        '\u{200b}'..='\u{200f}' | '\u{202a}'..='\u{202e}' | '\u{2060}'..='\u{206f}' => true,
        '\u{3164}' | '\u{fe00}'..='\u{fe0f}' | '\u{feff}' | '\u{ffa0}' => true,
        '\u{fff9}'..='\u{fffb}' | '\u{1d173}'..='\u{1d17a}' | '\u{e0000}'..='\u{e0fff}' => true,
        _ => character.is_control(),
    }
}

fn is_right_to_left(character: char) -> bool {
    character.is_alphabetic()
        && matches!(character, '\u{590}'..='\u{8ff}' | '\u{fb1d}'..='\u{fdff}' | '\u{fe70}'..='\u{fefc}')
}

/// Whether the invisible `character` is ordinary after `previous`. A run of them never is.
fn is_required(character: char, previous: Option<char>, has_right_to_left_text: bool) -> bool {
    let base = previous.filter(|&base| !is_invisible(base));
    // Latin, Greek and Cyrillic, which precede Hebrew, need no joiner or selector.
    let is_complex_base = base.is_some_and(|base| base >= '\u{590}');
    match character {
        '\u{feff}' => previous.is_none(),
        '\u{ad}' => base.is_some_and(char::is_alphabetic),
        ZERO_WIDTH_JOINER if previous == Some(EMOJI_SELECTOR) => true,
        '\u{34f}' | '\u{180e}' | '\u{200b}'..='\u{200d}' | '\u{2060}' => is_complex_base,
        '\u{fe0e}' | EMOJI_SELECTOR => {
            is_complex_base || matches!(base, Some('0'..='9' | '#' | '*' | '©' | '®'))
        }
        '\u{fe00}'..='\u{fe0d}' | '\u{e0100}'..='\u{e01ef}' => is_complex_base,
        // Marks, embeddings and isolates. The two overrides are never required.
        '\u{61c}' | '\u{200e}' | '\u{200f}' | '\u{202a}'..='\u{202c}' | '\u{2066}'..='\u{2069}' => {
            has_right_to_left_text && (previous.is_none() || base.is_some())
        }
        _ => false,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn ordinary_text_has_no_hidden_characters() {
        for text in [
            "Plain\ttext.\r\n",
            "\u{feff}From a file",
            FLAG_SEQUENCES[1],
            "👩\u{200d}✈\u{fe0f} ❤\u{fe0f}\u{200d}🔥 1\u{fe0f}\u{20e3} ⚠\u{fe0f}",
            "می\u{200c}خواهم क्\u{200d}ष ภาษา\u{200b}ไทย 葛\u{e0100}",
            "שלום \u{2066}API\u{2069} עולם\u{200f}",
            "Donau\u{ad}dampfer",
        ] {
            assert!(find_hidden_characters(text).is_empty(), "{text:?}");
        }
    }

    #[test]
    fn invisible_characters_are_found() {
        for (text, expected_count) in [
            ("a\u{200b}b", 1),
            ("a\u{1b}[8mb", 1),
            ("a\u{202e}b שלום", 1),
            ("a\u{2066}b\u{2069}", 2),
            ("😀\u{fe0f}\u{e0101}\u{e0102}", 2),
            ("می\u{200c}\u{200d}\u{200c}", 2),
            ("\u{1f3f4}\u{e0072}\u{e006d}\u{e007f}", 3),
        ] {
            assert_eq!(
                find_hidden_characters(text).len(),
                expected_count,
                "{text:?}"
            );
        }
        assert_eq!(decode_tags(&['\u{e0068}', '\u{200b}', '\u{e0069}']), "hi");
    }
}
