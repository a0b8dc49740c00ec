//! Sizes on both sides of every tile, in each type.

use anyhow::Result;
use gpu_hl::{Backend, DType};

use super::factor::Layout::{ByRows, Corner, FromElementOne, Transposed};
use super::reference::Checker;
use crate::groups::tensors::dice::Dice;
use crate::harness::Context;

const EDGES: [usize; 12] = [15, 16, 17, 63, 64, 65, 127, 128, 129, 255, 256, 257];

pub(super) fn of(context: &Context, dtype: DType) -> Result<()> {
    let mut checker = Checker::new(context, dtype as u64)?;
    for sizes in choose(context, &mut checker.dice) {
        let usual = [ByRows, ByRows, Transposed, FromElementOne, Corner];
        let layouts = [(); 2].map(|()| checker.dice.pick(&usual));
        checker.matrices(dtype, sizes, layouts)?;
    }
    Ok(())
}

/// Whether each new kernel takes so long to compile that a case should have few.
pub(super) fn has_little_time(context: &Context) -> bool {
    !context.full && context.device.info().backend == Backend::OpenCl
}

/// With `--full`, each edge as each of M, N and K. Otherwise a few small products.
fn choose(context: &Context, dice: &mut Dice) -> Vec<[usize; 3]> {
    let draws = std::iter::repeat_with(|| [(); 3].map(|()| dice.pick(&EDGES)));
    if context.full && !context.is_slow() {
        let with_edge = |(number, mut sizes): (usize, [usize; 3])| {
            sizes[number % 3] = EDGES[number / 3];
            sizes
        };
        return (0..3 * EDGES.len()).zip(draws).map(with_edge).collect();
    }
    let most_terms = if context.is_slow() { 5000 } else { 300_000 };
    let count = if has_little_time(context) { 1 } else { 3 };
    let small = draws.filter(|sizes| sizes.iter().product::<usize>() <= most_terms);
    small.take(count).collect()
}
