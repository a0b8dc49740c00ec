//! What the text looks like, and what is refused. What it computes is tested on the software driver.

use super::{Binding, Shader, print, target};
use crate::codegen::samples;
use crate::ir::{Builder, Builtin, Kernel, Lowered, MathFn, Scalar, Value, Variant, with_deep_stack};

fn shader(kernel: &Kernel, f64: bool) -> Shader {
    with_deep_stack(|| print(&Lowered::new(kernel, &target(64, f64), Variant::COMMON)))
}

/// Replaces each of the `f32`s in `buffers` buffers by what `map` makes of it.
fn mapping(buffers: usize, map: impl Fn(&mut Builder, Value) -> Value) -> Kernel {
    let mut b = Builder::new("map");
    let i = b.builtin(Builtin::GlobalId(0));
    for n in 0..buffers {
        let x = b.buffer_mut(&format!("x{n}"), Scalar::F32);
        let old = b.load(x, i);
        let new = map(&mut b, old);
        b.store(x, i, new);
    }
    b.finish().unwrap()
}

#[test]
fn a_small_kernel_reads_well() {
    insta::assert_snapshot!("saxpy", shader(&samples::saxpy(), true).text);
}

#[test]
fn a_function_is_printed_once() {
    let text = shader(&mapping(3, |b, x| b.math(MathFn::Exp, &[x])), true).text;
    let count = |start: &str| text.lines().filter(|line| line.starts_with(start) && line.ends_with("; expf")).count();
    assert_eq!([count("func"), count("call")], [1, 3], "{text}");
}

#[test]
fn a_chip_without_doubles_has_the_approximations_only() {
    let quick = shader(
        &mapping(1, |b, x| {
            let sine = b.fast(MathFn::Sin, &[x]);
            b.div(sine, x)
        }),
        false,
    );
    assert!(quick.lack.is_none() && quick.text.contains("div_zeroop") && !quick.text.contains("f2d"), "{quick:?}");
    for function in [MathFn::Sin, MathFn::MulAdd] {
        let kernel = mapping(1, |b, x| b.math(function, &[x; 3][..function.arity()]));
        assert!(shader(&kernel, false).lack.is_some_and(|lack| lack.contains("f64")));
        assert_eq!(shader(&kernel, true).lack, None);
    }
}

#[test]
fn buffers_share_a_uav_only_when_they_must() {
    for (buffers, most) in [(11, 1), (12, 2), (30, 20)] {
        let shader = shader(&mapping(buffers, |b, x| b.add(x, x)), true);
        let sharers = |(_, binding): &(_, Binding)| if let Binding::Buffers(parts) = binding { parts.len() } else { 0 };
        assert_eq!((shader.bindings.len(), shader.bindings.iter().map(sharers).max()), (12, Some(most)));
    }
}

#[test]
fn what_the_hardware_lacks_is_named() {
    let lacks: Vec<_> = samples::all().iter().filter_map(|kernel| shader(kernel, true).lack).collect();
    assert!(lacks[0].contains("nest 312 deep") && lacks[1..] == ["64-bit atomics"; 3], "{lacks:?}");
}
