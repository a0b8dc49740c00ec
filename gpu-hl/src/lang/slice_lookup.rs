//! The methods of Rust's slices that give an `Option` or a `Result`.

use std::cmp::Ordering;

use super::expansion::{Any, le, tuple};
use super::reference::SliceHandle;
use super::{AsValue, Data, Integer, Reference, Slice, SliceIndex, Val, code};

/// An item and the rest of a slice.
type ItemAndRest<T> = Val<Option<(Reference<T>, Reference<[T]>)>>;
/// The two sides of a slice.
type Halves<T> = Val<Option<(Reference<[T]>, Reference<[T]>)>>;

/// Defines a method, and its twin for writing. A kernel's references are all alike.
macro_rules! with_mut {
    ($(
        $(#[$doc:meta])*
        fn $method:ident, $writing:ident $(<$index:ident>)? ($slice:ident $(, $name:ident: $type:ty)?) -> $result:ty $body:block
    )*) => {$(
        $(#[$doc])*
        #[track_caller]
        pub fn $method$(<$index: SliceIndex<T>>)?(&self $(, $name: $type)?) -> $result {
            let $slice = self;
            $body
        }

        #[doc = concat!("As [`", stringify!($method), "`](Self::", stringify!($method), "), to be assigned to.")]
        #[track_caller]
        pub fn $writing$(<$index: SliceIndex<T>>)?(&mut self $(, $name: $type)?) -> $result {
            self.$method($($name)?)
        }
    )*};
}

impl<T: Data> Slice<T> {
    with_mut! {
        /// The item or the part, if it is in range.
        fn get, get_mut<I>(slice, index: I) -> Val<Option<I::Reference>> {
            index.is_within(slice.len()).then(|| index.reference_in(*slice))
        }

        /// The first item, if there is one.
        fn first, first_mut(slice) -> Val<Option<Reference<T>>> {
            slice.get(Val::from(0usize))
        }

        /// The last item, if there is one.
        fn last, last_mut(slice) -> Val<Option<Reference<T>>> {
            slice.get(slice.len() - Val::from(1))
        }

        /// The first item and the rest, if there is one.
        fn split_first, split_first_mut(slice) -> ItemAndRest<T> {
            let second = Val::from(1usize);
            (!slice.is_empty()).then(|| tuple((slice.at(Val::from(0usize)).reference(), slice.at(second..).reference())))
        }

        /// The last item and the rest, if there is one.
        fn split_last, split_last_mut(slice) -> ItemAndRest<T> {
            let last = slice.len() - Val::from(1);
            (!slice.is_empty()).then(|| tuple((slice.at(last).reference(), slice.at(..last).reference())))
        }

        /// The items before `middle` and the rest, if there are so many.
        fn split_at_checked, split_at_mut_checked(slice, middle: Val<usize>) -> Halves<T> {
            le(middle, slice.len()).then(|| tuple((slice.at(..middle).reference(), slice.at(middle..).reference())))
        }
    }

    /// In sorted items, the position of the first that equals `value`, or else the one at which it
    /// would be inserted.
    pub fn binary_search(&self, value: impl AsValue<Data = T>) -> Val<Result<usize, usize>>
    where
        T: Integer,
    {
        self.binary_search_by_key(value, |item| *item)
    }

    /// As [`binary_search`](Self::binary_search), by the integer that `key` gives for an item.
    pub fn binary_search_by_key<K: AsValue<Data: Integer>>(
        &self,
        value: impl AsValue<Data = K::Data>,
        mut key: impl FnMut(&Val<T>) -> K,
    ) -> Val<Result<usize, usize>> {
        let value = value.value();
        self.binary_search_by(|item| key(item).value().cmp(value))
    }

    /// As [`binary_search`](Self::binary_search), where `compare` tells how an item compares with
    /// what is sought.
    pub fn binary_search_by(
        &self,
        mut compare: impl FnMut(&Val<T>) -> Val<Ordering>,
    ) -> Val<Result<usize, usize>> {
        let position = self.partition_point(|item| compare(item).is_lt());
        code!(
            if position < self.len() && compare(&self[position]).is_eq() {
                Ok(position)
            } else {
                Err(position)
            }
        )
    }

    /// As [`sort_unstable_by_key`](Self::sort_unstable_by_key), in the order that `compare` gives.
    pub fn sort_unstable_by(&mut self, mut compare: impl FnMut(&Val<T>, &Val<T>) -> Val<Ordering>) {
        self.heapsort(&mut |x, y| compare(x, y).is_lt());
    }
}

impl<S: SliceHandle> Any<&S> {
    /// The receiver of `get(index)`, which an array's own `Val::get` would hide.
    pub fn __indexed(self) -> Slice<S::Item> {
        self.0.items()
    }
}

impl<T: Data> Val<Option<Reference<T>>> {
    /// The value that is referred to, if there is one.
    pub fn copied(self) -> Val<Option<T>> {
        self.map(|reference| (*reference).get())
    }

    /// The same as [`copied`](Self::copied).
    pub fn cloned(self) -> Val<Option<T>> {
        self.copied()
    }
}
