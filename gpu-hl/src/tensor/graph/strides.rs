//! A tensor as memory with strides, for code that can read a view in place.

use super::node::{Operation, Storage};
use super::{IndexMap, Untyped};
use crate::Result;
use crate::backend::Strided;
use crate::generator::layout::row_major_strides;

impl Untyped {
    /// Memory that holds all its elements, and where they lie in that. A slice, transpose or
    /// broadcast of a stored tensor is not copied. Any other tensor is stored.
    pub(in crate::tensor) fn in_place(&self) -> Result<(Storage, Strided)> {
        if let Some(view) = self.view_of_stored()? {
            return Ok(view);
        }
        let layout = strided(&IndexMap::identity(self.shape()), self.shape());
        Ok((self.storage()?.clone(), layout))
    }

    fn view_of_stored(&self) -> Result<Option<(Storage, Strided)>> {
        let graph = self.graph();
        let mut contents = graph.lock()?;
        let node = &contents.nodes[self.0.node];
        let (Some(Operation::View(map)), &[source]) = (node.operation(), node.inputs()) else {
            return Ok(None);
        };
        let layout = strided(map, &contents.nodes[source].shape);
        if !contents.sources_to_compute(&[source]).is_empty() {
            return Ok(None);
        }
        // This starts no kernel, but a source that is a part of another gets its memory.
        contents.evaluate(graph, &[source])?;
        let storage = contents.nodes[source].storage().cloned();
        Ok(storage.map(|storage| (storage, layout)))
    }
}

/// Where the elements of a view lie in a source of this shape.
fn strided(map: &IndexMap, source: &[usize]) -> Strided {
    let source_strides = row_major_strides(source);
    let starts = map.starts.iter().zip(&source_strides);
    let strides = map.moves.iter().map(|along| match along.step {
        0 => 0,
        step => (step * source_strides[along.axis]) as isize,
    });
    Strided {
        origin: starts.map(|(start, stride)| start * stride).sum::<i64>() as usize,
        strides: strides.collect(),
    }
}
