//! Converts one `resources/read` item into an app candidate.

mod content_type;

use std::sync::Arc;

use base64::Engine;
use base64::engine::{DecodePaddingMode, GeneralPurpose, GeneralPurposeConfig};
use content_type::{describe_non_html_blob, describe_non_html_text, has_markup};

use super::AppCandidate;
use crate::model::{App, Json, JsonValue, Member, Metadata};
use crate::source::{EscapeSyntax, MappedText, SourceFile};
use crate::view::View;

/// Padding is optional, as in `atob`.
const BASE64: GeneralPurpose = GeneralPurpose::new(
    &base64::alphabet::STANDARD,
    GeneralPurposeConfig::new().with_decode_padding_mode(DecodePaddingMode::Indifferent),
);

/// If `json_source`, the file that `item` was parsed from, is given, the view's locations refer to
/// it. Otherwise, and for a blob, the HTML is a virtual file named after the URI.
pub fn create_candidate(
    mut item: Json,
    entry: Option<Json>,
    json_source: Option<&Arc<SourceFile>>,
) -> AppCandidate {
    let mut app = App::new(item.location.clone());
    app.uri = item.get("uri").and_then(Json::as_str).map(str::to_owned);
    let name = app.uri.clone().unwrap_or_else(|| app.path.clone());
    let content = decode_content(take_content(&mut item), &name, json_source);
    app.path = match (&content, json_source) {
        (Ok((text, _)), _) => text.sources()[0].path.to_string(),
        (Err(_), Some(source)) => source.path.to_string(),
        (Err(_), None) => name,
    };
    app.metadata = resolve_metadata(Some(&item), entry.as_ref());
    app.item = Some(item);
    app.entry = entry;
    let (html, content_error) = match content {
        // A host may render invalid content regardless, so any markup in it is still analyzed.
        Ok((text, error)) => (has_markup(text.as_str()).then_some(text), error),
        Err(error) => (None, Some(error)),
    };
    app.content_error = content_error;
    let view = html.map(|text| View::Html {
        text,
        directory: None,
    });
    AppCandidate::new(app, view)
}

/// The `_meta.ui` of `item` replaces that of `entry` entirely. Its fields are not merged.
pub fn resolve_metadata(item: Option<&Json>, entry: Option<&Json>) -> Metadata {
    for resource in item.into_iter().chain(entry) {
        match resource.get("_meta") {
            Some(meta) if has_app_meta_key(meta) => {
                return Metadata::Known(inherit_ui_key(meta.clone(), entry));
            }
            _ if !resource.is_absent_at(&["_meta", "ui"]) => return Metadata::Unknown,
            _ => {}
        }
    }
    // Keep a `_meta` with misplaced keys, so that rules can report them.
    let mut resources = item.into_iter().chain(entry);
    resources
        .find_map(|resource| resource.get("_meta"))
        .filter(|meta| meta.value != JsonValue::Null)
        .map_or(Metadata::Absent, |meta| Metadata::Known(meta.clone()))
}

/// Hosts fall back to the `_meta.ui` of `entry` even if `meta` has other keys, such as `openai/*`.
fn inherit_ui_key(mut meta: Json, entry: Option<&Json>) -> Json {
    if let Some(entry) = entry.filter(|_| meta.is_absent_at(&["ui"]))
        && let JsonValue::Object { members, is_open } = &mut meta.value
    {
        match entry.get("_meta").and_then(|meta| meta.get_member("ui")) {
            Some(member) => members.push(member.clone()),
            None => *is_open = !entry.is_absent_at(&["_meta", "ui"]),
        }
    }
    meta
}

/// Whether `json` has a `_meta` key that hosts read: `ui` or `openai/*`.
pub(super) fn has_app_meta_key(json: &Json) -> bool {
    (json.members().iter()).any(|member| member.key == "ui" || member.key.starts_with("openai/"))
}

/// Removes `text` and `blob` from `item` and returns one of them, preferring `text`.
pub(super) fn take_content(item: &mut Json) -> Option<Member> {
    let JsonValue::Object { members, .. } = &mut item.value else {
        return None;
    };
    members
        .extract_if(.., |member| matches!(&*member.key, "text" | "blob"))
        .filter(|member| member.value.value != JsonValue::Null)
        .max_by_key(|member| member.key == "text")
}

/// Returns the text, and the reason why it is not valid HTML content, if any.
fn decode_content(
    content: Option<Member>,
    name: &str,
    json_source: Option<&Arc<SourceFile>>,
) -> Result<(MappedText, Option<String>), String> {
    let Member { key, value, .. } = content.ok_or("it has neither `text` nor `blob`")?;
    let JsonValue::String(text) = value.value else {
        return Err(format!("its `{key}` is not a string"));
    };
    if text.trim().is_empty() {
        return Err(format!("its `{key}` is empty"));
    }
    if key == "blob" {
        let bytes = BASE64
            .decode(text.split_ascii_whitespace().collect::<String>())
            .map_err(|_| "its `blob` is not base64")?;
        let source = SourceFile::decode(name, &bytes);
        let error = describe_non_html_blob(&bytes).or_else(|| describe_non_html_text(&source.text));
        let error = error.map(|kind| format!("its `blob` {kind}"));
        return Ok((source.into(), error));
    }
    let error = describe_non_html_text(&text).map(|kind| format!("its `text` {kind}"));
    let text = match json_source {
        Some(source) => {
            let string_range = value.location.bytes.start + 1..value.location.bytes.end - 1;
            MappedText::from(source.clone()).map_decoded_literal(
                string_range,
                &text,
                EscapeSyntax::Json,
            )
        }
        None => SourceFile::new(name, text).into(),
    };
    Ok((text, error))
}
