//! What NumPy writes is read, and what is written is what NumPy would write.

use crate::npy::{file, floats, fortran_file, with_header};
use crate::sandbox::{COPY, Sandbox, failed, fixture};

const TYPES: &str = "int8 uint8 int16 uint16 int32 uint32 int64 uint64 float16 float32 float64 complex64 complex128";

#[track_caller]
fn copy(input: &[u8]) -> Vec<u8> {
    Sandbox::new(&[input]).run(&[COPY, "a.npy"])
}

/// The same bytes are refused from a file and from a pipe.
#[track_caller]
fn refused(input: &[u8], cause: &str) {
    let sandbox = Sandbox::new(&[input]);
    sandbox.refuses(
        &[COPY, "a.npy"],
        1,
        &format!("cannot read `a.npy`: {cause}"),
    );
    failed(
        sandbox.pipe(&["run", COPY, "-", "-o", "-"], input),
        1,
        cause,
    );
}

#[test]
fn every_type_in_either_byte_order_and_layout() {
    for dtype in TYPES.split(' ') {
        assert_eq!(copy(&fixture(dtype)), fixture(dtype), "{dtype}");
        assert_eq!(
            copy(&fixture(&format!("{dtype}-big-fortran"))),
            fixture(dtype),
            "{dtype}"
        );
    }
}

#[test]
fn every_version() {
    assert_eq!(copy(&fixture("version-2")), fixture("float32"));
    assert_eq!(copy(&fixture("version-3")), fixture("float32"));
}

#[test]
fn headers_from_python_2_and_other_writers() {
    for header in [
        "{u'descr': u'|u1', u'fortran_order': False, u'shape': (2L, 3L), }",
        r#"{"shape":(2,3,),"fortran_order":False,"descr":"<u1"}"#,
    ] {
        assert_eq!(
            copy(&with_header(header, &[1, 2, 3, 4, 5, 6])),
            fixture("uint8"),
            "{header}"
        );
    }
}

#[test]
fn bool_is_uint8() {
    assert_eq!(copy(&fixture("bool")), file("|u1", "3,", &[1, 0, 1]));
    assert_eq!(
        copy(&file("|b1", "2,", &[255, 0])),
        file("|u1", "2,", &[1, 0])
    );
}

#[test]
fn no_axes_and_no_elements() {
    let vast_and_empty = file("<f4", "4294967296, 0, 4294967296", &[]);
    for input in [fixture("no-axes"), fixture("no-elements"), vast_and_empty] {
        assert_eq!(copy(&input), input);
        let sandbox = Sandbox::new(&[&input]);
        assert_eq!(
            sandbox.run(&["c[idx] = a[idx] * sSize.s[0];", "a.npy", "--order", "F"]),
            input
        );
    }
}

#[test]
fn more_axes_than_a_snippet_can_see() {
    let shape = ["2"; 10].join(", ");
    let stored = |place: fn(u16) -> u16| {
        (0..1024)
            .flat_map(|i| place(i).to_le_bytes())
            .collect::<Vec<_>>()
    };
    let sandbox = Sandbox::new(&[&fortran_file(
        "<u2",
        &shape,
        &stored(|i| i.reverse_bits() >> 6),
    )]);
    assert_eq!(
        sandbox.run(&[COPY, "a.npy"]),
        file("<u2", &shape, &stored(|i| i))
    );
    sandbox.refuses(&["c[idx] = sSize.s[0];", "a.npy"], 1, "up to 8 axes");
}

#[test]
fn layout_never_changes_a_result() {
    let snippet = "CoordsNDFromIdx(idx, sSize) c[(idx + 1) % N] = a[N - 1 - idx] + 10 * b[idx / 2] + 100 * pos[1];";
    let (plain, other) = (fixture("int32"), fixture("int32-big-fortran"));
    for order in ["C", "F"] {
        let run = |a: &[u8], b: &[u8]| {
            Sandbox::new(&[a, b]).run(&[snippet, "a.npy", "b.npy", "--order", order])
        };
        let expected = run(&plain, &plain);
        for (a, b) in [(&plain, &other), (&other, &plain), (&other, &other)] {
            assert_eq!(run(a, b), expected, "{order}");
        }
    }
}

#[test]
fn a_file_of_several_pieces() {
    let values = || (0..(1 << 17) + 3).map(|i: u64| i.wrapping_mul(0x9e37_79b9_7f4a_7c15));
    let shape = format!("{},", values().count());
    let big = file(
        ">u8",
        &shape,
        &values().flat_map(u64::to_be_bytes).collect::<Vec<_>>(),
    );
    assert!(
        copy(&big)
            == file(
                "<u8",
                &shape,
                &values().flat_map(u64::to_le_bytes).collect::<Vec<_>>()
            )
    );
    refused(&big[..big.len() - 1], "it is truncated");
}

#[test]
fn what_follows_the_array_is_ignored() {
    assert_eq!(
        copy(&[fixture("float32"), fixture("int8")].concat()),
        fixture("float32")
    );
}

#[test]
fn short_and_long_names_of_types() {
    let sandbox = Sandbox::new(&[]);
    let data = Vec::from_iter(1..=16);
    let copy = |descr: &str, len: usize| {
        sandbox.write("a.npy", file(descr, &format!("{len},"), &data));
        sandbox.run(&[COPY, "a.npy"])
    };
    let long = format!("<i{}", size_of::<std::ffi::c_long>());
    let names = [
        ("|i1", "b <b int8"),
        ("|u1", "B |B uint8"),
        ("<i2", "<h short"),
        ("<u2", "H"),
        ("<i4", "<i =i int32"),
        ("<u4", "<I"),
        ("<i8", "<q"),
        ("<u8", "Q"),
        (&long, "<l"),
        ("<f2", "<e half"),
        ("<f4", "<f f float32"),
        ("<f8", "<d double float"),
        ("<c8", "<F"),
        ("<c16", "D complex128"),
    ];
    for (code, names) in names {
        let len = data.len() / code[2..].parse::<usize>().unwrap();
        for name in names.split(' ') {
            assert_eq!(
                copy(name, len),
                file(code, &format!("{len},"), &data),
                "{name}"
            );
        }
    }
    assert_eq!(copy(">f", 1), file("<f4", "1,", &[4, 3, 2, 1]));
    assert_eq!(copy("bool", 2), file("|u1", "2,", &[1, 1]));
    refused(&file("<g", "1,", &data), "it holds long doubles");
    refused(&file("c", "1,", &data), "it holds strings");
}

#[test]
fn types_that_are_not_numbers_are_named() {
    refused(&fixture("object"), "it holds Python objects");
    refused(&fixture("string"), "it holds strings");
    refused(&fixture("datetime"), "it holds datetimes");
    refused(&fixture("structured"), "it holds a structured type");
    refused(&file("<f16", "1,", &[0; 16]), "it holds long doubles");
    refused(&file("<f3", "1,", &[0; 3]), "its type `<f3` is unknown");
}

#[test]
fn damaged_files_are_refused() {
    refused(b"", "it is empty");
    refused(b"1,2,3\n4,5,6\n", "it is not a .npy file");
    refused(b"PK\x03\x04\x14\0\0\0", "it is a zip archive");
    refused(b"\x93NUMPY\x04\x00\0\0", "it has version 4.0");
    let whole = fixture("float32");
    for length in [3, 7, 9, 60, 127, 128, whole.len() - 1] {
        refused(&whole[..length], "it is truncated");
    }
    refused(
        &with_header("{'descr': '<f4', 'shape': ()}", &[0; 4]),
        "its header has no `fortran_order`",
    );
    for shape in ["-1,", "1.5,", "18446744073709551616,", &"(".repeat(50_000)] {
        refused(&file("<f4", shape, &[0; 4]), "its header is malformed");
    }
    refused(&file("<f4", &"1,".repeat(65), &[0; 4]), "it has 65 axes");
}

#[test]
fn a_size_that_wraps_is_not_taken_for_zero() {
    refused(
        &file("|u1", "4294967296, 4294967296", &[]),
        "its shape [4294967296, 4294967296] is too large",
    );
    refused(
        &file("<f4", "4611686018427387904,", &[]),
        "its shape [4611686018427387904] is too large",
    );
}

#[test]
fn a_header_that_claims_a_petabyte_is_refused_at_once() {
    let claim = file("<f4", "281474976710656,", &floats(&[1.0]));
    let sandbox = Sandbox::new(&[&fixture("float32"), &claim]);
    // The device is absent, so this cause is found before anything is allocated.
    let args = [COPY, "a.npy", "b.npy", "--device", "cuda"];
    sandbox.refuses(&args, 1, "takes 1125899906842624 bytes, and it has 4");
    // A pipe has no length to compare with.
    failed(
        sandbox.pipe(&["run", COPY, "-", "-o", "-"], &claim),
        1,
        "1125899906842624 bytes were asked for",
    );
    refused(
        b"\x93NUMPY\x02\x00\xff\xff\xff\xff",
        "its header claims 4294967295 bytes",
    );
}
