//! The host device's own machinery, through the back-end traits. What operations compute is tested
//! on every device.

mod control;
mod cooperation;
mod memory;
mod queues;

use std::mem::MaybeUninit;

use super::{HostOptions, adapter};
use crate::Result;
use crate::codegen::Tag;
use crate::ir::{
    Array, Builder, Builtin, Kernel, Lowered, Scalar, Value, Variant, with_deep_stack,
};
use crate::{Argument, Device, Launch, Memory, Queue, RawFault, Region};

const TAG: Tag = Tag::new(7, 2);

struct Rig {
    device: Box<dyn Device>,
    queue: Box<dyn Queue>,
}

struct Buffer {
    memory: Box<dyn Memory>,
    bytes: usize,
}

impl Buffer {
    fn region(&self) -> Region<'_> {
        Region {
            memory: &*self.memory,
            offset: 0,
            bytes: self.bytes,
        }
    }
}

impl Rig {
    fn new(options: HostOptions) -> Self {
        let device = adapter(options).open().unwrap();
        Self {
            queue: device.queue(0).unwrap(),
            device,
        }
    }

    fn buffer(&self, data: &[u32]) -> Buffer {
        let buffer = Buffer {
            memory: self
                .device
                .allocate(crate::MemoryKind::Device, size_of_val(data))
                .unwrap(),
            bytes: size_of_val(data),
        };
        // SAFETY: the buffer is new, and as long as the data.
        unsafe {
            self.queue
                .upload(bytemuck::cast_slice(data), buffer.region())
        }
        .unwrap();
        buffer
    }

    fn read(&self, buffer: &Buffer) -> Vec<u32> {
        let mut bytes = vec![MaybeUninit::new(0); buffer.bytes];
        // SAFETY: tests write a buffer only through work that this queue has or waits for.
        unsafe { self.queue.download(buffer.region(), &mut bytes) }.unwrap();
        // SAFETY: every byte was initialised.
        bytemuck::pod_collect_to_vec(
            &bytes
                .iter()
                .map(|byte| unsafe { byte.assume_init() })
                .collect::<Vec<u8>>(),
        )
    }

    fn lower(&self, kernel: &Kernel, variant: Variant) -> Lowered {
        let target = self.device.target();
        with_deep_stack(|| Lowered::new(kernel, target, variant))
    }

    /// Launches, and returns what waits for the launch and tells its fault.
    fn start(
        &self,
        lowered: &Lowered,
        [grid, group]: [[u32; 3]; 2],
        buffers: &[&Buffer],
    ) -> impl FnOnce() -> Result<Option<RawFault>> + use<> {
        let device = &self.device;
        let program = with_deep_stack(|| device.compile(lowered)).unwrap();
        let faults = device.fault_record().unwrap();
        let record = lowered.has_checks().then_some(&*faults);
        let arguments: Vec<_> = buffers
            .iter()
            .map(|buffer| Argument::Buffer(buffer.region()))
            .collect();
        let launch = Launch {
            program: &*program,
            grid,
            group,
            extras: Default::default(),
            arguments: &arguments,
            record,
            tag: TAG,
        };
        // SAFETY: the buffers are distinct and fit the kernel, and the host's commands keep what
        // they use alive.
        let signal = unsafe {
            self.queue
                .launch(&launch)
                .and_then(|()| self.queue.signal(record))
        }
        .unwrap();
        move || {
            signal.wait()?;
            let Some(report) = faults.take(8).pop() else {
                return Ok(None);
            };
            assert_eq!((report.position, report.steps), (7, 2..=2));
            report.fault.map(Some)
        }
    }

    /// Runs a kernel whose only parameter is a buffer that starts as `data`.
    fn run(
        &self,
        kernel: &Kernel,
        variant: Variant,
        shape: [[u32; 3]; 2],
        data: &[u32],
    ) -> Outcome {
        let buffer = self.buffer(data);
        let fault = self.start(&self.lower(kernel, variant), shape, &[&buffer])().unwrap();
        (self.read(&buffer), fault)
    }
}

type Outcome = (Vec<u32>, Option<RawFault>);

fn line(groups: u32, lanes: u32) -> [[u32; 3]; 2] {
    [[groups, 1, 1], [lanes, 1, 1]]
}

/// A kernel with one buffer of `u32`, given to `build` with the global id as a `U32`.
fn kernel(build: impl FnOnce(&mut Builder, Array, Value)) -> Kernel {
    let mut b = Builder::new("test");
    let out = b.buffer_mut("out", Scalar::U32);
    let id = b.builtin(Builtin::GlobalId(0));
    let id = b.cast(id, Scalar::U32);
    build(&mut b, out, id);
    b.finish().unwrap()
}

/// The outcome, which must be the same in lock step and by subgroups, and with narrow and wide
/// addresses.
fn outcome(options: HostOptions, kernel: &Kernel, shape: [[u32; 3]; 2], data: &[u32]) -> Outcome {
    let first = Rig::new(options.clone()).run(kernel, Variant::COMMON, shape, data);
    let wide = Variant {
        narrow: false,
        ..Variant::COMMON
    };
    assert_eq!(
        Rig::new(options.clone()).run(kernel, wide, shape, data),
        first
    );
    assert_eq!(
        Rig::new(options.interleave(1)).run(kernel, Variant::COMMON, shape, data),
        first
    );
    first
}

/// Checks that lane `i` leaves `expected(i)` in element `i`, which starts as `i`.
fn check(
    options: HostOptions,
    groups: u32,
    lanes: u32,
    kernel: &Kernel,
    expected: impl Fn(u32) -> u32,
) {
    let ids: Vec<_> = (0..groups * lanes).collect();
    let expected = ids.iter().map(|&i| expected(i)).collect();
    assert_eq!(
        outcome(options, kernel, line(groups, lanes), &ids),
        (expected, None)
    );
}
