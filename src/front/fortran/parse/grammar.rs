//! tree-sitter's Fortran grammar, with a cache of its trees.
//!
//! The grammar sees one statement at a time, so an error cannot spread to the next. As it sees only stand-ins, most
//! statements look like an earlier one: `a(i) = b(j)` and `x(n) = y(k)` have the same tree. Each thread keeps a parser
//! and the trees that it has made. A tree depends on the stand-ins alone, so the cache changes no result.

use std::cell::RefCell;
use std::rc::Rc;

use rustc_hash::FxHashMap;
use tree_sitter::Parser;

use super::normalize::Token;
use crate::front::tree::Tree;

/// How many tokens a thread's trees may cover before it starts afresh. Each takes about 60 bytes.
const MAX_CACHED_TOKENS: usize = 400_000;

struct Grammar {
    parser: Parser,
    /// By their stand-ins, with a NUL after each. `None` stands for an error.
    trees: FxHashMap<Vec<u8>, Option<Rc<Tree>>>,
    cached_tokens: usize,
}

thread_local! {
    static GRAMMAR: RefCell<Grammar> = RefCell::new(Grammar::new());
}

/// The tree of some tokens, unless it has an error or is too deep.
pub fn parse(tokens: &[Token]) -> Option<Rc<Tree>> {
    GRAMMAR.with_borrow_mut(|grammar| grammar.parse(tokens))
}

impl Grammar {
    fn new() -> Self {
        let mut parser = Parser::new();
        parser.set_language(&tree_sitter_fortran::LANGUAGE.into()).expect("the Fortran grammar matches tree-sitter");
        Self { parser, trees: FxHashMap::default(), cached_tokens: 0 }
    }

    fn parse(&mut self, tokens: &[Token]) -> Option<Rc<Tree>> {
        let mut key = Vec::with_capacity(4 * tokens.len());
        for token in tokens {
            key.extend_from_slice(token.stand_in.as_bytes());
            key.push(0);
        }
        if let Some(known) = self.trees.get(&key) {
            return known.clone();
        }
        let spellings: Vec<&[u8]> = tokens.iter().map(|token| token.stand_in.as_bytes()).collect();
        let tree = Tree::parse_without_recovery(&mut self.parser, &spellings).map(Rc::new);
        if self.cached_tokens + tokens.len() > MAX_CACHED_TOKENS {
            self.trees.clear();
            self.cached_tokens = 0;
        }
        self.cached_tokens += tokens.len();
        self.trees.insert(key, tree.clone());
        tree
    }
}
