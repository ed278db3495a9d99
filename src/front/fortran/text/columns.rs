//! The fields of a fixed-form line.

/// The columns of a fixed-form line that is not a comment.
pub struct FixedFields<'a> {
    pub label: &'a [u8],
    pub continues: bool,
    pub body: std::ops::Range<usize>,
}

impl<'a> FixedFields<'a> {
    pub fn of(text: &'a [u8], columns: usize, debug_lines_are_code: bool) -> Option<Self> {
        let (label, continues, start) = match text.iter().take(6).position(|&byte| byte == b'\t') {
            // A tab stands for the rest of the first six columns, and a digit after it for the continuation mark.
            Some(tab) => {
                let continues = matches!(text.get(tab + 1), Some(b'1'..=b'9'));
                (&text[..tab], continues, tab + 1 + usize::from(continues))
            }
            None => (&text[..text.len().min(5)], !matches!(text.get(5), None | Some(b' ' | b'0')), text.len().min(6)),
        };
        let body = start..text.len().min(start.saturating_add(columns - 6));
        let code = text[body.clone()].trim_ascii_start();
        let is_comment = matches!(text.first(), Some(b'c' | b'C' | b'*'))
            || matches!(text.first(), Some(b'd' | b'D')) && !debug_lines_are_code
            || label.contains(&b'!')
            || !continues && label.trim_ascii().is_empty() && (code.is_empty() || code.starts_with(b"!"));
        (!is_comment).then_some(Self { label, continues, body })
    }
}
