//! Stands in for the compiler in a build without it, so that every kernel is interpreted.

use std::sync::Arc;

use super::launch::{Batch, OwnedLaunch};
use super::layout::Layout;
use crate::Result;
use crate::ir::KernelData;

pub(super) fn obstacle() -> Option<&'static str> {
    Some(match cfg!(feature = "jit") {
        true => "gpu-hl makes no code for this kind of processor",
        false => "gpu-hl was built without its feature `jit`",
    })
}

#[derive(Debug)]
pub(super) enum Native {}

impl Native {
    pub(super) fn new(_: Arc<KernelData>, _: u32, _: Arc<Layout>) -> Option<Self> {
        None
    }

    pub(super) fn serves(&self, _: u32) -> bool {
        match *self {}
    }
    pub(super) fn run(&self, _: &OwnedLaunch, _: impl Iterator<Item = Batch>) -> Result<()> {
        match *self {}
    }
}
