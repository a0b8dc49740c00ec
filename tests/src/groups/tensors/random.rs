//! Random numbers: the generator's bits, the distributions, and what a number may depend on.

use std::f64::consts::{PI, SQRT_2, TAU};

use anyhow::{Result, ensure};
use gpu_hl::prelude::*;
use gpu_hl::random;
use gpu_hl::tensor::Random;

use crate::harness::{Context, refused, same, skip};

/// Both of its words count.
const SEED: u64 = 0x299f_31d0_a409_3822;

fn require_f64(context: &Context) -> Result<()> {
    match context.device.supports(Feature::F64) {
        true => Ok(()),
        false => Err(skip("it has no f64")),
    }
}

fn sample_len(context: &Context) -> usize {
    match (context.is_slow(), context.full) {
        (true, _) => 2_000,
        (false, false) => 20_000,
        (false, true) => 2_000_000,
    }
}

/// Pearson's chi-square test that `samples` have the distribution function `cdf`, in the bins
/// between `edges` and beyond both ends. A bin has its upper edge. Right samples fail it about one
/// time in a million.
fn fits(
    samples: impl IntoIterator<Item = f64>,
    edges: &[f64],
    cdf: impl Fn(f64) -> f64,
) -> Result<()> {
    let mut counts = vec![0.0; edges.len() + 1];
    for sample in samples {
        ensure!(sample.is_finite(), "a sample is {sample}");
        counts[edges.partition_point(|&edge| edge < sample)] += 1.0;
    }
    let total: f64 = counts.iter().sum();
    let mut chi_square = 0.0;
    let mut below = 0.0;
    for (count, up_to) in counts
        .iter()
        .zip(edges.iter().map(|&edge| cdf(edge)).chain([1.0]))
    {
        let expected = total * (up_to - below);
        chi_square += (count - expected).powi(2) / expected;
        below = up_to;
    }
    // Wilson and Hilferty: the cube root is nearly normal.
    let degrees = edges.len() as f64;
    let variance = 2.0 / (9.0 * degrees);
    let limit = degrees * (1.0 - variance + 4.75 * variance.sqrt()).powi(3);
    ensure!(
        chi_square < limit,
        "chi-square is {chi_square}, over {limit}: {counts:?}"
    );
    Ok(())
}

/// `count` numbers from `first` on, `step` apart.
fn steps(first: f64, step: f64, count: u32) -> Vec<f64> {
    (0..count).map(|i| first + step * f64::from(i)).collect()
}

fn normal_cdf(x: f64) -> f64 {
    0.5 * libm::erfc(-x / SQRT_2)
}

/// The vectors are those of the file `kat_vectors` in Random123.
pub(super) fn known_answers(context: &Context) -> Result<()> {
    #[kernel]
    fn blocks(counters: &[[u32; 4]], keys: &[[u32; 2]], results: &mut [[u32; 4]]) {
        for i in 0..3usize {
            results[i] = random::philox(counters[i], keys[i]);
        }
        results[3] = random::bits(SEED, 0x0370_7344_1319_8a2e, 0x85a3_08d3_243f_6a88);
    }

    let stream = context.device.stream()?;
    let counters = stream.upload(&[
        [0; 4],
        [u32::MAX; 4],
        [0x243f_6a88, 0x85a3_08d3, 0x1319_8a2e, 0x0370_7344],
    ])?;
    let keys = stream.upload(&[[0; 2], [u32::MAX; 2], [0xa409_3822, 0x299f_31d0]])?;
    let mut results = stream.zeros(4)?;
    blocks::launch(
        &stream,
        LaunchConfig::grid(1).group(1),
        (&counters, &keys, &mut results),
    )?;
    let of_zeros = [0x6627_e8d5, 0xe169_c58d, 0xbc57_ac4c, 0x9b00_dbd8];
    let of_ones = [0x408f_276d, 0x41c8_3b0e, 0xa20b_c7c6, 0x6d54_51fd];
    let of_pi = [0xd16c_fe09, 0x94fd_cceb, 0x5001_e420, 0x2412_6ea1];
    same(
        &stream.download(&results)?,
        &[of_zeros, of_ones, of_pi, of_pi],
    )
}

/// Tensors of `f32` against the formulas, in `f64`, of the bits that a kernel gets.
pub(super) fn floats_follow_from_the_bits(context: &Context) -> Result<()> {
    let stream = context.device.stream()?;
    let len = sample_len(context);
    let bits = |draw: u64| -> Result<Vec<u32>> {
        let blocks = counting(0..len / 4).map(op!(|i: usize| random::bits(SEED, draw, i as u64)));
        Ok(stream.download(&stream.collect(blocks)?)?.into_flattened())
    };
    let mut random = Random::new(&stream, SEED);

    let uniform = random.uniform::<f32>([len]).to_vec()?;
    same(
        &uniform,
        &Vec::from_iter(
            bits(0)?
                .iter()
                .map(|word| (word >> 8) as f32 / 16_777_216.0),
        ),
    )?;
    fits(
        uniform.iter().map(|&x| x.into()),
        &steps(0.05, 0.05, 19),
        |x| x,
    )?;

    let normal = random.normal::<f32>([len]).to_vec()?;
    for (pair, words) in normal.chunks(2).zip(bits(1)?.chunks(2)) {
        let uniform = (f64::from(words[0] as f32) + 0.5) / 2f64.powi(32);
        let radius = (-2.0 * f64::from(uniform as f32).ln()).sqrt();
        let half_turns = f64::from((words[1] | 1) as i32) / 2f64.powi(32) + f64::from(words[1] & 1);
        let (sine, cosine) = (PI * half_turns).sin_cos();
        let error =
            (f64::from(pair[0]) - radius * cosine).hypot(f64::from(pair[1]) - radius * sine);
        ensure!(
            error <= 1e-6 * radius,
            "{words:?} give {pair:?}, which is off by {error}"
        );
    }
    is_standard_normal(&Vec::from_iter(normal.iter().map(|&x| x.into())))
}

fn is_standard_normal(samples: &[f64]) -> Result<()> {
    fits(samples.iter().copied(), &steps(-2.5, 0.25, 21), normal_cdf)?;
    let len = samples.len() as f64;
    for (power, expected, variance) in
        [(1, 0.0, 1.0), (2, 1.0, 2.0), (3, 0.0, 15.0), (4, 3.0, 96.0)]
    {
        let moment = samples.iter().map(|x| x.powi(power)).sum::<f64>() / len;
        ensure!(
            (moment - expected).abs() < 5.0 * (variance / len).sqrt(),
            "moment {power} is {moment}"
        );
    }
    // Neighbours are independent, so each lies in any direction from the one before.
    let directions = samples[1..]
        .chunks_exact(2)
        .map(|pair| pair[0].atan2(pair[1]) / TAU + 0.5);
    fits(directions, &steps(0.0625, 0.0625, 15), |x| x)
}

pub(super) fn doubles(context: &Context) -> Result<()> {
    require_f64(context)?;
    let len = sample_len(context);
    let mut random = Random::new(&context.device.stream()?, SEED);
    let uniform = random.uniform::<f64>([len]).to_vec()?;
    ensure!(uniform.iter().all(|x| (0.0..1.0).contains(x)));
    // The lowest bits are as random as the highest.
    for scale in [1.0, 2f64.powi(45)] {
        fits(
            uniform.iter().map(|x| (x * scale).fract() + 1e-9),
            &steps(0.0625, 0.0625, 15),
            |x| x,
        )?;
    }
    is_standard_normal(&random.normal::<f64>([len]).to_vec()?)
}

pub(super) fn halves_stay_below_one(context: &Context) -> Result<()> {
    let len = sample_len(context);
    let random = Random::new(&context.device.stream()?, SEED);
    let singles = random.clone().uniform::<f32>([len]).to_vec()?;
    let cut = |steps: f32| singles.iter().map(move |x| (x * steps).floor() / steps);
    same(
        &random.clone().uniform::<f16>([len]).to_vec()?,
        &Vec::from_iter(cut(2048.0).map(f16::from_f32)),
    )?;
    same(
        &random.clone().uniform::<bf16>([len]).to_vec()?,
        &Vec::from_iter(cut(256.0).map(bf16::from_f32)),
    )
}

pub(super) fn only_the_position_counts(context: &Context) -> Result<()> {
    let stream = context.device.stream()?;
    let mut random = Random::new(&stream, SEED);
    let whole = random.clone().normal::<f32>([1024]).to_vec()?;
    same(
        &random.clone().normal::<f32>([7, 11]).to_vec()?,
        &whole[..77],
    )?;
    same(
        &random.clone().normal::<f32>([0usize; 0]).to_vec()?,
        &whole[..1],
    )?;
    same(&random.clone().normal::<f32>([3, 0]).to_vec()?, &[])?;
    let column = random.clone().normal::<f32>([7, 11]).at(s![.., 2]);
    same(
        &column.to_vec()?,
        &Vec::from_iter(whole[2..77].iter().copied().step_by(11)),
    )?;

    let doubled = || random.clone().normal::<f32>([1022]) * 2.0;
    let expected = Vec::from_iter(whole[..1022].iter().map(|x| x * 2.0));
    same(&[doubled().plan()?.kernels().len()], &[1])?;
    same(&doubled().to_vec()?, &expected)?;
    stream.set_fusion(false)?;
    same(&doubled().to_vec()?, &expected)?;
    stream.set_fusion(true)?;

    // Another draw or another seed shares nothing with it, and a draw counts even if it is not
    // read.
    drop(random.normal::<f32>([1]));
    for mut other in [random, Random::new(&stream, SEED ^ (1 << 63))] {
        let numbers = other.normal::<f32>([1024]).to_vec()?;
        ensure!(numbers.iter().zip(&whole).all(|(x, y)| x != y));
    }
    Ok(())
}

pub(super) fn integers(context: &Context) -> Result<()> {
    let len = sample_len(context);
    let mut random = Random::new(&context.device.stream()?, SEED);
    let small = random.integers(-3..=3i8, [len]).to_vec()?;
    ensure!(small.iter().all(|x| (-3..=3).contains(x)));
    fits(small.iter().map(|&x| x.into()), &steps(-3.0, 1.0, 6), |x| {
        (x + 4.0) / 7.0
    })?;
    same(
        &random.integers(i8::MAX.., [len]).to_vec()?,
        &vec![i8::MAX; len],
    )?;

    // Without rejection, a multiple of three would be twice as likely as another number.
    let large = random.integers(0..3u64 << 62, [len]).to_vec()?;
    fits(large.iter().map(|x| (x % 3) as f64), &[0.0, 1.0], |x| {
        (x + 1.0) / 3.0
    })?;
    fits(
        large.iter().map(|x| (x >> 60) as f64),
        &steps(0.0, 1.0, 11),
        |x| (x + 1.0) / 12.0,
    )?;
    let any = random.integers::<u64>(.., [len]).to_vec()?;
    fits(
        any.iter().map(|x| (x >> 60) as f64),
        &steps(0.0, 1.0, 15),
        |x| (x + 1.0) / 16.0,
    )
}

pub(super) fn permutations(context: &Context) -> Result<()> {
    let len = 2000;
    let mut random = Random::new(&context.device.stream()?, SEED);
    let keys = random.clone().integers::<u64>(.., [len]).to_vec()?;
    let mut expected = Vec::from_iter(0..len);
    expected.sort_by_key(|&i| keys[i as usize]);
    same(&random.permutation(len).to_vec()?, &expected)?;
    same(&random.permutation(0).to_vec()?, &[])
}

pub(super) fn poisson(context: &Context) -> Result<()> {
    require_f64(context)?;
    let stream = context.device.stream()?;
    let len = sample_len(context);
    let mut random = Random::new(&stream, SEED);
    for mean in [0.3f64, 4.0, 9.99, 10.0, 17.5, 1000.0, 1e15] {
        let counts = random.poisson(mean, [len]).to_vec()?;
        let deviation = mean.sqrt();
        let mut edges = Vec::from_iter(
            steps(mean - 2.5 * deviation, deviation / 4.0, 21)
                .iter()
                .map(|edge| edge.floor().max(0.0)),
        );
        edges.dedup();
        let probability = |k: f64| (k * mean.ln() - mean - libm::lgamma(k + 1.0)).exp();
        let cdf = |k: f64| match mean > 1e9 {
            true => normal_cdf((k - mean) / deviation),
            false => steps(0.0, 1.0, k as u32 + 1)
                .into_iter()
                .map(probability)
                .sum(),
        };
        fits(counts.iter().map(|&k| k as f64), &edges, cdf)
            .map_err(|error| error.context(format!("a mean of {mean}")))?;
    }

    // Each column has its own mean, and the numbers that a scalar would give there.
    let means = [0.0f32, 2.0, 300.0];
    let counts = random
        .clone()
        .poisson(Tensor::from_slice(&stream, &means), [50, 3])
        .to_vec()?;
    ensure!(counts.iter().step_by(3).all(|&count| count == 0));
    for (column, mean) in means.into_iter().enumerate() {
        let alone = random.clone().poisson(mean, [150]).to_vec()?;
        ensure!(
            counts
                .iter()
                .zip(&alone)
                .skip(column)
                .step_by(3)
                .all(|(x, y)| x == y)
        );
    }
    for bad in [-1.0, f32::NAN, f32::INFINITY] {
        let means = Tensor::from_slice(&stream, &[1.0, bad, 1.0]);
        refused(
            random.poisson(&means, [50, 3]).to_vec(),
            &["from 0 to 1e15"],
        )?;
    }
    Ok(())
}

pub(super) fn mistakes(context: &Context) -> Result<()> {
    let stream = context.device.stream()?;
    let mut random = Random::new(&stream, SEED);
    refused(
        random.uniform::<f32>([2, -1]).to_vec(),
        &["`uniform`", file!(), "[2, -1]"],
    )?;
    refused(
        random.normal::<f32>([u64::MAX, 2]).to_vec(),
        &["`normal`", "too many elements"],
    )?;
    refused(random.normal::<f32>([1; 17]).to_vec(), &["17 axes"])?;
    refused(
        random.integers(5..5, [0]).to_vec(),
        &["`integers`", "5..5 is empty"],
    )?;
    refused(
        random.permutation(-1).to_vec(),
        &["`permutation`", "negative"],
    )?;
    for mean in [-0.5, f64::NAN, 2e15] {
        refused(
            random.poisson(mean, [3]).to_vec(),
            &["`poisson`", file!(), "from 0 to 1e15"],
        )?;
    }
    refused(
        random.poisson(Complex::new(1.0f32, 0.0), [3]).to_vec(),
        &["real"],
    )?;
    let recorded = context
        .device
        .record(|stream| Random::new(stream, SEED).uniform::<f32>([1]).evaluate());
    refused(recorded, &["while a graph is recorded"])?;
    let means = Tensor::from_slice(&stream, &[1.0f32, 2.0]);
    refused(random.poisson(&means, [3]).to_vec(), &["[2]", "[3]"]).map(drop)
}
