//! From a program to its launches.

use std::any::TypeId;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, Mutex, OnceLock};
use std::thread;

use smallvec::SmallVec;

use super::emit::{self, Stage};
use super::schedule::Hardware;
use super::spec::Instance;
use super::{Expr, Program};
use crate::ir::{self, Builder, Constant, Kernel, Target, Value};
use crate::lang::fragment::LaunchKey;
use crate::runtime::{Mode, Span, Zeros, with_fitting_groups};
use crate::sync::lock;
use crate::{Arg, AsView, CompiledKernel, DType, Device, LaunchConfig, Result, Stream};

/// Code from elsewhere that a program calls at each point, such as an `op!` or a snippet.
pub(crate) trait Callee {
    /// Adds words that tell its code from any other's.
    fn identify(&self, key: &mut Vec<u64>);

    /// Adds its own parameters to a kernel.
    fn declare(&self, builder: &mut Builder) -> Routine<'_>;

    /// Adds the arguments for those.
    fn pass<'a>(&'a self, arguments: &mut dyn FnMut(Arg<'a>));
}

/// Emits a call, from the scalars of all its operands to those of its results. A `bool` is a
/// `Bool`, and a 16-bit float is its bits.
pub(crate) type Routine<'a> = Box<dyn Fn(&mut Builder, &[Value]) -> Vec<Value> + 'a>;

/// An element whose value the host knows.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Literal {
    pub dtype: DType,
    /// The bits of each scalar, as they are stored. Only a complex number has a second.
    pub bits: [u64; 2],
}

/// What a launch passes for each of its program's buffers, scalars and callees.
pub(crate) struct Operands<'a> {
    /// The caller has borrowed those mutably that the program writes.
    pub buffers: &'a [Span<'a>],
    pub scalars: &'a [Literal],
    pub callees: &'a [&'a dyn Callee],
}

/// A program that is ready to be launched on one device, always with callees of the same code.
pub(crate) struct Launcher {
    program: Program,
    /// It is replaced if its kernel turns out to allow only smaller groups.
    prepared: Mutex<Arc<Prepared>>,
}

struct Prepared {
    instance: Instance,
    /// One for each launch.
    kernels: OnceLock<SmallVec<[CompiledKernel; 2]>>,
}

/// The kernel of a program that reduces nothing, for a target of which no device is at hand.
pub(crate) fn kernel(
    mut program: Program,
    target: &Target,
    name: &str,
    callees: &[&dyn Callee],
) -> Result<Kernel> {
    /// About as many as a large GPU has.
    const COMPUTE_UNITS: usize = 128;

    program.collapse();
    let Instance { spec, .. } = Instance::new(
        &program,
        Hardware {
            target,
            compute_units: COMPUTE_UNITS,
        },
    );
    ir::with_deep_stack(|| emit::kernel(name, target, &spec, Stage::Whole, callees))
}

/// What is done with each of a program's kernels.
type Action<'a> = &'a dyn Fn(&CompiledKernel, LaunchConfig, &[Arg<'_>]) -> Result<()>;

impl Launcher {
    pub(crate) fn new(mut program: Program, device: &Device) -> Self {
        program.collapse();
        let prepared = Prepared::new(&program, device).into();
        Self { program, prepared }
    }

    /// At most how many bytes its parameters take, without those of its callees.
    pub(crate) fn parameter_bytes(&self) -> usize {
        /// A pointer, an offset and a length.
        const BUFFER_BYTES: usize = 24;

        let prepared = lock(&self.prepared);
        let numbers = prepared.instance.numbers.len() * prepared.instance.spec.word.size();
        let scalars: usize = self
            .program
            .scalars
            .iter()
            .map(|dtype| dtype.size().max(4))
            .sum();
        // Two more buffers serve rows that are split.
        (self.program.buffers.len() + 2) * BUFFER_BYTES + scalars + numbers
    }

    /// How many kernels a launch starts.
    pub(crate) fn launches(&self, device: &Device) -> usize {
        lock(&self.prepared).stages(device).len()
    }

    /// Starts the program after the stream's earlier work. Faults give its kernel this `name`.
    ///
    /// # Safety
    /// The program's stores write every element of each buffer whose mode is `Overwrite`.
    pub(crate) unsafe fn launch(
        &self,
        stream: &Stream,
        name: &str,
        operands: &Operands<'_>,
    ) -> Result<()> {
        self.each_kernel(stream, name, operands, &|kernel, config, args| {
            kernel.launch_args(stream, config, args)
        })
    }

    /// Compiles what [`launch`](Self::launch) would, and starts nothing.
    pub(crate) fn compile(
        &self,
        stream: &Stream,
        name: &str,
        operands: &Operands<'_>,
    ) -> Result<()> {
        self.each_kernel(stream, name, operands, &CompiledKernel::compile_for)
    }

    fn each_kernel(
        &self,
        stream: &Stream,
        name: &str,
        operands: &Operands<'_>,
        action: Action<'_>,
    ) -> Result<()> {
        let mut is_first_attempt = true;
        with_fitting_groups(|| {
            let mut prepared = lock(&self.prepared);
            if !std::mem::take(&mut is_first_attempt) {
                *prepared = Prepared::new(&self.program, stream.device());
            }
            let current = prepared.clone();
            drop(prepared);
            current.each_kernel(stream, name, &self.program, operands, action)
        })
    }
}

/// Compiles the kernels of `launchers` that the device does not have yet, on all cores at once.
///
/// It only saves time. It leaves out programs with callees, which are the user's code and are traced
/// on the user's thread. A kernel that fails is tried again by its launch, which reports why.
pub(crate) fn compile_together<'a>(
    device: &Device,
    name: &str,
    launchers: impl Iterator<Item = &'a Launcher>,
) {
    let mut missing: Vec<(Arc<Prepared>, Stage, LaunchKey<0>)> = Vec::new();
    for launcher in launchers.filter(|launcher| launcher.program.callees.is_empty()) {
        let prepared = lock(&launcher.prepared).clone();
        for &stage in prepared.stages(device) {
            let key = prepared.key(name, stage, &[]);
            let is_listed = missing.iter().any(|(.., other)| other.0 == key.0);
            if !is_listed && !device.keeps_program(&key.0) {
                missing.push((prepared.clone(), stage, key));
            }
        }
    }
    if missing.len() < 2 {
        return;
    }

    let next = AtomicUsize::new(0);
    let work = || {
        while let Some((prepared, stage, key)) = missing.get(next.fetch_add(1, Ordering::Relaxed)) {
            let kernel = prepared.kernel(device, name, *stage, key, &[]);
            _ = kernel.and_then(|kernel| kernel.compile_common());
        }
    };
    // These are not rayon's threads, since one that waits there takes up other work, which might
    // need the lock of the caller's tensors.
    let cores = thread::available_parallelism().map_or(1, usize::from);
    thread::scope(|scope| {
        for _ in 1..cores.min(missing.len()) {
            // If the system gives no more threads, the others do the work.
            _ = thread::Builder::new().spawn_scoped(scope, work);
        }
        work();
    });
}

impl Prepared {
    fn new(program: &Program, device: &Device) -> Arc<Self> {
        Arc::new(Self {
            instance: Instance::new(program, Hardware::of(device)),
            kernels: OnceLock::new(),
        })
    }

    fn stages(&self, device: &Device) -> &'static [Stage] {
        let target = device.target();
        let can_join = target.forward_progress && target.atomics_64 && !target.is_processor();
        if self.instance.splits == 1 || can_join {
            &[Stage::Whole]
        } else {
            &[Stage::Totals, Stage::Join]
        }
    }

    /// `identities` are those of the callees.
    fn key(&self, name: &str, stage: Stage, identities: &[u64]) -> LaunchKey<0> {
        LaunchKey::of((
            TypeId::of::<Self>(),
            name,
            stage,
            &self.instance.spec,
            identities,
        ))
    }

    fn kernel(
        &self,
        device: &Device,
        name: &str,
        stage: Stage,
        key: &LaunchKey<0>,
        callees: &[&dyn Callee],
    ) -> Result<CompiledKernel> {
        let spec = &self.instance.spec;
        let emit = || emit::kernel(name, device.target(), spec, stage, callees);
        device.kept_program(&key.0, &|| ir::with_deep_stack(emit))
    }

    fn kernels(
        &self,
        device: &Device,
        name: &str,
        callees: &[&dyn Callee],
    ) -> Result<&[CompiledKernel]> {
        if let Some(kernels) = self.kernels.get() {
            return Ok(kernels);
        }
        let mut identities = Vec::new();
        for callee in callees {
            let start = identities.len();
            callee.identify(&mut identities);
            identities.push((identities.len() - start) as u64);
        }
        let find = |&stage: &Stage| {
            self.kernel(
                device,
                name,
                stage,
                &self.key(name, stage, &identities),
                callees,
            )
        };
        let kernels = self
            .stages(device)
            .iter()
            .map(find)
            .collect::<Result<_>>()?;
        Ok(self.kernels.get_or_init(|| kernels))
    }

    fn each_kernel(
        &self,
        stream: &Stream,
        name: &str,
        program: &Program,
        operands: &Operands<'_>,
        action: Action<'_>,
    ) -> Result<()> {
        let Instance {
            ref spec,
            ref numbers,
            groups,
            splits,
        } = self.instance;
        let kernels = self.kernels(stream.device(), name, operands.callees)?;
        let counts_arrivals = splits > 1 && kernels.len() == 1;
        let partials = (splits > 1)
            .then(|| stream.zeros::<u64>(self.partial_words(program)))
            .transpose()?;
        let arrivals = counts_arrivals
            .then(|| Zeros::take(stream, groups))
            .transpose()?;

        let mut args: SmallVec<[Arg<'_>; 24]> = SmallVec::new();
        for (info, &span) in program.buffers.iter().zip(operands.buffers) {
            // The kernel leaves out the checks that this length makes needless.
            assert_eq!(
                span.size(),
                info.len * info.dtype.size(),
                "a buffer has its program's length"
            );
            args.push(Arg::span(span, info.dtype.layout(), info.mode));
        }
        for scalar in operands.scalars {
            let layout = scalar.dtype.layout();
            let parts = scalar.bits.iter().take(layout.width() as usize);
            args.extend(parts.map(|&bits| Constant::from_bits(layout.scalar(), bits).into()));
        }
        args.extend(numbers.iter().map(|&number| number.into()));
        let words = DType::U64.layout();
        args.extend(
            partials
                .as_ref()
                .map(|buffer| Arg::span(buffer.view().span, words, Mode::Scratch)),
        );
        args.extend(
            arrivals
                .as_ref()
                .map(|buffer| Arg::span(buffer.view().span, words, Mode::Write)),
        );
        for callee in operands.callees {
            callee.pass(&mut |arg| args.push(arg));
        }

        for (kernel, grid) in kernels.iter().zip([groups * splits, groups]) {
            action(
                kernel,
                LaunchConfig::grid(grid).group(spec.schedule.group_size()),
                &args,
            )?;
        }
        drop(args);
        if let Some(arrivals) = arrivals {
            Zeros::leave(stream, arrivals);
        }
        Ok(())
    }

    /// The words that hold the total of every split of every row.
    fn partial_words(&self, program: &Program) -> usize {
        let Instance {
            ref spec,
            groups,
            splits,
            ..
        } = self.instance;
        let total_len = |(expr, _): &(Expr, DType)| match expr {
            Expr::Reduce {
                reducer, operands, ..
            } => reducer.total_len(program.dtype(operands[0])),
            _ => 0,
        };
        let parallel = program
            .axes
            .iter()
            .zip(&spec.schedule.tiles)
            .filter(|(axis, _)| !axis.is_reduced);
        let rows_in_tile: usize = parallel.map(|(_, tile)| tile.items).product();
        let words_in_row: usize = program.exprs.iter().map(total_len).sum();
        let teams = if spec.schedule.sweep.is_some() {
            let tiles_along =
                |&axis: &usize| spec.schedule.tiles[axis].count(program.axes[axis].extent as usize);
            spec.schedule.parallel.iter().map(tiles_along).product()
        } else {
            groups * spec.schedule.teams()
        };
        teams * rows_in_tile * words_in_row * splits
    }
}
