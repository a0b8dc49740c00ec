//! What goes wrong, and how it is told.

use std::cell::Cell;
use std::mem::swap;
use std::panic::{AssertUnwindSafe, catch_unwind};

use anyhow::{Result, bail, ensure};
use gpu_hl::lang::{self, Target, Val};
use gpu_hl::prelude::*;
use gpu_hl::{Error, FaultKind, HostOptions};

use crate::harness::{Context, Selector, child, refused, same};

/// How errors name the line of this file that ends with `// mark`.
fn place(mark: &str) -> String {
    let line = include_str!("faults.rs")
        .lines()
        .position(|line| line.ends_with(&format!("// {mark}")));
    format!("{}:{}", file!(), line.map_or(0, |line| line + 1))
}

#[kernel]
fn misbehave(which: u32, i: i32, rows: &mut [[u32; 3]], x: &[u32]) {
    let mut tile = Shared::<[[u32; 4]; 2]>::new();
    let mut own = [1, 2, 3];
    rows[0][0] = match which {
        0 => x[i],                                       // buffer
        1 => x[2..x.len() - 1][i],                       // part
        2 => x[i as usize..].len() as u32,               // range
        3 => x.chunk(i, 4)[0],                           // chunk
        4 => tile[0][i],                                 // column
        5 => tile[i][which - 5],                         // row
        6 => 8 / i as u32,                               // division
        7 => [4, 5][i],                                  // value
        12 => x[..=i].len() as u32,                      // inclusive
        13 => (0..0).step_by(i as usize).count() as u32, // step
        _ => {
            match which {
                8 => rows[0][i] = 9,              // field
                9 => own[i] = 9,                  // own
                10 => rows[i][which - 9] = 9,     // element
                _ => assert!(i < 3, "too great"), // assertion
            }
            own[0] + own[1] + own[2] - 6
        }
    };
    tile[0][0] = 0;
}

pub(super) fn bad_indices_name_their_line(context: &Context) -> Result<()> {
    let (stream, program) = (
        context.device.stream()?,
        misbehave::compile(&context.device)?,
    );
    let x = stream.upload(&[7; 6])?;
    let cases = [
        (
            "buffer",
            -1,
            "index -1 is out of range for `x`, whose length is 6",
        ),
        ("part", 3, "index 3 is out of range for `x[..]`"),
        (
            "range",
            7,
            "index 7 is out of range for `x`, whose length is 6",
        ),
        (
            "chunk",
            1,
            "index 4 is out of range for `x`, whose length is 6",
        ),
        (
            "column",
            4,
            "index 4 is out of range for `tile[..]`, whose length is 4",
        ),
        (
            "row",
            2,
            "index 2 is out of range for `tile`, whose length is 2",
        ),
        ("division", 0, "division by zero"),
        (
            "value",
            2,
            "index 2 is out of range for `array`, whose length is 2",
        ),
        (
            "field",
            3,
            "index 3 is out of range for `rows[..]`, whose length is 3",
        ),
        (
            "own",
            -2,
            "index -2 is out of range for `own[..]`, whose length is 3",
        ),
        (
            "element",
            2,
            "index 2 is out of range for `rows`, whose length is 2",
        ),
        ("assertion", 3, "assertion failed: too great"),
        (
            "inclusive",
            -1,
            "is out of range for `x`, whose length is 6",
        ),
        ("step", 0, "division by zero"),
    ];
    for (which, (mark, i, message)) in (0..).zip(cases) {
        let mut rows = stream.upload(&[[5; 3]; 3])?;
        program.launch(
            &stream,
            LaunchConfig::grid(1).group(1),
            (which, i, rows.slice_mut(..2)?, &x),
        )?;
        refused(stream.wait(), &["`misbehave`", &place(mark), message])?;
        same(
            &stream.download_ignoring_faults(&rows)?,
            &[[0, 5, 5], [5; 3], [5; 3]],
        )?;
    }
    Ok(())
}

#[kernel(group = 64)]
#[rustfmt::skip]
fn mistaken(#[host] which: u32, n: usize, x: &mut [u32]) {
    #[specialize]
    match which {
        0 => {
            if global_id() < n {
                barrier(); // diverges
            }
        }
        1 => {
            #[unroll]
            for i in 0..n { // unrolled
                x[i] = 0;
            }
        }
        2 => x[0] = items![1; n][0], // items
        3 => x[0] = Shared::<[u32]>::with_len(n)[0], // shared
        4 => x[0] = subgroup().split(3).lane() as u32, // width
        5 => x[..2].copy_from_slice(&[1, 2, 3]), // lengths
        6 => {
            #[specialize]
            if n > 1 { // chosen
                x[0] = 1;
            }
        }
        7 => host!(lang::fix_group_size(32)), // twice
        8 => swap(&mut x[0], &mut x[1]), // bare
        _ => {
            let mut own = 0u32;
            own.fetch_add(1, lang::Ordering::Relaxed); // atomic
        }
    }
}

pub(super) fn refusals_name_their_line(_: &Context) -> Result<()> {
    let cases = [
        ("diverges", "a barrier depends on a condition"),
        ("unrolled", "turns of an unrolled loop must be known"),
        ("items", "the number of items must be known"),
        ("shared", "the length of a shared array must be known"),
        ("width", "no parts of 3"),
        ("lengths", "different lengths"),
        ("chosen", "`#[specialize]`"),
        ("twice", "fixed to both [64, 1, 1] and [32, 1, 1]"),
        ("bare", "as in `mem::swap`"),
        ("atomic", "an atomic needs an element of a buffer"),
    ];
    for (which, (mark, message)) in (0..).zip(cases) {
        refused(
            mistaken::build(&Target::NVIDIA, which),
            &["`mistaken`", &place(mark), message],
        )?;
    }
    Ok(())
}

#[kernel]
fn smuggle(#[host] out_of_a_branch: bool, x: &mut [u32]) {
    let kept = host!(Cell::new(None));
    if x[0] > 0 {
        let inner = x[1];
        host!(kept.set(Some(inner)));
        host!(if !out_of_a_branch {
            return;
        });
    }
    x[2] = host!(kept.get().unwrap());
}

pub(super) fn nothing_outlives_its_scope(_: &Context) -> Result<()> {
    refused(smuggle::build(&Target::NVIDIA, true), &["outside"])?;
    refused(
        smuggle::build(&Target::NVIDIA, false),
        &["plain Rust left a branch"],
    )?;

    let build = |body: &dyn Fn()| lang::build("keeper", &Target::NVIDIA, body);
    let declare = || {
        let image = lang::parameter::<&Image<f32>>("image");
        (
            lang::parameter::<u32>("n"),
            lang::parameter::<&[u32]>("x"),
            Shared::<u32>::new(),
            image,
        )
    };
    let kept = Cell::new(None);
    build(&|| kept.set(Some(declare())))?;
    let Some((n, x, shared, image)) = kept.get() else {
        bail!("the body did not run")
    };
    let uses: [&dyn Fn(); 5] = [
        &|| _ = n + Val::from(1),
        &|| _ = x.len(),
        &|| _ = { shared }.view_as::<u8>(),
        &|| _ = image.size(),
        &|| {
            let outer = global_id();
            _ = build(&|| _ = outer + global_id());
        },
    ];
    for (which, stale) in uses.into_iter().enumerate() {
        // This kernel has the same things in the same places, so only the handles' origin tells
        // them apart.
        let outcome = catch_unwind(AssertUnwindSafe(|| build(&|| (_ = declare(), stale()).1)));
        let message = outcome
            .err()
            .and_then(|panic| panic.downcast::<&str>().ok());
        ensure!(
            message.is_some_and(|message| message.contains("was kept")),
            "use {which} was let through"
        );
    }
    build(&|| {
        let outer = global_id();
        _ = build(&|| {});
        _ = outer + outer;
    })?;
    Ok(())
}

#[kernel(group = 64)]
fn reverse(#[host] waits: bool, x: &mut [u32]) {
    let mut tile = Shared::<[u32; 64]>::new();
    tile[local_id()] = x[local_id()]; // writes
    if waits {
        barrier();
    }
    x[local_id()] = tile[63 - local_id()]; // reads
}

pub(super) fn a_missing_barrier_is_found(_: &Context) -> Result<()> {
    let device = Device::host(HostOptions::default().check())?;
    let stream = device.stream()?;
    let run = |waits| {
        reverse::compile(&device, waits)?.launch(
            &stream,
            LaunchConfig::grid(1),
            (&mut stream.zeros(64)?,),
        )?;
        stream.wait()
    };
    run(true)?;
    match refused(run(false), &["`tile[", &place("writes"), &place("reads")])? {
        Error::Fault(fault) if matches!(fault.kind, FaultKind::DataRace { .. }) => Ok(()),
        other => bail!("it is no race: {other}"),
    }
}

#[kernel]
fn talk(x: &[i32]) {
    let i = global_id();
    if i == 1 {
        println!(
            "lane {i} has {} and {:?}; {{100%}}",
            x[i],
            ([1u8, 2], i > 0)
        );
    }
}

pub(super) fn prints(selector: &Selector) -> Result<()> {
    let device = selector.open()?;
    let stream = device.stream()?;
    talk::compile(&device)?.launch(
        &stream,
        LaunchConfig::grid(1).group(2),
        (&stream.upload(&[4, -5])?,),
    )?;
    Ok(stream.wait()?)
}

pub(super) fn printing(context: &Context) -> Result<()> {
    let text = child(context, "kernels::prints").run()?;
    ensure!(
        text.contains("lane 1 has -5 and ([1, 2], true); {100%}\n"),
        "it printed {text:?}"
    );
    Ok(())
}
