//! How the tables say what a function is called with, and what NumPy calls it.

use gpu_hl::prelude::*;
use gpu_hl::tensor::{AnyTensor, DataType};

/// Functions that take the same operands, and have the same tolerance.
#[derive(Clone, Copy)]
pub(super) struct Family {
    pub types: Types,
    /// Whether the other operands may have other types than the first.
    pub mixes_types: bool,
    /// Each choice has a shape for each operand.
    pub shapes: &'static [&'static [&'static [usize]]],
    /// Each choice has the values of the first operand, and those of the others.
    pub values: &'static [[Values; 2]],
    /// A float may be off by this many units in the last place, of itself or else of `scale`.
    pub ulps: f64,
    pub scale: f64,
    pub functions: &'static [Function],
}

pub(super) struct Function {
    /// The text of `call`.
    pub rust: &'static str,
    pub call: fn(&Arguments) -> gpu_hl::Result<Vec<AnyTensor>>,
    /// It may use the names in `oracle.py`.
    pub numpy: &'static str,
}

pub(super) struct Arguments {
    pub operands: Vec<AnyTensor>,
    /// One axis of the first operand, and some of them. They may count from the end.
    pub axis: i64,
    pub axes: Vec<i64>,
}

/// What an operand holds.
#[derive(Clone, Copy, Debug)]
pub(super) enum Values {
    /// Small numbers, some of them equal.
    Usual,
    /// The same, with a few infinities, NaNs and negative zeros.
    Special,
    /// Mostly those, and the least and the greatest values of the type.
    Extreme,
    /// Small numbers, of which no integer is zero.
    Nonzero,
    /// The whole numbers from 0 to 6.
    Natural,
}

/// The kinds of element, by NumPy's letters: `b`ool, signed `i`nteger, `u`nsigned integer, `f`loat
/// and `c`omplex.
#[derive(Clone, Copy)]
pub(super) struct Types(pub &'static str);

impl Types {
    /// NumPy has no `bf16`.
    pub(super) fn members(self) -> Vec<DType> {
        use DType::{
            Bool, ComplexF32, ComplexF64, F16, F32, F64, I8, I16, I32, I64, U8, U16, U32, U64,
        };
        let of_kind = |kind| match kind {
            'b' => vec![Bool],
            'i' => vec![I8, I16, I32, I64],
            'u' => vec![U8, U16, U32, U64],
            'f' => vec![F16, F32, F64],
            _ => vec![ComplexF32, ComplexF64],
        };
        self.0.chars().flat_map(of_kind).collect()
    }
}

impl Family {
    /// Functions of one tensor of any type, shape and values, which are exact.
    pub(super) const UNARY: Self = Self {
        types: Types("biufc"),
        mixes_types: false,
        shapes: &[
            &[&[]],
            &[&[0]],
            &[&[3, 0, 2]],
            &[&[1]],
            &[&[67]],
            &[&[4, 8]],
            &[&[5, 1, 7]],
            &[&[2, 3, 4, 3]],
        ],
        values: &[[Values::Usual; 2], [Values::Extreme; 2]],
        ulps: 0.0,
        scale: 0.0,
        functions: &[],
    };

    /// The same, for two or three tensors of any types, which broadcast.
    pub(super) const BROADCAST: Self = Self {
        mixes_types: true,
        shapes: &[
            &[&[], &[], &[]],
            &[&[2, 0], &[1], &[0]],
            &[&[67], &[67], &[]],
            &[&[], &[4, 8], &[8]],
            &[&[13, 1], &[12], &[13, 12]],
            &[&[3, 1, 5], &[2, 1, 4, 5], &[4, 1]],
        ],
        ..Self::UNARY
    };

    /// For a tensor that has at least one axis.
    pub(super) const ALONG_AXES: Self = Self {
        shapes: &[
            &[&[0]],
            &[&[3, 0, 2]],
            &[&[1]],
            &[&[67]],
            &[&[4, 40]],
            &[&[33, 3]],
            &[&[5, 1, 7]],
            &[&[2, 3, 4, 3]],
        ],
        ..Self::UNARY
    };

    pub(super) const fn of(self, kinds: &'static str) -> Self {
        Self {
            types: Types(kinds),
            ..self
        }
    }

    pub(super) const fn of_one_type(self) -> Self {
        Self {
            mixes_types: false,
            ..self
        }
    }

    pub(super) const fn shaped(self, shapes: &'static [&'static [&'static [usize]]]) -> Self {
        Self { shapes, ..self }
    }

    pub(super) const fn holding(self, values: &'static [[Values; 2]]) -> Self {
        Self { values, ..self }
    }

    pub(super) const fn within(self, ulps: f64, scale: f64) -> Self {
        Self {
            ulps,
            scale,
            ..self
        }
    }
}

/// What a function returns, as a list of tensors.
pub(super) trait Results {
    fn list(self) -> gpu_hl::Result<Vec<AnyTensor>>;
}

impl<T: DataType> Results for Tensor<T> {
    fn list(self) -> gpu_hl::Result<Vec<AnyTensor>> {
        Ok(vec![self.into_any()])
    }
}

impl<T: DataType, U: DataType> Results for (Tensor<T>, Tensor<U>) {
    fn list(self) -> gpu_hl::Result<Vec<AnyTensor>> {
        Ok(vec![self.0.into_any(), self.1.into_any()])
    }
}

impl<const N: usize> Results for [AnyTensor; N] {
    fn list(self) -> gpu_hl::Result<Vec<AnyTensor>> {
        Ok(self.into())
    }
}

impl<T: DataType> Results for gpu_hl::Result<Vec<Tensor<T>>> {
    fn list(self) -> gpu_hl::Result<Vec<AnyTensor>> {
        Ok(self?.into_iter().map(Tensor::into_any).collect())
    }
}

/// A list of families. It starts with the names that its calls have for the three operands, the
/// axis and the axes, and each family has lines of `call => "NumPy's expression";`.
macro_rules! families {
    ($names:tt $($family:expr => { $($call:expr => $numpy:literal;)* })*) => {
        &[$(Family { functions: &[$(function!($names $call, $numpy)),*], ..$family }),*]
    };
}

/// One line of [`families`].
macro_rules! function {
    ([$a:ident, $b:ident, $c:ident, $axis:ident, $axes:ident] $call:expr, $numpy:literal) => {
        $crate::groups::tensors::numpy::family::Function {
            rust: stringify!($call),
            numpy: $numpy,
            #[allow(unused_variables)]
            call: |arguments| {
                let [$a, $b, $c] = arguments.three();
                let $axis = arguments.axis;
                let $axes = &arguments.axes;
                $crate::groups::tensors::numpy::family::Results::list($call)
            },
        }
    };
}

pub(super) use {families, function};

impl Arguments {
    /// The last operand stands in for any that are missing.
    pub(super) fn three(&self) -> [&AnyTensor; 3] {
        [0, 1, 2].map(|position| &self.operands[position.min(self.operands.len() - 1)])
    }
}
