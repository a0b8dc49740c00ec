//! Creation, manipulation and indexing.

use gpu_hl::prelude::*;
use gpu_hl::tensor::{self, AnyTensor, Operand, Padding, Selection, Unknown};
use gpu_hl::{Complex, f16};

use super::family::Values::{Extreme, Natural, Usual};
use super::family::{Family, families, function};

const UNARY: Family = Family::UNARY;
const ALONG_AXES: Family = Family::ALONG_AXES;
const MATRICES: Family = UNARY.shaped(&[
    &[&[1, 1]],
    &[&[0, 3]],
    &[&[8, 12]],
    &[&[7, 3]],
    &[&[2, 5, 6]],
]);

/// The one operand only brings the stream.
const CREATION: Family = UNARY.of("b").shaped(&[&[&[]]]).holding(&[[Usual; 2]]);

/// The second operand has the indices, and the third has new values.
const INDEXED: Family = UNARY
    .shaped(&[
        &[&[7, 8], &[5], &[8]],
        &[&[9, 7, 4], &[2, 3], &[]],
        &[&[7, 7], &[0], &[1]],
        &[&[8, 7], &[], &[7]],
    ])
    .holding(&[[Usual, Natural]]);

/// Positions from -3 to 3.
fn indices(natural: &AnyTensor) -> Tensor<i32> {
    natural.cast::<i32>() - 3
}

fn assigned(x: &AnyTensor, index: impl Selection, value: impl Operand<Unknown>) -> AnyTensor {
    let mut x = x.clone();
    x.set(index, value);
    x
}

fn added_at(x: &AnyTensor, index: impl Selection, value: &AnyTensor) -> AnyTensor {
    let mut x = x.clone();
    x.add_at(index, value);
    x
}

pub(super) const FAMILIES: &[Family] = families! {
    [a, b, c, axis, axes]
    CREATION => {
        Tensor::<bool>::zeros(a.stream(), [2, 0, 3]) => "np.zeros((2, 0, 3), bool)";
        Tensor::<Complex<f32>>::ones(a.stream(), [2, 3]) => "np.ones((2, 3), 'complex64')";
        Tensor::full(a.stream(), 5, f16::MAX) => "np.full(5, 65504, 'float16')";
        Tensor::scalar(a.stream(), u64::MAX) => "np.uint64(2**64 - 1)";
        Tensor::<i8>::arange(a.stream(), -128..128) => "np.arange(-128, 128).astype('int8')";
        Tensor::<f32>::arange(a.stream(), 3..3) => "np.arange(3, 3, dtype='float32')";
        Tensor::<i64>::arange_by(a.stream(), 10, -11, -3) => "np.arange(10, -11, -3)";
        Tensor::<u8>::eye(a.stream(), 5) => "np.eye(5, dtype='uint8')";
        Tensor::<f32>::eye_with(a.stream(), 4, 6, -1) => "np.eye(4, 6, -1, 'float32')";
        Tensor::<i32>::ramp(a.stream(), [2, 5], 1) => "np.int32([centred(5)] * 2)";
    }
    CREATION.within(2.0, 1.0) => {
        Tensor::<f64>::arange_by(a.stream(), 1.0, 1.3, 0.1) => "np.arange(1, 1.3, 0.1)";
        Tensor::linspace(a.stream(), -1.0f32, 2.0, 50) => "np.linspace(-1, 2, 50, dtype='float32')";
        Tensor::linspace(a.stream(), 4.0f64, 2.0, 1) => "np.linspace(4, 2, 1)";
        Tensor::linspace_exclusive(a.stream(), 0.0f64, 1.0, 7) => "np.linspace(0, 1, 7, False)";
        Tensor::<f32>::radius(a.stream(), [4, 5]) =>
            "np.float32(np.hypot(centred(4)[:, None], centred(5)))";
    }
    UNARY.shaped(&[&[&[3], &[5], &[2]], &[&[1], &[0], &[4]]]) => {
        tensor::meshgrid([a, b, c]) => "np.meshgrid(a, b, c)";
        tensor::meshgrid_ij([a, b]) => "np.meshgrid(a, b, indexing='ij')";
    }

    UNARY => {
        a.zeros_like() => "np.zeros_like(a)";
        a.ones_like() => "np.ones_like(a)";
        a.full_like(true) => "np.full_like(a, True)";
        a.flatten() => "a.flatten()";
        a.reshape([-1, 4]) => "a.reshape(-1, 4)";
        a.t() => "a.T";
        a.expand_dims(-1) => "np.expand_dims(a, -1)";
        a.squeeze(..) => "np.squeeze(a)";
        a.broadcast_to([3, 4, 8]) => "np.broadcast_to(a, (3, 4, 8))";
        a.flip(axes) => "np.flip(a, axes)";
        a.roll(-7, ..) => "np.roll(a, -7)";
        a.tile([2, 1, 3]) => "np.tile(a, (2, 1, 3))";
        Tensor::stack(&[a, &a.flip(..)], -1) => "np.stack([a, np.flip(a)], -1)";
        a.at(s![NewAxis, ..., NewAxis]) => "a[None, ..., None]";
        a.at(a.ne(1)) => "a[a != 1]";
        assigned(a, a.ne(0), true) => "assigned(a, a != 0, True)";
    }
    ALONG_AXES => {
        a.moveaxis(axis, 0) => "np.moveaxis(a, axis, 0)";
        a.squeeze(axis) => "np.squeeze(a, axis)";
        a.roll(2, axes) => "np.roll(a, 2, axes)";
        a.roll(-101, axis) => "np.roll(a, -101, axis)";
        a.repeat(3, axis) => "np.repeat(a, 3, axis)";
        a.diff(axis) => "np.diff(a, 1, axis)";
        a.diff_with(axis, 3) => "np.diff(a, 3, axis)";
        a.pad([(2, 1)], Padding::Zeros) => "np.pad(a, (2, 1))";
        a.pad([(0, 3)], Padding::Edge) => "np.pad(a, (0, 3), 'edge')";
        a.pad([(4, 1)], Padding::Reflect) => "np.pad(a, (4, 1), 'reflect')";
        a.pad([(1, 4)], Padding::Symmetric) => "np.pad(a, (1, 4), 'symmetric')";
        a.pad([(3, 2)], Padding::Wrap) => "np.pad(a, (3, 2), 'wrap')";
        a.pad_constant([(1, 1)], true) => "np.pad(a, 1, constant_values=True)";
        Tensor::concat(&[a, &a.flip(..), a], axis) => "np.concat([a, np.flip(a), a], axis)";
        a.unstack(axis) => "np.unstack(a, axis=axis)";
        a.nonzero() => "np.nonzero(a)";
        a.at(-2) => "a[-2]";
        a.at(s![1..-1]) => "a[1:-1]";
        a.at(s![..., -100..100;3]) => "a[..., -100:100:3]";
        a.at(s![-2..0;-2]) => "a[-2:0:-2]";
        assigned(a, s![..., 1..], a.at(s![..., ..-1])) =>
            "assigned(a, np.s_[..., 1:], a[..., :-1])";
        assigned(a, s![..;-2], a.at(s![..;2])) => "assigned(a, np.s_[::-2], a[::2])";
        assigned(a, a.ne(0), a.at(a.ne(0)).flip(0)) => "assigned(a, a != 0, a[a != 0][::-1])";
    }
    MATRICES => {
        a.matrix_transpose() => "a.mT";
        a.permute_dims([-1, 0, 1]) => "np.permute_dims(a, (-1, 0, 1))";
        a.roll([1, -2], [0, -1]) => "np.roll(a, (1, -2), (0, -1))";
        a.tril(1) => "np.tril(a, 1)";
        a.triu(-2) => "np.triu(a, -2)";
        a.diagonal(-1) => "np.linalg.diagonal(a, offset=-1)";
    }
    Family::BROADCAST.holding(&[[Extreme; 2]]) => {
        tensor::broadcast_arrays([a, b, c]) => "np.broadcast_arrays(a, b, c)";
        Tensor::concat(&[a.flatten(), b.flatten()], 0) => "np.concat([a, b], None)";
    }

    INDEXED => {
        a.at(indices(b)) => "a[indices(b)]";
        a.at(indices(b) * 3) => "a[indices(b) * 3]";
        a.at(s![1.., indices(b)]) => "a[1:, indices(b)]";
        a.at(s![indices(b), -indices(b)]) => "a[indices(b), -indices(b)]";
        a.at(s![indices(b), NewAxis, ..., 2]) => "a[indices(b), None, ..., 2]";
        a.at(s![.., a.at(0).ne(0)]) => "a[:, a[0] != 0]";
        a.take(&indices(b), 1) => "np.take(a, indices(b), 1)";
        assigned(a, indices(b), c) => "assigned(a, indices(b), c)";
        assigned(a, s![indices(b), 2], b) => "assigned(a, np.s_[indices(b), 2], b)";
    }
    // Floats that meet in one element are added in any order.
    INDEXED.of("iufc").within(4.0, 8.0) => {
        added_at(a, indices(b), c) => "added_at(a, indices(b), c)";
    }
    INDEXED.shaped(&[&[&[7], &[7]], &[&[8, 9], &[8, 9]], &[&[7, 8, 9], &[7, 1, 9]]]) => {
        a.take_along_axis(&indices(b), axis) => "np.take_along_axis(a, indices(b), axis)";
    }
    INDEXED.shaped(&[
        &[&[0], &[0]],
        &[&[9], &[9]],
        &[&[5, 3], &[5]],
        &[&[5, 3], &[1]],
        &[&[5], &[4]],
    ]) => {
        a.repeat(b.cast::<i64>(), 0) => "np.repeat(a, b.real.astype(int), 0)";
    }
};
