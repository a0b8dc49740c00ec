//! Random programs that mix transforms with other work, fused against unfused.
//!
//! Each step makes a value from earlier ones. Values keep three axes and magnitudes of about 1, so
//! that any step can follow any other, and one tolerance suits them all.

use anyhow::{Context as _, Result, ensure};
use gpu_hl::prelude::*;
use gpu_hl::tensor::{self, Evaluate, Padding};

use super::hosts;
use super::reference::{C64, download, noise, upload};
use crate::groups::tensors::dice::Dice;
use crate::harness::{Context, seed};

const RANK: usize = 3;
const EXTENTS: &[usize] = &[1, 2, 3, 4, 5, 6, 8, 8, 12, 15, 16, 16, 20, 32, 37, 74];
const MOST_ELEMENTS: usize = 20_000;

pub(super) fn on_the_hosts(context: &Context) -> Result<()> {
    let count = if context.full { 200 } else { 8 };
    let hosts = hosts()?;
    (0..count).try_for_each(|number| check(&hosts[number % 2], number))
}

pub(super) fn on_the_device(context: &Context) -> Result<()> {
    let count = if context.is_slow() { 2 } else { 12 };
    (0..count).try_for_each(|number| check(&context.device, number))
}

fn check(device: &Device, number: usize) -> Result<()> {
    let dice = Dice(seed()? << 32 | number as u64);
    let mut outcomes = Vec::new();
    let mut text = String::new();
    for fuses in [false, true] {
        let stream = device.stream()?;
        stream.set_fusion(fuses)?;
        let mut program = Program {
            stream,
            dice: dice.clone(),
            values: Vec::new(),
            text: String::new(),
        };
        let results = program.run();
        text = format!("program {number} on {device}:\n{}", program.text);
        outcomes.push(results.with_context(|| format!("with fusion {fuses}, {text}"))?);
    }
    for ((name, expected), (_, found)) in outcomes[0].iter().zip(&outcomes[1]) {
        let scale = expected.iter().map(|item| item.norm()).fold(1.0, f64::max);
        let is_near = |i: &usize| (found[*i] - expected[*i]).norm() <= 1e-4 * scale;
        let wrong = (0..expected.len()).find(|i| !is_near(i));
        ensure!(wrong.is_none(), "v{name} differs at {wrong:?}, in {text}");
    }
    Ok(())
}

struct Program {
    stream: Stream,
    dice: Dice,
    values: Vec<AnyTensor>,
    /// A line for each step, for whoever must understand a failure.
    text: String,
}

/// A value, with the text of the expression that makes it.
type Step = (AnyTensor, String);

/// The [`Step`] of an expression. Its text ends with the values of the variables that are listed.
macro_rules! step {
    ($value:expr $(; $($name:ident),+)?) => {{
        let names: Vec<String> = vec![$($(format!("{} = {:?}", stringify!($name), $name)),+)?];
        ($value, format!("{}; {}", stringify!($value), names.join(", ")))
    }};
}

impl Program {
    /// The numbers and the elements of some of its values.
    fn run(&mut self) -> Result<Vec<(usize, Vec<C64>)>> {
        let mut shape = [MOST_ELEMENTS; RANK];
        while shape.iter().product::<usize>() > MOST_ELEMENTS / 4 {
            shape = shape.map(|_| self.dice.pick(EXTENTS));
        }
        let first = self.data(&shape);
        self.push(first, "random numbers")?;
        for _ in 0..self.dice.within(3..=12) {
            self.extend()?;
        }

        // The planner treats a value that a tensor still holds differently from one that none does.
        let last = self.values.len() - 1;
        let mut held = Vec::from_iter(self.values.drain(..).enumerate());
        held.retain(|&(name, _)| name == last || self.dice.one_in(4));
        let names = Vec::from_iter(held.iter().map(|(name, _)| name));
        self.text += &format!("{names:?} are held\n");
        if self.dice.one_in(2) {
            self.text += "and are evaluated together\n";
            let all = held.iter().map(|(_, value)| value as &dyn Evaluate);
            tensor::evaluate(&Vec::from_iter(all))?;
        }
        let read = |(name, value): (usize, AnyTensor)| Ok((name, download(&value)?));
        held.into_iter().rev().map(read).collect()
    }

    fn extend(&mut self) -> Result<()> {
        let last = self.values.len() - 1;
        let source = match self.dice.below(5) {
            0 => self.dice.below(last + 1),
            _ => last,
        };
        let x = self.values[source].clone();
        let axis = self.dice.below(RANK);
        let (value, text) = match self.dice.below(10) {
            0..3 => self.transform(&x, axis),
            3..5 => self.filter(&x, axis),
            5..7 => self.arithmetic(&x),
            7 => self.reduction(&x, axis),
            _ => self.movement(&x, axis),
        };
        if value.len() <= MOST_ELEMENTS {
            self.push(value, &format!("with x = v{source}: {text}"))?;
        }
        Ok(())
    }

    fn push(&mut self, value: AnyTensor, text: &str) -> Result<()> {
        let name = self.values.len();
        let dtype = value.dtype();
        let shape = value.shape();
        self.text += &format!("v{name}: {dtype} {shape:?}, {text}\n");
        ensure!(value.rank() == RANK, "{:?}", value.evaluate());
        if self.dice.one_in(16) {
            self.text += "which is evaluated\n";
            value.evaluate()?;
        }
        self.values.push(value);
        Ok(())
    }

    fn data(&mut self, shape: &[usize]) -> AnyTensor {
        let items = noise(&mut self.dice, shape.iter().product());
        let dtype = self.dice.pick(&[DType::F32, DType::ComplexF32]);
        upload(&self.stream, &items, dtype).reshape(shape)
    }

    /// Something that broadcasts to `x`, and its name: an earlier value, or new data.
    fn partner(&mut self, x: &AnyTensor) -> Step {
        let names = 0..self.values.len();
        let alike = Vec::from_iter(names.filter(|&name| self.values[name].shape() == x.shape()));
        if !alike.is_empty() && !self.dice.one_in(3) {
            let name = self.dice.pick(&alike);
            return (self.values[name].clone(), format!("v{name}"));
        }
        let extents = x.shape().iter();
        let shape = Vec::from_iter(extents.map(|&extent| self.dice.pick(&[extent, extent, 1])));
        let data = self.data(&shape);
        let text = format!("new {} {shape:?}", data.dtype());
        (data, text)
    }

    /// The extent of `axis`, or now and then another.
    fn length(&mut self, x: &AnyTensor, axis: usize) -> usize {
        let other = self.dice.pick(EXTENTS);
        self.dice.pick(&[x.shape()[axis], x.shape()[axis], other])
    }

    fn transform(&mut self, x: &AnyTensor, axis: usize) -> Step {
        let mut axes = vec![axis];
        if self.dice.one_in(3) {
            axes.push((axis + 1 + self.dice.below(2)) % RANK);
        }
        let lengths = Vec::from_iter(axes.iter().map(|&axis| self.length(x, axis)));
        let ortho = Fft::along(&axes).lengths(&lengths).norm(FftNorm::Ortho);
        match self.dice.below(4) {
            0 => step!(x.fftn(ortho); axes, lengths),
            1 => step!(x.ifftn(ortho); axes, lengths),
            2 => step!(x.real().rfftn(ortho); axes, lengths),
            _ => step!(x.irfftn(ortho); axes, lengths),
        }
    }

    /// Two transforms along one axis with work between them, which one kernel could do.
    fn filter(&mut self, x: &AnyTensor, axis: usize) -> Step {
        type Transform = fn(&AnyTensor, &Fft) -> AnyTensor;
        const PAIRS: [(&str, Transform, Transform); 5] = [
            ("fft, ifft", |x, fft| x.fft(fft), |x, fft| x.ifft(fft)),
            ("ifft, fft", |x, fft| x.ifft(fft), |x, fft| x.fft(fft)),
            (
                "rfft, irfft",
                |x, fft| x.real().rfft(fft),
                |x, fft| x.irfft(fft),
            ),
            (
                "irfft, rfft",
                |x, fft| x.irfft(fft),
                |x, fft| x.real().rfft(fft),
            ),
            ("fft, fft", |x, fft| x.fft(fft), |x, fft| x.fft(fft)),
        ];
        let (names, first, second) = self.dice.pick(&PAIRS);
        let len = self.length(x, axis);
        let ortho = Fft::along(axis).lengths(len).norm(FftNorm::Ortho);
        let halfway = first(x, &ortho);
        let other_axis = self.dice.below(RANK);
        let (changed, between) = match self.dice.below(6) {
            0 => self.movement(&halfway, other_axis),
            1 => self.reduction(&halfway, other_axis),
            _ => self.arithmetic(&halfway),
        };
        if self.dice.one_in(3) {
            self.text += &format!("v{}: halfway through the next\n", self.values.len());
            self.values.push(halfway);
        }
        let text = format!("{names} of {len} along {axis}, around {between}");
        (second(&changed, &ortho), text)
    }

    fn arithmetic(&mut self, x: &AnyTensor) -> Step {
        let (y, name) = self.partner(x);
        match self.dice.below(6) {
            0 => step!(x.conj() * 0.75 + 0.125),
            1 => step!(x.abs() - 0.5),
            2 => step!(x.imag() + x.real()),
            3 => step!((x + &y) * 0.75; name),
            _ => step!(x * &y / (y.abs() * 0.5 + 0.5); name),
        }
    }

    fn reduction(&mut self, x: &AnyTensor, axis: usize) -> Step {
        match self.dice.below(4) {
            0 => step!(x - x.mean(KeepDims(axis)); axis),
            1 => step!(x * 2 / (x.abs().max(KeepDims(axis)) + 1); axis),
            2 => step!(x + x.mean(..)),
            _ => step!(x.sum(KeepDims(axis)) / (x.shape()[axis] as f32).sqrt(); axis),
        }
    }

    fn movement(&mut self, x: &AnyTensor, axis: usize) -> Step {
        let extent = x.shape()[axis];
        let start = self.dice.below(extent);
        let end = start + 1 + self.dice.below(extent - start);
        let order = self.dice.permutation(RANK);
        let mut widths = [(0, 0); RANK];
        widths[axis] = (self.dice.below(3), self.dice.below(5));
        let part = |x: &AnyTensor| x.moveaxis(axis, 0).at(start..end).moveaxis(0, axis);
        let assigned = |value: &AnyTensor| {
            let mut target = x.clone();
            match axis {
                0 => target.set(s![start..end], value),
                1 => target.set(s![.., start..end], value),
                _ => target.set(s![.., .., start..end], value),
            }
            target
        };
        match self.dice.below(12) {
            0 => step!(part(x); axis, start, end),
            1 => step!(x.at(s![..;2, .., ..;-2])),
            2 => step!(x.flip(axis); axis),
            3 => step!(x.roll(start, axis); start, axis),
            4 => step!(x.roll(1, axis) - x; axis),
            5 => step!(x.fftshift(..)),
            6 => step!(x.permute_dims(&order); order),
            7 => step!(x.reshape(x.permute_dims(&order).shape()); order),
            8 => {
                let padding = self.dice.pick(&[Padding::Zeros, Padding::Wrap]);
                step!(x.pad(widths, padding); widths, padding)
            }
            9 => step!(Tensor::concat(&[x, &part(x)], axis); axis, start, end),
            10 => step!(assigned(&part(x).zeros_like()); axis, start, end),
            _ => step!(assigned(&part(&x.flip(axis))); axis, start, end),
        }
    }
}
