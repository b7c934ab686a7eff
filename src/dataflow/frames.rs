//! Calling contexts: how the functions, classes and loops that enclose a node were entered.

use std::iter::successors;

use super::{Env, Evaluator, Expr, TermId, Value};
use crate::syntax::{Kind, NodeId};

/// Maximum call depth. Deeper calls evaluate to unknown.
const MAX_CALL_DEPTH: usize = 24;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Invocation {
    /// The call, or the assignment or property that registers a handler.
    pub site: Expr,
    pub call_kind: CallKind,
    /// The call of `bind` that supplies the first arguments.
    pub bind_call: Option<Expr>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum CallKind {
    /// `f(…)`, `new F(…)` or `super(…)`
    Direct,
    /// `f.call(this, …)`
    Call,
    /// `f.apply(this, […])`
    Apply,
    /// Passed to a function that the code does not define.
    Callback,
    /// Assigned to an `on…` property, or defined as one in an object literal.
    Handler,
    /// Rendered with the site's second argument as its props.
    Component,
    /// A callback, setter or loop body, invoked with this single value.
    WithValue(Value),
    /// The superclass part of this derived instance.
    Inherited(Env),
    /// Called by external code, which received the function at this position.
    External(TermId),
    /// A setter, called by the assignment to the member that is the site.
    Setter,
    /// A proxy's `set` trap, called by the assignment to the member that is the site.
    SetTrap,
    /// Rendered by a tagged template. The site is the substitution that holds the component.
    TemplateComponent,
    /// The function escaped, so the unresolved callee of the site may be it.
    Unresolved,
    /// Any invocation: the caller is unconstrained.
    Any,
}

impl Invocation {
    pub const ANY: Self = Self {
        site: Expr {
            node: NodeId::NONE,
            env: Env::EMPTY,
        },
        call_kind: CallKind::Any,
        bind_call: None,
    };

    pub fn new(site: Expr, call_kind: CallKind) -> Self {
        Self {
            site,
            call_kind,
            bind_call: None,
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) struct Frame {
    pub scope: NodeId,
    pub outer: Env,
    pub invocation: Invocation,
}

impl Frame {
    pub const OUTERMOST: Self = Self {
        scope: NodeId::NONE,
        outer: Env::EMPTY,
        invocation: Invocation::ANY,
    };
}

impl Evaluator<'_> {
    pub(super) fn get_frame(&self, env: Env) -> Frame {
        self.arenas.frames[env.0 as usize]
    }

    fn iter_env_chain(&self, env: Env) -> impl Iterator<Item = Env> {
        successors(Some(env), |&env| Some(self.get_frame(env).outer))
            .take_while(|&env| env != Env::EMPTY)
    }

    pub fn push_frame(&mut self, scope: Expr, invocation: Invocation) -> Env {
        let frame = Frame {
            scope: scope.node,
            outer: scope.env,
            invocation,
        };
        Env(self.arenas.frames.insert_full(frame).0 as u32)
    }

    /// The context inside a function, unless the call is recursive or nested too deeply.
    pub fn enter_function(&mut self, function: Expr, invocation: Invocation) -> Option<Env> {
        let callers = successors(Some(invocation.site.env), |&env| {
            Some(self.get_frame(env).invocation.site.env)
        });
        for (depth, caller) in callers.take_while(|&env| env != Env::EMPTY).enumerate() {
            let is_same_call = |env| {
                self.get_frame(env).scope == function.node
                    && self.get_frame(env).invocation.site.node == invocation.site.node
            };
            if self.iter_env_chain(caller).any(is_same_call) || depth >= MAX_CALL_DEPTH {
                return None;
            }
        }
        Some(self.push_frame(function, invocation))
    }

    /// The frame that enters `scope`, which is a function, class or loop.
    pub(super) fn find_frame(&self, scope: Expr) -> Option<Env> {
        self.iter_env_chain(scope.env)
            .find(|&env| self.get_frame(env).scope == scope.node)
    }

    /// The invocation that entered the function or loop `scope`, if its context fixes one.
    pub fn find_context_invocation(&self, scope: Expr) -> Option<Invocation> {
        self.find_frame(scope)
            .map(|env| self.get_frame(env).invocation)
            .filter(|invocation| invocation.call_kind != CallKind::Any)
    }

    /// Pairs `node` with only those frames of `env` that enclose it.
    pub fn restrict_context(&self, node: NodeId, env: Env) -> Expr {
        let env = self
            .iter_env_chain(env)
            .find(|&env| self.tree.contains(self.get_frame(env).scope, node));
        Expr {
            node,
            env: env.unwrap_or(Env::EMPTY),
        }
    }

    /// The function, class or loop `scope` in its enclosing context, without its own frame.
    pub fn exit_scope(&self, scope: Expr) -> Expr {
        self.restrict_context(self.tree.parent(scope.node), scope.env)
            .with_node(scope.node)
    }

    /// The call sites that led to `env`, innermost first.
    pub fn collect_call_chain(&self, env: Env) -> Vec<Expr> {
        let is_call = |frame: &Frame| {
            self.tree.kind(frame.invocation.site.node) == Kind::Call
                && matches!(
                    frame.invocation.call_kind,
                    CallKind::Direct | CallKind::Call | CallKind::Apply
                )
        };
        let find_caller = |env| {
            self.iter_env_chain(env)
                .map(|env| self.get_frame(env))
                .find(is_call)
                .map(|frame| frame.invocation.site)
        };
        successors(find_caller(env), |site| find_caller(site.env)).collect()
    }
}
