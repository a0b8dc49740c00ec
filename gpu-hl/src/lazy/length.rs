//! How many items there are, which the device may know better than the host.

use std::sync::LazyLock;

use crate::lang::late::{Code, Late};
use crate::lang::{Val, parameter};
use crate::{Error, Result, View};

/// The most items that are counted in 32 bits.
const NARROW: usize = i32::MAX as usize;

/// The least of a number on the host and some on the device.
#[derive(Clone, Debug)]
pub(crate) struct Length<'a> {
    pub capacity: usize,
    /// Each has one element, and comes with a number to take from it.
    pub counts: Vec<(View<'a, u64>, usize)>,
    /// A mistake in putting an input together, which is told when it is used.
    pub error: Option<Error>,
}

impl<'a> Length<'a> {
    pub(crate) fn exactly(capacity: usize) -> Self {
        Self { capacity, counts: Vec::new(), error: None }
    }

    pub(super) fn limit(&mut self, count: View<'a, u64>) {
        match crate::AsView::len(&count) {
            1 => self.counts.push((count, 0)),
            len => self.refuse(format!("a length on the device is one number, and this buffer has {len}")),
        }
    }

    pub(super) fn refuse(&mut self, reason: String) {
        self.error.get_or_insert(Error::invalid(reason));
    }

    pub(crate) fn capacity(&self) -> Result<usize> {
        self.error.clone().map_or(Ok(self.capacity), Err)
    }

    /// Its handle is a `Val<usize>`, whose range lets a kernel count in 32 bits if the capacity does.
    pub(super) fn late(&self) -> Late<'a> {
        /// Those of lengths that the host knows, which nearly every launch has several of.
        static EXACT: LazyLock<[Code; 2]> = LazyLock::new(|| [false, true].map(|narrow| code(narrow, Vec::new())));
        let narrow = self.capacity <= NARROW;
        let code = match self.counts.as_slice() {
            [] => EXACT[usize::from(narrow)].clone(),
            counts => code(narrow, counts.iter().map(|&(_, less)| less).collect()),
        };
        let counts = self.counts.iter().map(|&(count, _)| count.into());
        Late { code, args: [(self.capacity as u64).into()].into_iter().chain(counts).collect() }
    }
}

/// `fewer` has what is taken from each count.
fn code(narrow: bool, fewer: Vec<usize>) -> Code {
    Code::new(("length", narrow, fewer.clone()), move |name: &str| -> Val<usize> {
        let mut len = parameter::<usize>(&format!("{name}_len"));
        for less in fewer.iter().map(|&less| Val::from(less)) {
            let count = parameter::<&[u64]>(&format!("{name}_count")).at(Val::from(0)).cast::<usize>();
            len = len.min(count.max(less) - less);
        }
        // The second keeps sums of a few positions from wrapping.
        len.min(if narrow { NARROW } else { usize::MAX >> 2 }.into())
    })
}
