//! What each operation gives, by ndarray.

use ndarray::{ArrayD, ArrayView1, ArrayViewD, Axis, Ix2, IxDyn, SliceInfoElem, Zip};

use super::language::{Arithmetic, Operation, Reduction, Subscript, Value};
use crate::groups::tensors::dice::Dice;

pub(super) type Model = ArrayD<i64>;

/// `values` has the result of each earlier operation.
pub(super) fn compute(operation: &Operation, values: &[Model]) -> Model {
    let get = |value: &Value| &values[value.0];
    match operation {
        Operation::Input { shape, seed, .. } => {
            let mut dice = Dice(*seed);
            Model::from_shape_simple_fn(IxDyn(shape), || dice.within(-9..=9))
        }
        Operation::Full(shape, value) => Model::from_elem(IxDyn(shape), *value),
        Operation::Arange(len) => from_rows(&[*len], (0..*len as i64).collect()),

        Operation::Slice(x, at) => get(x).slice(&slices(at)[..]).to_owned(),
        Operation::Permute(x, order) => get(x).clone().permuted_axes(IxDyn(order)),
        Operation::Reshape(x, shape) => from_rows(shape, get(x).iter().copied().collect()),
        Operation::Broadcast(x, shape) => broadcast(get(x), shape).to_owned(),
        Operation::Roll { x, shift, axis } => {
            let extent = get(x).shape()[*axis];
            let sources = (0..extent as i64).map(|position| position - shift);
            get(x).select(Axis(*axis), &wrapped(sources, extent))
        }
        Operation::Concat(parts, axis) => {
            let parts: Vec<_> = parts.iter().map(|part| get(part).view()).collect();
            ndarray::concatenate(Axis(*axis), &parts).expect("the parts fit together")
        }

        Operation::Assign { x, at, new } => {
            let mut x = get(x).clone();
            x.slice_mut(&slices(at)[..]).assign(get(new));
            x
        }
        Operation::Take { x, indices, axis } => {
            let indices = wrapped(get(indices).iter().copied(), get(x).shape()[*axis]);
            get(x).select(Axis(*axis), &indices)
        }
        Operation::Scatter { x, rows, new } => scatter(get(x), rows, get(new), |_, new| new),
        Operation::AddAt { x, rows, addend } => scatter(get(x), rows, get(addend), |a, b| a + b),

        Operation::Binary(arithmetic, x, y) => {
            let shape = common_shape(&[get(x), get(y)]);
            let pairs = Zip::from(broadcast(get(x), &shape)).and(broadcast(get(y), &shape));
            pairs.map_collect(|&x, &y| calculate(*arithmetic, x, y))
        }
        Operation::WithScalar(arithmetic, x, y) => get(x).mapv(|x| calculate(*arithmetic, x, *y)),
        Operation::StoredAs(x, _) => get(x).clone(),
        Operation::Abs(x) => get(x).mapv(i64::abs),
        Operation::Select(operands) => {
            let operands = operands.each_ref().map(get);
            let shape = common_shape(&operands);
            let [a, b, c, d] = operands.map(|operand| broadcast(operand, &shape));
            let all = Zip::from(a).and(b).and(c).and(d);
            all.map_collect(|a, b, &c, &d| if a < b { c } else { d })
        }

        Operation::Reduce {
            reduction,
            x,
            axes,
            keeps_dims,
        } => reduce(*reduction, get(x), axes, *keeps_dims),
        Operation::Matmul(x, y) => {
            let [x, y] = [x, y].map(|value| {
                get(value)
                    .view()
                    .into_dimensionality::<Ix2>()
                    .expect("it is a matrix")
            });
            x.dot(&y).into_dyn()
        }
        Operation::CumulativeSum(x, axis) => {
            let mut x = get(x).clone();
            x.accumulate_axis_inplace(Axis(*axis), |before, own| *own += before);
            x
        }
    }
}

fn from_rows(shape: &[usize], elements: Vec<i64>) -> Model {
    Model::from_shape_vec(IxDyn(shape), elements).expect("the shape has that many elements")
}

fn broadcast<'a>(x: &'a Model, shape: &[usize]) -> ArrayViewD<'a, i64> {
    x.broadcast(IxDyn(shape)).expect("the shapes broadcast")
}

fn common_shape(operands: &[&Model]) -> Vec<usize> {
    let rank = operands.iter().map(|x| x.ndim()).max().unwrap_or(0);
    let mut common = vec![1; rank];
    for operand in operands {
        for (common, &own) in common.iter_mut().rev().zip(operand.shape().iter().rev()) {
            *common = own.max(*common);
        }
    }
    common
}

fn wrapped(indices: impl Iterator<Item = i64>, extent: usize) -> Vec<usize> {
    indices
        .map(|index| index.rem_euclid(extent as i64) as usize)
        .collect()
}

fn slices(subscripts: &[Subscript]) -> Vec<SliceInfoElem> {
    let convert = |subscript: &Subscript| match *subscript {
        Subscript::Range { first, len, step } => {
            let first = first as isize;
            let last = first + (len as isize - 1) * step;
            SliceInfoElem::Slice {
                start: first.min(last),
                end: Some(first.max(last) + 1),
                step,
            }
        }
        Subscript::Index(index) => SliceInfoElem::Index(index as isize),
        Subscript::NewAxis => SliceInfoElem::NewAxis,
    };
    subscripts.iter().map(convert).collect()
}

fn scatter(x: &Model, rows: &[i64], new: &Model, combine: fn(i64, i64) -> i64) -> Model {
    let mut x = x.clone();
    let new = broadcast(new, &[&[rows.len()], &x.shape()[1..]].concat());
    for (row, new) in wrapped(rows.iter().copied(), x.shape()[0])
        .into_iter()
        .zip(new.outer_iter())
    {
        let mut row = x.index_axis_mut(Axis(0), row);
        row.zip_mut_with(&new, |old, &new| *old = combine(*old, new));
    }
    x
}

fn calculate(arithmetic: Arithmetic, x: i64, y: i64) -> i64 {
    match arithmetic {
        Arithmetic::Add => x + y,
        Arithmetic::Subtract => x - y,
        Arithmetic::Multiply => x * y,
        Arithmetic::Remainder => x % y,
        Arithmetic::Minimum => x.min(y),
        Arithmetic::Maximum => x.max(y),
    }
}

/// `axes` are in rising order.
fn reduce(reduction: Reduction, x: &Model, axes: &[usize], keeps_dims: bool) -> Model {
    let kept: Vec<_> = (0..x.ndim()).filter(|axis| !axes.contains(axis)).collect();
    let row_len = axes.iter().map(|&axis| x.shape()[axis]).product();
    let rows = x.view().permuted_axes(IxDyn(&[&kept, axes].concat()));
    let rows = from_rows(
        &[x.len() / row_len, row_len],
        rows.iter().copied().collect(),
    );
    let results = rows.map_axis(Axis(1), |row| reduce_row(reduction, row));

    let extent = |axis| {
        if kept.contains(&axis) {
            Some(x.shape()[axis])
        } else {
            keeps_dims.then_some(1)
        }
    };
    let shape: Vec<_> = (0..x.ndim()).filter_map(extent).collect();
    from_rows(&shape, results.into_iter().collect())
}

fn reduce_row(reduction: Reduction, row: ArrayView1<'_, i64>) -> i64 {
    let least = || row.fold(i64::MAX, |a, &b| a.min(b));
    let greatest = || row.fold(i64::MIN, |a, &b| a.max(b));
    let first = |wanted| row.iter().take_while(|&&x| x != wanted).count() as i64;
    match reduction {
        Reduction::Sum => row.sum(),
        Reduction::Min => least(),
        Reduction::Max => greatest(),
        Reduction::ArgMin => first(least()),
        Reduction::ArgMax => first(greatest()),
        Reduction::CountNonzero => row.iter().filter(|&&x| x != 0).count() as i64,
        Reduction::Any => row.iter().any(|&x| x != 0).into(),
    }
}
