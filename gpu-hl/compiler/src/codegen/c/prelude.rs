//! What goes before a kernel's function: the pragmas, types and helper functions that it uses, and
//! no others.

use rustc_hash::FxHashSet;

use super::code::{Code, type_name};
use super::{Dialect, Printer};
use crate::ir::{ImageUse, KernelData, Scalar, Stmt};

/// The short names of integers, with their CUDA and OpenCL types.
const INTEGERS: [(&str, &str, &str); 7] = [
    ("i8", "signed char", "char"),
    ("u8", "unsigned char", "uchar"),
    ("i16", "short", "short"),
    ("u16", "unsigned short", "ushort"),
    ("u32", "unsigned int", "uint"),
    ("i64", "long long", "long"),
    ("u64", "unsigned long long", "ulong"),
];

/// OpenCL's atomics on 64 bits.
const WIDE_ATOMICS: [&str; 9] = [
    "atom_add",
    "atom_sub",
    "atom_min",
    "atom_max",
    "atom_and",
    "atom_or",
    "atom_xor",
    "atom_xchg",
    "atom_cmpxchg",
];

#[derive(Default)]
pub(crate) struct Prelude {
    defined: FxHashSet<String>,
    types: String,
    functions: String,
}

impl Prelude {
    pub(crate) fn add_type(&mut self, name: &str, definition: &str) {
        if self.defined.insert(name.into()) {
            self.types += definition;
            self.types.push('\n');
        }
    }

    /// Whether any helper function has a loop.
    pub(crate) fn has_loop(&self) -> bool {
        self.functions.contains("for (")
    }

    /// The whole text of a program whose kernel is `function`.
    pub(super) fn before(self, function: &str, dialect: Dialect, kernel: &KernelData) -> String {
        let code = format!("{}\n{}{function}", self.types, self.functions);
        // No name of the user's can be one of the words that are looked for. Comments and strings
        // have their own lines.
        let lines = code
            .lines()
            .filter(|line| !line.trim_start().starts_with(['/', '"']));
        let words: FxHashSet<_> = lines
            .flat_map(|line| line.split(|c: char| !c.is_ascii_alphanumeric() && c != '_'))
            .collect();
        let mut text = String::new();
        if dialect != Dialect::Cuda {
            text += &format!(
                "#pragma OPENCL FP_CONTRACT {}\n",
                if kernel.fast_math { "ON" } else { "OFF" }
            );
            let mut results = kernel.statements().flat_map(Stmt::results);
            let doubles = words.contains("double")
                || results.any(|&value| kernel.scalar(value) == Scalar::F64);
            if doubles {
                text += "#pragma OPENCL EXTENSION cl_khr_fp64 : enable\n";
            }
            if kernel
                .images
                .iter()
                .any(|(_, image)| image.usage == ImageUse::Store && image.ty.axes == 3)
            {
                text += "#pragma OPENCL EXTENSION cl_khr_3d_image_writes : enable\n";
            }
            if WIDE_ATOMICS.iter().any(|name| words.contains(name)) {
                text += "#pragma OPENCL EXTENSION cl_khr_int64_base_atomics : enable\n";
                text += "#pragma OPENCL EXTENSION cl_khr_int64_extended_atomics : enable\n";
            }
        }
        for (name, cuda, opencl) in INTEGERS
            .into_iter()
            .filter(|(name, ..)| words.contains(name))
        {
            text += &format!("typedef {} {name};\n", dialect.pick(cuda, opencl));
        }
        text + &code
    }
}

impl Printer<'_> {
    /// Calls the helper function `hl_<stem>_<scalar>`, which is defined on its first use.
    ///
    /// In `definition`, `$NAME` stands for that name, `$T` for the scalar's type and `$U` for its
    /// unsigned twin.
    pub(crate) fn helper(
        &mut self,
        stem: &str,
        scalar: Scalar,
        definition: &str,
        args: impl IntoIterator<Item = Code>,
    ) -> Code {
        let name = self.define_helper(stem, scalar, definition);
        Code::call(&name, args)
    }

    /// Adds a helper unless it is there, and gives its name.
    fn define_helper(&mut self, stem: &str, scalar: Scalar, definition: &str) -> String {
        let name = format!("hl_{stem}_{scalar}");
        if self.prelude.defined.insert(name.clone()) {
            let text = definition.replace("$NAME", &name);
            let text = text
                .replace("$T", type_name(scalar))
                .replace("$U", type_name(scalar.unsigned()));
            let qualifiers = self
                .dialect
                .pick("static __device__ __forceinline__", "static inline");
            self.prelude.functions += &format!("{qualifiers} {text}\n\n");
        }
        name
    }
}

/// A function's definition, from its heading and its statements.
pub(crate) fn function(heading: &str, statements: &[&str]) -> String {
    let body: String = statements
        .iter()
        .flat_map(|statement| ["    ", statement, "\n"])
        .collect();
    format!("{heading} {{\n{body}}}")
}
