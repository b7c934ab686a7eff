//! Finds the script elements of a server-built page whose code is not in the page.

use std::path::PathBuf;
use std::sync::LazyLock;

use regex::Regex;

use crate::source::{HOLE, Location, MappedText};

static SCRIPT_ELEMENT: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"(?is)<script(?<attributes>[ \t\r\n][^>]*)?>(?<code>.*?)</script")
        .expect("the pattern is valid")
});
/// A `src` attribute or an import whose origin is computed or local, and so the server's own.
static OWN_SCRIPT_URL: LazyLock<Regex> = LazyLock::new(|| {
    let origin = format!(r"(?:(?:https?://)?{HOLE}|https?://(?:localhost|127\.0\.0\.1)[^/]*)");
    Regex::new(&format!(
        r#"(?:src ?= ?|import ?\(? ?)["'`](?<url>{origin}(?<path>[^"'`?# ]*))"#
    ))
    .expect("the pattern is valid")
});

pub struct MissingScript {
    /// The known suffix of the script's path. May be empty.
    pub path: PathBuf,
    pub location: Location,
    /// The page has no other code, so it cannot be checked without this script.
    pub is_required: bool,
}

pub fn find_missing_scripts(page: &MappedText) -> Vec<MissingScript> {
    let html = page.as_str();
    if !(html.contains(HOLE) || contains_loopback_url(html)) {
        return Vec::new();
    }
    let (mut scripts, mut has_code) = (Vec::new(), false);
    for element in SCRIPT_ELEMENT.captures_iter(html) {
        let attributes = element.name("attributes").map_or("", |it| it.as_str());
        if attributes.contains("json") || attributes.contains("importmap") {
            continue;
        }
        let (offset, code) = (element.get_match().start(), &element["code"]);
        let mut add_script = |path: &str, start: usize, length: usize| {
            let name = path.rsplit('/').next().filter(|it| !it.starts_with(HOLE));
            scripts.push(MissingScript {
                path: name.unwrap_or_default().into(),
                location: page.locate(start..start + length),
                is_required: false,
            });
        };
        let is_short = code.len() < 200;
        if let Some(load) = OWN_SCRIPT_URL.captures(&element[0]).filter(|_| is_short) {
            let url = load.name("url").expect("the group is not optional");
            add_script(&load["path"], offset + url.start(), url.len());
        } else if is_short && is_only_holes(code) {
            add_script("", offset, element[0].len());
        } else {
            has_code |= code.contains(['(', '>']);
        }
    }
    if has_code {
        scripts.retain(|script| !script.path.is_empty());
    }
    (scripts.iter_mut()).for_each(|script| script.is_required = !has_code);
    scripts
}

pub fn contains_loopback_url(text: &str) -> bool {
    text.contains("//localhost") || text.contains("//127.0.0.1")
}

fn is_only_holes(code: &str) -> bool {
    let is_separator = |character: char| character.is_whitespace() || character == ';';
    code.contains(HOLE) && code.split(HOLE).all(|part| part.chars().all(is_separator))
}
