//! Operations on constants, which give what a device would.

use super::{BinaryOp, Constant, Scalar, UnaryOp};

impl Constant {
    /// Rust's `as`; to `Bool`, whether it is not zero.
    #[doc(hidden)]
    pub fn cast(self, to: Scalar) -> Self {
        let (least, greatest) = to.bounds();
        match (self.to_float(), to) {
            _ if self.scalar() == to => self,
            (Some(float), Scalar::Bool) => (float != 0.0).into(),
            (Some(float), Scalar::F32) => (float as f32).into(),
            (Some(float), Scalar::F64) => float.into(),
            (Some(float), _) => Self::from_int(to, (float as i128).clamp(least, greatest)),
            (None, _) => Self::from_int(to, self.to_int().unwrap_or_default()),
        }
    }

    /// Nothing for an operation that is left to the device.
    #[doc(hidden)]
    pub fn unary(self, op: UnaryOp) -> Option<Self> {
        let scalar = self.scalar();
        let bits = self.bits();
        let result = op.result(scalar)?;
        let int = match (op, self.to_int()) {
            (UnaryOp::Neg, None) => {
                return Some(Self::from_bits(scalar, bits ^ 1 << (scalar.bits() - 1)));
            }
            (UnaryOp::Abs, None) => {
                return Some(Self::from_bits(scalar, bits & !(1 << (scalar.bits() - 1))));
            }
            (UnaryOp::Not, _) => return Some(Self::from_bits(scalar, !bits)),
            (UnaryOp::Neg, Some(int)) => -int,
            (UnaryOp::Abs, Some(int)) => int.abs(),
            (UnaryOp::CountOnes, _) => bits.count_ones().into(),
            (UnaryOp::LeadingZeros, _) => (bits.leading_zeros() - (64 - scalar.bits())).into(),
            (UnaryOp::TrailingZeros, _) => bits.trailing_zeros().min(scalar.bits()).into(),
            (UnaryOp::ReverseBits, _) => (bits.reverse_bits() >> (64 - scalar.bits())).into(),
            _ => return self.rounded(op),
        };
        Some(Self::from_int(result, int))
    }

    /// A float's root, or a whole number near it. As in `binary`, going by way of `f64` changes no
    /// result.
    fn rounded(self, op: UnaryOp) -> Option<Self> {
        let function = match op {
            UnaryOp::Sqrt => f64::sqrt,
            UnaryOp::Floor => f64::floor,
            UnaryOp::Ceil => f64::ceil,
            UnaryOp::Trunc => f64::trunc,
            UnaryOp::Round => f64::round,
            UnaryOp::RoundTiesEven => f64::round_ties_even,
            _ => return None,
        };
        Some(Self::from(function(self.to_float()?)).cast(self.scalar()))
    }

    /// Nothing for an operation that is left to the device, as an integer's division by zero is.
    #[doc(hidden)]
    pub fn binary(self, op: BinaryOp, other: Self) -> Option<Self> {
        let result = op.result(self.scalar(), other.scalar())?;
        if let Some((x, y)) = self.to_int().zip(other.to_int()) {
            return super::lower::fold(op, self.scalar(), x, y)
                .map(|int| Self::from_int(result, int));
        }
        // An `f64` has more than twice the digits of an `f32`, so rounding these twice is as
        // rounding once.
        let (x, y) = self.to_float().zip(other.to_float())?;
        let exact: Self = match op {
            BinaryOp::Add => (x + y).into(),
            BinaryOp::Sub => (x - y).into(),
            BinaryOp::Mul => (x * y).into(),
            BinaryOp::Div => (x / y).into(),
            BinaryOp::Eq => (x == y).into(),
            BinaryOp::Ne => (x != y).into(),
            BinaryOp::Lt => (x < y).into(),
            BinaryOp::Le => (x <= y).into(),
            _ => return None,
        };
        Some(exact.cast(result))
    }
}
