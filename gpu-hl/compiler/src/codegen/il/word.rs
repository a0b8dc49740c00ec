//! 32 bits in a shader. Using an operator writes its instruction, and a condition is all ones or
//! zero.

use std::fmt;

use super::text::Text;

pub(super) const SIGN: u32 = 1 << 31;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum SourceOperand {
    Literal(u32),
    /// With its component.
    Register(u32, u8),
    /// A word of `cb0`.
    Parameter(usize),
    /// One of the hardware's ids, with its axis.
    Id(&'static str, u8),
}

#[derive(Clone, Copy)]
pub(super) struct Word<'a> {
    pub text: &'a Text,
    pub source: SourceOperand,
}

impl From<u32> for SourceOperand {
    fn from(bits: u32) -> Self {
        Self::Literal(bits)
    }
}

impl From<Word<'_>> for SourceOperand {
    fn from(word: Word<'_>) -> Self {
        word.source
    }
}

impl fmt::Display for Word<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let letter = |component: usize| ['x', 'y', 'z', 'w'][component];
        match self.source {
            SourceOperand::Literal(bits) => write!(f, "l{}.x", self.text.intern(bits.into())),
            SourceOperand::Register(number, component) => {
                write!(f, "r{number}.{}", letter(component.into()))
            }
            SourceOperand::Parameter(word) => write!(f, "cb0[{}].{}", word / 4, letter(word % 4)),
            SourceOperand::Id(name, axis) => write!(f, "{name}.{}", letter(axis.into())),
        }
    }
}

// What writes an instruction is never inlined: the maths functions have thousands of such calls.
impl<'a> Word<'a> {
    /// Another word of the same shader.
    pub(super) fn peer(self, other: impl Into<SourceOperand>) -> Self {
        self.text.word(other.into())
    }

    pub(super) fn known(self) -> Option<u32> {
        if let SourceOperand::Literal(bits) = self.source {
            Some(bits)
        } else {
            None
        }
    }

    /// The result of an instruction with one source.
    #[inline(never)]
    pub(super) fn apply(self, name: &str) -> Self {
        self.text.compute(name, self)
    }

    /// The result of an instruction with two sources.
    #[inline(never)]
    pub(super) fn with(self, name: &str, other: impl Into<SourceOperand>) -> Self {
        self.text
            .compute(name, format_args!("{self}, {}", self.peer(other)))
    }

    /// The result of an instruction with three sources.
    #[inline(never)]
    pub(super) fn with_two(
        self,
        name: &str,
        second: impl Into<SourceOperand>,
        third: impl Into<SourceOperand>,
    ) -> Self {
        self.text.compute(
            name,
            format_args!("{self}, {}, {}", self.peer(second), self.peer(third)),
        )
    }

    /// A variable that starts as this.
    pub(super) fn variable(self) -> Self {
        self.apply("mov")
    }

    /// Assigns to a variable.
    #[inline(never)]
    pub(super) fn set(self, value: impl Into<SourceOperand>) {
        let SourceOperand::Register(number, component) = self.source else {
            unreachable!("a variable is a register")
        };
        let mask = ["x___", "_y__", "__z_", "___w"][usize::from(component)];
        self.text
            .line(format_args!("mov r{number}.{mask}, {}", self.peer(value)));
    }

    /// This, or `other` where `condition` is not zero.
    #[inline(never)]
    pub(super) fn unless(self, condition: Self, other: impl Into<SourceOperand>) -> Self {
        match (condition.known(), self.peer(other)) {
            (Some(0), _) => self,
            (Some(_), other) => other,
            (None, other) if other.source == self.source => self,
            (None, other) => condition.with_two("cmov_logical", other, self),
        }
    }

    /// Runs `body` where this is not zero.
    pub(super) fn then(self, body: impl FnOnce()) {
        self.text.open(format_args!("if_logicalnz {self}"));
        body();
        self.text.close("endif");
    }

    /// Leaves the innermost loop where this is not zero.
    pub(super) fn then_break(self) {
        self.text.line(format_args!("break_logicalnz {self}"));
    }

    pub(super) fn eq(self, other: impl Into<SourceOperand>) -> Self {
        self.with("ieq", other)
    }

    pub(super) fn ne(self, other: impl Into<SourceOperand>) -> Self {
        self.with("ine", other)
    }

    pub(super) fn lt(self, other: impl Into<SourceOperand>, signed: bool) -> Self {
        self.with(if signed { "ilt" } else { "ult" }, other)
    }

    pub(super) fn ge(self, other: impl Into<SourceOperand>, signed: bool) -> Self {
        self.with(if signed { "ige" } else { "uge" }, other)
    }

    /// As a signed integer, kept within `low..=high`.
    pub(super) fn clamp(self, low: i32, high: i32) -> Self {
        self.with("imax", low as u32).with("imin", high as u32)
    }

    /// Whether its top bit is set.
    #[inline(never)]
    pub(super) fn is_negative(self) -> Self {
        self.known().map_or_else(
            || self.with("ishr", 31),
            |bits| self.peer((bits as i32 >> 31) as u32),
        )
    }

    /// Its negation where `condition` holds.
    pub(super) fn negated_if(self, condition: Self) -> Self {
        (self ^ condition) - condition
    }

    /// The `bits`, fewer than 32, from `shift` up.
    pub(super) fn field(self, shift: impl Into<SourceOperand>, bits: u32, signed: bool) -> Self {
        self.peer(bits).with_two(
            if signed {
                "ibit_extract"
            } else {
                "ubit_extract"
            },
            shift,
            self,
        )
    }

    /// The top bit of `sign` over the other bits of this.
    pub(super) fn with_sign(self, sign: Self) -> Self {
        self.peer(SIGN).with_two("bfi", sign, self)
    }

    pub(super) fn leading_zeros(self) -> Self {
        self.apply("ffb_hi").with("umin", 32)
    }
}

/// Each folds literals, and leaves out the instruction for its neutral operand.
macro_rules! operators {
    ($($trait:ident $method:ident $name:literal $neutral:expr, $fold:expr;)*) => {$(
        impl<'a, T: Into<SourceOperand>> std::ops::$trait<T> for Word<'a> {
            type Output = Self;

            #[inline(never)]
            fn $method(self, other: T) -> Self {
                let other = self.peer(other);
                match (self.known(), other.known()) {
                    (Some(x), Some(y)) => self.peer($fold(x, y)),
                    (_, Some(y)) if y == $neutral => self,
                    (Some(x), _) if x == $neutral && !$name.contains("sh") => other,
                    _ => self.with($name, other),
                }
            }
        }
    )*};
}

operators! {
    Add add "iadd" 0, u32::wrapping_add;
    Mul mul "imul" 1, u32::wrapping_mul;
    BitAnd bitand "iand" u32::MAX, std::ops::BitAnd::bitand;
    BitOr bitor "ior" 0, std::ops::BitOr::bitor;
    BitXor bitxor "ixor" 0, std::ops::BitXor::bitxor;
    Shl shl "ishl" 0, u32::wrapping_shl;
    Shr shr "ushr" 0, u32::wrapping_shr;
}

impl std::ops::Neg for Word<'_> {
    type Output = Self;

    #[inline(never)]
    fn neg(self) -> Self {
        self.known().map_or_else(
            || self.apply("inegate"),
            |bits| self.peer(bits.wrapping_neg()),
        )
    }
}

impl std::ops::Not for Word<'_> {
    type Output = Self;

    #[inline(never)]
    fn not(self) -> Self {
        self.known()
            .map_or_else(|| self.apply("inot"), |bits| self.peer(!bits))
    }
}

impl<T: Into<SourceOperand>> std::ops::Sub<T> for Word<'_> {
    type Output = Self;

    fn sub(self, other: T) -> Self {
        self + -self.peer(other)
    }
}
