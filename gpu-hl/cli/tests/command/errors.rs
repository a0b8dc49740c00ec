//! Every failure names its cause, has the right status, and spares the output file.

use crate::sandbox::{COPY, Sandbox, failed, fixture};

fn sandbox() -> Sandbox {
    Sandbox::new(&[&fixture("float32"), &fixture("no-elements")])
}

#[test]
fn wrong_usage_has_status_2() {
    let sandbox = sandbox();
    sandbox.refuses(&[], 2, "a snippet and an input file are needed");
    sandbox.refuses(&[COPY], 2, "a snippet and an input file are needed");
    sandbox.refuses(&["a.npy", "b.npy"], 2, "the snippet is missing");
    sandbox.refuses(&["-f", "copy.c"], 2, "an input file is needed");
    sandbox.refuses(
        &["-f", "copy.c", COPY, "a.npy"],
        2,
        "-f takes the snippet's place",
    );
    sandbox.refuses(
        &[COPY, "a.npy", "a.npy", "a.npy"],
        2,
        "at most two input files",
    );
    sandbox.refuses(
        &[COPY, "a.npy", "--dtype", "float33"],
        2,
        "`float33` is no element type",
    );
    sandbox.refuses(&[COPY, "a.npy", "--order", "K"], 2, "--order");
    sandbox.refuses(&[COPY, "a.npy", "--fast"], 2, "--fast");
    failed(
        sandbox.command(&["run", COPY, "a.npy"]).output().unwrap(),
        2,
        "--output",
    );
    failed(sandbox.command(&["walk"]).output().unwrap(), 2, "walk");
}

#[test]
fn a_wrong_snippet() {
    let sandbox = sandbox();
    sandbox.refuses(&["c[idx] = a[idx] +;", "a.npy"], 1, "snippet:1:18");
    sandbox.refuses(&["c[idx] = a[idx] % 2;", "a.npy"], 1, "`%` needs integers");
    sandbox.refuses(
        &["c[idx] = b[idx];", "a.npy"],
        1,
        "give a second input file",
    );
    sandbox.write("copy.c", COPY);
    sandbox.refuses(&["copy.c", "a.npy"], 1, "use -f");
    for blank in ["", "\u{feff}\r\n"] {
        sandbox.write("blank.c", blank);
        sandbox.refuses(
            &["-f", "blank.c", "a.npy"],
            1,
            "cannot read `blank.c`: it is empty",
        );
    }
}

#[test]
fn a_snippet_over_the_limits() {
    let sandbox = sandbox();
    for (text, cause) in [
        (";".repeat((1 << 20) + 1), "1 MiB"),
        (" ".repeat(9 << 20), "1 MiB"),
        ("{".repeat(9999), "256"),
    ] {
        sandbox.write("large.c", text);
        sandbox.refuses(&["-f", "large.c", "a.npy"], 1, cause);
    }
}

#[test]
fn a_fault_in_the_kernel() {
    let sandbox = sandbox();
    sandbox.refuses(
        &["c[idx] = a[idx + 1];", "a.npy"],
        1,
        "index 6 is out of range for `a`, whose length is 6",
    );
    sandbox.refuses(&["c[idx] = N / idx;", "a.npy"], 1, "division by zero");
}

#[test]
fn wrong_inputs() {
    let sandbox = sandbox();
    sandbox.refuses(
        &[COPY, "a.npy", "absent.npy"],
        1,
        "cannot read `absent.npy`",
    );
    sandbox.refuses(&[COPY, "."], 1, "cannot read `.`");
    sandbox.refuses(&["-f", "absent.c", "a.npy"], 1, "cannot read `absent.c`");
    sandbox.refuses(&[COPY, "a.npy", "b.npy"], 1, "`a` is [2, 3], `b` is [0, 3]");
}

#[test]
fn a_type_that_the_format_lacks() {
    sandbox().refuses(
        &[COPY, "a.npy", "--dtype", "bfloat16"],
        1,
        "the .npy format has no bfloat16",
    );
}
