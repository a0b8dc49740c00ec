//! Mistakes and interrupts that must not cost the user a file, or leave one behind.

use std::fs::{self, File};

use crate::sandbox::{COPY, Sandbox, failed, fixture};

/// Checks that `gpu-hl run ARGS` fails for `cause`, and that no file in the folder changes. It
/// reads `a.npy` as `-`.
#[track_caller]
fn spares_all(sandbox: &Sandbox, args: &[&str], cause: &str) {
    let contents = || {
        Vec::from_iter(
            sandbox
                .names()
                .iter()
                .map(|name| sandbox.read(name.to_str().unwrap())),
        )
    };
    let before = contents();
    let mut command = sandbox.command(&[&["run"], args].concat());
    command.stdin(File::open(sandbox.path("a.npy")).unwrap());
    failed(command.output().unwrap(), 1, cause);
    assert_eq!(contents(), before);
}

#[test]
fn a_snippet_that_writes_nothing_spares_its_input() {
    let sandbox = Sandbox::new(&[&fixture("float32")]);
    for snippet in [
        "",
        "c[idx] == a[idx];",
        "float c = a[idx];",
        "// c[idx] = a[idx];",
    ] {
        spares_all(
            &sandbox,
            &[snippet, "a.npy", "-o", "a.npy"],
            "the output `c` is never written",
        );
    }
}

#[test]
fn the_snippets_file_is_not_replaced() {
    let sandbox = Sandbox::new(&[&fixture("float32")]);
    sandbox.write("copy", COPY);
    fs::hard_link(sandbox.path("copy"), sandbox.path("link.npy")).unwrap();
    for output in ["copy", "./copy", "link.npy"] {
        spares_all(
            &sandbox,
            &["-f", "copy", "a.npy", "-o", output],
            "the snippet's own file",
        );
    }
}

#[test]
fn no_other_format_is_written_or_replaced() {
    let sandbox = Sandbox::new(&[&fixture("float32")]);
    sandbox.write("table.csv", "1,2\n");
    for (output, format) in [
        ("table.csv", ".csv"),
        ("c.MAT", ".mat"),
        ("c.npz", ".npz"),
        ("c.npy.gz", ".gz"),
    ] {
        spares_all(
            &sandbox,
            &[COPY, "a.npy", "-o", output],
            &format!("its name says {format}"),
        );
    }
    sandbox.write("notes", "precious");
    spares_all(
        &sandbox,
        &[COPY, "a.npy", "-o", "notes"],
        "something other than a .npy array",
    );

    // A name that says no format is fine for a new file, an empty one, and an earlier result.
    sandbox.write("tmp.Xq3", "");
    for output in ["result", "result", "run.1", "tmp.Xq3", "c.NPY"] {
        sandbox.print(&["run", COPY, "a.npy", "-o", output]);
        assert_eq!(sandbox.read(output), fixture("float32"));
    }
}

#[test]
fn an_input_with_more_than_its_array_is_not_replaced() {
    let second = fixture("int8");
    let sandbox = Sandbox::new(&[
        &[fixture("float32"), second.clone()].concat(),
        &fixture("float32"),
    ]);
    let cause = format!("holds {} bytes besides the array", second.len());
    spares_all(&sandbox, &[COPY, "a.npy", "-o", "./a.npy"], &cause);
    spares_all(
        &sandbox,
        &["c[idx] = a[idx] + b[idx];", "b.npy", "a.npy", "-o", "a.npy"],
        &cause,
    );
    spares_all(&sandbox, &[COPY, "-", "-o", "a.npy"], &cause);

    let both = sandbox.read("a.npy");
    failed(
        sandbox.pipe(&["run", COPY, "-", "-o", "a.npy"], &both),
        1,
        &cause,
    );
    assert_eq!(sandbox.read("a.npy"), both);
}

#[test]
fn an_input_that_the_snippet_never_reads_is_not_replaced() {
    let sandbox = Sandbox::new(&[&fixture("float32"), &fixture("float32")]);
    spares_all(
        &sandbox,
        &["c[idx] *= 2;", "a.npy", "-o", "a.npy"],
        "the input `a`, which the snippet never reads",
    );
    spares_all(
        &sandbox,
        &[COPY, "a.npy", "b.npy", "-o", "b.npy"],
        "the input `b`, which the snippet never reads",
    );
    sandbox.print(&["run", COPY, "a.npy", "b.npy", "-o", "a.npy"]);
}

#[test]
fn a_profile_replaces_no_array() {
    let sandbox = Sandbox::new(&[&fixture("float32"), &fixture("int8")]);
    spares_all(
        &sandbox,
        &[COPY, "--profile", "a.npy", "b.npy", "-o", "c.npy"],
        "names an array",
    );
    fs::hard_link(sandbox.path("a.npy"), sandbox.path("link")).unwrap();
    for input in ["a.npy", "-"] {
        spares_all(
            &sandbox,
            &[COPY, input, "-o", "c.npy", "--profile", "link"],
            "cannot also take",
        );
    }
    sandbox.write("notes.txt", "precious");
    spares_all(
        &sandbox,
        &[COPY, "a.npy", "-o", "c.npy", "--profile", "notes.txt"],
        "replaces only a .json file",
    );
}

#[cfg(unix)]
mod signals {
    use std::io::{self, Write};
    use std::os::fd::OwnedFd;
    use std::os::unix::net::UnixStream;
    use std::os::unix::process::{CommandExt, ExitStatusExt};
    use std::process::ExitStatus;
    use std::time::{Duration, Instant};

    use super::*;
    use crate::npy::file;

    /// Sends `signal` to a command that has written its temporary file for `b.npy`, and not yet
    /// renamed it.
    ///
    /// `--profile` prints a table at that point, so a standard error that is full holds the command
    /// there.
    fn signal_before_the_rename(
        sandbox: &Sandbox,
        signal: i32,
        action: libc::sighandler_t,
    ) -> ExitStatus {
        let (mut stderr, mut messages) = UnixStream::pair().unwrap();
        stderr.set_nonblocking(true).unwrap();
        while stderr.write(&[b' '; 4096]).is_ok() {}
        while stderr.write(b" ").is_ok() {}
        stderr.set_nonblocking(false).unwrap();

        let mut command = sandbox.command(&[
            "run",
            COPY,
            "a.npy",
            "-o",
            "b.npy",
            "--profile",
            "trace.json",
        ]);
        command.stderr(OwnedFd::from(stderr));
        let set_action = move || {
            // SAFETY: the action is the default or to ignore, so no handler runs.
            unsafe { libc::signal(signal, action) };
            Ok(())
        };
        // SAFETY: `signal` may be called between a fork and an exec.
        unsafe { command.pre_exec(set_action) };
        let mut child = command.spawn().unwrap();
        // It holds the socket open.
        drop(command);

        let is_written = |name: &str| {
            fs::read(sandbox.path(name)).is_ok_and(|bytes| bytes == sandbox.read("a.npy"))
        };
        let is_result = |name: &str| name.starts_with(".gpu-hl-") && is_written(name);
        let deadline = Instant::now() + Duration::from_secs(60);
        while !sandbox
            .names()
            .iter()
            .any(|name| is_result(name.to_str().unwrap()))
        {
            assert!(Instant::now() < deadline, "no temporary file appeared");
            std::thread::sleep(Duration::from_millis(2));
        }
        // SAFETY: the child has not been waited for, so the number is still its own.
        assert_eq!(unsafe { libc::kill(child.id() as libc::pid_t, signal) }, 0);
        io::copy(&mut messages, &mut io::sink()).unwrap();
        child.wait().unwrap()
    }

    #[test]
    fn an_interrupt_leaves_the_old_file_and_no_temporary_one() {
        for signal in [libc::SIGINT, libc::SIGTERM, libc::SIGHUP] {
            let sandbox = Sandbox::new(&[&fixture("uint8"), b"precious"]);
            assert_eq!(
                signal_before_the_rename(&sandbox, signal, libc::SIG_DFL).signal(),
                Some(signal)
            );
            assert_eq!(sandbox.names(), ["a.npy", "b.npy", "trace.json"]);
            assert_eq!(sandbox.read("b.npy"), b"precious");
        }
    }

    #[test]
    fn an_ignored_signal_stays_ignored() {
        let sandbox = Sandbox::new(&[&fixture("uint8"), b"old"]);
        assert!(signal_before_the_rename(&sandbox, libc::SIGHUP, libc::SIG_IGN).success());
        assert_eq!(sandbox.read("b.npy"), fixture("uint8"));
    }

    #[test]
    fn a_limit_on_the_size_of_files_leaves_no_temporary_one() {
        let sandbox = Sandbox::new(&[&file("|u1", "5000,", &[1; 5000]), b"precious"]);
        let script = r#"ulimit -c 0; ulimit -f 1; exec "$0" run "$1" a.npy -o b.npy"#;
        let output = sandbox
            .launcher("sh", &["-c", script, env!("CARGO_BIN_EXE_gpu-hl"), COPY])
            .output()
            .unwrap();
        assert!(!output.status.success());
        assert_eq!(sandbox.names(), ["a.npy", "b.npy"]);
        assert_eq!(sandbox.read("b.npy"), b"precious");
    }
}
