//! The generator's state: its random numbers, and what code may do at the point that is being
//! written.
//!
//! Borrows are not tracked one by one. Code that runs while a `&mut` is alive is written with the
//! borrowed variable *hidden*, and code that runs while a `&` is alive with every variable
//! *frozen*, which leaves it only to be read.

use proc_macro2::{Ident, Span, TokenStream};
use quote::format_ident;
use syn::Lifetime;

use crate::functions::Function;
use crate::types::Type;

/// Expressions and statements nest no deeper than this, apart from their leaves.
const MAX_DEPTH: u32 = 4;

/// One way to write something of a type. It gives `None`, and declares nothing, if it does not
/// apply.
pub(crate) type Production = fn(&mut Generator, &Type) -> Option<TokenStream>;

#[derive(Clone)]
pub(crate) enum Kind {
    Value(Type),
    Reference(Type),
    /// A `&[T]` that nothing writes. No slice is empty.
    SharedSlice(Type),
    /// A `&mut [T]`.
    MutableSlice(Type),
    /// An iterator with items of this type.
    Iterator(Type),
    /// A `move` closure with one parameter.
    Closure {
        parameter: Type,
        result: Type,
    },
    /// The `&mut Log`, which is written and never read.
    Log,
}

#[derive(Clone)]
pub(crate) struct Variable {
    pub name: Ident,
    pub kind: Kind,
    pub writable: bool,
}

/// A loop or a labelled block that `break` can leave.
#[derive(Clone)]
pub(crate) struct BreakTarget {
    pub label: Lifetime,
    pub is_loop: bool,
    /// The type of the value that `break` must give, if any.
    pub value: Option<Type>,
}

#[derive(Clone, Default)]
pub(crate) struct Scope {
    pub variables: Vec<Variable>,
    /// From the outermost to the innermost.
    pub targets: Vec<BreakTarget>,
    /// What `return` must give here.
    pub result: Option<Type>,
    /// Whether closures that start here capture by `move`.
    pub closures_move: bool,
    depth: u32,
}

pub(crate) struct Generator {
    pub rng: fastrand::Rng,
    pub seed: u64,
    pub has_floats: bool,
    pub scope: Scope,
    /// The function or method that `entry` may call.
    pub callee: Option<Function>,
    /// How many more productions may be used before only leaves are. It keeps programs small.
    pub fuel: u32,
    names: u32,
}

/// Whether the program of `seed` may use floats.
pub(crate) fn has_floats(seed: u64) -> bool {
    seed % 2 == 1
}

impl Generator {
    pub(crate) fn new(seed: u64) -> Self {
        Self {
            rng: fastrand::Rng::with_seed(seed),
            seed,
            has_floats: has_floats(seed),
            scope: Scope::default(),
            callee: None,
            fuel: 0,
            names: 0,
        }
    }

    pub(crate) fn one_in(&mut self, chances: u32) -> bool {
        self.rng.u32(0..chances) == 0
    }

    pub(crate) fn pick<T: Clone>(&mut self, choices: &[T]) -> T {
        choices[self.rng.usize(0..choices.len())].clone()
    }

    /// One of the words of `words`, which are operators or names.
    pub(crate) fn pick_word(&mut self, words: &str) -> TokenStream {
        let words: Vec<_> = words.split_whitespace().collect();
        self.pick(&words).parse().expect("a word is a Rust token")
    }

    pub(crate) fn fresh_name(&mut self, prefix: &str) -> Ident {
        self.names += 1;
        format_ident!("{prefix}{}", self.names)
    }

    pub(crate) fn is_exhausted(&self) -> bool {
        self.fuel == 0 || self.scope.depth >= MAX_DEPTH
    }

    /// Tries `productions`, each as often as its weight says, until one applies.
    pub(crate) fn produce(
        &mut self,
        productions: &[(usize, Production)],
        ty: &Type,
    ) -> TokenStream {
        let weighted = productions
            .iter()
            .flat_map(|&(weight, production)| std::iter::repeat_n(production, weight));
        let weighted: Vec<_> = weighted.collect();
        self.fuel = self.fuel.saturating_sub(1);
        self.scope.depth += 1;
        let code = loop {
            if let Some(code) = self.pick(&weighted)(self, ty) {
                break code;
            }
        };
        self.scope.depth -= 1;
        code
    }

    /// Adds a variable, which shadows any other of that name.
    pub(crate) fn declare(&mut self, name: &Ident, kind: Kind, writable: bool) {
        self.hide(name);
        self.scope.variables.push(Variable {
            name: name.clone(),
            kind,
            writable,
        });
    }

    /// Adds a variable with a new name.
    pub(crate) fn declare_fresh(&mut self, kind: Kind, writable: bool) -> Ident {
        let name = self.fresh_name("v");
        self.declare(&name, kind, writable);
        name
    }

    /// Adds a target for `break`, and gives its label.
    pub(crate) fn declare_target(&mut self, is_loop: bool, value: Option<Type>) -> Lifetime {
        let label = Lifetime::new(&format!("'{}", self.fresh_name("l")), Span::call_site());
        self.scope.targets.push(BreakTarget {
            label: label.clone(),
            is_loop,
            value,
        });
        label
    }

    pub(crate) fn hide(&mut self, name: &Ident) {
        self.scope
            .variables
            .retain(|variable| variable.name != *name);
    }

    /// Whether code may write to the log here.
    pub(crate) fn can_log(&self) -> bool {
        self.scope
            .variables
            .iter()
            .any(|variable| matches!(variable.kind, Kind::Log) && variable.writable)
    }

    /// What `select` gives for one of the variables, chosen among those for which it gives
    /// anything.
    pub(crate) fn pick_variable<T>(
        &mut self,
        select: impl FnMut(&Variable) -> Option<T>,
    ) -> Option<T> {
        let candidates: Vec<T> = self.scope.variables.iter().filter_map(select).collect();
        self.rng.choice(candidates)
    }

    /// Undoes afterwards all that `write` declares, hides or freezes.
    pub(crate) fn scoped<T>(&mut self, write: impl FnOnce(&mut Self) -> T) -> T {
        let outer = self.scope.clone();
        let code = write(self);
        self.scope = outer;
        code
    }

    /// Has `write` write code that changes no variable from outside it.
    pub(crate) fn frozen<T>(&mut self, write: impl FnOnce(&mut Self) -> T) -> T {
        self.scoped(|this| {
            this.scope
                .variables
                .iter_mut()
                .for_each(|variable| variable.writable = false);
            write(this)
        })
    }
}
