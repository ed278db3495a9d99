//! C's keywords, by the part that they play in a declaration.

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Keyword {
    /// `int`, `unsigned`, `_Complex` and the like.
    Type,
    /// A qualifier or a storage class.
    Modifier,
    Tag,
    Other,
}

pub fn keyword(word: &[u8]) -> Option<Keyword> {
    Some(match word {
        b"void" | b"char" | b"short" | b"int" | b"long" | b"float" | b"double" | b"signed" | b"unsigned" | b"_Bool"
        | b"_Complex" | b"__int128" | b"_Float32" | b"_Float64" | b"_Float128" | b"__builtin_va_list" => Keyword::Type,
        b"const" | b"volatile" | b"restrict" | b"static" | b"extern" | b"auto" | b"register" | b"inline"
        | b"typedef" => Keyword::Modifier,
        b"struct" | b"union" | b"enum" => Keyword::Tag,
        b"if" | b"else" | b"for" | b"while" | b"do" | b"switch" | b"case" | b"default" | b"break" | b"continue"
        | b"goto" | b"return" | b"sizeof" | b"_Alignof" => Keyword::Other,
        _ => return None,
    })
}

/// What stands for one of C23's keywords in C11. An inferred type becomes GNU's word for it, which genacc does not read.
pub fn older_spelling(word: &[u8]) -> &[u8] {
    match word {
        b"bool" => b"_Bool",
        b"true" => b"1",
        b"false" | b"nullptr" => b"0",
        b"alignas" => b"_Alignas",
        b"alignof" => b"_Alignof",
        b"constexpr" => b"const",
        b"static_assert" => b"_Static_assert",
        b"thread_local" => b"_Thread_local",
        b"auto" => b"__auto_type",
        _ => word,
    }
}

/// The standard word for a GNU spelling. Storage that threads share counts as volatile.
pub fn standard_spelling(word: &[u8]) -> &[u8] {
    match word {
        b"__restrict" | b"__restrict__" => b"restrict",
        b"__inline" | b"__inline__" => b"inline",
        b"__const" | b"__const__" => b"const",
        b"__signed" | b"__signed__" => b"signed",
        b"__complex__" => b"_Complex",
        b"__float128" => b"_Float128",
        b"__alignof__" => b"_Alignof",
        b"__volatile__" | b"_Atomic" | b"_Thread_local" | b"__thread" => b"volatile",
        _ => word,
    }
}
