//! Native programs from the real NVRTC, against a driver that is made for the purpose.

use std::cell::RefCell;
use std::ffi::{CStr, c_char, c_int, c_uint, c_void};
use std::ptr::null;

use cuda_sys::driver::{
    CUdevice_attribute as Limit, CUfunction_attribute as Attribute, CUresult, Driver,
};
use cuda_sys::nvrtc::Nvrtc;

use self::mock::{driver, table};
use crate::backend::cuda::enumerate;
use crate::native::{Code, Counted, Module, Signature};
use crate::{AsView, Device, LaunchConfig, Launchable, f16};

#[path = "../../../backend/src/cuda/mock.rs"]
mod mock;

const SOURCE: &str = r#"
struct Opaque;
struct Half { unsigned short bits; };
struct Triple { int a, b, c; };
__device__ int counts[4];
namespace tables { __constant__ float weights[2]; }
#define T float
__global__ void mix(T alpha, Triple t, const float4* __restrict__ x, unsigned n) { printf("%f", sinf(alpha)); }
extern "C" __global__ void others(const void*, Opaque*, volatile Half*, bool, const char&, int**) {}
"#;

/// The sizes of `mix`'s parameters.
const SIZES: [usize; 4] = [4, 12, 8, 4];

/// Where `counts` and `weights` are said to be.
const VARIABLES: [u64; 2] = [0x7010, 0x9000];

thread_local!(static CALLS: RefCell<Vec<String>> = const { RefCell::new(Vec::new()) });

fn note(call: String) {
    CALLS.with_borrow_mut(|calls| calls.push(call));
}

/// Two compute units, each with room for 1536 lanes and 100,000 bytes of shared memory.
fn device(hidden: &'static str) -> Device {
    type Handle = *mut c_void;
    let own = table! { Driver, "",
        cuDeviceGetAttribute(value: *mut c_int, which: Limit, _: c_int) {
            *value = match which {
                Limit::CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR => 8,
                Limit::CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN => 100_000,
                Limit::CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_MULTIPROCESSOR => 1536,
                _ => 2,
            }
        }
        cuModuleUnload(_: Handle) { note("unload".into()) }
        cuModuleGetGlobal_v2(address: *mut u64, bytes: *mut usize, _: Handle, name: *const c_char) {
            (*address, *bytes) = if CStr::from_ptr(name) == c"counts" { (VARIABLES[0], 16) } else { (VARIABLES[1], 8) }
        }
        cuFuncGetParamInfo(_: Handle, index: usize, _: *mut usize, size: *mut usize) {
            let Some(&known) = SIZES.get(index) else { return CUresult::CUDA_ERROR_INVALID_VALUE.0 };
            *size = known;
        }
        cuFuncGetAttribute(value: *mut c_int, which: Attribute, _: Handle) {
            *value = if which == Attribute::CU_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK { 1024 } else { 1000 }
        }
        cuFuncSetAttribute(_: Handle, which: Attribute, value: c_int) { note(format!("attribute {} = {value}", which.0)) }
        cuOccupancyMaxActiveBlocksPerMultiprocessor(groups: *mut c_int, _: Handle, lanes: c_int, shared: usize) {
            *groups = (1536 / lanes).min(100_000 / (1000 + shared as c_int))
        }
        cuLaunchCooperativeKernel(
            _: Handle, groups: c_uint, _: c_uint, _: c_uint, lanes: c_uint, _: c_uint, _: c_uint, shared: c_uint,
            _: Handle, params: *mut Handle
        ) {
            let [alpha, triple, x, n] = *params.cast::<[Handle; 4]>();
            let values = (*alpha.cast::<f32>(), *triple.cast::<[i32; 3]>(), *x.cast::<u64>(), *n.cast::<u32>());
            note(format!("{groups} x {lanes} with {shared}: {values:x?}"));
        }
        cuMemsetD32Async(to: u64, _: c_uint, count: usize, _: Handle) { note(format!("fill {count} at {to:x}")) }
        cuMemFree_v2(address: u64) { note(format!("free {address:x}")) }
        cuEventCreate(_: *mut Handle, _: c_uint) {}
        cuEventRecord(_: Handle, _: Handle) {}
        cuEventQuery(event: Handle) { if event.is_null() { return CUresult::CUDA_ERROR_NOT_READY.0 } }
        cuEventSynchronize(_: Handle) {}
        cuEventDestroy_v2(_: Handle) {}
        cuStreamWaitEvent(_: Handle, _: Handle, _: c_uint) { note("wait".into()) }
    };
    let base = driver("");
    let lookup = move |name: &str| match own.address(name) {
        _ if name == hidden => null(),
        address if address.is_null() => base.address(name),
        address => address,
    };
    // SAFETY: each function comes from a table that has it under the same name.
    let adapters = enumerate(Ok(unsafe { Driver::from_lookup(lookup) }), |_, _| {
        Nvrtc::load()
    })
    .unwrap();
    Device::from_adapter(&*adapters[0]).unwrap()
}

fn refusal<S: Signature>(module: &Module, name: &str) -> String {
    // SAFETY: the kernel is never launched.
    unsafe { module.kernel::<S>(name) }
        .err()
        .map_or(String::new(), |error| error.to_string())
}

#[test]
#[ignore = "needs NVRTC"]
fn signatures_are_held_against_the_compiler_and_the_driver() {
    let source = device("cuFuncGetParamInfo")
        .compile_native(&Code::cuda(SOURCE))
        .unwrap();
    let cubin = device("")
        .compile_native(&Code::cubin(source.binary().code()))
        .unwrap();
    assert_eq!(source.binary().log(), "");
    let cases = [
        (refusal::<(f32, [i32; 3], &[f32], u32)>(&source, "mix"), ""),
        (
            refusal::<(f64, [i32; 3], &[f32], u32)>(&source, "mix"),
            "parameter 1 is f32, and is declared as `f64`",
        ),
        (
            refusal::<(f32, [i32; 2], &[f32], u32)>(&source, "mix"),
            "parameter 2 is data of 12 bytes",
        ),
        (
            refusal::<(f32, [i32; 3], u64, u32)>(&source, "mix"),
            "parameter 3 is a pointer to const [f32; 4]",
        ),
        (
            refusal::<(f32, [i32; 3], &[f32], i32)>(&source, "mix"),
            "parameter 4 is u32",
        ),
        (
            refusal::<(&[f64], &mut [u8], &mut [f16], u8, &[i8], &mut [u64])>(&source, "others"),
            "",
        ),
        (
            refusal::<(&[f64], &[u8], &mut [f16], u8, &[i8], &mut [u64])>(&source, "others"),
            "parameter 2",
        ),
        (
            refusal::<(&[f64], &mut [u8], &mut [f32], u8, &[i8], &mut [u64])>(&source, "others"),
            "parameter 3",
        ),
        (refusal::<(i32, [i32; 3], u64, u32)>(&cubin, "mix"), ""),
        (
            refusal::<(f64, [i32; 3], &[f32], u32)>(&cubin, "mix"),
            "parameter 1 has 4 bytes",
        ),
        (
            refusal::<(f32, [i32; 3], &[f32])>(&cubin, "mix"),
            "it has 4 parameters, and the signature has 3",
        ),
    ];
    for (found, expected) in cases {
        assert!(
            found.contains(expected) && found.is_empty() == expected.is_empty(),
            "{found:?}, not {expected:?}"
        );
    }
}

#[test]
#[ignore = "needs NVRTC"]
fn launches_reach_the_driver_in_order_with_the_variables() {
    let device = device("");
    let module = device.compile_native(&Code::cuda(SOURCE)).unwrap();
    // SAFETY: nothing runs.
    let mix = unsafe { module.kernel::<(f32, [i32; 3], Counted<&[f32]>)>("mix") }.unwrap();
    assert_eq!(mix.best_group_size().unwrap(), 768);
    let roomy = LaunchConfig::linear(500)
        .best_group()
        .shared_bytes_per_lane(300)
        .cooperative();
    assert_eq!(mix.occupancy(roomy).unwrap().groups, 2);

    let first = device.stream().unwrap();
    let second = device.stream().unwrap();
    let x = module.global::<f32>("counts").unwrap();
    assert!(
        mix.launch(
            &first,
            roomy.group(32).shared_bytes(80_000),
            (0.0, [0; 3], &x)
        )
        .is_err()
    );
    assert!(
        mix.launch(&first, roomy, (0.0, [0; 3], x.slice(1..).unwrap()))
            .is_err()
    );
    mix.launch(&first, roomy, (2.0, [3, 4, 5], &x)).unwrap();
    second
        .fill(&mut module.global::<f32>("tables::weights").unwrap(), 1.5)
        .unwrap();
    drop((first, second, mix, x, module, device));
    let expected = [
        "attribute 8 = 99000",
        "2 x 320 with 96000: (2.0, [3, 4, 5], 7010, 4)",
        "wait",
        "fill 2 at 9000",
        "unload",
    ];
    assert_eq!(CALLS.take(), expected);
}
