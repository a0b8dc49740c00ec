//! Where the result goes.

use crate::npy::file;
use crate::sandbox::{COPY, Sandbox, failed, fixture, succeeded};

#[test]
fn a_longer_file_is_replaced_and_nothing_is_left_beside_it() {
    let sandbox = Sandbox::new(&[&fixture("uint8")]);
    sandbox.write("c.npy", [7; 1000]);
    assert_eq!(sandbox.run(&[COPY, "a.npy"]), fixture("uint8"));
    assert_eq!(sandbox.names(), ["a.npy", "c.npy"]);
}

#[test]
fn the_output_may_be_an_input() {
    let sandbox = Sandbox::new(&[&fixture("uint8")]);
    sandbox.print(&["run", "c[idx] = a[N - 1 - idx];", "a.npy", "-o", "a.npy"]);
    assert_eq!(
        sandbox.read("a.npy"),
        file("|u1", "2, 3", &[6, 5, 4, 3, 2, 1])
    );
}

#[test]
fn a_failure_makes_no_file() {
    let sandbox = Sandbox::new(&[&fixture("uint8")]);
    for (snippet, output, cause) in [
        ("c[idx] = a[N];", "c.npy", "out of range"),
        ("c[idx] = a[N];", "-", "out of range"),
        (COPY, "absent/c.npy", "cannot write `absent/c.npy`"),
        (COPY, "absent/", "folder"),
        (COPY, ".", "folder"),
    ] {
        failed(
            sandbox
                .command(&["run", snippet, "a.npy", "-o", output])
                .output()
                .unwrap(),
            1,
            cause,
        );
        assert_eq!(sandbox.names(), ["a.npy"]);
    }
}

#[test]
fn standard_input_and_output() {
    let both = [fixture("uint8-big-fortran"), fixture("bool")].concat();
    let output = Sandbox::new(&[]).pipe(
        &["run", "c[idx] = a[idx] * b[idx];", "-", "-", "-o", "-"],
        &both,
    );
    assert_eq!(succeeded(output), file("|u1", "2, 3", &[1, 0, 3, 4, 0, 6]));
}

#[cfg(unix)]
mod unix {
    use std::fs::{self, Permissions};
    use std::os::unix::fs::{PermissionsExt, symlink};

    use super::*;

    #[test]
    fn a_link_and_permissions_are_kept() {
        let sandbox = Sandbox::new(&[&fixture("uint8"), b"old"]);
        fs::set_permissions(sandbox.path("b.npy"), Permissions::from_mode(0o640)).unwrap();
        symlink("b.npy", sandbox.path("c.npy")).unwrap();
        sandbox.run(&[COPY, "a.npy"]);
        assert!(sandbox.path("c.npy").is_symlink());
        assert_eq!(sandbox.read("b.npy"), fixture("uint8"));
        assert_eq!(
            sandbox
                .path("b.npy")
                .metadata()
                .unwrap()
                .permissions()
                .mode()
                & 0o777,
            0o640
        );
    }

    #[test]
    fn a_new_file_has_the_usual_permissions() {
        let sandbox = Sandbox::new(&[&fixture("uint8")]);
        sandbox.run(&[COPY, "a.npy"]);
        let permissions = |name| sandbox.path(name).metadata().unwrap().permissions();
        assert_eq!(permissions("c.npy"), permissions("a.npy"));
    }

    #[test]
    fn a_named_pipe_is_written_and_not_replaced() {
        let sandbox = Sandbox::new(&[&fixture("uint8")]);
        succeeded(sandbox.launcher("mkfifo", &["c.npy"]).output().unwrap());
        let pipe = sandbox.path("c.npy");
        let reader = std::thread::spawn(|| fs::read(pipe).unwrap());
        sandbox.print(&["run", COPY, "a.npy", "-o", "c.npy"]);
        assert!(!sandbox.path("c.npy").is_file());
        assert_eq!(reader.join().unwrap(), fixture("uint8"));
    }

    #[test]
    fn a_write_that_fails_halfway_spares_the_old_file() {
        let sandbox = Sandbox::new(&[&file("|u1", "5000,", &[1; 5000]), b"precious"]);
        // With the signal ignored, a limit on the size of files acts as a full disk does.
        let script = r#"trap '' XFSZ; ulimit -f 1; exec "$0" run "$1" a.npy -o b.npy"#;
        let output = sandbox
            .launcher("sh", &["-c", script, env!("CARGO_BIN_EXE_gpu-hl"), COPY])
            .output()
            .unwrap();
        failed(output, 1, "cannot write `b.npy`");
        assert_eq!(sandbox.read("b.npy"), b"precious");
        assert_eq!(sandbox.names(), ["a.npy", "b.npy"]);
    }
}

#[test]
fn a_profile_has_the_launch_and_replaces_no_other_file() {
    let sandbox = Sandbox::new(&[&fixture("uint8")]);
    let output = sandbox
        .command(&[
            "run",
            COPY,
            "a.npy",
            "-o",
            "c.npy",
            "--profile",
            "trace.json",
        ])
        .output()
        .unwrap();
    let table = String::from_utf8_lossy(&output.stderr);
    assert!(output.status.success() && table.contains("GB/s"), "{table}");
    let events: Vec<serde_json::Value> =
        serde_json::from_slice(&sandbox.read("trace.json")).unwrap();
    assert_eq!(
        events
            .iter()
            .filter(|event| event["cat"] == "launch")
            .count(),
        1
    );

    for (path, cause) in [
        ("a.npy", "cannot also take"),
        ("./c.npy", "cannot also take"),
        ("absent/t.json", "cannot write"),
    ] {
        failed(
            sandbox
                .command(&["run", COPY, "a.npy", "-o", "c.npy", "--profile", path])
                .output()
                .unwrap(),
            1,
            cause,
        );
        assert_eq!(
            [sandbox.read("a.npy"), sandbox.read("c.npy")],
            [fixture("uint8"), fixture("uint8")]
        );
    }
}
