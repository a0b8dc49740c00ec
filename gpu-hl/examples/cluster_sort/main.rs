//! Sorts keys across the GPUs of a cluster, with one process for each.
//!
//! `mpirun -n 8 cluster_sort FILE [KEYS]`, where all ranks see the folder of `FILE`, and each makes
//! `KEYS` keys.

mod sort;

use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use gpu_hl::Backend;
use gpu_hl::cluster::{Communicator, Placement, Reduction};
use gpu_hl::prelude::*;

fn main() -> Result<()> {
    let mut arguments = std::env::args().skip(1);
    let file = arguments
        .next()
        .context("usage: cluster_sort FILE [KEYS], under mpirun, srun or torchrun")?;
    let len = arguments
        .next()
        .map_or(Ok(1 << 24), |text| text.parse::<u64>())
        .context("KEYS is no count")?;
    let placement = Placement::from_environment()?;
    // A launcher may show each process all of the machine's GPUs, or only its own.
    let gpu = placement.local_rank().unwrap_or(0) % Backend::Cuda.devices()?.len();
    let stream = Device::open(&format!("cuda:{gpu}"))?.stream()?;
    let mut ranks =
        Communicator::through_file(stream.device(), file, placement, Duration::from_secs(300))?;

    // Half of all keys are the same.
    let (rank, size) = (ranks.rank() as u64, ranks.size() as u64);
    let key = |i: u64| {
        if i.is_multiple_of(2) {
            1 << 31
        } else {
            (i.wrapping_mul(0x9e37_79b9_7f4a_7c15) >> 32) as u32
        }
    };
    let keys = Vec::from_iter((rank * len..(rank + 1) * len).map(key));

    // The first time compiles kernels and makes connections.
    sort::sort(&stream, &mut ranks, stream.upload(&keys)?)?;
    let (unsorted, start) = (stream.upload(&keys)?, Instant::now());
    let share = sort::sort(&stream, &mut ranks, unsorted)?;
    stream.wait()?;
    let (time, share) = (start.elapsed(), stream.download(&share)?);

    let checksum = |keys: &[u32]| {
        keys.iter()
            .fold(0u64, |sum, &key| sum.wrapping_add(u64::from(key).pow(2)))
    };
    let mut sums = stream.upload(&[checksum(&keys), checksum(&share)])?;
    ranks.all_reduce(&stream, &mut sums, Reduction::Sum)?;
    let ends =
        stream.upload(&[share.first(), share.last()].map(|key| key.copied().unwrap_or(0)))?;
    let mut all_ends = stream.zeros(2 * ranks.size())?;
    ranks.all_gather(&stream, &ends, &mut all_ends)?;
    ensure!(
        share.len() == keys.len(),
        "rank {rank} has {} keys, not {len}",
        share.len()
    );
    ensure!(
        share.is_sorted() && stream.download(&all_ends)?.is_sorted(),
        "the keys are out of order"
    );
    ensure!(
        stream.get(&sums, 0)? == stream.get(&sums, 1)?,
        "the keys have changed"
    );
    if rank == 0 {
        println!(
            "sorted {} keys on {size} ranks in {time:.1?}; each rank has {len}",
            len * size
        );
    }
    Ok(())
}
