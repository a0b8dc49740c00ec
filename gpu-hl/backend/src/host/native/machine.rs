//! This processor as Cranelift sees it, and the memory that holds code for it.

use std::sync::LazyLock;

use cranelift_codegen::ir::{AbiParam, Function, Signature, types};
use cranelift_codegen::isa::OwnedTargetIsa;
use cranelift_codegen::settings::{self, Configurable};
use cranelift_codegen::{CodegenError, Context};
use cranelift_frontend::{FunctionBuilder, FunctionBuilderContext};
use cranelift_jit::{JITBuilder, JITModule};
use cranelift_module::{Module, ModuleError, default_libcall_names};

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
            (
                "enable_verifier",
                if cfg!(test) || std::env::var_os("VERIFY").is_some() {
                    "true"
                } else {
                    "false"
                },
            ),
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

        let machine = Self { isa, has_fma };
        Executable::new(&machine)
            .add(machine.empty_function())
            .ok_or("memory cannot be made executable")?;
        Ok(machine)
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

    fn empty_function(&self) -> Function {
        use cranelift_codegen::ir::InstBuilder;

        let mut function =
            Function::with_name_signature(Default::default(), self.entry_signature());
        let mut context = FunctionBuilderContext::new();
        let mut b = FunctionBuilder::new(&mut function, &mut context);
        let block = b.create_block();
        b.append_block_params_for_function_params(block);
        b.switch_to_block(block);
        let zero = b.ins().iconst(types::I32, 0);
        b.ins().return_(&[zero]);
        function
    }
}

/// Compiled functions, which are freed with it.
pub(super) struct Executable {
    module: Option<JITModule>,
    /// The stack that they take, should each call the next.
    stack_bytes: u32,
}

// SAFETY: the module's memory provider is the default one, which only owns pages of the heap. Its
// other parts are `Send`.
unsafe impl Send for Executable {}
// SAFETY: nothing can be done with a shared reference.
unsafe impl Sync for Executable {}

impl Executable {
    pub(super) fn new(machine: &Machine) -> Self {
        let builder = JITBuilder::with_isa(machine.isa.clone(), default_libcall_names());
        Self {
            module: Some(JITModule::new(builder)),
            stack_bytes: 0,
        }
    }

    /// Compiles a function with an [`Entry`]'s signature. Returns nothing if it is too large, or if
    /// the system refuses the memory.
    pub(super) fn add(&mut self, function: Function) -> Option<Entry> {
        let module = self.module.as_mut()?;
        let mut context = Context::for_function(function);
        let dump = std::env::var_os("DUMP").is_some();
        context.set_disasm(dump); //DEBUG
        let t = std::time::Instant::now();
        let n = context.func.dfg.num_insts(); //DEBUG
        let id = module
            .declare_anonymous_function(&context.func.signature)
            .ok()?;
        match module.define_function(id, &mut context) {
            Ok(()) => {}
            Err(ModuleError::Allocation { .. }) => return None,
            Err(ModuleError::Compilation(
                CodegenError::CodeTooLarge | CodegenError::ImplLimitExceeded,
            )) => return None,
            Err(error) => panic!("Cranelift refused a kernel: {error:?}"),
        }
        if dump {
            eprintln!("{}", context.compiled_code()?.vcode.as_deref()?);
        } //DEBUG
        if std::env::var_os("TIMES").is_some() {
            eprintln!("{n} instructions {:?}", t.elapsed());
        } //DEBUG
        self.stack_bytes += context.compiled_code()?.frame_size;
        if self.stack_bytes > MAX_STACK_BYTES {
            return None;
        }
        module.finalize_definitions().ok()?;
        let address = module.get_finalized_function(id);
        // SAFETY: the code is finished and executable, and has this signature.
        Some(unsafe { std::mem::transmute::<*const u8, Entry>(address) })
    }
}

impl Drop for Executable {
    fn drop(&mut self) {
        if let Some(module) = self.module.take() {
            // SAFETY: whoever calls one of its functions holds this until the call returns.
            unsafe { module.free_memory() };
        }
    }
}
