//! The text of the serial program: the user's files, as they were before `--restructure`.

use super::tree::{Texts, real};
use crate::restructure::Original;
use crate::source::{Result, Sources};

#[derive(Default)]
pub struct Originals {
    pub texts: Texts,
    /// For each restructured file, a sentence on which text stands for it.
    pub notes: Vec<String>,
}

impl Originals {
    pub fn of(sources: &Sources) -> Result<Self> {
        let mut all = Self::default();
        for (_, file) in sources.given() {
            let original = Original::of(file, &[])?;
            let (path, record) = (file.path.display(), original.record.display());
            let cause = match original.has_conflict() {
                true => "it has been edited".into(),
                false => format!("{record} has no record of it"),
            };
            match original.left_at {
                Some(line) => all
                    .notes
                    .push(format!("The serial program has the restructured code at {path}:{line}, since {cause}.")),
                None if original.undone > 0 => {
                    all.notes.push(format!("The serial program has {path} as it was before --restructure."))
                }
                None => {}
            }
            all.texts.insert(real(&file.path), if original.undone > 0 { original.text } else { file.bytes.clone() });
        }
        Ok(all)
    }
}
