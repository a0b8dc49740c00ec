//! Arrays, and accesses to them. Every bank is addressed in bytes here, and moves whole words.

use super::integer::wrap;
use super::interface::{Binding, CONSTANT_BYTES};
use super::long::Long;
use super::text::{Text, assign, mask};
use super::word::Word;
use super::{LDS_BYTES, Printer};
use crate::ir::{Access, AtomicOp, Handle, Ordering, Scalar, Space, Value};

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Bank {
    Uav(usize),
    Lds,
    /// An indexed temporary, with a word in each register, since an index cannot choose a
    /// component.
    Private(usize),
    /// `cb1`.
    Table,
}

impl Bank {
    pub(super) fn load<'a>(self, address: Word<'a>, count: usize, hint: &str) -> Vec<Word<'a>> {
        let text = address.text;
        let one = |address: Word<'a>| match self {
            Self::Private(id) => {
                text.compute("mov", format_args!("x{id}[{}].x", index(address >> 2)))
            }
            Self::Table => {
                let row = text.compute_many("mov", 4, format_args!("cb1[{}]", index(address >> 4)));
                let is_odd = address & 4;
                row[0]
                    .unless(is_odd, row[1])
                    .unless(address & 8, row[2].unless(is_odd, row[3]))
            }
            _ => address.apply("lds_load_id(1)"),
        };
        let Self::Uav(id) = self else {
            return (0..count as u32).map(|n| one(address + 4 * n)).collect();
        };
        let name = format!("uav_raw_load_id({id}){hint}");
        (0..count)
            .step_by(4)
            .flat_map(|n| text.compute_many(&name, (count - n).min(4), address + 4 * n as u32))
            .collect()
    }

    pub(super) fn store(self, address: Word<'_>, words: &[Word<'_>]) {
        let text = address.text;
        let step = if matches!(self, Self::Uav(_)) { 4 } else { 1 };
        for (words, n) in words.chunks(step).zip((0..).step_by(4 * step)) {
            let address = address + n;
            let value = text.vector(words);
            text.line(match self {
                Self::Uav(id) => format!(
                    "uav_raw_store_id({id}) mem.{}, {address}, {value}",
                    mask(words.len())
                ),
                Self::Private(id) => format!("mov x{id}[{}].x___, {value}", index(address >> 2)),
                _ => format!("lds_store_id(1) {address}, {value}"),
            });
        }
    }

    /// Replaces the bits of `mask` in a word, while other lanes may write the rest. `bits` has none
    /// outside it.
    pub(super) fn store_part(self, address: Word<'_>, mask: Word<'_>, bits: Word<'_>) {
        let text = address.text;
        match self {
            // The arena has narrow stores, but is one resource for the whole launch.
            Self::Uav(id) => {
                text.line(format!("uav_and_id({id}) {address}, {}", !mask));
                text.line(format_args!("uav_or_id({id}) {address}, {bits}"));
            }
            Self::Lds => text.line(format_args!("lds_mskor_id(1) {address}, {mask}, {bits}")),
            _ => self.store(address, &[self.load(address, 1, "")[0] & !mask | bits]),
        }
    }

    /// The old value. `name` is IL's for the operation.
    pub(super) fn atomic<'a>(self, name: &str, address: Word<'a>, operand: Word<'a>) -> Word<'a> {
        address.with(&self.atomic_name(name), operand)
    }

    pub(super) fn compare_exchange<'a>(
        self,
        address: Word<'a>,
        expected: Word<'a>,
        new: Word<'a>,
    ) -> Word<'a> {
        let [first, second] = if self == Self::Lds {
            [expected, new]
        } else {
            [new, expected]
        };
        address.with_two(&self.atomic_name("cmp_xchg"), first, second)
    }

    /// Exchanges the 16 bits at `address`, by way of the word that they are half of.
    fn compare_exchange_half_word<'a>(
        self,
        address: Word<'a>,
        expected: Word<'a>,
        new: Word<'a>,
    ) -> Word<'a> {
        let shift = (address & 2) << 3;
        let flipped = (expected ^ new) << shift;
        let seen = (expected << shift).variable();
        let old = expected.variable();
        address.text.repeat(|| {
            let found = self.compare_exchange(address & !3, seen, seen ^ flipped);
            old.set(found.field(shift, 16, false));
            (found.eq(seen) | old.ne(expected)).then_break();
            seen.set(found);
        });
        old
    }

    fn atomic_name(self, name: &str) -> String {
        if let Self::Uav(id) = self {
            format!("uav_read_{name}_id({id})")
        } else {
            format!("lds_read_{name}_resource(1)")
        }
    }
}

/// What goes between brackets: a number or a register.
fn index(word: Word<'_>) -> String {
    word.known()
        .map_or_else(|| word.to_string(), |number| number.to_string())
}

/// The `count` words that `body` gives where `guard` holds, and elsewhere zeros.
fn guarded<'a>(
    text: &'a Text,
    guard: Option<Word<'a>>,
    count: usize,
    body: impl FnOnce() -> Vec<Word<'a>>,
) -> Vec<Word<'a>> {
    let Some(guard) = guard else { return body() };
    let results = text.copy(&vec![text.literal(0); count]);
    guard.then(|| assign(&results, &body()));
    results
}

/// An access, whose scalars start `offset` bytes after `row`.
struct Place<'a> {
    bank: Bank,
    scalar: Scalar,
    row: Word<'a>,
    offset: u32,
    /// Whether `row` is known to be a multiple of 4.
    is_aligned: bool,
    guard: Option<Word<'a>>,
}

impl<'a> Place<'a> {
    /// The addresses of the words that hold `count` narrow scalars, each with the shifts of those
    /// in it.
    fn cells(&self, count: usize) -> Vec<(Word<'a>, Vec<Word<'a>>)> {
        let offsets: Vec<_> = (0..count)
            .map(|n| self.offset + (n * self.scalar.size()) as u32)
            .collect();
        let cell = |offsets: &[u32]| match self.is_aligned {
            true => (
                self.row + (offsets[0] & !3),
                offsets
                    .iter()
                    .map(|offset| self.row.peer(offset % 4 * 8))
                    .collect(),
            ),
            false => {
                let address = self.row + offsets[0];
                (address & !3, vec![(address & 3) << 3])
            }
        };
        offsets
            .chunk_by(|a, b| self.is_aligned && a / 4 == b / 4)
            .map(cell)
            .collect()
    }
}

impl<'a> Printer<'a> {
    /// Lays out the arrays that are no buffers. The first `reserved` bytes of the LDS are not
    /// theirs.
    pub(super) fn declare_arrays(&mut self, reserved: u32) {
        let kernel = self.kernel;
        let text = self.text;
        let mut lds = reserved;
        let mut table = Vec::new();
        let mut arrays: Vec<_> = kernel
            .arrays
            .iter()
            .filter(|(_, info)| info.view_of.is_none())
            .collect();
        // In this order the constant ones need no padding, and the dynamic one has what is left.
        arrays.sort_by_key(|(_, info)| {
            (
                info.space == Space::Dynamic,
                std::cmp::Reverse(info.layout.scalar.size()),
            )
        });
        for (array, info) in arrays {
            let bank = Bank::Lds;
            let start = lds;
            let bytes = info.fixed_bytes() as u32;
            self.homes[array] = Some(match (info.space, &info.table) {
                (Space::Buffer { .. }, _) | (Space::Private { len: 0 }, _) => continue,
                (_, Some(contents)) => {
                    let start = text.literal(table.len() as u32);
                    let size = info.layout.scalar.size();
                    table.extend(
                        contents
                            .scalars
                            .iter()
                            .flat_map(|scalar| scalar.bits().to_le_bytes().into_iter().take(size)),
                    );
                    (Bank::Table, start)
                }
                (Space::Private { .. }, _) => {
                    text.declare(format_args!(
                        "dcl_indexed_temp_array x{}[{}]",
                        array.index(),
                        bytes.div_ceil(4)
                    ));
                    (Bank::Private(array.index()), text.literal(0))
                }
                (space, _) => {
                    lds = if space == Space::Dynamic {
                        LDS_BYTES
                    } else {
                        lds + bytes.next_multiple_of(16)
                    };
                    (bank, text.literal(start))
                }
            });
        }
        if lds > 0 {
            text.declare(format_args!("dcl_lds_id(1) {lds}"));
        }
        if kernel
            .statements()
            .filter_map(|stmt| stmt.access())
            .any(|(access, _)| kernel.arrays[access.array].table.is_some())
        {
            const { assert!(crate::ir::MAX_CONSTANT_BYTES <= CONSTANT_BYTES) };
            text.declare(format_args!(
                "dcl_cb cb1[{}] ; the constant arrays",
                table.len().div_ceil(16).max(1)
            ));
            self.bindings.push(("cb1".into(), Binding::Table(table)));
        }
    }

    pub(super) fn clear_private(&self, array: crate::ir::Array) {
        let (Some((bank, _)), text) = (self.homes[array], self.text) else {
            return;
        };
        let bytes = self.kernel.arrays[array].fixed_bytes() as u32;
        let zero = text.literal(0);
        // An array whose indices are all known can stay in registers.
        if bytes <= 256 {
            return bank.store(zero, &vec![zero; bytes.div_ceil(4) as usize]);
        }
        let address = zero.variable();
        text.repeat(|| {
            bank.store(address, &[zero]);
            address.set(address + 4);
            address.ge(bytes, false).then_break();
        });
    }

    /// Nothing, if the access is never made: IL refuses a known index that is out of range.
    fn place(&self, access: &Access) -> Option<Place<'a>> {
        let guard = access.guard.map(|guard| self.word(guard));
        let info = &self.kernel.arrays[access.array];
        let (bank, start) = self.homes[info.view_of.unwrap_or(access.array)]
            .filter(|_| guard.and_then(Word::known) != Some(0))?;
        let scalar = access.scalar_in(info);
        let size = scalar.size() as u32;
        let index = self.word(access.index);
        let row_bytes = access.stride.wrapping_mul(size);
        let skipped = if row_bytes.is_power_of_two() {
            index << row_bytes.ilog2()
        } else {
            index * row_bytes
        };
        if info.fixed_len().is_some()
            && skipped
                .known()
                .is_some_and(|bytes| u64::from(bytes) >= info.fixed_bytes())
        {
            return None;
        }
        let starts_aligned = start
            .known()
            .map_or(info.align >= 4, |start| start % 4 == 0);
        let is_aligned = starts_aligned && skipped.known().unwrap_or(row_bytes) % 4 == 0;
        Some(Place {
            bank,
            scalar,
            row: start + skipped,
            offset: access.offset.wrapping_mul(size),
            is_aligned,
            guard,
        })
    }

    pub(super) fn load(&mut self, results: &[Value], access: &Access) {
        let zero = self.text.literal(0);
        let info = &self.kernel.arrays[access.array];
        let each = access.scalar_in(info).size().div_ceil(4);
        let hint = if info.space.is_read_only() {
            "_cached"
        } else {
            ""
        };
        let count = results.len() * each;
        let read = |place: &Place<'a>| {
            let scalar = place.scalar;
            let bank = place.bank;
            if scalar.size() >= 4 {
                return bank.load(place.row + place.offset, count, hint);
            }
            let cells = place.cells(count);
            let words = match place.is_aligned {
                true => bank.load(cells[0].0, cells.len(), hint),
                false => cells
                    .iter()
                    .flat_map(|&(address, _)| bank.load(address, 1, hint))
                    .collect(),
            };
            let fields = cells.iter().zip(words).flat_map(|((_, shifts), word)| {
                shifts
                    .iter()
                    .map(move |&shift| word.field(shift, scalar.bits(), scalar.is_signed()))
            });
            fields
                .map(|field| {
                    if scalar == Scalar::Bool {
                        field.ne(0)
                    } else {
                        field
                    }
                })
                .collect()
        };
        let words = match self.place(access) {
            Some(place) => guarded(self.text, place.guard, count, || read(&place)),
            None => vec![zero; count],
        };
        results
            .iter()
            .zip(words.chunks(each))
            .for_each(|(&result, words)| self.define(result, Long::of(words)));
    }

    pub(super) fn store(&self, access: &Access, values: &[Value]) {
        let (Some(place), words) = (self.place(access), self.words(values)) else {
            return;
        };
        let scalar = place.scalar;
        let bank = place.bank;
        let zero = self.text.literal(0);
        guarded(self.text, place.guard, 0, || {
            if scalar.size() >= 4 {
                bank.store(place.row + place.offset, &words);
                return Vec::new();
            }
            let ones = zero.peer((1 << scalar.bits()) - 1);
            let mut values = words.iter();
            let bits = |value| {
                if scalar == Scalar::Bool {
                    value & 1
                } else {
                    wrap(value, scalar.unsigned())
                }
            };
            let mut first = None;
            let mut whole = Vec::new();
            for (address, shifts) in place.cells(words.len()) {
                let word = shifts
                    .iter()
                    .zip(&mut values)
                    .fold(zero, |word, (&shift, &value)| word | bits(value) << shift);
                if shifts.len() * scalar.size() == 4 {
                    first.get_or_insert(address);
                    whole.push(word);
                } else {
                    bank.store_part(
                        address,
                        shifts
                            .iter()
                            .fold(zero, |mask, &shift| mask | ones << shift),
                        word,
                    );
                }
            }
            first
                .into_iter()
                .for_each(|address| bank.store(address, &whole));
            Vec::new()
        });
    }

    pub(super) fn atomic(
        &mut self,
        result: Value,
        op: AtomicOp,
        access: &Access,
        operands: &[Value],
        order: Ordering,
    ) {
        let text = self.text;
        let zero = self.text.literal(0);
        if self.kernel.scalar(result).size() == 8 {
            self.lacks("64-bit atomics");
        }
        let Some(place) = self.place(access) else {
            return self.define(result, zero);
        };
        let bank = place.bank;
        let operands = self.words(operands);
        if matches!(order, Ordering::Release | Ordering::AcqRel) {
            self.fence();
        }
        let old = guarded(text, place.guard, 1, || {
            let address = place.row + place.offset;
            let apply = |name| bank.atomic(name, address, operands[0]);
            vec![match op {
                AtomicOp::Load => bank.atomic("or", address, zero),
                AtomicOp::Store | AtomicOp::Exchange => apply("xchg"),
                AtomicOp::CompareExchange if place.scalar.size() == 2 => {
                    bank.compare_exchange_half_word(address, operands[0], operands[1])
                }
                AtomicOp::CompareExchange => {
                    bank.compare_exchange(address, operands[0], operands[1])
                }
                AtomicOp::Add if place.scalar.is_float() => {
                    let seen = zero.variable();
                    text.repeat(|| {
                        let found =
                            bank.compare_exchange(address, seen, seen.with("add", operands[0]));
                        found.eq(seen).then_break();
                        seen.set(found);
                    });
                    seen
                }
                AtomicOp::Add => apply("add"),
                AtomicOp::Sub => apply("sub"),
                AtomicOp::Min => apply(if place.scalar.is_signed() {
                    "min"
                } else {
                    "umin"
                }),
                AtomicOp::Max => apply(if place.scalar.is_signed() {
                    "max"
                } else {
                    "umax"
                }),
                AtomicOp::And => apply("and"),
                AtomicOp::Or => apply("or"),
                AtomicOp::Xor => apply("xor"),
            }]
        });
        if matches!(order, Ordering::Acquire | Ordering::AcqRel) {
            self.fence();
        }
        self.define(result, if op == AtomicOp::Store { zero } else { old[0] });
    }

    pub(super) fn fence(&self) {
        self.text.line("fence_lds_memory");
    }
}
