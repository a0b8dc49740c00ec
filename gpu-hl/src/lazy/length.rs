//! How many items there are, which the device may know better than the host.

use std::sync::LazyLock;

use super::Arrangement;
use crate::lang::fragment::{Code, Fragment, MAX_PARTS, too_many_parts};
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
    /// The shape of the `capacity` items, if they are an array's.
    pub arrangement: Arrangement,
    /// A mistake in putting an input together, which is told when it is used. The box keeps inputs
    /// cheap to move.
    pub error: Option<Box<Error>>,
}

impl<'a> Length<'a> {
    pub(crate) fn exactly(capacity: usize) -> Self {
        Self {
            capacity,
            counts: Vec::new(),
            arrangement: Arrangement::default(),
            error: None,
        }
    }

    pub(crate) fn limit(&mut self, count: View<'a, u64>) {
        self.require_sequence();
        match crate::AsView::len(&count) {
            1 => self.add_counts([(count, 0)]),
            len => self.refuse(format!(
                "a length on the device is one number, and this buffer has {len}"
            )),
        }
    }

    fn add_counts(&mut self, counts: impl IntoIterator<Item = (View<'a, u64>, usize)>) {
        self.counts.extend(counts);
        if self.counts.len() > MAX_PARTS {
            self.counts.clear();
            self.fail(too_many_parts());
        }
    }

    /// Takes on the limits, the shape and the mistakes of items that are paired with these by
    /// position.
    pub(super) fn pair_with(&mut self, other: Self) {
        self.error = self.error.take().or(other.error);
        match self.arrangement.shared_with(&other.arrangement) {
            Ok(shared) => self.arrangement = shared,
            Err(error) => self.fail(error),
        }
        if !other.counts.is_empty() {
            self.add_counts(other.counts);
        }
    }

    /// Makes it a mistake if the items are column-major, for work in which their positions show.
    #[inline]
    pub(super) fn require_sequence(&mut self) {
        if let Err(error) = self.arrangement.require_sequence() {
            self.fail(error);
        }
    }

    pub(super) fn refuse(&mut self, reason: String) {
        self.fail(Error::invalid(reason));
    }

    /// Keeps the first mistake.
    fn fail(&mut self, error: Error) {
        self.error.get_or_insert(Box::new(error));
    }

    pub(crate) fn capacity(&self) -> Result<usize> {
        self.error
            .as_deref()
            .cloned()
            .map_or(Ok(self.capacity), Err)
    }

    /// Its handle is a `Val<usize>`, whose range lets a kernel count in 32 bits if the capacity
    /// does.
    pub(super) fn fragment(&self) -> Fragment<'a> {
        /// Those of lengths that the host knows, which nearly every launch has several of.
        static EXACT: LazyLock<[Code; 2]> =
            LazyLock::new(|| [false, true].map(|narrow| code(narrow, Vec::new())));
        let narrow = self.capacity <= NARROW;
        let code = match self.counts.as_slice() {
            [] => EXACT[usize::from(narrow)].clone(),
            counts => code(narrow, counts.iter().map(|&(_, less)| less).collect()),
        };
        let counts = self.counts.iter().map(|&(count, _)| count.into());
        Fragment {
            code,
            args: [(self.capacity as u64).into()]
                .into_iter()
                .chain(counts)
                .collect(),
        }
    }
}

/// `fewer` has what is taken from each count.
fn code(narrow: bool, fewer: Vec<usize>) -> Code {
    Code::new((narrow, fewer.clone()), move |name: &str| -> Val<usize> {
        let mut len = parameter::<usize>(&format!("{name}_len"));
        for less in fewer.iter().map(|&less| Val::from(less)) {
            let count = parameter::<&[u64]>(&format!("{name}_count"))
                .at(Val::from(0))
                .cast::<usize>();
            len = len.min(count.max(less) - less);
        }
        // The second keeps sums of a few positions from wrapping.
        len.min(if narrow { NARROW } else { usize::MAX >> 2 }.into())
    })
}
