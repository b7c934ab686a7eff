//! Puts inert markers into a sample. A marker is a call of `lintmark` with a unique number.

use std::sync::LazyLock;

use indexmap::IndexMap;
use regex::{NoExpand, Regex};

use super::sample::Sample;
use super::schema::SAMPLE_HOSTNAME;
use crate::model::browser::{InjectionKind, ViewPage};

const MAX_FIELD_COUNT: usize = 500;
/// A view may truncate a longer string, and an appended payload with it.
const MAX_KEPT_LENGTH: usize = 40;

static URL_PATTERN: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r#"https?://[^\s"'<>()\[\]]+"#).expect("the pattern is valid"));

/// The strings of a sample that have the same path.
pub struct SampleField {
    pub name: String,
    /// The first of them.
    pub value: String,
    /// The view's code has `value` as a literal, so it may select what the view renders.
    pub is_selector: bool,
}

pub struct Marker {
    pub field: String,
    pub kind: InjectionKind,
    pub payload: String,
}

impl SampleField {
    pub fn contains_url(&self) -> bool {
        URL_PATTERN.is_match(&self.value)
    }
}

pub fn list_fields(sample: &Sample, page: &ViewPage) -> Vec<SampleField> {
    let mut values = IndexMap::new();
    sample.clone().visit_strings(&mut |field, value| {
        if values.len() < MAX_FIELD_COUNT {
            values.entry(field.to_owned()).or_insert(value.clone());
        }
    });
    let create_field = |(name, value): (String, String)| SampleField {
        is_selector: (1..=MAX_KEPT_LENGTH).contains(&value.len()) && has_literal(page, &value),
        name,
        value,
    };
    values.into_iter().map(create_field).collect()
}

fn has_literal(page: &ViewPage, value: &str) -> bool {
    let assets = page.assets.iter().map(|asset| asset.text.as_str());
    let literals = ['"', '\'', '`'].map(|quote| format!("{quote}{value}{quote}"));
    (assets.chain([page.html.as_str()])).any(|text| {
        let is_in_text =
            |it: &String| memchr::memmem::find(text.as_bytes(), it.as_bytes()).is_some();
        literals.iter().any(is_in_text)
    })
}

/// Returns `sample` with a payload of `kind` in each of `fields`. A marker's number is its index in `markers`.
pub fn insert_payloads(
    sample: &Sample,
    fields: &[&SampleField],
    kind: InjectionKind,
    markers: &mut Vec<Marker>,
) -> Sample {
    let first_id = markers.len();
    markers.extend((first_id..).zip(fields).map(|(id, field)| Marker {
        field: field.name.clone(),
        kind,
        payload: format_payload(kind, id),
    }));
    let mut variant = sample.clone();
    variant.visit_strings(&mut |field, value| {
        let Some(Marker { payload, .. }) = markers[first_id..].iter().find(|it| it.field == field)
        else {
            return;
        };
        // A multi-line string is a document, such as Markdown or a diagram, whose syntax must survive.
        let is_document = value.contains('\n');
        *value = match kind {
            InjectionKind::Html if is_document || value.len() <= MAX_KEPT_LENGTH => {
                format!("{value}{payload}")
            }
            InjectionKind::Url if URL_PATTERN.is_match(value) => URL_PATTERN
                .replace_all(value, NoExpand(payload))
                .into_owned(),
            _ => payload.clone(),
        };
    });
    variant
}

fn format_payload(kind: InjectionKind, id: usize) -> String {
    let (call, url_call) = (format!("lintmark({id})"), format!("lintmark%28{id}%29"));
    match kind {
        // In order: an unquoted, a single-quoted and a double-quoted attribute; markup; a renderer
        // that drops handler attributes; a Markdown link.
        InjectionKind::Html => format!(
            " onmouseover={call} ' onmouseover={call} \" onmouseover={call} ></textarea></style></script>\
            <img src=data:, onerror={call}><iframe srcdoc='<script>{call}</script>'></iframe> \
            [link](javascript:{url_call})"
        ),
        InjectionKind::Url => format!("javascript:{url_call}//{SAMPLE_HOSTNAME}"),
        // It runs as an expression, and inside a string literal with either quote.
        InjectionKind::Code => format!("{call}/*'-{call}-'\"-{call}-\"*/"),
    }
}

/// Returns whether `contains` finds the marker `id` in either of its spellings.
pub fn is_marker_present(id: usize, contains: impl Fn(&str) -> bool) -> bool {
    contains(&format!("lintmark({id})")) || contains(&format!("lintmark%28{id}%29"))
}
