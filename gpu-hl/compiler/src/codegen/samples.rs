//! Kernels that between them reach every part of the printer, for tests of the text and of the
//! compilers.

use crate::ir::Scalar::{Bool, F32, F64, I8, I16, I32, I64, U8, U16, U32, U64};
use crate::ir::{
    Access, Array, AtomicOp, BinaryOp, Builder, Builtin, CacheHint, Kernel, MathFn, Ordering,
    Scalar, Scope, Shuffle, UnaryOp, Value, Vote,
};

const SCALARS: [Scalar; 11] = [Bool, I8, U8, I16, U16, I32, U32, I64, U64, F32, F64];

pub(crate) fn all() -> Vec<Kernel> {
    let named = [
        saxpy(),
        histogram(),
        reverse_bytes(),
        nested(300),
        endless(),
        large_shared(64 << 10),
    ];
    named
        .into_iter()
        .chain(SCALARS.map(every_operation))
        .collect()
}

fn build(name: &str, body: impl FnOnce(&mut Builder, Value)) -> Kernel {
    let mut b = Builder::new(name);
    let i = b.builtin(Builtin::GlobalId(0));
    b.name(i, "i");
    body(&mut b, i);
    b.finish().unwrap()
}

/// `y[i] += alpha * x[i]` where `i` is in range of `y`.
pub(crate) fn saxpy() -> Kernel {
    build("saxpy", |b, i| {
        let alpha = b.param("alpha", F32);
        let x = b.buffer("x", F32);
        let y = b.buffer_mut("y", F32);
        let len = b.length(y);
        let inside = b.lt(i, len);
        b.when(inside, |b| {
            let x = b.load(x, i);
            let old = b.load(y, i);
            let product = b.mul(alpha, x);
            let sum = b.add(old, product);
            b.store(y, i, sum);
        });
    })
}

/// Counts `I32` keys in 16 bins, with groups of 16 and a key for each lane.
pub(crate) fn histogram() -> Kernel {
    build("histogram", |b, i| {
        b.group_size([16, 1, 1]);
        let keys = b.buffer("keys", I32);
        let counts = b.buffer_mut("counts", U32);
        let bins = b.shared("bins", U32, 16);
        let key = b.load(keys, i);
        let one = b.constant(1u32);
        b.name(key, "key");
        b.atomic(AtomicOp::Add, bins, key, &[one], Ordering::Relaxed);
        b.barrier(Scope::Group);
        let lane = b.builtin(Builtin::LocalId(0));
        let count = b.load(bins, lane);
        b.atomic(AtomicOp::Add, counts, lane, &[count], Ordering::Relaxed);
    })
}

/// Reverses each row of 16 bytes.
pub(crate) fn reverse_bytes() -> Kernel {
    build("reverse bytes", |b, i| {
        let from = b.buffer("from", U8);
        let to = b.buffer_mut("to", U8);
        let mut row = b.load_many(Access::new(from, i, 16).hint(CacheHint::Streaming), 16);
        row.reverse();
        b.store_many(Access::new(to, i, 16), &row);
    })
}

/// Sets `x[i]` to the lesser of it and `depth`, by counting in that many nested branches, some in
/// loops of one turn.
pub(crate) fn nested(depth: u32) -> Kernel {
    build("nested", |b, i| {
        let x = b.buffer_mut("x", U32);
        let limit = b.load(x, i);
        let zero = b.constant(0u32);
        let one = b.constant(1u32);
        let count = b.var("count", zero);
        let mut open = Vec::new();
        for level in 0..depth {
            open.push(match level % 50 {
                0 => Some(b.begin_loop()),
                25 => Some(b.begin_for(zero, one).0),
                _ => None,
            });
            let seen = b.read(count);
            let more = b.lt(seen, limit);
            b.begin_if(more);
            let next = b.add(seen, one);
            b.assign(count, next);
        }
        for label in open.into_iter().rev() {
            b.end();
            if let Some(label) = label {
                b.break_from(label);
                b.end();
            }
        }
        let count = b.read(count);
        b.store(x, i, count);
    })
}

/// Never ends if its argument is odd.
pub(crate) fn endless() -> Kernel {
    build("endless", |b, _| {
        let start = b.param("start", U32);
        let n = b.var("n", start);
        let turns = b.begin_loop();
        let now = b.read(n);
        let done = b.with_int(BinaryOp::Eq, now, 0);
        b.when(done, |b| b.break_from(turns));
        let next = b.with_int(BinaryOp::Add, now, 2);
        b.assign(n, next);
        b.end();
    })
}

/// Writes 7 to a shared array of `bytes` at `x[i]`, and reads it back into `x[i]`.
pub(crate) fn large_shared(bytes: u32) -> Kernel {
    build("large shared", |b, i| {
        let x = b.buffer_mut("x", U32);
        let tile = b.shared("tile", U32, bytes / 4);
        let at = b.load(x, i);
        let seven = b.constant(7u32);
        b.store(tile, at, seven);
        b.barrier(Scope::Group);
        let found = b.load(tile, at);
        b.store(x, i, found);
    })
}

/// Stores results where no compiler can drop them.
struct Sink {
    out: Array,
    next: u32,
}

impl Sink {
    fn keep(&mut self, b: &mut Builder, value: Value) {
        let scalar = b.scalar(value);
        let bits = if scalar.is_float() {
            b.bit_cast(value, scalar.unsigned())
        } else {
            value
        };
        let bits = b.cast(bits, U64);
        let at = b.constant(self.next);
        b.store(self.out, at, bits);
        self.next += 1;
    }
}

fn every_operation(scalar: Scalar) -> Kernel {
    build(&format!("every {scalar}"), |b, i| {
        let [x, y] = ["x", "y"].map(|name| match scalar {
            Bool => {
                let number = b.param(name, I32);
                b.with_int(BinaryOp::Ne, number, 0)
            }
            _ => b.param(name, scalar),
        });
        let operands = [x, y, b.param("count", I32)];
        let sink = &mut Sink {
            out: b.buffer_mut("out", U64),
            next: 0,
        };
        arithmetic(b, sink, operands);
        collectives(b, sink, operands[0]);
        if scalar != Bool {
            accesses(b, sink, i, operands);
        }
    })
}

fn arithmetic(b: &mut Builder, sink: &mut Sink, [x, y, count]: [Value; 3]) {
    use {BinaryOp::*, UnaryOp::*};
    let scalar = b.scalar(x);
    let mut results = Vec::new();
    let bits = [
        Neg,
        Not,
        Abs,
        CountOnes,
        LeadingZeros,
        TrailingZeros,
        ReverseBits,
    ];
    let floats = [
        Sqrt,
        Floor,
        Ceil,
        Trunc,
        Round,
        RoundTiesEven,
        HalfToFloat,
        FloatToHalf,
        FloatToBfloat,
    ];
    results.extend(
        bits.into_iter()
            .chain(floats)
            .filter(|op| op.result(scalar).is_some())
            .map(|op| b.unary(op, x)),
    );
    let numeric = [
        Add, Sub, Mul, Div, Rem, RemEuclid, MulHigh, Min, Max, CopySign, Ldexp,
    ];
    for op in numeric
        .into_iter()
        .chain([And, Or, Xor, Shl, Shr, Eq, Ne, Lt, Le])
    {
        for y in [
            y,
            count,
            b.int(scalar, -3),
            b.int(scalar, 1 << (scalar.bits() - 1)),
        ] {
            if op.result(scalar, b.scalar(y)).is_some() {
                results.push(b.binary(op, x, y));
            }
        }
    }
    if scalar.is_float() {
        results.extend(
            MathFn::ALL
                .iter()
                .map(|&function| b.math(function, &[x, y, x][..function.arity()])),
        );
    }
    if scalar == F32 {
        results.extend(
            MathFn::ALL
                .iter()
                .map(|&function| b.fast(function, &[x, y, x][..function.arity()])),
        );
    }
    results.extend(SCALARS[1..].iter().map(|&to| b.cast(x, to)));
    results.into_iter().for_each(|result| sink.keep(b, result));
}

fn collectives(b: &mut Builder, sink: &mut Sink, x: Value) {
    let lane = b.builtin(Builtin::Lane);
    let odd = b.with_int(BinaryOp::Eq, lane, 1);
    let mut results = vec![b.broadcast(x)];
    results.extend(
        [Shuffle::Index, Shuffle::Up, Shuffle::Down, Shuffle::Xor]
            .map(|mode| b.shuffle(mode, x, lane)),
    );
    results.extend([Vote::Any, Vote::All, Vote::Ballot].map(|vote| b.vote(vote, odd)));
    results.extend(
        [
            Builtin::GlobalId(2),
            Builtin::GlobalSize(1),
            Builtin::SubgroupId,
        ]
        .map(|which| b.builtin(which)),
    );
    b.barrier(Scope::Subgroup);
    [Scope::Subgroup, Scope::Group, Scope::Device]
        .into_iter()
        .for_each(|scope| b.fence(scope));
    results.into_iter().for_each(|result| sink.keep(b, result));
}

fn accesses(b: &mut Builder, sink: &mut Sink, i: Value, [x, y, _]: [Value; 3]) {
    use AtomicOp::*;
    let scalar = b.scalar(x);
    let input = b.buffer("input", scalar);
    let global = b.buffer_mut("global", scalar);
    let shared = b.shared("shared", scalar, 64);
    let private = b.private("private", scalar, 32);
    let mut last = Vec::new();
    for (from, to) in [
        (input, private),
        (private, shared),
        (shared, global),
        (global, global),
    ] {
        for (hint, offset, count) in [
            (CacheHint::Normal, 1, 15),
            (CacheHint::Streaming, 0, 15),
            (CacheHint::Global, 1, 3),
        ] {
            last = b.load_many(Access::new(from, i, 16).offset(offset).hint(hint), count);
            last.reverse();
            b.store_many(Access::new(to, i, 16).offset(offset).hint(hint), &last);
        }
    }
    sink.keep(b, last[0]);
    let ops = [
        Load,
        Store,
        Exchange,
        CompareExchange,
        Add,
        Sub,
        Min,
        Max,
        And,
        Or,
        Xor,
    ];
    for op in ops.into_iter().filter(|op| op.takes(scalar)) {
        let ordered = if op == Store {
            Ordering::Release
        } else {
            Ordering::Acquire
        };
        for (array, ordering) in [
            (global, Ordering::Relaxed),
            (global, ordered),
            (shared, ordered),
        ] {
            let old = b.atomic(op, array, i, &[x, y][..op.arity()], ordering);
            sink.keep(b, old);
        }
    }
}
