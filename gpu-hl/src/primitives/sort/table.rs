//! What a sort moves: keys, and perhaps a value beside each.
//!
//! The host holds them as [`Columns`], and a kernel sees those as [`Rows`].

use crate::collective::Rows;
use crate::lang::dynamic::{DynBuffer, DynView, DynViewMut, Key, Type, Types, Value};
use crate::lang::expansion::{HasHandle, Passed};
use crate::lang::{Argument, Parameter, Slice, code, parameter};
use crate::lazy::{DynLimited, Lazy, zip};
use crate::{Result, Stream};

/// The types of a row.
#[derive(Clone, Copy, Debug, Default, Hash)]
pub(super) struct RowType {
    pub key: Type,
    /// It has no bytes if there are only keys.
    pub value: Type,
}

impl RowType {
    pub(super) fn types(self) -> Types {
        Key::is(self.key).and(Value::is(self.value))
    }

    pub(super) fn has_values(self) -> bool {
        self.value.bytes() > 0
    }

    pub(super) fn bytes(self) -> usize {
        self.key.bytes() + self.value.bytes()
    }
}

/// The caller's rows.
pub(super) struct Table<'a> {
    pub columns: Columns<'a>,
    pub row: RowType,
    /// The numbers from zero to that of the rows. Kernels take it only for its length, which may be
    /// known
    /// only on the device.
    pub positions: Lazy<'a, usize>,
}

impl<'a> Table<'a> {
    pub(super) fn new(keys: DynLimited<'a>, values: Option<DynLimited<'a>>) -> Self {
        let mut positions = keys.length.positions();
        let mut row = RowType {
            key: keys.view.item(),
            value: Type::default(),
        };
        if let Some(values) = &values {
            positions = zip(positions, values.length.positions()).positions();
            row.value = values.view.item();
        }
        let columns = Columns {
            keys: keys.view,
            values: values.map(|values| values.view),
        };
        Self {
            columns,
            row,
            positions,
        }
    }

    /// The most rows that there can be.
    pub(super) fn capacity(&self) -> Result<usize> {
        self.positions.capacity()
    }

    /// Whether a graph may hold the rows or their number. Its replay could change them between two
    /// launches of a sort, unless that runs [`undisturbed`](Stream::undisturbed).
    pub(super) fn is_in_a_graph(&self) -> bool {
        let Columns { keys, values } = &self.columns;
        let is_held = |column: &DynViewMut<'_>| column.view().to_arg().is_in_a_graph();
        is_held(keys) || values.as_ref().is_some_and(is_held) || self.positions.is_in_a_graph()
    }
}

/// Room for a second copy of a table's rows.
pub(super) struct Spare {
    keys: DynBuffer,
    values: Option<DynBuffer>,
}

impl Spare {
    pub(super) fn new(stream: &Stream, row: RowType, len: usize) -> Result<Self> {
        let keys = DynBuffer::zeros(stream, row.key, len)?;
        let values = row
            .has_values()
            .then(|| DynBuffer::zeros(stream, row.value, len));
        Ok(Self {
            keys,
            values: values.transpose()?,
        })
    }

    pub(super) fn columns(&mut self) -> Columns<'_> {
        Columns {
            keys: self.keys.view_mut(),
            values: self.values.as_mut().map(DynBuffer::view_mut),
        }
    }

    /// As [`columns`](Self::columns). The first launch that uses a new buffer has it cleared, and
    /// this
    /// spares that.
    ///
    /// # Safety
    /// Nothing reads a row before a kernel has written it.
    pub(super) unsafe fn uncleared(&mut self) -> Columns<'_> {
        let Columns { keys, values } = self.columns();
        // SAFETY: the caller promises it.
        unsafe {
            Columns {
                keys: keys.uncleared(),
                values: values.map(|values| values.uncleared()),
            }
        }
    }
}

/// The memory of some rows. A kernel takes `&mut` of it for [`Rows`], and `&` for [`ReadOnlyRows`].
pub(super) struct Columns<'a> {
    keys: DynViewMut<'a>,
    values: Option<DynViewMut<'a>>,
}

impl Columns<'_> {
    pub(super) fn keys(&self) -> DynView<'_> {
        self.keys.view()
    }

    /// The same memory, for a shorter time.
    pub(super) fn reborrow(&mut self) -> Columns<'_> {
        Columns {
            keys: self.keys.view_mut(),
            values: self.values.as_mut().map(DynViewMut::view_mut),
        }
    }
}

/// [`Rows`] that a kernel only reads, which lets the device cache them.
pub(super) struct ReadOnlyRows;

type RowsHandle = <Rows<'static, Key, Value> as HasHandle>::Handle;

/// Declares the keys as the parameter `K`, and the values, if there are any, as `V`.
fn declare_rows<K, V>(name: &str) -> RowsHandle
where
    K: Parameter<Handle = Slice<Key>>,
    V: Parameter<Handle = Slice<Value>>,
{
    let mut keys = parameter::<K>(&format!("{name}_keys"));
    if Value::bound().bytes() == 0 {
        return Rows::of_keys(&mut keys);
    }
    let values = parameter::<V>(&format!("{name}_values"));
    code!(Rows { keys, values })
}

#[diagnostic::do_not_recommend]
impl Parameter for Rows<'static, Key, Value> {
    type Handle = RowsHandle;

    fn declare(name: &str) -> RowsHandle {
        declare_rows::<&mut [Key], &mut [Value]>(name)
    }
}

#[diagnostic::do_not_recommend]
impl Parameter for ReadOnlyRows {
    type Handle = RowsHandle;

    fn declare(name: &str) -> RowsHandle {
        declare_rows::<&[Key], &[Value]>(name)
    }
}

#[diagnostic::do_not_recommend]
impl<'a> Argument<'a, Rows<'static, Key, Value>> for &'a mut Columns<'_> {
    fn pass(self, passed: &mut Passed<'a>) {
        let Columns { keys, values } = self.reborrow();
        passed.args.push(keys.into_arg());
        passed.args.extend(values.map(DynViewMut::into_arg));
    }
}

#[diagnostic::do_not_recommend]
impl<'a> Argument<'a, ReadOnlyRows> for &'a Columns<'_> {
    fn pass(self, passed: &mut Passed<'a>) {
        passed.args.push(self.keys().to_arg());
        passed
            .args
            .extend(self.values.as_ref().map(|values| values.view().to_arg()));
    }
}
