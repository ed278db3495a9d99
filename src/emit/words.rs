//! One directive's text, split where a line may break.

use rustc_hash::FxHashSet;

use super::syntax::Syntax;

pub type Line = Vec<String>;

/// A directive in the making. Its keywords get the file's letter case, and the user's names stay as they are.
pub struct Words {
    syntax: Syntax,
    words: Line,
}

impl Words {
    /// `family` is the word after `#pragma`, or in the sentinel.
    pub fn new(syntax: Syntax, family: &str, name: &str) -> Self {
        let sentinel = if syntax == Syntax::C { "#pragma " } else { "!$" };
        Self::starting(syntax, &format!("{sentinel}{family} {name}"))
    }

    pub fn starting(syntax: Syntax, start: &str) -> Self {
        Self { syntax, words: vec![syntax.keyword(start)] }
    }

    pub fn keywords<'k>(mut self, keywords: impl IntoIterator<Item = &'k str>) -> Self {
        self.words.extend(keywords.into_iter().map(|keyword| self.syntax.keyword(keyword)));
        self
    }

    /// `name(value)`, if there is a value.
    pub fn clause(mut self, name: &str, value: Option<impl std::fmt::Display>) -> Self {
        self.words.extend(value.map(|value| format!("{}({value})", self.syntax.keyword(name))));
        self
    }

    /// Clauses that hold lists, in order of first use. Each item comes with its clause up to the first item, such as `copy(`.
    pub fn lists<O: AsRef<str>, T: AsRef<str>>(self, items: impl IntoIterator<Item = (O, T)>) -> Self {
        self.lists_with_endings(items.into_iter().map(|(opening, item)| (opening, item, "")))
    }

    /// The same for clauses that end in more than a bracket.
    pub fn lists_with_endings<O: AsRef<str>, T: AsRef<str>, E: AsRef<str>>(
        mut self,
        items: impl IntoIterator<Item = (O, T, E)>,
    ) -> Self {
        let mut lists: Vec<([String; 2], Vec<String>)> = Vec::new();
        let mut seen = FxHashSet::default();
        for (opening, item, ending) in items {
            let (ends, item) =
                ([opening.as_ref(), ending.as_ref()].map(|text| self.syntax.keyword(text)), item.as_ref().to_owned());
            if !seen.insert((ends.clone(), item.clone())) {
                continue;
            }
            match lists.iter_mut().find(|(known, _)| *known == ends) {
                Some((_, items)) => items.push(item),
                None => lists.push((ends, vec![item])),
            }
        }
        for ([opening, ending], items) in lists {
            let closing = ")".repeat(opening.matches('(').count());
            self.words.extend(items.iter().enumerate().map(|(at, item)| {
                let tail = if at + 1 == items.len() { format!("{ending}{closing}") } else { ",".into() };
                format!("{}{item}{tail}", if at == 0 { &opening } else { "" })
            }));
        }
        self
    }

    pub fn list<T: AsRef<str>>(self, opening: &str, items: impl IntoIterator<Item = T>) -> Self {
        self.lists(items.into_iter().map(|item| (opening, item)))
    }

    pub fn reductions(self, reductions: &[(String, String)]) -> Self {
        self.lists(reductions.iter().map(|(operator, name)| (format!("reduction({operator}:"), name)))
    }

    pub fn condition(self, terms: &[String]) -> Self {
        let opening = self.syntax.keyword("if(");
        self.conjunction(&opening, terms, ")")
    }

    /// Some terms that must all hold, between two texts. Nothing if there are none.
    pub fn conjunction(mut self, opening: &str, terms: &[String], closing: &str) -> Self {
        self.words.extend(conjunction(self.syntax, opening, terms, closing));
        self
    }

    pub fn finish(self) -> Vec<Line> {
        vec![self.words]
    }
}

/// Some lines with one more above and below.
pub fn between(above: &str, lines: Vec<Line>, below: &str) -> Vec<Line> {
    [vec![vec![above.into()]], lines, vec![vec![below.into()]]].concat()
}

pub fn conjunction(syntax: Syntax, opening: &str, terms: &[String], closing: &str) -> Line {
    let word = |(at, term): (usize, &String)| {
        let tail = if at + 1 == terms.len() { closing.into() } else { format!(" {}", syntax.conjunction()) };
        format!("{}{term}{tail}", if at == 0 { opening } else { "" })
    };
    terms.iter().enumerate().map(word).collect()
}
