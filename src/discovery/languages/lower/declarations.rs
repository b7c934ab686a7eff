//! Lowers declarations of variables, functions and types.

use std::rc::Rc;

use tree_sitter::Node as Syntax;

use super::{Lowerer, find_child, find_child_after, get_children, get_field, get_fields};
use crate::discovery::languages::ir::{Class, Expr, Function, Kind, Variable, get_type_name};
use crate::discovery::languages::language::Language;

const NAMES: [&str; 5] = [
    "simple_identifier",
    "identifier",
    "type_identifier",
    "name",
    "variable_name",
];
const PARAMETER_LISTS: [&str; 5] = [
    "parameter_list",
    "formal_parameters",
    "function_value_parameters",
    "lambda_parameters",
    "primary_constructor",
];
const BASE_LISTS: [&str; 6] = [
    "base_list",
    "superclass",
    "super_interfaces",
    "base_clause",
    "class_interface_clause",
    "delegation_specifier",
];
const ANNOTATION_LISTS: [&str; 4] = [
    "modifiers",
    "attribute_list",
    "attribute_group",
    "parameter_modifiers",
];

impl Lowerer {
    pub(super) fn lower_declaration(&mut self, node: Syntax) -> Option<Expr> {
        let kind = match node.kind() {
            "import_declaration"
            | "import_list"
            | "import_header"
            | "use_declaration"
            | "using_directive"
            | "namespace_use_declaration"
            | "package_clause"
            | "package_declaration"
            | "package_header" => Kind::Sequence(Vec::new()),
            "mod_item"
                if self
                    .pending_annotations
                    .iter()
                    .any(|it| it.span.as_str() == "cfg(test)") =>
            {
                Kind::Sequence(Vec::new())
            }
            "const_declaration"
            | "var_declaration"
            | "var_spec_list"
            | "type_declaration"
            | "namespace_declaration"
            | "namespace_definition"
            | "file_scoped_namespace_declaration"
            | "mod_item"
            | "declaration_list"
            | "local_declaration_statement"
            | "enum_body_declarations" => Kind::Sequence(self.lower_children(node)),
            "companion_object" | "singleton_class" => Kind::Sequence(
                self.lower_children(find_child(node, &["class_body", "body_statement"])?),
            ),
            "function_declaration"
            | "method_declaration"
            | "constructor_declaration"
            | "function_item"
            | "function_definition"
            | "method"
            | "singleton_method"
            | "local_function_statement"
            | "func_literal"
            | "lambda_expression"
            | "lambda_literal"
            | "lambda"
            | "closure_expression"
            | "arrow_function"
            | "anonymous_function"
            | "anonymous_method_expression" => return Some(self.lower_function(node)),
            "class_declaration"
            | "record_declaration"
            | "struct_declaration"
            | "interface_declaration"
            | "enum_declaration"
            | "trait_declaration"
            | "object_declaration"
            | "class"
            | "module"
            | "struct_item"
            | "enum_item"
            | "impl_item"
            | "type_spec"
            | "type_alias" => {
                let name =
                    get_field(node, &["name", "type"]).or_else(|| find_child(node, &NAMES))?;
                let name = get_type_name(self.get_text(name)).to_owned();
                let definition =
                    get_field(node, &["type"]).filter(|_| self.language == Language::Go);
                return Some(self.lower_class(node, definition.unwrap_or(node), &name));
            }
            // The Kotlin grammar parses `object Name { … }` on one line as an infix call.
            "infix_expression" => match get_children(node)[..] {
                [keyword, name, body] if self.get_text(keyword) == "object" => {
                    let name = self.get_text(name).to_owned();
                    return Some(self.lower_class(node, body, &name));
                }
                _ => return None,
            },
            "let_declaration" | "let_condition" => {
                let pattern = get_field(node, &["pattern"])?;
                let value = self.lower_field(node, &["value"]);
                match value {
                    Some(value) if pattern.kind() != "identifier" => {
                        return Some(self.lower_pattern(pattern, &value));
                    }
                    value => {
                        return Some(self.create_variable(node, self.get_text(pattern), value));
                    }
                }
            }
            "enum_constant" | "enum_entry" => {
                let arguments = self.lower_arguments(node);
                let this = self.create_expr(node, Kind::Name("this".to_owned()));
                let value = self.create_call(node, Some(this), "new", arguments);
                return Some(self.create_variable(
                    node,
                    self.get_text(find_child(node, &NAMES)?),
                    Some(value),
                ));
            }
            "const_spec"
            | "var_spec"
            | "short_var_declaration"
            | "field_declaration"
            | "constant_declaration"
            | "local_variable_declaration"
            | "variable_declaration"
            | "property_declaration"
            | "const_item"
            | "static_item"
            | "const_element"
            | "enum_case"
            | "resource" => {
                let variables = self.lower_variables(node);
                Kind::Sequence(
                    variables
                        .into_iter()
                        .map(|it| self.create_expr(node, Kind::Variable(it)))
                        .collect(),
                )
            }
            _ => return None,
        };
        Some(self.create_expr(node, kind))
    }

    pub(super) fn create_variable(&self, node: Syntax, name: &str, value: Option<Expr>) -> Expr {
        let variable = Variable {
            name: name.to_owned(),
            value,
            ..Variable::default()
        };
        self.create_expr(node, Kind::Variable(Rc::new(variable)))
    }

    /// Lowers a declaration or parameter, which may declare several names.
    fn lower_variables(&mut self, node: Syntax) -> Vec<Rc<Variable>> {
        let annotations = self.lower_annotations(node);
        let declaration = find_child(node, &["variable_declaration"]).unwrap_or(node);
        let type_node = get_field(declaration, &["type"])
            .or_else(|| find_child(declaration, &["user_type", "nullable_type"]));
        let mut bindings: Vec<(Syntax, Option<Expr>)> = Vec::new();
        if self.language == Language::Go {
            let names =
                get_field(node, &["left"]).map_or_else(|| get_fields(node, "name"), get_children);
            let values = get_field(node, &["value", "right"])
                .map(get_children)
                .unwrap_or_default();
            for (index, name) in names.into_iter().enumerate() {
                // Further results of a call are unknown, whereas a variable without a value is zero.
                let value = values.get(index).map(|it| self.lower_node(*it));
                bindings.push((
                    name,
                    value.or_else(|| values.first().map(|it| self.create_unknown(*it))),
                ));
            }
        } else {
            let mut declarators = get_children(declaration);
            declarators
                .retain(|it| matches!(it.kind(), "variable_declarator" | "property_element"));
            for declarator in if declarators.is_empty() {
                vec![node]
            } else {
                declarators
            } {
                let name = get_field(declarator, &["name", "pattern"])
                    .or_else(|| find_child(declaration, &NAMES));
                let value = get_field(declarator, &["value", "default_value"])
                    .or_else(|| find_child_after(declarator, "="))
                    .or_else(|| find_child(declarator, &["property_delegate"]))
                    .or_else(|| {
                        find_child(find_child(declarator, &["getter"])?, &["function_body"])
                    });
                bindings.push((
                    name.unwrap_or(declarator),
                    value.map(|it| self.lower_node(it)),
                ));
            }
        }
        let is_field = self.language == Language::Php && node.kind() == "property_declaration";
        let is_variadic = ["variadic", "spread", "splat"]
            .iter()
            .any(|it| node.kind().contains(it))
            || find_child(node, &["params"]).is_some();
        let create_variable = |(name, value)| Variable {
            name: self
                .get_text(name)
                .trim_start_matches(|it| is_field && it == '$')
                .to_owned(),
            type_name: type_node.map_or("", |it| self.get_text(it)).to_owned(),
            value,
            annotations: annotations.clone(),
            is_variadic,
        };
        bindings
            .into_iter()
            .map(create_variable)
            .map(Rc::new)
            .collect()
    }

    fn lower_annotations(&mut self, node: Syntax) -> Vec<Expr> {
        let mut annotations = std::mem::take(&mut self.pending_annotations);
        for child in get_children(node) {
            match child.kind() {
                "annotation" | "marker_annotation" | "attribute" => {
                    annotations.push(self.lower_node(child))
                }
                kind if ANNOTATION_LISTS.contains(&kind) => {
                    annotations.extend(self.lower_annotations(child))
                }
                _ => {}
            }
        }
        if let Some(tag) = get_field(node, &["tag"])
            && let Some((_, rest)) = self.get_text(tag).split_once("json:\"")
        {
            let value = self
                .get_span(tag)
                .map_text(rest.split('"').next().unwrap_or_default());
            annotations.push(self.create_call(
                tag,
                None,
                "json",
                vec![self.create_expr(tag, Kind::Text(value))],
            ));
        }
        annotations
    }

    fn lower_parameters(&mut self, node: Syntax) -> Vec<Rc<Variable>> {
        let Some(list) =
            get_field(node, &["parameters"]).or_else(|| find_child(node, &PARAMETER_LISTS))
        else {
            return Vec::new();
        };
        if matches!(list.kind(), "identifier" | "implicit_parameter") {
            return self.lower_variables(list);
        }
        let mut parameters: Vec<Rc<Variable>> = Vec::new();
        for child in get_children(list) {
            match child.kind() {
                "self_parameter" | "parameter_modifiers" | "attribute_item" | "modifiers" => {}
                // A Kotlin default value follows its parameter.
                kind if list.kind() == "function_value_parameters" && kind != "parameter" => {
                    if let Some(parameter) = parameters.last_mut().and_then(Rc::get_mut) {
                        parameter.value = Some(self.lower_node(child));
                    }
                }
                _ => parameters.extend(self.lower_variables(child)),
            }
        }
        parameters
    }

    pub(super) fn lower_function(&mut self, node: Syntax) -> Expr {
        let annotations = self.lower_annotations(node);
        let name = get_field(node, &["name"]).or_else(|| find_child(node, &["simple_identifier"]));
        let receiver = get_field(node, &["receiver"]).filter(|_| self.language == Language::Go);
        let return_type = get_field(node, &["returns", "return_type", "type"])
            .or_else(|| find_child(node, &["user_type"]));
        let mut body = get_field(node, &["body"]).or_else(|| {
            find_child(
                node,
                &[
                    "function_body",
                    "statements",
                    "arrow_expression_clause",
                    "block",
                ],
            )
        });
        if node.kind() == "lambda" {
            body = body.and_then(|it| get_field(it, &["body"]));
        }
        let first_assignment_index = self.assigned_names.len();
        let function = Function {
            name: name.map_or("", |it| self.get_text(it)).to_owned(),
            parameters: self.lower_parameters(node),
            receiver: receiver
                .and_then(|it| it.named_child(0))
                .and_then(|it| self.lower_variables(it).pop()),
            annotations,
            returns_string: return_type
                .is_some_and(|it| self.get_text(it).to_lowercase().contains("string")),
            body: match body {
                Some(body) => self.lower_node(body),
                None => self.create_unknown(node),
            },
            assigned_names: self.assigned_names[first_assignment_index..].to_vec(),
            span: self.get_span(node),
        };
        self.create_expr(node, Kind::Function(Rc::new(function)))
    }

    /// `definition` is the node that contains the members of the declaration `node`.
    pub(super) fn lower_class(&mut self, node: Syntax, definition: Syntax, name: &str) -> Expr {
        let annotations = self.lower_annotations(node);
        let mut bases = Vec::new();
        for list in get_children(node)
            .into_iter()
            .filter(|it| BASE_LISTS.contains(&it.kind()))
        {
            bases.extend(
                get_children(list)
                    .into_iter()
                    .map(|it| get_type_name(self.get_text(it)).to_owned()),
            );
        }
        if self.language == Language::Go && definition.kind() != "struct_type" {
            bases.push(definition.kind().to_owned());
        }
        let body = get_field(definition, &["body"]).or_else(|| {
            find_child(
                definition,
                &[
                    "class_body",
                    "enum_class_body",
                    "field_declaration_list",
                    "statements",
                ],
            )
        });
        let class = Class {
            name: name.to_owned(),
            bases,
            parameters: self.lower_parameters(node),
            annotations,
            members: body.map(|it| self.lower_children(it)).unwrap_or_default(),
            span: self.get_span(node),
        };
        self.create_expr(node, Kind::Class(Rc::new(class)))
    }
}
