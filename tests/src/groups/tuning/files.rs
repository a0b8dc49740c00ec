//! Knobs, and the files that hold their values.

use anyhow::{Result, ensure};
use gpu_hl::tuning::{Tuning, TuningFile, knobs};
use gpu_hl::{Device, HostOptions};

use crate::harness::{Context, Selector, child, same};

/// It was written in format 1, and must always open.
const SAMPLE: &str = include_str!("format-1.txt");

fn refused<T: std::fmt::Debug>(result: gpu_hl::Result<T>, words: &str) -> Result<()> {
    ensure!(
        result
            .as_ref()
            .is_err_and(|error| error.to_string().contains(words)),
        "{result:?} lacks `{words}`"
    );
    Ok(())
}

pub(super) fn knobs_are_checked(_: &Context) -> Result<()> {
    refused(Tuning::new().with("scan.lanes", 64), "no knob `scan.lanes`")?;
    refused(Tuning::new().with("scan.group", 65), "and not 65")?;
    // The table that ships has no knob that has gone, and every default is allowed.
    for options in [HostOptions::default(), HostOptions::default().like_h100()] {
        let stream = Device::host(options)?.stream()?;
        let defaults = stream.tuning();
        same(&[defaults.iter().count()], &[knobs().len()])?;
        defaults
            .iter()
            .try_fold(Tuning::new(), |tuning, (name, value)| {
                tuning.with(name, value)
            })?;
        stream.set_tuning(&Tuning::new().with("scan.group", 64)?);
        same(
            &["scan.group", "sort.group"].map(|name| stream.tuning().get(name)),
            &[Some(64), defaults.get("sort.group")],
        )?;
        stream.set_tuning(&Tuning::new());
        same(&[stream.tuning()], &[defaults])?;
    }
    let manual = include_str!("../../../../docs/tuning.md");
    let is_told = |part| manual.contains(&format!("`{part}`"));
    let untold = knobs()
        .iter()
        .find(|knob| !knob.name().split('.').all(is_told));
    ensure!(untold.is_none(), "the manual lacks {untold:?}");
    Ok(())
}

pub(super) fn format_1(context: &Context) -> Result<()> {
    let file: TuningFile = SAMPLE.parse()?;
    same(&[file.to_string()], &[SAMPLE.replace('\r', "")])?;
    let edited =
        format!("\u{feff}# Mine\n{}", SAMPLE.replace(" = 7", "=7  ")).replace('\n', "\r\n");
    let annotated = SAMPLE.replace(" = 7", " = 7 # was = 8").replace('\n', "\r");
    same(&[&edited.parse()?, &annotated.parse()?], &[&file; 2])?;

    let (mut merged, mut other, info) =
        (file.clone(), TuningFile::default(), context.device.info());
    merged.add(
        info,
        &Tuning::new()
            .with("scan.group", 64)?
            .with("scan.items", 4)?,
    );
    other.add(info, &Tuning::new().with("scan.group", 128)?);
    merged.merge(&other);
    same(
        &[merged.get(info)],
        &[Some(
            &Tuning::new()
                .with("scan.group", 128)?
                .with("scan.items", 4)?,
        )],
    )?;
    let folder = tempfile::tempdir()?;
    let path = folder.path().join("new/tuning.txt");
    merged.write(&path)?;
    same(&[&TuningFile::read(&path)?], &[&merged])?;
    ensure!(
        merged.to_string().contains("another_version = 9"),
        "a knob of another version was lost"
    );
    Ok(())
}

pub(super) fn damage(_: &Context) -> Result<()> {
    for end in 0..SAMPLE.trim_end().len() {
        ensure!(
            SAMPLE[..end].parse::<TuningFile>().is_err(),
            "a file that is cut after {end} bytes was read"
        );
    }
    let endless: String = (0..5000).map(|n| format!("\nknob{n} = 1")).collect();
    let changes = [
        ("\nend", &*endless, "more than 4096 knobs"),
        ("tuning 1", "tuning 2", "format 2"),
        ("= 512", "= 511", "line 4: `scan.group` takes one of"),
        ("= 512", "= -1", "line 4: expected"),
        ("[cuda: NVIDIA H100 80GB HBM3]", "", "must come first"),
        ("\nend", "\nend\nscan.group = 64", "after `end`"),
    ];
    changes.into_iter().try_for_each(|(old, new, words)| {
        refused(SAMPLE.replace(old, new).parse::<TuningFile>(), words)
    })
}

pub(super) fn users_file(context: &Context) -> Result<()> {
    let folder = tempfile::tempdir()?;
    let (path, mut file) = (folder.path().join("tuning.txt"), TuningFile::default());
    let group = || {
        child(context, "tuning::print_scan_group")
            .env("GPU_HL_TUNING", &path)
            .run()
    };
    let default = group()?;
    file.add(
        context.device.info(),
        &Tuning::new().with("scan.group", 768)?,
    );
    file.write(&path)?;
    ensure!(
        group()?.trim() == "Some(768)" && default != group()?,
        "the file is not used"
    );
    std::fs::write(&path, file.to_string().replace("tuning 1", "tuning 2"))?;
    same(&[group()?], &[default])
}

pub(super) fn print_scan_group(selector: &Selector) -> Result<()> {
    println!(
        "{:?}",
        selector.open()?.stream()?.tuning().get("scan.group")
    );
    Ok(())
}
