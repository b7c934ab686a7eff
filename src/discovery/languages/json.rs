//! Converts between the interpreter's values and JSON.

use std::rc::Rc;

use indexmap::IndexMap;
use rustc_hash::FxHashSet;

use super::interpreter::Interpreter;
use super::ir::Span;
use super::value::{Data, Entry, ObjectRef, Value};
use crate::model::{Json, JsonValue, Member};
use crate::source::{HOLE, Location, MappedText, SourceFile};

/// Metadata is shallow, so deeper values are unknown.
const MAX_DEPTH: usize = 8;
/// Shared objects can expand exponentially, so values after this many are unknown.
const MAX_VALUE_COUNT: usize = 100_000;

/// Returns the JSON of `value`. The lists and maps of its alternatives are merged.
pub fn convert_to_json(value: &Value) -> Json {
    convert_alternatives(value.get_alternatives(), &value.span, 0, &mut 0)
}

fn convert_alternatives(
    values: &[Value],
    span: &Span,
    depth: usize,
    value_count: &mut usize,
) -> Json {
    let values: Vec<_> = values.iter().flat_map(Value::get_alternatives).collect();
    let has_null = values.iter().any(|it| it.is_null());
    let values: Vec<_> = values.into_iter().filter(|it| !it.is_null()).collect();
    let objects: Vec<_> = values.iter().filter_map(|it| it.as_object()).collect();
    let has_unknown = objects.len() < values.len();
    *value_count += 1;
    let value = match values.first().map(|it| &it.data) {
        _ if depth > MAX_DEPTH || *value_count > MAX_VALUE_COUNT => JsonValue::Unknown,
        _ if objects.iter().any(|it| it.borrow().items.is_none()) => {
            convert_maps(&objects, has_unknown, span, depth, value_count)
        }
        _ if !objects.is_empty() => convert_lists(&objects, has_unknown, span, depth, value_count),
        None if has_null => JsonValue::Null,
        _ if values
            .iter()
            .skip(1)
            .any(|it| it.compare_values(values[0]) != Some(true)) =>
        {
            JsonValue::Unknown
        }
        Some(Data::Bool(flag)) => JsonValue::Bool(*flag),
        Some(Data::Number(number)) => JsonValue::Number(*number),
        Some(Data::Text(text)) => JsonValue::String(text.mapped.as_str().to_owned()),
        _ => JsonValue::Unknown,
    };
    let first_known = values.iter().find(|it| !it.is_unknown()).or(values.first());
    Json {
        value,
        location: first_known.map_or(span, |it| &it.span).locate(),
    }
}

fn convert_maps(
    maps: &[&ObjectRef],
    has_unknown: bool,
    span: &Span,
    depth: usize,
    value_count: &mut usize,
) -> JsonValue {
    let mut entries = IndexMap::<String, Vec<Entry>>::new();
    for map in maps {
        for (key, entry) in &map.borrow().entries {
            entries.entry(key.clone()).or_default().push(entry.clone());
        }
    }
    let convert_entries = |(key, entries): (String, Vec<Entry>)| {
        let mut values: Vec<_> = entries.iter().map(|it| it.value.clone()).collect();
        // An unknown alternative of the map may have any value for this key.
        values.extend(
            (has_unknown && values.iter().any(|it| it.as_object().is_some()))
                .then(|| Value::unknown(span)),
        );
        let value = convert_alternatives(&values, &values[0].span, depth + 1, value_count);
        // Serializers omit an unset optional field.
        (value.value != JsonValue::Null).then(|| Member {
            key,
            key_location: entries[0].name_span.locate(),
            value,
        })
    };
    JsonValue::Object {
        members: entries.into_iter().filter_map(convert_entries).collect(),
        is_open: has_unknown || maps.iter().any(|it| it.borrow().is_open),
    }
}

fn convert_lists(
    lists: &[&ObjectRef],
    has_unknown: bool,
    span: &Span,
    depth: usize,
    value_count: &mut usize,
) -> JsonValue {
    let mut items: Vec<_> = lists
        .iter()
        .flat_map(|it| it.borrow().items.clone())
        .flatten()
        .collect();
    items.extend(
        (has_unknown || lists.iter().any(|it| it.borrow().is_open)).then(|| Value::unknown(span)),
    );
    let mut seen = FxHashSet::default();
    let alternatives = items.iter().flat_map(Value::get_alternatives);
    let items = alternatives
        .filter(|it| !it.is_null() && seen.insert((it.span.get_key(), it.as_pattern())));
    JsonValue::Array(
        items
            .map(|it| convert_alternatives(std::slice::from_ref(it), span, depth + 1, value_count))
            .collect(),
    )
}

impl Interpreter<'_> {
    /// Parses a string or file as JSON. Returns an unknown value if it is not valid.
    pub fn parse_json(&mut self, value: &Value) -> Value {
        let text = quote_holes(&Rc::unwrap_or_clone(self.convert_to_text(value)).mapped);
        match Json::parse(&SourceFile::new("", text.as_str().to_owned())) {
            Ok(json) => self.convert_from_json(&json, &text),
            Err(_) => Value::unknown(&value.span),
        }
    }

    fn convert_from_json(&mut self, json: &Json, text: &MappedText) -> Value {
        let span = map_location(&json.location, text);
        let data = match &json.value {
            JsonValue::String(string) if string != HOLE => return Value::from_text(string, &span),
            JsonValue::Array(items) => {
                let items = items
                    .iter()
                    .map(|it| self.convert_from_json(it, text))
                    .collect();
                return self.create_list(items, &span);
            }
            JsonValue::Object { members, .. } => {
                let map = self.create_object("", &span);
                for member in members {
                    let key =
                        Value::from_text(&member.key, &map_location(&member.key_location, text));
                    let value = self.convert_from_json(&member.value, text);
                    self.set_index(&map, &key, value);
                }
                return map;
            }
            JsonValue::Null => Data::Null,
            JsonValue::Bool(flag) => Data::Bool(*flag),
            JsonValue::Number(number) => Data::Number(*number),
            JsonValue::String(_) | JsonValue::Unknown => Data::Unknown,
        };
        Value::new(data, &span)
    }
}

/// Maps a location in `text` to the file that `text` came from.
fn map_location(location: &Location, text: &MappedText) -> Span {
    let Location { path, bytes, .. } = text.locate(location.bytes.clone());
    let source = text
        .sources()
        .iter()
        .find(|it| it.path == path)
        .unwrap_or(&text.sources()[0]);
    Span {
        source: source.clone(),
        bytes,
    }
}

/// Turns each hole outside a JSON string into a string, so that the rest can be parsed.
fn quote_holes(text: &MappedText) -> MappedText {
    let (mut output, mut offset, mut is_in_string) = (text.slice(0..0), 0, false);
    for (start, _) in text.as_str().match_indices(HOLE) {
        let before = text.as_str()[offset..start]
            .replace("\\\\", "")
            .replace("\\\"", "");
        is_in_string ^= before.matches('"').count() % 2 == 1;
        output.push(&text.slice(offset..start));
        offset = start + HOLE.len();
        output.push(&text.map_replacement(
            start..offset,
            &if is_in_string {
                HOLE.to_owned()
            } else {
                format!("\"{HOLE}\"")
            },
        ));
    }
    output.push(&text.slice(offset..text.as_str().len()));
    output
}
