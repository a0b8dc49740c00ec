//! A product by the matrix units that one subgroup drives (`mma.sync`).
//!
//! An instruction adds to 16 rows and 8 columns, and takes one *step* along the depth. Its factors
//! are words in registers. Of each row or column, a lane has the words with its number in its quad,
//! and those four further on.

use super::{Left, Side, block_items, left_words, packed};
use crate::ir::{Architecture, Scalar};
use crate::lang::staged::constant;
use crate::lang::tiles::ptx::{Ptx, vector};
use crate::lang::tiles::registers::{Grid, band_rows, first_item};
use crate::lang::tiles::{WARP, lane, stored};
use crate::lang::trace::Node;
use crate::lang::{self, Format, Val};

/// The items in a word. That of an `f64` has 64 bits.
fn items_in_word(format: Format) -> usize {
    (4 / stored(format).size()).max(1)
}

fn step_depth(format: Format) -> usize {
    8 * items_in_word(format)
}

/// Whether it can take these factors. A left one in registers is not given.
pub(super) fn suits(sums: &Grid, left: Option<&Side>, right: &Side) -> bool {
    let format = right.layout().format;
    let allows_tf32 = right.tile.allows_tf32 && left.is_none_or(|left| left.tile.allows_tf32);
    lang::target().matrix_units
        && right.depth().is_multiple_of(step_depth(format))
        && (format != Format::Plain(Scalar::F32) || allows_tf32)
        && (!format.is_half() || sums.shape()[1].is_multiple_of(16))
}

pub(super) fn add_product(sums: &Grid, left: Left<'_>, right: &Side) {
    let format = right.layout().format;
    let [bands, blocks] = sums.held().map(|held| held / 2);
    let mut values = sums.now();
    for step in 0..right.depth() / step_depth(format) {
        let of_band = |band: usize| match left {
            Left::Registers(grid) => left_words(grid, band, step).to_vec(),
            Left::Shared(side) => read_left(&side, band, step),
        };
        let from_left = Vec::from_iter((0..bands).map(of_band));
        let mut from_right = Vec::new();
        for block in 0..blocks {
            if from_right.is_empty() {
                from_right = read_right(right, block, step);
            }
            let own = Vec::from_iter(from_right.drain(..2));
            for (band, words) in from_left.iter().enumerate() {
                let items = block_items(band, block);
                let before = items.map(|[row, column]| values.items[row][column]);
                for ([row, column], sum) in
                    items.into_iter().zip(multiply(format, before, words, &own))
                {
                    values.items[row][column] = sum;
                }
            }
        }
    }
    sums.assign(&values);
}

/// The four words of a band: two rows that are 8 apart, and then both further along.
fn read_left(side: &Side, band: usize, step: usize) -> Vec<Node> {
    let format = side.layout().format;
    let further = [band * band_rows(), step * step_depth(format)];
    if format.is_half() {
        let square = lane() % constant(WARP) / constant(8);
        let first_row = lane() / constant(WARP) * constant(16);
        let at = [
            first_row + square % constant(2) * constant(8),
            square / constant(2) * constant(8),
        ];
        return read_squares(side, at, further);
    }
    let word = |word: usize| {
        let further = [further[0] + word % 2 * 8, further[1]];
        read_word(side, first_item()[0], further, word / 2)
    };
    (0..4).map(word).collect()
}

/// The two words of a block of 8 columns. For 16-bit floats, those of the next block follow.
fn read_right(side: &Side, block: usize, step: usize) -> Vec<Node> {
    let format = side.layout().format;
    let further = [8 * block, step * step_depth(format)];
    if format.is_half() {
        let square = lane() % constant(WARP) / constant(8);
        let at = [square / constant(2), square % constant(2)].map(|half| half * constant(8));
        return read_squares(side, at, further);
    }
    let column = lane() % constant(WARP) / constant(4);
    (0..2)
        .map(|half| read_word(side, column, further, half))
        .collect()
}

/// Reads four squares of 8 by 8 items at once. Each 8 lanes say where one starts.
fn read_squares(side: &Side, mut at: [Val<u32>; 2], further: [usize; 2]) -> Vec<Node> {
    // Each lane gives the address of one stored row of its square.
    let rows_axis = usize::from(!side.is_deep);
    at[rows_axis] = at[rows_axis] + lane() % constant(8);
    let transposes = if side.is_deep { "" } else { ".trans" };
    let load = Ptx {
        text: &format!(
            "ldmatrix.sync.aligned.m8n8.x4{transposes}.shared.b16 {}, [%4];",
            vector(0, 4)
        ),
        results: &[Scalar::U32; 4],
        operands: &[side.tile.region.address(side.place(at, further)).node()],
        ..Ptx::default()
    };
    // SAFETY: the shapes fit, so the squares are within the tile. A product follows, which the
    // whole group must come to.
    unsafe { load.emit() }
}

/// The lane's word in this `half` of the step that starts `further` from its `outer` row or column.
fn read_word(side: &Side, outer: Val<u32>, further: [usize; 2], half: usize) -> Node {
    let format = side.layout().format;
    let items = items_in_word(format);
    let at = [outer, lane() % constant(4) * constant(items)];
    let place = |item: usize| side.place(at, [further[0], further[1] + half * 4 * items + item]);
    let region = &side.tile.region;
    // SAFETY: the shapes fit, and the depth is whole steps.
    let word = unsafe {
        match items {
            1 => region.read(place(0), 1)[0],
            _ if side.is_deep => region.read_as(place(0), Scalar::U32, 1)[0],
            _ => packed(&Vec::from_iter(
                (0..items).map(|item| region.read(place(item), 1)[0]),
            )),
        }
    };
    if format != Format::Plain(Scalar::F32) {
        return word;
    }
    let round = Ptx {
        text: "cvt.rna.tf32.f32 %0, %1;",
        results: &[Scalar::U32],
        operands: &[word],
        ..Ptx::default()
    };
    // SAFETY: it touches no memory.
    unsafe { round.emit()[0] }
}

fn multiply(format: Format, sums: [Node; 4], left: &[Node], right: &[Node]) -> Vec<Node> {
    let whole = |shape: &str, types: &str| {
        let [sums, left, right] = [vector(0, 4), vector(4, 4), vector(8, 2)];
        format!("mma.sync.aligned.{shape}.row.col.{types} {sums}, {left}, {right}, {sums};")
    };
    let is_before_hopper = matches!(
        lang::target().architecture,
        Architecture::Nvidia { major: ..9, .. }
    );
    let text = match format {
        Format::F16 => whole("m16n8k16", "f32.f16.f16.f32"),
        Format::BF16 => whole("m16n8k16", "f32.bf16.bf16.f32"),
        Format::Plain(Scalar::I8) => whole("m16n8k32", "s32.s8.s8.s32"),
        Format::Plain(Scalar::F32) => whole("m16n8k8", "f32.tf32.tf32.f32"),
        Format::Plain(_) if !is_before_hopper => whole("m16n8k8", "f64.f64.f64.f64"),
        // An instruction has only half the rows and half the depth there.
        Format::Plain(_) => {
            let quarter = |word: usize| {
                let sums = vector(word % 2 * 2, 2);
                let [left, right] = [vector(4 + word, 1), vector(8 + word / 2, 1)];
                format!(
                    "mma.sync.aligned.m8n8k4.row.col.f64.f64.f64.f64 {sums}, {left}, {right}, {sums};\n"
                )
            };
            (0..4).map(quarter).collect()
        }
    };
    let product = Ptx {
        text: &text,
        changed: &sums,
        operands: &[left, right].concat(),
        ..Ptx::default()
    };
    // SAFETY: it touches no memory, and changes the sums.
    unsafe { product.emit() }
}
