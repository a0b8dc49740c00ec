//! The kernels' arithmetic, on [`Item`]s of the input and weights that are [`Value`]s.

use crate::lang::Val;
use crate::lang::dynamic::{DynValue, Item, Type, Value};
use crate::prelude::*;

/// `value` as an element of `dtype`, which is a type that the kernels compute in.
pub(super) fn constant(value: Complex<f64>, dtype: DType) -> DynValue {
    let Complex { re, im } = value;
    match dtype {
        DType::F32 => DynValue::of(&(re as f32)),
        DType::F64 => DynValue::of(&re),
        DType::ComplexF32 => DynValue::of(&Complex::new(re as f32, im as f32)),
        DType::ComplexF64 => DynValue::of(&value),
        DType::I32 => DynValue::of(&(re as i32)),
        DType::U32 => DynValue::of(&(re as u32)),
        DType::I64 => DynValue::of(&(re as i64)),
        DType::U64 => DynValue::of(&(re as u64)),
        _ => unreachable!("narrow types are widened first"),
    }
}

/// `sum + item * weight`, where floats are rounded once for each product.
pub(super) fn add_product(sum: Val<Item>, item: Val<Item>, weight: Val<Value>) -> Val<Item> {
    let [sum, item] = [sum.get(), item.get()];
    let weight = weight.get();
    let is = |ty: Type| Item::bound().shape == ty.shape;
    if is(Type::of::<f32>()) {
        add_real_product::<f32>(sum, item, weight)
    } else if is(Type::of::<f64>()) {
        add_real_product::<f64>(sum, item, weight)
    } else if is(Type::of::<Complex<f32>>()) {
        add_complex_product::<f32>(sum, item, weight)
    } else if is(Type::of::<Complex<f64>>()) {
        add_complex_product::<f64>(sum, item, weight)
    } else {
        sum + item * weight.retyped::<Item>()
    }
}

fn add_real_product<F: Float>(sum: Val<Item>, item: Val<Item>, weight: Val<Value>) -> Val<Item> {
    let item = item.retyped::<F>();
    item.mul_add(weight.retyped(), sum.retyped()).retyped()
}

fn add_complex_product<F: Float>(sum: Val<Item>, item: Val<Item>, weight: Val<Value>) -> Val<Item> {
    let [sum, item] = [sum, item].map(Val::retyped::<Complex<F>>);
    if Value::bound().is_float() {
        return add_multiple::<F>(sum, item, weight.retyped()).retyped();
    }
    let weight = weight.retyped::<Complex<F>>();
    let sum = add_multiple(sum, item, weight.re);
    add_multiple(sum, times_i(item), weight.im).retyped()
}

#[device(only)]
fn add_multiple<F: Float>(sum: Complex<F>, item: Complex<F>, factor: F) -> Complex<F> {
    Complex {
        re: item.re.mul_add(factor, sum.re),
        im: item.im.mul_add(factor, sum.im),
    }
}

#[device(only)]
fn times_i<F: Float>(z: Complex<F>) -> Complex<F> {
    Complex {
        re: -z.im,
        im: z.re,
    }
}

/// The item at `index`, or the last if that is beyond them. It does not branch, so a GPU starts
/// many such loads before it waits for one.
#[device(only)]
pub(super) fn clamped<T: Data, U: Integer>(items: &[T], index: U) -> T {
    let last = items.len() as U - U::ONE;
    // SAFETY: `launch` passes no empty slice, and chooses a `U` that holds each length.
    let items = unsafe { items.unchecked() };
    items[index.min(last)]
}

/// The element of the extended input at `index`, which is a sum of offsets. If `is_filled`, that
/// is `fill` outside the input.
#[device(only)]
pub(super) fn element<U: Integer>(input: &[Item], index: U, is_filled: bool, fill: Item) -> Item {
    let item = clamped(input, index);
    if is_filled {
        select(index < input.len() as U, item, fill)
    } else {
        item
    }
}
