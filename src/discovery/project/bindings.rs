//! Collects the properties that bind a tool or a result to a view URI.

use super::extractor::AppExtractor;
use crate::dataflow::Expr;
use crate::source::Location;
use crate::syntax::{Kind, NodeId};

const BINDING_KEYS: [&str; 4] = [
    "resourceUri",
    "resource_uri",
    "ui/resourceUri",
    "openai/outputTemplate",
];
const RESULT_KEYS: [&str; 3] = ["content", "structuredContent", "structured_content"];

pub struct Binding {
    /// `None` if the URI is not statically known.
    pub uri: Option<String>,
    pub location: Location,
    /// The binding is in a tool's result rather than in its definition.
    pub is_in_result: bool,
}

impl AppExtractor<'_> {
    pub fn collect_bindings(&mut self) -> Vec<Binding> {
        let tree = self.tree;
        let mut bindings = Vec::new();
        for property in self.find_properties(&BINDING_KEYS) {
            let uris = self.evaluate_app_uris(Expr::without_context(tree.first_child(property)));
            let unknown = uris.is_empty().then_some(None);
            bindings.extend(
                uris.into_iter()
                    .map(Some)
                    .chain(unknown)
                    .map(|uri| Binding {
                        uri,
                        location: tree.locate(property),
                        is_in_result: self.is_in_result(property),
                    }),
            );
        }
        bindings
    }

    fn is_in_result(&self, property: NodeId) -> bool {
        let tree = self.tree;
        let enclosing_nodes = tree
            .ancestors(property)
            .take_while(|&it| matches!(tree.kind(it), Kind::Object | Kind::Property));
        enclosing_nodes
            .into_iter()
            .any(|object| self.find_property_value(object, &RESULT_KEYS).is_some())
    }
}
