//! Random programs of copies, kernels, drops and replays, on several streams and threads, against a
//! sequential model.
//!
//! The threads take turns in the program's order, so that order is the only right one. None waits
//! for the device, so only the runtime's own tracking can keep it.

use std::ops::Range;
use std::sync::{Condvar, Mutex};

use anyhow::{Result, anyhow};
use gpu_hl::prelude::*;
use gpu_hl::snippet::Binary;
use gpu_hl::{Graph, HostBuffer};
use proptest::prelude::*;
use proptest::test_runner::{Config, RngAlgorithm, TestCaseError, TestRng, TestRunner};

use crate::groups::ir::kit::same;
use crate::groups::streams::brake::Brake;
use crate::harness::Context;

const THREADS: usize = 3;
const STREAMS: usize = 3;
const BUFFERS: usize = 3;
const GRAPHS: usize = 2;
/// Buffers are this many units long, and views are whole units.
const UNITS: usize = 4;

/// What can be recorded. `from` is another buffer, counted on from `to`.
#[derive(Clone, Debug)]
enum Work {
    Fill {
        to: usize,
        units: Range<usize>,
        value: u32,
    },
    Upload {
        to: usize,
        units: Range<usize>,
        value: u32,
    },
    Copy {
        to: usize,
        units: Range<usize>,
        from: usize,
    },
    Mix {
        to: usize,
        units: Range<usize>,
        from: usize,
    },
    Stash {
        from: usize,
    },
    Restore {
        to: usize,
    },
}

#[derive(Clone, Debug)]
enum Action {
    Work(Work),
    Record(usize, Vec<Work>),
    Replay(usize),
    DropBuffer(usize),
    DropStream,
    Download(usize),
    ViewStash,
    Brake,
}

/// An action, with its thread and its stream.
type Step = (usize, usize, Action);

fn work() -> impl Strategy<Value = Work> {
    let units =
        || (0..UNITS).prop_flat_map(|start| (start + 1..=UNITS).prop_map(move |end| start..end));
    prop_oneof![
        2 => (0..BUFFERS, units(), any::<u32>()).prop_map(|(to, units, value)| Work::Fill { to, units, value }),
        1 => (0..BUFFERS, units(), any::<u32>()).prop_map(|(to, units, value)| Work::Upload { to, units, value }),
        2 => (0..BUFFERS, units(), 1..BUFFERS).prop_map(|(to, units, from)| Work::Copy { to, units, from }),
        4 => (0..BUFFERS, units(), 1..BUFFERS).prop_map(|(to, units, from)| Work::Mix { to, units, from }),
        1 => (0..BUFFERS).prop_map(|from| Work::Stash { from }),
        1 => (0..BUFFERS).prop_map(|to| Work::Restore { to }),
    ]
}

fn program() -> impl Strategy<Value = Vec<Step>> {
    let action = prop_oneof![
        20 => work().prop_map(Action::Work),
        3 => (0..GRAPHS, prop::collection::vec(work(), 0..5)).prop_map(|(slot, all)| Action::Record(slot, all)),
        10 => (0..GRAPHS).prop_map(Action::Replay),
        2 => (0..BUFFERS).prop_map(Action::DropBuffer),
        1 => Just(Action::DropStream),
        1 => (0..BUFFERS).prop_map(Action::Download),
        1 => Just(Action::ViewStash),
        1 => Just(Action::Brake),
    ];
    prop::collection::vec((0..THREADS, 0..STREAMS, action), 0..80)
}

/// Memory is never reused here, since a graph goes on using a buffer that the program has dropped.
#[derive(Default)]
struct Model {
    memories: Vec<Vec<u32>>,
    /// Which memory each buffer is.
    names: [usize; BUFFERS],
    stash: Vec<u32>,
    graphs: [([usize; BUFFERS], Vec<Work>); GRAPHS],
}

/// The buffer that is read, its elements, and those that are written. The read ones mirror the
/// written.
fn operands(
    to: usize,
    from: usize,
    units: &Range<usize>,
    unit: usize,
) -> (usize, Range<usize>, Range<usize>) {
    let read = (UNITS - units.end) * unit..(UNITS - units.start) * unit;
    (
        (to + from) % BUFFERS,
        read,
        units.start * unit..units.end * unit,
    )
}

impl Model {
    fn run(&mut self, names: [usize; BUFFERS], work: &Work, unit: usize) {
        match *work {
            Work::Fill {
                to,
                ref units,
                value,
            }
            | Work::Upload {
                to,
                ref units,
                value,
            } => {
                self.memories[names[to]][operands(to, 0, units, unit).2].fill(value);
            }
            Work::Copy {
                to,
                ref units,
                from,
            }
            | Work::Mix {
                to,
                ref units,
                from,
            } => {
                let ((from, read, written), keep) = (
                    operands(to, from, units, unit),
                    matches!(work, Work::Mix { .. }),
                );
                let source = self.memories[names[from]][read].to_vec();
                for (y, x) in self.memories[names[to]][written].iter_mut().zip(source) {
                    *y = if keep {
                        y.wrapping_mul(3).wrapping_add(x).wrapping_add(1)
                    } else {
                        x
                    };
                }
            }
            Work::Stash { from } => self.stash.clone_from(&self.memories[names[from]]),
            Work::Restore { to } => self.memories[names[to]].clone_from(&self.stash),
        }
    }
}

struct Memory<'a> {
    buffers: Vec<Buffer<u32>>,
    stash: HostBuffer<u32>,
    mix: &'a Snippet<Binary>,
    unit: usize,
}

impl Memory<'_> {
    fn run(&mut self, stream: &Stream, work: &Work) -> gpu_hl::Result<()> {
        let Self {
            buffers,
            stash,
            mix,
            unit,
        } = self;
        match *work {
            Work::Fill {
                to,
                ref units,
                value,
            }
            | Work::Upload {
                to,
                ref units,
                value,
            } => {
                let mut view = buffers[to].slice_mut(operands(to, 0, units, *unit).2)?;
                match work {
                    Work::Fill { .. } => stream.fill(&mut view, value),
                    _ => stream.copy(&vec![value; view.len()], &mut view),
                }
            }
            Work::Copy {
                to,
                ref units,
                from,
            }
            | Work::Mix {
                to,
                ref units,
                from,
            } => {
                let (from, read, written) = operands(to, from, units, *unit);
                let [x, y] = buffers.get_disjoint_mut([from, to]).expect("they differ");
                match work {
                    Work::Copy { .. } => stream.copy(&x.slice(read)?, &mut y.slice_mut(written)?),
                    _ => mix.run_in_place(stream, &mut y.slice_mut(written)?, &x.slice(read)?),
                }
            }
            Work::Stash { from } => stream.copy(&buffers[from], stash),
            Work::Restore { to } => stream.copy(&*stash, &mut buffers[to]),
        }
    }
}

struct World<'a> {
    model: Model,
    memory: Memory<'a>,
    streams: Vec<Stream>,
    graphs: [Option<Graph>; GRAPHS],
    brake: &'a Brake,
    done: usize,
    outcome: Result<()>,
}

impl World<'_> {
    fn step(&mut self, which: usize, action: &Action) -> Result<()> {
        let Self {
            model,
            memory,
            streams,
            graphs,
            brake,
            ..
        } = self;
        let (stream, unit) = (&streams[which], memory.unit);
        match action {
            Action::Work(work) => {
                model.run(model.names, work, unit);
                memory.run(stream, work)?;
            }
            Action::Record(slot, all) => {
                model.graphs[*slot] = (model.names, all.clone());
                graphs[*slot] = Some(
                    stream
                        .device()
                        .record(|s| all.iter().try_for_each(|w| memory.run(s, w)))?
                        .0,
                );
            }
            Action::Replay(slot) => {
                let (names, all) = model.graphs[*slot].clone();
                all.iter().for_each(|work| model.run(names, work, unit));
                graphs[*slot]
                    .iter()
                    .try_for_each(|graph| stream.replay(graph))?;
            }
            &Action::DropBuffer(buffer) => {
                model.names[buffer] = model.memories.len();
                model.memories.push(vec![0; UNITS * unit]);
                memory.buffers.remove(buffer);
                memory.buffers.insert(buffer, stream.zeros(UNITS * unit)?);
            }
            Action::DropStream => streams[which] = stream.device().stream()?,
            &Action::Download(n) => same(
                &stream.download(&memory.buffers[n])?,
                &model.memories[model.names[n]],
            )?,
            Action::ViewStash => same(&memory.stash.read()?, &model.stash)?,
            Action::Brake => brake.apply(stream)?,
        }
        Ok(())
    }
}

fn check(
    device: &Device,
    mix: &Snippet<Binary>,
    brake: &Brake,
    unit: usize,
    mut steps: Vec<Step>,
) -> Result<()> {
    steps.extend(
        (0..BUFFERS)
            .map(Action::Download)
            .chain([Action::ViewStash])
            .map(|action| (0, 0, action)),
    );
    let (streams, len) = (
        (0..STREAMS)
            .map(|_| device.stream())
            .collect::<Result<Vec<_>, _>>()?,
        UNITS * unit,
    );
    let buffers = (0..BUFFERS)
        .map(|_| streams[0].zeros(len))
        .collect::<Result<_, _>>()?;
    let (memories, names) = (vec![vec![0; len]; BUFFERS], std::array::from_fn(|n| n));
    let model = Model {
        memories,
        names,
        stash: vec![0; len],
        ..Model::default()
    };
    let memory = Memory {
        buffers,
        stash: device.pinned(len)?,
        mix,
        unit,
    };
    let world = World {
        model,
        memory,
        streams,
        graphs: Default::default(),
        brake,
        done: 0,
        outcome: Ok(()),
    };
    let (world, turn) = (Mutex::new(world), Condvar::new());
    let serve = |thread: usize| {
        for (position, (_, stream, action)) in steps
            .iter()
            .enumerate()
            .filter(|(_, step)| step.0 == thread)
        {
            let waiting = |world: &mut World<'_>| world.done < position;
            let mut world = turn
                .wait_while(world.lock().expect("no panic"), waiting)
                .expect("no panic");
            if world.outcome.is_ok() {
                world.outcome = world
                    .step(*stream, action)
                    .map_err(|error| error.context(format!("step {position}")));
            }
            world.done += 1;
            turn.notify_all();
        }
    };
    std::thread::scope(|scope| {
        (0..THREADS).for_each(|thread| _ = scope.spawn(move || serve(thread)))
    });
    world.into_inner().expect("no panic").outcome
}

pub(super) fn random_programs(context: &Context) -> Result<()> {
    let (mix, brake) = (
        Snippet::binary("c[idx] = 3 * a[idx] + b[idx] + 1;")?,
        Brake::new(&context.device)?,
    );
    let (unit, cases) = (
        if context.is_slow() { 4 } else { 1 << 12 },
        if context.full { 600 } else { 30 },
    );
    let config = Config {
        cases,
        failure_persistence: None,
        max_shrink_iters: 200,
        ..Config::default()
    };
    let mut runner =
        TestRunner::new_with_rng(config, TestRng::deterministic_rng(RngAlgorithm::ChaCha));
    let test = |steps| {
        check(&context.device, &mix, &brake, unit, steps)
            .map_err(|e| TestCaseError::fail(format!("{e:#}")))
    };
    runner
        .run(&program(), test)
        .map_err(|error| anyhow!("{error}"))
}
