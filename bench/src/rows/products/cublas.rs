//! cuBLAS, with its result allocated beforehand. It adds 16-bit floats as `f32`, and in its default
//! mode it uses no TF32.

use std::ffi::{c_int, c_longlong};

use anyhow::{Result, bail};
use cudarc::cublas::sys::cublasComputeType_t::{CUBLAS_COMPUTE_32F, CUBLAS_COMPUTE_64F};
use cudarc::cublas::sys::cublasOperation_t::{CUBLAS_OP_N, CUBLAS_OP_T};
use cudarc::cublas::sys::{cublasGemmAlgo_t, cublasOperation_t, cudaDataType};
use cudarc::cublas::{CudaBlas, result, sys};
use gpu_hl::prelude::*;

use super::problem::{Factors, Problem};
use crate::cuda::{CudaPeer, pointer};
use crate::foreign::Foreign;
use crate::rows::{Setup, Skip};
use crate::timing::Work;

/// The scales of the product and of the old result: 1 and 0. A real product reads the real parts.
static SINGLE_SCALES: [Scale<f32>; 2] = [Scale([1.0, 0.0]), Scale([0.0, 0.0])];
static DOUBLE_SCALES: [Scale<f64>; 2] = [Scale([1.0, 0.0]), Scale([0.0, 0.0])];

/// A real and an imaginary part, with the alignment of CUDA's complex numbers.
#[repr(C, align(16))]
struct Scale<T>([T; 2]);

pub(super) struct Cublas {
    peer: CudaPeer,
    blas: CudaBlas,
    problem: Problem,
    left: Matrices,
    right: Matrices,
    output: Matrices,
}

/// A batch of matrices that are stored row by row.
struct Matrices {
    memory: Foreign,
    operation: cublasOperation_t,
    row_stride: c_int,
    matrix_stride: c_longlong,
}

impl Matrices {
    fn new(tensor: &AnyTensor, [rows, columns]: [usize; 2], is_transposed: bool) -> Result<Self> {
        Ok(Self {
            memory: Foreign::new(&tensor.flatten())?,
            operation: if is_transposed {
                CUBLAS_OP_T
            } else {
                CUBLAS_OP_N
            },
            row_stride: columns.try_into()?,
            matrix_stride: (rows * columns).try_into()?,
        })
    }
}

impl Cublas {
    pub(super) fn new(setup: &Setup, problem: &Problem, factors: &Factors) -> Result<Self> {
        let peer = CudaPeer::new(setup)?;
        // SAFETY: it only looks for the library.
        if !unsafe { sys::is_culib_present() } {
            bail!(Skip("its peer needs cuBLAS"));
        }
        let sizes = problem.stored_sizes();
        let factor =
            |side: usize| Matrices::new(&factors[side], sizes[side], problem.transposed[side]);
        let count: usize = problem.output_shape().iter().product();
        let zeros = Tensor::<f32>::zeros(&setup.stream, count).cast_to(problem.dtype);
        Ok(Self {
            left: factor(0)?,
            right: factor(1)?,
            output: Matrices::new(&zeros, [problem.rows, problem.columns], false)?,
            blas: CudaBlas::new(peer.stream.clone())?,
            peer,
            problem: problem.clone(),
        })
    }

    /// Runs it once. The result is only valid until it runs again.
    pub(super) fn result(&self) -> Result<AnyTensor> {
        self.work().sample(1)?;
        let elements = &self.output.memory.tensor;
        Ok(elements.reshape(self.problem.output_shape()))
    }

    pub(super) fn work(&self) -> Work<'_> {
        self.peer.work(|| self.start())
    }

    fn start(&self) -> Result<()> {
        let problem = &self.problem;
        let element = match problem.dtype {
            DType::F16 => cudaDataType::CUDA_R_16F,
            DType::BF16 => cudaDataType::CUDA_R_16BF,
            DType::F32 => cudaDataType::CUDA_R_32F,
            DType::F64 => cudaDataType::CUDA_R_64F,
            DType::ComplexF32 => cudaDataType::CUDA_C_32F,
            _ => cudaDataType::CUDA_C_64F,
        };
        let (accumulator, [alpha, beta]) = match problem.dtype.real() {
            DType::F64 => (CUBLAS_COMPUTE_64F, DOUBLE_SCALES.each_ref().map(pointer)),
            _ => (CUBLAS_COMPUTE_32F, SINGLE_SCALES.each_ref().map(pointer)),
        };
        let algorithm = cublasGemmAlgo_t::CUBLAS_GEMM_DEFAULT;
        let handle = *self.blas.handle();
        // cuBLAS is column-major, so it computes the transpose, from the factors in turned order.
        let [a, b, c] = [&self.right, &self.left, &self.output];
        let m = problem.columns.try_into()?;
        let n = problem.rows.try_into()?;
        let k = problem.inner.try_into()?;
        let batch = problem.batch.try_into()?;
        // SAFETY: the three arrays are live, and have this type and these sizes. The scales have
        // the accumulator's precision, and the size and alignment of a complex number.
        #[rustfmt::skip]
        let outcome = unsafe {
            match batch {
                1 => result::gemm_ex(
                    handle, a.operation, b.operation, m, n, k, alpha,
                    a.memory.address as _, element, a.row_stride,
                    b.memory.address as _, element, b.row_stride, beta,
                    c.memory.address as _, element, c.row_stride,
                    accumulator, algorithm,
                ),
                _ => result::gemm_strided_batched_ex(
                    handle, a.operation, b.operation, m, n, k, alpha,
                    a.memory.address as _, element, a.row_stride, a.matrix_stride,
                    b.memory.address as _, element, b.row_stride, b.matrix_stride, beta,
                    c.memory.address as _, element, c.row_stride, c.matrix_stride,
                    batch, accumulator, algorithm,
                ),
            }
        };
        Ok(outcome?)
    }
}
