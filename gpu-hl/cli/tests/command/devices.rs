//! `gpu-hl devices`, and choosing a device.

use serde_json::Value;

use crate::sandbox::{COPY, Sandbox, failed, fixture, succeeded};

#[test]
fn the_list_has_the_host_and_why_the_rest_are_absent() {
    let text = Sandbox::new(&[]).print(&["devices"]);
    for part in [
        "host      host\n",
        "compute units: ",
        "features: F64 ",
        "cuda      absent: ",
        "opencl    absent: ",
        "no-such-library",
    ] {
        assert!(text.contains(part), "expected {part:?} in:\n{text}");
    }
    assert!(text.ends_with("default   host\n"), "{text}");
}

#[test]
fn json_has_the_same() {
    let survey: Value =
        serde_json::from_str(&Sandbox::new(&[]).print(&["devices", "--json"])).unwrap();
    let [host] = &survey["devices"].as_array().unwrap()[..] else {
        panic!("{survey:#}")
    };
    assert_eq!(
        [&host["selector"], &host["backend"], &survey["default"]],
        ["host"; 3]
    );
    assert!(
        host["features"].as_array().unwrap().contains(&"F64".into())
            && host["pci"].is_null()
            && host["error"].is_null(),
        "{host:#}"
    );
    for number in [
        "compute_units",
        "total_memory",
        "max_allocation",
        "subgroup_width",
        "max_group_size",
        "free_memory",
        "max_shared_bytes",
    ] {
        assert!(host[number].as_u64() > Some(0), "{number} in {host:#}");
    }
    for backend in ["cuda", "opencl"] {
        let absent = survey["absent"]
            .as_array()
            .unwrap()
            .iter()
            .find(|absent| absent["backend"] == backend)
            .unwrap();
        assert!(
            absent["reason"]
                .as_str()
                .unwrap()
                .contains("no-such-library"),
            "{absent:#}"
        );
    }
}

#[test]
fn a_named_device_never_falls_back() {
    let sandbox = Sandbox::new(&[&fixture("uint8")]);
    sandbox.refuses(
        &[COPY, "a.npy", "--device", "cuda"],
        1,
        "CUDA is not available",
    );
    sandbox.refuses(
        &[COPY, "a.npy", "--device", "opencl:radeon"],
        1,
        "OpenCL is not available",
    );
    sandbox.refuses(
        &[COPY, "a.npy", "--device", "host:1"],
        1,
        "there is only host",
    );
    sandbox.refuses(
        &[COPY, "a.npy", "--device", "abacus"],
        1,
        "`abacus` selects no device",
    );
}

#[test]
fn the_option_overrides_the_variable() {
    let sandbox = Sandbox::new(&[&fixture("uint8")]);
    let with_variable = |args: &[&str]| {
        sandbox
            .command(args)
            .env("GPU_HL_DEVICE", "cuda")
            .output()
            .unwrap()
    };
    failed(
        with_variable(&["run", COPY, "a.npy", "-o", "-"]),
        1,
        "GPU_HL_DEVICE",
    );
    assert_eq!(
        succeeded(with_variable(&[
            "run", COPY, "a.npy", "-o", "-", "--device", "host"
        ])),
        fixture("uint8")
    );
    let survey: Value =
        serde_json::from_slice(&succeeded(with_variable(&["devices", "--json"]))).unwrap();
    assert!(
        survey["default"].is_null()
            && survey["default_error"]
                .as_str()
                .unwrap()
                .contains("GPU_HL_DEVICE")
    );
}
