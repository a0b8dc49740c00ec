//! Keys with a value beside each, in two arrays.

use crate::lang::{Data, Integer, Shared, Val, device, packed_size};

/// What a sort moves. If a `V` has no bytes, there are only keys, and `values` is never touched.
#[derive(Data)]
pub(crate) struct Rows<'a, K, V> {
    pub keys: &'a mut [K],
    pub values: &'a mut [V],
}

/// Whether rows with such values have any.
fn has_values<V: Data>() -> bool {
    packed_size::<V>() > 0
}

#[device(only)]
impl<K: Data, V: Data> Rows<'_, K, V> {
    /// `len` rows of shared memory.
    ///
    /// # Safety
    /// No row is read before the group has written it.
    pub(crate) unsafe fn shared(len: usize) -> Self {
        // SAFETY: the caller promises it.
        let mut keys = unsafe { Shared::<[K]>::with_len(len).uncleared() };
        #[specialize]
        if has_values::<V>() {
            // SAFETY: as above.
            let mut values = unsafe { Shared::<[V]>::with_len(len).uncleared() };
            Rows {
                keys: &mut keys,
                values: &mut values,
            }
        } else {
            Self::of_keys(&mut keys)
        }
    }

    /// Rows that have no values.
    pub(crate) fn of_keys(keys: &mut [K]) -> Self {
        Rows {
            keys,
            values: &items![Val::<V>::zeroed(); 0],
        }
    }

    /// # Safety
    /// Each access through the result is below [`len`](Self::len).
    pub(crate) unsafe fn unchecked(&self) -> Self {
        // SAFETY: the caller promises it.
        let keys = unsafe { self.keys.unchecked() };
        // SAFETY: as above, and values that do not exist are not accessed.
        let values = unsafe { self.values.unchecked() };
        Rows { keys, values }
    }

    pub(crate) fn len(&self) -> usize {
        if has_values::<V>() {
            self.keys.len().min(self.values.len())
        } else {
            self.keys.len()
        }
    }

    #[track_caller]
    pub(crate) fn key<I: Integer>(&self, index: I) -> K {
        self.keys[index]
    }

    #[track_caller]
    pub(crate) fn value<I: Integer>(&self, index: I) -> V {
        if has_values::<V>() {
            self.values[index]
        } else {
            Val::<V>::zeroed()
        }
    }

    #[track_caller]
    pub(crate) fn row<I: Integer>(&self, index: I) -> (K, V) {
        (self.key(index), self.value(index))
    }

    #[track_caller]
    pub(crate) fn set<I: Integer>(&mut self, index: I, row: (K, V)) {
        self.keys[index] = row.0;
        if has_values::<V>() {
            self.values[index] = row.1;
        }
    }

    /// The row at `index` if it is `wanted` and there is one, and zeros otherwise.
    pub(crate) fn row_if(&self, wanted: bool, index: usize) -> (K, V) {
        // SAFETY: the index is compared with the length.
        let rows = unsafe { self.unchecked() };
        if wanted & (index < self.len()) {
            rows.row(index)
        } else {
            Val::<(K, V)>::zeroed()
        }
    }

    /// Writes the row at `index` if that is `wanted` and there is one.
    pub(crate) fn set_if(&mut self, wanted: bool, index: usize, row: (K, V)) {
        // SAFETY: the index is compared with the length.
        let mut rows = unsafe { self.unchecked() };
        if wanted & (index < self.len()) {
            rows.set(index, row);
        }
    }
}
