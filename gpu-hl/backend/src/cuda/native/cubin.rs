//! What a cubin's symbols tell. The driver is given no length with a cubin, so one that is cut off
//! stops here.

use elf::ElfBytes;
use elf::abi::{EM_CUDA, SHT_NOBITS, STT_FUNC, STT_OBJECT};
use elf::endian::LittleEndian;

use crate::native::{Binary, KernelInfo};
use crate::{Backend, Error, Result};

/// The bit of a function's `st_other` that marks a kernel.
const ENTRY: u8 = 0x10;

/// The type that variables have in relocatable cubins.
const STT_CUDA_OBJECT: u8 = 13;

#[derive(Debug, Default)]
pub(super) struct Symbols {
    pub kernels: Vec<String>,
    /// Each with whether kernels can write it.
    pub variables: Vec<(String, bool)>,
    /// Such as 90 for `sm_90`.
    arch: u32,
}

/// `name` is for errors.
pub(super) fn symbols(name: &str, cubin: &[u8]) -> Result<Symbols> {
    read(cubin).map_err(|why| Error::invalid(format!("`{name}` is not a whole cubin: {why}")))
}

fn read(cubin: &[u8]) -> Result<Symbols, Box<dyn std::error::Error>> {
    let file = ElfBytes::<LittleEndian>::minimal_parse(cubin)?;
    if file.ehdr.e_machine != EM_CUDA {
        return Err("it is for another machine".into());
    }
    let (sections, names) = file.section_headers_with_strtab()?;
    let (sections, names) = sections.zip(names).ok_or("it has no sections")?;
    for section in sections
        .iter()
        .filter(|section| section.sh_type != SHT_NOBITS)
    {
        // Relocatable cubins give their own types to the sections that take no room in the file.
        let name = names.get(section.sh_name as usize)?;
        if !(name.ends_with(".nv.global")
            || name.contains(".nv.shared")
            || name.contains(".nv.local"))
        {
            file.section_data(&section)?;
        }
    }
    // Version 8 of NVIDIA's ABI moved the architecture up a byte.
    let mut found = Symbols {
        arch: file.ehdr.e_flags >> if file.ehdr.abiversion >= 8 { 8 } else { 0 } & 0xff,
        ..Symbols::default()
    };
    let (table, strings) = file.symbol_table()?.ok_or("it has no symbols")?;
    for symbol in table.iter().filter(|symbol| !symbol.is_undefined()) {
        let name = strings.get(symbol.st_name as usize)?;
        let section = || {
            sections
                .get(symbol.st_shndx.into())
                .and_then(|section| names.get(section.sh_name as usize))
        };
        match symbol.st_symtype() {
            STT_FUNC if symbol.st_other & ENTRY != 0 => found.kernels.push(name.into()),
            STT_OBJECT | STT_CUDA_OBJECT if !is_internal(name) => match section() {
                Ok(".nv.global" | ".nv.global.init") => found.variables.push((name.into(), true)),
                Ok(".nv.constant3") => found.variables.push((name.into(), false)),
                _ => {}
            },
            _ => {}
        }
    }
    found.kernels.sort_unstable();
    Ok(found)
}

/// Whether the compiler made it, as it does for strings and the tables of its maths functions.
fn is_internal(symbol: &str) -> bool {
    ["$", ".", "__cudart", "__nv_", "__unnamed", "__const"]
        .iter()
        .any(|start| symbol.starts_with(start))
}

/// A binary of which only the symbols are known.
pub(super) fn describe(name: &str, cubin: Vec<u8>) -> Result<Binary> {
    let Symbols {
        kernels,
        variables,
        arch,
    } = symbols(name, &cubin)?;
    let all = || {
        kernels
            .iter()
            .chain(variables.iter().map(|(symbol, _)| symbol))
    };
    let aliases: Vec<_> = all()
        .filter_map(|symbol| Some((demangle(symbol)?, symbol.clone())))
        .collect();
    let is_alone = |name: &String| {
        aliases.iter().filter(|(other, _)| other == name).count() == 1
            && all().all(|symbol| symbol != name)
    };
    Ok(Binary {
        name: name.into(),
        backend: Backend::Cuda,
        target: format!("sm_{arch}"),
        identity: String::new(),
        options: String::new(),
        code: cubin,
        ptx: String::new(),
        log: String::new(),
        aliases: aliases
            .iter()
            .filter(|(name, _)| is_alone(name))
            .cloned()
            .collect(),
        kernels: kernels
            .into_iter()
            .map(|symbol| KernelInfo {
                symbol,
                fixed_group: None,
                params: None,
            })
            .collect(),
    })
}

/// The qualified name in a mangled symbol, unless it is a template's or has no name that source
/// could use.
pub(super) fn demangle(symbol: &str) -> Option<String> {
    let rest = symbol.strip_prefix("_Z")?;
    let (nested, mut rest) = rest
        .strip_prefix('N')
        .map_or((false, rest), |rest| (true, rest));
    let mut parts = Vec::new();
    while parts.is_empty() || nested && !rest.starts_with('E') {
        let counted = rest.strip_prefix('L').unwrap_or(rest);
        let (length, after) = counted.split_at(counted.find(|c: char| !c.is_ascii_digit())?);
        let (part, after) = after.split_at_checked(length.parse().ok()?)?;
        parts.push(part);
        rest = after;
    }
    let hidden = parts
        .iter()
        .any(|part| part.starts_with("_GLOBAL__N") || part.starts_with("_INTERNAL"));
    (!hidden && !rest.starts_with('I')).then(|| parts.join("::"))
}
