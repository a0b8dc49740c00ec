//! A transform of any length as a convolution with a *chirp*, by Bluestein's algorithm.
//!
//! Since `2jk = j² + k² - (k - j)²`, a transform is a product with the chirp `exp(-πi j² / len)`, a
//! convolution with its conjugate, and that product again. The convolution may be of any length
//! from `2 * len - 1` up. If one group holds that, the planner makes one pass of all of it.

use num_complex::Complex;

use super::axis::{Along, Scale};
use crate::fourier::root_of_unity;
use crate::generator::layout::Extents;
use crate::ir::BinaryOp;
use crate::tensor::Site;
use crate::tensor::graph::{IndexMap, Move, Untyped};
use crate::tensor::manipulation::Region;
use crate::{AsViewMut, Buffer, DType, Element, Result, Stream};

/// The length of the convolution: a power of two times a small number, since those are the fastest.
pub(super) fn padded_len(len: usize) -> usize {
    let least = 2 * len - 1;
    let lens = [1, 3, 5].map(|odd: usize| odd * least.div_ceil(odd).next_power_of_two());
    lens.into_iter().fold(usize::MAX, usize::min)
}

pub(super) fn transform(along: Along, x: &Untyped) -> Result<Untyped> {
    let site = along.site;
    let len = x.shape()[along.axis];
    let [chirp, spectrum] = tables(site, x, len)?;
    let times = |lines: &Untyped, table: &Untyped| {
        let mut column = Extents::from_elem(1, x.rank() - along.axis);
        column[0] = table.count();
        // Of two results of transforms, the planner stays with the last operand.
        (table.reshaped(site, &column)?).binary(site, BinaryOp::Mul, lines)
    };
    let [forward, inverse] = [false, true].map(|is_inverse| Along {
        is_inverse,
        scale: if is_inverse {
            Scale::InverseLength
        } else {
            Scale::One
        },
        ..along
    });

    // An inverse transform is the forward one between two conjugations.
    let chirped = times(&along.conjugated_if_inverse(x)?, &chirp)?;
    let padded = along.resized(&chirped, padded_len(len))?;
    let convolved = inverse.complex(&times(&forward.complex(&padded)?, &spectrum)?)?;
    let result = times(&along.resized(&convolved, len)?, &chirp)?;
    let result = along.conjugated_if_inverse(&result)?;
    match along.scale {
        Scale::One => Ok(result),
        scale => result.binary(site, BinaryOp::Mul, scale.factor(len)),
    }
}

/// The chirp, and the spectrum of what it is convolved with, in the precision of `like`.
fn tables(site: Site, like: &Untyped, len: usize) -> Result<[Untyped; 2]> {
    let graph = like.graph();
    let [chirp_key, spectrum_key] = ["chirp", "spectrum"].map(|name| (name, len, like.dtype()));
    let is_used_again = graph.has_old_table(chirp_key)?;
    let chirp = graph.kept_table(site, chirp_key, &|| chirp(site, like, len))?;
    let make = || spectrum(site, &chirp);
    // The first time it is part of the caller's own plan, so all kernels compile at once.
    let spectrum = match is_used_again {
        true => graph.kept_table(site, spectrum_key, &make)?,
        false => make()?,
    };
    Ok([chirp, spectrum])
}

fn chirp(site: Site, like: &Untyped, len: usize) -> Result<Untyped> {
    let graph = like.graph();
    let narrow = |root: Complex<f64>| Complex::new(root.re as f32, root.im as f32);
    let bytes = match like.dtype() {
        DType::ComplexF32 => upload_chirp(&graph.stream, len, narrow)?,
        _ => upload_chirp(&graph.stream, len, |root| root)?,
    };
    Untyped::from_bytes(graph, site, bytes, like.dtype(), &[len])
}

fn spectrum(site: Site, chirp: &Untyped) -> Result<Untyped> {
    let len = chirp.count();
    // The conjugate chirp at the distances from `1 - len` to `len - 1`, with the negative ones
    // last.
    let along = Along {
        site,
        axis: 0,
        is_inverse: false,
        scale: Scale::One,
    };
    let padded = padded_len(len);
    let conjugate = chirp.conjugate(site)?;
    let mut backwards = IndexMap::from_start([Move::along(0, -1, len - 1)], 1);
    backwards.starts[0] = len as i64 - 1;
    let mirrored = conjugate.viewed(site, backwards, &[len - 1])?;
    let tail = Region::whole(&[padded]).narrowed(0, padded - (len - 1), len - 1);
    let weights = (along.resized(&conjugate, padded)?).assigned(site, tail, &mirrored)?;
    along.complex(&weights)
}

/// The device's memory is taken first and filled in pieces, so a length beyond it is an error.
fn upload_chirp<T: Element>(
    stream: &Stream,
    len: usize,
    rounded: fn(Complex<f64>) -> T,
) -> Result<Buffer<u8>> {
    const PIECE: usize = 1 << 16;

    let mut chirp = stream.zeros::<T>(len)?;
    let power = |j: usize| (j as u128).pow(2) % (2 * len as u128);
    let item = |j: usize| rounded(root_of_unity(power(j) as usize, 2 * len));
    for start in (0..len).step_by(PIECE) {
        let places = start..len.min(start + PIECE);
        let piece = Vec::from_iter(places.clone().map(item));
        stream.copy(&piece[..], &mut chirp.slice_mut(places)?)?;
    }
    Ok(chirp.reinterpret())
}
