//! Programs in CUDA C++, PTX, OpenCL C and IL.

mod allocations;
mod arguments;
mod building;
mod cache;
mod cuda;
mod il;
pub(super) mod kit;
mod opencl;
mod ordering;
mod saved;

use crate::harness::Case;

pub(crate) const CASES: &[Case] = &[
    Case::new(
        "other_languages_are_unsupported",
        building::other_languages_are_unsupported,
    ),
    Case::new("options_and_headers", building::options_and_headers),
    Case::new(
        "a_failed_build_has_its_log",
        building::a_failed_build_has_its_log,
    ),
    Case::new(
        "kernels_are_found_by_name",
        building::kernels_are_found_by_name,
    ),
    Case::new("values_of_every_shape", arguments::values_of_every_shape),
    Case::new(
        "wrong_signatures_are_refused",
        arguments::wrong_signatures_are_refused,
    ),
    Case::new(
        "views_work_or_are_refused",
        arguments::views_work_or_are_refused,
    ),
    Case::new(
        "unfit_buffers_are_refused",
        arguments::unfit_buffers_are_refused,
    ),
    Case::new("streams_are_ordered", ordering::streams_are_ordered),
    Case::new("work_keeps_what_it_uses", ordering::work_keeps_what_it_uses),
    Case::new("graphs_hold_launches", ordering::graphs_hold_launches),
    Case::new("threads_share_a_kernel", ordering::threads_share_a_kernel),
    Case::new(
        "a_launch_allocates_nothing",
        allocations::a_launch_allocates_nothing,
    ),
    Case::new("a_saved_program_runs", saved::a_saved_program_runs),
    Case::new("the_first_format_opens", saved::the_first_format_opens),
    Case::new("damage_is_refused", saved::damage_is_refused).once(),
    Case::new(
        "the_cache_is_cold_then_warm",
        cache::the_cache_is_cold_then_warm,
    ),
    Case::child("build_and_count", cache::build_and_count),
    Case::new("cuda_compiles_without_a_gpu", cuda::compiles_without_a_gpu).once(),
    Case::new(
        "cuda_templates_and_namespaces",
        cuda::templates_and_namespaces,
    ),
    Case::new("cuda_variables_are_buffers", cuda::variables_are_buffers),
    Case::new("cuda_variables_are_ordered", cuda::variables_are_ordered),
    Case::new("cuda_ptx", cuda::ptx),
    Case::new("cuda_cubins", cuda::cubins),
    Case::new("il_compute_shaders", il::compute_shaders),
    Case::new(
        "il_waiting_launches_share_scratch",
        il::waiting_launches_share_scratch,
    ),
    Case::new("il_pixel_shaders", il::pixel_shaders),
    Case::new(
        "il_builds_are_saved_and_shown",
        il::builds_are_saved_and_shown,
    ),
    Case::new("opencl_local_pointers", opencl::local_pointers),
    Case::new("opencl_constant_pointers", opencl::constant_pointers),
    Case::new(
        "opencl_too_much_local_memory",
        opencl::too_much_local_memory,
    ),
];
