//! Random programs with planted faults, against a model of which elements each fault has tainted.
//!
//! Several threads run at once and share the streams, so their launches meet in the same epochs.
//! Each has buffers of its own, which pass to another thread half way. Every planted fault has its
//! own bad index, so an error tells where it came from.

use std::collections::BTreeSet;
use std::ops::Range;

use anyhow::{Context as _, Result, anyhow, bail, ensure};
use gpu_hl::prelude::*;
use gpu_hl::{Error, FaultKind, Graph, HostBuffer};
use proptest::prelude::*;
use proptest::test_runner::{Config, RngAlgorithm, TestCaseError, TestRng, TestRunner};

use crate::harness::{Context, same};

const THREADS: usize = 3;
const STREAMS: usize = 3;
const BUFFERS: usize = 3;
const LEN: usize = 8;

#[derive(Clone, Copy, Debug)]
enum Operation {
    Fill,
    Copy,
    /// The kernels of these names.
    Assign,
    Add,
    SetFirst,
    /// A prefix sum, which passes cleared words on to the stream's next.
    Scan,
    /// Sets the first element to a sum, by way of a temporary.
    Sum,
}

/// Reads `len` elements of one buffer, and writes as many of another.
#[derive(Clone, Copy, Debug)]
struct Work {
    operation: Operation,
    buffers: [usize; 2],
    starts: [usize; 2],
    len: usize,
    /// The index that it reads first. One that is not zero is out of range, where the operation
    /// takes indices.
    first: usize,
}

#[derive(Clone, Debug)]
enum Action {
    /// With how often it is done.
    Work(Work, usize),
    /// Only the step at this position keeps its fault, since several may give errors too many.
    Record(Vec<Work>, usize),
    Replay,
    Renew(usize),
    Download(usize, Range<usize>),
    DownloadLater(usize),
    View(usize),
    Wait,
}

#[kernel]
fn assign(x: &[u32], first: usize, y: &mut [u32]) {
    let i = global_id();
    if i < y.len() {
        y[i] = x[select(i == 0, first, i)] + 1;
    }
}

#[kernel]
fn add(x: &[u32], first: usize, y: &mut [u32]) {
    let i = global_id();
    if i < y.len() {
        y[i] += x[select(i == 0, first, i)];
    }
}

#[kernel]
fn set_first(x: &[u32], first: usize, y: &mut [u32]) {
    if global_id() == 0 {
        y[0] = x[first] + 3;
    }
}

fn work() -> impl Strategy<Value = Work> {
    use Operation::{Add, Assign, Copy, Fill, Scan, SetFirst, Sum};
    let operation = prop::sample::select(vec![
        Fill, Fill, Copy, Copy, Assign, Assign, Add, SetFirst, Scan, Sum,
    ]);
    let first = prop_oneof![5 => Just(0), 1 => 100..1_000_000usize];
    let parts = (
        operation,
        0..BUFFERS,
        1..BUFFERS,
        1..=LEN,
        [0..LEN, 0..LEN],
        first,
    );
    parts.prop_map(|(operation, from, ahead, len, starts, first)| Work {
        operation,
        buffers: [from, (from + ahead) % BUFFERS],
        starts: starts.map(|start| start % (LEN - len + 1)),
        len,
        first: if matches!(operation, Fill | Copy) {
            0
        } else {
            first
        },
    })
}

/// Each action comes with its stream.
fn program() -> impl Strategy<Value = Vec<(usize, Action)>> {
    let action = prop_oneof![
        30 => work().prop_map(|work| Action::Work(work, 1)),
        1 => (work(), 2..120usize).prop_map(|(work, times)| Action::Work(work, times)),
        2 => (prop::collection::vec(work(), 1..6), 0..6usize).prop_map(|(all, faulty)| Action::Record(all, faulty)),
        5 => Just(Action::Replay),
        1 => (0..BUFFERS).prop_map(Action::Renew),
        6 => (0..BUFFERS, 0..LEN, 1..4usize).prop_map(|(n, at, len)| Action::Download(n, at..LEN.min(at + len))),
        1 => (0..BUFFERS).prop_map(Action::DownloadLater),
        1 => (0..BUFFERS).prop_map(Action::View),
        1 => Just(Action::Wait),
    ];
    prop::collection::vec((0..STREAMS, action), 0..60)
}

/// An element's value, which counts only if it is clean, and the bad indices of the faults that
/// taint it.
#[derive(Clone, Debug, Default)]
struct Cell {
    value: u32,
    faults: BTreeSet<usize>,
}

impl Work {
    fn range(&self, side: usize) -> Range<usize> {
        self.starts[side]..self.starts[side] + self.len
    }

    fn model(&self, model: &mut [Vec<Cell>]) {
        let x = model[self.buffers[0]][self.range(0)].to_vec();
        let y = &mut model[self.buffers[1]][self.range(1)];
        let mut faults = BTreeSet::from_iter(x.iter().flat_map(|cell| cell.faults.iter().copied()));
        faults.extend((self.first > 0).then_some(self.first));
        let sum = |end: usize| {
            x[..end]
                .iter()
                .fold(0u32, |sum, cell| sum.wrapping_add(cell.value))
        };
        let computed = |value: u32, faults: &BTreeSet<usize>| Cell {
            value,
            faults: faults.clone(),
        };
        match self.operation {
            Operation::Fill => y.fill(Cell {
                value: 7,
                faults: BTreeSet::new(),
            }),
            Operation::Copy => y.clone_from_slice(&x),
            Operation::Assign => y
                .iter_mut()
                .zip(&x)
                .for_each(|(y, x)| *y = computed(x.value.wrapping_add(1), &faults)),
            Operation::Scan => y
                .iter_mut()
                .zip(1..)
                .for_each(|(y, end)| *y = computed(sum(end), &faults)),
            Operation::Sum => y[0] = computed(sum(x.len()), &faults),
            Operation::Add => {
                faults.extend(y.iter().flat_map(|cell| cell.faults.clone()));
                y.iter_mut()
                    .zip(&x)
                    .for_each(|(y, x)| *y = computed(y.value.wrapping_add(x.value), &faults));
            }
            // Nobody knows which elements it writes: it cleans none, and may taint all.
            Operation::SetFirst => {
                y[0].value = x[0].value.wrapping_add(3);
                y.iter_mut().for_each(|cell| cell.faults.extend(&faults));
            }
        }
    }

    fn run(&self, stream: &Stream, buffers: &mut [Buffer<u32>]) -> gpu_hl::Result<()> {
        let [x, y] = buffers.get_disjoint_mut(self.buffers).expect("they differ");
        let x = x.slice(self.range(0))?;
        let mut y = y.slice_mut(self.range(1))?;
        let first = self.first;
        let config = LaunchConfig::grid(1).group(LEN);
        let gathered =
            x.gather(counting(0..self.len).map(op!(|i: usize| select(i == 0, first, i))));
        match self.operation {
            Operation::Fill => stream.fill(&mut y, 7),
            Operation::Copy => stream.copy(&x, &mut y),
            Operation::Assign => assign::launch(stream, config, (x, first, y)),
            Operation::Add => add::launch(stream, config, (x, first, y)),
            Operation::SetFirst => set_first::launch(stream, config, (x, first, y)),
            Operation::Scan => stream.inclusive_scan(gathered, op!(|x: u32, y: u32| x + y), y),
            Operation::Sum => stream.copy(&stream.wrapping_sum(gathered)?, &mut y.slice_mut(..1)?),
        }
    }
}

/// What one thread at a time works on.
struct World {
    model: Vec<Vec<Cell>>,
    buffers: Vec<Buffer<u32>>,
    landing: HostBuffer<u32>,
    graph: Option<(Graph, Vec<Work>)>,
}

impl World {
    fn new(stream: &Stream) -> Result<Self> {
        Ok(Self {
            model: vec![vec![Cell::default(); LEN]; BUFFERS],
            buffers: (0..BUFFERS)
                .map(|_| stream.zeros(LEN))
                .collect::<Result<_, _>>()?,
            landing: stream.device().pinned(LEN)?,
            graph: None,
        })
    }

    fn step(&mut self, stream: &Stream, action: &Action) -> Result<()> {
        let Self {
            model,
            buffers,
            landing,
            graph,
        } = self;
        match *action {
            Action::Work(work, times) => {
                for _ in 0..times {
                    work.model(model);
                    work.run(stream, buffers)?;
                }
            }
            Action::Record(ref all, faulty) => {
                let mend = |(step, &work): (usize, &Work)| {
                    if step == faulty {
                        work
                    } else {
                        Work { first: 0, ..work }
                    }
                };
                let all = Vec::from_iter(all.iter().enumerate().map(mend));
                let record =
                    |stream: &Stream| all.iter().try_for_each(|work| work.run(stream, buffers));
                *graph = Some((stream.device().record(record)?.0, all));
            }
            Action::Replay => {
                if let Some((graph, all)) = graph {
                    all.iter().for_each(|work| work.model(model));
                    stream.replay(graph)?;
                }
            }
            // The new buffer may get the old one's memory from the pool, but not its taint.
            Action::Renew(n) => {
                *graph = None;
                model[n].fill(Cell::default());
                buffers.remove(n);
                buffers.insert(n, stream.zeros(LEN)?);
            }
            Action::Download(n, ref range) => {
                agrees(
                    stream.download(&buffers[n].slice(range.clone())?),
                    &model[n][range.clone()],
                )?;
            }
            Action::DownloadLater(n) => {
                agrees(stream.start_download(&buffers[n])?.wait(), &model[n])?
            }
            Action::View(n) => {
                stream.copy(&buffers[n], landing)?;
                agrees(landing.read().map(|view| view.to_vec()), &model[n])?;
            }
            // It reports any thread's fault, and changes no taint.
            Action::Wait => ensure!(
                matches!(stream.wait(), Ok(()) | Err(Error::Fault(_))),
                "a wait failed"
            ),
        }
        Ok(())
    }
}

fn agrees(read: gpu_hl::Result<Vec<u32>>, cells: &[Cell]) -> Result<()> {
    let faults = BTreeSet::from_iter(
        cells
            .iter()
            .flat_map(|cell| &cell.faults)
            .map(|&index| index as i128),
    );
    match read {
        Ok(values) if faults.is_empty() => same(
            &values,
            &Vec::from_iter(cells.iter().map(|cell| cell.value)),
        ),
        Ok(values) => bail!("{values:?} was read, though the indices {faults:?} taint it"),
        Err(Error::Fault(fault)) => match fault.kind {
            FaultKind::OutOfRange { index, .. } if faults.contains(&index) => Ok(()),
            _ => bail!("the indices {faults:?} taint it, and the error is: {fault}"),
        },
        Err(error) => Err(error.into()),
    }
}

fn check(device: &Device, mut programs: Vec<Vec<(usize, Action)>>) -> Result<()> {
    let streams = (0..STREAMS)
        .map(|_| device.stream())
        .collect::<Result<Vec<_>, _>>()?;
    let mut worlds = programs
        .iter()
        .map(|_| World::new(&streams[0]))
        .collect::<Result<Vec<_>>>()?;
    for program in &mut programs {
        let ends =
            (0..BUFFERS).flat_map(|n| [Action::Download(n, 0..2), Action::Download(n, 2..LEN)]);
        program.extend(ends.map(|action| (0, action)));
    }
    for half in 0..2 {
        let run = |world: &mut World, program: &[(usize, Action)]| {
            let actions = program
                .chunks(program.len().div_ceil(2))
                .nth(half)
                .unwrap_or_default();
            actions.iter().try_for_each(|(stream, action)| {
                world
                    .step(&streams[*stream], action)
                    .with_context(|| format!("at {action:?}"))
            })
        };
        std::thread::scope(|scope| {
            let pairs = worlds.iter_mut().zip(&programs);
            let threads = Vec::from_iter(
                pairs.map(|(world, program)| scope.spawn(move || run(world, program))),
            );
            threads
                .into_iter()
                .try_for_each(|thread| thread.join().expect("no thread panics"))
        })?;
    }
    Ok(())
}

pub(super) fn random_programs(context: &Context) -> Result<()> {
    let cases = if context.is_slow() { 2 } else { 20 } * if context.full { 20 } else { 1 };
    let config = Config {
        cases,
        failure_persistence: None,
        max_shrink_iters: 200,
        ..Config::default()
    };
    let mut runner =
        TestRunner::new_with_rng(config, TestRng::deterministic_rng(RngAlgorithm::ChaCha));
    let test = |programs| {
        check(&context.device, programs).map_err(|error| TestCaseError::fail(format!("{error:#}")))
    };
    runner
        .run(&prop::collection::vec(program(), THREADS), test)
        .map_err(|error| anyhow!("{error}"))
}
