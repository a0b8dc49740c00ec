//! An expression as a kernel computes it and as Rust does.

use gpu_hl::ir::MathFn;
use gpu_hl::lang::Val;

use super::word::Word;
use crate::groups::ir::kit::scramble;

/// `x`, `y`, `z`, and a divisor `d` that is `y` unless that is the integer 0.
pub(super) type Operands = [u64; 4];

pub(super) struct Operation {
    pub text: &'static str,
    pub build: Box<dyn Fn([Val<u64>; 4]) -> Val<u64>>,
    /// What is wrong with this result.
    pub judge: Box<dyn Fn(Operands, u64) -> Option<String>>,
}

impl Operation {
    /// The result must be exact, or within the error of the function `near`.
    pub(super) fn new<T: Word, R: Word>(
        text: &'static str,
        near: Option<MathFn>,
        build: fn([Val<T>; 4]) -> Val<R>,
        expect: fn([T; 4]) -> R,
    ) -> Self {
        let judge = move |operands: Operands, found| {
            let ([x, y, z, d], found_value) = (operands.map(T::from_word), R::from_word(found));
            let expected = expect([x, y, z, d]);
            // A word that does not come back the same was not wrapped to its type's width.
            let is_right = found_value.agrees(expected, near) && found_value.to_word() == found;
            (!is_right).then(|| {
                format!("of {x:?}, {y:?}, {z:?} is {found_value:?} ({found:#x}), not {expected:?}")
            })
        };
        Self {
            text,
            build: Box::new(move |words| R::pack(build(words.map(T::unpack)))),
            judge: Box::new(judge),
        }
    }
}

/// Lists operations on `$type`. Each is an expression for both sides, or the kernel's `=>` Rust's.
///
/// With `via`, Rust's side has its operands put through the first function and its result through
/// the second.
macro_rules! operations {
    ($type:ty, $operands:tt: $($rest:tt)*) => {
        operations!($type, $operands via (std::convert::identity, std::convert::identity): $($rest)*)
    };
    ($type:ty, $operands:tt via ($widen:expr, $narrow:expr): $($(@$near:ident)? $kernel:expr $(=> $rust:expr)?;)*) => {[$(
        Operation::new::<$type, _>(
            stringify!($kernel),
            operations!(@first $(Some(gpu_hl::ir::MathFn::$near),)? None),
            #[allow(unused_variables)]
            |$operands| gpu_hl::lang::code!($kernel),
            #[allow(unused_variables)]
            |operands| {
                let $operands = operands.map($widen);
                $narrow(operations!(@first $($rust,)? $kernel))
            },
        ),
    )*]};
    (@first $first:expr $(, $other:expr)?) => { $first };
}
pub(super) use operations;

/// What every real number has. `$plain` gives an operand as a type of Rust's own, and `$exact` as
/// an `f64` to round.
macro_rules! comparisons_and_casts {
    ($type:ty, $plain:expr, $exact:expr) => {
        comparisons_and_casts!($type, $plain, $exact, i8 u8 i16 u16 i32 u32 i64 u64 isize usize f32 f64)
    };
    ($type:ty, $plain:expr, $exact:expr, $($to:ident)*) => {
        operations! { $type, [x, y, z, d]:
            x == y; x != y; x < y; x <= y; x > y; x >= y;
            select(x < y, x, z) => if x < y { x } else { z };
            $(x as $to => $plain(x) as $to;)*
            x as f16 => super::word::nearest::<f16>($exact(x));
            x as bf16 => super::word::nearest::<bf16>($exact(x));
        }
    };
}
pub(super) use comparisons_and_casts;

/// A type, its operations, and the values to try.
pub(super) struct Subject {
    pub name: &'static str,
    pub operations: Vec<Operation>,
    pub edges: Vec<u64>,
    pub random: fn(u64) -> u64,
    /// Whether it is an integer, whose operations on constants give constants.
    pub folds: bool,
}

impl Subject {
    pub(super) fn edge_rows(&self) -> impl Iterator<Item = Operands> {
        let pairs = self
            .edges
            .iter()
            .flat_map(|&x| self.edges.iter().map(move |&y| (x, y)));
        pairs.zip(0..).map(|((x, y), n)| {
            self.row([x, y, self.edges[scramble(n) as usize % self.edges.len()]])
        })
    }

    pub(super) fn random_rows(&self, count: u64) -> impl Iterator<Item = Operands> {
        (0..count).map(|n| self.row([0, 1, 2].map(|i| (self.random)(scramble(3 * n + i)))))
    }

    fn row(&self, [x, y, z]: [u64; 3]) -> Operands {
        [x, y, z, if self.folds { y.max(1) } else { y }]
    }
}
