//! The pending work of all the tensors on one stream.
//!
//! Each tensor stands for a node, which is *stored* or *pending*. A pending node says how it is
//! computed from others. Reading a tensor has the [planner](super::plan) cut the nodes behind it
//! into kernels, and stores it. So that a program which never reads holds bounded memory, the
//! oldest pending nodes are also stored whenever there are too many.

mod evaluate;
mod form;
mod node;
mod nodes;
mod roots;
mod strides;
mod view;

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex, MutexGuard, OnceLock};

pub(super) use self::node::{AxisMask, Foreign, ForeignFunction, Inputs, Operation, Storage};
use self::node::{NodeId, State};
use self::nodes::Nodes;
pub(super) use self::view::{IndexMap, Move};
use super::plan::{CompiledPlan, Plan};
use super::site::Site;
use crate::generator::Literal;
use crate::generator::layout::{self, Extents};
use crate::lru::Lru;

use crate::sync::lock;
use crate::{DType, Result, Stream};

/// The most elements in a tensor, stored or not. Positions and strides then fit an `i64` with room
/// to spare.
const MAX_ELEMENTS: usize = (isize::MAX >> 5) as usize;

/// What a table is called, the length that it is for, and its type.
pub(super) type TableKey = (&'static str, usize, DType);

pub(super) struct Graph {
    /// It is dropped before the stream, whose work may be using its buffers.
    contents: Mutex<Contents>,
    pub stream: Stream,
    /// Nodes whose tensors were dropped while the contents were locked. Waiting for the lock could
    /// deadlock, since a closure on the stream may drop a tensor.
    released: Mutex<Vec<NodeId>>,
    has_released: AtomicBool,
}

struct Contents {
    nodes: Nodes,
    /// By the keys of their forms.
    plans: Lru<Box<[u64]>, Arc<CompiledPlan>>,
    /// What Fourier transforms have needed, each with the `runs` before it was made.
    tables: Lru<TableKey, (Storage, u64)>,
    /// How many plans have run.
    runs: u64,
    fuses: bool,
}

/// A valid tensor whose type is a value. All the work behind the public, typed one is done on
/// these.
#[derive(Clone)]
pub struct Untyped(Arc<Handle>);

/// The one holder of a node.
struct Handle {
    node: NodeId,
    dtype: DType,
    shape: Extents,
    /// The node's, once it has been asked for, so that it can be lent out.
    storage: OnceLock<Storage>,
    graph: Arc<Graph>,
}

/// An input of a new node.
#[derive(Clone, Copy)]
pub(super) enum Source<'a> {
    Tensor(&'a Untyped),
    Literal(Literal),
}

impl Graph {
    pub(super) fn of(stream: &Stream) -> Arc<Self> {
        stream.companion(|stream| Self {
            contents: Mutex::new(Contents {
                nodes: Nodes::default(),
                plans: Lru::default(),
                tables: Lru::default(),
                runs: 0,
                fuses: true,
            }),
            stream,
            released: Mutex::default(),
            has_released: AtomicBool::new(false),
        })
    }

    /// Fails within a closure on a stream, which the holder of the lock may be waiting for.
    #[inline]
    fn lock(&self) -> Result<MutexGuard<'_, Contents>> {
        Stream::may_wait()?;
        let mut contents = lock(&self.contents);
        self.catch_up(&mut contents);
        Ok(contents)
    }

    fn catch_up(&self, contents: &mut Contents) {
        while self.has_released.load(Ordering::Relaxed)
            && self.has_released.swap(false, Ordering::Acquire)
        {
            let released = std::mem::take(&mut *lock(&self.released));
            released
                .into_iter()
                .for_each(|id| contents.nodes.release(id));
        }
    }

    fn release(&self, id: NodeId) {
        if let Ok(mut contents) = self.contents.try_lock() {
            contents.nodes.release(id);
            return self.catch_up(&mut contents);
        }
        lock(&self.released).push(id);
        self.has_released.store(true, Ordering::Release);
    }

    pub(super) fn set_fusion(&self, fuses: bool) -> Result<()> {
        let mut contents = self.lock()?;
        contents.fuses = fuses;
        contents.plans = Lru::default();
        Ok(())
    }

    /// A tensor of the elements in `storage`, which has the size that `shape` needs.
    pub(super) fn stored(
        self: &Arc<Self>,
        site: Site,
        storage: Storage,
        dtype: DType,
        shape: &[usize],
    ) -> Result<Untyped> {
        let mut contents = self.lock()?;
        // A loop that brings new data in at each step must not keep all of it until a cut.
        if contents.nodes.orphaned_bytes as u64 > self.stream.device().info().total_memory / 16 {
            contents.free_orphans(self);
        }
        Ok(self.hold(&mut contents, site, State::Stored(storage), dtype, shape))
    }

    /// The vector of `dtype` that `make` gave the first time for `key`. Those that were used last are
    /// kept, up to 256 MiB or else two, which a transform of a prime length needs together.
    pub(super) fn kept_table(
        self: &Arc<Self>,
        site: Site,
        key: TableKey,
        make: &dyn Fn() -> Result<Untyped>,
    ) -> Result<Untyped> {
        /// The bytes that the map counts as one of its million units.
        const UNIT: usize = 256;
        /// The most that a table counts for, so that two fit and three do not.
        const MAX_UNITS: usize = 3 << 17;

        let (_, _, dtype) = key;
        let kept = self.lock()?.tables.get(&key);
        if let Some((storage, _)) = kept {
            let len = storage.bytes / dtype.size();
            return self.stored(site, storage, dtype, &[len]);
        }
        let table = make()?;
        let storage = table.storage()?.clone();
        let size = (storage.bytes / UNIT).min(MAX_UNITS);
        let mut contents = self.lock()?;
        let runs = contents.runs;
        contents.tables.insert(key, (storage, runs), size);
        Ok(table)
    }

    /// Whether the table for `key` has been kept since before the last plan ran.
    pub(super) fn has_old_table(&self, key: TableKey) -> Result<bool> {
        let mut contents = self.lock()?;
        let kept = contents.tables.get(&key);
        Ok(kept.is_some_and(|(_, runs)| runs < contents.runs))
    }

    /// A tensor that is computed from `sources`, which suit the operation.
    pub(super) fn pending(
        self: &Arc<Self>,
        site: Site,
        mut operation: Operation,
        sources: &[Source<'_>],
        dtype: DType,
        shape: &[usize],
    ) -> Result<Untyped> {
        for source in sources {
            if let Source::Tensor(tensor) = source {
                self.must_own(site, tensor)?;
            }
        }
        if check_shape(site, shape)? == 0 {
            return self.stored(site, Storage::new(self.stream.zeros(0)?), dtype, shape);
        }

        let mut contents = self.lock()?;
        let nodes = &mut contents.nodes;
        let mut inputs = Inputs::new();
        for source in sources {
            inputs.push(match *source {
                Source::Tensor(tensor) => tensor.0.node,
                Source::Literal(literal) => {
                    let state = State::Pending(Operation::Literal(literal), Inputs::new());
                    nodes.insert(state, literal.dtype, &[], site.place)
                }
            });
        }
        let state = match (
            &mut operation,
            inputs.first().map(|&input| &nodes[input].state),
        ) {
            (Operation::Reshape, Some(State::Stored(storage))) => State::Stored(storage.clone()),
            (Operation::View(map), Some(State::Pending(Operation::View(inner), source))) => {
                **map = map.through(inner);
                State::Pending(operation, source.clone())
            }
            _ => State::Pending(operation, inputs),
        };
        let tensor = self.hold(&mut contents, site, state, dtype, shape);
        if contents.nodes.backlog.len() >= roots::FULL_BACKLOG {
            contents.shorten_backlog(self);
        }
        Ok(tensor)
    }

    #[inline(always)]
    fn hold(
        self: &Arc<Self>,
        contents: &mut Contents,
        site: Site,
        state: State,
        dtype: DType,
        shape: &[usize],
    ) -> Untyped {
        let node = contents.nodes.insert(state, dtype, shape, site.place);
        contents.nodes[node].is_held = true;
        Untyped(Arc::new(Handle {
            node,
            dtype,
            shape: Extents::from_slice(shape),
            storage: OnceLock::new(),
            graph: self.clone(),
        }))
    }

    /// Stores `tensors`, which are all of this graph, by one plan.
    pub(super) fn evaluate(&self, tensors: &[&Untyped]) -> Result<()> {
        let ids: Inputs = tensors.iter().map(|tensor| tensor.0.node).collect();
        let mut contents = self.lock()?;
        let outcome = contents.evaluate(self, &ids);
        self.catch_up(&mut contents);
        outcome
    }

    /// As [`evaluate`](Self::evaluate), for the operands of a call, which are refused if they are
    /// on another stream.
    pub(super) fn evaluate_own(self: &Arc<Self>, site: Site, tensors: &[&Untyped]) -> Result<()> {
        tensors
            .iter()
            .try_for_each(|tensor| self.must_own(site, tensor))?;
        self.evaluate(tensors)
    }

    pub(super) fn must_own(self: &Arc<Self>, site: Site, tensor: &Untyped) -> Result<()> {
        if Arc::ptr_eq(tensor.graph(), self) {
            return Ok(());
        }
        Err(site.refuse("its tensors are on different streams; move one with `to`"))
    }

    /// What [`evaluate`](Self::evaluate) would do.
    pub(super) fn explain(&self, tensors: &[&Untyped]) -> Result<Plan> {
        let ids: Inputs = tensors.iter().map(|tensor| tensor.0.node).collect();
        self.lock()?.explain(self, &ids)
    }
}

/// Gives the number of elements, unless the shape is too large for a node.
pub(super) fn check_shape(site: Site, shape: &[usize]) -> Result<usize> {
    if shape.len() > AxisMask::BITS as usize {
        return Err(site.too_many_axes(shape.len()));
    }
    // Even with no elements, so that no product of some of the extents overflows.
    let multiply = |product: usize, &extent: &usize| product.saturating_mul(extent.max(1));
    if shape.iter().fold(1, multiply) > MAX_ELEMENTS {
        return Err(site.refuse(format_args!("the shape {shape:?} has too many elements")));
    }
    Ok(layout::count(shape))
}

impl Untyped {
    pub(super) fn dtype(&self) -> DType {
        self.0.dtype
    }

    pub(super) fn shape(&self) -> &[usize] {
        &self.0.shape
    }

    pub(super) fn graph(&self) -> &Arc<Graph> {
        &self.0.graph
    }

    /// Its elements, which are computed if they have not been.
    pub(super) fn storage(&self) -> Result<&Storage> {
        if let Some(storage) = self.0.storage.get() {
            return Ok(storage);
        }
        let graph = self.graph();
        let mut contents = graph.lock()?;
        contents.evaluate(graph, &[self.0.node])?;
        let storage = contents.nodes[self.0.node]
            .storage()
            .expect("it has been evaluated");
        Ok(self.0.storage.get_or_init(|| storage.clone()))
    }

    /// Whether its elements have been computed.
    pub(super) fn is_stored(&self) -> Result<bool> {
        Ok(self.graph().lock()?.nodes[self.0.node].storage().is_some())
    }

    /// Whether it is a slice, a transpose or a broadcast that has not been computed.
    pub(super) fn is_view(&self) -> Result<bool> {
        let contents = self.graph().lock()?;
        Ok(matches!(
            contents.nodes[self.0.node].operation(),
            Some(Operation::View(_))
        ))
    }

    /// Whether it is stored, and nothing else can see its buffer.
    pub(super) fn is_sole_owner(&mut self) -> Result<bool> {
        /// The node's, and the handle's.
        const OWN_REFERENCES: usize = 2;

        self.storage()?;
        if Arc::get_mut(&mut self.0).is_none() {
            return Ok(false);
        }
        let contents = self.graph().lock()?;
        let is_used = contents.nodes[self.0.node].uses > 0;
        Ok(!is_used && self.storage()?.is_writable(OWN_REFERENCES))
    }
}

impl Drop for Handle {
    fn drop(&mut self) {
        self.graph.release(self.node);
    }
}

impl Source<'_> {
    pub(super) fn shape(&self) -> &[usize] {
        match self {
            Self::Tensor(tensor) => tensor.shape(),
            Self::Literal(_) => &[],
        }
    }
}

impl std::fmt::Debug for Untyped {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(
            f,
            "{}, {:?} on {}",
            self.dtype(),
            self.shape(),
            self.graph().stream.device()
        )
    }
}
