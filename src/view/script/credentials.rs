//! Collects the password and card number fields that scripts create.

use super::ScriptAnalyzer;
use crate::dataflow::Expr;
use crate::model::facts::CredentialField;
use crate::syntax::{Kind, NodeId};

/// Attribute name, attribute value, and the credential kind that they indicate.
const CREDENTIAL_ATTRIBUTES: [(&str, &str, &str); 2] = [
    ("type", "password", "a password"),
    ("autocomplete", "cc-number", "a card number"),
];

impl ScriptAnalyzer<'_> {
    pub fn collect_credential_fields(&mut self) {
        let tree = self.tree;
        for (attribute, value, credential_kind) in CREDENTIAL_ATTRIBUTES {
            for assignment in tree
                .key_nodes_named(value)
                .filter(|&node| tree.kind(node) == Kind::Text)
                .map(|node| tree.parent(node))
            {
                if self.sets_input_attribute(assignment, attribute) {
                    self.facts.credential_fields.push(CredentialField {
                        location: tree.locate(assignment),
                        credential_description: credential_kind.to_owned(),
                    });
                }
            }
        }
    }

    fn sets_input_attribute(&mut self, assignment: NodeId, attribute: &str) -> bool {
        let tree = self.tree;
        let (key, element) = match tree.kind(assignment) {
            Kind::Assign => (tree.first_child(assignment), tree.receiver(assignment)),
            Kind::Call => (tree.child(assignment, 1), tree.receiver(assignment)),
            Kind::Property => (
                assignment,
                tree.child(tree.parent(tree.parent(assignment)), 1),
            ),
            _ => return false,
        };
        let element = Expr::without_context(element);
        tree.name(key).eq_ignore_ascii_case(attribute)
            && (tree.literal(element.node) == Some("input")
                || self.resolve_tag_name(element).as_deref() == Some("input"))
    }
}
