//! Householder's QR factorisation, with LAPACK's signs.
//!
//! The reflections of a panel of columns multiply to `I - V T Vᴴ`, where V has their vectors. The
//! inverse of T is the upper triangle of `Vᴴ V`, with the reciprocals of their factors on the
//! diagonal (Joffrain and others, 2006). So two products and a substitution apply a whole panel.

use super::entry::{Entry, Part, copysign, from_real, power_of_two, sqrt};
use super::memory::{Line, Matrix, Workspace};
use super::policy::{Jobs, Policy};
use super::stack::{PANEL, Stack};
use super::team::{Lanes, Team};
use super::triangular::{self, Triangle};
use crate::Result;
use crate::lang::dynamic::Item;
use crate::prelude::*;

/// The rows that are worth a lane.
const ROWS_PER_LANE: usize = 32;
/// The terms that a lane adds plainly, before they join a compensated sum.
const PLAIN_TERMS: u32 = 64;

pub(super) struct Qr {
    /// It has as many rows as the matrices have rows or columns, whichever is less.
    pub r: Stack,
    /// The rows of the matrices.
    rows: usize,
    /// Their product is Q.
    panels: Vec<Panel>,
}

struct Panel {
    /// Its first row and column.
    start: usize,
    /// V, without the rows above `start`.
    vectors: Stack,
    /// The inverse of T.
    coupling: Stack,
}

impl Qr {
    pub(super) fn new(matrices: &Stack) -> Result<Self> {
        let steps = matrices.rows().min(matrices.columns());
        let mut r = matrices.zeros(steps, matrices.columns())?;
        let mut panels = Vec::new();
        let mut rest = matrices.clone();
        while !rest.is_empty() {
            let start = panels.len() * PANEL;
            let width = PANEL.min(steps - start);
            let (panel, corner) = Panel::new(&rest.block(.., ..width)?, start)?;
            let reflected = panel.apply_adjoint(&rest.block(.., width..)?)?;
            r = r
                .with_block(start, start, &corner)?
                .with_block(start, start + width, &reflected.block(..width, ..)?)?
                .stored()?;
            rest = reflected.block(width.., ..)?;
            panels.push(panel);
        }
        Ok(Self {
            r,
            rows: matrices.rows(),
            panels,
        })
    }

    /// The first `columns` of Q.
    pub(super) fn q(&self, columns: usize) -> Result<Stack> {
        // A panel leaves the earlier columns of the identity as they are.
        self.apply(self.r.identity(self.rows, columns)?, |panel| panel.start)
    }

    /// The first `columns` of Q, of which the leading ones are multiplied by a square `mixing`.
    pub(super) fn q_times(&self, mixing: &Stack, columns: usize) -> Result<Stack> {
        let padded = self
            .r
            .identity(self.rows, columns)?
            .with_block(0, 0, mixing)?;
        self.apply(padded, |_| 0)
    }

    /// Q times `product`, of which a panel changes nothing before its `first_column`.
    fn apply(&self, mut product: Stack, first_column: fn(&Panel) -> usize) -> Result<Stack> {
        for panel in self.panels.iter().rev() {
            let column = first_column(panel);
            let reflected = panel.apply(&product.block(panel.start.., column..)?)?;
            product = product
                .with_block(panel.start, column, &reflected)?
                .stored()?;
        }
        Ok(product)
    }
}

impl Panel {
    /// The reflections for `matrices`, which are not wide, and the triangles that they leave.
    fn new(matrices: &Stack, start: usize) -> Result<(Self, Stack)> {
        let rows = matrices.rows();
        let columns = matrices.columns();
        let jobs = Jobs {
            count: matrices.count(),
            workspace: [rows, columns],
            lanes: [rows.div_ceil(ROWS_PER_LANE), columns],
        };
        let mut vectors = matrices.output(matrices.dtype(), rows, columns)?;
        let mut coupling = matrices.output(matrices.dtype(), columns, columns)?;
        let mut triangles = matrices.output(matrices.dtype(), columns, columns)?;
        jobs.launch(matrices, &mut |config, policy, spill| {
            let arguments = (
                jobs.count,
                [rows as u32, columns as u32],
                matrices.items()?,
                &mut vectors.view_mut(),
                &mut coupling.view_mut(),
                &mut triangles.view_mut(),
                spill,
            );
            reflect::launch(matrices.stream(), config, policy, arguments)
        })?;
        let panel = Self {
            start,
            vectors: vectors.finish()?,
            coupling: coupling.finish()?,
        };
        Ok((panel, triangles.finish()?))
    }

    fn apply(&self, matrices: &Stack) -> Result<Stack> {
        self.apply_through(&self.coupling, Triangle::Upper, matrices)
    }

    fn apply_adjoint(&self, matrices: &Stack) -> Result<Stack> {
        self.apply_through(&self.coupling.adjoint()?, Triangle::Lower, matrices)
    }

    fn apply_through(&self, coupling: &Stack, part: Triangle, matrices: &Stack) -> Result<Stack> {
        let projections = self.vectors.adjoint()?.times(matrices)?;
        let weights = triangular::solve(coupling, part, &projections)?;
        matrices.minus_product(&self.vectors, &weights)
    }
}

/// This lane's part of the sum of the terms from `from` up to `to`. A column may have millions of
/// rows, so the sum is compensated (Kahan's method).
#[device(only)]
fn long_sum(#[host] lanes: Lanes, from: u32, to: u32, term: &dyn Fn(u32) -> Entry) -> Entry {
    let stretch = PLAIN_TERMS * lanes.width();
    let mut sum = Entry::ZERO;
    let mut lost = Entry::ZERO;
    for turn in 0..(to - from).div_ceil(stretch) {
        let first = from + turn * stretch;
        let mut addend = lost;
        lanes.each(first, to.min(first + stretch), &mut |row: u32| {
            addend += term(row)
        });
        let next = sum + addend;
        lost = addend - (next - sum);
        sum = next;
    }
    sum
}

/// Replaces `column` from `step` on by the vector v of the reflection `I - tau v vᴴ`, whose adjoint
/// leaves only a real number at `step` of it. Gives that number, and tau.
///
/// If there is nothing to do, v is zero and tau is 1, which keeps T regular.
#[device(only)]
fn make_reflection(
    #[host] team: Team,
    #[host] column: Line,
    step: u32,
    rows: u32,
) -> (Entry, Entry) {
    let lanes = team.all();
    // All is computed from scaled entries, whose squares neither overflow nor vanish.
    let mut largest = Part::ZERO;
    lanes.each(step, rows, &mut |row: u32| {
        largest = largest.max(column.read(row).size())
    });
    let unit = power_of_two(lanes.greatest(largest));
    let factor = Part::ONE / unit;
    let square = |row: u32| from_real(column.read(row).scaled(factor).square());
    let below = lanes.total(long_sum(lanes, step + 1, rows, &square).real_part());
    let original = column.read(step);
    team.synchronize();

    let head = original.scaled(factor);
    let is_done = (below == Part::ZERO) & (head.imaginary_part() == Part::ZERO);
    // This sign avoids cancellation.
    let image = -copysign(sqrt(head.square() + below), head.real_part());
    let leading = head - from_real(image);
    let normalizer = Entry::ONE / leading;
    lanes.each(step, rows, &mut |row: u32| {
        let entry = select(
            row == step,
            Entry::ONE,
            column.read(row).scaled(factor) * normalizer,
        );
        column.write(row, select(is_done, Entry::ZERO, entry));
    });
    team.synchronize();
    select(
        is_done,
        (original, Entry::ONE),
        (from_real(image * unit), leading.over(-image)),
    )
}

/// A job factors one panel. It writes only the upper triangles of `couplings` and `triangles`.
#[kernel(types = policy.types, group = policy.group())]
fn reflect(
    #[host] policy: Policy,
    jobs: usize,
    shape: [u32; 2],
    matrices: &[Item],
    vectors: &mut [Item],
    couplings: &mut [Item],
    triangles: &mut [Item],
    spill: &mut [Item],
) {
    let [rows, columns] = shape;
    let team = Team::new(policy, jobs);
    let down = team.down();
    let across = team.across();
    let index = team.job();
    let coupling = Matrix::new(couplings, index, columns, columns);
    let triangle = Matrix::new(triangles, index, columns, columns);
    let work = Workspace::new(team, spill, index, rows, columns);
    work.copy_in(
        team,
        Matrix::new(matrices, index, rows, columns),
        rows,
        columns,
    );
    team.synchronize();

    for step in 0..columns {
        let vector = work.column(step);
        let (diagonal, tau) = make_reflection(team, vector, step, rows);
        if team.is_leader() {
            triangle.write(step, step, diagonal);
            coupling.write(step, step, Entry::ONE / tau);
        }

        // The products with later columns reflect those, and the ones with earlier vectors give T.
        for turn in 0..columns.div_ceil(across.width()) {
            let position = turn * across.width() + across.own();
            let column = work.column(position);
            let mut product = Entry::ZERO;
            if position < columns {
                let term = |row: u32| vector.read(row).conjugate() * column.read(row);
                product = long_sum(down, step, rows, &term);
            }
            product = down.total(product);
            if (step < position) & (position < columns) {
                column.subtract(down, vector, tau.conjugate() * product, (step, rows));
            }
            if (position < step) & down.is_first() & team.is_needed() {
                coupling.write(position, step, product.conjugate());
            }
        }
        team.synchronize();
    }

    if team.is_needed() {
        let result = Matrix::new(vectors, index, rows, columns);
        team.all()
            .each_entry(rows, columns, &mut |row: u32, column: u32| {
                let entry = work.read(row, column);
                if row < column {
                    triangle.write(row, column, entry);
                } else {
                    result.write(row, column, entry);
                }
            });
    }
}
