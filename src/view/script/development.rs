//! Recognizes code and URLs that are used only in development.

use super::{ScriptAnalyzer, dom, step_budget};
use crate::dataflow::{AtomicCondition, ConditionDomain, Evaluator, Expr, Value};
use crate::model::facts::MessageReceiver;
use crate::source::HOLE;
use crate::syntax::{Kind, NodeId, Op, Tree};

/// The expressions that a bundler replaces with the name of the build mode.
const MODE_NAMES: [&str; 2] = ["process.env.NODE_ENV", "import.meta.env.MODE"];
/// The expressions that a bundler replaces with a flag, and their values in production.
const MODE_FLAGS: [(&str, bool); 4] = [
    ("import.meta.env.DEV", false),
    ("import.meta.env?.DEV", false),
    ("import.meta.env.PROD", true),
    ("import.meta.hot", false),
];
const LOOPBACK_HOSTNAMES: [&str; 3] = ["localhost", "127.0.0.1", "[::1]"];
/// The longest prefix of a URL that is looked up among the string literals.
const MAX_PREFIX_BYTES: usize = 200;
/// The most tests of the build mode, and branches of one test, that are examined.
const MAX_CANDIDATES: usize = 128;

impl ScriptAnalyzer<'_> {
    pub(super) fn collect_development_branches(&mut self) {
        let tree = self.tree;
        // A bundler has already removed such branches from its output.
        let reads = (["NODE_ENV", "MODE", "DEV", "PROD", "hot"].iter())
            .flat_map(|key| tree.key_nodes_named(key))
            .filter(|&node| tree.kind(node) == Kind::Member)
            .take(MAX_CANDIDATES)
            .filter(|&node| !self.is_bundled(node));
        let mut branches = Vec::new();
        for read in Vec::from_iter(reads) {
            let test = Expr::without_context(find_enclosing_test(tree, read));
            let (aliases, _) = (self.evaluator)
                .run_with_budget(step_budget::SHALLOW, |it| it.trace_forward_flow(test));
            for node in aliases.iter().map(|alias| alias.node).chain([read]) {
                branches.extend(list_dependent_code(tree, node));
            }
        }
        branches.sort_unstable();
        branches.dedup();
        branches.retain(|&branch| !self.may_run_in_production(branch));
        (self.facts.development_branches).extend(branches.iter().map(|&it| tree.locate(it)));
    }

    /// Whether the load at `site` has the URL `url` only in development. `urls` are all of its URLs.
    pub(super) fn is_development_load(&mut self, site: NodeId, url: &str, urls: &[String]) -> bool {
        if is_loopback(url) && urls.iter().any(|other| !is_loopback(other)) {
            return true;
        }
        let tree = self.tree;
        // The longest literal that `url` starts with supplies its origin.
        let hostname_offset = url.find("//").map_or(url.len(), |offset| offset + 2);
        let literals: Vec<_> = (hostname_offset + 1..=url.len().min(MAX_PREFIX_BYTES))
            .rev()
            .find_map(|length| tree.find_symbol(url.get(..length)?))
            .into_iter()
            .flat_map(|symbol| tree.key_nodes(symbol))
            .collect();
        !self.may_run_in_production(site)
            || !literals.is_empty() && !literals.iter().any(|&it| self.may_run_in_production(it))
    }

    fn may_run_in_production(&mut self, node: NodeId) -> bool {
        let (may_run, is_complete) = self.evaluator.run_with_budget(step_budget::SHALLOW, |it| {
            it.compute_path_condition(&mut ProductionDomain, Expr::without_context(node))
        });
        may_run || !is_complete
    }
}

/// The outermost comparison or logical expression around `operand`, or `operand` itself.
fn find_enclosing_test(tree: &Tree, operand: NodeId) -> NodeId {
    (tree.ancestors(operand))
        .take_while(|&it| matches!(tree.kind(it), Kind::Binary | Kind::Unary))
        .last()
        .unwrap_or(operand)
}

/// The branches, operands and later statements whose execution may depend on `operand`.
fn list_dependent_code(tree: &Tree, operand: NodeId) -> Vec<NodeId> {
    let test = find_enclosing_test(tree, operand);
    let branch = tree.parent(test);
    let mut nodes: Vec<_> = (tree.ancestors(operand))
        .take_while(|&it| tree.contains(test, it))
        .filter(|&it| matches!(tree.op(it), Op::And | Op::Or))
        .map(|it| tree.last_child(it))
        .collect();
    if tree.is_first_child(test) && matches!(tree.kind(branch), Kind::If | Kind::Conditional) {
        nodes.extend(tree.children(branch).skip(1));
    }
    if tree.kind(branch) == Kind::If {
        // A declared function can be called before an early return.
        let is_function =
            |it| tree.kind(tree.child(it, 1)) == Kind::Function && tree.kind(it) == Kind::Declare;
        let statements = tree.children(tree.parent(branch));
        nodes.extend(
            statements
                .filter(|&it| it > branch && !is_function(it))
                .take(MAX_CANDIDATES),
        );
    }
    nodes
}

fn is_loopback(url: &str) -> bool {
    let authority = url.split_once("//").map_or("", |(_, rest)| rest);
    let has_user_info = authority
        .split('/')
        .next()
        .is_some_and(|it| it.contains('@'));
    !has_user_info
        && (LOOPBACK_HOSTNAMES
            .iter()
            .filter_map(|it| authority.strip_prefix(it)))
        .any(|rest| rest.is_empty() || rest.starts_with([':', '/']) || rest.starts_with(HOLE))
}

/// Returns the source text of the member that `expr` is, if the code does not define its value.
fn get_external_source<'t>(evaluator: &mut Evaluator<'t>, expr: Expr) -> Option<&'t str> {
    let (tree, member) = (evaluator.tree, evaluator.resolve_alias(expr));
    let is_relevant = tree.kind(member.node) == Kind::Member
        && matches!(
            tree.name(member.node),
            "NODE_ENV" | "MODE" | "DEV" | "PROD" | "hot" | "hostname"
        );
    let is_definition = |key| tree.kind(key) == Kind::Property || tree.is_written(key);
    (is_relevant
        && (tree.name(member.node) == "hostname"
            || !tree.key_nodes(tree.symbol(member.node)).any(is_definition))
        && evaluator
            .eval(member)
            .iter()
            .all(|it| matches!(it, Value::External(_))))
    .then(|| tree.source(member.node))
}

/// Whether `left` equals `right` in a production build inside a host, if that is known.
fn compare_in_production(evaluator: &mut Evaluator, left: Expr, right: Expr) -> Option<bool> {
    let tree = evaluator.tree;
    if let Some(literal) = tree.literal(right.node) {
        let source = get_external_source(evaluator, left)?;
        return match literal {
            "production" | "development" | "dev" | "test" if MODE_NAMES.contains(&source) => {
                Some(literal == "production")
            }
            _ => (source.ends_with("location.hostname") && LOOPBACK_HOSTNAMES.contains(&literal))
                .then_some(false),
        };
    }
    if !matches!(tree.name(left.node), "parent" | "top") {
        return None;
    }
    // A view is always in a frame.
    let [left, right] = [left, right].map(|expr| {
        let window = evaluator.eval(expr).as_single()?;
        dom::classify_window(evaluator, window)
    });
    (matches!(left?, MessageReceiver::Parent | MessageReceiver::Top)
        && right? == MessageReceiver::OwnWindow)
        .then_some(false)
}

/// The fact is whether code can run in a production build inside a host.
struct ProductionDomain;

impl ConditionDomain for ProductionDomain {
    type Fact = bool;
    const UNCONSTRAINED: bool = true;
    const UNREACHABLE: bool = false;
    const HAS_ASSERTION_CALLS: bool = false;

    fn conjoin(a: bool, b: bool) -> bool {
        a && b
    }

    fn disjoin(a: bool, b: bool) -> bool {
        a || b
    }

    fn interpret_condition(
        &mut self,
        evaluator: &mut Evaluator,
        condition: AtomicCondition,
    ) -> Option<bool> {
        match condition {
            AtomicCondition::Truthy(expr, expected) => {
                let source = get_external_source(evaluator, expr)?;
                let (_, value) = MODE_FLAGS.iter().find(|(flag, _)| *flag == source)?;
                Some(*value == expected)
            }
            AtomicCondition::Equal(left, right, expected) => {
                let is_equal = compare_in_production(evaluator, left, right)
                    .or_else(|| compare_in_production(evaluator, right, left))?;
                Some(is_equal == expected)
            }
            AtomicCondition::IndexIsZero(_) => None,
        }
    }

    fn should_enter_call(&mut self, _: &mut Evaluator, _: Expr) -> bool {
        false
    }
}
