//! `gpu-hl run`: the snippet, and the options that shape it.

use crate::npy::{file, floats, fortran_file};
use crate::sandbox::{COPY, Sandbox, fixture};

const ADD: &str = "c[idx] = a[idx] + b[idx];";

#[test]
fn a_matrix_is_mirrored() {
    let mirror = "CoordsNDFromIdx(idx,sSize) pos.s[1] = sSize.s[1]-1-pos.s[1]; \
                  int idd;IdxNDFromCoords(pos,sSize,idd) c[idd]=a[idx];";
    let sandbox = Sandbox::new(&[&fixture("uint8")]);
    assert_eq!(
        sandbox.run(&[mirror, "a.npy"]),
        file("|u1", "2, 3", &[3, 2, 1, 6, 5, 4])
    );
    assert_eq!(
        sandbox.run(&[mirror, "a.npy", "--order", "F"]),
        fortran_file("|u1", "2, 3", &[3, 6, 2, 5, 1, 4])
    );
}

#[test]
fn inputs_broadcast_and_promote() {
    let sandbox = Sandbox::new(&[&fixture("int16"), &fixture("no-axes")]);
    assert_eq!(
        sandbox.run(&[ADD, "a.npy", "b.npy"]),
        file("<f4", "2, 3", &floats(&[3.5, 4.5, 5.5, 6.5, 7.5, 8.5]))
    );
}

#[test]
fn order_decides_how_idx_runs_and_shapes_align() {
    let sandbox = Sandbox::new(&[&fixture("uint8"), &file("|u1", "3,", &[10, 20, 30])]);
    let (snippet, by_columns) = (
        "c[idx] = b[idx] + idx;",
        [ADD, "a.npy", "b.npy", "--order", "F"],
    );
    assert_eq!(
        sandbox.run(&[snippet, "a.npy", "b.npy"]),
        file("|u1", "2, 3", &[10, 21, 32, 13, 24, 35])
    );
    sandbox.refuses(
        &by_columns,
        1,
        "do not broadcast: `a` is [2, 3], `b` is [3]",
    );

    sandbox.write("b.npy", file("|u1", "2,", &[10, 20]));
    let result = sandbox.run(&[snippet, "a.npy", "b.npy", "--order", "F"]);
    assert_eq!(
        result,
        fortran_file("|u1", "2, 3", &[10, 21, 12, 23, 14, 25])
    );
}

#[test]
fn dtype_is_the_type_of_the_output_alone() {
    let sandbox = Sandbox::new(&[&fixture("int32")]);
    assert_eq!(
        sandbox.run(&[COPY, "a.npy", "--dtype", "float16"]),
        fixture("float16")
    );
    let halves = sandbox.run(&["c[idx] = a[idx] / 2;", "a.npy", "--dtype", "f32"]);
    assert_eq!(
        halves,
        file("<f4", "2, 3", &floats(&[0., 1., 1., 2., 2., 3.]))
    );
}

#[test]
fn complex_numbers_whole_and_interleaved() {
    let sandbox = Sandbox::new(&[&file("<c8", "2,", &floats(&[1., 2., 3., 4.]))]);
    let swapped = file("<c8", "2,", &floats(&[2., 1., 4., 3.]));
    assert_eq!(
        sandbox.run(&["c[idx].re = a[idx].im; c[idx].im = a[idx].re;", "a.npy"]),
        swapped
    );
    assert_eq!(
        sandbox.run(&[
            "c[2*idx] = a[2*idx+1]; c[2*idx+1] = a[2*idx];",
            "a.npy",
            "--interleaved"
        ]),
        swapped
    );
}

#[test]
fn line_endings_marks_and_comments_change_nothing() {
    let text = "#define SAME(x) \\\n  (x) // größe × 2\n/* 日本語 */\nc[idx] = SAME(a[idx]);\n";
    let windows = format!("\u{feff}{}", text.replace('\n', "\r\n"));
    let utf16 =
        |bytes: fn(u16) -> [u8; 2]| windows.encode_utf16().flat_map(bytes).collect::<Vec<_>>();
    let latin1 = b"// gr\xf6\xdfe\nc[idx] = a[idx];".to_vec();

    let sandbox = Sandbox::new(&[&fixture("float32")]);
    assert_eq!(sandbox.run(&[&windows, "a.npy"]), fixture("float32"));
    for bytes in [
        text.into(),
        windows.clone().into(),
        utf16(u16::to_le_bytes),
        utf16(u16::to_be_bytes),
        [utf16(u16::to_le_bytes), b"\n".to_vec()].concat(),
        latin1,
    ] {
        sandbox.write("copy.c", bytes);
        assert_eq!(sandbox.run(&["-f", "copy.c", "a.npy"]), fixture("float32"));
    }
}

#[test]
fn a_file_takes_two_inputs_and_names_the_snippet() {
    let sandbox = Sandbox::new(&[&fixture("uint8"), &fixture("bool")]);
    sandbox.write("add.c", ADD);
    assert_eq!(
        sandbox.run(&["a.npy", "-f", "add.c", "b.npy"]),
        file("|u1", "2, 3", &[2, 2, 4, 5, 5, 7])
    );
    sandbox.write("root.c", "float x = a[idx];\r\nc[idx] = sqr(x);\r\n");
    sandbox.refuses(
        &["-f", "root.c", "a.npy"],
        1,
        "root.c:2:10\n  |\n2 | c[idx] = sqr(x);\n  |          ^^^",
    );
}
