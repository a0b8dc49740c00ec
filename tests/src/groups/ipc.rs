//! Buffers and events that two processes share. The case tells its child what to do by files, and
//! hears back by lines.

use std::path::PathBuf;
use std::time::{Duration, Instant};
use std::{env, fs, thread};

use anyhow::{Context as _, Result, ensure};
use gpu_hl::prelude::*;

use super::streams::brake::Brake;
use crate::harness::{Case, Context, Selector, child, refused, same, skip};

pub(crate) const CASES: &[Case] = &[
    Case::new("two_processes_share_buffers_and_events", exporter),
    Case::new("mistakes_are_refused", mistakes_are_refused),
    Case::child("importer", importer),
];

const FOLDER: &str = "GPU_HL_TEST_FOLDER";
const PATIENCE: Duration = Duration::from_secs(30);
const LARGE: u32 = 1 << 20;

fn exporter(context: &Context) -> Result<()> {
    let device = &context.device;
    if !device.supports(Feature::Ipc) {
        return Err(skip("the device shares nothing with other processes"));
    }
    let (stream, brake, folder) = (device.stream()?, Brake::new(device)?, tempfile::tempdir()?);
    let tell = |name: &str, bytes: &[u8]| {
        fs::write(folder.path().join("partial"), bytes)?;
        fs::rename(folder.path().join("partial"), folder.path().join(name))
    };
    // The driver puts small buffers side by side in one block, and the pool gives the first one
    // used memory.
    drop(stream.upload(&[9u32; 3])?);
    let (mut new, mut small) = (stream.zeros::<u32>(3)?, stream.upload(&[1u32, 2, 3])?);
    let (mut large, data) = (
        stream.zeros::<u32>(LARGE as usize)?,
        stream.upload_iter(0..LARGE)?,
    );
    for (name, buffer) in [
        ("new", &mut new),
        ("small", &mut small),
        ("large", &mut large),
    ] {
        tell(
            name,
            // SAFETY: the child ends before the buffers are dropped, and the events order the work
            // of the two.
            &unsafe { stream.export_buffer(buffer) }
                .with_context(|| format!("exporting `{name}`"))?,
        )?;
    }
    let (filled, answered) = (device.shared_event()?, device.shared_event()?);
    tell("filled", &filled.export())?;
    tell("answered", &answered.export())?;
    let mut importer = child(context, "ipc::importer")
        .env(FOLDER, folder.path())
        .start(PATIENCE)?;
    importer.expect("opened")?;

    brake.apply(&stream)?;
    stream.copy(&data, &mut large)?;
    filled.record(&stream)?;
    tell("recorded", &[])?;

    importer.expect("recorded")?;
    stream.after_shared(&answered)?;
    same(&stream.download(&new)?, &[0, LARGE - 2, LARGE - 1])
        .context("the exporter did not see the answer")?;
    answered.wait()?;
    ensure!(
        answered.is_complete()? && filled.is_complete()?,
        "an event that has happened is not complete"
    );
    tell("read", &[])?;
    importer.finish()?;
    same(&stream.download(&small)?, &[1, 2, 3])
}

fn importer(selector: &Selector) -> Result<()> {
    let (device, folder) = (
        selector.open()?,
        PathBuf::from(env::var_os(FOLDER).context("no folder was named")?),
    );
    let (stream, brake, start) = (device.stream()?, Brake::new(&device)?, Instant::now());
    let hear = |name: &str| {
        while !folder.join(name).exists() && start.elapsed() < PATIENCE {
            thread::sleep(Duration::from_millis(1));
        }
        fs::read(folder.join(name)).with_context(|| format!("the exporter never wrote `{name}`"))
    };
    // SAFETY: the exporter keeps all that it gave until this process has ended, and the events
    // order the work of the two.
    let (mut new, small, large, filled, answered) = unsafe {
        let import = |name| {
            device
                .import_buffer::<u32>(&hear(name)?)
                .with_context(|| format!("importing `{name}`"))
        };
        refused(
            device.import_buffer::<u8>(&hear("small")?),
            &["4 bytes", "`u8` has 1"],
        )?;
        drop(import("small")?);
        let (new, mut small, large) = (
            import("new")?,
            import("small").context("the second time")?,
            import("large")?,
        );
        refused(
            device.import_buffer::<u32>(&hear("small")?),
            &["open already"],
        )?;
        refused(stream.export_buffer(&mut small), &["imported"])?;
        (
            new,
            small,
            large,
            device.import_event(&hear("filled")?)?,
            device.import_event(&hear("answered")?)?,
        )
    };
    same(&stream.download(&new)?, &[0; 3]).context("a new buffer was not cleared")?;
    same(&stream.download(&small)?, &[1, 2, 3])?;
    println!("opened");

    hear("recorded")?;
    stream.after_shared(&filled)?;
    same(&stream.download(&large)?, &Vec::from_iter(0..LARGE))
        .context("the importer did not see the data")?;
    brake.apply(&stream)?;
    stream.copy(&large.slice(large.len() - 2..)?, &mut new.slice_mut(1..)?)?;
    answered.record(&stream)?;
    println!("recorded");
    hear("read").map(drop)
}

fn mistakes_are_refused(context: &Context) -> Result<()> {
    let (device, stream) = (&context.device, context.device.stream()?);
    let mut buffer = stream.upload(&[1u32, 2])?;
    // SAFETY: no other process gets the bytes, and each import is refused.
    unsafe {
        for bytes in [&[][..], &[0; 104], b"gpu-hl buffer 1\n"] {
            refused(
                device.import_buffer::<u32>(bytes),
                &["not an exported buffer"],
            )?;
            refused(device.import_event(bytes), &["not an exported event"])?;
        }
        if !device.supports(Feature::Ipc) {
            refused(
                device.shared_event(),
                &["does not support", "other processes"],
            )?;
            return refused(
                stream.export_buffer(&mut buffer),
                &["does not support", "other processes"],
            )
            .map(drop);
        }
        let (exported, event) = (stream.export_buffer(&mut buffer)?, device.shared_event()?);
        refused(device.import_event(&exported), &["not an exported event"])?;
        refused(
            device.import_buffer::<u32>(&event.export()),
            &["not an exported buffer"],
        )?;
        refused(device.import_buffer::<u32>(&exported), &["exported itself"])?;
        refused(
            event.record(&Device::open("host")?.stream()?),
            &["another device"],
        )?;
        refused(
            device.record(|stream| stream.after_shared(&event)),
            &["graph"],
        )?;
    }
    same(&stream.download(&buffer)?, &[1, 2])
}
