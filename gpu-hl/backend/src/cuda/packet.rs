//! A launch that is ready to be made again.

use std::ffi::c_void;
use std::ptr::null_mut;
use std::sync::Arc;

use cuda_sys::driver::{CUfunction, CUstream};

use super::context::Context;
use super::function::Function;
use super::library::call;
use super::queue::Queue;
use crate::Launch;
use crate::Result;
use crate::codegen::Tag;
use crate::helpers::Raw;

#[derive(Debug)]
pub(super) struct Packet {
    context: Arc<Context>,
    function: Raw<CUfunction>,
    stream: Raw<CUstream>,
    sizes: [[u32; 3]; 2],
    shared_bytes: u32,
    /// The address of each word.
    pointers: Vec<Raw<*mut c_void>>,
    _words: Vec<u64>,
    /// The position of the tag among them, if the kernel has checks.
    tag: Option<usize>,
}

impl Packet {
    /// `words` has one for each parameter.
    pub(super) fn new(
        queue: &Queue,
        function: &Function,
        launch: &Launch<'_>,
        mut words: Vec<u64>,
        tag: Option<usize>,
    ) -> Self {
        let first = words.as_mut_ptr();
        Self {
            context: queue.context.clone(),
            function: Raw(function.raw.0),
            stream: Raw(queue.stream.0),
            sizes: [launch.grid, launch.group],
            shared_bytes: function.own_shared_bytes + launch.extras.shared_bytes,
            pointers: (0..words.len())
                .map(|position| Raw(first.wrapping_add(position).cast()))
                .collect(),
            _words: words,
            tag,
        }
    }
}

impl crate::Packet for Packet {
    unsafe fn launch(&mut self, tag: Tag) -> Result<()> {
        if let Some(position) = self.tag {
            // SAFETY: the pointer is to one of this packet's words, and the driver copied those at
            // the last launch.
            unsafe {
                self.pointers[position]
                    .0
                    .cast::<u64>()
                    .write(tag.bits().into())
            };
        }
        let cu = self.context.current()?;
        let [[x, y, z], [width, height, depth]] = self.sizes;
        let function = self.function.0;
        let stream = self.stream.0;
        let params = self.pointers.as_mut_ptr().cast();
        // SAFETY: each pointer is to its parameter's word, and the caller vouches for what those
        // name.
        unsafe {
            call!(cu.cuLaunchKernel(
                function,
                x,
                y,
                z,
                width,
                height,
                depth,
                self.shared_bytes,
                stream,
                params,
                null_mut()
            ))
        }
    }
}
