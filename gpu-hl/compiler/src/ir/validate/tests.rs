//! What the validator refuses, and the nearest kernels that it accepts.

use crate::Error;
use crate::ir::{
    Access, Array, AtomicOp, BinaryOp, Builder, Builtin, Label, Layout, MAX_DEPTH,
    MAX_PRIVATE_BYTES, MathFn, Ordering, Scalar, Scope, Shuffle, UnaryOp, Value, Var, Vote,
};

/// Why the kernel is refused, if it is. `build` is given a `U32` and an `F32`, both the same in
/// every lane.
fn refusal(build: impl FnOnce(&mut Builder, Value, Value)) -> Option<String> {
    let mut b = Builder::new("subject");
    let n = b.param("n", Scalar::U32);
    let x = b.param("x", Scalar::F32);
    build(&mut b, n, x);
    match b.finish() {
        Ok(_) => None,
        Err(Error::InvalidKernel { kernel, reason }) if kernel == "subject" => Some(reason),
        Err(other) => panic!("{other:?}"),
    }
}

#[track_caller]
fn refused<R>(words: &str, build: impl FnOnce(&mut Builder, Value, Value) -> R) {
    let reason = refusal(|b, n, x| _ = build(b, n, x));
    assert!(
        reason.as_ref().is_some_and(|reason| reason.contains(words)),
        "{reason:?} lacks {words:?}"
    );
}

#[test]
fn declarations_have_limits() {
    refused("size [0, 1, 1]", |b, _, _| b.group_size([0, 1, 1]));
    refused("size [65536, 65536, 1]", |b, _, _| {
        b.group_size([1 << 16, 1 << 16, 1])
    });
    refused("`p` is a bool", |b, _, _| b.param("p", Scalar::Bool));
    refused("no range", |b, _, _| b.param_in("p", Scalar::U8, 0..=256));
    refused("no range", |b, _, _| b.param_in("p", Scalar::F32, 0..=1));
    refused("`a` holds bools", |b, _, _| b.buffer("a", Scalar::Bool));
    refused("an element of `a`", |b, _, _| {
        b.buffer("a", Layout::new(Scalar::U8, 0))
    });
    refused("`a` has no elements", |b, _, _| {
        b.shared("a", Scalar::U8, 0)
    });
    refused("private arrays take", |b, _, _| {
        [MAX_PRIVATE_BYTES as u32, 1].map(|len| b.private("a", Scalar::U8, len))
    });
    refused("earlier buffer", |b, _, _| {
        let [first, second] = ["a", "b"].map(|name| b.buffer(name, Scalar::U8));
        b.same_length(first, second);
    });
}

#[test]
fn types_must_match() {
    refused("Add does not take u32 and f32", |b, n, x| b.add(n, x));
    refused("And does not take f32", |b, _, x| b.and(x, x));
    refused("Sqrt does not take u32", |b, n, _| {
        b.unary(UnaryOp::Sqrt, n)
    });
    refused("Sin takes 1 floats", |b, n, _| b.math(MathFn::Sin, &[n]));
    refused("Pow takes 2 floats", |b, _, x| b.math(MathFn::Pow, &[x]));
    refused("bits of f32 do not make u64", |b, _, x| {
        b.bit_cast(x, Scalar::U64)
    });
    refused("axes are", |b, _, _| b.builtin(Builtin::LocalId(3)));
    refused("a condition must be bool", |b, n, _| b.when(n, |_| {}));
    refused("a predicate must be bool", |b, n, _| b.vote(Vote::Any, n));
    refused("lane must be u32", |b, n, x| b.shuffle(Shuffle::Up, n, x));
    refused("no barrier spans", |b, _, _| b.barrier(Scope::Device));
    refused("between u32 and f32", |b, n, x| {
        let condition = b.eq(n, n);
        b.select(condition, n, x)
    });
    refused("cannot count in f32", |b, _, x| {
        (b.begin_for(x, x), b.end())
    });
    refused("end of a loop", |b, n, x| (b.begin_for(n, x), b.end()));
    refused("line 7: the variable `v` must be u32", |b, n, x| {
        let var = b.var("v", n);
        b.at_line(7);
        b.assign(var, x);
    });
}

#[test]
fn accesses_must_fit_their_array() {
    let read_only = |b: &mut Builder| b.buffer("a", Scalar::F32);
    let writable = |b: &mut Builder| b.buffer_mut("a", Scalar::F32);
    let store = |words,
                 array: fn(&mut Builder) -> _,
                 stride,
                 offset,
                 pick: fn(Value, Value) -> [Value; 2]| {
        refused(words, |b, n, x| {
            let array = array(b);
            let [index, value] = pick(n, x);
            b.store_many(Access::new(array, index, stride).offset(offset), &[value]);
        });
    };
    store("`a` is read-only", read_only, 1, 0, |n, x| [n, x]);
    store("indexed by f32", writable, 1, 0, |_, x| [x, x]);
    store("must be f32, not u32", writable, 1, 0, |n, _| [n, n]);
    store("do not lie in a row", writable, 0, 0, |n, x| [n, x]);
    store("do not lie in a row", writable, 4, u32::MAX, |n, x| [n, x]);
    store("a row of `a` has more", writable, u32::MAX, 0, |n, x| {
        [n, x]
    });

    let load_as = |words, array: fn(&mut Builder) -> _, scalar| {
        refused(words, |b, n, _| {
            let array = array(b);
            b.load_many(Access::new(array, n, 1).scalar(scalar), 1)
        });
    };
    load_as(
        "`a` holds f32, and cannot be accessed as u64",
        writable,
        Scalar::U64,
    );
    load_as(
        "cannot be accessed as bool",
        |b| b.shared("a", Scalar::U8, 1),
        Scalar::Bool,
    );
    load_as(
        "cannot be accessed as u8",
        |b| b.private("a", Scalar::F32, 1),
        Scalar::U8,
    );

    let atomic = |words, array: fn(&mut Builder) -> _, op, operands, ordering| {
        refused(words, |b, n, x| {
            let array = array(b);
            b.atomic(op, array, n, &vec![x; operands], ordering)
        });
    };
    atomic("read-only", read_only, AtomicOp::Load, 0, Ordering::Relaxed);
    atomic(
        "has no atomics",
        |b| b.private("a", Scalar::F32, 1),
        AtomicOp::Add,
        1,
        Ordering::Relaxed,
    );
    atomic(
        "no atomic Load of u16",
        |b| b.shared("a", Scalar::U16, 1),
        AtomicOp::Load,
        0,
        Ordering::Relaxed,
    );
    atomic(
        "no atomic Max of f32",
        writable,
        AtomicOp::Max,
        1,
        Ordering::Relaxed,
    );
    atomic(
        "takes 2 operands",
        writable,
        AtomicOp::CompareExchange,
        1,
        Ordering::Relaxed,
    );
    atomic(
        "cannot be Release",
        writable,
        AtomicOp::Load,
        0,
        Ordering::Release,
    );
    atomic(
        "cannot be Acquire",
        writable,
        AtomicOp::Store,
        1,
        Ordering::Acquire,
    );
}

#[test]
fn nothing_outlives_its_block_or_comes_from_another_kernel() {
    type Made = (Value, Var, Array, Label);
    let make = |b: &mut Builder, n| -> Made {
        let (label, counter) = b.begin_for(n, n);
        let made = (
            counter,
            b.var("v", n),
            b.private("a", Scalar::U32, 1),
            label,
        );
        b.end();
        made
    };
    type Misuse = fn(&mut Builder, Value, Made);
    let misuses: [(&str, Misuse); 4] = [
        ("a value is used outside", |b, n, made| _ = b.add(n, made.0)),
        ("a variable is used outside", |b, _, made| {
            _ = b.read(made.1)
        }),
        ("an array is used outside", |b, n, made| {
            _ = b.load(made.2, n)
        }),
        ("a break is outside", |b, _, made| b.break_from(made.3)),
    ];
    let mut other = Builder::new("other");
    let start = (0..99u32).map(|n| other.constant(n)).collect::<Vec<_>>()[0];
    let foreign = make(&mut other, start);
    for (words, misuse) in misuses {
        refused(words, |b, n, _| misuse(b, n, foreign));
        refused(words, |b, n, _| {
            let made = make(b, n);
            misuse(b, n, made);
        });
    }
}

#[test]
fn blocks_must_pair_up_and_not_nest_too_deeply() {
    refused("never ended", |b, _, _| b.begin_loop());
    refused("no beginning", |b, _, _| b.end());
    refused("else has no if", |b, _, _| b.begin_else());
    for (depth, fits) in [
        (MAX_DEPTH, true),
        (MAX_DEPTH + 1, false),
        (100 * MAX_DEPTH, false),
    ] {
        let reason = refusal(|b, _, _| {
            (0..depth).for_each(|_| _ = b.begin_block());
            (0..depth).for_each(|_| b.end());
        });
        assert_eq!(reason.is_none(), fits, "{depth}: {reason:?}");
    }
}

/// The widest set of lanes that agree on a value.
#[derive(Clone, Copy, Debug, PartialEq, PartialOrd)]
enum Agree {
    Lane,
    Subgroup,
    Group,
}

type Origin = fn(&mut Builder, Value, Value) -> Value;

/// Ways to make a value from a uniform `n` and from the lane's number.
const SOURCES: &[(Agree, Origin)] = &[
    (Agree::Group, |_, n, _| n),
    (Agree::Group, |b, _, _| b.builtin(Builtin::GroupId(0))),
    (Agree::Group, |b, _, lane| b.broadcast(lane)),
    (Agree::Group, |b, n, _| {
        load(b, |b| b.buffer("a", Scalar::U32), n)
    }),
    (Agree::Subgroup, |b, _, _| b.builtin(Builtin::SubgroupId)),
    (Agree::Subgroup, |b, n, lane| {
        b.shuffle(Shuffle::Index, lane, n)
    }),
    (Agree::Subgroup, |b, n, lane| {
        let predicate = b.lt(lane, n);
        b.vote(Vote::Ballot, predicate)
    }),
    (Agree::Lane, |b, n, lane| b.add(n, lane)),
    (Agree::Lane, |b, n, lane| b.shuffle(Shuffle::Xor, lane, n)),
    (Agree::Lane, |b, _, lane| {
        b.shuffle(Shuffle::Index, lane, lane)
    }),
    (Agree::Lane, |b, _, lane| {
        load(b, |b| b.buffer("a", Scalar::U32), lane)
    }),
    (Agree::Lane, |b, n, _| {
        load(b, |b| b.buffer_mut("a", Scalar::U32), n)
    }),
    (Agree::Lane, |b, n, _| {
        load(b, |b| b.shared("a", Scalar::U32, 1), n)
    }),
    (Agree::Lane, |b, n, _| {
        let array = b.shared("a", Scalar::U32, 1);
        b.atomic(AtomicOp::Load, array, n, &[], Ordering::Acquire)
    }),
];

fn load(b: &mut Builder, array: fn(&mut Builder) -> Array, index: Value) -> Value {
    let array = array(b);
    b.load(array, index)
}

type Meet = fn(&mut Builder, Value);

/// What lanes do together, and who must agree on reaching it.
const MEETINGS: &[(Agree, Meet)] = &[
    (Agree::Group, |b, _| b.barrier(Scope::Group)),
    (Agree::Group, |b, n| _ = b.broadcast(n)),
    (Agree::Subgroup, |b, _| b.barrier(Scope::Subgroup)),
    (Agree::Subgroup, |b, n| _ = b.shuffle(Shuffle::Up, n, n)),
    (Agree::Subgroup, |b, n| {
        let predicate = b.eq(n, n);
        b.vote(Vote::All, predicate);
    }),
    (Agree::Lane, |b, _| b.fence(Scope::Device)),
];

type Place = fn(&mut Builder, Value, &dyn Fn(&mut Builder));

/// Places for a meeting, and whether reaching it there depends on the condition.
const PLACES: &[(&str, bool, Place)] = &[
    ("in an if", true, |b, condition, meet| {
        b.when(condition, meet)
    }),
    ("in an else", true, |b, condition, meet| {
        b.begin_if(condition);
        b.begin_else();
        meet(b);
        b.end();
    }),
    ("after a return", true, |b, condition, meet| {
        let all = b.begin_block();
        b.when(condition, |b| b.break_from(all));
        meet(b);
        b.end();
    }),
    ("before a loop's break", true, |b, condition, meet| {
        let repeat = b.begin_loop();
        meet(b);
        b.when(condition, |b| b.break_from(repeat));
        b.end();
    }),
    ("in a counted loop", true, |b, condition, meet| {
        let start = b.constant(0u32);
        let end = b.cast(condition, Scalar::U32);
        b.begin_for(start, end);
        meet(b);
        b.end();
    }),
    (
        "behind a variable that is set a round earlier",
        true,
        |b, condition, meet| {
            let [no, yes] = [false, true].map(|flag| b.constant(flag));
            let flag = b.var("flag", no);
            b.begin_loop();
            let set = b.read(flag);
            b.when(set, meet);
            b.when(condition, |b| b.assign(flag, yes));
            b.end();
        },
    ),
    (
        "after a loop that all have left",
        false,
        |b, condition, meet| {
            let repeat = b.begin_loop();
            b.when(condition, |b| b.break_from(repeat));
            b.end();
            meet(b);
        },
    ),
];

#[test]
fn lanes_must_agree_on_reaching_what_they_do_together() {
    for (s, &(agree, source)) in SOURCES.iter().enumerate() {
        for (m, &(needed, meet)) in MEETINGS.iter().enumerate() {
            for &(name, depends, place) in PLACES {
                let reason = refusal(|b, n, _| {
                    let lane = b.builtin(Builtin::Lane);
                    let value = source(b, n, lane);
                    let condition = b.with_int(BinaryOp::Lt, value, 5);
                    place(b, condition, &|b| meet(b, n));
                });
                assert_eq!(
                    reason.is_some(),
                    depends && agree < needed,
                    "source {s}, meeting {m}, {name}: {reason:?}"
                );
                assert!(reason.is_none_or(|reason| reason.contains("can differ within")));
            }
        }
    }
}

#[test]
fn constant_and_unusual_shared_arrays_have_limits() {
    let table = |b: &mut Builder, len| b.constant_array("t", Scalar::U8, &vec![0u8.into(); len]);
    refused("pass a buffer instead", |b, _, _| {
        [crate::ir::MAX_CONSTANT_BYTES, 1].map(|len| table(b, len))
    });
    refused("`t` has no elements", |b, _, _| table(b, 0));
    refused("do not make elements of u32", |b, _, _| {
        b.constant_array("t", Scalar::U32, &[1u8.into()])
    });
    refused("`t` is read-only", |b, n, _| {
        let table = table(b, 1);
        let zero = b.constant(0u8);
        b.store(table, n, zero);
    });
    refused("`b` is a second shared array", |b, _, _| {
        ["a", "b"].map(|name| b.shared_dynamic(name, Scalar::U8))
    });
    refused("`v` can only be a view", |b, _, _| {
        let dynamic = b.shared_dynamic("a", Scalar::U8);
        b.shared_view("v", dynamic, Scalar::U8)
    });
    refused("`v` has no elements", |b, _, _| {
        let short = b.shared("a", Scalar::U8, 3);
        b.shared_view("v", short, Scalar::U32)
    });
    refused("needs a fixed group size", |b, _, _| b.groups_per_unit(2));
    refused("not 3", |b, _, _| b.require_subgroup_width(3));
    refused("one more piece", |b, n, _| b.print(&[""], &[n]));
}

#[test]
fn a_subroutine_sees_only_its_own() {
    let inside = |words, build: fn(&mut Builder, Value, [Array; 2], Value)| {
        refused(words, |b, outer, _| {
            let arrays = [b.buffer("x", Scalar::U32), b.shared("tile", Scalar::U32, 1)];
            let (_, params) = b.begin_subroutine("f", &[Scalar::U32]);
            build(b, params[0], arrays, outer);
            b.end_subroutine(&[]);
        });
    };
    inside("`f` uses a value from outside", |b, n, _, outer| {
        _ = b.add(n, outer)
    });
    inside("`f` cannot use the buffer `x`", |b, _, [x, _], _| {
        _ = b.length(x)
    });
    inside(
        "`f` cannot use the shared array `tile`",
        |b, n, [_, tile], _| b.store(tile, n, n),
    );
    inside("`f` cannot use a barrier", |b, _, _, _| {
        b.barrier(Scope::Group)
    });
    inside("`f` cannot use a subgroup operation", |b, n, _, _| {
        _ = b.shuffle(Shuffle::Up, n, n)
    });
    inside("ends inside a block", |b, _, _, _| _ = b.begin_block());
    inside("no beginning in `f`", |b, _, _, _| b.end());
    refused("no recursion", |b, _, _| {
        let (f, _) = b.begin_subroutine("f", &[]);
        b.call(f, &[]);
        b.end_subroutine(&[]);
    });
    refused("`f` takes (u32), not (f32)", |b, _, x| {
        let (f, _) = b.begin_subroutine("f", &[Scalar::U32]);
        b.end_subroutine(&[]);
        b.call(f, &[x])
    });
}

#[test]
fn a_call_varies_as_much_as_the_ids_that_it_reads() {
    for (builtin, allowed) in [(Builtin::GroupId(0), true), (Builtin::LocalIndex, false)] {
        let reason = refusal(|b, _, _| {
            let (outer, _) = b.begin_subroutine("outer", &[]);
            let (inner, _) = b.begin_subroutine("inner", &[]);
            let id = b.builtin(builtin);
            b.end_subroutine(&[id]);
            let id = b.call(inner, &[]);
            b.end_subroutine(&id);
            let id = b.call(outer, &[])[0];
            let condition = b.cast(id, Scalar::Bool);
            b.when(condition, |b| b.barrier(Scope::Group));
        });
        assert_eq!(reason.is_none(), allowed, "{reason:?}");
    }
}
