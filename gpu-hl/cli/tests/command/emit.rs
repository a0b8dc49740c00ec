//! `gpu-hl emit`.

use gpu_hl::{DType, Language, Order, Snippet};

use crate::sandbox::{COPY, Sandbox, failed, succeeded};

#[test]
fn no_target_needs_a_device() {
    for (target, marks) in [
        ("cuda", ["__global__ void", "float"]),
        (
            "opencl",
            ["__kernel __attribute__((reqd_work_group_size", "float"],
        ),
        ("il", ["il_cs_2_0\n", "uav_raw_store"]),
    ] {
        let sandbox = Sandbox::new(&[]);
        let output = sandbox
            .command(&["emit", COPY, "--target", target])
            .env("GPU_HL_DEVICE", target)
            .output();
        let source = String::from_utf8(succeeded(output.unwrap())).unwrap();
        assert!(
            marks.iter().all(|mark| source.contains(mark)) && !source.contains("#include"),
            "{source}"
        );
    }
}

#[test]
fn it_prints_what_the_library_generates() {
    let text = "c[2 * idx] = a[2 * idx + 1] * b[2 * idx] * sSize.s[2];";
    let builder = Snippet::builder(text)
        .name("scale.c")
        .order(Order::ColumnMajor)
        .interleaved(true);
    let snippet = builder.input("a").input("b").output("c").build().unwrap();
    let expected = snippet
        .source(Language::OpenCl, &[DType::ComplexF64; 3], 3)
        .unwrap();

    let sandbox = Sandbox::new(&[]);
    sandbox.write("scale.c", text);
    let args =
        "emit -f scale.c --target opencl --dtype complex128 --order F --interleaved --rank 3";
    assert_eq!(
        sandbox.print(&args.split(' ').collect::<Vec<_>>()),
        expected
    );
}

#[test]
fn fast_math_changes_the_source() {
    let text = "c[idx] = a[idx] * a[idx] + 1;";
    let snippet = Snippet::builder(text).fast_math(true).unary().unwrap();
    let expected = snippet
        .source(Language::OpenCl, &[DType::F32; 2], 2)
        .unwrap();

    let sandbox = Sandbox::new(&[]);
    assert_eq!(
        sandbox.print(&["emit", text, "--target", "opencl", "--fast-math"]),
        expected
    );
    assert_ne!(
        sandbox.print(&["emit", text, "--target", "opencl"]),
        expected
    );
}

#[test]
fn every_type_has_its_own_source() {
    let sandbox = Sandbox::new(&[]);
    let emit = |dtype: &DType| {
        sandbox.print(&[
            "emit",
            "c[idx] = a[idx] / b[idx];",
            "--target",
            "cuda",
            "--dtype",
            &dtype.to_string(),
        ])
    };
    assert_eq!(
        DType::ALL
            .iter()
            .map(emit)
            .collect::<std::collections::HashSet<_>>()
            .len(),
        DType::ALL.len()
    );
}

#[test]
fn errors() {
    let emit = |args: &[&str]| {
        Sandbox::new(&[])
            .command(&[&["emit"], args].concat())
            .output()
            .unwrap()
    };
    failed(
        emit(&["c[idx] = b[idx] + q;", "--target", "cuda"]),
        1,
        "unknown name `q`",
    );
    failed(
        emit(&["c[idx] = a[idx] % 2;", "--target", "cuda"]),
        1,
        "`%` needs integers",
    );
    failed(
        emit(&["c[idx] = sSize.s[0];", "--target", "cuda", "--rank", "9"]),
        1,
        "up to 8 axes",
    );
    failed(emit(&[COPY]), 2, "--target");
    failed(emit(&[COPY, "--target", "metal"]), 2, "metal");
    failed(emit(&["--target", "cuda"]), 2, "SNIPPET");
    failed(
        emit(&[COPY, "-f", "copy.c", "--target", "cuda"]),
        2,
        "--file",
    );
}
