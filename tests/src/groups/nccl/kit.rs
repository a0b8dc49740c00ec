//! Starting ranks, and being one.

use std::env;
use std::time::Duration;

use anyhow::{Context as _, Result, ensure};
use cuda_sys::nccl::Nccl;
use gpu_hl::Backend;
use gpu_hl::cluster::{Communicator, Placement};
use gpu_hl::prelude::*;
use tempfile::TempDir;

use crate::harness::{Context, Running, Selector, child, skip};

/// For what should not time out. It covers loading NCCL and compiling kernels.
pub(super) const PATIENCE: Duration = Duration::from_secs(25);
const FILE: &str = "GPU_HL_TEST_FILE";

/// Starts `size` of the group's child `name`, as `torchrun` would. They meet in the folder.
pub(super) fn start(context: &Context, name: &str, size: usize) -> Result<(Vec<Running>, TempDir)> {
    if context.device.info().backend != Backend::Cuda {
        return Err(skip("communicators need CUDA"));
    }
    Nccl::load().map_err(skip)?;
    let folder = tempfile::tempdir()?;
    let rank = |rank: usize| {
        child(context, &format!("nccl::{name}"))
            .env(FILE, folder.path().join("meeting"))
            .env("RANK", rank.to_string())
            .env("WORLD_SIZE", size.to_string())
            // NCCL refuses two ranks on one GPU, unless it takes them for different machines.
            .env("NCCL_HOSTID", format!("gpu-hl-{rank}"))
            .env("NCCL_SOCKET_IFNAME", "lo")
            .env("NCCL_NET", "Socket")
            .env("NCCL_NET_PLUGIN", "none")
            .env("NCCL_IB_DISABLE", "1")
            .env("NCCL_RAS_ENABLE", "0")
            .without("NCCL_COMM_ID")
            .env(
                "NCCL_DEBUG",
                env::var_os("NCCL_DEBUG").unwrap_or("WARN".into()),
            )
            .label(format!("rank {rank}: "))
            .start(PATIENCE + Duration::from_secs(15))
    };
    Ok(((0..size).map(rank).collect::<Result<_>>()?, folder))
}

/// Waits for all, since the first rank to fail may only have lost the one that knows why.
pub(super) fn finish(ranks: Vec<Running>) -> Result<()> {
    let failures = ranks
        .into_iter()
        .filter_map(|rank| rank.finish().err().map(|error| format!("{error:#}")));
    let failures = Vec::from_iter(failures);
    ensure!(failures.is_empty(), "{}", failures.join("; "));
    Ok(())
}

pub(super) fn run(context: &Context, name: &str, size: usize) -> Result<()> {
    let (ranks, folder) = start(context, name, size)?;
    finish(ranks)?;
    ensure!(
        folder.path().read_dir()?.count() == 0,
        "the ranks left files where they met"
    );
    Ok(())
}

/// The child's side.
pub(super) fn join(selector: &Selector) -> Result<(Stream, Communicator)> {
    let (device, file) = (
        selector.open()?,
        env::var_os(FILE).context("no file was named")?,
    );
    println!("joining");
    let ranks =
        Communicator::through_file(&device, file, Placement::from_environment()?, PATIENCE)?;
    println!("joined");
    Ok((device.stream()?, ranks))
}
