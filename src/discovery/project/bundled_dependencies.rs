//! Removes the third-party modules from an unminified server bundle, as if they were imported.

use std::sync::LazyLock;

use regex::Regex;

use crate::discovery::directory::prefilter::{FileKind, PrefilterFlags};
use crate::source::MappedText;
use crate::syntax::js::Dialect;
use crate::syntax::{Tree, js};

/// A smaller file is parsed faster than it is reduced.
const MIN_BUNDLE_BYTES: usize = 512 << 10;

/// The comment with which Rolldown, esbuild and Bun start each module.
static MODULE_HEADER: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"(?-u)\n//(?:#region [!-~]+| [!-~]+\.(?:[cm]?[jt]sx?|json))\r?\n")
        .expect("the pattern is valid")
});

/// Returns `bundle` without the modules from `node_modules` that have no code for apps, resources
/// or tools, or `None` if no module can be removed.
pub fn remove_bundled_dependencies(bundle: &MappedText) -> Option<MappedText> {
    let source = Some(bundle.as_str()).filter(|it| it.len() >= MIN_BUNDLE_BYTES)?;
    let headers: Vec<_> = MODULE_HEADER.find_iter(source).collect();
    let (mut reduced, mut cut_offsets, mut offset) = (bundle.slice(0..0), Vec::new(), 0);
    // The last module is kept, since the bundle's exports follow it without a header.
    for [header, next_header] in headers.array_windows() {
        let code = &source.as_bytes()[header.start()..next_header.start()];
        if header.as_str().contains("node_modules/") && !may_belong_to_app(code) {
            reduced.push(&bundle.slice(offset..header.start()));
            cut_offsets.push(reduced.as_str().len());
            offset = next_header.start();
        }
    }
    if cut_offsets.is_empty() {
        return None;
    }
    reduced.push(&bundle.slice(offset..source.len()));
    is_cut_between_statements(&reduced, &cut_offsets).then_some(reduced)
}

fn may_belong_to_app(code: &[u8]) -> bool {
    let flags = PrefilterFlags::from_bytes(FileKind::Script, code);
    flags.has_bridge || flags.may_be_server_code()
}

/// A header inside a statement belongs to a string, such as the bundle of a view.
fn is_cut_between_statements(text: &MappedText, sorted_offsets: &[usize]) -> bool {
    let mut tree = Tree::default();
    js::parse_script(&mut tree, text, None, Dialect::File).is_ok_and(|root| {
        tree.children(root).all(|statement| {
            let span = tree.span(statement);
            let index = sorted_offsets.partition_point(|&offset| offset <= span.start);
            sorted_offsets.get(index).is_none_or(|&it| it >= span.end)
        })
    })
}
