//! Holds a declared signature against what the compiler and the driver know of a kernel.

use std::fmt;

use super::images::is_handle;
use super::signature::{Declared, Role};
use crate::backend::native::{Class, ParamInfo, ParamKind, TypeInfo};
use crate::ir::{ImageUse, Layout};
use crate::runtime::Mode;

/// One of a kernel's parameters, with what the signature says of it.
#[derive(Debug)]
pub(super) struct Paired {
    /// How errors name it.
    pub label: String,
    pub known: ParamInfo,
    /// Absent for the pointer to the launch's dynamic shared memory.
    pub declared: Option<Declared>,
}

/// Pairs the signature with the compiler's `known` parameters and the driver's `sizes`, or tells
/// why it does not fit.
pub(super) fn pair(
    declared: &[Declared],
    known: Option<&[ParamInfo]>,
    sizes: Option<&[usize]>,
) -> Result<Vec<Paired>, String> {
    let unknown = vec![ParamInfo::default(); sizes.map_or(declared.len(), <[_]>::len)];
    let known = known.unwrap_or(&unknown);
    let mut declared: Vec<_> = declared.iter().copied().map(Some).collect();
    let shared: Vec<_> = (0..known.len())
        .filter(|&position| known[position].kind == ParamKind::Shared)
        .collect();
    let names_shared = declared
        .iter()
        .flatten()
        .any(|param| param.role == Role::Shared);
    let implied = if shared.len() == 1 && !names_shared {
        shared.len()
    } else {
        0
    };
    if declared.len() + implied != known.len() {
        let list: Vec<_> = known
            .iter()
            .map(|param| format!("{param} {}", param.name).trim().to_owned())
            .collect();
        let list = if list.iter().all(String::is_empty) {
            String::new()
        } else {
            format!(" ({})", list.join(", "))
        };
        return Err(format!(
            "it has {} parameters{list}, and the signature has {}",
            known.len(),
            declared.len()
        ));
    }
    if implied == 1 {
        declared.insert(shared[0], None);
    }
    let pair = |(position, (known, declared)): (usize, (&ParamInfo, Option<Declared>))| {
        let label = if known.name.is_empty() {
            format!("parameter {}", position + 1)
        } else {
            format!("`{}`", known.name)
        };
        if let Some(declared) = declared {
            let size = sizes.and_then(|sizes| sizes.get(position).copied());
            compare(known, size, declared).map_err(|why| format!("{label} {why}"))?;
        }
        Ok(Paired {
            label,
            known: known.clone(),
            declared,
        })
    };
    known.iter().zip(declared).enumerate().map(pair).collect()
}

fn compare(known: &ParamInfo, size: Option<usize>, declared: Declared) -> Result<(), String> {
    let fits = match (known.kind, declared.role) {
        (ParamKind::Unknown, _) => true,
        (ParamKind::Value, Role::Value | Role::Length | Role::Image(..)) => {
            is_value(known.ty, declared.layout)
        }
        (ParamKind::Global | ParamKind::Constant, Role::Buffer(_))
        | (ParamKind::Shared, Role::Shared) => is_element(known.ty, declared.layout),
        (_, role) => is_handle(known, role),
    };
    if !fits {
        return Err(format!("is {known}, and is declared as {declared}"));
    }
    if known.kind == ParamKind::Global
        && !known.is_const
        && declared.role == Role::Buffer(Mode::Read)
    {
        return Err(format!(
            "is {known}, so may be written; make it `const`, or declare it with `&mut`"
        ));
    }
    if known.kind == ParamKind::Handle
        && !known.is_const
        && matches!(
            declared.role,
            Role::Image(_, ImageUse::Load | ImageUse::Sample)
        )
    {
        return Err(format!(
            "is {known}, and may be written; make it `read_only`, or declare it with `&mut`"
        ));
    }
    let bytes = if matches!(declared.role, Role::Value | Role::Length) {
        declared.layout.size()
    } else {
        size_of::<usize>()
    };
    match size {
        Some(size) if size != bytes => Err(format!(
            "has {size} bytes, and is declared as {declared}, which has {bytes}"
        )),
        _ => Ok(()),
    }
}

fn is_value(ty: TypeInfo, layout: Layout) -> bool {
    has_numbers_of(ty, layout) && (ty.bytes == 0 || ty.bytes as usize == layout.size())
}

/// A pointer to numbers or vectors takes any grouping of the same numbers, as `float4*` takes a
/// buffer of `f32`.
fn is_element(ty: TypeInfo, layout: Layout) -> bool {
    if ty.class == Class::Other {
        is_value(ty, layout)
    } else {
        has_numbers_of(ty, layout)
    }
}

fn has_numbers_of(ty: TypeInfo, layout: Layout) -> bool {
    let scalar = layout.scalar();
    let same_class = match ty.class {
        Class::Other => return true,
        Class::Float => scalar.is_float(),
        Class::Integer => !scalar.is_float(),
        Class::Signed | Class::Unsigned => {
            !scalar.is_float() && scalar.is_signed() == (ty.class == Class::Signed)
        }
    };
    same_class && ty.scalar_bytes as usize == scalar.size()
}

impl fmt::Display for Declared {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let name = self.type_name;
        match self.role {
            Role::Value | Role::Length | Role::Image(..) => write!(f, "`{name}`"),
            Role::Sampler => write!(f, "the sampler of `{name}`"),
            Role::Buffer(Mode::Read) => write!(f, "`&[{name}]`"),
            Role::Buffer(_) => write!(f, "`&mut [{name}]`"),
            Role::Shared => write!(f, "`Shared<{name}>`"),
        }
    }
}
