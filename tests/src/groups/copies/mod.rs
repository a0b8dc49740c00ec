//! Copies and fills between every kind of memory, and what each kind allows.

mod kinds;
pub(super) mod places;
mod windows;

use crate::harness::Case;

pub(crate) const CASES: &[Case] = &[
    Case::new("between_every_two_places", places::between_every_two_places),
    Case::new("fills_of_every_place", places::fills_of_every_place),
    Case::new(
        "large_copies_with_ordinary_memory",
        places::large_copies_with_ordinary_memory,
    ),
    Case::new(
        "single_values_and_iterators",
        places::single_values_and_iterators,
    ),
    Case::new(
        "windows_between_every_two_places",
        windows::between_every_two_places,
    ),
    Case::new("windows_within_one_buffer", windows::within_one_buffer),
    Case::new("wrong_windows_are_refused", windows::mistakes_are_refused),
    Case::new(
        "host_buffers_start_as_zeros",
        kinds::host_buffers_start_as_zeros,
    ),
    Case::new("host_views_wait_for_work", kinds::host_views_wait_for_work),
    Case::new(
        "host_buffers_are_read_in_order",
        kinds::host_buffers_are_read_in_order,
    ),
    Case::new(
        "a_copy_holds_its_host_buffer",
        kinds::a_copy_holds_its_host_buffer,
    ),
    Case::new(
        "kernels_use_mapped_memory",
        kinds::kernels_use_mapped_memory,
    ),
    Case::new("managed_memory", kinds::managed_memory),
    Case::new(
        "a_registered_vector_comes_back",
        kinds::a_registered_vector_comes_back,
    ),
    Case::new(
        "a_host_view_reports_faults",
        kinds::a_host_view_reports_faults,
    ),
    Case::new("restricted_buffers", kinds::restricted_buffers),
    Case::new("derived_structs", kinds::derived_structs),
];
