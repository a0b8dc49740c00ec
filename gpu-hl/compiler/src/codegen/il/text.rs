//! A shader's text as it is written: its registers, literals, structure and functions.
//!
//! Each result takes a new register, as AMD's compiler expects of generators.

use std::cell::{Cell, RefCell};
use std::fmt::{Display, Write};

use rustc_hash::FxHashMap;

use super::word::{SourceOperand, Word};

/// One operation of the IR can take a hundred instructions, so the limits on a kernel do not bound
/// its text.
pub(super) const MAX_BYTES: usize = 128 << 20;

#[derive(Default)]
pub(super) struct Text {
    declarations: RefCell<String>,
    /// The function that is being written.
    body: RefCell<String>,
    finished: RefCell<String>,
    /// Each holds one word or one double.
    literals: RefCell<FxHashMap<u64, usize>>,
    functions: RefCell<FxHashMap<String, Function>>,
    /// The length of all instructions.
    bytes: Cell<usize>,
    registers: Cell<u32>,
    depth: Cell<usize>,
    pub deepest: Cell<usize>,
    /// Whether it has an instruction that only chips with double precision have.
    pub needs_doubles: Cell<bool>,
}

/// All functions share one set of registers. None is recursive, so each keeps its arguments in its
/// own.
#[derive(Clone)]
struct Function {
    number: usize,
    /// How deep its branches and loops nest, with those of what it calls.
    deepest: usize,
    params: Vec<SourceOperand>,
    results: Vec<SourceOperand>,
}

/// Writes a function's instructions, given its parameters, and gives its results.
type Body<'a, 'f> = Box<dyn FnOnce(&[Word<'a>]) -> Vec<Word<'a>> + 'f>;

impl Text {
    pub(super) fn declare(&self, line: impl Display) {
        _ = writeln!(self.declarations.borrow_mut(), "{line}");
    }

    pub(super) fn line(&self, line: impl Display) {
        self.write_line(&line);
    }

    // This and the other functions that write an instruction are called from thousands of places.
    // Copies of them there would be much of this crate's build time.
    #[inline(never)]
    fn write_line(&self, line: &dyn Display) {
        const MAX_INDENT: usize = 16;
        if !self.is_too_long() {
            let mut body = self.body.borrow_mut();
            let before = body.len();
            _ = writeln!(
                body,
                "{:1$}{line}",
                "",
                4 * self.depth.get().min(MAX_INDENT)
            );
            self.bytes.set(self.bytes.get() + body.len() - before);
        }
    }

    /// If it is, later instructions are left out.
    pub(super) fn is_too_long(&self) -> bool {
        self.bytes.get() > MAX_BYTES
    }

    pub(super) fn word(&self, source: SourceOperand) -> Word<'_> {
        Word { text: self, source }
    }

    pub(super) fn literal(&self, bits: u32) -> Word<'_> {
        self.word(SourceOperand::Literal(bits))
    }

    /// The number of the literal whose `xy` are `bits`.
    pub(super) fn intern(&self, bits: u64) -> usize {
        let mut literals = self.literals.borrow_mut();
        let next = literals.len();
        *literals.entry(bits).or_insert(next)
    }

    pub(super) fn register(&self) -> u32 {
        self.registers.replace(self.registers.get() + 1)
    }

    /// An instruction that writes the first `count` components of a new register.
    pub(super) fn compute_many(
        &self,
        name: impl Display,
        count: usize,
        operands: impl Display,
    ) -> Vec<Word<'_>> {
        let register = self.instruction(&name, count, &operands);
        self.components(register, count)
    }

    /// Writes an instruction whose results go to a new register, and gives that register.
    #[inline(never)]
    fn instruction(&self, name: &dyn Display, count: usize, operands: &dyn Display) -> u32 {
        let register = self.register();
        self.line(format_args!(
            "{name} r{register}.{}, {operands}",
            mask(count)
        ));
        register
    }

    fn components(&self, register: u32, count: usize) -> Vec<Word<'_>> {
        (0..count as u8)
            .map(|component| self.word(SourceOperand::Register(register, component)))
            .collect()
    }

    pub(super) fn compute(&self, name: impl Display, operands: impl Display) -> Word<'_> {
        let register = self.instruction(&name, 1, &operands);
        self.word(SourceOperand::Register(register, 0))
    }

    /// Words that can be assigned, two to a register as doubles need.
    pub(super) fn variables(&self, count: usize) -> Vec<Word<'_>> {
        let registers: Vec<_> = (0..count.div_ceil(2)).map(|_| self.register()).collect();
        (0..count)
            .map(|n| self.word(SourceOperand::Register(registers[n / 2], n as u8 % 2)))
            .collect()
    }

    /// Variables that start as `words`.
    pub(super) fn copy<'a>(&'a self, words: &[Word<'a>]) -> Vec<Word<'a>> {
        let copies = self.variables(words.len());
        assign(&copies, words);
        copies
    }

    /// An operand whose first components are `words`, of which there are up to four.
    pub(super) fn vector(&self, words: &[Word<'_>]) -> String {
        let register = match words[0].source {
            _ if words.len() == 1 => return words[0].to_string(),
            SourceOperand::Register(first, _)
                if words
                    .iter()
                    .zip(0..)
                    .all(|(w, n)| w.source == SourceOperand::Register(first, n)) =>
            {
                first
            }
            _ => {
                let register = self.register();
                words.iter().zip(0..).for_each(|(&word, n)| {
                    self.word(SourceOperand::Register(register, n)).set(word)
                });
                register
            }
        };
        format!("r{register}.{}", &"xyzw"[..words.len()])
    }

    /// Starts a branch or a loop.
    pub(super) fn open(&self, line: impl Display) {
        self.line(line);
        self.depth.set(self.depth.get() + 1);
        self.deepest.set(self.deepest.get().max(self.depth.get()));
    }

    pub(super) fn close(&self, line: &str) {
        self.depth.set(self.depth.get() - 1);
        self.line(line);
    }

    pub(super) fn otherwise(&self) {
        self.close("else");
        self.depth.set(self.depth.get() + 1);
    }

    /// Runs `body` until it breaks.
    pub(super) fn repeat(&self, body: impl FnOnce()) {
        self.open("whileloop");
        body();
        self.close("endloop");
    }

    /// Calls the function `name`, which `body` writes if this is the first call.
    pub(super) fn call<'a>(
        &'a self,
        name: &str,
        args: &[Word<'a>],
        body: impl FnOnce(&[Word<'a>]) -> Vec<Word<'a>>,
    ) -> Vec<Word<'a>> {
        self.call_boxed(name, args, Box::new(body))
    }

    fn call_boxed<'a>(
        &'a self,
        name: &str,
        args: &[Word<'a>],
        body: Body<'a, '_>,
    ) -> Vec<Word<'a>> {
        let known = self.functions.borrow().get(name).cloned();
        let Function {
            number,
            deepest,
            params,
            results,
        } = known.unwrap_or_else(|| self.define(name, args.len(), body));
        let words = |sources: Vec<SourceOperand>| {
            sources
                .into_iter()
                .map(|source| self.word(source))
                .collect::<Vec<_>>()
        };
        assign(&words(params), args);
        self.deepest
            .set(self.deepest.get().max(self.depth.get() + deepest));
        self.line(format_args!("call {number} ; {name}"));
        self.copy(&words(results))
    }

    fn define<'a>(&'a self, name: &str, params: usize, body: Body<'a, '_>) -> Function {
        let caller = self.body.take();
        let depth = self.depth.replace(0);
        let params = self.variables(params);
        let deepest_outside = self.deepest.take();
        let results = body(&params);
        let text = self.body.replace(caller);
        let number = self.functions.borrow().len() + 1;
        self.depth.set(depth);
        _ = write!(
            self.finished.borrow_mut(),
            "\nfunc {number} ; {name}\n{text}ret\nendfunc\n"
        );
        let [params, results] =
            [params, results].map(|words| words.iter().map(|word| word.source).collect());
        let function = Function {
            number,
            deepest: self.deepest.replace(deepest_outside),
            params,
            results,
        };
        self.functions
            .borrow_mut()
            .insert(name.into(), function.clone());
        function
    }

    /// The whole of a compute shader.
    pub(super) fn finish(&self) -> String {
        let mut literals: Vec<_> = self
            .literals
            .take()
            .into_iter()
            .map(|(bits, number)| (number, bits))
            .collect();
        literals.sort_unstable();
        for (number, bits) in literals {
            self.declare(format_args!(
                "dcl_literal l{number}, {:#010x}, {:#010x}, 0, 0",
                bits as u32,
                bits >> 32
            ));
        }
        let [declarations, body, functions] =
            [&self.declarations, &self.body, &self.finished].map(RefCell::take);
        format!("il_cs_2_0\n{declarations}\n{body}endmain\n{functions}end\n")
    }
}

/// The write mask of the first `count` components.
pub(super) fn mask(count: usize) -> &'static str {
    ["x___", "xy__", "xyz_", "xyzw"][count - 1]
}

/// No variable may be the source of a later one.
pub(super) fn assign(variables: &[Word<'_>], words: &[Word<'_>]) {
    variables
        .iter()
        .zip(words)
        .for_each(|(variable, &word)| variable.set(word));
}

/// `text` on one line of printable ASCII, and with no backslash at its end that could join the next
/// to it.
pub(super) fn plain(text: &str) -> String {
    text.chars()
        .map(|c| {
            if matches!(c, ' '..='~') && c != '\\' {
                c.to_string()
            } else {
                c.escape_unicode().to_string()
            }
        })
        .collect()
}
