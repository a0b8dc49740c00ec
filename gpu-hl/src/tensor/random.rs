//! Tensors of random numbers.
//!
//! One block of the generator gives a run of neighbouring elements. So a draw is a function of the
//! blocks' positions, whose runs are laid end to end and cut to the shape. It fuses like any other.

use std::fmt;
use std::ops::{Bound, RangeBounds};
use std::sync::Arc;

use super::arguments::to_extents;
use super::element::{Class, widened};
use super::graph::{ForeignFunction, Graph, Untyped, check_shape};
use super::operand::{HostScalar, Input};
use super::{
    DataType, Integral, Known, Operand, RealFloating, Site, Tensor, Unknown, Whole, Wholes,
};
use crate::generator::Function;
use crate::ir::{BinaryOp, UnaryOp};
use crate::lang::{Data, Op, op};
use crate::random::{self, MAX_POISSON_MEAN};
use crate::{DType, Result, Stream, bf16, f16};

/// A source of random tensors on one stream.
///
/// Each call is a *draw*, and the first has the number 0. An element depends only on the seed, the
/// draw's number and the element's position row by row. So a program gives the same numbers however
/// it is fused, and a clone repeats the draws of its original. Kernels get those numbers from
/// [`random`].
///
/// ```
/// use gpu_hl::prelude::*;
/// use gpu_hl::tensor::Random;
///
/// let stream = Device::best()?.stream()?;
/// let mut random = Random::new(&stream, 42);
/// let x = random.uniform::<f32>([10_000]);
/// let y = random.uniform::<f32>([10_000]);
/// let hits = (&x * &x + &y * &y).lt(1.0).sum(..).item()?;
/// assert!((7_700..8_000).contains(&hits));
///
/// let dice = random.integers(1..=6u8, [2, 5]);
/// assert!(dice.to_vec()?.iter().all(|face| (1..=6).contains(face)));
/// # Ok::<(), gpu_hl::Error>(())
/// ```
#[derive(Clone)]
#[doc(alias = "default_rng", alias = "Generator", alias = "rand")]
pub struct Random {
    graph: Arc<Graph>,
    /// An error if the stream takes no tensors. Every draw carries it.
    admission: Result<()>,
    seed: u64,
    draws: u64,
}

impl Random {
    /// A source whose numbers are fixed by `seed`.
    #[track_caller]
    pub fn new(stream: &Stream, seed: u64) -> Self {
        let (graph, admission) = super::graph_for(stream, Site::here("Random::new"));
        Self {
            graph,
            admission,
            seed,
            draws: 0,
        }
    }

    /// Numbers from 0 up to 1, without 1. They are the same on every device.
    #[track_caller]
    #[doc(alias = "random")]
    pub fn uniform<T: RealFloating + Known>(&mut self, shape: impl Wholes) -> Tensor<T> {
        self.draw(Site::here("uniform"), &shape.numbers(), |draw| {
            draw.uniform(T::DATA_TYPE)
        })
    }

    /// Normal numbers with a mean of 0 and a variance of 1. Their last bits may differ between
    /// devices.
    #[track_caller]
    #[doc(alias = "randn", alias = "standard_normal")]
    pub fn normal<T: RealFloating + Known>(&mut self, shape: impl Wholes) -> Tensor<T> {
        self.draw(Site::here("normal"), &shape.numbers(), |draw| {
            draw.normal(T::DATA_TYPE)
        })
    }

    /// Integers of `range`, such as `0..10`, `1..=6` or `..`, which are all equally likely. They
    /// are the same on every device. An empty range is an error.
    #[track_caller]
    #[doc(alias = "randint")]
    pub fn integers<T: Integral + Known>(
        &mut self,
        range: impl RangeBounds<T>,
        shape: impl Wholes,
    ) -> Tensor<T> {
        let integer = |end: &T| match end.as_input() {
            Ok(Input::Scalar(HostScalar::Integer(value))) => value,
            _ => unreachable!("`T` is an integer"),
        };
        let start = range.start_bound().map(integer);
        let end = range.end_bound().map(integer);
        self.draw(Site::here("integers"), &shape.numbers(), |draw| {
            draw.integers(start, end, T::DATA_TYPE)
        })
    }

    /// Counts from the Poisson distribution. `mean` is a real scalar, or a tensor that broadcasts
    /// to `shape`. The device must have `f64`.
    ///
    /// A mean that is not from 0 to [`MAX_POISSON_MEAN`] is an error, or a fault if it is in a
    /// tensor.
    #[track_caller]
    pub fn poisson(&mut self, mean: impl Operand<Unknown>, shape: impl Wholes) -> Tensor<i64> {
        self.draw(Site::here("poisson"), &shape.numbers(), |draw| {
            draw.poisson(mean.as_input()?)
        })
    }

    /// The integers from 0 up to `len` in a random order, which is the same on every device.
    ///
    /// It sorts them by random keys of 64 bits, and so starts kernels at once.
    #[track_caller]
    #[doc(alias = "shuffle", alias = "randperm")]
    pub fn permutation(&mut self, len: impl Whole) -> Tensor<i64> {
        self.draw(Site::here("permutation"), &[len.to_i64()], |draw| {
            draw.permutation()
        })
    }

    fn draw<T: DataType>(
        &mut self,
        site: Site,
        shape: &[i64],
        make: impl FnOnce(Draw<'_>) -> Result<Untyped>,
    ) -> Tensor<T> {
        let number = self.draws;
        self.draws += 1;
        let outcome = to_extents(site, shape).and_then(|shape| {
            self.admission.clone()?;
            let count = check_shape(site, &shape)?;
            make(Draw {
                graph: &self.graph,
                site,
                seed: self.seed,
                number,
                shape: &shape,
                count,
            })
        });
        Tensor::new(&self.graph, site, outcome)
    }
}

impl fmt::Debug for Random {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Random(seed {}, after {} draws)", self.seed, self.draws)
    }
}

/// One call of a [`Random`].
#[derive(Clone, Copy)]
struct Draw<'a> {
    graph: &'a Arc<Graph>,
    site: Site,
    seed: u64,
    number: u64,
    shape: &'a [usize],
    /// The number of elements in that shape.
    count: usize,
}

impl Draw<'_> {
    fn uniform(self, dtype: DType) -> Result<Untyped> {
        let Self {
            site, seed, number, ..
        } = self;
        if dtype == DType::F64 {
            return self.in_runs(
                &op!(|block: i64| random::uniform_f64(seed, number, block as u64)),
                dtype,
            );
        }
        let numbers = self.in_runs(
            &op!(|block: i64| random::uniform_f32(seed, number, block as u64)),
            DType::F32,
        )?;
        let digits = match dtype {
            DType::F16 => f16::MANTISSA_DIGITS,
            DType::BF16 => bf16::MANTISSA_DIGITS,
            _ => return Ok(numbers),
        };
        // Rounding to the nearest could give 1.
        let steps = 1u32 << digits;
        let scaled = numbers.binary(site, BinaryOp::Mul, steps)?;
        let whole = scaled.apply(site, Function::Unary(UnaryOp::Floor), Class::Any, &[])?;
        whole
            .binary(site, BinaryOp::Mul, 1.0 / f64::from(steps))?
            .cast(site, dtype)
    }

    fn normal(self, dtype: DType) -> Result<Untyped> {
        let Self {
            site, seed, number, ..
        } = self;
        if dtype == DType::F64 {
            return self.in_runs(
                &op!(|block: i64| random::normal_f64(seed, number, block as u64)),
                dtype,
            );
        }
        let function = op!(|block: i64| random::normal_f32(seed, number, block as u64));
        self.in_runs(&function, widened(dtype))?.cast(site, dtype)
    }

    fn integers(self, start: Bound<i128>, end: Bound<i128>, dtype: DType) -> Result<Untyped> {
        let Self {
            site, seed, number, ..
        } = self;
        let (least, greatest) = dtype.layout().scalar().bounds();
        let start = match start {
            Bound::Included(start) => start,
            Bound::Excluded(before) => before + 1,
            Bound::Unbounded => least,
        };
        let end = match end {
            Bound::Included(last) => last + 1,
            Bound::Excluded(end) => end,
            Bound::Unbounded => greatest + 1,
        };
        if start >= end {
            return Err(site.refuse(format_args!("the range {start}..{end} is empty")));
        }
        // All of this wraps, which is right for negative integers and for a range of 2^64.
        let bound = (end - start) as u64;
        let start = start as u64;
        let function = op!(
            |block: i64| random::integers(seed, number, block as u64, bound)
                .map(|offset| start + offset)
        );
        self.in_runs(&function, DType::U64)?.cast(site, dtype)
    }

    fn poisson(self, mean: Input<'_>) -> Result<Untyped> {
        let Self {
            site, seed, number, ..
        } = self;
        Class::Ordered.admit(site, Input::common_type(&[mean]))?;
        let scalar = match mean {
            Input::Scalar(HostScalar::Integer(mean)) => mean as f64,
            Input::Scalar(HostScalar::Real(mean)) => mean,
            _ => 0.0,
        };
        if !(0.0..=MAX_POISSON_MEAN).contains(&scalar) {
            return Err(site.refuse(format_args!(
                "the mean {scalar:?} is not from 0 to {MAX_POISSON_MEAN:e}"
            )));
        }
        let positions =
            Untyped::positions(self.graph, site, self.count)?.reshaped(site, self.shape)?;
        let means = mean
            .to_tensor(site, DType::F64, &positions)?
            .broadcast_to(site, self.shape)?;
        let function =
            op!(
                |position: i64, mean: f64| random::poisson(seed, number, position as u64, mean)
                    as i64
            );
        Untyped::call(
            site,
            &element_wise(&function)?,
            &[&positions, &means],
            DType::I64,
            0,
            None,
        )
    }

    fn permutation(self) -> Result<Untyped> {
        let keys = self.integers(Bound::Unbounded, Bound::Unbounded, DType::U64)?;
        keys.argsort_rows(self.site)
    }

    /// The draw whose elements, of `dtype`, are `N` at a time what `function` makes of a block's
    /// position.
    fn in_runs<T: Data, const N: usize>(
        self,
        function: &Op<'_, i64, [T; N]>,
        dtype: DType,
    ) -> Result<Untyped> {
        let site = self.site;
        let blocks = Untyped::positions(self.graph, site, self.count.div_ceil(N))?;
        let runs = Untyped::call(
            site,
            &element_wise(function)?,
            &[&blocks],
            dtype,
            0,
            Some(N),
        )?;
        if runs.count() == self.count {
            return runs.reshaped(site, self.shape);
        }
        runs.flattened(site)?
            .part(site, 0..self.count)?
            .reshaped(site, self.shape)
    }
}

fn element_wise<In: Data, Out: Data>(function: &Op<'_, In, Out>) -> Result<ForeignFunction> {
    Ok(ForeignFunction::of_op(function)?.expect("it captures only values"))
}
