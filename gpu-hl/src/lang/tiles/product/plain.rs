//! A product by multiply-adds, for any device.

use super::Side;
use crate::ir::{BinaryOp, MathFn};
use crate::lang::staged::{constant, repeat};
use crate::lang::tiles::registers::{Grid, column_offset, first_item, row_offset};
use crate::lang::tiles::{WIDE, run_within};
use crate::lang::trace::{self, Node};
use crate::lang::{self, Format, Val, value_of};

/// The most multiply-adds that are written out in a round of the loop, on a GPU with fast copies.
/// More would not fit its cache of instructions.
const MAX_UNROLLED: usize = 1024;

pub(super) fn add_product(sums: &Grid, left: &Side, right: &Side) {
    let [rows, columns] = sums.held();
    let depth = left.depth();
    let target = lang::target();
    let widest = match target.is_processor() {
        true => 1,
        false => (WIDE / left.layout().item_bytes()).min(4),
    };
    let run = run_within(depth, widest);
    let round = match target.matrix_units {
        true => run_within(
            depth,
            (MAX_UNROLLED / (rows * columns))
                .next_power_of_two()
                .max(run),
        ),
        false => run,
    };

    repeat(depth / round, &|number| {
        let mut values = sums.now();
        let start = number * constant(round);
        let read_left = |further| rows_of(left, sums, start, further, run);
        let mut from_left = Factors::new(&read_left, run);
        // A right factor is read in pairs, along its depth or else across it.
        let right_run = if right.is_deep { run.min(2) } else { 1 };
        let read_right = |further| columns_of(right, sums, start, further, right_run);
        let mut from_right = Factors::new(&read_right, right_run);
        for step in 0..round {
            let in_rows = from_left.at(step, round);
            for (column, factor) in from_right.at(step, round).into_iter().enumerate() {
                // Going down and up in turn, each product shares a factor with the last, which
                // spares a register's read.
                for row in 0..rows {
                    let row = if column % 2 == 0 { row } else { rows - 1 - row };
                    let sum = &mut values.items[row][column];
                    *sum = mul_add(sums.format, in_rows[row], factor, *sum);
                }
            }
        }
        sums.assign(&values);
    });
}

/// The lane's items of one factor, which are read in runs along the depth.
struct Factors<'a> {
    /// Gives each row's or column's run from a depth on.
    read: &'a dyn Fn(usize) -> Vec<Vec<Node>>,
    run: usize,
    current: Vec<Vec<Node>>,
}

impl<'a> Factors<'a> {
    fn new(read: &'a dyn Fn(usize) -> Vec<Vec<Node>>, run: usize) -> Self {
        let current = read(0);
        Self { read, run, current }
    }

    /// Those for `step`. With the last of a run it reads the next, so that no product waits for
    /// that.
    fn at(&mut self, step: usize, steps: usize) -> Vec<Node> {
        let items = self
            .current
            .iter()
            .map(|run| run[step % self.run])
            .collect();
        let next = step + 1;
        if next.is_multiple_of(self.run) && next < steps {
            self.current = (self.read)(next);
        }
        items
    }
}

/// `count` items along the depth, from `further` after `at` on, in the format of the sums.
fn along_depth(
    side: &Side,
    sums: &Grid,
    at: [Val<u32>; 2],
    further: [usize; 2],
    count: usize,
) -> Vec<Node> {
    let region = &side.tile.region;
    let place = |step: usize| side.place(at, [further[0], further[1] + step]);
    // SAFETY: the shapes fit, so the lane's rows and columns are the factors'. The count divides
    // the depth, and where the items start.
    let items = unsafe {
        match side.is_deep {
            true => region.read(place(0), count),
            false => (0..count)
                .map(|step| region.read(place(step), 1)[0])
                .collect(),
        }
    };
    widened(side, sums, &items)
}

fn widened(side: &Side, sums: &Grid, items: &[Node]) -> Vec<Node> {
    let format = side.layout().format;
    items
        .iter()
        .map(|&item| format.cast(item, sums.format))
        .collect()
}

/// For each of the lane's rows, `count` items of the left factor from the depth `start + further`
/// on.
fn rows_of(
    left: &Side,
    sums: &Grid,
    start: Val<u32>,
    further: usize,
    count: usize,
) -> Vec<Vec<Node>> {
    let at = [first_item()[0], start];
    let row = |row: usize| along_depth(left, sums, at, [row_offset(row), further], count);
    (0..sums.held()[0]).map(row).collect()
}

/// The same for the columns of the right factor.
fn columns_of(
    right: &Side,
    sums: &Grid,
    start: Val<u32>,
    further: usize,
    count: usize,
) -> Vec<Vec<Node>> {
    let at = [first_item()[1], start];
    let columns = sums.held()[1];
    if right.is_deep {
        let column = |column| along_depth(right, sums, at, [column_offset(column), further], count);
        return (0..columns).map(column).collect();
    }
    let mut items = vec![Vec::new(); columns];
    for step in 0..count {
        for column in (0..columns).step_by(2) {
            let place = right.place(at, [column_offset(column), further + step]);
            // SAFETY: the shapes fit, and the lane's columns come in pairs from an even one.
            let pair = unsafe { right.tile.region.read(place, 2) };
            for (own, item) in items[column..].iter_mut().zip(widened(right, sums, &pair)) {
                own.push(item);
            }
        }
    }
    items
}

fn mul_add(format: Format, x: Node, y: Node, sum: Node) -> Node {
    if format.is_integer() {
        return format.binary(BinaryOp::Add, format.binary(BinaryOp::Mul, x, y), sum);
    }
    let operands = [x, y, sum].map(value_of);
    trace::with(|trace| trace.builder.math(MathFn::MulAdd, &operands)).into()
}
