//! Bytes and line ends survive an edit, in both forms.

use bstr::ByteSlice;

use super::{FIXED_SMOOTHING, FREE_SMOOTHING, SMOOTHINGS};
use crate::support::{Project, check_same_result};

#[track_caller]
fn check_disguise(disguise: impl Fn(&str) -> Vec<u8>) {
    for (file, source) in SMOOTHINGS {
        check_same_result(file, source, &disguise);
    }
}

#[test]
fn crlf_line_ends() {
    check_disguise(|source| source.replace('\n', "\r\n").into());
}

#[test]
fn a_byte_order_mark() {
    check_disguise(|source| format!("\u{feff}{source}").into());
}

#[test]
fn latin_1_text() {
    check_disguise(|source| {
        let text = [b"! caf\xe9\n", source.as_bytes()].concat();
        text.replace("print *,", b"print *, '\xb5m',").replace("PRINT *,", b"PRINT *, '\xb5m',")
    });
}

#[test]
fn no_final_newline() {
    check_disguise(|source| source.trim_end().into());
}

#[test]
fn tabs() {
    check_same_result("main.f90", FREE_SMOOTHING, |source| source.replace("    ", "\t").into());
    check_same_result("main.f", FIXED_SMOOTHING, |source| source.replace("      ", "\t").into());
}

#[test]
fn any_letter_case() {
    let alternate = |(at, letter): (usize, char)| {
        if at % 3 == 0 { letter.to_ascii_uppercase() } else { letter.to_ascii_lowercase() }
    };
    for (file, source) in SMOOTHINGS {
        let mixed: String = source.char_indices().map(alternate).collect();
        let [plain, mixed] = [source, &mixed].map(|text| Project::of(file, text).annotate("").to_lowercase());
        assert!(plain.contains("!$acc"));
        assert_eq!(mixed, plain);
    }
}
