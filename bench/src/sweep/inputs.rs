//! The arrays that cases work on. NumPy makes them, so both sides have the same.

use std::collections::BTreeMap;

use anyhow::Result;
use gpu_hl::AnyArray;
use gpu_hl::prelude::*;
use gpu_hl::tensor::Known;

use super::numpy::NumPy;

/// The inputs of one size. Each is made when a case first asks for it.
pub(super) struct Inputs<'a> {
    pub stream: &'a Stream,
    pub items: usize,
    pub numpy: &'a mut NumPy,
    made: BTreeMap<&'static str, AnyTensor>,
}

impl<'a> Inputs<'a> {
    pub(super) fn new(stream: &'a Stream, items: usize, numpy: &'a mut NumPy) -> Result<Self> {
        numpy.begin(items, RECIPES)?;
        Ok(Self {
            stream,
            items,
            numpy,
            made: BTreeMap::new(),
        })
    }

    fn get<T: Known>(&mut self, name: &'static str) -> Result<Tensor<T>> {
        if !self.made.contains_key(name) {
            let dtype = Tensor::<T>::zeros(self.stream, [0]).dtype();
            let (bytes, shape) = self.numpy.input(name, dtype)?;
            let array = AnyArray::new(self.stream.upload(&bytes)?, dtype, &shape, Order::RowMajor)?;
            let tensor = Tensor::from_any_array(self.stream, array);
            self.made.insert(name, tensor);
        }
        Ok(self.made[name].typed()?)
    }
}

/// Gives [`Inputs`] a method for each input, from its name, its type and its expression in Python.
macro_rules! inputs {
    ($($name:ident: $type:ty = $recipe:literal,)*) => {
        const RECIPES: &[(&str, &str)] = &[$((stringify!($name), $recipe)),*];

        impl Inputs<'_> {
            $(pub(super) fn $name(&mut self) -> Result<Tensor<$type>> {
                self.get(stringify!($name))
            })*
        }
    };
}

inputs! {
    x: f32 = "rng.standard_normal(n, 'f4')",
    y: f32 = "rng.standard_normal(n, 'f4')",
    double: f64 = "rng.standard_normal(n)",
    half: f16 = "x.astype('f2')",
    complex: Complex<f32> = "x + 1j * y",
    unit: f32 = "rng.random(n, 'f4')",
    positive: f32 = "abs(x) + 0.5",
    // Their products neither overflow nor vanish.
    factors: f32 = "rng.choice(xp.array([-1, 1], 'f4'), n)",
    // Without ties, NumPy's quicker sorts give the same positions as a stable one.
    distinct: f32 = "(rng.permutation(n) - n // 2).astype('f4')",
    ints: i32 = "rng.integers(-100, 100, n, 'i4')",
    divisors: i32 = "rng.integers(1, 20, n, 'i4')",
    words: u32 = "rng.integers(0, 2**32, n, 'u4')",
    longs: i64 = "rng.integers(-2**39, 2**39, n)",
    bytes: u8 = "rng.integers(0, 256, n, 'u1')",
    labels: i32 = "rng.integers(0, 1000, n, 'i4')",
    indices: i64 = "rng.integers(0, n, n)",
    mask: bool = "x > 0",
    rare: bool = "y > 2",
    flags: u8 = "mask.astype('u1')",

    square: f32 = "x[:side * side].reshape(side, side)",
    tall: f32 = "x[:n // 3 * 3].reshape(-1, 3)",
    wide: f32 = "x[:n // 8 * 8].reshape(8, -1)",
    rows: f32 = "distinct[:n // 100 * 100].reshape(-1, 100)",
    vector: f32 = "y[:side]",
    weights: f32 = "rng.standard_normal((100, 100), 'f4')",
    picks: i64 = "rng.integers(0, side, side)",
    places: i64 = "rng.integers(0, side, (side, side))",

    // Runs and segments have 8 items on average, and none is empty.
    keys: i32 = "xp.cumsum(rng.random(n) < 1 / 8, dtype='i4')",
    offsets: i64 = "xp.append(runs(keys)[0], n)",
    lengths: i64 = "xp.diff(offsets)",
    values: f32 = "y[:len(lengths)]",
    // Where each segment goes if their order is reversed.
    mirrored: i64 = "n - offsets[1:]",
    hundreds: i64 = "xp.arange(0, rows.size + 1, 100)",
    eighths: i64 = "xp.arange(9) * n // 8",
    // The columns of a sparse matrix, near its diagonal.
    band: i32 = "((keys + labels) % len(lengths)).astype('i4')",

    low: f32 = "xp.sort(x[:n // 2])",
    high: f32 = "xp.sort(y[n // 2:])",
    table: f32 = "xp.sort(y[:side])",
    edges: f32 = "xp.linspace(-2, 2, 101, dtype='f4') ** 3",
}
