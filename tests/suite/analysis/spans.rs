//! Offsets in decoded text map back to the correct location in the source file.

use mcp_app_lint::source::{EscapeSyntax, MappedText, SourceFile};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

/// Returns pairs of source text and decoded value for the syntax `escapes`.
fn list_escape_sequences(escapes: EscapeSyntax) -> Vec<(&'static str, &'static str)> {
    let mut sequences = vec![
        ("a", "a"),
        ("é", "é"),
        ("😀", "😀"),
        (" ", " "),
        ("\r\n", "\n"),
        ("\n", "\n"),
    ];
    let common_sequences = [
        ("\\n", "\n"),
        ("\\\\", "\\"),
        ("\\\"", "\""),
        ("\\u00e9", "é"),
    ];
    match escapes {
        EscapeSyntax::Js => sequences.extend([
            ("\\u{1F600}", "😀"),
            ("\\ud83d\\ude00", "😀"),
            ("\\x41", "A"),
            ("\\\n", ""),
            ("\\\r\n", ""),
            ("\\q", "q"),
            ("\\u{d83d}\\u{de00}", "😀"),
            ("\\ud83d\\u{de00}", "😀"),
            ("\\\u{2028}", ""),
        ]),
        EscapeSyntax::Json => sequences.extend([("\\ud83d\\ude00", "😀"), ("\\/", "/")]),
        EscapeSyntax::Python { raw: true, .. } => {
            sequences.extend([("\\n", "\\n"), ("{{", "{"), ("}}", "}")])
        }
        EscapeSyntax::Python { .. } => sequences.extend([
            ("\\U0001F600", "😀"),
            ("\\N{DIGIT ONE}", "1"),
            ("\\d", "\\d"),
            ("\\101", "A"),
            ("{{", "{"),
            ("\\\n", ""),
        ]),
        EscapeSyntax::Html => sequences.extend([
            ("&quot;", "\""),
            ("&amp;", "&"),
            ("&#x1F600;", "😀"),
            ("& ", "& "),
            ("&nope;", "&nope;"),
            ("\\", "\\"),
        ]),
    }
    if !matches!(
        escapes,
        EscapeSyntax::Html | EscapeSyntax::Python { raw: true, .. }
    ) {
        sequences.extend(common_sequences);
    }
    sequences
}

fn escapes_strategy() -> impl Strategy<Value = EscapeSyntax> {
    let python = |raw| EscapeSyntax::Python {
        raw,
        formatted: true,
    };
    prop::sample::select(vec![
        EscapeSyntax::Js,
        EscapeSyntax::Json,
        python(false),
        python(true),
        EscapeSyntax::Html,
    ])
}

fn literal_strategy() -> impl Strategy<Value = (EscapeSyntax, Vec<(&'static str, &'static str)>)> {
    escapes_strategy().prop_flat_map(|escapes| {
        (
            Just(escapes),
            prop::collection::vec(prop::sample::select(list_escape_sequences(escapes)), 0..24),
        )
    })
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(7), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn maps_offset_after_escape_sequences((escapes, pieces) in literal_strategy()) {
        let (raw, value): (String, String) = pieces.into_iter().chain([("WORD", "WORD")]).unzip();
        let file = format!("x = '{raw}'");
        let text = MappedText::from(SourceFile::new("file", file.clone()));
        let mut joined = text.map_hole(0..1);
        joined.push(&text.map_decoded_literal(5..file.len() - 1, &value, escapes));
        let sliced = joined.slice(3..joined.as_str().len());
        let end = sliced.as_str().len();
        let at = sliced.locate(end - 4..end);
        prop_assert_eq!(at.bytes, file.len() - 5..file.len() - 1);
        prop_assert_eq!(at.escape_syntax, Some(escapes));
    }

    #[test]
    fn maps_mismatched_value_inside_literal_bounds(raw in r"[\\ux{}&;#0-9N😀\r\n]{0,24}", value in ".{0,24}", escapes in escapes_strategy()) {
        let text = MappedText::from(SourceFile::new("file", raw.clone())).map_decoded_literal(0..raw.len(), &value, escapes);
        prop_assert_eq!(text.as_str(), &value);
        for (offset, character) in value.char_indices() {
            prop_assert!(raw.get(text.locate(offset..offset + character.len_utf8()).bytes).is_some());
        }
    }

    #[test]
    fn counts_lines_and_columns_in_characters(lines in prop::collection::vec("[aé😀]{0,700}", 1..4), end in prop::sample::select(vec!["\n", "\r\n", "\r"])) {
        let text = lines.join(end) + "X";
        let at = SourceFile::new("file", text.clone()).locate(text.len() - 1..text.len());
        prop_assert_eq!((at.line as usize, at.column as usize), (lines.len(), lines[lines.len() - 1].chars().count() + 1));
        prop_assert_eq!(&at.excerpt.text[at.excerpt.highlight], "X");
        prop_assert!(at.excerpt.text.len() < 200);
    }
}

/// Found by the `string_unescaping` fuzz target.
#[test]
fn locates_text_after_irregular_javascript_escapes() {
    for (raw, value) in [
        ("\\6101x", "101x"),
        ("\\ud83d\\\u{2029}\\ude00x", "😀x"),
        ("\\1x", "\\1x"),
        ("\\u\r\n\\\r\nx", "\\u\n\\\nx"),
    ] {
        let source = MappedText::from(SourceFile::new("a.js", raw.to_owned()));
        let decoded = source.map_decoded_literal(0..raw.len(), value, EscapeSyntax::Js);
        let location = decoded.locate(value.len() - 1..value.len());
        assert_eq!(location.bytes, raw.len() - 1..raw.len(), "{raw}");
    }
}
