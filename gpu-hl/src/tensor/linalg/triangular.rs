//! Triangular systems, by substitution.

use super::entry::Entry;
use super::memory::{Matrix, Workspace};
use super::policy::{Jobs, Policy};
use super::stack::{BLOCK, Stack, middle};
use super::team::{Defect, Team, require};
use crate::Result;
use crate::lang::dynamic::Item;
use crate::prelude::*;

/// The most right-hand sides in one job.
const SIDES_PER_JOB: usize = 32;

/// Which part of a square matrix is meant. The rest has no effect.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Triangle {
    Lower,
    /// What is below the diagonal, with ones on it.
    UnitLower,
    Upper,
}

/// Solves `triangles x = sides`. A zero on a diagonal is a fault.
pub(super) fn solve(triangles: &Stack, triangle: Triangle, sides: &Stack) -> Result<Stack> {
    let size = triangles.rows();
    if size <= BLOCK || sides.is_empty() {
        return solve_block(triangles, triangle, sides);
    }
    let top = 0..middle(size);
    let bottom = top.end..size;
    let (first, second) = match triangle {
        Triangle::Upper => (bottom, top),
        Triangle::Lower | Triangle::UnitLower => (top, bottom),
    };
    let first_triangles = triangles.block(first.clone(), first.clone())?;
    let second_triangles = triangles.block(second.clone(), second.clone())?;
    let coupling = triangles.block(second.clone(), first.clone())?;

    let first_unknowns = solve(&first_triangles, triangle, &sides.block(first, ..)?)?;
    let remainders = sides
        .block(second, ..)?
        .minus_product(&coupling, &first_unknowns)?;
    let second_unknowns = solve(&second_triangles, triangle, &remainders)?;
    match triangle {
        Triangle::Upper => second_unknowns.above(&first_unknowns)?.stored(),
        Triangle::Lower | Triangle::UnitLower => first_unknowns.above(&second_unknowns)?.stored(),
    }
}

fn solve_block(triangles: &Stack, triangle: Triangle, sides: &Stack) -> Result<Stack> {
    if sides.is_empty() {
        return Ok(sides.clone());
    }
    let size = triangles.rows();
    let width = sides.columns().min(SIDES_PER_JOB);
    let jobs = Jobs {
        count: sides.count() * sides.columns().div_ceil(width),
        workspace: [size, size + width],
        lanes: [size.div_ceil(width) * size.div_ceil(SIDES_PER_JOB), width],
    };
    let mut unknowns = sides.output(sides.dtype(), size, sides.columns())?;
    jobs.launch(sides, &mut |config, policy, spill| {
        let arguments = (
            jobs.count,
            [size as u32, width as u32],
            sides.columns(),
            [triangle == Triangle::Upper, triangle == Triangle::UnitLower],
            triangles.items()?,
            sides.items()?,
            &mut unknowns.view_mut(),
            spill,
        );
        substitute::launch(sides.stream(), config, policy, arguments)
    })?;
    unknowns.finish()
}

/// A job solves for up to `width` of the `all_sides` of one triangle. Its workspace has the
/// triangle, and then those columns.
#[kernel(types = policy.types, group = policy.group())]
fn substitute(
    #[host] policy: Policy,
    jobs: usize,
    shape: [u32; 2],
    all_sides: usize,
    form: [bool; 2],
    triangles: &[Item],
    sides: &[Item],
    unknowns: &mut [Item],
    spill: &mut [Item],
) {
    let [size, width] = shape;
    let [is_upper, has_unit_diagonal] = form;
    let team = Team::new(policy, jobs);
    let work = Workspace::new(team, spill, team.job(), size, size + width);
    let jobs_per_matrix = all_sides.div_ceil(width as usize);
    let index = team.job() / jobs_per_matrix;
    let first_side = (team.job() - index * jobs_per_matrix) * width as usize;
    let exists = |side: u32| first_side + (side as usize) < all_sides;

    // With its rows and columns reversed, an upper triangle is a lower one.
    let ordered = |position: u32| select(is_upper, size - 1 - position, position);
    let triangle = Matrix::new(triangles, index, size, size);
    team.all()
        .each_entry(size, size, &mut |row: u32, column: u32| {
            let is_one = has_unit_diagonal & (row == column);
            let entry = select(is_one, Entry::ONE, triangle.read(row, column));
            require(
                (row != column) | (entry != Entry::ZERO),
                index,
                Defect::Singular,
            );
            work.write(ordered(row), ordered(column), entry);
        });
    let given = Matrix::window(sides, index, size, all_sides, first_side);
    team.all()
        .each_entry(size, width, &mut |row: u32, side: u32| {
            if exists(side) {
                work.write(ordered(row), size + side, given.read(row, side));
            }
        });
    team.synchronize();

    // Other lanes are reading an unknown's row, so it is divided again when it is stored.
    for step in 0..size {
        let multipliers = work.column(step);
        let diagonal = multipliers.read(step);
        team.across().each(0, width, &mut |side: u32| {
            let column = work.column(size + side);
            let unknown = column.read(step) / diagonal;
            column.subtract(team.down(), multipliers, unknown, (step + 1, size));
        });
        team.synchronize();
    }

    let solution = Matrix::window(unknowns, index, size, all_sides, first_side);
    team.all()
        .each_entry(size, width, &mut |row: u32, side: u32| {
            if team.is_needed() & exists(side) {
                let step = ordered(row);
                solution.write(
                    row,
                    side,
                    work.read(step, size + side) / work.read(step, step),
                );
            }
        });
}
