//! Runs the command in a folder of its own.

use std::ffi::OsString;
use std::fs;
use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::{Command, Output, Stdio};
use std::thread;

use tempfile::TempDir;

pub(crate) const COPY: &str = "c[idx] = a[idx];";

/// A file that NumPy wrote. Most hold `[[1, 2, 3], [4, 5, 6]]`; see `make.py`.
pub(crate) fn fixture(name: &str) -> Vec<u8> {
    fs::read(Path::new(env!("CARGO_MANIFEST_DIR")).join(format!("tests/fixtures/{name}.npy")))
        .unwrap()
}

pub(crate) struct Sandbox(TempDir);

impl Sandbox {
    /// The folder holds `inputs`, as `a.npy` and `b.npy`.
    pub(crate) fn new(inputs: &[&[u8]]) -> Self {
        let sandbox = Self(TempDir::new().unwrap());
        ["a.npy", "b.npy"]
            .iter()
            .zip(inputs)
            .for_each(|(name, bytes)| sandbox.write(name, bytes));
        sandbox
    }

    pub(crate) fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    pub(crate) fn write(&self, name: &str, bytes: impl AsRef<[u8]>) {
        fs::write(self.path(name), bytes).unwrap();
    }

    pub(crate) fn read(&self, name: &str) -> Vec<u8> {
        fs::read(self.path(name)).unwrap()
    }

    pub(crate) fn names(&self) -> Vec<OsString> {
        let mut names: Vec<_> = fs::read_dir(&self.0)
            .unwrap()
            .map(|entry| entry.unwrap().file_name())
            .collect();
        names.sort();
        names
    }

    /// The command, on what looks like a machine with no driver.
    pub(crate) fn command(&self, args: &[&str]) -> Command {
        self.launcher(env!("CARGO_BIN_EXE_gpu-hl"), args)
    }

    /// Another program, in the same surroundings.
    pub(crate) fn launcher(&self, program: &str, args: &[&str]) -> Command {
        let mut command = Command::new(program);
        command
            .args(args)
            .current_dir(&self.0)
            .env_remove("GPU_HL_DEVICE")
            .env("NO_COLOR", "1");
        command
            .env("GPU_HL_CACHE_DIR", self.path("cache"))
            .env_remove("GPU_HL_CACHE")
            .env_remove("GPU_HL_CACHE_LIMIT");
        command.env("GPU_HL_TUNING", self.path("tuning.txt"));
        for library in ["CUDA", "NVRTC", "OPENCL"] {
            command.env(
                format!("GPU_HL_{library}_LIBRARY"),
                self.path("no-such-library"),
            );
        }
        command
    }

    /// What a successful command prints.
    #[track_caller]
    pub(crate) fn print(&self, args: &[&str]) -> String {
        String::from_utf8(succeeded(self.command(args).output().unwrap())).unwrap()
    }

    /// The file that `gpu-hl run ARGS -o c.npy` writes.
    #[track_caller]
    pub(crate) fn run(&self, args: &[&str]) -> Vec<u8> {
        assert_eq!(self.print(&[&["run"], args, &["-o", "c.npy"]].concat()), "");
        self.read("c.npy")
    }

    /// Checks that `gpu-hl run ARGS -o c.npy` fails for `cause`, and leaves the folder as it was.
    #[track_caller]
    pub(crate) fn refuses(&self, args: &[&str], status: i32, cause: &str) {
        self.write("c.npy", "precious");
        let before = self.names();
        failed(
            self.command(&[&["run"], args, &["-o", "c.npy"]].concat())
                .output()
                .unwrap(),
            status,
            cause,
        );
        assert_eq!(
            (self.read("c.npy"), self.names()),
            (b"precious".to_vec(), before)
        );
    }

    pub(crate) fn pipe(&self, args: &[&str], input: &[u8]) -> Output {
        let mut command = self.command(args);
        let mut child = command
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .stderr(Stdio::piped())
            .spawn()
            .unwrap();
        let mut stdin = child.stdin.take().unwrap();
        thread::scope(|scope| {
            // A command that fails need not read it all.
            scope.spawn(move || _ = stdin.write_all(input));
            child.wait_with_output().unwrap()
        })
    }
}

/// Checks that all went well and quietly, and gives standard output.
#[track_caller]
pub(crate) fn succeeded(output: Output) -> Vec<u8> {
    assert_eq!(
        (
            output.status.code(),
            &*String::from_utf8_lossy(&output.stderr)
        ),
        (Some(0), "")
    );
    output.stdout
}

#[track_caller]
pub(crate) fn failed(output: Output, status: i32, cause: &str) {
    let message = String::from_utf8_lossy(&output.stderr);
    assert!(
        message.starts_with("error: ") && message.contains(cause),
        "expected {cause:?} in:\n{message}"
    );
    assert_eq!(
        (output.status.code(), output.stdout.len()),
        (Some(status), 0),
        "{message}"
    );
}
