//! Proves that all the lanes that a barrier or subgroup operation needs do reach it together.
//!
//! Each value, variable and point of control gets the widest spread that it can have. One walk
//! finds what each depends on. Spreads then flow along those dependencies, each of them at most
//! twice, so the work is linear.

use smallvec::SmallVec;

use super::Checked;
use crate::ir::arena::handle;
use crate::ir::{
    Arena, Builtin, Expr, Handle, KernelData, Label, Line, Routine, Scope, Shuffle, Stmt, Value,
    Var,
};

/// How far lanes can disagree.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
enum Spread {
    #[default]
    GroupUniform,
    SubgroupUniform,
    Varying,
}

impl Spread {
    const ALL: [Self; 3] = [Self::GroupUniform, Self::SubgroupUniform, Self::Varying];

    /// The node that has this spread in every graph.
    fn node(self) -> Node {
        Node::new(self as usize)
    }
}

pub(super) fn check(kernel: &KernelData) -> Checked {
    if !Stmt::walk(&kernel.body).any(|stmt| needs(stmt).is_some()) {
        return Ok(());
    }
    let mut graph = Graph::new();
    let mut analysis = Analysis {
        kernel,
        values: kernel.values.map(|_| graph.node()),
        vars: kernel.vars.map(|_| graph.node()),
        graph,
        routines: routine_spreads(kernel),
        departed: Vec::new(),
        demands: Vec::new(),
        tiles: Vec::new(),
        line: None,
    };
    analysis.block(&kernel.body, Spread::GroupUniform.node());
    let spreads = analysis.graph.solve();
    for (control, (allowed, reason), line) in analysis.demands {
        if spreads[control] > allowed {
            let advice = "move it out of the condition, or vote on or broadcast the condition. A whole subgroup can be \
                chosen by `subgroup().id()`, but not by a lane's id";
            return Err(Line::before(line, format_args!("{reason}; {advice}")));
        }
    }
    for (description, line) in analysis.tiles {
        if spreads[description] > Spread::GroupUniform {
            let reason = "a tile's matrix or origin can differ within a group; work it out from the group's id, or broadcast it";
            return Err(Line::before(line, format_args!("{reason}")));
        }
    }
    Ok(())
}

/// How far each subroutine's results can differ for the same arguments. It sees no memory that
/// another lane can write.
fn routine_spreads(kernel: &KernelData) -> Arena<Routine, Spread> {
    let mut spreads = Arena::default();
    for (_, routine) in kernel.routines.iter() {
        let sources = Stmt::walk(&routine.body).map(|stmt| match *stmt {
            Stmt::Let(_, Expr::Builtin(builtin)) => builtin_spread(builtin),
            Stmt::Call { routine, .. } => spreads[routine],
            _ => Spread::GroupUniform,
        });
        let widest = sources.max().unwrap_or_default();
        spreads.push(widest);
    }
    spreads
}

fn builtin_spread(builtin: Builtin) -> Spread {
    match builtin {
        Builtin::GlobalId(_) | Builtin::LocalId(_) | Builtin::LocalIndex | Builtin::Lane => {
            Spread::Varying
        }
        Builtin::SubgroupId => Spread::SubgroupUniform,
        Builtin::GlobalSize(_)
        | Builtin::GroupSize(_)
        | Builtin::GroupId(_)
        | Builtin::GroupCount(_)
        | Builtin::SubgroupWidth => Spread::GroupUniform,
    }
}

/// The widest spread of control that `stmt` allows, and its name in an error.
fn needs(stmt: &Stmt) -> Option<(Spread, &'static str)> {
    match stmt {
        Stmt::Barrier(Scope::Subgroup)
        | Stmt::Shuffle { .. }
        | Stmt::Vote { .. }
        | Stmt::Match { .. } => Some((
            Spread::SubgroupUniform,
            "a subgroup operation depends on a condition that can differ within a subgroup",
        )),
        Stmt::Assembly(assembly) if assembly.tied > 0 => Some((
            Spread::GroupUniform,
            "a product of tiles depends on a condition that can differ within a group",
        )),
        Stmt::Barrier(_) | Stmt::Broadcast { .. } => Some((
            Spread::GroupUniform,
            "a barrier depends on a condition that can differ within a group",
        )),
        _ => None,
    }
}

handle!(
    /// A value, a variable or a point of control.
    Node
);

/// For each node, those that have at least its spread, each up to a cap.
struct Graph(Arena<Node, SmallVec<[(Node, Spread); 2]>>);

impl Graph {
    fn new() -> Self {
        let mut graph = Self(Arena::default());
        Spread::ALL.iter().for_each(|_| _ = graph.node());
        graph
    }

    fn node(&mut self) -> Node {
        self.0.push(SmallVec::new())
    }

    fn flow(&mut self, from: Node, to: Node) {
        self.0[from].push((to, Spread::Varying));
    }

    fn capped(&mut self, from: Node, cap: Spread) -> Node {
        let to = self.node();
        self.0[from].push((to, cap));
        to
    }

    /// A node with the widest spread of `nodes`. Nothing more may flow to it.
    fn widest(&mut self, nodes: impl IntoIterator<Item = Node>) -> Node {
        let uniform = Spread::GroupUniform.node();
        let widest = nodes
            .into_iter()
            .filter(|&node| node != uniform)
            .reduce(|x, y| {
                let both = self.capped(x, Spread::Varying);
                self.flow(y, both);
                both
            });
        widest.unwrap_or(uniform)
    }

    fn solve(&self) -> Arena<Node, Spread> {
        let mut spreads = self.0.map(|_| Spread::GroupUniform);
        let mut pending = Vec::from(Spread::ALL.map(|spread| (spread.node(), spread)));
        while let Some((node, spread)) = pending.pop() {
            if spread > spreads[node] {
                spreads[node] = spread;
                pending.extend(self.0[node].iter().map(|&(to, cap)| (to, spread.min(cap))));
            }
        }
        spreads
    }
}

struct Analysis<'a> {
    kernel: &'a KernelData,
    graph: Graph,
    values: Arena<Value, Node>,
    vars: Arena<Var, Node>,
    routines: Arena<Routine, Spread>,
    /// The labels that are open, each with the spread of the breaks from it so far.
    departed: Vec<(Label, Node)>,
    /// The control at each statement that [`needs`] something of it.
    demands: Vec<(Node, (Spread, &'static str), Option<&'a Line>)>,
    /// The operands of each [`Stmt::Uniform`].
    tiles: Vec<(Node, Option<&'a Line>)>,
    line: Option<&'a Line>,
}

impl<'a> Analysis<'a> {
    /// Lanes that broke from any open label are missing here, whatever the conditions around this
    /// point.
    fn with_missing(&mut self, control: Node) -> Node {
        self.graph.widest(
            self.departed
                .iter()
                .map(|&(_, breaks)| breaks)
                .chain([control]),
        )
    }

    fn block(&mut self, block: &'a [Stmt], around: Node) {
        let mut control = self.with_missing(around);
        for stmt in block {
            self.demands
                .extend(needs(stmt).map(|need| (control, need, self.line)));
            let operands = self
                .graph
                .widest(stmt.operands().iter().map(|&value| self.values[value]));
            match stmt {
                Stmt::Declare(var, _) | Stmt::Assign(var, _) => {
                    self.graph.flow(operands, self.vars[*var]);
                    self.graph.flow(control, self.vars[*var]);
                }
                Stmt::If {
                    then, otherwise, ..
                } => {
                    let within = self.graph.widest([control, operands]);
                    self.block(then, within);
                    self.block(otherwise, within);
                }
                Stmt::Block { label, body } => _ = self.labelled(*label, body, control),
                Stmt::Loop { label, body } => self.repeat(*label, body, control),
                Stmt::For {
                    label,
                    counter,
                    body,
                    ..
                } => {
                    self.graph.flow(operands, self.values[*counter]);
                    let within = self.graph.widest([control, operands]);
                    self.repeat(*label, body, within);
                }
                Stmt::Break(label) => {
                    let open = self.departed.iter_mut().filter(|(open, _)| open == label);
                    open.for_each(|(_, breaks)| *breaks = self.graph.widest([*breaks, control]));
                }
                Stmt::Uniform(_) => self.tiles.push((operands, self.line)),
                Stmt::Line(line) => self.line = Some(line),
                _ => {
                    let spread = self.result(stmt, operands);
                    stmt.results()
                        .iter()
                        .for_each(|&value| self.graph.flow(spread, self.values[value]));
                }
            }
            if stmt.blocks().next().is_some() {
                control = self.with_missing(control);
            }
        }
    }

    /// Returns the spread of the lanes that are missing at the end of `body`.
    fn labelled(&mut self, label: Label, body: &'a [Stmt], around: Node) -> Node {
        let none = Spread::GroupUniform.node();
        self.departed.push((label, none));
        self.block(body, around);
        let missing = self.with_missing(none);
        self.departed.pop();
        missing
    }

    /// A lane that leaves late in one round is missing from the start of the next.
    fn repeat(&mut self, label: Label, body: &'a [Stmt], around: Node) {
        let start = self.graph.node();
        self.graph.flow(around, start);
        let missing = self.labelled(label, body, start);
        self.graph.flow(missing, start);
    }

    fn result(&mut self, stmt: &Stmt, operands: Node) -> Node {
        match stmt {
            Stmt::Let(_, Expr::Builtin(builtin)) => builtin_spread(*builtin).node(),
            Stmt::Call { routine, .. } => self
                .graph
                .widest([operands, self.routines[*routine].node()]),
            Stmt::Let(..) | Stmt::Match { .. } => operands,
            Stmt::Read(_, var) => self.vars[*var],
            // Any other memory can be raced on, and then two lanes read different values at one
            // index.
            Stmt::Load(_, access) => match self.kernel.arrays[access.array].space {
                space if space.is_read_only() => operands,
                _ => Spread::Varying.node(),
            },
            // Lanes that name the same lane get the same value.
            Stmt::Shuffle {
                mode: Shuffle::Index,
                value,
                operand,
                ..
            } => {
                let chosen = self
                    .graph
                    .capped(self.values[*value], Spread::SubgroupUniform);
                self.graph.widest([chosen, self.values[*operand]])
            }
            Stmt::Shuffle { value, .. } => self.values[*value],
            Stmt::Vote { .. } => Spread::SubgroupUniform.node(),
            Stmt::Broadcast { .. } => Spread::GroupUniform.node(),
            _ => Spread::Varying.node(),
        }
    }
}
