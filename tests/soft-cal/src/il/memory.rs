//! Instructions on UAVs, the LDS and textures, and fences.

use super::builder::Builder;
use super::declare::Lds;
use super::operand::{Operand, Write};
use super::statement::{Statement, number, split};
use super::{
    Access, FLAT, Id, Op, Preset, Result, Role, Sampling, Slot, Space, Stage, Update, ensure,
};
use crate::alu::Kind;

/// An atomic's update and its number of operands. `name` has neither `uav_` or `lds_`, nor `read_`.
fn update(name: &str, is_lds: bool, reads: bool) -> Option<(Update, usize)> {
    let update: Update = match (name, is_lds) {
        ("add", _) => |old, a, _| old.wrapping_add(a),
        ("sub", _) => |old, a, _| old.wrapping_sub(a),
        ("rsub", _) => |old, a, _| a.wrapping_sub(old),
        ("min", _) => |old, a, _| (old as i32).min(a as i32) as u32,
        ("max", _) => |old, a, _| (old as i32).max(a as i32) as u32,
        ("umin", _) => |old, a, _| old.min(a),
        ("umax", _) => |old, a, _| old.max(a),
        ("and", _) => |old, a, _| old & a,
        ("or", _) => |old, a, _| old | a,
        ("xor", _) => |old, a, _| old ^ a,
        ("uinc", false) | ("inc", true) => |old, limit, _| if old >= limit { 0 } else { old + 1 },
        ("udec", false) | ("dec", true) => |old, limit, _| {
            if old == 0 || old > limit {
                limit
            } else {
                old - 1
            }
        },
        ("xchg", _) if reads => |_, new, _| new,
        ("mskor", true) => return Some((|old, mask, bits| old & !mask | bits, 2)),
        _ if name != if reads { "cmp_xchg" } else { "cmp" } => return None,
        // The two memories take these operands in opposite orders.
        (_, true) => {
            return Some((
                |old, expected, new| if old == expected { new } else { old },
                2,
            ));
        }
        (_, false) => {
            return Some((
                |old, new, expected| if old == expected { new } else { old },
                2,
            ));
        }
    };
    Some((update, 1))
}

fn words(space: Space, index: Slot) -> Access {
    Access {
        space,
        index,
        scale: 1,
        offset: 0,
        bits: 32,
    }
}

impl Builder {
    /// Tells whether the statement is one on memory.
    pub(super) fn memory(&mut self, statement: &mut Statement) -> Result<bool> {
        match statement.name.split('_').next() {
            Some("uav") => self.uav(statement),
            Some("lds") => self.lds(statement),
            Some("sample" | "load" | "resinfo") => self.texture(statement),
            Some("fence") => self.fence(statement),
            _ => Ok(false),
        }
    }

    fn fence(&mut self, statement: &Statement) -> Result<bool> {
        let flags = statement
            .name
            .replace("_mem_read_only", "_memory")
            .replace("_mem_write_only", "_memory");
        let flags: Vec<_> = flags.split('_').skip(1).collect();
        if flags.is_empty()
            || !flags
                .iter()
                .all(|flag| ["threads", "lds", "memory", "sr"].contains(flag))
        {
            return Ok(false);
        }
        let [] = statement.operands()?;
        if flags.contains(&"memory") {
            self.emit(Op::Fence);
        }
        if flags.contains(&"threads") {
            self.require_stage(Stage::Compute, "fence_threads")?;
            self.emit(Op::Barrier);
        }
        Ok(true)
    }

    fn uav(&mut self, statement: &mut Statement) -> Result<bool> {
        while ["_aligned", "_cached", "_uncached"]
            .iter()
            .any(|hint| statement.flag(hint))
        {}
        let instruction = statement.name.get(4..).unwrap_or_default().to_owned();
        let (stem, reads) = instruction
            .strip_prefix("read_")
            .map_or((instruction.as_str(), false), |stem| (stem, true));
        let (family, verb) = instruction
            .split_once('_')
            .unwrap_or(("typed", &instruction));
        let atomic = update(stem, false, reads);
        if atomic.is_none()
            && !(["raw", "struct", "arena", "typed"].contains(&family)
                && ["load", "store"].contains(&verb))
        {
            return Ok(false);
        }
        let id = statement.number("id")?;
        let (name, role) = self.name(&format!("uav{id}"))?;
        if let Some(atomic) = atomic {
            return self.atomic(statement, atomic, reads, |builder, at| {
                builder.uav_address(name, role, at)
            });
        }
        match (family, verb, role) {
            ("raw", "load", Role::RawUav) | ("struct", "load", Role::StructuredUav { .. }) => {
                let [to, at] = statement.operands()?;
                let access = self.uav_address(name, role, &at)?;
                self.load_vector(&to, access)?;
            }
            ("raw", "store", Role::RawUav) | ("struct", "store", Role::StructuredUav { .. }) => {
                let [mask, at, from] = statement.operands()?;
                let access = self.uav_address(name, role, &at)?;
                self.store_vector(&mask, access, &from)?;
            }
            ("arena", _, Role::ArenaUav) => {
                let bits = match statement.required("size")? {
                    "byte" => 8,
                    "short" => 16,
                    "dword" => 32,
                    other => return Err(format!("unknown `_size({other})`")),
                };
                self.scalar(statement, verb == "load", bits, false, |builder, at| {
                    builder.uav_address(name, role, at)
                })?;
            }
            ("typed", "load", Role::TypedUav { is_2d }) => {
                let [to, at] = statement.operands()?;
                let at = self.coordinates(&at, is_2d, Kind::Integer)?;
                self.fetch(&to, name, None, at)?;
            }
            ("typed", "store", Role::TypedUav { is_2d }) => {
                let [at, from] = statement.operands()?;
                let at = self.coordinates(&at, is_2d, Kind::Integer)?;
                let from = self.read(&from, Kind::Float)?;
                self.emit(Op::StoreElement { name, at, from });
            }
            _ => return Err(format!("`uav{id}` is not declared as a {family} UAV")),
        }
        Ok(true)
    }

    fn uav_address(&mut self, name: usize, role: Role, text: &str) -> Result<Access> {
        let index = match role {
            Role::TypedUav { is_2d } => {
                let at = self.coordinates(text, is_2d, Kind::Integer)?;
                let to = self.temporary();
                self.emit(Op::Locate { name, to, at });
                to
            }
            Role::StructuredUav { stride } => self.address(text, Some(stride))?,
            _ => self.address(text, None)?,
        };
        Ok(words(Space::Buffer(name), index))
    }

    /// A byte's address from `x`, or with a stride from a structure's index in `x` and an offset in
    /// `y`.
    fn address(&mut self, text: &str, stride: Option<u32>) -> Result<Slot> {
        let [x, y] = self.read(text, Kind::Integer)?;
        stride.map_or(Ok(x), |stride| self.structure_address(x, stride, y))
    }

    fn structure_address(&mut self, index: Slot, stride: u32, offset: Slot) -> Result<Slot> {
        let stride = self.constant(stride);
        self.compute("imad", &[index, stride, offset])
    }

    fn lds(&mut self, statement: &mut Statement) -> Result<bool> {
        let instruction = statement.name.get(4..).unwrap_or_default().to_owned();
        if instruction == "read_vec" || instruction == "write_vec" {
            return self.owned_lds(statement).map(|()| true);
        }
        let (stem, reads) = instruction
            .strip_prefix("read_")
            .map_or((instruction.as_str(), false), |stem| (stem, true));
        let atomic = update(stem, true, reads);
        let (bits, signed) = match instruction.as_str() {
            "load" | "store" | "load_vec" | "store_vec" => (32, false),
            "load_ubyte" | "store_byte" => (8, false),
            "load_ushort" | "store_short" => (16, false),
            "load_byte" => (8, true),
            "load_short" => (16, true),
            _ if atomic.is_some() => (32, false),
            _ => return Ok(false),
        };
        let id = statement
            .option("resource")
            .map_or_else(|| statement.number("id"), number)?;
        let Lds {
            start,
            bytes,
            stride,
        } = *self
            .declared
            .lds
            .get(&id)
            .ok_or_else(|| format!("LDS {id} is not declared"))?;
        let space = Space::Lds { start, bytes };
        let address = |builder: &mut Self, at: &str| Ok(words(space, builder.address(at, stride)?));
        let is_load = instruction.starts_with("load");
        if let Some(atomic) = atomic {
            return self.atomic(statement, atomic, reads, address);
        } else if !instruction.ends_with("_vec") {
            return self
                .scalar(statement, is_load, bits, signed, address)
                .map(|()| true);
        }
        let operands = statement.list(if is_load { 3 } else { 4 })?;
        // The offset counts only in a structured LDS.
        let [index] = self.read(&operands[1], Kind::Integer)?;
        let [offset] = self.read(&operands[2], Kind::Integer)?;
        let access = words(
            space,
            stride.map_or(Ok(index), |stride| {
                self.structure_address(index, stride, offset)
            })?,
        );
        match operands.get(3) {
            Some(from) => self.store_vector(&operands[0], access, from)?,
            None => self.load_vector(&operands[0], access)?,
        }
        Ok(true)
    }

    fn owned_lds(&mut self, statement: &mut Statement) -> Result {
        let Some(Lds {
            start,
            bytes,
            stride: Some(stride),
        }) = self.declared.owned_lds
        else {
            return Err("this needs `dcl_lds_size_per_thread`".into());
        };
        let space = Space::Lds { start, bytes };
        let [first, second] = statement.operands()?;
        if statement.name == "lds_read_vec" {
            let [thread, word] = self.read(&second, Kind::Integer)?;
            let index = self.structure_address(thread, stride / 4, word)?;
            return self.load_vector(
                &first,
                Access {
                    scale: 4,
                    ..words(space, index)
                },
            );
        }
        let word: u32 = statement.option("loffset").map_or(Ok(0), number)?;
        ensure!(
            word.is_multiple_of(4) && word < stride / 4,
            "the offset is a multiple of 4 inside the thread's own words"
        );
        let thread = self.preset(Preset::Id(Id::InGroup, FLAT));
        self.store_vector(
            &first,
            Access {
                scale: stride,
                offset: word * 4,
                ..words(space, thread)
            },
            &second,
        )
    }

    fn scalar(
        &mut self,
        statement: &Statement,
        is_load: bool,
        bits: u32,
        signed: bool,
        address: impl FnOnce(&mut Self, &str) -> Result<Access>,
    ) -> Result {
        let [first, second] = statement.operands()?;
        let access = Access {
            bits,
            ..address(self, if is_load { &second } else { &first })?
        };
        if !is_load {
            let [from] = self.read(&second, Kind::Float)?;
            self.emit(Op::Store { access, from });
            return Ok(());
        }
        let mut value = self.load(access);
        if signed {
            let from = [self.constant(bits), self.constant(0), value];
            value = self.compute("ibit_extract", &from)?;
        }
        let destination = self.destination(&first)?;
        self.write(&destination, [value; 4]);
        Ok(())
    }

    /// Each component comes from the word at its own position.
    fn load_vector(&mut self, to: &str, access: Access) -> Result {
        let destination = self.destination(to)?;
        let mut results = [0; 4];
        for component in destination.components() {
            results[component] = self.load(Access {
                offset: access.offset + component as u32 * 4,
                ..access
            });
        }
        self.write(&destination, results);
        Ok(())
    }

    fn store_vector(&mut self, mask: &str, access: Access, from: &str) -> Result {
        let operand = Operand::new(mask)?;
        let source = self.source(from)?;
        let mask = operand.mask()?;
        let count = mask
            .iter()
            .take_while(|write| **write == Write::Result)
            .count();
        let is_valid = operand.file == "mem"
            && count > 0
            && mask[count..].iter().all(|write| *write == Write::Nothing);
        ensure!(
            is_valid,
            "a store writes `mem.x`, `mem.xy`, `mem.xyz` or `mem.xyzw`"
        );
        for component in 0..count {
            let from = self.component(&source, component, Kind::Float)?;
            self.emit(Op::Store {
                access: Access {
                    offset: access.offset + component as u32 * 4,
                    ..access
                },
                from,
            });
        }
        Ok(())
    }

    fn atomic(
        &mut self,
        statement: &Statement,
        (update, count): (Update, usize),
        reads: bool,
        address: impl FnOnce(&mut Self, &str) -> Result<Access>,
    ) -> Result<bool> {
        let operands = statement.list(usize::from(reads) + 1 + count)?;
        let sources = &operands[usize::from(reads)..];
        let access = address(self, &sources[0])?;
        let [a] = self.read(&sources[1], Kind::Integer)?;
        let [b] = self.read(&sources[count], Kind::Integer)?;
        let to = self.temporary();
        self.emit(Op::Atomic {
            access,
            update,
            to,
            from: [a, b],
        });
        if reads {
            let destination = self.destination(&operands[0])?;
            self.write(&destination, [to; 4]);
        }
        Ok(true)
    }

    fn coordinates(&mut self, text: &str, is_2d: bool, kind: Kind) -> Result<[Slot; 2]> {
        let [x, y] = self.read(text, kind)?;
        let middle = if kind == Kind::Float {
            0.5f32.to_bits()
        } else {
            0
        };
        Ok([x, if is_2d { y } else { self.constant(middle) }])
    }

    fn fetch(
        &mut self,
        text: &str,
        name: usize,
        sampling: Option<Sampling>,
        at: [Slot; 2],
    ) -> Result {
        let destination = self.destination(text)?;
        let to = self.temporaries();
        self.emit(Op::Fetch {
            name,
            sampling,
            to,
            at,
        });
        self.write(&destination, to);
        Ok(())
    }

    fn texture(&mut self, statement: &mut Statement) -> Result<bool> {
        let instruction = statement.name.clone();
        if !["sample", "sample_l", "load", "resinfo", "resinfo_uint"]
            .contains(&instruction.as_str())
        {
            return Ok(false);
        }
        let (name, Role::Input { is_2d, normalized }) =
            self.name(&format!("i{}", statement.number("resource")?))?
        else {
            return Ok(false);
        };
        let operands = statement.list(2 + usize::from(instruction == "sample_l"))?;
        // A resource has one level, so the one asked for does not matter.
        self.source(&operands[operands.len() - 1])?;
        if instruction.starts_with("resinfo") {
            return self
                .size(&operands[0], name, instruction == "resinfo")
                .map(|()| true);
        }
        let offset = offset(statement, is_2d)?;
        if instruction == "load" {
            statement.option("sampler");
            ensure!(
                offset.iter().all(|offset| offset.fract() == 0.0),
                "the offsets of a load are whole"
            );
            let mut at = self.coordinates(&operands[1], is_2d, Kind::Integer)?;
            for (at, offset) in at
                .iter_mut()
                .zip(offset)
                .filter(|(_, offset)| *offset != 0.0)
            {
                *at = self.compute_with("iadd", *at, offset as i32 as u32)?;
            }
            return self.fetch(&operands[0], name, None, at).map(|()| true);
        }
        let id = statement.number("sampler")?;
        ensure!(id < 16, "the hardware's last sampler is 15");
        let sampler = self.implicit_name(&format!("s{id}"), Role::Sampler);
        let normalized = match statement.option("coordtype") {
            None | Some("unknown") => normalized,
            Some("normalized") => true,
            Some("unnormalized") => false,
            Some(other) => return Err(format!("unknown `_coordtype({other})`")),
        };
        let at = self.coordinates(&operands[1], is_2d, Kind::Float)?;
        self.fetch(
            &operands[0],
            name,
            Some(Sampling {
                sampler,
                normalized,
                offset,
            }),
            at,
        )
        .map(|()| true)
    }

    /// The width, the height, no depth, and one level.
    fn size(&mut self, text: &str, name: usize, as_floats: bool) -> Result {
        let destination = self.destination(text)?;
        let to = self.temporaries();
        self.emit(Op::Size { name, to });
        let mut results = [to[0], to[1], self.constant(0), self.constant(1)];
        for result in results.iter_mut().filter(|_| as_floats) {
            *result = self.compute("utof", &[*result])?;
        }
        self.write(&destination, results);
        Ok(())
    }
}

/// The hardware has five bits for an offset, one of them a half.
fn offset(statement: &mut Statement, is_2d: bool) -> Result<[f32; 2]> {
    let Some(text) = statement.option("aoffimmi") else {
        return Ok([0.0; 2]);
    };
    let offsets = split(text)?
        .iter()
        .map(|text| number(text))
        .collect::<Result<Vec<f32>>>()?;
    let fits = |offset: &f32| (-8.0..8.0).contains(offset) && (offset * 2.0).fract() == 0.0;
    ensure!(
        offsets.len() == 3 && offsets.iter().all(fits),
        "there are three offsets, from -8 to 7.5 in halves"
    );
    Ok([offsets[0], if is_2d { offsets[1] } else { 0.0 }])
}
