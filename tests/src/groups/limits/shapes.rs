//! Kernels that can have any number of one thing.

use anyhow::Result;
use gpu_hl::Language;
use gpu_hl::ir::BinaryOp::{Add, Eq, Lt};
use gpu_hl::ir::{Array, Builder, Builtin, Scalar, Scope, Value};
use gpu_hl::prelude::*;

use self::Shape::{Ir, Rust, Text};
use crate::groups::ir::kit::Shorthand;

pub(super) const LANGUAGES: [Language; 3] = [Language::Cuda, Language::OpenCl, Language::Il];

pub(super) enum Shape {
    /// The middle of a snippet that changes the `int` `x`: what comes first, the repeated part, and
    /// what comes last. In the repeated part `$` is its number, from 1, and `@` the one before.
    Text([&'static str; 3]),
    /// It is given a buffer of `u32`, and the lane's index in its group.
    Ir(fn(&mut Builder, Array, Value, u32)),
    Rust,
}

/// A small snippet is compiled for several elements a lane, so each repeated part has at least six
/// operations.
pub(super) const SHAPES: &[(&str, Shape)] = &[
    ("statements", Text(["", "x = x * 3 + $;", ""])),
    ("terms", Text(["x = x", " + x / $ - x * $", ";"])),
    ("conditions", Text(["x = x", " && x != $ || x < -$", ";"])),
    (
        "choices",
        Text(["x = ", "x % 9 == $ ? x : x == -$ ? 2 : ", "0;"]),
    ),
    (
        "variables",
        Text([
            "long v0 = x;",
            "long v$ = v@; if (x > $) v$ ^= 1; x ^= v$;",
            "",
        ]),
    ),
    ("scopes", Text(["", "{ int y = x; y *= y; x += y; }", ""])),
    ("branches", Text(["", "if (x == $) x = x * x; else ", ";"])),
    ("returns", Text(["", "if (x + 1 == $) return; x ^= $;", ""])),
    (
        "cases",
        Text([
            "switch (x) {",
            "case $: x *= 3; case -$: x++; break;",
            "default: x--; }",
        ]),
    ),
    (
        "loops",
        Text(["", "for (int i = 0; i < (x & 1); i++) x += i;", ""]),
    ),
    (
        "variables of a loop",
        Text([
            "while (x > 9) {",
            "int v$ = x; if (v$ & 1) v$++; x = v$ / 2;",
            "}",
        ]),
    ),
    ("accesses", Text(["", "x += a[(x + $) % N];", ""])),
    (
        "helpers",
        Text([
            "",
            "int f$(int y) { if (y < $) return y; return y * y; } x = f$(x);",
            "",
        ]),
    ),
    (
        "macros",
        Text([
            "",
            "#define M$(y) (y * 3 + $)\n#if M$(0)\nx = M$(x);\n#endif\n",
            "",
        ]),
    ),
    ("subroutines", Ir(subroutines)),
    ("constant arrays", Ir(constant_arrays)),
    ("barriers", Ir(barriers)),
    ("broadcasts", Ir(broadcasts)),
    ("a window of variables", Ir(window)),
    ("unrolled Rust", Rust),
];

impl Shape {
    /// Builds it, prints it in every language, and compiles it for `device`.
    pub(super) fn compile(&self, device: &Device, size: u32) -> Result<()> {
        let kernel = match *self {
            Text([first, part, last]) => {
                let part = |n: u32| {
                    part.replace('$', &(n + 1).to_string())
                        .replace('@', &n.to_string())
                        + "\n"
                };
                let parts: String = (0..size).map(part).collect();
                let snippet = Snippet::unary(&format!(
                    "int x = a[idx];\n{first}\n{parts}{last}\nc[idx] = x;"
                ))?;
                for language in LANGUAGES {
                    snippet.source(language, &[DType::I64; 2], 1)?;
                }
                let stream = device.stream()?;
                let _: gpu_hl::Array<i64> = snippet.run(&stream, &stream.upload(&[0i64])?)?;
                return Ok(stream.wait()?);
            }
            Ir(build) => {
                let mut b = Builder::new("large");
                b.group_size([4, 1, 1]);
                let (y, lane) = (
                    b.buffer_mut("y", Scalar::U32),
                    b.builtin(Builtin::LocalIndex),
                );
                build(&mut b, y, lane, size);
                b.finish()?
            }
            Rust => unrolled::build(device.target(), size)?,
        };
        LANGUAGES
            .into_iter()
            .for_each(|language| drop(kernel.source(language)));
        Ok(device.compile(&kernel).map(drop)?)
    }
}

#[kernel]
fn unrolled(#[host] size: u32, y: &mut [u32]) {
    let mut x = y[global_id()];
    #[unroll]
    for n in 0..host!(size) {
        let mut pair = [x, n];
        if x > n && y[x as usize] != n {
            pair[0] = x * x;
        }
        x = pair[0] + pair[1];
    }
    y[global_id()] = x;
}

/// Each of them calls another.
fn subroutines(b: &mut Builder, y: Array, lane: Value, size: u32) {
    let result = (0..size).fold(lane, |x, n| {
        let (inner, params) = b.begin_subroutine("inner", &[Scalar::U32]);
        let sum = b.with(Add, params[0], n);
        b.end_subroutine(&[sum]);
        let (outer, params) = b.begin_subroutine("outer", &[Scalar::U32]);
        let results = b.call(inner, &params);
        b.end_subroutine(&results);
        b.call(outer, &[x])[0]
    });
    b.store(y, lane, result);
}

fn constant_arrays(b: &mut Builder, y: Array, lane: Value, size: u32) {
    let result = (0..size).fold(lane, |x, n| {
        let table = b.constant_array("table", Scalar::U32, &[n.into(), 7u32.into()]);
        b.load(table, x)
    });
    b.store(y, lane, result);
}

fn barriers(b: &mut Builder, y: Array, lane: Value, size: u32) {
    let (tile, limit) = (
        b.shared("tile", Scalar::U32, 4),
        b.param("limit", Scalar::U32),
    );
    for n in 0..size {
        let taken = b.with(Eq, limit, n);
        b.when(taken, |b| {
            b.store(tile, lane, limit);
            b.barrier(Scope::Group);
            let found = b.load(tile, limit);
            b.store(y, lane, found);
        });
    }
}

/// Each has a shared array of its own.
fn broadcasts(b: &mut Builder, y: Array, lane: Value, size: u32) {
    let tile = b.shared("tile", Scalar::U32, 4);
    b.store(tile, lane, lane);
    let result = (0..size * 3 / 4).fold(lane, |x, _| {
        let sum = b.add(x, lane);
        b.broadcast(sum)
    });
    let found = b.load(tile, result);
    b.store(y, lane, found);
}

/// What differs between lanes moves along one variable in each turn, by data and by control.
fn window(b: &mut Builder, y: Array, lane: Value, size: u32) {
    let (zero, turns) = (b.constant(0u32), b.param("turns", Scalar::U32));
    let vars: Vec<_> = (0..=size).map(|_| b.var("v", zero)).collect();
    b.begin_for(zero, turns);
    for (n, pair) in vars.windows(2).enumerate() {
        let next = b.read(pair[1]);
        if n % 2 == 0 {
            b.assign(pair[0], next);
        } else {
            let small = b.with(Lt, next, 3);
            b.when(small, |b| b.assign(pair[0], turns));
        }
    }
    b.assign(vars[size as usize], lane);
    b.barrier(Scope::Group);
    b.end();
    let first = b.read(vars[0]);
    b.store(y, lane, first);
}
