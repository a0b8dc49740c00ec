//! What is decided when a kernel is built, and what is left to the launch.

use anyhow::{Result, ensure};
use gpu_hl::lang::{self, Architecture, Target};
use gpu_hl::prelude::*;
use gpu_hl::{Language, profile};

use crate::harness::{Context, refused, same};

#[kernel]
fn fold_kept(
    keep: impl Fn(u32) -> bool,
    combine: impl Fn(u32, u32) -> u32,
    x: &[u32],
    result: &mut [u32],
) {
    let mut total = 0;
    for &item in x {
        if keep(item) {
            total = combine(total, item);
        }
    }
    result[0] = total;
}

pub(super) fn operators(context: &Context) -> Result<()> {
    let stream = context.device.stream()?;
    let (x, weights) = (
        stream.upload(&[1, 2, 3, 4])?,
        stream.upload(&[0, 10, 20, 30, 40u32])?,
    );
    let run = |keep: &Op<'_, u32, bool>, combine: &Op<'_, (u32, u32), u32>| -> Result<u32> {
        let mut result = stream.zeros(1)?;
        fold_kept::launch(
            &stream,
            LaunchConfig::grid(1).group(1),
            (keep, combine, &x, &mut result),
        )?;
        Ok(stream.get(&result, 0)?)
    };
    let above = |limit: u32| op!(|x: u32| x > limit);
    let digits = |base: (u32, bool)| op!(|a: u32, b: u32| if base.1 { a * base.0 + b } else { b });
    same(&[run(&above(1), &digits((10, true)))?], &[234])?;
    let (result, compiles) = count_compiles(|| run(&above(2), &digits((100, true))))?;
    same(&[result, compiles], &[304, 0])?;
    let (result, compiles) = count_compiles(|| run(&above(2), &op!(|a, b| a + weights[b])))?;
    same(&[result, compiles], &[70, 1])
}

fn count_compiles(work: impl FnOnce() -> Result<u32>) -> Result<(u32, u32)> {
    let (sender, receiver) = std::sync::mpsc::channel();
    let hook = profile::install(std::sync::Arc::new(move |activity: &profile::Activity| {
        _ = sender.send(activity.kind)
    }))?;
    let result = work()?;
    hook.flush();
    Ok((
        result,
        receiver
            .try_iter()
            .filter(|&kind| kind == profile::ActivityKind::Compile)
            .count() as u32,
    ))
}

#[derive(Clone)]
enum Step {
    Add(u8),
    Square,
}

#[derive(Clone)]
struct Recipe {
    items: usize,
    steps: Vec<Step>,
}

#[device]
fn apply<T: Real>(#[host] step: &Step, x: T) -> T {
    #[specialize]
    match step {
        Step::Add(amount) => x + *amount as T,
        Step::Square => x * x,
    }
}

#[device]
fn lanes_or_four() -> usize {
    if subgroup().width() > 1 {
        return subgroup().width();
    }
    4
}

#[kernel(group = GROUP)]
fn cook<T: Real + Element, const GROUP: usize>(
    #[host] recipe: Recipe,
    x: &mut [T],
    facts: &mut [u32],
) {
    let mut items = x.chunk(global_id(), recipe.items).to_items();
    #[unroll]
    for step in 0..recipe.steps.len() {
        #[unroll]
        for item in items.iter_mut() {
            *item = apply(host!(&recipe.steps[step.known().unwrap()]), *item);
        }
    }
    x.chunk(global_id(), recipe.items).copy_from_slice(&items);
    if global_id() == 0 {
        comment!("{} steps", recipe.steps.len());
        facts[0] = items![0u8; lanes_or_four() + group_size()].len() as u32;
        facts[1] = matches!(lang::target().architecture, Architecture::Nvidia { .. }) as u32;
    }
}

fn recipe() -> Recipe {
    Recipe {
        items: 4,
        steps: vec![Step::Add(2), Step::Square],
    }
}

pub(super) fn generics_and_specialising(context: &Context) -> Result<()> {
    fn check<T: Real + Element + PartialEq + std::fmt::Debug>(
        device: &Device,
        of: fn(u8) -> T,
    ) -> Result<()> {
        let stream = device.stream()?;
        let (mut x, mut facts) = (
            stream.upload(&[0, 1, 2, 3, 4, 5, 6, 7].map(of))?,
            stream.zeros(2)?,
        );
        cook::<T, 2>::compile(device, recipe())?.launch(
            &stream,
            LaunchConfig::grid(1),
            (&mut x, &mut facts),
        )?;
        same(
            &stream.download(&x)?,
            &[4, 9, 16, 25, 36, 49, 64, 81].map(of),
        )?;
        let (width, is_nvidia) = (
            device.subgroup_width(),
            matches!(device.target().architecture, Architecture::Nvidia { .. }),
        );
        same(
            &stream.download(&facts)?,
            &[if width > 1 { width + 2 } else { 6 }, is_nvidia.into()],
        )
    }
    check(&context.device, |x| x)?;
    check(&context.device, bf16::from)
}

/// Its parameters have the names of those that `launch` adds.
#[kernel]
fn look_up(
    #[host] config: &[u32],
    #[host] stream: u32,
    #[host] device: Option<&'_ str>,
    x: &mut [u32],
) {
    x[0] = lang::Slice::constant(config)[x[0]]
        + stream.min(x[1])
        + host!(device.map_or(0, str::len)) as u32;
}

pub(super) fn host_values_choose_the_kept_kernel(_: &Context) -> Result<()> {
    let stream = Device::host(gpu_hl::HostOptions::default())?.stream()?;
    let run = |table: &[u32], most, name| -> Result<u32> {
        let mut x = stream.upload(&[1, 50])?;
        look_up::launch(
            &stream,
            LaunchConfig::grid(1).group(1),
            table,
            most,
            name,
            (&mut x,),
        )?;
        Ok(stream.get(&x, 0)?)
    };
    let found = [
        run(&[1, 2], 10, None)?,
        run(&[1, 3], 10, None)?,
        run(&[1, 2], 70, None)?,
        run(&[1, 2], 10, Some("ab"))?,
    ];
    same(&found, &[12, 13, 52, 14])
}

#[kernel]
fn saxpy(alpha: f32, x: &[f32], y: &mut [f32]) {
    let i = global_id();
    if i < y.len() && i < x.len() {
        y[i] += alpha * x[i];
    }
}

#[kernel]
fn trust_a_chunk(index: usize, x: &mut [u32]) {
    // SAFETY: the chunk has four items.
    let mut chunk = unsafe { x.chunk(index, 4).unchecked() };
    chunk[local_id() % 4] = 1;
}

pub(super) fn generated_source(_: &Context) -> Result<()> {
    let text = trust_a_chunk::source(Language::Cuda)?;
    ensure!(
        text.contains("fault"),
        "a chunk that is made unchecked has lost its own check:\n{text}"
    );
    let text = saxpy::source(Language::Cuda)?;
    ensure!(
        text.contains("y[i] = ") && !text.contains("fault"),
        "it is unreadable or has needless checks:\n{text}"
    );
    let text = fold_kept::source(Language::OpenCl, (op!(|x| x > 77), op!(|a, b| a ^ b)))?;
    ensure!(
        text.contains("77") && text.contains(" ^ "),
        "it lacks the operators:\n{text}"
    );
    let text = cook::<f32, 64>::build(&Target::NVIDIA, recipe())?.source(Language::Cuda);
    let is_right = text.contains("2 steps") && text.contains("f32x4") && !text.contains("for (");
    ensure!(
        is_right,
        "it lacks the comment or a wide access, or has a loop:\n{text}"
    );
    for width in [0, 3, 128] {
        let mut target = Target::NVIDIA;
        target.subgroup_width = width;
        refused(
            saxpy::build(&target),
            &["`subgroup_width`", &format!("not {width}")],
        )?;
    }
    Ok(())
}
