//! Out-parameters and atomics. The group `c` has pointers to locals.

use anyhow::{Context as _, Result, ensure};
use gpu_hl::prelude::*;

use super::kit::{holds, map};
use crate::harness::{Context, refused, same, skip};

pub(super) fn pointers_into_operands(context: &Context) -> Result<()> {
    let stream = context.device.stream()?;
    let text = "
        void put(int *to, long at, int value) { to[at] = value; }
        int first_two(int *from) { return 10 * *from + from[1]; }
        put(c, N - 1 - idx, first_two(a + idx % 2));";
    same(&map(&stream, text, &[1, 2, 3])?, &[12, 23, 12])?;

    // A 16-bit float is written as a `float`.
    let halves: Vec<f16> = map(
        &stream,
        "void set(float &to, float v) { to = v; } set(c[idx], a[idx]);",
        &[2049.0f32],
    )?;
    same(&halves, &[f16::from_f32(2048.0)])?;
    let parts: Vec<Complex<f32>> = map(
        &stream,
        "sincospif(a[idx], &c[idx].im, &c[idx].re);",
        &[0.0f32],
    )?;
    same(&parts, &[Complex::new(1.0, 0.0)])?;

    let mismatch = Snippet::unary("void set(float *to) { *to = 1; } set(&c[idx]);")?;
    refused(
        mismatch
            .run(&stream, &stream.upload(&[1])?)
            .map(|_: Array<i32>| ()),
        &["`to` must lead to `float`", "`int`"],
    )?;
    refused(
        Snippet::unary("int get(int *from) { return *from; } get(&c[idx]);"),
        &["`c` is never written"],
    )
    .map(drop)
}

pub(super) fn pointers_are_checked(context: &Context) -> Result<()> {
    let stream = context.device.stream()?;
    let a = stream.upload(&[3, 3, 3])?;
    let helper = "struct S { int before, v[3], after; }; void put(int *to, int at) { to[at] = 9; }";
    // The text, the name that the fault has, and what is left in `c`.
    let cases = [
        (
            "int x = 1, y = 2; put(&x, a[0]); c[idx] = x + y;",
            "`x`",
            [3; 3],
        ),
        (
            "int v[3] = {1}; put(v, a[0]); c[idx] = v[0] + v[2];",
            "`v`",
            [1; 3],
        ),
        (
            "S s = {}; put(s.v, a[0]); put(&s.v[1], -2); c[idx] = s.before + s.after;",
            "`v`",
            [0; 3],
        ),
        (
            "S s = {1, 2, 3, 4, 5}; c[idx] = 1 + s.v[a[0]];",
            "`v`",
            [1; 3],
        ),
        (
            "S s = {}; put(&s.before, 1); c[idx] = s.v[0];",
            "`before`",
            [0; 3],
        ),
        (
            "S all[3] = {}; all[a[0]].after = 1; c[idx] = all[2].after;",
            "`all`",
            [0; 3],
        ),
        ("put(&c[idx], 1);", "`c`", [0, 9, 9]),
        ("atomicAdd(c + idx + 1, 2);", "`c`", [0, 2, 2]),
        ("float f = atomicMax(&c[a[0]], 2);", "`c`", [0; 3]),
    ];
    for (text, name, left) in cases {
        let c: Array<i32> = Snippet::unary(&format!("{helper} {text}"))?.run(&stream, &a)?;
        refused(stream.download(&c), &[name]).context(text)?;
        same(&stream.download_ignoring_faults(&c)?, &left).context(text)?;
    }
    Ok(())
}

const COUNT: usize = 1000;

pub(super) fn integer_atomics(context: &Context) -> Result<()> {
    let stream = context.device.stream()?;
    let a: Vec<u32> = (0..COUNT as u32).map(|n| n * n % 251 + 1).collect();
    let text = "
        void count(unsigned *bins, unsigned value) { atomicAdd(&bins[value % 4], 1); }
        count(c + 10, a[idx]);
        atomicAdd(c, a[idx]); atomicSub(c + 1, 2); atomicMax(&c[2], a[idx]); atomicOr(&c[3], 1 << idx % 9);
        atomicXor(&c[4], a[idx]); atomicInc(&c[5], 6); atomicDec(&c[6], 6);
        if (atomicCAS(&c[7], 0, 5) == 0) atomicAdd(&c[8], 1);
        if (atomicExch(&c[9], 3) == 0) atomicAdd(&c[8], 10);";
    let c: Vec<u32> = map(&stream, text, &a)?;
    let xor = a.iter().fold(0, |xor, value| xor ^ value);
    let greatest = a.iter().copied().max().unwrap_or_default();
    same(
        &c[..10],
        &[
            a.iter().sum(),
            2000u32.wrapping_neg(),
            greatest,
            511,
            xor,
            1000 % 7,
            7 - 1000 % 7,
            5,
            11,
            3,
        ],
    )?;
    same(
        &c[10..14],
        &[0, 1, 2, 3].map(|bin| a.iter().filter(|&value| value % 4 == bin).count() as u32),
    )?;
    ensure!(
        c[14..].iter().all(|&untouched| untouched == 0),
        "a new output was not cleared"
    );

    let mut kept = stream.upload(&[7, -1, 7])?;
    let text = "int local = 1; atomicMin(c, a[idx]); atomicAnd(c + 1, 6); atomicAdd(&c[2], atomicAdd(&local, 2) + local);";
    Snippet::unary(text)?.run_into(&stream, &stream.upload(&[3, -5, 4])?, &mut kept)?;
    holds(&stream, &kept, &[-5, 6, 19])?;

    // In place, the input still reads as it was.
    Snippet::unary("atomicAdd(&c[0], a[idx]);")?.run_in_place(&stream, &mut kept)?;
    holds(&stream, &kept, &[15, 6, 19])
}

pub(super) fn float_atomics(context: &Context) -> Result<()> {
    let stream = context.device.stream()?;
    let a: Vec<f32> = (0..COUNT).map(|n| (n % 17) as f32 - 9.0).collect();
    let sum: f32 = a.iter().sum();
    let text = "atomicAdd(c, a[idx]); atomicSub(c + 1, 0.5f); atomicMax(c + 2, a[idx]); atomicMin(c + 3, a[idx]);";
    same(
        &map::<_, f32>(&stream, text, &a)?[..5],
        &[sum, -500.0, 7.0, -9.0, 0.0],
    )?;

    let text = "atomicAdd(c, a[idx] + I); atomicAdd(&c[1].im, 2);";
    same(
        &map::<_, Complex<f32>>(&stream, text, &a)?[..2],
        &[Complex::new(sum, 1000.0), Complex::new(0.0, 2000.0)],
    )?;

    // An output that is stored in the other order is still indexed in the snippet's.
    let mut columns = Array::new(stream.zeros::<f32>(6)?, &[2, 3], Order::ColumnMajor)?;
    Snippet::unary("atomicAdd(&c[1], a[idx]);")?.run_into(
        &stream,
        &stream.upload(&[2.0f32])?,
        &mut columns,
    )?;
    holds(&stream, &columns, &[0.0, 0.0, 12.0, 0.0, 0.0, 0.0])?;

    refused(
        Snippet::unary(text)?.run_as::<f32>(&stream, &stream.upload(&a)?),
        &["complex"],
    )?;
    let adding = Snippet::unary("atomicAdd(c, 1);")?;
    refused(
        adding.run_as::<f16>(&stream, &stream.upload(&a)?),
        &["16-bit float"],
    )?;
    refused(
        adding.run_as::<u8>(&stream, &stream.upload(&a)?),
        &["32 bits", "`unsigned char`"],
    )
    .map(drop)
}

pub(super) fn wide_atomics(context: &Context) -> Result<()> {
    if !context.device.supports(Feature::Atomics64) || !context.device.supports(Feature::F64) {
        return Err(skip("the device has no 64-bit atomics, or no f64"));
    }
    let stream = context.device.stream()?;
    let text = "atomicAdd(c, a[idx]); atomicMax(c + 1, a[idx] + idx);";
    same(
        &map(&stream, text, &[1i64 << 40; 3])?,
        &[3i64 << 40, (1 << 40) + 2, 0],
    )?;
    same(&map(&stream, text, &[0.5f64; 3])?, &[1.5, 2.5, 0.0])
}

/// An atomic reads its output, so it does not clear what a fault left there.
pub(super) fn atomics_keep_taint(context: &Context) -> Result<()> {
    let stream = context.device.stream()?;
    let a = stream.upload(&[1, 2])?;
    let mut c: Array<i32> = Snippet::unary("c[idx] = a[idx + 1];")?.run(&stream, &a)?;
    Snippet::unary("atomicAdd(&c[idx], 1);")?.run_into(&stream, &a, &mut c)?;
    refused(stream.download(&c), &["`a`"]).map(drop)
}

pub(super) fn output_tables(context: &Context) -> Result<()> {
    let stream = context.device.stream()?;
    let text = "atomicAdd(&bins[x[idx] % 3], 1); if (idx < 2) firsts[idx] += x[idx];";
    let snippet = Snippet::builder(text)
        .input("x")
        .output_table("bins")
        .output_table("firsts")
        .build()?;
    let x = stream.upload(&Vec::from_iter(1..=COUNT as i32))?;
    let mut bins = stream.upload(&[1000u32, 0, 0, 7])?;
    let mut firsts = stream.upload(&[10u8, 20, 30])?;
    let call = || snippet.call().with("x", &x);

    call()
        .with("bins", &mut bins)
        .with("firsts", &mut firsts)
        .run(&stream)?;
    holds(&stream, &bins, &[1333, 334, 333, 7])?;
    holds(&stream, &firsts, &[11, 22, 30])?;

    refused(
        call().with("bins", &mut bins).run(&stream),
        &["`firsts` was given no value"],
    )?;
    refused(
        call().with("bins", &bins).run(&stream),
        &["`bins`", "`&mut`"],
    )?;
    refused(
        call().dtype("bins", DType::U32).run(&stream),
        &["`bins` has a shape of its own"],
    )?;
    refused(
        Snippet::builder("int x = bins[0];")
            .output_table("bins")
            .build(),
        &["`bins` is never written"],
    )?;

    // It is checked against its own length, also at `idx`.
    let mut short = stream.zeros::<u8>(1)?;
    call()
        .with("bins", &mut bins)
        .with("firsts", &mut short)
        .run(&stream)?;
    refused(stream.download(&short), &["`firsts`"]).map(drop)
}
