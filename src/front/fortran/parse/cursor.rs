//! A position in one statement. There are no blanks, so a keyword is whatever the text starts with.

use bstr::ByteSlice;
use rustc_hash::FxHashMap;

use crate::front::fortran::text::{Card, Macro, is_name_byte};

/// How a file first spells each name.
pub type Spellings = FxHashMap<String, String>;

/// Each parsing function returns `None` for text that it does not understand.
pub struct Cursor<'a> {
    pub card: &'a Card,
    pub at: usize,
    /// How deep the expression being read already is.
    pub depth: usize,
    pub macros: &'a [Macro],
    spellings: &'a mut Spellings,
}

impl<'a> Cursor<'a> {
    pub fn new(card: &'a Card, macros: &'a [Macro], spellings: &'a mut Spellings) -> Self {
        Self { card, at: 0, depth: 0, macros, spellings }
    }

    pub fn rest(&self) -> &'a [u8] {
        &self.card.text[self.at..]
    }

    pub fn is_done(&self) -> bool {
        self.rest().is_empty()
    }

    pub fn sees(&self, text: &str) -> bool {
        self.rest().starts_with(text.as_bytes())
    }

    pub fn eat(&mut self, text: &str) -> bool {
        let is_there = self.sees(text);
        self.at += if is_there { text.len() } else { 0 };
        is_there
    }

    pub fn eat_any(&mut self, texts: &[&'static str]) -> Option<&'static str> {
        texts.iter().copied().find(|text| self.eat(text))
    }

    pub fn expect(&mut self, text: &str) -> Option<()> {
        self.eat(text).then_some(())
    }

    /// `parsed`, if the statement ends here.
    pub fn finish<T>(&self, parsed: T) -> Option<T> {
        self.is_done().then_some(parsed)
    }

    /// Runs `parse`, and goes back if it fails.
    pub fn attempt<T>(&mut self, parse: impl FnOnce(&mut Self) -> Option<T>) -> Option<T> {
        let start = (self.at, self.depth);
        parse(self).or_else(|| {
            (self.at, self.depth) = start;
            None
        })
    }

    /// Items between commas.
    pub fn list<T>(&mut self, mut item: impl FnMut(&mut Self) -> Option<T>) -> Option<Vec<T>> {
        let mut items = vec![item(self)?];
        while self.eat(",") {
            items.push(item(self)?);
        }
        Some(items)
    }

    /// Items between commas in parentheses, which may be empty.
    pub fn parenthesized<T>(&mut self, item: impl FnMut(&mut Self) -> Option<T>) -> Option<Vec<T>> {
        self.expect("(")?;
        let items = if self.sees(")") { Vec::new() } else { self.list(item)? };
        self.expect(")").map(|()| items)
    }

    fn name_length(&self, from: usize) -> usize {
        let text = &self.card.text[from..];
        if text.first().is_some_and(u8::is_ascii_alphabetic) {
            text.iter().take_while(|&&byte| is_name_byte(byte)).count()
        } else {
            0
        }
    }

    pub fn name(&mut self) -> Option<String> {
        let range = self.at..self.at + Some(self.name_length(self.at)).filter(|&length| length > 0)?;
        let (name, spelling) =
            (self.card.text[range.clone()].to_str().ok()?, self.card.spelling[range.clone()].to_str().ok()?);
        if !self.spellings.contains_key(name) {
            self.spellings.insert(name.to_owned(), spelling.to_owned());
        }
        self.at = range.end;
        Some(name.to_owned())
    }

    /// A name, if `next` follows it and is not the start of a longer token.
    pub fn name_before(&mut self, next: &str) -> Option<String> {
        let after = self.card.text[self.at + self.name_length(self.at)..].strip_prefix(next.as_bytes())?;
        let is_longer =
            after.first().is_some_and(|byte| if next == ":" { *byte == b':' } else { b"=>".contains(byte) });
        let name = (!is_longer).then(|| self.name())??;
        self.expect(next).map(|()| name)
    }

    pub fn digits(&mut self) -> Option<&'a str> {
        let digits = &self.rest()[..self.rest().iter().take_while(|byte| byte.is_ascii_digit()).count()];
        self.at += digits.len();
        digits.to_str().ok().filter(|digits| !digits.is_empty())
    }

    pub fn label(&mut self) -> Option<u32> {
        self.digits()?.parse().ok()
    }

    /// A string's contents as written.
    pub fn string(&mut self) -> Option<&'a [u8]> {
        let start = self.at + 1;
        self.sees("'").then_some(())?;
        // A doubled quote reads as two strings side by side.
        while self.eat("'") {
            self.at += self.rest().find_byte(b'\'')? + 1;
        }
        Some(&self.card.spelling[start..self.at - 1])
    }

    /// The offsets from `from` on that are outside all brackets opened since, up to the bracket that closes there.
    pub fn outer_bytes(&self, from: usize) -> impl Iterator<Item = (usize, u8)> + use<'a> {
        let nested = self.card.text.iter().copied().enumerate().skip(from).scan(0, |depth, (at, byte)| {
            let before = *depth;
            *depth += i32::from(matches!(byte, b'(' | b'[')) - i32::from(matches!(byte, b')' | b']'));
            (*depth >= 0).then_some((at, byte, before.max(*depth)))
        });
        nested.filter(|entry| entry.2 == 0).map(|(at, byte, _)| (at, byte))
    }

    /// Whether the rest is an assignment. Nothing is reserved, so this is asked before any keyword.
    pub fn is_assignment(&self) -> bool {
        let mut outer = self.outer_bytes(self.at);
        let mut previous = self.at;
        // Between the names of a target stand only `%` and brackets.
        let equals = outer.find(|&(at, byte)| {
            let follows_bracket = at > std::mem::replace(&mut previous, at) + 1;
            !(byte == b'%' || is_name_byte(byte) && !follows_bracket)
        });
        self.name_length(self.at) > 0
            && equals.is_some_and(|(_, byte)| byte == b'=')
            && outer.all(|(_, byte)| byte != b',')
    }
}
