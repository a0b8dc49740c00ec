//! Loads and stores.
//!
//! An access to several scalars is split into the widest words that its alignment allows. Devices
//! are little-endian.

use super::code::{Code, ptx_register, ptx_type, stored, type_name};
use super::prelude::function;
use super::{Dialect, Printer};
use crate::ir::{Access, Array, ArrayInfo, CacheHint, Scalar, Space, Value};

const MAX_WORD_BYTES: u32 = 16;
const FIELDS: [char; 4] = ['x', 'y', 'z', 'w'];

/// Adjacent scalars that one instruction moves.
#[derive(Clone, Copy)]
struct Word {
    /// Where it starts in the row, and how many scalars it holds.
    offset: u32,
    scalars: u32,
    /// It is seen as `parts` values of this type. Bytes and shorts are packed, since CUDA has no
    /// vectors of 8 or 16.
    part: Scalar,
    parts: u32,
}

impl Word {
    fn split(array: &ArrayInfo, access: &Access, count: usize) -> Vec<Self> {
        let scalar = stored(access.scalar_in(array));
        let size = scalar.size() as u32;
        // Private arrays stay in registers only if they are used scalar by scalar.
        let align = if matches!(array.space, Space::Private { .. }) {
            size
        } else {
            array.align.max(size)
        };
        let mut words = Vec::new();
        let mut offset = access.offset;
        let end = access.offset + count as u32;
        while offset < end {
            let aligned = 1
                << (MAX_WORD_BYTES | align | (access.stride * size) | (offset * size))
                    .trailing_zeros();
            let bytes: u32 = (1 << ((end - offset) * size).ilog2()).min(aligned);
            let part = match bytes {
                _ if size >= 4 || bytes == size => scalar,
                2 => Scalar::U16,
                _ => Scalar::U32,
            };
            words.push(Self {
                offset,
                scalars: bytes / size,
                part,
                parts: bytes / part.size() as u32,
            });
            offset += bytes / size;
        }
        words
    }

    fn of<'v>(self, access: &Access, values: &'v [Value]) -> &'v [Value] {
        &values[(self.offset - access.offset) as usize..][..self.scalars as usize]
    }

    fn field(self, name: &str, part: usize) -> String {
        if self.parts == 1 {
            name.into()
        } else {
            format!("{name}.{}", FIELDS[part])
        }
    }

    /// The braces and the operands that hand the parts of `word` to inline PTX, numbered from
    /// `first`.
    fn ptx_operands(self, first: usize, modifier: &str) -> (String, String) {
        let parts = 0..self.parts as usize;
        let register = ptx_register(self.part);
        let numbers: Vec<_> = parts
            .clone()
            .map(|part| format!("%{}", first + part))
            .collect();
        let operands: Vec<_> = parts
            .map(|part| format!(r#""{modifier}{register}"({})"#, self.field("word", part)))
            .collect();
        let numbers = if self.parts == 1 {
            numbers.concat()
        } else {
            format!("{{{}}}", numbers.join(", "))
        };
        (numbers, operands.join(", "))
    }

    fn ptx_suffix(self) -> String {
        let ty = ptx_type(self.part);
        if self.parts == 1 {
            ty
        } else {
            format!("v{}.{ty}", self.parts)
        }
    }
}

impl Printer<'_> {
    /// Whether `access` is to an array with no elements, which C cannot declare and no index is in
    /// range of.
    pub(super) fn is_never_made(&self, access: &Access) -> bool {
        self.kernel.arrays[access.array].fixed_len() == Some(0)
    }

    pub(super) fn load(&mut self, results: &[Value], access: &Access) {
        let info = &self.kernel.arrays[access.array];
        let scalar = access.scalar_in(info);
        if self.is_never_made(access) {
            return results.iter().for_each(|&result| self.define(result, 0));
        }
        for word in Word::split(info, access, results.len()) {
            let results = word.of(access, results);
            let ty = self.word_type(word);
            let read = self.read(access, word);
            let guard = access.guard.map(|guard| self.value(guard));
            if let [result] = *results {
                let zero = self.dialect.int(stored(scalar), 0);
                self.define(
                    result,
                    guard.map_or(read.clone(), |guard| guard.choose(read, zero)),
                );
                continue;
            }
            let name = self.names.temporary("w");
            if let Some(guard) = guard {
                self.declare(&ty, &name, self.dialect.pick("{}", "0"));
                self.line(format!("if ({guard}) {name} = {read};"));
            } else {
                self.declare(&ty, &name, read);
            }
            let packed = (word.scalars / word.parts) as usize;
            for (i, &result) in results.iter().enumerate() {
                let part = Code::atom(word.field(&name, i / packed));
                match (i % packed) as u32 * scalar.bits() {
                    _ if !self.plan.is_used(result) => {}
                    _ if packed == 1 && self.kernel.values[result].name.is_none() => {
                        self.values[result] = part.to_string();
                    }
                    0 => self.define(result, part.narrowed(stored(scalar))),
                    shift => self.define(
                        result,
                        part.infix(">>", Code::atom(shift.to_string()))
                            .cast(stored(scalar)),
                    ),
                }
            }
        }
    }

    pub(super) fn store(&mut self, access: &Access, values: &[Value]) {
        if self.is_never_made(access) {
            return;
        }
        let words = Word::split(&self.kernel.arrays[access.array], access, values.len());
        let writes: Vec<_> = words
            .into_iter()
            .map(|word| self.write(access, word, word.of(access, values)))
            .collect();
        match (access.guard.map(|guard| self.value(guard)), &writes[..]) {
            (Some(guard), [write]) => self.line(format!("if ({guard}) {write}")),
            (Some(guard), _) => {
                self.braces(&format!("if ({guard})"), |printer| {
                    writes.iter().for_each(|write| printer.line(write))
                });
            }
            (None, _) => writes.iter().for_each(|write| self.line(write)),
        }
    }

    /// The one scalar that `access` names.
    pub(super) fn scalar_place(&mut self, access: &Access) -> Code {
        let part = access.scalar_in(&self.kernel.arrays[access.array]);
        self.place(
            access,
            Word {
                offset: access.offset,
                scalars: 1,
                part,
                parts: 1,
            },
        )
    }

    /// The qualifiers of what points into `array`.
    pub(super) fn qualifiers(&self, array: Array) -> &'static str {
        match self.kernel.arrays[array].space {
            Space::Buffer {
                writable: false, ..
            } => self.dialect.pick("const ", "__global const "),
            Space::Buffer { .. } => self.dialect.pick("", "__global "),
            Space::Shared { .. } | Space::Dynamic => self.dialect.pick("", "__local "),
            Space::Constant { .. } => self.dialect.pick("const ", "__constant "),
            Space::Private { .. } => "",
        }
    }

    fn place(&mut self, access: &Access, word: Word) -> Code {
        let mut base = Code::atom(&self.arrays[access.array]);
        // C lets a compiler assume that accesses of different types touch different bytes. An
        // atomic has a plain type, so in an array that is seen as several types, even the accesses
        // of its own type must be marked.
        if word.scalars > 1 || self.plan.arrays[access.array].reinterpreted {
            let ty = self.aliasing_type(word.part, word.parts);
            base = base.prefix(&format!("({}{ty}*)", self.qualifiers(access.array)));
        }
        let stride = access.stride / word.scalars;
        let offset = word.offset / word.scalars;
        let mut row = self.value(access.index);
        if stride > 1 {
            let suffix = if self.scales_in_64_bits(access, stride) {
                "ULL"
            } else {
                ""
            };
            row = row.infix("*", Code::atom(format!("{stride}{suffix}")));
        }
        // Added to the pointer and not to the index, the offset becomes part of the instruction.
        if offset == 0 {
            base.index(row)
        } else {
            base.infix("+", row).index(offset)
        }
    }

    /// Whether an access's index is better widened before it is multiplied by `stride`.
    ///
    /// NVRTC cannot tell that a 32-bit product never wraps. It then keeps that product apart from
    /// the address, and computes both anew in each turn of an unrolled loop. Other products with a
    /// power of two cost no more than a shift.
    fn scales_in_64_bits(&self, access: &Access, stride: u32) -> bool {
        let is_buffer = matches!(self.kernel.arrays[access.array].space, Space::Buffer { .. });
        let is_costly = !stride.is_power_of_two() || self.plan.is_counter[access.index];
        self.dialect == Dialect::Cuda && is_buffer && is_costly
    }

    /// The type of a word. It may alias, since the same bytes can also be used as scalars or as
    /// other words.
    fn word_type(&mut self, word: Word) -> String {
        if word.scalars == 1 {
            return type_name(word.part).into();
        }
        self.aliasing_type(word.part, word.parts)
    }

    pub(super) fn aliasing_type(&mut self, scalar: Scalar, parts: u32) -> String {
        let name = format!("{scalar}x{parts}");
        let part = type_name(scalar);
        let definition = match (self.dialect, scalar) {
            _ if parts == 1 => format!("typedef {part} __attribute__((may_alias)) {name};"),
            // CUDA's own vectors are structs, which take the attribute only where they are defined.
            (Dialect::Cuda, _) => {
                let fields = Code::list(
                    FIELDS[..parts as usize]
                        .iter()
                        .map(|field| Code::atom(field.to_string())),
                );
                let bytes = parts as usize * scalar.size();
                format!(
                    "struct __attribute__((may_alias, aligned({bytes}))) {name} {{ {part} {fields}; }};"
                )
            }
            (_, scalar) => {
                let stem = match scalar {
                    Scalar::U32 => "uint",
                    Scalar::I64 => "long",
                    Scalar::U64 => "ulong",
                    _ => part,
                };
                format!("typedef {stem}{parts} __attribute__((may_alias)) {name};")
            }
        };
        self.prelude.add_type(&name, &definition);
        name
    }

    /// The name of an access's hint and PTX's operator for it, if it has one that applies.
    fn cache_operator(&self, access: &Access) -> Option<(&'static str, &'static str)> {
        let is_buffer = matches!(self.kernel.arrays[access.array].space, Space::Buffer { .. });
        match access.hint {
            _ if !(is_buffer && self.dialect.has_ptx()) => None,
            CacheHint::Normal => None,
            CacheHint::Streaming => Some(("stream", "cs")),
            CacheHint::Global => Some(("global", "cg")),
        }
    }

    /// The type of a word in a register, where nothing is shorter than 32 bits.
    fn register_type(&mut self, word: Word) -> String {
        match word.part {
            part if part.size() >= 4 => self.word_type(word),
            part => type_name(if part.is_signed() {
                Scalar::I32
            } else {
                Scalar::U32
            })
            .into(),
        }
    }

    fn read(&mut self, access: &Access, word: Word) -> Code {
        let place = self.place(access, word);
        if self.plan.arrays[access.array].as_bits {
            return self
                .dialect
                .bit_cast(place, word.part.unsigned(), word.part);
        }
        let Some((hint, operator)) = self.cache_operator(access) else {
            return place;
        };
        let (stem, path, clobbers) = match self.kernel.arrays[access.array].space {
            Space::Buffer {
                writable: false, ..
            } => ("constant", ".nc", ""),
            _ => ("in", "", r#" : "memory""#),
        };
        let ty = self.word_type(word);
        let suffix = word.ptx_suffix();
        let (numbers, outputs) = word.ptx_operands(0, "=");
        let instruction = format!(
            "ld.global.{operator}{path}.{suffix} {numbers}, [%{}];",
            word.parts
        );
        let definition = function(
            &format!(
                "{ty} $NAME({}const void* from)",
                self.dialect.pick("", "__global ")
            ),
            &[
                &format!(
                    "{} word = {};",
                    self.register_type(word),
                    self.dialect.pick("{}", "0")
                ),
                &format!(r#"asm volatile("{instruction}" : {outputs} : "l"(from){clobbers});"#),
                "return word;",
            ],
        );
        self.helper(
            &format!("{hint}_{stem}{}", word.parts),
            word.part,
            &definition,
            [place.prefix("&")],
        )
    }

    /// The statement that stores `values` as one word.
    fn write(&mut self, access: &Access, word: Word, values: &[Value]) -> String {
        let ty = self.word_type(word);
        let place = self.place(access, word);
        let packed = (word.scalars / word.parts) as usize;
        let parts = Code::list(values.chunks(packed).filter_map(|values| self.pack(values)));
        let data = match self.dialect {
            _ if word.parts == 1 => parts,
            Dialect::Cuda => format!("{ty}{{{parts}}}"),
            Dialect::OpenCl { .. } => format!("({ty})({parts})"),
        };
        let Some((hint, operator)) = self.cache_operator(access) else {
            return format!("{place} = {data};");
        };
        let ty = self.register_type(word);
        let suffix = word.ptx_suffix();
        let (numbers, inputs) = word.ptx_operands(1, "");
        let definition = function(
            &format!(
                "void $NAME({}void* to, {ty} word)",
                self.dialect.pick("", "__global ")
            ),
            &[&format!(
                r#"asm volatile("st.global.{operator}.{suffix} [%0], {numbers};" :: "l"(to), {inputs} : "memory");"#
            )],
        );
        let args = [place.prefix("&"), Code::atom(data)];
        format!(
            "{};",
            self.helper(
                &format!("{hint}_out{}", word.parts),
                word.part,
                &definition,
                args
            )
        )
    }

    /// One value as it is, or several short ones side by side in a `U32`.
    fn pack(&mut self, values: &[Value]) -> Option<Code> {
        if let [value] = *values {
            return Some(self.value(value));
        }
        let bits = self.kernel.scalar(values[0]).bits();
        let append =
            |high: i128, &value| Some(high << bits | self.constant(value)? & ((1 << bits) - 1));
        if let Some(constant) = values.iter().rev().try_fold(0, append) {
            return Some(self.dialect.int(Scalar::U32, constant));
        }
        let fields = values.iter().zip(0..).map(|(&value, i)| {
            let bits = self.unsigned(value).cast(Scalar::U32);
            let shift = i * self.kernel.scalar(value).bits();
            if shift == 0 {
                bits
            } else {
                bits.infix("<<", Code::atom(shift.to_string()))
            }
        });
        fields.reduce(|low, high| low.infix("|", high))
    }
}
