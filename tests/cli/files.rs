//! Bytes and line ends survive an edit.

use bstr::ByteSlice;

use crate::support::{SMOOTHING, check_same_result};

#[track_caller]
fn check_disguise(disguise: impl Fn(&str) -> Vec<u8>) {
    check_same_result("main.c", SMOOTHING, disguise);
}

#[test]
fn crlf_line_ends() {
    check_disguise(|source| source.replace('\n', "\r\n").into());
}

#[test]
fn cr_line_ends() {
    check_disguise(|source| source.replace('\n', "\r").into());
}

#[test]
fn a_byte_order_mark() {
    check_disguise(|source| format!("\u{feff}{source}").into());
}

#[test]
fn latin_1_text() {
    check_disguise(|source| source.as_bytes().replace("int main", b"/* caf\xe9 */ char *unit = \"\xb5m\";\nint main"));
}

#[test]
fn tabs() {
    check_disguise(|source| source.replace("    ", "\t").into());
}

#[test]
fn no_final_newline() {
    check_disguise(|source| source.trim_end().into());
}

#[test]
fn line_directives() {
    check_disguise(|source| source.replace("int main", "#line 500 \"generated.y\"\nint main").into());
}
