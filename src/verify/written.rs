//! The files that a run created or changed.
//!
//! Those in its own folder give themselves away by their times. `runtime/watch.c` names the others, and a copy of each
//! goes into the run's `outside`, before the next run writes over it. `runtime/run.sh` does the same on another node.

use std::collections::BTreeSet;
use std::ffi::OsStr;
use std::fs::{self, FileType, Metadata};
use std::io::{self, Read};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::MetadataExt;
use std::path::{Component, Path, PathBuf};
use std::time::Duration;

use super::process::Run;

/// Each is relative to the folder in which the program starts, or absolute.
pub type Names = BTreeSet<PathBuf>;

/// A time on the file system's clock, in seconds and nanoseconds.
#[derive(Clone, Copy, PartialEq, PartialOrd)]
pub struct Moment(i64, i64);

impl Moment {
    /// One that is later than every change so far. The clock moves in steps, so this waits for the next.
    pub fn next(folder: &Path) -> io::Result<Self> {
        let marker = folder.join("started");
        let now = || fs::write(&marker, ".").and_then(|()| marker.metadata()).map(|found| Self::of(&found));
        let first = now()?;
        loop {
            let later = now()?;
            if later != first {
                return Ok(later);
            }
            std::thread::sleep(Duration::from_millis(1));
        }
    }

    fn of(file: &Metadata) -> Self {
        Self(file.ctime(), file.ctime_nsec())
    }
}

impl Run {
    /// Where a file that it wrote is kept.
    pub fn kept(&self, name: &Path) -> PathBuf {
        match name.strip_prefix("/") {
            Ok(inner) => self.folder.join("outside").join(inner),
            Err(_) => self.folder.join("files").join(name),
        }
    }

    /// Lists what it wrote, and removes the other files from its folder. `before` is a copy of what it started with.
    pub fn keep_written(&mut self, start: Moment, before: &Path) -> io::Result<()> {
        let files = self.folder.join("files");
        self.rearranged = rearranged(before, &files);
        let is_written = |path: &Path| path.metadata().is_ok_and(|file| file.is_file() && Moment::of(&file) >= start);
        // Nothing is removed before all is known, since removing a link changes the time of its file.
        let (written, others): (Names, Names) = files_in(&files).partition(|name| is_written(&files.join(name)));
        self.written = written;
        let reported: Names = self.reported("wrote").iter().map(|name| OsStr::from_bytes(name).into()).collect();
        for name in reported.into_iter().filter(|name| is_written(&files.join(name))) {
            if name.is_absolute() {
                let copy = self.kept(&name);
                fs::create_dir_all(copy.parent().unwrap_or(&copy))?;
                fs::copy(&name, copy)?;
            }
            self.written.insert(name);
        }
        others.iter().for_each(|name| _ = fs::remove_file(files.join(name)));
        Ok(())
    }
}

/// The plain files below a folder, relative to it.
pub fn files_in(folder: &Path) -> impl Iterator<Item = PathBuf> {
    entries_in(folder).filter(|(_, kind)| kind.is_file()).map(|(name, _)| name)
}

fn entries_in(folder: &Path) -> impl Iterator<Item = (PathBuf, FileType)> {
    let entries = ignore::WalkBuilder::new(folder).standard_filters(false).build().flatten();
    entries.filter_map(move |entry| Some((entry.path().strip_prefix(folder).ok()?.to_owned(), entry.file_type()?)))
}

/// The changes to a folder that leave no bytes to compare.
pub fn rearranged(before: &Path, after: &Path) -> Names {
    let lacks = |folder: &Path, name: &Path| folder.join(name).symlink_metadata().is_err();
    let removed = entries_in(before).filter(|(name, _)| lacks(after, name));
    let made = entries_in(after).filter(|(name, kind)| !kind.is_file() && lacks(before, name));
    removed.chain(made).map(|(name, _)| name).collect()
}

/// A name without its `./`.
pub fn plain(name: &Path) -> PathBuf {
    name.components().filter(|part| *part != Component::CurDir).collect()
}

/// Compares two files of any size.
pub fn have_same_bytes(a: &Path, b: &Path) -> io::Result<bool> {
    let [mut a, mut b] = [fs::File::open(a)?, fs::File::open(b)?];
    loop {
        let (mut ours, mut theirs) = (Vec::new(), Vec::new());
        (&mut a).take(1 << 20).read_to_end(&mut ours)?;
        (&mut b).take(1 << 20).read_to_end(&mut theirs)?;
        if ours != theirs || ours.is_empty() {
            return Ok(ours == theirs);
        }
    }
}
