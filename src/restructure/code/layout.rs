//! The front end's tokens with the layout around them. Whatever an edit could not keep right, such as a directive, gives `None`.

use bstr::ByteSlice;

use super::token::{LineStart, Token, from_latin_1};
use crate::front::{FixedFields, Lexeme, fortran_token_length, lex_c};
use crate::source::Form;

/// All tokens of some lines of C, the first of which has the number `first`.
pub fn c(text: &[u8], first: u32) -> Vec<Token> {
    let (mut tokens, mut end, mut line) = (Vec::<Token>::new(), 0, first);
    // Where the line of the last token ends, comments that start on it included.
    let mut line_end = None;
    let mut seen = 0;
    for (lexeme, range) in lex_c(text) {
        line_end = line_end.or_else(|| Some(seen + text[seen..range.start].find_byte(b'\n')?));
        seen = range.end;
        if lexeme == Lexeme::Comment {
            continue;
        }
        line += text[end..range.start].iter().filter(|&&byte| byte == b'\n').count() as u32;
        let word = from_latin_1(&text[range.clone()]);
        let column = (range.start - text[..range.start].rfind_byte(b'\n').map_or(0, |at| at + 1)) as u32;
        let mut token = Token { key: word.clone(), text: word, line, column, ..Token::default() };
        let lead = match (tokens.last_mut(), line_end.take()) {
            (None, _) => Some(0),
            (Some(last), Some(line_end)) => {
                (last.tail, last.ends_line) = (from_latin_1(&text[end..line_end]), true);
                Some(line_end + 1)
            }
            (Some(_), None) => None,
        };
        let gap = from_latin_1(&text[lead.unwrap_or(end)..range.start]);
        token.blanks = gap.clone();
        if lead.is_some() {
            let mut above: Vec<String> = gap.split('\n').map(String::from).collect();
            token.blanks = above.pop().unwrap_or_default();
            token.start = Some(LineStart { above, ..LineStart::default() }.into());
        }
        tokens.push(token);
        end = range.end;
    }
    tokens.last_mut().into_iter().for_each(|last| (last.tail, last.ends_line) = (from_latin_1(&text[end..]), true));
    tokens
}

/// The tokens of some lines of Fortran, each line with those that continue it.
pub fn fortran(text: &[u8], first: u32, form: Form) -> Option<Vec<Vec<Token>>> {
    let (mut statements, mut above, mut joint) = (Vec::<Vec<Token>>::new(), Vec::new(), None);
    for (line, text) in (first..).zip(text.split_str("\n")) {
        let code = text.trim_ascii_start();
        let is_directive = code.starts_with(b"#")
            || [&b"$"[..], b"dir$", b"dec$", b"gcc$"].iter().any(|sentinel| {
                code.get(1..=sentinel.len()).is_some_and(|word| word.eq_ignore_ascii_case(sentinel))
                    && matches!(code[0], b'!' | b'c' | b'C' | b'*')
            });
        let is_debug_line = form != Form::Free && matches!(text.first(), Some(b'd' | b'D'));
        (!is_directive && !is_debug_line).then_some(())?;
        let fields = match form {
            Form::Fixed { columns } => FixedFields::of(text, columns, false).map(|found| (found.body, found.continues)),
            Form::Free if code.is_empty() || code.starts_with(b"!") => None,
            Form::Free => {
                let is_margin = |byte: &&u8| if joint.is_some() { **byte == b'&' } else { byte.is_ascii_digit() };
                let margin = code.iter().take_while(is_margin).count();
                Some((if margin > 0 { text.len() - code.len() + margin } else { 0 }..text.len(), joint.is_some()))
            }
        };
        let Some((body, continues)) = fields else {
            above.push(from_latin_1(text));
            continue;
        };
        let mut tokens = fortran_line(&text[body.clone()], line)?;
        tokens.iter_mut().for_each(|token| token.column += body.start as u32);
        let mut sequence = from_latin_1(&text[body.end..]);
        if let Some(last) = tokens.last_mut().filter(|_| !sequence.is_empty()) {
            match last.tail.contains('!') {
                true => last.tail += &std::mem::take(&mut sequence),
                false => last.tail.clear(),
            }
        }
        let start = LineStart {
            sequence,
            continues,
            joint: joint.take().unwrap_or_default(),
            above: std::mem::take(&mut above),
            margin: from_latin_1(&text[..body.start]),
        };
        if let Some(mark) = tokens.pop_if(|last| form == Form::Free && last.is("&")) {
            joint = Some(mark.blanks + "&");
            tokens.last_mut().into_iter().for_each(|last| last.tail.clone_from(&mark.tail));
        }
        tokens.first_mut()?.start = Some(start.into());
        match statements.last_mut().filter(|_| continues) {
            Some(open) => open.extend(tokens),
            None => statements.push(tokens),
        }
    }
    let last = statements.last_mut().and_then(|statement| statement.last_mut());
    last.into_iter().for_each(|last| above.iter().for_each(|line| last.tail += &format!("\n{line}")));
    Some(statements)
}

/// `None` if a string does not end on the line.
pub fn fortran_line(mut text: &[u8], line: u32) -> Option<Vec<Token>> {
    let (mut tokens, length, lower) = (Vec::<Token>::new(), text.len(), text.to_ascii_lowercase());
    loop {
        let code = text.trim_ascii_start();
        if code.is_empty() || code.starts_with(b"!") {
            tokens.last_mut().into_iter().for_each(|last| (last.tail, last.ends_line) = (from_latin_1(text), true));
            return Some(tokens);
        }
        let word = from_latin_1(&code[..fortran_token_length(&lower[length - code.len()..])?]);
        let blanks = from_latin_1(&text[..text.len() - code.len()]);
        text = &code[word.chars().count()..];
        let column = (length - code.len()) as u32;
        tokens.push(Token { key: word.to_ascii_lowercase(), text: word, blanks, line, column, ..Token::default() });
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_digit_that_continues_a_line_is_no_label() {
        let statements = fortran(b"   10 X = 1\n     1 + 2", 1, Form::Fixed { columns: 72 }).unwrap();
        assert_eq!(statements[0].iter().filter_map(Token::label).collect::<Vec<_>>(), [10]);
    }
}
