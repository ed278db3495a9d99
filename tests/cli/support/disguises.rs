//! Changes to a file's bytes that leave its meaning alone.

use bstr::ByteSlice;

use super::Project;

/// Asserts that a `disguise` changes neither where the directives go nor what `strip` gives back.
#[track_caller]
pub fn check_same_result(file: &str, source: &str, disguise: impl Fn(&str) -> Vec<u8>) {
    let project = Project::of(file, disguise(source));
    project.annotate("");
    assert_ne!(project.read(file), disguise(source));
    assert_eq!(project.read(file), disguise(&Project::of(file, source).annotate("")).as_bstr());
    project.genacc("annotate . --check").succeeds();
    project.genacc("strip .").succeeds();
    assert_eq!(project.read(file), disguise(source).as_bstr());
}
