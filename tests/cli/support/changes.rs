//! Programs that are annotated once, and then built with other flags or after an edit.

use super::{Project, Run};

/// The C around a test's own lines. `STEP(a)` is not a macro, but stands for a parallel loop over `a`.
pub fn c_program(items: &str, main: &str) -> Project {
    let head = "#include <math.h>\n#include <stdio.h>\n#include <stdlib.h>\n#ifndef N\n#define N 200\n#endif";
    let step = regex::Regex::new(r"STEP\(([^)]*)\)").unwrap();
    let source = format!("{head}\n{items}\nint main(int argc, char **argv) {{\n{main}\n}}\n");
    Project::new(&*step.replace_all(&source, "for (int i = 0; i < N; i++)\n    $1[i] = 0.9 * $1[i] + i + 1;"))
}

/// What is done to a program after genacc has seen it.
#[derive(Clone, Copy)]
pub enum Change<'a> {
    None,
    Flags(&'a str),
    Edit(&'a str, &'a str),
}

impl Project {
    /// Annotates, and makes the change. Returns what the serial program then prints, and the flags to build with.
    #[track_caller]
    fn changed<'a>(&self, change: Change<'a>) -> (Run, &'a str) {
        let (name, original) = self.main_file();
        let edited = |text: &str| match change {
            Change::Edit(old, new) => {
                assert!(text.contains(old));
                text.replacen(old, new, 1)
            }
            _ => text.to_owned(),
        };
        let flags = if let Change::Flags(flags) = change { flags } else { "" };
        self.write(&name, edited(&original.to_string()));
        let serial = self.run_on_host(flags, "");
        self.write(&name, &original);
        let annotated = self.annotate("--all-safe");
        self.genacc("strip .").succeeds();
        assert_eq!(self.read(&name), original);
        self.annotate("--all-safe");
        self.write(&name, edited(&annotated));
        (serial, flags)
    }

    /// After the change, kernels run and give the serial result. Returns the annotated source.
    #[track_caller]
    pub fn follows(&self, change: Change) -> String {
        let ((serial, flags), source) = (self.changed(change), self.main_file().1.to_string());
        let device = self.run_on_device(flags, "");
        assert!(
            !serial.stdout.is_empty() && device.agrees_with(&serial) && device.launches > 0,
            "{serial:?}\n{device:?}\n{source}"
        );
        source
    }

    /// After the change, the build for OpenACC or its run stops with a message that names genacc.
    #[track_caller]
    pub fn stops(&self, change: Change) {
        let (_, flags) = self.changed(change);
        let (name, source) = self.main_file();
        let compiler = if name.ends_with(".c") { "gcc *.c" } else { "gfortran main.*" };
        let line = format!("{compiler} -w -fopenacc -foffload=disable {flags} -o build/changed -lm && build/changed");
        let run = Run::of(self.command("sh", "-c").arg(line));
        let said = format!("{}{}", run.stdout, run.stderr);
        assert!(run.code != Some(0) && said.contains("genacc: annotate again"), "{run:?}\n{source}");
    }
}
