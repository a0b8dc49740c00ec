//! Shapes on both sides of the sizes at which a processor's kernels change: its vectors, strips,
//! blocks of additions and splits. Whole numbers make every result exact.

use anyhow::{Context as _, Result, ensure};
use gpu_hl::prelude::*;

use super::dice::Dice;
use crate::harness::{Context, same};

/// A tensor of two axes, and the same on the host.
struct Matrix {
    tensor: Tensor<f32>,
    elements: Vec<f32>,
    rows: usize,
    columns: usize,
}

impl Matrix {
    fn new(stream: &Stream, rows: usize, columns: usize) -> Self {
        let mut dice = Dice((rows + 7 * columns) as u64);
        let elements: Vec<_> = (0..rows * columns)
            .map(|_| dice.within(-99..=99) as f32)
            .collect();
        Self {
            tensor: Tensor::from_slice(stream, &elements).reshape([rows, columns]),
            elements,
            rows,
            columns,
        }
    }

    /// Both coordinates wrap around.
    fn at(&self, row: usize, column: usize) -> f32 {
        self.elements[row % self.rows * self.columns + column % self.columns]
    }

    fn lines(&self, axis: usize) -> Vec<Vec<f32>> {
        let row = |row| {
            (0..self.columns)
                .map(|column| self.at(row, column))
                .collect()
        };
        let column = |column| (0..self.rows).map(|row| self.at(row, column)).collect();
        match axis {
            0 => (0..self.columns).map(column).collect(),
            _ => (0..self.rows).map(row).collect(),
        }
    }
}

/// Checks each element of a tensor of two axes.
fn each_is(found: &Tensor<f32>, expected: impl Fn(usize, usize) -> f32) -> Result<()> {
    let columns = found.shape()[1];
    let found = found.to_vec()?;
    let expected = (0..found.len()).map(|i| expected(i / columns, i % columns));
    same(&found, &expected.collect::<Vec<_>>())
}

fn for_shapes(
    context: &Context,
    shapes: &[(usize, usize)],
    check: fn(&Matrix) -> Result<()>,
) -> Result<()> {
    let stream = context.device.stream()?;
    for &(rows, columns) in shapes {
        check(&Matrix::new(&stream, rows, columns))
            .with_context(|| format!("{rows} by {columns}"))?;
    }
    Ok(())
}

pub(super) fn movements(context: &Context) -> Result<()> {
    let shapes = [
        (700, 3),
        (9, 8),
        (9, 15),
        (9, 16),
        (70, 65),
        (2, 9001),
        (9, 4097),
    ];
    for_shapes(context, &shapes, |matrix| {
        let Matrix {
            tensor: x,
            rows,
            columns,
            ..
        } = matrix;
        each_is(&(x.t() + 1), |i, j| matrix.at(j, i) + 1.0)?;
        each_is(&(x - x.at(s![..1, ..])), |i, j| {
            matrix.at(i, j) - matrix.at(0, j)
        })?;
        each_is(&x.roll(-7, 1), |i, j| matrix.at(i, j + 7))?;
        let neighbours = x.roll(1, 0) + x.roll(-1, 0) + x.roll(2, 1) - x.roll(-1, 1);
        each_is(&neighbours, |i, j| {
            let vertical = matrix.at(i + rows - 1, j) + matrix.at(i + 1, j);
            vertical + matrix.at(i, j + columns - 2) - matrix.at(i, j + 1)
        })
    })
}

fn check_reductions(matrix: &Matrix) -> Result<()> {
    for axis in 0..2 {
        let lines = matrix.lines(axis);
        let sums: Vec<f32> = lines.iter().map(|line| line.iter().sum()).collect();
        same(&matrix.tensor.sum(axis).to_vec()?, &sums)?;

        let first_least = |line: &Vec<f32>| {
            let items = line.iter().map(|&x| x as i32).zip(0i64..);
            items.min().map(|(_, position)| position)
        };
        let positions: Vec<_> = lines.iter().filter_map(first_least).collect();
        same(&matrix.tensor.argmin(axis).to_vec()?, &positions)?;
    }
    Ok(())
}

/// The quotients are needed in two passes along each line.
pub(super) fn later_passes(context: &Context) -> Result<()> {
    for_shapes(context, &[(20, 37), (3, 529)], |matrix| {
        for axis in 0..2 {
            let lines = matrix.lines(axis);
            let total = |line: &Vec<f32>| line.iter().sum::<f32>() / 4.0;
            let totals: Vec<_> = lines.iter().map(total).collect();
            let result = {
                let quarters = &matrix.tensor / 4;
                &quarters - quarters.sum(KeepDims(axis))
            };
            each_is(&result, |i, j| matrix.at(i, j) / 4.0 - totals[[j, i][axis]])?;
        }
        Ok(())
    })
}

/// Lanes keep such extremes in ways of their own.
pub(super) fn special_extremes(context: &Context) -> Result<()> {
    let stream = context.device.stream()?;
    let with = |usual: f32, special: f32| {
        let mut elements = [usual; 100];
        for position in [37, 53, 70] {
            elements[position] = special;
        }
        Tensor::from_slice(&stream, &elements)
    };
    let zeros = [
        with(0.0, -0.0).min(..),
        with(-0.0, 0.0).max(..),
        with(-0.0, -1.0).max(..),
    ];
    for (zero, expected) in zeros.iter().zip([-0.0f32, 0.0, -0.0]) {
        same(&[zero.item()?.to_bits()], &[expected.to_bits()])?;
    }
    let nans = with(1.0, f32::NAN);
    ensure!(nans.min(..).item()?.is_nan() && nans.max(..).item()?.is_nan());
    let infinities = with(f32::INFINITY, f32::INFINITY);
    let positions = [nans.argmin(..), nans.argmax(..), infinities.argmin(..)];
    same(&Tensor::stack(&positions, 0).to_vec()?, &[37, 37, 0])
}

pub(super) fn reductions(context: &Context) -> Result<()> {
    let shapes = [(31, 33), (9, 127), (3, 512), (3, 529), (300, 70)];
    for_shapes(context, &shapes, check_reductions)
}

pub(super) fn split_reductions(context: &Context) -> Result<()> {
    let shapes = [(2, 50_001), (50_001, 5), (3001, 37), (70, 1100)];
    for_shapes(context, &shapes, check_reductions)
}

/// Lanes count flags in bytes, which must not wrap.
pub(super) fn counts(context: &Context) -> Result<()> {
    let stream = context.device.stream()?;
    for (rows, columns) in [(1, 4048), (1, 4097), (3, 8200)] {
        let flags = Vec::from_iter((0..rows * columns).map(|i| i % 5000 != 4090));
        let count = |row: &[bool]| row.iter().filter(|&&flag| flag).count() as i64;
        let expected = Vec::from_iter(flags.chunks(columns).map(count));
        let mask = Tensor::from_slice(&stream, &flags).reshape([rows, columns]);
        same(&mask.count_nonzero(1).to_vec()?, &expected)?;
    }
    Ok(())
}

pub(super) fn products(context: &Context) -> Result<()> {
    for_shapes(context, &[(35, 19), (9, 70)], |matrix| {
        let Matrix {
            tensor: x,
            rows,
            columns,
            ..
        } = matrix;
        each_is(&x.t().matmul(x), |i, j| {
            (0..*rows).map(|k| matrix.at(k, i) * matrix.at(k, j)).sum()
        })?;
        each_is(&x.matmul(x.t()), |i, j| {
            (0..*columns)
                .map(|k| matrix.at(i, k) * matrix.at(j, k))
                .sum()
        })
    })
}

/// The indices and the values are both stored column by column, which is the faster order to take.
pub(super) fn the_last_value_wins_row_by_row(context: &Context) -> Result<()> {
    let stream = context.device.stream()?;
    let indices = Tensor::from_slice(&stream, &[0, 1, 1, 0]).reshape([2, 2]);
    let values = Tensor::from_slice(&stream, &[10, 20, 30, 40]).reshape([2, 2]);
    let mut x = Tensor::from_slice(&stream, &[0, 0]);
    x.set(indices.t(), values.t());
    same(&x.to_vec()?, &[40, 20])
}

/// It has the shape of a matrix product, but only those may add plainly.
pub(super) fn sums_of_pairs(context: &Context) -> Result<()> {
    let stream = context.device.stream()?;
    let len = 1 << 18;
    let rows = Tensor::from_vec(&stream, vec![0.05f32; 8 * len]).reshape([8, len]);
    let sums = (rows.expand_dims(1) + rows.expand_dims(0))
        .sum(2)
        .to_vec()?;
    let exact = f64::from(0.1f32) * len as f64;
    for sum in sums {
        ensure!(
            (f64::from(sum) / exact - 1.0).abs() < 2e-6,
            "{sum} is not {exact}"
        );
    }
    Ok(())
}

/// Its points are the square of its elements, and its memory must not be.
pub(super) fn sums_of_windows(_: &Context) -> Result<()> {
    let device = Device::host(gpu_hl::HostOptions::default())?;
    let stream = device.stream()?;
    let len = 4096;
    let x = Tensor::from_vec(&stream, vec![1.0f32; len as usize]);
    let steps = Tensor::<i64>::arange(&stream, 0..len);
    let places = (steps.expand_dims(1) + &steps) % len;
    device.pool().set_limit(Some(2 << 20));
    same(
        &x.at(&places).sum(1).to_vec()?,
        &vec![len as f32; len as usize],
    )
}
