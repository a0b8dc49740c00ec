//! What needs no GPU: the environment, the rendezvous, and a communicator on the host whose link is
//! a script.

use std::mem::MaybeUninit;
use std::path::Path;
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};
use std::{fs, thread};

use super::watchdog::Watchdog;
use super::{Communicator, Placement, Reduction, rendezvous};
use crate::backend::{
    Closure, FaultRecord, Launch, Pitched, Queue, RankLink, Region, RendezvousId, Signal, Transfer,
};
use crate::prelude::*;
use crate::sync::lock;
use crate::{Error, HostOptions, Result};

const SHORT: Duration = Duration::from_millis(100);
const LONG: Duration = Duration::from_secs(60);

#[track_caller]
fn refused<T>(result: Result<T>, words: &str) {
    let message = result.err().expect("it must fail").to_string();
    assert!(message.contains(words), "{message}");
}

#[test]
fn each_launcher_is_understood() {
    let read = |text: &str| {
        let value = |name: &str| {
            text.split(' ')
                .find_map(|pair| Some(pair.strip_prefix(name)?.strip_prefix('=')?.into()))
        };
        Placement::from_variables(value)
            .map(|place| (place.rank(), place.size(), place.local_rank()))
    };
    let slurm = "SLURM_PROCID=5 SLURM_STEP_NUM_TASKS=8 SLURM_LOCALID=1";
    for (variables, expected) in [
        ("RANK=", (5, 8, Some(1))),
        ("PMI_RANK=5 PMI_SIZE=8", (5, 8, Some(1))),
        ("PMI_RANK=2 PMI_SIZE=3 MPI_LOCALRANKID=0", (2, 3, Some(0))),
        (
            "OMPI_COMM_WORLD_RANK=6 OMPI_COMM_WORLD_SIZE=7 OMPI_COMM_WORLD_LOCAL_RANK=2",
            (6, 7, Some(2)),
        ),
        ("RANK=43 WORLD_SIZE=64 LOCAL_RANK=3", (43, 64, Some(3))),
        ("RANK=5 WORLD_SIZE=64", (5, 64, None)),
    ] {
        assert_eq!(
            read(&format!("{variables} {slurm}")).unwrap(),
            expected,
            "{variables}"
        );
    }
    refused(read(""), "none of RANK (torchrun), OMPI_COMM_WORLD_RANK");
    refused(
        read("SLURM_PROCID=0 SLURM_NTASKS=8"),
        "not SLURM_STEP_NUM_TASKS; did srun start",
    );
    refused(read("RANK=-1 WORLD_SIZE=2"), "RANK is `-1`");
    refused(
        read("RANK=2 WORLD_SIZE=2"),
        "by RANK and WORLD_SIZE, there is no rank 2 of 2",
    );
    refused(read("RANK=0 WORLD_SIZE=2147483647"), "at most 1048576");
}

/// Has each of `ranks`, given with the size that it believes, come after the one before.
fn gather(
    path: &Path,
    ranks: &[(usize, usize)],
    timeout: Duration,
    id: u8,
) -> Vec<Result<RendezvousId>> {
    thread::scope(|scope| {
        let start = |&(rank, size): &(usize, usize)| {
            thread::sleep(Duration::from_millis(15));
            scope.spawn(move || {
                rendezvous::meet(path, Placement::new(rank, size)?, timeout, || {
                    Ok([id + rank as u8; 128])
                })
            })
        };
        Vec::from_iter(ranks.iter().map(start))
            .into_iter()
            .map(|rank| rank.join().unwrap())
            .collect()
    })
}

#[test]
fn ranks_meet_whatever_a_crash_has_left() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("meeting");
    for (id, order) in [(1, [0, 1, 2]), (2, [2, 1, 0]), (3, [1, 0, 2])] {
        let magic = b"gpu-hl rendezvous 1\n".as_slice();
        let word = [9; 8].as_slice();
        fs::write(&path, [magic, &[99; 128], word, word, word].concat()).unwrap();
        fs::write(folder.path().join("meeting.2"), [magic, word].concat()).unwrap();
        for point in gather(&path, &order.map(|rank| (rank, 3)), LONG, id) {
            assert_eq!(point.unwrap(), [id; 128]);
        }
        assert_eq!(fs::read_dir(folder.path()).unwrap().count(), 0);
    }
    assert_eq!(
        gather(&path, &[(0, 1)], Duration::ZERO, 4)
            .remove(0)
            .unwrap(),
        [4; 128]
    );
}

#[test]
fn a_meeting_that_fails_says_why() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("meeting");
    refused(
        gather(&path, &[(0, 3)], SHORT, 0).remove(0),
        "rank 0 of 3: ranks 1, 2 did not come to",
    );
    refused(
        gather(&path, &[(0, 64)], SHORT, 0).remove(0),
        "7, 8 and 55 more did not come",
    );
    refused(
        gather(&path, &[(1, 2)], SHORT, 0).remove(0),
        "rank 0 did not come",
    );
    refused(
        gather(&path, &[(0, 2), (1, 3)], LONG, 0).remove(1),
        "rank 1 of 3: rank 0 counts 2 ranks",
    );
    refused(
        gather(&path.join("absent"), &[(1, 2)], LONG, 0).remove(0),
        "cannot write",
    );
    assert_eq!(fs::read_dir(folder.path()).unwrap().count(), 0);
    fs::write(&path, "a thesis").unwrap();
    gather(&path, &[(0, 2), (1, 2)], LONG, 0)
        .into_iter()
        .for_each(|met| refused(met, "holds something else"));
    assert_eq!(fs::read_to_string(&path).unwrap(), "a thesis");

    // It takes no room on the disk, and would not fit in memory.
    fs::File::create(&path)
        .unwrap()
        .set_len(if cfg!(unix) { 1 << 40 } else { 1 })
        .unwrap();
    refused(
        gather(&path, &[(0, 1)], LONG, 0).remove(0),
        "holds something else",
    );
    refused(
        gather(folder.path(), &[(0, 1)], LONG, 0).remove(0),
        "is not an ordinary file",
    );
    if cfg!(unix) {
        let pipe = folder.path().join("pipe");
        assert!(
            std::process::Command::new("mkfifo")
                .arg(&pipe)
                .status()
                .unwrap()
                .success()
        );
        gather(&pipe, &[(0, 2), (1, 2)], LONG, 0)
            .into_iter()
            .for_each(|met| refused(met, "not an ordinary file"));
        assert!(pipe.exists());
    }
}

/// What the other ranks do, and what has become of the link.
#[derive(Debug, Default)]
struct Script {
    is_connecting: AtomicBool,
    is_stuck: AtomicBool,
    is_broken: AtomicBool,
    is_closed: AtomicBool,
    is_dropped: AtomicBool,
    /// Each send and receive: the peer, the offset and the bytes.
    parts: Mutex<Vec<[usize; 3]>>,
}

#[derive(Debug)]
struct Scripted(Arc<Script>);

impl RankLink for Scripted {
    fn is_ready(&mut self) -> Result<bool> {
        match self.0.is_broken.load(SeqCst) {
            true => Err(Error::invalid("the cable is cut")),
            false => Ok(!self.0.is_connecting.load(SeqCst)),
        }
    }

    unsafe fn start(&mut self, queue: &dyn Queue, transfers: &[Transfer<'_>]) -> Result<()> {
        for transfer in transfers {
            if let Transfer::Send(region, peer) | Transfer::Receive(region, peer) = transfer {
                lock(&self.0.parts).push([*peer, region.offset, region.bytes]);
            }
        }
        let script = self.0.clone();
        queue.call(Box::new(move || {
            while script.is_stuck.load(SeqCst) && !script.is_dropped.load(SeqCst) {
                thread::sleep(Duration::from_millis(1));
            }
        }))
    }

    fn close(self: Box<Self>) {
        self.0.is_closed.store(true, SeqCst);
    }
}

impl Drop for Scripted {
    fn drop(&mut self) {
        self.0.is_dropped.store(true, SeqCst);
    }
}

/// Rank 1 of 3.
fn scripted(script: &Arc<Script>, timeout: Duration) -> Result<(Communicator, Stream)> {
    let device = Device::host(HostOptions::default())?;
    let link = Box::new(Scripted(script.clone()));
    Ok((
        Communicator::around(&device, link, Placement::new(1, 3)?, timeout)?,
        device.stream()?,
    ))
}

#[test]
fn a_rank_that_never_connects_is_a_time_out() -> Result<()> {
    let script = Arc::new(Script {
        is_connecting: true.into(),
        ..Script::default()
    });
    refused(
        scripted(&script, SHORT),
        "rank 1 of 3: joining the other ranks did not end within 100ms",
    );
    assert!(script.is_dropped.load(SeqCst) && !script.is_closed.load(SeqCst));

    let script = Arc::default();
    let (mut ranks, stream) = scripted(&script, SHORT)?;
    script.is_connecting.store(true, SeqCst);
    refused(
        ranks.send(&stream, &stream.zeros::<u8>(1)?, 0),
        "a send did not end within",
    );
    assert!(
        script.is_dropped.load(SeqCst),
        "the call returned while the link could still use its buffer"
    );
    Ok(())
}

#[test]
fn tainted_data_never_leaves_its_rank() -> Result<()> {
    let script = Arc::default();
    let (mut ranks, stream) = scripted(&script, LONG)?;
    let one = stream.upload(&[7u32])?;
    let faulty = || stream.collect(one.gather(counting(0..2u32)));

    let mut items = faulty()?;
    ranks.receive(&stream, &mut items, 0)?;
    stream.download(&items)?;

    refused(
        ranks.send(&stream, &faulty()?, 2),
        "index 1 is out of range",
    );
    assert_eq!(*lock(&script.parts), [[0, 0, 8]]);
    assert!(
        script.is_dropped.load(SeqCst),
        "the other ranks would go on waiting"
    );
    refused(
        ranks.send(&stream, &one, 2),
        "a send was given data that came from a fault",
    );
    Ok(())
}

#[test]
fn what_a_failed_call_wrote_does_not_leave_through_another_communicator() -> Result<()> {
    let stuck = Arc::new(Script {
        is_stuck: true.into(),
        ..Script::default()
    });
    let (mut first, stream) = scripted(&stuck, LONG)?;
    let sound = Arc::<Script>::default();
    let link = Box::new(Scripted(sound.clone()));
    let mut second = Communicator::around(stream.device(), link, Placement::new(0, 2)?, LONG)?;

    let mut items = stream.zeros::<f32>(5)?;
    first.all_reduce(&stream, &mut items, Reduction::Sum)?;
    first.set_timeout(SHORT);
    refused(
        second.send(&stream, &items, 1),
        "an all-reduce did not end within",
    );
    assert!(lock(&sound.parts).is_empty());
    Ok(())
}

#[test]
fn a_stuck_call_fails_the_work_that_follows_it() -> Result<()> {
    for (is_broken, words) in [
        (false, "an all-reduce did not end within 100ms"),
        (true, "all-reduce, the cable is cut"),
    ] {
        let script = Arc::default();
        let (mut ranks, stream) = scripted(&script, LONG)?;
        let mut items = stream.zeros::<u32>(5)?;
        let other = stream.device().stream()?;
        script.is_stuck.store(true, SeqCst);
        let start = Instant::now();
        ranks.all_reduce(&stream, &mut items, Reduction::Sum)?;
        script.is_broken.store(is_broken, SeqCst);
        ranks.set_timeout(if is_broken { LONG } else { SHORT });
        refused(other.download(&items), words);
        assert!(start.elapsed() < LONG / 2 && (is_broken || start.elapsed() >= SHORT));
        refused(stream.wait(), words);
        refused(ranks.broadcast(&stream, &mut items, 0), words);
        refused(stream.download(&items), words);
        assert_eq!(stream.download_ignoring_faults(&items)?, [0; 5]);
        drop(ranks);
        assert!(!script.is_closed.load(SeqCst));
    }
    Ok(())
}

/// A queue whose driver is held by a thread that frees memory, which lasts until the link is
/// dropped.
#[derive(Debug)]
struct Held(Arc<Script>);

impl Held {
    fn enter<T>(&self) -> Result<T> {
        let start = Instant::now();
        while !self.0.is_dropped.load(SeqCst) && start.elapsed() < LONG / 6 {
            thread::sleep(Duration::from_millis(1));
        }
        Err(Error::invalid("the driver was held"))
    }
}

macro_rules! held {
    ($([$($unsafe:tt)?] $name:ident($($type:ty),*) -> $output:ty;)*) => {
        impl Queue for Held {
            $($($unsafe)? fn $name(&self, $(_: $type),*) -> Result<$output> { self.enter() })*
        }
    };
}
held! {
    [unsafe] upload(&[u8], Region<'_>) -> ();
    [unsafe] download(Region<'_>, &mut [MaybeUninit<u8>]) -> ();
    [unsafe] copy(Region<'_>, Region<'_>) -> ();
    [unsafe] copy_pitched((Region<'_>, Pitched), (Region<'_>, Pitched)) -> ();
    [unsafe] fill(Region<'_>, &[u8]) -> ();
    [unsafe] launch(&Launch<'_>) -> ();
    [unsafe] signal(Option<&dyn FaultRecord>) -> Arc<dyn Signal>;
    [] call(Closure) -> ();
    [] wait_for(&Arc<dyn Signal>) -> ();
    [] finish() -> ();
}

#[test]
fn a_call_that_waits_for_the_driver_does_not_hold_up_the_time_out() -> Result<()> {
    let script = Arc::new(Script {
        is_stuck: true.into(),
        ..Script::default()
    });
    let watchdog = Watchdog::join(
        Box::new(Scripted(script.clone())),
        Placement::new(1, 3)?,
        3 * SHORT,
    )?;
    let stream = Device::host(HostOptions::default())?.stream()?;
    let start = Instant::now();
    // SAFETY: there are no transfers, and nothing else uses the queues.
    unsafe {
        watchdog.run("the first", &*stream.timeline.queue, &[])?;
        refused(
            watchdog.run("the second", &Held(script), &[]),
            "the first did not end within 300ms",
        );
    }
    assert!(start.elapsed() < LONG / 6);
    Ok(())
}

#[test]
fn an_idle_communicator_has_no_deadline_and_closes_after_its_calls() -> Result<()> {
    let script = Arc::default();
    let (mut ranks, stream) = scripted(&script, LONG)?;
    let mut items = stream.zeros::<u32>(5)?;
    ranks.set_timeout(SHORT);
    thread::sleep(2 * SHORT);
    ranks.set_timeout(Duration::MAX);
    script.is_stuck.store(true, SeqCst);
    ranks.broadcast(&stream, &mut items, 0)?;
    let dropping = thread::spawn(move || drop(ranks));
    thread::sleep(SHORT);
    assert!(!dropping.is_finished() && !script.is_dropped.load(SeqCst));
    script.is_stuck.store(false, SeqCst);
    dropping.join().unwrap();
    assert!(script.is_closed.load(SeqCst));
    stream.wait()
}

#[test]
fn a_link_that_broke_while_idle_is_dropped_and_not_closed() -> Result<()> {
    let script = Arc::default();
    let (ranks, _stream) = scripted(&script, LONG)?;
    script.is_broken.store(true, SeqCst);
    drop(ranks);
    assert!(script.is_dropped.load(SeqCst) && !script.is_closed.load(SeqCst));
    Ok(())
}

#[test]
fn calls_are_checked_before_they_reach_the_link() -> Result<()> {
    let script = Arc::<Script>::default();
    let (mut ranks, stream) = scripted(&script, LONG)?;
    let s = &stream;
    let from = &stream.zeros::<u32>(6)?;
    let to = &mut stream.zeros::<u32>(4)?;
    refused(
        ranks.all_gather(s, from, to),
        "4 elements are not 6 for each of 3 ranks",
    );
    refused(
        ranks.reduce_scatter(s, from, to, Reduction::Sum),
        "6 elements are not 4 for each",
    );
    refused(ranks.broadcast(s, to, 3), "no rank 3 of 3");
    refused(ranks.reduce(s, to, Reduction::Max, usize::MAX), "no rank");
    refused(ranks.send(s, from, 1), "to itself only");
    refused(ranks.receive(s, to, 3), "no rank 3");
    refused(ranks.send_receive(s, from, 1, to, 0), "to itself only");
    refused(
        ranks.send_receive(s, from, 1, to, 1),
        "sends itself 6 elements, and expects 4",
    );
    refused(
        ranks.all_to_all(s, from, &[3, 3], to, &[1, 3, 0]),
        "2 send counts for 3 ranks",
    );
    refused(
        ranks.all_to_all(s, from, &[3, 3, 0], to, &[usize::MAX, 3, 2]),
        "receive counts add up to",
    );
    refused(
        ranks.all_to_all(s, from, &[3, 3, 0], to, &[1, 2, 1]),
        "sends itself 3 elements, and expects 2",
    );
    refused(
        ranks.all_reduce(s, &mut s.zeros::<i16>(1)?, Reduction::Min),
        "`Min` of int16",
    );
    refused(
        ranks.all_reduce(s, &mut s.zeros::<Complex<f32>>(1)?, Reduction::Product),
        "`Product` of complex64",
    );
    let mut by_columns = Array::new(s.zeros::<u32>(6)?, &[2, 3], Order::ColumnMajor)?;
    refused(
        ranks.all_reduce(s, &mut by_columns, Reduction::Sum),
        "column-major",
    );
    refused(ranks.send(s, &by_columns, 0), "column-major");
    refused(
        ranks.all_to_all(s, &by_columns, &[3, 2, 1], to, &[1, 2, 1]),
        "column-major",
    );
    refused(
        ranks.send(s, &s.device().pinned::<u8>(1)?, 0),
        "pinned memory",
    );
    let foreign = Device::host(HostOptions::default())?.stream()?;
    refused(
        ranks.send(s, &foreign.zeros::<u8>(1)?, 0),
        "a buffer belongs to another device",
    );
    refused(
        ranks.send(&foreign, from, 0),
        "the communicator belongs to another device",
    );
    refused(
        s.device().record(|s| ranks.send(s, from, 0)),
        "a send cannot be recorded",
    );
    assert!(lock(&script.parts).is_empty());

    ranks.all_to_all(s, &from.slice(1..)?, &[3, 2, 0], to, &[1, 2, 1])?;
    assert_eq!(
        *lock(&script.parts),
        [
            [0, 4, 12],
            [0, 0, 4],
            [1, 16, 8],
            [1, 4, 8],
            [2, 24, 0],
            [2, 12, 4]
        ]
    );
    stream.wait()
}
