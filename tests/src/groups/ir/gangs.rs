//! Generated kernels give, bit for bit, what the host's interpreter gives.
//!
//! They are made to trouble a compiler that runs adjacent lanes in vectors. Their indices are
//! ramps that wrap, cross a divisor or leave their array, and their lanes part and meet again in
//! branches and loops. No lane writes what another reads, so there is one right result.

use anyhow::{Context as _, Result, ensure};
use gpu_hl::ir::BinaryOp::{self, *};
use gpu_hl::ir::{
    Access, Array, AtomicOp, Builder, Builtin, Kernel, Label, MathFn, Ordering, Scalar, Scope,
    Shuffle, UnaryOp, Value, Var,
};
use gpu_hl::prelude::*;
use gpu_hl::{Backend, Error, Feature, HostOptions, Language};

use super::kit::{Shorthand, same, scramble};
use crate::harness::{Context, seed, skip};

const LANES: u32 = 384;
/// The shapes of groups. Their rows take gangs of each width.
const GROUPS: [[u32; 2]; 6] = [[64, 1], [16, 2], [8, 4], [4, 8], [2, 16], [32, 1]];
const INPUT_WORDS: usize = 600;
const INDEX_TYPES: [Scalar; 4] = [Scalar::U32, Scalar::I32, Scalar::U64, Scalar::I64];
const OTHER_TYPES: [Scalar; 6] = [
    Scalar::U8,
    Scalar::I8,
    Scalar::U16,
    Scalar::I16,
    Scalar::F32,
    Scalar::F64,
];
/// Added to a lane's id, each makes some type wrap within the launch, or does no harm.
const OFFSETS: [i64; 8] = [
    0,
    3,
    100,
    -7,
    -200,
    (1 << 31) - 21,
    (1 << 32) - 45,
    i64::MAX - 70,
];

pub(super) fn agree_with_the_interpreter(context: &Context) -> Result<()> {
    let device = &context.device;
    if !device.supports(Feature::F64) || !device.info().exact_floats {
        return Err(skip("the device has no f64, or no exact f32"));
    }
    if context.selector.host_options().is_some() {
        return Err(skip("the device is the interpreter"));
    }

    let is_host = device.info().backend == Backend::Host;
    let interpreter = Device::host(HostOptions::default().interpret())?;
    let count = if is_host { 150 } else { 4 } * if context.full { 20 } else { 1 };
    let first = seed()? << 32;
    (first..first + count).try_for_each(|number| {
        let (kernel, groups) = Writer::kernel(number, is_host)?;
        same(
            &outcomes(device, &kernel, &groups)?,
            &outcomes(&interpreter, &kernel, &groups)?,
        )
        .with_context(|| format!("in kernel {number}:\n{}", kernel.source(Language::OpenCl)))
    })
}

/// For each of some launches, whether it had a fault, and then all that it wrote.
fn outcomes(device: &Device, kernel: &Kernel, groups: &[[u32; 2]]) -> Result<Vec<u64>> {
    let program = device.compile(kernel)?;
    let stream = device.stream()?;
    let input = stream.upload_iter((0..INPUT_WORDS).map(|n| scramble(n as u64)))?;
    let mut outcomes = Vec::new();
    for (n, offset) in OFFSETS.into_iter().enumerate() {
        let [x, y] = groups[n % groups.len()].map(|lanes| lanes as usize);
        let config = LaunchConfig::grid(LANES as usize / (x * y)).group([x, y]);
        let mut words = stream.zeros::<u64>(LANES as usize - n % 3 * 5)?;
        let mut bytes = stream.zeros::<u8>(LANES as usize * 2)?;
        let mut total = stream.zeros::<u32>(1)?;
        let size = [37, 100, 5, 350][n % 4];
        program.launch(
            &stream,
            config,
            (offset, size, &input, &mut words, &mut bytes, &mut total),
        )?;
        let ended = stream.wait();
        ensure!(matches!(ended, Ok(()) | Err(Error::Fault(_))), "{ended:?}");
        outcomes.push(ended.is_err().into());
        outcomes.extend(stream.download_ignoring_faults(&words)?);
        outcomes.extend(
            stream
                .download_ignoring_faults(&bytes)?
                .into_iter()
                .map(u64::from),
        );
        outcomes.extend(
            stream
                .download_ignoring_faults(&total)?
                .into_iter()
                .map(u64::from),
        );
    }
    Ok(outcomes)
}

struct Writer {
    b: Builder,
    state: u64,
    /// How many more statements it may write.
    budget: u32,
    /// What is in scope.
    values: Vec<Value>,
    vars: Vec<(Var, Scalar)>,
    labels: Vec<Label>,
    /// Whether a barrier may come here.
    cooperates: bool,
    /// Whether it may use maths functions, which differ on other devices.
    is_for_host: bool,
    has_subgroups: bool,
    id: Value,
    size: Value,
    /// A hash of values that the lane has seen.
    trail: Var,
    input: Array,
    words: Array,
    bytes: Array,
    total: Array,
    private: Array,
}

impl Writer {
    /// A kernel, and the groups that it may be launched with.
    fn kernel(number: u64, is_for_host: bool) -> Result<(Kernel, Vec<[u32; 2]>)> {
        let mut b = Builder::new("generated");
        let offset = b.param("offset", Scalar::I64);
        let size = b.param("size", Scalar::I32);
        let input = b.buffer("input", Scalar::U64);
        let words = b.buffer_mut("words", Scalar::U64);
        let bytes = b.buffer_mut("bytes", Scalar::U8);
        let total = b.buffer_mut("total", Scalar::U32);
        let private = b.private("private", Scalar::I16, 4);

        let [group, index, width, height] = [
            Builtin::GroupId(0),
            Builtin::LocalIndex,
            Builtin::GroupSize(0),
            Builtin::GroupSize(1),
        ]
        .map(|builtin| b.builtin(builtin));
        let lanes = b.mul(width, height);
        let start = b.mul(group, lanes);
        let id = b.add(start, index);
        let wide_id = b.cast(id, Scalar::I64);
        let moved = b.add(wide_id, offset);
        let values = vec![id, moved, b.id(), size, offset, group];
        let zero = b.constant(0u64);
        let trail = b.var("trail", zero);

        let mut groups = GROUPS.to_vec();
        let is_fixed = number.is_multiple_of(5);
        if is_fixed {
            b.group_size([16, 1, 1]);
            groups = vec![[16, 1]];
        }
        let mut writer = Self {
            b,
            state: scramble(number),
            budget: 4 + (number % 7) as u32 * 6,
            values,
            vars: Vec::new(),
            labels: Vec::new(),
            cooperates: number.is_multiple_of(3),
            is_for_host,
            // Another device's subgroups may have another width.
            has_subgroups: is_for_host && !is_fixed,
            id,
            size,
            trail,
            input,
            words,
            bytes,
            total,
            private,
        };
        while writer.budget > 0 {
            writer.statement();
        }
        writer.observe_variables(0);
        writer.add_to_word();
        Ok((writer.b.finish()?, groups))
    }

    fn below(&mut self, count: usize) -> usize {
        self.state = scramble(self.state);
        (self.state % count as u64) as usize
    }

    fn pick<T: Copy>(&mut self, choices: &[T]) -> T {
        choices[self.below(choices.len())]
    }

    fn any_type(&mut self) -> Scalar {
        match self.below(3) {
            0 => self.pick(&OTHER_TYPES),
            _ => self.pick(&INDEX_TYPES),
        }
    }

    fn value(&mut self, scalar: Scalar, depth: u32) -> Value {
        if depth == 0 || self.below(4) == 0 {
            return self.leaf(scalar);
        }
        let x = self.value(scalar, depth - 1);
        let y = match self.below(2) {
            0 => self.leaf(scalar),
            _ => {
                let constant = self.pick(&[1, 2, 3, 5, 31, 63, 64, 100, -1, -2]);
                self.b.int(scalar, constant)
            }
        };
        match self.below(10) {
            0 => {
                let condition = self.condition(depth - 1);
                self.b.select(condition, x, y)
            }
            1 => {
                let other = self.any_type();
                let value = self.value(other, depth - 1);
                self.b.cast(value, scalar)
            }
            2 if scalar.is_float() => {
                let function = self.pick(&[MathFn::Exp, MathFn::Sin, MathFn::Tanh, MathFn::Ln]);
                match self.is_for_host {
                    true => self.b.math(function, &[x]),
                    false => self.b.math(MathFn::MulAdd, &[x, y, x]),
                }
            }
            2 => {
                let op = self.pick(&[UnaryOp::Neg, UnaryOp::Abs, UnaryOp::Not]);
                self.b.unary(op, x)
            }
            _ => {
                let op = self.operation(scalar);
                self.b.binary(op, x, y)
            }
        }
    }

    fn operation(&mut self, scalar: Scalar) -> BinaryOp {
        match self.below(2) {
            _ if scalar.is_float() => self.pick(&[Add, Sub, Mul, Div, Min, Max]),
            0 => self.pick(&[Add, Sub, Mul, Min, Max]),
            _ => self.pick(&[Div, Rem, RemEuclid, And, Shl, Shr, Xor, Or, MulHigh]),
        }
    }

    fn leaf(&mut self, scalar: Scalar) -> Value {
        let n = self.below(self.values.len() + self.vars.len());
        let value = match n.checked_sub(self.values.len()) {
            None => self.values[n],
            Some(n) => self.b.read(self.vars[n].0),
        };
        self.b.cast(value, scalar)
    }

    fn condition(&mut self, depth: u32) -> Value {
        if depth > 0 && self.below(3) == 0 {
            let x = self.condition(depth - 1);
            let y = self.condition(depth - 1);
            let y = self.b.unary(UnaryOp::Not, y);
            let op = self.pick(&[And, Or, Xor]);
            return self.b.binary(op, x, y);
        }
        let scalar = self.any_type();
        let x = self.value(scalar, depth);
        let y = self.value(scalar, depth / 2);
        let op = self.pick(&[Lt, Le, Lt, Eq, Ne]);
        self.b.binary(op, x, y)
    }

    fn statement(&mut self) {
        self.budget = self.budget.saturating_sub(1);
        let scalar = self.any_type();
        match self.below(16) {
            0 | 1 => {
                let value = self.value(scalar, 3);
                self.keep(value);
            }
            2..=4 => self.load(),
            5 => {
                let value = self.value(scalar, 1);
                self.vars.push((self.b.var("v", value), scalar));
            }
            6 | 7 => self.assign(),
            8 | 9 => self.branch(),
            10 | 11 => self.labelled(),
            12 => self.leave(),
            13 => self.write(),
            _ if self.cooperates => self.cooperate(scalar),
            _ => self.assign(),
        }
    }

    fn keep(&mut self, value: Value) {
        self.values.push(value);
        self.observe(value);
    }

    /// Hashes `value` into the trail. NaNs differ between devices, so they count as zero.
    fn observe(&mut self, mut value: Value) {
        let scalar = self.b.scalar(value);
        if scalar.is_float() {
            let is_number = self.b.binary(Eq, value, value);
            let zero = self.b.int(scalar, 0);
            let number = self.b.select(is_number, value, zero);
            value = self.b.bit_cast(number, scalar.unsigned());
        }
        let bits = self.b.cast(value, Scalar::U64);
        let old = self.b.read(self.trail);
        let mixed = self.b.with(Mul, old, 1_000_003);
        let new = self.b.add(mixed, bits);
        self.b.assign(self.trail, new);
    }

    /// Observes half of the variables from the `first` on. The others end with their last use.
    fn observe_variables(&mut self, first: usize) {
        for (var, _) in self.vars.split_off(first) {
            if self.below(2) == 0 {
                let value = self.b.read(var);
                self.observe(value);
            }
        }
    }

    fn load(&mut self) {
        let index_type = self.pick(&INDEX_TYPES);
        let index = self.value(index_type, 2);
        let access = match self.below(6) {
            0 => Access::new(self.private, self.b.with(And, index, 3), 1),
            _ => {
                let scalar = self.pick(&[INDEX_TYPES.as_slice(), &OTHER_TYPES].concat());
                Access::new(self.input, index, self.pick(&[1, 1, 2])).scalar(scalar)
            }
        };
        let value = self.b.load_many(access, 1)[0];
        self.keep(value);
    }

    fn assign(&mut self) {
        let vars = self.vars.clone();
        if vars.is_empty() {
            return self.load();
        }
        let (var, scalar) = self.pick(&vars);
        let mut value = self.value(scalar, 2);
        if self.below(2) == 0 {
            let old = self.b.read(var);
            value = self.b.add(old, value);
        }
        self.b.assign(var, value);
    }

    /// Each of these shows if it is done twice.
    fn write(&mut self) {
        let trail = self.b.read(self.trail);
        let (array, index, scalar) = match self.below(4) {
            0 => return self.add_to_word(),
            1 => {
                let [zero, amount] = [self.b.constant(0u32), self.b.cast(trail, Scalar::U32)];
                self.b.atomic(
                    AtomicOp::Add,
                    self.total,
                    zero,
                    &[amount],
                    Ordering::Relaxed,
                );
                return;
            }
            2 => {
                let index = self.value(Scalar::U32, 1);
                (self.private, self.b.with(And, index, 3), Scalar::I16)
            }
            _ => {
                let last = self.b.constant(LANES * 2 - 1);
                let mirrored = self.b.sub(last, self.id);
                (self.bytes, self.pick(&[self.id, mirrored]), Scalar::U8)
            }
        };
        let old = self.b.load(array, index);
        let amount = self.b.cast(trail, scalar);
        let new = self.b.add(old, amount);
        self.b.store(array, index, new);
    }

    fn add_to_word(&mut self) {
        let old = self.b.load(self.words, self.id);
        let trail = self.b.read(self.trail);
        let new = self.b.add(old, trail);
        self.b.store(self.words, self.id, new);
    }

    /// A few statements in a scope of their own.
    fn body(&mut self, cooperates: bool) {
        let (values, vars) = (self.values.len(), self.vars.len());
        let outer = std::mem::replace(&mut self.cooperates, cooperates);
        for _ in 0..(1 + self.below(4) as u32).min(self.budget) {
            self.statement();
        }
        self.observe_variables(vars);
        self.values.truncate(values);
        self.cooperates = outer;
    }

    fn branch(&mut self) {
        let condition = self.condition(2);
        self.b.begin_if(condition);
        self.body(false);
        if self.below(2) == 0 {
            self.b.begin_else();
            self.body(false);
        }
        self.b.end();
    }

    fn labelled(&mut self) {
        let scalar = self.pick(&INDEX_TYPES);
        let outer = (self.values.len(), self.labels.len());
        let keeps_step = self.cooperates && self.below(2) == 0;
        match self.below(4) {
            _ if keeps_step => {
                let [start, end] = [self.b.constant(0), self.b.with(And, self.size, 3)];
                let (_, counter) = self.b.begin_for(start, end);
                self.values.push(counter);
            }
            0 => self.labels.push(self.b.begin_block()),
            1 => {
                // As in a loop that strides over a grid.
                let start = self.b.cast(self.id, scalar);
                let position = self.b.var("position", start);
                let label = self.b.begin_loop();
                let now = self.b.read(position);
                let size = self.b.cast(self.size, scalar);
                let is_done = self.b.binary(Le, size, now);
                self.b.when(is_done, |b| b.break_from(label));
                let next = self.b.with(Add, now, 128);
                self.b.assign(position, next);
                self.values.push(now);
                self.labels.push(label);
            }
            _ => {
                let start = self.value(scalar, 1);
                let rounds = self.value(scalar, 1);
                let rounds = self.b.with(And, rounds, 3);
                let end = self.b.add(start, rounds);
                let (label, counter) = self.b.begin_for(start, end);
                self.values.push(counter);
                self.labels.push(label);
            }
        }
        self.body(keeps_step);
        self.b.end();
        self.values.truncate(outer.0);
        self.labels.truncate(outer.1);
    }

    fn leave(&mut self) {
        let labels = self.labels.clone();
        if labels.is_empty() {
            return self.labelled();
        }
        let label = self.pick(&labels);
        let condition = self.condition(1);
        self.b.begin_if(condition);
        if self.below(3) == 0 {
            self.body(false);
        }
        self.b.break_from(label);
        self.b.end();
    }

    fn cooperate(&mut self, scalar: Scalar) {
        let value = self.value(scalar, 1);
        let result = match self.below(3) {
            0 => self.b.broadcast(value),
            1 if self.has_subgroups => {
                let mode = self.pick(&[Shuffle::Index, Shuffle::Up, Shuffle::Down, Shuffle::Xor]);
                let operand = self.value(Scalar::U32, 1);
                let operand = self.b.with(And, operand, 31);
                self.b.shuffle(mode, value, operand)
            }
            _ => return self.b.barrier(Scope::Group),
        };
        self.keep(result);
    }
}
