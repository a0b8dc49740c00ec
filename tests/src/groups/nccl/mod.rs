//! Communicators. Each rank is a child process, and all share the one GPU and talk over the
//! loopback interface.

mod collectives;
mod failures;
mod kit;
mod sorting;

use anyhow::Result;
use gpu_hl::Backend;
use gpu_hl::cluster::{Communicator, CommunicatorId, Placement};

use self::kit::{PATIENCE, join, run};
use crate::harness::{Case, Context, Selector, refused, skip};

pub(crate) const CASES: &[Case] = &[
    Case::new("one_rank", |context| run(context, "everything", 1)),
    Case::new("two_ranks", |context| run(context, "everything", 2)),
    Case::new("four_ranks", |context| run(context, "everything", 4)),
    Case::new(
        "a_killed_rank_fails_the_others",
        failures::a_killed_rank_fails_the_others,
    ),
    Case::new(
        "a_silent_rank_is_a_time_out",
        failures::a_silent_rank_is_a_time_out,
    ),
    Case::new("a_missing_rank_is_a_time_out", |context| {
        run(context, "wait_alone", 1)
    }),
    Case::new("wrong_counts_stay_within_buffers", |context| {
        run(context, "miscount", 2)
    }),
    Case::new("other_devices_have_none", other_devices_have_none),
    Case::new("the_sorts_logic_for_1_to_64_ranks", sorting::logic).once(),
    Case::new("the_sort_on_threads", sorting::on_threads).once(),
    Case::child("everything", everything),
    Case::child("lose_the_last", failures::lose_the_last),
    Case::child("wait_alone", failures::wait_alone),
    Case::child("miscount", failures::miscount),
];

fn everything(selector: &Selector) -> Result<()> {
    let (stream, mut ranks) = join(selector)?;
    collectives::check(&stream, &mut ranks)?;
    sorting::on_a_communicator(&stream, &mut ranks)?;
    println!("leaving");
    Ok(())
}

fn other_devices_have_none(context: &Context) -> Result<()> {
    let (device, words) = (&context.device, &["does not support communicators"]);
    if device.info().backend == Backend::Cuda {
        return Err(skip("the device has communicators"));
    }
    let folder = tempfile::tempdir()?;
    refused(CommunicatorId::new(device), words)?;
    refused(
        Communicator::through_file(
            device,
            folder.path().join("meeting"),
            Placement::new(1, 2)?,
            PATIENCE,
        ),
        words,
    )
    .map(drop)
}
