//! What a front end needs that learns of a construct's needs only from within it, and makes checks
//! of its own.

use super::{Builder, Open};
use crate::ir::{
    Array, Constant, Expr, Extent, Handle, Label, Layout, Scalar, SiteInfo, SiteKind, Space, Stmt,
    Value, Var, VarInfo,
};

impl Builder {
    /// The number of constructs that are open.
    #[doc(hidden)]
    pub fn depth(&self) -> usize {
        self.open.len()
    }

    /// The number of values that have been made.
    #[doc(hidden)]
    pub fn size(&self) -> usize {
        self.kernel.values.len()
    }

    /// Begins a block around the open construct that is within `depth` others.
    #[doc(hidden)]
    pub fn begin_block_at(&mut self, depth: usize) -> Label {
        let label = self.kernel.labels.push(());
        let before = std::mem::take(&mut self.open[depth].1);
        self.open.insert(depth, (Open::Block(label), before));
        label
    }

    /// Declares a variable that starts as zero, just before the open construct that is within
    /// `depth` others.
    #[doc(hidden)]
    pub fn var_at(&mut self, depth: usize, scalar: Scalar) -> Var {
        let zero = self.fresh(scalar);
        let var = self.kernel.vars.push(VarInfo {
            scalar,
            name: "result".into(),
        });
        let statements = [
            Stmt::Let(zero, Expr::Const(Constant::from_bits(scalar, 0))),
            Stmt::Declare(var, zero),
        ];
        self.open[depth].1.extend(statements);
        var
    }

    /// The array that the next declaration will make.
    #[doc(hidden)]
    pub fn next_array(&self) -> Array {
        Array::new(self.kernel.arrays.len())
    }

    /// As [`private`](Self::private), but declared just before the open construct that is within
    /// `depth` others, if any.
    #[doc(hidden)]
    pub fn private_at(&mut self, depth: usize, name: &str, element: Layout, len: u32) -> Array {
        let array = self.add_array(name, element, Space::Private { len });
        let block = self
            .open
            .get_mut(depth)
            .map_or(&mut self.kernel.body, |(_, before)| before);
        block.push(Stmt::DeclareArray(array));
        array
    }

    /// The type of the scalars of `array`, if that has been made.
    #[doc(hidden)]
    pub fn word_of(&self, array: Array) -> Option<Scalar> {
        Some(self.kernel.arrays.get(array)?.layout.scalar)
    }

    #[doc(hidden)]
    pub fn var_scalar(&self, var: Var) -> Scalar {
        self.kernel
            .vars
            .get(var)
            .map_or(Scalar::Bool, |info| info.scalar)
    }

    /// If no one could tell whether the innermost `if` ran, ends it and keeps its statements.
    #[doc(hidden)]
    pub fn dissolve_harmless_if(&mut self) -> bool {
        let is_harmless = |stmt: &Stmt| match *stmt {
            Stmt::Let(result, Expr::Binary(op, _, y))
                if op.is_division() && self.scalar(result).is_integer() =>
            {
                self.as_constant(y)
                    .is_some_and(|divisor| divisor.bits() != 0)
            }
            Stmt::Let(..) | Stmt::Read(..) | Stmt::Line(_) => true,
            _ => false,
        };
        let harmless = self.kernel.body.iter().all(is_harmless);
        if let Some((_, before)) = self.open.pop_if(|_| harmless) {
            let mut body = std::mem::replace(&mut self.kernel.body, before);
            self.kernel.body.append(&mut body);
        }
        harmless
    }

    #[doc(hidden)]
    pub fn fixed_group_size(&self) -> Option<[u32; 3]> {
        self.kernel.group_size
    }

    #[doc(hidden)]
    pub fn array_name(&mut self, array: Array) -> &mut String {
        &mut self.kernel.arrays[array].name
    }

    /// Whether an access may see the bytes of `array` as `scalar`s.
    #[doc(hidden)]
    pub fn can_see_as(&self, array: Array, scalar: Scalar) -> bool {
        self.kernel.arrays[array].can_be_seen_as(scalar)
    }

    /// Unless `ok`, reports that `array` has no row `index` of `stride` scalars.
    #[doc(hidden)]
    pub fn check_row(&mut self, array: Array, ok: Value, index: Value, stride: u32) {
        let info = &self.kernel.arrays[array];
        let length = match (info.fixed_len(), info.space) {
            (Some(len), _) => Extent::Fixed(len.into()),
            (
                _,
                Space::Buffer {
                    same_length: Some(owner),
                    ..
                },
            ) => Extent::Length(owner),
            _ => Extent::Length(array),
        };
        let signed = self.scalar(index).is_signed();
        let width = info.layout.width;
        let kind = SiteKind::Index {
            array: info.name.as_str().into(),
            length,
            signed,
            stride: stride.max(1),
            width,
        };
        self.check(ok, kind, index);
    }

    /// Unless `ok`, reports that `index` is beyond a part of `array`, or of an array with no name,
    /// that has `len` items.
    #[doc(hidden)]
    pub fn check_part(&mut self, array: Option<Array>, ok: Value, index: Value, len: Option<u64>) {
        let name = array
            .map_or("array".into(), |array| {
                format!("{}[..]", self.kernel.arrays[array].name)
            })
            .into();
        let signed = self.scalar(index).is_signed();
        let kind = match len {
            Some(len) => SiteKind::Index {
                array: name,
                length: Extent::Fixed(len),
                signed,
                stride: 1,
                width: 1,
            },
            None => SiteKind::Slice {
                array: name,
                signed,
            },
        };
        self.check(ok, kind, index);
    }

    /// Unless `ok`, reports that `index` is beyond an axis of `array`.
    #[doc(hidden)]
    pub fn check_axis(&mut self, array: Array, axis: usize, ok: Value, index: Value) {
        let name = format!("{}, axis {axis}", self.kernel.arrays[array].name).into();
        self.check(
            ok,
            SiteKind::Slice {
                array: name,
                signed: self.scalar(index).is_signed(),
            },
            index,
        );
    }

    fn check(&mut self, ok: Value, kind: SiteKind, index: Value) {
        let site = self.kernel.sites.push(SiteInfo { kind, line: None });
        self.push(Stmt::Check { ok, site, index });
    }
}
