//! Structs, CUDA's vector types among them.
//!
//! A struct is held as its parts: the real numbers in it, in order, with a complex member counting
//! as two. No address of one can be cast, so C's layout matters only to `sizeof`.

use std::collections::HashMap;

use super::ast::{Tree, short_name};
use super::diagnostic::{Result, fail};
use super::limits::{MAX_RECORD_DEPTH, MAX_RECORD_PARTS};
use super::source::Span;
use super::types::{Declared, Scalar, Type};

#[derive(Debug)]
pub(super) struct Record {
    pub name: String,
    pub members: Vec<Member>,
    positions: HashMap<String, usize>,
    pub parts: Vec<Scalar>,
    /// Where the last member ends, in bytes.
    end: u64,
    alignment: u64,
    /// How many members and subscripts lead to its innermost number.
    depth: usize,
}

#[derive(Debug)]
pub(super) struct Member {
    pub name: String,
    pub ty: Declared,
    /// Empty unless it is an array.
    pub dimensions: Vec<u32>,
    /// Its first part in the struct.
    pub first: u32,
}

/// The number of elements in an array of these extents.
pub(super) fn length(dimensions: &[u32]) -> u64 {
    dimensions
        .iter()
        .fold(1, |length, &extent| length.saturating_mul(extent.into()))
}

impl Record {
    pub(super) fn new(name: &str) -> Self {
        Self {
            name: short_name(name),
            members: Vec::new(),
            positions: HashMap::new(),
            parts: Vec::new(),
            end: 0,
            alignment: 1,
            depth: 0,
        }
    }

    /// CUDA's vector of `count` of `scalar`.
    pub(super) fn vector(tree: &Tree, name: &str, scalar: Scalar, count: usize) -> Result<Self> {
        let mut vector = Self::new(name);
        for member in &["x", "y", "z", "w"][..count] {
            vector.add(
                tree,
                member,
                Span::default(),
                Declared::Scalar(scalar),
                Vec::new(),
            )?;
        }
        Ok(match count {
            3 => vector,
            _ => Self {
                alignment: vector.end.min(16),
                ..vector
            },
        })
    }

    /// Adds a member after the others.
    pub(super) fn add(
        &mut self,
        tree: &Tree,
        name: &str,
        span: Span,
        ty: Declared,
        dimensions: Vec<u32>,
    ) -> Result<()> {
        let (parts, size, alignment, depth) = match ty {
            Declared::Scalar(scalar) => (
                tree.parts(Type::Scalar(scalar)),
                scalar.size(),
                scalar.real().size(),
                0,
            ),
            Declared::Record(id) => (
                tree[id].parts.clone(),
                tree[id].size(),
                tree[id].alignment,
                tree[id].depth,
            ),
            Declared::Like(_) => {
                return fail(span, "a member's type cannot depend on the element types");
            }
        };
        let length = length(&dimensions);
        if length.saturating_mul(parts.len() as u64) > (MAX_RECORD_PARTS - self.parts.len()) as u64
        {
            return fail(
                span,
                format!("a struct holds at most {MAX_RECORD_PARTS} numbers"),
            );
        }
        self.depth = self.depth.max(1 + dimensions.len() + depth);
        if self.depth > MAX_RECORD_DEPTH {
            return fail(
                span,
                format!("structs and their arrays nest at most {MAX_RECORD_DEPTH} levels deep"),
            );
        }
        if self
            .positions
            .insert(name.into(), self.members.len())
            .is_some()
        {
            return fail(span, format!("the struct has a member `{name}` already"));
        }

        self.members.push(Member {
            name: short_name(name),
            ty,
            dimensions,
            first: self.parts.len() as u32,
        });
        self.parts.extend(parts.repeat(length as usize));
        self.end = self.end.next_multiple_of(alignment) + size * length;
        self.alignment = self.alignment.max(alignment);
        Ok(())
    }

    pub(super) fn position(&self, member: &str) -> Option<usize> {
        self.positions.get(member).copied()
    }

    /// What `sizeof` gives.
    pub(super) fn size(&self) -> u64 {
        self.end.next_multiple_of(self.alignment)
    }
}

impl Tree {
    /// The types of the real numbers that make a value of `ty`.
    pub(super) fn parts(&self, ty: Type) -> Vec<Scalar> {
        match ty {
            Type::Scalar(scalar) => vec![scalar.real(); scalar.parts() as usize],
            Type::Record(record) => self[record].parts.clone(),
            Type::Generic | Type::Void | Type::Array | Type::Address => Vec::new(),
        }
    }

    /// How many parts a value of `ty` has at most.
    pub(super) fn width(&self, ty: Declared) -> u32 {
        match ty {
            Declared::Scalar(scalar) => scalar.parts(),
            Declared::Record(record) => self[record].parts.len() as u32,
            Declared::Like(_) => Scalar::C64.parts(),
        }
    }

    /// How many operations more than a number's it takes to copy a value of `ty`.
    pub(super) fn extra_operations(&self, ty: Type) -> usize {
        match ty {
            Type::Record(record) => self[record].parts.len() - 1,
            _ => 0,
        }
    }

    /// How many bytes an element of a local array of `ty` takes at most.
    pub(super) fn stored_size(&self, ty: Declared) -> u64 {
        match ty {
            Declared::Scalar(scalar) => scalar.size(),
            Declared::Record(record) => self[record].parts.iter().map(|part| part.size()).sum(),
            Declared::Like(_) => Scalar::C64.size(),
        }
    }

    /// What a message calls `ty`.
    pub(super) fn describe(&self, ty: Type) -> String {
        match ty {
            Type::Scalar(scalar) => format!("`{}`", scalar.name()),
            Type::Record(record) => format!("`{}`", self[record].name),
            Type::Generic => "a number".into(),
            Type::Void => "`void`".into(),
            Type::Array => "an array".into(),
            Type::Address => "an address".into(),
        }
    }
}
