//! The `array-` rows and `random-normal`. Each function makes its inputs, checks our result against
//! plain Rust, and gives the milliseconds of a call.

use std::f64::consts::FRAC_1_SQRT_2;

use anyhow::{Result, ensure};
use gpu_hl::prelude::*;
use gpu_hl::tensor::{Random, evaluate};
use rayon::prelude::*;

use super::trial::{Real, Trial, check_near, stored, widened};
use crate::data::check;

/// The chance that a standard normal number is below `x`.
fn normal_cdf(x: f64) -> f64 {
    0.5 * (1.0 + libm::erf(x * FRAC_1_SQRT_2))
}

pub(super) fn black_scholes(trial: &mut Trial) -> Result<f64> {
    let [options] = trial.sizes();
    let s = trial.positive::<f32>([options])?;
    let k = trial.positive::<f32>([options])?;
    let t = trial.positive::<f32>([options])?;
    let price = || {
        let d1 = ((&s / &k).ln() + 0.065 * &t) / (0.3 * t.sqrt());
        let d2 = &d1 - 0.3 * t.sqrt();
        let asset = &s * 0.5 * (1.0 + (d1 * FRAC_1_SQRT_2).erf());
        asset - &k * (&t * -0.02).exp() * 0.5 * (1.0 + (d2 * FRAC_1_SQRT_2).erf())
    };

    let inputs = [s.to_vec()?, k.to_vec()?, t.to_vec()?];
    check_near(&price(), &[options], 0.1, |i| {
        let [s, k, t] = inputs.each_ref().map(|input| f64::from(input[i]));
        let d1 = ((s / k).ln() + 0.065 * t) / (0.3 * t.sqrt());
        let d2 = d1 - 0.3 * t.sqrt();
        s * normal_cdf(d1) - k * (-0.02 * t).exp() * normal_cdf(d2)
    })?;
    trial.time(|| price().evaluate())
}

pub(super) fn softmax_of<T: Real>(x: &Tensor<T>) -> Tensor<T> {
    let powers = (x - x.max(KeepDims(1))).exp();
    &powers / powers.sum(KeepDims(1))
}

pub(super) fn check_softmax(x: &Tensor<f32>, result: &Tensor<f32>) -> Result<()> {
    let columns = x.shape()[1];
    let elements = x.to_vec()?;
    let power = |&x: &f32| f64::from(x.exp());
    let rows = elements.par_chunks(columns);
    let sums: Vec<f64> = rows.map(|row| row.iter().map(power).sum()).collect();
    check_near(result, x.shape(), 0.0, |i| {
        power(&elements[i]) / sums[i / columns]
    })
}

pub(super) fn softmax(trial: &mut Trial) -> Result<f64> {
    let x = trial.normal::<f32>(trial.sizes::<2>())?;
    check_softmax(&x, &softmax_of(&x))?;
    trial.time(|| softmax_of(&x).evaluate())
}

pub(super) fn standardize(trial: &mut Trial) -> Result<f64> {
    let [rows, columns] = trial.sizes();
    let x = trial.normal::<f32>([rows, columns])?;
    let scores = || (&x - x.mean(0)) / x.std(0);

    let elements = x.to_vec()?;
    let mut means = vec![0.0; columns];
    let mut mean_squares = vec![0.0; columns];
    let share = 1.0 / rows as f64;
    for row in elements.chunks(columns) {
        for (column, &element) in row.iter().enumerate() {
            means[column] += f64::from(element) * share;
            mean_squares[column] += f64::from(element).powi(2) * share;
        }
    }
    check_near(&scores(), x.shape(), 0.1, |i| {
        let mean = means[i % columns];
        (f64::from(elements[i]) - mean) / (mean_squares[i % columns] - mean * mean).sqrt()
    })?;
    trial.time(|| scores().evaluate())
}

pub(super) fn transpose(trial: &mut Trial) -> Result<f64> {
    let [side] = trial.sizes();
    let a = trial.normal::<f32>([side, side])?;
    let b = trial.normal::<f32>([side, side])?;
    let sum = || &a + b.t();

    let host_a = a.to_vec()?;
    let host_b = b.to_vec()?;
    check(&sum().to_vec()?, side * side, |i| {
        host_a[i] + host_b[i % side * side + i / side]
    })?;
    trial.time(|| sum().evaluate())
}

/// The sum of the four neighbours of each cell of a periodic square.
fn neighbour_sums(u: &[f64], side: usize) -> Vec<f64> {
    let at = |y: usize, x: usize| u[y % side * side + x % side];
    let sum = |y, x| at(y + side - 1, x) + at(y + 1, x) + at(y, x + side - 1) + at(y, x + 1);
    (0..u.len())
        .into_par_iter()
        .map(|i| sum(i / side, i % side))
        .collect()
}

pub(super) fn heat(trial: &mut Trial) -> Result<f64> {
    /// How many cells the check looks at. An error in any step spreads to thousands.
    const CHECKED_CELLS: usize = 1 << 14;

    let [side, steps] = trial.sizes();
    let start = trial.normal::<f32>([side, side])?;
    let diffuse = || {
        let mut u = start.clone();
        for _ in 0..steps {
            u = 0.2 * (&u + u.roll(1, 0) + u.roll(-1, 0) + u.roll(1, 1) + u.roll(-1, 1));
        }
        u
    };

    // The steps are linear, so a cell is a sum of the first values, weighted by what becomes of one
    // hot cell.
    let width = 2 * steps + 1;
    let mut weights = vec![0.0; width * width];
    weights[steps * width + steps] = 1.0;
    for _ in 0..steps {
        let sums = neighbour_sums(&weights, width);
        weights = weights
            .iter()
            .zip(sums)
            .map(|(own, sum)| 0.2 * (own + sum))
            .collect();
    }
    let first = start.to_vec()?;
    let result = diffuse().to_vec()?;
    let stride = (first.len() / CHECKED_CELLS) | 1;
    (0..first.len())
        .into_par_iter()
        .step_by(stride)
        .try_for_each(|i| {
            let mut expected = 0.0;
            for (dy, row) in weights.chunks(width).enumerate() {
                let y = (i / side + side + dy - steps) % side;
                for (dx, weight) in row.iter().enumerate() {
                    let x = (i % side + side + dx - steps) % side;
                    expected += weight * f64::from(first[y * side + x]);
                }
            }
            let got = f64::from(result[i]);
            ensure!(
                (got - expected).abs() < 1e-5,
                "element {i} is {got}, not {expected}"
            );
            Ok(())
        })?;
    trial.time(|| diffuse().evaluate())
}

pub(super) fn kmeans(trial: &mut Trial) -> Result<f64> {
    let [points, centres, features] = trial.sizes();
    let x = trial.normal::<f32>([points, features])?;
    let c = trial.normal::<f32>([centres, features])?;
    let nearest = || (x.at(s![.., NewAxis]) - &c).powi(2).sum(2).argmin(1);

    let host_x = widened(&x)?;
    let host_c = widened(&c)?;
    let labels = nearest().to_vec()?;
    ensure!(labels.len() == points, "there are {} labels", labels.len());
    let pairs = host_x.par_chunks(features).zip(labels).enumerate();
    pairs.try_for_each(|(i, (point, label))| {
        let distance = |centre: &[f64]| -> f64 {
            point.iter().zip(centre).map(|(x, c)| (x - c).powi(2)).sum()
        };
        let least = host_c
            .chunks(features)
            .map(distance)
            .fold(f64::MAX, f64::min);
        let chosen = host_c.chunks(features).nth(label as usize).map(distance);
        // Rounding decides between centres that are almost equally near.
        let is_nearest = chosen.is_some_and(|chosen| chosen <= least * (1.0 + 1e-5));
        ensure!(is_nearest, "centre {label} is not the nearest to point {i}");
        Ok(())
    })?;
    trial.time(|| nearest().evaluate())
}

pub(super) fn nbody(trial: &mut Trial) -> Result<f64> {
    let [bodies] = trial.sizes();
    let p = trial.normal::<f32>([bodies, 3])?;
    let m = trial.positive::<f32>([bodies])?;
    let accelerations = || {
        let d = p.at(s![NewAxis]) - p.at(s![.., NewAxis]);
        let pull = &m * ((&d * &d).sum(2) + 0.01).powf(-1.5);
        (d * pull.at(s![..., NewAxis])).sum(1)
    };

    let positions = widened(&p)?;
    let masses = widened(&m)?;
    check_near(&accelerations(), &[bodies, 3], 0.1 * bodies as f64, |i| {
        let own = &positions[i / 3 * 3..];
        let pulls = positions.chunks(3).zip(&masses).map(|(other, mass)| {
            let d = [0, 1, 2].map(|axis| other[axis] - own[axis]);
            let square = d[0] * d[0] + d[1] * d[1] + d[2] * d[2] + 0.01;
            d[i % 3] * mass / (square * square.sqrt())
        });
        pulls.sum()
    })?;
    trial.time(|| accelerations().evaluate())
}

pub(super) fn monte_carlo(trial: &mut Trial) -> Result<f64> {
    /// The standard deviation of one payoff is a little less.
    const SPREAD: f64 = 16.0;

    let [draws] = trial.sizes();
    let spot = stored(Tensor::from_slice(&trial.stream, &[100.0f32]))?;
    let mut random = Random::new(&trial.stream, 2);
    let mut payoff = || {
        let prices = &spot * (random.normal::<f32>([draws]) * 0.2 + 0.03).exp();
        (prices - 100.0).maximum(0.0).mean(..)
    };

    // Black and Scholes's formula, without the discount.
    let expected = 100.0 * (0.05f64.exp() * normal_cdf(0.35) - normal_cdf(0.15));
    let got = f64::from(payoff().item()?);
    let allowed = 5.0 * SPREAD / (draws as f64).sqrt();
    ensure!(
        (got - expected).abs() < allowed,
        "the mean is {got}, not {expected}"
    );
    trial.time(|| payoff().evaluate())
}

pub(super) fn mandelbrot(trial: &mut Trial) -> Result<f64> {
    let [side, steps] = trial.sizes();
    let cx = trial.normal::<f32>([side, side])?;
    let cy = trial.normal::<f32>([side, side])?;
    let iterate = || {
        let mut x = cx.clone();
        let mut y = cy.clone();
        let mut count = cx.zeros_like();
        for _ in 0..steps {
            let inside = (&x * &x + &y * &y).le(16.0);
            let next_x = inside.select(&x * &x - &y * &y + &cx, &x);
            y = inside.select(2.0 * &x * &y + &cy, &y);
            x = next_x;
            count += inside.cast::<f32>();
        }
        evaluate(&[&x, &y, &count]).map(|()| [x, y, count])
    };

    let orbit = |(cx, cy): (f32, f32)| {
        let [mut x, mut y, mut count] = [cx, cy, 0.0];
        while count < steps as f32 && x * x + y * y <= 16.0 {
            (x, y) = (x * x - y * y + cx, 2.0 * x * y + cy);
            count += 1.0;
        }
        [x, y, count]
    };
    let expected: Vec<_> = cx
        .to_vec()?
        .into_par_iter()
        .zip(cy.to_vec()?)
        .map(orbit)
        .collect();
    for (part, result) in iterate()?.iter().enumerate() {
        check(&result.to_vec()?, side * side, |i| expected[i][part])?;
    }
    trial.time(|| iterate().map(drop))
}

pub(super) fn cg(trial: &mut Trial) -> Result<f64> {
    let [side, steps] = trial.sizes();
    let b = trial.normal::<f32>([side, side])?;
    let solve = || {
        let mut x = b.zeros_like();
        let mut r = b.clone();
        let mut p = b.clone();
        for _ in 0..steps {
            let q = 4.01 * &p - p.roll(1, 0) - p.roll(-1, 0) - p.roll(1, 1) - p.roll(-1, 1);
            let old = (&r * &r).sum(..);
            let alpha = &old / (&p * &q).sum(..);
            r -= &alpha * q;
            x += alpha * &p;
            p = &r + (&r * &r).sum(..) / old * p;
        }
        evaluate(&[&x, &r, &p]).map(|()| [x, r, p])
    };

    let dot = |a: &[f64], b: &[f64]| a.iter().zip(b).map(|(a, b)| a * b).sum::<f64>();
    let plus_scaled = |a: &[f64], scale: f64, b: &[f64]| -> Vec<f64> {
        a.iter().zip(b).map(|(a, b)| a + scale * b).collect()
    };
    let mut r = widened(&b)?;
    let mut p = r.clone();
    let mut x = vec![0.0; r.len()];
    for _ in 0..steps {
        let sums = neighbour_sums(&p, side);
        let q: Vec<_> = p
            .iter()
            .zip(sums)
            .map(|(p, sum)| f64::from(4.01f32) * p - sum)
            .collect();
        let old = dot(&r, &r);
        let alpha = old / dot(&p, &q);
        r = plus_scaled(&r, -alpha, &q);
        x = plus_scaled(&x, alpha, &p);
        p = plus_scaled(&r, dot(&r, &r) / old, &p);
    }
    for (result, expected) in solve()?.iter().zip([x, r, p]) {
        check_near(result, b.shape(), 2.0, |i| expected[i])?;
    }
    trial.time(|| solve().map(drop))
}

pub(super) fn normal(trial: &mut Trial) -> Result<f64> {
    let [draws] = trial.sizes();
    let mut random = Random::new(&trial.stream, 2);
    let mut draw = || random.normal::<f32>([draws]);

    // The count below each bound is binomial, and may be five standard deviations from its mean.
    let numbers = draw().to_vec()?;
    for bound in [-2.5, -1.0, 0.0, 0.5, 2.0] {
        let count = numbers.par_iter().filter(|&&number| number < bound).count();
        let chance = normal_cdf(bound.into());
        let expected = chance * draws as f64;
        let allowed = 5.0 * (expected * (1.0 - chance)).sqrt();
        ensure!(
            (count as f64 - expected).abs() < allowed,
            "{count} numbers are below {bound}, not {expected:.0}"
        );
    }
    trial.time(|| draw().evaluate())
}
