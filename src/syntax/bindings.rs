//! Name resolution. The declarations of a scope are collected on first use.

use std::rc::Rc;

use rustc_hash::FxHashMap;

use super::{Flags, Kind, NodeId, Op, Symbol, Tree};

/// Below this node count, scanning a scope is faster than following the tree-wide symbol chain.
/// Index 1 is for one-letter names, which occur tens of thousands of times in minified code.
const SCOPE_SCAN_THRESHOLDS: [usize; 2] = [500, 40_000];

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Variable {
    Local { symbol: Symbol, scope: NodeId },
    Global(Symbol),
}

impl Variable {
    /// `NodeId::NONE` for a global.
    pub fn scope(self) -> NodeId {
        match self {
            Self::Local { scope, .. } => scope,
            Self::Global(_) => NodeId::NONE,
        }
    }

    pub fn symbol(self) -> Symbol {
        let (Self::Local { symbol, .. } | Self::Global(symbol)) = self;
        symbol
    }
}

pub struct Bindings<'t> {
    tree: &'t Tree,
    resolution_cache: FxHashMap<NodeId, Variable>,
    references: FxHashMap<Variable, References>,
}

struct References {
    writes: Rc<[NodeId]>,
    reads: Rc<[NodeId]>,
}

impl<'t> Bindings<'t> {
    pub fn new(tree: &'t Tree) -> Self {
        Self {
            tree,
            resolution_cache: FxHashMap::default(),
            references: FxHashMap::default(),
        }
    }

    /// Resolves a `Name` or `Bind` node to its variable.
    pub fn resolve_variable(&mut self, name: NodeId) -> Variable {
        if let Some(&cached) = self.resolution_cache.get(&name) {
            return cached;
        }
        let variable = self.lookup_variable(self.tree.symbol(name), name);
        self.resolution_cache.insert(name, variable);
        variable
    }

    /// Returns the variable that `symbol` refers to at `node`.
    pub fn lookup_variable(&self, symbol: Symbol, node: NodeId) -> Variable {
        let tree = self.tree;
        let mut declarations_by_function = tree.declarations.borrow_mut();
        for ancestor in [node].into_iter().chain(tree.ancestors(node)) {
            let kind = tree.kind(ancestor);
            if matches!(kind, Kind::Function | Kind::Script) {
                let declarations = declarations_by_function
                    .entry(ancestor)
                    .or_insert_with(|| collect_declarations(tree, ancestor));
                let end = declarations.partition_point(|&entry| entry <= (symbol, node));
                let mut candidates = declarations[..end]
                    .iter()
                    .rev()
                    .take_while(|entry| entry.0 == symbol);
                if let Some(&(_, scope)) = candidates.find(|entry| tree.contains(entry.1, node)) {
                    return if tree.has_flags(scope, Flags::GLOBAL) {
                        Variable::Global(symbol)
                    } else {
                        Variable::Local { symbol, scope }
                    };
                }
            }
            if matches!(kind, Kind::Function | Kind::Class) && tree.symbol(ancestor) == symbol {
                return Variable::Local {
                    symbol,
                    scope: ancestor,
                };
            }
        }
        Variable::Global(symbol)
    }

    /// Returns the declarations of and assignments to `variable`, in source order.
    pub fn get_writes(&mut self, variable: Variable) -> Rc<[NodeId]> {
        self.find_references(variable).writes.clone()
    }

    pub fn get_reads(&mut self, variable: Variable) -> Rc<[NodeId]> {
        self.find_references(variable).reads.clone()
    }

    fn find_references(&mut self, variable: Variable) -> &References {
        let tree = self.tree;
        self.references.entry(variable).or_insert_with(|| {
            let (symbol, scope) = (variable.symbol(), variable.scope());
            let names: Vec<_> = if scope.exists()
                && tree.subtree_size(scope)
                    < SCOPE_SCAN_THRESHOLDS[usize::from(tree.symbol_text(symbol).len() == 1)]
            {
                tree.subtree(scope)
                    .filter(|&node| tree.symbol(node) == symbol && tree.is_variable(node))
                    .collect()
            } else {
                let mut names: Vec<_> = tree
                    .variable_nodes(symbol)
                    .filter(|&name| !scope.exists() || tree.contains(scope, name))
                    .collect();
                names.reverse();
                names
            };
            let inner_scopes = names
                .iter()
                .filter(|&&name| tree.kind(name) != Kind::Name)
                .map(|&name| find_declaration_scope(tree, name));
            let mut shadowing_scopes: Vec<_> = inner_scopes
                .filter(|&inner_scope| {
                    inner_scope != scope && !tree.has_flags(inner_scope, Flags::GLOBAL)
                })
                .collect();
            shadowing_scopes.sort_unstable();
            let mut shadowing_scopes = shadowing_scopes.into_iter().peekable();
            let visible = names.into_iter().filter(|&name| {
                while shadowing_scopes
                    .next_if(|&inner_scope| {
                        inner_scope <= name && !tree.contains(inner_scope, name)
                    })
                    .is_some()
                {}
                matches!(tree.kind(name), Kind::Name | Kind::Bind)
                    && shadowing_scopes
                        .peek()
                        .is_none_or(|&inner_scope| name < inner_scope)
            });
            let (writes, reads): (Vec<_>, Vec<_>) =
                visible.partition(|&name| tree.is_written(name));
            References {
                writes: writes.into(),
                reads: reads.into(),
            }
        })
    }
}

fn collect_declarations(tree: &Tree, function: NodeId) -> Vec<(Symbol, NodeId)> {
    let bind_nodes = tree
        .local_descendants(function)
        .filter(|&node| tree.kind(node) == Kind::Bind);
    let mut declarations: Vec<_> = bind_nodes
        .map(|bind| (tree.symbol(bind), find_declaration_scope(tree, bind)))
        .collect();
    declarations.sort_unstable();
    declarations.dedup();
    declarations
}

/// Returns the scope of the name declared by a `Bind`, function expression or class expression.
fn find_declaration_scope(tree: &Tree, declaration: NodeId) -> NodeId {
    let is_scope = |&node: &NodeId| match tree.kind(node) {
        Kind::Block | Kind::Loop | Kind::ForEach | Kind::Switch | Kind::Catch => {
            !tree.has_flags(declaration, Flags::HOISTED) || is_block_function(tree, declaration)
        }
        kind => matches!(kind, Kind::Function | Kind::Script),
    };
    if tree.kind(declaration) == Kind::Bind {
        tree.ancestors(declaration)
            .find(is_scope)
            .unwrap_or(declaration)
    } else {
        declaration
    }
}

/// Whether `name` declares a function in a nested block of a module, which is scoped to that block.
fn is_block_function(tree: &Tree, name: NodeId) -> bool {
    let declaration = tree.parent(name);
    let block = tree.parent(declaration);
    tree.kind(declaration) == Kind::Declare
        && tree.kind(block) == Kind::Block
        && tree.kind(tree.parent(block)) != Kind::Function
        && tree.span(tree.last_child(declaration)) == tree.span(declaration)
        && tree.kind(tree.last_child(declaration)) == Kind::Function
        && !tree.has_flags(tree.script(name).root, Flags::GLOBAL)
        && !tree.has_flags(tree.script(name).root, Flags::PYTHON)
}

impl Tree {
    fn is_variable(&self, node: NodeId) -> bool {
        matches!(
            self.kind(node),
            Kind::Name | Kind::Bind | Kind::Function | Kind::Class
        )
    }

    /// Whether `node`, a name or member, is the target of a declaration or assignment.
    pub fn is_written(&self, node: NodeId) -> bool {
        let parent = self.parent(node);
        match self.kind(parent) {
            _ if self.kind(node) == Kind::Bind => true,
            Kind::Assign | Kind::ForEach | Kind::Default => self.is_first_child(node),
            Kind::ArrayPattern => true,
            Kind::Property | Kind::Spread => {
                self.is_first_child(node)
                    && matches!(
                        self.kind(self.parent(parent)),
                        Kind::ObjectPattern | Kind::ArrayPattern
                    )
            }
            _ => false,
        }
    }

    /// Returns the operands that `x += y` or `x = x + y` appends to `target`, which is `x`.
    pub fn get_appended_operands(&self, target: NodeId) -> Option<Vec<NodeId>> {
        let assignment = self.parent(target);
        if self.kind(assignment) != Kind::Assign {
            return None;
        }
        let mut operands = self.get_add_operands(self.child(assignment, 1));
        match self.op(assignment) {
            Op::Add => Some(operands),
            Op::None if operands.len() > 1 && self.source(operands[0]) == self.source(target) => {
                Some(operands.split_off(1))
            }
            _ => None,
        }
    }

    /// Returns the operands of a chain of `+`, from left to right.
    pub fn get_add_operands(&self, mut sum: NodeId) -> Vec<NodeId> {
        let mut operands = Vec::new();
        while self.kind(sum) == Kind::Binary && self.op(sum) == Op::Add {
            operands.push(self.child(sum, 1));
            sum = self.first_child(sum);
        }
        operands.push(sum);
        operands.reverse();
        operands
    }
}
