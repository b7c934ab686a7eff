//! Generates the code for a template's elements, components, slots and attributes.

use std::ops::Range;

use super::blocks::TemplateWriter;
use crate::syntax::template::markup::{Attribute, Node, NodeKind, find_closing_brace};
use crate::syntax::template::scan::find_top_level;
use crate::syntax::template::{format_handler_key, quote_string};

impl<'s> TemplateWriter<'s> {
    pub fn write_element(&mut self, node: &Node<'s>) {
        let children = Vec::from_iter(&node.children);
        match node.name {
            "svelte:window" => self.write_global_listeners(node, "globalThis"),
            "svelte:document" => self.write_global_listeners(node, "document"),
            "svelte:options" => self.output.emit_text("null"),
            "slot" => {
                let name = node
                    .get_value("name")
                    .map_or("default", |it| self.output.get_text(it));
                self.output
                    .emit_text(&format!("[$$props.$slots?.[{}]?.({{", quote_string(name)));
                self.write_props(node, true);
                self.output.emit_text("}), ");
                self.write_fragment(&children);
                self.output.emit_text("]");
            }
            _ if is_component(node) => self.write_component(node, &children),
            _ => {
                self.open_element(node);
                self.output.emit_text("children: [");
                self.write_actions(node);
                self.output.emit_text("...");
                self.write_fragment(&children);
                self.output.emit_text("]})");
            }
        }
    }

    /// Writes an element up to its `children` prop.
    fn open_element(&mut self, node: &Node<'s>) {
        self.output.open_element(node.range.clone());
        match (node.name, node.get_attribute("this")) {
            ("svelte:element" | "svelte:component", Some(attribute)) => self.write_value(attribute),
            ("svelte:self", _) => self.output.emit_text("$$self"),
            _ if is_component(node) => self.write_expression(node.range.clone()),
            (name, _) => self.output.emit_at(node.range.clone(), &quote_string(name)),
        }
        self.output.emit_text(", {");
        self.write_props(node, is_component(node));
    }

    fn write_component(&mut self, node: &Node<'s>, children: &[&Node<'s>]) {
        let (snippets, children): (Vec<_>, Vec<_>) = children
            .iter()
            .partition(|it| it.kind == NodeKind::Block && it.name == "snippet");
        let (slots, children): (Vec<_>, Vec<_>) = children
            .into_iter()
            .partition(|it: &&Node| it.get_value("slot").is_some());
        if !snippets.is_empty() {
            self.open_scope(&snippets);
        }
        self.open_element(node);
        for snippet in &snippets {
            let header = self.output.get_text(snippet.content.clone());
            self.output.emit_text(&format!(
                "{}, ",
                header.split(['(', '<']).next().unwrap_or(header)
            ));
        }
        self.output.emit_text("$slots: {");
        for slot in slots {
            let name = slot.get_value("slot").unwrap_or_default();
            self.output
                .emit_key(name.clone(), self.output.get_text(name));
            self.write_slot(slot, &[slot]);
        }
        if !children.is_empty() {
            let has_slot_props = node.get_value("slot").is_none()
                && node.attributes.iter().any(|it| it.name.starts_with("let:"));
            self.output.emit_text(if has_slot_props {
                "default: "
            } else {
                "}, children: "
            });
            match has_slot_props {
                true => self.write_slot(node, &children),
                false => {
                    self.output
                        .emit_text(&format!("{}() => ", self.function_modifier));
                    self.write_fragment(&children);
                }
            }
            self.output
                .emit_text(if has_slot_props { "}})" } else { "})" });
        } else {
            self.output.emit_text("}})");
        }
        if !snippets.is_empty() {
            self.output.emit_text("; })()");
        }
    }

    /// Writes a function that renders `nodes` with the `let:` variables of `owner`.
    fn write_slot(&mut self, owner: &Node<'s>, nodes: &[&Node<'s>]) {
        self.output
            .emit_text(&format!("{}({{", self.function_modifier));
        for attribute in &owner.attributes {
            if let Some(name) = attribute.name.strip_prefix("let:") {
                self.output.emit_key(attribute.range.clone(), name);
                self.output.copy_source(self.get_directive_code(attribute));
                self.output.emit_text(", ");
            }
        }
        self.output.emit_text("}) => ");
        self.write_fragment(nodes);
        self.output.emit_text(", ");
    }

    fn write_global_listeners(&mut self, node: &Node<'s>, target: &str) {
        self.output.emit_text("[");
        for attribute in &node.attributes {
            let name = attribute.name.trim_matches(['{', '}']);
            if let Some(event) = name.strip_prefix("on:").or(name.strip_prefix("on")) {
                let event = event.split('|').next().unwrap_or(event);
                let event = quote_string(event.strip_suffix("capture").unwrap_or(event));
                self.output.emit_at(
                    attribute.range.clone(),
                    &format!("{target}.addEventListener({event}, "),
                );
                self.write_value(attribute);
                self.output.emit_text("), ");
            }
        }
        self.output.emit_text("]");
    }

    /// Writes the `use:` directives and attachments of `node`, as array items.
    fn write_actions(&mut self, node: &Node<'s>) {
        for attribute in &node.attributes {
            let Range { start, end } = attribute.range;
            if attribute.name.starts_with("use:") {
                self.write_expression(start + "use:".len()..end);
                self.output.emit_text("($$element, ");
                self.write_value(attribute);
                self.output.emit_text("), ");
            } else if attribute.name.starts_with("{@attach") {
                self.write_expression(start + "{@attach".len()..end - 1);
                self.output.emit_text("($$element), ");
            }
        }
    }

    fn write_props(&mut self, node: &Node<'s>, is_component: bool) {
        for attribute in &node.attributes {
            let range = attribute.range.clone();
            let name = attribute
                .name
                .trim_start_matches('{')
                .trim_end_matches('}')
                .trim();
            match name.split_once(':') {
                _ if name.starts_with('@') || name == "this" => continue,
                _ if name.starts_with("...") && attribute.name.starts_with('{') => {
                    self.output.emit_at(range.clone(), "...");
                    self.write_expression(
                        range.start + attribute.name.find("...").unwrap_or(0) + 3..range.end - 1,
                    );
                }
                Some(("on", event)) => {
                    let key = format_handler_key(event.split('|').next().unwrap_or(event));
                    self.output.emit_key(range, &key);
                    match attribute.value {
                        Some(_) => self.write_value(attribute),
                        None => self
                            .output
                            .emit_text(&format!("$$props[{}]", quote_string(&key))),
                    }
                }
                Some(("bind", property)) => self.write_binding(attribute, property, is_component),
                Some(("use" | "let", _)) => continue,
                _ => {
                    let key = match name.strip_prefix("on") {
                        _ if is_component || name.ends_with("HTML") => name.to_owned(),
                        Some(event) => format_handler_key(event),
                        None => name.to_ascii_lowercase(),
                    };
                    self.output.emit_key(range, &key);
                    self.write_value(attribute);
                }
            }
            self.output.emit_text(", ");
        }
    }

    /// Writes `bind:property={target}` or `bind:property={getter, setter}`.
    fn write_binding(&mut self, attribute: &Attribute, property: &str, is_component: bool) {
        let Range { start, end } = self.get_directive_code(attribute);
        let code = self.output.get_text(start..end);
        let comma = find_top_level(code, |it| code[it..].starts_with(',')).map(|it| start + it);
        self.output.emit_key(attribute.range.clone(), property);
        self.write_expression(start..comma.unwrap_or(end));
        self.output
            .emit_text(if comma.is_some() { "()" } else { "" });
        if !is_component && property != "this" && comma.is_none() {
            return;
        }
        self.output.emit_text(&format!(
            ", {}: ",
            quote_string(&format_handler_key(&format!("update:{property}")))
        ));
        match comma {
            Some(comma) => self.write_expression(comma + 1..end),
            None if property == "this" => self.output.emit_code(
                "(",
                &self.output.source.slice(start..end),
                "= $$element)",
                "null",
            ),
            None => self.output.emit_code(
                "($$value) => (",
                &self.output.source.slice(start..end),
                "= $$value)",
                "null",
            ),
        }
    }

    /// Returns the range of the code in `prefix:name={code}`, or of `name` if there is no value.
    fn get_directive_code(&self, attribute: &Attribute) -> Range<usize> {
        match attribute.value.clone() {
            Some(value)
                if self.output.get_text(value.clone()).starts_with('{')
                    && self.output.get_text(value.clone()).ends_with('}') =>
            {
                value.start + 1..value.end - 1
            }
            Some(value) => value,
            None => {
                attribute.range.start + attribute.name.find(':').map_or(0, |it| it + 1)
                    ..attribute.range.end
            }
        }
    }

    /// Writes an attribute's value: one expression, or a concatenation of text and expressions.
    fn write_value(&mut self, attribute: &Attribute) {
        let Some(Range { mut start, end }) = attribute.value else {
            return match attribute.name.starts_with('{') {
                true => self.write_expression(attribute.range.start + 1..attribute.range.end - 1),
                false if attribute.name == "sandbox" => self.output.emit_text("\"\""),
                false => self.output.emit_text("true"),
            };
        };
        let text = self.output.get_text(0..end);
        let mut separator = "";
        while let Some(open) = text[start..].find('{').map(|it| start + it)
            && let Some(close) = find_closing_brace(text, open + 1)
        {
            if open > start || separator.is_empty() && close + 1 < end {
                self.output.emit_text(separator);
                self.output.emit_string(start..open);
                separator = " + ";
            }
            self.output.emit_text(separator);
            self.write_expression(open + 1..close);
            (start, separator) = (close + 1, " + ");
        }
        if start < end || separator.is_empty() {
            self.output.emit_text(separator);
            self.output.emit_string(start..end);
        }
    }
}

fn is_component(node: &Node) -> bool {
    matches!(node.name, "svelte:component" | "svelte:self")
        || node.name.starts_with(char::is_uppercase)
        || node.name.contains('.')
}
