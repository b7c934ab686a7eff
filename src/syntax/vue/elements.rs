//! Generates the code for a template's elements, conditions, loops and slots.

use super::attributes::Directive;
use crate::source::MappedText;
use crate::source::words::contains_word;
use crate::syntax::template::markup::{Node, NodeKind};
use crate::syntax::template::output::Output;
use crate::syntax::template::scan::{find_keywords, find_top_level};
use crate::syntax::template::{convert_to_pascal_case, quote_string};

/// A tag in this list is never a component, even if a binding has the same name.
const NATIVE_TAGS: &str = "a abbr address area article aside audio b base blockquote body br button canvas caption \
    circle cite code col colgroup data datalist dd defs del details dialog div dl dt ellipse em embed fieldset figcaption \
    figure filter footer form frame g h1 h2 h3 h4 h5 h6 head header hr html i iframe image img input ins kbd label legend li line link main \
    map mark marker mask math menu meta meter nav object ol optgroup option output p path pattern picture polygon polyline pre progress \
    q rect s script search section select small source span stop strong style sub summary sup svg symbol table tbody td template text \
    textarea tfoot th thead time title tr track u ul use video view";
/// Root elements whose inherited attributes can be sinks.
const URL_TAGS: &str = "a area embed form iframe object";

pub struct TemplateWriter<'s> {
    pub output: Output<'s>,
    /// The template is part of an HTML page, whose static attributes are analyzed as markup.
    pub is_in_dom: bool,
    /// Inside `v-pre`, where directives are plain attributes.
    pub is_verbatim: bool,
    /// The offset of the element that inherits the component's attributes.
    root_offset: Option<usize>,
}

impl<'s> TemplateWriter<'s> {
    pub fn new(output: Output<'s>, is_in_dom: bool) -> Self {
        Self {
            output,
            is_in_dom,
            is_verbatim: false,
            root_offset: None,
        }
    }

    pub fn write_root(&mut self, template: &Node<'s>) {
        if let [root] = &*template.children
            && contains_word(URL_TAGS, root.name)
        {
            self.root_offset = Some(root.range.start);
        }
        self.write_children(&template.children);
    }

    /// Returns the decoded value of the first directive on `node` that is called `name`.
    fn find_code(&self, node: &Node<'s>, name: &str) -> Option<MappedText> {
        Some(
            self.output
                .decode_source(self.find_directive(node, name)?.attribute.value.clone()?),
        )
    }

    fn find_directive<'n>(&self, node: &'n Node<'s>, name: &str) -> Option<Directive<'n>> {
        self.list_directives(node).find(|it| it.name == name)
    }

    /// Writes `nodes` as an array.
    pub fn write_children<'n>(&mut self, nodes: impl IntoIterator<Item = &'n Node<'s>>)
    where
        's: 'n,
    {
        self.output.emit_text("[");
        let mut nodes = nodes.into_iter().peekable();
        while let Some(node) = nodes.next() {
            let condition = self
                .find_code(node, "if")
                .or_else(|| self.find_code(node, "else-if"));
            let Some(condition) = condition else {
                self.write_loop(node);
                self.output.emit_text(",\n");
                continue;
            };
            self.output.emit_expression(&condition);
            self.output.emit_text(" ? ");
            self.write_loop(node);
            let has_alternative = nodes.peek().is_some_and(|next| {
                self.list_directives(next)
                    .any(|it| matches!(it.name, "else" | "else-if"))
            });
            self.output
                .emit_text(if has_alternative { " : " } else { " : null,\n" });
        }
        self.output.emit_text("]");
    }

    fn write_loop(&mut self, node: &Node<'s>) {
        let Some(code) = self.find_code(node, "for") else {
            return self.write_scope(node);
        };
        let text = code.as_str();
        let keywords = ["in", "of"]
            .into_iter()
            .flat_map(|it| find_keywords(text, it));
        let Some(keyword) = keywords.min() else {
            let cause = "the loop is not of the form `item in items`".to_owned();
            self.output
                .report_error(node.range.clone(), cause, "Fix the loop's expression.");
            return self.write_scope(node);
        };
        let (start, end) = (
            text.len() - text.trim_start().len(),
            text[..keyword].trim_end().len(),
        );
        let padding = usize::from(text[start..].starts_with('(') && text[..end].ends_with(')'));
        let aliases = code.slice((start + padding).min(end)..end - padding);
        // The source is an iterable or an object. The second alias is an index or a key respectively.
        self.output
            .emit_text("(($$items) => [...$$items, ...Object.values($$items)].map(($$item) => (");
        self.output.emit_parameters(&aliases);
        self.write_scope(node);
        let key = if has_key_alias(aliases.as_str()) {
            "Object.keys($$items)[0]"
        } else {
            "0"
        };
        self.output.emit_text(&format!(")($$item, {key}, 0)))("));
        self.output
            .emit_expression(&code.slice(keyword + 2..text.len()));
        self.output.emit_text(")");
    }

    /// Writes `node` in the scope of its `x-data` or `v-scope`, which `in_dom` resolves names in.
    fn write_scope(&mut self, node: &Node<'s>) {
        let data = self
            .find_code(node, "data")
            .or_else(|| self.find_code(node, "scope"));
        let Some(data) = data.filter(|it| self.is_in_dom && !it.as_str().trim().is_empty()) else {
            return self.write_node(node);
        };
        self.output
            .emit_text(&format!("(($$scope{}) => ", node.range.start));
        self.write_node(node);
        self.output.emit_text(")(");
        self.output.emit_expression(&data);
        // Alpine calls a data provider that is named without arguments.
        let is_name = data
            .as_str()
            .trim()
            .chars()
            .all(|it| it.is_alphanumeric() || it == '_');
        self.output
            .emit_text(if is_name { "() ?? {})" } else { " ?? {})" });
    }

    fn write_node(&mut self, node: &Node<'s>) {
        if node.kind == NodeKind::Expression {
            let code = self.output.decode_source(node.content.clone());
            return match code.as_str().trim() {
                "" => self.output.emit_text("null"),
                _ => self.output.emit_expression(&code),
            };
        }
        if self.is_in_dom && self.list_directives(node).next().is_none() {
            return self.write_children(&node.children);
        }
        let was_verbatim = self.is_verbatim;
        // Alpine ignores `v-pre`, and the framework of a page is not known.
        self.is_verbatim |= !self.is_in_dom && self.find_directive(node, "pre").is_some();
        match node.name {
            "slot" if !self.is_in_dom => self.write_slot_outlet(node),
            _ => self.write_element(node),
        }
        self.is_verbatim = was_verbatim;
    }

    fn write_slot_outlet(&mut self, node: &Node<'s>) {
        self.output.emit_text("[$$props.$slots?.[");
        self.write_attribute_value(node, "name", "\"default\"");
        self.output.emit_text("]?.({");
        self.write_props(node, true);
        self.output.emit_text("}), ");
        self.write_children(&node.children);
        self.output.emit_text("]");
    }

    /// Writes the bound or static value of the attribute `name`, or `default`.
    fn write_attribute_value(&mut self, node: &Node<'s>, name: &str, default: &str) {
        let binding = self
            .list_directives(node)
            .find(|it| it.name == "bind" && it.argument == name);
        match (binding, node.get_value(name)) {
            (Some(binding), _) => self.output.emit_expression(&self.get_bound_code(&binding)),
            (None, Some(value)) => self.output.emit_string(value),
            (None, None) => self.output.emit_text(default),
        }
    }

    fn write_element(&mut self, node: &Node<'s>) {
        let is_component = !self.is_in_dom && !contains_word(NATIVE_TAGS, node.name);
        self.output.open_element(node.range.clone());
        if matches!(node.name, "component" | "Component") {
            self.write_attribute_value(node, "is", "undefined");
        } else if is_component {
            let call = format!("$$component({})", quote_string(node.name));
            self.output.emit_at(node.range.clone(), &call);
        } else {
            self.output.emit_at(
                node.range.clone(),
                &quote_string(&node.name.to_ascii_lowercase()),
            );
        }
        self.output
            .emit_text(if self.root_offset == Some(node.range.start) {
                ", {...$$props, "
            } else {
                ", {"
            });
        self.write_props(node, is_component);
        self.write_content(node);
        self.output.emit_text("})");
    }

    /// Writes the `$slots` and `children` props of `node`.
    fn write_content(&mut self, node: &Node<'s>) {
        let (slots, children): (Vec<_>, Vec<_>) = match self.find_slot(node) {
            Some(_) if node.name != "template" && node.get_attribute("slot-scope").is_none() => {
                (vec![node], Vec::new())
            }
            _ => node.children.iter().partition(|child| {
                child.name == "template" && self.find_slot(child).is_some()
                    || child.get_attribute("slot-scope").is_some()
            }),
        };
        if !slots.is_empty() {
            self.output.emit_text("$slots: {");
            for slot in slots {
                self.write_slot(slot, std::ptr::eq(slot, node));
            }
            self.output.emit_text("}, ");
        }
        self.output.emit_text("children: [");
        self.write_effects(node);
        self.output.emit_text("...");
        self.write_children(children);
        self.output.emit_text("]");
    }

    /// Returns the name and the parameters of the slot that `node` fills.
    fn find_slot(&self, node: &Node<'s>) -> Option<(String, MappedText)> {
        let (name, parameters) = match self.find_directive(node, "slot") {
            Some(slot) => (slot.argument.to_owned(), slot.attribute.value.clone()),
            None => {
                let name = self
                    .output
                    .get_text(node.get_value("slot").unwrap_or_default());
                (name.to_owned(), Some(node.get_value("slot-scope")?))
            }
        };
        let name = if name.is_empty() {
            "default".to_owned()
        } else {
            name
        };
        Some((
            name,
            self.output.decode_source(parameters.unwrap_or_default()),
        ))
    }

    /// `is_owner` is set if the directive is on the component itself instead of on a child.
    fn write_slot(&mut self, node: &Node<'s>, is_owner: bool) {
        let Some((name, parameters)) = self.find_slot(node) else {
            return;
        };
        match name.strip_prefix('[').and_then(|it| it.strip_suffix(']')) {
            Some(key) => {
                self.output.emit_text("[");
                self.output
                    .emit_expression(&self.output.source.map_replacement(node.range.clone(), key));
                self.output.emit_text("]: ");
            }
            None => self.output.emit_key(node.range.clone(), &name),
        }
        self.output.emit_parameters(&parameters);
        match is_owner {
            true => self.write_children(&node.children),
            false => self.write_children([node]),
        }
        self.output.emit_text(", ");
    }
}

/// Whether the second of the loop's `aliases` may be an object's key. The source's type is not
/// known here, so a conventional name for an index is taken as one.
fn has_key_alias(aliases: &str) -> bool {
    let Some(comma) = find_top_level(aliases, |offset| aliases[offset..].starts_with(',')) else {
        return false;
    };
    let name = convert_to_pascal_case(aliases[comma + 1..].trim());
    !(contains_word("I J N", &name) || name.ends_with("Index") || name.ends_with("Idx"))
}
