//! Products of tiles. The items are small whole numbers, so every order of adding is exact.

use std::fmt::Debug;

use anyhow::{Context as _, Result, ensure};
use gpu_hl::ir::Target;
use gpu_hl::lang::{MatrixItem, MatrixView, Slice, Val, code};
use gpu_hl::native::Code;
use gpu_hl::prelude::*;
use gpu_hl::{Error, HostOptions, Language};

use crate::harness::{Context, refused, same, skip};

/// How a kernel multiplies.
#[derive(Clone, Copy, Debug, Data)]
struct Method {
    lanes: usize,
    /// The rows, the columns and the depth of its tiles.
    tile: [usize; 3],
    /// Whether each factor is stored by columns.
    transposed: [bool; 2],
    /// Whether the left factor passes through registers, a tile at a time.
    by_registers: bool,
}

impl Method {
    const fn new(lanes: usize, tile: [usize; 3], transposed: [bool; 2]) -> Self {
        Self {
            lanes,
            tile,
            transposed,
            by_registers: false,
        }
    }

    const fn through_registers(self) -> Self {
        Self {
            by_registers: true,
            ..self
        }
    }
}

const SMALL: Method = Method::new(64, [32, 32, 32], [false; 2]);
/// It reaches Hopper's own units.
const WIDE: Method = Method::new(128, [64, 64, 64], [false; 2]);

/// Within a kernel, the matrix with `gap` items after each row that is stored.
fn matrix<T: Real>(
    items: &Slice<T>,
    rows: Val<usize>,
    columns: Val<usize>,
    gap: Val<usize>,
    is_transposed: bool,
) -> MatrixView<T> {
    match is_transposed {
        true => code!(
            items
                .as_strided_matrix([columns, rows], [rows + gap, 1])
                .t()
        ),
        false => code!(items.as_strided_matrix([rows, columns], [columns + gap, 1])),
    }
}

/// Each matrix starts at `start`, and has `gap` items after each row that is stored.
#[kernel(group = method.lanes)]
fn product<T: MatrixItem<Sum = S> + Storable, S: Real + Storable>(
    #[host] method: Method,
    rows: usize,
    columns: usize,
    depth: usize,
    start: usize,
    gap: usize,
    a: &[T],
    b: &[T],
    c: &mut [S],
) {
    let a = &a[start..];
    let b = &b[start..];
    let left = host!(matrix(&a, rows, depth, gap, method.transposed[0]));
    let right = host!(matrix(&b, depth, columns, gap, method.transposed[1]));
    let [height, width, step] = method.tile;
    let origin = [group_id() * height, group_id_along(1) * width];
    let left = left.tiles_across([origin[0], 0], [height, step]);
    let right = right.tiles_down([0, origin[1]], [step, width]);
    let mut sums = matrix_tile([height, width], S::ZERO);
    #[specialize]
    if method.by_registers {
        left.for_each_with(right, |_, left, right| sums.add_product(left.read(), right));
    } else {
        sums.add_products(left, right);
    }
    c[start..]
        .as_strided_matrix([rows, columns], [columns + gap, 1])
        .store(origin, sums);
}

trait Whole: Element + PartialEq + Debug {
    fn of(number: i32) -> Self;
}

macro_rules! wholes {
    ($($type:ty: $convert:expr),*) => {$(
        impl Whole for $type {
            fn of(number: i32) -> Self {
                $convert(number)
            }
        }
    )*};
}
wholes! {
    i8: |x| x as i8, i32: |x| x, f32: |x| x as f32, f64: f64::from,
    f16: |x| f16::from_f32(x as f32), bf16: |x| bf16::from_f32(x as f32)
}

/// What lies in the gaps and around a matrix.
const JUNK: i32 = 99;

/// A matrix in memory, with junk before it, in its gaps and after it.
fn stored<T: Whole>(
    [rows, columns]: [usize; 2],
    is_transposed: bool,
    [start, gap]: [usize; 2],
    item: &dyn Fn(usize, usize) -> i32,
) -> Vec<T> {
    let [lines, len] = if is_transposed {
        [columns, rows]
    } else {
        [rows, columns]
    };
    let mut items = vec![T::of(JUNK); start + lines * (len + gap) + 3];
    for row in 0..rows {
        for column in 0..columns {
            let [line, position] = if is_transposed {
                [column, row]
            } else {
                [row, column]
            };
            items[start + line * (len + gap) + position] = T::of(item(row, column));
        }
    }
    items
}

/// Runs `method`, as it is built for `target`, on sizes around its tiles.
fn check<T, S>(context: &Context, target: &Target, method: Method) -> Result<()>
where
    T: MatrixItem<Sum = S> + Storable + Whole,
    S: Real + Storable + Whole,
{
    let stream = context.device.stream()?;
    let kernel = context
        .device
        .compile(&product::<T, S>::build(target, method)?)?;
    let [height, width, step] = method.tile;
    // The extents, where each matrix starts, and its gaps. Rows are aligned in the first three.
    let mut problems = vec![
        ([height + 16, width + 16, 2 * step + 16], [0, 0]),
        ([height - 3, width - 3, step - 3], [16, 3]),
        ([height, width, 0], [0, 0]),
        ([height + 1, width - 1, step + 1], [1, 0]),
    ];
    if context.device.target().matrix_units {
        // The stages of a pipeline are used several times each.
        problems.push(([2 * height, 2 * width, 19 * step], [0, 16]));
    }
    problems.truncate(if context.is_slow() { 2 } else { problems.len() });

    for ([rows, columns, depth], layout @ [start, gap]) in problems {
        let left = |i: usize, k: usize| ((i * 7 + k * 3) % 11) as i32 - 5;
        let right = |k: usize, j: usize| ((k * 5 + j * j) % 13) as i32 - 6;
        let sum = |i, j| (0..depth).map(|k| left(i, k) * right(k, j)).sum();
        let a = stream.upload(&stored::<T>(
            [rows, depth],
            method.transposed[0],
            layout,
            &left,
        ))?;
        let b = stream.upload(&stored::<T>(
            [depth, columns],
            method.transposed[1],
            layout,
            &right,
        ))?;
        let expected = stored::<S>([rows, columns], false, layout, &sum);
        let mut c = stream.upload(&vec![S::of(JUNK); expected.len()])?;

        let config = LaunchConfig::grid([rows.div_ceil(height), columns.div_ceil(width)]);
        let [m, n, k, start, gap] = [rows, columns, depth, start, gap].map(|size| size as u64);
        kernel.launch(&stream, config, (m, n, k, start, gap, &a, &b, &mut c))?;
        let name = std::any::type_name::<T>();
        same(&stream.download(&c)?, &expected).with_context(|| {
            format!("{name}, {method:?}, {rows} x {columns} x {depth}, {layout:?}")
        })?;
    }
    Ok(())
}

pub(super) fn of_common_types(context: &Context) -> Result<()> {
    let target = context.device.target();
    check::<f32, f32>(context, target, SMALL)?;
    check::<bf16, f32>(
        context,
        target,
        Method::new(64, [32, 32, 32], [true; 2]).through_registers(),
    )?;
    if target.matrix_units {
        check::<f16, f32>(context, target, WIDE)?;
    }
    Ok(())
}

pub(super) fn of_each_kind(context: &Context) -> Result<()> {
    let target = context.device.target();
    let mut methods = vec![SMALL, Method::new(96, [48, 24, 16], [false; 2])];
    if target.matrix_units {
        methods.extend([WIDE, Method::new(256, [256, 64, 64], [false; 2])]);
    }
    for method in methods {
        for transposed in [[false, false], [false, true], [true, false], [true, true]] {
            let method = Method {
                transposed,
                ..method
            };
            check::<bf16, f32>(context, target, method)?;
            check::<f16, f32>(context, target, method.through_registers())?;
            if method.lanes < 128 {
                check::<f32, f32>(context, target, method)?;
                check::<i8, i32>(context, target, method)?;
            }
            if method.lanes < 128 && target.f64 {
                check::<f64, f64>(context, target, method)?;
            }
        }
    }
    Ok(())
}

/// A newer GPU runs what is built for an A100, whose instructions for `f64` are others.
pub(super) fn by_older_units(context: &Context) -> Result<()> {
    let mut older = Target::cuda(8, 0);
    older.max_shared_bytes = context.device.target().max_shared_bytes;
    if !context.device.target().matrix_units {
        let kernel = product::<f32, f32>::build(&older, SMALL)?;
        return refused(context.device.compile(&kernel), &["matrix units"]).map(drop);
    }
    check::<bf16, f32>(context, &older, WIDE)?;
    check::<f64, f64>(context, &older, SMALL)
}

pub(super) fn every_architecture_compiles(context: &Context) -> Result<()> {
    if !context.device.target().is_processor() || context.device.info().name != "host" {
        return Err(skip("it needs no device, and runs for the host"));
    }
    // Turing has no such units, and takes the path of other devices.
    let turing = match Device::host(HostOptions::default().compile_for_cuda(75)) {
        Err(error @ Error::Unavailable { .. }) => return Err(skip(error)),
        device => device?,
    };
    product::<bf16, f32>::compile(&turing, WIDE)?;

    for capability in [80, 86, 89, 90, 100, 120] {
        let target = Target::cuda(capability / 10, capability % 10);
        let kernels = [
            product::<bf16, f32>::build(&target, WIDE)?,
            product::<f64, f64>::build(&target, SMALL)?,
            product::<i8, i32>::build(&target, SMALL)?,
        ];
        for (number, kernel) in kernels.iter().enumerate() {
            let source = kernel.source(Language::Cuda);
            let is_for_hopper = capability == 90 && number == 0;
            let instruction = if is_for_hopper {
                "wgmma.mma_async"
            } else {
                "mma.sync"
            };
            ensure!(
                source.contains(instruction),
                "sm_{capability} has no {instruction}"
            );
            let mut code = Code::cuda(source);
            if is_for_hopper {
                code = code.option("--gpu-architecture=sm_90a");
            }
            code.compile_for_cuda(capability)?;
        }
    }
    Ok(())
}

#[kernel(group = 32)]
fn squared(x: &[f32], exact: &mut [f32], rounded: &mut [f32]) {
    let matrix = x.as_matrix([16, 16]);
    let tile = matrix.load([0, 0], [16, 16]);
    let loose_tile = matrix.allowing_tf32().load([0, 0], [16, 16]);
    let mut sums = matrix_tile([16, 16], 0.0f32);
    // One factor's leave is not enough.
    sums.add_product(loose_tile, tile);
    sums.add_product(tile.read(), loose_tile);
    exact.as_matrix([16, 16]).store([0, 0], sums);
    let mut sums = matrix_tile([16, 16], 0.0f32);
    sums.add_product(loose_tile, loose_tile);
    rounded.as_matrix([16, 16]).store([0, 0], sums);
}

pub(super) fn tf32(context: &Context) -> Result<()> {
    /// It is lost when a number near 1 is rounded to TF32.
    const TINY: f32 = 1.0 / 8192.0;

    let stream = context.device.stream()?;
    // Each row has one item, so a square has a single product in each row.
    let item = |i: usize, value: f32, shift: usize| {
        if i % 16 == (i / 16 + shift) % 16 {
            value
        } else {
            0.0
        }
    };
    let x = stream.upload(&Vec::from_iter((0..256).map(|i| item(i, 1.0 + TINY, 3))))?;
    let (mut exact, mut rounded) = (stream.zeros(256)?, stream.zeros(256)?);
    squared::launch(
        &stream,
        LaunchConfig::grid(1),
        (&x, &mut exact, &mut rounded),
    )?;

    let square = (1.0 + TINY) * (1.0 + TINY);
    let expected = |value: f32| Vec::from_iter((0..256).map(|i| item(i, value, 6)));
    same(&stream.download(&exact)?, &expected(2.0 * square))?;
    let has_units = context.device.target().matrix_units;
    same(
        &stream.download(&rounded)?,
        &expected(if has_units { 1.0 } else { square }),
    )
}
