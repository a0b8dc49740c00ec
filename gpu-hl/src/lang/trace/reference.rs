//! References as values, so that the device can choose and assign them.
//!
//! A reference is three scalars: a selector, a start and a length. The selector is 1 plus the
//! number of its array, or 0 for none. Devices have no pointers that reach every kind of memory, so
//! an access through a reference is a guarded access to each array that the selector may name. In a
//! loop that depends on code that is not yet built. So the kernel is built on [`Guesses`], and
//! built again until they are what the finished code shows.
//!
//! Accesses are checked only against the reference's own length. That is sound because the three
//! scalars cannot be forged: they have no bit casts, and a selector that comes from anything but
//! constants, variables and selects is refused.

use rustc_hash::{FxHashMap, FxHashSet};

use super::indexing::gcd;
use super::memory::Base;
use super::node::Kind;
use super::variables::is_cell;
use super::{Node, Place, Run, Trace, TypeShape};
use crate::ir::{Array, BinaryOp, Handle, Holder, Scalar, Value};

const STORED: &str = "a reference cannot be kept in memory, be in an array that is indexed on the device, or be passed to \
    another lane or a subroutine; keep an index instead";

/// What building a kernel assumes about its references.
#[derive(Clone, Default, PartialEq)]
pub(super) struct Guesses {
    /// The arrays that each selector may name, in the order in which selectors are met.
    arrays: Vec<Vec<Array>>,
    /// For a size of items, the bytes that a start counts in, if some start is no multiple of that
    /// size.
    units: FxHashMap<u64, u64>,
    /// Whether short arrays of values must be indexed in memory, since a reference to such an item
    /// is kept.
    pub(super) needs_addresses: bool,
}

#[derive(Default)]
pub(super) struct References {
    pub(super) assumed: Guesses,
    found: Guesses,
    /// Each selector that is no constant, and where it was met.
    selectors: Vec<(Node, Place)>,
    /// The arrays of each [`Choice`].
    choices: Vec<Vec<Array>>,
    /// The items that were picked from short arrays without memory.
    pub(super) picked: FxHashSet<Value>,
}

/// The arrays among which the device chooses for an access.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) struct Choice {
    selector: Node,
    arrays: usize,
}

impl References {
    pub(super) fn new(assumed: Guesses) -> Self {
        Self {
            found: Guesses {
                arrays: Vec::new(),
                ..assumed.clone()
            },
            assumed,
            ..Self::default()
        }
    }

    /// Whether a reference to `array` may leave the branch or the turn in which it was made.
    pub(super) fn may_escape(&self, array: Array) -> bool {
        self.assumed
            .arrays
            .iter()
            .flatten()
            .any(|&named| named == array)
    }

    fn unit(&self, item: TypeShape) -> u64 {
        self.assumed
            .units
            .get(&item.bytes())
            .copied()
            .unwrap_or(item.bytes().max(1))
    }
}

fn selector_of(array: Array) -> Node {
    Node::of(Scalar::U32, array.index() as i128 + 1)
}

fn array_of(selector: u64) -> Option<Array> {
    selector
        .checked_sub(1)
        .map(|number| Array::new(number as usize))
}

impl Trace {
    /// The arrays that `base` may be in, and what chooses among them if the device does.
    pub(in crate::lang) fn arrays_of(&self, base: &Base) -> (Vec<Array>, Option<Node>) {
        match base.choice {
            Some(choice) => (
                self.references.choices[choice.arrays].clone(),
                Some(choice.selector),
            ),
            None => (vec![base.array], None),
        }
    }

    /// A reference to the items of `array`.
    pub(in crate::lang) fn refer_to_items(&mut self, array: Node, item: TypeShape) -> Node {
        let leaves = if self.as_run(array).is_some() {
            Vec::new()
        } else {
            self.leaves(array)
        };
        let is_picked = |leaf: &Node| matches!(leaf.0, Kind::Value(value) if self.references.picked.contains(&value));
        // Each turn of a loop would copy its item to the same place.
        let is_copy = leaves.iter().any(is_picked);
        self.references.found.needs_addresses |= is_copy;

        let Run {
            mut base,
            offset,
            len,
            ..
        } = self.in_memory(array, item);
        self.settle(&mut base);
        let row = self.cast(base.row.unwrap_or(Node::size(0)), Scalar::U64);
        let (stride, offset) = match row.int() {
            Some(row) => (
                0,
                (row as u64).wrapping_mul(base.stride).wrapping_add(offset),
            ),
            None => (base.stride, offset),
        };
        let unit = self.references.unit(item);
        let needed = gcd(gcd(unit, stride), offset);
        if needed != unit {
            let found = self
                .references
                .found
                .units
                .entry(item.bytes())
                .or_insert(needed);
            *found = gcd(*found, needed);
        }
        let rows = self.with_int(BinaryOp::Mul, row, stride / unit);
        let start = self.with_int(BinaryOp::Add, rows, offset / unit);
        let named = base
            .choice
            .map_or(selector_of(base.array), |choice| choice.selector);
        let selector = base.guard.map_or(named, |guard| {
            self.select(guard, named, Node::of(Scalar::U32, 0))
        });
        self.list(vec![selector, start, len])
    }

    /// A reference to `place`, which is as one to a slice of that one item.
    pub(in crate::lang) fn refer_to(&mut self, place: Node, shape: TypeShape) -> Node {
        let one = match self.address_of(place) {
            Some((base, offset)) => self.add_run(Run {
                base,
                offset,
                item: shape,
                len: Node::size(1),
            }),
            None => {
                // What lies scattered in memory, such as a swizzle, is referred to as a copy.
                let is_scattered = self.leaves(place).iter().any(is_cell);
                let place = if is_scattered {
                    self.read(place)
                } else {
                    place
                };
                self.list(vec![place])
            }
        };
        self.refer_to_items(one, shape)
    }

    /// The items that `reference` refers to. If it is a variable, they follow what is assigned to
    /// it.
    pub(in crate::lang) fn referred_items(&mut self, reference: Node, item: TypeShape) -> Node {
        let [selector, start, len] = self.parts(reference)[..] else {
            unreachable!("a reference has three scalars")
        };
        let arrays = match selector.constant() {
            Some(constant) => array_of(constant.bits()).into_iter().collect(),
            None => {
                let number = self.references.selectors.len();
                self.references.selectors.push((selector, self.place));
                self.references
                    .assumed
                    .arrays
                    .get(number)
                    .cloned()
                    .unwrap_or_default()
            }
        };
        // Faults are reported under the name of the first.
        let mut named = arrays.iter().copied().chain([Array::new(0)]);
        let named = named.find_map(|array| Some((array, self.builder.word_of(array)?)));
        let (array, word) =
            named.unwrap_or_else(|| (self.builder.private("nowhere", Scalar::U8, 1), Scalar::U8));
        let is_direct = selector.constant().is_some() && !arrays.is_empty();
        let choice = (!is_direct).then_some(Choice {
            selector,
            arrays: self.references.choices.len(),
        });
        self.references.choices.push(arrays);
        let base = Base {
            row: Some(start),
            stride: self.references.unit(item),
            choice,
            ..self.start_of(array, word)
        };
        let base = if is_direct {
            self.in_whole_words(base)
        } else {
            base
        };
        self.add_run(Run {
            base,
            offset: 0,
            item,
            len,
        })
    }

    /// The place that `reference` refers to.
    pub(in crate::lang) fn referred(&mut self, reference: Node, shape: TypeShape) -> Node {
        let items = self.referred_items(reference, shape);
        let run = self.run(items);
        self.place_of(run.base, run.offset, shape)
    }

    /// `run` as it is now, whatever is later assigned to the reference that it came from.
    pub(in crate::lang) fn fixed(&mut self, mut run: Run) -> Run {
        if let Some(choice) = &mut run.base.choice {
            choice.selector = self.read(choice.selector);
            run.base.row = run.base.row.map(|row| self.read(row));
            run.len = self.read(run.len);
        }
        run
    }

    /// For each array that `choice` may name, whether it does, and `base` in that array, guarded by
    /// that.
    pub(super) fn alternatives(&mut self, base: Base, choice: Choice) -> Vec<(Node, Base)> {
        let mut alternatives = Vec::new();
        for array in self.references.choices[choice.arrays].clone() {
            let Some(word) = self.builder.word_of(array) else {
                // Only a later turn of a loop could bring back a reference to what is made further
                // down.
                if self.is_in_a_loop() {
                    self.go_to(base.place);
                    self.refuse(
                        "this may refer to an array that is first put in memory further down the loop; bind that array \
                         with `let mut`, before the loop",
                    );
                }
                continue;
            };
            let is_named = self.binary(BinaryOp::Eq, choice.selector, selector_of(array));
            let mut base = self.in_whole_words(Base {
                array,
                word,
                choice: None,
                ..base
            });
            self.guard(&mut base, is_named);
            alternatives.push((is_named, base));
        }
        alternatives
    }

    /// `base` with its rows counted in the array's words, if that array has nothing smaller.
    ///
    /// A start counts in bytes once any reference to items of its size is unaligned, though none
    /// into such an array is.
    fn in_whole_words(&mut self, base: Base) -> Base {
        let size = base.word.size() as u64;
        if base.stride.is_multiple_of(size) || self.builder.can_see_as(base.array, Scalar::U8) {
            return base;
        }
        let row = base.row.map(|row| {
            let bytes = self.with_int(BinaryOp::Mul, row, base.stride);
            self.with_int(BinaryOp::Div, bytes, size)
        });
        Base {
            row,
            stride: size,
            ..base
        }
    }

    /// What the finished code shows, for the next attempt. If that is what was assumed, this
    /// attempt stands.
    pub(super) fn better_guesses(&mut self) -> Guesses {
        let mut found = std::mem::take(&mut self.references.found);
        let selectors = std::mem::take(&mut self.references.selectors);
        if selectors.is_empty() {
            return found;
        }
        let flow = self.builder.flow();
        for (selector, place) in selectors {
            let constants = match selector.0 {
                Kind::Value(value) => flow.constants_in(Holder::Value(value)),
                Kind::Var(var) => flow.constants_in(Holder::Var(var)),
                _ => None,
            };
            if constants.is_none() {
                self.go_to(place);
                self.refuse(STORED);
            }
            found.arrays.push(
                constants
                    .into_iter()
                    .flatten()
                    .filter_map(array_of)
                    .collect(),
            );
        }
        found
    }
}
