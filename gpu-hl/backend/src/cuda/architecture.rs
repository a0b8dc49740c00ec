//! Which architecture to compile for. Each is a compute capability, such as 90 for 9.0.

/// Chips of the Tegra family. Their cubins run on no other chip, and other cubins are not supported
/// on them.
const TEGRA: [u32; 3] = [72, 87, 101];

/// The newest of a compiler's `known` architectures whose cubins run on a chip of `capability`.
pub(super) fn best(known: &[u32], capability: u32) -> Option<u32> {
    known
        .iter()
        .copied()
        .filter(|&architecture| runs_on(architecture, capability))
        .max()
}

fn runs_on(architecture: u32, capability: u32) -> bool {
    if TEGRA.contains(&architecture) || TEGRA.contains(&capability) {
        return architecture == capability;
    }
    // A cubin also runs on later minor versions of its architecture.
    architecture / 10 == capability / 10 && architecture <= capability
}

#[test]
fn a_cubin_runs_on_later_minor_versions_but_a_tegra_stands_alone() {
    let nvrtc_12_8 = [
        50, 52, 53, 60, 61, 62, 70, 72, 75, 80, 86, 87, 89, 90, 100, 101, 120,
    ];
    for capability in nvrtc_12_8 {
        assert_eq!(best(&nvrtc_12_8, capability), Some(capability));
    }
    assert_eq!(best(&nvrtc_12_8, 103), Some(100));
    assert_eq!(best(&nvrtc_12_8, 121), Some(120));
    assert_eq!(best(&nvrtc_12_8, 110), None);
    assert_eq!(best(&[70, 72], 75), Some(70));
    assert_eq!(best(&[80, 86, 87], 89), Some(86));
    assert_eq!(best(&[80, 86], 87), None);
    assert_eq!(best(&[75, 80], 70), None);
}
