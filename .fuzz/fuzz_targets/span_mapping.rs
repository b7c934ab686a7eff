//! Slices and joins a `MappedText`, and compares each location with a per-character model.
#![no_main]

use libfuzzer_sys::fuzz_target;
use mcp_app_lint::source::{MappedText, SourceFile};

const MAX_OPERATION_COUNT: usize = 8;

fuzz_target!(|input: (Vec<[u8; 3]>, &str)| {
    let (operations, text) = input;
    let original = MappedText::from(SourceFile::new("file", text.to_owned()));
    let original_offsets: Vec<_> = (0..text.len()).map(Some).collect();
    // The source offset of each byte of `mapped`, or `None` inside a hole.
    let (mut mapped, mut source_offsets) = (original.clone(), original_offsets.clone());
    for [operation, start, length] in operations.into_iter().take(MAX_OPERATION_COUNT) {
        let get_range = |text: &str| {
            let start = text.floor_char_boundary(start.into());
            start..text.floor_char_boundary(start + usize::from(length))
        };
        let range = get_range(mapped.as_str());
        match operation % 4 {
            0 => {
                source_offsets = source_offsets[range.clone()].to_vec();
                mapped = mapped.slice(range);
            }
            1 => {
                source_offsets.extend_from_within(range.clone());
                mapped.push(&mapped.slice(range));
            }
            2 => {
                source_offsets.extend(&original_offsets[get_range(text)]);
                mapped.push(&original.slice(get_range(text)));
            }
            _ => {
                mapped.push(&mapped.map_hole(range));
                source_offsets.resize(mapped.as_str().len(), None);
            }
        }
    }
    assert_eq!(mapped.as_str().len(), source_offsets.len());
    for (offset, character) in mapped.as_str().char_indices() {
        let location = mapped.locate(offset..offset + character.len_utf8());
        assert!((location.excerpt.text.get(location.excerpt.highlight)).is_some());
        if let Some(source_offset) = source_offsets[offset] {
            assert_eq!(location.bytes.start, source_offset);
            assert_eq!(text[location.bytes], character.to_string());
            let line_prefix = text[..source_offset].rsplit(['\r', '\n']).next().unwrap();
            if character != '\n' {
                assert_eq!(location.column as usize, line_prefix.chars().count() + 1);
            }
        }
    }
});
