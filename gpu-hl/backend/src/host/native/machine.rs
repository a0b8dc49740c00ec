//! This processor as Cranelift sees it, and the memory that holds code for it.

use std::io;
use std::sync::LazyLock;

use cranelift_codegen::control::ControlPlane;
use cranelift_codegen::ir::{AbiParam, Function, Signature, types};
use cranelift_codegen::isa::OwnedTargetIsa;
use cranelift_codegen::settings::{self, Configurable};
use cranelift_codegen::{CodegenError, Context};
use memmap2::{Mmap, MmapMut};

use super::frame::Entry;

/// The most stack that a kernel and its subroutines may take. Rust's threads have 2 MiB.
const MAX_STACK_BYTES: u32 = 256 << 10;

pub(super) struct Machine {
    isa: OwnedTargetIsa,
    /// Whether it has an instruction for a fused multiply-add.
    pub has_fma: bool,
}

impl Machine {
    /// This processor, or the reason why no code can be made for it.
    pub(super) fn get() -> Result<&'static Self, &'static str> {
        static MACHINE: LazyLock<Result<Machine, &str>> = LazyLock::new(Machine::probe);
        MACHINE.as_ref().map_err(|reason| *reason)
    }

    fn probe() -> Result<Self, &'static str> {
        let mut flags = settings::builder();
        for (name, value) in [
            ("opt_level", "speed"),
            ("enable_verifier", if cfg!(test) { "true" } else { "false" }),
            ("unwind_info", "false"),
            ("enable_probestack", "true"),
            ("probestack_strategy", "inline"),
        ] {
            flags.set(name, value).expect("Cranelift has this setting");
        }
        let isa = cranelift_native::builder()?
            .finish(settings::Flags::new(flags))
            .map_err(|_| "Cranelift does not support this processor")?;

        // Only x86-64 has these flags. On 64-bit Arm the instructions are always there.
        let lacks = |name: &str| {
            let flags = isa.isa_flags();
            let flag = flags.iter().find(|flag| flag.name == name);
            flag.is_some_and(|flag| flag.as_bool() == Some(false))
        };
        if lacks("has_sse42") {
            return Err("the processor lacks SSE 4.2");
        }
        let has_fma = !lacks("has_fma") && !lacks("has_avx");

        install(&[0]).map_err(|_| "memory cannot be made executable")?;
        Ok(Self { isa, has_fma })
    }

    /// That of a C function with these parameters and a 32-bit result.
    pub(super) fn signature(&self, params: [types::Type; 3]) -> Signature {
        let mut signature = Signature::new(self.isa.default_call_conv());
        signature.params.extend(params.map(AbiParam::new));
        signature.returns.push(AbiParam::new(types::I32));
        signature
    }

    /// That of an [`Entry`].
    pub(super) fn entry_signature(&self) -> Signature {
        self.signature([types::I64, types::I64, types::I32])
    }
}

/// Compiled functions, which are freed with it.
#[derive(Default)]
pub(super) struct Executable {
    functions: Vec<Mmap>,
    /// The stack that they take, should each call the next.
    stack_bytes: u32,
}

impl Executable {
    /// Compiles a function with an [`Entry`]'s signature. Returns nothing if it is too large, or if
    /// the system refuses the memory.
    pub(super) fn add(&mut self, machine: &Machine, function: Function) -> Option<Entry> {
        let mut context = Context::for_function(function);
        let compiled = context.compile(&*machine.isa, &mut ControlPlane::default());
        let compiled = match compiled.map_err(|error| error.inner) {
            Ok(compiled) => compiled,
            Err(CodegenError::CodeTooLarge | CodegenError::ImplLimitExceeded) => return None,
            Err(error) => panic!("Cranelift refused a kernel: {error:?}"),
        };
        // The code calls only addresses that it holds, so there is nothing to link.
        assert!(
            compiled.buffer.relocs().is_empty(),
            "a kernel calls Cranelift's library"
        );
        self.stack_bytes += compiled.frame_size;
        if self.stack_bytes > MAX_STACK_BYTES {
            return None;
        }
        let code = install(compiled.code_buffer()).ok()?;
        // SAFETY: the code is executable, starts with its entry, and has this signature.
        let entry = unsafe { std::mem::transmute::<*const u8, Entry>(code.as_ptr()) };
        self.functions.push(code);
        Some(entry)
    }
}

/// Copies `code` to pages of its own, which can then be run and no longer written.
fn install(code: &[u8]) -> io::Result<Mmap> {
    let mut pages = MmapMut::map_anon(code.len())?;
    pages.copy_from_slice(code);
    let pages = pages.make_exec()?;
    // Arm's cache of instructions does not follow writes by itself.
    let range = pages.as_ptr_range();
    // SAFETY: the range is mapped and readable.
    match unsafe { clear_cache::clear_cache(range.start, range.end) } {
        true => Ok(pages),
        false => Err(io::Error::last_os_error()),
    }
}
