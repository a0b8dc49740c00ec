//! Branches, loops, functions and macros.

use std::collections::HashMap;
use std::fmt;

use super::builder::{Builder, File};
use super::statement::{Statement, number, split, word};
use super::{Flow, Op, Result, Slot, Stage, Test, ensure};
use crate::alu::Kind;

const MAX_NESTING: usize = 256;

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Routine {
    Main,
    Function(u32),
    Macro(u32),
}

impl fmt::Display for Routine {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Main => write!(f, "the main program"),
            Self::Function(id) => write!(f, "function {id}"),
            Self::Macro(id) => write!(f, "macro {id}"),
        }
    }
}

enum Construct {
    Routine(Routine),
    If,
    Else,
    Loop {
        start: usize,
    },
    Switch {
        selector: Slot,
        values: Vec<u32>,
        default: Option<usize>,
    },
}

struct Open {
    construct: Construct,
    /// The operations whose `idle` is the next place in this construct where lanes may join.
    unresolved: Vec<usize>,
}

#[derive(Default)]
pub(super) struct Structure {
    open: Vec<Open>,
    starts: HashMap<Routine, usize>,
    /// The caller, the callee, and the operation that calls.
    calls: Vec<(Routine, Routine, usize)>,
}

impl Builder {
    /// The main program starts with the first instruction outside a macro.
    pub(super) fn enter_main(&mut self, statement: &Statement) -> Result {
        if self.structure.open.is_empty() && statement.name != "mdef" {
            if !self.structure.starts.contains_key(&Routine::Main) {
                self.shader.entry = self.shader.ops.len();
                return self.begin(Routine::Main);
            }
            ensure!(
                statement.name == "func" || statement.name == "end",
                "this is outside any function"
            );
        }
        Ok(())
    }

    /// Tells whether the statement is one of control flow.
    pub(super) fn flow(&mut self, statement: &mut Statement) -> Result<bool> {
        let name = statement.name.clone();
        let stem = name
            .strip_suffix("_logicalnz")
            .or_else(|| name.strip_suffix("_logicalz"))
            .unwrap_or(&name);
        match stem {
            "if" | "ifc" | "ifnz" => {
                let test = self
                    .test(statement, 0)?
                    .ok_or("`if` needs a condition, as in `if_logicalnz`")?;
                self.open(Construct::If, Flow::If(test))?;
            }
            "break" | "breakc" | "continue" | "continuec" | "ret" | "ret_dyn" => {
                let test = self.test(statement, 0)?;
                let depth = self.depth(stem)?;
                self.branch(Flow::Leave { test, depth });
            }
            "call" => {
                let test = self.test(statement, 1)?;
                let id = number(&split(statement.rest)?.pop().unwrap_or_default())?;
                self.call(Routine::Function(id), test);
            }
            "discard" => {
                self.require_stage(Stage::Pixel, &name)?;
                let test = self
                    .test(statement, 0)?
                    .ok_or("`discard` needs a condition")?;
                self.branch(Flow::Discard(test));
            }
            _ if stem != name => return Ok(false),
            "mcall" => self.call_macro(statement)?,
            "switch" => {
                let [text] = statement.operands()?;
                // The cases may write the register.
                let source: [_; 1] = self.read(&text, Kind::Integer)?;
                let selector = self.compute("mov", &source)?;
                self.open(
                    Construct::Switch {
                        selector,
                        values: Vec::new(),
                        default: None,
                    },
                    Flow::Switch,
                )?;
            }
            "case" => {
                let [text] = statement.operands()?;
                self.case(Some(word(&text)?))?;
            }
            "func" => {
                let [text] = statement.operands()?;
                self.finish_routine(false)?;
                self.begin(Routine::Function(number(&text)?))?;
            }
            _ => {
                let known = self.bare(&name)?;
                return if known {
                    statement.operands().map(|[]| true)
                } else {
                    Ok(false)
                };
            }
        }
        Ok(true)
    }

    /// The statements that have no operands.
    fn bare(&mut self, name: &str) -> Result<bool> {
        let here = self.shader.ops.len();
        match name {
            "whileloop" => self.open(Construct::Loop { start: here + 1 }, Flow::Loop)?,
            "default" => self.case(None)?,
            "mdef" => {
                ensure!(
                    self.structure.open.is_empty(),
                    "a macro is defined before the code, or between functions"
                );
                self.begin(Routine::Macro(self.scope.unwrap_or_default()))?;
            }
            "mend" | "end" => self.finish_routine(name == "mend")?,
            "endmain" | "endfunc" => {
                let is_main = matches!(self.routine(), Routine::Main);
                ensure!(
                    is_main == (name == "endmain"),
                    "this is in {}",
                    self.routine()
                );
                self.finish_routine(false)?;
            }
            "else" | "endif" | "endloop" | "endswitch" => match (name, self.close()) {
                ("else", Some(Construct::If)) => self.open(Construct::Else, Flow::Else)?,
                ("endif", Some(Construct::If | Construct::Else)) => self.branch(Flow::Join(1)),
                ("endloop", Some(Construct::Loop { start })) => {
                    self.branch(Flow::EndLoop { start })
                }
                (
                    "endswitch",
                    Some(Construct::Switch {
                        selector,
                        mut values,
                        default,
                    }),
                ) => {
                    values.sort_unstable();
                    ensure!(
                        values.windows(2).all(|pair| pair[0] != pair[1]),
                        "two cases have one value"
                    );
                    if let Some(Op::Flow { flow, .. }) =
                        default.map(|index| &mut self.shader.ops[index])
                    {
                        *flow = Flow::Case {
                            selector,
                            values,
                            is_default: true,
                        };
                    }
                    self.branch(Flow::Join(2));
                }
                _ => return Err(format!("`{name}` does not match what is open")),
            },
            _ => return Ok(false),
        }
        Ok(true)
    }

    /// The condition that the name asks for. It is followed by `others` operands.
    fn test(&mut self, statement: &mut Statement, others: usize) -> Result<Option<Test>> {
        let (slot, zero) = if statement.name.ends_with('c') {
            let [a, b] = statement.operands()?;
            let [a] = self.read(&a, Kind::Float)?;
            let [b] = self.read(&b, Kind::Float)?;
            (self.compare(statement.required("relop")?, a, b)?, false)
        } else if statement.name == "ifnz" {
            let [a] = statement.operands()?;
            let [a] = self.read(&a, Kind::Float)?;
            (self.compute_with("ne", a, 0)?, false)
        } else if statement.name.contains("_logical") {
            let [slot] = self.read(&statement.list(1 + others)?[0], Kind::Integer)?;
            (slot, statement.name.ends_with("_logicalz"))
        } else {
            return statement.list(others).map(|_| None);
        };
        Ok(Some(Test { slot, zero }))
    }

    /// How many masks lie above the one in which the lanes that leave will wait.
    fn depth(&self, leave: &str) -> Result<usize> {
        let mut depth = 0;
        for Open { construct, .. } in self.structure.open.iter().rev() {
            match construct {
                Construct::Routine(_) if leave.starts_with("ret") => return Ok(depth),
                Construct::Loop { .. } if leave.starts_with("continue") => return Ok(depth),
                Construct::Loop { .. } | Construct::Switch { .. } if leave.starts_with("break") => {
                    return Ok(depth + 1);
                }
                Construct::Loop { .. } | Construct::Switch { .. } => depth += 2,
                _ => depth += 1,
            }
        }
        Err(format!("`{leave}` is outside a loop"))
    }

    fn branch(&mut self, flow: Flow) {
        if let Some(open) = self.structure.open.last_mut() {
            open.unresolved.push(self.shader.ops.len());
        }
        self.emit(Op::Flow { flow, idle: 0 });
    }

    fn open(&mut self, construct: Construct, flow: Flow) -> Result {
        ensure!(
            self.structure.open.len() <= MAX_NESTING,
            "control flow nests more than {MAX_NESTING} deep"
        );
        self.structure.open.push(Open {
            construct,
            unresolved: Vec::new(),
        });
        self.branch(flow);
        Ok(())
    }

    /// Takes off the innermost construct. Lanes may join at the operation that is emitted next.
    fn close(&mut self) -> Option<Construct> {
        let Open {
            construct,
            unresolved,
        } = self.structure.open.pop()?;
        let here = self.shader.ops.len();
        for index in unresolved {
            if let Op::Flow { idle, .. } = &mut self.shader.ops[index] {
                *idle = here;
            }
        }
        Some(construct)
    }

    fn case(&mut self, value: Option<u32>) -> Result {
        let Some(Construct::Switch {
            selector,
            mut values,
            mut default,
        }) = self.close()
        else {
            return Err("this is not directly inside a `switch`".into());
        };
        values.extend(value);
        if value.is_none() {
            ensure!(
                default.replace(self.shader.ops.len()).is_none(),
                "a `switch` has one `default`"
            );
        }
        let flow = Flow::Case {
            selector,
            values: value.into_iter().collect(),
            is_default: false,
        };
        self.open(
            Construct::Switch {
                selector,
                values,
                default,
            },
            flow,
        )
    }

    fn routine(&self) -> Routine {
        match self.structure.open.first() {
            Some(Open {
                construct: Construct::Routine(routine),
                ..
            }) => *routine,
            _ => Routine::Main,
        }
    }

    fn begin(&mut self, routine: Routine) -> Result {
        ensure!(
            self.structure
                .starts
                .insert(routine, self.shader.ops.len())
                .is_none(),
            "{routine} is defined twice"
        );
        self.structure.open.push(Open {
            construct: Construct::Routine(routine),
            unresolved: Vec::new(),
        });
        Ok(())
    }

    fn finish_routine(&mut self, is_macro: bool) -> Result {
        match self.close() {
            None => {}
            Some(Construct::Routine(routine)) => {
                ensure!(
                    matches!(routine, Routine::Macro(_)) == is_macro,
                    "this cannot end {routine}"
                );
                self.branch(Flow::Return);
            }
            Some(_) => return Err("an `if`, a loop or a `switch` is still open".into()),
        }
        Ok(())
    }

    fn call(&mut self, callee: Routine, test: Option<Test>) {
        self.structure
            .calls
            .push((self.routine(), callee, self.shader.ops.len()));
        self.branch(Flow::Call { test, target: 0 });
    }

    fn call_macro(&mut self, statement: &mut Statement) -> Result {
        let id = statement.number("mcall")?;
        let counts = *self
            .declared
            .macros
            .get(&id)
            .ok_or_else(|| format!("macro {id} is not defined"))?;
        let [outputs, inputs] = statement.operands()?.map(|list| {
            split(
                list.strip_prefix('(')
                    .and_then(|list| list.strip_suffix(')'))
                    .ok_or("expected `(OUTPUTS), (INPUTS)`")?,
            )
        });
        let outputs = outputs?;
        let inputs = inputs?;
        let matches = (outputs.len(), inputs.len()) == (counts.0 as usize, counts.1 as usize);
        ensure!(
            matches,
            "macro {id} has {} outputs and {} inputs",
            counts.0,
            counts.1
        );
        for (number, text) in (0..).zip(&inputs) {
            let values: [_; 4] = self.read(text, Kind::Float)?;
            for (to, from) in self
                .register(Some(id), File::MacroInput, number)
                .into_iter()
                .zip(values)
            {
                self.emit(Op::Move { to, from });
            }
        }
        self.call(Routine::Macro(id), None);
        for (number, text) in (0..).zip(&outputs) {
            let destination = self.destination(text)?;
            let results = self.register(Some(id), File::MacroOutput, number);
            self.write(&destination, results);
        }
        Ok(())
    }

    /// Gives each call its target, and refuses recursion, for which the hardware has no stack.
    pub(super) fn link(&mut self) -> Result {
        let mut callees = HashMap::<_, Vec<_>>::new();
        for &(caller, callee, index) in &self.structure.calls {
            self.line = self.shader.lines[index];
            let start = *self
                .structure
                .starts
                .get(&callee)
                .ok_or_else(|| format!("{callee} is not defined"))?;
            if let Op::Flow {
                flow: Flow::Call { target, .. },
                ..
            } = &mut self.shader.ops[index]
            {
                *target = start;
            }
            callees.entry(caller).or_default().push((callee, self.line));
        }
        let mut path = vec![Routine::Main];
        let mut is_on_path = HashMap::new();
        while let Some(&caller) = path.last() {
            let next = callees.get_mut(&caller).and_then(Vec::pop);
            is_on_path.insert(caller, next.is_some());
            match next {
                Some((callee, line)) => {
                    self.line = line;
                    ensure!(
                        is_on_path.get(&callee) != Some(&true),
                        "{callee} is recursive"
                    );
                    path.push(callee);
                }
                None => drop(path.pop()),
            }
        }
        Ok(())
    }
}
