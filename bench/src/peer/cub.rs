//! CUB, through the library that `cargo xtask bench` builds of `cub/shim.cu` and puts beside this
//! program.

use std::cell::{Cell, RefCell};
use std::ffi::{CStr, c_char, c_int};
use std::sync::OnceLock;

use anyhow::{Result, bail, ensure};
use bytemuck::Pod;
use cudarc::driver::{CudaSlice, result, sys};

use super::staging::Staging;
use super::{Implementation, RawItems, Task};
use crate::cuda::CudaPeer;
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

/// The shim, and a stream for it. Its CUDA runtime uses the context that is current, which is the
/// primary one.
pub(super) struct Library {
    shim: &'static libloading::Library,
    peer: CudaPeer,
    staging: RefCell<Staging>,
    /// The element of its buffer at which each input and result starts.
    first: usize,
}

impl Library {
    pub(super) fn new(setup: &Setup) -> Result<Self> {
        // The CUDA runtime within it has handlers for the process's exit, so it is never unloaded.
        static SHIM: OnceLock<libloading::Library> = OnceLock::new();

        let peer = CudaPeer::on_card_of(setup)?;
        let staging = RefCell::new(Staging::new(peer.stream.clone())?);
        let first = setup.first;
        if let Some(shim) = SHIM.get() {
            return Ok(Self {
                shim,
                peer,
                staging,
                first,
            });
        }
        let path =
            std::env::current_exe()?.with_file_name(libloading::library_filename("cub_shim"));
        if !path.exists() {
            bail!(Skip(
                "its peer needs the CUB shim, which `cargo xtask bench` builds"
            ));
        }
        // SAFETY: it is the shim, whose initialisers only register its kernels.
        let loaded = unsafe { libloading::Library::new(&path) }?;
        let shim = SHIM.get_or_init(|| loaded);
        // SAFETY: that is the function's type.
        let version = unsafe { shim.get::<extern "C" fn() -> c_int>("shim_cub_version") }?();
        eprintln!(
            "the peer is CUB {}.{}.{}",
            version / 100_000,
            version / 100 % 1000,
            version % 100
        );
        Ok(Self {
            shim,
            peer,
            staging,
            first,
        })
    }

    fn check(&self, status: c_int) -> Result<()> {
        if status == 0 {
            return Ok(());
        }
        type ErrorText = extern "C" fn(c_int) -> *const c_char;
        // SAFETY: that is the function's type.
        let error_text = unsafe { self.shim.get::<ErrorText>("shim_error_text") }?;
        // SAFETY: it gives a static C string for any number.
        let text = unsafe { CStr::from_ptr(error_text(status)) };
        bail!("CUB failed: {}", text.to_string_lossy())
    }
}

/// One of an algorithm's buffers.
#[derive(Clone, Copy)]
enum Role<'a> {
    Input(RawItems<'a>),
    /// A result of `len` items of `width` bytes.
    Output {
        len: usize,
        width: usize,
    },
    /// An input and a result. The result may also be in the next buffer, if that is a spare.
    InPlace(RawItems<'a>),
    /// So many bytes.
    Spare(usize),
}

/// A task in the shim's terms: the name of a function there, and its sizes and buffers.
struct Signature<'a> {
    name: String,
    items: usize,
    segments: usize,
    buffers: Vec<Role<'a>>,
}

fn input<T: Pod>(items: &[T]) -> Role<'_> {
    Role::Input(RawItems::of(items))
}

/// A result with room for as much as `items`.
fn output_like(items: RawItems<'_>) -> Role<'static> {
    Role::Output {
        len: items.len(),
        width: items.width,
    }
}

/// An input and a spare of its size, between which a sort goes back and forth.
fn double_buffer(items: RawItems<'_>) -> Vec<Role<'_>> {
    vec![Role::InPlace(items), Role::Spare(items.bytes.len())]
}

/// The number of segments, which must lie in order within `len` items.
fn segments(offsets: &[u32], len: usize) -> Result<usize> {
    ensure!(
        offsets.is_sorted() && offsets.last().is_some_and(|&end| end as usize <= len),
        "bad offsets"
    );
    Ok(offsets.len() - 1)
}

impl<'a> Signature<'a> {
    /// Fails unless the algorithm stays within the buffers.
    fn of(task: Task<'a>) -> Result<Self> {
        let one = |width| Role::Output { len: 1, width };
        let signature = |name: &str, items, buffers| Self {
            name: name.into(),
            items,
            segments: 0,
            buffers,
        };
        let sized = |name, x: RawItems<'_>, buffers| {
            signature(&format!("{name}_{}", x.width), x.len(), buffers)
        };
        Ok(match task {
            Task::Sum(x) => sized("sum", x, vec![Role::Input(x), one(x.width)]),
            Task::SumFloats(x) => signature("sum_floats", x.len(), vec![input(x), one(4)]),
            Task::Argmax(x) => signature("argmax", x.len(), vec![input(x), one(4), one(8)]),
            Task::ExclusiveSum(x) => {
                sized("exclusive_sum", x, vec![Role::Input(x), output_like(x)])
            }
            Task::SelectOdd(x) => sized(
                "select_odd",
                x,
                vec![Role::Input(x), output_like(x), one(4)],
            ),
            Task::SumByKey(keys, x) => {
                let buffers = vec![
                    input(keys),
                    input(x),
                    output_like(RawItems::of(keys)),
                    output_like(RawItems::of(x)),
                    one(4),
                ];
                signature("sum_by_key", keys.len().min(x.len()), buffers)
            }
            Task::RunLengths(x) => signature(
                "run_length_encode",
                x.len(),
                vec![
                    input(x),
                    output_like(RawItems::of(x)),
                    output_like(RawItems::of(x)),
                    one(4),
                ],
            ),
            Task::Histogram(x) => signature(
                "histogram",
                x.len(),
                vec![input(x), Role::Output { len: 256, width: 4 }],
            ),
            Task::Sort(keys) => sized("sort", keys, double_buffer(keys)),
            Task::SortPairs(keys, x) => {
                ensure!(
                    (keys.len(), keys.width) == (x.len(), x.width),
                    "the keys and the values differ in size"
                );
                sized(
                    "sort_pairs",
                    keys,
                    [double_buffer(keys), double_buffer(x)].concat(),
                )
            }
            Task::MergeSort(keys) => signature(
                "merge_sort",
                keys.len(),
                vec![Role::InPlace(RawItems::of(keys))],
            ),
            Task::Merge(first, second) => {
                ensure!(
                    first.len() == second.len(),
                    "the inputs of a merge differ in length"
                );
                let merged = Role::Output {
                    len: 2 * first.len(),
                    width: 4,
                };
                signature(
                    "merge",
                    first.len(),
                    vec![input(first), input(second), merged],
                )
            }
            Task::SumSegments { items, offsets } => {
                let buffers = vec![
                    input(items),
                    input(offsets),
                    output_like(RawItems::of(offsets)),
                ];
                Self {
                    segments: segments(offsets, items.len())?,
                    ..signature("sum_segments", items.len(), buffers)
                }
            }
            Task::SortSegments { keys, offsets } => {
                let buffers = [double_buffer(RawItems::of(keys)), vec![input(offsets)]].concat();
                Self {
                    segments: segments(offsets, keys.len())?,
                    ..signature("sort_segments", keys.len(), buffers)
                }
            }
            Task::CopyRanges {
                items,
                offsets,
                places,
                by_bytes,
            } => {
                let segments = segments(offsets, items.len())?;
                let fits = |(ends, &place): (&[u32], &u32)| {
                    place as usize + (ends[1] - ends[0]) as usize <= items.len()
                };
                ensure!(
                    places.len() == segments && offsets.windows(2).zip(places).all(fits),
                    "bad places"
                );
                let name = if by_bytes {
                    "memcpy_ranges"
                } else {
                    "copy_ranges"
                };
                let buffers = vec![
                    input(items),
                    input(offsets),
                    input(places),
                    output_like(RawItems::of(items)),
                ];
                Self {
                    segments,
                    ..signature(name, items.len(), buffers)
                }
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
        let signature = Signature::of(task)?;
        let peer = &library.peer;
        let stream = &library.peer.stream;
        // SAFETY: every algorithm in the shim has this type.
        let algorithm = *unsafe {
            library
                .shim
                .get::<Algorithm>(format!("shim_{}", signature.name).as_str())
        }?;
        let mut buffers = Vec::new();
        let mut results = Vec::new();
        let mut originals = Vec::new();
        let mut addresses = [0; 5];
        for (index, role) in signature.buffers.into_iter().enumerate() {
            let (start, bytes) = match role {
                Role::Input(items) | Role::InPlace(items) => {
                    (library.first * items.width, items.bytes.len())
                }
                Role::Output { len, width } => (library.first * width, len * width),
                Role::Spare(bytes) => (0, bytes),
            };
            let mut buffer = stream.alloc_zeros(start + bytes)?;
            if let Role::Input(items) | Role::InPlace(items) = role {
                library
                    .staging
                    .borrow_mut()
                    .upload(items.bytes, &mut buffer, start)?;
            }
            addresses[index] = peer.address(&buffer) + start as u64;
            if let Role::Output { .. } | Role::InPlace(_) = role {
                results.push(index);
            }
            if let Role::InPlace(_) = role {
                originals.push((peer.address(&buffer), stream.clone_dtod(&buffer)?));
            }
            buffers.push(buffer);
        }
        let items = signature.items.try_into()?;
        let segments = signature.segments.try_into()?;
        let handle = stream.cu_stream();
        let call = Call {
            scratch: 0,
            bytes: 0,
            stream: handle,
            buffers: addresses,
            items,
            segments,
            in_spare: 0,
        };
        let mut cub = Self {
            library,
            algorithm,
            call: Cell::new(call),
            buffers,
            results,
            originals,
        };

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
        // SAFETY: the buffers are alive and as the signature has them, and the scratch memory is
        // absent or as large as asked.
        let status = unsafe { (self.algorithm)(self.call.as_ptr()) };
        self.library.check(status)
    }

    fn restore(&self) -> Result<()> {
        let peer = &self.library.peer;
        peer.stream.context().bind_to_thread()?;
        for (to, original) in &self.originals {
            // SAFETY: both buffers are alive, have this length, and are used on this stream alone.
            unsafe {
                result::memcpy_dtod_async(
                    *to,
                    peer.address(original),
                    original.len(),
                    peer.stream.cu_stream(),
                )
            }?;
        }
        Ok(())
    }
}

impl Implementation for Cub<'_> {
    fn work(&self) -> Work<'_> {
        let work = self.library.peer.work(|| self.start());
        if self.originals.is_empty() {
            work
        } else {
            work.after(|| self.restore())
        }
    }

    fn read(&self, result: usize, start: usize, bytes: &mut [u8]) -> Result<()> {
        let call = self.call.get();
        let index = self.results[result] + call.in_spare as usize;
        let buffer = &self.buffers[index];
        let start = start + (call.buffers[index] - self.library.peer.address(buffer)) as usize;
        ensure!(
            start + bytes.len() <= buffer.len(),
            "CUB's result has only {} bytes",
            buffer.len()
        );
        self.library
            .staging
            .borrow_mut()
            .download(buffer, start, bytes)
    }
}
