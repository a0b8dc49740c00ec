//! Programs that move items of any type between lazy ports.
//!
//! A port is code that reads or writes a *chunk* of adjacent items. Such a program has one axis and
//! no expressions, and gives a callee each lane's whole tile. Its kernel finds the length by
//! itself, so a launch needs the program only if that kernel has yet to be built.

use std::any::TypeId;

use smallvec::SmallVec;

use super::emit::{self, Stage};
use super::schedule::{GROUP, Hardware, MAX_LANES, transfer_groups};
use super::spec::{Instance, MAX_NARROW};
use super::{Callee, ProgramBuilder};
use crate::ir::{self, Kernel};
use crate::lang::fragment::LaunchKey;
use crate::runtime::with_fitting_groups;
use crate::{Arg, Device, LaunchConfig, Result, Stream};

/// What makes a program a transfer.
#[derive(Clone, Copy, Debug, Hash)]
pub(super) struct Transfer {
    /// The items in a whole chunk, a power of two.
    pub items: usize,
}

impl Transfer {
    /// The callee that gives the number of items, as a `U64`.
    pub(super) const LENGTH: usize = 0;
    /// The callee that takes a chunk's number and its constant length as `U64`s, and moves it.
    pub(super) const MOVE: usize = 1;

    /// Unless it `is_narrow`, the kernel counts in 64 bits.
    fn kernel(self, device: &Device, is_narrow: bool, callees: &[&dyn Callee]) -> Result<Kernel> {
        let mut builder = ProgramBuilder::new();
        builder.axis(MAX_NARROW as usize + usize::from(!is_narrow), false);
        builder.program.transfer = Some(self);
        let Instance { spec, .. } = Instance::new(&builder.program, Hardware::of(device));
        ir::with_deep_stack(|| {
            emit::kernel("transfer", device.target(), &spec, Stage::Whole, callees)
        })
    }
}

/// Has `mover` move as many items of `item_bytes` as `length` gives, which is at most `capacity`.
pub(crate) fn transfer(
    stream: &Stream,
    capacity: usize,
    item_bytes: usize,
    length: &dyn Callee,
    mover: &dyn Callee,
) -> Result<()> {
    let device = stream.device();
    let hardware = Hardware::of(device);
    let transfer = Transfer {
        items: hardware.vector(item_bytes.next_power_of_two()),
    };
    let is_narrow = capacity as i128 <= MAX_NARROW;

    let callees = [length, mover];
    let mut identities = Vec::with_capacity(64);
    let mut args: SmallVec<[Arg<'_>; 16]> = SmallVec::new();
    for callee in callees {
        callee.identify(&mut identities);
        identities.push(identities.len() as u64);
        callee.pass(&mut |arg| args.push(arg));
    }

    with_fitting_groups(|| {
        let is_processor = device.target().is_processor();
        let group = if is_processor {
            MAX_LANES
        } else {
            hardware.fit_group(GROUP)
        };
        let mut key = LaunchKey::<128>::of((TypeId::of::<Transfer>(), transfer, is_narrow, group));
        key.0.extend_from_slice(&identities);
        let kernel =
            device.kept_program(&key.0, &|| transfer.kernel(device, is_narrow, &callees))?;
        // The groups go round until all is done, so any number of them serves.
        let groups = match is_processor {
            true => transfer_groups(capacity),
            false => capacity.div_ceil(group * transfer.items),
        };
        let groups = groups.min(device.target().max_grid[0] as usize);
        kernel.launch_args(stream, LaunchConfig::grid(groups).group(group), &args)
    })
}
