//! Linear algebra on batches of matrices.
//!
//! Each factorisation has one kernel, in which a *team* of lanes copies a small matrix or a narrow
//! panel to a *workspace*, and works on it there. Larger matrices are cut into such pieces, and
//! most of their arithmetic is in matrix products.

mod batch;
mod cholesky;
mod determinant;
mod entry;
mod jacobi;
mod lu;
mod memory;
mod policy;
mod qr;
mod stack;
mod svd;
mod team;
mod triangular;

use self::batch::{Batch, solve_systems};
use self::determinant::Determinants;
use self::jacobi::{Problem, Spectrum};
use self::lu::Lu;
use self::qr::Qr;
use self::svd::Svd;
use self::triangular::Triangle;
use super::graph::Untyped;
use super::operand::Input;
use super::{DataType, Floating, Operand, Site, Tensor};
use crate::Result;

/// Linear algebra on the matrices along the last two axes, as in `numpy.linalg`. 16-bit floats are
/// computed as `f32`.
///
/// These start their kernels at once. A matrix that does not suit is a [fault](crate::Fault) of the
/// results, which gives its position in the batch. Only [`eigh`](Self::eigh), [`svd`](Self::svd),
/// their other forms and [`lstsq`](Self::lstsq) may wait for the device, for matrices of over 32
/// rows and columns.
impl<T: Floating> Tensor<T> {
    /// The `x` for which `self.matmul(x)` is `b`. That is a vector if it has one axis, and
    /// otherwise a batch of matrices, which is broadcast against this one. A singular matrix is a
    /// fault.
    ///
    /// ```
    /// use gpu_hl::prelude::*;
    ///
    /// let stream = Device::best()?.stream()?;
    /// let a = Tensor::from_slice(&stream, &[2.0f32, 1.0, 4.0, 4.0]).reshape([2, 2]);
    /// let b = Tensor::from_slice(&stream, &[4.0f32, 12.0]);
    /// assert_eq!(a.solve(&b).to_vec()?, [1.0, 2.0]);
    /// assert_eq!(a.inv().to_vec()?, [1.0, -0.25, -1.0, 0.5]);
    /// assert_eq!(a.det().item()?, 4.0);
    /// # Ok::<(), gpu_hl::Error>(())
    /// ```
    #[track_caller]
    #[doc(alias = "gesv", alias = "mldivide")]
    pub fn solve(&self, b: impl Operand<T>) -> Self {
        self.combine(Site::here("solve"), &b, solve)
    }

    /// As [`solve`](Self::solve), for the lower triangle alone.
    ///
    /// ```
    /// use gpu_hl::prelude::*;
    ///
    /// let stream = Device::best()?.stream()?;
    /// let a = Tensor::from_slice(&stream, &[2.0f32, 1.0, 4.0, 4.0]).reshape([2, 2]);
    /// let b = Tensor::from_slice(&stream, &[4.0f32, 12.0]);
    /// assert_eq!(a.solve_lower(&b).to_vec()?, [2.0, 1.0]);
    /// assert_eq!(a.solve_upper(&b).to_vec()?, [0.5, 3.0]);
    /// # Ok::<(), gpu_hl::Error>(())
    /// ```
    #[track_caller]
    #[doc(alias = "solve_triangular", alias = "trsm")]
    pub fn solve_lower(&self, b: impl Operand<T>) -> Self {
        self.combine(Site::here("solve_lower"), &b, |a, site, b| {
            solve_triangular(a, site, b, Triangle::Lower)
        })
    }

    /// As [`solve_lower`](Self::solve_lower), for the upper triangle.
    #[track_caller]
    #[doc(alias = "solve_triangular", alias = "trsm")]
    pub fn solve_upper(&self, b: impl Operand<T>) -> Self {
        self.combine(Site::here("solve_upper"), &b, |a, site, b| {
            solve_triangular(a, site, b, Triangle::Upper)
        })
    }

    /// The inverses. A singular matrix is a fault. [`solve`](Self::solve) is quicker and more
    /// accurate than a product with these.
    #[track_caller]
    #[doc(alias = "inverse")]
    pub fn inv(&self) -> Self {
        self.derive(Site::here("inv"), inv)
    }

    /// The determinants. That of a singular matrix is 0, and that of an empty one is 1.
    #[track_caller]
    #[doc(alias = "determinant")]
    pub fn det(&self) -> Self {
        self.derive(Site::here("det"), det)
    }

    /// The signs of the determinants, and the natural logarithms of their magnitudes, which do not
    /// overflow. A complex sign has the magnitude 1. A singular matrix gives 0 and -∞.
    ///
    /// ```
    /// use gpu_hl::prelude::*;
    ///
    /// let stream = Device::best()?.stream()?;
    /// let (sign, logarithm) = (Tensor::<f32>::eye(&stream, 51) * -10).slogdet();
    /// assert_eq!(sign.item()?, -1.0);
    /// assert!((logarithm.item()? - 51.0 * 10f32.ln()).abs() < 1e-3);
    /// # Ok::<(), gpu_hl::Error>(())
    /// ```
    #[track_caller]
    #[doc(alias = "logdet")]
    pub fn slogdet(&self) -> (Self, Tensor<T::Real>) {
        self.pair(Site::here("slogdet"), slogdet)
    }

    /// The lower triangular L for which each matrix is `L Lᴴ`. It reads only the lower triangle. A
    /// matrix that is not positive definite is a fault.
    ///
    /// ```
    /// use gpu_hl::prelude::*;
    ///
    /// let stream = Device::best()?.stream()?;
    /// let a = Tensor::from_slice(&stream, &[4.0f32, 2.0, 2.0, 10.0]).reshape([2, 2]);
    /// assert_eq!(a.cholesky().to_vec()?, [2.0, 0.0, 1.0, 3.0]);
    /// assert!((-a).cholesky().to_vec().is_err());
    /// # Ok::<(), gpu_hl::Error>(())
    /// ```
    #[track_caller]
    #[doc(alias = "chol", alias = "potrf")]
    pub fn cholesky(&self) -> Self {
        self.derive(Site::here("cholesky"), cholesky)
    }

    /// Q, whose columns are orthonormal, and the upper triangular R, for which each matrix is
    /// `Q R`. For m rows and n columns they have the shapes `[m, k]` and `[k, n]`, where k is the
    /// lesser.
    ///
    /// ```
    /// use gpu_hl::prelude::*;
    ///
    /// let stream = Device::best()?.stream()?;
    /// let a = Tensor::from_slice(&stream, &[3.0f32, 4.0]).reshape([2, 1]);
    /// let (q, r) = a.qr();
    /// assert_eq!(r.item()?, -5.0);
    /// assert!((q.matmul(&r) - &a).norm(..).item()? < 1e-5);
    /// assert_eq!(a.qr_complete().0.shape(), [2, 2]);
    /// # Ok::<(), gpu_hl::Error>(())
    /// ```
    #[track_caller]
    #[doc(alias = "geqrf")]
    pub fn qr(&self) -> (Self, Self) {
        self.pair(Site::here("qr"), |x, site| qr(x, site, false))
    }

    /// As [`qr`](Self::qr), with a square Q, and an R of the matrix's shape.
    #[track_caller]
    pub fn qr_complete(&self) -> (Self, Self) {
        self.pair(Site::here("qr_complete"), |x, site| qr(x, site, true))
    }

    /// The `x` that brings `self.matmul(x)` nearest to `b`, and the shortest if several do. `b` is
    /// as for [`solve`](Self::solve), and the matrices may have any shape and rank.
    ///
    /// A singular value counts as zero if it is at most the greatest one, times the type's epsilon,
    /// times the longer side. In single precision that side counts as 256 at most.
    ///
    /// ```
    /// use gpu_hl::prelude::*;
    ///
    /// let stream = Device::best()?.stream()?;
    /// let a = Tensor::<f32>::ones(&stream, [3, 1]);
    /// let b = Tensor::from_slice(&stream, &[1.0f32, 2.0, 6.0]);
    /// assert!((a.lstsq(&b).item()? - 3.0).abs() < 1e-5);
    /// assert_eq!(a.lstsq_with(&b, 2.0).item()?, 0.0);
    /// # Ok::<(), gpu_hl::Error>(())
    /// ```
    #[track_caller]
    #[doc(alias = "least_squares", alias = "pinv", alias = "gelsd")]
    pub fn lstsq(&self, b: impl Operand<T>) -> Self {
        self.combine(Site::here("lstsq"), &b, |a, site, b| {
            lstsq(a, site, b, None)
        })
    }

    /// As [`lstsq`](Self::lstsq), where a singular value counts as zero if it is at most `cutoff`
    /// times the greatest one.
    #[track_caller]
    #[doc(alias = "rcond")]
    pub fn lstsq_with(&self, b: impl Operand<T>, cutoff: f64) -> Self {
        self.combine(Site::here("lstsq_with"), &b, |a, site, b| {
            lstsq(a, site, b, Some(cutoff))
        })
    }

    /// The eigenvalues of symmetric or Hermitian matrices in ascending order, and orthonormal
    /// eigenvectors as the columns of a matrix. It reads only the lower triangle. An element there
    /// that is not finite is a fault.
    ///
    /// ```
    /// use gpu_hl::prelude::*;
    ///
    /// let stream = Device::best()?.stream()?;
    /// let a = Tensor::from_slice(&stream, &[2.0f32, 1.0, 1.0, 2.0]).reshape([2, 2]);
    /// let (values, vectors) = a.eigh();
    /// assert!((a.matmul(&vectors) - vectors * values).norm(..).item()? < 1e-5);
    /// assert_eq!(a.eigvalsh().round().to_vec()?, [1.0, 3.0]);
    /// # Ok::<(), gpu_hl::Error>(())
    /// ```
    #[track_caller]
    #[doc(alias = "eig", alias = "syevj", alias = "heevj")]
    pub fn eigh(&self) -> (Tensor<T::Real>, Self) {
        self.pair(Site::here("eigh"), eigh)
    }

    /// The eigenvalues of [`eigh`](Self::eigh).
    #[track_caller]
    #[doc(alias = "eigenvalues")]
    pub fn eigvalsh(&self) -> Tensor<T::Real> {
        self.pair::<_, T>(Site::here("eigvalsh"), eigh).0
    }

    /// The unitary U, the singular values S in descending order, and the unitary Vᴴ, for which each
    /// matrix is `U S Vᴴ`. An element that is not finite is a fault.
    ///
    /// U and Vᴴ are square, so use [`svd_reduced`](Self::svd_reduced) for a long matrix.
    ///
    /// ```
    /// use gpu_hl::prelude::*;
    ///
    /// let stream = Device::best()?.stream()?;
    /// let a = Tensor::from_slice(&stream, &[0.0f32, 2.0, 3.0, 0.0, 0.0, 0.0]).reshape([3, 2]);
    /// assert_eq!(a.svd().0.shape(), [3, 3]);
    /// let (u, s, vh) = a.svd_reduced();
    /// assert!(((u * s).matmul(&vh) - &a).norm(..).item()? < 1e-5);
    /// assert_eq!(a.svdvals().to_vec()?, [3.0, 2.0]);
    /// # Ok::<(), gpu_hl::Error>(())
    /// ```
    #[track_caller]
    #[doc(alias = "gesvdj")]
    pub fn svd(&self) -> (Self, Tensor<T::Real>, Self) {
        self.triple(Site::here("svd"), |x, site| svd(x, site, true))
    }

    /// As [`svd`](Self::svd), with only a column of U and a row of Vᴴ for each singular value.
    #[track_caller]
    #[doc(alias = "full_matrices", alias = "econ")]
    pub fn svd_reduced(&self) -> (Self, Tensor<T::Real>, Self) {
        self.triple(Site::here("svd_reduced"), |x, site| svd(x, site, false))
    }

    /// The singular values of [`svd`](Self::svd), which are quicker to find alone.
    #[track_caller]
    #[doc(alias = "singular_values")]
    pub fn svdvals(&self) -> Tensor<T::Real> {
        self.derive(Site::here("svdvals"), svdvals)
    }

    fn pair<A: DataType, B: DataType>(&self, site: Site, make: Maker<2>) -> (Tensor<A>, Tensor<B>) {
        let results = self.untyped().and_then(|x| make(x, site));
        (
            self.one_of(site, &results, 0),
            self.one_of(site, &results, 1),
        )
    }

    fn triple(&self, site: Site, make: Maker<3>) -> (Self, Tensor<T::Real>, Self) {
        let results = self.untyped().and_then(|x| make(x, site));
        (
            self.one_of(site, &results, 0),
            self.one_of(site, &results, 1),
            self.one_of(site, &results, 2),
        )
    }

    fn one_of<U: DataType, const N: usize>(
        &self,
        site: Site,
        results: &Result<[Untyped; N]>,
        position: usize,
    ) -> Tensor<U> {
        self.result_from(site, results, |results| Ok(results[position].clone()))
    }
}

/// A function that has several results.
type Maker<const N: usize> = fn(&Untyped, Site) -> Result<[Untyped; N]>;

fn solve(a: &Untyped, site: Site, b: Input<'_>) -> Result<Untyped> {
    solve_systems(a, site, b, Batch::square, &|a, b| Lu::new(a)?.solve(b))
}

fn solve_triangular(a: &Untyped, site: Site, b: Input<'_>, part: Triangle) -> Result<Untyped> {
    solve_systems(a, site, b, Batch::square, &|a, b| {
        triangular::solve(a, part, b)
    })
}

fn lstsq(a: &Untyped, site: Site, b: Input<'_>, cutoff: Option<f64>) -> Result<Untyped> {
    solve_systems(a, site, b, Batch::new, &|a, b| {
        svd::least_squares(a, b, cutoff)
    })
}

fn inv(x: &Untyped, site: Site) -> Result<Untyped> {
    let batch = Batch::square(x, site)?;
    let size = batch.matrices.rows();
    let identity = batch.matrices.identity(size, size)?;
    batch.of_matrices(&Lu::new(&batch.matrices)?.solve(&identity)?)
}

fn det(x: &Untyped, site: Site) -> Result<Untyped> {
    let batch = Batch::square(x, site)?;
    batch.of_numbers(&Determinants::new(&batch.matrices)?.values)
}

fn slogdet(x: &Untyped, site: Site) -> Result<[Untyped; 2]> {
    let batch = Batch::square(x, site)?;
    let determinants = Determinants::new(&batch.matrices)?;
    Ok([
        batch.of_numbers(&determinants.signs)?,
        batch.of_numbers(&determinants.logarithms)?,
    ])
}

fn cholesky(x: &Untyped, site: Site) -> Result<Untyped> {
    let batch = Batch::square(x, site)?;
    batch.of_matrices(&cholesky::factor(&batch.matrices)?)
}

fn qr(x: &Untyped, site: Site, is_complete: bool) -> Result<[Untyped; 2]> {
    let batch = Batch::new(x, site)?;
    let matrices = &batch.matrices;
    let qr = Qr::new(matrices)?;
    let inner = if is_complete {
        matrices.rows()
    } else {
        qr.r.rows()
    };
    let r = matrices
        .zeros(inner, matrices.columns())?
        .with_block(0, 0, &qr.r)?;
    Ok([batch.of_matrices(&qr.q(inner)?)?, batch.of_matrices(&r)?])
}

fn eigh(x: &Untyped, site: Site) -> Result<[Untyped; 2]> {
    let batch = Batch::square(x, site)?;
    let spectrum = Spectrum::new(&batch.matrices, Problem::Eigen)?;
    Ok([
        batch.of_vectors(&spectrum.values)?,
        batch.of_matrices(&spectrum.vectors)?,
    ])
}

fn svd(x: &Untyped, site: Site, is_full: bool) -> Result<[Untyped; 3]> {
    let batch = Batch::new(x, site)?;
    let svd = Svd::new(&batch.matrices, is_full)?;
    Ok([
        batch.of_matrices(&svd.left)?,
        batch.of_vectors(&svd.values)?,
        batch.of_matrices(&svd.right.adjoint()?)?,
    ])
}

fn svdvals(x: &Untyped, site: Site) -> Result<Untyped> {
    let batch = Batch::new(x, site)?;
    batch.of_vectors(&svd::singular_values(&batch.matrices)?)
}
