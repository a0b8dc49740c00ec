//! The discrete Fourier transform of a tile.

use num_complex::Complex;

use super::Tile;
use super::exchange::exchange;
use crate::fourier::{self, MAX_PRIME, Radices, Scale, Scratch, Team, Transform};
use crate::lang::trace::Node;
use crate::lang::{self, Float, Slice, Val};

/// The length of the scratch memory of [`fft`] and [`ifft`].
pub fn fft_scratch(tile: Tile) -> Val<usize> {
    tile.scratch_len(fourier::scratch_len(tile.len()))
}

/// Replaces the items by their discrete Fourier transform, as NumPy's `fft` defines it.
///
/// The parts are `f32` or `f64`. All of the tile is valid, and its size has no prime factor above
/// 31. A striped tile of 8 to 16 items a lane is the fastest.
///
/// ```
/// use gpu_hl::collective::{Tile, group};
/// use gpu_hl::prelude::*;
///
/// /// Keeps only the mean of each row of 256 items.
/// #[kernel(group = 64)]
/// fn flatten(rows: &mut [Complex<f32>]) {
///     let tile = Tile::striped(4);
///     let mut scratch = Shared::<[Complex<f32>]>::with_len(group::fft_scratch(tile));
///     let mut items = items![Complex::new(0.0, 0.0); 4];
///     for item in 0..4 {
///         items[item] = rows[group_id() * 256 + tile.position(item)];
///     }
///     group::fft(tile, &mut items, &mut scratch);
///     for item in 0..4 {
///         if tile.position(item) > 0 {
///             items[item] = Complex::new(0.0, 0.0);
///         }
///     }
///     group::ifft(tile, &mut items, &mut scratch);
///     for item in 0..4 {
///         rows[group_id() * 256 + tile.position(item)] = items[item];
///     }
/// }
///
/// let stream = Device::best()?.stream()?;
/// let ramp = Vec::from_iter((0..256).map(|j| Complex::new(j as f32, 0.0)));
/// let mut rows = stream.upload(&ramp)?;
/// flatten::launch(&stream, LaunchConfig::grid(1), (&mut rows,))?;
/// assert_eq!(stream.download(&rows)?[7], Complex::new(127.5, 0.0));
/// # Ok::<(), gpu_hl::Error>(())
/// ```
#[doc(alias = "cufftdx")]
#[track_caller]
pub fn fft<T: Float>(tile: Tile, items: &mut Slice<Complex<T>>, scratch: &mut Slice<Complex<T>>) {
    transform(tile, items, scratch, false);
}

/// Undoes [`fft`], and so divides by the size of the tile.
#[track_caller]
pub fn ifft<T: Float>(tile: Tile, items: &mut Slice<Complex<T>>, scratch: &mut Slice<Complex<T>>) {
    transform(tile, items, scratch, true);
}

#[track_caller]
fn transform<T: Float>(
    tile: Tile,
    items: &mut Slice<Complex<T>>,
    scratch: &mut Slice<Complex<T>>,
    is_inverse: bool,
) {
    tile.expect(items);
    if items.len().known() != Some(tile.items) || !is_possible(tile, size_of::<T>()) {
        return;
    }
    let striped = tile.arranged_as(Tile::striped(tile.items()));
    exchange(tile, striped, items, scratch);

    let memory = Scratch::new(tile.region(scratch, fourier::scratch_len(tile.len())));
    let read = |item: usize| {
        let value = items.at(Val::from(item)).get();
        [value.re.node(), value.im.node()]
    };
    let inputs = Vec::from_iter((0..tile.items).map(read));
    for (item, parts) in of_stripes(tile, &inputs, memory, is_inverse) {
        let [re, im] = parts.map(Val::from_node);
        let mut place = items.at_mut(Val::from(item));
        place.assign(Val::from_parts(Complex { re, im }));
    }

    exchange(striped, tile, items, scratch);
}

/// Refuses the kernel if not.
#[track_caller]
fn is_possible(tile: Tile, part_bytes: usize) -> bool {
    let len = tile.len();
    if part_bytes < 4 {
        lang::refuse("a Fourier transform needs parts of `f32` or `f64`");
    } else if !tile.is_whole() {
        lang::refuse(
            "a Fourier transform needs all of its tile: fill it with zeros, and use `whole`",
        );
    } else if fourier::small_factors(len).1 > 1 {
        lang::refuse(format_args!(
            "a group cannot transform {len} items, which has a prime factor above {MAX_PRIME}"
        ));
    } else {
        return true;
    }
    false
}

/// From the parts of a lane's items to those of its results, each with its number.
fn of_stripes(
    tile: Tile,
    items: &[[Node; 2]],
    mut scratch: Scratch,
    is_inverse: bool,
) -> Vec<(usize, [Node; 2])> {
    let transform = Transform {
        len: tile.len(),
        is_inverse,
        is_real: false,
        scale: if is_inverse {
            Scale::InverseLength
        } else {
            Scale::One
        },
        is_strided: false,
        whole_len: None,
    };
    scratch.subgroup = tile.part().filter(|_| tile.is_within());
    let radices = Radices::striped(tile.len(), tile.lanes());
    let mut team = Team::new(radices, tile.lane().cast(), scratch);

    let inputs = team.stripes(is_inverse).into_iter();
    let scalars = Vec::from_iter(inputs.flat_map(|item| items[item]));
    let results = team.run(transform, &scalars, None);
    team.scratch.release();
    let results = results.chunks(2).map(|parts| [parts[0], parts[1]]);
    team.stripes(!is_inverse).into_iter().zip(results).collect()
}
