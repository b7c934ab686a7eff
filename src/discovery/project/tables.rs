//! Finds the pages that code stores in a table under their URI.

use super::extractor::{self, AppExtractor};
use super::items::evaluate_html_property;
use super::resources::Resource;
use crate::dataflow::{Expr, Part};
use crate::discovery::registration::Page;
use crate::source::HOLE;
use crate::syntax::{Kind, NodeId};

impl AppExtractor<'_> {
    /// Describes a resource for each `table[uri] = page` and `table.set(uri, page)`, where `page` is
    /// HTML or a function that returns it.
    pub fn collect_table_entries(&mut self) -> Vec<Resource> {
        let mut resources = Vec::new();
        for (key, value) in self.find_table_writes() {
            if self
                .evaluate_app_uris(Expr::without_context(key))
                .is_empty()
            {
                continue;
            }
            for env in self.collect_contexts(&[key, value]) {
                let uri =
                    extractor::take_single_uri(self.evaluate_app_uris(Expr { node: key, env }));
                let values =
                    self.run_query(|it| evaluate_html_property(it, Expr { node: value, env }));
                let html = self.extract_html(
                    &Part {
                        node: value,
                        values,
                    },
                    env,
                );
                let has_page = (html.pages.iter())
                    .any(|it| matches!(it, Page::File { .. } | Page::Shell { .. }));
                if has_page && uri.as_ref().is_some_and(|uri| !uri.contains(HOLE)) {
                    resources.push(Resource {
                        uri,
                        html: Some(html),
                        is_description: true,
                        has_unknown_item: true,
                        ..Resource::new(self.tree.locate(key))
                    });
                }
            }
        }
        resources
    }

    /// Returns the key and value nodes of each write.
    fn find_table_writes(&self) -> Vec<(NodeId, NodeId)> {
        let tree = self.tree;
        let assignments = (self.find_nodes(Kind::Assign).into_iter())
            .filter(|&node| tree.kind(tree.first_child(node)) == Kind::Index)
            .map(|node| {
                (
                    tree.last_child(tree.first_child(node)),
                    tree.last_child(node),
                )
            });
        let calls = (tree.key_nodes_named("set"))
            .filter_map(|member| tree.find_call_by_callee(member))
            .filter(|&call| tree.arguments(call).count() == 2)
            .map(|call| (tree.child(call, 1), tree.last_child(call)));
        // Bundles have thousands of indexed writes, whose keys are minified to a few characters.
        (assignments
            .chain(calls)
            .filter(|&(key, _)| tree.span(key).len() > 2))
        .collect()
    }

    pub fn evaluate_app_uris(&mut self, expr: Expr) -> Vec<String> {
        self.run_shallow_query(|evaluator| {
            let values = evaluator.eval(expr);
            extractor::collect_app_uris(evaluator, &values)
        })
    }
}
