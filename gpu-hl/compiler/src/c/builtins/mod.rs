//! The names that every snippet has: types, constants, functions, and CudaMat's own.

mod extensions;
mod function;

use std::collections::BTreeMap;
use std::f64::consts;
use std::sync::LazyLock;

use self::extensions::EXTENSIONS;
use self::function::Arguments;
pub(super) use self::function::{Atomic, Function, Intrinsic, Operation, Splitting};
use super::literal::Literal;
use super::namespaces;
use super::types::Scalar;
use crate::ir::{BinaryOp, MathFn, UnaryOp};

/// `idx`, and CudaMat's names for it in each input.
pub(super) const INDEX_NAMES: [&str; 3] = ["idx", "idxA", "idxB"];
pub(super) const COUNT_NAME: &str = "N";

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Builtin {
    Type(Scalar),
    Constant(Literal),
    Function(Function),
    Splitting(Splitting),
    Atomic(Atomic),
    /// A vector type of CUDA's, with the number of its members.
    Vector(Scalar, usize),
    /// `make_float2` and its kin.
    MakeVector(Scalar, usize),
    /// `decltype`.
    TypeOf,
    StaticCast,
    NumericLimits,
    Using,
    /// `__ldg`.
    Load,
    /// Something that snippets leave out, with the reason or what to write instead.
    Refused(&'static str),
    /// `sSize`.
    Shape,
    /// `CoordsNDFromIdx`.
    Coordinates,
    /// `IdxNDFromCoords`.
    LinearIndex,
    /// `tex1D` and its kin, with the number of axes.
    Sample(usize),
}

/// The functions of `<math.h>` that are no [`MathFn`]. Each also has a form that ends in `f`.
const REAL_FUNCTIONS: &[(&str, Operation)] = &[
    ("fabs", Operation::Unary(UnaryOp::Abs)),
    ("sqrt", Operation::Unary(UnaryOp::Sqrt)),
    ("floor", Operation::Unary(UnaryOp::Floor)),
    ("ceil", Operation::Unary(UnaryOp::Ceil)),
    ("trunc", Operation::Unary(UnaryOp::Trunc)),
    ("round", Operation::Unary(UnaryOp::Round)),
    ("rint", Operation::Unary(UnaryOp::RoundTiesEven)),
    ("nearbyint", Operation::Unary(UnaryOp::RoundTiesEven)),
    ("lround", Operation::RoundToLong(UnaryOp::Round)),
    ("llround", Operation::RoundToLong(UnaryOp::Round)),
    ("lrint", Operation::RoundToLong(UnaryOp::RoundTiesEven)),
    ("llrint", Operation::RoundToLong(UnaryOp::RoundTiesEven)),
    ("fmod", Operation::Binary(BinaryOp::Rem)),
    ("fmin", Operation::Binary(BinaryOp::Min)),
    ("fmax", Operation::Binary(BinaryOp::Max)),
    ("copysign", Operation::Binary(BinaryOp::CopySign)),
    ("fdim", Operation::PositiveDifference),
    ("ldexp", Operation::Ldexp),
    ("scalbn", Operation::Ldexp),
    ("ilogb", Operation::Ilogb),
    ("isless", Operation::Compare([true, false, false, false])),
    (
        "islessequal",
        Operation::Compare([true, true, false, false]),
    ),
    ("isgreater", Operation::Compare([false, false, true, false])),
    (
        "isgreaterequal",
        Operation::Compare([false, true, true, false]),
    ),
    (
        "islessgreater",
        Operation::Compare([true, false, true, false]),
    ),
    (
        "isunordered",
        Operation::Compare([false, false, false, true]),
    ),
    ("fpclassify", Operation::Classify),
    ("isnan", Operation::IsNan),
    ("isinf", Operation::IsInfinite),
    ("isfinite", Operation::IsFinite),
    ("isnormal", Operation::IsNormal),
    ("signbit", Operation::SignBit),
];

/// The common functions of `<complex.h>`. Each also has a form that ends in `f`.
const COMPLEX_FUNCTIONS: &[(&str, Operation)] = &[
    ("cabs", Operation::Unary(UnaryOp::Abs)),
    ("csqrt", Operation::Unary(UnaryOp::Sqrt)),
    ("cexp", Operation::Math(MathFn::Exp)),
    ("clog", Operation::Math(MathFn::Ln)),
    ("cpow", Operation::Math(MathFn::Pow)),
    ("csin", Operation::Math(MathFn::Sin)),
    ("ccos", Operation::Math(MathFn::Cos)),
    ("creal", Operation::RealPart),
    ("cimag", Operation::ImaginaryPart),
    ("conj", Operation::Conjugate),
    ("carg", Operation::Phase),
];

const OTHER_FUNCTIONS: &[(&str, Operation, Arguments)] = &[
    ("min", Operation::Binary(BinaryOp::Min), Arguments::Usual),
    ("max", Operation::Binary(BinaryOp::Max), Arguments::Usual),
    ("abs", Operation::Unary(UnaryOp::Abs), Arguments::Usual),
    (
        "labs",
        Operation::Unary(UnaryOp::Abs),
        Arguments::Fixed(Scalar::I64),
    ),
    (
        "llabs",
        Operation::Unary(UnaryOp::Abs),
        Arguments::Fixed(Scalar::I64),
    ),
    (
        "CMPLX",
        Operation::MakeComplex,
        Arguments::Fixed(Scalar::F64),
    ),
    (
        "CMPLXF",
        Operation::MakeComplex,
        Arguments::Fixed(Scalar::F32),
    ),
];

/// Each integer type, its names, and the prefixes of its limits.
const INTEGERS: &[(Scalar, &[&str], &[&str])] = &[
    (
        Scalar::I8,
        &["int8_t", "int_least8_t", "int_fast8_t"],
        &["INT8", "CHAR", "SCHAR"],
    ),
    (
        Scalar::U8,
        &["uint8_t", "uint_least8_t", "uint_fast8_t", "uchar"],
        &["UINT8", "UCHAR"],
    ),
    (
        Scalar::I16,
        &["int16_t", "int_least16_t"],
        &["INT16", "SHRT"],
    ),
    (
        Scalar::U16,
        &["uint16_t", "uint_least16_t", "ushort"],
        &["UINT16", "USHRT"],
    ),
    (
        Scalar::I32,
        &["int32_t", "int_least32_t"],
        &["INT32", "INT"],
    ),
    (
        Scalar::U32,
        &["uint32_t", "uint_least32_t", "uint"],
        &["UINT32", "UINT"],
    ),
    (
        Scalar::I64,
        &[
            "int64_t",
            "int_least64_t",
            "int_fast16_t",
            "int_fast32_t",
            "int_fast64_t",
        ],
        &["INT64", "LONG", "LLONG"],
    ),
    (
        Scalar::U64,
        &[
            "uint64_t",
            "uint_least64_t",
            "uint_fast16_t",
            "uint_fast32_t",
            "uint_fast64_t",
        ],
        &["UINT64", "ULONG", "ULLONG"],
    ),
    (
        Scalar::I64,
        &["intmax_t", "intptr_t", "ptrdiff_t", "ssize_t"],
        &["INTMAX", "INTPTR", "PTRDIFF"],
    ),
    (
        Scalar::U64,
        &["uintmax_t", "uintptr_t", "size_t", "ulong"],
        &["UINTMAX", "UINTPTR", "SIZE"],
    ),
];

/// The `double` constants of `<math.h>`. With `f` (glibc) or `_F` (OpenCL C) after its name, each
/// is a `float`.
const MATH_CONSTANTS: &[(&str, f64)] = &[
    ("M_E", consts::E),
    ("M_LOG2E", consts::LOG2_E),
    ("M_LOG10E", consts::LOG10_E),
    ("M_LN2", consts::LN_2),
    ("M_LN10", consts::LN_10),
    ("M_PI", consts::PI),
    ("M_PI_2", consts::FRAC_PI_2),
    ("M_PI_4", consts::FRAC_PI_4),
    ("M_1_PI", consts::FRAC_1_PI),
    ("M_2_PI", consts::FRAC_2_PI),
    ("M_2_SQRTPI", consts::FRAC_2_SQRT_PI),
    ("M_SQRT2", consts::SQRT_2),
    ("M_SQRT1_2", consts::FRAC_1_SQRT_2),
];

const OTHER_CONSTANTS: &[(&str, Literal)] = &[
    ("true", Literal::Integer(1, Scalar::I32)),
    ("false", Literal::Integer(0, Scalar::I32)),
    ("CHAR_BIT", Literal::Integer(8, Scalar::I32)),
    ("FP_NAN", Literal::Integer(0, Scalar::I32)),
    ("FP_INFINITE", Literal::Integer(1, Scalar::I32)),
    ("FP_ZERO", Literal::Integer(2, Scalar::I32)),
    ("FP_SUBNORMAL", Literal::Integer(3, Scalar::I32)),
    ("FP_NORMAL", Literal::Integer(4, Scalar::I32)),
    ("I", Literal::ImaginaryUnit),
    ("NAN", Literal::Float(f64::NAN, Scalar::F32)),
    ("INFINITY", Literal::Float(f64::INFINITY, Scalar::F32)),
    ("HUGE_VALF", Literal::Float(f64::INFINITY, Scalar::F32)),
    ("HUGE_VAL", Literal::Float(f64::INFINITY, Scalar::F64)),
    ("FLT_MAX", Literal::Float(f32::MAX as f64, Scalar::F32)),
    (
        "FLT_MIN",
        Literal::Float(f32::MIN_POSITIVE as f64, Scalar::F32),
    ),
    (
        "FLT_EPSILON",
        Literal::Float(f32::EPSILON as f64, Scalar::F32),
    ),
    ("DBL_MAX", Literal::Float(f64::MAX, Scalar::F64)),
    ("DBL_MIN", Literal::Float(f64::MIN_POSITIVE, Scalar::F64)),
    ("DBL_EPSILON", Literal::Float(f64::EPSILON, Scalar::F64)),
];

/// Ordered, so that the name suggested for a slip is always the same.
static BUILTINS: LazyLock<BTreeMap<String, Builtin>> = LazyLock::new(|| {
    let mut table = BTreeMap::new();
    let mut add = |name: &str, suffix: &str, builtin| {
        table.insert(format!("{name}{suffix}"), builtin);
    };
    let function = |operation, arguments| Builtin::Function(Function::new(operation, arguments));

    let math = MathFn::ALL
        .iter()
        .map(|&math| (math.c_name(), Operation::Math(math)));
    for (name, operation) in math.chain(REAL_FUNCTIONS.iter().copied()) {
        add(name, "", function(operation, Arguments::Floating));
        add(
            name,
            "f",
            function(operation, Arguments::Fixed(Scalar::F32)),
        );
    }
    for &(name, operation) in COMPLEX_FUNCTIONS {
        add(name, "", function(operation, Arguments::Complex));
        add(
            name,
            "f",
            function(operation, Arguments::Fixed(Scalar::C32)),
        );
    }
    for &(name, operation, arguments) in OTHER_FUNCTIONS {
        add(name, "", function(operation, arguments));
    }

    for &(scalar, names, prefixes) in INTEGERS {
        names
            .iter()
            .for_each(|name| add(name, "", Builtin::Type(scalar)));
        let (least, greatest) = scalar.in_ir().bounds();
        // As a cast, `UINT64_C(1)` has the macro's value and type.
        add(prefixes[0], "_C", Builtin::Type(scalar.promoted()));
        let sized = names
            .iter()
            .filter(|name| name.contains("_least") || name.contains("_fast"));
        let sized: Vec<_> = sized
            .map(|name| name.trim_end_matches("_t").to_uppercase())
            .collect();
        for prefix in prefixes
            .iter()
            .copied()
            .chain(sized.iter().map(String::as_str))
        {
            add(
                prefix,
                "_MAX",
                Builtin::Constant(Literal::Integer(greatest, scalar.promoted())),
            );
            if scalar.is_signed() {
                add(
                    prefix,
                    "_MIN",
                    Builtin::Constant(Literal::Integer(least, scalar.promoted())),
                );
            }
        }
    }
    add("float_t", "", Builtin::Type(Scalar::F32));
    add("double_t", "", Builtin::Type(Scalar::F64));
    for &(name, value) in MATH_CONSTANTS {
        add(
            name,
            "",
            Builtin::Constant(Literal::Float(value, Scalar::F64)),
        );
        for suffix in ["f", "_F"] {
            add(
                name,
                suffix,
                Builtin::Constant(Literal::Float(f64::from(value as f32), Scalar::F32)),
            );
        }
    }
    for &(name, literal) in OTHER_CONSTANTS {
        add(name, "", Builtin::Constant(literal));
    }

    (1..=3).for_each(|axes| add("tex", &format!("{axes}D"), Builtin::Sample(axes)));
    add("sSize", "", Builtin::Shape);
    add("CoordsNDFromIdx", "", Builtin::Coordinates);
    add("IdxNDFromCoords", "", Builtin::LinearIndex);
    table
});

pub(super) fn find(name: &str) -> Option<Builtin> {
    let lookup = |name| BUILTINS.get(name).or_else(|| EXTENSIONS.get(name));
    lookup(name)
        .or_else(|| lookup(name.strip_prefix(namespaces::PREFIX)?))
        .copied()
}

/// Whether no operand may have this name.
pub(super) fn is_reserved(name: &str) -> bool {
    BUILTINS.contains_key(name) || INDEX_NAMES.contains(&name) || name == COUNT_NAME
}

/// Those that a snippet can use.
pub(super) fn names<'a>() -> impl Iterator<Item = &'a str> {
    let usable = BUILTINS
        .iter()
        .chain(&*EXTENSIONS)
        .filter(|(_, builtin)| !matches!(builtin, Builtin::Refused(_)));
    usable.map(|(name, _)| name.as_str())
}
