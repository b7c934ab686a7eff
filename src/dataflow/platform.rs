//! The interface through which the evaluator asks about the runtime environment.

use serde::Deserialize;

use super::{Evaluator, Expr, Invocation, Key, Taint, TermId, Value, Values};
use crate::syntax::NodeId;

/// A part of the contract of component frameworks that the evaluator implements.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Intrinsic {
    /// Returns its first argument.
    Identity,
    /// Returns the result of its first argument.
    Memo,
    /// Returns the result of its second argument.
    ExternalStore,
    /// Returns an object whose `current` starts as its first argument.
    Ref,
    Context,
    /// Returns the `value` props of the providers of its first argument.
    ContextConsumer,
    /// Creates an element from a type and props.
    Element,
    /// Returns a value and its setter.
    State,
    /// Returns a value and a function that passes an action to the reducer in its first argument.
    Reducer,
    /// Stores the result of its second argument in the `current` of its first.
    ImperativeHandle,
    /// Calls its first argument later.
    Effect,
}

/// The model of the runtime environment: a browser or a server runtime. Each hook runs before
/// the evaluator's built-in language semantics, which apply if the hook returns `None`.
pub trait Platform {
    /// Whether `window` exists. If not, code that assigns to it runs somewhere else.
    fn has_window(&self) -> bool {
        true
    }

    fn get_intrinsic(&self, _function_name: &str) -> Option<Intrinsic> {
        None
    }

    /// The external value that an expression denotes, if it refers to a bundled library.
    fn resolve_library_value(&self, _: &mut Evaluator, _node: NodeId) -> Option<TermId> {
        None
    }

    fn is_library_code(&self, _node: NodeId) -> bool {
        false
    }

    /// The values that the external value `_term` stands for, if it is a reactive cell.
    fn unwrap_external(&self, _: &mut Evaluator, _term: TermId) -> Option<Values> {
        None
    }

    /// Whether a model names the member `_term`, which then is not a built-in method.
    fn is_modeled_path(&self, _: &Evaluator, _term: TermId) -> bool {
        false
    }

    /// The values that a model gives to a member, a call result or a callback parameter.
    fn eval_external(&self, _: &mut Evaluator, _term: TermId) -> Option<Values> {
        None
    }

    /// The values that may be nested in an external value, or appear in its string form.
    fn eval_external_contents(&self, _: &mut Evaluator, _term: TermId) -> Values {
        Values::default()
    }

    /// The values of the field `_key` of `_taint`, which was validated against `_schema`.
    fn eval_validated_field<'t>(
        &self,
        _: &mut Evaluator<'t>,
        _taint: Taint,
        _schema: TermId,
        _key: Key<'t>,
    ) -> Option<Values> {
        None
    }

    /// A call or `new`, before its callee is evaluated.
    fn eval_call(&self, _: &mut Evaluator, _site: Expr) -> Option<Values> {
        None
    }

    /// A call or `new` of an external value.
    fn eval_external_call(
        &self,
        _: &mut Evaluator,
        _callee: TermId,
        _site: Expr,
    ) -> Option<Values> {
        None
    }

    /// A method that the code does not define on this receiver.
    fn eval_method_call(
        &self,
        _: &mut Evaluator,
        _receiver: Value,
        _name: &str,
        _site: Expr,
    ) -> Option<Values> {
        None
    }

    /// A member of an external value, read at `_read_site`.
    fn eval_external_member<'t>(
        &self,
        _: &mut Evaluator<'t>,
        _object: TermId,
        _key: Key<'t>,
        _read_site: Expr,
    ) -> Option<Values> {
        None
    }

    /// A `Binary` node.
    fn eval_operator(&self, _: &mut Evaluator, _expr: Expr) -> Option<Values> {
        None
    }

    /// Any parameter of a function whose caller is not fixed.
    fn eval_parameter(&self, _: &mut Evaluator, _function: Expr) -> Option<Values> {
        None
    }

    /// The argument at `_index` that a callback or event handler receives.
    fn eval_callback_argument(
        &self,
        _: &mut Evaluator,
        _invocation: Invocation,
        _index: usize,
    ) -> Option<Values> {
        None
    }

    /// Whether values passed to a method named `_name`, or assigned to such a property, escape the
    /// analyzed code, even if a bundle defines the method.
    fn is_boundary(&self, _name: &str) -> bool {
        false
    }

    /// An undeclared global name.
    fn eval_global(&self, _: &mut Evaluator, _name: Expr) -> Option<Values> {
        None
    }
}
