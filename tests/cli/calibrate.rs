//! `calibrate`, and the machine files that it and others write.

use serde_json::Value;

use crate::support::{Project, Run, SMOOTHING, repository_text};

fn stored(name: &str) -> String {
    repository_text(&format!("tests/stored/{name}"))
}

fn fitted(results: &str, options: &str) -> Run {
    Project::of("results.txt", results).genacc(&format!("calibrate --read . {options}"))
}

#[test]
fn the_built_in_h200_is_what_its_results_give() {
    let machine = fitted(&stored("h200/results.txt"), "--base h200-gcc").json();
    let built_in = Project::empty().genacc("machines h200-gcc").json();
    for group in ["host", "device", "link", "compiler", "sources"] {
        assert_eq!(machine[group], built_in[group], "{group}");
    }
    assert_eq!(machine["sources"]["device.flop_j"], "measured");
    assert_eq!(machine["sources"]["host.active_w"], "assumed");
}

#[test]
fn a_rate_is_net_of_the_launch_and_an_energy_of_the_idle_power() {
    let results = "host.flop 2e-10 1\nruntime.launch 1e-4 1\ndevice.rest 1 1 1 0 100\n\
        device.operation_chain 1e-9 1e6 1e9 0 110\ndevice.flop 2e-13 1e9 5e12 0 310\n";
    let machine = fitted(results, "").json();
    assert_eq!(machine["host"]["flops_per_s"], 5e9);
    assert_eq!(machine["device"]["flops_per_s"], 1e13);
    assert_eq!(machine["device"]["flop_j"], 4e-11);
}

#[test]
fn what_was_measured_on_the_base_is_assumed_here() {
    let run = fitted("host.flop 2e-10 1\r\n", "--base h200-gcc");
    assert!(run.stderr.contains("no GPU was measured"), "{run:?}");
    let machine = run.json();
    let measured = machine["sources"].as_object().unwrap().iter().filter(|entry| entry.1 == "measured");
    assert_eq!(measured.map(|entry| entry.0).collect::<Vec<_>>(), ["host.flops_per_s"]);
}

#[test]
fn bad_results_are_refused() {
    for (results, cause) in [
        ("", "the host's results are missing"),
        ("host.flop 1e-9\nhost.integer fast\n", "results.txt:2"),
        ("host.flop nan\n", "no benchmark's result"),
    ] {
        fitted(results, "").refuses(cause);
    }
}

#[test]
fn absurd_results_still_give_a_file_that_loads() {
    for number in ["0", "1e-300", "1e300", "1"] {
        let names = stored("h200/results.txt");
        let line = |line: &str| format!("{} {}\n", line.split(' ').next().unwrap(), [number; 5].join(" "));
        let results = names.lines().map(line).collect::<String>() + "host.flop 1e-9\n";
        let project = Project::new(SMOOTHING).with("machine.json", fitted(&results, "").succeeds().stdout);
        assert!(project.explain("--machine machine.json").estimate.serial_s > 0.0);
    }
}

#[test]
fn staged_benchmarks_run_elsewhere_and_are_read_back() {
    let project = Project::new(SMOOTHING);
    project.genacc("calibrate --stage node").succeeds();
    assert!(project.path("node/device").is_file() && project.path("node/lib/libgomp.so.1").is_file());
    project.genacc("calibrate --read node").refuses("no results");
    Run::of(project.command("sh", "node/run.sh").env("GENACC_CALIBRATE_EFFORT", "0.01")).succeeds();
    project.genacc("calibrate --read node --name mine --out mine.json").succeeds();
    let machine = project.genacc("machines mine.json").json();
    assert_eq!(machine["name"], "mine");
    assert_eq!(machine["sources"]["host.memory_bytes_per_s"], "measured");
}

#[test]
fn a_stage_never_overwrites_other_files() {
    let project = Project::of("node/host.c", "mine");
    project.genacc("calibrate --stage node").refuses("not an empty folder");
    assert_eq!(project.text("node/host.c"), "mine");
}

/// The package's counter wraps at 4 J. Its memory takes a quarter more; its cores and the platform are not added.
#[test]
fn the_meter_reads_rapl_and_nvml() {
    let nvml = "
        int nvmlInit_v2(void) { return 0; }
        int nvmlDeviceGetHandleByPciBusId_v2(const char *bus, void **card) { return 0; }
        unsigned long long millijoules = 1;
        int nvmlDeviceGetTotalEnergyConsumption(void *card, unsigned long long *out) { *out = millijoules; return 0; }";
    let main = r#"#include "meter.h"
        extern unsigned long long millijoules;
        static void set(const char *counter, double joules) {
            FILE *file = fopen(counter, "w");
            fprintf(file, "%.0f", 1e6 * joules);
            fclose(file);
        }
        static void spend(double joules) {
            static double total;
            total += joules;
            set("intel-rapl:0/energy_uj", total - 4 * (int)(total / 4));
            set("intel-rapl:0:0/energy_uj", total / 2);
            set("intel-rapl:0:1/energy_uj", total / 4);
            set("intel-rapl:1/energy_uj", total * 3);
            millijoules += 6000 * joules;
        }
        int main(void) {
            open_card("0");
            spend(3);
            double host = host_joules(), device = device_joules();
            spend(2);
            printf("%.3f %.3f", host_joules() - host, device_joules() - device);
        }"#;
    let project = Project::new(main)
        .with("nvml.c", nvml)
        .with("intel-rapl:0/name", "package-0\n")
        .with("intel-rapl:0:0/name", "core\n")
        .with("intel-rapl:0:1/name", "dram\n")
        .with("intel-rapl:1/name", "psys\n")
        .with("intel-rapl:0/max_energy_range_uj", "4000000")
        .with("meter.h", repository_text("src/calibrate/benchmarks/meter.h"));
    for args in ["-shared -fPIC nvml.c -o libnvidia-ml.so.1", "-w main.c -L. -l:libnvidia-ml.so.1 -ldl -o main"] {
        Run::of(&mut project.command("gcc", args)).succeeds();
    }
    let mut main = project.command(project.path("main"), "");
    assert_eq!(Run::of(main.env("LD_LIBRARY_PATH", ".").env("GENACC_POWERCAP", ".")).succeeds().stdout, "2.500 12.000");
}

#[test]
fn a_file_with_only_the_required_parameters_keeps_each_of_them() {
    let text = stored("machine-format-1.json");
    let (old, project) =
        (serde_json::from_str::<Value>(&text).unwrap(), Project::new(SMOOTHING).with("old.json", &text));
    let new = project.genacc("machines old.json").json();
    for group in ["host", "device", "link", "compiler"] {
        for (name, value) in old[group].as_object().unwrap() {
            assert_eq!(new[group][name].as_f64(), value.as_f64(), "{group}.{name}");
        }
    }
    assert!(project.annotate("--machine old.json").contains("acc parallel"));
}

#[test]
fn only_a_calibrated_machine_claims_measurements() {
    for name in ["h100-gcc", "a100-gcc", "rtx4090-gcc", "epyc9654"] {
        let machine = Project::empty().genacc(&format!("machines {name}")).json();
        assert!(machine["sources"].as_object().unwrap().values().all(|source| source != "measured"));
        assert_eq!(machine["sources"]["device.memory_bytes_per_s"], "data-sheet");
    }
}
