//! Runs small kernels under the checker.

use anyhow::{Result, bail, ensure};
use gpu_hl::ir::{Array, BinaryOp, Builder, Builtin, Scalar, Value};
use gpu_hl::{Device, Error, FaultKind, HostOptions, LaunchConfig, RacingAccess};

pub(super) use crate::groups::ir::kit::Shorthand;
use crate::groups::ir::kit::compile;

pub(super) const FILE: &str = "src/main.rs";
pub(super) const LANES: u32 = 64;

/// What every kernel here starts with.
#[derive(Clone, Copy)]
pub(super) struct Start {
    /// Two buffers of 1,024 zeros.
    pub data: Array,
    pub flags: Array,
    pub lane: Value,
    pub group: Value,
    pub zero: Value,
    pub one: Value,
}

#[derive(Debug)]
pub(super) struct Race {
    pub array: String,
    pub index: u64,
    /// In the order of their lines.
    pub sides: [RacingAccess; 2],
}

/// Builds `then` for the lanes where `value` is `wanted`.
pub(super) fn only(b: &mut Builder, value: Value, wanted: u32, then: impl FnOnce(&mut Builder)) {
    let chosen = b.with(BinaryOp::Eq, value, wanted);
    b.when(chosen, then);
}

pub(super) fn run(
    device: &Device,
    grid: [usize; 3],
    build: impl FnOnce(&mut Builder, Start),
) -> gpu_hl::Result<Vec<u32>> {
    let program = compile(device, "planted", |b| {
        let [data, flags] = ["data", "flags"].map(|name| b.buffer_mut(name, Scalar::U32));
        let [lane, group] =
            [Builtin::LocalIndex, Builtin::GroupId(0)].map(|builtin| b.builtin(builtin));
        let [zero, one] = [0u32, 1].map(|n| b.constant(n));
        build(
            b,
            Start {
                data,
                flags,
                lane,
                group,
                zero,
                one,
            },
        );
    })?;
    let stream = device.stream()?;
    let (mut data, mut flags) = (stream.zeros::<u32>(1024)?, stream.zeros::<u32>(1024)?);
    program.launch(
        &stream,
        LaunchConfig::grid(grid).group(LANES as usize),
        (&mut data, &mut flags),
    )?;
    stream.download(&data)
}

/// The race in a kernel, if it has one. Whether it has must not depend on the order in which its
/// lanes run.
pub(super) fn race(groups: usize, build: impl Fn(&mut Builder, Start)) -> Result<Option<Race>> {
    let checking = HostOptions::default().check();
    let mut races = Vec::new();
    for options in [
        checking.clone().interleave(1),
        checking.clone().interleave(2),
        checking,
    ] {
        races.push(match run(&Device::host(options)?, [groups, 1, 1], &build) {
            Ok(_) => None,
            Err(Error::Fault(fault)) => {
                let FaultKind::DataRace {
                    array,
                    index,
                    first,
                    second,
                    ..
                } = fault.kind.clone()
                else {
                    bail!(fault)
                };
                ensure!(
                    (&*fault.kernel, &fault.file, fault.line)
                        == ("planted", &second.file, second.line),
                    "{fault:?}"
                );
                let mut sides = [first, second];
                sides.sort_by_key(|side| side.line);
                Some(Race {
                    array,
                    index,
                    sides,
                })
            }
            Err(error) => bail!(error),
        });
    }
    ensure!(
        races
            .iter()
            .all(|race| race.is_some() == races[0].is_some()),
        "the order matters: {races:?}"
    );
    Ok(races.pop().flatten())
}

/// Requires a race between two lines if `lines` has any, and no race otherwise.
pub(super) fn expect(race: &Option<Race>, lines: Option<[u32; 2]>) -> Result<()> {
    let places = race.as_ref().map(|race| {
        race.sides
            .each_ref()
            .map(|side| (side.file.as_deref(), side.line))
    });
    let wanted = lines.map(|lines| lines.map(|line| (Some(FILE), Some(line))));
    ensure!(
        places == wanted,
        "expected a race of the lines {lines:?}, and found {race:?}"
    );
    Ok(())
}
