//! Removes what does nothing: blocks that nothing leaves, and results that nothing uses.

use rustc_hash::{FxHashMap, FxHashSet};

use crate::ir::{Arena, Array, Block, KernelData, Label, Space, Stmt, Value, Var};

/// Merges each block that no `break` needs into its parent, so that what is learnt in it outlives
/// it. An inlined function that only returns at its end becomes straight code.
pub(super) fn flatten(kernel: &mut KernelData) {
    let mut needed = kernel.labels.map(|()| false);
    kernel
        .bodies_mut()
        .for_each(|body| merge(std::mem::take(body), body, &mut needed));
}

fn merge(from: Block, into: &mut Block, needed: &mut Arena<Label, bool>) {
    for mut stmt in from {
        match &mut stmt {
            Stmt::Break(label) => needed[*label] = true,
            Stmt::Block { label, body } => drop_final_breaks(body, *label),
            _ => {}
        }
        for nested in stmt.blocks_mut() {
            merge(std::mem::take(nested), nested, needed);
        }
        match stmt {
            Stmt::Block { label, body } if !needed[label] => into.extend(body),
            stmt => into.push(stmt),
        }
    }
}

fn drop_final_breaks(block: &mut Block, label: Label) {
    // Whether a line is marked depends on how the user's code is laid out, and must not change what
    // is generated.
    let lines = block.split_off(
        block
            .iter()
            .rposition(|stmt| !matches!(stmt, Stmt::Line(_)))
            .map_or(0, |at| at + 1),
    );
    match block.last_mut() {
        Some(Stmt::Break(target)) if *target == label => _ = block.pop(),
        Some(last @ (Stmt::If { .. } | Stmt::Block { .. })) => last
            .blocks_mut()
            .for_each(|nested| drop_final_breaks(nested, label)),
        _ => {}
    }
    block.extend(lines);
}

/// Anything whose only purpose is to be used.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Item {
    Value(Value),
    Var(Var),
    Private(Array),
}

pub(super) fn remove_dead_code(kernel: &mut KernelData) {
    let mut bodies: Vec<_> = kernel.bodies_mut().map(std::mem::take).collect();
    // Emptying an `if` frees its condition. What two rounds leave is harmless.
    for body in &mut bodies {
        for _ in 0..2 {
            let live = live_items(kernel, body);
            sweep(kernel, body, &live);
        }
    }
    kernel
        .bodies_mut()
        .zip(bodies)
        .for_each(|(place, body)| *place = body);
    let declared: FxHashSet<_> = kernel
        .statements()
        .filter_map(|stmt| {
            if let Stmt::DeclareArray(array) = stmt {
                Some(*array)
            } else {
                None
            }
        })
        .collect();
    let unused: Vec<_> = kernel
        .arrays
        .iter()
        .map(|(array, _)| array)
        .filter(|array| !declared.contains(array))
        .collect();
    for array in unused {
        if let Space::Private { len } = &mut kernel.arrays[array].space {
            *len = 0;
        }
    }
}

/// The items that a statement exists to provide, or nothing if it has an effect of its own.
fn purpose(kernel: &KernelData, stmt: &Stmt) -> Option<smallvec::SmallVec<[Item; 4]>> {
    let one = |item| Some([item].into_iter().collect());
    match stmt {
        Stmt::Load(_, access) if access.watch.is_some() => None,
        Stmt::Let(..)
        | Stmt::Read(..)
        | Stmt::Load(..)
        | Stmt::Shuffle { .. }
        | Stmt::Vote { .. }
        | Stmt::Match { .. } => Some(stmt.results().iter().copied().map(Item::Value).collect()),
        Stmt::Image(_) if !stmt.results().is_empty() => {
            Some(stmt.results().iter().copied().map(Item::Value).collect())
        }
        Stmt::Declare(var, _) | Stmt::Assign(var, _) => one(Item::Var(*var)),
        Stmt::DeclareArray(array) => one(Item::Private(*array)),
        Stmt::Store(access, _)
            if matches!(kernel.arrays[access.array].space, Space::Private { .. }) =>
        {
            one(Item::Private(access.array))
        }
        _ => None,
    }
}

fn live_items(kernel: &KernelData, body: &[Stmt]) -> FxHashSet<Item> {
    let mut providers: FxHashMap<Item, smallvec::SmallVec<[&Stmt; 1]>> = FxHashMap::default();
    let mut pending = Vec::new();
    for stmt in Stmt::walk(body) {
        match purpose(kernel, stmt) {
            Some(items) => items
                .into_iter()
                .for_each(|item| providers.entry(item).or_default().push(stmt)),
            None => pending.push(stmt),
        }
    }
    let mut live = FxHashSet::default();
    while let Some(stmt) = pending.pop() {
        let source = match stmt {
            Stmt::Read(_, var) => Some(Item::Var(*var)),
            Stmt::Load(_, access) => Some(Item::Private(access.array)),
            _ => None,
        };
        for item in stmt.operands().into_iter().map(Item::Value).chain(source) {
            live.insert(item);
            pending.extend(providers.remove(&item).unwrap_or_default());
        }
    }
    live
}

fn sweep(kernel: &KernelData, block: &mut Block, live: &FxHashSet<Item>) {
    block.retain_mut(|stmt| {
        stmt.blocks_mut()
            .for_each(|nested| sweep(kernel, nested, live));
        match stmt {
            // An empty `Loop` stays: it never ends.
            Stmt::If { .. } | Stmt::Block { .. } | Stmt::For { .. } => stmt
                .blocks()
                .flatten()
                .any(|nested| !matches!(nested, Stmt::Comment(_))),
            _ => purpose(kernel, stmt)
                .is_none_or(|items| items.iter().any(|item| live.contains(item))),
        }
    });
}
