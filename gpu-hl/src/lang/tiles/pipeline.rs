//! Loads of tiles, which hand a tile out only once it has arrived.
//!
//! A loop over tiles has memory for a few steps, called its *stages*. While one step is worked on,
//! the copies for the next ones are under way.

use super::copier::Copier;
use super::matrix::Matrix;
use super::memory::{self, Layout, Region, publish};
use super::ptx;
use crate::lang::expansion::lt;
use crate::lang::staged::{constant, either, repeat, repeat_until, when};
use crate::lang::{self, Val};

/// More copies under way than for so many steps gain nothing.
const MAX_STAGES: usize = 8;

/// A tile that has arrived, as its user sees it.
#[derive(Clone, Copy)]
pub(super) struct Loaded {
    pub region: Region,
    pub is_transposed: bool,
    pub allows_tf32: bool,
}

/// Tiles that follow one another along an axis of a matrix. All is as the matrix is stored.
#[derive(Clone, Copy)]
pub(crate) struct Sequence {
    matrix: Matrix,
    origin: [Val<usize>; 2],
    shape: [usize; 2],
    axis: usize,
    pub count: Val<usize>,
}

/// How a loop over tiles uses its memory.
#[derive(Clone, Copy)]
pub(super) struct Stages {
    pub count: usize,
    /// For how many steps after its own a tile is still being read.
    pub lag: usize,
}

impl Loaded {
    pub(super) fn shape(&self) -> [usize; 2] {
        let [rows, columns] = self.region.layout.shape;
        if self.is_transposed {
            [columns, rows]
        } else {
            [rows, columns]
        }
    }

    /// The tile of `shape` at `origin`, which keeps its memory.
    pub(super) fn of(matrix: &Matrix, origin: [Val<usize>; 2], shape: [usize; 2]) -> Self {
        let layout = Layout::of_factor(matrix.format(), matrix.oriented(shape));
        let region = Region::new(layout, 1);
        // Its memory may have been another tile's, or its own in an earlier round of a loop.
        lang::barrier();
        Sequence::new(*matrix, origin, shape, 0).loader(&region)(constant(0), &region);
        end_batch();
        wait_for_batches(0);
        publish();
        Self::in_region(matrix, region)
    }

    fn in_region(matrix: &Matrix, region: Region) -> Self {
        Self {
            region,
            is_transposed: matrix.is_transposed,
            allows_tf32: matrix.allows_tf32,
        }
    }
}

fn end_batch() {
    if lang::target().matrix_units {
        ptx::end_batch();
    }
}

fn wait_for_batches(left: usize) {
    if lang::target().matrix_units {
        ptx::wait_for_batches(left);
    }
}

impl Sequence {
    /// From the tile of `shape` at `origin` to the end of `axis`, as the matrix's user sees it.
    pub(crate) fn new(
        matrix: Matrix,
        origin: [Val<usize>; 2],
        shape: [usize; 2],
        axis: usize,
    ) -> Self {
        let origin = matrix.oriented(origin);
        let shape = matrix.oriented(shape);
        let axis = matrix.oriented([0, 1])[axis];
        let rest = matrix.extents[axis].saturating_sub(origin[axis]);
        Self {
            matrix,
            origin,
            shape,
            axis,
            count: rest.div_ceil(shape[axis].into()),
        }
    }

    /// As its user sees it.
    pub(super) fn tile_shape(&self) -> [usize; 2] {
        self.matrix.oriented(self.shape)
    }

    pub(super) fn is_read_only(&self) -> bool {
        self.matrix.is_read_only()
    }

    pub(super) fn layout(&self) -> Layout {
        Layout::of_factor(self.matrix.format(), self.shape)
    }

    /// What starts to fill a region like `first` with the tile of a step. That ends with the lane's
    /// batch of copies.
    fn loader(self, first: &Region) -> impl Fn(Val<u32>, &Region) + use<> {
        let copier = Copier::new(&self.matrix, self.origin, self.axis, first);
        move |step, region| {
            let at_once = || {
                let mut origin = self.origin;
                let distance = step.cast::<usize>() * Val::from(self.shape[self.axis]);
                origin[self.axis] = origin[self.axis] + distance;
                self.matrix.load(origin, region);
            };
            match &copier {
                Some(copier) => {
                    either(copier.is_possible, &|| copier.start(step, region), &at_once)
                }
                None => at_once(),
            }
        }
    }
}

/// How many steps of `sequences` the free memory holds, if they can be copied in the background.
pub(super) fn room_for_stages(sequences: &[Sequence]) -> usize {
    if !lang::target().matrix_units {
        return 1;
    }
    let step_bytes: usize = sequences.iter().map(|own| own.layout().bytes()).sum();
    (memory::free_bytes() / step_bytes).clamp(1, MAX_STAGES)
}

/// What a loop over tiles does in each step, with the step's number.
pub(super) struct Work<'a> {
    /// Before the copies for a later step are started, so that they do not hold it up.
    pub early: &'a dyn Fn(Val<u32>, &[Loaded]),
    /// After them.
    pub late: &'a dyn Fn(Val<u32>, &[Loaded]),
}

/// Does `work` on the tiles of `sequences`, until the shortest ends.
pub(super) fn for_each_step(sequences: &[Sequence], stages: Stages, work: &Work<'_>) {
    let most = Val::from(u32::MAX as usize - MAX_STAGES);
    let count = sequences
        .iter()
        .fold(most, |least, own| least.min(own.count));
    let count = count.cast::<u32>();
    let ahead = stages.count - 1 - stages.lag;
    memory::temporarily(|| {
        let first = |sequence: &Sequence| Region::new(sequence.layout(), stages.count);
        let regions = Vec::from_iter(sequences.iter().map(first));
        let loaders = std::iter::zip(sequences, &regions).map(|(own, first)| own.loader(first));
        let loaders = Vec::from_iter(loaders);
        let tiles_of = |step: Val<u32>| {
            let stage = step % constant(stages.count);
            let pairs = std::iter::zip(sequences, &regions);
            Vec::from_iter(
                pairs.map(|(own, first)| Loaded::in_region(&own.matrix, first.copy(stage))),
            )
        };
        let start_loads = |step: Val<u32>| {
            when((ahead > 0).then(|| lt(step, count)), &|| {
                for (load, tile) in loaders.iter().zip(tiles_of(step)) {
                    load(step, &tile.region);
                }
            });
            // Even an empty batch is counted, so each step waits for the same number.
            end_batch();
        };

        if ahead > 0 {
            // The memory may have been another tile's.
            lang::barrier();
            repeat(ahead, &start_loads);
        }
        repeat_until(count, &|step| {
            if ahead == 0 {
                lang::barrier();
                start_loads(step);
            }
            wait_for_batches(ahead.saturating_sub(1));
            // This also shows that all lanes are done with the stage that is filled next.
            publish();
            let tiles = tiles_of(step);
            (work.early)(step, &tiles);
            if ahead > 0 {
                start_loads(step + constant(ahead));
            }
            (work.late)(step, &tiles);
        });
    });
}
