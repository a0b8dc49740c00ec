//! The table, the trace file and NVTX.

use std::process::Command;
use std::sync::Arc;

use anyhow::{Context as _, Result, ensure};
use gpu_hl::prelude::*;
use gpu_hl::profile::{self, Label, Summary};
use serde_json::Value;

use crate::harness::{Context, Selector, c_compiler, child, same, skip};

const AWKWARD: &str = "a \"name\"\\\n\u{0}é";

/// Two streams and some notes. It leaves work in flight.
fn work(device: &Device) -> Result<[Stream; 2]> {
    profile::name_thread("worker");
    let _range = profile::range(Label::new("both").color(0xff_8000));
    let (streams, negate) = (
        [device.stream()?, device.stream()?],
        Snippet::builder("c[idx] = -a[idx];").name(AWKWARD),
    );
    let (negate, input) = (negate.unary()?, streams[0].upload(&[1f32; 1000])?);
    streams[1].set_name(AWKWARD);
    [0, 1, 1]
        .into_iter()
        .try_for_each(|stream| negate.run(&streams[stream], &input).map(drop))?;
    profile::mark("sent");
    Ok(streams)
}

pub(super) fn program(selector: &Selector) -> Result<()> {
    work(&selector.open()?).map(std::mem::forget)
}

pub(super) fn the_summary(context: &Context) -> Result<()> {
    let summary = Arc::new(Summary::default());
    let installed = profile::install(summary.clone())?;
    work(&context.device)?;
    installed.flush();
    let rows = summary.rows();
    let launches = rows
        .iter()
        .find(|row| row.on_device && row.name == AWKWARD)
        .context("no row for the kernel")?;
    ensure!(
        (launches.calls, launches.bytes) == (3, 24_000),
        "{launches:?}"
    );
    let table = summary.to_string();
    let share = |line: &str| {
        line.split_whitespace()
            .find_map(|word| word.strip_suffix('%')?.parse::<f64>().ok())
    };
    ensure!(
        table.lines().count() == rows.len() + 1 && table.contains("GB/s"),
        "{table}"
    );
    ensure!(
        (table.lines().filter_map(share).sum::<f64>() - 100.0).abs() < 0.5,
        "{table}"
    );
    Ok(())
}

pub(super) fn the_environment_writes_a_trace(context: &Context) -> Result<()> {
    let (folder, run) = (tempfile::tempdir()?, |value: &std::path::Path| {
        child(context, "profiles::program")
            .env("GPU_HL_PROFILE", value)
            .run()
    });
    run(&folder.path().join("trace-%p.json"))?;
    let path = folder
        .path()
        .read_dir()?
        .next()
        .context("no trace was written")??
        .path();
    ensure!(!path.to_string_lossy().contains('%'));
    let events: Vec<Value> = serde_json::from_slice(&std::fs::read(path)?)?;
    let track = |event: &Value| {
        let names = events
            .iter()
            .filter(|name| name["name"] == "thread_name" && name["tid"] == event["tid"]);
        names
            .map(|name| name["args"]["name"].as_str().unwrap_or_default())
            .next_back()
            .unwrap_or_default()
    };
    let of = |kind: &'static str| events.iter().filter(move |event| event["cat"] == kind);
    same(
        &of("launch")
            .map(|event| track(event) == AWKWARD)
            .collect::<Vec<_>>(),
        &[false, true, true],
    )?;
    ensure!(
        of("launch").all(|event| event["name"] == AWKWARD
            && event["ph"] == "X"
            && event["dur"].is_number())
    );
    ensure!(
        of("range").any(|event| event["args"]["color"] == "#ff8000" && track(event) == "worker")
    );
    ensure!(of("mark").any(|event| event["name"] == "sent"));

    ensure!(
        run("-".as_ref())?
            .lines()
            .any(|line| line.starts_with("copy") && line.contains("upload"))
    );
    ensure!(
        run(&folder.path().join("no/such/folder.json")).is_err(),
        "a trace that cannot be written went unnoticed"
    );
    Ok(())
}

/// A tool that prints what it is told.
const TOOL: &str = r#"
#include <stdint.h>
#include <stdio.h>
typedef struct { uint16_t version, size; uint32_t category; int32_t color_type; uint32_t color;
                 int32_t payload_type, reserved; uint64_t payload; int32_t message_type; const char *message; } Event;
static void mark(const Event *e) { printf("mark %s %d\n", e->message, e->color_type); }
static uint64_t begin(const Event *e) { printf("begin %s %d %x\n", e->message, e->color_type, e->color); return 42; }
static void end(uint64_t range) { printf("end %d\n", (int)range); }
static void name(uint32_t thread, const char *text) { printf("thread %s %d\n", text, thread > 0); }
int InitializeInjectionNvtx2(const void *(*exported)(uint32_t)) {
    const struct { size_t size; int (*module)(int, void ****, unsigned *); } *callbacks = exported(1);
    void ***table;
    unsigned size;
    if (!callbacks->module(1, &table, &size) || size != 16) return 0;
    *table[1] = mark, *table[4] = begin, *table[7] = end, *table[14] = name;
    return 1;
}"#;

pub(super) fn notes_reach_an_nvtx_tool(context: &Context) -> Result<()> {
    let (mut compiler, folder): (Command, _) = (c_compiler().map_err(skip)?, tempfile::tempdir()?);
    let [source, library] = ["tool.c", "tool.so"].map(|name| folder.path().join(name));
    std::fs::write(&source, TOOL)?;
    ensure!(
        compiler
            .args(["-shared", "-fPIC", "-w", "-o"])
            .args([&library, &source])
            .status()?
            .success()
    );
    let output = child(context, "profiles::program")
        .env("NVTX_INJECTION64_PATH", &library)
        .run()?;
    same(
        &output.lines().collect::<Vec<_>>(),
        &[
            "thread worker 1",
            "begin both 1 ffff8000",
            "mark sent 0",
            "end 42",
        ],
    )
}
