//! The builder's arrays and accesses.

use super::Builder;
use crate::ir::stmt::Values;
use crate::ir::{
    Access, Array, ArrayInfo, AtomicOp, Expr, Extent, Layout, Ordering, Param, Scalar, SiteInfo,
    SiteKind, Space, Stmt, Value,
};

impl Builder {
    /// Adds a buffer parameter that is only read.
    pub fn buffer(&mut self, name: &str, element: impl Into<Layout>) -> Array {
        self.add_array(
            name,
            element.into(),
            Space::Buffer {
                writable: false,
                same_length: None,
            },
        )
    }

    /// Adds a buffer parameter that may be written.
    pub fn buffer_mut(&mut self, name: &str, element: impl Into<Layout>) -> Array {
        self.add_array(
            name,
            element.into(),
            Space::Buffer {
                writable: true,
                same_length: None,
            },
        )
    }

    /// Makes a launch refuse `buffer` unless it is as long as `earlier`, so that one comparison
    /// serves both.
    pub fn same_length(&mut self, buffer: Array, earlier: Array) {
        let root = self.length_owner(earlier);
        match self
            .kernel
            .arrays
            .get_mut(buffer)
            .map(|info| &mut info.space)
        {
            Some(Space::Buffer { same_length, .. }) => *same_length = Some(root),
            _ => self.complain("only a buffer can be given another's length"),
        }
    }

    /// Adds an array that the lanes of a group share. It starts as zeros.
    pub fn shared(&mut self, name: &str, element: impl Into<Layout>, len: u32) -> Array {
        self.add_array(name, element.into(), Space::Shared { len })
    }

    /// Declares an array of the lane's own, which starts as zeros and lives until the current block
    /// ends.
    pub fn private(&mut self, name: &str, element: impl Into<Layout>, len: u32) -> Array {
        let array = self.add_array(name, element.into(), Space::Private { len });
        self.push(Stmt::DeclareArray(array));
        array
    }

    /// The number of elements, as `U64`.
    pub fn length(&mut self, array: Array) -> Value {
        match self.kernel.arrays.get(array).and_then(ArrayInfo::fixed_len) {
            Some(len) => self.constant(u64::from(len)),
            None => self.define(Scalar::U64, Expr::Length(array)),
        }
    }

    /// The scalar at `index`, which is any integer. Out of range, it gives zero and is reported.
    pub fn load(&mut self, array: Array, index: Value) -> Value {
        self.load_many(Access::new(array, index, 1), 1)[0]
    }

    /// Sets the scalar at `index`. Out of range, it is skipped and reported.
    pub fn store(&mut self, array: Array, index: Value, value: Value) {
        self.store_many(Access::new(array, index, 1), &[value]);
    }

    /// Reads `count` adjacent scalars.
    pub fn load_many(&mut self, access: Access, count: u32) -> Vec<Value> {
        let scalar = self.accessed_scalar(access);
        let results: Values = (0..count).map(|_| self.fresh(scalar)).collect();
        self.push(Stmt::Load(results.clone(), access));
        results.into_vec()
    }

    /// Writes adjacent scalars.
    pub fn store_many(&mut self, access: Access, values: &[Value]) {
        self.push(Stmt::Store(access, values.into()));
    }

    /// Applies `op` to the scalar at `index` of a writable buffer or a shared array, and gives its
    /// old value.
    pub fn atomic(
        &mut self,
        op: AtomicOp,
        array: Array,
        index: Value,
        operands: &[Value],
        ordering: Ordering,
    ) -> Value {
        self.atomic_at(op, Access::new(array, index, 1), operands, ordering)
    }

    /// As [`atomic`](Self::atomic), on the scalar where `access` starts.
    pub fn atomic_at(
        &mut self,
        op: AtomicOp,
        access: Access,
        operands: &[Value],
        ordering: Ordering,
    ) -> Value {
        let result = self.fresh(self.accessed_scalar(access));
        self.push(Stmt::Atomic {
            result,
            op,
            access,
            operands: operands.into(),
            ordering,
        });
        result
    }

    /// Whether the `I64` `index` is in range of an array that exists only in the user's mind, such
    /// as a broadcast input. If not, it is reported under `name`. `length` is a parameter or a
    /// constant, and counts elements of `width` steps of the index.
    #[doc(hidden)]
    pub fn check_index(&mut self, name: &str, index: Value, length: Value, width: u32) -> Value {
        let extent = match self.definition(length) {
            Some(&Expr::Param(param)) => Extent::Param(param),
            Some(Expr::Const(constant)) => Extent::Fixed(constant.bits()),
            _ => {
                self.complain("an index can only be checked against a parameter or a constant");
                return self.constant(false);
            }
        };
        let kind = SiteKind::Index {
            array: name.into(),
            length: extent,
            signed: true,
            stride: 1,
            width,
        };
        let site = self.kernel.sites.push(SiteInfo { kind, line: None });
        let [unsigned, length] = [index, length].map(|value| self.cast(value, Scalar::U64));
        let width = self.constant(u64::from(width));
        let limit = self.mul(length, width);
        let ok = self.lt(unsigned, limit);
        self.push(Stmt::Check { ok, site, index });
        ok
    }

    pub(super) fn add_array(&mut self, name: &str, layout: Layout, space: Space) -> Array {
        let align = layout.scalar.size() as u32;
        let name = name.into();
        let view_of = None;
        let table = None;
        let array = self.kernel.arrays.push(ArrayInfo {
            name,
            layout,
            space,
            align,
            view_of,
            skips_clearing: false,
            table,
        });
        if let Space::Buffer { .. } = space {
            self.kernel.params.push(Param::Buffer(array));
        }
        array
    }

    fn accessed_scalar(&self, access: Access) -> Scalar {
        self.kernel
            .arrays
            .get(access.array)
            .map_or(Scalar::Bool, |info| access.scalar_in(info))
    }

    fn length_owner(&self, array: Array) -> Array {
        match self.kernel.arrays.get(array).map(|info| info.space) {
            Some(Space::Buffer {
                same_length: Some(owner),
                ..
            }) => owner,
            _ => array,
        }
    }
}
