//! C's tokens, as far as genacc tells them apart.

use std::ops::Range;

use bstr::ByteSlice;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Lexeme {
    Word,
    Number,
    Character,
    Text,
    Punctuation,
    Comment,
}

const OPERATORS: [&[u8]; 22] = [
    b"<<=", b">>=", b"...", b"->", b"++", b"--", b"<<", b">>", b"<=", b">=", b"==", b"!=", b"&&", b"||", b"+=", b"-=",
    b"*=", b"/=", b"%=", b"&=", b"|=", b"^=",
];

fn is_word_byte(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || matches!(byte, b'_' | b'$' | 0x80..)
}

/// Splits any bytes into tokens. A literal that is not closed ends with its line.
pub fn lex(text: &[u8]) -> impl Iterator<Item = (Lexeme, Range<usize>)> + '_ {
    let mut at = 0;
    std::iter::from_fn(move || {
        at += text[at..].iter().take_while(|byte| byte.is_ascii_whitespace() || matches!(byte, 0 | 0x0B)).count();
        let (lexeme, length) = first_token(&text[at..])?;
        at += length;
        Some((lexeme, at - length..at))
    })
}

/// The identifiers and keywords in some text.
pub fn words(text: &[u8]) -> impl Iterator<Item = &[u8]> {
    lex(text).filter(|(lexeme, _)| *lexeme == Lexeme::Word).map(|(_, range)| &text[range])
}

fn first_token(text: &[u8]) -> Option<(Lexeme, usize)> {
    Some(match text {
        [] => return None,
        [b'/', b'*', rest @ ..] => (Lexeme::Comment, rest.find("*/").map_or(text.len(), |end| end + 4)),
        [b'/', b'/', ..] => (Lexeme::Comment, delimited(text, b'\n')),
        [b'"', ..] => (Lexeme::Text, delimited(text, b'"')),
        [b'\'', ..] => (Lexeme::Character, delimited(text, b'\'')),
        [b'0'..=b'9', ..] | [b'.', b'0'..=b'9', ..] => {
            let continues = |pair: &[u8]| match pair[1] {
                b'+' | b'-' => b"eEpP".contains(&pair[0]),
                byte => byte == b'.' || is_word_byte(byte),
            };
            (Lexeme::Number, 1 + text.windows(2).take_while(|pair| continues(pair)).count())
        }
        [first, ..] if is_word_byte(*first) => {
            let length = text.iter().take_while(|&&byte| is_word_byte(byte)).count();
            let is_prefix =
                matches!(&text[..length], b"L" | b"u" | b"U" | b"u8") && matches!(text.get(length), Some(b'"' | b'\''));
            match is_prefix.then(|| first_token(&text[length..])).flatten() {
                Some((lexeme, rest)) => (lexeme, length + rest),
                None => (Lexeme::Word, length),
            }
        }
        [b'(' | b')' | b',' | b';' | b'[' | b']' | b'{' | b'}', ..] => (Lexeme::Punctuation, 1),
        _ => (
            Lexeme::Punctuation,
            OPERATORS.iter().find(|operator| text.starts_with(operator)).map_or(1, |operator| operator.len()),
        ),
    })
}

/// The length up to and with `closer`, or up to the line's end. Backslashes escape both.
fn delimited(text: &[u8], closer: u8) -> usize {
    let mut at = 1;
    while let Some(&byte) = text.get(at) {
        match byte {
            b'\\' if text[at..].starts_with(b"\\\r\n") => at += 3,
            b'\\' => at += 2,
            b'\r' | b'\n' => return at,
            _ if byte == closer => return at + 1,
            _ => at += 1,
        }
    }
    text.len()
}
