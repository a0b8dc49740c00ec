//! Generated shapes, orders and element types under a few ways of indexing.

use anyhow::{Context as _, Result, ensure};
use gpu_hl::prelude::*;
use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::{select, subsequence};

use super::trial;
use super::value::{Type, Value};
use crate::harness::Context;

const MAX_ELEMENTS: usize = 3000;

#[derive(Clone, Debug)]
struct Run {
    order: Order,
    a: Operand,
    b: Operand,
    output: Type,
    /// Each has an output of its own.
    patterns: Vec<Pattern>,
}

#[derive(Clone, Debug)]
struct Operand {
    ty: Type,
    shape: Vec<usize>,
    order: Order,
}

#[derive(Clone, Copy, Debug)]
enum Pattern {
    Own,
    Gather {
        step: usize,
    },
    /// Writes two elements in three.
    Scatter {
        by: usize,
    },
    Roll {
        axis: usize,
        by: i64,
    },
    Mirror {
        axis: usize,
    },
}

pub(super) fn broadcasting(context: &Context) -> Result<()> {
    let (stream, mut runner, runs) = (context.device.stream()?, trial::runner()?, runs());
    for _ in 0..trial::kernels(context, 24) {
        let run = trial::generate(&mut runner, &runs)?;
        trial::shrinking(&mut runner, run, |run| {
            run.agrees(&stream).with_context(|| format!("{run:?}"))
        })?;
    }
    Ok(())
}

fn runs() -> impl Strategy<Value = Run> {
    let (order, ty) = (
        select(&[Order::RowMajor, Order::ColumnMajor][..]),
        select(&Type::ALL[..9]),
    );
    let extent = prop_oneof![40 => 1..6usize, 20 => select(&[7, 8, 16, 17, 32][..]), 1 => Just(0)];
    // From the fastest: the extent, and whether each operand has it or 1.
    let axis = (extent, [prop::bool::weighted(0.7); 2]);
    let axes = prop_oneof![4 => vec(axis.clone(), 0..4), 1 => vec(axis, 4..=8)];
    let operand = (
        ty.clone(),
        order.clone(),
        prop_oneof![3 => Just(0), 1 => 0..3usize],
    );
    let patterns =
        (0..7usize, 0..20usize, 0..4usize, -20..20i64).prop_flat_map(|(step, shift, axis, by)| {
            use Pattern::{Gather, Mirror, Own, Roll, Scatter};
            let all = vec![
                Own,
                Gather { step },
                Scatter { by: shift },
                Roll { axis, by },
                Mirror { axis },
            ];
            prop_oneof![1 => Just(vec![Own]), 3 => subsequence(all, 1..4)]
        });
    (order, axes, [operand.clone(), operand], ty, patterns).prop_map(
        |(order, mut axes, operands, output, patterns)| {
            let mut room = MAX_ELEMENTS;
            for (extent, _) in &mut axes {
                *extent = room.min(*extent);
                room /= (*extent).max(1);
            }
            let [a, b] = [0, 1].map(|k| {
                let (ty, stored, dropped) = operands[k];
                let kept = axes.iter().take(axes.len().saturating_sub(dropped));
                let shape = kept
                    .map(|&(extent, has)| if has[k] { extent } else { 1 })
                    .collect();
                Operand {
                    ty,
                    shape: fastest_first(shape, order),
                    order: stored,
                }
            });
            Run {
                order,
                a,
                b,
                output,
                patterns,
            }
        },
    )
}

/// It is its own inverse.
fn fastest_first(mut axes: Vec<usize>, order: Order) -> Vec<usize> {
    if order == Order::RowMajor {
        axes.reverse();
    }
    axes
}

fn coordinates(mut index: usize, shape: &[usize], order: Order) -> Vec<usize> {
    let mut next = |extent: usize| {
        let coordinate = index % extent;
        index /= extent;
        coordinate
    };
    fastest_first(
        fastest_first(shape.into(), order)
            .into_iter()
            .map(&mut next)
            .collect(),
        order,
    )
}

/// Along an axis of extent 1, every coordinate means 0.
fn position(coordinates: &[usize], shape: &[usize], order: Order) -> usize {
    let axes = fastest_first(coordinates.into(), order)
        .into_iter()
        .zip(fastest_first(shape.into(), order));
    axes.rev().fold(0, |position, (coordinate, extent)| {
        position * extent + coordinate % extent
    })
}

impl Operand {
    /// The element stored at `position`. Near ones differ in every type.
    fn stored(&self, position: usize) -> Value {
        Value::integer(self.ty, (position * 37 % 251 + 1) as i128)
    }

    fn upload(&self, stream: &Stream) -> Result<gpu_hl::AnyArray> {
        let values: Vec<_> = (0..self.shape.iter().product())
            .map(|position| self.stored(position))
            .collect();
        trial::upload(stream, self.ty, &values, &self.shape, self.order)
    }
}

impl Pattern {
    fn text(self, c: &str) -> String {
        let moved = |axis, to: &str| {
            format!(
                "CoordsNDFromIdx(idx, sSize) pos.s[{axis}] = {to}; long j; IdxNDFromCoords(pos, sSize, j)"
            )
        };
        match self {
            Self::Own => format!("{c}[idx] = a[idx] * 3 - b[idx];"),
            Self::Gather { step } => {
                format!("{c}[idx] = a[idx * {step} % N] * 3 - b[N - 1 - idx];")
            }
            Self::Scatter { by } => {
                format!("if (idx % 3) {c}[(idx + {by}) % N] = a[idx] * 3 - b[idx];")
            }
            Self::Roll { axis, by } => {
                format!(
                    "{} {c}[idx] = a[j] * 3 - b[idx];",
                    moved(axis, &format!("pos[{axis}] + {by}"))
                )
            }
            Self::Mirror { axis } => {
                let moved = moved(axis, &format!("sSize.s[{axis}] - 1 - pos.s[{axis}]"));
                format!("{moved} {c}[j] = a[idx] * 3 - b[idx];")
            }
        }
    }

    /// The indices that element `idx` uses for `c`, `a` and `b`, if any.
    fn indices(self, idx: usize, shape: &[usize], order: Order) -> Option<[usize; 3]> {
        let count: usize = shape.iter().product();
        let moved = |axis: usize, to: &dyn Fn(i64) -> i64| {
            let mut pos = coordinates(idx, shape, order);
            if let Some(coordinate) = pos.get_mut(axis) {
                *coordinate = to(*coordinate as i64).rem_euclid(shape[axis] as i64) as usize;
            }
            position(&pos, shape, order)
        };
        match self {
            Self::Own => Some([idx; 3]),
            Self::Gather { step } => Some([idx, idx * step % count, count - 1 - idx]),
            Self::Scatter { by } => {
                (!idx.is_multiple_of(3)).then_some([(idx + by) % count, idx, idx])
            }
            Self::Roll { axis, by } => Some([idx, moved(axis, &|coordinate| coordinate + by), idx]),
            Self::Mirror { axis } => Some([moved(axis, &|coordinate| -1 - coordinate), idx, idx]),
        }
    }
}

impl Run {
    fn shape(&self) -> Vec<usize> {
        let [a, b] =
            [&self.a, &self.b].map(|operand| fastest_first(operand.shape.clone(), self.order));
        let extent = |axis| {
            [a.get(axis), b.get(axis)]
                .into_iter()
                .flatten()
                .copied()
                .find(|&n| n != 1)
                .unwrap_or(1)
        };
        fastest_first((0..a.len().max(b.len())).map(extent).collect(), self.order)
    }

    /// An element of the broadcast operand.
    fn read(&self, operand: &Operand, index: usize, shape: &[usize]) -> Value {
        let mut pos = fastest_first(coordinates(index, shape, self.order), self.order);
        pos.truncate(operand.shape.len());
        operand.stored(position(
            &fastest_first(pos, self.order),
            &operand.shape,
            operand.order,
        ))
    }

    fn wanted(&self, pattern: Pattern, shape: &[usize]) -> Vec<Value> {
        let mut c = vec![Value::integer(self.output, 0); shape.iter().product()];
        for [to, i, j] in (0..c.len()).filter_map(|idx| pattern.indices(idx, shape, self.order)) {
            let tripled = self
                .read(&self.a, i, shape)
                .binary("*", Value::integer(Type::I32, 3));
            let result =
                tripled.and_then(|tripled| tripled.binary("-", self.read(&self.b, j, shape)));
            c[to] = result.expect("nothing is divided").to(self.output);
        }
        c
    }

    fn agrees(&self, stream: &Stream) -> Result<()> {
        let outputs = || {
            self.patterns
                .iter()
                .enumerate()
                .map(|(k, &pattern)| (format!("c{k}"), pattern))
        };
        let text: String = outputs()
            .map(|(name, pattern)| format!("{{ {} }}\n", pattern.text(&name)))
            .collect();
        let builder = Snippet::builder(&text)
            .order(self.order)
            .input("a")
            .input("b");
        let snippet = outputs()
            .fold(builder, |builder, (name, _)| builder.output(&name))
            .build()?;
        let (a, b, shape) = (self.a.upload(stream)?, self.b.upload(stream)?, self.shape());
        let call = snippet.call().with("a", &a).with("b", &b);
        let mut made = outputs()
            .fold(call, |call, (name, _)| {
                call.dtype(&name, trial::dtype(self.output))
            })
            .run(stream)?;
        for (name, pattern) in outputs() {
            let c = made.take_any(&name)?;
            ensure!(
                c.shape() == shape && c.order() == self.order,
                "{pattern:?} gave {c:?}, not the shape {shape:?}"
            );
            stream.wait()?;
            let got = trial::download(stream, self.output, &c)?;
            for (index, (got, wanted)) in got
                .into_iter()
                .zip(self.wanted(pattern, &shape))
                .enumerate()
            {
                ensure!(
                    got.is(wanted),
                    "{pattern:?} gave {got:?} at {index}, not {wanted:?}"
                );
            }
        }
        Ok(())
    }
}
