//! Cholesky's factorisation.

use super::entry::{Entry, Part, from_real, sqrt};
use super::memory::{Matrix, Workspace};
use super::policy::{Jobs, Policy};
use super::stack::{BLOCK, Stack, middle};
use super::team::{Defect, Team, require};
use super::triangular::{self, Triangle};
use crate::Result;
use crate::lang::dynamic::Item;
use crate::prelude::*;

/// The lower factors, from the lower triangles. A matrix that is not positive definite is a fault.
pub(super) fn factor(matrices: &Stack) -> Result<Stack> {
    let size = matrices.rows();
    if size <= BLOCK || matrices.is_empty() {
        return factor_blocks(matrices);
    }
    let half = middle(size);
    let corner = factor(&matrices.block(..half, ..half)?)?;
    let sides = matrices.block(half.., ..half)?.adjoint()?;
    let upper = triangular::solve(&corner, Triangle::Lower, &sides)?;
    let lower = upper.adjoint()?;
    let rest = factor(
        &matrices
            .block(half.., half..)?
            .minus_product(&lower, &upper)?,
    )?;
    matrices
        .zeros(size, size)?
        .with_block(0, 0, &corner)?
        .with_block(half, 0, &lower)?
        .with_block(half, half, &rest)?
        .stored()
}

fn factor_blocks(matrices: &Stack) -> Result<Stack> {
    let size = matrices.rows();
    let jobs = Jobs {
        count: matrices.count(),
        workspace: [size, size],
        lanes: [size, 1],
    };
    let mut factors = matrices.output(matrices.dtype(), size, size)?;
    jobs.launch(matrices, &mut |config, policy, spill| {
        let input = matrices.items()?;
        let arguments = (
            jobs.count,
            size as u32,
            input,
            &mut factors.view_mut(),
            spill,
        );
        cholesky::launch(matrices.stream(), config, policy, arguments)
    })?;
    factors.finish()
}

/// A job factors one matrix, a column at a time, with a lane for each row.
#[kernel(types = policy.types, group = policy.group())]
fn cholesky(
    #[host] policy: Policy,
    jobs: usize,
    size: u32,
    matrices: &[Item],
    factors: &mut [Item],
    spill: &mut [Item],
) {
    let team = Team::new(policy, jobs);
    let lanes = team.all();
    let index = team.job();
    let work = Workspace::new(team, spill, index, size, size);
    work.copy_in(team, Matrix::new(matrices, index, size, size), size, size);
    team.synchronize();

    for step in 0..size {
        let column = work.column(step);
        lanes.each(step, size, &mut |row: u32| {
            let mut known = Entry::ZERO;
            for earlier in 0..step {
                known += work.read(row, earlier) * work.read(step, earlier).conjugate();
            }
            column.write(row, column.read(row) - known);
        });
        team.synchronize();

        let pivot = column.read(step).real_part();
        require(pivot > Part::ZERO, index, Defect::Indefinite);
        let root = sqrt(pivot);
        team.synchronize();

        lanes.each(step, size, &mut |row: u32| {
            column.write(
                row,
                select(row == step, from_real(root), column.read(row).over(root)),
            );
        });
        team.synchronize();
    }

    if team.is_needed() {
        let result = Matrix::new(factors, index, size, size);
        lanes.each_entry(size, size, &mut |row: u32, column: u32| {
            result.write(
                row,
                column,
                select(column <= row, work.read(row, column), Entry::ZERO),
            );
        });
    }
}
