//! Roots of unity, which are the twiddle factors between the stages of a transform.
//!
//! The root of `parts` to the power `n` is `exp(-2πi n / parts)`. No root comes from a long
//! recurrence, whose error would grow with the length: each is a product of a few that are exact to
//! their last bit or two.

use std::f64::consts::FRAC_PI_2;

use num_complex::Complex;

use super::number::{Number, Precision};
use crate::lang::{Integer, Slice, Val, code, select};

/// The most bytes for one power in a table. A longer table is the product of two short ones, since
/// a kernel has little room for constants.
const MAX_ROW_BYTES: usize = 2048;

/// The length of the finer of those two.
const FINE: usize = 32;

/// The root of `parts` to the power `n`, on the host.
pub(crate) fn root_of_unity(n: usize, parts: usize) -> Complex<f64> {
    // Whole quarters of a turn come off exactly, and leave an angle of at most an eighth.
    let quarters = 4 * (n % parts);
    let nearest = (quarters + parts / 2) / parts;
    let rest = quarters as i64 - (nearest * parts) as i64;
    let (sin, cos) = libm::sincos(FRAC_PI_2 * (rest as f64 / parts as f64));
    match nearest % 4 {
        0 => Complex::new(cos, -sin),
        1 => Complex::new(-sin, -cos),
        2 => Complex::new(-cos, sin),
        _ => Complex::new(sin, cos),
    }
}

/// `z` times the root of `parts` to the power `n`.
pub(super) fn turned<T: Precision>(z: Number<T>, n: usize, parts: usize) -> Number<T> {
    if !(4 * n).is_multiple_of(parts) {
        let root = root_of_unity(n, parts);
        return z * Number::new(T::constant(root.re), T::constant(root.im));
    }
    match 4 * n / parts % 4 {
        0 => z,
        1 => z.times_minus_i(),
        2 => -z,
        _ => -z.times_minus_i(),
    }
}

/// How many of the powers 1, 2, 4 and so on make all those below `radix`.
pub(super) fn doublings(radix: usize) -> usize {
    radix.next_power_of_two().ilog2() as usize
}

/// Multiplies each of `items` by `first`, if given, and by a root to the power of its position.
/// `doubled` has that root to the powers 1, 2, 4 and so on.
pub(super) fn multiply_by_powers<T: Precision>(
    items: &mut [Number<T>],
    first: Option<Number<T>>,
    doubled: &[Number<T>],
) {
    let mut factors = vec![first];
    for position in 1..items.len() {
        let top_bit = position.ilog2();
        let top = doubled[top_bit as usize];
        let rest = factors[position - (1 << top_bit)];
        factors.push(Some(rest.map_or(top, |rest| rest * top)));
    }
    for (item, factor) in items.iter_mut().zip(factors) {
        *item = factor.map_or(*item, |factor| *item * factor);
    }
}

/// The roots of `parts` to the powers `n`, `2 * n`, `4 * n` and so on, for any `n` below some end.
pub(super) struct Table<T: Precision> {
    fine: Rows<T>,
    /// For the multiples of [`FINE`], if the table is long.
    coarse: Option<Rows<T>>,
}

/// For each doubling, a row of real parts and one of imaginary parts.
struct Rows<T: Precision> {
    scalars: Slice<T>,
    len: usize,
    doublings: usize,
}

impl<T: Precision> Table<T> {
    pub(super) fn new(parts: usize, end: usize, doublings: usize) -> Self {
        if end * size_of::<Complex<T>>() <= MAX_ROW_BYTES {
            return Self {
                fine: Rows::new(parts, 1, end, doublings),
                coarse: None,
            };
        }
        Self {
            fine: Rows::new(parts, 1, FINE, doublings),
            coarse: Some(Rows::new(parts, FINE, end.div_ceil(FINE), doublings)),
        }
    }

    pub(super) fn at(&self, n: Val<u32>) -> Vec<Number<T>> {
        let Some(coarse) = &self.coarse else {
            return self.fine.at(n);
        };
        let fine_len = Val::from(FINE as u32);
        let pairs = std::iter::zip(self.fine.at(n % fine_len), coarse.at(n / fine_len));
        pairs.map(|(fine, coarse)| fine * coarse).collect()
    }
}

impl<T: Precision> Rows<T> {
    fn new(parts: usize, step: usize, len: usize, doublings: usize) -> Self {
        let mut scalars = Vec::with_capacity(2 * len * doublings);
        for doubling in 0..doublings {
            let row =
                Vec::from_iter((0..len).map(|n| root_of_unity((n * step) << doubling, parts)));
            scalars.extend(row.iter().map(|root| T::nearest(root.re)));
            scalars.extend(row.iter().map(|root| T::nearest(root.im)));
        }
        Self {
            scalars: Slice::constant(&scalars),
            len,
            doublings,
        }
    }

    fn at(&self, n: Val<u32>) -> Vec<Number<T>> {
        let in_row = |row: usize| {
            let start = Val::from((row * self.len) as u32);
            self.scalars.at(n + start).get()
        };
        let root = |doubling: usize| Number::new(in_row(2 * doubling), in_row(2 * doubling + 1));
        (0..self.doublings).map(root).collect()
    }
}

/// The twiddle factors of one line between two passes, for butterflies whose items lie `stride`
/// apart.
pub(super) struct LineTwiddles<T: Precision> {
    line: Val<u64>,
    whole_len: usize,
    doubled: Vec<Number<T>>,
}

impl<T: Precision> LineTwiddles<T> {
    pub(super) fn new(line: Val<u64>, whole_len: usize, radix: usize, stride: usize) -> Self {
        let root = |doubling: usize| {
            let position = Val::from((stride << doubling) as u64);
            computed_root(line * position, whole_len)
        };
        let doubled = (0..doublings(radix)).map(root).collect();
        Self {
            line,
            whole_len,
            doubled,
        }
    }

    /// For the butterfly whose first item is at the position `first`.
    pub(super) fn multiply(&self, items: &mut [Number<T>], first: Val<u32>) {
        let root = computed_root(self.line * first.cast::<u64>(), self.whole_len);
        multiply_by_powers(items, Some(root), &self.doubled);
    }
}

/// The root of `parts` to the power `n`, which is less, for more roots than a table could hold.
fn computed_root<T: Precision>(n: Val<u64>, parts: usize) -> Number<T> {
    let (quarters, rest) = match u32::try_from(8 * parts) {
        Ok(_) => nearest_quarter::<T, u32>(n.cast(), (parts as u32).into()),
        Err(_) => nearest_quarter::<T, u64>(n, (parts as u64).into()),
    };
    let angle = rest * T::constant(-FRAC_PI_2 / parts as f64);
    let Number { re, im } = cos_and_sin(angle);

    let is_odd = code!(quarters & 1 == 1);
    let is_opposite = code!(quarters & 2 == 2);
    let [re, im] = [select(is_odd, im, re), select(is_odd, -re, im)];
    Number::new(select(is_opposite, -re, re), select(is_opposite, -im, im))
}

/// The whole number that is nearest to `4 * n / parts`, and `4 * n` less `parts` times that.
fn nearest_quarter<T: Precision, I: Integer>(n: Val<I>, parts: Val<I>) -> (Val<u32>, Val<T>) {
    let two = Val::from(2u32).cast::<I>();
    let quarters = n * (two * two);
    let nearest = (quarters + parts / two) / parts;
    let rest = (quarters - nearest * parts).cast::<I::Signed>();
    (nearest.cast(), rest.cast())
}

/// Taylor's series, for an angle of at most π/4. A device's own functions have code for large
/// angles, which takes registers and is slow to compile.
fn cos_and_sin<T: Precision>(angle: Val<T>) -> Number<T> {
    let terms = if size_of::<T>() == 4 { 4 } else { 8 };
    let square = angle * angle;
    // The sum of the terms after the first, over the square.
    let tail = |parity: u32| {
        let coefficient = |term: u32| {
            let factorial: f64 = (1..=2 * term + parity).map(f64::from).product();
            T::constant((-1.0f64).powi(term as i32) / factorial)
        };
        let last = terms + 1 - parity;
        let earlier = (1..last).rev().map(coefficient);
        earlier.fold(coefficient(last), |sum, next| sum.mul_add(square, next))
    };
    Number::new(
        tail(0).mul_add(square, T::constant(1.0)),
        (tail(1) * square).mul_add(angle, angle),
    )
}
