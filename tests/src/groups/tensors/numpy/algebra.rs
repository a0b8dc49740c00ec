//! Linear algebra and `einsum`. The cases of `linalg` test accuracy and large sizes.

use gpu_hl::prelude::*;
use gpu_hl::tensor::AnyTensor;

use super::family::Values::Usual;
use super::family::{Family, families, function};

const FACTORS: Family = Family::UNARY
    .of("fc")
    .holding(&[[Usual; 2]])
    .within(64.0, 4.0);
const CONTRACTIONS: Family = Family::BROADCAST
    .of("ic")
    .holding(&[[Usual; 2]])
    .within(16.0, 64.0);

/// The matrices with a diagonal that makes them far from singular, and positive definite.
fn dominant(x: &AnyTensor) -> AnyTensor {
    let size = x.shape()[x.rank() - 1];
    x * 0.125 + Tensor::<f32>::eye(x.stream(), size).cast_to(x.dtype()) * 4
}

pub(super) const FAMILIES: &[Family] = families! { [a, b, c, axis, axes]
    FACTORS.shaped(&[&[&[0, 0]], &[&[2, 0, 0]], &[&[0, 3, 3]], &[&[1, 1]], &[&[2, 1, 3, 3]]]) => {
        dominant(a).inv() => "in_kind(np.linalg.inv, dominant(a))";
        dominant(a).det() => "in_kind(np.linalg.det, dominant(a))";
        dominant(a).slogdet() => "in_kind(np.linalg.slogdet, dominant(a))";
        dominant(a).cholesky() => "in_kind(np.linalg.cholesky, dominant(a))";
        dominant(a).eigvalsh() => "in_kind(np.linalg.eigvalsh, dominant(a))";
        dominant(a).eigh().1.norm(-1) =>
            "np.linalg.norm(in_kind(np.linalg.eigh, dominant(a))[1], axis=-1)";
        dominant(a).qr() => "in_kind(np.linalg.qr, dominant(a))";
    }
    FACTORS.shaped(&[&[&[0, 3]], &[&[2, 3, 0]], &[&[0, 3, 2]], &[&[2, 3, 2]], &[&[2, 3]]]) => {
        a.svdvals() => "in_kind(np.linalg.svdvals, a)";
        a.qr_complete().0.norm(-1) =>
            "np.linalg.norm(in_kind(np.linalg.qr, a, mode='complete')[0], axis=-1)";
        a.svd().0.norm(-1) => "np.linalg.norm(in_kind(np.linalg.svd, a)[0], axis=-1)";
        a.svd_reduced().2.norm(-1) =>
            "np.linalg.norm(in_kind(np.linalg.svd, a, full_matrices=False)[2], axis=-1)";
    }
    Family { mixes_types: true, ..FACTORS }.shaped(&[
        &[&[3, 3], &[3]],
        &[&[2, 3, 3], &[3]],
        &[&[3, 3], &[2, 3, 2]],
        &[&[2, 1, 3, 3], &[3, 1, 4, 3, 2]],
        &[&[0, 0], &[0, 2]],
        &[&[3, 3], &[3, 0]],
        &[&[1, 3, 3], &[0, 3, 1]],
        &[&[3, 3], &[2]],
    ]) => {
        dominant(a).solve(b) => "in_kind(np.linalg.solve, dominant(a), b)";
        dominant(a).solve_lower(b) => "in_kind(np.linalg.solve, np.tril(dominant(a)), b)";
        dominant(a).solve_upper(b) => "in_kind(np.linalg.solve, np.triu(dominant(a)), b)";
    }
    FACTORS.shaped(&[&[&[3, 3], &[2]], &[&[3, 3], &[2, 2]], &[&[1, 1], &[0, 2]]]) => {
        dominant(a).at(1..).lstsq(b) =>
            "in_kind(lambda a, b: np.linalg.lstsq(a, b)[0], dominant(a)[1:], b)";
        dominant(a).at(1..).lstsq_with(b, 0.25) =>
            "in_kind(lambda a, b: np.linalg.lstsq(a, b, 0.25)[0], dominant(a)[1:], b)";
    }

    CONTRACTIONS.shaped(&[&[&[3, 3]], &[&[2, 4, 4]], &[&[4, 2, 4]], &[&[2, 0, 0]], &[&[1, 1]]]) => {
        AnyTensor::einsum("...ii", &[a]) => "np.einsum('...ii', a)";
        AnyTensor::einsum("i...i->...i", &[a]) => "np.einsum('i...i->...i', a)";
        AnyTensor::einsum("b...A", &[a]) => "np.einsum('b...A', a)";
    }
    CONTRACTIONS.of_one_type().shaped(&[
        &[&[3, 4], &[4, 2], &[2]],
        &[&[2, 1, 3, 4], &[5, 4, 4], &[4]],
        &[&[3, 1], &[4, 4], &[1]],
        &[&[3, 0], &[0, 2], &[2]],
        &[&[0, 1, 4], &[1, 4, 2], &[2]],
    ]) => {
        AnyTensor::einsum("...ij,...jk", &[a, b]) => "np.einsum('...ij,...jk', a, b)";
        AnyTensor::einsum("...ij, ...jk, k -> i...", &[a, b, c]) =>
            "np.einsum('...ij,...jk,k->i...', a, b, c)";
        AnyTensor::einsum("...ij,...jk,l->...lkj", &[a, b, c]) =>
            "np.einsum('...ij,...jk,l->...lkj', a, b, c)";
        AnyTensor::einsum("...ij,...jj,j->...", &[a, b, c]) =>
            "np.einsum('...ij,...jj,j->...', a, b, c)";
    }
};
