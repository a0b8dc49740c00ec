//! Says which of NVIDIA's declarations are bound.

use std::collections::HashMap;

use sys_build::Bindings;

#[path = "src/toolkit.rs"]
pub mod toolkit;

const VARIABLES: &[&str] = &[
    "GPU_HL_CUDA_INCLUDE_DIR",
    "GPU_HL_NCCL_INCLUDE_DIR",
    "CUDA_PATH",
    "CUDA_HOME",
    "CONDA_PREFIX",
    "VIRTUAL_ENV",
];

/// Symbols that drivers keep for programs built before CUDA 4.1, most of them with 32-bit sizes
/// and addresses. Each has a `_v2`, and a call to one of these would be a slip that compiles.
const ANCIENT: &str = "
    cuArray3DCreate cuArray3DGetDescriptor cuArrayCreate cuArrayGetDescriptor cuCtxCreate
    cuCtxDestroy cuCtxPopCurrent cuCtxPushCurrent cuDeviceTotalMem cuEventDestroy
    cuGraphicsResourceGetMappedPointer cuMemAlloc cuMemAllocHost cuMemAllocPitch cuMemFree
    cuMemGetAddressRange cuMemGetInfo cuMemHostGetDevicePointer cuMemcpy2D cuMemcpy2DAsync
    cuMemcpy2DUnaligned cuMemcpy3D cuMemcpy3DAsync cuMemcpyAtoA cuMemcpyAtoD cuMemcpyAtoH
    cuMemcpyAtoHAsync cuMemcpyDtoA cuMemcpyDtoD cuMemcpyDtoDAsync cuMemcpyDtoH cuMemcpyDtoHAsync
    cuMemcpyHtoA cuMemcpyHtoAAsync cuMemcpyHtoD cuMemcpyHtoDAsync cuMemsetD16 cuMemsetD2D16
    cuMemsetD2D32 cuMemsetD2D8 cuMemsetD32 cuMemsetD8 cuModuleGetGlobal cuStreamDestroy
    cuTexRefGetAddress cuTexRefSetAddress cuTexRefSetAddress2D cuTexRefSetAddress2D_v2";

fn driver_function(name: &str) -> Option<(&'static str, &str)> {
    // A per-thread variant has its plain twin's signature, and differs only in what the null stream
    // means, which `CU_STREAM_PER_THREAD` can say. Some twins are declared in no other way.
    let symbol = name.trim_end_matches("_ptds").trim_end_matches("_ptsz");
    let is_ancient = ANCIENT.split_whitespace().any(|ancient| ancient == symbol);
    (!is_ancient).then_some(("Driver", symbol))
}

fn main() -> std::io::Result<()> {
    Bindings {
        name: "driver",
        // Without the macro, cuda.h declares only the newest version of each function, which an
        // older driver may lack.
        wrapper: "#define __CUDA_API_VERSION_INTERNAL\n#include <cuda.h>\n#include <cudaProfiler.h>\n",
        include_folders: || toolkit::include_folders(&["cuda.h", "cudaProfiler.h"]),
        variables: VARIABLES,
        items: "(cu|CU).*",
        function: driver_function,
        constant_types: |_| HashMap::new(),
    }
    .write()?;
    Bindings {
        name: "nvrtc",
        wrapper: "#include <nvrtc.h>\n",
        include_folders: || toolkit::include_folders(&["nvrtc.h"]),
        variables: VARIABLES,
        items: "(nvrtc|NVRTC).*",
        function: |name| Some(("Nvrtc", name)),
        constant_types: |_| HashMap::new(),
    }
    .write()?;
    Bindings {
        name: "nccl",
        // Of the runtime's headers, which need a whole toolkit, nccl.h uses one type.
        wrapper: "#define __CUDA_RUNTIME_H__\n#define __CUDA_FP16_H__\ntypedef struct CUstream_st *cudaStream_t;\n\
                  #include <stddef.h>\n#include <nccl.h>\n",
        include_folders: toolkit::nccl_include_folders,
        variables: VARIABLES,
        items: "(nccl|NCCL).*",
        function: |name| Some(("Nccl", name)),
        constant_types: |_| HashMap::new(),
    }
    .write()
}
