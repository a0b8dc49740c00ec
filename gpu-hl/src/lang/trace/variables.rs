//! Reading, declaring and assigning whole trees.

use super::node::Kind;
use super::{Node, Trace, TypeShape};
use crate::ir::Var;

impl Trace {
    /// What `node` holds now, as a tree of constants and values.
    pub(in crate::lang) fn read(&mut self, node: Node) -> Node {
        match node.0 {
            Kind::Const(_) | Kind::Value(_) => node,
            Kind::Var(var) => match self.held.get(&var) {
                Some(&(held, scope)) if self.still_holds(scope) => held,
                _ => self.builder.read(var).into(),
            },
            Kind::Cell(_) => self.load(&[node])[0],
            Kind::List(_) | Kind::Run(_) => {
                let mut cells = self.leaves(node);
                if cells.iter().all(is_value) && matches!(node.0, Kind::List(_)) {
                    return node;
                }
                cells.retain(is_cell);
                let mut loaded = self.load(&cells).into_iter();
                self.map(node, &mut |trace, leaf| match is_cell(&leaf) {
                    true => loaded.next().expect("each cell was loaded"),
                    false => trace.read(leaf),
                })
            }
        }
    }

    /// New places that start as the array `node`, whose items have the shape `item`.
    pub(in crate::lang) fn declare_items(
        &mut self,
        node: Node,
        item: TypeShape,
        name: &str,
    ) -> Node {
        let node = self.read(node);
        if self.in_memory.contains(self.place) && !item.has_reference() {
            return self.private_copy(node, item, name);
        }
        self.map(node, &mut |trace, leaf| {
            let value = trace.value(leaf);
            let var = trace.builder.var(name, value);
            trace.origins.insert(var, trace.place);
            trace.hold(var, leaf);
            Node(Kind::Var(var))
        })
    }

    /// New places that start as `node`.
    pub(in crate::lang) fn declare(&mut self, node: Node, shape: TypeShape, name: &str) -> Node {
        // References stay in variables, whatever the fields beside them need.
        if let (TypeShape::Struct(fields), true) = (shape, shape.has_reference())
            && !matches!(fields, [TypeShape::Selector(_), ..])
        {
            let parts = self.parts(node).into_iter().zip(fields);
            let places = parts
                .map(|(part, &field)| self.declare(part, field, name))
                .collect();
            return self.list(places);
        }
        let alone = self.list(vec![node]);
        let places = self.declare_items(alone, shape, name);
        self.parts(places)[0]
    }

    pub(in crate::lang) fn assign(&mut self, place: Node, value: Node) {
        let value = self.read(value);
        let places = self.leaves(place);
        let values = self.leaves(value);
        let is_list = |node: Node| matches!(node.0, Kind::List(_));
        let has_other_rows =
            is_list(place) && is_list(value) && self.parts(place).len() != self.parts(value).len();
        if places.len() != values.len() || has_other_rows {
            return self.refuse("the two sides have different lengths");
        }
        let mut stores = Vec::new();
        for (place, leaf) in places.into_iter().zip(values) {
            match place.0 {
                Kind::Cell(_) => stores.push((place, leaf)),
                Kind::Var(var) => {
                    let value = self.value(leaf);
                    self.builder.assign(var, value);
                    self.hold(var, leaf);
                }
                _ => self.refuse(
                    "this changes a value that is no variable; bind it with `let mut` first",
                ),
            }
        }
        self.store(&stores);
    }

    fn hold(&mut self, var: Var, leaf: Node) {
        self.held.insert(var, (leaf, self.innermost_scope()));
    }
}

fn is_value(leaf: &Node) -> bool {
    matches!(leaf.0, Kind::Const(_) | Kind::Value(_))
}

pub(super) fn is_cell(leaf: &Node) -> bool {
    matches!(leaf.0, Kind::Cell(_))
}
