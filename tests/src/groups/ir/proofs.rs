//! Random kernels against what lowering proves of them: the ranges of variables, and that shared
//! memory is written.
//!
//! Lowering is the same for every device, so these run on the host, where a kernel costs next to
//! nothing.

use anyhow::{Result, ensure};
use gpu_hl::ir::BinaryOp::{self, Add, And, Eq, Le, Lt, Max, Min, Mul, Ne, Or, Rem, Shr, Sub, Xor};
use gpu_hl::ir::{
    Access, Array, Builder, Builtin, Constant, Kernel, Label, Scalar, Scope, Value, Var,
};
use gpu_hl::prelude::*;
use gpu_hl::{Error, HostOptions, Language};

use super::kit::{Shorthand, scramble};
use crate::harness::Context;

struct Dice(u64);

impl Dice {
    fn below(&mut self, sides: usize) -> usize {
        self.0 = scramble(self.0);
        (self.0 % sides as u64) as usize
    }

    fn pick<T: Copy>(&mut self, items: &[T]) -> T {
        items[self.below(items.len())]
    }
}

/// Builds the same random program with its constants in plain sight, or hidden so that nothing can
/// be proved.
struct Variables {
    dice: Dice,
    b: Builder,
    /// A zero that lowering knows nothing of.
    hidden: Option<Value>,
    vars: Vec<Var>,
    labels: Vec<Label>,
}

impl Variables {
    const LANES: usize = 16;
    const TYPES: [Scalar; 4] = [Scalar::U64, Scalar::I64, Scalar::I32, Scalar::U8];

    fn kernel(seed: u64, hide: bool) -> Result<Kernel> {
        let mut b = Builder::new("variables");
        b.group_size([Self::LANES as u32, 1, 1]);
        let (zero, out, i) = (
            b.param("zero", Scalar::U64),
            b.buffer_mut("out", Scalar::U64),
            b.builtin(Builtin::LocalId(0)),
        );
        let mut this = Self {
            dice: Dice(seed),
            b,
            hidden: hide.then_some(zero),
            vars: Vec::new(),
            labels: Vec::new(),
        };
        let scalar = this.dice.pick(&Self::TYPES);
        for n in 0..3 {
            let start = if n == 0 {
                this.b.cast(i, scalar)
            } else {
                this.constant(scalar)
            };
            let start = this.hide(start);
            this.vars.push(this.b.var("v", start));
        }
        this.statements(3);
        let Self { mut b, vars, .. } = this;
        let results: Vec<_> = vars
            .iter()
            .map(|&var| b.read(var))
            .collect::<Vec<_>>()
            .into_iter()
            .map(|x| b.cast(x, Scalar::U64))
            .collect();
        b.store_many(Access::new(out, i, 3), &results);
        Ok(b.finish()?)
    }

    fn hide(&mut self, value: Value) -> Value {
        let Some(zero) = self.hidden else {
            return value;
        };
        let zero = self.b.cast(zero, self.b.scalar(value));
        self.b.binary(Xor, value, zero)
    }

    fn constant(&mut self, scalar: Scalar) -> Value {
        let constant = self.dice.pick(&[
            0,
            0,
            1,
            1,
            2,
            3,
            7,
            8,
            15,
            200,
            -1,
            -5,
            (1 << 31) - 1,
            (1 << 32) - 1,
        ]);
        self.b.constant(Constant::from_int(scalar, constant))
    }

    fn apply(&mut self, ops: &[BinaryOp]) -> Value {
        let [x, y] = [(); 2].map(|()| self.b.read(self.dice.pick(&self.vars)));
        let y = if self.dice.below(3) == 0 {
            y
        } else {
            self.constant(self.b.scalar(x))
        };
        let [x, y] = if self.dice.below(4) == 0 {
            [y, x]
        } else {
            [x, y]
        }
        .map(|value| self.hide(value));
        self.b.binary(self.dice.pick(ops), x, y)
    }

    fn statements(&mut self, depth: u32) {
        for _ in 0..=self.dice.below(3) {
            match if depth == 0 {
                self.dice.below(4)
            } else {
                self.dice.below(9)
            } {
                0..3 => {
                    let value = self.apply(&[Add, Add, Sub, Mul, Shr, And, Or, Min, Max]);
                    self.b.assign(self.dice.pick(&self.vars), value);
                }
                3 if self.labels.is_empty() => {}
                3 => {
                    let (condition, label) =
                        (self.apply(&[Lt, Le, Eq, Ne]), self.dice.pick(&self.labels));
                    self.b.begin_if(condition);
                    self.statements(0);
                    self.b.break_from(label);
                    self.b.end();
                }
                4 | 5 => {
                    let condition = self.apply(&[Lt, Le, Eq, Ne]);
                    self.b.begin_if(condition);
                    self.statements(depth - 1);
                    self.b.begin_else();
                    if self.dice.below(2) == 0 {
                        self.statements(depth - 1);
                    }
                    self.b.end();
                }
                kind => {
                    let [start, end] = [0, self.dice.below(5) as u32].map(|n| self.b.constant(n));
                    let label = if kind == 6 {
                        self.b.begin_block()
                    } else {
                        self.b.begin_for(start, end).0
                    };
                    self.labels.push(label);
                    self.statements(depth - 1);
                    self.labels.pop();
                    self.b.end();
                }
            }
        }
    }
}

pub(super) fn ranges_of_variables_hold(context: &Context) -> Result<()> {
    let stream = context.device.stream()?;
    let mut out = stream.zeros::<u64>(3 * Variables::LANES)?;
    for seed in 0..if context.full { 30_000 } else { 1500 } {
        let [plain, hidden] = [false, true].map(|hide| -> Result<_> {
            context
                .device
                .compile(&Variables::kernel(seed, hide)?)?
                .launch(&stream, LaunchConfig::grid(1), (0u64, &mut out))?;
            Ok(stream.download(&out)?)
        });
        let (plain, hidden) = (plain?, hidden?);
        ensure!(
            plain == hidden,
            "seed {seed} gives {plain:?}, not {hidden:?}:\n{}",
            Variables::kernel(seed, false)?.source(Language::Cuda)
        );
    }
    Ok(())
}

/// Builds a random program that writes ones to a shared array, and gathers the bits of all that it
/// reads there.
struct Sharing {
    dice: Dice,
    b: Builder,
    arrays: [Array; 2],
    /// Some are known for each lane, and some are not.
    numbers: Vec<Value>,
    uniform: Value,
    cursor: Var,
    seen: Var,
    labels: Vec<Label>,
}

impl Sharing {
    const LANES: u32 = 8;

    fn kernel(seed: u64) -> gpu_hl::Result<Kernel> {
        let (mut dice, mut b) = (Dice(seed), Builder::new("sharing"));
        b.group_size(dice.pick(&[[Self::LANES, 1, 1], [4, 2, 1]]));
        let (uniform, out) = (
            b.param("uniform", Scalar::U32),
            b.buffer_mut("out", Scalar::U32),
        );
        let words = b.shared("words", Scalar::U32, dice.pick(&[2, 4, 8, 8, 9]));
        let arrays = [words, b.shared_view("shorts", words, Scalar::U16)];
        let (i, zero) = (b.builtin(Builtin::LocalIndex), b.constant(0u32));
        let mut numbers = [Builtin::LocalId(0), Builtin::Lane, Builtin::SubgroupId]
            .map(|id| b.builtin(id))
            .to_vec();
        numbers.extend([i, i, i, uniform, b.binary(Xor, i, uniform)]);
        let (cursor, seen) = (b.var("cursor", i), b.var("seen", zero));
        let mut this = Self {
            dice,
            b,
            arrays,
            numbers,
            uniform,
            cursor,
            seen,
            labels: Vec::new(),
        };
        (0..3).for_each(|_| this.statements(2, false));
        this.b.barrier(
            this.dice
                .pick(&[Scope::Group, Scope::Group, Scope::Subgroup]),
        );
        this.statements(1, true);
        let (mut b, seen) = (this.b, this.seen);
        let seen = b.read(seen);
        b.store(out, i, seen);
        b.finish()
    }

    fn number(&mut self) -> Value {
        let x = if self.dice.below(6) == 0 {
            self.b.read(self.cursor)
        } else {
            self.dice.pick(&self.numbers)
        };
        match self.dice.pick(&[Add, Xor, Mul, Rem, Or, Or, Or]) {
            Or => x,
            op => self.b.with(op, x, self.dice.pick(&[1, 2, 4])),
        }
    }

    fn condition(&mut self) -> Value {
        let number = if self.dice.below(2) == 0 {
            self.uniform
        } else {
            self.number()
        };
        self.b.with(
            self.dice.pick(&[Lt, Ne]),
            number,
            self.dice.pick(&[1, 2, 4]),
        )
    }

    fn statements(&mut self, depth: u32, reads: bool) {
        for _ in 0..=self.dice.below(2) {
            let (array, stride) = (
                self.arrays[usize::from(self.dice.below(4) == 0)],
                self.dice.pick(&[1, 1, 2]),
            );
            let (count, index) = (self.dice.pick(&[1, stride]), self.number());
            let access = Access::new(array, index, stride).offset(stride - count);
            match self.dice.below(if depth == 0 { 8 } else { 13 }) {
                kind @ 0..5 if reads || kind == 0 && self.dice.below(4) == 0 => {
                    for value in self.b.load_many(access, count) {
                        let (old, value) =
                            (self.b.read(self.seen), self.b.cast(value, Scalar::U32));
                        let new = self.b.or(old, value);
                        self.b.assign(self.seen, new);
                    }
                }
                0..5 => {
                    let one = self.b.int(
                        if array == self.arrays[0] {
                            Scalar::U32
                        } else {
                            Scalar::U16
                        },
                        1,
                    );
                    self.b.store_many(access, &vec![one; count as usize]);
                }
                5 => self.b.assign(self.cursor, index),
                6 => self
                    .b
                    .barrier(self.dice.pick(&[Scope::Group, Scope::Subgroup])),
                7 if self.labels.is_empty() => {}
                7 => {
                    let (condition, label) = (self.condition(), self.dice.pick(&self.labels));
                    self.b.when(condition, |b| b.break_from(label));
                }
                8 | 9 => {
                    let condition = self.condition();
                    self.b.begin_if(condition);
                    self.statements(depth - 1, reads);
                    self.b.begin_else();
                    self.statements(depth - 1, reads);
                    self.b.end();
                }
                kind => {
                    let (start, fixed) = (
                        self.b.constant(0u32),
                        self.b.constant(self.dice.pick(&[1u32, 2, 8])),
                    );
                    let end = self.dice.pick(&[fixed, fixed, self.uniform, index]);
                    let end = self.b.with(Min, end, 8);
                    let (label, counter) = if kind == 10 {
                        (self.b.begin_block(), start)
                    } else {
                        self.b.begin_for(start, end)
                    };
                    self.labels.push(label);
                    self.numbers.extend([counter; 3]);
                    self.statements(depth - 1, reads);
                    self.numbers.truncate(self.numbers.len() - 3);
                    self.labels.pop();
                    self.b.end();
                }
            }
        }
    }
}

/// The host fills with junk what other devices would leave uncleared, and runs subgroups in a
/// shuffled order.
pub(super) fn nothing_uncleared_is_read(context: &Context) -> Result<()> {
    let device = Device::host(HostOptions::default().subgroup_width(2).interleave(5))?;
    let (stream, mut uncleared) = (device.stream()?, 0);
    let mut out = stream.zeros::<u32>(Sharing::LANES as usize)?;
    for seed in 0..if context.full { 48_000 } else { 2400 } {
        // A barrier may have fallen under a condition that varies.
        let Ok(kernel) = Sharing::kernel(seed) else {
            continue;
        };
        let (program, source) = (device.compile(&kernel)?, kernel.source(Language::OpenCl));
        uncleared += usize::from(
            source.contains("seen") && !source.contains("] = 0u;") && !source.contains("(0u, 0u"),
        );
        for uniform in [0u32, 1, 2, 5] {
            program.launch(&stream, LaunchConfig::grid(1), (uniform, &mut out))?;
            // Many indices are out of range.
            ensure!(matches!(stream.wait(), Ok(()) | Err(Error::Fault(_))));
            let seen = stream.download_ignoring_faults(&out)?;
            ensure!(
                seen.iter().all(|bits| bits & !0x1_0001 == 0),
                "seed {seed} with {uniform} saw {seen:x?}:\n{source}"
            );
        }
    }
    ensure!(uncleared > 200, "only {uncleared} kernels were proved");
    Ok(())
}
