//! Which checks lowering keeps, and which it removes. What the code then computes is tested on
//! devices.

use super::{Lowered, Variant};
use crate::ir::{
    Array, BinaryOp, Builder, Builtin, Expr, Scalar, Scope, Stmt, Target, UnaryOp, Value, Vote,
};

fn lower(variant: Variant, build: impl FnOnce(&mut Builder, Array, Value)) -> Lowered {
    let mut b = Builder::new("test");
    b.group_size([256, 1, 1]);
    let x = b.buffer_mut("x", Scalar::U32);
    let i = b.builtin(Builtin::GlobalId(0));
    build(&mut b, x, i);
    Lowered::new(&b.finish().unwrap(), &Target::NVIDIA, variant)
}

/// The number of guarded accesses, which must be the same with narrow and wide addresses.
fn guards(build: impl Fn(&mut Builder, Array, Value)) -> usize {
    let [narrow, wide] = [true, false].map(|narrow| {
        let lowered = lower(
            Variant {
                narrow,
                misaligned: 0,
            },
            &build,
        );
        Stmt::walk(&lowered.kernel.body)
            .filter_map(Stmt::access)
            .filter(|(access, _)| access.guard.is_some())
            .count()
    });
    assert_eq!(narrow, wide);
    narrow
}

fn touch(b: &mut Builder, array: Array, index: Value) {
    let one = b.constant(1u32);
    b.store(array, index, one);
}

fn when_inside(b: &mut Builder, x: Array, i: Value, then: impl FnOnce(&mut Builder)) {
    let len = b.length(x);
    let inside = b.lt(i, len);
    b.when(inside, then);
}

#[test]
fn a_comparison_with_the_length_removes_the_check_only_where_it_holds() {
    assert_eq!(guards(touch), 1);
    assert_eq!(
        guards(|b, x, i| when_inside(b, x, i, |b| touch(b, x, i))),
        0
    );
    let after = |b: &mut Builder, x, i| {
        when_inside(b, x, i, |b| touch(b, x, i));
        touch(b, x, i);
    };
    assert_eq!(guards(after), 1);
    let next = |b: &mut Builder, x, i| {
        let next = b.with_int(BinaryOp::Add, i, 1);
        when_inside(b, x, i, |b| touch(b, x, next));
    };
    assert_eq!(guards(next), 1);
}

#[test]
fn an_early_return_and_a_counted_loop_remove_checks() {
    let early = |b: &mut Builder, x, i| {
        let kernel = b.begin_block();
        let len = b.length(x);
        let outside = b.le(len, i);
        b.when(outside, |b| b.break_from(kernel));
        touch(b, x, i);
        b.end();
    };
    assert_eq!(guards(early), 0);
    let counted = |b: &mut Builder, x, i| {
        let len = b.length(x);
        let (_, k) = b.begin_for(i, len);
        touch(b, x, k);
        b.end();
    };
    assert_eq!(guards(counted), 0);
}

#[test]
fn a_loop_gets_a_copy_without_the_checks_that_can_be_made_before_it() {
    // Whether each store is guarded, for a loop that stores at what `index` makes of its counter.
    let stores = |index: fn(&mut Builder, Value, Value) -> Value| {
        let lowered = lower(
            Variant {
                narrow: true,
                misaligned: 0,
            },
            |b, x, i| {
                let start = b.constant(0u64);
                let end = b.param("end", Scalar::U64);
                let (_, k) = b.begin_for(start, end);
                let at = index(b, i, k);
                touch(b, x, at);
                b.end();
            },
        );
        let accesses = Stmt::walk(&lowered.kernel.body).filter_map(Stmt::access);
        let mut guarded = Vec::from_iter(accesses.map(|(access, _)| access.guard.is_some()));
        guarded.sort();
        guarded
    };
    assert_eq!(stores(|b, i, k| b.add(i, k)), [false, true]);
    assert_eq!(stores(|b, i, k| b.mul(i, k)), [false, true]);
    // A difference can wrap, so the counter's end does not bound it.
    assert_eq!(stores(|b, i, k| b.sub(i, k)), [true]);
}

#[test]
fn a_variable_that_a_loop_changes_is_checked() {
    let build = |b: &mut Builder, x, i| {
        when_inside(b, x, i, |b| {
            let cursor = b.var("cursor", i);
            b.begin_loop();
            let at = b.read(cursor);
            touch(b, x, at);
            let next = b.with_int(BinaryOp::Add, at, 1);
            b.assign(cursor, next);
            b.end();
        });
    };
    assert_eq!(guards(build), 1);
}

#[test]
fn a_shared_array_is_checked_unless_it_holds_every_lane() {
    for (len, expected) in [(256, 0), (255, 1)] {
        let build = |b: &mut Builder, _, _| {
            let tile = b.shared("tile", Scalar::U32, len);
            let lane = b.builtin(Builtin::LocalId(0));
            touch(b, tile, lane);
        };
        assert_eq!(guards(build), expected);
    }
}

#[test]
fn a_narrow_launch_computes_its_indices_in_32_bits() {
    let lowered = lower(Variant::COMMON, |b, x, i| {
        let half = b.with_int(BinaryOp::Div, i, 3);
        let next = b.with_int(BinaryOp::Add, half, 1);
        when_inside(b, x, next, |b| touch(b, x, next));
    });
    let kernel = &lowered.kernel;
    let lets: Vec<_> = Stmt::walk(&kernel.body)
        .filter(|stmt| matches!(stmt, Stmt::Let(_, Expr::Binary(..))))
        .collect();
    assert_eq!(lets.len(), 3);
    assert!(
        Stmt::walk(&kernel.body)
            .flat_map(Stmt::results)
            .all(|&value| kernel.scalar(value).size() <= 4)
    );
}

/// Builds `for (var = start; var < end; var = next(var)) body(var)`.
fn stepping(
    b: &mut Builder,
    [start, end]: [Value; 2],
    next: (BinaryOp, i128),
    body: impl FnOnce(&mut Builder, Value),
) {
    let var = b.var("var", start);
    let turns = b.begin_loop();
    let now = b.read(var);
    let done = b.le(end, now);
    b.when(done, |b| b.break_from(turns));
    body(b, now);
    let next = b.with_int(next.0, now, next.1);
    b.assign(var, next);
    b.end();
}

#[test]
fn variables_have_ranges_after_branches_and_in_loops() {
    for (limit, expected) in [(9, 0), (10, 1)] {
        let clamped = |b: &mut Builder, _, i| {
            let tile = b.shared("tile", Scalar::U32, 10);
            let at = b.var("at", i);
            let limit = b.int(Scalar::U64, limit);
            let beyond = b.lt(limit, i);
            b.when(beyond, |b| b.assign(at, limit));
            let at = b.read(at);
            touch(b, tile, at);
        };
        assert_eq!(guards(clamped), expected);
    }
    for (op, expected) in [(BinaryOp::Shr, 0), (BinaryOp::Shl, 1)] {
        let halving = |b: &mut Builder, _, _| {
            let tile = b.shared("tile", Scalar::U32, 129);
            let bounds = [128u64, 999].map(|n| b.constant(n));
            stepping(b, bounds, (op, 1), |b, stride| touch(b, tile, stride));
        };
        assert_eq!(guards(halving), expected);
    }
}

#[test]
fn a_strided_loop_and_a_ballot_are_computed_in_32_bits() {
    let kernel = lower(Variant::COMMON, |b, x, i| {
        let odd = b.cast(i, Scalar::Bool);
        let ballot = b.vote(Vote::Ballot, odd);
        let count = b.unary(UnaryOp::TrailingZeros, ballot);
        let len = b.length(x);
        stepping(b, [i, len], (BinaryOp::Add, 1000), |b, at| {
            b.store(x, at, count)
        });
    })
    .kernel;
    assert_eq!(kernel.sites.len(), 0);
    let mut operands = kernel
        .statements()
        .filter(|stmt| !matches!(stmt, Stmt::Let(_, Expr::Cast(_))))
        .flat_map(Stmt::operands);
    assert!(operands.all(|value| kernel.scalar(value).size() <= 4));
}

/// Whether a tile is cleared that `write` fills in a loop, given the lane's id, and that is then
/// read anywhere.
fn is_cleared(len: u32, write: impl FnOnce(&mut Builder, Array, Value)) -> bool {
    let lowered = lower(Variant::COMMON, |b, x, i| {
        let tile = b.shared("tile", Scalar::U32, len);
        let zero = b.constant(0u64);
        let tiles = b.length(x);
        b.begin_for(zero, tiles);
        let lane = b.builtin(Builtin::LocalId(0));
        write(b, tile, lane);
        let at = b.load(x, i);
        let found = b.load(tile, at);
        b.store(x, i, found);
        b.end();
    });
    lowered
        .kernel
        .body
        .iter()
        .any(|stmt| matches!(stmt, Stmt::Barrier(_)))
}

#[test]
fn a_shared_array_is_cleared_unless_it_is_written_first() {
    let each = |b: &mut Builder, tile, lane| {
        touch(b, tile, lane);
        b.barrier(Scope::Group);
    };
    assert_eq!(
        [
            is_cleared(256, each),
            is_cleared(257, each),
            is_cleared(256, touch)
        ],
        [false, true, true]
    );
    for both_sides in [true, false] {
        let guarded = |b: &mut Builder, tile, lane| {
            let group = b.builtin(Builtin::GroupId(0));
            let inside = b.lt(lane, group);
            b.begin_if(inside);
            touch(b, tile, lane);
            b.begin_else();
            both_sides.then(|| touch(b, tile, lane));
            b.end();
            b.barrier(Scope::Group);
        };
        assert_eq!(is_cleared(256, guarded), !both_sides);
    }
    for (step, cleared) in [(256, false), (257, true)] {
        let strided = |b: &mut Builder, tile, lane| {
            let end = b.constant(1000u32);
            stepping(b, [lane, end], (BinaryOp::Add, step), |b, at| {
                touch(b, tile, at)
            });
            b.barrier(Scope::Group);
        };
        assert_eq!(is_cleared(1000, strided), cleared);
    }
}
