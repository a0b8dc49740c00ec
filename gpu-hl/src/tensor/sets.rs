//! The distinct elements of a tensor, which are the runs of equal ones after a sort.

use super::element::Class;
use super::graph::{Operation, Untyped};
use super::operand::HostScalar;
use super::{DataType, Site, Tensor};
use crate::generator::{Combine, Function};
use crate::ir::BinaryOp;
use crate::primitives::rows::Accumulation;
use crate::{DType, Result};

/// What [`Tensor::unique_all`] gives.
#[derive(Debug)]
pub struct Unique<T: DataType> {
    /// The distinct elements.
    pub values: Tensor<T>,
    /// Where each of them first occurs, counted row by row.
    pub indices: Tensor<i64>,
    /// For each element, its position in `values`. It has the shape of the tensor.
    pub inverse_indices: Tensor<i64>,
    /// How often each of them occurs.
    pub counts: Tensor<i64>,
}

/// The distinct elements come in ascending order, and complex ones by their real parts first. -0
/// equals +0, and each NaN differs from everything. These wait for the device, since the shape of
/// the result depends on the data.
impl<T: DataType> Tensor<T> {
    /// The distinct elements, along one axis.
    #[track_caller]
    #[doc(alias = "unique")]
    pub fn unique_values(&self) -> Self {
        self.derive(Site::here("unique_values"), |x, site| {
            Runs::of_values(x, site)?.values()
        })
    }

    /// The distinct elements, and how often each occurs.
    ///
    /// ```
    /// use gpu_hl::prelude::*;
    ///
    /// let stream = Device::best()?.stream()?;
    /// let (values, counts) = Tensor::from_slice(&stream, &[7, 3, 7, 7]).unique_counts();
    /// assert_eq!(values.to_vec()?, [3, 7]);
    /// assert_eq!(counts.to_vec()?, [1, 3]);
    /// # Ok::<(), gpu_hl::Error>(())
    /// ```
    #[track_caller]
    pub fn unique_counts(&self) -> (Self, Tensor<i64>) {
        let site = Site::here("unique_counts");
        let runs = self.untyped().and_then(|x| Runs::of_values(x, site));
        (
            self.result_from(site, &runs, Runs::values),
            self.result_from(site, &runs, Runs::lengths),
        )
    }

    /// The distinct elements, and for each element its position among them.
    #[track_caller]
    pub fn unique_inverse(&self) -> (Self, Tensor<i64>) {
        let site = Site::here("unique_inverse");
        let runs = self.untyped().and_then(|x| Runs::with_origins(x, site));
        (
            self.result_from(site, &runs, Runs::values),
            self.result_from(site, &runs, Runs::inverse),
        )
    }

    /// The distinct elements, with their first positions, their counts and the inverse.
    #[track_caller]
    pub fn unique_all(&self) -> Unique<T> {
        let site = Site::here("unique_all");
        let runs = self.untyped().and_then(|x| Runs::with_origins(x, site));
        Unique {
            values: self.result_from(site, &runs, Runs::values),
            indices: self.result_from(site, &runs, Runs::first_origins),
            inverse_indices: self.result_from(site, &runs, Runs::inverse),
            counts: self.result_from(site, &runs, Runs::lengths),
        }
    }
}

/// The runs of equal elements in a tensor that has been flattened and sorted.
struct Runs {
    site: Site,
    sorted: Untyped,
    /// Whether each element of `sorted` is the first of its run.
    is_first: Untyped,
    /// The positions of those.
    starts: Untyped,
    /// Where each element of `sorted` came from, in the shape of the tensor. Only some results need
    /// it.
    origins: Option<Untyped>,
}

impl Runs {
    fn of_values(x: &Untyped, site: Site) -> Result<Self> {
        if x.dtype().is_complex() {
            return Self::with_origins(x, site);
        }
        Self::new(site, x.flattened(site)?.sort_rows(site)?, None)
    }

    fn with_origins(x: &Untyped, site: Site) -> Result<Self> {
        let flat = x.flattened(site)?;
        let origins = if x.dtype().is_complex() {
            argsort_complex(&flat, site)?
        } else {
            flat.argsort_rows(site)?
        };
        let sorted = flat.taken(site, &origins, 0)?;
        // Each element is read twice, and a gather is slow.
        sorted.storage()?;
        Self::new(site, sorted, Some(origins.reshaped(site, x.shape())?))
    }

    fn new(site: Site, sorted: Untyped, origins: Option<Untyped>) -> Result<Self> {
        let previous = sorted.moved(site, Operation::Roll { axis: 0, shift: 1 }, sorted.shape())?;
        let differs = sorted.binary(site, BinaryOp::Ne, &previous)?;
        let is_start = Untyped::positions(sorted.graph(), site, sorted.count())?.binary(
            site,
            BinaryOp::Eq,
            0,
        )?;
        let is_first = differs.binary(site, BinaryOp::Or, &is_start)?;
        let starts = is_first.true_positions(site)?;
        Ok(Self {
            site,
            sorted,
            is_first,
            starts,
            origins,
        })
    }

    fn values(&self) -> Result<Untyped> {
        self.at_starts(&self.sorted)
    }

    /// The sort is stable, so a run starts with the earliest of its elements.
    fn first_origins(&self) -> Result<Untyped> {
        self.at_starts(&self.flat_origins()?)
    }

    fn lengths(&self) -> Result<Untyped> {
        let Self {
            site, ref starts, ..
        } = *self;
        // After the last start comes the first, which is 0.
        let shift = starts.count() as i64 - 1;
        let next = starts.moved(site, Operation::Roll { axis: 0, shift }, starts.shape())?;
        let is_last = next.binary(site, BinaryOp::Eq, 0)?;
        let ends = is_last.select(site, self.sorted.count(), &next, DType::I64)?;
        ends.binary(site, BinaryOp::Sub, starts)
    }

    /// The number of each element's run, where that element came from.
    fn inverse(&self) -> Result<Untyped> {
        let site = self.site;
        let graph = self.sorted.graph();
        let runs_so_far = self.is_first.accumulate_rows(site, Accumulation::Sum)?;
        let numbers = runs_so_far.binary(site, BinaryOp::Sub, 1)?;
        let zeros = Untyped::full(
            graph,
            site,
            HostScalar::Integer(0),
            DType::I64,
            numbers.shape(),
        )?;
        if numbers.count() == 0 {
            return Ok(self.origins().clone());
        }
        let inverse = zeros.scattered(
            site,
            &[self.flat_origins()?],
            &numbers,
            None,
            Combine::Replace,
        )?;
        inverse.reshaped(site, self.origins().shape())
    }

    fn origins(&self) -> &Untyped {
        self.origins
            .as_ref()
            .expect("the runs were found with their origins")
    }

    fn flat_origins(&self) -> Result<Untyped> {
        self.origins().flattened(self.site)
    }

    fn at_starts(&self, column: &Untyped) -> Result<Untyped> {
        let firsts = column.taken(self.site, &self.starts, 0)?;
        // While it is pending, it keeps the whole column in memory.
        firsts.storage()?;
        Ok(firsts)
    }
}

/// Sorts by the imaginary parts, and then stably by the real parts.
fn argsort_complex(flat: &Untyped, site: Site) -> Result<Untyped> {
    let by_imaginary = flat
        .apply(site, Function::Imaginary, Class::Any, &[])?
        .argsort_rows(site)?;
    let real_parts = flat
        .taken(site, &by_imaginary, 0)?
        .cast(site, flat.dtype().real())?;
    by_imaginary.taken(site, &real_parts.argsort_rows(site)?, 0)
}
