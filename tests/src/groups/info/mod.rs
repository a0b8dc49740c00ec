//! What platforms and devices tell of themselves, and what can be set on a whole device.

mod facts;
mod listing;
mod settings;

use crate::harness::Case;

pub(crate) const CASES: &[Case] = &[
    Case::new(
        "platforms_hold_every_device_once",
        listing::platforms_hold_every_device_once,
    )
    .once(),
    Case::new(
        "a_pci_address_selects_its_device",
        listing::a_pci_address_selects_its_device,
    )
    .once(),
    Case::new(
        "an_empty_pci_slot_is_refused",
        listing::an_empty_pci_slot_is_refused,
    )
    .once(),
    Case::new(
        "cuda_and_opencl_agree_on_a_card",
        listing::cuda_and_opencl_agree_on_a_card,
    )
    .once(),
    Case::new("properties_make_sense", facts::properties_make_sense),
    Case::new(
        "attributes_agree_with_properties",
        facts::attributes_agree_with_properties,
    ),
    Case::new(
        "any_attribute_can_be_asked",
        facts::any_attribute_can_be_asked,
    ),
    Case::new(
        "the_limits_of_a_group_are_exact",
        facts::the_limits_of_a_group_are_exact,
    ),
    Case::new(
        "free_memory_follows_buffers",
        facts::free_memory_follows_buffers,
    ),
    Case::new(
        "settings_hold_or_are_refused",
        settings::settings_hold_or_are_refused,
    ),
    Case::child("change_settings", settings::change_settings),
];
