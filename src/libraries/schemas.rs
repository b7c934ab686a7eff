//! Validators: data that passed a schema keeps its taint only in the fields that accept text.

use super::model::Schema;
use super::{LibraryResolver, Origin, PathMatch};
use crate::dataflow::{Evaluator, Expr, Key, StepKind, Taint, Term, TermId, Value, Values};
use crate::syntax::NodeId;

/// Maximum number of modifiers around a schema's type.
const MAX_MODIFIERS: usize = 16;

enum SchemaType {
    Scalar,
    /// With the objects that map field names to schemas.
    Object(Values),
    /// With the schemas of the elements.
    Array(Values),
    Any,
}

impl LibraryResolver<'_> {
    pub(super) fn eval_validation<'t>(
        &self,
        evaluator: &mut Evaluator<'t>,
        origin: &Origin<'t>,
        rule: &'static Schema,
    ) -> Option<Values> {
        let subject = rule
            .outputs
            .iter()
            .find_map(|output| PathMatch::new(origin, output))?;
        let node = evaluator
            .collect_call_sites(subject.get_term())
            .first()?
            .node;
        let schemas = self.eval_related_path(evaluator, &subject, &rule.schema);
        let inputs = self.eval_related_path(evaluator, &subject, &rule.input);
        Some(
            evaluator.flat_map_values(&inputs, |evaluator, input| match input {
                Value::Tainted(taint) => self.apply_schema(evaluator, taint, &schemas, node),
                _ => input.into(),
            }),
        )
    }

    /// The values of the field `key` of `taint`, which was validated against `schema`.
    pub fn eval_validated_field<'t>(
        &self,
        evaluator: &mut Evaluator<'t>,
        taint: Taint,
        schema: TermId,
        key: Key<'t>,
    ) -> Option<Values> {
        let schemas = match self.classify_schema(evaluator, schema) {
            SchemaType::Object(fields) => {
                evaluator.read_property(&fields, key, Expr::without_context(NodeId::NONE))
            }
            SchemaType::Array(elements) => elements,
            SchemaType::Scalar | SchemaType::Any => return None,
        };
        Some(self.apply_schema(evaluator, taint.to_nested(), &schemas, NodeId::NONE))
    }

    fn apply_schema(
        &self,
        evaluator: &mut Evaluator,
        taint: Taint,
        schemas: &[Value],
        node: NodeId,
    ) -> Values {
        let mut apply = |schema: &Value| match schema
            .as_external()
            .map(|id| (id, self.classify_schema(evaluator, id)))
        {
            Some((_, SchemaType::Scalar)) => Value::Scalar,
            Some((id, SchemaType::Object(_) | SchemaType::Array(_))) => Value::Tainted(
                evaluator
                    .flow_paths
                    .extend_path(taint, node, StepKind::Validated(id)),
            ),
            Some((_, SchemaType::Any)) | None => Value::Tainted(taint),
        };
        if schemas.is_empty() {
            Value::Tainted(taint).into()
        } else {
            schemas.iter().map(&mut apply).collect()
        }
    }

    fn classify_schema(&self, evaluator: &mut Evaluator, mut schema: TermId) -> SchemaType {
        let Some(rule) = self
            .find_model(evaluator, schema)
            .and_then(|model| model.schemas.first())
        else {
            return SchemaType::Any;
        };
        for _ in 0..MAX_MODIFIERS {
            let Term::Call(callee, site) = evaluator.get_term(schema) else {
                break;
            };
            let Term::Member(receiver, name) = evaluator.get_term(callee) else {
                break;
            };
            let is_listed = |names: &[String]| names.iter().any(|listed| listed == name);
            let is_method = evaluator.get_term(receiver).call_site().is_some();
            let mut eval_operand = || {
                if is_method {
                    Value::External(receiver).into()
                } else {
                    evaluator.eval_child(site, 1)
                }
            };
            if is_listed(&rule.modifiers) && (is_method || !is_listed(&rule.scalars)) {
                match eval_operand().as_single().and_then(Value::as_external) {
                    Some(operand) => schema = operand,
                    None => break,
                }
            } else if is_listed(&rule.arrays) {
                return SchemaType::Array(eval_operand());
            } else if is_listed(&rule.objects) && !is_method {
                return SchemaType::Object(eval_operand());
            } else if is_listed(&rule.scalars) && !is_method {
                return SchemaType::Scalar;
            } else {
                break;
            }
        }
        SchemaType::Any
    }
}
