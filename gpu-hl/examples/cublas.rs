//! Passes gpu-hl's buffers and stream to cuBLAS, through cudarc, between two snippets. It needs
//! CUDA and cuBLAS.

use anyhow::{Result, bail, ensure};
use cudarc::cublas::result as blas;
use cudarc::cublas::sys::cublasOperation_t::CUBLAS_OP_N;
use gpu_hl::prelude::*;
use gpu_hl::raw::Handle::{CudaMemory, CudaStream};

const N: usize = 256;

fn main() -> Result<()> {
    let stream = Device::open("cuda")?.stream()?;
    ensure!(
        // SAFETY: it only looks for the library.
        unsafe { cudarc::cublas::sys::is_culib_present() },
        "cuBLAS was not found"
    );

    let zeros = stream.zeros::<f32>(N * N)?;
    let a = Snippet::unary("c[idx] = idx % 7;")?.run(&stream, &zeros)?;
    let b = Snippet::unary("c[idx] = idx % 5;")?.run(&stream, &zeros)?;
    let mut c = stream.zeros::<f32>(N * N)?;

    // The product is ordered after the snippets above and before the one below, on whichever
    // streams they run.
    let library = stream.with_raw(
        [(&a).into(), (&b).into(), (&mut c).into()],
        |stream, memory| {
            let (CudaStream(stream), [CudaMemory(a), CudaMemory(b), CudaMemory(c)]) =
                (stream, memory)
            else {
                bail!("a CUDA device has CUDA's handles");
            };
            let (library, n) = (blas::create_handle()?, N as i32);
            // SAFETY: the stream is live, each matrix has N by N elements, and only `c` is written.
            unsafe {
                blas::set_stream(library, stream.cast())?;
                blas::sgemm(
                    library,
                    CUBLAS_OP_N,
                    CUBLAS_OP_N,
                    n,
                    n,
                    n,
                    &1.0,
                    a as _,
                    n,
                    b as _,
                    n,
                    &0.0,
                    c as _,
                    n,
                )?;
            }
            Ok(library)
        },
    )??;
    Snippet::unary("c[idx] = -a[idx];")?.run_in_place(&stream, &mut c)?;
    let found = stream.download(&c)?;
    // SAFETY: its work is done.
    unsafe { blas::destroy_handle(library) }?;

    // cuBLAS is column-major.
    let expected = |i: usize| {
        -((0..N)
            .map(|k| (k * N + i % N) % 7 * ((i / N * N + k) % 5))
            .sum::<usize>() as f32)
    };
    ensure!(
        found.iter().enumerate().all(|(i, &x)| x == expected(i)),
        "the product is wrong"
    );
    println!(
        "ok: cuBLAS multiplied two {N} x {N} matrices of gpu-hl's on {}",
        stream.device()
    );
    Ok(())
}
