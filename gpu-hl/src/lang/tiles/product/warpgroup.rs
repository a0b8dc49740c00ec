//! A product by Hopper's matrix units (`wgmma`).
//!
//! Four subgroups, a *warpgroup*, drive them together. An instruction adds to 64 rows and all
//! columns, and takes a step of 16 along the depth. It reads its factors from shared memory by
//! itself, where a *descriptor* says that they are, and it goes on after the lanes have moved on.

use std::fmt::Write;

use super::{Left, Side, block_items, left_words};
use crate::lang::staged::constant;
use crate::lang::tiles::memory::{Layout, PATTERN_BYTES, SWIZZLE_BYTES};
use crate::lang::tiles::ptx::{Ptx, vector};
use crate::lang::tiles::registers::{Grid, band_rows};
use crate::lang::tiles::{WARP, lane, lanes};
use crate::lang::trace::{self, Node};
use crate::lang::{Format, Val};

const STEP: usize = 16;
const ROWS: usize = 64;
const MAX_COLUMNS: usize = 256;

/// The 16-bit items in a row of a swizzled block.
const BLOCK_ITEMS: usize = SWIZZLE_BYTES / 2;

/// A descriptor counts bytes in these.
const UNIT: usize = 16;

/// Whether it can take factors with these layouts. A left one in registers has none.
pub(super) fn suits(sums: &Grid, left: Option<Layout>, right: Layout, depth: usize) -> bool {
    right.is_swizzled
        && left.is_none_or(|left| left.is_swizzled)
        && depth.is_multiple_of(STEP)
        && sums.shape()[1] <= MAX_COLUMNS
        && has_registers_for(sums)
}

/// The units cannot add to sums that have been spilled to memory.
fn has_registers_for(sums: &Grid) -> bool {
    const IN_A_COMPUTE_UNIT: usize = 1 << 16;
    const MOST_FOR_A_LANE: usize = 255;
    /// About what a lane needs for addresses and counters.
    const OTHERS: usize = 40;

    let groups = trace::with(|trace| trace.builder.wanted_groups_per_unit())
        .unwrap_or(1)
        .max(1);
    let registers = (IN_A_COMPUTE_UNIT / (groups as usize * lanes())).min(MOST_FOR_A_LANE);
    let [rows, columns] = sums.held();
    rows * columns + OTHERS <= registers
}

/// The bytes from a factor's start to its item at `outer` and `depth`, before they are swizzled.
fn offset(side: &Side, outer: usize, depth: usize) -> usize {
    let [row, column] = if side.is_deep {
        [outer, depth]
    } else {
        [depth, outer]
    };
    let blocks = column / BLOCK_ITEMS * side.layout().block_bytes();
    blocks + row * SWIZZLE_BYTES + column % BLOCK_ITEMS * 2
}

/// That of a factor from so many `bytes` after its start.
fn descriptor(side: &Side, bytes: Val<u32>) -> Node {
    const SWIZZLED_BY_128: u64 = 1 << 62;

    let start = side
        .tile
        .region
        .address(side.place([constant(0); 2], [0, 0]));
    // It gives the distance between blocks, and that between sets of 8 rows.
    let [blocks, patterns] =
        [side.layout().block_bytes(), PATTERN_BYTES].map(|bytes| (bytes / UNIT) as u64);
    let layout = SWIZZLED_BY_128 | patterns << 32 | blocks << 16;
    let address = (start + bytes) % constant(1 << 18) / constant(UNIT);
    (address.cast::<u64>() | Val::from(layout)).node()
}

/// The lane's sums, in the order of the instructions' registers.
fn in_order(sums: &Grid) -> Vec<Node> {
    let [bands, blocks] = sums.held().map(|held| held / 2);
    let blocks = (0..bands).flat_map(|band| (0..blocks).map(move |block| (band, block)));
    let items = blocks.flat_map(|(band, block)| block_items(band, block));
    items.map(|[row, column]| sums.items[row][column]).collect()
}

/// Emits `text`, whose first registers are the sums.
///
/// # Safety
/// It touches memory only within the kernel's arrays.
unsafe fn change(sums: &Grid, text: &str, operands: &[Node]) {
    let variables = in_order(sums);
    let instructions = Ptx {
        text,
        changed: &Vec::from_iter(variables.iter().map(|sum| sum.now())),
        operands,
        is_for_hopper: true,
        ..Ptx::default()
    };
    // SAFETY: it changes the sums, and the caller promises the rest.
    let results = unsafe { instructions.emit() };
    std::iter::zip(variables, results).for_each(|(sum, result)| sum.assign(result));
}

/// Unless it `waits`, nothing but more such products may touch the sums until [`finish`], and the
/// factors are in use until [`wait`].
pub(super) fn add_product(sums: &Grid, left: Left<'_>, right: &Side, waits: bool) {
    let [rows, columns] = sums.held();
    let [bands, steps] = [rows / 2, right.depth() / STEP];
    let mut operands = vec![descriptor(right, constant(0))];
    match left {
        Left::Shared(side) => {
            let warpgroup = lane() / constant(4 * WARP);
            operands.push(descriptor(
                &side,
                warpgroup * constant(offset(&side, ROWS, 0)),
            ));
        }
        Left::Registers(grid) => {
            for step in 0..steps {
                operands.extend((0..bands).flat_map(|band| left_words(grid, band, step)));
            }
        }
    }

    let first_operand = rows * columns;
    let ty = if right.layout().format == Format::F16 {
        "f16"
    } else {
        "bf16"
    };
    let name = format!(
        "wgmma.mma_async.sync.aligned.m64n{}k16.f32.{ty}.{ty}",
        sums.shape()[1]
    );
    let transposes = |side: &Side| u8::from(!side.is_deep);
    let mut text =
        String::from("{\n.reg .pred adds;\n.reg .u64 left, right;\nsetp.eq.u32 adds, 0, 0;\n");
    text += "wgmma.fence.sync.aligned;\n";
    for step in 0..steps {
        let further = offset(right, 0, step * STEP) / UNIT;
        _ = writeln!(text, "add.u64 right, %{first_operand}, {further};");
        for band in 0..bands {
            let factors = match left {
                Left::Shared(side) => {
                    let further = offset(&side, band * band_rows(), step * STEP) / UNIT;
                    _ = writeln!(text, "add.u64 left, %{}, {further};", first_operand + 1);
                    format!("left, right, adds, 1, 1, {}", transposes(&side))
                }
                Left::Registers(_) => {
                    let words = vector(first_operand + 1 + 4 * (step * bands + band), 4);
                    format!("{words}, right, adds, 1, 1")
                }
            };
            let own = vector(band * 2 * columns, 2 * columns);
            _ = writeln!(text, "{name} {own}, {factors}, {};", transposes(right));
        }
    }
    text += "wgmma.commit_group.sync.aligned;\n";
    if waits {
        text += "wgmma.wait_group.sync.aligned 0;\n";
    }
    text += "}";
    // SAFETY: the shapes fit, so the descriptors lead only to the factors.
    unsafe { change(sums, &text, &operands) };
}

/// Waits for all products but so many of the latest. A barrier is near.
pub(super) fn wait(left: usize) {
    let instruction = Ptx {
        text: &format!("wgmma.wait_group.sync.aligned {left};"),
        is_for_hopper: true,
        ..Ptx::default()
    };
    // SAFETY: it touches no memory, and is in a loop that has a barrier.
    unsafe { instruction.emit() };
}

/// Waits for all products, after which the sums can be read.
pub(super) fn finish(sums: &Grid) {
    // SAFETY: it touches no memory.
    unsafe { change(sums, "wgmma.wait_group.sync.aligned 0;", &[]) };
}
