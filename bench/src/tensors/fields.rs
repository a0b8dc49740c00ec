//! The `program-` rows: a program from each of five fields. Each function makes its inputs, checks
//! our result against plain Rust, and gives the milliseconds of a call.

use std::array;

use anyhow::Result;
use gpu_hl::prelude::*;
use rayon::prelude::*;

use super::arrays::softmax_of;
use super::trial::{Real, Trial, check_near, stored, widened};

/// A fluid in a periodic box, by the lattice Boltzmann method with nine velocities (D2Q9).
pub(super) fn lattice<T: Real>(trial: &mut Trial) -> Result<f64> {
    const X: [i32; 9] = [0, 1, 0, -1, 0, 1, -1, -1, 1];
    const Y: [i32; 9] = [0, 0, 1, 0, -1, 1, 1, -1, -1];
    const WEIGHTS_IN_36: [i32; 9] = [16, 4, 4, 4, 4, 1, 1, 1, 1];
    const RELAXATION: f64 = 1.2;

    let [height, width, steps] = trial.sizes();
    let table = |values| {
        Tensor::<i32>::from_slice(&trial.stream, values)
            .cast::<T>()
            .reshape([9, 1, 1])
    };
    let cx = stored(table(&X))?;
    let cy = stored(table(&Y))?;
    let weights = stored(table(&WEIGHTS_IN_36) / 36)?;
    let start = stored(&weights * (trial.normal::<T>([9, height, width])? * 0.05 + 1))?;
    let flow = || {
        let mut f = start.clone();
        for _ in 0..steps {
            let density = f.sum(0);
            let ux = (&f * &cx).sum(0) / &density;
            let uy = (&f * &cy).sum(0) / &density;
            let cu = (&cx * &ux + &cy * &uy) * 3;
            let series = &cu + 1 + &cu * 0.5 * &cu - (&ux * &ux + &uy * &uy) * 1.5;
            f = &f + (density * &weights * series - &f) * RELAXATION;
            let moved: [_; 9] = array::from_fn(|i| f.at(i).roll([Y[i], X[i]], [0, 1]));
            f = Tensor::stack(&moved, 0);
        }
        f
    };

    let collide = |f: [f64; 9]| -> [f64; 9] {
        let density: f64 = f.iter().sum();
        let speed = |c: [i32; 9]| (0..9).map(|i| f[i] * f64::from(c[i])).sum::<f64>() / density;
        let [ux, uy] = [X, Y].map(speed);
        array::from_fn(|i| {
            let cu = 3.0 * (f64::from(X[i]) * ux + f64::from(Y[i]) * uy);
            let series = 1.0 + cu + 0.5 * cu * cu - 1.5 * (ux * ux + uy * uy);
            f[i] + RELAXATION * (density * f64::from(WEIGHTS_IN_36[i]) / 36.0 * series - f[i])
        })
    };
    let cells = height * width;
    let back = |position: usize, shift: i32, extent: usize| {
        (position as i32 - shift).rem_euclid(extent as i32) as usize
    };
    let upstream = |cell: usize, i: usize| {
        back(cell / width, Y[i], height) * width + back(cell % width, X[i], width)
    };
    let first = widened(&start)?;
    let mut f: Vec<[f64; 9]> = (0..cells)
        .into_par_iter()
        .map(|cell| array::from_fn(|i| first[i * cells + cell]))
        .collect();
    for _ in 0..steps {
        f.par_iter_mut().for_each(|cell| *cell = collide(*cell));
        f = (0..cells)
            .into_par_iter()
            .map(|cell| array::from_fn(|i| f[upstream(cell, i)][i]))
            .collect();
    }
    check_near(&flow(), start.shape(), 0.0, |i| f[i % cells][i / cells])?;
    trial.time(|| flow().evaluate())
}

/// The edges of an image: a box blur, and then the length of Sobel's gradient.
pub(super) fn edges<T: Real>(trial: &mut Trial) -> Result<f64> {
    let [height, width] = trial.sizes();
    let image = trial.normal::<T>([height, width])?;
    let filter = || {
        let wide = (image.at(s![.., ..-2]) + image.at(s![.., 1..-1]) + image.at(s![.., 2..])) / 3;
        let blurred = (wide.at(s![..-2]) + wide.at(s![1..-1]) + wide.at(s![2..])) / 3;
        let across = blurred.at(s![.., 2..]) - blurred.at(s![.., ..-2]);
        let down = blurred.at(s![2..]) - blurred.at(s![..-2]);
        let gx = across.at(s![..-2]) + across.at(s![1..-1]) * 2 + across.at(s![2..]);
        let gy = down.at(s![.., ..-2]) + down.at(s![.., 1..-1]) * 2 + down.at(s![.., 2..]);
        (&gx * &gx + &gy * &gy).sqrt()
    };

    // The two filters in a row are one of five by five, which is a product of these.
    let smooth = [1.0, 3.0, 4.0, 3.0, 1.0];
    let slope = [-1.0, -1.0, 0.0, 1.0, 1.0];
    let pixels = widened(&image)?;
    check_near(&filter(), &[height - 4, width - 4], 0.1, |i| {
        let corner = i / (width - 4) * width + i % (width - 4);
        let mut gx = 0.0f64;
        let mut gy = 0.0f64;
        for y in 0..5 {
            for x in 0..5 {
                let pixel = pixels[corner + y * width + x];
                gx += smooth[y] * slope[x] * pixel;
                gy += slope[y] * smooth[x] * pixel;
            }
        }
        (gx * gx + gy * gy).sqrt() / 9.0
    })?;
    trial.time(|| filter().evaluate())
}

/// PageRank on a list of random links.
pub(super) fn pagerank<T: Real>(trial: &mut Trial) -> Result<f64> {
    let [pages, links, steps] = trial.sizes();
    let sources = stored(trial.random.integers(0..pages as i32, [links]))?;
    let targets = stored(trial.random.integers(0..pages as i32, [links]))?;
    let start = stored(Tensor::<T>::ones(&trial.stream, [pages]))?;
    let mut degree = start.zeros_like();
    degree.add_at(&sources, 1);
    let degree = stored(degree.maximum(1))?;
    let iterate = || {
        let mut rank = start.clone();
        for _ in 0..steps {
            let mut received = rank.zeros_like();
            received.add_at(&targets, (rank / &degree).at(&sources));
            rank = received * 0.85 + 0.15;
        }
        rank
    };

    let host_sources = sources.to_vec()?;
    let mut counts = vec![0.0; pages];
    host_sources
        .iter()
        .for_each(|&source| counts[source as usize] += 1.0);
    let mut incoming: Vec<(i32, i32)> = targets.to_vec()?.into_iter().zip(host_sources).collect();
    incoming.par_sort_unstable();
    let by_target: Vec<_> = incoming.chunk_by(|a, b| a.0 == b.0).collect();
    let mut rank = vec![1.0; pages];
    for _ in 0..steps {
        let share = |&(_, source): &(i32, i32)| rank[source as usize] / counts[source as usize];
        let sums: Vec<f64> = by_target
            .par_iter()
            .map(|links| links.iter().map(share).sum())
            .collect();
        rank.fill(0.15);
        for (links, sum) in by_target.iter().zip(sums) {
            rank[links[0].0 as usize] += 0.85 * sum;
        }
    }
    check_near(&iterate(), &[pages], 0.0, |i| rank[i])?;
    trial.time(|| iterate().evaluate())
}

/// The prices of American puts, by the binomial tree of Cox, Ross and Rubinstein.
pub(super) fn binomial<T: Real>(trial: &mut Trial) -> Result<f64> {
    let [options, steps] = trial.sizes();
    let spot = trial.positive::<T>([options, 1])?;
    let strike = trial.positive::<T>([options, 1])?;
    let log_up = 0.3 / (steps as f64).sqrt();
    let up = log_up.exp();
    let growth = (0.02 / steps as f64).exp();
    let chance = (growth - 1.0 / up) / (up - 1.0 / up);
    let up_weight = chance / growth;
    let down_weight = (1.0 - chance) / growth;
    let price = || {
        let rises = Tensor::<T>::arange(&trial.stream, 0..steps + 1);
        let mut prices = &spot * ((rises * 2 - steps) * log_up).exp();
        let mut values = (&strike - &prices).maximum(0);
        for _ in 0..steps {
            prices = prices.at(s![.., ..-1]) * up;
            let held = values.at(s![.., 1..]) * up_weight + values.at(s![.., ..-1]) * down_weight;
            values = held.maximum(&strike - &prices);
        }
        values
    };

    let spots = widened(&spot)?;
    let strikes = widened(&strike)?;
    check_near(&price(), &[options, 1], 0.5, |i| {
        let last_price = |rises| spots[i] * up.powi(2 * rises - steps as i32);
        let mut prices: Vec<f64> = (0..=steps as i32).map(last_price).collect();
        let mut values: Vec<f64> = prices
            .iter()
            .map(|price| (strikes[i] - price).max(0.0))
            .collect();
        for nodes in (1..=steps).rev() {
            for node in 0..nodes {
                prices[node] *= up;
                let held = values[node + 1] * up_weight + values[node] * down_weight;
                values[node] = held.max(strikes[i] - prices[node]);
            }
        }
        values[0]
    })?;
    trial.time(|| price().evaluate())
}

/// The forward pass of a classifier with one hidden layer.
pub(super) fn network<T: Real>(trial: &mut Trial) -> Result<f64> {
    let [batch, inputs, hidden, classes] = trial.sizes();
    let x = trial.normal::<T>([batch, inputs])?;
    let mut parameter = |shape: &[usize]| stored(trial.normal::<T>(shape)? * 0.05);
    let w1 = parameter(&[inputs, hidden])?;
    let b1 = parameter(&[hidden])?;
    let w2 = parameter(&[hidden, classes])?;
    let b2 = parameter(&[classes])?;
    let classify = || {
        let features = (x.matmul(&w1) + &b1).maximum(0);
        softmax_of(&(features.matmul(&w2) + &b2))
    };

    let first = [widened(&w1)?, widened(&b1)?];
    let second = [widened(&w2)?, widened(&b2)?];
    let layer = |input: &[f64], [weights, biases]: &[Vec<f64>; 2]| {
        let mut output = biases.clone();
        for (value, row) in input.iter().zip(weights.chunks(biases.len())) {
            output
                .iter_mut()
                .zip(row)
                .for_each(|(sum, weight)| *sum += value * weight);
        }
        output.into_iter()
    };
    let chances = |input: &[f64]| {
        let features: Vec<f64> = layer(input, &first).map(|sum| sum.max(0.0)).collect();
        let powers = layer(&features, &second).map(f64::exp);
        let total: f64 = powers.clone().sum();
        powers.map(move |power| power / total)
    };
    let expected: Vec<f64> = widened(&x)?
        .par_chunks(inputs)
        .flat_map_iter(chances)
        .collect();
    check_near(&classify(), &[batch, classes], 0.0, |i| expected[i])?;
    trial.time(|| classify().evaluate())
}
