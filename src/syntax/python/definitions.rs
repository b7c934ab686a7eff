//! Functions and classes.

use std::mem;

use ruff_python_ast::{Decorator, Expr, Parameters, Stmt, StmtClassDef, StmtFunctionDef};
use ruff_text_size::{Ranged, TextRange};

use super::{Lowering, Scope};
use crate::syntax::{Flags, Kind};

/// Decorators that do not register the function anywhere. They are ignored.
const TRANSPARENT_DECORATORS: [&str; 8] = [
    "lru_cache",
    "cache",
    "cached_property",
    "wraps",
    "property",
    "staticmethod",
    "classmethod",
    "override",
];
/// Decorators and base classes that generate a constructor from a class's fields.
const DATA_CLASS_MARKERS: [&str; 5] = [
    "dataclass",
    "define",
    "BaseModel",
    "NamedTuple",
    "TypedDict",
];

impl Lowering<'_, '_> {
    /// Binds the name to the undecorated function, and lowers each decorator to a call on it.
    pub(super) fn lower_function_definition(&mut self, node: &StmtFunctionDef) {
        self.add_declaration(node.name.range, &node.name, |lowering| {
            lowering.lower_function(node, false)
        });
        self.lower_decorators(&node.decorator_list, |lowering| {
            lowering.add_named_leaf(Kind::Name, &node.name, &node.name, Flags::empty())
        });
    }

    fn lower_decorators(&mut self, decorators: &[Decorator], emit_function: impl Fn(&mut Self)) {
        for Decorator { expression, .. } in decorators {
            if !TRANSPARENT_DECORATORS.contains(&get_last_identifier(expression)) {
                self.add_node(Kind::Call, expression, |lowering| {
                    lowering.lower_expression(expression);
                    emit_function(lowering);
                });
            }
        }
    }

    fn lower_function(&mut self, node: &StmtFunctionDef, is_method: bool) {
        let receiver = node
            .parameters
            .iter_non_variadic_params()
            .next()
            .filter(|_| is_method);
        let scope = Scope {
            receiver: receiver.map(|node| node.name().to_string()).or_else(|| {
                (self.scope.receiver.clone()).filter(|name| !node.parameters.includes(name))
            }),
            nonlocal_names: Vec::new(),
        };
        let outer_scope = mem::replace(&mut self.scope, scope);
        self.add_flagged_node(
            Kind::Function,
            Flags::ARROW.when(!is_method),
            node,
            |lowering| {
                lowering.lower_parameters(
                    node.range,
                    Some(&node.parameters),
                    usize::from(is_method),
                );
                lowering.lower_block(node.range, &node.body);
            },
        );
        self.scope = outer_scope;
    }

    /// The span of each parameter includes its type annotation.
    pub(super) fn lower_parameters(
        &mut self,
        range: TextRange,
        parameters: Option<&Parameters>,
        skip_count: usize,
    ) {
        self.add_node(Kind::Parameters, range, |lowering| {
            let Some(parameters) = parameters else { return };
            for node in parameters
                .posonlyargs
                .iter()
                .chain(&parameters.args)
                .skip(skip_count)
            {
                lowering.lower_parameter(node.parameter.range, node.name(), node.default());
            }
            if let Some(node) = &parameters.vararg {
                lowering.add_node(Kind::Spread, &**node, |lowering| {
                    lowering.add_binding(&**node, &node.name)
                });
            }
            for node in &parameters.kwonlyargs {
                lowering.lower_parameter(node.parameter.range, node.name(), node.default());
            }
            if let Some(node) = &parameters.kwarg {
                lowering.add_flagged_node(Kind::Spread, Flags::KEYWORDS, &**node, |lowering| {
                    lowering.add_binding(&**node, &node.name)
                });
            }
        });
    }

    fn lower_parameter(&mut self, range: TextRange, name: &str, default: Option<&Expr>) {
        let Some(default) = default else {
            return self.add_binding(range, name);
        };
        self.add_node(Kind::Default, range, |lowering| {
            lowering.add_binding(range, name);
            lowering.lower_expression(default);
        });
    }

    pub(super) fn lower_class_definition(&mut self, node: &StmtClassDef) {
        let methods = || node.body.iter().filter_map(Stmt::as_function_def_stmt);
        let mut markers = node
            .decorator_list
            .iter()
            .map(|node| &node.expression)
            .chain(node.bases());
        let is_data_class = markers
            .any(|marker| DATA_CLASS_MARKERS.contains(&get_last_identifier(marker)))
            && !methods().any(|method| &*method.name == "__init__");
        self.add_declaration(node.name.range, &node.name, |lowering| {
            lowering.add_node(Kind::Class, node, |lowering| {
                match node.bases().first() {
                    Some(base) => lowering.lower_expression(base),
                    None => lowering.add_leaf(Kind::Empty, node),
                }
                if is_data_class {
                    lowering.add_data_class_constructor(node);
                }
                for statement in &node.body {
                    lowering.lower_class_member(statement, &node.name, is_data_class);
                }
            });
        });
        for method in methods() {
            self.lower_decorators(&method.decorator_list, |lowering| {
                lowering.add_named_node(Kind::Member, &method.name, &method.name, |lowering| {
                    lowering.add_class_member_access(method.name.range, &node.name, "prototype");
                });
            });
        }
    }

    fn lower_class_member(&mut self, statement: &Stmt, class: &str, is_data_class: bool) {
        match statement {
            Stmt::FunctionDef(node) => {
                let has_decorator = |name| {
                    node.decorator_list
                        .iter()
                        .any(|node| get_last_identifier(&node.expression) == name)
                };
                if has_decorator("staticmethod") || has_decorator("classmethod") {
                    let lower = |lowering: &mut Self| {
                        lowering.lower_function(node, has_decorator("classmethod"))
                    };
                    return self.add_shared_member(node.name.range, class, &node.name, lower);
                }
                let key = if &*node.name == "__init__" {
                    "constructor"
                } else {
                    &node.name
                };
                let id = self.add_named_node(Kind::Property, &node.name, key, |lowering| {
                    lowering.lower_function(node, true)
                });
                let flags = Flags::GETTER
                    .when(has_decorator("property") || has_decorator("cached_property"))
                    | Flags::SETTER.when(has_decorator("setter"));
                self.builder.set_flags(id, flags);
            }
            Stmt::Assign(node) => self.lower_class_attribute(&node.targets[0], class, &node.value),
            Stmt::AnnAssign(node) if !is_data_class => {
                node.value
                    .iter()
                    .for_each(|value| self.lower_class_attribute(&node.target, class, value));
            }
            _ => {}
        }
    }

    fn lower_class_attribute(&mut self, target: &Expr, class: &str, value: &Expr) {
        if let Expr::Name(name) = target {
            self.add_shared_member(name.range, class, &name.id, |lowering| {
                lowering.lower_expression(value)
            });
        }
    }

    /// Adds a member that is visible on both the class and its instances.
    fn add_shared_member(
        &mut self,
        range: TextRange,
        class: &str,
        key: &str,
        lower_value: impl FnOnce(&mut Self),
    ) {
        let id = self.add_named_node(Kind::Property, range, key, lower_value);
        self.builder.set_flags(id, Flags::STATIC);
        self.add_named_node(Kind::Property, range, key, |lowering| {
            lowering.add_class_member_access(range, class, key)
        });
    }

    fn add_class_member_access(&mut self, range: TextRange, class: &str, key: &str) {
        self.add_named_node(Kind::Member, range, key, |lowering| {
            lowering.add_named_leaf(Kind::Name, range, class, Flags::empty())
        });
    }

    fn add_data_class_constructor(&mut self, class: &StmtClassDef) {
        let fields: Vec<_> = (class.body.iter())
            .filter_map(Stmt::as_ann_assign_stmt)
            .filter_map(|field| Some((field.target.as_name_expr()?, field.value.as_deref())))
            .collect();
        self.add_named_node(Kind::Property, &class.name, "constructor", |lowering| {
            lowering.add_node(Kind::Function, class, |lowering| {
                lowering.add_node(Kind::Parameters, class, |lowering| {
                    (fields.iter()).for_each(|(name, default)| {
                        lowering.lower_parameter(name.range, &name.id, *default)
                    });
                });
                lowering.add_node(Kind::Block, class, |lowering| {
                    for &(name, _) in &fields {
                        lowering.add_node(Kind::Assign, name, |lowering| {
                            lowering.add_named_node(Kind::Member, name, &name.id, |lowering| {
                                lowering.add_leaf(Kind::This, name)
                            });
                            lowering.add_named_leaf(
                                Kind::Name,
                                name.range(),
                                &name.id,
                                Flags::empty(),
                            );
                        });
                    }
                });
            });
        });
    }
}

/// Returns `c` for `c`, `a.b.c` and `a.b.c(…)`.
pub(super) fn get_last_identifier(expression: &Expr) -> &str {
    match expression {
        Expr::Name(node) => &node.id,
        Expr::Attribute(node) => &node.attr,
        Expr::Call(node) => get_last_identifier(&node.func),
        _ => "",
    }
}
