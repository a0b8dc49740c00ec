//! What items are sorted by: any key becomes one unsigned integer of several words.

use std::fmt;
use std::marker::PhantomData;
use std::ops::Range;
use std::rc::Rc;

use half::{bf16, f16};

use crate::collective::RadixKey;
use crate::ir::Scalar;
use crate::lang::dynamic::{Item, Key, Type};
use crate::lang::expansion::{array, array_items, eq, fields, lt};
use crate::lang::fragment::Fragment;
use crate::lang::operator::Function;
use crate::lang::trace::{Node, TypeShape, UNRESOLVED};
use crate::lang::{Data, Integer, Op, Real, Val, device, op, parts};
use crate::{Error, Result};

pub(super) const WORDS: usize = 8;

/// A key as an unsigned integer, from its lowest word. The words that it does not need are
/// constant, and cost nothing.
pub(super) type Words = [u32; WORDS];

/// Whether two keys of `bits` bits have the same ones from `low` up to `high`.
#[device]
pub(super) fn agree(bits: u32, x: Words, y: Words, low: u32, high: u32) -> bool {
    let mut difference = 0u32;
    #[unroll]
    for word in 0..bits.div_ceil(32) as usize {
        let below = |bit: u32| {
            (x[word] ^ y[word]).bit_field(0, bit.max(32 * word as u32) - 32 * word as u32)
        };
        difference |= below(high) ^ below(low);
    }
    difference == 0
}

/// Reports a fault unless a check has found that two computations of some keys `are_same`. Items
/// could be lost otherwise.
#[device]
pub(super) fn require_same_keys(are_same: bool) {
    assert!(
        are_same,
        "a sort's key function must give one key for one item"
    );
}

/// The order of a sort: what the key of an item is, which of its bits count, and the direction.
///
/// Each different order is compiled into kernels of its own.
#[derive(Clone)]
#[must_use]
pub struct SortOrder<'a, K> {
    order: DynOrder<'a>,
    item: PhantomData<fn(K)>,
}

/// The result of a key function.
type SortedBy = Item;

/// A [`SortOrder`] of a type that is known only at run time.
#[derive(Clone)]
pub(in crate::primitives) struct DynOrder<'a> {
    /// Gives what an item is sorted by.
    function: Op<'a, Key, SortedBy>,
    /// That of a [`SortedBy`].
    shape: TypeShape,
    bits: Option<Range<u32>>,
    is_reversed: bool,
    is_identity: bool,
}

/// An order that has been checked.
pub(super) struct SortKey<'a> {
    /// Gives the key of an item.
    pub words: Op<'a, Key, Words>,
    pub bits: u32,
    /// Whether no function of the user's computes it, so that every kernel agrees on it. Such a
    /// function might give two keys for one item.
    pub is_trusted: bool,
    /// Whether items with equal keys have the same bits, unless they are NaNs.
    pub is_whole_item: bool,
    /// Whether it is one float.
    pub is_float: bool,
    /// That of what an item is sorted by.
    shape: TypeShape,
    is_reversed: bool,
}

impl<K: Real> SortOrder<'_, K> {
    /// Numbers from the least to the greatest. Among floats -0 comes before +0, and all NaNs are
    /// equal and come last.
    pub fn ascending() -> Self {
        Self::new(DynOrder::ascending(Type::of::<K>()))
    }

    /// Numbers from the greatest to the least, so NaNs come first.
    pub fn descending() -> Self {
        Self::ascending().reversed()
    }
}

impl<'a, K: Data> SortOrder<'a, K> {
    /// Items in ascending order of what `key` makes of them: a number, a `bool`, or a tuple, array
    /// or struct of those, whose first field counts most. It may have 256 bits, and is computed
    /// several times for each item.
    pub fn by_key<R: Data>(key: Op<'a, K, R>) -> Self {
        Self::new(DynOrder::by_key(key.retyped(), Type::of::<R>()))
    }

    /// The opposite direction. Items with equal keys still stay in the order that they had.
    pub fn reversed(mut self) -> Self {
        self.order.is_reversed = !self.order.is_reversed;
        self
    }

    /// Looks only at these bits of the key, which saves a pass for each eight that are left out.
    ///
    /// Bit 0 is the lowest of the last field. A signed number or a float counts as the unsigned
    /// integer that has its place in the order, and a NaN as the greatest such integer.
    pub fn bits(mut self, bits: Range<u32>) -> Self {
        self.order.bits = Some(bits);
        self
    }

    /// Whether one item comes strictly before another, as
    /// [`lower_bounds_by`](crate::Stream::lower_bounds_by) takes it.
    ///
    /// # Errors
    /// If the order has bits that its key has not, or more than 256.
    pub fn less(self) -> Result<Op<'a, (K, K), bool>> {
        self.order.less().map(Op::retyped)
    }

    fn new(order: DynOrder<'a>) -> Self {
        Self {
            order,
            item: PhantomData,
        }
    }

    pub(super) fn erased(self) -> DynOrder<'a> {
        self.order
    }
}

impl<'a> DynOrder<'a> {
    /// As [`SortOrder::ascending`], for numbers of the type `item`.
    pub(in crate::primitives) fn ascending(item: Type) -> Self {
        let identity = op!(|item: Key| item).retyped();
        Self {
            is_identity: true,
            ..Self::by_key(identity, item)
        }
    }

    /// As [`SortOrder::by_key`], for keys of the type `key`.
    pub(in crate::primitives) fn by_key(function: Op<'a, Key, SortedBy>, key: Type) -> Self {
        Self {
            function,
            shape: key.shape,
            bits: None,
            is_reversed: false,
            is_identity: false,
        }
    }

    /// As [`SortOrder::less`].
    pub(in crate::primitives) fn less(self) -> Result<Op<'a, (Key, Key), bool>> {
        Ok(self.key()?.less())
    }

    /// Whether a graph may hold a buffer that the key function reads.
    pub(super) fn is_in_a_graph(&self) -> bool {
        self.function.is_in_a_graph()
    }

    pub(super) fn key(self) -> Result<SortKey<'a>> {
        let all = width(self.shape);
        let bits = self.bits.unwrap_or(0..all);
        if bits.start > bits.end || bits.end > all {
            return Err(Error::invalid(format!(
                "{bits:?} is not a range within the {all} bits of the key"
            )));
        }
        let count = bits.end - bits.start;
        if count > 32 * WORDS as u32 {
            return Err(Error::invalid(format!(
                "a key of {count} bits is too wide for a radix sort; use `sort_by`"
            )));
        }
        let words = Op::from_fragment(to_words(
            self.function.fragment,
            self.shape,
            bits,
            self.is_reversed,
        ));
        Ok(SortKey {
            words,
            bits: count,
            is_trusted: self.is_identity,
            is_whole_item: self.is_identity && count == all,
            is_float: Type::of_shape(self.shape).is_float(),
            shape: self.shape,
            is_reversed: self.is_reversed,
        })
    }
}

impl<'a> SortKey<'a> {
    pub(super) fn less(&self) -> Op<'a, (Key, Key), bool> {
        Op::from_fragment(to_comparison(self.words.fragment.again(), self.bits))
    }

    /// Gives the item that has a key, unless that is a NaN. The key is the whole item, and has at
    /// most 32 bits.
    pub(super) fn inverse(&self) -> Op<'static, u32, Key> {
        fn number<K: RadixKey>(key: Val<u32>) -> Node {
            K::from_ordered(key.cast()).node()
        }
        let Self {
            shape, is_reversed, ..
        } = *self;
        Op::of_nodes((shape, is_reversed), move |key| {
            let key = Val::<u32>::from_node(key);
            let key = if is_reversed { !key } else { key };
            match shape {
                TypeShape::Scalar(Scalar::U8) => number::<u8>(key),
                TypeShape::Scalar(Scalar::U16) => number::<u16>(key),
                TypeShape::Scalar(Scalar::U32) => number::<u32>(key),
                TypeShape::Scalar(Scalar::I8) => number::<i8>(key),
                TypeShape::Scalar(Scalar::I16) => number::<i16>(key),
                TypeShape::Scalar(Scalar::I32) => number::<i32>(key),
                TypeShape::Scalar(Scalar::F32) => number::<f32>(key),
                TypeShape::F16 => number::<f16>(key),
                TypeShape::BF16 => number::<bf16>(key),
                _ => unreachable!("no other number has at most 32 bits"),
            }
        })
    }

    /// The key that all NaNs have, if it is a whole float of at most 32 bits.
    pub(super) fn of_nan(&self) -> Option<u32> {
        let greatest = u32::MAX >> (32 - self.bits);
        self.is_float
            .then_some(if self.is_reversed { 0 } else { greatest })
    }
}

impl<K> fmt::Debug for SortOrder<'_, K> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("SortOrder")
            .field("bits", &self.order.bits)
            .field("is_reversed", &self.order.is_reversed)
            .finish()
    }
}

fn width(shape: TypeShape) -> u32 {
    match shape {
        TypeShape::Scalar(Scalar::Bool) => 1,
        TypeShape::Scalar(scalar) => scalar.bits(),
        TypeShape::F16 | TypeShape::BF16 => 16,
        TypeShape::Variable(_) => panic!("{UNRESOLVED}"),
        // A reference is no key, and is refused as one that is too wide.
        TypeShape::Tag(_) => u32::BITS,
        TypeShape::Selector(_) => u32::MAX,
        TypeShape::Array(item, len) => width(*item).saturating_mul(len),
        TypeShape::Struct(fields) => fields
            .iter()
            .map(|&field| width(field))
            .fold(0, u32::saturating_add),
    }
}

fn to_words(
    function: Fragment<'_>,
    shape: TypeShape,
    bits: Range<u32>,
    is_reversed: bool,
) -> Fragment<'_> {
    function.map(
        (shape, bits.clone(), is_reversed),
        move |function: Function| -> Function {
            let bits = bits.clone();
            Rc::new(move |item| {
                let mut pieces = Vec::new();
                take_apart(function(item), shape, &mut pieces);
                pack(&pieces, &bits, is_reversed).node()
            })
        },
    )
}

fn to_comparison(words: Fragment<'_>, bits: u32) -> Fragment<'_> {
    words.map(bits, move |words: Function| -> Function {
        Rc::new(move |pair| {
            let [x, y] = fields(pair).map(|item| array_items(Val::<Words>::from_node(words(item))));
            let higher = 1..bits.div_ceil(32) as usize;
            higher
                .fold(lt(x[0], y[0]), |below, i| {
                    lt(x[i], y[i]) | eq(x[i], y[i]) & below
                })
                .node()
        })
    })
}

/// Adds the key's bits to `pieces` from the lowest, up to 32 at a time, each with its width.
fn take_apart(key: Node, shape: TypeShape, pieces: &mut Vec<(Val<u32>, u32)>) {
    fn number<K: RadixKey>(key: Node, pieces: &mut Vec<(Val<u32>, u32)>) {
        let ordered = K::to_ordered(Val::from_node(key));
        let width = K::Ordered::BITS;
        pieces.extend(
            (0..width)
                .step_by(32)
                .map(|low| ((ordered >> Val::from(low)).cast(), width.min(32))),
        );
    }
    match shape {
        TypeShape::Scalar(Scalar::Bool) => pieces.push((Val::<bool>::from_node(key).cast(), 1)),
        TypeShape::Scalar(Scalar::U8) => number::<u8>(key, pieces),
        TypeShape::Scalar(Scalar::U16) => number::<u16>(key, pieces),
        TypeShape::Scalar(Scalar::U32) | TypeShape::Selector(_) | TypeShape::Tag(_) => {
            number::<u32>(key, pieces)
        }
        TypeShape::Scalar(Scalar::U64) => number::<u64>(key, pieces),
        TypeShape::Scalar(Scalar::I8) => number::<i8>(key, pieces),
        TypeShape::Scalar(Scalar::I16) => number::<i16>(key, pieces),
        TypeShape::Scalar(Scalar::I32) => number::<i32>(key, pieces),
        TypeShape::Scalar(Scalar::I64) => number::<i64>(key, pieces),
        TypeShape::Scalar(Scalar::F32) => number::<f32>(key, pieces),
        TypeShape::Scalar(Scalar::F64) => number::<f64>(key, pieces),
        TypeShape::Scalar(other) => unreachable!("no order is defined for {other}"),
        TypeShape::Variable(_) => panic!("{UNRESOLVED}"),
        TypeShape::F16 => number::<f16>(key, pieces),
        TypeShape::BF16 => number::<bf16>(key, pieces),
        TypeShape::Array(item, _) => parts(key)
            .into_iter()
            .rev()
            .for_each(|part| take_apart(part, *item, pieces)),
        TypeShape::Struct(fields) => {
            parts(key)
                .into_iter()
                .zip(fields)
                .rev()
                .for_each(|(part, &field)| take_apart(part, field, pieces));
        }
    }
}

/// The range `bits` of the pieces, moved down to bit 0.
fn pack(pieces: &[(Val<u32>, u32)], bits: &Range<u32>, is_reversed: bool) -> Val<Words> {
    let mut words = [Val::from(0u32); WORDS];
    let mut position = 0;
    for &(piece, width) in pieces {
        let low = bits.start.max(position);
        let high = bits.end.min(position + width);
        if low < high {
            let piece = if is_reversed { !piece } else { piece };
            let field =
                piece >> Val::from(low - position) & Val::from(u32::MAX >> (32 - (high - low)));
            let word = (low - bits.start) as usize / 32;
            let shift = (low - bits.start) % 32;
            words[word] = words[word] | field << Val::from(shift);
            if shift + high - low > 32 {
                words[word + 1] = field >> Val::from(32 - shift);
            }
        }
        position += width;
    }
    array(words)
}
