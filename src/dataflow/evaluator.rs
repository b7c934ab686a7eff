//! The state that the queries share, grouped by lifetime and purpose.

use std::rc::Rc;

use indexmap::IndexSet;
use rustc_hash::{FxBuildHasher, FxHashMap};

use super::flow_paths::FlowPaths;
use super::frames::Frame;
use super::objects::KeyUsage;
use super::query_cache::{QueryBudget, QueryCache};
use super::{
    Env, Expr, FlowIndex, Intrinsic, Invocation, Key, List, Platform, RegexPattern,
    SanitizationFlags, Term, TermId, Text, Value, Values,
};
use crate::syntax::bindings::Bindings;
use crate::syntax::{NodeId, Symbol, Tree};

pub struct Evaluator<'t> {
    pub tree: &'t Tree,
    pub bindings: Bindings<'t>,
    pub flow_paths: FlowPaths,
    pub flow_index: FlowIndex,
    pub caches: QueryCaches<'t>,
    pub(super) platform: &'t dyn Platform,
    pub(super) budget: QueryBudget,
    pub(super) arenas: Arenas<'t>,
    pub(super) syntax_facts: SyntaxFacts<'t>,
    is_taint_mode: bool,
}

/// The data that the ids in a [`Value`] refer to. Entries are never changed or removed.
#[derive(Default)]
pub(super) struct Arenas<'t> {
    pub frames: IndexSet<Frame, FxBuildHasher>,
    pub terms: IndexSet<Term<'t>, FxBuildHasher>,
    pub texts: Vec<Text>,
    pub lists: Vec<List>,
}

/// Query results, which are valid until the [`FlowIndex`] changes.
#[derive(Default)]
pub struct QueryCaches<'t> {
    pub bindings: QueryCache<Expr, Values>,
    pub(super) expressions: QueryCache<Expr, Values>,
    pub(super) return_values: QueryCache<Env, Values>,
    pub(super) properties: QueryCache<(Value, Key<'t>), Values>,
    pub(super) externals: QueryCache<TermId, Values>,
    pub(super) external_contents: QueryCache<TermId, Values>,
    pub(super) forward_flows: QueryCache<Expr, Rc<[Expr]>>,
    pub(super) aliases: QueryCache<(Value, bool), Rc<[Expr]>>,
    /// The expressions that load the value stored in a container under a key.
    pub(super) loads: QueryCache<(Value, Key<'t>, bool), Rc<[Expr]>>,
    pub(super) invocations: QueryCache<Value, Rc<[Invocation]>>,
}

/// Cached facts that depend only on the tree.
#[derive(Default)]
pub(super) struct SyntaxFacts<'t> {
    pub element_factories: FxHashMap<NodeId, bool>,
    /// What each function escapes in its only argument, whatever that is.
    pub escapers: FxHashMap<NodeId, SanitizationFlags>,
    pub exiting_statements: FxHashMap<NodeId, Rc<[NodeId]>>,
    /// The `Member` nodes with a key, that are written or are read.
    pub members: FxHashMap<(Symbol, bool), Rc<[NodeId]>>,
    pub intrinsics: FxHashMap<NodeId, Option<Intrinsic>>,
    pub key_uses: FxHashMap<Symbol, KeyUsage>,
    pub regexes: FxHashMap<RegexPattern<'t>, Option<Rc<regress::Regex>>>,
}

impl<'t> Evaluator<'t> {
    pub fn new(tree: &'t Tree, platform: &'t dyn Platform) -> Self {
        let mut arenas = Arenas::default();
        arenas.frames.insert(Frame::OUTERMOST);
        Self {
            tree,
            bindings: Bindings::new(tree),
            flow_paths: FlowPaths::default(),
            flow_index: FlowIndex::default(),
            caches: QueryCaches::default(),
            platform,
            budget: QueryBudget::default(),
            arenas,
            syntax_facts: SyntaxFacts::default(),
            is_taint_mode: false,
        }
    }

    /// Makes later queries favor soundness over exact strings: taint passes through unresolved
    /// calls, cycles are iterated, and a bundled library is treated like an imported one.
    pub fn enter_taint_mode(&mut self) {
        self.is_taint_mode = true;
        self.syntax_facts.intrinsics.clear();
        self.clear_caches();
    }

    pub fn is_taint_mode(&self) -> bool {
        self.is_taint_mode
    }

    pub fn clear_caches(&mut self) {
        self.caches = QueryCaches::default();
    }

    /// The union of the results of `transform` for each of `values`.
    pub fn flat_map_values(
        &mut self,
        values: &[Value],
        mut transform: impl FnMut(&mut Self, Value) -> Values,
    ) -> Values {
        match values {
            [only] => transform(self, *only),
            _ => values
                .iter()
                .flat_map(|&value| transform(self, value))
                .collect(),
        }
    }
}
