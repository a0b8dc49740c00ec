//! Running sums and products along an axis.

use super::element::{sum_type, widened};
use super::graph::{ForeignFunction, Untyped};
use super::manipulation::Region;
use super::operand::HostScalar;
use super::rows::item_type;
use super::{DataType, Site, Tensor, Whole};
use crate::generator::layout::Extents;
use crate::lang::op;
use crate::primitives::rows::{self, Accumulation};
use crate::{DType, Result};

/// These widen `bool` and integers as [`sum`](Self::sum) does, and compute 16-bit floats as `f32`.
/// They start their kernels at once, and do not wait. A tensor of no axes counts as one of the
/// shape `[1]`.
impl<T: DataType> Tensor<T> {
    /// The sum of each element and those before it along `axis`. One of integers that does not fit
    /// is a fault.
    ///
    /// ```
    /// use gpu_hl::prelude::*;
    ///
    /// let stream = Device::best()?.stream()?;
    /// let x = Tensor::from_slice(&stream, &[200u8, 100, 3]);
    /// assert_eq!(x.cumulative_sum(0).to_vec()?, [200, 300, 303]);
    /// assert_eq!(x.cumulative_prod_with(0, true).to_vec()?, [1, 200, 20_000, 60_000]);
    /// # Ok::<(), gpu_hl::Error>(())
    /// ```
    #[track_caller]
    #[doc(alias = "cumsum")]
    pub fn cumulative_sum(&self, axis: impl Whole) -> Tensor<T::Sum> {
        self.cumulative_sum_with(axis, false)
    }

    /// As [`cumulative_sum`](Self::cumulative_sum). With `include_initial` the axis is one longer,
    /// and starts with 0.
    #[track_caller]
    pub fn cumulative_sum_with(&self, axis: impl Whole, include_initial: bool) -> Tensor<T::Sum> {
        self.derive(Site::here("cumulative_sum"), |x, site| {
            accumulate(x, site, Accumulation::Sum, axis.to_i64(), include_initial)
        })
    }

    /// The product of each element and those before it along `axis`. Integers wrap.
    #[track_caller]
    #[doc(alias = "cumprod")]
    pub fn cumulative_prod(&self, axis: impl Whole) -> Tensor<T::Sum> {
        self.cumulative_prod_with(axis, false)
    }

    /// As [`cumulative_prod`](Self::cumulative_prod). With `include_initial` the axis is one
    /// longer, and starts with 1.
    #[track_caller]
    pub fn cumulative_prod_with(&self, axis: impl Whole, include_initial: bool) -> Tensor<T::Sum> {
        self.derive(Site::here("cumulative_prod"), |x, site| {
            accumulate(
                x,
                site,
                Accumulation::Product,
                axis.to_i64(),
                include_initial,
            )
        })
    }
}

fn accumulate(
    x: &Untyped,
    site: Site,
    accumulation: Accumulation,
    axis: i64,
    include_initial: bool,
) -> Result<Untyped> {
    x.along(site, axis, |rows| {
        let totals = rows.accumulate_rows(site, accumulation)?;
        if include_initial {
            after_initial(&totals, site, accumulation)
        } else {
            Ok(totals)
        }
    })
}

impl Untyped {
    /// The running totals along the last axis, which it must have.
    pub(super) fn accumulate_rows(&self, site: Site, accumulation: Accumulation) -> Result<Self> {
        let dtype = sum_type(self.dtype());
        if self.count() == 0 || self.row_len() == 1 {
            return self.cast(site, dtype);
        }
        let terms = self.as_numbers(site)?;
        let computed = widened(dtype);
        let totals = rows::scan(
            self.stream(),
            terms.items()?,
            self.row_len(),
            accumulation,
            item_type(computed),
        )?;
        let totals = self.with_items(site, totals, computed)?;

        // The primitive finds an overflow itself only in a single row.
        let has_rows = self.row_len() < self.count();
        if accumulation == Accumulation::Sum && has_rows && may_overflow(&terms) {
            return checked(&totals, site, &terms.cast(site, dtype)?);
        }
        totals.cast(site, dtype)
    }
}

/// Whether `terms` are integers of which a row's sum may need more than 64 bits.
fn may_overflow(terms: &Untyped) -> bool {
    let term_bits = 8 * terms.dtype().size() as u32;
    terms.dtype().is_integer() && term_bits + terms.row_len().ilog2() >= u64::BITS
}

/// The running `sums` of `terms`, with a fault if any step from one to the next has wrapped.
fn checked(sums: &Untyped, site: Site, terms: &Untyped) -> Result<Untyped> {
    let function = match sums.dtype() {
        DType::I64 => ForeignFunction::of_op(&op!(|sum: i64, term: i64| {
            assert!(
                sum.checked_sub(term).is_some(),
                "a cumulative sum does not fit in `i64`"
            );
            sum
        })),
        _ => ForeignFunction::of_op(&op!(|sum: u64, term: u64| {
            assert!(sum >= term, "a cumulative sum does not fit in `u64`");
            sum
        })),
    };
    let function = function?.expect("it captures nothing");
    let checked = Untyped::call(site, &function, &[sums, terms], sums.dtype(), 0, None)?;
    // Left pending, a slice of it would check only its own steps.
    checked.storage()?;
    Ok(checked)
}

/// Each row of `totals`, after the total of no elements.
fn after_initial(totals: &Untyped, site: Site, accumulation: Accumulation) -> Result<Untyped> {
    let initial = HostScalar::Integer((accumulation == Accumulation::Product).into());
    let mut shape = Extents::from_slice(totals.shape());
    shape[totals.rank() - 1] += 1;
    let longer = Untyped::full(totals.graph(), site, initial, totals.dtype(), &shape)?;
    let rest = Region::whole(&shape).narrowed(totals.rank() - 1, 1, totals.row_len());
    longer.assigned(site, rest, totals)
}
