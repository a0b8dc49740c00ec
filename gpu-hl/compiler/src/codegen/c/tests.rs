//! What the text looks like. That it compiles is tested with each back end, and what it computes on
//! every device.

use crate::codegen::{DeviceFence, Dialect, OpenClCompiler, print, samples};
use crate::ir::{
    AtomicOp, Builder, Kernel, Lowered, Ordering, Scalar, Scope, Target, Variant, with_deep_stack,
};

const PORTABLE: Dialect = Dialect::OpenCl(OpenClCompiler::PORTABLE);

fn text(kernel: &Kernel, dialect: Dialect, variant: Variant) -> String {
    let target = if dialect.has_ptx() {
        Target::NVIDIA
    } else {
        Target::PORTABLE
    };
    with_deep_stack(|| print(&Lowered::new(kernel, &target, variant), dialect).text)
}

#[test]
fn small_kernels_read_well() {
    insta::assert_snapshot!(
        "saxpy_cuda",
        text(&samples::saxpy(), Dialect::Cuda, Variant::COMMON)
    );
    insta::assert_snapshot!(
        "histogram_opencl",
        text(&samples::histogram(), PORTABLE, Variant::COMMON)
    );
    insta::assert_snapshot!(
        "reverse_bytes_cuda",
        text(&samples::reverse_bytes(), Dialect::Cuda, Variant::COMMON)
    );
    insta::assert_snapshot!(
        "endless_cuda",
        text(&samples::endless(), Dialect::Cuda, Variant::COMMON)
    );
}

#[test]
fn a_misaligned_buffer_is_not_accessed_in_wide_words() {
    for (misaligned, wide) in [(0, true), (0b11, false)] {
        let text = text(
            &samples::reverse_bytes(),
            PORTABLE,
            Variant {
                narrow: true,
                misaligned,
            },
        );
        assert_eq!(text.contains("u32x4"), wide, "{text}");
    }
}

#[test]
fn deep_nesting_is_printed_flat() {
    let mut depth = 0;
    let depths = text(&samples::nested(900), PORTABLE, Variant::COMMON)
        .into_bytes()
        .into_iter()
        .map(|byte| {
            depth += i32::from(byte == b'{') - i32::from(byte == b'}');
            depth
        });
    assert_eq!(depths.max(), Some(64));
}

#[test]
fn only_cuda_asks_for_large_shared_memory_at_launch() {
    for (bytes, dialect, asked) in [
        (48 << 10, Dialect::Cuda, 0),
        (49156, Dialect::Cuda, 49168),
        (49156, PORTABLE, 0),
    ] {
        let lowered = Lowered::new(
            &samples::large_shared(bytes),
            &Target::PORTABLE,
            Variant::COMMON,
        );
        assert_eq!(print(&lowered, dialect).dynamic_shared_bytes, asked);
    }
}

/// A kernel that adds to an `f32` in a buffer, and then has a fence.
fn adding(ordering: Ordering, fence: Scope) -> Kernel {
    let mut b = Builder::new("adding");
    let total = b.buffer_mut("total", Scalar::F32);
    let zero = b.constant(0u32);
    let one = b.constant(1.0f32);
    b.atomic(AtomicOp::Add, total, zero, &[one], ordering);
    b.fence(fence);
    b.finish().unwrap()
}

#[test]
fn only_order_between_groups_takes_a_device_fence() {
    let kernels = [
        (adding(Ordering::Relaxed, Scope::Group), false),
        (adding(Ordering::Relaxed, Scope::Device), true),
        (adding(Ordering::Acquire, Scope::Group), true),
        (adding(Ordering::Release, Scope::Group), true),
    ];
    for (kernel, orders_groups) in kernels {
        let lowered = Lowered::new(&kernel, &Target::PORTABLE, Variant::COMMON);
        assert_eq!(lowered.kernel.orders_groups(), orders_groups);
        let standard = print(&lowered, PORTABLE);
        assert_eq!(
            standard.text.contains("memory_scope_device"),
            orders_groups,
            "{}",
            standard.text
        );
        assert_eq!(standard.needs_opencl_2, orders_groups);
        let old_nvidia = OpenClCompiler {
            device_fence: DeviceFence::Membar,
            ..OpenClCompiler::PORTABLE
        };
        let old_nvidia = print(&lowered, Dialect::OpenCl(old_nvidia));
        assert_eq!(
            old_nvidia.text.contains("membar.gl"),
            orders_groups,
            "{}",
            old_nvidia.text
        );
        assert!(!old_nvidia.needs_opencl_2);
    }
}

#[test]
fn nvidia_adds_tiny_floats_by_exchange_and_others_in_hardware() {
    let kernel = adding(Ordering::Relaxed, Scope::Group);
    let nvidia_opencl = Dialect::OpenCl(OpenClCompiler {
        inline_ptx: true,
        ..OpenClCompiler::PORTABLE
    });
    for (dialect, exchange, hardware) in [
        (Dialect::Cuda, "atomicCAS(", "atomicAdd("),
        (
            nvidia_opencl,
            "found = atomic_cmpxchg(",
            "atom.global.add.f32",
        ),
    ] {
        let text = text(&kernel, dialect, Variant::COMMON);
        assert!(
            ["< 0xd000000u", exchange, hardware]
                .iter()
                .all(|part| text.contains(part)),
            "{text}"
        );
    }
}

#[test]
fn a_fragile_vectoriser_gets_only_kernels_without_loops() {
    let intel = Dialect::OpenCl(OpenClCompiler {
        crashes_on_loops: true,
        ..OpenClCompiler::PORTABLE
    });
    let is_scalar =
        |kernel, dialect| text(&kernel, dialect, Variant::COMMON).contains("intel_vec_len_hint(1)");
    assert!(is_scalar(samples::endless(), intel));
    // The loop is in the function that adds.
    assert!(is_scalar(adding(Ordering::Relaxed, Scope::Group), intel));
    assert!(!is_scalar(samples::saxpy(), intel));
    assert!(!is_scalar(samples::endless(), PORTABLE));
}
