//! MPI: only halos cross the link, and a buffer is left alone while a message is on its way.

use crate::support::{MEMORY, Project, Run, repository_text};

const RANKS: u64 = 3;
const SIZE: u64 = 48;
const ROW_BYTES: u64 = 8 * SIZE;

/// Ports a program, checks it on several ranks, and returns the bytes that all of them move in a step.
#[track_caller]
fn bytes_a_step(name: &str, source: &str) -> u64 {
    bytes_a_step_with("", name, source)
}

#[track_caller]
fn bytes_a_step_with(options: &str, name: &str, source: &str) -> u64 {
    let project = Project::of(name, source);
    let compiler = if name.ends_with(".c") { "mpicc" } else { "mpif90 -fallow-argument-mismatch" };
    // For rows this short, one transfer of the whole field would be the faster plan.
    let planned_size = if name.ends_with(".c") { "-DN=8192 -DSTEPS=2000" } else { "-DSTEPS=2000" };
    let bytes = |steps: u64, checks: &str| {
        let build = format!("{compiler} -DN={SIZE} -DSTEPS={steps} {name}");
        let args = format!(
            "--all-safe {options} {planned_size} --build '{build}' --run 'mpiexec -n {RANKS} ./a.out' --timeout 100"
        );
        let result = project.verify_by(checks, &args).passes_by(&Vec::from_iter(checks.split(',')));
        assert!(result.json["compared"].to_string().contains("rank-2.stdout"));
        result.json["checks"][MEMORY]["bytes"].as_u64().unwrap()
    };
    (bytes(4, "memory,order") - bytes(2, "memory")) / 2
}

/// What the ranks send and receive across some cuts.
fn halo_bytes(cuts: u64) -> u64 {
    cuts * 4 * ROW_BYTES
}

#[track_caller]
fn replaced(text: &str, from: &str, to: &str) -> String {
    assert!(text.contains(from), "{from}");
    text.replace(from, to)
}

fn plate_with(exchange: &str) -> String {
    let text = repository_text("corpus/mpi/plate.c");
    let (start, end) = (text.find("    MPI_Request requests").unwrap(), text.find("}\n\nint main").unwrap());
    let neighbours =
        "int up = rank > 0 ? rank - 1 : MPI_PROC_NULL, down = rank < ranks - 1 ? rank + 1 : MPI_PROC_NULL;";
    format!("{}{neighbours}\n{exchange}\n{}", &text[..start], &text[end..])
}

#[test]
fn rows_that_arrive_in_place_move_alone() {
    assert!(bytes_a_step("main.c", &repository_text("corpus/mpi/plate.c")) <= 2 * halo_bytes(RANKS - 1));
}

#[test]
fn a_blocking_exchange_moves_its_rows() {
    let source = plate_with(
        "MPI_Sendrecv(u + N, N, MPI_DOUBLE, up, 0, u + (rows + 1) * N, N, MPI_DOUBLE, down, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
        MPI_Sendrecv(&u[rows * N], N * sizeof *u, MPI_BYTE, down, 1, u, N, MPI_DOUBLE, up, 1, MPI_COMM_WORLD, MPI_STATUS_IGNORE);",
    );
    assert!(bytes_a_step("main.c", &source) <= 2 * halo_bytes(RANKS));
}

#[test]
fn a_message_from_nobody_may_lie_past_its_array() {
    bytes_a_step(
        "main.c",
        &plate_with(
            "MPI_Sendrecv(u + N, N, MPI_DOUBLE, up, 0, u + (rows + 1 + (down < 0)) * N, N, MPI_DOUBLE, down, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);",
        ),
    );
}

#[test]
fn a_derived_datatype_may_touch_all_of_its_array() {
    let source = plate_with(
        "MPI_Datatype column;
        MPI_Type_vector(rows, 1, N, MPI_DOUBLE, &column);
        MPI_Type_commit(&column);
        MPI_Sendrecv(u + N + 1, 1, column, up, 0, u + 2 * N - 1, 1, column, down, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
        MPI_Type_free(&column);",
    );
    assert!(bytes_a_step("main.c", &source) >= SIZE * SIZE * 8);
}

#[test]
fn packed_halos_move_alone_in_each_binding() {
    let source = repository_text("corpus/mpi/channel.F90");
    let header = replaced(&source, "  use mpi\n  implicit none\n", "  implicit none\n  include 'mpif.h'\n");
    let mut modern = replaced(&source, "use mpi\n", "use mpi_f08\n");
    modern = replaced(&modern, ", requests(4)\n", "\n  type(MPI_Request) :: requests(4)\n");
    modern = replaced(&modern, "  integer, parameter :: real_type", "  type(MPI_Datatype), parameter :: real_type");
    for source in [source, header, modern.replace(", error)", ")")] {
        assert!(bytes_a_step("main.F90", &source) <= 2 * halo_bytes(RANKS), "{source}");
    }
}

#[test]
fn a_receive_holds_its_buffer_unless_a_wait_surely_ends_it() {
    let post = |slot: &str| format!("MPI_Irecv(u, N, MPI_DOUBLE, up, 0, MPI_COMM_WORLD, &r[{slot}]);\n");
    let wait = |slot: &str| format!("MPI_Wait(&r[{slot}], MPI_STATUS_IGNORE);\n");
    let wait_all = |count: &str| format!("MPI_Waitall({count}, r, MPI_STATUSES_IGNORE);\n");
    let when = |test: &str, code: String| format!("if ({test})\n{code}");
    for (exchange, is_ended) in [
        (post("1") + &wait("1"), true),
        (post("1") + &wait("0"), false),
        (post("1") + &wait_all("2"), true),
        (post("2") + &wait_all("2"), false),
        (when("up >= 0", post("0")) + &when("up >= 0", wait("0")), true),
        (when("up >= 0", post("0")) + &when("down >= 0", wait("0")), false),
        (when("up >= 0", post("0")) + "up = down;\n" + &when("up >= 0", wait("0")), false),
        (when("up >= 0", post("k++")) + &when("k > 0", wait_all("k")), true),
        (when("up >= 0", post("k++")) + &when("down >= 0", "k--;\n".into()) + &wait_all("k"), false),
        (post("0") + "r[1] = r[0];\n" + &post("0") + &wait("0") + &wait("1"), false),
        (post("0") + "if (down < 0) return;\n" + &wait("0"), false),
        (post("0") + "MPI_Test(&r[0], &k, MPI_STATUS_IGNORE);\n", false),
        (post("0") + "MPI_Ibarrier(MPI_COMM_WORLD, &r[1]);\n" + &wait_all("2"), false),
    ] {
        let project = Project::new(plate_with(&format!("static MPI_Request r[4];\nint k = 0;\n{exchange}")));
        let report = project.genacc_quoted("explain --all-safe --no-hints --format json --build 'mpicc main.c'").json();
        let mut reasons = report["loops"].as_array().unwrap().iter().flat_map(|own| own["reasons"].as_array().unwrap());
        assert_eq!(!reasons.any(|reason| reason["code"] == "threads"), is_ended, "{exchange}");
    }
}

#[test]
fn a_wrong_result_on_a_later_rank_is_found() {
    let project = Project::new(repository_text("corpus/mpi/plate.c").replace("own, total);", "own, 0.0);"));
    let build = format!("--build 'mpicc -DN={SIZE} -DSTEPS=3 main.c'");
    project.genacc_quoted(&format!("annotate --all-safe -DN=8192 {build}")).succeeds();
    let text = project.text("main.c");
    project.write("main.c", replaced(&text, "update device(u[0:N])", "update device(u[0:1])"));
    project.verify_by("memory", &format!("{build} --run 'mpiexec -n 2 ./a.out'")).fails(MEMORY, "differs on line");
}

#[test]
fn a_procedure_in_c_is_found_from_a_scope_that_uses_mpi() {
    let main = "program p\n  use mpi\n  real(8) :: a(9)\n  call fill(a)\n  print *, a\nend\n";
    let project = Project::of("main.f90", main).with("fill.c", "void fill_(double *a) { a[0] = 1; }\n");
    assert_eq!(project.explain_json("")["whole_program"], true);
}

#[test]
fn implicit_variables_are_not_taken_for_the_librarys() {
    for (opening, is_known) in [("use mpi", true), ("include 'mpif.h'", true), ("use other", false)] {
        let source =
            format!("program p\n{opening}\nreal a(9)\ndo i = 1, 9\na(i) = i\nend do\ncall mpi_finalize(ierr)\nend\n");
        assert_eq!(Project::of("main.f90", source).explain("--all-safe").loops[0].parallel, is_known, "{opening}");
    }
}

#[test]
fn a_component_sends_its_message_alone_whatever_its_bounds() {
    let source = "module halo
  use mpi
  implicit none
  type link
    real(8), allocatable :: outgoing(:), incoming(:)
  end type
  type(link) :: ring
  integer :: rank, ranks, error
contains
  subroutine gather(u, buffer)
    real(8) :: u(:, :), buffer(:)
    integer :: i
    do i = 1, size(u, 2)
      buffer(i) = u(2, i)
    end do
  end
  subroutine swap(outgoing, incoming, count)
    real(8) :: outgoing(:), incoming(:)
    integer :: count, request
    call mpi_irecv(incoming, count, mpi_double_precision, mpi_any_source, 1, mpi_comm_world, request, error)
    call mpi_send(outgoing, count, mpi_double_precision, mod(rank + 1, ranks), 1, mpi_comm_world, error)
    call mpi_wait(request, mpi_status_ignore, error)
  end
end
program main
  use halo
  implicit none
  real(8), allocatable :: u(:, :)
  integer :: i, j, step, width
  call mpi_init(error)
  call mpi_comm_rank(mpi_comm_world, rank, error)
  call mpi_comm_size(mpi_comm_world, ranks, error)
  width = N + command_argument_count()
  allocate(u(width, width))
  if (ranks > 1) allocate(ring%outgoing(-ranks:40 * width), ring%incoming(width))
  u = rank
  do step = 1, STEPS
    call gather(u, ring%outgoing)
    call swap(ring%outgoing, ring%incoming, width)
    do j = 1, width
      do i = 1, width
        u(i, j) = sqrt(u(i, j) + ring%incoming(j) + j)
      end do
    end do
  end do
  print *, sum(u)
  call mpi_finalize(error)
end
";
    let source = format!("#ifndef N\n#define N 4000\n#endif\n{source}");
    assert!(bytes_a_step("main.F90", &source) <= halo_bytes(RANKS));
}

#[test]
fn a_library_for_gpus_gets_the_devices_rows() {
    let blocking = "int error = 0;
        error = MPI_Sendrecv(u + N, N, MPI_DOUBLE, up, 0, &u[(rows + 1) * N], N, MPI_DOUBLE, down, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);";
    for source in [repository_text("corpus/mpi/plate.c"), plate_with(blocking)] {
        assert!(bytes_a_step_with("--gpu-aware-mpi", "main.c", &source) < ROW_BYTES, "{source}");
    }
    let mut source = repository_text("corpus/mpi/channel.F90");
    source = source
        .lines()
        .filter(|line| !line.contains("call mpi_i") || line.contains("init"))
        .collect::<Vec<_>>()
        .join("\n");
    let exchange = |way: &str, back: &str| {
        format!("call mpi_sendrecv(to_{way}, ny, real_type, {way}, 0, from_{back}(1), ny, real_type, {back}, 0, MPI_COMM_WORLD, &
            MPI_STATUS_IGNORE, error)\n")
    };
    source = replaced(
        &source,
        ", to_west(:), to_east(:), from_west(:), from_east(:)",
        "\nreal(8), dimension(ny) :: to_west, to_east, from_west, from_east",
    );
    source = replaced(&source, ", to_west(ny), to_east(ny), from_west(ny), from_east(ny)", "");
    let both = exchange("west", "east") + &exchange("east", "west");
    source = replaced(&source, "call mpi_waitall(4, requests, MPI_STATUSES_IGNORE, error)", &both);
    assert!(bytes_a_step_with("--gpu-aware-mpi", "main.F90", &source) < ROW_BYTES);
}

#[test]
fn messages_stay_with_the_host_where_it_touches_their_array() {
    let receive = "MPI_Request r;\nMPI_Irecv(u, N, MPI_DOUBLE, up, 0, MPI_COMM_WORLD, &r);\n";
    let send = |count: &str| format!("MPI_Send(u + rows * N, {count}, MPI_DOUBLE, down, 0, MPI_COMM_WORLD);\n");
    let wait = "MPI_Wait(&r, MPI_STATUS_IGNORE);";
    for between in [send("N") + "u[N + 1] += 1;\n", send("N - (u[N] < -1)")] {
        let source = plate_with(&format!("{receive}{between}{wait}"));
        assert!(bytes_a_step_with("--gpu-aware-mpi", "main.c", &source) > ROW_BYTES, "{source}");
    }
}

#[test]
fn each_rank_takes_a_device_by_its_number_on_the_node() {
    let two_devices = "#include <stdio.h>
        int __wrap_acc_get_num_devices(int type) { return 2; }
        void __wrap_acc_set_device_num(int number, int type) { fprintf(stderr, \"device %d\\n\", number); }
        int __wrap_acc_get_num_devices_h_(int *type) { return 2; }
        void __wrap_acc_set_device_num_h_(int *number, int *type) { __wrap_acc_set_device_num(*number, *type); }";
    let wraps = ["acc_get_num_devices", "acc_set_device_num"].map(|name| format!("-Wl,--wrap={name},--wrap={name}_h_"));
    for (name, compiler) in [("plate.c", "mpicc"), ("channel.F90", "mpif90 -fallow-argument-mismatch")] {
        let source = repository_text(&format!("corpus/mpi/{name}"));
        let (project, build) = (Project::of(name, &source), format!("-w -DN={SIZE} -DSTEPS=2 {name}"));
        project.genacc_quoted(&format!("annotate --all-safe --build '{compiler} {build}'")).succeeds();
        project.write("devices.c", two_devices);
        let script = format!(
            "{compiler} {build} && {compiler} {build} -fopenacc -foffload=disable devices.c {}",
            wraps.join(" ")
        );
        Run::of(project.command("sh", "-c").arg(script)).succeeds();
        let launch = || project.command("mpiexec", "-n 3 ./a.out");
        let messages = Run::of(launch().env_remove("ACC_DEVICE_NUM")).succeeds().stderr;
        assert_eq!(["device 0", "device 1"].map(|line| messages.matches(line).count()), [2, 1], "{name}");
        assert!(!Run::of(launch().env("ACC_DEVICE_NUM", "0")).succeeds().stderr.contains("device"));
        project.genacc(&format!("strip {name}")).succeeds();
        assert_eq!(project.text(name), source);
    }
}
