//! Transforms along one axis, against the reference, at lengths that take each path.

use std::ops::RangeInclusive;

use anyhow::{Context as _, Result, ensure};
use gpu_hl::prelude::*;
use gpu_hl::tensor::{next_fast_len, next_fast_real_len};

use self::Function::{Forward, Inverse, RealForward, RealInverse};
use super::hosts;
use super::reference::{C64, Pair, check_bound, download, upload};
use crate::groups::tensors::dice::Dice;
use crate::harness::{Context, seed, skip, with_memory};

const PRECISIONS: [DType; 2] = [DType::ComplexF32, DType::ComplexF64];
const FUNCTIONS: [Function; 4] = [Forward, Inverse, RealForward, RealInverse];

#[derive(Clone, Copy, Debug)]
enum Function {
    Forward,
    Inverse,
    RealForward,
    RealInverse,
}

/// The lines along the middle axis of the shape `[outer, len, inner]`.
#[derive(Clone, Copy, Debug)]
struct Lines {
    outer: usize,
    inner: usize,
}

const ONE: Lines = Lines { outer: 1, inner: 1 };
const ROWS: Lines = Lines { outer: 3, inner: 1 };
const COLUMNS: Lines = Lines { outer: 2, inner: 5 };

impl Lines {
    /// Copies of `line`. Each has a factor that is exact, and that tells it from its neighbours.
    fn of(self, line: &[C64]) -> Vec<C64> {
        const FACTORS: [f64; 7] = [1.0, -1.0, 2.0, -0.5, -2.0, 0.5, 4.0];
        let mut items = Vec::with_capacity(self.outer * line.len() * self.inner);
        for outer in 0..self.outer {
            let numbers = outer * self.inner..(outer + 1) * self.inner;
            for item in line {
                items.extend(numbers.clone().map(|n| item * FACTORS[n % FACTORS.len()]));
            }
        }
        items
    }

    fn draw(dice: &mut Dice) -> Self {
        Self {
            outer: dice.pick(&[1, 2, 7, 33]),
            inner: dice.pick(&[1, 1, 1, 3, 16, 19]),
        }
    }
}

/// Checks one call in the precision of `complex`, and gives the number of its kernels.
fn check(
    stream: &Stream,
    function: Function,
    pair: &Pair,
    lines: Lines,
    complex: DType,
) -> Result<usize> {
    let len = pair.signal.len();
    let pair = match function {
        Forward | Inverse => pair,
        RealForward | RealInverse => &pair.real_part(),
    };
    let (input, expected) = match function {
        Forward | RealForward => (&pair.signal, &pair.spectrum),
        Inverse | RealInverse => (&pair.spectrum, &pair.signal),
    };
    let shape = [lines.outer, input.len(), lines.inner];
    let x = |dtype| upload(stream, &lines.of(input), dtype).reshape(shape);
    let result = match function {
        Forward => x(complex).fft(1),
        Inverse => x(complex).ifft(1),
        RealForward => x(complex.real()).rfft(1),
        RealInverse => x(complex).irfft(Fft::along(1).lengths(len)),
    };
    let checked = || {
        let kernels = result.plan()?.kernels().len();
        check_bound(&download(&result)?, &lines.of(expected), len, complex)?;
        anyhow::Ok(kernels)
    };
    checked().with_context(|| format!("{function:?} of {len} in {complex}, {lines:?}"))
}

fn check_calls(
    context: &Context,
    calls: &[(Function, usize, Lines)],
    complex: DType,
) -> Result<()> {
    let stream = context.device.stream()?;
    let mut dice = Dice(seed()?);
    for &(function, len, lines) in calls {
        let pair = Pair::new(&mut dice, len);
        check(&stream, function, &pair, lines, complex)?;
    }
    Ok(())
}

pub(super) fn each_path(context: &Context) -> Result<()> {
    let calls = [
        // One pass, along rows and along columns.
        (Forward, 120, ROWS),
        (Inverse, 56, COLUMNS),
        // Two real items as one complex item, and an odd number of them.
        (RealForward, 48, ROWS),
        (RealInverse, 15, ROWS),
        // Bluestein's algorithm.
        (Forward, 37, ROWS),
        // More than a group holds.
        (Inverse, 1 << 15, ONE),
    ];
    let count = calls.len() - usize::from(context.is_slow() && !context.full);
    check_calls(context, &calls[..count], DType::ComplexF32)
}

pub(super) fn each_path_in_f64(context: &Context) -> Result<()> {
    check_calls(context, &[(RealInverse, 60, COLUMNS)], DType::ComplexF64)
}

/// Lengths of every size up to 2^15, each with some function, layout and precision.
pub(super) fn sample(context: &Context) -> Result<()> {
    let mut dice = Dice(seed()?);
    for device in hosts()? {
        let stream = device.stream()?;
        for _ in 0..if context.full { 20 } else { 1 } {
            for bits in 0..15 {
                let len = (1 << bits) + dice.below(1 << bits);
                let len = dice.pick(&[len, next_fast_len(len)]);
                let lines = match len {
                    ..512 => Lines::draw(&mut dice),
                    _ => dice.pick(&[ROWS, COLUMNS]),
                };
                let pair = Pair::new(&mut dice, len);
                let function = dice.pick(&FUNCTIONS);
                check(&stream, function, &pair, lines, dice.pick(&PRECISIONS))?;
            }
        }
    }
    Ok(())
}

/// The shortest lengths that take three passes have a large prime factor, which is one of them.
pub(super) fn three_passes(_: &Context) -> Result<()> {
    let pair = Pair::new(&mut Dice(seed()?), 37 * 4116);
    for (device, function) in hosts()?.iter().zip([Forward, Inverse]) {
        let stream = device.stream()?;
        // The first transform also makes the table for the factor 37.
        check(&stream, function, &pair, ONE, DType::ComplexF32)?;
        let kernels = check(&stream, function, &pair, ONE, DType::ComplexF32)?;
        ensure!(kernels == 3, "it takes {kernels} kernels");
    }
    Ok(())
}

/// The precisions that a device has.
fn precisions(context: &Context) -> &'static [DType] {
    &PRECISIONS[..1 + usize::from(context.device.supports(Feature::F64))]
}

/// Each length takes all four functions where kernels compile quickly, and one of them elsewhere.
pub(super) fn every(context: &Context, lengths: RangeInclusive<usize>) -> Result<()> {
    let stream = context.device.stream()?;
    let mut dice = Dice(seed()?);
    let is_quick = context.device.info().backend == gpu_hl::Backend::Host;
    for len in lengths {
        let pair = Pair::new(&mut dice, len);
        let mut functions = dice.permutation(FUNCTIONS.len());
        functions.truncate(if is_quick { FUNCTIONS.len() } else { 1 });
        for function in functions {
            let lines = dice.pick(&[ROWS, COLUMNS]);
            let complex = dice.pick(precisions(context));
            check(&stream, FUNCTIONS[function], &pair, lines, complex)?;
        }
    }
    Ok(())
}

/// Checks a complex function and a real one at each of `lengths`, in one of the `layouts`.
fn check_long(context: &Context, lengths: &[usize], layouts: &[Lines]) -> Result<()> {
    if context.is_slow() {
        return Err(skip("it is too large for a simulator"));
    }
    let stream = context.device.stream()?;
    let mut dice = Dice(seed()?);
    for &len in lengths {
        let pair = Pair::new(&mut dice, len);
        for functions in [[Forward, Inverse], [RealForward, RealInverse]] {
            let function = dice.pick(&functions);
            let lines = dice.pick(layouts);
            let complex = dice.pick(precisions(context));
            check(&stream, function, &pair, lines, complex)?;
        }
    }
    Ok(())
}

/// What a group holds is a power of two, or three times one.
pub(super) fn around_limits(context: &Context) -> Result<()> {
    let limits = (9..=14).flat_map(|bits| [2 << bits, 3 << bits]);
    let around = |limit: usize| [limit - 1, limit, limit + 1, next_fast_real_len(limit + 1)];
    let lengths = Vec::from_iter(limits.flat_map(around));
    check_long(context, &lengths, &[ROWS, COLUMNS])
}

pub(super) fn long(context: &Context) -> Result<()> {
    let primes = [1009, 8191, 65_537, 999_983];
    let prime_squares = [961, 1369, 66_049, 1_018_081];
    let odd = [19_683, 15_015, 390_625, 823_543, 923_521];
    let even = [2 * 10_007, 1000 * 1009, 1_000_000, 1 << 17, 1 << 20];
    let lengths = [&primes[..], &prime_squares, &odd, &even].concat();
    check_long(context, &lengths, &[ONE, Lines { outer: 1, inner: 2 }])
}

pub(super) fn longest(context: &Context) -> Result<()> {
    let lengths = [
        17usize.pow(5),
        2039 * 2039,
        3usize.pow(15),
        16_777_213,
        1 << 24,
    ];
    with_memory(context, &[1 << 29; 8], || {
        check_long(context, &lengths, &[ONE])
    })
}

pub(super) fn fast_lengths(_: &Context) -> Result<()> {
    let is_fast = |&len: &usize| {
        let mut rest = len;
        for prime in [2, 3, 5, 7] {
            while rest % prime == 0 {
                rest /= prime;
            }
        }
        rest == 1
    };
    for len in (1..3000).chain([999_983, (1 << 24) + 1]) {
        let mut fast = (len..).filter(is_fast);
        ensure!(Some(next_fast_len(len)) == fast.clone().next(), "{len}");
        let even = fast.find(|len| len % 2 == 0);
        ensure!(Some(next_fast_real_len(len)) == even, "{len}, real");
    }
    for len in [0, 1 << 62, usize::MAX] {
        ensure!([next_fast_len(len), next_fast_real_len(len)] == [len; 2]);
    }
    Ok(())
}
