//! Scratch memory for items of any type, which need not be elements of a buffer.

use std::any::TypeId;
use std::marker::PhantomData;

use super::input::source;
use super::output::drain;
use super::{Lazy, Length, Sink};
use crate::lang::late::{Code, Late};
use crate::lang::{Data, Items, Slice, Val, code, packed_size, parameter};
use crate::{AsView, AsViewMut, Buffer, Result, Stream};

/// Items that each lie in whole words.
pub(crate) struct Packed<T> {
    words: Buffer<u64>,
    len: usize,
    item: PhantomData<T>,
}

impl<T: Data> Packed<T> {
    pub(crate) fn new(stream: &Stream, len: usize) -> Result<Self> {
        Ok(Self { words: stream.zeros(len * Self::stride())?, len, item: PhantomData })
    }

    pub(crate) fn input(&self) -> Lazy<'_, T> {
        let code = Code::new(("packed input", TypeId::of::<T>()), |name| {
            let words = parameter::<&[u64]>(name);
            source(None, move |request| {
                let (positions, stride) = (request.positions(), Val::from(Self::stride()));
                Items::from_fn(request.len, |i| Val::<T>::from_words(&words.chunk(positions.at(i), stride)))
            })
        });
        Lazy::new(Late { code, args: vec![self.words.view().into()] }, Length::exactly(self.len))
    }

    /// # Safety
    /// The launch that is given it writes every item.
    pub(crate) unsafe fn overwritten(&mut self) -> Sink<'_, T> {
        let code = Code::new(("packed output", TypeId::of::<T>()), |name| {
            let words = parameter::<&mut [u64]>(name);
            drain(None, move |request, items: Slice<T>| {
                let (positions, stride) = (request.positions(), Val::from(Self::stride()));
                code! {
                    #[unroll]
                    for i in 0..request.len {
                        words.chunk(positions[i], stride).copy_from_slice(&items[i].to_words::<u64>());
                    }
                }
            })
        });
        let sink = Sink::new(Late { code, args: vec![self.words.view_mut().into()] }, self.len);
        // SAFETY: an item is all of its words.
        unsafe { sink.overwritten(usize::MAX) }
    }

    fn stride() -> usize {
        packed_size::<T>().div_ceil(8)
    }
}
