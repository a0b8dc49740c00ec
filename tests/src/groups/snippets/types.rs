//! Element types, and how they mix.

use anyhow::{Context as _, Result, ensure};
use gpu_hl::AnyArray;
use gpu_hl::prelude::*;

use super::kit::{Sample, for_each_type, holds, map, stream_with_f64};
use crate::harness::{Context, same};

/// `numpy.promote_types`. The first column names the types, in the order of the other columns too.
const PROMOTIONS: &str = "
    i8   i8   i16  i16  i32  i32  i64  i64  f64  f16  f32  f64  c64  c128
    u8   i16  u8   i16  u16  i32  u32  i64  u64  f16  f32  f64  c64  c128
    i16  i16  i16  i16  i32  i32  i64  i64  f64  f32  f32  f64  c64  c128
    u16  i32  u16  i32  u16  i32  u32  i64  u64  f32  f32  f64  c64  c128
    i32  i32  i32  i32  i32  i32  i64  i64  f64  f64  f64  f64  c128 c128
    u32  i64  u32  i64  u32  i64  u32  i64  u64  f64  f64  f64  c128 c128
    i64  i64  i64  i64  i64  i64  i64  i64  f64  f64  f64  f64  c128 c128
    u64  f64  u64  f64  u64  f64  u64  f64  u64  f64  f64  f64  c128 c128
    f16  f16  f16  f32  f32  f64  f64  f64  f64  f16  f32  f64  c64  c128
    f32  f32  f32  f32  f32  f64  f64  f64  f64  f32  f32  f64  c64  c128
    f64  f64  f64  f64  f64  f64  f64  f64  f64  f64  f64  f64  c128 c128
    c64  c64  c64  c64  c64  c128 c128 c128 c128 c64  c64  c128 c64  c128
    c128 c128 c128 c128 c128 c128 c128 c128 c128 c128 c128 c128 c128 c128";

/// NumPy lacks this type. It goes as `f16` does, and needs `f32` to hold both.
const WITH_BF16: &str = "bf16 bf16 bf16 f32 f32 f64 f64 f64 f64 f32 f32 f64 c64 c128";

pub(super) fn promotion(context: &Context) -> Result<()> {
    let stream = stream_with_f64(context)?;
    let parse = |line: &str| {
        line.split_whitespace()
            .map(str::parse)
            .collect::<gpu_hl::Result<Vec<DType>>>()
    };
    let rows = PROMOTIONS
        .trim()
        .lines()
        .chain([WITH_BF16])
        .map(parse)
        .collect::<gpu_hl::Result<Vec<_>>>()?;
    let sum = Snippet::binary("c[idx] = a[idx] + b[idx];")?;
    // With no elements, nothing is compiled.
    let empty = |dtype| AnyArray::new(stream.zeros(0)?, dtype, &[0], Order::RowMajor);
    for row in &rows {
        for (other, &expected) in rows.iter().map(|row| row[0]).zip(&row[1..]) {
            for (a, b) in [(row[0], other), (other, row[0])] {
                let c = sum
                    .call()
                    .with("a", &empty(a)?)
                    .with("b", &empty(b)?)
                    .run(&stream)?
                    .take_any("c")?;
                ensure!(
                    c.dtype() == expected,
                    "{a} and {b} give {}, not {expected}",
                    c.dtype()
                );
            }
        }
    }
    let (bytes, ints) = (stream.upload(&[255u8])?, stream.upload(&[16_777_217])?);
    holds(
        &stream,
        &sum.run(&stream, &bytes, &stream.upload(&[127i8])?)?,
        &[382i16],
    )?;
    // The output is `f64`, but C adds an `int` to a `float` as floats.
    holds(
        &stream,
        &sum.run(&stream, &ints, &stream.upload(&[0f32])?)?,
        &[16_777_216f64],
    )
}

/// From each type to each.
pub(super) fn conversions(context: &Context) -> Result<()> {
    const VALUES: [u8; 5] = [0, 1, 2, 100, 127];
    fn to<C: Sample>(stream: &Stream, made: &mut gpu_hl::snippet::Outputs) -> Result<()> {
        holds(
            stream,
            &made.take(&format!("as_{}", C::DTYPE))?,
            &VALUES.map(C::of),
        )
    }
    fn from<A: Sample>(stream: &Stream, snippet: &Snippet) -> Result<()> {
        let a = stream.upload(&VALUES.map(A::of))?;
        let call = DType::ALL.iter().fold(snippet.call(), |call, &dtype| {
            call.dtype(&format!("as_{dtype}"), dtype)
        });
        let mut made = call.with("a", &a).run(stream)?;
        for_each_type!(stream.device(), to(stream, &mut made));
        Ok(())
    }
    let stream = stream_with_f64(context)?;
    let text: String = DType::ALL
        .iter()
        .map(|dtype| format!("as_{dtype}[idx] = a[idx];"))
        .collect();
    let builder = DType::ALL
        .iter()
        .fold(Snippet::builder(&text), |builder, dtype| {
            builder.output(&format!("as_{dtype}"))
        });
    let snippet = builder.input("a").build()?;
    for_each_type!(context.device, from(&stream, &snippet));
    Ok(())
}

pub(super) fn c_inside(context: &Context) -> Result<()> {
    let stream = stream_with_f64(context)?;
    same(
        &map(&stream, "c[idx] = (a[idx] + a[idx]) / 2;", &[200u8])?,
        &[200u8],
    )?;
    same(&map(&stream, "c[idx] = a[idx] / 2;", &[-7])?, &[-3.0f32])?;
    same(
        &map(&stream, "c[idx] = (long)a[idx] << 40;", &[3u8])?,
        &[3i64 << 40],
    )?;

    let root = "c[idx] = idx ? sizeof(sqrt(a[0])) : sqrt(a[0]);";
    same(&map(&stream, root, &[2f64; 2])?, &[2f64.sqrt(), 8.0])?;
    same(&map(&stream, root, &[2u8; 2])?, &[2f64.sqrt(), 8.0])?;
    same(
        &map(&stream, root, &[f16::from_f32(2.25); 2])?,
        &[1.5f64, 4.0],
    )?;
    same(&map(&stream, root, &[2.25f32; 2])?, &[1.5f64, 4.0])
}

pub(super) fn sixteen_bit_floats(context: &Context) -> Result<()> {
    let stream = stream_with_f64(context)?;
    let copy = "c[idx] = a[idx];";
    let every: Vec<u16> = (0..=u16::MAX)
        .step_by(if context.is_slow() { 61 } else { 1 })
        .collect();
    let bits = |x: f32| if x.is_nan() { None } else { Some(x.to_bits()) };
    let all = |floats: Vec<f32>| floats.into_iter().map(bits).collect::<Vec<_>>();
    let (halves, brains): (&[f16], &[bf16]) =
        (bytemuck::cast_slice(&every), bytemuck::cast_slice(&every));
    same(
        &all(map(&stream, copy, halves)?),
        &all(halves.iter().map(|x| x.to_f32()).collect()),
    )?;
    same(
        &all(map(&stream, copy, brains)?),
        &all(brains.iter().map(|x| x.to_f32()).collect()),
    )?;

    // Every value, and the ties above each with their neighbours.
    let around = |x: f32, half: u32| {
        [0, half - 1, half, half + 1].map(|up| f32::from_bits(x.to_bits().wrapping_add(up)))
    };
    let floats: Vec<_> = halves
        .iter()
        .flat_map(|x| around(x.to_f32(), 1 << 12))
        .collect();
    let floats: Vec<_> = floats
        .into_iter()
        .chain(brains.iter().flat_map(|x| around(x.to_f32(), 1 << 15)))
        .collect();
    let found = map(&stream, copy, &floats)?
        .into_iter()
        .map(f16::to_f32)
        .collect();
    same(
        &all(found),
        &all(floats.iter().map(|&x| f16::from_f32(x).to_f32()).collect()),
    )?;
    let found = map(&stream, copy, &floats)?
        .into_iter()
        .map(bf16::to_f32)
        .collect();
    same(
        &all(found),
        &all(floats.iter().map(|&x| bf16::from_f32(x).to_f32()).collect()),
    )?;

    // Just above a tie, onto which a first rounding to `float` would put them.
    let above = |digits: i32| [1.0 + 0.5f64.powi(digits) + 0.5f64.powi(40)];
    same(&map(&stream, copy, &above(11))?, &[f16::ONE + f16::EPSILON])?;
    same(
        &map(&stream, copy, &above(8))?,
        &[bf16::ONE + bf16::EPSILON],
    )?;
    same(
        &map(&stream, copy, &[(257i64 << 32) + 1])?,
        &[bf16::from_f32((258i64 << 32) as f32)],
    )?;
    // They compute as `float`.
    same(
        &map(
            &stream,
            "c[idx] = a[idx] * a[idx] * (1.0f / 1024);",
            &[f16::from_f32(1024.0)],
        )?,
        &[f16::from_f32(1024.0)],
    )
}

const A: [Complex<f32>; 3] = [
    Complex::new(1.0, 2.0),
    Complex::new(-3.0, 0.5),
    Complex::new(0.0, -4.0),
];

pub(super) fn complex(context: &Context) -> Result<()> {
    let stream = stream_with_f64(context)?;
    let wide = A.map(|z| Complex::new(f64::from(z.re), f64::from(z.im)));
    let (a, b) = (
        stream.upload(&A)?,
        stream.upload(&[Complex::new(2.0, -2.0)])?,
    );
    let mixed = Snippet::binary("c[idx] = a[idx] * b[idx] + a[idx] / b[idx] - 2 * I;")?
        .run(&stream, &a, &b)?;
    let w = Complex::new(2.0, -2.0);
    holds(
        &stream,
        &mixed,
        &wide.map(|z| z * w + z / w - Complex::new(0.0, 2.0)),
    )?;

    let swap = "c[idx].re = a[idx].im; c[idx].im = a[idx].re;";
    same(
        &map(&stream, swap, &A)?,
        &A.map(|z| Complex::new(z.im, z.re)),
    )?;
    let one_part = "c[N - 1 - idx].im = a[idx].re;";
    same(
        &map(&stream, one_part, &wide)?,
        &[0.0, -3.0, 1.0].map(|im| Complex::new(0f64, im)),
    )?;
    same(
        &map(&stream, "c[idx] = a[idx] * conj(a[idx]);", &A)?,
        &A.map(|z| z.norm_sqr()),
    )?;
    let local = "float complex z = a[idx]; z.im += 1; c[idx] = z;";
    same(&map(&stream, local, &[5u8])?, &[Complex::new(5f32, 1.0)])
}

pub(super) fn interleaved(context: &Context) -> Result<()> {
    let stream = context.device.stream()?;
    let text = "c[2*idxA] = a[2*idxA] * b[2*idxB] - a[2*idxA+1] * b[2*idxB+1];
                c[2*idx+1] = a[2*idx] * b[2*idx+1] + a[2*idx+1] * b[2*idx];";
    let product = Snippet::builder(text).interleaved(true).binary()?;
    let (mut a, column) = (stream.upload(&A)?, stream.upload(&A[..2])?.shaped(&[2, 1])?);
    holds(&stream, &product.run(&stream, &a, &a)?, &A.map(|z| z * z))?;
    let expected: Vec<_> = A[..2].iter().flat_map(|w| A.map(|z| z * w)).collect();
    holds(&stream, &product.run(&stream, &a, &column)?, &expected).context("broadcast")?;

    // A real array stays as it is, and `N` counts complex elements.
    let text = "c[idx] = a[2 * N - 1 - 2 * idx] * b[idx];";
    let imaginary = Snippet::builder(text).interleaved(true).binary()?;
    holds(
        &stream,
        &imaginary.run_as(&stream, &a, &stream.upload(&[1, 2, 3])?)?,
        &[-4f32, 1.0, 6.0],
    )?;
    let last = imaginary.run_as::<f32>(&stream, &column, &stream.upload(&[1, 10])?)?;
    holds(&stream, &last, &[0.5, 5.0, 2.0, 20.0])?;

    let swap = Snippet::builder("c[2*idx] = a[2*idx+1]; c[2*idx+1] = a[2*idx];")
        .interleaved(true)
        .unary()?;
    swap.run_in_place(&stream, &mut a)?;
    holds(&stream, &a, &A.map(|z| Complex::new(z.im, z.re)))
}

/// NVIDIA's compilers take -(-32768) for positive in 16 bits, however it is spelled.
pub(super) fn negating_the_least_short(context: &Context) -> Result<()> {
    let stream = context.device.stream()?;
    for negation in [
        "-x",
        "0 - x",
        "x * -1",
        "x / -1",
        "~x + 1",
        "~(x - 1)",
        "65536 - x",
        "abs(x)",
        "x < 0 ? -x : x",
    ] {
        let uses = [
            format!("(short)({negation})"),
            format!("({negation}) & 0x8000 ? -32768 : 5"),
        ];
        for text in uses.map(|value| format!("int x = a[idx]; c[idx] = {value};")) {
            same(
                &map::<i16, i64>(&stream, &text, &[i16::MIN, -5])?,
                &[-32768, 5],
            )
            .context(text)?;
        }
    }
    Ok(())
}

/// Arguments at which the usual formulas overflow, underflow or cancel. The values are from
/// Python's cmath.
pub(super) fn complex_functions_at_the_edges(context: &Context) -> Result<()> {
    const INF: f32 = f32::INFINITY;
    const TEXT: &str = "float complex z = a[idx]; int f = b[idx];
                        c[idx] = f == 0 ? sin(z) : f == 1 ? cos(z) : f == 2 ? sqrt(z) : f == 3 ? log(z) : exp(z);";
    let cases: &[(u8, [f32; 2], [f32; 2])] = &[
        (0, [0.0, 100.0], [0.00000e+00, INF]),
        (0, [0.5, -89.0], [1.07622e+38, -1.97000e+38]),
        (1, [0.0, 100.0], [INF, -0.00000e+00]),
        (1, [1.0, 89.0], [1.21287e+38, -1.88894e+38]),
        (2, [3e+38, 3e+38], [1.90298e+19, 7.88239e+18]),
        (2, [-2e-38, 2e-38], [6.43594e-20, 1.55377e-19]),
        (2, [1.0, INF], [INF, INF]),
        (2, [-4.0, 0.0], [0.00000e+00, 2.00000e+00]),
        (2, [0.0, 0.0], [0.00000e+00, 0.00000e+00]),
        (
            3,
            [3e+38, 3e+38],
            [8.89434e+01, std::f32::consts::FRAC_PI_4],
        ),
        (3, [1.0, 0.0001], [5.00000e-09, 1.00000e-04]),
        (3, [0.5, 0.5], [-3.46574e-01, std::f32::consts::FRAC_PI_4]),
        (4, [89.0, 1.0], [2.42575e+38, INF]),
        (4, [100.0, 0.0], [INF, 0.00000e+00]),
    ];
    let stream = context.device.stream()?;
    let a = stream.upload_iter(cases.iter().map(|&(_, [re, im], _)| Complex::new(re, im)))?;
    let found = Snippet::binary(TEXT)?.run(
        &stream,
        &a,
        &stream.upload_iter(cases.iter().map(|case| case.0))?,
    )?;
    for (case, found) in cases.iter().zip(stream.download(&found)?) {
        let close = |x: f32, y: f32| x == y || y.is_finite() && (x - y).abs() <= 1e-5 * y.abs();
        ensure!(
            close(found.re, case.2[0]) && close(found.im, case.2[1]),
            "{case:?} gave {found}"
        );
    }
    Ok(())
}

pub(super) fn rarer_names(context: &Context) -> Result<()> {
    let stream = context.device.stream()?;
    let text = "float_t x = a[idx];
        c[idx] = (UINT64_C(1) << 40 > INT_LEAST32_MAX) + 10 * (isgreater(x, 1.f) + 2 * islessequal(x, 1.f))
            + 100 * (islessgreater(x, 1.f) + 2 * isunordered(1.f, x) + 4 * isless(x, 1.f) + 8 * isgreaterequal(x, 1.f))
            + 10000 * (fpclassify(x) == (idx == 0 ? FP_ZERO : idx == 2 ? FP_INFINITE : idx == 3 ? FP_NAN : FP_NORMAL));";
    same(
        &map::<f32, i32>(&stream, text, &[0.0, 1.0, f32::INFINITY, f32::NAN])?,
        &[10_521, 10_821, 10_911, 10_201],
    )
}
