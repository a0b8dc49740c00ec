//! How a file stores one element: NumPy's `descr`, such as `<f4`.

use std::ffi::c_long;
use std::fmt;
use std::io::Result;

use super::{damaged, unsupported};
use crate::DType;

const CODES: [(&str, DType); 14] = [
    ("b1", DType::Bool),
    ("i1", DType::I8),
    ("u1", DType::U8),
    ("i2", DType::I16),
    ("u2", DType::U16),
    ("i4", DType::I32),
    ("u4", DType::U32),
    ("i8", DType::I64),
    ("u8", DType::U64),
    ("f2", DType::F16),
    ("f4", DType::F32),
    ("f8", DType::F64),
    ("c8", DType::ComplexF32),
    ("c16", DType::ComplexF64),
];

/// As in NumPy, C's `long` and a pointer have the size that they have on the machine that reads the
/// file.
const LONG: [&str; 2] = if size_of::<c_long>() == 8 {
    ["i8", "u8"]
} else {
    ["i4", "u4"]
};
const POINTER: [&str; 2] = if size_of::<usize>() == 8 {
    ["i8", "u8"]
} else {
    ["i4", "u4"]
};

/// The code for one of the other names that `numpy.load` takes for a type. A code stays as it is.
fn code_of(name: &str) -> &str {
    match name {
        "?" | "bool" | "bool_" => "b1",
        "b" | "int8" | "byte" => "i1",
        "B" | "uint8" | "ubyte" => "u1",
        "h" | "int16" | "short" => "i2",
        "H" | "uint16" | "ushort" => "u2",
        "i" | "int32" | "intc" => "i4",
        "I" | "uint32" | "uintc" => "u4",
        "q" | "int64" | "longlong" => "i8",
        "Q" | "uint64" | "ulonglong" => "u8",
        "l" | "long" => LONG[0],
        "L" | "ulong" => LONG[1],
        "n" | "p" | "int" | "int_" | "intp" => POINTER[0],
        "N" | "P" | "uint" | "uintp" => POINTER[1],
        "e" | "float16" | "half" => "f2",
        "f" | "float32" | "single" => "f4",
        "d" | "float64" | "double" | "float" => "f8",
        "F" | "complex64" | "csingle" => "c8",
        "D" | "complex128" | "cdouble" | "complex" => "c16",
        "g" | "float128" | "longdouble" => "f16",
        "G" | "complex256" | "clongdouble" => "c32",
        "c" => "S1",
        code => code,
    }
}

/// The marks of this machine's byte order and of the other.
const NATIVE: char = if cfg!(target_endian = "little") {
    '<'
} else {
    '>'
};
const FOREIGN: char = if cfg!(target_endian = "little") {
    '>'
} else {
    '<'
};

#[derive(Clone, Copy)]
pub(super) struct Element {
    pub dtype: DType,
    code: &'static str,
    swapped: bool,
}

impl Element {
    pub(super) fn native(dtype: DType) -> Result<Self> {
        match CODES.iter().find(|(_, known)| *known == dtype) {
            Some(&(code, _)) => Ok(Self {
                dtype,
                code,
                swapped: false,
            }),
            None => Err(unsupported(format!(
                "the .npy format has no {dtype}; convert it to float32"
            ))),
        }
    }

    pub(super) fn parse(descr: &str) -> Result<Self> {
        if descr.len() > 32 {
            return Err(damaged("its type is unknown"));
        }
        let code = code_of(descr.strip_prefix(['<', '>', '=', '|']).unwrap_or(descr));
        if let Some(&(code, dtype)) = CODES.iter().find(|(known, _)| *known == code) {
            return Ok(Self {
                dtype,
                code,
                swapped: descr.starts_with(FOREIGN),
            });
        }
        let descr = descr.escape_debug();
        let held = match code.as_bytes() {
            b"f12" | b"f16" | b"c24" | b"c32" => "long doubles",
            [b'O', ..] => "Python objects",
            [b'S' | b'U' | b'a', ..] => "strings",
            [b'M', ..] => "datetimes",
            [b'm', ..] => "timedeltas",
            [b'V', ..] => "raw bytes",
            _ => return Err(damaged(format!("its type `{descr}` is unknown"))),
        };
        Err(unsupported(format!(
            "it holds {held} (`{descr}`), which a device cannot compute with"
        )))
    }

    /// Turns whole elements as they are stored into those of `dtype` on this machine.
    pub(super) fn make_native(self, bytes: &mut [u8]) {
        // The parts of a complex number are swapped each by itself.
        match self.dtype.real().size() {
            // NumPy takes any byte but 0 as true.
            1 if self.dtype == DType::Bool => bytes
                .iter_mut()
                .for_each(|byte| *byte = u8::from(*byte != 0)),
            2 if self.swapped => map_words(bytes, |word| u16::from_be_bytes(word).to_le_bytes()),
            4 if self.swapped => map_words(bytes, |word| u32::from_be_bytes(word).to_le_bytes()),
            8 if self.swapped => map_words(bytes, |word| u64::from_be_bytes(word).to_le_bytes()),
            _ => {}
        }
    }
}

fn map_words<const N: usize>(bytes: &mut [u8], map: impl Fn([u8; N]) -> [u8; N]) {
    bytes
        .as_chunks_mut()
        .0
        .iter_mut()
        .for_each(|word| *word = map(*word));
}

/// Shows the `descr`.
impl fmt::Display for Element {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let order = match self.dtype.size() {
            1 => '|',
            _ if self.swapped => FOREIGN,
            _ => NATIVE,
        };
        write!(f, "{order}{}", self.code)
    }
}
