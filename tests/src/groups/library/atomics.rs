//! Atomics of floats.

use anyhow::Result;
use gpu_hl::lang::Atomic;
use gpu_hl::lang::Ordering::{AcqRel, Relaxed};
use gpu_hl::prelude::*;

use crate::harness::{Context, same, skip};

/// Neighbouring items share a word if they have 16 bits.
#[kernel(group = 32)]
fn contend<T: Atomic + Float>(x: &mut [T]) {
    let mut counts = Shared::<[T; 3]>::new();
    let lane = global_id() as T;
    x[0].fetch_add(1 as T, Relaxed);
    x[1].fetch_sub(2 as T, Relaxed);
    x[2].fetch_min(20 as T - lane, Relaxed);
    x[3].fetch_max(select(global_id() % 2 == 0, lane, f32::NAN as T), Relaxed);
    x[4].fetch_min(-0.0f32 as T, Relaxed);
    counts[local_id() % 3].fetch_max(lane, AcqRel);
    barrier();
    if global_id() == 0 {
        let old = x[5].swap(counts[2].load(Relaxed), Relaxed);
        x[6].store(old, Relaxed);
    }
}

fn check<T: Atomic + Float>(context: &Context, from: fn(f32) -> T) -> Result<()> {
    let stream = context.device.stream()?;
    let mut x = stream.upload(&[9.0, 1.0, 0.0, 5.0, f32::NAN, 0.0, 7.0, 0.0].map(from))?;
    contend::<T>::launch(&stream, LaunchConfig::grid(3), (x.slice_mut(1..)?,))?;
    let expected = [9.0, 97.0, -192.0, -75.0, 94.0, -0.0, 29.0, 7.0].map(from);
    same::<u8>(
        bytemuck::cast_slice(&stream.download(&x)?),
        bytemuck::cast_slice(&expected),
    )
}

pub(super) fn of_16_and_32_bits(context: &Context) -> Result<()> {
    check(context, f16::from_f32)?;
    check(context, bf16::from_f32)?;
    check(context, f32::from)
}

pub(super) fn of_64_bits(context: &Context) -> Result<()> {
    if !(context.device.supports(Feature::F64) && context.device.supports(Feature::Atomics64)) {
        return Err(skip("the device has no atomics of `f64`"));
    }
    check(context, f64::from)
}

#[derive(Clone, Copy, Debug, PartialEq, Element)]
#[repr(C)]
struct Cell {
    count: u32,
    low: f16,
    high: bf16,
}

#[kernel]
fn add_to_fields(cells: &mut [Cell]) {
    cells[global_id() % 2].low.fetch_add(0.5 as f16, Relaxed);
    cells[global_id() % 2]
        .high
        .fetch_max(global_id() as bf16, Relaxed);
}

pub(super) fn of_16_bit_fields(context: &Context) -> Result<()> {
    let stream = context.device.stream()?;
    let cell = |low, high| Cell {
        count: 7,
        low: f16::from_f32(low),
        high: bf16::from_f32(high),
    };
    let mut cells = stream.upload(&[cell(1.0, 0.0); 2])?;
    add_to_fields::launch(&stream, LaunchConfig::grid(2).group(32), (&mut cells,))?;
    same(
        &stream.download(&cells)?,
        &[cell(17.0, 62.0), cell(17.0, 63.0)],
    )
}
