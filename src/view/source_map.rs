//! Remaps the locations of facts from generated code to original sources, using source maps.

use std::cell::OnceCell;
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use base64::prelude::{BASE64_STANDARD, Engine};
use oxc_sourcemap::SourceMap;
use percent_encoding::percent_decode_str;

use crate::model::facts::{SenderCheck, ViewFacts};
use crate::source::imports::is_script;
use crate::source::paths::normalize_path;
use crate::source::{FileRoot, Location, MappedText, SourceFile};
use crate::syntax::Tree;

const SOURCE_MAPPING_URL_PREFIX: &str = "//# sourceMappingURL=";

/// Remaps the locations in `facts`. A missing, invalid or stale source map leaves them unchanged.
pub fn apply_source_maps(tree: &Tree, files: &FileRoot, facts: &mut ViewFacts) {
    for script in tree.scripts() {
        let Some((source, generated_range, url)) = find_source_map_comment(&script.text) else {
            continue;
        };
        let mut locations = collect_locations(facts);
        locations.retain(|location| {
            location.path == source.path && generated_range.contains(&location.bytes.start)
        });
        if !locations.is_empty() {
            let original_paths =
                remap_locations(locations, source, generated_range.start, url, files);
            facts.sources.extend(original_paths.into_iter().flatten());
        }
    }
}

/// If `script` ends with a `sourceMappingURL` comment, returns its source file, the byte range
/// that the map covers, and the map's URL.
fn find_source_map_comment(script: &MappedText) -> Option<(&SourceFile, Range<usize>, &str)> {
    let text = script.as_str().trim_end();
    let line_starts = memchr::memrchr_iter(b'\n', text.as_bytes()).map(|offset| offset + 1);
    let offset = line_starts
        .take(2)
        .find(|&offset| text[offset..].starts_with(SOURCE_MAPPING_URL_PREFIX))?;
    let (start, comment) = (script.locate(0..0), script.locate(offset..offset));
    // A source map does not apply to a script that is embedded in a string literal.
    let mut sources = script
        .sources()
        .iter()
        .filter(|_| comment.escape_syntax.is_none());
    let source = sources.find(|source| source.path == comment.path)?;
    let is_whole_file = is_script(Path::new(&*source.path));
    let start_offset = if is_whole_file { 0 } else { start.bytes.start };
    let url = text[offset + SOURCE_MAPPING_URL_PREFIX.len()..]
        .split_whitespace()
        .next()?;
    Some((source, start_offset..comment.bytes.start, url))
}

/// Remaps `locations` in place. Returns the paths of the original files that exist on disk.
fn remap_locations(
    mut locations: Vec<&mut Location>,
    generated_file: &SourceFile,
    script_start: usize,
    url: &str,
    files: &FileRoot,
) -> Option<Vec<String>> {
    let path = files
        .root
        .join(generated_file.path.strip_prefix(&files.display_prefix)?);
    let (json, path) = match url.split_once(";base64,") {
        Some((_, data)) => (
            SourceFile::decode("", &BASE64_STANDARD.decode(data).ok()?),
            path,
        ),
        None => {
            let path = path.with_file_name(&*percent_decode_str(url).decode_utf8_lossy());
            (files.read(&path).ok()?, path)
        }
    };
    let map = SourceMap::from_json_string(&json.text).ok()?;
    let lookup_table = map.generate_lookup_table();
    let originals: Vec<OnceCell<Option<OriginalSource>>> =
        map.get_sources().map(|_| OnceCell::new()).collect();
    let mut cursor = Cursor::new(&generated_file.text, script_start);
    locations.sort_by_key(|location| location.bytes.start);
    for location in locations {
        let (line, column) = cursor.advance_to(location.bytes.start);
        let remapped = map
            .lookup_token(&lookup_table, line, column)
            .and_then(|token| {
                let source_id = token.get_source_id()?;
                let original = originals
                    .get(source_id as usize)?
                    .get_or_init(|| OriginalSource::load(&map, source_id, &path, files));
                original
                    .as_ref()?
                    .locate(token.get_src_line(), token.get_src_col())
            });
        if let Some(remapped) = remapped {
            *location = remapped;
        }
    }
    let loaded_originals = originals.iter().filter_map(|cell| cell.get()?.as_ref());
    Some(
        loaded_originals
            .filter(|original| original.is_on_disk)
            .map(|original| original.source.path.to_string())
            .collect(),
    )
}

struct OriginalSource {
    source: Arc<SourceFile>,
    is_on_disk: bool,
}

impl OriginalSource {
    fn load(map: &SourceMap, source_id: u32, map_path: &Path, files: &FileRoot) -> Option<Self> {
        let name = map.get_source(source_id)?;
        // A location in a dependency is no more actionable than the location in the bundle.
        if name.contains("node_modules/") {
            return None;
        }
        let path = match name.split_once("://") {
            Some(("file", path)) => PathBuf::from(path),
            // A URL such as `webpack://app/./src/view.js` is relative to the project root.
            Some((_, rest)) => files.root.join(rest.split_once('/')?.1),
            None => map_path
                .with_file_name(map.get_source_root().unwrap_or_default())
                .join(name),
        };
        let embedded_text = map
            .get_source_content(source_id)
            .filter(|text| !text.is_empty());
        let (source, is_on_disk) = match (files.read(&path), embedded_text) {
            (Ok(source), Some(text))
                if !source
                    .text
                    .lines()
                    .eq(text.trim_start_matches('\u{feff}').lines()) =>
            {
                return None;
            }
            (Ok(source), _) => (source, true),
            (Err(_), text) => {
                let path = normalize_path(&path);
                path.starts_with(&files.root).then_some(())?;
                (
                    SourceFile::new(&files.get_display_path(&path), text?.to_owned()),
                    false,
                )
            }
        };
        Some(Self { source, is_on_disk })
    }

    /// Returns the location from `line` and `column` (0-based, UTF-16) to the end of that line.
    fn locate(&self, line: u32, column: u32) -> Option<Location> {
        let line_range = self.source.get_line_range(line.checked_add(1)?);
        let mut utf16_units = 0;
        let (offset, _) =
            self.source.text[line_range.clone()]
                .char_indices()
                .find(|(_, character)| {
                    utf16_units += character.len_utf16();
                    utf16_units > column as usize
                })?;
        let location = self
            .source
            .locate(line_range.start + offset..line_range.end);
        // Text that exists only in the source map cannot be edited, so it is treated as minified.
        let is_minified = location.is_minified || !self.is_on_disk;
        Some(Location {
            is_minified,
            ..location
        })
    }
}

/// Converts increasing byte offsets to source map positions (0-based line, UTF-16 column).
struct Cursor<'a> {
    text: &'a str,
    offset: usize,
    position: (u32, u32),
}

impl<'a> Cursor<'a> {
    fn new(text: &'a str, offset: usize) -> Self {
        let position = (0, 0);
        Self {
            text,
            offset,
            position,
        }
    }

    fn advance_to(&mut self, offset: usize) -> (u32, u32) {
        for character in self.text[self.offset..offset].chars() {
            let (line, column) = self.position;
            self.position = match character {
                '\n' => (line + 1, 0),
                _ => (line, column + character.len_utf16() as u32),
            };
        }
        self.offset = offset;
        self.position
    }
}

/// Returns the locations that findings display. Locations used only by fixes are not remapped,
/// because fixes never edit generated files.
fn collect_locations(facts: &mut ViewFacts) -> Vec<&mut Location> {
    let mut locations = Vec::new();
    locations.extend(
        facts
            .post_message_calls
            .iter_mut()
            .map(|fact| &mut fact.location),
    );
    for listener in &mut facts.listeners {
        locations.extend([&mut listener.location, &mut listener.use_location]);
        if let SenderCheck::None {
            ineffective_check: Some(check),
        }
        | SenderCheck::Weak { check, .. } = &mut listener.sender_check
        {
            locations.push(check);
        }
    }
    locations.extend(facts.bridge.notification_wait.as_mut());
    locations.extend(facts.bridge.calls.iter_mut().map(|fact| &mut fact.location));
    locations.extend(facts.bridge.openai_use.as_mut());
    locations.extend(
        facts
            .bridge
            .faults
            .iter_mut()
            .map(|fact| &mut fact.location),
    );
    locations.extend(
        facts
            .bridge
            .sandbox_uses
            .iter_mut()
            .map(|fact| &mut fact.location),
    );
    locations.extend(facts.loads.iter_mut().map(|fact| &mut fact.location));
    locations.extend(facts.capabilities.iter_mut().map(|fact| &mut fact.location));
    locations.extend(facts.features.iter_mut().map(|fact| &mut fact.location));
    for flow in &mut facts.unverified_flows {
        locations.push(&mut flow.location);
        locations.extend(flow.sink.as_mut().map(|(_, location)| location));
    }
    for flow in &mut facts.flows {
        locations.push(&mut flow.location);
        locations.extend(flow.path.iter_mut().map(|step| &mut step.location));
    }
    locations
}
