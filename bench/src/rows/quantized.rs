//! A matrix of 4-bit weights times a `bf16` vector, as in a language model, against the same in
//! CUDA C.

use anyhow::{Result, ensure};
use gpu_hl::collective;
use gpu_hl::prelude::*;

use super::{Row, Setup};
use crate::cuda::{CudaPeer, pointer};
use crate::data::random;
use crate::timing::{Times, Work, compare};

pub(super) const ROWS: &[Row] = &[Row {
    name: "kernel-q4",
    device: "cuda",
    run: multiply,
}];

const COLUMNS: usize = 4096;
/// The weights that share a scale. They fill four words.
const BLOCK: usize = 32;
const GROUP: usize = 128;
const WARP: usize = 32;

/// A subgroup takes a row, and each of its lanes takes whole blocks.
#[kernel(group = 128, fast_math)]
fn product(#[host] columns: usize, weights: &[u32], scales: &[bf16], x: &[bf16], y: &mut [bf16]) {
    let lanes = subgroup();
    let row = global_id() / lanes.width();
    let blocks = columns / BLOCK;
    let mut total = 0.0f32;
    for block in (lanes.lane()..blocks).step_by(lanes.width()) {
        let words = weights.chunk(row * blocks + block, 4).to_array::<4>();
        let mut sum = 0.0f32;
        #[unroll]
        for word in 0..4usize {
            let factors = x.chunk(block * 4 + word, 8).to_array::<8>();
            #[unroll]
            for nibble in 0..8usize {
                let weight = ((words[word] >> (4 * nibble as u32)) & 15) as i32 - 8;
                sum += weight as f32 * factors[nibble] as f32;
            }
        }
        total += sum * scales[row * blocks + block] as f32;
    }
    let total = collective::subgroup::reduce(lanes, &[total], lanes.width(), |a, b| a + b);
    if lanes.lane() == 0 {
        y[row] = total as bf16;
    }
}

fn multiply(setup: &Setup) -> Result<Times> {
    let stream = &setup.stream;
    let peer = CudaPeer::new(setup)?;
    let rows = setup
        .size(16384 * COLUMNS)
        .div_ceil(COLUMNS)
        .next_multiple_of(GROUP / WARP);
    let weights = random(rows * COLUMNS / 8, 1, |rng| rng.u32(..));
    let scales = random(rows * COLUMNS / BLOCK, 2, |rng| {
        bf16::from_f32(rng.f32() * 0.2 - 0.1)
    });
    let x = random(COLUMNS, 3, |rng| bf16::from_f32(rng.f32() * 2.0 - 1.0));

    let our_weights = stream.upload(&weights)?;
    let our_scales = stream.upload(&scales)?;
    let our_x = stream.upload(&x)?;
    let mut y = stream.zeros(rows)?;
    let program = product::compile(stream.device(), COLUMNS)?;
    let config = LaunchConfig::linear(rows * WARP);
    let ours = || program.launch(stream, config, (&our_weights, &our_scales, &our_x, &mut y));

    let their_weights = peer.stream.clone_htod(&weights)?;
    let their_scales = peer
        .stream
        .clone_htod(bytemuck::cast_slice::<_, u16>(&scales))?;
    let their_x = peer.stream.clone_htod(bytemuck::cast_slice::<_, u16>(&x))?;
    let their_y = peer.stream.alloc_zeros::<f32>(rows)?;
    let source = format!(
        "constexpr unsigned BLOCKS = {};\n{}",
        COLUMNS / BLOCK,
        include_str!("quantized.cu")
    );
    let kernel = peer.compile_with(&source, "product", &["--use_fast_math"])?;
    let addresses = [
        peer.address(&their_weights),
        peer.address(&their_scales),
        peer.address(&their_x),
        peer.address(&their_y),
    ];
    let mut params = addresses.each_ref().map(pointer);
    // SAFETY: those are its parameters, and the buffers hold a row for each warp.
    let theirs =
        || unsafe { kernel.launch((rows * WARP / GROUP) as u32, GROUP as u32, &mut params) };

    let times = compare(Work::on(stream, ours), peer.work(theirs))?;
    let expected = peer.stream.clone_dtoh(&their_y)?;
    // Ours are rounded to 8 bits, and the two may add in different orders.
    let is_close = |(ours, theirs): (&bf16, &f32)| {
        (ours.to_f32() - theirs).abs() <= theirs.abs() / 256.0 + 1e-3
    };
    ensure!(
        stream.download(&y)?.iter().zip(&expected).all(is_close),
        "the product differs from the peer's"
    );
    Ok(times)
}
