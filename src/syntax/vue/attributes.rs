//! Generates the props and the side effects of an element's attributes and directives.

use super::elements::TemplateWriter;
use super::in_dom::{HTML_DIRECTIVE_KEY, IN_DOM_DIRECTIVES};
use crate::source::MappedText;
use crate::source::words::contains_word;
use crate::syntax::template::markup::{Attribute, Node};
use crate::syntax::template::{convert_to_camel_case, format_handler_key, quote_string};

/// Directives that `elements` handles, or whose value is not code.
const STRUCTURAL_DIRECTIVES: &str = "cloak else else-if for if once pre slot";
/// Static attributes that change the meaning of a bound one.
const CONTEXT_ATTRIBUTES: &str = "as http-equiv method rel sandbox target type";

pub struct Directive<'n> {
    pub attribute: &'n Attribute<'n>,
    /// Without its prefix: `bind` for `v-bind:href`, `x-bind:href` and `:href`.
    pub name: &'n str,
    /// Includes the brackets of a dynamic argument.
    pub argument: &'n str,
    modifiers: &'n str,
}

impl<'n> Directive<'n> {
    fn parse(attribute: &'n Attribute<'n>, is_in_dom: bool) -> Option<Self> {
        let text = attribute.name;
        let (name, rest) = match text.as_bytes() {
            [b':' | b'.', ..] => ("bind", &text[1..]),
            [b'@', ..] => ("on", &text[1..]),
            [b'#', ..] => ("slot", &text[1..]),
            [prefix @ (b'v' | b'x' | b'V' | b'X'), b'-', ..] if *prefix == b'v' || is_in_dom => {
                let (name, rest) =
                    text[2..].split_at(text[2..].find([':', '.']).unwrap_or(text.len() - 2));
                // A browser lowercases attribute names.
                let lowercase_name = IN_DOM_DIRECTIVES
                    .split(' ')
                    .find(|it| is_in_dom && it.eq_ignore_ascii_case(name));
                (
                    lowercase_name.unwrap_or(name),
                    rest.strip_prefix(':').unwrap_or(rest),
                )
            }
            _ => return None,
        };
        let argument_end = match rest.starts_with('[') {
            true => rest.rfind(']').map(|end| end + 1),
            // A slot's name may contain dots.
            false => rest.find('.').filter(|_| name != "slot"),
        };
        let (argument, modifiers) = rest.split_at(argument_end.unwrap_or(rest.len()));
        Some(Self {
            attribute,
            name,
            argument,
            modifiers,
        })
    }

    fn has_modifier(&self, modifier: &str) -> bool {
        self.modifiers.split('.').any(|it| it == modifier)
    }

    /// Returns the global object that Alpine adds this handler to.
    fn get_global_target(&self) -> Option<&'static str> {
        let targets = [("window", "globalThis"), ("document", "document")];
        let target = targets
            .into_iter()
            .find(|(modifier, _)| self.name == "on" && self.has_modifier(modifier));
        target.map(|(_, object)| object)
    }
}

impl<'s> TemplateWriter<'s> {
    pub fn list_directives<'n>(
        &self,
        node: &'n Node<'n>,
    ) -> impl Iterator<Item = Directive<'n>> + use<'n> {
        let (is_in_dom, is_verbatim) = (self.is_in_dom, self.is_verbatim);
        let attributes = node.attributes.iter().filter(move |_| !is_verbatim);
        attributes.filter_map(move |attribute| Directive::parse(attribute, is_in_dom))
    }

    /// Returns the directive's expression. `:href` is short for `:href="href"`.
    pub fn get_bound_code(&self, directive: &Directive) -> MappedText {
        match directive.attribute.value.clone() {
            Some(value) if !value.is_empty() => self.output.decode_source(value),
            _ => {
                let is_shorthand = directive.name == "bind" && !directive.argument.is_empty();
                let name = if is_shorthand {
                    convert_to_camel_case(directive.argument)
                } else {
                    "undefined".to_owned()
                };
                self.output
                    .source
                    .map_replacement(directive.attribute.range.clone(), &name)
            }
        }
    }

    pub fn write_props(&mut self, node: &Node<'s>, is_component: bool) {
        for attribute in &node.attributes {
            match Directive::parse(attribute, self.is_in_dom).filter(|_| !self.is_verbatim) {
                Some(directive) => self.write_directive_props(&directive, is_component),
                None if self.is_in_dom && !contains_word(CONTEXT_ATTRIBUTES, attribute.name) => {}
                None => {
                    self.output.emit_key(
                        attribute.range.clone(),
                        &format_prop_key(attribute.name, is_component),
                    );
                    self.output.emit_string(
                        attribute
                            .value
                            .clone()
                            .unwrap_or(attribute.range.end..attribute.range.end),
                    );
                    self.output.emit_text(", ");
                }
            }
        }
    }

    fn write_directive_props(&mut self, directive: &Directive, is_component: bool) {
        let (range, code) = (
            directive.attribute.range.clone(),
            self.get_bound_code(directive),
        );
        match (directive.name, directive.argument) {
            ("on", _) if directive.get_global_target().is_some() => return,
            ("bind" | "on", "") => self.output.emit_at(range.clone(), "..."),
            ("bind" | "on", argument) if argument.starts_with('[') => {
                let key = self.output.source.map_replacement(range.clone(), argument);
                self.output.emit_code("", &key, "", "[undefined]");
                self.output.emit_text(": ");
            }
            ("bind", name) => self
                .output
                .emit_key(range.clone(), &format_prop_key(name, is_component)),
            ("on", event) => self
                .output
                .emit_key(range.clone(), &format_handler_key(event)),
            ("html", _) => self.output.emit_key(
                range.clone(),
                if self.is_in_dom {
                    HTML_DIRECTIVE_KEY
                } else {
                    "innerHTML"
                },
            ),
            ("text", _) => self.output.emit_key(range.clone(), "textContent"),
            ("model", "") if !is_component => self.output.emit_key(range.clone(), "value"),
            ("model", "") => self.output.emit_key(range.clone(), "modelValue"),
            ("model", name) => self
                .output
                .emit_key(range.clone(), &convert_to_camel_case(name)),
            _ => return,
        }
        match directive.name == "on" && !directive.argument.is_empty() {
            true => self.output.emit_handler(&code),
            false => self.output.emit_expression(&code),
        }
        self.output.emit_text(", ");
        if is_component && (directive.name == "model" || directive.has_modifier("sync")) {
            let name = if directive.argument.is_empty() {
                "modelValue"
            } else {
                directive.argument
            };
            self.output.emit_key(
                range.clone(),
                &format_handler_key(&format!("update:{name}")),
            );
            self.output
                .emit_code("($event) => (", &code, "= $event)", "undefined");
            self.output.emit_text(", ");
            if directive.argument.is_empty() {
                // The prop and the event of `v-model` in Vue 2.
                self.output.emit_code("...{value: (", &code, ")}", "...{}");
                self.output
                    .emit_code(", ...{onInput: ($event) => (", &code, "= $event)}, ", ", ");
            }
        }
    }

    /// Writes the directives of `node` that run code without setting a prop, as array items.
    pub fn write_effects(&mut self, node: &Node<'s>) {
        for directive in self.list_directives(node) {
            let (range, code) = (
                directive.attribute.range.clone(),
                self.get_bound_code(&directive),
            );
            match (directive.name, directive.get_global_target()) {
                (_, Some(target)) => {
                    let event = quote_string(directive.argument);
                    self.output
                        .emit_at(range, &format!("{target}.addEventListener({event}, "));
                    self.output.emit_handler(&code);
                    self.output.emit_text(")");
                }
                ("init" | "effect", _) if self.is_in_dom => {
                    self.output.emit_text("(");
                    self.output.emit_handler(&code);
                    self.output.emit_text(")()");
                }
                ("show" | "memo", _) => self.output.emit_expression(&code),
                ("bind" | "on" | "html" | "text" | "model", _) => continue,
                (name, _) if self.is_in_dom || contains_word(STRUCTURAL_DIRECTIVES, name) => {
                    continue;
                }
                (name, _) => {
                    self.output
                        .emit_at(range, &format!("$$directive({})", quote_string(name)));
                    self.output.emit_text("($$element, {value: ");
                    self.output.emit_expression(&code);
                    self.output.emit_text("})");
                }
            }
            self.output.emit_text(", ");
        }
    }
}

fn format_prop_key(name: &str, is_component: bool) -> String {
    match name.to_ascii_lowercase().replace('-', "").as_str() {
        "innerhtml" => "innerHTML".to_owned(),
        "outerhtml" => "outerHTML".to_owned(),
        _ if is_component => convert_to_camel_case(name),
        _ => name.to_ascii_lowercase(),
    }
}
