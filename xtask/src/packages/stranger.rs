//! Someone with an empty folder, and more or fewer of the tools that bindgen needs.

use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};
use xshell::{Shell, cmd};

use super::PACKAGES;
use crate::workspace;

/// Where a crate gets the packages from.
pub(super) enum Origin<'a> {
    Git {
        url: &'a str,
        commit: &'a str,
    },
    /// A folder with the output of `cargo package`, which stands in for the registry.
    Unpacked(PathBuf),
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Tools {
    All,
    NoHeaders,
    NoLibclang,
}

/// A -sys crate's package, its module with `BINDINGS_SOURCE`, and a call that needs no GPU.
const SYS_CRATES: [(&str, &str, &str); 3] = [
    (
        "gpu-hl-cuda-sys",
        "cuda_sys::nvrtc",
        "let (mut major, mut minor) = (0, 0); Nvrtc::load()?.nvrtcVersion(&mut major, &mut minor)?; major",
    ),
    (
        "gpu-hl-opencl-sys",
        "opencl_sys",
        "let mut count = 0; OpenCl::load()?.clGetPlatformIDs(0, std::ptr::null_mut(), &mut count)?; count",
    ),
    (
        "gpu-hl-cal-sys",
        "cal_sys",
        "let (cal, mut count) = (Runtime::load()?, 0); cal.calInit()?; cal.calDeviceGetCount(&mut count)?; count",
    ),
];

pub(super) struct Stranger {
    shell: Shell,
    tools: Tools,
}

impl Stranger {
    pub(super) fn new(
        folder: &Path,
        tools: Tools,
        installed: Vec<(&str, PathBuf)>,
        cal: &Path,
    ) -> Result<Self> {
        let shell = Shell::new()?;
        shell.change_dir(folder);
        installed
            .into_iter()
            .for_each(|(name, value)| shell.set_var(name, value));
        shell.set_var("GPU_HL_CAL_DIR", cal);
        shell.set_var("GPU_HL_CACHE", "off");
        // One folder for all builds saves compiling the same dependencies many times.
        shell.set_var("CARGO_TARGET_DIR", folder.join("target"));
        let hidden: &[&str] = match tools {
            Tools::All => &[],
            Tools::NoHeaders => &[
                "GPU_HL_CUDA_INCLUDE_DIR",
                "GPU_HL_NCCL_INCLUDE_DIR",
                "GPU_HL_OPENCL_INCLUDE_DIR",
            ],
            Tools::NoLibclang => &["LIBCLANG_PATH"],
        };
        let empty = shell.create_dir("empty")?;
        hidden.iter().for_each(|name| shell.set_var(name, &empty));
        Ok(Self { shell, tools })
    }

    pub(super) fn runs_the_quickstart(&self, origin: &Origin<'_>) -> Result<()> {
        let source = self
            .shell
            .read_file(workspace::root().join("gpu-hl/examples/quickstart.rs"))?;
        let output = self.run(origin, "gpu-hl", "anyhow = '1'", &source)?;
        ensure!(
            output.matches("\nok: ").count() == 3,
            "the quickstart printed:\n{output}"
        );
        Ok(())
    }

    pub(super) fn uses_each_sys_crate(&self, origin: &Origin<'_>) -> Result<()> {
        for (package, module, call) in SYS_CRATES {
            let source = format!(
                "use {module}::*;
                 fn main() -> Result<(), Box<dyn std::error::Error>> {{
                     assert!(unsafe {{ {call} }} > 0);
                     Ok(print!(\"{{BINDINGS_SOURCE:?}}\"))
                 }}"
            );
            // cal-sys brings its own headers.
            let has_all = self.tools == Tools::All
                || (self.tools == Tools::NoHeaders && package == "gpu-hl-cal-sys");
            let used = self.run(origin, package, "", &source)?;
            let expected = if has_all { "Headers" } else { "Snapshot" };
            ensure!(
                used == expected,
                "the bindings of {package} are from {used}, not {expected}"
            );
        }
        Ok(())
    }

    pub(super) fn installs_the_command(&self, url: &str, commit: &str) -> Result<()> {
        let shell = &self.shell;
        let cargo = workspace::cargo();
        eprintln!("{:?}: cargo install", self.tools);
        cmd!(shell, "{cargo} install --quiet --force --debug --root installed --git {url} --rev {commit} gpu-hl-cli")
            .quiet()
            .run()?;

        let command = shell.current_dir().join("installed/bin/gpu-hl");
        let input = workspace::root().join("gpu-hl/cli/tests/fixtures/int8.npy");
        let snippet = "c[idx] = a[idx] * a[idx];";
        let output = cmd!(shell, "{command} run {snippet} {input} -o -")
            .output()?
            .stdout;
        ensure!(
            output.ends_with(&[1, 4, 9, 16, 25, 36]),
            "the installed command gave {output:?}"
        );
        Ok(())
    }

    /// Makes a crate that depends on `package` and `others`, and gives what it prints.
    fn run(
        &self,
        origin: &Origin<'_>,
        package: &str,
        others: &str,
        source: &str,
    ) -> Result<String> {
        let shell = &self.shell;
        let cargo = workspace::cargo();
        let (kind, dependency) = match origin {
            Origin::Git { url, commit } => {
                ("git", format!("{{ git = {url:?}, rev = {commit:?} }}"))
            }
            Origin::Unpacked(folder) => {
                let patches = PACKAGES.map(|package| {
                    format!("{package} = {{ path = {:?} }}\n", folder.join(package))
                });
                (
                    "packaged",
                    format!(
                        "'{}'\n[patch.crates-io]\n{}",
                        env!("CARGO_PKG_VERSION"),
                        patches.concat()
                    ),
                )
            }
        };
        let name = format!("uses-{kind}-{package}");
        eprintln!("{:?}: {name}", self.tools);
        let _within = shell.push_dir(shell.create_dir(&name)?);
        let head = format!(
            "[workspace]\n[package]\nname = '{name}'\nedition = '2024'\n[profile.dev]\ndebug = false"
        );
        shell.write_file(
            "Cargo.toml",
            format!("{head}\n[dependencies]\n{others}\n{package} = {dependency}\n"),
        )?;
        shell.write_file("src/main.rs", source)?;
        Ok(cmd!(shell, "{cargo} run --quiet").read()?)
    }
}
