//! Builds a kernel from its source.

use std::ptr::{null, null_mut};
use std::sync::{Arc, Mutex};

use opencl_sys::*;

use super::build::build;
use super::context::Context;
use super::library::{Owned, call, create, query};
use super::properties::Properties;
use crate::codegen::{self, Dialect, Slot};
use crate::helpers::c_string;
use crate::ir::Lowered;
use crate::sync::lock;
use crate::{KernelAttributes, Result};

#[derive(Debug)]
pub(super) struct Program {
    /// A kernel holds its arguments, so it is locked from setting them until it is enqueued.
    pub kernel: Mutex<Owned<cl_kernel>>,
    pub slots: Vec<Slot>,
    pub in_rows: bool,
    max_group_size: u32,
    _program: Owned<cl_program>,
    context: Arc<Context>,
}

impl Program {
    pub(super) fn build(context: &Arc<Context>, lowered: &Lowered) -> Result<Self> {
        let library = context.library();
        let properties = &context.properties;
        let source = codegen::print(lowered, Dialect::OpenCl(properties.compiler));
        let entry = c_string(&source.entry)?;
        let (pragma, option) = super::build::silence(context);
        let text = pragma.to_owned() + &source.text;
        let options = format!("{} {option}", options(properties, &source));
        let program = build(context, &lowered.kernel.name, &text, &options)?;
        // SAFETY: the handles are live, the name ends in NUL, and the new kernel has no other
        // owner.
        let kernel = unsafe {
            Owned::new(
                library,
                create!(library.clCreateKernel(program.raw(), entry.as_ptr()))?,
            )
        };
        Ok(Self {
            max_group_size: max_group_size(context, &kernel, lowered.kernel.private_bytes())?,
            kernel: Mutex::new(kernel),
            slots: source.slots,
            in_rows: source.in_rows,
            _program: program,
            context: context.clone(),
        })
    }
}

/// The most lanes in a group of a kernel, each of which has `private_bytes`.
pub(super) fn max_group_size(
    context: &Context,
    kernel: &Owned<cl_kernel>,
    private_bytes: u64,
) -> Result<u32> {
    let library = context.library();
    let device = context.device.0;
    let properties = &context.properties;
    // SAFETY: the kernel and its device are live.
    let lanes = unsafe {
        query!(library.clGetKernelWorkGroupInfo(kernel.raw(), device, CL_KERNEL_WORK_GROUP_SIZE))
    }?;
    // NVIDIA's driver can answer 256 for a kernel that takes more, and refuses a launch that is
    // really too large.
    let lanes = if properties.is_nvidia {
        u64::MAX
    } else {
        lanes.number()
    };
    let room = properties.target.max_group_private_bytes / private_bytes.max(1);
    Ok(lanes.min(room).min(properties.target.max_group_size.into()) as u32)
}

/// `in_rows` is as in [`codegen::PrintedKernel`].
///
/// # Safety
/// `queue` is live and of the kernel's context, every argument is set, and the rest is as for
/// [`crate::Queue::launch`].
pub(super) unsafe fn enqueue(
    queue: cl_command_queue,
    kernel: &Owned<cl_kernel>,
    launch: &crate::Launch<'_>,
    in_rows: bool,
) -> Result<()> {
    let library = &kernel.library;
    let kernel = kernel.raw();
    let group = launch.group.map(|lanes| lanes as usize);
    let (offset, group) = if in_rows {
        (group, [group.iter().product(), 1, 1])
    } else {
        ([0; 3], group)
    };
    let lanes = [0, 1, 2].map(|axis| launch.grid[axis] as usize * group[axis]);
    let offset = if in_rows { offset.as_ptr() } else { null() };
    let lanes = lanes.as_ptr();
    let group = group.as_ptr();
    // SAFETY: each list has three sizes, and the caller vouches for the rest.
    unsafe {
        call!(library.clEnqueueNDRangeKernel(
            queue,
            kernel,
            3,
            offset,
            lanes,
            group,
            0,
            null(),
            null_mut()
        ))
    }
}

fn options(properties: &Properties, source: &codegen::PrintedKernel) -> String {
    let language = properties
        .fence_language
        .filter(|_| source.needs_opencl_2)
        .unwrap_or("CL1.2");
    let floats = match source.fast_math {
        true => " -cl-mad-enable",
        false if properties.rounds_correctly => " -cl-fp32-correctly-rounded-divide-sqrt",
        false => "",
    };
    // Oclgrind cannot run all that its own optimiser makes, such as `llvm.abs`.
    let plain = if properties.info.kind == crate::DeviceKind::Simulator {
        " -cl-opt-disable"
    } else {
        ""
    };
    format!("-cl-std={language}{floats}{plain}")
}

impl crate::Program for Program {
    fn max_group_size(&self) -> u32 {
        self.max_group_size
    }

    fn describe(&self, attributes: &mut KernelAttributes) -> Result<()> {
        let fixed_bytes = attributes.shared_bytes;
        describe(&self.context, &lock(&self.kernel), attributes)?;
        if self.slots.contains(&Slot::Shared) {
            // The driver also counts what the latest launch asked for.
            attributes.shared_bytes = fixed_bytes;
        }
        Ok(())
    }
}

/// Raises the attributes to what the driver tells. Drivers for processors leave arrays out of their
/// counts.
pub(super) fn describe(
    context: &Context,
    kernel: &Owned<cl_kernel>,
    attributes: &mut KernelAttributes,
) -> Result<()> {
    let library = context.library();
    let device = context.device.0;
    // SAFETY: the kernel and its device are live.
    let ask =
        |name| unsafe { query!(library.clGetKernelWorkGroupInfo(kernel.raw(), device, name)) };
    let ask = |name| ask(name).map(|answer| answer.number());
    let shared_bytes = ask(CL_KERNEL_LOCAL_MEM_SIZE)?
        .try_into()
        .unwrap_or(u32::MAX);
    attributes.shared_bytes = attributes.shared_bytes.max(shared_bytes);
    attributes.private_bytes = attributes
        .private_bytes
        .max(ask(CL_KERNEL_PRIVATE_MEM_SIZE)?);
    let multiple = ask(CL_KERNEL_PREFERRED_WORK_GROUP_SIZE_MULTIPLE)? as u32;
    attributes.preferred_group_multiple = attributes.preferred_group_multiple.max(multiple);
    Ok(())
}
