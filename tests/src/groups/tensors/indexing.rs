//! Reading and writing by indices: the edges, the mistakes, and what must not be stored.

use anyhow::{Result, ensure};
use gpu_hl::Error;
use gpu_hl::prelude::*;
use gpu_hl::tensor::Selector;

use super::shapes::{carries, holds, numbered};
use crate::harness::{Context, refused, same};

pub(super) fn slices(context: &Context) -> Result<()> {
    let stream = &context.device.stream()?;
    let x = numbered(stream, &[6]);
    holds(x.at(s![5..1;-2]), &[2], &[5, 3])?;
    holds(x.at(s![99..-99;-5]), &[2], &[5, 0])?;
    holds(x.at(s![1..=0;-1]), &[2], &[1, 0])?;
    holds(x.at(-2..=-1), &[2], &[4, 5])?;
    holds(x.at(..=-7), &[0], &[])?;
    holds(x.at(s![4..2]), &[0], &[])?;
    holds(x.at(s![..;i64::MIN]), &[1], &[5])?;
    holds(x.at(s![i64::MIN..=i64::MAX;u64::MAX]), &[1], &[0])?;
    holds(x.at(-1).at(s![]).at(s![..., NewAxis,]), &[1], &[5])?;

    let cube = numbered(stream, &[2, 2, 2]);
    let built = vec![Selector::ELLIPSIS, Selector::range(.., -1), 1usize.into()];
    holds(cube.at(&built), &[2, 2], &[3, 1, 7, 5])
}

pub(super) fn tensors_of_indices(context: &Context) -> Result<()> {
    let stream = &context.device.stream()?;
    let x = numbered(stream, &[2, 3, 4]);
    let pair = Tensor::from_slice(stream, &[-1i8, 0]);
    holds(x.at(s![.., &pair, 1]), &[2, 2], &[9, 1, 21, 13])?;
    // Whatever stands between two of them, their axes come first.
    holds(
        x.at(s![1, ..;-1, &pair]),
        &[2, 3],
        &[23, 19, 15, 20, 16, 12],
    )?;
    holds(x.at(s![.., &pair, ..., 1]), &[2, 2], &[9, 21, 1, 13])?;
    let column = pair.expand_dims(1);
    holds(x.at(s![0, &column, &pair]), &[2, 2], &[11, 8, 3, 0])?;
    holds(x.at(pair.at(..0)), &[0, 3, 4], &[])?;
    holds(x.at(s![.., 0]).take(&pair.at(0), -1), &[2], &[3, 15])?;
    holds(
        x.at(s![.., 0]).take_along_axis(&column, 1),
        &[2, 1],
        &[3, 12],
    )
}

pub(super) fn masks(context: &Context) -> Result<()> {
    let stream = &context.device.stream()?;
    let x = numbered(stream, &[2, 2, 2]);
    let mask = Tensor::from_slice(stream, &[false, true, true, false]).reshape([2, 2]);
    holds(x.at(&mask), &[2, 2], &[2, 3, 4, 5])?;
    holds(x.at(s![.., &mask]), &[2, 2], &[1, 2, 5, 6])?;
    holds(x.at(x.lt(0)), &[0], &[])?;
    let yes = Tensor::scalar(stream, true);
    holds(x.at(s![1, 1, &yes]), &[1, 2], &[6, 7])?;
    holds(x.at(!&yes), &[0, 2, 2, 2], &[])?;

    let coordinates = Tensor::from_slice(stream, &[0.0f32, f32::NAN, -0.0, 2.0])
        .reshape([2, 1, 2])
        .nonzero()?;
    holds(Tensor::stack(&coordinates, 1), &[2, 3], &[0, 0, 1, 1, 0, 1])?;

    let mut rows = x.clone();
    rows.set(&mask, Tensor::from_slice(stream, &[-1, -2]));
    holds(rows, &[2, 2, 2], &[0, 1, -1, -2, -1, -2, 6, 7])?;
    let mut each = x.clone();
    each.set(s![1, &mask], Tensor::from_slice(stream, &[-1, -2]));
    holds(each, &[2, 2, 2], &[0, 1, 2, 3, 4, -1, -2, 7])?;
    let mut added = x.clone();
    added.add_at(
        s![0, ..;-1, mask.at(0)],
        Tensor::from_slice(stream, &[10, 20]),
    );
    holds(added, &[2, 2, 2], &[0, 21, 2, 13, 4, 5, 6, 7])
}

pub(super) fn assignments_read_old_values(context: &Context) -> Result<()> {
    let stream = &context.device.stream()?;
    let mut x = numbered(stream, &[4]);
    let earlier = x.at(1..3);
    x.set(1.., x.at(..-1));
    holds(x.clone(), &[4], &[0, 0, 1, 2])?;
    x.set(s![..;-1], x.clone());
    holds(x.clone(), &[4], &[2, 1, 0, 0])?;
    x.set(x.at(..3), x.at(1..) + 5);
    holds(x.clone(), &[4], &[5, 5, 6, 0])?;
    x.set(s![2..2], 9);
    x.add_at(-1, numbered(stream, &[1, 1]) + 3);
    holds(x, &[4], &[5, 5, 6, 3])?;
    holds(earlier, &[2], &[1, 2])
}

pub(super) fn the_last_value_wins(context: &Context) -> Result<()> {
    let stream = &context.device.stream()?;
    // Many indices for the tensor's size, and few.
    for (rows, count) in [(5i32, 600), (200, 20)] {
        let row_of =
            |item: i32| [1, -1, rows - 1, 1 - rows, 3][item as usize * item as usize % 7 % 5];
        let row_indices: Vec<i32> = (0..count).map(row_of).collect();
        let column_indices: Vec<i32> = (0..count).map(|item| item % 3 - 1).collect();
        let mut expected = Vec::from_iter(0..rows * 2);
        for (item, (row, column)) in row_indices.iter().zip(&column_indices).enumerate() {
            expected[(row.rem_euclid(rows) * 2 + column.rem_euclid(2)) as usize] = -(item as i32);
        }

        let shape = [rows as usize, 2];
        let mut x = numbered(stream, &shape);
        let [i, j] =
            [row_indices, column_indices].map(|indices| Tensor::from_slice(stream, &indices));
        x.set(s![&i, &j], -numbered(stream, &[count as usize]));
        holds(x, &shape, &expected)?;
    }
    Ok(())
}

pub(super) fn every_repeat_is_added(context: &Context) -> Result<()> {
    let stream = &context.device.stream()?;
    let indices = Tensor::from_slice(stream, &[1u16; 300]);
    let mut bytes = Tensor::from_slice(stream, &[7u8, 0, 9]);
    bytes.add_at(&indices, 1);
    holds(bytes, &[3], &[7, (300 % 256) as u8, 9])?;
    let mut halves = Tensor::<f16>::zeros(stream, 2);
    halves.add_at(&indices, 0.5);
    holds(halves, &[2], &[0.0, 150.0].map(f16::from_f32))?;
    let mut complex = Tensor::<Complex<f32>>::zeros(stream, [1, 2]);
    complex.add_at(s![.., &indices], Complex::new(1.0f32, -2.0));
    holds(
        complex,
        &[1, 2],
        &[Complex::new(0.0, 0.0), Complex::new(300.0, -600.0)],
    )
}

pub(super) fn selections_fuse(context: &Context) -> Result<()> {
    let stream = &context.device.stream()?;
    let mut x = numbered(stream, &[8, 8]);
    let rows = Tensor::from_slice(stream, &[3, 1]);
    let picked = (x.at(s![&rows, 1..]) - x.at(s![..2, ..-1]).flip(0)).t();
    same(&[picked.plan()?.kernels().len()], &[1])?;
    // Otherwise the next read would store it too, to free the old elements.
    drop(picked);
    x.set(x.gt(9), 0);
    same(&[(&x + 1).plan()?.kernels().len()], &[1])
}

pub(super) fn mistakes(context: &Context) -> Result<()> {
    let stream = &context.device.stream()?;
    let x = numbered(stream, &[2, 3]);
    let pair = numbered(stream, &[2]);
    carries(x.at(s![0, -4]), &["`at`", "-4", "axis 1", "[2, 3]"])?;
    carries(x.at(s![0, 0, 0]), &["3 axes", "[2, 3]"])?;
    carries(x.at(s![..., 0, ...]), &["at most one"])?;
    carries(x.at(s![..;0]), &["zero"])?;
    carries(x.at(vec![Selector::from(NewAxis); 15]), &["17 axes"])?;
    carries(x.at(s![.., pair.gt(0)]), &["mask", "[2]", "[2, 3]"])?;
    carries(x.at(s![&pair, x.at(0)]), &["[2]", "[3]"])?;
    carries(x.at(pair.cast_to(DType::F32)), &["integers", "float32"])?;
    carries(x.at(..0).at(&pair), &["no elements"])?;
    carries(x.at(x.at(2)), &["index 2"])?;
    carries(x.take(&pair.cast_to(DType::Bool), 0), &["bool"])?;
    carries(x.take_along_axis(&pair, 0), &["[2]", "[2, 3]"])?;
    refused(x.at(s![0, 0]).nonzero(), &["`nonzero`", "[]"])?;

    let elsewhere = numbered(&context.device.stream()?, &[2, 3]);
    carries(x.at(elsewhere.lt(0)), &["streams"])?;
    let after_set = |index: &[Selector], value: &Tensor<i32>| {
        let mut changed = x.clone();
        changed.set(index, value);
        changed.evaluate()
    };
    refused(after_set(&s![..], &elsewhere), &["streams"])?;
    refused(after_set(&s![0], &pair), &["`set`", "[2]", "[3]"])?;
    refused(after_set(&s![0], &x), &["[2, 3]", "[3]"])?;
    refused(after_set(&s![x.gt(2)], &pair), &["[2]", "[3]"])?;
    let mut flags = x.cast_to(DType::Bool);
    flags.add_at(0, true);
    refused(flags.evaluate(), &["`add_at`", "bool"]).map(drop)
}

pub(super) fn indices_out_of_range_are_faults(context: &Context) -> Result<()> {
    let stream = &context.device.stream()?;
    let is_fault = |what: &str, tensor: Tensor<i32>| {
        let outcome = tensor.to_vec();
        ensure!(
            matches!(outcome, Err(Error::Fault(_))),
            "{what} gave {outcome:?}"
        );
        Ok(())
    };
    // `set` finds repeats in one way for the short tensor, and in another for the long one.
    for extent in [3i64, 9] {
        let x = numbered(stream, &[extent as usize]);
        for wrong in [extent, -extent - 1, 1 << 32, i64::MIN] {
            let indices = Tensor::from_slice(stream, &[wrong, 0]);
            is_fault("at", x.at(&indices))?;
            let mut set = x.clone();
            set.set(&indices, 1);
            is_fault("set", set)?;
            let mut added = x.clone();
            added.add_at(&indices, 1);
            is_fault("add_at", added)?;
        }
        is_fault(
            "the largest u64",
            x.at(Tensor::from_slice(stream, &[u64::MAX])),
        )?;
        same(&x.to_vec()?, &Vec::from_iter(0..extent as i32))?;
    }
    Ok(())
}
