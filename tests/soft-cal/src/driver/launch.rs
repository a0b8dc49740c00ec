//! Checks a launch against its shader and its resources, and queues it.

use std::sync::Arc;

use cal_sys::*;

use super::device::MAX_SIDE;
use super::resource::Resource;
use super::{Driver, Out, Result, cleared, ensure, failure, list, present, runtime};
use crate::format::Channel;
use crate::il::{Group, Name, Preset, Role, Shader};
use crate::machine::{Argument, Launch, Shape};
use crate::surface::Layout;

fn check_shape(shader: &Shader, shape: Shape) -> Result {
    match (shape, shader.group) {
        (Shape::Grid { group, groups }, Some(declared)) => {
            let product =
                |size: [u32; 3]| size.map(u64::from).into_iter().fold(1, u64::saturating_mul);
            let threads = product(group).saturating_mul(product(groups));
            let is_valid = (1..=1 << 32).contains(&threads);
            ensure!(
                is_valid,
                CAL_RESULT_INVALID_PARAMETER,
                "{groups:?} groups of {group:?} are not 1 to 2^32 threads"
            );
            match declared {
                Group::Exactly(size) => {
                    ensure!(
                        group == size,
                        CAL_RESULT_ERROR,
                        "the shader's groups are {size:?}, not {group:?}"
                    )
                }
                Group::AtMost(most) => {
                    ensure!(
                        product(group) <= most.into(),
                        CAL_RESULT_ERROR,
                        "{group:?} is more than the shader's {most} threads"
                    );
                }
            }
        }
        (Shape::Domain(domain), None) => {
            let fits = |start: u32, length| length > 0 && start.saturating_add(length) <= MAX_SIDE;
            let is_valid = fits(domain.x, domain.width) && fits(domain.y, domain.height);
            ensure!(
                is_valid,
                CAL_RESULT_INVALID_PARAMETER,
                "{domain:?} is empty, or reaches beyond {MAX_SIDE}"
            );
        }
        (Shape::Grid { .. }, None) => {
            return Err(failure!(
                CAL_RESULT_ERROR,
                "a pixel shader runs over a domain, not a grid"
            ));
        }
        (Shape::Domain(_), Some(_)) => {
            return Err(failure!(
                CAL_RESULT_ERROR,
                "a compute shader runs over a grid, not a domain"
            ));
        }
    }
    Ok(())
}

/// Why a resource cannot stand for the name at `index`, if it cannot.
fn objection(
    shader: &Shader,
    index: usize,
    resource: &Resource,
    shape: Shape,
) -> Option<&'static str> {
    let Layout {
        width,
        height,
        format,
        ..
    } = resource.surface.layout;
    let is_beyond = |(_, preset): &(_, Preset)| match *preset {
        Preset::Constant { name, word } => {
            name == index && word as usize >= resource.surface.words().len()
        }
        _ => false,
    };
    Some(match (shader.names[index].role, shape) {
        _ if resource.is_mapped => "is mapped",
        _ if format.channel == Channel::Packed => {
            "has a packed format, which soft-cal can only copy"
        }
        (Role::Global, _) if !resource.is_global => "was not allocated as a global buffer",
        (
            Role::RawUav | Role::StructuredUav { .. } | Role::ArenaUav | Role::Constants { .. },
            _,
        ) if resource.is_tiled && height > 1 => {
            "is tiled: allocate it with one dimension, or as a global buffer"
        }
        (Role::Constants { .. }, _) if shader.presets.iter().any(is_beyond) => {
            "is smaller than what the shader reads"
        }
        (Role::Input { is_2d: true, .. } | Role::TypedUav { is_2d: true } | Role::Output, _)
            if width > MAX_SIDE =>
        {
            "is too wide for an image"
        }
        (Role::Output, Shape::Domain(domain))
            if domain.x + domain.width > width || domain.y + domain.height > height =>
        {
            "does not cover the domain"
        }
        _ => return None,
    })
}

impl Driver {
    /// A launch with what its names are bound to now, and the resources that it uses.
    fn prepare(
        &mut self,
        context: CALcontext,
        function: CALfunc,
        shape: Shape,
    ) -> Result<(Launch, Vec<CALresource>)> {
        let context = self.contexts.get(context)?;
        let module = &*context.modules.get(*context.functions.get(function)?)?;
        let shader = Arc::clone(&module.shader);
        check_shape(&shader, shape)?;

        let bound = |index: usize| {
            context
                .memories
                .items
                .get(&module.bindings[index].memory)
                .copied()
        };
        // The hardware has one arena. Its several ids only tell the compiler which accesses cannot
        // overlap.
        let mut arenas = (0..shader.names.len())
            .filter(|index| shader.names[*index].role == Role::ArenaUav)
            .filter_map(bound);
        let arena = arenas.next();
        ensure!(
            arenas.all(|other| Some(other) == arena),
            CAL_RESULT_ERROR,
            "all arena UAVs must be one resource"
        );

        let mut arguments = Vec::new();
        let mut resources = Vec::new();
        for (index, Name { text, role, used }) in shader.names.iter().enumerate() {
            let mut surface = None;
            if *used && *role != Role::Sampler {
                let handle = if *role == Role::ArenaUav {
                    arena
                } else {
                    bound(index)
                };
                let handle = handle.ok_or_else(|| {
                    failure!(CAL_RESULT_ERROR, "`{text}` is not bound to live memory")
                })?;
                let resource = self.resources.get(handle)?;
                if let Some(objection) = objection(&shader, index, resource, shape) {
                    return Err(failure!(
                        CAL_RESULT_ERROR,
                        "the resource bound to `{text}` {objection}"
                    ));
                }
                surface = Some(resource.surface.clone());
                resources.push(handle);
            }
            arguments.push(Argument {
                surface,
                sampler: module.bindings[index].sampler,
            });
        }
        Ok((
            Launch {
                shader,
                arguments,
                shape,
            },
            resources,
        ))
    }

    /// Queues all the launches under one event, or none.
    fn launch(&mut self, context: CALcontext, requests: &[(CALfunc, Shape)]) -> Result<CALevent> {
        let prepared = requests
            .iter()
            .map(|&(function, shape)| self.prepare(context, function, shape));
        let (launches, resources): (Vec<_>, Vec<_>) = prepared.collect::<Result<_>>()?;
        self.submit(
            context,
            &resources.concat(),
            Box::new(move || launches.iter().try_for_each(Launch::run)),
        )
    }
}

fn request(grid: &CALprogramGrid) -> (CALfunc, Shape) {
    let [group, groups] =
        [grid.gridBlock, grid.gridSize].map(|size| [size.width, size.height, size.depth]);
    (grid.func, Shape::Grid { group, groups })
}

#[unsafe(no_mangle)]
extern "system" fn calCtxRunProgram(
    out: Out<CALevent>,
    context: CALcontext,
    function: CALfunc,
    domain: Option<&CALdomain>,
) -> CALresult {
    runtime(|driver| {
        let out = cleared(out)?;
        driver
            .launch(context, &[(function, Shape::Domain(*present(domain)?))])
            .map(|event| *out = event)
    })
}

#[unsafe(no_mangle)]
pub(super) extern "system" fn calCtxRunProgramGrid(
    out: Out<CALevent>,
    context: CALcontext,
    grid: Option<&CALprogramGrid>,
) -> CALresult {
    runtime(|driver| {
        let out = cleared(out)?;
        driver
            .launch(context, &[request(present(grid)?)])
            .map(|event| *out = event)
    })
}

#[unsafe(no_mangle)]
pub(super) unsafe extern "system" fn calCtxRunProgramGridArray(
    out: Out<CALevent>,
    context: CALcontext,
    grids: Option<&CALprogramGridArray>,
) -> CALresult {
    runtime(|driver| {
        let out = cleared(out)?;
        let grids = present(grids)?;
        // SAFETY: the caller vouches for the list.
        let requests: Vec<_> = unsafe { list(grids.gridArray, grids.num) }?
            .iter()
            .map(request)
            .collect();
        driver.launch(context, &requests).map(|event| *out = event)
    })
}
