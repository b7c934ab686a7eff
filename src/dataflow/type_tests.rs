//! Narrows a variable by `instanceof` and `Array.isArray`.

use super::{AtomicCondition, Evaluator, Expr, GuardDomain, Value, Values};
use crate::syntax::{Kind, NodeId, Op, Tree};

#[derive(Clone, Copy, PartialEq)]
enum TypeTest {
    /// `instanceof` with a class that JSON does not produce.
    Instance,
    Array,
}

impl TypeTest {
    fn from_node(tree: &Tree, node: NodeId) -> Option<Self> {
        match (tree.kind(node), tree.op(node)) {
            (Kind::Binary, Op::Arithmetic) if tree.source(node).contains("instanceof") => {
                (!matches!(tree.name(tree.last_child(node)), "Array" | "Object"))
                    .then_some(Self::Instance)
            }
            (Kind::Call, _) => {
                (tree.name(tree.first_child(node)) == "isArray").then_some(Self::Array)
            }
            _ => None,
        }
    }

    fn rejects_value(self, value: Value) -> bool {
        match self {
            Self::Instance => matches!(value, Value::Tainted(taint) if taint.is_verified()),
            Self::Array => matches!(
                value,
                Value::Object(_) | Value::Instance(_) | Value::Text(_)
            ),
        }
    }
}

impl Evaluator<'_> {
    /// `values` of the variable `read`, without those that a test on the path to it rejects.
    pub(super) fn narrow_by_type_tests(&mut self, mut values: Values, read: Expr) -> Values {
        let tree = self.tree;
        for test in [TypeTest::Instance, TypeTest::Array] {
            if !self.is_taint_mode() || !values.iter().any(|&value| test.rejects_value(value)) {
                continue;
            }
            let variable = self.bindings.resolve_variable(read.node);
            let reads = self.bindings.get_reads(variable);
            let mut earlier_reads = reads[..reads.partition_point(|&other| other < read.node)]
                .iter()
                .rev()
                .take(MAX_SEARCHED_READS);
            if earlier_reads
                .any(|&other| TypeTest::from_node(tree, tree.parent(other)) == Some(test))
                && self.bindings.get_writes(variable).len() == 1
                && self.has_passed_test(read, test)
            {
                values = values.without(|value| test.rejects_value(value));
            }
        }
        values
    }

    /// Whether `subject` has passed `test` on every path to it.
    fn has_passed_test(&mut self, subject: Expr, test: TypeTest) -> bool {
        let is_guard = |evaluator: &mut Evaluator, condition| {
            let tree = evaluator.tree;
            let AtomicCondition::Truthy(expr, true) = condition else {
                return false;
            };
            let operand =
                expr.with_node(tree.child(expr.node, usize::from(test == TypeTest::Array)));
            TypeTest::from_node(tree, expr.node) == Some(test)
                && evaluator.is_same_access_path(operand, subject)
        };
        let mut domain = GuardDomain {
            is_guard,
            enters_helpers: false,
        };
        self.compute_path_condition(&mut domain, subject)
    }
}

/// Maximum number of earlier reads of a variable that are searched for a test.
const MAX_SEARCHED_READS: usize = 8;
