//! Makes a launch again without checking, ordering or packing it, as loops of small kernels need.
//!
//! An epoch keeps a few of its launches in the driver's own form. A launch with the same kernel,
//! sizes and arguments is then only handed to the driver again, and noted in the journal.
//!
//! That is sound for as long as the epoch is open. It keeps the kernel and the fault record alive,
//! and any use that conflicts with the launch's would have had to close it.

use std::ops::Range;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use super::{Arg, Compiled, LaunchConfig};
use crate::Result;
use crate::backend::{Launch, Packet};
use crate::codegen::Tag;
use crate::runtime::command::{Dispatch, Uses};
use crate::runtime::order::Submitter;

/// How many launches an epoch keeps.
const MAX_REPEATS: usize = 8;

/// Digests of the arguments of a program's last two launches. They tell when to look for a repeat,
/// and no more.
#[derive(Debug, Default)]
pub(super) struct Recent([AtomicU64; 2]);

impl Recent {
    /// Whether `args` seem to have been among them. They become the last.
    #[inline(always)]
    pub(super) fn had(&self, args: &[Arg<'_>]) -> bool {
        let mix = |digest: u64, arg: &Arg<'_>| {
            let [first, second, ..] = arg.key()?;
            Some((digest ^ first ^ second.rotate_left(32)).wrapping_mul(0x9e37_79b9_7f4a_7c15))
        };
        let Some(digest) = args.iter().try_fold(1, mix) else {
            return false;
        };
        let [last, before] = [self.0[0].load(Relaxed), self.0[1].load(Relaxed)];
        if digest != last {
            self.0[0].store(digest, Relaxed);
            self.0[1].store(last, Relaxed);
        }
        digest == last || digest == before
    }
}

/// The launches of an open epoch that can be made again.
#[derive(Debug, Default)]
pub(in crate::runtime) struct Repeats(Vec<Repeat>);

#[derive(Debug)]
struct Repeat {
    /// Its address, which the epoch keeps from being reused.
    kernel: usize,
    config: LaunchConfig,
    keys: Vec<Option<[u64; 4]>>,
    /// The kernel's position in the epoch, if it has checks.
    checked: Option<usize>,
    /// Where its uses are in the epoch's journal.
    accesses: Range<usize>,
    packet: Box<dyn Packet>,
}

impl Repeats {
    #[inline(always)]
    fn position(
        &self,
        kernel: &Compiled,
        config: &LaunchConfig,
        args: &[Arg<'_>],
    ) -> Option<usize> {
        self.0.iter().position(|repeat| {
            repeat.kernel == std::ptr::from_ref(kernel).addr()
                && repeat.keys.len() == args.len()
                && repeat
                    .keys
                    .iter()
                    .zip(args)
                    .all(|(key, arg)| key.is_some() && *key == arg.key())
                && repeat.config == *config
        })
    }

    pub(in crate::runtime) fn clear(&mut self) {
        self.0.clear();
    }
}

/// Makes the launch, if the open epoch has kept it and has room for it.
#[inline(always)]
pub(super) fn repeat(
    submitter: &mut Submitter<'_>,
    kernel: &Compiled,
    config: &LaunchConfig,
    args: &[Arg<'_>],
) -> Option<Result<()>> {
    if !submitter.count_command() {
        return None;
    }
    let position = submitter.repeats().position(kernel, config, args)?;
    let kept = &submitter.repeats().0[position];
    let accesses = kept.accesses.clone();
    let slot = kept.checked.map(|kernel| submitter.next_slot(kernel));
    let tag = Tag::new(slot.unwrap_or(0), 0);
    // SAFETY: the open epoch has made this very launch, so it holds the kernel and the record and
    // has the uses.
    let launched = unsafe { submitter.repeats().0[position].packet.launch(tag) };
    Some(launched.map(|()| submitter.journal().compute(accesses, slot)))
}

/// Keeps a launch for the open epoch to repeat, if there is room.
///
/// # Safety
/// `dispatch` and its `uses` are what `config` and `args` make, and the open epoch has admitted the
/// uses.
pub(super) unsafe fn keep(
    submitter: &mut Submitter<'_>,
    dispatch: &Dispatch<'_>,
    uses: Uses<'_, '_>,
    config: LaunchConfig,
    args: &[Arg<'_>],
) -> Result<()> {
    if submitter.repeats().0.len() >= MAX_REPEATS {
        return Ok(());
    }
    let checked = submitter.keep_kernel(&dispatch.kernel)?;
    // SAFETY: the caller vouches for the launch, and the epoch keeps the kernel and the record.
    let pack = |launch: &Launch<'_>| unsafe { submitter.queue().pack(launch) };
    let Some(packet) =
        dispatch.with_launch(uses, submitter.fault_record(), Tag::new(0, 0), pack)?
    else {
        return Ok(());
    };
    let kernel = std::ptr::from_ref::<Compiled>(&dispatch.kernel).addr();
    let keys = args.iter().map(Arg::key).collect();
    let accesses = submitter.journal().accesses(uses, dispatch.kernel.unread);
    submitter.repeats().0.push(Repeat {
        kernel,
        config,
        keys,
        checked,
        accesses,
        packet,
    });
    Ok(())
}
