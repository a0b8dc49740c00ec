//! All that a kernel's code depends on. Programs with equal specs share a kernel, whatever their
//! sizes.

use std::ops::RangeInclusive;

use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::program::Axis;
use super::schedule::{Cuts, Fit, Hardware, Schedule, Strip};
use super::{Divisor, Expr, ExprId, Index, Product, Program, Store};
use crate::fourier::Arrangement;
use crate::ir::{Constant, Scalar};

/// The greatest stride or divisor that is part of a kernel, as the 3 of x, y and z is.
pub(super) const MAX_FIXED: i64 = 4;

/// The greatest index that 32 bits hold, with room for a lane to step past the end of its row.
pub(super) const MAX_NARROW: i128 = i32::MAX as i128 - (1 << 26);

/// An extent, a stride or an offset.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) enum Number {
    Fixed(i64),
    Parameter {
        /// Its position among the numbers. A divisor is followed by its multiplier and its shift.
        slot: usize,
        /// Whether it is a multiple of the schedule's `vector`.
        is_aligned: bool,
        is_negative: bool,
    },
}

#[derive(Clone, Debug, Hash)]
pub(super) struct Spec {
    pub program: Program<Number>,
    pub schedule: Schedule,
    /// The signed type of all indices.
    pub word: Scalar,
    /// What each number that is a parameter is called.
    pub numbers: Vec<&'static str>,
    /// The slots of those whose range is part of the kernel, with that.
    pub ranges: Vec<(usize, RangeInclusive<i128>)>,
    /// For each buffer, whether no wide access can straddle its end.
    pub ends_on_vector: Vec<bool>,
    /// For each store, whether its address is always within its buffer.
    pub stores_inside: Vec<bool>,
    /// How many *blocks* lie along each of the parallel axes but the last. A block is a patch if
    /// there are patches, and otherwise a tile. On a processor, blocks and chunks are lines, and
    /// the first axis does not count.
    pub blocks_along: SmallVec<[Number; 4]>,
    /// How many chunks lie along each of the reduced axes but the last.
    pub chunks_along: SmallVec<[Number; 4]>,
    /// The number of all blocks.
    pub blocks: Number,
    /// The number of chunks in a row.
    pub chunks: Number,
    /// The groups that cover the parallel axes once.
    pub groups: Number,
    pub splits: Number,
    /// On a processor, those of the parallel axes and those of the reduced ones, if they are cut.
    pub strips: [Option<Strip<Number>>; 2],
}

/// A spec, and what a launch passes to it.
pub(super) struct Instance {
    pub spec: Spec,
    pub numbers: Vec<Constant>,
    pub groups: usize,
    pub splits: usize,
}

/// What a number is for. Equal numbers share a parameter only if they are for the same thing, since
/// a kernel that relied on a coincidence would serve no other shape.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Role {
    Extent(usize),
    Period(usize),
    /// Along an axis, if its term is a coordinate.
    Stride(Option<usize>),
    Offset,
    Limit,
    Divisor,
    /// Shared with nothing.
    Count(usize),
}

struct Numbers {
    word: Scalar,
    vector: i64,
    tells_aligned_offsets: bool,
    /// Strides that are part of the kernel anyway, as the lengths of a processor's transforms. They
    /// spare it a gather.
    line_lens: SmallVec<[i64; 2]>,
    known: FxHashMap<(Role, i64), Number>,
    /// The length of a line whose items a lane holds, written out.
    unrolled_len: Option<i64>,
    ranges: Vec<(usize, RangeInclusive<i128>)>,
    names: Vec<&'static str>,
    values: Vec<Constant>,
}

impl Instance {
    pub(super) fn new(program: &Program, hardware: Hardware<'_>) -> Self {
        let (schedule, Cuts { splits, strips }) = Schedule::choose(program, hardware);
        let word = word_for(program);
        let mut numbers = Numbers {
            word,
            vector: schedule.vector as i64,
            tells_aligned_offsets: tells_aligned_offsets(program, schedule.vector),
            line_lens: match schedule.lines {
                Some(Arrangement::Panel(_)) => {
                    let along_lines = program.axes.iter().filter(|axis| axis.is_reduced);
                    along_lines.map(|axis| axis.extent).collect()
                }
                _ => SmallVec::new(),
            },
            known: FxHashMap::default(),
            unrolled_len: matches!(schedule.lines, Some(Arrangement::Bundles(_)))
                .then(|| program.axes[0].extent),
            ranges: Vec::new(),
            names: Vec::new(),
            values: Vec::new(),
        };

        let tiles_along =
            |&axis: &usize| schedule.tiles[axis].count(program.axes[axis].extent as usize);
        let [mut blocks_along, chunks_along] =
            [&schedule.parallel, &schedule.reduced].map(|axes| {
                let counted = axes.iter().skip(usize::from(strips.is_some()));
                counted.map(tiles_along).collect::<SmallVec<[usize; 4]>>()
            });
        if let Some(width) = schedule.patch_width {
            blocks_along[0] = blocks_along[0].div_ceil(width);
            blocks_along[1] = blocks_along[1].div_ceil(schedule.teams() / width);
        }
        let blocks: usize = blocks_along.iter().product();
        let groups = match (strips, schedule.patch_width) {
            (Some([strip, _]), _) => strip.across * blocks.div_ceil(strip.height),
            (_, Some(_)) => blocks.div_ceil(schedule.repeats),
            _ => (blocks + leftover_points(program, &schedule))
                .div_ceil(schedule.teams() * schedule.repeats),
        };

        let groups = groups * product_tiles(program);

        // Only a program that reads beside its own elements has accesses that could straddle an
        // end.
        let reads_beside = program.exprs.iter().any(|(expr, _)| match expr {
            Expr::Coordinate { shift, .. } => *shift != 0,
            Expr::Load {
                address, may_miss, ..
            } => {
                *may_miss
                    || address
                        .terms
                        .iter()
                        .any(|&(_, stride)| stride != 1 && stride.abs() <= MAX_FIXED)
            }
            Expr::Fixed(_) => true,
            _ => false,
        });
        let ends_on_vector = |len: usize| reads_beside && len.is_multiple_of(schedule.vector);
        let is_inside =
            |store: &Store| program.is_within(&store.address, program.buffers[store.buffer].len);
        let spec = Spec {
            program: numbers.program(program, &schedule),
            word,
            ends_on_vector: program
                .buffers
                .iter()
                .map(|buffer| ends_on_vector(buffer.len))
                .collect(),
            stores_inside: program.stores.iter().map(is_inside).collect(),
            blocks_along: numbers.digits(&blocks_along),
            chunks_along: numbers.digits(&chunks_along),
            blocks: numbers.count_if(!blocks_along.is_empty(), blocks, "blocks"),
            chunks: numbers.count_if(
                !chunks_along.is_empty(),
                chunks_along.iter().product(),
                "chunks",
            ),
            groups: match splits {
                1 => Number::Fixed(1),
                _ if schedule.parallel.is_empty() => Number::Fixed(1),
                _ => numbers.divisor_of(Role::Count(numbers.values.len()), groups as i64),
            },
            splits: numbers.count_if(splits > 1, splits, "splits"),
            strips: strips.map_or([None; 2], |[strip, row_strip]| {
                [
                    (!schedule.parallel.is_empty()).then(|| numbers.strip(strip, &blocks_along)),
                    (splits > 1).then(|| numbers.strip(row_strip, &chunks_along)),
                ]
            }),
            numbers: numbers.names,
            ranges: numbers.ranges,
            schedule,
        };
        Self {
            spec,
            numbers: numbers.values,
            groups,
            splits,
        }
    }
}

/// The tiles of each matrix of a program's product, or else 1.
fn product_tiles(program: &Program) -> usize {
    program
        .product()
        .map_or(1, |(_, Product { tiling, .. }, _)| {
            let [rows, columns] = [0, 1].map(|axis| program.axes[axis].extent as usize);
            rows.div_ceil(tiling.rows) * columns.div_ceil(tiling.columns)
        })
}

/// The points after the last whole tile of a line, which take a lane each.
fn leftover_points(program: &Program, schedule: &Schedule) -> usize {
    match schedule.parallel.first() {
        Some(&axis) if schedule.tiles[axis].fit == Fit::Leftover => {
            program.axes[axis].extent as usize % schedule.tiles[axis].items
        }
        _ => 0,
    }
}

/// Whether the kernel is told which of its offsets are aligned. With many, each mix of aligned ones and
/// others would be a kernel of its own.
fn tells_aligned_offsets(program: &Program, vector: usize) -> bool {
    const FEW: usize = 3;

    let offsets = || {
        program
            .indices()
            .map(|index| index.offset)
            .filter(|&offset| offset != 0)
    };
    offsets().count() <= FEW || offsets().all(|offset| offset % vector as i64 == 0)
}

/// 32 bits if no index, no part of one and no count of points needs more.
fn word_for(program: &Program) -> Scalar {
    let reach = |index: &Index| {
        let terms = index.terms.iter().map(|&(term, coefficient)| {
            let (low, high) = program.term_range(term);
            low.abs().max(high.abs()).max(1) * i128::from(coefficient).abs()
        });
        terms.sum::<i128>() + i128::from(index.offset).abs()
    };
    let limit = |(expr, _): &(Expr, _)| match *expr {
        Expr::Quotient(_, end)
        | Expr::Remainder(_, end)
        | Expr::Clamp(_, end)
        | Expr::Inside(_, end) => end,
        Expr::Subscript { extent, .. } => extent,
        _ => 0,
    };
    let points = |is_reduced: bool| {
        let axes = program
            .axes
            .iter()
            .filter(|axis| axis.is_reduced == is_reduced);
        axes.map(|axis| i128::from(axis.extent)).product::<i128>()
    };
    let lens = program.buffers.iter().map(|buffer| buffer.len as i128);
    let mut sizes = (program.indices().map(reach))
        .chain(program.exprs.iter().map(limit).map(i128::from))
        .chain(lens)
        .chain([points(false), points(true)]);
    if sizes.all(|size| size <= MAX_NARROW) {
        Scalar::I32
    } else {
        Scalar::I64
    }
}

impl Numbers {
    fn program(&mut self, program: &Program, schedule: &Schedule) -> Program<Number> {
        let axes = program.axes.iter().enumerate().map(|(axis, info)| Axis {
            extent: match schedule.tiles[axis].fit {
                Fit::Whole => Number::Fixed(info.extent),
                _ => self.parameter(Role::Extent(axis), info.extent, "extent"),
            },
            is_reduced: info.is_reduced,
        });
        let axes = axes.collect();
        let exprs = program
            .exprs
            .iter()
            .map(|(expr, dtype)| (self.expr(program, expr), *dtype))
            .collect();
        let stores = program.stores.iter().map(|store| Store {
            buffer: store.buffer,
            address: self.index(program, &store.address),
            value: store.value,
            condition: store.condition,
            combine: store.combine,
        });
        Program {
            axes,
            exprs,
            stores: stores.collect(),
            buffers: program.buffers.clone(),
            scalars: program.scalars.clone(),
            callees: program.callees.clone(),
            effects: program.effects.clone(),
            transfer: program.transfer,
            fast_math: program.fast_math,
        }
    }

    fn expr(&mut self, program: &Program, expr: &Expr) -> Expr<Number> {
        let mut index = |index| self.index(program, index);
        match *expr {
            Expr::Coordinate {
                axis,
                shift,
                period,
            } => Expr::Coordinate {
                axis,
                shift,
                period: period.map(|period| self.parameter(Role::Period(axis), period, "period")),
            },
            Expr::Fixed(value) => Expr::Fixed(value),
            Expr::Quotient(ref dividend, divisor) => {
                Expr::Quotient(index(dividend), self.divisor(divisor))
            }
            Expr::Remainder(ref dividend, divisor) => {
                Expr::Remainder(index(dividend), self.divisor(divisor))
            }
            Expr::Clamp(ref inner, end) => Expr::Clamp(index(inner), self.limit(end)),
            Expr::Inside(ref inner, end) => Expr::Inside(index(inner), self.limit(end)),
            Expr::Subscript {
                value,
                extent,
                guard,
                place,
            } => Expr::Subscript {
                value,
                extent: self.limit(extent),
                guard,
                place,
            },
            Expr::Position(ref inner) => Expr::Position(index(inner)),
            Expr::Scalar(scalar) => Expr::Scalar(scalar),
            Expr::Load {
                buffer,
                ref address,
                may_miss,
            } => Expr::Load {
                buffer,
                address: index(address),
                may_miss,
            },
            Expr::Apply {
                function,
                ref operands,
                guard,
                place,
            } => Expr::Apply {
                function,
                operands: operands.clone(),
                guard,
                place,
            },
            Expr::Call {
                callee,
                ref operands,
                guard,
            } => Expr::Call {
                callee,
                operands: operands.clone(),
                guard,
            },
            Expr::Returned {
                call,
                first,
                choices,
                ref choice,
            } => Expr::Returned {
                call,
                first,
                choices,
                choice: index(choice),
            },
            Expr::Fold {
                reducer,
                ref operands,
                guard,
                place,
            } => Expr::Fold {
                reducer,
                operands: operands.clone(),
                guard,
                place,
            },
            Expr::Reduce {
                reducer,
                ref operands,
                place,
            } => Expr::Reduce {
                reducer,
                operands: operands.clone(),
                place,
            },
            Expr::Product {
                product,
                ref operands,
            } => Expr::Product {
                product,
                operands: operands.clone(),
            },
            Expr::Transform {
                transform,
                ref operands,
            } => Expr::Transform {
                transform,
                operands: operands.clone(),
            },
        }
    }

    fn index(&mut self, program: &Program, index: &Index) -> Index<Number> {
        let term = |&(term, coefficient): &(ExprId, i64)| {
            let axis = match *program.expr(term) {
                Expr::Coordinate { axis, .. } => Some(axis),
                _ => None,
            };
            let coefficient =
                if coefficient.abs() <= MAX_FIXED || self.line_lens.contains(&coefficient) {
                    Number::Fixed(coefficient)
                } else {
                    self.parameter(Role::Stride(axis), coefficient, "stride")
                };
            (term, coefficient)
        };
        Index {
            terms: index.terms.iter().map(term).collect(),
            offset: match index.offset {
                0 => Number::Fixed(0),
                offset => self.parameter(Role::Offset, offset, "offset"),
            },
        }
    }

    fn limit(&mut self, end: i64) -> Number {
        let slot = self.values.len();
        let number = self.parameter(Role::Limit, end, "end");
        // Knowing in which quarter of a line its padding starts, the compiler leaves out the work on
        // most of that.
        if let Some(len) = self
            .unrolled_len
            .filter(|&len| end <= len && self.values.len() > slot)
        {
            let quarter = i128::from(len + 3) / 4;
            let before = (i128::from(end) - 1).div_euclid(quarter) * quarter;
            self.ranges.push((slot, before + 1..=before + quarter));
        }
        number
    }

    fn divisor(&mut self, divisor: i64) -> Number {
        if divisor <= MAX_FIXED {
            return Number::Fixed(divisor);
        }
        self.divisor_of(Role::Divisor, divisor)
    }

    fn divisor_of(&mut self, role: Role, divisor: i64) -> Number {
        let next_slot = self.values.len();
        let number = self.parameter(role, divisor, "divisor");
        if self.values.len() > next_slot {
            let Divisor { multiplier, shift } = Divisor::new(divisor as u64, self.word.bits());
            self.push(multiplier as i64, "multiplier");
            self.push(shift.into(), "shift");
        }
        number
    }

    /// The radices of a number with these digits. Nothing is divided by the last.
    fn digits(&mut self, counts: &[usize]) -> SmallVec<[Number; 4]> {
        let mut radices = SmallVec::new();
        for &count in &counts[..counts.len().saturating_sub(1)] {
            radices.push(self.divisor_of(Role::Count(self.values.len()), count as i64));
        }
        radices
    }

    /// `lines_along` has the counts of tiles along all axes but the first.
    fn strip(&mut self, strip: Strip, lines_along: &[usize]) -> Strip<Number> {
        let has_lines = !lines_along.is_empty();
        Strip {
            width: self.count_if(true, strip.width, "width"),
            height: self.count_if(has_lines, strip.height, "height"),
            across: match has_lines {
                true => self.divisor_of(Role::Count(self.values.len()), strip.across as i64),
                false => Number::Fixed(1),
            },
        }
    }

    /// A count that is 1 unless it `varies`.
    fn count_if(&mut self, varies: bool, count: usize, name: &'static str) -> Number {
        if !varies {
            return Number::Fixed(1);
        }
        self.parameter(Role::Count(self.values.len()), count as i64, name)
    }

    fn parameter(&mut self, role: Role, value: i64, name: &'static str) -> Number {
        if let Some(&number) = self.known.get(&(role, value)) {
            return number;
        }
        let is_address = matches!(role, Role::Stride(_) | Role::Offset | Role::Period(_));
        let number = Number::Parameter {
            slot: self.values.len(),
            is_aligned: is_address
                && value % self.vector == 0
                && (role != Role::Offset || self.tells_aligned_offsets),
            is_negative: value < 0,
        };
        self.push(value, name);
        self.known.insert((role, value), number);
        number
    }

    fn push(&mut self, value: i64, name: &'static str) {
        self.names.push(name);
        self.values
            .push(Constant::from_int(self.word, value.into()));
    }
}
