//! Creates the views that stand for pages which a bundler has yet to generate.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use percent_encoding::{AsciiSet, CONTROLS, utf8_percent_encode};

use crate::source::{FileRoot, MappedText, SourceFile};
use crate::view::View;

/// The characters that are special in a URL, a string literal or a script element.
const SPECIFIER_ESCAPES: &AsciiSet = &CONTROLS
    .add(b'"')
    .add(b'#')
    .add(b'%')
    .add(b'<')
    .add(b'?')
    .add(b'\\')
    .add(b'{');

pub fn create_file_view(path: &Path, files: &FileRoot) -> View {
    View::File {
        path: path.to_owned(),
        files: files.clone(),
    }
}

/// Creates a page that runs `bootstrap`, in which `{entryN}` is the specifier of `entries[N]`.
/// The page's own text maps to the first line of the first entry.
pub fn create_bootstrap_view(bootstrap: &str, entries: &[&PathBuf], files: &FileRoot) -> View {
    let mut code = bootstrap.to_owned();
    for (index, entry) in entries.iter().enumerate() {
        let specifier = format!(".{}", encode_url_path(entry, files));
        code = code.replace(&format!("{{entry{index}}}"), &specifier);
    }
    let Ok(source) = files.read(entries[0]) else {
        return create_file_view(entries[0], files);
    };
    let html = format!("<!doctype html><script type=\"module\">{code}</script>");
    View::Html {
        text: map_to_first_line(source, &html),
        directory: Some((files.root.clone(), files.clone())),
    }
}

/// Creates the page that a build script makes by inlining the bundle of `module` into `page`.
pub fn create_page_with_module(page: &Path, module: &Path, files: &FileRoot) -> View {
    let Ok(source) = files.read(page) else {
        return create_file_view(page, files);
    };
    let url_path = encode_url_path(module, files);
    let script = format!("<script type=\"module\">import \"{url_path}\";</script>");
    let mut text = MappedText::from(source.clone());
    text.push(&map_to_first_line(source, &script));
    View::Html {
        text,
        directory: Some((page.with_file_name(""), files.clone())),
    }
}

/// Returns the absolute URL path of `path` on a server for the root directory.
fn encode_url_path(path: &Path, files: &FileRoot) -> String {
    let mut url_path = String::new();
    for part in path.strip_prefix(&files.root).unwrap_or(path) {
        url_path.push('/');
        url_path.extend(utf8_percent_encode(
            &part.to_string_lossy(),
            SPECIFIER_ESCAPES,
        ));
    }
    url_path
}

fn map_to_first_line(source: Arc<SourceFile>, text: &str) -> MappedText {
    let end = (source.get_line_range(1).end).max(source.text.ceil_char_boundary(1));
    MappedText::from(source).map_replacement(0..end, text)
}
