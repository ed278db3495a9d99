//! The `calibrate` command.

use std::io::Write;
use std::process::ExitCode;

use super::args::CalibrateArgs;
use super::print;
use crate::calibrate::{Benchmarks, Results, fit};
use crate::cost::{CLANG_MACHINE, DEFAULT_MACHINE, Machine, Source, Toolchain};
use crate::source::{Error, Result, check_untouched, shell};

pub fn run(args: &CalibrateArgs) -> Result<ExitCode> {
    let base = args.base.as_deref().map(Machine::load).transpose()?;
    let results = match &args.read {
        Some(folder) => Results::read(folder)?,
        None => {
            let benchmarks = Benchmarks::build(&args.cc, &args.cflags, &args.offload_arch)?;
            if !benchmarks.has_device {
                anstream::eprintln!(
                    "note: `{}` cannot compile for NVIDIA GPUs, so only the host is measured",
                    args.cc.display()
                );
            }
            if let Some(folder) = &args.stage {
                benchmarks.stage(folder)?;
                let (script, folder) = (shell::shown([folder.join("run.sh")]), shell::shown([folder]));
                anstream::eprintln!("run {script} on the node to measure, then `genacc calibrate --read {folder}`");
                return Ok(ExitCode::SUCCESS);
            }
            anstream::eprintln!("running the benchmarks, which takes about a minute with a GPU");
            benchmarks.measure()?
        }
    };
    let usual = if results.toolchain == Toolchain::Clang { CLANG_MACHINE } else { DEFAULT_MACHINE };
    let base = base.map_or_else(|| Machine::load(usual.as_ref()), Ok)?;
    let machine = fit(&results, &base, &args.name);
    for (path, lack) in [
        ("compiler.launch_s", "no GPU was measured"),
        ("device.idle_w", "the GPU's energy counter (NVML) was not read"),
        ("host.active_w", "the host's energy counter (RAPL) was not read"),
    ] {
        if machine.sources.get(path) != Some(&Source::Measured) {
            anstream::eprintln!("note: {lack}, so those parameters are {}'s", base.name);
        }
    }
    anstream::eprintln!("{} of {} parameters were measured", machine.measured_count(), machine.sources.len());
    let json = machine.to_json();
    let Some(path) = &args.out else { return print(|out| out.write_all(json.as_bytes())) };
    let unwritable =
        |error| Error::new(format!("cannot write it: {error}"), "save the machine file from standard output");
    let written = check_untouched(path)
        .and_then(|()| std::fs::write(path, &json).map_err(|error| unwritable(error).in_file(path)));
    if written.is_err() {
        // The measurement is not lost.
        print(|out| out.write_all(json.as_bytes()))?;
    }
    written.map(|()| ExitCode::SUCCESS)
}
