//! Gaussian elimination with partial pivoting. Wide panels are halved, as in Toledo's recursive LU.

use super::entry::{Entry, Part, from_real};
use super::memory::{Matrix, Workspace};
use super::policy::{Jobs, Policy};
use super::stack::{BLOCK, PANEL, Stack, middle};
use super::team::Team;
use super::triangular::{self, Triangle};
use crate::Result;
use crate::ir::BinaryOp;
use crate::lang::dynamic::Item;
use crate::prelude::*;

/// The factors of matrices whose rows have been put in another order. A singular matrix has a zero
/// on the diagonal of U.
pub(super) struct Lu {
    /// L below the diagonal, and U on and above it.
    pub factors: Stack,
    /// A column of `u32`s: the row of the matrix that each row of the factors stands for.
    order: Stack,
    /// One `u32`: how many exchanges of two rows give that order.
    pub exchanges: Stack,
}

impl Lu {
    /// The matrices have no more columns than rows.
    pub(super) fn new(matrices: &Stack) -> Result<Self> {
        if matrices.columns() <= PANEL || matrices.rows() <= BLOCK || matrices.is_empty() {
            return Self::of_panels(matrices);
        }
        let half = middle(matrices.columns());
        let left = Self::new(&matrices.block(.., ..half)?)?;
        let right = matrices
            .block(.., half..)?
            .reordered(&left.order)?
            .stored()?;
        let corner = left.factors.block(..half, ..)?;
        let multipliers = left.factors.block(half.., ..)?;
        let upper = triangular::solve(&corner, Triangle::UnitLower, &right.block(..half, ..)?)?;
        let rest = Self::new(
            &right
                .block(half.., ..)?
                .minus_product(&multipliers, &upper)?,
        )?;

        // The later exchanges also move the rows of the left half.
        let later_order = rest.order.binary(BinaryOp::Add, half)?;
        let later_order = matrices.row_numbers(half)?.above(&later_order)?;
        let factors = matrices
            .zeros(matrices.rows(), matrices.columns())?
            .with_block(0, 0, &left.factors.reordered(&later_order)?)?
            .with_block(0, half, &upper)?
            .with_block(half, half, &rest.factors)?;
        Ok(Self {
            order: left.order.reordered(&later_order)?.stored()?,
            factors: factors.stored()?,
            exchanges: left
                .exchanges
                .binary(BinaryOp::Add, &rest.exchanges.tensor)?
                .stored()?,
        })
    }

    fn of_panels(matrices: &Stack) -> Result<Self> {
        let rows = matrices.rows();
        let columns = matrices.columns();
        let jobs = Jobs {
            count: matrices.count(),
            workspace: [rows, columns + 1],
            lanes: [rows, 1],
        };
        let mut factors = matrices.output(matrices.dtype(), rows, columns)?;
        let mut order = matrices.output(DType::U32, rows, 1)?;
        let mut exchanges = matrices.output(DType::U32, 1, 1)?;
        jobs.launch(matrices, &mut |config, policy, spill| {
            let arguments = (
                jobs.count,
                [rows as u32, columns as u32],
                matrices.items()?,
                &mut factors.view_mut(),
                order.view_mut().typed::<u32>(),
                exchanges.view_mut().typed::<u32>(),
                spill,
            );
            eliminate::launch(matrices.stream(), config, policy, arguments)
        })?;
        Ok(Self {
            factors: factors.finish()?,
            order: order.finish()?,
            exchanges: exchanges.finish()?,
        })
    }

    /// Solves square systems. A singular matrix is a fault.
    pub(super) fn solve(&self, sides: &Stack) -> Result<Stack> {
        let sides = sides.reordered(&self.order)?;
        let halfway = triangular::solve(&self.factors, Triangle::UnitLower, &sides)?;
        triangular::solve(&self.factors, Triangle::Upper, &halfway)
    }
}

/// The size of an entry that may become the pivot, and its row.
type Candidate = (Part, u32);

/// The larger of two, or the higher if they are as large.
#[device(only)]
fn better(first: Candidate, second: Candidate) -> Candidate {
    let is_second = (second.0 > first.0) | (second.0 == first.0) & (second.1 < first.1);
    select(is_second, second, first)
}

/// A job factors one panel, with a lane for each row.
///
/// The workspace has one more column, in which each row takes its first position along. A square
/// matrix that fits in memory has too few rows for a float to round that.
#[kernel(types = policy.types, group = policy.group())]
fn eliminate(
    #[host] policy: Policy,
    jobs: usize,
    shape: [u32; 2],
    matrices: &[Item],
    factors: &mut [Item],
    order: &mut [u32],
    exchanges: &mut [u32],
    spill: &mut [Item],
) {
    let [rows, columns] = shape;
    let team = Team::new(policy, jobs);
    let lanes = team.all();
    let index = team.job();
    let work = Workspace::new(team, spill, index, rows, columns + 1);
    let origins = work.column(columns);
    work.copy_in(
        team,
        Matrix::new(matrices, index, rows, columns),
        rows,
        columns,
    );
    lanes.each(0, rows, &mut |row: u32| {
        origins.write(row, from_real(row as Part))
    });
    team.synchronize();

    let mut exchange_count = 0u32;
    for step in 0..columns {
        let column = work.column(step);
        let mut best = (Part::ZERO, step);
        lanes.each(step, rows, &mut |row: u32| {
            best = better(best, (column.read(row).size(), row));
        });
        let chosen = lanes
            .reduce(best, &|x: Candidate, y: Candidate| better(x, y))
            .1;
        exchange_count += (chosen != step) as u32;
        team.synchronize();

        let pivot_row = work.row(step);
        let chosen_row = work.row(chosen);
        lanes.each(0, columns + 1, &mut |position: u32| {
            let displaced = pivot_row.read(position);
            pivot_row.write(position, chosen_row.read(position));
            chosen_row.write(position, displaced);
        });
        team.synchronize();

        // Below a pivot of zero all entries are zero, and they stay so.
        let pivot = column.read(step);
        let divisor = select(pivot == Entry::ZERO, Entry::ONE, pivot);
        lanes.each(step + 1, rows, &mut |row: u32| {
            let multiplier = column.read(row) / divisor;
            column.write(row, multiplier);
            work.row(row)
                .subtract(team.one_lane(), pivot_row, multiplier, (step + 1, columns));
        });
        team.synchronize();
    }

    if team.is_needed() {
        let result = Matrix::new(factors, index, rows, columns);
        lanes.each_entry(rows, columns, &mut |row: u32, column: u32| {
            result.write(row, column, work.read(row, column));
        });
        lanes.each(0, rows, &mut |row: u32| {
            order[index * rows as usize + row as usize] = origins.read(row).real_part() as u32;
        });
    }
    if team.is_leader() {
        exchanges[index] = exchange_count;
    }
}
