//! Counts bytes with atomics: each group in its shared memory first, and then all groups in one
//! buffer.

use anyhow::{Result, ensure};
use gpu_hl::DeviceKind;
use gpu_hl::lang::Ordering::Relaxed;
use gpu_hl::prelude::*;

#[kernel(group = 256)]
fn count(text: &[u8], totals: &mut [u32], last_newline: &mut [i64]) {
    let mut counts = Shared::<[u32; 256]>::new();
    for i in (global_id()..text.len()).step_by(global_size()) {
        let byte = text[i];
        counts[byte].fetch_add(1, Relaxed);
        if byte == b'\n' {
            last_newline[0].fetch_max(i as i64, Relaxed);
        }
    }
    barrier();
    totals[local_id()].fetch_add(counts[local_id()], Relaxed);
}

fn main() -> Result<()> {
    let device = Device::best()?;
    let (copies, groups) = if device.info().kind == DeviceKind::Gpu {
        (50_000, 1024)
    } else {
        (100, 64)
    };
    let (stream, text) = (
        device.stream()?,
        include_bytes!("atomics.rs").repeat(copies),
    );
    let (mut totals, mut last_newline) = (stream.zeros(256)?, stream.upload(&[-1])?);
    let arguments = (&stream.upload(&text)?, &mut totals, &mut last_newline);
    count::compile(&device)?.launch(&stream, LaunchConfig::grid(groups), arguments)?;

    let mut expected = [0; 256];
    text.iter()
        .for_each(|&byte| expected[usize::from(byte)] += 1);
    ensure!(
        stream.download(&totals)? == expected,
        "the counts are wrong"
    );
    let last = text
        .iter()
        .rposition(|&byte| byte == b'\n')
        .map_or(-1, |i| i as i64);
    ensure!(
        stream.get(&last_newline, 0)? == last,
        "the last newline is at {last}"
    );
    println!(
        "ok: {} bytes in {} lines, counted on {device}",
        text.len(),
        expected[usize::from(b'\n')]
    );
    Ok(())
}
