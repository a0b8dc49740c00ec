//! The builder's constant arrays, and its less usual shared ones.

use std::sync::Arc;

use super::Builder;
use crate::ir::{Array, Constant, Layout, Space, Table};

impl Builder {
    /// Adds a read-only array that holds `scalars`, which make a whole number of elements. It can
    /// be used anywhere after this call. A kernel may have
    /// [`MAX_CONSTANT_BYTES`](crate::ir::MAX_CONSTANT_BYTES) of them; adding the same one again
    /// takes no more.
    pub fn constant_array(
        &mut self,
        name: &str,
        element: impl Into<Layout>,
        scalars: &[Constant],
    ) -> Array {
        let layout = element.into();
        let key = (name.into(), layout, scalars.into());
        if let Some(&array) = self.tables.get(&key) {
            return array;
        }
        let width = layout.width.max(1) as usize;
        if !scalars.len().is_multiple_of(width)
            || scalars
                .iter()
                .any(|constant| constant.scalar() != layout.scalar)
        {
            self.complain(format!(
                "the constants of `{name}` do not make elements of {layout}"
            ));
        }
        let len = u32::try_from(scalars.len() / width).unwrap_or(u32::MAX);
        let integers = || scalars.iter().filter_map(|constant| constant.to_int());
        let table = Table {
            scalars: scalars.into(),
            bounds: integers().min().zip(integers().max()),
        };
        let array = self.add_array(name, layout, Space::Constant { len });
        self.kernel.arrays[array].table = Some(Arc::new(table));
        self.tables.insert(key, array);
        array
    }

    /// The bytes of the fixed shared array `of`, seen as all the whole elements of another type
    /// that they hold. Devices are little-endian.
    pub fn shared_view(&mut self, name: &str, of: Array, element: impl Into<Layout>) -> Array {
        let layout = element.into();
        let Some(info) = self
            .kernel
            .arrays
            .get(of)
            .filter(|info| matches!(info.space, Space::Shared { .. }))
        else {
            self.complain(format!(
                "`{name}` can only be a view of a shared array of a fixed size"
            ));
            return self.shared(name, layout, 1);
        };
        let owner = info.view_of.unwrap_or(of);
        let len = info.fixed_bytes() / layout.size().max(1) as u64;
        let view = self.shared(name, layout, len.try_into().unwrap_or(u32::MAX));
        self.kernel.arrays[view].view_of = Some(owner);
        view
    }

    /// Adds the shared array that has as many elements as fit in a launch's
    /// [`shared_bytes`](../struct.LaunchConfig.html#method.shared_bytes), perhaps none. It starts
    /// as zeros. A kernel has at most one.
    pub fn shared_dynamic(&mut self, name: &str, element: impl Into<Layout>) -> Array {
        if self.kernel.dynamic_array().is_some() {
            self.complain(format!(
                "`{name}` is a second shared array that is sized at launch; a kernel can have one"
            ));
        }
        self.add_array(name, element.into(), Space::Dynamic)
    }

    /// Lets a shared array, with all of its views, start as whatever its memory last held. The host
    /// device fills it with junk.
    ///
    /// # Safety
    /// In every launch, no byte of it is read before the same group has written it.
    pub unsafe fn skip_clearing(&mut self, array: Array) {
        match self
            .kernel
            .arrays
            .get(array)
            .filter(|info| info.space.is_shared())
        {
            Some(info) => {
                let owner = info.view_of.unwrap_or(array);
                self.kernel.arrays[owner].skips_clearing = true;
            }
            None => self.complain("only the clearing of a shared array can be skipped"),
        }
    }
}
