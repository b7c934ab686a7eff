//! Extracts a document's script elements, event-handler attributes and import maps.

use jsonc_parser::common::Ranged;
use jsonc_parser::{CollectOptions, ParseOptions, ast};
use percent_encoding::percent_decode_str;

use super::loads::{create_load, strip_javascript_scheme};
use super::tag::{Attribute, Tag};
use super::{MarkupAnalyzer, Page, Script, has_valid_hash};
use crate::model::facts::{LoadKind, ResourceLoad};
use crate::source::{AnalysisError, HOLE, MappedText};

/// Prefixes of event names. Other attributes that start with `on`, such as `only`, are not handlers.
const EVENT_NAME_PREFIXES: &str = "abort activate after animation auxclick before begin blur cancel canplay change click close \
    command composition content context copy cuechange cut dblclick device drag drop durationchange emptied encrypted \
    end enter error focus formdata fullscreen gamepad gotpointer hashchange input invalid key languagechange leave \
    load lostpointer message mouse move offline online orientationchange page paste pause play pointer popstate progress \
    ratechange rejectionhandled repeat reset resize scroll search securitypolicy seek select slotchange stalled \
    storage submit suspend timeupdate timezonechange toggle touch transition unhandledrejection unload \
    volumechange waiting webkit wheel autofill bounce finish interest location loseinterest moz overscroll \
    prompt readystatechange show start validationstatuschange visibilitychange";

enum ScriptType {
    Classic,
    Module,
    ImportMap,
    /// Source for an in-page compiler, or a script whose `type` is unresolved.
    Unsupported,
    /// Never executed.
    DataBlock,
}

impl MarkupAnalyzer<'_> {
    pub(super) fn collect_script(
        &mut self,
        html: &MappedText,
        tag: &Tag,
        code: MappedText,
        page: &mut Page,
    ) {
        let is_module = match get_script_type(tag) {
            ScriptType::Classic => false,
            ScriptType::Module => true,
            ScriptType::ImportMap => return self.parse_import_map(&code, page),
            ScriptType::Unsupported => {
                return self
                    .facts
                    .unanalyzed_scripts
                    .push(html.locate(tag.range.clone()));
            }
            ScriptType::DataBlock => return,
        };
        let script = match tag.get_source_attribute() {
            Some(source) => self
                .record_attribute_load(html, tag, source, LoadKind::Script)
                .inspect(|&load_index| {
                    let load = &mut self.facts.loads[load_index];
                    load.is_no_cors = !is_module && tag.get_attribute("crossorigin").is_none();
                    load.has_integrity |= is_module
                        && tag.get_attribute("integrity").is_none()
                        && page.urls_with_integrity.contains(&load.url);
                })
                .map(|load_index| Script::External {
                    load_index,
                    is_module,
                }),
            None => Some(Script::Inline {
                text: code,
                is_module,
            }),
        };
        page.scripts.extend(script);
    }

    fn parse_import_map(&mut self, text: &MappedText, page: &mut Page) {
        let json = text.as_str();
        let locate_import_map = || text.locate(0..json.len());
        // Validate with serde_json first: jsonc_parser keeps spans but is lenient and has no depth limit.
        if let Err(error) = serde_json::from_str::<serde_json::Value>(json) {
            if json.contains(HOLE) {
                return self.facts.unanalyzed_scripts.push(locate_import_map());
            }
            let cause = format!("the import map is not valid JSON: {error}");
            return self.facts.errors.push(AnalysisError::new(
                locate_import_map(),
                cause,
                "Fix the JSON syntax: browsers ignore an invalid import map.",
            ));
        }
        let parsed =
            jsonc_parser::parse_to_ast(json, &CollectOptions::default(), &ParseOptions::default());
        let Some(ast::Value::Object(map)) = parsed.ok().and_then(|parsed| parsed.value) else {
            return;
        };
        let hashes = map
            .get_object("integrity")
            .into_iter()
            .flat_map(|hashes| &hashes.properties);
        let valid_hashes = hashes.filter(|hash| {
            (hash.value.as_string_lit()).is_some_and(|text| has_valid_hash(&text.value))
        });
        (page.urls_with_integrity).extend(valid_hashes.map(|hash| hash.name.as_str().to_owned()));
        let scopes = map
            .get_object("scopes")
            .into_iter()
            .flat_map(|scopes| &scopes.properties);
        let tables = map
            .get_object("imports")
            .into_iter()
            .chain(scopes.filter_map(|scope| scope.value.as_object()));
        for entry in tables.flat_map(|table| &table.properties) {
            let Some(url) = entry.value.as_string_lit() else {
                continue;
            };
            page.import_map
                .push((entry.name.as_str().to_owned(), url.value.to_string()));
            if url.value.contains("//") {
                let suffix = if url.value.ends_with('/') { HOLE } else { "" };
                let location = text.locate(url.start() + 1..url.end() - 1);
                self.facts.loads.push(ResourceLoad {
                    has_integrity: page.urls_with_integrity.contains(&*url.value),
                    ..create_load(
                        location,
                        LoadKind::Script,
                        &format!("{}{suffix}", url.value),
                    )
                });
            }
        }
    }
}

fn get_script_type(tag: &Tag) -> ScriptType {
    let type_name = match (tag.get_value("type"), tag.get_value("language")) {
        (Some(""), _) | (None, None | Some("")) => "text/javascript".to_owned(),
        (Some(raw_type), _) => raw_type.trim_ascii().to_ascii_lowercase(),
        (None, Some(_)) if tag.is_svg => "text/javascript".to_owned(),
        (None, Some(language)) => format!("text/{}", language.to_ascii_lowercase()),
    };
    match type_name.split_once('/').unwrap_or(("", &type_name)) {
        ("", "module") => ScriptType::Module,
        ("", "importmap") => ScriptType::ImportMap,
        ("text" | "application", "javascript" | "ecmascript" | "x-javascript" | "x-ecmascript")
        | (
            "text",
            "jscript" | "livescript" | "javascript1.0" | "javascript1.1" | "javascript1.2"
            | "javascript1.3" | "javascript1.4" | "javascript1.5",
        ) => {
            if !tag.is_svg && tag.get_attribute("nomodule").is_some() {
                ScriptType::DataBlock
            } else {
                ScriptType::Classic
            }
        }
        ("text", "babel" | "jsx" | "typescript") | ("", "module-shim") => ScriptType::Unsupported,
        _ if type_name.contains(HOLE) => ScriptType::Unsupported,
        _ => ScriptType::DataBlock,
    }
}

/// Returns the event name and code of `attribute` if it is an event handler or a `javascript:` URL.
pub fn extract_event_handler(
    html: &MappedText,
    tag: &Tag,
    attribute: &Attribute,
) -> Option<(String, MappedText)> {
    if let Some(event) = attribute.name.strip_prefix("on") {
        let is_event_name = EVENT_NAME_PREFIXES
            .split(' ')
            .any(|prefix| event.starts_with(prefix));
        return is_event_name.then(|| (event.to_owned(), attribute.to_mapped_text(html)));
    }
    let event = match (&*tag.name, &*attribute.name) {
        ("a" | "area", "href" | "xlink:href") | ("button" | "input", "formaction") => "click",
        ("form", "action") => "submit",
        ("iframe" | "frame", "src") => "load",
        _ => return None,
    };
    let raw_code = strip_javascript_scheme(&attribute.value)?;
    let code = raw_code.replace(['\t', '\n', '\r'], "");
    let code = percent_decode_str(&code).decode_utf8_lossy();
    let range = attribute.value.len() - raw_code.len()..attribute.value.len();
    let text = attribute.to_mapped_text(html);
    let text = if code == raw_code {
        text.slice(range)
    } else {
        text.map_replacement(range, &code)
    };
    Some((event.to_owned(), text))
}
