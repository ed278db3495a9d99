//! A plan for a GPU and an FPGA as separate files: the host's, and for each of those one for each device.
//!
//! Each region becomes a procedure in its device's file, and a call in the host's. What keeps data on the GPU stays in the host's.

mod c;
mod fortran;
mod prelude;
mod region;

use std::cell::LazyCell;
use std::collections::BTreeMap;
use std::ops::Range;
use std::path::{Path, PathBuf};

use self::prelude::Prelude;
use self::region::{Refused, Region};
use crate::analysis::Facts;
use crate::emit::{Construct, Dialect, Placed, Placer, Syntax, write_line};
use crate::front::preprocessed;
use crate::plan::Plan;
use crate::source::{Compiler, Error, FileId, Flags, Replacement, Result, SourceFile, Sources};
use crate::target::Spreading;

#[derive(Default)]
pub struct Parts {
    /// Each target is a bare name beside its origin.
    pub files: Vec<Replacement>,
    pub notes: Vec<String>,
}

/// A region's procedure around its own lines, and what stands in the host's file in its place.
struct Outline {
    opening: Vec<String>,
    closing: Vec<String>,
    call: Vec<String>,
}

/// A device's file so far.
struct DeviceFile {
    bytes: Vec<u8>,
    /// The first line of the host's file that it has yet to take declarations from.
    next_line: u32,
}

struct Splitter<'a> {
    facts: &'a Facts<'a>,
    plan: &'a Plan,
    placer: Placer<'a>,
    placed: Vec<Placed>,
    /// How many procedures have been made.
    count: usize,
    parts: Parts,
}

pub fn split(facts: &Facts, plan: &Plan, sources: &Sources, flags: &Flags, cc: &Path) -> Result<Parts> {
    let (placer, compiler) =
        (Placer::new(facts.program, Dialect::Mhoat, sources, &flags.fortran), Compiler::new(cc, flags)?);
    let mut splitter = Splitter { facts, plan, placed: placer.place(plan), placer, count: 0, parts: Parts::default() };
    for (id, file) in sources.given() {
        let has_regions = splitter.placed.iter().any(|placed| placed.at.file == id && placed.kernel.is_some());
        let mut expanded = if has_regions { preprocessed(file, &compiler, &flags.fortran)? } else { Vec::new() };
        expanded.retain(|(path, ..)| path.file_name() == file.path.file_name());
        splitter.add_file(id, file, &expanded);
    }
    let is_taken =
        |made: &&Replacement| made.target != made.origin && sources.given().any(|(_, file)| file.path == made.target);
    match splitter.parts.files.iter().find(is_taken) {
        Some(made) => Err(Error::new("a device's file would get this file's name", "rename it").in_file(&made.target)),
        None => Ok(splitter.parts),
    }
}

impl Splitter<'_> {
    fn add_file(&mut self, id: FileId, file: &SourceFile, expanded: &[(PathBuf, u32, Vec<u8>)]) {
        let (program, syntax) = (self.facts.program, self.placer.syntax_of(id));
        let (mut devices, mut calls) = (BTreeMap::new(), BTreeMap::new());
        let prelude = LazyCell::new(|| Prelude::of(file, syntax));
        for kernel in self.plan.kernels.iter().filter(|kernel| program.stmts[kernel.stmt()].span.file == id) {
            let device = if kernel.schedule.spreading == Spreading::Pipeline { "fpga" } else { "gpu" };
            let mut own: Vec<Placed> =
                self.placed.iter().filter(|placed| placed.kernel == Some(kernel.stmt())).cloned().collect();
            own.retain(|placed| !matches!(placed.construct, Construct::Device { .. }));
            let name = format!("genacc_{device}_{}", self.count + 1);
            let outlined = Region::new(self.facts, kernel, (file, syntax), expanded)
                .and_then(|region| Ok((outline(&region, &name, &mut own)?, region.lines)));
            match outlined {
                Ok((outline, lines)) => {
                    self.count += 1;
                    self.placed.retain(|placed| placed.kernel != Some(kernel.stmt()));
                    let DeviceFile { bytes, next_line } = devices
                        .entry(device)
                        .or_insert_with(|| DeviceFile { bytes: file.preamble().to_vec(), next_line: 1 });
                    bytes.extend(prelude.within(*next_line..lines.start));
                    add_lines(bytes, &outline.opening, file);
                    self.copy(bytes, file, lines.clone(), &own, &BTreeMap::new());
                    add_lines(bytes, &outline.closing, file);
                    *next_line = lines.end;
                    calls.insert(lines.start, (lines.end, outline.call));
                }
                Err(cause) => {
                    let line = program.users_line(program.stmts[kernel.stmt()].span);
                    self.parts.notes.push(format!(
                        "{}:{line}: this region stays in the host's file, because {cause}",
                        file.path.display()
                    ));
                }
            }
        }
        let (mut host, mut own) = (file.preamble().to_vec(), self.placed.clone());
        own.retain(|placed| placed.at.file == id);
        self.copy(&mut host, file, 1..file.line_count() + 1, &own, &calls);
        self.parts.files.push(Replacement { target: file.path.clone(), origin: file.path.clone(), bytes: host });
        for (device, DeviceFile { mut bytes, next_line }) in devices {
            bytes.extend(prelude.within(next_line..file.line_count() + 1));
            let mut name = file.path.file_stem().unwrap_or_default().to_owned();
            name.extend([format!("_{device}.").as_ref(), file.path.extension().unwrap_or_default()]);
            self.parts.files.push(Replacement {
                target: file.path.with_file_name(name),
                origin: file.path.clone(),
                bytes,
            });
        }
    }

    /// Some lines with their directives. Each of `calls` stands for the lines from its key to its end.
    fn copy(
        &self,
        text: &mut Vec<u8>,
        file: &SourceFile,
        lines: Range<u32>,
        placed: &[Placed],
        calls: &BTreeMap<u32, (u32, Vec<String>)>,
    ) {
        let (insertions, mut line) = (self.placer.insertions(placed), lines.start);
        let mut pending = insertions.iter().peekable();
        loop {
            while let Some(next) = pending.next_if(|next| next.line <= line) {
                write_line(
                    text,
                    &next.words,
                    (next.syntax, false),
                    file.indentation(next.indent_like),
                    file.line_end(line),
                );
            }
            line = match calls.get(&line) {
                _ if line >= lines.end => return,
                Some((end, call)) => {
                    add_lines(text, call, file);
                    *end
                }
                None => {
                    if !file.is_marked(line) {
                        text.extend([file.line(line), file.line_end(line)].concat());
                    }
                    line + 1
                }
            };
        }
    }
}

/// Also rewrites the region's compute construct, which is among `placed`, in the procedure's names.
fn outline(region: &Region, name: &str, placed: &mut [Placed]) -> Refused<Outline> {
    let compute = placed.iter_mut().find_map(|placed| match &mut placed.construct {
        Construct::Compute(compute) => Some(compute),
        _ => None,
    });
    let outline = if region.syntax == Syntax::C { c::outline } else { fortran::outline };
    outline(region, name, compute.ok_or("it has no directive")?)
}

fn add_lines(text: &mut Vec<u8>, lines: &[String], file: &SourceFile) {
    lines.iter().for_each(|line| text.extend([line.as_bytes(), file.line_end(1)].concat()));
}
