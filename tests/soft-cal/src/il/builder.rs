//! The state of a compilation, and how operands become slots.

use std::collections::HashMap;

use super::declare::Declarations;
use super::flow::Structure;
use super::operand::{self, Modifiers, ONE, Operand, Select, Write};
use super::{Access, FLAT, Id, Name, Op, Preset, Result, Role, Shader, Slot, Space, Stage, ensure};
use crate::alu::{self, Kind};

const SIGN: u32 = 1 << 31;

/// The macro that a register belongs to, if any.
pub(super) type Scope = Option<u32>;

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum File {
    Temporary,
    MacroInput,
    MacroOutput,
}

#[derive(Default)]
pub(super) struct Builder {
    pub(super) shader: Shader,
    pub(super) declared: Declarations,
    pub(super) structure: Structure,
    pub(super) line: usize,
    pub(super) scope: Scope,
    pub(super) slots: Slot,
    registers: HashMap<(Scope, File, u32), [Slot; 4]>,
    presets: HashMap<Preset, Slot>,
}

/// Where the four components of an operand are.
#[derive(Clone, Copy)]
pub(super) enum Place {
    Register([Slot; 4]),
    Fixed([Preset; 4]),
    Memory(Access),
}

pub(super) struct Source {
    place: Place,
    swizzle: [Select; 4],
    modifiers: Modifiers,
}

pub(super) struct Destination {
    pub(super) place: Place,
    pub(super) mask: [Write; 4],
}

impl Destination {
    pub(super) fn components(&self) -> impl Iterator<Item = usize> + use<> {
        let mask = self.mask;
        (0..4).filter(move |component| mask[*component] == Write::Result)
    }
}

impl Builder {
    pub(super) fn emit(&mut self, op: Op) {
        self.shader.ops.push(op);
        self.shader.lines.push(self.line);
    }

    pub(super) fn temporary(&mut self) -> Slot {
        self.slots += 1;
        self.slots - 1
    }

    pub(super) fn temporaries<const N: usize>(&mut self) -> [Slot; N] {
        std::array::from_fn(|_| self.temporary())
    }

    pub(super) fn preset(&mut self, preset: Preset) -> Slot {
        if !self.presets.contains_key(&preset) {
            let slot = self.temporary();
            self.presets.insert(preset, slot);
            self.shader.presets.push((slot, preset));
        }
        self.presets[&preset]
    }

    pub(super) fn constant(&mut self, value: u32) -> Slot {
        self.preset(Preset::Value(value))
    }

    pub(super) fn register(&mut self, scope: Scope, file: File, number: u32) -> [Slot; 4] {
        let key = (scope, file, number);
        let slots = self
            .registers
            .get(&key)
            .copied()
            .unwrap_or_else(|| self.temporaries());
        self.registers.insert(key, slots);
        slots
    }

    pub(super) fn compute_into(&mut self, to: Slot, name: &str, sources: &[Slot]) -> Result {
        let operation = alu::single(name).ok_or_else(|| format!("unknown instruction `{name}`"))?;
        let from = std::array::from_fn(|index| sources[index.min(sources.len() - 1)]);
        self.emit(if name == "mov" {
            Op::Move { to, from: from[0] }
        } else {
            Op::Single {
                operation,
                to,
                from,
            }
        });
        Ok(())
    }

    pub(super) fn compute(&mut self, name: &str, sources: &[Slot]) -> Result<Slot> {
        let to = self.temporary();
        self.compute_into(to, name, sources).map(|()| to)
    }

    pub(super) fn compute_with(&mut self, name: &str, source: Slot, value: u32) -> Result<Slot> {
        let value = self.constant(value);
        self.compute(name, &[source, value])
    }

    pub(super) fn load(&mut self, access: Access) -> Slot {
        let to = self.temporary();
        self.emit(Op::Load { access, to });
        to
    }

    /// Finds a declared name, and notes that it must be bound.
    pub(super) fn name(&mut self, text: &str) -> Result<(usize, Role)> {
        let index = self.shader.names.iter().position(|name| name.text == text);
        let index = index.ok_or_else(|| format!("`{text}` is not declared"))?;
        self.shader.names[index].used = true;
        Ok((index, self.shader.names[index].role))
    }

    /// The same for a name that needs no declaration.
    pub(super) fn implicit_name(&mut self, text: &str, role: Role) -> usize {
        self.name(text).map(|(index, _)| index).unwrap_or_else(|_| {
            self.shader.names.push(Name {
                text: text.into(),
                role,
                used: true,
            });
            self.shader.names.len() - 1
        })
    }

    pub(super) fn require_stage(&self, stage: Stage, what: &str) -> Result {
        let name = if stage == Stage::Compute {
            "compute"
        } else {
            "pixel"
        };
        ensure!(
            self.shader.stage == Some(stage),
            "only a {name} shader has `{what}`"
        );
        Ok(())
    }

    fn place(&mut self, operand: &Operand) -> Result<Place> {
        let &Operand { file, number, .. } = operand;
        if let Some(index) = operand.index {
            return self.element(file, number, index);
        }
        let undeclared = || format!("`{file}{number}` is not declared");
        let (stem, is_flat) = file
            .strip_suffix("flat")
            .map_or((file, false), |stem| (stem, true));
        let id = match stem {
            "vtidingrp" | "vtid" => Some(Id::InGroup),
            "vthreadgrpid" | "vtgroupid" => Some(Id::OfGroup),
            "vabstid" | "vatid" => Some(Id::Absolute),
            _ => None,
        };
        if let Some(id) = id {
            self.require_stage(Stage::Compute, file)?;
            let axes = [
                Preset::Id(id, 0),
                Preset::Id(id, 1),
                Preset::Id(id, 2),
                Preset::Value(0),
            ];
            return Ok(Place::Fixed(if is_flat {
                [Preset::Id(id, FLAT); 4]
            } else {
                axes
            }));
        }
        Ok(match file {
            "r" => Place::Register(self.register(self.scope, File::Temporary, number)),
            "in" | "out" => {
                let counts = self
                    .scope
                    .and_then(|id| self.declared.macros.get(&id))
                    .ok_or_else(undeclared)?;
                let (file, count) = if file == "in" {
                    (File::MacroInput, counts.1)
                } else {
                    (File::MacroOutput, counts.0)
                };
                if number >= count {
                    return Err(undeclared());
                }
                Place::Register(self.register(self.scope, file, number))
            }
            "l" => {
                let literal = [self.scope, None]
                    .iter()
                    .find_map(|scope| self.declared.literals.get(&(*scope, number)));
                Place::Fixed(literal.ok_or_else(undeclared)?.map(Preset::Value))
            }
            "o" => {
                let (name, _) = self.name(&format!("o{number}"))?;
                let output = self.shader.outputs.iter().find(|(known, _)| *known == name);
                Place::Register(output.ok_or_else(undeclared)?.1)
            }
            "v" | "vwincoord" => {
                self.declared
                    .inputs
                    .get(&(file.into(), number))
                    .ok_or_else(undeclared)?;
                Place::Fixed([
                    Preset::Position(0),
                    Preset::Position(1),
                    Preset::Value(0),
                    Preset::Value(ONE),
                ])
            }
            "cb" | "x" | "g" => return Err(format!("`{file}` needs an index")),
            _ => return Err(format!("unknown register `{file}`")),
        })
    }

    /// One of an array of registers.
    fn element(&mut self, file: &str, number: u32, index: &str) -> Result<Place> {
        let (register, offset) = operand::index(index)?;
        let (space, length) = match file {
            "g" => (
                Space::Buffer(self.implicit_name("g[]", Role::Global)),
                u32::MAX,
            ),
            "x" => {
                let &(start, bytes) = self
                    .declared
                    .arrays
                    .get(&number)
                    .ok_or_else(|| format!("`x{number}` is not declared"))?;
                (Space::Private { start, bytes }, bytes / 16)
            }
            _ => match self.name(&format!("{file}{number}"))? {
                (name, Role::Constants { registers }) => (Space::Buffer(name), registers),
                _ => return Err(format!("`{file}` takes no index")),
            },
        };
        let index = match (register, space) {
            (None, _) if offset >= length => {
                return Err(format!("`{file}{number}` has only {length} registers"));
            }
            (None, Space::Buffer(name)) if file == "cb" => {
                return Ok(Place::Fixed([0, 1, 2, 3].map(|word| Preset::Constant {
                    name,
                    word: offset * 4 + word,
                })));
            }
            (None, _) => self.constant(offset),
            (Some(register), _) => {
                let [index] = self.read(register, Kind::Integer)?;
                if offset == 0 {
                    index
                } else {
                    self.compute_with("iadd", index, offset)?
                }
            }
        };
        Ok(Place::Memory(Access {
            space,
            index,
            scale: 16,
            offset: 0,
            bits: 32,
        }))
    }

    pub(super) fn source(&mut self, text: &str) -> Result<Source> {
        let operand = Operand::new(text)?;
        let (swizzle, modifiers) = operand.swizzle()?;
        Ok(Source {
            place: self.place(&operand)?,
            swizzle,
            modifiers,
        })
    }

    /// The first `N` components of a source.
    pub(super) fn read<const N: usize>(&mut self, text: &str, kind: Kind) -> Result<[Slot; N]> {
        let source = self.source(text)?;
        let mut slots = [0; N];
        for (position, slot) in slots.iter_mut().enumerate() {
            *slot = self.component(&source, position, kind)?;
        }
        Ok(slots)
    }

    pub(super) fn unmodified(&mut self, place: Place, component: u32) -> Slot {
        match place {
            Place::Register(slots) => slots[component as usize],
            Place::Fixed(presets) => self.preset(presets[component as usize]),
            Place::Memory(access) => self.load(Access {
                offset: component * 4,
                ..access
            }),
        }
    }

    /// What a source gives at `position`, after its swizzle and its modifiers.
    pub(super) fn component(
        &mut self,
        source: &Source,
        position: usize,
        kind: Kind,
    ) -> Result<Slot> {
        let mut slot = match source.swizzle[position] {
            Select::Value(value) => self.constant(value),
            Select::Component(component) => self.unmodified(source.place, component),
        };
        let Modifiers {
            invert,
            bias,
            double,
            sign,
            abs,
            negate,
            saturate,
        } = source.modifiers;
        let needs_float = invert || bias || double || sign || saturate;
        ensure!(
            kind == Kind::Float || !needs_float,
            "this modifier is for floats only"
        );
        if kind == Kind::Integer {
            ensure!(!abs, "`_abs` is not for integers");
            return if negate[position] {
                self.compute("inegate", &[slot])
            } else {
                Ok(slot)
            };
        }
        if kind == Kind::Pair && position == 0 {
            ensure!(
                !negate[0],
                "a double's sign is in its second word: negate it with `_neg(yw)`"
            );
            return Ok(slot);
        }
        if invert {
            let one = self.constant(ONE);
            slot = self.compute("sub", &[one, slot])?;
        }
        let steps = [
            (bias, "sub", 0.5f32.to_bits()),
            (double, "mul_ieee", 2f32.to_bits()),
            (sign, "sgn", 0),
            (abs, "iand", !SIGN),
            (negate[position], "ixor", SIGN),
            (saturate, "sat()", 0),
        ];
        for (_, name, value) in steps.into_iter().filter(|(applies, ..)| *applies) {
            slot = self.compute_with(name, slot, value)?;
        }
        Ok(slot)
    }

    pub(super) fn destination(&mut self, text: &str) -> Result<Destination> {
        let operand = Operand::new(text)?;
        let place = self.place(&operand)?;
        let is_constant = matches!(place, Place::Fixed(_)) || operand.file == "cb";
        ensure!(!is_constant, "`{text}` cannot be written");
        Ok(Destination {
            place,
            mask: operand.mask()?,
        })
    }

    /// Writes each component that the mask names from its slot, unless it is already in place.
    pub(super) fn write(&mut self, destination: &Destination, results: [Slot; 4]) {
        for (component, result) in results.into_iter().enumerate() {
            let from = match destination.mask[component] {
                Write::Nothing => continue,
                Write::Result => result,
                Write::Value(value) => self.constant(value),
            };
            match destination.place {
                Place::Register(slots) if slots[component] != from => self.emit(Op::Move {
                    to: slots[component],
                    from,
                }),
                Place::Memory(access) => {
                    self.emit(Op::Store {
                        access: Access {
                            offset: component as u32 * 4,
                            ..access
                        },
                        from,
                    });
                }
                _ => {}
            }
        }
    }
}
