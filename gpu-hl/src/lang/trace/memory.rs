//! Places in memory, and the loads and stores of them.
//!
//! An array is declared as words of one type, and an element may be made of other scalars. An
//! access touches the bytes of its own scalars and no others, so lanes that use different fields
//! never race. Scalars that lie side by side move in one access, so that a struct, a vector or a
//! chunk takes as few instructions as its alignment allows.

use super::node::Kind;
use super::reference::Choice;
use super::{Node, Place, Trace, TypeShape};
use crate::ir::{Access, Array, AtomicOp, BinaryOp, CacheHint, Layout, Ordering, Scalar};

/// The address `row * stride`, from which offsets count. All are in bytes.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(in crate::lang) struct Base {
    pub array: Array,
    pub(super) word: Scalar,
    /// Nothing at the start of the array.
    pub row: Option<Node>,
    pub stride: u64,
    /// Whether every index on the way here was in range.
    pub guard: Option<Node>,
    /// The number of rows, if `row` is yet to be held against it. The IR does that, unless a
    /// further index is added.
    pub(super) rows: Option<Node>,
    /// Whether the user has promised that indices are in range.
    pub trusted: bool,
    pub hint: CacheHint,
    pub(super) place: Place,
    /// Where the device chooses the array. Then `array` and `word` are those of just one that it
    /// may choose.
    pub(super) choice: Option<Choice>,
}

#[derive(Clone, Copy, Debug)]
pub(super) struct Cell {
    base: Base,
    offset: u64,
    pub scalar: Scalar,
}

/// Items one after another. Where the guard holds and the row is in range, all of them lie within
/// the array.
#[derive(Clone, Copy, Debug)]
pub(in crate::lang) struct Run {
    pub base: Base,
    pub offset: u64,
    pub(super) item: TypeShape,
    pub(super) len: Node,
}

impl Base {
    /// Whether the device chooses its array.
    pub(in crate::lang) fn is_chosen(&self) -> bool {
        self.choice.is_some()
    }
}

impl Trace {
    /// All of `array`, whose elements have `layout` and are seen as `item`, which has their size.
    pub(in crate::lang) fn whole(&mut self, array: Array, layout: Layout, item: TypeShape) -> Node {
        let len = self.builder.length(array);
        let len = self.builder.as_constant(len).map_or(len.into(), Node::from);
        if item.bytes() != layout.size() as u64 {
            self.refuse("an element's layout does not have the size of its fields");
        }
        self.add_run(Run {
            base: self.start_of(array, layout.scalar()),
            offset: 0,
            item,
            len,
        })
    }

    pub(super) fn start_of(&self, array: Array, word: Scalar) -> Base {
        let hint = CacheHint::Normal;
        let place = self.place;
        Base {
            array,
            word,
            row: None,
            stride: 0,
            guard: None,
            rows: None,
            trusted: false,
            hint,
            place,
            choice: None,
        }
    }

    /// Where `place` starts, if it is all in one stretch of memory.
    pub(super) fn address_of(&mut self, place: Node) -> Option<(Base, u64)> {
        if let Some(run) = self.as_run(place) {
            return Some((run.base, run.offset));
        }
        let leaves = self.leaves(place);
        let is_one_stretch =
            leaves.iter().all(super::variables::is_cell) && self.stretches(&leaves).len() == 1;
        is_one_stretch
            .then(|| self.cell(leaves[0]))
            .map(|first| (first.base, first.offset))
    }

    /// If the device chooses the array of a stretch of `cells`: for each array, whether it is
    /// chosen, and the cells there.
    fn in_each_array(&mut self, cells: &[Node]) -> Option<Vec<(Node, Vec<Node>)>> {
        let base = self.cell(cells[0]).base;
        let cells: Vec<_> = cells.iter().map(|&cell| self.cell(cell)).collect();
        let alternatives =
            self.alternatives(base, base.choice?)
                .into_iter()
                .map(|(is_chosen, base)| {
                    (
                        is_chosen,
                        cells
                            .iter()
                            .map(|cell| {
                                self.place_of(base, cell.offset, TypeShape::Scalar(cell.scalar))
                            })
                            .collect(),
                    )
                });
        Some(alternatives.collect())
    }

    /// What `access` gives for the chosen one of the `alternatives` of `cells`, or zeros if there
    /// is none.
    fn in_chosen_array(
        &mut self,
        cells: &[Node],
        alternatives: Vec<(Node, Vec<Node>)>,
        access: &dyn Fn(&mut Self, &[Node]) -> Vec<Node>,
    ) -> Vec<Node> {
        let mut results: Option<Vec<Node>> = None;
        for (is_chosen, cells) in alternatives {
            let own = access(self, &cells);
            // An access whose guard fails gives zeros, so the first needs no select.
            results = Some(match results {
                Some(others) => own
                    .into_iter()
                    .zip(others)
                    .map(|(x, y)| self.select(is_chosen, x, y))
                    .collect(),
                None => own,
            });
        }
        // They are not known, so that a first attempt, which knows of no arrays, builds the same
        // branches as a later one.
        results.unwrap_or_else(|| {
            cells
                .iter()
                .map(|&cell| self.builder.int(self.scalar(cell), 0).into())
                .collect()
        })
    }

    pub(in crate::lang) fn add_run(&mut self, run: Run) -> Node {
        self.runs.push(run);
        Node(Kind::Run(self.runs.len() as u32 - 1))
    }

    pub(in crate::lang) fn as_run(&self, node: Node) -> Option<Run> {
        if let Kind::Run(run) = node.0 {
            Some(self.runs[run as usize])
        } else {
            None
        }
    }

    pub(super) fn run(&self, node: Node) -> Run {
        self.as_run(node)
            .expect("an array's handle is a list or a run")
    }

    /// The place of a `shape` at `offset` from `base`.
    pub(super) fn place_of(&mut self, base: Base, mut offset: u64, shape: TypeShape) -> Node {
        match shape {
            TypeShape::Scalar(scalar) => {
                self.cells.push(Cell {
                    base,
                    offset,
                    scalar,
                });
                Node(Kind::Cell(self.cells.len() as u32 - 1))
            }
            TypeShape::Variable(_) => panic!("{}", super::UNRESOLVED),
            TypeShape::F16 | TypeShape::BF16 => {
                self.place_of(base, offset, TypeShape::Scalar(Scalar::U16))
            }
            TypeShape::Selector(_) | TypeShape::Tag(_) => {
                self.place_of(base, offset, TypeShape::Scalar(Scalar::U32))
            }
            TypeShape::Array(item, len) => self.add_run(Run {
                base,
                offset,
                item: *item,
                len: Node::size(len.into()),
            }),
            TypeShape::Struct(fields) => {
                let fields = fields.iter().map(|&field| {
                    offset += field.bytes();
                    self.place_of(base, offset - field.bytes(), field)
                });
                let fields = fields.collect();
                self.list(fields)
            }
        }
    }

    /// A private array that starts as the array `node`.
    pub(super) fn private_copy(&mut self, node: Node, item: TypeShape, name: &str) -> Node {
        let len = self.parts(node).len() as u32;
        let escapes = self.references.may_escape(self.builder.next_array());
        let depth = if escapes {
            self.outermost_depth()
        } else {
            self.builder.depth()
        };
        let array = self.builder.private_at(depth, name, item.layout(), len);
        let copy = self.whole(array, item.layout(), item);
        if escapes
            || self
                .leaves(node)
                .iter()
                .any(|leaf| leaf.constant().is_none_or(|constant| constant.bits() != 0))
        {
            self.assign(copy, node);
        }
        copy
    }

    fn cell(&self, node: Node) -> Cell {
        let Kind::Cell(cell) = node.0 else {
            unreachable!("only cells are loaded and stored")
        };
        self.cells[cell as usize]
    }

    /// The lengths of the stretches of `cells` that lie side by side.
    fn stretches(&self, cells: &[Node]) -> Vec<usize> {
        let adjacent = |&x: &Node, &y: &Node| {
            let x = self.cell(x);
            let y = self.cell(y);
            x.base == y.base && x.offset + x.scalar.size() as u64 == y.offset
        };
        cells.chunk_by(adjacent).map(<[_]>::len).collect()
    }

    pub(super) fn load(&mut self, mut cells: &[Node]) -> Vec<Node> {
        let mut loaded = Vec::with_capacity(cells.len());
        for len in self.stretches(cells) {
            let stretch = cells.split_off(..len).unwrap_or_default();
            if let Some(alternatives) = self.in_each_array(stretch) {
                loaded.extend(self.in_chosen_array(stretch, alternatives, &Self::load));
                continue;
            }
            let (unit, count) = self.units(stretch);
            let mut units = Vec::new();
            for (access, count) in self.accesses(self.cell(stretch[0]), unit, count) {
                units.extend(
                    self.builder
                        .load_many(access, count)
                        .into_iter()
                        .map(Node::from),
                );
            }
            let scalars: Vec<_> = stretch.iter().map(|&cell| self.scalar(cell)).collect();
            loaded.extend(self.repack(&units, &scalars));
        }
        loaded
    }

    pub(super) fn store(&mut self, stores: &[(Node, Node)]) {
        let (cells, values): (Vec<_>, Vec<_>) = stores.iter().copied().unzip();
        self.stored.extend_from_slice(&cells);
        let mut first = 0;
        for len in self.stretches(&cells) {
            if let Some(alternatives) = self.in_each_array(&cells[first..][..len]) {
                for (_, cells) in alternatives {
                    self.store(
                        &cells
                            .into_iter()
                            .zip(values[first..].iter().copied())
                            .collect::<Vec<_>>(),
                    );
                }
                first += len;
                continue;
            }
            let (unit, count) = self.units(&cells[first..][..len]);
            let mut units = self
                .repack(&values[first..][..len], &vec![unit; count as usize])
                .into_iter();
            for (access, count) in self.accesses(self.cell(cells[first]), unit, count) {
                let values: Vec<_> = units
                    .by_ref()
                    .take(count as usize)
                    .map(|unit| self.value(unit))
                    .collect();
                self.builder.store_many(access, &values);
            }
            first += len;
        }
    }

    /// How many stores so far name the cell `place`, or the array of the run `place`.
    pub(super) fn stores_to(&self, place: Node) -> usize {
        let is_within = |stored: Cell| match self.as_run(place) {
            Some(run) => stored.base.array == run.base.array,
            None => {
                stored.base == self.cell(place).base && stored.offset == self.cell(place).offset
            }
        };
        self.stored
            .iter()
            .filter(|&&stored| is_within(self.cell(stored)))
            .count()
    }

    pub(in crate::lang) fn atomic(
        &mut self,
        place: Node,
        op: AtomicOp,
        operands: &[Node],
        ordering: Ordering,
    ) -> Node {
        let scalar = self.scalar(place);
        let Kind::Cell(_) = place.0 else {
            self.refuse(
                "an atomic needs an element of a buffer or of shared memory, such as `counts[i]`",
            );
            return Node::of(scalar, 0);
        };
        if let Some(alternatives) = self.in_each_array(&[place]) {
            let access = |trace: &mut Self, cells: &[Node]| {
                vec![trace.atomic(cells[0], op, operands, ordering)]
            };
            return self.in_chosen_array(&[place], alternatives, &access)[0];
        }
        let cell = self.cell(place);
        if !self.can_access_as(cell, scalar) {
            let size = scalar.size();
            self.refuse(format_args!(
                "an atomic {scalar} must be in a buffer or in shared memory, and aligned to {size} bytes; make both the \
                 field's offset and the struct's size multiples of {size}"
            ));
            return Node::of(scalar, 0);
        }
        let operands: Vec<_> = operands
            .iter()
            .map(|&operand| self.value(operand))
            .collect();
        let (access, _) = self.accesses(cell, scalar, 1)[0];
        self.builder
            .atomic_at(op, access, &operands, ordering)
            .into()
    }

    /// Whether an access of the type `scalar` can start at `cell`, in every row.
    fn can_access_as(&self, Cell { base, offset, .. }: Cell, scalar: Scalar) -> bool {
        let size = scalar.size() as u64;
        offset.is_multiple_of(size)
            && base.stride.is_multiple_of(size)
            && self.builder.can_see_as(base.array, scalar)
    }

    /// The type in which a stretch of cells is moved, and how many of that cover it exactly.
    ///
    /// That is the cells' own type if they have one. Mixed cells, and those that a packed struct
    /// leaves unaligned, move as the array's words if they fill them, and otherwise as the widest
    /// integers that they do fill.
    fn units(&self, stretch: &[Node]) -> (Scalar, u64) {
        let first = self.cell(stretch[0]);
        let bytes: u64 = stretch
            .iter()
            .map(|&cell| self.scalar(cell).size() as u64)
            .sum();
        let own = stretch
            .iter()
            .all(|&cell| self.scalar(cell) == first.scalar)
            .then_some(first.scalar);
        let mut candidates = own
            .into_iter()
            .chain([first.base.word, Scalar::U32, Scalar::U16]);
        let fits = |&unit: &Scalar| {
            bytes.is_multiple_of(unit.size() as u64) && self.can_access_as(first, unit)
        };
        let unit = candidates.find(fits).unwrap_or(Scalar::U8);
        (unit, bytes / unit.size() as u64)
    }

    /// The accesses to `count` scalars of the type `unit` from `cell` on, each with its number of
    /// them: one for each row.
    fn accesses(
        &mut self,
        Cell { base, offset, .. }: Cell,
        unit: Scalar,
        count: u64,
    ) -> Vec<(Access, u32)> {
        self.go_to(base.place);
        let size = unit.size() as u64;
        let stride = (base.stride / size).max(1);
        let mut first = offset / size;
        let end = first + count;
        let guard = base.guard.map(|guard| self.value(guard));
        let mut accesses = Vec::new();
        while first < end {
            let row = self.with_int(
                BinaryOp::Add,
                base.row.unwrap_or(Node::size(0)),
                first / stride,
            );
            let offset = first % stride;
            let row = self.value(row);
            let count = (stride - offset).min(end - first);
            let row = Access::new(base.array, row, stride.try_into().unwrap_or(u32::MAX));
            let mut access = row
                .scalar(unit)
                .offset(offset as u32)
                .hint(base.hint)
                .guard(guard);
            if base.trusted || base.rows.is_none() {
                // SAFETY: either the user has promised it, or no check is owed and the guard holds
                // only where the run that this is part of lies within the array.
                access = unsafe { access.unchecked() };
            }
            accesses.push((access, count as u32));
            first += count;
        }
        accesses
    }
}
