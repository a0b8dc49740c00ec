//! Divergence, loops and ids.

use super::{HostOptions, check, kernel, outcome};
use crate::ir::{BinaryOp, Builder, Builtin, MAX_DEPTH, Scalar, Value, Var};

fn is_multiple(b: &mut Builder, x: Value, of: i128) -> Value {
    let rest = b.with_int(BinaryOp::Rem, x, of);
    b.with_int(BinaryOp::Eq, rest, 0)
}

fn update(b: &mut Builder, var: Var, op: BinaryOp, constant: i128) -> Value {
    let old = b.read(var);
    let new = b.with_int(op, old, constant);
    b.assign(var, new);
    new
}

#[test]
fn lanes_take_their_own_sides_and_meet_again() {
    let kernel = kernel(|b, out, i| {
        let x = b.var("x", i);
        let third = is_multiple(b, i, 3);
        b.begin_if(third);
        update(b, x, BinaryOp::Mul, 5);
        b.begin_else();
        let rare = is_multiple(b, i, 70);
        b.when(rare, |b| _ = update(b, x, BinaryOp::Add, 1000));
        update(b, x, BinaryOp::Xor, 1);
        b.end();
        let x = b.read(x);
        let sum = b.add(x, i);
        b.store(out, i, sum);
    });
    let expected = |i| {
        i + if i % 3 == 0 {
            i * 5
        } else {
            (i + if i % 70 == 0 { 1000 } else { 0 }) ^ 1
        }
    };
    for (groups, lanes) in [(1, 1), (3, 63), (41, 65), (2, 1024)] {
        check(HostOptions::default(), groups, lanes, &kernel, expected);
    }
}

#[test]
fn loops_break_continue_and_return() {
    let kernel = kernel(|b, out, i| {
        let whole = b.begin_block();
        let zero = b.constant(0u32);
        let sum = b.var("sum", zero);
        let round = b.var("round", zero);
        let outer = b.begin_loop();
        let body = b.begin_block();
        let n = update(b, round, BinaryOp::Add, 1);
        let rounds = b.with_int(BinaryOp::Rem, i, 13);
        let done = b.lt(rounds, n);
        b.when(done, |b| b.break_from(outer));
        let mixed = b.add(n, i);
        let skips = is_multiple(b, mixed, 4);
        b.when(skips, |b| b.break_from(body));
        let start = b.with_int(BinaryOp::And, i, 3);
        let (_, k) = b.begin_for(start, n);
        let before = b.read(sum);
        let after = b.add(before, k);
        b.assign(sum, after);
        let returns = b.with_int(BinaryOp::Eq, after, 31);
        b.when(returns, |b| b.break_from(whole));
        (0..3).for_each(|_| b.end());
        let sum = b.read(sum);
        b.store(out, i, sum);
        b.end();
    });
    let expected = |i| {
        let mut sum = 0;
        for k in (1..=i % 13)
            .filter(|n| (n + i) % 4 != 0)
            .flat_map(|n| i & 3..n)
        {
            sum += k;
            if sum == 31 {
                return i;
            }
        }
        sum
    };
    assert!((100..1500).any(|i| expected(i) == i));
    check(HostOptions::default(), 15, 100, &kernel, expected);
}

#[test]
fn the_deepest_kernel_runs() {
    let kernel = kernel(|b, out, i| {
        let x = b.load(out, i);
        for depth in 0..MAX_DEPTH as u32 {
            let depth = b.constant(depth);
            let deeper = b.ne(x, depth);
            b.begin_if(deeper);
        }
        let zero = b.constant(0u32);
        b.store(out, i, zero);
        (0..MAX_DEPTH).for_each(|_| b.end());
    });
    check(HostOptions::default(), 11, 100, &kernel, |i| {
        if i < MAX_DEPTH as u32 { i } else { 0 }
    });
}

#[test]
fn every_lane_knows_where_it_is() {
    let axes = [
        Builtin::GlobalId,
        Builtin::LocalId,
        Builtin::GroupId,
        Builtin::GlobalSize,
    ];
    let mut builtins: Vec<_> = axes
        .iter()
        .flat_map(|builtin| [0, 1, 2].map(builtin))
        .collect();
    builtins.extend([Builtin::LocalIndex, Builtin::SubgroupId, Builtin::Lane]);
    let kernel = kernel(|b, out, _| {
        let values: Vec<_> = builtins.iter().map(|&builtin| b.builtin(builtin)).collect();
        let values: Vec<_> = values
            .into_iter()
            .map(|value| b.cast(value, Scalar::U32))
            .collect();
        let row = [1, 0].into_iter().fold(values[2], |outer, axis| {
            let start = b.mul(outer, values[9 + axis]);
            b.add(start, values[axis])
        });
        b.store_many(crate::ir::Access::new(out, row, 15), &values);
    });
    for [grid, group] in [
        [[3, 2, 2], [5, 3, 2]],
        [[30, 2, 1], [40, 1, 1]],
        [[2, 1, 3], [1, 9, 1]],
        [[5, 1, 1], [1; 3]],
    ] {
        let size = [0, 1, 2].map(|axis| grid[axis] * group[axis]);
        let expected = (0..size.iter().product()).flat_map(|n: u32| {
            let global = [n % size[0], n / size[0] % size[1], n / size[0] / size[1]];
            let local = [0, 1, 2].map(|axis| global[axis] % group[axis]);
            let index = local[0] + group[0] * (local[1] + group[1] * local[2]);
            [
                global,
                local,
                [0, 1, 2].map(|axis| global[axis] / group[axis]),
                size,
                [index, index / 8, index % 8],
            ]
            .concat()
        });
        let expected: Vec<_> = expected.collect();
        let found = outcome(
            HostOptions::default().subgroup_width(8),
            &kernel,
            [grid, group],
            &vec![99; expected.len()],
        );
        assert_eq!(found, (expected, None));
    }
}
