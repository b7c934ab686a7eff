//! Interned identifiers and string values.

use rustc_hash::FxBuildHasher;
use string_interner::StringInterner;
use string_interner::backend::StringBackend;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Symbol(pub(super) u32);

impl Symbol {
    /// The symbol of a node without one. Its text is empty, and it equals no other symbol.
    pub const NONE: Self = Self(0);

    /// Less than [`super::Tree::symbol_count`].
    #[inline]
    pub fn index(self) -> usize {
        self.0 as usize
    }
}

impl string_interner::Symbol for Symbol {
    fn try_from_usize(index: usize) -> Option<Self> {
        u32::try_from(index + 1).ok().map(Self)
    }

    fn to_usize(self) -> usize {
        (self.0 as usize).wrapping_sub(1)
    }
}

pub(super) struct SymbolTable {
    interner: StringInterner<StringBackend<Symbol>, FxBuildHasher>,
    /// Identifiers of one or two ASCII characters, which dominate minified code, skip hashing.
    short_names: Vec<Symbol>,
}

impl SymbolTable {
    pub fn new() -> Self {
        Self {
            interner: StringInterner::new(),
            short_names: vec![Symbol::NONE; 1 << 14],
        }
    }

    /// Sizes an empty table for a script of `script_bytes` bytes.
    pub fn reserve(&mut self, script_bytes: usize) {
        if self.interner.is_empty() {
            self.interner = StringInterner::with_capacity(script_bytes / 80);
        }
    }

    #[inline(always)]
    pub fn intern(&mut self, text: &str) -> Symbol {
        match get_short_name_index(text) {
            Some(index) if self.short_names[index] != Symbol::NONE => self.short_names[index],
            _ => self.intern_by_hash(text),
        }
    }

    #[inline(never)]
    fn intern_by_hash(&mut self, text: &str) -> Symbol {
        let symbol = self.interner.get_or_intern(text);
        if let Some(index) = get_short_name_index(text) {
            self.short_names[index] = symbol;
        }
        symbol
    }

    #[inline]
    pub fn get(&self, text: &str) -> Option<Symbol> {
        self.interner.get(text)
    }

    #[inline]
    pub fn resolve(&self, symbol: Symbol) -> &str {
        self.interner.resolve(symbol).unwrap_or_default()
    }

    /// Includes [`Symbol::NONE`].
    pub fn symbol_count(&self) -> usize {
        self.interner.len() + 1
    }

    pub fn iter(&self) -> impl Iterator<Item = &str> {
        self.interner.iter().map(|(_, text)| text)
    }
}

#[inline]
fn get_short_name_index(text: &str) -> Option<usize> {
    // A branch on the length would be hard to predict in minified code.
    let (&first, &last) = text.as_bytes().first().zip(text.as_bytes().last())?;
    let index = (usize::from(first) << 7) * (text.len() - 1) + usize::from(last);
    (text.len() <= 2 && (1..128).contains(&first)).then_some(index)
}
