//! Machines on which restructuring pays for programs that are small enough to run in a test.

use serde_json::Value;

/// The default machine with a host a million times slower, slow single threads and no start-up, as JSON.
pub fn eager_machine() -> String {
    let mut machine: Value = serde_json::from_str(include_str!("../../../cost-models/h100-gcc.json")).unwrap();
    let scale = |value: &mut Value, factor: f64| *value = (value.as_f64().unwrap() * factor).into();
    for (name, value) in machine["host"].as_object_mut().unwrap() {
        match name {
            _ if name.ends_with("_per_s") => scale(value, 1e-6),
            _ if name.ends_with("_s") => scale(value, 1e6),
            _ => {}
        }
    }
    for name in ["load_latency_s", "operation_latency_s", "cache_latency_s"] {
        scale(&mut machine["device"][name], 1e4);
    }
    machine["name"] = "eager".into();
    machine["compiler"]["start_up_s"] = 1e-6.into();
    machine.to_string()
}

/// A machine on which scalars beat atomic updates even in short loops.
pub fn slow_atomics() -> String {
    let mut machine: Value = serde_json::from_str(&eager_machine()).unwrap();
    for group in machine.as_object_mut().unwrap().values_mut().filter_map(Value::as_object_mut) {
        let times = group.iter_mut().filter(|(name, value)| name.ends_with("atomic_s") && value.is_number());
        times.for_each(|(_, value)| *value = 1e-3.into());
    }
    machine.to_string()
}

/// A machine on which fewer kernels pay even in a tiny program.
pub fn slow_launches() -> String {
    let mut machine: Value = serde_json::from_str(&eager_machine()).unwrap();
    machine["compiler"]["launch_s"] = 0.05.into();
    machine.to_string()
}
