//! CUB, through the library that `cargo xtask bench` builds of `cub/shim.cu` and puts beside this program.

use std::cell::Cell;
use std::ffi::{CStr, c_char, c_int};
use std::sync::OnceLock;

use anyhow::{Result, bail, ensure};
use bytemuck::Pod;
use cudarc::driver::{CudaSlice, result, sys};

use super::{Side, Task};
use crate::cuda::Peer;
use crate::rows::{Setup, Skip};
use crate::timing::Work;

/// `Call` in the shim.
#[repr(C)]
#[derive(Clone, Copy)]
struct Call {
    scratch: u64,
    bytes: usize,
    stream: sys::CUstream,
    buffers: [u64; 5],
    items: c_int,
    segments: c_int,
    in_spare: c_int,
}

type Algorithm = unsafe extern "C" fn(*mut Call) -> c_int;

/// The shim, and a stream for it. Its CUDA runtime uses the context that is current, which is the primary one.
pub(super) struct Library {
    shim: &'static libloading::Library,
    peer: Peer,
}

impl Library {
    pub(super) fn beside(setup: &Setup) -> Result<Self> {
        // The CUDA runtime within it has handlers for the process's exit, so it is never unloaded.
        static SHIM: OnceLock<libloading::Library> = OnceLock::new();

        let peer = Peer::on_card_of(setup)?;
        if let Some(shim) = SHIM.get() {
            return Ok(Self { shim, peer });
        }
        let path = std::env::current_exe()?.with_file_name(libloading::library_filename("cub_shim"));
        if !path.exists() {
            bail!(Skip("its peer needs the CUB shim, which `cargo xtask bench` builds"));
        }
        // SAFETY: it is the shim, whose initialisers only register its kernels.
        let loaded = unsafe { libloading::Library::new(&path) }?;
        let shim = SHIM.get_or_init(|| loaded);
        // SAFETY: that is the function's type.
        let version = unsafe { shim.get::<extern "C" fn() -> c_int>("shim_cub_version") }?();
        eprintln!("the peer is CUB {}.{}.{}", version / 100_000, version / 100 % 1000, version % 100);
        Ok(Self { shim, peer })
    }

    fn check(&self, status: c_int) -> Result<()> {
        if status == 0 {
            return Ok(());
        }
        // SAFETY: that is the function's type, and it gives a static C string for any number.
        let text = unsafe {
            CStr::from_ptr(self.shim.get::<extern "C" fn(c_int) -> *const c_char>("shim_error_text")?(status))
        };
        bail!("CUB failed: {}", text.to_string_lossy())
    }
}

/// One of an algorithm's buffers.
#[derive(Clone, Copy)]
enum Role<'a> {
    Input(&'a [u8]),
    /// A result of so many bytes.
    Output(usize),
    /// An input and a result. The result may also be in the next buffer, if that is a spare.
    InPlace(&'a [u8]),
    /// So many bytes.
    Spare(usize),
}

/// A task in the shim's terms.
struct Plan<'a> {
    name: &'static str,
    items: usize,
    segments: usize,
    buffers: Vec<Role<'a>>,
}

fn input<T: Pod>(items: &[T]) -> Role<'_> {
    Role::Input(bytemuck::cast_slice(items))
}

/// A result with room for as much as `items`.
fn like<T>(items: &[T]) -> Role<'static> {
    Role::Output(size_of_val(items))
}

fn double<T: Pod>(items: &[T]) -> Vec<Role<'_>> {
    vec![Role::InPlace(bytemuck::cast_slice(items)), Role::Spare(size_of_val(items))]
}

/// The number of segments, which must lie in order within `len` items.
fn segments(offsets: &[u32], len: usize) -> Result<usize> {
    ensure!(offsets.is_sorted() && offsets.last().is_some_and(|&end| end as usize <= len), "bad offsets");
    Ok(offsets.len() - 1)
}

impl<'a> Plan<'a> {
    /// Fails unless the algorithm stays within the buffers.
    fn of(task: Task<'a>) -> Result<Self> {
        let word = Role::Output(4);
        let plan = |name, items, buffers| Self { name, items, segments: 0, buffers };
        Ok(match task {
            Task::Sum(x) => plan("sum", x.len(), vec![input(x), word]),
            Task::Argmax(x) => plan("argmax", x.len(), vec![input(x), word, Role::Output(8)]),
            Task::ExclusiveSum(x) => plan("exclusive_sum", x.len(), vec![input(x), like(x)]),
            Task::SelectOdd(x) => plan("select_odd", x.len(), vec![input(x), like(x), word]),
            Task::SumByKey(keys, x) => {
                plan("sum_by_key", keys.len().min(x.len()), vec![input(keys), input(x), like(keys), like(x), word])
            }
            Task::RunLengths(x) => plan("run_length_encode", x.len(), vec![input(x), like(x), like(x), word]),
            Task::Histogram(x) => plan("histogram", x.len(), vec![input(x), Role::Output(4 * 256)]),
            Task::Sort(keys) => plan("sort_u32", keys.len(), double(keys)),
            Task::SortWide(keys) => plan("sort_u64", keys.len(), double(keys)),
            Task::SortPairs(keys, x) => plan("sort_pairs", keys.len().min(x.len()), [double(keys), double(x)].concat()),
            Task::MergeSort(keys) => plan("merge_sort", keys.len(), vec![Role::InPlace(bytemuck::cast_slice(keys))]),
            Task::SumSegments { items, offsets } => {
                let buffers = vec![input(items), input(offsets), like(offsets)];
                Self { segments: segments(offsets, items.len())?, ..plan("sum_segments", items.len(), buffers) }
            }
            Task::SortSegments { keys, offsets } => {
                let buffers = [double(keys), vec![input(offsets)]].concat();
                Self { segments: segments(offsets, keys.len())?, ..plan("sort_segments", keys.len(), buffers) }
            }
            Task::CopyRanges { items, offsets, places, by_bytes } => {
                let segments = segments(offsets, items.len())?;
                let fits =
                    |(ends, &place): (&[u32], &u32)| place as usize + (ends[1] - ends[0]) as usize <= items.len();
                ensure!(places.len() == segments && offsets.windows(2).zip(places).all(fits), "bad places");
                let name = if by_bytes { "memcpy_ranges" } else { "copy_ranges" };
                let buffers = vec![input(items), input(offsets), input(places), like(items)];
                Self { segments, ..plan(name, items.len(), buffers) }
            }
        })
    }
}

pub(super) struct Cub<'a> {
    library: &'a Library,
    algorithm: Algorithm,
    call: Cell<Call>,
    /// The call's buffers, and then its scratch memory.
    buffers: Vec<CudaSlice<u8>>,
    /// Which of them are results.
    results: Vec<usize>,
    /// The address of each that is changed in place, and a copy of its input.
    originals: Vec<(u64, CudaSlice<u8>)>,
}

impl<'a> Cub<'a> {
    pub(super) fn new(library: &'a Library, task: Task<'_>) -> Result<Self> {
        let (plan, peer, stream) = (Plan::of(task)?, &library.peer, &library.peer.stream);
        // SAFETY: every algorithm in the shim has this type.
        let algorithm = *unsafe { library.shim.get::<Algorithm>(format!("shim_{}", plan.name).as_str()) }?;
        let (mut buffers, mut results, mut originals, mut addresses) = (Vec::new(), Vec::new(), Vec::new(), [0; 5]);
        for (index, role) in plan.buffers.into_iter().enumerate() {
            let buffer = match role {
                Role::Input(bytes) | Role::InPlace(bytes) => stream.clone_htod(bytes)?,
                Role::Output(bytes) | Role::Spare(bytes) => stream.alloc_zeros(bytes)?,
            };
            addresses[index] = peer.address(&buffer);
            if let Role::Output(_) | Role::InPlace(_) = role {
                results.push(index);
            }
            if let Role::InPlace(_) = role {
                originals.push((addresses[index], stream.clone_dtod(&buffer)?));
            }
            buffers.push(buffer);
        }
        let (items, segments, handle) = (plan.items.try_into()?, plan.segments.try_into()?, stream.cu_stream());
        let call = Call { scratch: 0, bytes: 0, stream: handle, buffers: addresses, items, segments, in_spare: 0 };
        let mut cub = Self { library, algorithm, call: Cell::new(call), buffers, results, originals };

        // Without scratch memory, the call only says how much it needs.
        cub.start()?;
        let scratch = stream.alloc_zeros(cub.call.get().bytes.max(1))?;
        cub.call.get_mut().scratch = peer.address(&scratch);
        cub.buffers.push(scratch);
        stream.synchronize()?;
        Ok(cub)
    }

    fn start(&self) -> Result<()> {
        self.library.peer.stream.context().bind_to_thread()?;
        // SAFETY: the buffers are alive and as the plan has them, and the scratch memory is absent or as large as asked.
        self.library.check(unsafe { (self.algorithm)(self.call.as_ptr()) })
    }

    fn restore(&self) -> Result<()> {
        let peer = &self.library.peer;
        peer.stream.context().bind_to_thread()?;
        for (to, original) in &self.originals {
            // SAFETY: both buffers are alive, have this length, and are used on this stream alone.
            unsafe { result::memcpy_dtod_async(*to, peer.address(original), original.len(), peer.stream.cu_stream()) }?;
        }
        Ok(())
    }
}

impl Side for Cub<'_> {
    fn work(&self) -> Work<'_> {
        let work = self.library.peer.work(|| self.start());
        if self.originals.is_empty() { work } else { work.after(|| self.restore()) }
    }

    fn read(&self, result: usize, bytes: &mut [u8]) -> Result<()> {
        let buffer = &self.buffers[self.results[result] + self.call.get().in_spare as usize];
        ensure!(bytes.len() <= buffer.len(), "CUB's result has only {} bytes", buffer.len());
        let stream = &self.library.peer.stream;
        stream.memcpy_dtoh(&buffer.slice(..bytes.len()), bytes)?;
        Ok(stream.synchronize()?)
    }
}
