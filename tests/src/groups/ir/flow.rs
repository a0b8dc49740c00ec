//! Generated control flow around barriers does what it does in the host's interpreter.

use anyhow::{Context as _, Result, ensure};
use gpu_hl::ir::BinaryOp::{Add, And, Eq, Lt, Mul, Shr, Xor};
use gpu_hl::ir::{Array, Builder, Builtin, Kernel, Label, Scalar, Scope, Value, Var};
use gpu_hl::prelude::*;
use gpu_hl::{Error, HostOptions, Language};

use super::kit::{Shorthand, same, scramble};
use crate::harness::{Context, seed};

const GROUP: u32 = 8;
const GROUPS: u32 = 8;
const LANES: u32 = GROUP * GROUPS;
const STATEMENTS: u32 = 24;

pub(super) fn generated(context: &Context) -> Result<()> {
    let (host, first) = (
        Device::host(HostOptions::default().interpret())?,
        seed()? << 32,
    );
    // PoCL 3.1 gets kernels 12 and 13 wrong if they jump over their barriers.
    let numbers = if context.full { 0..200 } else { 12..15 };
    numbers.map(|number| first + number).try_for_each(|number| {
        let kernel = Writer::kernel(number)?;
        same(
            &outcomes(&context.device, &kernel)?,
            &outcomes(&host, &kernel)?,
        )
        .with_context(|| format!("in kernel {number}:\n{}", kernel.source(Language::OpenCl)))
    })
}

/// For each of some launches, whether it had a fault, and then its results with what lies beyond
/// them.
fn outcomes(device: &Device, kernel: &Kernel) -> Result<Vec<u32>> {
    let (program, stream) = (device.compile(kernel)?, device.stream()?);
    let mut outcomes = Vec::new();
    for way in 0..8 {
        let mut results = stream.zeros::<u32>(LANES as usize)?;
        let args = (
            way,
            LANES - 3 - 5 * way,
            results.slice_mut(..(LANES - way % 2 * 13) as usize)?,
        );
        program.launch(&stream, LaunchConfig::grid(GROUPS as usize), args)?;
        let ended = stream.wait();
        outcomes.push(ended.is_err().into());
        ensure!(matches!(ended, Ok(()) | Err(Error::Fault(_))), "{ended:?}");
        outcomes.extend(stream.download_ignoring_faults(&results)?);
    }
    Ok(outcomes)
}

/// A block or loop that is being written.
struct Open {
    label: Label,
    /// Whether it is a loop that lanes must leave together.
    in_step: bool,
    /// Whether only some lanes may have left it.
    thinned: bool,
}

struct Writer {
    b: Builder,
    state: u64,
    /// How many more statements it may write.
    budget: u32,
    open: Vec<Open>,
    /// Conditions that come up again and again, so that a compiler can thread jumps: for a group,
    /// and for a lane.
    inside: [Value; 2],
    lane: Value,
    id: Value,
    /// A hash of the way that the lane has come.
    trail: Var,
    tile: Array,
    results: Array,
}

impl Writer {
    fn kernel(number: u64) -> gpu_hl::Result<Kernel> {
        let mut b = Builder::new("flow");
        b.group_size([GROUP, 1, 1]);
        let (way, len) = (b.param("way", Scalar::U32), b.param("len", Scalar::U32));
        let (results, tile) = (
            b.buffer_mut("results", Scalar::U32),
            b.shared("tile", Scalar::U32, GROUP),
        );
        let [group, lane, id] = [
            Builtin::GroupId(0),
            Builtin::LocalId(0),
            Builtin::GlobalId(0),
        ]
        .map(|builtin| {
            let value = b.builtin(builtin);
            b.cast(value, Scalar::U32)
        });
        let start = b.with(Mul, group, GROUP);
        let (inside, key, trail) = (
            [b.lt(start, len), b.lt(id, len)],
            b.add(start, way),
            b.var("trail", id),
        );
        let (state, open) = (scramble(number), Vec::new());
        let mut writer = Self {
            b,
            state,
            budget: STATEMENTS,
            open,
            inside,
            lane,
            id,
            trail,
            tile,
            results,
        };
        let label = writer.b.begin_block();
        writer.labelled(label, false, key, true);
        if writer.below(2) == 0 {
            writer.record();
        }
        writer.b.finish()
    }

    fn below(&mut self, limit: usize) -> usize {
        self.state = scramble(self.state);
        self.state as usize % limit
    }

    /// A number below 4 that follows from `key`, and unless it is `uniform` from the lane.
    fn pick(&mut self, key: Value, uniform: bool) -> Value {
        let key = if uniform {
            key
        } else {
            self.b.add(key, self.lane)
        };
        let factor = self.below(1 << 31) as u32 * 2 + 1;
        let mixed = self.b.with(Mul, key, factor);
        self.b.with(Shr, mixed, 30)
    }

    fn condition(&mut self, key: Value, uniform: bool) -> Value {
        match self.below(6) {
            0 => self.inside[usize::from(!uniform)],
            1 if !uniform => self.b.with(Eq, self.lane, 0),
            n => {
                let picked = self.pick(key, uniform);
                self.b.with(Lt, picked, 1 + n as u32 % 3)
            }
        }
    }

    fn mark(&mut self, value: Value) {
        let (old, salt) = (self.b.read(self.trail), self.below(1000) as u32);
        let spread = self.b.with(Mul, old, 31);
        let mixed = self.b.binary(Xor, spread, value);
        let new = self.b.with(Add, mixed, salt);
        self.b.assign(self.trail, new);
    }

    /// Adds the trail to the lane's result, which may be out of range.
    fn record(&mut self) {
        let old = self.b.load(self.results, self.id);
        self.mark(old);
        let trail = self.b.read(self.trail);
        self.b.store(self.results, self.id, trail);
    }

    fn labelled(&mut self, label: Label, in_step: bool, key: Value, together: bool) {
        self.open.push(Open {
            label,
            in_step,
            thinned: false,
        });
        self.block(key, together);
        self.open.pop();
        self.b.end();
    }

    /// `key` is the same in the whole group. With `together`, so are the conditions around the
    /// block.
    fn block(&mut self, key: Value, together: bool) {
        let is_outermost = self.budget == STATEMENTS;
        for _ in 0..if is_outermost { 6 } else { 1 + self.below(3) } {
            let Some(left) = self.budget.checked_sub(1) else {
                break;
            };
            self.budget = left;
            self.statement(key, together && self.is_whole());
        }
        if self.below(2) == 0 {
            self.record();
        }
    }

    fn statement(&mut self, key: Value, together: bool) {
        let uniform = self.below(3) > 0;
        let stays_together = together && uniform;
        match self.below(12) {
            0..=2 if together => self.b.barrier(Scope::Group),
            3 if together => {
                let (trail, next) = (self.b.read(self.trail), self.b.with(Add, self.lane, 1));
                self.b.store(self.tile, self.lane, trail);
                self.b.barrier(Scope::Group);
                let next = self.b.with(And, next, GROUP - 1);
                let seen = self.b.load(self.tile, next);
                self.b.barrier(Scope::Group);
                self.mark(seen);
            }
            4..=6 => {
                let condition = self.condition(key, uniform);
                self.b.begin_if(condition);
                self.block(key, stays_together);
                if self.below(3) == 0 {
                    self.b.begin_else();
                    self.block(key, stays_together);
                }
                self.b.end();
            }
            7 | 8 => self.exit(key, uniform, stays_together),
            9 => {
                let label = self.b.begin_block();
                self.labelled(label, false, key, together);
            }
            10 | 11 => self.repeat(key, uniform, stays_together),
            _ => self.record(),
        }
    }

    fn exit(&mut self, key: Value, uniform: bool, together: bool) {
        let condition = self.condition(key, uniform);
        self.b.begin_if(condition);
        if self.below(3) == 0 {
            self.block(key, together);
        }
        let together = together && self.is_whole();
        let reach = self
            .open
            .iter()
            .rev()
            .take_while(|open| together || !open.in_step)
            .count();
        if reach > 0 {
            let target = self.open.len() - 1 - self.below(reach);
            self.b.break_from(self.open[target].label);
            self.open[target].thinned |= !together;
        }
        self.b.end();
    }

    fn is_whole(&self) -> bool {
        !self.open.iter().any(|open| open.thinned)
    }

    fn repeat(&mut self, key: Value, uniform: bool, together: bool) {
        let zero = self.b.constant(0u32);
        let turns = if self.below(4) == 0 {
            self.b.constant(3u32)
        } else {
            self.pick(key, uniform)
        };
        let (label, turn) = if self.below(3) > 0 {
            self.b.begin_for(zero, turns)
        } else {
            let (count, label) = (self.b.var("count", zero), self.b.begin_loop());
            let turn = self.b.read(count);
            let (done, next) = (self.b.binary(Eq, turn, turns), self.b.with(Add, turn, 1));
            self.b.when(done, |b| b.break_from(label));
            self.b.assign(count, next);
            (label, turn)
        };
        self.mark(turn);
        let key = if together { self.b.add(key, turn) } else { key };
        self.labelled(label, together, key, together);
    }
}
