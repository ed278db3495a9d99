//! The lines for MPI: a GPU for each rank, and the device's addresses for messages.

use super::construct::{Construct, Data, DataKind, Item};
use super::placement::{Pending, Placer, Rank};
use super::syntax::Syntax;
use super::words::{Line, between};
use crate::front::Family;
use crate::ir::{Point, StmtId};
use crate::plan::Plan;
use crate::source::C_CLOSING;
use crate::target::Spreading;

/// Where Open MPI, MPICH and Slurm put a rank's number on its node. They need no call of MPI, which may itself start a device.
const LOCAL_RANK: [&str; 3] = ["OMPI_COMM_WORLD_LOCAL_RANK", "MPI_LOCALRANKID", "SLURM_LOCALID"];

impl Placer<'_> {
    /// Fortran can hide a call of the runtime from a serial build only with the preprocessor.
    pub fn choice_of_device(&self, plan: &Plan) -> Option<StmtId> {
        plan.choice_of_device.filter(|&stmt| {
            matches!(self.dialect.target().spreading, Spreading::Gangs | Spreading::Teams)
                && self.preprocessed.contains(&self.program.stmts[stmt].span.file)
        })
    }

    pub(super) fn direct_messages(&self, plan: &Plan) -> Vec<Pending> {
        let mut pending = Vec::new();
        for call in plan.direct_messages.chunk_by(|a, b| a.0 == b.0) {
            let (stmt, mut items) = (call[0].0, Vec::new());
            items.extend(
                call.iter().map(|&(_, var)| (DataKind::UseDevice, Item::whole(self.program.vars[var].name.clone()))),
            );
            items.dedup();
            let data = Data { items, if_present: true, condition: Vec::new() };
            if self.syntax_at(stmt) != Syntax::C {
                pending.push((Point::After(stmt), Rank::EndOfKernel, Construct::EndData(data.clone())));
            }
            pending.push((Point::Before(stmt), Rank::Loop, Construct::Data(data)));
        }
        pending
    }
}

/// The user's own choice in the environment comes first.
pub fn choice_of_device(syntax: Syntax, family: Family) -> Vec<Line> {
    let own_choice = if family == Family::OpenAcc { "ACC_DEVICE_NUM" } else { "OMP_DEFAULT_DEVICE" };
    let lines = if syntax == Syntax::C { in_c(family, own_choice) } else { in_fortran(family, own_choice) };
    let words = |(at, text): (usize, &String)| {
        let indent = if at == 0 || at + 1 == lines.len() { "" } else { "    " };
        format!("{indent}{text}").split('|').map(String::from).collect()
    };
    between(&format!("#ifdef {}", family.macro_name()), lines.iter().enumerate().map(words).collect(), C_CLOSING)
}

/// A line may break at each `|`.
fn in_c(family: Family, own_choice: &str) -> Vec<String> {
    let (count, set) = match family {
        Family::OpenAcc => (
            "acc_get_num_devices(acc_get_device_type())",
            "acc_set_device_num(atoi(genacc_rank) % genacc_gpus,|acc_get_device_type())",
        ),
        _ => ("omp_get_num_devices()", "omp_set_default_device(atoi(genacc_rank) % genacc_gpus)"),
    };
    let [first, others @ ..] = LOCAL_RANK;
    let mut lines = vec![
        "{".into(),
        "extern char *getenv(const char *);".into(),
        "extern int atoi(const char *);".into(),
        format!("const char *genacc_rank = getenv(\"{first}\");"),
    ];
    lines.extend(others.map(|name| format!("if (!genacc_rank)|genacc_rank = getenv(\"{name}\");")));
    lines.push(format!("int genacc_gpus = {count};"));
    lines.push(format!("if (genacc_rank && genacc_gpus > 1 &&|!getenv(\"{own_choice}\")) {{"));
    lines.extend([format!("    {set};"), "}".into()]);
    lines.push("}".into());
    lines
}

/// Each statement names genacc, as its mark demands.
fn in_fortran(family: Family, own_choice: &str) -> Vec<String> {
    let (import, count, set) = match family {
        Family::OpenAcc => (
            "openacc, only:|genacc_count => acc_get_num_devices,|genacc_set => acc_set_device_num,|genacc_type => acc_get_device_type",
            "genacc_count(genacc_type())",
            ",|genacc_type()",
        ),
        _ => (
            "omp_lib, only:|genacc_count => omp_get_num_devices,|genacc_set => omp_set_default_device",
            "genacc_count()",
            "",
        ),
    };
    let get = |name: &str| format!("call get_environment_variable('{name}',|genacc_text)");
    let mut lines = vec![
        "genacc_gpu: block".into(),
        format!("use {import}"),
        "character(16) :: genacc_text".into(),
        "integer :: genacc_rank,|genacc_gpus, genacc_error".into(),
        format!("genacc_gpus = {count}"),
        get(own_choice),
        "if (genacc_text /= '') genacc_gpus = 1".into(),
    ];
    lines.extend(LOCAL_RANK.map(|name| format!("if (genacc_text == '')|{}", get(name))));
    lines.push("read (genacc_text, *, iostat=genacc_error)|genacc_rank".into());
    let number = "genacc_rank -|genacc_rank/genacc_gpus*genacc_gpus";
    lines.push(format!("if (genacc_error == 0 .and. genacc_gpus > 1)|call genacc_set({number}{set})"));
    lines.push("end block genacc_gpu".into());
    lines
}
