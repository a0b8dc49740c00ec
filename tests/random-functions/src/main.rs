//! Compares every generated function on the host device, and prints each difference.

use anyhow::{Result, ensure};
use gpu_hl::{Device, HostOptions};
use gpu_hl_random_functions::BATCHES;

fn main() -> Result<()> {
    let stream = Device::host(HostOptions::default())?.stream()?;
    let mut failures = 0;
    for batch in BATCHES {
        if let Err(error) = batch.compare(&stream) {
            eprintln!("{error:#}\n");
            failures += 1;
        }
    }
    ensure!(
        failures == 0,
        "{failures} of {} kernels failed",
        BATCHES.len()
    );
    let programs: usize = BATCHES.iter().map(|batch| batch.seeds().len()).sum();
    println!("ok: {programs} programs give the same as plain Rust");
    Ok(())
}
