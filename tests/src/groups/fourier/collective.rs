//! A group's transform, in kernels of the user's own.

use anyhow::{Context as _, Result, ensure};
use gpu_hl::HostOptions;
use gpu_hl::collective::{Tile, group};
use gpu_hl::lang::{self, Target, code};
use gpu_hl::prelude::*;

use super::reference::{Pair, check_bound, download, upload};
use crate::groups::tensors::dice::Dice;
use crate::harness::{Context, seed};

/// A kernel that stores the transform of one tile, and after it the inverse of that.
macro_rules! there_and_back {
    ($name:ident, $part:ty, $lanes:literal, $tile:expr) => {
        #[kernel(group = $lanes)]
        fn $name(signal: &[Complex<$part>], results: &mut [Complex<$part>]) {
            let tile = $tile;
            let mut scratch = Shared::<[Complex<$part>]>::with_len(group::fft_scratch(tile));
            let mut items = group::load(tile, signal, 0);
            group::fft(tile, &mut items, &mut scratch);
            group::store(tile, results, 0, &items);
            group::ifft(tile, &mut items, &mut scratch);
            group::store(tile, results, 1, &items);
        }
    };
}

there_and_back!(striped, f32, 64, Tile::striped(4));
there_and_back!(one_item_a_lane, f32, 64, Tile::striped(1));
there_and_back!(blocked, f64, 64, Tile::blocked(7));
there_and_back!(in_chunks, f32, 192, Tile::subgroup_striped(10).in_chunks(2));

/// Each subgroup has a tile of its own.
#[kernel(group = 64)]
fn by_subgroups(signals: &[Complex<f32>], spectra: &mut [Complex<f32>]) {
    let part = subgroup();
    let tile = Tile::striped(6).within(part);
    let mut scratch = Shared::<[Complex<f32>]>::with_len(group::fft_scratch(tile));
    let mut items = group::load(tile, signals, part.id());
    group::fft(tile, &mut items, &mut scratch);
    group::store(tile, spectra, part.id(), &items);
}

fn check_subgroups(device: &Device, width: usize) -> Result<()> {
    let stream = device.stream()?;
    let mut dice = Dice(seed()?);
    let pairs = Vec::from_iter((0..64 / width).map(|_| Pair::new(&mut dice, 6 * width)));
    let signals = Vec::from_iter(pairs.iter().flat_map(|pair| pair.signal.clone()));
    let expected = Vec::from_iter(pairs.into_iter().flat_map(|pair| pair.spectrum));
    let signals = upload(&stream, &signals, DType::ComplexF32).typed::<Complex<f32>>()?;
    let mut spectra = signals.zeros_like();
    by_subgroups::launch(&stream, LaunchConfig::grid(1), (&signals, &mut spectra))?;
    let found = download(&spectra.into_any())?;
    check_bound(&found, &expected, 6 * width, DType::ComplexF32)
}

/// Runs a kernel of `there_and_back`, whose tile has `len` items.
macro_rules! check {
    ($device:expr, $kernel:ident, $part:ty, $len:expr) => {{
        let stream = $device.stream()?;
        let mut results = Tensor::<Complex<$part>>::zeros(&stream, 2 * $len);
        let pair = Pair::new(&mut Dice(seed()?), $len);
        let signal = upload(&stream, &pair.signal, results.dtype()).typed::<Complex<$part>>()?;
        $kernel::launch(&stream, LaunchConfig::grid(1), (&signal, &mut results))?;
        check_results(&results.into_any(), &pair).context(stringify!($kernel))
    }};
}

fn check_results(results: &AnyTensor, pair: &Pair) -> Result<()> {
    let len = pair.signal.len();
    let found = download(results)?;
    check_bound(&found[..len], &pair.spectrum, len, results.dtype())?;
    check_bound(&found[len..], &pair.signal, len * len, results.dtype())
}

pub(super) fn on_the_device(context: &Context) -> Result<()> {
    check!(context.device, striped, f32, 64 * 4)
}

/// On hosts that look for races.
pub(super) fn other_tiles(_: &Context) -> Result<()> {
    for width in [4, 32] {
        let options = HostOptions::default().like_h100().subgroup_width(width);
        let device = Device::host(options.check())?;
        check!(device, one_item_a_lane, f32, 64)?;
        check!(device, blocked, f64, 64 * 7)?;
        check!(device, in_chunks, f32, 192 * 10)?;
        check_subgroups(&device, width as usize)?;
    }
    Ok(())
}

pub(super) fn refusals(_: &Context) -> Result<()> {
    let refuses = |words: &str, tile: fn() -> Tile| {
        let result = lang::build("wrong", &Target::NVIDIA, || {
            lang::fix_group_size(64);
            let tile = tile();
            code! {
                let mut scratch = Shared::<[Complex<f32>]>::with_len(group::fft_scratch(tile));
                let mut items = Items::from_fn(tile.items(), |_| Complex::new(0.0f32, 0.0));
                group::fft(tile, &mut items, &mut scratch);
            }
        });
        let message = result.err().map(|error| error.to_string());
        let is_named = message.as_ref().is_some_and(|text| text.contains(words));
        ensure!(is_named, "{message:?} does not say `{words}`");
        Ok(())
    };
    refuses("prime factor", || Tile::striped(37.into()))?;
    refuses("all of its tile", || {
        Tile::striped(2.into()).valid(100.into())
    })
}
