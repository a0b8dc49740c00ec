//! Piecewise polynomials.

use super::term::{Operand, Term};

/// A polynomial in `x - centre`, for an `x` from the end of the interval before up to `end`.
pub(super) struct Interval {
    pub end: f64,
    pub centre: f64,
    /// The coefficients for `F32`, from the constant on.
    pub single: &'static [f32],
    /// Those for `F64`.
    pub double: &'static [f64],
}

/// The last interval also takes all that is past its end.
pub(super) fn piecewise<'a>(pieces: &[Interval], x: Term<'a>) -> Term<'a> {
    match pieces {
        [] => unreachable!("a function has at least one piece"),
        [last] => last.at(x),
        [first, rest @ ..] => x.split_at(first.end, || first.at(x), || piecewise(rest, x)),
    }
}

/// The polynomial with these coefficients, from the constant on, by Horner's rule.
pub(super) fn horner<'a>(coefficients: &[f64], x: Term<'a>) -> Term<'a> {
    let (highest, lower) = coefficients.split_last().unwrap_or((&0.0, &[]));
    lower.iter().rfold(highest.like(x), |sum, &coefficient| {
        sum.mul_add(x, coefficient)
    })
}

/// The same by Estrin's scheme, whose steps do not wait for each other. The constant is still added
/// last, so that the greatest term is rounded only once.
fn estrin<'a>(coefficients: &[f64], x: Term<'a>) -> Term<'a> {
    let mut terms = Vec::from_iter(coefficients[1..].iter().map(|c| c.like(x)));
    let mut power = x;
    while terms.len() > 1 {
        let join = |pair: &[Term<'a>]| match *pair {
            [low, high] => high.mul_add(power, low),
            _ => pair[0],
        };
        terms = terms.chunks(2).map(join).collect();
        power = power * power;
    }
    terms[0].mul_add(x, coefficients[0])
}

impl Interval {
    /// With the fewest operations, which suits a GPU.
    fn at<'a>(&self, x: Term<'a>) -> Term<'a> {
        self.evaluate(x, horner)
    }

    /// With the shortest chain of operations, which suits a processor.
    pub(super) fn estrin<'a>(&self, x: Term<'a>) -> Term<'a> {
        self.evaluate(x, estrin)
    }

    fn evaluate<'a>(&self, x: Term<'a>, scheme: fn(&[f64], Term<'a>) -> Term<'a>) -> Term<'a> {
        let coefficients = match x.is_single() {
            true => self.single.iter().copied().map(f64::from).collect(),
            false => self.double.to_vec(),
        };
        let offset = if self.centre == 0.0 {
            x
        } else {
            x - self.centre
        };
        scheme(&coefficients, offset)
    }
}
