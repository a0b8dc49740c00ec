//! The parts of the language that a C compiler cannot judge. The group `c` has the rest.

use anyhow::{Context as _, Result, ensure};
use gpu_hl::prelude::*;

use super::kit::{map, stream_with_f64};
use crate::harness::{Context, same};

/// Checks that each condition holds, after `definitions`. `one` is 1, which no compiler can know.
pub(super) fn all_hold(stream: &Stream, definitions: &str, conditions: &[&str]) -> Result<()> {
    let tests = conditions
        .iter()
        .enumerate()
        .map(|(k, condition)| format!("if (idx == {k}) c[idx] = {condition};\n"));
    let text = format!(
        "int one = a[idx];\n{definitions}\n{}",
        tests.collect::<String>()
    );
    let results: Vec<i32> = map(stream, &text, &vec![1; conditions.len()])?;
    let failed: Vec<_> = conditions
        .iter()
        .zip(results)
        .filter(|&(_, result)| result != 1)
        .collect();
    ensure!(failed.is_empty(), "these do not hold: {failed:#?}");
    Ok(())
}

pub(super) fn beyond_c(context: &Context) -> Result<()> {
    let stream = stream_with_f64(context)?;
    let definitions = "
        __device__ __forceinline__ static int doubled(int v) { return 2 * v; }
        __host__ inline long element(void) { return a[idx] + N - N; }
        int round(int v) { return v + 10; }
        #define AGAIN 1
        #define AGAIN 2";
    let conditions = [
        "doubled(one) + element() == 3",
        "round(one) == 11",
        "AGAIN == 2",
        "float(one) / 2 == 0.5f && int(2.5f * one) == 2",
        "sizeof(long double) == 8",
        "M_PIf == (float)M_PI && sizeof(M_E_F) == 4",
        "abs(-2.5f * one) == 2.5f && abs(-5000000000 * one) == 5000000000",
        "min(NAN * one, 2.0f) == 2 && max(2.0, NAN * one) == 2",
        "isinf(-INFINITY * one) == 1 && signbit(-1.0 * one) == 1",
    ];
    all_hold(&stream, definitions, &conditions)?;
    same(
        &map(
            &stream,
            "\u{feff}// größer\r\n#define TWO \\\r\n 2\r\nc[idx] = TWO * a[idx]; // no line end",
            &[4],
        )?,
        &[8],
    )
}

pub(super) fn open_cases_of_c(context: &Context) -> Result<()> {
    let definitions = "
        int unfinished(int v) { if (v > 1) return 5; }
        int digits(int p, int q) { return 10 * p + q; }
        int v, cells[3], fresh = 0;
        for (int i = 0; i < 3; i++) { int w, ws[2]; fresh += w + ws[one]; w = ws[one] = 9; }";
    let conditions = [
        "INT_MAX + one == INT_MIN && !(INT_MAX * one + 1 > INT_MAX * one)",
        "INT_MIN / -one == INT_MIN && INT_MIN % -one == 0 && LONG_MIN / -one == LONG_MIN",
        "-(INT_MIN * one) == INT_MIN && abs(INT_MIN * one) == INT_MIN",
        "1 << 33 * one == 2 && 1L << 65 * one == 2 && -8 >> 34 * one == -2 && 1 << -one == INT_MIN",
        "(int)(1e20f * one) == INT_MAX && (long)(-1e30 * one) == LONG_MIN && (size_t)(INFINITY * one) == SIZE_MAX",
        "(uint8_t)(300.0f * one) == 255 && (unsigned)(-1.0f * one) == 0 && (char)(-300.0 * one) == -128",
        "(int)(NAN * one) == 0 && (size_t)(NAN * one) == 0",
        "v == 0 && cells[one] == 0 && fresh == 0",
        "unfinished(one) == 0",
        "(v = one, digits(v++, v++)) == 12",
        "(v = one, v + (v = 5)) == 6",
        "(v = one, cells[v] = ++v, cells[1]) == 2",
    ];
    all_hold(&stream_with_f64(context)?, definitions, &conditions)
}

/// What the limits let through also gets through the device's compiler.
pub(super) fn large_texts(context: &Context) -> Result<()> {
    let stream = context.device.stream()?;
    let check = |name: &'static str, text: &str, expected: [i32; 3]| {
        map(&stream, text, &[1, 150, 299])
            .and_then(|c| same(&c, &expected))
            .context(name)
    };
    let repeat = |count: i32, part: fn(i32) -> String| (0..count).map(part).collect::<String>();
    let nested = format!(
        "{}{}",
        repeat(120, |k| format!("if (a[idx] > {k}) {{ c[idx]++; ")),
        "}".repeat(120)
    );
    check("nested", &nested, [1, 120, 120])?;
    check(
        "brackets",
        &format!("c[idx] = {}1{};", "a[idx] + (".repeat(240), ")".repeat(240)),
        [241, 36_001, 71_761],
    )?;
    check(
        "else if",
        &(repeat(300, |k| format!("if (a[idx] == {k}) c[idx] = -{k}; else ")) + ";"),
        [-1, -150, -299],
    )?;
    check(
        "?:",
        &format!(
            "c[idx] = {}0;",
            repeat(300, |k| format!("a[idx] == {k} ? -{k} : "))
        ),
        [-1, -150, -299],
    )?;
    check(
        "switch",
        &format!(
            "switch (a[idx]) {{ {} }}",
            repeat(300, |k| format!("case {k}: c[idx]++;"))
        ),
        [299, 150, 1],
    )?;
    check(
        "sum",
        &format!("c[idx] = 0{};", " + a[idx]".repeat(2000)),
        [2000, 300_000, 598_000],
    )?;
    check(
        "array",
        "int all[2048]; all[a[idx]] = 3; c[idx] = all[150] + all[2047];",
        [0, 3, 0],
    )
}
