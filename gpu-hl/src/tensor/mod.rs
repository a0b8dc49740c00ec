//! Arrays as in NumPy, whose operations are fused into few kernels.
//!
//! ```
//! use gpu_hl::prelude::*;
//!
//! let stream = Device::best()?.stream()?;
//! let x = Tensor::from_slice(&stream, &[1.0f32, 10.0, 3.0, 30.0]).reshape([2, 2]);
//! let z = (&x - x.mean(0)) / x.std(0);
//! assert_eq!(z.to_vec()?, [-1.0, -1.0, 1.0, 1.0]);
//! # Ok::<(), gpu_hl::Error>(())
//! ```
//!
//! Nothing runs until a result is needed. An operation returns a tensor and never panics: a mistake
//! travels in the value, with the caller's file and line, and comes out at the first read.

// Each public function turns its types into values, and has the work done on an `Untyped`. That
// adds nodes to the stream's `graph`. A read has `plan` cut them into programs for the generator.
mod arguments;
mod basic;
mod buffers;
mod counting;
mod creation;
mod cumulative;
mod display;
pub mod dlpack;
mod einsum;
mod element;
mod elementwise;
#[cfg(feature = "npy")]
mod files;
pub mod filters;
mod fourier;
mod graph;
mod indexing;
mod linalg;
mod manipulation;
mod mapping;
#[cfg(feature = "ndarray")]
mod ndarrays;
mod operand;
mod operators;
mod plan;
mod products;
mod quantiles;
mod random;
mod rows;
mod searching;
mod sets;
mod site;
mod snippets;
mod sorting;
mod statistics;
mod strided;

use std::marker::PhantomData;
use std::sync::Arc;

pub use self::arguments::{Axes, KeepDims, Whole, Wholes};
pub use self::counting::Binning;
pub use self::creation::{meshgrid, meshgrid_ij};
pub use self::element::{
    Bitwise, ComplexFloating, DataType, Floating, Integral, Known, Numeric, Ordered, RealFloating,
    Unknown,
};
#[cfg(feature = "npy")]
pub use self::files::save_npz;
pub use self::fourier::{Fft, FftAxes, FftNorm, next_fast_len, next_fast_real_len};
use self::graph::{Graph, Untyped};
pub use self::indexing::{Interval, NewAxis, Selection, Selector};
pub use self::manipulation::{Padding, broadcast_arrays};
use self::operand::Input;
pub use self::operand::{Operand, Typed};
pub use self::plan::{Plan, PlannedKernel};
pub use self::random::Random;
pub use self::searching::Side;
pub use self::sets::Unique;
use self::site::Site;
pub use self::snippets::{SnippetCall, SnippetOutputs};
use crate::{DType, Error, Result, Stream, View};

/// The most axes that a tensor has.
pub const MAX_RANK: usize = 16;

/// An array of `T` on a stream's device, with any number of axes up to [`MAX_RANK`].
///
/// It is a value: a clone is cheap, and changing one tensor never changes another. It keeps its
/// stream open.
#[must_use = "a tensor is computed, and its mistakes are reported, only when it is read"]
pub struct Tensor<T> {
    value: Result<Untyped, Arc<Failure>>,
    element: PhantomData<fn() -> T>,
}

/// A tensor whose element type is known only at run time.
pub type AnyTensor = Tensor<Unknown>;

/// What a tensor holds in place of a value after a mistake.
struct Failure {
    error: Error,
    graph: Arc<Graph>,
}

/// What a public function gives: `outcome`, unless that has too many axes. It is not generic, so
/// that users' crates do not compile it.
fn conclude(
    graph: &Arc<Graph>,
    site: Site,
    outcome: Result<Untyped>,
) -> Result<Untyped, Arc<Failure>> {
    let error = match outcome {
        Ok(tensor) if tensor.rank() <= MAX_RANK => return Ok(tensor),
        Ok(tensor) => site.too_many_axes(tensor.rank()),
        Err(error) => error,
    };
    Err(Arc::new(Failure {
        error,
        graph: graph.clone(),
    }))
}

/// The graph for new tensors on `stream`, or why it takes none.
fn graph_for(stream: &Stream, site: Site) -> (Arc<Graph>, Result<()>) {
    let refusal =
        || site.refuse("tensors cannot be made while a graph is recorded, since they run later");
    (
        Graph::of(stream),
        if stream.is_recording() {
            Err(refusal())
        } else {
            Ok(())
        },
    )
}

/// How public functions are made of untyped ones.
impl<T: DataType> Tensor<T> {
    /// `outcome` has the type `T`.
    fn new(graph: &Arc<Graph>, site: Site, outcome: Result<Untyped>) -> Self {
        let value = conclude(graph, site, outcome);
        debug_assert!(
            value
                .iter()
                .all(|tensor| T::IF_KNOWN.is_none_or(|dtype| dtype == tensor.dtype()))
        );
        Self {
            value,
            element: PhantomData,
        }
    }

    /// What `make` makes on `stream`.
    fn create(
        stream: &Stream,
        site: Site,
        make: impl FnOnce(&Arc<Graph>, Site) -> Result<Untyped>,
    ) -> Self {
        let (graph, admission) = graph_for(stream, site);
        Self::new(&graph, site, admission.and_then(|()| make(&graph, site)))
    }

    /// What `make` makes of this tensor, or the error that this carries.
    fn derive<U: DataType>(
        &self,
        site: Site,
        make: impl FnOnce(&Untyped, Site) -> Result<Untyped>,
    ) -> Tensor<U> {
        Tensor::new(
            self.graph(),
            site,
            self.untyped().and_then(|tensor| make(tensor, site)),
        )
    }

    /// As [`derive`](Self::derive), with a second operand.
    fn combine<U: DataType>(
        &self,
        site: Site,
        other: &impl operand::sealed::AsInput,
        make: impl FnOnce(&Untyped, Site, Input<'_>) -> Result<Untyped>,
    ) -> Tensor<U> {
        self.derive(site, |tensor, site| make(tensor, site, other.as_input()?))
    }

    /// One of several results that `make` takes from `shared` work, or the error of that.
    fn result_from<S, U: DataType>(
        &self,
        site: Site,
        shared: &Result<S>,
        make: impl FnOnce(&S) -> Result<Untyped>,
    ) -> Tensor<U> {
        Tensor::new(
            self.graph(),
            site,
            shared.as_ref().map_err(Clone::clone).and_then(make),
        )
    }

    fn untyped(&self) -> Result<&Untyped> {
        self.value.as_ref().map_err(|failure| failure.error.clone())
    }

    fn graph(&self) -> &Arc<Graph> {
        match &self.value {
            Ok(tensor) => tensor.graph(),
            Err(failure) => &failure.graph,
        }
    }
}

impl<T: DataType> Tensor<T> {
    /// The extent of each axis. A tensor that carries an error has no axes.
    pub fn shape(&self) -> &[usize] {
        self.value.as_ref().map_or(&[], Untyped::shape)
    }

    /// The number of axes.
    #[doc(alias = "ndim")]
    pub fn rank(&self) -> usize {
        self.shape().len()
    }

    /// The number of elements.
    #[doc(alias = "size")]
    pub fn len(&self) -> usize {
        self.shape().iter().product()
    }

    /// Whether there are none.
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// The type of the elements. An [`AnyTensor`] that carries an error says `bool`.
    pub fn dtype(&self) -> DType {
        self.value
            .as_ref()
            .map_or(T::IF_KNOWN.unwrap_or(DType::Bool), Untyped::dtype)
    }

    /// The stream that it is computed on.
    pub fn stream(&self) -> &Stream {
        &self.graph().stream
    }

    /// Each element as a `U`, as Rust's `as` converts it: a float is rounded toward zero and
    /// saturates. Anything but zero is `true`, and a complex number loses its imaginary part.
    #[track_caller]
    #[doc(alias = "astype")]
    pub fn cast<U: Known>(&self) -> Tensor<U> {
        self.derive(Site::here("cast"), |x, site| x.cast(site, U::DATA_TYPE))
    }

    /// As [`cast`](Self::cast), to a type that is a value.
    #[track_caller]
    pub fn cast_to(&self, dtype: DType) -> AnyTensor {
        self.derive(Site::here("cast_to"), |x, site| x.cast(site, dtype))
    }

    /// The same tensor, with its type known only at run time.
    pub fn into_any(self) -> AnyTensor {
        Tensor {
            value: self.value,
            element: PhantomData,
        }
    }

    /// Starts the kernels that compute it, and keeps the result in memory. It does not wait.
    ///
    /// # Errors
    /// A mistake in any operation that led to it, or a lack of memory. A fault in a kernel comes
    /// from a read.
    #[doc(alias = "eval", alias = "force")]
    pub fn evaluate(&self) -> Result<()> {
        self.untyped()?.storage().map(drop)
    }

    /// The kernels that [`evaluate`](Self::evaluate) would start now.
    ///
    /// ```
    /// use gpu_hl::prelude::*;
    ///
    /// let stream = Device::best()?.stream()?;
    /// let x = Tensor::from_slice(&stream, &[0.5f32; 4000]).reshape([40, 100]);
    /// let powers = (&x - x.max(KeepDims(1))).exp();
    /// let softmax = &powers / powers.sum(KeepDims(1));
    /// assert_eq!(softmax.plan()?.kernels().len(), 1);
    /// # Ok::<(), gpu_hl::Error>(())
    /// ```
    ///
    /// # Errors
    /// A mistake in any operation that led to it.
    #[doc(alias = "explain")]
    pub fn plan(&self) -> Result<Plan> {
        plan(&[self])
    }
}

impl AnyTensor {
    /// The same tensor, with its type known.
    ///
    /// # Errors
    /// If its elements are not `U`, or it carries an error. [`cast`](Self::cast) converts them.
    #[track_caller]
    pub fn typed<U: Known>(&self) -> Result<Tensor<U>> {
        let dtype = self.untyped()?.dtype();
        if dtype != U::DATA_TYPE {
            let wanted = U::DATA_TYPE;
            return Err(
                Site::here("typed").refuse(format_args!("the tensor holds {dtype}, not {wanted}"))
            );
        }
        Ok(Tensor {
            value: self.value.clone(),
            element: PhantomData,
        })
    }
}

impl<T: Known> Tensor<T> {
    /// Its elements, row by row. It waits for them.
    ///
    /// # Errors
    /// A mistake in any operation that led to it, a [fault](crate::Fault) in a kernel that it
    /// depends on, or a lack of memory.
    #[doc(alias = "tolist", alias = "download")]
    pub fn to_vec(&self) -> Result<Vec<T>> {
        let elements = View::<T::Stored>::new(self.untyped()?.storage()?.span());
        self.stream().download(&elements).map(T::from_stored)
    }

    /// Its one element. It waits for that.
    ///
    /// # Errors
    /// As [`to_vec`](Self::to_vec), and if it has another number of elements.
    #[track_caller]
    pub fn item(&self) -> Result<T> {
        let shape = self.untyped()?.shape();
        if self.len() != 1 {
            return Err(Site::here("item")
                .refuse(format_args!("the shape {shape:?} is not of one element")));
        }
        Ok(self.to_vec()?[0])
    }
}

/// A tensor of any element type, for a list of several.
pub trait Evaluate: operand::sealed::AsInput {}

impl<T: DataType> Evaluate for Tensor<T> {}

/// As [`Tensor::evaluate`], for several tensors at once. Work that they share is then done once,
/// and one pass over memory can give several of them.
///
/// # Errors
/// As [`Tensor::evaluate`].
pub fn evaluate(tensors: &[&dyn Evaluate]) -> Result<()> {
    by_graph(tensors)?
        .iter()
        .try_for_each(|group| group[0].graph().evaluate(group))
}

/// The kernels that [`evaluate`] would start now.
///
/// # Errors
/// As [`Tensor::plan`].
pub fn plan(tensors: &[&dyn Evaluate]) -> Result<Plan> {
    let mut whole = Plan::default();
    for group in by_graph(tensors)? {
        whole.append(group[0].graph().explain(&group)?);
    }
    Ok(whole)
}

/// The tensors of each stream.
fn by_graph<'a>(tensors: &[&'a dyn Evaluate]) -> Result<Vec<Vec<&'a Untyped>>> {
    let mut groups: Vec<Vec<&Untyped>> = Vec::new();
    for tensor in tensors {
        let Input::Tensor(tensor) = tensor.as_input()? else {
            unreachable!("only tensors are evaluated");
        };
        match groups
            .iter_mut()
            .find(|group| Arc::ptr_eq(group[0].graph(), tensor.graph()))
        {
            Some(group) => group.push(tensor),
            None => groups.push(vec![tensor]),
        }
    }
    Ok(groups)
}

impl Stream {
    /// Whether operations on this stream's tensors are fused, as they are at first. Without fusion
    /// each is a kernel of its own, which tells which one is slow or faulty. Element-wise results
    /// are the same either way.
    ///
    /// # Errors
    /// Within a closure on a stream.
    pub fn set_fusion(&self, fuses: bool) -> Result<()> {
        Graph::of(self).set_fusion(fuses)
    }
}

impl<T> Clone for Tensor<T> {
    fn clone(&self) -> Self {
        Self {
            value: self.value.clone(),
            element: PhantomData,
        }
    }
}
