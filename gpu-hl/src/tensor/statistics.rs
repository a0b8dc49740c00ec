//! Reductions along axes.

use super::arguments::AxisList;
use super::basic::broadcast_shapes;
use super::element::{Class, DataType, Ordered, mean_type, sum_type, widened};
use super::graph::{AxisMask, Operation, Source, Untyped, check_shape};
use super::operand::HostScalar;
use super::{Axes, Site, Tensor};
use crate::generator::layout::Extents;
use crate::generator::{Function, Reducer};
use crate::ir::{BinaryOp, UnaryOp};
use crate::{DType, Result};

/// Methods along axes. Each line has what it gives, and the untyped function that does it.
macro_rules! reductions {
    ($($(#[$doc:meta])* $name:ident -> $result:ty = $function:ident($($argument:expr),*);)*) => {$(
        $(#[$doc])*
        #[track_caller]
        pub fn $name(&self, axes: impl Axes) -> Tensor<$result> {
            self.derive(Site::here(stringify!($name)), |x, site| x.$function(site, &axes.list(), $($argument),*))
        }
    )*};
}

/// Reductions. Each takes an axis, several, `..` for all, or any of those in
/// [`KeepDims`](super::KeepDims).
///
/// ```
/// use gpu_hl::prelude::*;
///
/// let stream = Device::best()?.stream()?;
/// let pixels = Tensor::from_slice(&stream, &[200u8, 10, 100, 30]).reshape([2, 2]);
/// assert_eq!(pixels.sum(0).to_vec()?, [300, 40]);
/// assert_eq!(pixels.argmax(-1).to_vec()?, [0, 0]);
/// assert_eq!(pixels.gt(50).count_nonzero(..).item()?, 2);
/// # Ok::<(), gpu_hl::Error>(())
/// ```
impl<T: DataType> Tensor<T> {
    reductions! {
        /// The sums. `bool` and integers are added in 64 bits, and a sum that does not fit those is
        /// a fault. The error of a sum of floats grows with the logarithm of its length.
        sum -> T::Sum = sum();
        /// The sums, with each NaN taken for zero.
        nansum -> T::Sum = nansum();
        /// The products. `bool` and integers are multiplied in 64 bits, and wrap.
        #[doc(alias = "product")]
        prod -> T::Sum = prod();
        /// The means. That of no elements is a NaN.
        mean -> T::Mean = mean();
        /// The means of the elements that are not NaN.
        nanmean -> T::Mean = nanmean();
        /// The variances, which are the means of the squared distances from the mean. They take one
        /// pass, and are accurate for data far from zero.
        var -> T::Spread = var(0.0, false);
        /// The standard deviations, which are the square roots of those.
        std -> T::Spread = var(0.0, true);
        /// The Euclidean norms.
        #[doc(alias = "vector_norm")]
        norm -> T::Spread = norm();
        /// Whether any element is not zero.
        any -> bool = truth(true);
        /// Whether no element is zero.
        all -> bool = truth(false);
        /// How many elements are not zero.
        count_nonzero -> i64 = count_nonzero();
    }

    /// As [`var`](Self::var), divided by the number of elements less `correction`. That is 1 for
    /// the variance of a sample.
    #[track_caller]
    #[doc(alias = "ddof")]
    pub fn var_with(&self, axes: impl Axes, correction: impl Into<f64>) -> Tensor<T::Spread> {
        self.derive(Site::here("var_with"), |x, site| {
            x.var(site, &axes.list(), correction.into(), false)
        })
    }

    /// The square roots of [`var_with`](Self::var_with).
    #[track_caller]
    pub fn std_with(&self, axes: impl Axes, correction: impl Into<f64>) -> Tensor<T::Spread> {
        self.derive(Site::here("std_with"), |x, site| {
            x.var(site, &axes.list(), correction.into(), true)
        })
    }
}

/// Extremes and their positions. An axis with no elements is an error. A position along several
/// axes counts their elements row by row.
impl<T: Ordered> Tensor<T> {
    reductions! {
        /// The greatest elements. A NaN is passed on.
        #[doc(alias = "amax")]
        max -> T = extreme(Reducer::Extreme { is_max: true, skips_nan: false });
        /// The least elements. A NaN is passed on.
        #[doc(alias = "amin")]
        min -> T = extreme(Reducer::Extreme { is_max: false, skips_nan: false });
        /// The greatest elements, which are NaN only if all are.
        nanmax -> T = extreme(Reducer::Extreme { is_max: true, skips_nan: true });
        /// The least elements, which are NaN only if all are.
        nanmin -> T = extreme(Reducer::Extreme { is_max: false, skips_nan: true });
        /// The first position of the greatest element, or of a NaN if there is one.
        argmax -> i64 = extreme(Reducer::Position { is_max: true, skips_nan: false });
        /// The first position of the least element, or of a NaN if there is one.
        argmin -> i64 = extreme(Reducer::Position { is_max: false, skips_nan: false });
        /// The first position of the greatest element that is not NaN. It is a fault if all are.
        nanargmax -> i64 = extreme(Reducer::Position { is_max: true, skips_nan: true });
        /// The first position of the least element that is not NaN. It is a fault if all are.
        nanargmin -> i64 = extreme(Reducer::Position { is_max: false, skips_nan: true });
    }
}

/// The number of elements of `shape` along the axes in `mask`.
fn items_along(shape: &[usize], mask: AxisMask) -> usize {
    let chosen = shape
        .iter()
        .enumerate()
        .filter(|(axis, _)| mask >> axis & 1 == 1);
    chosen.map(|(_, &extent)| extent).product()
}

impl Untyped {
    /// Reduces `operands`, which have one type and are broadcast. Axes with no elements give
    /// `if_empty`, or without that an error.
    pub(super) fn reduce(
        site: Site,
        reducer: Reducer,
        operands: &[&Self],
        axes: &AxisList,
        if_empty: Option<HostScalar>,
    ) -> Result<Self> {
        let domain = broadcast_shapes(site, operands.iter().map(|operand| operand.shape()))?;
        check_shape(site, &domain)?;
        let mask = axes.mask(site, &domain)?;
        let result_extent = |(axis, &extent): (usize, &usize)| match mask >> axis & 1 {
            0 => Some(extent),
            _ => axes.keeps_dims.then_some(1),
        };
        let shape: Extents = domain
            .iter()
            .enumerate()
            .filter_map(result_extent)
            .collect();
        let graph = operands[0].graph();
        let dtype = if matches!(reducer, Reducer::Position { .. }) {
            DType::I64
        } else {
            operands[0].dtype()
        };

        if items_along(&domain, mask) == 0 {
            let refusal = || {
                site.refuse(format_args!(
                    "the shape {domain:?} has no elements along those axes"
                ))
            };
            return Self::full(graph, site, if_empty.ok_or_else(refusal)?, dtype, &shape);
        }
        let sources: smallvec::SmallVec<[_; 2]> = operands
            .iter()
            .map(|&operand| Source::Tensor(operand))
            .collect();
        graph.pending(
            site,
            Operation::Reduce {
                reducer,
                axes: mask,
            },
            &sources,
            dtype,
            &shape,
        )
    }

    fn items_along(&self, site: Site, axes: &AxisList) -> Result<usize> {
        Ok(items_along(self.shape(), axes.mask(site, self.shape())?))
    }

    /// The sums in the tensor's own type, or in `f32` for 16-bit floats.
    pub(super) fn plain_sum(&self, site: Site, axes: &AxisList, reducer: Reducer) -> Result<Self> {
        let terms = self.cast(site, widened(self.dtype()))?;
        Self::reduce(site, reducer, &[&terms], axes, Some(HostScalar::Integer(0)))
    }

    pub(super) fn sum(&self, site: Site, axes: &AxisList) -> Result<Self> {
        let dtype = sum_type(self.dtype());
        let spare_bits = 63usize.saturating_sub(8 * self.dtype().size());
        let can_overflow =
            dtype.is_integer() && self.items_along(site, axes)? as u64 >> spare_bits > 0;
        // A processor adds twice as many numbers of 32 bits at once, and widens fewer.
        let item_bits = if self.dtype() == DType::Bool {
            1
        } else {
            8 * self.dtype().size()
        };
        let fits_32_bits = dtype.is_integer()
            && item_bits < 31
            && self.items_along(site, axes)? >> (31 - item_bits) == 0;
        if fits_32_bits && self.graph().stream.device().target().is_processor() {
            let terms = self.cast(site, DType::I32)?;
            return terms.plain_sum(site, axes, Reducer::Sum)?.cast(site, dtype);
        }
        let reducer = if can_overflow {
            Reducer::CheckedSum
        } else {
            Reducer::Sum
        };
        self.cast(site, dtype)?
            .plain_sum(site, axes, reducer)?
            .cast(site, dtype)
    }

    fn nan_mask(&self, site: Site) -> Result<Self> {
        self.apply(site, Function::IsNan, Class::Any, &[])
    }

    fn nansum(&self, site: Site, axes: &AxisList) -> Result<Self> {
        self.nan_mask(site)?
            .select(site, 0, self, self.dtype())?
            .sum(site, axes)
    }

    fn prod(&self, site: Site, axes: &AxisList) -> Result<Self> {
        let dtype = sum_type(self.dtype());
        let factors = self.cast(site, widened(dtype))?;
        Self::reduce(
            site,
            Reducer::Product,
            &[&factors],
            axes,
            Some(HostScalar::Integer(1)),
        )?
        .cast(site, dtype)
    }

    pub(super) fn mean(&self, site: Site, axes: &AxisList) -> Result<Self> {
        let dtype = mean_type(self.dtype());
        let sum = self
            .cast(site, dtype)?
            .plain_sum(site, axes, Reducer::Sum)?;
        sum.binary(site, BinaryOp::Div, self.items_along(site, axes)?)?
            .cast(site, dtype)
    }

    fn nanmean(&self, site: Site, axes: &AxisList) -> Result<Self> {
        let dtype = mean_type(self.dtype());
        let is_nan = self.nan_mask(site)?;
        let sum = is_nan
            .select(site, 0, self, dtype)?
            .plain_sum(site, axes, Reducer::Sum)?;
        let count = is_nan.binary(site, BinaryOp::Eq, false)?.sum(site, axes)?;
        sum.binary(site, BinaryOp::Div, &count.cast(site, sum.dtype())?)?
            .cast(site, dtype)
    }

    /// The sum of what `of_part` makes of the real parts and of any imaginary ones, which it is
    /// given as floats of at least 32 bits.
    fn over_parts(&self, site: Site, of_part: &dyn Fn(&Self) -> Result<Self>) -> Result<Self> {
        let of_real = of_part(&self.cast(site, widened(mean_type(self.dtype())).real())?)?;
        if !self.dtype().is_complex() {
            return Ok(of_real);
        }
        let of_imaginary = of_part(&self.apply(site, Function::Imaginary, Class::Any, &[])?)?;
        of_real.binary(site, BinaryOp::Add, &of_imaginary)
    }

    fn square_root(&self, site: Site) -> Result<Self> {
        self.apply(site, Function::Unary(UnaryOp::Sqrt), Class::Floating, &[])
    }

    fn var(&self, site: Site, axes: &AxisList, correction: f64, takes_root: bool) -> Result<Self> {
        let if_empty = Some(HostScalar::Real(f64::NAN));
        let deviations = self.over_parts(site, &|part| {
            Self::reduce(site, Reducer::SquaredDeviations, &[part], axes, if_empty)
        })?;
        let divisor = (self.items_along(site, axes)? as f64 - correction).max(0.0);
        let variance = deviations.binary(site, BinaryOp::Div, divisor)?;
        let result = if takes_root {
            variance.square_root(site)?
        } else {
            variance
        };
        result.cast(site, mean_type(self.dtype()).real())
    }

    fn norm(&self, site: Site, axes: &AxisList) -> Result<Self> {
        let if_empty = Some(HostScalar::Integer(0));
        let squares = self.over_parts(site, &|part| {
            Self::reduce(site, Reducer::Dot, &[part, part], axes, if_empty)
        })?;
        squares
            .square_root(site)?
            .cast(site, mean_type(self.dtype()).real())
    }

    /// Whether any element is true if `is_any`, and otherwise whether all are.
    pub(super) fn truth(&self, site: Site, axes: &AxisList, is_any: bool) -> Result<Self> {
        let reducer = Reducer::Extreme {
            is_max: is_any,
            skips_nan: false,
        };
        Self::reduce(
            site,
            reducer,
            &[&self.cast(site, DType::Bool)?],
            axes,
            Some(HostScalar::Bool(!is_any)),
        )
    }

    pub(super) fn count_nonzero(&self, site: Site, axes: &AxisList) -> Result<Self> {
        self.cast(site, DType::Bool)?.sum(site, axes)
    }

    /// `reducer` is one for extremes, or for their positions.
    pub(super) fn extreme(&self, site: Site, axes: &AxisList, reducer: Reducer) -> Result<Self> {
        Class::Ordered.admit(site, self.dtype())?;
        Self::reduce(site, reducer, &[self], axes, None)
    }
}
