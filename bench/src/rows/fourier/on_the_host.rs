//! The host device, against rustfft on the same cores.

use anyhow::Result;
use gpu_hl::prelude::*;
use rayon::prelude::*;
use rustfft::FftPlanner;

use super::problem::{Kind, Problem};
use crate::data::check_norm;
use crate::rows::Setup;
use crate::timing::{Times, Work};

/// How many columns a task takes. They are transformed while they are in its core's cache.
const STRIP: usize = 16;

/// How many rows of a strip are transposed at a time, so that each cache line is used whole.
const TILE: usize = 8;

pub(super) fn plane(setup: &Setup) -> Result<Times> {
    let stream = &setup.stream;
    let side = setup.size(1 << 22).isqrt();
    let x = Problem::whole(Kind::Complex, &[side, side]).input(stream)?;
    let x = x.typed::<Complex<f32>>()?;
    let items = x.to_vec()?;
    let plan = FftPlanner::new().plan_fft_forward(side);
    let mut halfway = items.clone();
    let mut expected = items.clone();

    let ours = || x.fftn(..).evaluate();
    let peer = || {
        columns_to_rows(&*plan, &items, &mut halfway);
        columns_to_rows(&*plan, &halfway, &mut expected);
    };
    let times = setup.compare_with_rust(Work::on(stream, ours), Work::plain(peer))?;
    let expected = Tensor::from_vec(stream, expected).reshape([side, side]);
    check_norm(&x.fftn(..).into_any(), &expected.into_any(), 1e-5)?;
    Ok(times)
}

/// Makes each row of `to` the transform of that column of `from`. Both are square.
fn columns_to_rows(plan: &dyn rustfft::Fft<f32>, from: &[Complex<f32>], to: &mut [Complex<f32>]) {
    let side = plan.len();
    let new_scratch = || vec![Complex::ZERO; plan.get_inplace_scratch_len()];
    let strips = to.par_chunks_exact_mut(STRIP * side).enumerate();
    strips.for_each_init(new_scratch, |scratch, (strip, lines)| {
        for top in (0..side).step_by(TILE) {
            let tile: [_; TILE] =
                std::array::from_fn(|row| &from[(top + row) * side + strip * STRIP..][..STRIP]);
            for column in 0..STRIP {
                let run = tile.map(|row| row[column]);
                lines[column * side + top..][..TILE].copy_from_slice(&run);
            }
        }
        plan.process_with_scratch(lines, scratch);
    });
}
