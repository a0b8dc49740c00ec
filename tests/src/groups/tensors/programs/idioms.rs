//! The few lines that people write, from which a random program is put together.

use gpu_hl::DType;

use super::language::{Arithmetic, Operation, Reduction, Step, Subscript, Value};
use super::writer::{Program, Writer};
use crate::groups::tensors::dice::Dice;

/// Makes a new value from one that has at least one axis.
pub(super) type Idiom = fn(&mut Writer, Value) -> Value;

pub(super) const VIEWS: &[Idiom] = &[
    slice,
    slice,
    permute,
    reshape,
    broadcast,
    roll,
    concat,
    elementwise,
    elementwise,
];
pub(super) const UPDATES: &[Idiom] = &[
    assign,
    assign,
    assign_from_itself,
    take,
    scatter,
    add_at,
    elementwise,
];
pub(super) const REDUCTIONS: &[Idiom] =
    &[reduce, reduce, normalize, normalize, moments, elementwise];
pub(super) const PRODUCTS: &[Idiom] = &[matmul, wide_matmul, distances, normalize];
pub(super) const STENCILS: &[Idiom] = &[periodic_stencil, inner_stencil, shrinking_stencil];
pub(super) const LOOPS: &[Idiom] = &[long_loop];
const OTHERS: &[Idiom] = &[cumulative_sum, add_transpose, store_as_another_type, divide];

/// A program of which about half is from `theme`, with values of up to about `size` elements.
pub(super) fn write_program(seed: u64, dtype: DType, theme: &[Idiom], size: usize) -> Program {
    let program = Program {
        dtype,
        steps: Vec::new(),
        values: Vec::new(),
    };
    let mut writer = Writer {
        program,
        dice: Dice(seed),
        size,
        live: Vec::new(),
    };
    let idioms = writer.dice.within(2..=7);
    for _ in 0..idioms {
        let family = match writer.dice.one_in(2) {
            true => theme,
            false => writer.dice.pick(&[
                VIEWS, VIEWS, VIEWS, UPDATES, REDUCTIONS, REDUCTIONS, PRODUCTS, STENCILS, OTHERS,
                OTHERS,
            ]),
        };
        let idiom = writer.dice.pick(family);
        let x = choose_subject(&mut writer);
        let result = writer.scope(|writer| idiom(writer, x));
        if result != x && !writer.dice.one_in(3) {
            writer.release(x);
        }
        if writer.dice.one_in(5) {
            let value = writer.dice.pick(&writer.live);
            writer.program.steps.push(Step::Read(value));
        }
    }

    if writer.dice.one_in(2) {
        writer
            .program
            .steps
            .push(Step::Evaluate(writer.live.clone()));
    }
    for position in writer.dice.permutation(writer.live.len()) {
        writer.program.steps.push(Step::Read(writer.live[position]));
    }
    writer.program
}

/// Mostly the latest value, so that chains grow, and at times an older one, which is then shared.
fn choose_subject(w: &mut Writer) -> Value {
    let suits = |&x: &Value| (2..=4 * w.size).contains(&w.len(x)) && w.shape(x).len() <= 6;
    let suitable: Vec<_> = w.live.iter().copied().filter(suits).collect();
    match suitable.last() {
        Some(_) if w.dice.one_in(4) => w.dice.pick(&suitable),
        Some(&latest) => latest,
        None => {
            let shape = w.new_shape();
            w.scope(|w| w.fresh(&shape))
        }
    }
}

fn slice(w: &mut Writer, x: Value) -> Value {
    let at = w.subscripts(&w.shape(x));
    w.define(Operation::Slice(x, at))
}

fn permute(w: &mut Writer, x: Value) -> Value {
    let order = w.dice.permutation(w.shape(x).len());
    w.define(Operation::Permute(x, order))
}

fn reshape(w: &mut Writer, x: Value) -> Value {
    let shape = w.regrouped(&w.shape(x));
    w.define(Operation::Reshape(x, shape))
}

fn broadcast(w: &mut Writer, x: Value) -> Value {
    let mut shape = w.shape(x);
    let axis = w.dice.below(shape.len() + 1);
    shape.insert(axis, 1);
    let x = w.define(Operation::Reshape(x, shape.clone()));
    shape[axis] = w.extent((w.size / w.len(x)).max(2));
    w.define(Operation::Broadcast(x, shape))
}

fn roll(w: &mut Writer, x: Value) -> Value {
    let shape = w.shape(x);
    let axis = w.dice.below(shape.len());
    let reach = w.dice.pick(&[2, 5, 2 * shape[axis] as i64]);
    let shift = w.dice.within(-reach..=reach);
    w.define(Operation::Roll { x, shift, axis })
}

fn concat(w: &mut Writer, x: Value) -> Value {
    let shape = w.shape(x);
    let axis = w.dice.below(shape.len());
    let mut parts = vec![x];
    for _ in 0..w.dice.pick(&[1, 1, 2, 3]) {
        let mut own = shape.clone();
        own[axis] = w.part_of(shape[axis]);
        let range = w.range_of(own[axis], shape[axis]);
        let part = if w.dice.one_in(2) {
            w.slice_along(x, axis, range)
        } else {
            w.fresh(&own)
        };
        parts.insert(w.dice.below(parts.len() + 1), part);
    }
    w.define(Operation::Concat(parts, axis))
}

fn elementwise(w: &mut Writer, mut x: Value) -> Value {
    let shape = w.shape(x);
    for _ in 0..w.dice.within(1..=3) {
        let arithmetic = w.arithmetic();
        x = match w.dice.below(6) {
            0 => w.define(Operation::Abs(x)),
            1 => {
                let x = w.multipliable(x, 1);
                let scalar = w.dice.within(-3..=3);
                w.define(Operation::WithScalar(arithmetic, x, scalar))
            }
            2 => {
                let [a, b] = [(); 2].map(|()| w.operand(&shape));
                w.define(Operation::Select([x, a, b, x]))
            }
            _ => {
                let y = w.operand(&shape);
                w.binary(arithmetic, y, x)
            }
        };
    }
    x
}

fn store_as_another_type(w: &mut Writer, x: Value) -> Value {
    let x = w.bounded(x, i8::MAX.into());
    let dtype = w
        .dice
        .pick(&[DType::I8, DType::I16, DType::BF16, DType::ComplexF32]);
    w.define(Operation::StoredAs(x, dtype))
}

/// No divisor is zero, but a kernel that reads beside them finds zeros, and must report no fault.
fn divide(w: &mut Writer, x: Value) -> Value {
    let divisors = w.input(&w.shape(x));
    let divisors = w.define(Operation::WithScalar(Arithmetic::Maximum, divisors, 2));
    w.program.steps.push(Step::Evaluate(vec![divisors]));
    let remainders = w.define(Operation::Binary(Arithmetic::Remainder, x, divisors));
    let next: Idiom = w.dice.pick(&[concat, inner_step, assign_from_itself]);
    next(w, remainders)
}

/// Adds the corner of `x` in which two axes are equally long to its own transpose.
fn add_transpose(w: &mut Writer, x: Value) -> Value {
    let shape = w.shape(x);
    let [a, b] = [(); 2].map(|()| w.dice.below(shape.len()));
    let side = Subscript::run(0, shape[a].min(shape[b]));
    let x = w.slice_along(x, a, side);
    let x = w.slice_along(x, b, side);
    let mut order: Vec<_> = (0..shape.len()).collect();
    order.swap(a, b);
    let transpose = w.define(Operation::Permute(x, order));
    w.binary(Arithmetic::Subtract, x, transpose)
}

fn assign(w: &mut Writer, x: Value) -> Value {
    let at = w.subscripts(&w.shape(x));
    let old = w.define(Operation::Slice(x, at.clone()));
    let mut new = w.operand(&w.shape(old));
    if w.dice.one_in(2) {
        new = w.binary(Arithmetic::Add, old, new);
    }
    if new != old {
        w.release(old);
    }
    w.define(Operation::Assign { x, at, new })
}

/// The two sides overlap, as in `x[1:] = x[:-1]`.
fn assign_from_itself(w: &mut Writer, x: Value) -> Value {
    let mut at = Vec::new();
    let mut from = Vec::new();
    for extent in w.shape(x) {
        let len = w.part_of(extent);
        at.push(w.range_of(len, extent));
        from.push(w.range_of(len, extent));
    }
    let mut new = w.define(Operation::Slice(x, from));
    if w.dice.one_in(2) {
        new = elementwise(w, new);
    }
    w.define(Operation::Assign { x, at, new })
}

fn take(w: &mut Writer, x: Value) -> Value {
    let shape = w.shape(x);
    let axis = w.dice.below(shape.len());
    let len = w.extent(shape[axis] + 3);
    let [a, b] = [(); 2].map(|()| w.fresh(&[len]));
    let product = w.binary(Arithmetic::Multiply, a, b);
    let indices = w.define(Operation::WithScalar(
        Arithmetic::Remainder,
        product,
        shape[axis] as i64,
    ));
    w.define(Operation::Take { x, indices, axis })
}

fn scatter(w: &mut Writer, x: Value) -> Value {
    let mut shape = w.shape(x);
    let extent = shape[0];
    shape[0] = w.part_of(extent);
    let rows = w.dice.permutation(extent).into_iter().take(shape[0]);
    let rows = rows
        .map(|row| row as i64 - w.dice.pick(&[0, extent as i64]))
        .collect();
    let new = w.operand(&shape);
    w.define(Operation::Scatter { x, rows, new })
}

fn add_at(w: &mut Writer, x: Value) -> Value {
    let mut shape = w.shape(x);
    let extent = shape[0] as i64;
    shape[0] = w.extent(2 * shape[0]);
    let rows = (0..shape[0])
        .map(|_| w.dice.within(-extent..=extent - 1))
        .collect();
    let addend = w.operand(&shape);
    let [x, addend] = [x, addend].map(|value| w.summable(value, shape[0] + 1));
    w.define(Operation::AddAt { x, rows, addend })
}

fn reduce(w: &mut Writer, x: Value) -> Value {
    let axes = w.axes(w.shape(x).len());
    let reduction = w.reduction(axes.len());
    let keeps_dims = w.dice.one_in(2);
    w.reduce(reduction, x, &axes, keeps_dims)
}

/// Combines each row with a reduction of itself, once or several times, as softmax does.
fn normalize(w: &mut Writer, mut x: Value) -> Value {
    let rank = w.shape(x).len();
    let mut axes = w.axes(rank);
    for _ in 0..w.dice.within(1..=3) {
        let reduction = w.reduction(axes.len());
        let are_leading = axes.last() == Some(&(axes.len() - 1));
        let keeps_dims = !are_leading || w.dice.one_in(2);
        let summary = w.reduce(reduction, x, &axes, keeps_dims);
        let arithmetic = w.arithmetic();
        x = w.binary(arithmetic, x, summary);
        if w.dice.one_in(5) {
            axes = w.axes(rank);
        }
    }
    x
}

/// Several reductions of the same rows.
fn moments(w: &mut Writer, x: Value) -> Value {
    let axes = w.axes(w.shape(x).len());
    let keeps_dims = w.dice.one_in(2);
    let mut total = w.reduce(Reduction::Sum, x, &axes, keeps_dims);
    for _ in 0..w.dice.within(1..=3) {
        let y = elementwise(w, x);
        let reduction = w.reduction(axes.len());
        let summary = w.reduce(reduction, y, &axes, keeps_dims);
        total = w.binary(Arithmetic::Add, total, summary);
    }
    total
}

fn cumulative_sum(w: &mut Writer, x: Value) -> Value {
    let shape = w.shape(x);
    let axis = w.dice.below(shape.len());
    let x = w.summable(x, shape[axis]);
    w.define(Operation::CumulativeSum(x, axis))
}

/// `x` as a matrix, its two extents, and a third extent that keeps a product with it small.
fn as_matrix(w: &mut Writer, x: Value) -> (Value, [usize; 3]) {
    let shape = w.shape(x);
    let columns: usize = shape[w.dice.below(shape.len())..].iter().product();
    let rows = w.len(x) / columns;
    let third = w.extent(
        (16 * w.size / w.len(x))
            .min(2 * w.size / rows.max(columns))
            .max(2),
    );
    (
        w.define(Operation::Reshape(x, vec![rows, columns])),
        [rows, columns, third],
    )
}

fn matmul(w: &mut Writer, x: Value) -> Value {
    let (x, [rows, columns, third]) = as_matrix(w, x);
    let (factors, terms) = match w.dice.one_in(2) {
        true => ([x, w.fresh(&[columns, third])], columns),
        false => ([w.fresh(&[third, rows]), x], rows),
    };
    let [left, right] = factors.map(|factor| w.multipliable(factor, terms));
    w.define(Operation::Matmul(left, right))
}

/// A product of new matrices that has enough elements for tiles of them to lie in patches.
fn wide_matmul(w: &mut Writer, _: Value) -> Value {
    let side = w.size.isqrt() as i64;
    let [rows, columns] = [(); 2].map(|()| {
        let extent = w.dice.within(side / 2..=side) as usize;
        extent.next_multiple_of(w.dice.pick(&[1, 8]))
    });
    let terms = w.dice.within(9..=20) as usize;
    let [left, right] = [[rows, terms], [terms, columns]].map(|shape| {
        let factor = w.fresh(&shape);
        w.multipliable(factor, terms)
    });
    w.define(Operation::Matmul(left, right))
}

/// The squared distance of each row from each of some other points, reduced as in k-means.
fn distances(w: &mut Writer, x: Value) -> Value {
    let (x, [rows, columns, points]) = as_matrix(w, x);
    let x = w.define(Operation::Reshape(x, vec![rows, 1, columns]));
    let others = w.fresh(&[points, columns]);
    let differences = w.binary(Arithmetic::Subtract, x, others);
    let squares = w.binary(Arithmetic::Multiply, differences, differences);
    let distances = w.reduce(Reduction::Sum, squares, &[2], false);
    match w.dice.below(3) {
        0 => reduce(w, distances),
        1 => {
            // As the forces between bodies are.
            let weights = w.define(Operation::Reshape(distances, vec![rows, points, 1]));
            let forces = w.binary(Arithmetic::Multiply, weights, differences);
            w.reduce(Reduction::Sum, forces, &[1], false)
        }
        _ => distances,
    }
}

/// Takes `steps` of the same random `step`, and keeps only the latest state.
fn repeat(
    w: &mut Writer,
    x: Value,
    steps: i64,
    step: impl Fn(&mut Writer, Value) -> Value,
) -> Value {
    let choices = w.dice.clone();
    let mut state = x;
    for _ in 0..steps {
        w.dice = choices.clone();
        let next = w.scope(|w| step(w, state));
        if state != x && state != next {
            w.release(state);
        }
        state = next;
    }
    state
}

fn periodic_step(w: &mut Writer, x: Value) -> Value {
    let mut total = x;
    for axis in w.axes(w.shape(x).len()).into_iter().chain(w.axes(1)) {
        for shift in w.dice.pick(&[[1, -1], [1, -1], [-1, 2]]) {
            let neighbour = w.define(Operation::Roll { x, shift, axis });
            let arithmetic = w.dice.pick(&[Arithmetic::Add, Arithmetic::Subtract]);
            total = w.binary(arithmetic, total, neighbour);
        }
    }
    total
}

/// The subscripts of the points of `x` that are off its border, and the sum of their neighbours.
fn sum_neighbours(w: &mut Writer, x: Value) -> (Vec<Subscript>, Value) {
    let shape = w.shape(x);
    let long_axes: Vec<_> = (0..shape.len())
        .filter(|&axis| shape[axis] > 2)
        .take(3)
        .collect();
    let mut inner = w.whole(x);
    long_axes
        .iter()
        .for_each(|&axis| inner[axis] = Subscript::run(1, shape[axis] - 2));
    let mut total = w.define(Operation::Slice(x, inner.clone()));
    for axis in long_axes {
        for first in [0, 2] {
            let mut at = inner.clone();
            at[axis] = Subscript::run(first, shape[axis] - 2);
            let neighbour = w.define(Operation::Slice(x, at));
            let arithmetic = w.dice.pick(&[Arithmetic::Add, Arithmetic::Subtract]);
            total = w.binary(arithmetic, total, neighbour);
        }
    }
    (inner, total)
}

fn inner_step(w: &mut Writer, x: Value) -> Value {
    let (at, new) = sum_neighbours(w, x);
    w.define(Operation::Assign { x, at, new })
}

fn periodic_stencil(w: &mut Writer, x: Value) -> Value {
    let steps = w.dice.within(1..=5);
    repeat(w, x, steps, periodic_step)
}

fn inner_stencil(w: &mut Writer, x: Value) -> Value {
    let steps = w.dice.within(1..=5);
    repeat(w, x, steps, inner_step)
}

fn shrinking_stencil(w: &mut Writer, x: Value) -> Value {
    let steps = w.dice.within(1..=3);
    repeat(w, x, steps, |w, x| sum_neighbours(w, x).1)
}

/// A loop that never reads, and has more operations than a stream keeps pending.
fn long_loop(w: &mut Writer, x: Value) -> Value {
    const OPERATIONS: usize = 700;

    let shape = w.shape(x);
    let source = w.fresh(&shape);
    let step = |w: &mut Writer, mut x: Value| {
        for _ in 0..w.dice.within(1..=2) {
            let idiom: Idiom = w.dice.pick(&[
                periodic_step,
                inner_step,
                normalize,
                roll,
                assign_from_itself,
            ]);
            x = idiom(w, x);
        }
        let x = w.binary(Arithmetic::Add, x, source);
        w.define(Operation::WithScalar(Arithmetic::Remainder, x, 11))
    };
    let choices = w.dice.clone();
    let before = w.program.values.len();
    let first = w.scope(|w| step(w, x));
    let steps = OPERATIONS / (w.program.values.len() - before);
    w.dice = choices;
    repeat(w, first, steps as i64, step)
}
