//! Finds string literals that contain a view which no registration references.

use std::collections::BTreeSet;
use std::sync::Arc;

use super::extractor::AppExtractor;
use crate::dataflow::Expr;
use crate::discovery::candidate::DiscoveryConfidence;
use crate::discovery::directory::prefilter::PrefilterFlags;
use crate::discovery::registration::{Page, Registration};
use crate::source::{Location, MappedText};
use crate::syntax::{Kind, Op};

impl AppExtractor<'_> {
    /// `generic_handler_paths` are the files with a read handler whose URIs are not known.
    pub fn collect_embedded_views(
        &mut self,
        registered: &[Registration],
        generic_handler_paths: &[Arc<str>],
    ) -> Vec<Registration> {
        let tree = self.tree;
        let mut seen_tags = BTreeSet::new();
        for page in registered.iter().flat_map(|it| &it.pages) {
            if let Page::Shell { text, .. } = page {
                seen_tags.extend(iter_script_tag_locations(text));
            }
        }
        let mut strings = self.find_nodes(Kind::Text);
        strings.retain(|&node| tree.name(node).contains("<script"));
        for node in &mut strings {
            let is_concatenation = |outer: &_| {
                tree.kind(*outer) == Kind::Template
                    || tree.kind(*outer) == Kind::Binary && tree.op(*outer) == Op::Add
            };
            *node = tree
                .ancestors(*node)
                .take_while(is_concatenation)
                .last()
                .unwrap_or(*node);
        }
        strings.dedup();
        let mut texts = Vec::new();
        for node in strings {
            let alternatives = self.run_query(|evaluator| {
                let part = evaluator.eval_part(Expr::without_context(node));
                evaluator.render_mapped_texts(&part)
            });
            texts.extend(
                alternatives
                    .into_iter()
                    .max_by_key(|text| text.as_str().len()),
            );
        }
        // Longest first, so that a page precedes its fragments.
        texts.sort_by_key(|text| std::cmp::Reverse(text.as_str().len()));
        texts.retain(|text| {
            let tags: Vec<_> = iter_script_tag_locations(text).collect();
            is_view_page(text, generic_handler_paths)
                && tags.iter().all(|tag| !seen_tags.contains(tag))
                && {
                    seen_tags.extend(tags);
                    true
                }
        });
        let create_registration = |text: &MappedText| Registration {
            pages: self.create_page(text),
            has_unknown_item: true,
            confidence: DiscoveryConfidence::Likely,
            ..Registration::new(None, text.locate(0..0))
        };
        texts.iter().map(create_registration).collect()
    }
}

/// A bare script element may target any page, including one that a host creates. It counts only
/// beside a handler that may insert it into the pages that it serves.
fn is_view_page(text: &MappedText, generic_handler_paths: &[Arc<str>]) -> bool {
    let start = text.as_str().trim_start();
    start.starts_with('<')
        && (!start.starts_with("<script")
            || generic_handler_paths.contains(&text.locate(0..0).path))
        && PrefilterFlags::from_html(start.as_bytes()).has_view_bridge()
}

fn iter_script_tag_locations(text: &MappedText) -> impl Iterator<Item = (String, usize)> {
    text.as_str().match_indices("<script").map(|(offset, _)| {
        let Location { path, bytes, .. } = text.locate(offset..offset);
        (path.to_string(), bytes.start)
    })
}
