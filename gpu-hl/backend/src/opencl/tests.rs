//! The back end against function tables made for the purpose, and through its traits on every
//! installed device.

use std::ffi::c_void;
use std::mem::MaybeUninit;
use std::process::Command;
use std::ptr::null;

use bytemuck::Pod;
use opencl_sys::*;

use super::adapter::{adapters, enumerate};
use crate::Error;
use crate::codegen::Tag;
use crate::ir::{
    Builder, Builtin, Kernel, Lowered, MAX_PRIVATE_BYTES, Scalar, Scope, Variant, with_deep_stack,
};
use crate::samples;
use crate::{
    Argument, Device, DeviceKind, FaultRecord, Launch, Memory, Program, Queue, RawFault, Region,
};

#[test]
fn an_absent_driver_is_an_error_that_names_what_was_tried() {
    unsafe extern "system" fn no_platform(
        _: cl_uint,
        _: *mut cl_platform_id,
        _: *mut cl_uint,
    ) -> cl_int {
        CL_PLATFORM_NOT_FOUND_KHR
    }
    unsafe extern "system" fn one_platform(
        _: cl_uint,
        _: *mut cl_platform_id,
        count: *mut cl_uint,
    ) -> cl_int {
        // SAFETY: the pointer is null or to a live integer.
        unsafe { count.as_mut() }
            .into_iter()
            .for_each(|count| *count = 1);
        CL_SUCCESS
    }
    let only = |function: unsafe extern "system" fn(_, _, _) -> _| {
        let lookup = move |name: &str| {
            if name == "clGetPlatformIDs" {
                function as *const c_void
            } else {
                null()
            }
        };
        // SAFETY: the function has the signature of its name.
        Ok(unsafe { OpenCl::from_lookup(lookup) })
    };
    let cases = [
        (
            // SAFETY: there is no such file.
            unsafe { OpenCl::open("/nowhere/libOpenCL.so.1") },
            ["OpenCL", "/nowhere/libOpenCL.so.1"],
        ),
        (only(no_platform), ["a lookup closure", "OCL_ICD_VENDORS"]),
        (only(one_platform), ["a lookup closure", "clGetDeviceIDs"]),
    ];
    for (table, expected) in cases {
        let error = enumerate(table).unwrap_err();
        assert!(matches!(error, Error::Unavailable { .. }), "{error}");
        assert!(
            expected.iter().all(|part| error.to_string().contains(part)),
            "{error}"
        );
    }
}

/// A device with one queue and one record. Each method waits for its work, which keeps the traits'
/// contract.
struct Bench {
    kind: DeviceKind,
    device: Box<dyn Device>,
    queue: Box<dyn Queue>,
    record: Box<dyn FaultRecord>,
}

fn benches() -> impl Iterator<Item = Bench> {
    adapters().unwrap().into_iter().map(|adapter| {
        println!("{:?}", adapter.info());
        let device = adapter.open().unwrap();
        Bench {
            kind: adapter.info().kind,
            queue: device.queue(0).unwrap(),
            record: device.fault_record().unwrap(),
            device,
        }
    })
}

/// Memory that holds some items, after 16 bytes that are not its own.
struct Buffer(Box<dyn Memory>, usize);

impl Buffer {
    fn region(&self) -> Region<'_> {
        Region {
            memory: &*self.0,
            offset: 16,
            bytes: self.1,
        }
    }

    fn argument(&self) -> Argument<'_> {
        Argument::Buffer(self.region())
    }
}

impl Bench {
    fn buffer<T: Pod>(&self, items: &[T]) -> Buffer {
        let buffer = Buffer(
            self.device
                .allocate(crate::MemoryKind::Device, 16 + size_of_val(items))
                .unwrap(),
            size_of_val(items),
        );
        // SAFETY: the region is as long as the items.
        unsafe {
            self.queue
                .upload(bytemuck::cast_slice(items), buffer.region())
        }
        .unwrap();
        buffer
    }

    fn read<T: Pod>(&self, buffer: &Buffer) -> Vec<T> {
        let mut bytes = vec![MaybeUninit::uninit(); buffer.1];
        // SAFETY: the region is as long as the bytes, and the download writes all of them.
        let bytes: Vec<u8> = unsafe {
            self.queue.download(buffer.region(), &mut bytes).unwrap();
            bytes.into_iter().map(|byte| byte.assume_init()).collect()
        };
        bytes
            .chunks(size_of::<T>())
            .map(bytemuck::pod_read_unaligned)
            .collect()
    }

    fn compile(&self, kernel: &Kernel) -> Box<dyn Program> {
        let compiled = with_deep_stack(|| {
            self.device
                .compile(&Lowered::new(kernel, self.device.target(), Variant::COMMON))
        });
        compiled.unwrap_or_else(|error| panic!("{error}"))
    }

    /// Starts a kernel that has checks, as step 4 of report 9.
    fn start(&self, program: &dyn Program, [groups, lanes]: [u32; 2], arguments: &[Argument<'_>]) {
        let grid = [groups, 1, 1];
        let group = [lanes, 1, 1];
        let record = Some(&*self.record);
        // SAFETY: each test gives arguments that fit, and keeps them until the kernel has ended.
        unsafe {
            self.queue.launch(&Launch {
                program,
                grid,
                group,
                extras: Default::default(),
                arguments,
                record,
                tag: Tag::new(9, 4),
            })
        }
        .unwrap();
    }

    fn run(
        &self,
        program: &dyn Program,
        shape: [u32; 2],
        arguments: &[Argument<'_>],
    ) -> Option<RawFault> {
        self.start(program, shape, arguments);
        // SAFETY: the record outlives the wait.
        let signal = unsafe { self.queue.signal(Some(&*self.record)) }.unwrap();
        signal.wait().unwrap();
        assert!(signal.is_complete().unwrap());
        let report = self.record.take(10).pop()?;
        assert_eq!((report.position, report.steps), (9, 4..=4));
        Some(report.fault.unwrap())
    }
}

#[test]
#[ignore = "needs an OpenCL device"]
fn every_sample_compiles() {
    for bench in benches() {
        let target = bench.device.target();
        let fits = |kernel: &Kernel| {
            kernel.shared_bytes() <= target.max_shared_bytes.into()
                && (target.device_fences || !kernel.orders_groups())
        };
        for kernel in samples::all().into_iter().filter(fits) {
            assert!(
                bench.compile(&kernel).max_group_size() >= 16,
                "{}",
                kernel.name()
            );
        }
    }
}

#[test]
#[ignore = "needs an OpenCL device"]
fn a_failed_check_is_reported_once_and_the_rest_is_computed() {
    for bench in benches() {
        let program = bench.compile(&samples::histogram());
        let counts = bench.buffer(&[0u32; 16]);
        let mut keys: Vec<i32> = (0..64).map(|i| i % 8).collect();
        let run = |keys: &[i32]| {
            bench.run(
                &*program,
                [4, 16],
                &[bench.buffer(keys).argument(), counts.argument()],
            )
        };
        assert_eq!(run(&keys), None);
        keys[33] = -5;
        assert_eq!(
            run(&keys),
            Some(RawFault {
                site: 1,
                index: -5i64 as u64,
                length: 16
            })
        );
        keys[33] = 15;
        assert_eq!(run(&keys), None);
        assert_eq!(
            run(&keys[..63]),
            Some(RawFault {
                site: 0,
                index: 63,
                length: 63
            })
        );
        assert_eq!(
            bench.read::<u32>(&counts),
            [33, 29, 32, 32, 32, 32, 32, 31, 0, 0, 0, 0, 0, 0, 0, 2]
        );
    }
}

#[test]
#[ignore = "needs an OpenCL device"]
fn packed_accesses_flat_code_and_all_shared_memory_work() {
    for bench in benches() {
        let from = bench.buffer(&Vec::from_iter(0..32u8));
        let to = bench.buffer(&[0u8; 32]);
        assert_eq!(
            bench.run(
                &*bench.compile(&samples::reverse_bytes()),
                [1, 2],
                &[from.argument(), to.argument()]
            ),
            None
        );
        assert_eq!(
            bench.read::<u8>(&to),
            Vec::from_iter((0..16).rev().chain((16..32).rev()))
        );

        let x = bench.buffer(&[0u32, 7, 151, 5000]);
        assert_eq!(
            bench.run(
                &*bench.compile(&samples::nested(300)),
                [2, 2],
                &[x.argument()]
            ),
            None
        );
        assert_eq!(bench.read::<u32>(&x), [0, 7, 151, 300]);

        let bytes = bench.device.target().max_shared_bytes;
        let x = bench.buffer(&[0, bytes / 4 - 1]);
        assert_eq!(
            bench.run(
                &*bench.compile(&samples::large_shared(bytes)),
                [1, 2],
                &[x.argument()]
            ),
            None
        );
        assert_eq!(bench.read::<u32>(&x), [7, 7]);
    }
}

#[test]
#[ignore = "needs an OpenCL device"]
fn the_largest_private_arrays_fit_the_largest_group_allowed() {
    let mut b = Builder::new("private");
    let x = b.buffer_mut("x", Scalar::U32);
    let own = b.private("own", Scalar::U32, MAX_PRIVATE_BYTES as u32 / 4);
    let i = b.builtin(Builtin::LocalId(0));
    let seven = b.constant(7u32);
    b.store(own, i, seven);
    b.barrier(Scope::Group);
    let at = b.load(x, i);
    let found = b.load(own, at);
    b.store(x, i, found);
    let kernel = b.finish().unwrap();
    for bench in benches() {
        let program = bench.compile(&kernel);
        let lanes = program.max_group_size();
        let x = bench.buffer(&vec![1u32; lanes as usize]);
        assert_eq!(bench.run(&*program, [1, lanes], &[x.argument()]), None);
        assert_eq!(
            bench.read::<u32>(&x),
            Vec::from_iter((0..lanes).map(|lane| if lane == 1 { 7 } else { 0 }))
        );
    }
}

#[test]
#[ignore = "needs an OpenCL device"]
fn queues_fill_copy_and_wait_for_each_other() {
    for bench in benches() {
        let from = bench.buffer(&[0u8; 12]);
        let to = bench.buffer(&[0u8; 12]);
        let other = bench.device.queue(0).unwrap();
        let part = |offset: usize, bytes| Region {
            offset: 16 + offset,
            bytes,
            ..from.region()
        };
        // SAFETY: the regions are in range and aligned, and the read below waits for all of this.
        unsafe {
            // An upload may still be under way when its call returns.
            other.wait_for(&bench.queue.signal(None).unwrap()).unwrap();
            other.fill(part(1, 1), &[1]).unwrap();
            other.fill(part(2, 4), &[2, 3]).unwrap();
            other.fill(part(8, 4), &[4, 5, 6, 7]).unwrap();
            bench.queue.wait_for(&other.signal(None).unwrap()).unwrap();
            bench.queue.copy(from.region(), to.region()).unwrap();
        }
        assert_eq!(bench.read::<u8>(&to), [0, 1, 2, 3, 2, 3, 0, 0, 4, 5, 6, 7]);
        assert!(matches!(
            bench
                .device
                .allocate(crate::MemoryKind::Device, usize::MAX / 2),
            Err(Error::OutOfMemory { .. })
        ));
    }
}

#[test]
#[ignore = "needs an OpenCL device"]
fn threads_share_a_kernel() {
    for bench in benches() {
        let program = bench.compile(&samples::saxpy());
        let x = bench.buffer(&[1f32; 4]);
        let work = |alpha: f32| {
            let y = bench.buffer(&[0f32; 4]);
            let arguments = [
                Argument::Scalar(alpha.to_bits().into()),
                x.argument(),
                y.argument(),
            ];
            (0..200).for_each(|_| bench.start(&*program, [1, 4], &arguments));
            assert_eq!(bench.read::<f32>(&y), [200.0 * alpha; 4]);
        };
        std::thread::scope(|scope| {
            [1.0, 2.0, 3.0, 4.0]
                .map(|alpha| scope.spawn(move || work(alpha)))
                .len()
        });
    }
}

#[test]
#[ignore = "needs an OpenCL device"]
fn a_program_may_exit_with_work_in_flight() {
    const CHILD: &str = "GPU_HL_TEST_EXIT_AFTER_MS";
    if let Ok(delay) = std::env::var(CHILD) {
        for bench in benches().filter(|bench| bench.kind != DeviceKind::Simulator) {
            let program = bench.compile(&samples::nested(20));
            let x = bench.buffer(&vec![9u32; 1 << 20]);
            bench.start(&*program, [1 << 14, 64], &[x.argument()]);
            // SAFETY: nothing is ever dropped.
            std::mem::forget((unsafe { bench.queue.signal(None) }, program, x, bench));
        }
        std::thread::sleep(std::time::Duration::from_millis(delay.parse().unwrap()));
        std::process::exit(0);
    }
    let thread = std::thread::current();
    for delay in [0, 1, 2, 5, 10, 20, 30, 50, 80, 120] {
        let mut child = Command::new(std::env::current_exe().unwrap());
        child
            .args([thread.name().unwrap(), "--exact", "--ignored"])
            .env(CHILD, delay.to_string());
        let output = child.env("POCL_KERNEL_CACHE", "0").output().unwrap();
        // A child that ran no test would have printed its summary.
        let exited = !String::from_utf8_lossy(&output.stdout).contains("test result");
        assert!(
            output.status.success() && exited,
            "after {delay} ms: {output:?}"
        );
    }
}
