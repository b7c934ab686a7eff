//! Analyzes a view's HTML and CSS: records their facts and extracts the scripts.

mod credentials;
mod css;
mod integrity;
mod loads;
mod parse;
mod sandbox;
mod scan;
mod script_hashes;
mod scripts;
mod sink;
mod tag;

use std::path::{Path, PathBuf};

use rustc_hash::FxHashSet;

pub use self::integrity::has_valid_hash;
pub use self::loads::{create_load, parse_srcset};
use self::tag::Tag;
use crate::model::facts::{CredentialField, ViewFacts};
use crate::source::limits::Limits;
use crate::source::{AnalysisError, FileRoot, Location, MappedText};
use crate::syntax::template::StyleBlock;
use crate::syntax::vue::in_dom::is_directive;

/// Maximum `srcdoc` nesting depth. Each level is decoded and parsed again.
const MAX_FRAME_DEPTH: usize = 8;

/// The parts of one document that script analysis needs.
#[derive(Default)]
pub struct Page {
    /// In document order, excluding data blocks and import maps.
    pub scripts: Vec<Script>,
    /// Frames, controls, media, and elements that have an id, a class or an event handler.
    pub elements: Vec<Element>,
    /// Pairs of module specifier and URL.
    pub import_map: Vec<(String, String)>,
    /// The URLs for which an import map has an integrity hash.
    pub urls_with_integrity: FxHashSet<String>,
    /// The documents of `srcdoc` frames.
    pub frames: Vec<Page>,
    /// The document's text, if it has Vue or Alpine directives.
    pub template: Option<MappedText>,
}

pub enum Script {
    Inline {
        text: MappedText,
        is_module: bool,
    },
    /// An event-handler attribute, such as `click` on `elements[element_index]`. A `javascript:`
    /// link is modeled as a click handler.
    Handler {
        text: MappedText,
        event: String,
        element_index: usize,
    },
    /// A script loaded by URL. `load_index` indexes the loads in `ViewFacts`.
    External {
        load_index: usize,
        is_module: bool,
    },
}

pub struct Element {
    pub location: Location,
    /// The lowercase tag name.
    pub tag: String,
    pub id: Option<String>,
    pub classes: Vec<String>,
    /// The element's `style` attribute makes it transparent, as in clickjacking.
    pub is_invisible: bool,
    /// The `sandbox` attribute prevents the frame's content from running with the view's privileges.
    pub is_sandboxed: bool,
    /// A link or form that opens in another window.
    pub has_target: bool,
}

/// Records the facts of `html` in `facts`. Local style sheets are resolved against `local_files`.
pub fn analyze_markup(
    html: &MappedText,
    local_files: Option<(&Path, &FileRoot)>,
    limits: &Limits,
    facts: &mut ViewFacts,
) -> Page {
    let mut analyzer = MarkupAnalyzer::new(local_files, limits, facts);
    let page = analyzer.analyze_page(html, 0);
    analyzer.read_local_style_sheets();
    page
}

/// Records the loads of a component's `<style>` block. Its URLs are relative to `directory`.
pub fn analyze_style_block(
    style: &StyleBlock,
    directory: Option<&Path>,
    local_files: Option<(&Path, &FileRoot)>,
    limits: &Limits,
    facts: &mut ViewFacts,
) {
    let mut loads = std::mem::take(&mut facts.loads);
    let mut analyzer = MarkupAnalyzer::new(local_files, limits, facts);
    analyzer.collect_style_loads(&style.text, directory);
    analyzer.read_local_style_sheets();
    // The build resolves aliases, and a preprocessor's variables and partials.
    loads.extend(facts.loads.drain(..).filter(|load| {
        load.url.contains("//") || style.is_css && !load.url.starts_with(['@', '~', '$'])
    }));
    facts.loads = loads;
}

struct MarkupAnalyzer<'a> {
    local_files: Option<(&'a Path, &'a FileRoot)>,
    max_depth: usize,
    facts: &'a mut ViewFacts,
    visited_style_sheets: FxHashSet<PathBuf>,
    pending_style_sheets: Vec<PathBuf>,
}

impl<'a> MarkupAnalyzer<'a> {
    fn new(
        local_files: Option<(&'a Path, &'a FileRoot)>,
        limits: &Limits,
        facts: &'a mut ViewFacts,
    ) -> Self {
        Self {
            local_files,
            max_depth: limits.max_html_depth,
            facts,
            visited_style_sheets: FxHashSet::default(),
            pending_style_sheets: Vec::new(),
        }
    }

    fn base_directory(&self) -> Option<&'a Path> {
        self.local_files.map(|(directory, _)| directory)
    }

    fn analyze_page(&mut self, html: &MappedText, frame_depth: usize) -> Page {
        let document = parse::parse_document(html, self.max_depth);
        let mut page = Page::default();
        for mut tag in document.tags {
            self.collect_element_loads(html, &tag);
            page.add_element(html, &tag);
            sandbox::collect_host_dependencies(html, &tag, &mut self.facts.bridge);
            let has_directives = tag.attributes.iter().any(|it| is_directive(&it.name))
                || tag.get_value("type") == Some("text/x-template");
            if has_directives && page.template.is_none() {
                page.template = Some(html.clone());
            }
            match (&*tag.name, tag.code.take()) {
                ("script", Some(code)) => self.collect_script(html, &tag, code, &mut page),
                ("style", Some(code)) => self.collect_style_loads(&code, self.base_directory()),
                ("meta", _) => {
                    self.facts.has_script_hashes |= script_hashes::allows_scripts_by_hash(&tag)
                }
                ("iframe", _) => {
                    page.frames
                        .extend(self.analyze_srcdoc_frame(html, &tag, frame_depth + 1))
                }
                _ => {}
            }
            self.facts
                .credential_fields
                .extend(
                    credentials::detect_credential_field(&tag).map(|credential_kind| {
                        CredentialField {
                            location: html.locate(tag.range.clone()),
                            credential_description: credential_kind.to_owned(),
                        }
                    }),
                );
        }
        for (range, parent) in document.holes {
            match parent.as_deref() {
                // Servers insert scripts at this level. In a nested element, a hole represents content.
                None | Some("html" | "head" | "body") => {
                    self.facts.unanalyzed_scripts.push(html.locate(range))
                }
                Some(_) => self.record_unknown_content(html.locate(range)),
            }
        }
        self.facts.errors.extend(document.error);
        page
    }

    fn analyze_srcdoc_frame(&mut self, html: &MappedText, tag: &Tag, depth: usize) -> Option<Page> {
        let text = tag.get_attribute("srcdoc")?.to_mapped_text(html);
        if depth > MAX_FRAME_DEPTH {
            let cause =
                format!("`srcdoc` frames are nested deeper than the limit of {MAX_FRAME_DEPTH}");
            self.facts.errors.push(AnalysisError::new(
                text.locate(0..0),
                cause,
                "Use fewer frames.",
            ));
            return None;
        }
        let page = self.analyze_page(&text, depth);
        (!sandbox_denies(tag, "allow-scripts")).then_some(page)
    }
}

impl Page {
    /// Adds the element and its event handlers if it is relevant to script analysis.
    fn add_element(&mut self, html: &MappedText, tag: &Tag) {
        let element_index = self.elements.len();
        let initial_script_count = self.scripts.len();
        let handlers = tag
            .attributes
            .iter()
            .filter_map(|attribute| scripts::extract_event_handler(html, tag, attribute));
        self.scripts
            .extend(handlers.map(|(event, text)| Script::Handler {
                text,
                event,
                element_index,
            }));
        let (id, classes) = (tag.get_value("id"), tag.get_value("class"));
        let is_relevant_tag = matches!(
            &*tag.name,
            "iframe"
                | "frame"
                | "a"
                | "button"
                | "form"
                | "input"
                | "select"
                | "textarea"
                | "img"
                | "audio"
                | "video"
        );
        if is_relevant_tag || id.or(classes).is_some() || self.scripts.len() > initial_script_count
        {
            self.elements.push(Element {
                location: html.locate(tag.range.clone()),
                tag: tag.name.to_string(),
                id: id.map(str::to_owned),
                classes: classes
                    .unwrap_or_default()
                    .split_ascii_whitespace()
                    .map(str::to_owned)
                    .collect(),
                is_invisible: tag.get_value("style").is_some_and(css::is_transparent),
                has_target: tag.get_value("target").is_some(),
                is_sandboxed: sandbox_denies(tag, "allow-scripts")
                    || sandbox_denies(tag, "allow-same-origin"),
            });
        }
    }
}

fn sandbox_denies(tag: &Tag, permission: &str) -> bool {
    tag.get_attribute("sandbox").is_some() && !tag.has_token("sandbox", permission)
}
