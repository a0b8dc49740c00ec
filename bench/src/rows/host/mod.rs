//! The host device, against plain Rust on the same cores. The two rows against NumPy are with the
//! other programs of tensors.

mod plain;

use std::cell::RefCell;

use anyhow::Result;
use gpu_hl::prelude::*;

use super::kernels::gravity;
use super::snippets::TWO_A_PLUS_B;
use super::{Row, Setup, rows, tracer};
use crate::data::{check_same, check_sums, check_within, random};
use crate::timing::{Times, Work};

pub(super) const ROWS: &[Row] = rows! { on "host", setup:
    "host-snippet" => snippet(setup),
    "host-maths" => gelu(setup),
    "host-stencil" => stencil(setup),
    "host-trace" => tracer::on_the_host(setup),
    "host-nbody" => bodies(setup),
    "host-sum" => sum(setup),
    "host-rows" => sum_rows(setup),
    "host-scan" => scan(setup),
    "host-select" => select_a_sixth(setup),
    "host-histogram" => histogram(setup),
    "host-sort" => sort(setup),
    "host-sort-rows" => sort_rows(setup),
    "host-spmv" => sparse_product(setup),
};

const ITEMS: usize = 1 << 24;

/// Numbers from 0 up to 1.
fn uniform(len: usize, seed: u32) -> Vec<f32> {
    random(len, seed, |rng| rng.f32())
}

/// Normally distributed numbers, by the Box-Muller transform.
fn normal(len: usize, seed: u32) -> Vec<f32> {
    random(len, seed, |rng| {
        let radius = (-2.0 * (1.0 - rng.f64()).ln()).sqrt();
        (radius * (std::f64::consts::TAU * rng.f64()).cos()) as f32
    })
}

fn snippet(setup: &Setup) -> Result<Times> {
    let stream = &setup.stream;
    let snippet = Snippet::binary(TWO_A_PLUS_B)?;
    let len = setup.size(ITEMS);
    let a = uniform(len, 1);
    let b = uniform(len, 2);
    let our_a = stream.upload(&a)?;
    let our_b = stream.upload(&b)?;
    let mut expected = vec![0.0; len];

    let ours = || snippet.run(stream, &our_a, &our_b);
    let peer = || plain::two_a_plus_b(&a, &b, &mut expected);
    let times = setup.compare_with_rust(Work::on(stream, ours), Work::plain(peer))?;
    check_same(&stream.download(&ours()?)?, &expected)?;
    Ok(times)
}

fn gelu(setup: &Setup) -> Result<Times> {
    let stream = &setup.stream;
    let items = normal(setup.size(ITEMS), 1);
    let x = &Tensor::from_slice(stream, &items);
    let mut expected = vec![0.0; items.len()];

    let gelu = || 0.5 * x * (1.0 + (0.797_884_6 * (x + 0.044_715 * x * x * x)).tanh());
    let ours = || gelu().evaluate();
    let peer = || plain::gelu(&items, &mut expected);
    let times = setup.compare_with_rust(Work::on(stream, ours), Work::plain(peer))?;
    check_within(&gelu().to_vec()?, &expected, |_| 2e-6)?;
    Ok(times)
}

#[kernel]
fn smooth(width: usize, height: usize, old: &[f32], new: &mut [f32]) {
    let x = global_id_along(0);
    let y = global_id_along(1);
    if x > 0 && x < width - 1 && y > 0 && y < height - 1 {
        let i = y * width + x;
        new[i] = 0.2 * (old[i] + old[i - 1] + old[i + 1] + old[i - width] + old[i + width]);
    }
}

fn stencil(setup: &Setup) -> Result<Times> {
    let stream = &setup.stream;
    let width = setup.size(ITEMS).isqrt();
    let height = width;
    let cells = uniform(width * height, 1);
    let old = stream.upload(&cells)?;
    let mut new = stream.zeros(cells.len())?;
    let mut expected = vec![0.0; cells.len()];

    let config = LaunchConfig::lanes([width, height]);
    let ours = || smooth::launch(stream, config, (width, height, &old, &mut new));
    let peer = || plain::smooth(width, &cells, &mut expected);
    let times = setup.compare_with_rust(Work::on(stream, ours), Work::plain(peer))?;
    check_same(&stream.download(&new)?, &expected)?;
    Ok(times)
}

fn bodies(setup: &Setup) -> Result<Times> {
    let stream = &setup.stream;
    let count = setup.size(ITEMS).isqrt();
    let softening = 0.01f32;
    let floats = uniform(4 * count, 1);
    let bodies = stream.upload::<Vec4<f32>>(bytemuck::cast_slice(&floats))?;
    let mut pulls = stream.zeros(count)?;
    let mut expected = vec![[0.0; 4]; count];

    let program = gravity::accelerate::<f32>::compile(stream.device())?;
    let config = LaunchConfig::linear(count);
    let ours = || program.launch(stream, config, (softening, &bodies, &mut pulls));
    let peer = || plain::accelerate(softening, floats.as_chunks().0, &mut expected);
    let times = setup.compare_with_rust(Work::on(stream, ours), Work::plain(peer))?;

    // Each body adds a pull of about 1, and the pulls cancel.
    let allowed = 2e-5 * count as f32;
    let pulls = stream.download(&pulls)?;
    check_within(
        bytemuck::cast_slice(&pulls),
        expected.as_flattened(),
        |_| allowed,
    )?;
    Ok(times)
}

fn sum(setup: &Setup) -> Result<Times> {
    let stream = &setup.stream;
    let items = uniform(setup.size(ITEMS), 1);
    let x = stream.upload(&items)?;
    let mut expected = 0.0;

    let ours = || stream.sum(&x);
    let peer = || expected = plain::sum(&items);
    let times = setup.compare_with_rust(Work::on(stream, ours), Work::plain(peer))?;
    check_sums(&[ours()?.read()?], &[expected])?;
    Ok(times)
}

fn sum_rows(setup: &Setup) -> Result<Times> {
    const ROWS: usize = 64;
    let stream = &setup.stream;
    let items = uniform(setup.size(ITEMS), 1);
    let x = Tensor::from_slice(stream, &items).reshape([ROWS, items.len() / ROWS]);
    let mut expected = [0.0; ROWS];

    let ours = || x.sum(1).evaluate();
    let peer = || plain::sum_rows(&items, &mut expected);
    let times = setup.compare_with_rust(Work::on(stream, ours), Work::plain(peer))?;
    check_sums(&x.sum(1).to_vec()?, &expected)?;
    Ok(times)
}

fn scan(setup: &Setup) -> Result<Times> {
    let stream = &setup.stream;
    // Sums of this many zeros and ones are exact, in any order.
    let items = random(setup.size(ITEMS), 1, |rng| f32::from(rng.bool()));
    let x = stream.upload(&items)?;
    let mut sums = stream.zeros(items.len())?;
    let mut expected = vec![0.0; items.len()];

    let ours = || stream.inclusive_sum(&x, &mut sums);
    let peer = || plain::inclusive_sum(&items, &mut expected);
    let times = setup.compare_with_rust(Work::on(stream, ours), Work::plain(peer))?;
    check_same(&stream.download(&sums)?, &expected)?;
    Ok(times)
}

fn select_a_sixth(setup: &Setup) -> Result<Times> {
    let stream = &setup.stream;
    let limit = 1.0f32 / 6.0;
    let items = uniform(setup.size(ITEMS), 1);
    let x = stream.upload(&items)?;
    let mut kept = stream.zeros(items.len())?;
    let mut expected = Vec::with_capacity(items.len());

    let mut ours = || stream.select(&x, op!(|x: f32| x < limit), &mut kept);
    let peer = || plain::select_below(limit, &items, &mut expected);
    let times = setup.compare_with_rust(Work::on(stream, &mut ours), Work::plain(peer))?;
    let count = ours()?.read()?;
    check_same(&stream.download(&kept.slice(..count)?)?, &expected)?;
    Ok(times)
}

fn histogram(setup: &Setup) -> Result<Times> {
    const BINS: usize = 1000;
    let stream = &setup.stream;
    let samples = uniform(setup.size(ITEMS), 1);
    let x = stream.upload(&samples)?;
    let mut counts = stream.zeros::<u32>(BINS)?;
    let mut expected = Vec::new();

    let ours = || stream.histogram(&x, Bins::even(BINS, 0.0, 1.0), &mut counts);
    let peer = || expected = plain::histogram(&samples, BINS);
    let times = setup.compare_with_rust(Work::on(stream, ours), Work::plain(peer))?;
    check_same(&stream.download(&counts)?, &expected)?;
    Ok(times)
}

fn sort(setup: &Setup) -> Result<Times> {
    let stream = &setup.stream;
    let unsorted = normal(setup.size(ITEMS), 1);
    // On each side, both the sort and what restores its keys write to them.
    let keys = RefCell::new(stream.upload(&unsorted)?);
    let expected = RefCell::new(unsorted.clone());

    let ours = Work::on(stream, || stream.sort(&mut *keys.borrow_mut()))
        .after(|| Ok(stream.copy(&unsorted[..], &mut *keys.borrow_mut())?));
    let peer = Work::plain(|| plain::sort(&mut expected.borrow_mut())).after(|| {
        expected.borrow_mut().copy_from_slice(&unsorted);
        Ok(())
    });
    let times = setup.compare_with_rust(ours, peer)?;
    check_same(
        &stream.download(&keys.into_inner())?,
        &expected.into_inner(),
    )?;
    Ok(times)
}

fn sort_rows(setup: &Setup) -> Result<Times> {
    const WIDTH: usize = 1024;
    let stream = &setup.stream;
    let keys = normal(setup.size(ITEMS), 1);
    let x = Tensor::from_slice(stream, &keys).reshape([keys.len() / WIDTH, WIDTH]);
    let mut expected = vec![0.0; keys.len()];

    let ours = || x.sort(1).evaluate();
    let peer = || plain::sort_rows(WIDTH, &keys, &mut expected);
    let times = setup.compare_with_rust(Work::on(stream, ours), Work::plain(peer))?;
    check_same(&x.sort(1).to_vec()?, &expected)?;
    Ok(times)
}

/// The matrix has the pattern of a five-point stencil on a square grid.
fn sparse_product(setup: &Setup) -> Result<Times> {
    let stream = &setup.stream;
    let side = (setup.size(ITEMS) / 5).isqrt() as u32;
    let rows = side * side;
    let neighbours = |row| [rows - side, rows - 1, 0, 1, side].map(|step| (row + step) % rows);
    let offsets: Vec<u32> = (0..=rows).map(|row| 5 * row).collect();
    let columns: Vec<u32> = (0..rows).flat_map(neighbours).collect();
    let values = uniform(columns.len(), 1);
    let x = uniform(rows as usize, 2);
    let our_offsets = stream.upload(&offsets)?;
    let our_columns = stream.upload(&columns)?;
    let our_values = stream.upload(&values)?;
    let our_x = stream.upload(&x)?;
    let mut y = stream.zeros(x.len())?;
    let mut expected = vec![0.0; x.len()];

    let ours = || stream.multiply_csr(&our_offsets, &our_columns, &our_values, &our_x, &mut y);
    let peer = || plain::multiply_csr(&offsets, &columns, &values, &x, &mut expected);
    let times = setup.compare_with_rust(Work::on(stream, ours), Work::plain(peer))?;
    check_sums(&stream.download(&y)?, &expected)?;
    Ok(times)
}
