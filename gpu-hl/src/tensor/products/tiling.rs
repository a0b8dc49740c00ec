//! Chooses the tiles of a product.
//!
//! The tuning gives the largest tile, which has the most work for each item that it loads. Smaller
//! ones waste less at the edges of a matrix, and keep more of the device busy. So does splitting
//! the inner axis, which costs a second kernel.

use crate::lang::tiles::{Tiling, WARP, sum_type};
use crate::{DType, Stream};

/// The lanes that drive Hopper's matrix units together.
const WARPGROUP: usize = 128;

/// The most bytes of sums that a lane's registers hold.
const MAX_SUM_BYTES: usize = 512;

/// The most groups on a compute unit that each keep enough shared memory and registers.
const MAX_RESIDENT: usize = 4;

/// About the cycles that a second kernel adds, and the bytes that memory moves in a cycle.
const LAUNCH_CYCLES: f64 = 5000.0;
const BYTES_IN_A_CYCLE: f64 = 2000.0;

/// About the cycles from a group's start to its first product, and from its last to its end.
const GROUP_CYCLES: f64 = 1500.0;

#[derive(Clone, Copy)]
pub(super) struct Problem {
    pub dtype: DType,
    pub matrices: usize,
    pub rows: usize,
    pub columns: usize,
    pub depth: usize,
}

/// What does a product's arithmetic.
struct Engine {
    /// That of its knobs.
    family: &'static str,
    /// About the multiply-adds of a compute unit in a cycle.
    rate: f64,
    /// Loading an item takes about as long as so many of those.
    load_cost: f64,
}

/// The tiling, and the number of parts into which the inner axis is split.
pub(super) fn choose(stream: &Stream, problem: Problem) -> (Tiling, usize) {
    let target = stream.device().target();
    let (family, rate, load_cost) = match problem.dtype {
        DType::F32 => ("matmul_f32", 128.0, 8.0),
        DType::F64 => ("matmul_f64", 128.0, 8.0),
        DType::F16 | DType::BF16 if target.has_warpgroups() => ("matmul_hopper", 2048.0, 48.0),
        _ => ("matmul_narrow", 1024.0, 32.0),
    };
    let engine = Engine {
        family,
        rate,
        load_cost,
    };
    let units = stream.device().info().compute_units.max(1) as usize;

    let mut choices = Vec::new();
    let sizes = std::iter::successors(Some(largest(stream, &engine, problem)), |&tiling| {
        halved(tiling, &engine, problem)
    });
    for tiling in sizes {
        let most_splits = problem.depth / (4 * tiling.depth);
        let splits = std::iter::successors(Some(1), |splits| Some(2 * splits));
        let splits =
            splits.take_while(|&splits| splits == 1 || splits <= most_splits.min(4 * units));
        choices.extend(splits.map(|splits| (tiling, splits)));
    }
    let fitting = choices
        .iter()
        .filter(|&&(tiling, splits)| fits(stream, problem, tiling, splits));
    let time =
        |&&(tiling, splits): &&(Tiling, usize)| cycles(&engine, problem, units, tiling, splits);
    let fastest = fitting.min_by(|x, y| time(x).total_cmp(&time(y)));
    // If even the smallest does not fit, compiling it says so.
    let (mut tiling, splits) = fastest.copied().unwrap_or(choices[choices.len() - 1]);
    // Fewer groups on a unit each have the memory for more copies under way.
    tiling.resident = tiling
        .resident
        .min(groups(problem, tiling, splits).div_ceil(units).max(1));
    (tiling, splits)
}

/// The tuned tile, within what a lane and a group can have.
fn largest(stream: &Stream, engine: &Engine, problem: Problem) -> Tiling {
    let tuning = stream.tuning();
    let knob = tuning.family(engine.family);
    let most_lanes = stream.device().target().max_group_size as usize;
    let lanes = knob("group").min(1 << most_lanes.ilog2());
    let bands = knob("bands");
    let most_columns = 2 * MAX_SUM_BYTES / sum_type(problem.dtype).size() / bands;
    // One step of the matrix units is 32 bytes deep.
    let least_depth = (32 / problem.dtype.size()).max(8);
    let depth = (knob("depth_bytes") / problem.dtype.size()).min(problem.depth.next_power_of_two());
    Tiling {
        lanes,
        rows: bands * lanes / 2,
        columns: knob("columns").min(most_columns),
        depth: depth.max(least_depth),
        resident: knob("resident"),
    }
}

/// A tile of half the area, unless this is the smallest.
fn halved(tiling: Tiling, engine: &Engine, problem: Problem) -> Option<Tiling> {
    // Fewer lanes or columns would not reach Hopper's units, which only a small matrix does
    // without.
    let is_small = problem.rows.max(problem.columns) <= 32;
    let (least_lanes, least_columns) = match engine.family {
        "matmul_hopper" if !is_small => (WARPGROUP, 64),
        _ => (WARP, 16),
    };
    let can_lose_rows = tiling.rows > tiling.lanes / 2 || tiling.lanes > least_lanes;
    let can_lose_columns = tiling.columns > least_columns;
    let wants_fewer_rows = match (
        tiling.rows / 2 >= problem.rows,
        tiling.columns / 2 >= problem.columns,
    ) {
        (true, false) => true,
        (false, true) => false,
        _ => tiling.rows >= tiling.columns,
    };

    let mut smaller = tiling;
    if can_lose_rows && (wants_fewer_rows || !can_lose_columns) {
        smaller.rows /= 2;
        smaller.lanes = tiling.lanes.min(2 * smaller.rows);
    } else if can_lose_columns {
        smaller.columns /= 2;
    } else {
        return None;
    }
    // Small groups of one warp need many more beside them.
    let most_resident = MAX_RESIDENT * (WARPGROUP / smaller.lanes).max(1);
    smaller.resident = (tiling.resident + tiling.resident.div_ceil(2)).min(most_resident);
    Some(smaller)
}

/// Whether shared memory holds one step of the factors, and then the result.
fn fits(stream: &Stream, problem: Problem, tiling: Tiling, splits: usize) -> bool {
    /// The most bytes that pad a row, and that align a tile.
    const PADDING: usize = 32;
    const ALIGNMENT: usize = 1024;

    let size = problem.dtype.size();
    let result_size = if splits > 1 {
        sum_type(problem.dtype).size()
    } else {
        size
    };
    let bytes = |rows: usize, columns: usize, size: usize| {
        rows * columns * size + rows.max(columns) * PADDING + ALIGNMENT
    };
    let step = bytes(tiling.rows, tiling.depth, size) + bytes(tiling.depth, tiling.columns, size);
    let needed = step.max(bytes(tiling.rows, tiling.columns, result_size)) + ALIGNMENT;
    needed <= stream.device().target().max_shared_bytes as usize
}

fn groups(problem: Problem, tiling: Tiling, splits: usize) -> usize {
    let tiles = problem.rows.div_ceil(tiling.rows) * problem.columns.div_ceil(tiling.columns);
    tiles
        .saturating_mul(problem.matrices)
        .saturating_mul(splits)
}

/// About how long the product takes.
fn cycles(engine: &Engine, problem: Problem, units: usize, tiling: Tiling, splits: usize) -> f64 {
    let in_turn = groups(problem, tiling, splits).div_ceil(units);

    let depth = problem
        .depth
        .div_ceil(splits)
        .next_multiple_of(tiling.depth) as f64;
    let loads = (tiling.rows + tiling.columns) as f64 * engine.load_cost;
    let work = depth * ((tiling.rows * tiling.columns) as f64 + loads) / engine.rate;
    // A compute unit is four parts, each of which needs a subgroup.
    let busy_share =
        ((in_turn.min(tiling.resident) * tiling.lanes) as f64 / WARPGROUP as f64).min(1.0);
    let products = in_turn as f64 * work / busy_share;
    let waiting = in_turn.div_ceil(tiling.resident) as f64 * GROUP_CYCLES;
    if splits == 1 {
        return products + waiting;
    }
    let results = problem.matrices as f64 * problem.rows as f64 * problem.columns as f64;
    let bytes = 2.0 * results * (splits * sum_type(problem.dtype).size()) as f64;
    products + waiting + LAUNCH_CYCLES + bytes / BYTES_IN_A_CYCLE
}
