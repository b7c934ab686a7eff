//! A demand-driven abstract interpreter that computes the possible values of an expression.
//!
//! It has two mutually recursive queries. [`Evaluator::eval`] runs backward, from an expression to
//! the values that reach it. [`Evaluator::trace_forward_flow`] runs forward, from an expression to
//! every expression that its value reaches, which finds a function's callers and the writes to an
//! object. Both use resolved bindings, never variable names. Every query has a step budget
//! ([`Evaluator::run_with_budget`]), and whatever is unresolved when it runs out is unknown.

mod arguments;
mod builtin_callbacks;
mod builtins;
mod call_targets;
mod calls;
mod classes;
mod collections;
mod component_options;
mod components;
mod conditions;
mod contexts;
mod definitions;
mod escapers;
mod escaping;
mod evaluator;
mod expressions;
mod externals;
mod feasibility;
mod flow_index;
mod flow_paths;
mod forward;
mod forward_calls;
mod forward_containers;
mod frames;
mod generators;
mod guards;
mod invocations;
mod keys;
mod modules;
mod narrowing;
mod objects;
mod platform;
mod promises;
mod props;
mod protocols;
mod query_cache;
mod reaching_definitions;
mod records;
mod regex;
mod serialization;
mod signals;
mod strings;
mod taint;
mod this;
mod type_tests;
mod value;
mod variables;

pub use call_targets::CallTarget;
pub use calls::MAX_THROW_DEPTH;
pub use conditions::{AtomicCondition, ConditionDomain};
pub use evaluator::Evaluator;
pub use flow_index::{Allocation, FlowIndex};
pub use flow_paths::StepKind;
pub use frames::{CallKind, Invocation};
pub use guards::GuardDomain;
pub use platform::{Intrinsic, Platform};
pub use regex::RegexPattern;
pub use value::{
    Env, Expr, Key, List, ListId, Part, SanitizationFlags, Taint, TaintFlags, Term, TermId, Text,
    TextId, Value, Values,
};
