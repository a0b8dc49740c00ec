//! Runs a native kernel on every device that takes one: CUDA C++ on CUDA, and OpenCL C on OpenCL.

use anyhow::{Result, ensure};
use gpu_hl::Backend;
use gpu_hl::native::{Binary, Code, Counted};
use gpu_hl::prelude::*;

// Each group adds up its elements in shared memory. It works with any group size.
const CUDA: &str = r#"
template <class T> __global__ void group_sums(const T* x, unsigned n, T* sums, unsigned groups) {
    extern __shared__ T tile[];
    size_t i = (size_t)blockIdx.x * blockDim.x + threadIdx.x;
    unsigned lane = threadIdx.x;
    tile[lane] = i < n ? x[i] : 0;
    for (unsigned step = 1; step < blockDim.x; step *= 2) {
        __syncthreads();
        if (lane % (2 * step) == 0 && lane + step < blockDim.x) tile[lane] += tile[lane + step];
    }
    if (lane == 0 && blockIdx.x < groups) sums[blockIdx.x] = tile[0];
}"#;

const OPENCL: &str = r#"
kernel void group_sums(global const T* x, uint n, global T* sums, uint groups, local T* tile) {
    size_t i = get_global_id(0);
    uint lane = get_local_id(0), lanes = get_local_size(0);
    tile[lane] = i < n ? x[i] : 0;
    for (uint step = 1; step < lanes; step *= 2) {
        barrier(CLK_LOCAL_MEM_FENCE);
        if (lane % (2 * step) == 0 && lane + step < lanes) tile[lane] += tile[lane + step];
    }
    if (lane == 0 && get_group_id(0) < groups) sums[get_group_id(0)] = tile[0];
}"#;

/// One signature serves both. `Counted` passes a buffer and then its length.
type GroupSums = (Counted<&'static [i32]>, Counted<&'static mut [i32]>);

fn main() -> Result<()> {
    for backend in [Backend::Cuda, Backend::OpenCl] {
        let devices = backend
            .devices()
            .inspect_err(|error| println!("{backend}: {error}"))
            .unwrap_or_default();
        for info in devices {
            match Device::open(&info.selector) {
                Ok(device) => run(&device)?,
                Err(error) => println!("{}: {error}", info.selector),
            }
        }
    }
    Ok(())
}

fn run(device: &Device) -> Result<()> {
    let (code, name) = match device.supports(Feature::CudaPrograms) {
        true => (
            Code::cuda(CUDA).instantiate("group_sums<int>"),
            "group_sums<int>",
        ),
        false => (Code::opencl(OPENCL).option("-DT=int"), "group_sums"),
    };
    // The saved bytes could go to a file, and be loaded by another run without the source.
    let saved = device.compile_native(&code)?.binary().to_bytes();
    let module = device.load_native(&Binary::from_bytes(&saved)?)?;

    // SAFETY: the kernel tests its indices against both lengths, and the one launch below, which is
    // along x, gives each lane an element of `tile`.
    let group_sums = unsafe { module.kernel::<GroupSums>(name) }?;

    let values: Vec<i32> = (1..=5000).collect();
    let config = LaunchConfig::linear(values.len())
        .best_group()
        .shared_bytes_per_lane(size_of::<i32>());
    let (shape, stream) = (group_sums.shape(config)?, device.stream()?);
    let (x, mut sums) = (
        stream.upload(&values)?,
        stream.zeros(shape.grid[0] as usize)?,
    );
    group_sums.launch(&stream, config, (&x, &mut sums))?;

    let total: i32 = stream.download(&sums)?.iter().sum();
    ensure!(total == values.iter().sum(), "{device} gave {total}");
    println!(
        "{device}: {} groups of {} lanes add up to {total}",
        shape.grid[0], shape.group[0]
    );
    if let Some(registers) = group_sums.attributes()?.registers {
        println!(
            "  {registers} registers a lane, {:.0}% occupancy",
            100.0 * group_sums.occupancy(config)?.fraction
        );
    }
    Ok(())
}
