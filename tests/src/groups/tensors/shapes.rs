//! Making and rearranging tensors: the edges, and the mistakes.

use anyhow::{Result, ensure};
use gpu_hl::prelude::*;
use gpu_hl::tensor::{AnyTensor, Known, Padding, broadcast_arrays, meshgrid, meshgrid_ij};

use crate::harness::{Context, refused, same};

/// The stored tensor whose elements are 0, 1, 2 and so on.
pub(super) fn numbered(stream: &Stream, shape: &[usize]) -> Tensor<i32> {
    let count = shape.iter().product::<usize>() as i32;
    Tensor::from_slice(stream, &Vec::from_iter(0..count)).reshape(shape)
}

#[track_caller]
pub(super) fn holds<T: Known>(tensor: Tensor<T>, shape: &[usize], elements: &[T]) -> Result<()> {
    same(&tensor.to_vec()?, elements)?;
    same(tensor.shape(), shape)
}

/// Checks that the tensor carries an error with `words`, which names the caller's line.
#[track_caller]
pub(super) fn carries<T: Known>(tensor: Tensor<T>, words: &[&str]) -> Result<()> {
    let caller = std::panic::Location::caller();
    let line = format!("{}:{}", caller.file(), caller.line());
    refused(tensor.evaluate(), &[words, &[&line]].concat()).map(drop)
}

pub(super) fn ranges(context: &Context) -> Result<()> {
    let stream = &context.device.stream()?;
    holds(Tensor::<u8>::arange(stream, 254..256), &[2], &[254, 255])?;
    holds(Tensor::<u8>::arange_by(stream, 4, -1, -2), &[3], &[4, 2, 0])?;
    holds(Tensor::<u8>::arange_by(stream, 300, 0, 1), &[0], &[])?;
    let top = Tensor::<u64>::arange(stream, u64::MAX - 2..u64::MAX);
    holds(top, &[2], &[u64::MAX - 2, u64::MAX - 1])?;
    let across = Tensor::<i64>::arange_by(stream, i64::MIN, i64::MAX, i64::MAX);
    holds(across, &[3], &[i64::MIN, -1, i64::MAX - 1])?;
    same(Tensor::<f32>::arange_by(stream, 0, 1, 0.01).shape(), &[100])?;

    holds(Tensor::linspace(stream, 2.0f32, 3.0, 0), &[0], &[])?;
    holds(Tensor::linspace(stream, 2.0f32, 3.0, 1), &[1], &[2.0])?;
    let ends = Tensor::linspace(stream, -7.3f32, 0.1, 50).at(s![..;49]);
    holds(ends, &[2], &[-7.3, 0.1])?;
    let [zero, half, whole] = [0.0f32, 1.0, 2.0].map(|part| Complex::new(part, -part));
    let line = Tensor::linspace_exclusive(stream, zero, whole, 2);
    holds(line, &[2], &[zero, half])?;

    // Nothing stores the whole of it.
    let far = Tensor::<i64>::arange(stream, 0..1i64 << 40).at(-2..);
    holds(far, &[2], &[(1 << 40) - 2, (1 << 40) - 1])
}

pub(super) fn grids_and_matrices(context: &Context) -> Result<()> {
    let stream = &context.device.stream()?;
    holds(Tensor::ramp(stream, [4, 1], 0), &[4, 1], &[-2, -1, 0, 1])?;
    let corner = Tensor::<f32>::radius(stream, [7, 8]).at(s![..;3, ..;4]);
    holds(corner, &[3, 2], &[5.0, 3.0, 4.0, 0.0, 5.0, 3.0])?;
    let ticks = [2, 3, 1].map(|extent| numbered(stream, &[extent]));
    let [x, ..] = meshgrid(ticks.each_ref());
    holds(x, &[3, 2, 1], &[0, 1, 0, 1, 0, 1])?;
    let [i, ..] = meshgrid_ij(ticks.each_ref());
    holds(i, &[2, 3, 1], &[0, 0, 0, 1, 1, 1])?;

    holds(Tensor::eye(stream, 2), &[2, 2], &[true, false, false, true])?;
    holds(Tensor::eye_with(stream, 2, 2, -1), &[2, 2], &[0, 0, 1, 0])?;
    let batch = numbered(stream, &[2, 2, 3]);
    holds(batch.diagonal(1), &[2, 2], &[1, 5, 7, 11])?;
    holds(batch.diagonal(-1), &[2, 1], &[3, 9])?;
    holds(batch.diagonal(i64::MIN), &[2, 0], &[])?;
    holds(batch.at(1).triu(1), &[2, 3], &[0, 7, 8, 0, 0, 11])?;
    holds(batch.at(1).tril(i64::MIN), &[2, 3], &[0; 6])
}

pub(super) fn rearranging(context: &Context) -> Result<()> {
    let stream = &context.device.stream()?;
    let x = numbered(stream, &[2, 3]);
    holds(x.t().reshape([2, -1]), &[2, 3], &[0, 3, 1, 4, 2, 5])?;
    holds(x.flip(..), &[2, 3], &[5, 4, 3, 2, 1, 0])?;
    holds(x.roll([1, -7], [0, 1]), &[2, 3], &[4, 5, 3, 1, 2, 0])?;
    holds(x.roll(i64::MAX, ..), &[2, 3], &[5, 0, 1, 2, 3, 4])?;
    holds((&x * &x).diff_with(1, 2), &[2, 1], &[2, 2])?;
    holds(x.diff_with(1, usize::MAX), &[2, 0], &[])?;
    holds(x.at(0).gt(0).diff(0), &[2], &[true, false])?;
    holds(x.at(0).tile([2, 1]), &[2, 3], &[0, 1, 2, 0, 1, 2])?;
    holds(x.repeat(0, 1), &[2, 0], &[])?;
    let counts = Tensor::from_slice(stream, &[0i64, 2, 1]);
    holds(x.repeat(&counts, -1), &[2, 3], &[1, 1, 2, 4, 4, 5])?;
    holds(x.repeat(counts.zeros_like(), -1), &[2, 0], &[])?;

    let many = Tensor::<u8>::zeros(stream, [2, 1, 4, 5]);
    same(many.moveaxis([0, 1], [-1, 0]).shape(), &[1, 4, 5, 2])?;
    same(many.expand_dims(-1).squeeze(..).shape(), &[2, 4, 5])?;
    let [_, wide] = broadcast_arrays([&x, &x.at(s![.., ..1])]);
    holds(wide, &[2, 3], &[0, 0, 0, 3, 3, 3])?;

    let empty = numbered(stream, &[0, 3]);
    holds(empty.flip(..).roll(1, 0).t().tile(2), &[3, 0], &[])?;
    holds(empty.reshape([-1, 5]), &[0, 5], &[])
}

pub(super) fn joining(context: &Context) -> Result<()> {
    let stream = &context.device.stream()?;
    let x = numbered(stream, &[2, 2]);
    let parts = [x.at(s![.., 1..]), x.at(s![.., ..0]), x.clone()];
    holds(Tensor::concat(&parts, -1), &[2, 3], &[1, 0, 1, 3, 2, 3])?;
    holds(Tensor::stack(&x.unstack(1)?, 0), &[2, 2], &[0, 2, 1, 3])?;

    let bytes = Tensor::from_slice(stream, &[200u8]).into_any();
    let signed = Tensor::from_slice(stream, &[-1i8]).into_any();
    let mixed = AnyTensor::concat(&[bytes, signed], 0);
    holds(mixed.typed::<i16>()?, &[2], &[200, -1])?;

    // More parts than the graph lets wait, or a kernel has parameters for.
    let rows = if context.is_slow() { 40 } else { 700 };
    let parts: Vec<_> = (0..rows)
        .map(|row| Tensor::from_slice(stream, &[row, -row]))
        .collect();
    let expected: Vec<_> = (0..rows).flat_map(|row| [row, -row]).collect();
    holds(Tensor::stack(&parts, 0), &[rows as usize, 2], &expected)
}

pub(super) fn borders(context: &Context) -> Result<()> {
    let stream = &context.device.stream()?;
    let x = Tensor::from_slice(stream, &[1, 2, 3]);
    for (padding, expected) in [
        (Padding::Zeros, [0, 0, 0, 0, 0, 1, 2, 3, 0, 0, 0, 0, 0]),
        (Padding::Edge, [1, 1, 1, 1, 1, 1, 2, 3, 3, 3, 3, 3, 3]),
        (Padding::Reflect, [2, 1, 2, 3, 2, 1, 2, 3, 2, 1, 2, 3, 2]),
        (Padding::Symmetric, [2, 3, 3, 2, 1, 1, 2, 3, 3, 2, 1, 1, 2]),
        (Padding::Wrap, [2, 3, 1, 2, 3, 1, 2, 3, 1, 2, 3, 1, 2]),
    ] {
        holds(x.pad([(5, 5)], padding), &[13], &expected)?;
        holds(x.pad([(2, 2)], padding), &[7], &expected[3..10])?;
    }
    let row = x.at(s![NewAxis, 1..]);
    holds(
        row.pad([(1, 0), (0, 1)], Padding::Reflect),
        &[2, 3],
        &[2, 3, 2, 2, 3, 2],
    )?;
    holds(x.at(..0).pad_constant([(1, 1)], 9), &[2], &[9, 9])
}

pub(super) fn creation_mistakes(context: &Context) -> Result<()> {
    let s = &context.device.stream()?;
    carries(Tensor::<u8>::zeros(s, [2, -3]), &["`zeros`", "[2, -3]"])?;
    carries(Tensor::<u8>::ones(s, [u64::MAX; 2]), &["too many elements"])?;
    carries(Tensor::<u8>::ones(s, [1; 17]), &["17 axes"])?;
    carries(Tensor::<u8>::eye(s, 1 << 31), &["too many elements"])?;
    carries(Tensor::<u8>::arange(s, 0..257), &["256", "uint8"])?;
    carries(Tensor::<u8>::ramp(s, 3, 0), &["-1", "uint8"])?;
    carries(Tensor::<i8>::ramp(s, 3, 1), &["no axis 1"])?;
    carries(Tensor::<f32>::arange_by(s, 0, 1, 0.0), &["step is zero"])?;
    carries(Tensor::<f32>::arange_by(s, 0, f32::NAN, 1), &["finite"])?;
    carries(Tensor::<f32>::arange_by(s, 0, 1e30, 1), &["too many"])?;
    carries(Tensor::linspace(s, 0f32, 1.0, usize::MAX), &["too many"])?;
    carries(numbered(s, &[3]).tril(0), &["`tril`", "[3]"])?;
    carries(numbered(s, &[3]).full_like(u64::MAX), &["out of range"])?;
    let [first, _] = meshgrid([&numbered(s, &[2]), &numbered(s, &[2, 2])]);
    refused(first.evaluate(), &["`meshgrid`", "[2, 2]"]).map(drop)
}

pub(super) fn rearranging_mistakes(context: &Context) -> Result<()> {
    let stream = &context.device.stream()?;
    let x = numbered(stream, &[2, 3]);
    carries(x.reshape([4, -1]), &["`reshape`", "[2, 3]", "[4, -1]"])?;
    carries(x.reshape([-1, -1]), &["[-1, -1]"])?;
    carries(x.at(..0).reshape([0, -1]), &["[0, -1]"])?;
    carries(x.permute_dims([0, -2]), &["twice"])?;
    carries(x.permute_dims(0), &["no order"])?;
    carries(x.moveaxis([0, 1], 0), &["[0, 1]"])?;
    carries(x.expand_dims(3), &["new axis 3"])?;
    carries(x.squeeze(0), &["axis 0", "[2, 3]"])?;
    carries(x.broadcast_to([3]), &["[2, 3]", "[3]"])?;
    carries(x.roll([1, 2, 3], [0, 1]), &["[1, 2, 3]"])?;
    carries(x.tile([u64::MAX, 2]), &["too many elements"])?;
    carries(x.repeat(-1, 0), &["-1"])?;
    carries(x.repeat(x.at(0).cast::<i64>(), 0), &["[3]", "[2]"])?;
    carries(x.repeat(x.at(0).cast::<i64>() - 1, 1), &["negative"])?;
    carries(x.repeat(Tensor::scalar(stream, 1i64 << 60), 1), &["many"])?;
    carries(x.pad([(1, 1); 3], Padding::Edge), &["[2, 3]"])?;
    carries(x.pad([(usize::MAX, 1)], Padding::Wrap), &["too many"])?;
    carries(x.at(..0).pad([(1, 1)], Padding::Edge), &["no elements"])?;
    carries(Tensor::concat(&[&x, &x.t()], 0), &["[2, 3]", "[3, 2]"])?;
    carries(Tensor::stack(&[&x, &x.at(0)], 0), &["[2, 3]", "[3]"])?;
    let nothing: [Tensor<i32>; 0] = [];
    carries(Tensor::concat(&nothing, 0), &["at least one"])?;
    refused(
        Tensor::<u8>::zeros(stream, 1u64 << 40).unstack(0),
        &["`unstack`"],
    )?;

    let elsewhere = numbered(&context.device.stream()?, &[2, 3]);
    carries(Tensor::concat(&[&x.at(..0), &elsewhere], 0), &["streams"])?;
    carries(x.full_like(&elsewhere), &["streams"])?;
    let message = x.squeeze(0).t().tile(2).evaluate().unwrap_err().to_string();
    ensure!(
        message.contains("`squeeze`"),
        "the first mistake is lost: {message}"
    );
    Ok(())
}
