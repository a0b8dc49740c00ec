//! `bench --builds`: times what users wait for, which is the first build of a program and its
//! rebuild after an edit.
//!
//! The programs are built in turn as the `main.rs` of one crate in a temporary folder. So none of
//! the workspace's profiles, features or finished artifacts apply, and the first build leaves the
//! dependencies ready for the rebuilds.

use std::fs;
use std::path::Path;
use std::time::{Duration, Instant};

use anyhow::{Context, Result};
use xshell::{Cmd, Shell, TempDir, cmd};

use crate::{setup, workspace};

const ONE_KERNEL: &str = include_str!("../../bench/builds/one_kernel.rs");
const ONE_SORT: &str = include_str!("../../bench/builds/one_sort.rs");
const EVERY_PRIMITIVE: &str = include_str!("../../bench/builds/every_primitive.rs");

/// Measures the library in `checkout`, and prints each figure as soon as it is known.
pub(crate) fn run(checkout: &Path, rebuilds: u32) -> Result<()> {
    let user = UserCrate::new(checkout)?;

    let quickstart = fs::read_to_string(checkout.join("gpu-hl/examples/quickstart.rs"))?;
    let first = user.build(&quickstart)?;
    println!(
        "First build of the quickstart: {:.1} s, and {:.1} s of processor time",
        first.wall.as_secs_f64(),
        first.processor.as_secs_f64()
    );

    println!("Processor time of a rebuild, the least of {rebuilds}:");
    let one_kernel = user.fastest_rebuild(ONE_KERNEL, rebuilds)?;
    println!("  one kernel: {one_kernel:.2} s");

    let one_sort = user.fastest_rebuild(ONE_SORT, rebuilds)?;
    let added = one_sort - one_kernel;
    println!("  one kernel and one sort_pairs: {one_sort:.2} s, which is {added:.2} s more");

    let every = user.fastest_rebuild(EVERY_PRIMITIVE, rebuilds)?;
    let ratio = every / one_kernel;
    println!(
        "  every primitive on three types: {every:.2} s, which is {ratio:.1} times one kernel"
    );
    Ok(())
}

/// A crate outside the checkout that depends on `gpu-hl` with its default features.
struct UserCrate {
    shell: Shell,
    folder: TempDir,
}

struct BuildTime {
    wall: Duration,
    processor: Duration,
}

impl UserCrate {
    /// Makes the crate and downloads its dependencies, so that no build waits for the network.
    fn new(checkout: &Path) -> Result<Self> {
        let library = std::path::absolute(checkout.join("gpu-hl"))?;
        let shell = Shell::new()?;
        let folder = shell.create_temp_dir()?;
        shell.change_dir(folder.path());

        // With the checkout's lock file, every run builds the same versions of the dependencies.
        fs::copy(
            checkout.join("Cargo.lock"),
            folder.path().join("Cargo.lock"),
        )
        .with_context(|| format!("{} is not a checkout of gpu-hl", checkout.display()))?;
        let manifest = format!(
            "[workspace]\n\
             [package]\n\
             name = 'user'\n\
             edition = '2024'\n\
             [dependencies]\n\
             anyhow = '1'\n\
             gpu-hl = {{ path = {library:?} }}\n"
        );
        shell.write_file("Cargo.toml", manifest)?;
        shell.write_file("src/main.rs", "")?;

        let user = Self { shell, folder };
        user.cargo().arg("fetch").run()?;
        Ok(user)
    }

    /// Cargo, without the settings that would let it reuse work from elsewhere.
    fn cargo(&self) -> Cmd<'_> {
        let cargo = workspace::cargo();
        cmd!(self.shell, "{cargo} --quiet")
            .envs(setup::environment())
            .env("CARGO_TARGET_DIR", self.folder.path().join("target"))
            .env("CARGO_INCREMENTAL", "0")
            // An empty value also turns off a wrapper, such as sccache, in Cargo's configuration.
            .env("RUSTC_WRAPPER", "")
            .quiet()
    }

    /// Replaces the program by `source`, and builds it.
    fn build(&self, source: &str) -> Result<BuildTime> {
        self.shell.write_file("src/main.rs", source)?;
        let processor_before = processor_time_of_children()?;
        let start = Instant::now();
        self.cargo()
            .args(["build", "--release", "--offline", "--jobs=2"])
            .run()?;
        Ok(BuildTime {
            wall: start.elapsed(),
            processor: processor_time_of_children()? - processor_before,
        })
    }

    /// The least processor time, in seconds, of `count` builds that each follow an edit.
    fn fastest_rebuild(&self, source: &str, count: u32) -> Result<f64> {
        let mut fastest = Duration::MAX;
        for edit in 0..count {
            // A release build is not incremental, so any edit compiles the whole program again.
            let edited = format!("{source}// Edit {edit}.\n");
            fastest = fastest.min(self.build(&edited)?.processor);
        }
        Ok(fastest.as_secs_f64())
    }
}

/// The user and system time of all child processes that have ended, and of their own children.
#[cfg(unix)]
fn processor_time_of_children() -> Result<Duration> {
    use nix::sys::resource::{UsageWho, getrusage};
    use nix::sys::time::TimeValLike;

    let usage = getrusage(UsageWho::RUSAGE_CHILDREN)?;
    let total = usage.user_time() + usage.system_time();
    Ok(Duration::from_micros(total.num_microseconds().try_into()?))
}

#[cfg(not(unix))]
fn processor_time_of_children() -> Result<Duration> {
    anyhow::bail!("`--builds` can measure processor time only on Unix")
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The listing does not tell a primitive from the other methods of `Stream`. So a new method
    /// counts as a primitive until it is named here.
    const NOT_PRIMITIVES: &str = "
        after after_all after_shared call copy device download download_ignoring_faults event
        export_buffer fill get image is_idle load_npy load_npz prefetch priority replay set
        set_fusion set_name set_tuning start_download tuning upload upload_image upload_iter
        upload_vec wait with_raw zeros";

    /// The name of the method of `Stream` that a line of the API listing declares, if it does.
    fn stream_method(line: &str) -> Option<&str> {
        let (_, signature) = line.split_once("fn gpu_hl::Stream::")?;
        signature.split(['<', '(']).next()
    }

    #[test]
    fn the_largest_program_calls_every_primitive() {
        let listing = fs::read_to_string(workspace::root().join("docs/api/gpu-hl.txt")).unwrap();
        let primitives: Vec<_> = listing
            .lines()
            .filter_map(stream_method)
            .filter(|name| {
                !NOT_PRIMITIVES
                    .split_whitespace()
                    .any(|other| other == *name)
            })
            .collect();
        assert!(primitives.contains(&"sort_pairs"), "{primitives:?}");

        for name in primitives {
            let calls = [format!("stream.{name}("), format!("stream.{name}::<")];
            assert!(
                calls.iter().any(|call| EVERY_PRIMITIVE.contains(call)),
                "bench/builds/every_primitive.rs does not call `{name}`"
            );
        }
    }

    #[test]
    fn the_program_with_a_sort_adds_nothing_else() {
        let code = |source: &'static str| source.lines().filter(|line| !line.starts_with("//!"));
        let without_sort = code(ONE_SORT).filter(|line| !line.contains("keys"));
        assert!(without_sort.eq(code(ONE_KERNEL)));
    }
}
