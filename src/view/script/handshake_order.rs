//! Decides whether code runs before or after the handshake with the host completes.

use super::{ScriptAnalyzer, guards};
use crate::dataflow::{CallKind, Expr, Invocation};
use crate::syntax::{Flags, Kind, NodeId, Tree};

/// Maximum depth of the caller chains that are analyzed.
const MAX_CALLER_DEPTH: usize = 6;
/// A function with more callers than this is not analyzed.
const MAX_CALLERS: usize = 8;

/// The call that starts the handshake, and then each call that leads to it, innermost first.
pub struct HandshakeStart(Vec<StartingCall>);

#[derive(Clone, Copy)]
struct StartingCall {
    node: NodeId,
    /// The call's promise settles when the handshake is complete.
    returns_completion: bool,
}

impl HandshakeStart {
    fn find_call_in(&self, tree: &Tree, function: NodeId) -> Option<StartingCall> {
        (self.0.iter().copied()).find(|call| tree.enclosing_function(call.node) == function)
    }
}

/// Returns `promise` with the `then`, `catch` and `finally` calls that are chained to it.
fn find_chain_end(tree: &Tree, mut promise: NodeId) -> NodeId {
    while let Some(("then" | "catch" | "finally", call)) = tree.find_method_call(promise) {
        promise = call;
    }
    promise
}

fn is_await(tree: &Tree, node: NodeId) -> bool {
    tree.kind(node) == Kind::Await && !tree.has_flags(node, Flags::YIELD)
}

/// Whether the function of `node` has an `await` that is evaluated after `start` and before `node`.
fn has_await_between(tree: &Tree, start: NodeId, node: NodeId) -> bool {
    (tree.local_descendants(tree.enclosing_function(node))).any(|it| {
        tree.kind(it) == Kind::Await
            && it < node
            && !tree.contains(it, node)
            && (it > start || tree.contains(it, start))
    })
}

/// Whether `invocation` runs its function before the expression at its site returns.
fn is_synchronous(tree: &Tree, invocation: Invocation) -> bool {
    let site = invocation.site.node;
    match invocation.call_kind {
        CallKind::Direct | CallKind::Call | CallKind::Apply => true,
        _ => tree.kind(site) == Kind::New && tree.name(tree.first_child(site)) == "Promise",
    }
}

impl ScriptAnalyzer<'_> {
    pub fn find_handshake_start(&mut self, mut call: Expr) -> HandshakeStart {
        let tree = self.tree;
        let (mut calls, mut returns_completion) = (Vec::new(), true);
        for _ in 0..MAX_CALLER_DEPTH {
            calls.push(StartingCall {
                node: call.node,
                returns_completion,
            });
            let consumer = tree.parent(find_chain_end(tree, call.node));
            returns_completion &= is_await(tree, consumer) || tree.kind(consumer) == Kind::Return;
            match self.find_callers(call)[..] {
                [caller] if is_synchronous(tree, caller) => call = caller.site,
                _ => break,
            }
        }
        HandshakeStart(calls)
    }

    /// Whether every path to `code` first waits for the handshake.
    pub fn runs_after_handshake(&mut self, code: Expr, start: &HandshakeStart) -> bool {
        self.runs_after_within_depth(code, start, MAX_CALLER_DEPTH)
    }

    fn runs_after_within_depth(
        &mut self,
        code: Expr,
        start: &HandshakeStart,
        remaining_depth: usize,
    ) -> bool {
        let tree = self.tree;
        let function = tree.enclosing_function(code.node);
        if let Some(call) = start.find_call_in(tree, function) {
            let consumer = tree.parent(find_chain_end(tree, call.node));
            return call.returns_completion
                && is_await(tree, consumer)
                && consumer < code.node
                && !tree.contains(consumer, code.node);
        }
        let is_continuation = |site: NodeId| {
            tree.name(tree.first_child(site)) == "then"
                && (start.0.iter()).any(|call| {
                    call.returns_completion && tree.contains(tree.receiver(site), call.node)
                })
        };
        let callers = self.find_callers(code);
        remaining_depth > 0
            && (1..=MAX_CALLERS).contains(&callers.len())
            && callers.into_iter().all(|caller| {
                is_continuation(caller.site.node)
                    || self.runs_after_within_depth(caller.site, start, remaining_depth - 1)
            })
    }

    /// Whether `code` runs unconditionally before the host can have answered the handshake.
    pub fn runs_before_handshake(&mut self, code: Expr, start: Option<&HandshakeStart>) -> bool {
        self.runs_before_within_depth(code, start, MAX_CALLER_DEPTH)
    }

    fn runs_before_within_depth(
        &mut self,
        code: Expr,
        start: Option<&HandshakeStart>,
        remaining_depth: usize,
    ) -> bool {
        let tree = self.tree;
        let function = tree.enclosing_function(code.node);
        if guards::is_conditional(&mut self.evaluator, code) || self.is_in_catch(code.node) {
            return false;
        }
        // In a helper that sends every message, both are the same call.
        if let Some(call) = start.and_then(|start| start.find_call_in(tree, function))
            && call.node != code.node
        {
            return code.node < call.node && !tree.contains(code.node, call.node)
                || code.node > call.node && !has_await_between(tree, call.node, code.node);
        }
        if tree.kind(function) != Kind::Function || has_await_between(tree, function, code.node) {
            return false;
        }
        // `useApp` calls this option before it connects.
        if tree.name(tree.parent(function)) == "onAppCreated" {
            return true;
        }
        let mut callers = self.find_callers(code);
        callers.retain(|&caller| is_synchronous(tree, caller));
        remaining_depth > 0
            && (callers.into_iter().take(MAX_CALLERS)).any(|caller| {
                self.runs_before_within_depth(caller.site, start, remaining_depth - 1)
            })
    }

    /// Whether `node` is in a `catch` clause of its function, or in a promise's `catch` callback.
    pub fn is_in_catch(&self, node: NodeId) -> bool {
        let tree = self.tree;
        let function = tree.enclosing_function(node);
        tree.name(tree.first_child(tree.parent(function))) == "catch"
            || (tree.ancestors(node).take_while(|&it| it != function))
                .any(|it| tree.kind(it) == Kind::Catch)
    }
}
