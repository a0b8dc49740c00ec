//! The runtime's own costs, against the bare driver and cudarc.

use anyhow::{Result, ensure};
use gpu_hl::CompiledKernel;
use gpu_hl::ir::{Builder, Builtin, Scalar};
use gpu_hl::native::Code;
use gpu_hl::prelude::*;

use super::{Row, Setup};
use crate::cuda::CudaPeer;
use crate::data::{check, random};
use crate::timing::{Times, Work, compare};

pub(super) const ROWS: &[Row] = &[
    Row {
        name: "runtime-launch",
        device: "cuda",
        run: launch,
    },
    Row {
        name: "runtime-launch-varied",
        device: "cuda",
        run: launch_varied,
    },
    Row {
        name: "runtime-launch-native",
        device: "cuda",
        run: launch_native,
    },
    Row {
        name: "runtime-alloc",
        device: "cuda",
        run: alloc,
    },
    Row {
        name: "runtime-upload",
        device: "cuda",
        run: upload,
    },
    Row {
        name: "runtime-download",
        device: "cuda",
        run: download,
    },
    Row {
        name: "runtime-graph",
        device: "cuda",
        run: graph,
    },
];

const LANES: usize = 32;
const GRAPH_KERNELS: usize = 100;

const TINY_IN_C: &str = r#"extern "C" __global__ void tiny(const float* a, const float* b, float* c) {
    c[threadIdx.x] = a[threadIdx.x] + b[threadIdx.x];
}"#;

/// The same kernel with its checks on, and its three buffers.
struct Tiny {
    program: CompiledKernel,
    buffers: [Buffer<f32>; 3],
}

impl Tiny {
    fn new(stream: &Stream) -> Result<Self> {
        let mut k = Builder::new("tiny");
        let a = k.buffer("a", Scalar::F32);
        let b = k.buffer("b", Scalar::F32);
        let c = k.buffer_mut("c", Scalar::F32);
        let i = k.builtin(Builtin::LocalId(0));
        let x = k.load(a, i);
        let y = k.load(b, i);
        let sum = k.add(x, y);
        k.store(c, i, sum);
        let buffers = [
            stream.upload(&[1.0; LANES])?,
            stream.upload(&[2.0; LANES])?,
            stream.zeros(LANES)?,
        ];
        Ok(Self {
            program: stream.device().compile(&k.finish()?)?,
            buffers,
        })
    }

    fn launch(&mut self, stream: &Stream) -> gpu_hl::Result<()> {
        let [a, b, c] = &mut self.buffers;
        self.program
            .launch(stream, LaunchConfig::grid(1).group(LANES), (&*a, &*b, c))
    }

    fn check(&self, stream: &Stream) -> Result<()> {
        check(&stream.download(&self.buffers[2])?, LANES, |_| 3.0)
    }
}

/// Times `ours` against `launches` bare launches of the tiny kernel.
fn compare_launches(peer: &CudaPeer, ours: Work<'_>, launches: usize) -> Result<Times> {
    let kernel = peer.compile(TINY_IN_C, "tiny")?;
    let a = peer.stream.clone_htod(&[1f32; LANES])?;
    let b = peer.stream.clone_htod(&[2f32; LANES])?;
    let c = peer.stream.clone_htod(&[0f32; LANES])?;
    let mut addresses = [&a, &b, &c].map(|buffer| peer.address(buffer));
    let mut params = addresses
        .each_mut()
        .map(|address| std::ptr::from_mut(address).cast());
    // SAFETY: the kernel takes three pointers, and each has an element for every lane.
    let bare =
        || (0..launches).try_for_each(|_| unsafe { kernel.launch(1, LANES as u32, &mut params) });
    let times = compare(ours, peer.work(bare))?;
    check(&peer.stream.clone_dtoh(&c)?, LANES, |_| 3.0)?;
    Ok(times)
}

fn launch(setup: &Setup) -> Result<Times> {
    let peer = CudaPeer::new(setup)?;
    let stream = &setup.stream;
    let mut tiny = Tiny::new(&setup.stream)?;
    let times = compare_launches(&peer, Work::on(stream, || tiny.launch(stream)), 1)?;
    tiny.check(stream)?;
    Ok(times)
}

/// No launch has the buffers of a recent one, so each is checked and packed anew.
fn launch_varied(setup: &Setup) -> Result<Times> {
    let peer = CudaPeer::new(setup)?;
    let stream = &setup.stream;
    let mut tiny = Tiny::new(&setup.stream)?;
    let mut spare_outputs = [stream.zeros(LANES)?, stream.zeros(LANES)?];
    let mut turn = 0;
    let launch = || {
        std::mem::swap(&mut tiny.buffers[2], &mut spare_outputs[turn]);
        turn = 1 - turn;
        tiny.launch(stream)
    };
    let times = compare_launches(&peer, Work::on(stream, launch), 1)?;
    tiny.check(stream)?;
    Ok(times)
}

fn launch_native(setup: &Setup) -> Result<Times> {
    let peer = CudaPeer::new(setup)?;
    let stream = &setup.stream;
    let mut tiny = Tiny::new(&setup.stream)?;
    let module = stream.device().compile_native(&Code::cuda(TINY_IN_C))?;
    let [a, b, c] = &mut tiny.buffers;
    // SAFETY: it is launched as one group, and each buffer has an element for every lane.
    let kernel = unsafe { module.kernel::<(&[f32], &[f32], &mut [f32])>("tiny") }?;
    let launch = || {
        kernel.launch(
            stream,
            LaunchConfig::grid(1).group(LANES),
            (&*a, &*b, &mut *c),
        )
    };
    let times = compare_launches(&peer, Work::on(stream, launch), 1)?;
    tiny.check(stream)?;
    Ok(times)
}

fn graph(setup: &Setup) -> Result<Times> {
    let peer = CudaPeer::new(setup)?;
    let stream = &setup.stream;
    let mut tiny = Tiny::new(&setup.stream)?;
    let (graph, ()) = stream
        .device()
        .record(|stream| (0..GRAPH_KERNELS).try_for_each(|_| tiny.launch(stream)))?;
    let times = compare_launches(
        &peer,
        Work::on(stream, || stream.replay(&graph)),
        GRAPH_KERNELS,
    )?;
    tiny.check(stream)?;
    Ok(times)
}

fn alloc(setup: &Setup) -> Result<Times> {
    const BYTES: usize = 1 << 20;
    let peer = CudaPeer::new(setup)?;
    let stream = &setup.stream;
    // SAFETY: the memory is never read.
    let theirs = peer.work(|| Ok(unsafe { peer.stream.alloc::<u8>(BYTES) }.map(drop)?));
    let times = compare(Work::on(stream, || stream.zeros::<u8>(BYTES)), theirs)?;
    check(&stream.download(&stream.zeros::<u8>(BYTES)?)?, BYTES, |_| 0)?;
    Ok(times)
}

fn gibibyte(setup: &Setup) -> Vec<u64> {
    random(setup.size(1 << 27), 1, |rng| rng.u64(..))
}

fn upload(setup: &Setup) -> Result<Times> {
    let peer = CudaPeer::new(setup)?;
    let stream = &setup.stream;
    let data = gibibyte(setup);
    let mut ours = stream.zeros(data.len())?;
    let mut theirs = peer.stream.alloc_zeros::<u64>(data.len())?;
    let times = compare(
        Work::on(stream, || stream.copy(&data, &mut ours)),
        peer.work(|| Ok(peer.stream.memcpy_htod(&data, &mut theirs)?)),
    )?;
    check(&setup.download(&ours)?, data.len(), |i| data[i])?;
    Ok(times)
}

fn download(setup: &Setup) -> Result<Times> {
    let peer = CudaPeer::new(setup)?;
    let stream = &setup.stream;
    let data = gibibyte(setup);
    let from_ours = stream.upload(&data)?;
    let from_theirs = peer.stream.clone_htod(&data)?;
    // Ones, since the pages of a vector of zeros are not mapped until they are first written.
    let mut ours = vec![1; data.len()];
    let mut theirs = vec![1; data.len()];
    let times = compare(
        Work::on(stream, || stream.copy(&from_ours, &mut ours)),
        peer.work(|| Ok(peer.stream.memcpy_dtoh(&from_theirs, &mut theirs)?)),
    )?;
    ensure!(ours == data && theirs == data, "a download is wrong");
    Ok(times)
}
