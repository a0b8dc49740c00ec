//! Places for one of Cranelift's values that can be assigned.

use cranelift_codegen::ir::{InstBuilder, Type};
use cranelift_frontend::Variable;
use rustc_hash::FxHashMap;

use super::form::Clif;
use super::{ACCESS, Emitter};

/// The most of Cranelift's variables in a function. Each costs it time and memory for every block,
/// and the processor has registers for far fewer.
const MAX_VARIABLES: usize = 192;

#[derive(Clone, Copy)]
pub(super) enum Cell {
    Register(Variable, Type),
    /// At this offset.
    Frame(i32, Type),
}

/// The variables of one function.
#[derive(Default)]
pub(super) struct Cells {
    count: usize,
    /// Those whose scope has ended.
    spare: FxHashMap<Type, Vec<Cell>>,
}

impl Emitter<'_, '_> {
    pub(super) fn new_cell(&mut self, ty: Type) -> Cell {
        if let Some(cell) = self.cells.spare.get_mut(&ty).and_then(Vec::pop) {
            return cell;
        }
        if self.cells.count == MAX_VARIABLES {
            return Cell::Frame(self.reserve(16) as i32, ty);
        }
        self.cells.count += 1;
        Cell::Register(self.b.declare_var(ty), ty)
    }

    pub(super) fn release(&mut self, cells: &[Cell]) {
        for &cell in cells {
            if let Cell::Register(_, ty) = cell {
                self.cells.spare.entry(ty).or_default().push(cell);
            }
        }
    }

    pub(super) fn fetch(&mut self, cell: Cell) -> Clif {
        match cell {
            Cell::Register(variable, _) => self.b.use_var(variable),
            Cell::Frame(offset, ty) => self.b.ins().load(ty, ACCESS, self.frame, offset),
        }
    }

    pub(super) fn put(&mut self, cell: Cell, value: Clif) {
        match cell {
            Cell::Register(variable, _) => self.b.def_var(variable, value),
            Cell::Frame(offset, _) => _ = self.b.ins().store(ACCESS, value, self.frame, offset),
        }
    }

    /// Stores those of `cells` that are in registers. Returns what `reload` needs to bring them
    /// back. No two such spills overlap in time, so they share their room.
    pub(super) fn spill(&mut self, cells: &[Cell]) -> Vec<(Cell, Cell)> {
        let registers = cells.iter().filter_map(|&cell| match cell {
            Cell::Register(_, ty) => Some((cell, ty)),
            Cell::Frame(..) => None,
        });
        let registers: Vec<_> = registers.collect();
        if self.spilled.len() < registers.len() * 16 {
            let bytes = registers.len().next_power_of_two() * 16;
            let offset = self.reserve(bytes);
            self.spilled = offset..offset + bytes;
        }
        let places = registers.into_iter().zip(self.spilled.clone().step_by(16));
        let pairs = places.map(|((cell, ty), offset)| (cell, Cell::Frame(offset as i32, ty)));
        let pairs: Vec<_> = pairs.collect();
        for &(cell, place) in &pairs {
            let value = self.fetch(cell);
            self.put(place, value);
        }
        pairs
    }

    pub(super) fn reload(&mut self, spilled: Vec<(Cell, Cell)>) {
        for (cell, place) in spilled {
            let value = self.fetch(place);
            self.put(cell, value);
        }
    }
}
