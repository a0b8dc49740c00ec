//! A compiled native program, and what its compiler told of it.

use std::fmt;

use crate::Backend;

/// A compiled native program, which belongs to no device. It can be saved, and loaded later without
/// a compiler.
#[derive(Clone, PartialEq, Eq)]
pub struct Binary {
    pub(crate) name: String,
    pub(crate) backend: Backend,
    pub(crate) target: String,
    /// What a device must match, where its driver cannot be trusted to tell.
    pub(crate) identity: String,
    /// What the driver is told as it loads the code.
    pub(crate) options: String,
    pub(crate) code: Vec<u8>,
    /// Empty if there is none.
    pub(crate) ptx: String,
    pub(crate) log: String,
    pub(crate) kernels: Vec<KernelInfo>,
    /// The names that the source has for kernels and variables, each with the symbol that differs
    /// from it.
    pub(crate) aliases: Vec<(String, String)>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
#[allow(missing_docs, reason = "internal")]
pub struct KernelInfo {
    pub symbol: String,
    pub fixed_group: Option<[u32; 3]>,
    /// Absent if not even their number is known.
    pub params: Option<Vec<ParamInfo>>,
}

/// As much as is known of a parameter.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[allow(missing_docs, reason = "internal")]
pub struct ParamInfo {
    pub name: String,
    /// Its type in the source's words.
    pub spelling: String,
    pub kind: ParamKind,
    /// Whether what it points at is `const`, or it is an image that is only read.
    pub is_const: bool,
    /// For a pointer, what it points at.
    pub ty: TypeInfo,
}

/// The numbers are part of the saved format.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[allow(missing_docs, reason = "internal")]
pub enum ParamKind {
    #[default]
    Unknown = 0,
    Value = 1,
    Global = 2,
    Constant = 3,
    Shared = 4,
    /// An object of the driver's, such as an image or a sampler.
    Handle = 5,
}

/// A size of 0 is unknown.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[allow(missing_docs, reason = "internal")]
pub struct TypeInfo {
    pub class: Class,
    /// The size of each number in it, unless its class is `Other`.
    pub scalar_bytes: u32,
    pub bytes: u32,
    pub align: u32,
}

/// What sort of numbers a scalar or a vector holds. The numbers are part of the saved format.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[allow(missing_docs, reason = "internal")]
pub enum Class {
    #[default]
    Other = 0,
    Signed = 1,
    Unsigned = 2,
    Float = 3,
    /// Of no stated sign, as C++'s `char` and `bool`.
    Integer = 4,
}

/// Shows its type, in the source's words if they are known.
impl fmt::Display for ParamInfo {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let TypeInfo {
            class,
            scalar_bytes,
            bytes,
            ..
        } = self.ty;
        let qualifier = match self.kind {
            ParamKind::Unknown => return Ok(()),
            ParamKind::Constant => "constant ",
            ParamKind::Shared => "local ",
            ParamKind::Global if self.is_const => "const ",
            _ => "",
        };
        if !self.spelling.is_empty() {
            write!(f, "`{qualifier}{}`", self.spelling)?;
            return if class == Class::Other && bytes > 0 {
                write!(f, " of {bytes} bytes")
            } else {
                Ok(())
            };
        }
        if self.kind != ParamKind::Value {
            write!(f, "a pointer to {qualifier}")?;
        }
        let letter = match class {
            Class::Other if bytes == 0 => return f.write_str("void"),
            Class::Other => return write!(f, "data of {bytes} bytes"),
            Class::Float => 'f',
            Class::Signed => 'i',
            Class::Unsigned | Class::Integer => 'u',
        };
        match bytes / scalar_bytes.max(1) {
            1 => write!(f, "{letter}{}", scalar_bytes * 8),
            width => write!(f, "[{letter}{}; {width}]", scalar_bytes * 8),
        }
    }
}

impl ParamKind {
    pub(crate) fn from_number(number: u32) -> Option<Self> {
        let all = [
            Self::Unknown,
            Self::Value,
            Self::Global,
            Self::Constant,
            Self::Shared,
            Self::Handle,
        ];
        all.into_iter().find(|&kind| kind as u32 == number)
    }
}

impl Class {
    pub(crate) fn from_number(number: u32) -> Option<Self> {
        let all = [
            Self::Other,
            Self::Signed,
            Self::Unsigned,
            Self::Float,
            Self::Integer,
        ];
        all.into_iter().find(|&class| class as u32 == number)
    }
}

impl Binary {
    /// That of a program which another library loaded: it has no code.
    #[doc(hidden)]
    pub fn foreign(backend: Backend, kernels: Vec<KernelInfo>) -> Self {
        let [identity, options, ptx, log] = Default::default();
        let name = "a foreign module".into();
        let target = "another library".into();
        Self {
            name,
            backend,
            target,
            identity,
            options,
            code: Vec::new(),
            ptx,
            log,
            kernels,
            aliases: Vec::new(),
        }
    }

    /// The name of the code that it was built from.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// The back end that it is for.
    pub fn backend(&self) -> Backend {
        self.backend
    }

    /// What it was compiled for, such as `sm_90`, or an OpenCL device and its driver.
    pub fn target(&self) -> &str {
        &self.target
    }

    /// The driver's own bytes: a cubin, an OpenCL program binary, or a CAL image.
    pub fn code(&self) -> &[u8] {
        &self.code
    }

    /// The PTX, if it was built from CUDA C++ or from PTX.
    pub fn ptx(&self) -> Option<&str> {
        Some(self.ptx.as_str()).filter(|ptx| !ptx.is_empty())
    }

    /// What the compiler said, such as warnings.
    pub fn log(&self) -> &str {
        &self.log
    }

    /// The names of its kernels.
    pub fn kernels(&self) -> impl Iterator<Item = &str> {
        self.kernels
            .iter()
            .map(|kernel| self.name_of(&kernel.symbol))
    }

    /// What is known of the kernel that the source calls `name`.
    #[doc(hidden)]
    pub fn kernel_info(&self, name: &str) -> Option<&KernelInfo> {
        let symbol = self.symbol_of(name);
        self.kernels.iter().find(|kernel| kernel.symbol == symbol)
    }

    /// The source's name for a symbol.
    #[doc(hidden)]
    pub fn name_of<'a>(&'a self, symbol: &'a str) -> &'a str {
        self.aliases
            .iter()
            .find(|(_, known)| known == symbol)
            .map_or(symbol, |(name, _)| name)
    }

    /// The symbol for a name, however it is spaced.
    #[doc(hidden)]
    pub fn symbol_of<'a>(&'a self, name: &'a str) -> &'a str {
        let bare = |name: &str| name.split_whitespace().collect::<String>();
        self.aliases
            .iter()
            .find(|(known, _)| bare(known) == bare(name))
            .map_or(name, |(_, symbol)| symbol)
    }
}

impl fmt::Debug for Binary {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(
            f,
            "Binary(`{}` for {}, {} bytes)",
            self.name,
            self.target,
            self.code.len()
        )
    }
}
