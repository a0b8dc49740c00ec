//! The names from CUDA, C++ and the rarer parts of C's library. Some are as common as `norm` and
//! `y0`, so an operand may hide any of them.

use std::collections::BTreeMap;
use std::sync::LazyLock;

use super::Builtin;
use super::function::{Arguments, Atomic, Function, Intrinsic, Operation, Splitting};
use crate::c::literal::Literal;
use crate::c::types::Scalar::{self, C32, C64, F32, F64, I8, I16, I32, I64, U8, U16, U32, U64};
use crate::ir::{BinaryOp, MathFn, UnaryOp};
use crate::math::Special;

pub(super) static EXTENSIONS: LazyLock<BTreeMap<String, Builtin>> = LazyLock::new(|| {
    let mut table = Table::default();
    table.real_functions();
    table.splitting_functions();
    table.complex_functions();
    table.float_intrinsics();
    table.conversions();
    table.bit_intrinsics();
    table.atomics();
    table.types_and_syntax();
    table.refusals();
    table.0
});

#[derive(Default)]
struct Table(BTreeMap<String, Builtin>);

/// The suffixes of a function of `<math.h>`, and how each form takes its arguments.
const REAL_FORMS: [(&str, Arguments); 2] =
    [("", Arguments::Floating), ("f", Arguments::Fixed(F32))];

// The first three are never inlined, since they have hundreds of callers that each run once.
impl Table {
    #[inline(never)]
    fn add(&mut self, name: impl Into<String>, builtin: Builtin) {
        self.0.insert(name.into(), builtin);
    }

    #[inline(never)]
    fn function(&mut self, name: impl Into<String>, operation: Operation, arguments: Arguments) {
        self.add(name, Builtin::Function(Function::new(operation, arguments)));
    }

    /// A function whose arguments are converted to one type, and whose value to another.
    #[inline(never)]
    fn typed(
        &mut self,
        name: impl Into<String>,
        operation: Operation,
        arguments: Scalar,
        result: Scalar,
    ) {
        self.add(
            name,
            Builtin::Function(Function::new(operation, Arguments::Fixed(arguments)).giving(result)),
        );
    }

    fn real_functions(&mut self) {
        let functions = [
            ("erfinv", Operation::Special(Special::ErfInv)),
            ("erfcinv", Operation::Special(Special::ErfcInv)),
            ("erfcx", Operation::Special(Special::Erfcx)),
            ("normcdf", Operation::Special(Special::NormCdf)),
            ("normcdfinv", Operation::Special(Special::NormCdfInv)),
            ("sinpi", Operation::Special(Special::SinPi)),
            ("cospi", Operation::Special(Special::CosPi)),
            ("j0", Operation::Special(Special::J0)),
            ("j1", Operation::Special(Special::J1)),
            ("y0", Operation::Special(Special::Y0)),
            ("y1", Operation::Special(Special::Y1)),
            ("cyl_bessel_i0", Operation::Special(Special::I0)),
            ("cyl_bessel_i1", Operation::Special(Special::I1)),
            ("rcbrt", Operation::ReciprocalCbrt),
            ("rhypot", Operation::ReciprocalLength(2)),
            ("norm3d", Operation::Length(3)),
            ("rnorm3d", Operation::ReciprocalLength(3)),
            ("norm4d", Operation::Length(4)),
            ("rnorm4d", Operation::ReciprocalLength(4)),
        ];
        for (name, operation) in functions {
            for (suffix, arguments) in REAL_FORMS {
                self.function(format!("{name}{suffix}"), operation, arguments);
            }
        }
        self.function("std::min", Operation::Lesser, Arguments::Usual);
        self.function("std::max", Operation::Greater, Arguments::Usual);
        for (prefix, scalar) in [("u", U32), ("ll", I64), ("ull", U64)] {
            self.typed(
                format!("{prefix}min"),
                Operation::Binary(BinaryOp::Min),
                scalar,
                scalar,
            );
            self.typed(
                format!("{prefix}max"),
                Operation::Binary(BinaryOp::Max),
                scalar,
                scalar,
            );
        }
    }

    fn splitting_functions(&mut self) {
        let mut add =
            |name: String, arguments, returned: Option<Operation>, written: &[Operation]| {
                let function = |operation| Function::new(operation, arguments);
                let written = [0, 1].map(|position| written.get(position).copied().map(function));
                self.add(
                    name,
                    Builtin::Splitting(Splitting {
                        returned: returned.map(function),
                        written,
                    }),
                );
            };
        let sine_and_cosine = [MathFn::Sin, MathFn::Cos];
        for (suffix, arguments) in REAL_FORMS {
            add(
                format!("sincos{suffix}"),
                arguments,
                None,
                &sine_and_cosine.map(Operation::Math),
            );
            add(
                format!("sincospi{suffix}"),
                arguments,
                None,
                &[Special::SinPi, Special::CosPi].map(Operation::Special),
            );
            add(
                format!("frexp{suffix}"),
                arguments,
                Some(Operation::Mantissa),
                &[Operation::Exponent],
            );
            add(
                format!("modf{suffix}"),
                arguments,
                Some(Operation::Fraction),
                &[Operation::Unary(UnaryOp::Trunc)],
            );
        }
        let fast = sine_and_cosine.map(|function| Operation::Intrinsic(Intrinsic::Fast(function)));
        add("__sincosf".into(), Arguments::Fixed(F32), None, &fast);
    }

    fn complex_functions(&mut self) {
        use MathFn::*;
        let elementary = [
            Tan, Asin, Acos, Atan, Sinh, Cosh, Tanh, Asinh, Acosh, Atanh, Log10,
        ];
        let elementary = elementary.map(|function| (function.c_name(), Operation::Math(function)));
        for (name, operation) in elementary
            .into_iter()
            .chain([("proj", Operation::Projection)])
        {
            self.function(format!("c{name}"), operation, Arguments::Complex);
            self.function(format!("c{name}f"), operation, Arguments::Fixed(C32));
        }

        self.function("real", Operation::RealPart, Arguments::Complex);
        self.function("imag", Operation::ImaginaryPart, Arguments::Complex);
        self.function("arg", Operation::Phase, Arguments::Complex);
        self.function("norm", Operation::Norm, Arguments::Complex);
        self.function("proj", Operation::Projection, Arguments::Complex);
        self.function("polar", Operation::Polar, Arguments::Floating);

        let of_cu_complex = [
            ("cuCreal", Operation::RealPart),
            ("cuCimag", Operation::ImaginaryPart),
            ("cuConj", Operation::Conjugate),
            ("cuCabs", Operation::Unary(UnaryOp::Abs)),
            ("cuCadd", Operation::Binary(BinaryOp::Add)),
            ("cuCsub", Operation::Binary(BinaryOp::Sub)),
            ("cuCmul", Operation::Binary(BinaryOp::Mul)),
            ("cuCdiv", Operation::Binary(BinaryOp::Div)),
        ];
        for (name, operation) in of_cu_complex {
            self.function(name, operation, Arguments::Fixed(C64));
            self.function(format!("{name}f"), operation, Arguments::Fixed(C32));
        }
        for (name, scalar) in [
            ("cuComplex", C32),
            ("cuFloatComplex", C32),
            ("cuDoubleComplex", C64),
        ] {
            self.add(name, Builtin::Type(scalar));
            self.function(
                format!("make_{name}"),
                Operation::MakeComplex,
                Arguments::Fixed(scalar.real()),
            );
        }
    }

    fn float_intrinsics(&mut self) {
        use MathFn::*;
        for function in [Exp, Exp10, Ln, Log2, Log10, Sin, Cos, Tan, Tanh, Pow] {
            self.typed(
                format!("__{}f", function.c_name()),
                Operation::Intrinsic(Intrinsic::Fast(function)),
                F32,
                F32,
            );
        }
        self.typed(
            "__fdividef",
            Operation::Intrinsic(Intrinsic::FastDivide),
            F32,
            F32,
        );
        self.typed("fdividef", Operation::Binary(BinaryOp::Div), F32, F32);
        self.typed(
            "__saturatef",
            Operation::Intrinsic(Intrinsic::Saturate),
            F32,
            F32,
        );

        let arithmetic = [
            ("__fadd", "__dadd", Operation::Binary(BinaryOp::Add)),
            ("__fsub", "__dsub", Operation::Binary(BinaryOp::Sub)),
            ("__fmul", "__dmul", Operation::Binary(BinaryOp::Mul)),
            ("__fdiv", "__ddiv", Operation::Binary(BinaryOp::Div)),
            (
                "__frcp",
                "__drcp",
                Operation::Intrinsic(Intrinsic::Reciprocal),
            ),
            ("__fsqrt", "__dsqrt", Operation::Unary(UnaryOp::Sqrt)),
            ("__fmaf", "__fma", Operation::Math(MulAdd)),
        ];
        for (single, double, operation) in arithmetic {
            self.rounding_to_nearest(single, operation, F32, F32);
            self.rounding_to_nearest(double, operation, F64, F64);
        }
    }

    /// Adds the form of `stem` that ends in `_rn`, and refuses those that round otherwise.
    fn rounding_to_nearest(
        &mut self,
        stem: &str,
        operation: Operation,
        arguments: Scalar,
        result: Scalar,
    ) {
        self.typed(format!("{stem}_rn"), operation, arguments, result);
        for mode in ["rz", "ru", "rd"] {
            self.add(
                format!("{stem}_{mode}"),
                Builtin::Refused("a float is only rounded to the nearest, as by `_rn`"),
            );
        }
    }

    fn conversions(&mut self) {
        let identity = Operation::Intrinsic(Intrinsic::Identity);
        let modes = [
            ("rn", UnaryOp::RoundTiesEven),
            ("rz", UnaryOp::Trunc),
            ("ru", UnaryOp::Ceil),
            ("rd", UnaryOp::Floor),
        ];
        for (float_name, float) in [("float", F32), ("double", F64)] {
            for (integer_name, integer) in [("int", I32), ("uint", U32), ("ll", I64), ("ull", U64)]
            {
                self.rounding_to_nearest(
                    &format!("__{integer_name}2{float_name}"),
                    identity,
                    integer,
                    float,
                );
                for (mode, op) in modes {
                    self.typed(
                        format!("__{float_name}2{integer_name}_{mode}"),
                        Operation::Unary(op),
                        float,
                        integer,
                    );
                }
            }
        }
        self.rounding_to_nearest("__double2float", identity, F64, F32);
        self.rounding_to_nearest(
            "__float2half",
            Operation::Intrinsic(Intrinsic::RoundToHalf),
            F32,
            F32,
        );
        self.typed(
            "__float2half",
            Operation::Intrinsic(Intrinsic::RoundToHalf),
            F32,
            F32,
        );
        self.typed("__half2float", identity, F32, F32);

        let bit_cast = Operation::Intrinsic(Intrinsic::BitCast);
        let pairs = [
            ("float", F32, "int", I32),
            ("float", F32, "uint", U32),
            ("double", F64, "longlong", I64),
        ];
        for (float_name, float, integer_name, integer) in pairs {
            self.typed(
                format!("__{float_name}_as_{integer_name}"),
                bit_cast,
                float,
                integer,
            );
            self.typed(
                format!("__{integer_name}_as_{float_name}"),
                bit_cast,
                integer,
                float,
            );
        }
        self.typed(
            "__double2hiint",
            Operation::Intrinsic(Intrinsic::HighWord),
            F64,
            I32,
        );
        self.typed(
            "__double2loint",
            Operation::Intrinsic(Intrinsic::LowWord),
            F64,
            I32,
        );
        self.typed(
            "__hiloint2double",
            Operation::Intrinsic(Intrinsic::JoinWords),
            U32,
            F64,
        );
    }

    fn bit_intrinsics(&mut self) {
        for (suffix, word) in [("", U32), ("ll", U64)] {
            self.typed(
                format!("__popc{suffix}"),
                Operation::Unary(UnaryOp::CountOnes),
                word,
                I32,
            );
            self.typed(
                format!("__clz{suffix}"),
                Operation::Unary(UnaryOp::LeadingZeros),
                word,
                I32,
            );
            self.typed(
                format!("__ffs{suffix}"),
                Operation::Intrinsic(Intrinsic::FindFirstSet),
                word,
                I32,
            );
            self.typed(
                format!("__brev{suffix}"),
                Operation::Unary(UnaryOp::ReverseBits),
                word,
                word,
            );
        }
        for (prefix, word, long) in [("__", I32, I64), ("__u", U32, U64)] {
            self.typed(
                format!("{prefix}mulhi"),
                Operation::Binary(BinaryOp::MulHigh),
                word,
                word,
            );
            self.typed(
                format!("{prefix}mul64hi"),
                Operation::Binary(BinaryOp::MulHigh),
                long,
                long,
            );
            self.typed(
                format!("{prefix}mul24"),
                Operation::Intrinsic(Intrinsic::Multiply24),
                word,
                word,
            );
            self.typed(
                format!("{prefix}sad"),
                Operation::Intrinsic(Intrinsic::AbsoluteDifferenceSum),
                word,
                U32,
            );
        }
        self.typed(
            "__byte_perm",
            Operation::Intrinsic(Intrinsic::PermuteBytes),
            U32,
            U32,
        );
        self.typed(
            "__funnelshift_l",
            Operation::Intrinsic(Intrinsic::FunnelLeft),
            U32,
            U32,
        );
        self.typed(
            "__funnelshift_r",
            Operation::Intrinsic(Intrinsic::FunnelRight),
            U32,
            U32,
        );
    }

    fn atomics(&mut self) {
        let atomics = [
            ("atomicAdd", Atomic::Add),
            ("atomicSub", Atomic::Sub),
            ("atomicExch", Atomic::Exchange),
            ("atomicCAS", Atomic::CompareExchange),
            ("atomicMin", Atomic::Min),
            ("atomicMax", Atomic::Max),
            ("atomicAnd", Atomic::And),
            ("atomicOr", Atomic::Or),
            ("atomicXor", Atomic::Xor),
            ("atomicInc", Atomic::Increment),
            ("atomicDec", Atomic::Decrement),
        ];
        for (name, atomic) in atomics {
            self.add(name, Builtin::Atomic(atomic));
        }
    }

    fn types_and_syntax(&mut self) {
        let elements = [
            ("char", I8),
            ("uchar", U8),
            ("short", I16),
            ("ushort", U16),
            ("int", I32),
            ("uint", U32),
            ("long", I64),
            ("ulong", U64),
            ("longlong", I64),
            ("ulonglong", U64),
            ("float", F32),
            ("double", F64),
        ];
        for (element, scalar) in elements {
            for count in 1..=4 {
                self.add(format!("{element}{count}"), Builtin::Vector(scalar, count));
                self.add(
                    format!("make_{element}{count}"),
                    Builtin::MakeVector(scalar, count),
                );
            }
        }
        self.add("decltype", Builtin::TypeOf);
        self.add("static_cast", Builtin::StaticCast);
        self.add("numeric_limits", Builtin::NumericLimits);
        self.add("using", Builtin::Using);
        self.add("__ldg", Builtin::Load);

        for (name, value) in [
            ("PI", std::f64::consts::PI),
            ("INF", f64::INFINITY),
            ("NAN", f64::NAN),
        ] {
            self.add(
                format!("CUDART_{name}"),
                Builtin::Constant(Literal::Float(value, F64)),
            );
            self.add(
                format!("CUDART_{name}_F"),
                Builtin::Constant(Literal::Float(f64::from(value as f32), F32)),
            );
        }
    }

    fn refusals(&mut self) {
        let refusals = [
            (
                "threadIdx blockIdx blockDim gridDim warpSize",
                "a snippet computes the element `idx` of `N`",
            ),
            (
                "__syncthreads __syncwarp __threadfence __shfl_sync __shfl_up_sync __shfl_down_sync __shfl_xor_sync \
                 __ballot_sync __any_sync __all_sync __activemask",
                "a snippet computes one element by itself",
            ),
            (
                "template typename",
                "name an element's type with `decltype`, or use a macro",
            ),
            ("class", "use a `struct` and functions"),
            ("namespace", "declare its contents at the top level"),
            ("new delete malloc free", "a snippet has no heap"),
            ("try throw", "a snippet has no exceptions"),
            (
                "reinterpret_cast memcpy",
                "see `__float_as_int` and its kin",
            ),
            ("const_cast dynamic_cast", "use `static_cast`"),
            (
                "NULL nullptr",
                "every address is that of a variable or an element",
            ),
            ("__constant__", "write `const`"),
            (
                "half __half half2 __half2 float16 __nv_bfloat16",
                "a 16-bit float is read as a `float`",
            ),
            ("printf", "a snippet has no strings"),
            ("nan nanf", "write `NAN`"),
            ("remquo remquof", "see `remainder`"),
            (
                "jn jnf yn ynf",
                "there are Bessel functions of orders 0 and 1 only",
            ),
            (
                "curandState curand_init curand curand_uniform curand_normal",
                "pass random numbers as an input",
            ),
        ];
        for (names, advice) in refusals {
            names
                .split(' ')
                .for_each(|name| self.add(name, Builtin::Refused(advice)));
        }
    }
}
