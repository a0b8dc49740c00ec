//! Snippets, with their checks on, against the speed of memory.

use anyhow::Result;
use gpu_hl::Number;
use gpu_hl::prelude::*;

use super::{Row, Setup};
use crate::data::{check, random};
use crate::timing::{Times, Work};

pub(super) const ROWS: &[Row] = &[
    Row {
        name: "snippet-f32",
        device: "cuda",
        run: floats,
    },
    Row {
        name: "snippet-u8",
        device: "cuda",
        run: bytes,
    },
    Row {
        name: "snippet-broadcast",
        device: "cuda",
        run: broadcast,
    },
    Row {
        name: "snippet-shift",
        device: "cuda",
        run: shift,
    },
    Row {
        name: "snippet-opencl",
        device: "opencl",
        run: floats,
    },
];

pub(super) const TWO_A_PLUS_B: &str = "c[idx] = 2 * a[idx] + b[idx];";

fn random_floats(len: usize, seed: u32) -> Vec<f32> {
    random(len, seed, |rng| rng.f32() - 0.5)
}

/// Checks the snippet on two arrays, each given with its shape, and then times it against a copy.
fn two_a_plus_b<T: Number + std::fmt::Debug>(
    setup: &Setup,
    [(a, a_shape), (b, b_shape)]: [(&[T], &[usize]); 2],
    expected: impl Fn(usize) -> T + Sync,
) -> Result<Times> {
    let stream = &setup.stream;
    let snippet = Snippet::binary(TWO_A_PLUS_B)?;
    let device_a = stream.upload(a)?.shaped(a_shape)?;
    let device_b = stream.upload(b)?.shaped(b_shape)?;
    let run = || snippet.run_as::<T>(stream, &device_a, &device_b);
    check(&setup.download(&run()?)?, a.len(), expected)?;
    setup.compare_with_copy(Work::on(stream, run), 2 * size_of_val(a) + size_of_val(b))
}

fn floats(setup: &Setup) -> Result<Times> {
    let len = setup.size(1 << 28);
    let a = random_floats(len, 1);
    let b = random_floats(len, 2);
    two_a_plus_b(setup, [(&a, &[len]), (&b, &[len])], |i| 2.0 * a[i] + b[i])
}

fn bytes(setup: &Setup) -> Result<Times> {
    let len = setup.size(1 << 30);
    let [a, b] = [1, 2].map(|seed| random(len, seed, |rng| rng.u8(..)));
    two_a_plus_b(setup, [(&a, &[len]), (&b, &[len])], |i| {
        a[i].wrapping_mul(2).wrapping_add(b[i])
    })
}

fn broadcast(setup: &Setup) -> Result<Times> {
    let [z, y, x] = [setup.size(1024), 512, 512];
    let a = random_floats(z * y * x, 1);
    let b = random_floats(z * x, 2);
    two_a_plus_b(setup, [(&a, &[z, y, x]), (&b, &[z, 1, x])], |i| {
        2.0 * a[i] + b[i / (y * x) * x + i % x]
    })
}

fn shift(setup: &Setup) -> Result<Times> {
    let snippet = Snippet::unary(
        "CoordsNDFromIdx(idx, sSize);
         pos.s[0] += 3; pos.s[1] -= 5; pos.s[2] += 7;
         long from; IdxNDFromCoords(pos, sSize, from);
         c[idx] = a[from];",
    )?;
    let stream = &setup.stream;
    let [z, y, x] = [setup.size(1000), 500, 500];
    let a = random_floats(z * y * x, 1);
    let device_a = stream.upload(&a)?.shaped(&[z, y, x])?;
    let run = || snippet.run(stream, &device_a);
    let expected = |i: usize| {
        let plane = (i / (y * x) + 3) % z;
        let row = (i / x + y - 5) % y;
        let column = (i + 7) % x;
        a[(plane * y + row) * x + column]
    };
    check(&setup.download(&run()?)?, a.len(), expected)?;
    setup.compare_with_copy(Work::on(stream, run), 2 * size_of_val(&*a))
}
