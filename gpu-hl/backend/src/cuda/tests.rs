//! The back end against function tables made for the purpose, and printed kernels against the real
//! NVRTC.

use std::ffi::{c_char, c_int, c_uint, c_void};
use std::ptr::{null, null_mut};

use cuda_sys::driver::{CUresult, Driver};
use cuda_sys::nvrtc::Nvrtc;

use super::adapter::enumerate;
use super::mock::{CURRENT, FLAGS, IS_INTEGRATED, LAUNCHES, STRAYS, driver, table};
use crate::Error;
use crate::codegen::Tag;
use crate::ir::{Lowered, Target, Variant, with_deep_stack};
use crate::samples;
use crate::{Argument, Launch, RawFault, Region};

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
    let options = Compiler::new(nvrtc(), 89).unwrap().options(false, false);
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
