//! Kernels in Rust, with their checks on, against the same in CUDA C. Two are the examples' own.

#[path = "../../../gpu-hl/examples/peak_rate/chains.rs"]
mod chains;
#[path = "../../../gpu-hl/examples/nbody/gravity.rs"]
pub(super) mod gravity;

use anyhow::{Result, ensure};
use gpu_hl::prelude::*;

use self::chains::{CHAINS, STEPS};
use self::gravity::TILE;
use super::{Row, Setup};
use crate::cuda::{CudaPeer, Kernel, pointer};
use crate::data::{check, random};
use crate::timing::{Times, Work, compare};

pub(super) const ROWS: &[Row] = &[
    Row {
        name: "kernel-fma",
        device: "cuda",
        run: multiply_adds,
    },
    Row {
        name: "kernel-nbody",
        device: "cuda",
        run: bodies,
    },
    Row {
        name: "kernel-gather",
        device: "cuda",
        run: gathering,
    },
];

const GROUP: usize = 256;

fn peer_kernel<'a>(peer: &'a CudaPeer, name: &str) -> Result<Kernel<'a>> {
    let constants = format!("constexpr int CHAINS = {CHAINS}, STEPS = {STEPS}, TILE = {TILE};\n");
    peer.compile(&(constants + include_str!("kernels.cu")), name)
}

fn multiply_adds(setup: &Setup) -> Result<Times> {
    let stream = &setup.stream;
    let peer = CudaPeer::new(setup)?;
    let lanes = setup.size(1 << 22);
    let rounds = 64u32;
    let factor = 0.999f32;
    let addend = 0.25f32;
    let start = random(lanes, 1, |rng| rng.f32());
    let mut x = stream.upload(&start)?;
    let theirs = peer.stream.clone_htod(&start)?;
    let program = chains::chains::compile(stream.device())?;
    let kernel = peer_kernel(&peer, "chains")?;
    let config = LaunchConfig::linear(lanes).group(GROUP);
    let address = peer.address(&theirs);
    let mut params = [
        pointer(&rounds),
        pointer(&factor),
        pointer(&addend),
        pointer(&address),
    ];
    // SAFETY: those are its parameters, and the buffer has an element for each lane.
    let mut launch = || unsafe { kernel.launch((lanes / GROUP) as u32, GROUP as u32, &mut params) };

    program.launch(stream, config, (rounds, factor, addend, &mut x))?;
    launch()?;
    let expected = peer.stream.clone_dtoh(&theirs)?;
    ensure!(
        expected[0] == chains::on_cpu(rounds, factor, addend, start[0]),
        "the peer's result is wrong"
    );
    check(&stream.download(&x)?, lanes, |i| expected[i])?;
    compare(
        Work::on(stream, || {
            program.launch(stream, config, (rounds, factor, addend, &mut x))
        }),
        peer.work(launch),
    )
}

fn bodies(setup: &Setup) -> Result<Times> {
    let stream = &setup.stream;
    let peer = CudaPeer::new(setup)?;
    let count = setup.size(1 << 17).next_multiple_of(TILE);
    let softening = 0.01f32;
    let floats = random(4 * count, 1, |rng| rng.f32());
    let bodies = stream.upload::<Vec4<f32>>(bytemuck::cast_slice(&floats))?;
    let mut pulls = stream.zeros(count)?;
    let theirs = [
        peer.stream.clone_htod(&floats)?,
        peer.stream.alloc_zeros(4 * count)?,
    ];
    let program = gravity::accelerate::<f32>::compile(stream.device())?;
    let kernel = peer_kernel(&peer, "accelerate")?;
    let [from, to] = theirs.each_ref().map(|buffer| peer.address(buffer));
    let len = count as u32;
    let mut params = [
        pointer(&softening),
        pointer(&from),
        pointer(&len),
        pointer(&to),
    ];
    // SAFETY: those are its parameters, and both buffers have four floats for each lane.
    let launch = || unsafe { kernel.launch((count / TILE) as u32, TILE as u32, &mut params) };

    let ours = || {
        program.launch(
            stream,
            LaunchConfig::linear(count),
            (softening, &bodies, &mut pulls),
        )
    };
    let times = compare(Work::on(stream, ours), peer.work(launch))?;
    let expected = peer.stream.clone_dtoh(&theirs[1])?;
    check(
        bytemuck::cast_slice(&stream.download(&pulls)?),
        4 * count,
        |i| expected[i],
    )?;
    Ok(times)
}

#[kernel]
fn gather(a: &[f32], index: &[u32], c: &mut [f32]) {
    let i = global_id();
    if i < c.len() {
        c[i] = a[index[i]];
    }
}

fn gathering(setup: &Setup) -> Result<Times> {
    let stream = &setup.stream;
    let peer = CudaPeer::new(setup)?;
    let len = setup.size(1 << 26);
    let a = random(len, 1, |rng| rng.f32());
    let index = random(len, 2, |rng| rng.u32(..len as u32));
    let device_a = stream.upload(&a)?;
    let device_index = stream.upload(&index)?;
    let mut c = stream.zeros(len)?;
    let their_a = peer.stream.clone_htod(&a)?;
    let their_index = peer.stream.clone_htod(&index)?;
    let their_c = peer.stream.alloc_zeros::<f32>(len)?;
    let program = gather::compile(stream.device())?;
    let kernel = peer_kernel(&peer, "gather")?;
    let addresses = [
        peer.address(&their_a),
        peer.address(&their_index),
        peer.address(&their_c),
    ];
    let count = len as u32;
    let mut params = [
        pointer(&addresses[0]),
        pointer(&addresses[1]),
        pointer(&count),
        pointer(&addresses[2]),
    ];
    // SAFETY: those are its parameters, each buffer has `count` elements, and every index is below
    // that.
    let launch = || unsafe { kernel.launch(len.div_ceil(GROUP) as u32, GROUP as u32, &mut params) };

    let ours = || {
        program.launch(
            stream,
            LaunchConfig::linear(len).group(GROUP),
            (&device_a, &device_index, &mut c),
        )
    };
    let times = compare(Work::on(stream, ours), peer.work(launch))?;
    check(&setup.download(&c)?, len, |i| a[index[i] as usize])?;
    Ok(times)
}
