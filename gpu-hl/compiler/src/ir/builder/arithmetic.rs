//! The builder's expressions.

use super::Builder;
use crate::ir::{Approximation, BinaryOp, Builtin, Constant, Expr, MathFn, Scalar, UnaryOp, Value};

macro_rules! shorthands {
    ($($method:ident $op:ident),*) => {$(
        #[doc = concat!("Short for [`BinaryOp::", stringify!($op), "`].")]
        pub fn $method(&mut self, x: Value, y: Value) -> Value {
            self.binary(BinaryOp::$op, x, y)
        }
    )*};
}

impl Builder {
    /// A constant, such as `1.5f32`.
    pub fn constant(&mut self, constant: impl Into<Constant>) -> Value {
        let constant = constant.into();
        self.define(constant.scalar(), Expr::Const(constant))
    }

    /// The constant `value as scalar`.
    pub fn int(&mut self, scalar: Scalar, value: i128) -> Value {
        self.constant(Constant::from_int(scalar, value))
    }

    /// An id or size of the running lane.
    pub fn builtin(&mut self, builtin: Builtin) -> Value {
        self.define(builtin.scalar(), Expr::Builtin(builtin))
    }

    /// Applies `op`.
    pub fn unary(&mut self, op: UnaryOp, x: Value) -> Value {
        let scalar = self.scalar(x);
        self.define(op.result(scalar).unwrap_or(scalar), Expr::Unary(op, x))
    }

    /// Applies `op`. For greater-than, swap the operands.
    pub fn binary(&mut self, op: BinaryOp, x: Value, y: Value) -> Value {
        let scalar = self.scalar(x);
        self.define(
            op.result(scalar, self.scalar(y)).unwrap_or(scalar),
            Expr::Binary(op, x, y),
        )
    }

    shorthands!(add Add, sub Sub, mul Mul, div Div, and And, or Or, shl Shl, shr Shr, eq Eq, ne Ne, lt Lt, le Le);

    /// Calls `function`.
    pub fn math(&mut self, function: MathFn, args: &[Value]) -> Value {
        let scalar = args.first().map_or(Scalar::F32, |&x| self.scalar(x));
        self.define(scalar, Expr::Math(function, args.into()))
    }

    /// The hardware's approximation of `Exp`, `Exp2`, `Ln`, `Log2`, `Sin`, `Cos`, `Tan`, `Tanh`,
    /// `Pow` or `Rsqrt` of `F32`s, which may take a subnormal for zero. For `Pow`, the base must be
    /// positive. It is [`math`](Self::math) for other functions, for `F64`, and on hardware that
    /// has none.
    pub fn fast(&mut self, function: MathFn, args: &[Value]) -> Value {
        self.approximate(Approximation::Math(function), args)
    }

    /// The square root, as [`fast`](Self::fast) computes functions.
    pub fn fast_sqrt(&mut self, x: Value) -> Value {
        self.approximate(Approximation::Sqrt, &[x])
    }

    /// The quotient, as [`fast`](Self::fast) computes functions. It may be zero for a divisor
    /// beyond 2^126.
    pub fn fast_div(&mut self, x: Value, y: Value) -> Value {
        self.approximate(Approximation::Div, &[x, y])
    }

    fn approximate(&mut self, approximation: Approximation, args: &[Value]) -> Value {
        match args.first().map_or(Scalar::F32, |&x| self.scalar(x)) {
            Scalar::F32 => self.define(Scalar::F32, Expr::Fast(approximation, args.into())),
            scalar => self.define(scalar, approximation.exact(args)),
        }
    }

    /// `x` where `condition` holds, else `y`.
    pub fn select(&mut self, condition: Value, x: Value, y: Value) -> Value {
        self.define(self.scalar(x), Expr::Select(condition, x, y))
    }

    /// Rust's `as`: integers wrap, and floats saturate with NaN giving 0. A cast to `Bool` is
    /// `x != 0`.
    pub fn cast(&mut self, x: Value, to: Scalar) -> Value {
        match self.scalar(x) {
            from if from == to => x,
            from if to == Scalar::Bool => {
                let zero = self.int(from, 0);
                self.ne(x, zero)
            }
            _ => self.define(to, Expr::Cast(x)),
        }
    }

    /// The same bits as another type of the same size.
    pub fn bit_cast(&mut self, x: Value, to: Scalar) -> Value {
        if self.scalar(x) == to {
            x
        } else {
            self.define(to, Expr::Bitcast(x))
        }
    }

    /// The `F32` that the bfloat16 bits in a `U16` stand for.
    pub fn bf16_to_f32(&mut self, bits: Value) -> Value {
        let wide = self.cast(bits, Scalar::U32);
        let high = self.with_int(BinaryOp::Shl, wide, 16);
        self.bit_cast(high, Scalar::F32)
    }

    /// The bits of the `f16` nearest to any number, rounded once.
    pub fn to_f16(&mut self, x: Value) -> Value {
        let x = self.round_to_odd(x);
        self.unary(UnaryOp::FloatToHalf, x)
    }

    /// The bits of the bfloat16 nearest to any number, rounded once.
    pub fn to_bf16(&mut self, x: Value) -> Value {
        let x = self.round_to_odd(x);
        self.unary(UnaryOp::FloatToBfloat, x)
    }

    /// `x op constant`, with the constant in `x`'s type.
    #[doc(hidden)]
    pub fn with_int(&mut self, op: BinaryOp, x: Value, constant: i128) -> Value {
        let y = self.int(self.scalar(x), constant);
        self.binary(op, x, y)
    }

    /// `x` as an `F32`, cut toward zero with its last bit set if anything was lost. Rounding that
    /// to a shorter float gives what rounding `x` would (Boldo and Melquiond, "When double rounding
    /// is odd").
    fn round_to_odd(&mut self, x: Value) -> Value {
        let from = self.scalar(x);
        let near = self.cast(x, Scalar::F32);
        if from == Scalar::F32 || from.size() < 4 {
            return near;
        }
        let back = self.cast(near, from);
        let inexact = self.ne(back, x);
        // Unsigned, so that the least signed integer has a magnitude.
        let magnitudes = if from.is_float() {
            from
        } else {
            from.unsigned()
        };
        let [back, exact] = [back, x].map(|value| {
            let magnitude = self.unary(UnaryOp::Abs, value);
            self.cast(magnitude, magnitudes)
        });
        let overshot = self.lt(exact, back);
        let [overshot, inexact] = [overshot, inexact].map(|flag| self.cast(flag, Scalar::U32));
        let bits = self.bit_cast(near, Scalar::U32);
        let cut = self.sub(bits, overshot);
        let odd = self.or(cut, inexact);
        self.bit_cast(odd, Scalar::F32)
    }
}
