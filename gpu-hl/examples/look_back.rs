//! A prefix sum in one pass over memory, built from the collectives.

use anyhow::{Result, ensure};
use gpu_hl::collective::{LookBack, LookBackOptions, Tile, group};
use gpu_hl::prelude::*;
use gpu_hl::{HostOptions, Language};

const GROUP: usize = 256;
const ITEMS: usize = 16;

#[device]
fn scan_tile(
    #[host] tile: Tile,
    #[host] earlier: LookBack<u32>,
    index: usize,
    x: &[u32],
    y: &mut [u32],
) {
    let add = |a: u32, b: u32| a + b;
    let mut items = group::load(tile, x, index);
    group::exclusive_scan_with(tile, &mut items, add, |total| {
        earlier.prefix_from(index, total, 0, add)
    });
    group::store(tile, y, index, &items);
}

#[kernel(group = GROUP)]
fn prefix_sum(x: &[u32], y: &mut [u32], state: &mut [u64]) {
    let earlier = LookBack::new(state, LookBackOptions::default());
    let tile = Tile::vectorized::<u32>(ITEMS);
    let index = earlier.ticket();
    // Only the last tile pays for asking which of its items are there.
    if index < x.len() / tile.size() {
        scan_tile(tile, earlier, index, x, y);
    } else {
        scan_tile(tile.valid(x.len() % tile.size()), earlier, index, x, y);
    }
}

fn main() -> Result<()> {
    if std::env::args().any(|argument| argument == "--source") {
        print!("{}", prefix_sum::source(Language::Cuda)?);
        return Ok(());
    }
    let mut device = Device::best()?;
    if !device.supports(Feature::ForwardProgress) {
        println!("On {device}, a group may not wait for another");
        device = Device::host(HostOptions::default())?;
    }
    let stream = device.stream()?;
    let numbers: Vec<u32> = (0..1_000_003).map(|i| i % 1009).collect();
    let tiles = numbers.len().div_ceil(GROUP * ITEMS);
    let (x, mut y) = (stream.upload(&numbers)?, stream.zeros(numbers.len())?);
    let mut state = stream.zeros(LookBack::<u32>::state_len(tiles))?;
    prefix_sum::compile(&device)?.launch(
        &stream,
        LaunchConfig::grid(tiles),
        (&x, &mut y, &mut state),
    )?;

    let expected = numbers
        .iter()
        .scan(0, |sum, number| Some(std::mem::replace(sum, *sum + number)));
    ensure!(
        stream.download(&y)?.into_iter().eq(expected),
        "the sums are wrong"
    );
    println!(
        "ok: {} prefix sums in {tiles} tiles on {device} match the CPU's",
        numbers.len()
    );
    Ok(())
}
