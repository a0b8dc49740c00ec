//! Operations on integers and `Bool`s. One of 8 or 16 bits is held extended to a word, as its sign
//! says.

use super::long::Long;
use super::word::Word;
use crate::ir::{BinaryOp, Scalar, UnaryOp};

/// The low bits of `word`, as a `scalar` of up to 32 bits is held.
pub(super) fn wrap(word: Word<'_>, scalar: Scalar) -> Word<'_> {
    match scalar.bits() {
        _ if scalar == Scalar::Bool => word,
        32 => word,
        bits if scalar.is_signed() => word.field(0, bits, true),
        bits => word & ((1 << bits) - 1),
    }
}

pub(super) fn unary(op: UnaryOp, scalar: Scalar, x: Long<'_>) -> Long<'_> {
    if op == UnaryOp::Abs && !scalar.is_signed() {
        return x;
    }
    if scalar.size() == 8 {
        return unary_long(op, x);
    }
    let x = x.low;
    let spare = 32 - scalar.bits();
    let bits = || {
        if scalar.is_signed() {
            wrap(x, scalar.unsigned())
        } else {
            x
        }
    };
    Long::from(match op {
        UnaryOp::Neg => wrap(-x, scalar),
        UnaryOp::Not => wrap(!x, scalar),
        UnaryOp::Abs => wrap(x.with("imax", -x), scalar),
        UnaryOp::CountOnes => bits().apply("icbits"),
        UnaryOp::LeadingZeros => bits().leading_zeros() - spare,
        UnaryOp::TrailingZeros => x.apply("ffb_lo").with("umin", scalar.bits()),
        UnaryOp::ReverseBits => wrap(x.apply("ubit_reverse") >> spare, scalar),
        UnaryOp::HalfToFloat => x.apply("f162f"),
        _ => unreachable!("{op:?} is for floats"),
    })
}

fn unary_long(op: UnaryOp, x: Long<'_>) -> Long<'_> {
    let Long { low, high } = x;
    // The search gives all ones where it finds no bit.
    let find = |name, [near, far]: [_; 2]| {
        Word::apply(near, name)
            .with("umin", Word::apply(far, name).with("umin", 32) + 32)
            .into()
    };
    match op {
        UnaryOp::Neg => x.peer(0) - x,
        UnaryOp::Not => Long {
            low: !low,
            high: !high,
        },
        UnaryOp::Abs => x.abs(),
        UnaryOp::CountOnes => (low.apply("icbits") + high.apply("icbits")).into(),
        UnaryOp::LeadingZeros => find("ffb_hi", [high, low]),
        UnaryOp::TrailingZeros => find("ffb_lo", [low, high]),
        UnaryOp::ReverseBits => Long {
            low: high.apply("ubit_reverse"),
            high: low.apply("ubit_reverse"),
        },
        _ => unreachable!("{op:?} is not for 64-bit integers"),
    }
}

/// `scalar` is the type of `x`.
pub(super) fn binary<'a>(op: BinaryOp, scalar: Scalar, x: Long<'a>, y: Long<'a>) -> Long<'a> {
    if scalar.size() == 8 {
        binary_long(op, scalar.is_signed(), x, y)
    } else {
        binary_word(op, scalar, x.low, y.low).into()
    }
}

fn binary_word<'a>(op: BinaryOp, scalar: Scalar, x: Word<'a>, y: Word<'a>) -> Word<'a> {
    let signed = scalar.is_signed();
    let bits = scalar.bits();
    let named = |stem: &str| format!("{}{stem}", if signed { 'i' } else { 'u' });
    let count = || if bits == 32 { y } else { y & (bits - 1) };
    match op {
        BinaryOp::Add => wrap(x + y, scalar),
        BinaryOp::Sub => wrap(x - y, scalar),
        BinaryOp::Mul => wrap(x * y, scalar),
        BinaryOp::Div if !signed => x.with("udiv", y),
        BinaryOp::Rem | BinaryOp::RemEuclid if !signed => x.with("umod", y),
        BinaryOp::Div | BinaryOp::Rem | BinaryOp::RemEuclid => {
            let [dividend, divisor] = [x, y].map(|operand| operand.with("imax", -operand));
            if op == BinaryOp::Div {
                return wrap(
                    dividend
                        .with("udiv", divisor)
                        .negated_if((x ^ y).is_negative()),
                    scalar,
                );
            }
            let rest = dividend.with("umod", divisor).negated_if(x.is_negative());
            if op == BinaryOp::Rem {
                rest
            } else {
                rest + (divisor & rest.is_negative())
            }
        }
        BinaryOp::MulHigh if bits == 32 => x.with(&named("mul_high"), y),
        BinaryOp::MulHigh => (x * y).with(&named("shr"), bits),
        BinaryOp::And => x & y,
        BinaryOp::Or => x | y,
        BinaryOp::Xor => x ^ y,
        BinaryOp::Shl => wrap(x << count(), scalar),
        BinaryOp::Shr => x.with(&named("shr"), count()),
        BinaryOp::Min => x.with(&named("min"), y),
        BinaryOp::Max => x.with(&named("max"), y),
        BinaryOp::Eq => x.eq(y),
        BinaryOp::Ne => x.ne(y),
        BinaryOp::Lt => x.lt(y, signed),
        BinaryOp::Le => y.ge(x, signed),
        BinaryOp::CopySign | BinaryOp::Ldexp => unreachable!("{op:?} is for floats"),
    }
}

fn binary_long<'a>(op: BinaryOp, signed: bool, x: Long<'a>, y: Long<'a>) -> Long<'a> {
    match op {
        BinaryOp::Add => x + y,
        BinaryOp::Sub => x - y,
        BinaryOp::Mul => x * y,
        BinaryOp::Div if !signed => x.divide(y)[0],
        BinaryOp::Rem | BinaryOp::RemEuclid if !signed => x.divide(y)[1],
        BinaryOp::Div => x.abs().divide(y.abs())[0].negated_if((x.high ^ y.high).is_negative()),
        BinaryOp::Rem | BinaryOp::RemEuclid => {
            let divisor = y.abs();
            let rest = x.abs().divide(divisor)[1].negated_if(x.high.is_negative());
            if op == BinaryOp::Rem {
                rest
            } else {
                rest.unless(rest.high.is_negative(), rest + divisor)
            }
        }
        BinaryOp::MulHigh => x.mul_high(y, signed),
        BinaryOp::And => x.zip(y, |x, y| x & y),
        BinaryOp::Or => x.zip(y, |x, y| x | y),
        BinaryOp::Xor => x.zip(y, |x, y| x ^ y),
        BinaryOp::Shl => x.shl(y.low),
        BinaryOp::Shr => x.shr(y.low, signed),
        BinaryOp::Min => y.unless(x.lt(y, signed), x),
        BinaryOp::Max => x.unless(x.lt(y, signed), y),
        BinaryOp::Eq => x.eq(y).into(),
        BinaryOp::Ne => (!x.eq(y)).into(),
        BinaryOp::Lt => x.lt(y, signed).into(),
        BinaryOp::Le => (!y.lt(x, signed)).into(),
        BinaryOp::CopySign | BinaryOp::Ldexp => unreachable!("{op:?} is for floats"),
    }
}
