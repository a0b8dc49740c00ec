//! Keys, and perhaps a value beside each: on the host a [`Table`], and in a kernel [`Rows`].

use crate::collective::sort_in_lane;
use crate::lang::{Data, Integer, Shared, Slice, Storable, Val, device};
use crate::lazy::{Lazy, Limited, zip};
use crate::{Arg, AsView, AsViewMut, Buffer, Result, Stream, ViewMut};

/// What a sort moves.
pub(super) struct Table<'a, K, V> {
    pub keys: ViewMut<'a, K>,
    /// Empty unless there are pairs.
    pub values: ViewMut<'a, V>,
    pub pairs: bool,
    /// Tells a kernel the number of rows.
    pub positions: Lazy<'a, usize>,
}

impl<'a, K: Storable> Table<'a, K, K> {
    pub(super) fn keys(keys: Limited<'a, K>, nothing: &'a mut Buffer<K>) -> Self {
        Self {
            positions: keys.length.positions(),
            keys: keys.view,
            values: nothing.view_mut(),
            pairs: false,
        }
    }
}

impl<'a, K: Storable, V: Storable> Table<'a, K, V> {
    pub(super) fn pairs(keys: Limited<'a, K>, values: Limited<'a, V>) -> Self {
        let positions = zip(keys.length.positions(), values.length.positions()).positions();
        Self {
            keys: keys.view,
            values: values.view,
            pairs: true,
            positions,
        }
    }

    /// The sizes of a key and of a value.
    pub(super) fn bytes(&self) -> [usize; 2] {
        [size_of::<K>(), if self.pairs { size_of::<V>() } else { 0 }]
    }

    /// Whether a graph may hold the rows or their number. All of a sort's launches must find those
    /// as it left them.
    pub(super) fn is_in_a_graph(&self) -> bool {
        Arg::from(self.keys.view()).is_in_a_graph()
            || Arg::from(self.values.view()).is_in_a_graph()
            || self.positions.is_in_a_graph()
    }

    /// Room for `len` rows.
    pub(super) fn spare(&self, stream: &Stream, len: usize) -> Result<(Buffer<K>, Buffer<V>)> {
        Ok((
            stream.zeros(len)?,
            stream.zeros(if self.pairs { len } else { 0 })?,
        ))
    }
}

/// Without pairs, a value reads as zeros and is not written.
#[derive(Clone, Copy)]
pub(super) struct Rows<K, V> {
    keys: Slice<K>,
    values: Slice<V>,
    /// It is known when the kernel is built.
    pub pairs: Val<bool>,
}

impl<K: Data, V: Data> Rows<K, V> {
    pub(super) fn new(keys: &Slice<K>, values: &Slice<V>, pairs: Val<bool>) -> Self {
        Self {
            keys: *keys,
            values: *values,
            pairs,
        }
    }

    /// `len` rows of shared memory.
    ///
    /// # Safety
    /// No row is read before the group has written it.
    #[device]
    pub(super) unsafe fn shared(len: usize, pairs: bool) -> Self {
        // SAFETY: the caller promises it.
        let staged_keys = unsafe { Shared::<[K]>::with_len(len).uncleared() };
        let staged_values =
            // SAFETY: as above.
            unsafe { Shared::<[V]>::with_len(if pairs { len } else { 1 }).uncleared() };
        Self::new(&staged_keys, &staged_values, pairs)
    }

    /// # Safety
    /// Each access through the result is below [`len`](Self::len).
    pub(super) unsafe fn unchecked(self) -> Self {
        // SAFETY: the caller promises it, and without pairs no value is accessed.
        unsafe {
            Self {
                keys: self.keys.unchecked(),
                values: self.values.unchecked(),
                ..self
            }
        }
    }

    #[device]
    pub(super) fn len(self) -> usize {
        if self.pairs {
            self.keys.len().min(self.values.len())
        } else {
            self.keys.len()
        }
    }

    #[device]
    #[track_caller]
    pub(super) fn key<I: Integer>(self, index: I) -> K {
        self.keys[index]
    }

    #[device]
    #[track_caller]
    pub(super) fn value<I: Integer>(self, index: I) -> V {
        if self.pairs {
            self.values[index]
        } else {
            Val::<V>::zeroed()
        }
    }

    #[device]
    #[track_caller]
    pub(super) fn get<I: Integer>(self, index: I) -> (K, V) {
        (self.key(index), self.value(index))
    }

    #[device]
    #[track_caller]
    pub(super) fn set_key<I: Integer>(self, index: I, key: K) {
        let mut keys = self.keys;
        keys[index] = key;
    }

    #[device]
    #[track_caller]
    pub(super) fn set_value<I: Integer>(self, index: I, value: V) {
        let mut values = self.values;
        if self.pairs {
            values[index] = value;
        }
    }

    #[device]
    #[track_caller]
    pub(super) fn set<I: Integer>(self, index: I, row: (K, V)) {
        self.set_key(index, row.0);
        self.set_value(index, row.1);
    }

    /// The row at `index` if it is `wanted` and there is one, and zeros otherwise.
    #[device]
    pub(super) fn get_if(self, wanted: bool, index: usize) -> (K, V) {
        // SAFETY: the index is compared with the length.
        let rows = unsafe { self.unchecked() };
        if wanted & (index < self.len()) {
            rows.get(index)
        } else {
            Val::<(K, V)>::zeroed()
        }
    }

    /// Writes the row at `index` if that is `wanted` and there is one.
    #[device]
    pub(super) fn set_if(self, wanted: bool, index: usize, row: (K, V)) {
        // SAFETY: the index is compared with the length.
        let rows = unsafe { self.unchecked() };
        if wanted & (index < self.len()) {
            rows.set(index, row);
        }
    }
}

/// Sorts the first `len` of a lane's `rows`, stably. All must have real keys.
#[device]
pub(super) fn sort_few<K: Data, V: Data>(
    rows: &mut [(K, V)],
    len: u32,
    less: impl Fn(K, K) -> bool,
) {
    sort_in_lane(rows, |item, before: (K, V), after: (K, V)| {
        ((item as u32) < len) & less(after.0, before.0)
    });
}
