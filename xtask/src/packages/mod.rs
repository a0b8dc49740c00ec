//! `packages`: tries the last commit as a stranger would, from crates outside the checkout.

mod stranger;

use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};
use xshell::{Shell, cmd};

use self::stranger::{Origin, Stranger, Tools};
use crate::{setup, soft_cal, workspace};

/// Each package that is published.
const PACKAGES: [&str; 10] = [
    "gpu-hl",
    "gpu-hl-backend",
    "gpu-hl-cal-sys",
    "gpu-hl-cli",
    "gpu-hl-compiler",
    "gpu-hl-cuda-sys",
    "gpu-hl-macros",
    "gpu-hl-opencl-sys",
    "gpu-hl-sys-build",
    "gpu-hl-sys-support",
];

pub(crate) fn run(shell: &Shell) -> Result<()> {
    ensure!(
        cmd!(shell, "git status --porcelain").read()?.is_empty(),
        "commit first: a dependency by git sees only what is committed"
    );
    let folder = shell.create_temp_dir()?;
    let (url, commit) = (
        format!("file://{}", workspace::root().display()),
        cmd!(shell, "git rev-parse HEAD").read()?,
    );
    let git = Origin::Git {
        url: &url,
        commit: &commit,
    };
    let packaged = Origin::Unpacked(package(shell, folder.path())?);
    let cal = soft_cal::build(shell)?;

    for tools in [Tools::All, Tools::NoHeaders, Tools::NoLibclang] {
        let stranger = Stranger::new(folder.path(), tools, setup::environment(), &cal)?;
        for origin in [&git, &packaged] {
            stranger.runs_the_quickstart(origin)?;
            stranger.uses_each_sys_crate(origin)?;
        }
        stranger.installs_the_command(&url, &commit)?;
    }
    println!("All packages work.");
    Ok(())
}

/// Packs every package, unpacks them under `folder`, and gives the folder that holds them.
fn package(shell: &Shell, folder: &Path) -> Result<PathBuf> {
    let cargo = workspace::cargo();
    let target = folder.join("packing");
    let unpacked = folder.join("unpacked");
    let packages = PACKAGES.map(|package| format!("--package={package}"));
    cmd!(
        shell,
        "{cargo} package --quiet --locked --no-verify --target-dir {target} {packages...}"
    )
    .run()?;
    for package in PACKAGES {
        let archive = target.join(format!(
            "package/{package}-{}.crate",
            env!("CARGO_PKG_VERSION")
        ));
        let contents = shell.create_dir(unpacked.join(package))?;
        cmd!(
            shell,
            "tar -xzf {archive} --strip-components 1 -C {contents}"
        )
        .quiet()
        .run()?;
        for file in ["LICENSE-APACHE", "LICENSE-MIT"] {
            ensure!(
                shell.read_file(contents.join(file))? == shell.read_file(file)?,
                "{package} has another {file}"
            );
        }
    }
    Ok(unpacked)
}
