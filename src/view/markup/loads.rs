//! Collects the resource loads of elements and style sheets.

use std::ops::Range;
use std::path::{Path, PathBuf};

use percent_encoding::percent_decode_str;

use super::tag::{Attribute, Tag};
use super::{MarkupAnalyzer, css, has_valid_hash};
use crate::model::facts::{LoadKind, ResourceLoad};
use crate::source::{AnalysisError, HOLE, Location, MappedText};

impl MarkupAnalyzer<'_> {
    pub(super) fn collect_element_loads(&mut self, html: &MappedText, tag: &Tag) {
        for attribute in &tag.attributes {
            let value = &*attribute.value;
            let (kind, urls) = match (&*tag.name, &*attribute.name) {
                (_, "style") => {
                    if css::may_contain_urls(value) {
                        self.collect_style_loads(
                            &attribute.to_mapped_text(html),
                            self.base_directory(),
                        );
                    }
                    continue;
                }
                ("img" | "source", "srcset") | ("link", "imagesrcset") => {
                    (LoadKind::Image, parse_srcset(value))
                }
                ("a" | "area", "ping") => {
                    let urls = value.split_ascii_whitespace();
                    (
                        LoadKind::Connect,
                        urls.map(|url| get_subslice_range(value, url)).collect(),
                    )
                }
                ("meta", "content") if tag.has_token("http-equiv", "refresh") => (
                    LoadKind::Navigation,
                    Vec::from_iter(parse_refresh_url(value)),
                ),
                _ => {
                    if let Some(kind) = get_load_kind(tag, &attribute.name) {
                        self.record_attribute_load(html, tag, attribute, kind);
                    }
                    continue;
                }
            };
            let text = attribute.to_mapped_text(html);
            for url in urls {
                let load = create_load(text.locate(url.clone()), kind, &value[url]);
                self.record_load(
                    ResourceLoad {
                        possibly_unreachable: tag.in_template,
                        ..load
                    },
                    self.base_directory(),
                );
            }
        }
    }

    /// Returns the index of the recorded load, or `None` if `attribute` references no resource.
    pub(super) fn record_attribute_load(
        &mut self,
        html: &MappedText,
        tag: &Tag,
        attribute: &Attribute,
        kind: LoadKind,
    ) -> Option<usize> {
        let load = ResourceLoad {
            has_integrity: tag.get_value("integrity").is_some_and(has_valid_hash),
            possibly_unreachable: may_be_inert(tag, kind),
            ..create_load(html.locate(attribute.range.clone()), kind, &attribute.value)
        };
        self.record_load(load, self.base_directory())
    }

    pub(super) fn collect_style_loads(&mut self, text: &MappedText, directory: Option<&Path>) {
        if let Some(hole_offset) = memchr::memmem::find(text.as_str().as_bytes(), HOLE.as_bytes()) {
            self.record_unknown_content(text.locate(hole_offset..hole_offset + HOLE.len()));
        }
        if !css::may_contain_urls(text.as_str()) {
            return;
        }
        let sheet = css::parse_style_sheet(text.as_str());
        for reference in sheet.references {
            let mut load =
                create_load(text.locate(reference.range), reference.kind, &reference.url);
            // A rule in a bundled library loads nothing until an element matches its selector.
            load.possibly_unreachable = load.location.is_minified && load.kind != LoadKind::Style;
            self.record_load(load, directory);
        }
        self.facts
            .errors
            .extend(sheet.depth_limit_offset.map(|offset| {
                let cause = format!("CSS is nested deeper than the limit of {}", css::MAX_DEPTH);
                AnalysisError::new(text.locate(offset..offset), cause, "Close the open blocks.")
            }));
    }

    /// Records unresolved markup or CSS at `location` as a load of any resource type.
    pub(super) fn record_unknown_content(&mut self, location: Location) {
        self.facts
            .loads
            .push(create_load(location, LoadKind::AnyResource, HOLE));
    }

    /// Reads the pending local style sheets and their transitive imports.
    pub(super) fn read_local_style_sheets(&mut self) {
        let Some((_, files)) = self.local_files else {
            return;
        };
        while let Some(path) = self.pending_style_sheets.pop() {
            match files.read(&path) {
                Ok(source) => {
                    self.facts.sources.push(source.path.to_string());
                    self.collect_style_loads(&source.into(), path.parent());
                }
                Err(error) => self.facts.errors.push(error),
            }
        }
    }

    fn record_load(&mut self, mut load: ResourceLoad, directory: Option<&Path>) -> Option<usize> {
        if load.url.is_empty()
            || load.url.starts_with('#')
            || strip_javascript_scheme(&load.url).is_some()
        {
            return None;
        }
        let is_inlinable = matches!(
            load.kind,
            LoadKind::Style | LoadKind::Image | LoadKind::Media | LoadKind::Font
        );
        if is_inlinable && let Some(path) = self.resolve_local_file(&load.url, directory) {
            load.is_local_file = true;
            if load.kind == LoadKind::Style && self.visited_style_sheets.insert(path.clone()) {
                self.pending_style_sheets.push(path);
            }
        }
        self.facts.loads.push(load);
        Some(self.facts.loads.len() - 1)
    }

    fn resolve_local_file(&self, url: &str, directory: Option<&Path>) -> Option<PathBuf> {
        let (view_directory, files) = self.local_files?;
        let path = percent_decode_str(url.split(['?', '#']).next()?)
            .decode_utf8()
            .ok()?;
        if path.contains(':') || path.replace('\\', "/").starts_with("//") {
            return None;
        }
        let path = match path.strip_prefix('/') {
            Some(root_relative_path) => view_directory.join(root_relative_path),
            None => directory?.join(&*path),
        };
        files.resolve_file(&path).ok()
    }
}

pub fn create_load(location: Location, kind: LoadKind, url: &str) -> ResourceLoad {
    let mut url = url.trim_matches(|c| c <= ' ');
    // Drop the payload: it can be megabytes long, and no rule reads it.
    if url.starts_with("data:") {
        url = url.split_inclusive(',').next().unwrap_or(url);
    }
    ResourceLoad {
        location,
        kind,
        url: url.to_owned(),
        has_integrity: false,
        is_no_cors: false,
        mitigation: None,
        possibly_unreachable: false,
        is_local_file: false,
        library: None,
    }
}

/// Returns the load kind of a single-URL `attribute`. The `scripts` module handles script elements.
fn get_load_kind(tag: &Tag, attribute: &str) -> Option<LoadKind> {
    if tag.is_svg {
        let is_image_load = matches!(&*tag.name, "image" | "feimage" | "use")
            && &*tag.get_source_attribute()?.name == attribute;
        return is_image_load.then_some(LoadKind::Image);
    }
    Some(match (&*tag.name, attribute) {
        ("img" | "image", "src")
        | ("video", "poster")
        | ("body" | "table" | "tr" | "td" | "th", "background") => LoadKind::Image,
        ("input", "src") if tag.has_token("type", "image") => LoadKind::Image,
        ("audio" | "video" | "track", "src") => LoadKind::Media,
        ("source", "src") if tag.parent.as_deref() != Some("picture") => LoadKind::Media,
        ("iframe" | "frame", "src") if tag.get_attribute("srcdoc").is_none() => LoadKind::Frame,
        ("object", "data") | ("embed", "src") => LoadKind::Object,
        ("base", "href") => LoadKind::Base,
        ("form", "action") if !tag.has_token("method", "dialog") => LoadKind::FormAction,
        ("button" | "input", "formaction") => LoadKind::FormAction,
        ("link", "href") => get_link_load_kind(tag)?,
        _ => return None,
    })
}

/// Whether the load of `tag` may never take effect.
fn may_be_inert(tag: &Tag, kind: LoadKind) -> bool {
    match (&*tag.name, kind) {
        // A template's script runs when it is cloned, and its code is not analyzed.
        (_, LoadKind::Script) => false,
        _ if tag.in_template => true,
        ("link", LoadKind::Style) => tag.get_attribute("disabled").is_some(),
        ("link", LoadKind::Image) => is_icon(tag),
        _ => false,
    }
}

/// An icon in a frame is checked against the CSP but never displayed.
fn is_icon(tag: &Tag) -> bool {
    tag.has_token("rel", "icon") || tag.has_token("rel", "apple-touch-icon")
}

fn get_link_load_kind(tag: &Tag) -> Option<LoadKind> {
    let has_rel = |rel| tag.has_token("rel", rel);
    if has_rel("stylesheet") {
        let is_css = tag
            .get_value("type")
            .is_none_or(|mime| mime.is_empty() || mime.to_ascii_lowercase().contains("css"));
        return is_css.then_some(LoadKind::Style);
    }
    if is_icon(tag) {
        return tag
            .get_value("href")?
            .contains("//")
            .then_some(LoadKind::Image);
    }
    if has_rel("modulepreload") {
        return Some(LoadKind::Script);
    }
    if !has_rel("preload") {
        return has_rel("prefetch").then_some(LoadKind::AnyResource);
    }
    Some(match &*tag.get_value("as")?.to_ascii_lowercase() {
        "script" => LoadKind::Script,
        "style" => LoadKind::Style,
        "image" => LoadKind::Image,
        "font" => LoadKind::Font,
        "track" => LoadKind::Media,
        "fetch" => LoadKind::Connect,
        _ => return None,
    })
}

/// Returns the URL ranges in a `srcset` value. A URL may contain commas: only a trailing comma, or
/// one among its descriptors, ends the candidate.
pub fn parse_srcset(value: &str) -> Vec<Range<usize>> {
    let mut urls = Vec::new();
    let mut rest = value;
    loop {
        rest = rest.trim_start_matches(|c: char| c == ',' || c.is_ascii_whitespace());
        let Some(url) = rest.split_ascii_whitespace().next() else {
            return urls;
        };
        urls.push(get_subslice_range(value, url.trim_end_matches(',')));
        rest = &rest[url.len()..];
        if !url.ends_with(',') {
            rest = rest.split_once(',').map_or("", |(_, next)| next);
        }
    }
}

/// Returns the range of the URL in `5; url='…'`, where `url=` and the quotes are optional.
fn parse_refresh_url(content: &str) -> Option<Range<usize>> {
    let rest = content
        .trim_ascii_start()
        .trim_start_matches(|c: char| c.is_ascii_digit() || c == '.');
    let rest = rest
        .trim_ascii_start()
        .trim_start_matches([';', ','])
        .trim_ascii_start();
    let url = match rest.split_once('=') {
        Some((key, url)) if key.trim_ascii_end().eq_ignore_ascii_case("url") => {
            url.trim_ascii_start()
        }
        _ => rest,
    };
    let url = match url.chars().next()? {
        quote @ ('"' | '\'') => url[1..].split(quote).next()?,
        _ => url,
    };
    Some(get_subslice_range(content, url))
}

/// Returns the byte range of `subslice` within `text`.
fn get_subslice_range(text: &str, subslice: &str) -> Range<usize> {
    let start = subslice.as_ptr().addr() - text.as_ptr().addr();
    start..start + subslice.len()
}

/// Returns the code after `javascript:`. The scheme is case-insensitive and may contain tabs and
/// newlines.
pub fn strip_javascript_scheme(url: &str) -> Option<&str> {
    let (scheme, code) = url.trim_start_matches(|c| c <= ' ').split_once(':')?;
    let scheme_bytes = scheme.bytes().filter(|byte| !b"\t\n\r".contains(byte));
    scheme_bytes
        .map(|byte| byte.to_ascii_lowercase())
        .eq(*b"javascript")
        .then_some(code)
}
