//! The header and the declarations.

use std::collections::{HashMap, HashSet};

use super::builder::{Builder, Scope};
use super::operand::Operand;
use super::statement::{Statement, number, split, word};
use super::{Group, MAX_LDS, Name, Result, Role, Stage, ensure};

const MAX_THREADS: u32 = 1024;
/// The registers of one constant buffer, and of all indexed temporaries together.
const MAX_REGISTERS: u32 = 4096;
const MAX_MACRO_OPERANDS: u32 = 64;

/// A part of the LDS. It has a stride if it is structured.
#[derive(Clone, Copy)]
pub(super) struct Lds {
    pub(super) start: u32,
    pub(super) bytes: u32,
    pub(super) stride: Option<u32>,
}

#[derive(Default)]
pub(super) struct Declarations {
    pub(super) literals: HashMap<(Scope, u32), [u32; 4]>,
    /// The start and the size of each indexed temporary, in bytes.
    pub(super) arrays: HashMap<u32, (u32, u32)>,
    pub(super) lds: HashMap<u32, Lds>,
    /// The LDS of the HD 4000 series, in which each thread writes only its own part.
    pub(super) owned_lds: Option<Lds>,
    words_per_thread: Option<u32>,
    pub(super) inputs: HashSet<(String, u32)>,
    /// How many outputs and inputs each macro has.
    pub(super) macros: HashMap<u32, (u32, u32)>,
}

/// The number and the length in `cb0[4]`.
fn array(statement: &Statement, file: &str) -> Result<(u32, u32)> {
    let [text] = statement.operands()?;
    let operand = Operand::new(&text)?;
    let length = operand
        .index
        .filter(|_| operand.file == file)
        .ok_or_else(|| format!("expected `{file}N[LENGTH]`"))?;
    let length = number(length)?;
    ensure!(
        length <= MAX_REGISTERS,
        "the limit is {MAX_REGISTERS} registers"
    );
    Ok((operand.number, length))
}

fn stride(text: &str) -> Result<u32> {
    let stride: u32 = number(text)?;
    ensure!(
        stride > 0 && stride.is_multiple_of(4),
        "a stride is a positive multiple of 4"
    );
    Ok(stride)
}

/// Whether a resource has two dimensions, and whether its coordinates are normalized.
fn dimensions(statement: &mut Statement) -> Result<(bool, bool)> {
    // The format that counts is that of the resource that is bound.
    for option in ["fmtx", "fmty", "fmtz", "fmtw"] {
        let format = statement.option(option).unwrap_or("unknown");
        let formats = [
            "unknown", "float", "uint", "sint", "unorm", "snorm", "mixed",
        ];
        ensure!(formats.contains(&format), "unknown format `{format}`");
    }
    let words = split(statement.required("type")?)?;
    match words.iter().map(String::as_str).collect::<Vec<_>>()[..] {
        [kind @ ("1d" | "2d" | "buffer")] => Ok((kind == "2d", true)),
        [kind @ ("1d" | "2d" | "buffer"), "unnorm"] => Ok((kind == "2d", false)),
        _ => Err("CAL's resources are `1d`, `2d` or `buffer`".into()),
    }
}

impl Builder {
    /// Tells whether the statement was a declaration. It also keeps track of the macro that is
    /// open.
    pub(super) fn declare(&mut self, statement: &mut Statement) -> Result<bool> {
        let name = statement.name.clone();
        match name.as_str() {
            "il_cs" | "il_cs_2" | "il_cs_2_0" | "il_ps" | "il_ps_2" | "il_ps_2_0" => {
                ensure!(
                    self.shader.stage.is_none() && self.scope.is_none(),
                    "the header cannot stand here"
                );
                let [] = statement.operands()?;
                self.shader.stage = Some(if name.starts_with("il_cs") {
                    Stage::Compute
                } else {
                    Stage::Pixel
                });
            }
            "mdef" => {
                ensure!(self.scope.is_none(), "macros do not nest");
                let id = statement.number("mdef")?;
                let [outputs, inputs] =
                    ["out", "in"].map(|option| statement.option(option).map_or(Ok(0), number));
                let counts = (outputs?, inputs?);
                ensure!(
                    counts.0.max(counts.1) <= MAX_MACRO_OPERANDS,
                    "the limit is {MAX_MACRO_OPERANDS} operands"
                );
                ensure!(
                    self.declared.macros.insert(id, counts).is_none(),
                    "macro {id} is defined twice"
                );
                self.scope = Some(id);
                return Ok(false);
            }
            "dx11_ps" | "dx11_cs" => {}
            "mend" => {
                return self
                    .scope
                    .take()
                    .map(|_| false)
                    .ok_or_else(|| "no macro is open".into());
            }
            _ if self.shader.stage.is_none() && self.scope.is_none() => {
                return Err("the text must start with `il_cs_2_0` or `il_ps_2_0`".into());
            }
            "dcl_global_flags" | "dcl_lds_sharing_mode_wavefrontrel" => {}
            _ => match name.strip_prefix("dcl_") {
                Some(kind) => self.declaration(kind, statement)?,
                None => return Ok(false),
            },
        }
        Ok(true)
    }

    fn declaration(&mut self, kind: &str, statement: &mut Statement) -> Result {
        match kind {
            "literal" => {
                let [register, x, y, z, w] = statement.operands()?;
                let operand = Operand::new(&register)?;
                let value = [word(&x)?, word(&y)?, word(&z)?, word(&w)?];
                ensure!(operand.file == "l", "a literal is called `lN`");
                let known = *self
                    .declared
                    .literals
                    .entry((self.scope, operand.number))
                    .or_insert(value);
                ensure!(known == value, "`{register}` already has another value");
            }
            "cb" => {
                let (id, registers) = array(statement, "cb")?;
                self.add_name("cb", id, 16, Role::Constants { registers })?;
            }
            "indexed_temp_array" => {
                let (id, registers) = array(statement, "x")?;
                let part = (self.shader.private_bytes, registers * 16);
                ensure!(
                    self.declared.arrays.insert(id, part).is_none(),
                    "`x{id}` is declared twice"
                );
                self.shader.private_bytes += part.1;
                ensure!(
                    self.shader.private_bytes <= MAX_REGISTERS * 16,
                    "the limit is {MAX_REGISTERS} registers in all"
                );
            }
            "num_thread_per_group" | "num_thread_per_blk" | "max_thread_per_group" => {
                self.group(kind, statement)?
            }
            "resource" => {
                let (is_2d, normalized) = dimensions(statement)?;
                self.add_name(
                    "i",
                    statement.number("id")?,
                    128,
                    Role::Input { is_2d, normalized },
                )?;
            }
            "raw_uav" | "struct_uav" | "arena_uav" | "uav" | "typed_uav" => {
                let operands = statement.list(usize::from(kind == "struct_uav"))?;
                let (role, ids) = match kind {
                    "raw_uav" => (Role::RawUav, 12),
                    "struct_uav" => (
                        Role::StructuredUav {
                            stride: stride(&operands[0])?,
                        },
                        12,
                    ),
                    "arena_uav" => (Role::ArenaUav, 1024),
                    _ => (
                        Role::TypedUav {
                            is_2d: dimensions(statement)?.0,
                        },
                        12,
                    ),
                };
                self.add_name("uav", statement.number("id")?, ids, role)?;
            }
            "lds" | "struct_lds" => {
                let lds = if kind == "lds" {
                    let [bytes] = statement.operands()?;
                    self.add_lds(number::<u32>(&bytes)?.into(), None)?
                } else {
                    let [size, count] = statement.operands()?;
                    let size = stride(&size)?;
                    self.add_lds(
                        u64::from(size) * u64::from(number::<u32>(&count)?),
                        Some(size),
                    )?
                };
                let id = statement.number("id")?;
                ensure!(
                    self.declared.lds.insert(id, lds).is_none(),
                    "LDS {id} is declared twice"
                );
            }
            "lds_size_per_thread" => {
                let [words] = statement.operands()?;
                let words: u32 = number(&words)?;
                ensure!(
                    words.is_multiple_of(4) && words <= 64,
                    "a thread has a multiple of 4 words, up to 64"
                );
                self.declared.words_per_thread = Some(words);
            }
            "input" | "input_position" | "input_generic" | "output" | "output_generic" => {
                self.require_stage(Stage::Pixel, &statement.name)?;
                let _ = ["usage", "interp"].map(|option| statement.option(option));
                let [text] = statement.operands()?;
                let Operand { file, number, .. } = Operand::new(&text)?;
                match (kind.starts_with("input"), file) {
                    (true, "v" | "vwincoord") => {
                        self.declared.inputs.insert((file.into(), number));
                    }
                    (false, "o") if self.add_name("o", number, 8, Role::Output)? => {
                        let slots = self.temporaries();
                        self.shader
                            .outputs
                            .push((self.shader.names.len() - 1, slots));
                    }
                    (false, "o") => {}
                    _ => return Err(format!("`{text}` cannot be declared in this way")),
                }
            }
            _ => return Err(format!("unknown declaration `dcl_{kind}`")),
        }
        Ok(())
    }

    fn group(&mut self, kind: &str, statement: &Statement) -> Result {
        self.require_stage(Stage::Compute, &statement.name)?;
        ensure!(
            self.shader.group.is_none(),
            "the size of a group is declared twice"
        );
        let operands = split(statement.rest)?;
        let is_limit = kind.starts_with("max");
        ensure!(
            (1..=if is_limit { 1 } else { 3 }).contains(&operands.len()),
            "the number of sizes is wrong"
        );
        let mut size = [1; 3];
        for (size, text) in size.iter_mut().zip(&operands) {
            *size = number(text)?;
        }
        let threads = size.into_iter().fold(1, u32::saturating_mul);
        ensure!(
            (1..=MAX_THREADS).contains(&threads),
            "a group has 1 to {MAX_THREADS} threads"
        );
        self.shader.group = Some(if is_limit {
            Group::AtMost(threads)
        } else {
            Group::Exactly(size)
        });
        Ok(())
    }

    /// Tells whether the name is new. A declaration may be repeated, but not changed.
    fn add_name(&mut self, prefix: &str, id: u32, ids: u32, role: Role) -> Result<bool> {
        ensure!(id < ids, "the hardware's last is `{prefix}{}`", ids - 1);
        let text = format!("{prefix}{id}");
        if let Some(known) = self.shader.names.iter().find(|name| name.text == text) {
            ensure!(
                known.role == role,
                "`{text}` is already declared in another way"
            );
            return Ok(false);
        }
        self.shader.names.push(Name {
            text,
            role,
            used: false,
        });
        Ok(true)
    }

    fn add_lds(&mut self, bytes: u64, stride: Option<u32>) -> Result<Lds> {
        self.require_stage(Stage::Compute, "dcl_lds")?;
        let start = self.shader.lds_bytes;
        ensure!(
            bytes <= u64::from(MAX_LDS - start),
            "a group has {MAX_LDS} bytes of LDS"
        );
        self.shader.lds_bytes += (bytes as u32).next_multiple_of(4);
        Ok(Lds {
            start,
            bytes: bytes as u32,
            stride,
        })
    }

    pub(super) fn check_declarations(&mut self) -> Result {
        ensure!(self.scope.is_none(), "a macro has no `mend`");
        let threads = match (self.shader.stage, self.shader.group) {
            (None, _) => return Err("the text has no `il_cs_2_0` or `il_ps_2_0`".into()),
            (Some(Stage::Compute), None) => {
                return Err("a compute shader needs `dcl_num_thread_per_group`".into());
            }
            (_, Some(Group::Exactly(size))) => size.iter().product(),
            (_, Some(Group::AtMost(threads))) => threads,
            (_, None) => 0,
        };
        if let Some(words) = self.declared.words_per_thread {
            self.declared.owned_lds =
                Some(self.add_lds((words * 4 * threads).into(), Some(words * 4))?);
        }
        Ok(())
    }
}
