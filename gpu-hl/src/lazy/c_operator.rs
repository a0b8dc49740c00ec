//! Operators that are written as C expressions.

use std::any::TypeId;
use std::rc::Rc;
use std::sync::Arc;

use crate::ir::{Builder, Scalar, Value};
use crate::lang::fragment::{Code, Fragment};
use crate::lang::operator::{Function, emit};
use crate::lang::trace::{Node, TypeShape};
use crate::lang::{Data, Op, parameter_of_shape};
use crate::snippet::Binding;
use crate::snippet::Expression;
use crate::{DType, Number, Result};

/// What an operator [in C](Op::c) can give: a [`Number`], `usize` or `bool`.
#[diagnostic::on_unimplemented(
    message = "`{Self}` is neither a number nor a `bool`, so C has no such value"
)]
pub trait CValue: Data + sealed::Value {}

/// What an operator [in C](Op::c) can take: one [`CValue`], which it calls `a`, or a pair, `a` and
/// `b`.
#[diagnostic::on_unimplemented(
    message = "an operator in C takes a number or a pair of numbers, not `{Self}`"
)]
pub trait CArguments: Data + sealed::Arguments {}

impl<T: Data + sealed::Value> CValue for T {}
impl<T: Data + sealed::Arguments> CArguments for T {}

mod sealed {
    use super::{DType, Number};

    pub trait Value {
        const IN_C: DType;
    }

    impl<T: Number> Value for T {
        const IN_C: DType = T::DTYPE;
    }

    impl Value for usize {
        const IN_C: DType = DType::U64;
    }

    impl Value for bool {
        const IN_C: DType = DType::U8;
    }

    pub trait Arguments {
        const NAMED: &[(&str, DType)];
    }

    impl<A: Value> Arguments for A {
        const NAMED: &[(&str, DType)] = &[("a", A::IN_C)];
    }

    impl<A: Value, B: Value> Arguments for (A, B) {
        const NAMED: &[(&str, DType)] = &[("a", A::IN_C), ("b", B::IN_C)];
    }
}

impl<In: CArguments, Out: CValue> Op<'_, In, Out> {
    /// The operator that is this C expression of `a`, or of `a` and `b`. Its value is converted as
    /// by an assignment.
    ///
    /// It has the operators, functions and preprocessor of a [`Snippet`](crate::Snippet).
    ///
    /// ```
    /// use gpu_hl::prelude::*;
    ///
    /// let stream = Device::best()?.stream()?;
    /// let (x, y) = (stream.upload(&[1.0f32, 5.0])?, stream.upload(&[3.0f32, 2.0])?);
    /// let greater = stream.collect(zip(&x, &y).map(Op::<(f32, f32), f32>::c("fmaxf(a, b)")?))?;
    /// assert_eq!(stream.download(&greater)?, [3.0, 5.0]);
    /// # Ok::<(), gpu_hl::Error>(())
    /// ```
    ///
    /// # Errors
    /// [`Error::Snippet`](crate::Error::Snippet), which points at the cause, if the text is wrong
    /// for these types.
    pub fn c(expression: &str) -> Result<Self> {
        Self::c_with(expression, &[])
    }

    /// As [`c`](Self::c), with named numbers. They are passed at each launch, so a new value
    /// compiles nothing.
    ///
    /// # Errors
    /// Also [`Error::InvalidArgument`](crate::Error::InvalidArgument), for a name that is bad or
    /// used twice, or a value that is no number.
    pub fn c_with(expression: &str, scalars: &[(&str, Binding<'_>)]) -> Result<Self> {
        let prototype = Prototype {
            id: TypeId::of::<(In, Out)>(),
            arguments: In::NAMED,
            result: Out::IN_C,
            shape: Out::SHAPE,
        };
        prototype
            .fragment(expression, scalars)
            .map(Self::from_fragment)
    }
}

struct Prototype {
    id: TypeId,
    arguments: &'static [(&'static str, DType)],
    result: DType,
    /// The result's.
    shape: TypeShape,
}

impl Prototype {
    fn fragment<'a>(self, source: &str, scalars: &[(&str, Binding<'_>)]) -> Result<Fragment<'a>> {
        let Self {
            id,
            arguments,
            result,
            shape,
        } = self;
        let mut numbers = arguments.to_vec();
        let mut args = Vec::new();
        let mut parameters = Vec::new();
        for (name, binding) in scalars {
            let (dtype, parts) = binding.number(name)?;
            numbers.push((name, dtype));
            args.extend(parts.iter().map(|&part| part.into()));
            parameters.extend(
                parts
                    .iter()
                    .map(|part| (name.to_string(), TypeShape::Scalar(part.scalar()))),
            );
        }
        let is_condition = matches!(shape, TypeShape::Scalar(Scalar::Bool));
        let expression = Arc::new(Expression::new(source, &numbers, result, is_condition)?);
        let widths: Arc<[_]> = numbers
            .iter()
            .map(|(_, dtype)| dtype.layout().width() as usize)
            .collect();

        let declare = move |_: &str| -> Function {
            let scalars: Vec<_> = parameters
                .iter()
                .map(|(name, shape)| parameter_of_shape(name, *shape))
                .collect();
            let expression = expression.clone();
            let widths = widths.clone();
            Rc::new(move |input: Node| {
                emit(&[&[input], &scalars[..]].concat(), shape, |b, parts| {
                    let result = call(b, &expression, &widths, parts);
                    if is_condition {
                        vec![b.cast(result[0], Scalar::Bool)]
                    } else {
                        result
                    }
                })
            })
        };
        Ok(Fragment {
            code: Code::new((id, source, &numbers), declare),
            args,
        })
    }
}

/// `parts` are those of all the numbers, each of which has so many as `widths` says.
fn call(
    b: &mut Builder,
    expression: &Expression,
    widths: &[usize],
    mut parts: Vec<Value>,
) -> Vec<Value> {
    for part in &mut parts {
        if b.scalar(*part) == Scalar::Bool {
            *part = b.cast(*part, Scalar::U8);
        }
    }
    let mut rest = &parts[..];
    let numbers: Vec<_> = widths
        .iter()
        .filter_map(|&width| rest.split_off(..width))
        .collect();
    expression.emit(b, &numbers)
}
