//! The back end against function tables made for the purpose, and printed kernels against the real
//! NVRTC.

use std::cell::{Cell, RefCell};
use std::ffi::{c_char, c_int, c_uint, c_void};
use std::ptr::{null, null_mut, without_provenance_mut};

use cuda_sys::driver::{CUcontext, CUdevice_attribute, CUresult, Driver};
use cuda_sys::nvrtc::Nvrtc;

use super::adapter::enumerate;
use crate::Error;
use crate::backend::samples;
use crate::backend::{Argument, Launch, RawFault, Region};
use crate::codegen::{Report, Tag};
use crate::ir::{Lowered, Target, Variant, with_deep_stack};

const CONTEXT: CUcontext = without_provenance_mut(0xc0);

thread_local! {
    static FLAGS: Cell<c_uint> = const { Cell::new(0x80) };
    static IS_INTEGRATED: Cell<bool> = const { Cell::new(false) };
    static CURRENT: Cell<CUcontext> = const { Cell::new(null_mut()) };
    /// For each launch of `saxpy`, its arguments with the record replaced by its claim.
    static LAUNCHES: RefCell<Vec<[u64; 7]>> = const { RefCell::new(Vec::new()) };
    /// The calls that were made without the context.
    static STRAYS: RefCell<Vec<&'static str>> = const { RefCell::new(Vec::new()) };
}

/// A table whose functions succeed after running their bodies.
macro_rules! table {
    ($table:ident, $hidden:expr, $($name:ident($($argument:tt: $type:ty),*) $body:block)*) => {{
        $(
            #[allow(non_snake_case, unsafe_op_in_unsafe_fn)]
            unsafe extern "system" fn $name($($argument: $type),*) -> c_uint {
                $body
                0
            }
        )*
        let lookup = move |name: &str| match name {
            _ if name == $hidden => null(),
            $(stringify!($name) => $name as *const c_void,)*
            _ => null(),
        };
        // SAFETY: each function has the signature of its name.
        unsafe { $table::from_lookup(lookup) }
    }};
}

pub(super) use table;

fn needs_context(call: &'static str) {
    if CURRENT.get() != CONTEXT {
        STRAYS.with_borrow_mut(|strays| strays.push(call));
    }
}

/// Memory that starts as junk, and is never freed.
fn allocate(bytes: usize) -> *mut c_void {
    vec![u64::MAX; bytes.div_ceil(8)].leak().as_mut_ptr().cast()
}

/// One device with host memory for its own, where every launch is of `saxpy` and fails its check if
/// its step is odd.
pub(super) fn driver(hidden: &'static str) -> Driver {
    type Handle = *mut c_void;
    table! { Driver, hidden,
        cuInit(_: c_uint) {}
        cuDriverGetVersion(version: *mut c_int) { *version = 12080 }
        cuDeviceGetCount(count: *mut c_int) { *count = 1 }
        cuDeviceGet(_: *mut c_int, _: c_int) {}
        cuDeviceGetName(name: *mut c_char, _: c_int, _: c_int) { name.copy_from(c"Mock".as_ptr(), 5) }
        cuDeviceTotalMem_v2(bytes: *mut usize, _: c_int) { *bytes = 1 << 20 }
        cuDeviceGetAttribute(value: *mut c_int, which: CUdevice_attribute, _: c_int) {
            *value = match which {
                CUdevice_attribute::CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR => 8,
                CUdevice_attribute::CU_DEVICE_ATTRIBUTE_INTEGRATED => IS_INTEGRATED.get().into(),
                _ => 9,
            }
        }
        cuDevicePrimaryCtxRetain(context: *mut CUcontext, _: c_int) { *context = CONTEXT }
        cuDevicePrimaryCtxRelease_v2(_: c_int) {}
        cuCtxGetCurrent(context: *mut CUcontext) { *context = CURRENT.get() }
        cuCtxSetCurrent(context: CUcontext) { CURRENT.set(context) }
        cuDevicePrimaryCtxGetState(_: c_int, flags: *mut c_uint, _: *mut c_int) { *flags = FLAGS.get() | 8 }
        cuDevicePrimaryCtxSetFlags_v2(_: c_int, flags: c_uint) { FLAGS.set(flags) }
        cuCtxGetLimit(value: *mut usize, limit: c_uint) {
            needs_context("cuCtxGetLimit");
            if limit == 3 {
                return CUresult::CUDA_ERROR_UNSUPPORTED_LIMIT.0;
            }
            *value = 1024;
        }
        cuMemGetInfo_v2(free: *mut usize, total: *mut usize) { (*free, *total) = (4000, 1 << 20) }
        cuMemAlloc_v2(address: *mut u64, bytes: usize) {
            needs_context("cuMemAlloc");
            if bytes > 4000 {
                return CUresult::CUDA_ERROR_OUT_OF_MEMORY.0;
            }
            *address = allocate(bytes) as u64;
        }
        cuMemFree_v2(_: u64) { needs_context("cuMemFree") }
        cuMemHostAlloc(host: *mut Handle, bytes: usize, _: c_uint) { *host = allocate(bytes) }
        cuMemHostGetDevicePointer_v2(address: *mut u64, host: Handle, _: c_uint) { *address = host as u64 }
        cuMemFreeHost(_: Handle) { needs_context("cuMemFreeHost") }
        cuMemcpyAsync(to: u64, from: u64, bytes: usize, _: Handle) { (to as *mut u8).copy_from(from as *const u8, bytes) }
        cuCtxGetStreamPriorityRange(_: *mut c_int, _: *mut c_int) {}
        cuStreamCreateWithPriority(_: *mut Handle, _: c_uint, _: c_int) { needs_context("cuStreamCreate") }
        cuStreamDestroy_v2(_: Handle) { needs_context("cuStreamDestroy") }
        cuModuleLoadData(_: *mut Handle, _: *const c_void) { needs_context("cuModuleLoadData") }
        cuModuleGetFunction(_: *mut Handle, _: Handle, _: *const c_char) {}
        cuModuleUnload(_: Handle) { needs_context("cuModuleUnload") }
        cuFuncGetAttribute(value: *mut c_int, _: c_uint, _: Handle) { *value = 768 }
        cuLaunchKernel(
            _: Handle, _: c_uint, _: c_uint, _: c_uint, _: c_uint, _: c_uint, _: c_uint, _: c_uint, _: Handle,
            params: *mut Handle, _: *mut Handle
        ) {
            needs_context("cuLaunchKernel");
            let mut words: [u64; 7] = std::array::from_fn(|i| *(*params.add(i)).cast());
            let tag = words[6] as u32;
            let [claim, report] = &mut *(words[5] as *mut [u64; 2]).add((tag % Tag::REPORTS) as usize);
            let report = &mut *(*report as *mut Report);
            words[5] = *claim;
            if (tag / Tag::REPORTS - 1) % 2 == 1 {
                if std::mem::replace(claim, tag.into()) == 0 {
                    *report = Report { first_tag: tag, site: 1, index: 5, length: 3, ..Report::default() };
                }
                report.last_tag = tag;
            }
            LAUNCHES.with_borrow_mut(|launches| launches.push(words));
        }
    }
}

/// A compiler for the architectures 70, 80, 86 and 90 that makes nothing.
fn nvrtc() -> Nvrtc {
    type Handle = *mut c_void;
    table! { Nvrtc, "",
        nvrtcVersion(major: *mut c_int, minor: *mut c_int) { (*major, *minor) = (12, 3) }
        nvrtcGetNumSupportedArchs(count: *mut c_int) { *count = 4 }
        nvrtcGetSupportedArchs(list: *mut c_int) { list.copy_from([70, 80, 86, 90].as_ptr(), 4) }
        nvrtcCreateProgram(_: *mut Handle, _: *const c_char, _: *const c_char, _: c_int, _: Handle, _: Handle) {}
        nvrtcCompileProgram(_: Handle, _: c_int, _: Handle) {}
        nvrtcGetCUBINSize(_: Handle, _: *mut usize) {}
        nvrtcGetCUBIN(_: Handle, _: *mut c_char) {}
        nvrtcDestroyProgram(_: *mut Handle) {}
    }
}

#[track_caller]
fn assert_unavailable(error: Error, expected: &[&str]) {
    let message = error.to_string();
    assert!(matches!(error, Error::Unavailable { .. }), "{message}");
    assert!(
        expected.iter().all(|part| message.contains(part)),
        "{message}"
    );
}

#[test]
fn an_absent_driver_is_an_error_that_names_what_was_tried() {
    let absent = |driver| enumerate(driver, |_, _| Ok(nvrtc())).unwrap_err();
    // SAFETY: there is no such file.
    assert_unavailable(
        absent(unsafe { Driver::open("/nowhere/libcuda.so.1") }),
        &["CUDA", "/nowhere/libcuda.so.1"],
    );
    let stub = table! { Driver, "",
        cuInit(flags: c_uint) { if flags == 0 { return CUresult::CUDA_ERROR_STUB_LIBRARY.0 } }
    };
    assert_unavailable(
        absent(Ok(stub)),
        &["a lookup closure", "cuInit", "CUDA_ERROR_STUB_LIBRARY"],
    );
    assert_unavailable(
        absent(Ok(driver("cuDeviceGetName"))),
        &["a lookup closure", "cuDeviceGetName"],
    );
}

#[test]
fn without_nvrtc_a_device_is_listed_but_does_not_open() {
    // SAFETY: there is no such file.
    let adapters = enumerate(Ok(driver("")), |_, _| unsafe {
        Nvrtc::open("/nowhere/libnvrtc.so")
    })
    .unwrap();
    let info = adapters[0].info();
    assert_eq!(
        [&info.selector, &info.name, &info.version],
        ["cuda:0", "Mock", "CUDA 12.8"]
    );
    assert_unavailable(
        adapters[0].open().unwrap_err(),
        &["cuda:0", "NVRTC", "/nowhere/libnvrtc.so"],
    );
}

#[test]
fn the_compiler_takes_the_nearest_architecture_that_it_knows() {
    use super::compiler::Compiler;
    let options = Compiler::new(nvrtc(), 89).unwrap().options(false);
    assert_eq!(options, ["--gpu-architecture=sm_86", "--fmad=false", "-w"]);
    assert_unavailable(
        Compiler::new(nvrtc(), 100).unwrap_err(),
        &["sm_100", "NVRTC 12.3"],
    );
}

#[test]
fn an_nvrtc_that_lacks_the_chip_is_passed_over() {
    let newer = table! { Nvrtc, "",
        nvrtcVersion(major: *mut c_int, minor: *mut c_int) { (*major, *minor) = (13, 0) }
        nvrtcGetNumSupportedArchs(count: *mut c_int) { *count = 3 }
        nvrtcGetSupportedArchs(list: *mut c_int) { list.copy_from([75, 90, 120].as_ptr(), 3) }
    };
    let choose = |installed: [Nvrtc; 2], capability| {
        let first_accepted = |accept: super::compiler::Accept<'_>| {
            Ok(installed
                .into_iter()
                .find(|nvrtc| accept(nvrtc).is_ok())
                .expect("one has the chip"))
        };
        super::Compiler::find(first_accepted, capability)
            .unwrap()
            .version
    };
    assert_eq!(choose([newer.clone(), nvrtc()], 70), (12, 3));
    assert_eq!(choose([nvrtc(), newer.clone()], 120), (13, 0));
    assert_eq!(choose([newer, nvrtc()], 90), (13, 0));
}

#[test]
fn an_integrated_chip_shares_nothing_with_other_processes() {
    for is_integrated in [false, true] {
        IS_INTEGRATED.set(is_integrated);
        let device = enumerate(Ok(driver("")), |_, _| Ok(nvrtc())).unwrap()[0]
            .open()
            .unwrap();
        assert_eq!(
            device.supports(crate::Feature::Ipc),
            cfg!(target_os = "linux") && !is_integrated
        );
    }
}

#[test]
fn each_thing_that_shapes_a_cubin_changes_its_key() {
    use crate::codegen::{Dialect, PrintedKernel, print};
    let updated = table! { Nvrtc, "",
        nvrtcVersion(major: *mut c_int, minor: *mut c_int) { (*major, *minor) = (12, 2) }
        nvrtcGetNumSupportedArchs(count: *mut c_int) { *count = 1 }
        nvrtcGetSupportedArchs(list: *mut c_int) { *list = 90 }
    };
    let key = |nvrtc, capability, source: &PrintedKernel| {
        super::Compiler::new(nvrtc, capability).unwrap().key(source)
    };
    let source = print(
        &Lowered::new(&samples::saxpy(), &Target::NVIDIA, Variant::COMMON),
        Dialect::Cuda,
    );
    let original = key(nvrtc(), 90, &source);
    assert_eq!(original, key(nvrtc(), 90, &source));
    assert_ne!(original, key(updated, 90, &source));
    assert_ne!(original, key(nvrtc(), 80, &source));
    assert_ne!(
        original,
        key(
            nvrtc(),
            90,
            &PrintedKernel {
                fast_math: true,
                ..source.clone()
            }
        )
    );
    assert_ne!(
        original,
        key(
            nvrtc(),
            90,
            &PrintedKernel {
                text: format!("{} ", source.text),
                ..source
            }
        )
    );
}

#[test]
fn a_device_tells_its_properties_and_keeps_its_settings() {
    use crate::{Attribute, Limit, Version, WaitPolicy};
    let adapter = &enumerate(Ok(driver("")), |_, _| Ok(nvrtc())).unwrap()[0];
    let info = adapter.info();
    let device = adapter.open().unwrap();
    assert_eq!(
        (info.version_number, info.compute_capability),
        (Version::new(12, 8), Some(Version::new(8, 9)))
    );
    assert_eq!(
        [info.pci.unwrap().to_string(), device.compiler_version()],
        ["0009:09:09.0", "NVRTC 12.3"]
    );
    assert_eq!(
        device
            .attribute(Attribute::Cuda(38))
            .unwrap()
            .unwrap()
            .get(),
        Some(9)
    );
    assert_eq!(device.free_memory().unwrap(), 4000);
    assert_eq!(
        [Limit::StackBytes, Limit::SyncDepth].map(|limit| device.limit(limit).unwrap()),
        [Some(1024), None]
    );
    for (policy, flags) in [
        (WaitPolicy::Block, 0x84),
        (WaitPolicy::Spin, 0x81),
        (WaitPolicy::Auto, 0x80),
    ] {
        device.set_wait_policy(policy).unwrap();
        assert_eq!(
            (device.wait_policy().unwrap(), FLAGS.get()),
            (policy, flags)
        );
    }
}

#[test]
fn no_room_is_out_of_memory() {
    let device = enumerate(Ok(driver("")), |_, _| Ok(nvrtc())).unwrap()[0]
        .open()
        .unwrap();
    let error = device
        .allocate(crate::MemoryKind::Device, 4001)
        .unwrap_err();
    assert!(
        matches!(&error, Error::OutOfMemory { requested: 4001, detail, .. } if detail.contains("4000")),
        "{error}"
    );
}

#[test]
fn launches_pass_their_arguments_and_faults_in_their_own_context() {
    /// As if another library had taken the thread over.
    fn elsewhere<T>(value: T) -> T {
        CURRENT.set(null_mut());
        value
    }
    let device = enumerate(Ok(driver("")), |_, _| Ok(nvrtc())).unwrap()[0]
        .open()
        .unwrap();
    let memory = elsewhere(device.allocate(crate::MemoryKind::Device, 64).unwrap());
    let queue = elsewhere(device.queue(0).unwrap());
    let record = elsewhere(device.fault_record().unwrap());
    let program = elsewhere(
        device
            .compile(&Lowered::new(
                &samples::saxpy(),
                device.target(),
                Variant::COMMON,
            ))
            .unwrap(),
    );
    assert_eq!(program.max_group_size(), 768);

    let [x, y] = [(16, 12), (32, 24)].map(|(offset, bytes)| Region {
        memory: &*memory,
        offset,
        bytes,
    });
    let arguments = &[
        Argument::Scalar(0x4000_0000),
        Argument::Buffer(x),
        Argument::Buffer(y),
    ];
    let tags = [(0, 2), (1, 3), (1, 5), (2, 1), (1, 4), (1, 7)]
        .map(|(report, step)| Tag::new(report, step));
    let faults = [0..1, 1..4, 4..5, 5..6].map(|batch| {
        for &tag in &tags[batch] {
            let program = &*program;
            let record = Some(&*record);
            // SAFETY: the arguments fit, and the launch has ended on return.
            elsewhere(unsafe {
                queue.launch(&Launch {
                    program,
                    grid: [1; 3],
                    group: [6, 1, 1],
                    extras: Default::default(),
                    arguments,
                    record,
                    tag,
                })
            })
            .unwrap();
        }
        Vec::from_iter(
            record
                .take(3)
                .into_iter()
                .map(|report| (report.position, report.steps, report.fault.unwrap())),
        )
    });
    let fault = RawFault {
        site: 0,
        index: 5,
        length: 3,
    };
    assert_eq!(
        faults,
        [
            vec![],
            vec![(1, 3..=5, fault), (2, 1..=1, fault)],
            vec![],
            vec![(1, 7..=7, fault)]
        ]
    );
    let [x, y] = [x, y].map(|region| super::memory::address(region).unwrap());
    let claims = [0, 0, tags[1].bits(), 0, 0, 0];
    let words =
        |(claim, tag): (u32, Tag)| [0x4000_0000, x, 3, y, 6, claim.into(), tag.bits().into()];
    let expected = Vec::from_iter(claims.into_iter().zip(tags).map(words));
    assert_eq!(LAUNCHES.take(), expected);

    drop(elsewhere(program));
    drop(elsewhere(record));
    drop(elsewhere(queue));
    drop(elsewhere(memory));
    assert_eq!(STRAYS.take(), [""; 0]);
}

#[test]
#[ignore = "needs NVRTC"]
fn nvrtc_compiles_every_sample() {
    with_deep_stack(|| {
        for (mut kernel, n) in samples::all().into_iter().zip(0..) {
            let mut variants = vec![Variant::COMMON];
            variants.extend((n < 6).then_some(Variant {
                narrow: false,
                misaligned: u64::MAX,
            }));
            for variant in variants {
                kernel = kernel.with_fast_math(!variant.narrow);
                let cubin = super::Compiler::offline(90).and_then(|nvrtc| {
                    nvrtc.compile_kernel(&Lowered::new(&kernel, &Target::NVIDIA, variant))
                });
                assert!(
                    cubin
                        .unwrap_or_else(|error| panic!("{error}"))
                        .starts_with(b"\x7fELF")
                );
            }
        }
    });
}
