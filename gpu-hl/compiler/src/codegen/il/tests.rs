//! What the text looks like, and what is refused. What it computes is tested on the software
//! driver.

use super::{Binding, Shader, print, target};
use crate::codegen::samples;
use crate::ir::{
    Builder, Builtin, Channel, ImageType, Kernel, Lowered, MathFn, Scalar, Value, Variant,
    with_deep_stack,
};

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
    let count = |start: &str| {
        text.lines()
            .filter(|line| line.starts_with(start) && line.ends_with(", exp_f32"))
            .count()
    };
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
    assert!(
        quick.lack.is_none() && quick.text.contains("div_zeroop") && !quick.text.contains("f2d"),
        "{quick:?}"
    );
    for function in [MathFn::Sin, MathFn::MulAdd] {
        let kernel = mapping(1, |b, x| b.math(function, &[x; 3][..function.arity()]));
        assert!(
            shader(&kernel, false)
                .lack
                .is_some_and(|lack| lack.contains("f64"))
        );
        assert_eq!(shader(&kernel, true).lack, None);
    }
}

#[test]
fn buffers_share_a_uav_only_when_they_must() {
    for (buffers, most) in [(11, 1), (12, 2), (30, 20)] {
        let shader = shader(&mapping(buffers, |b, x| b.add(x, x)), true);
        let sharers = |(_, binding): &(_, Binding)| {
            if let Binding::Buffers(parts) = binding {
                parts.len()
            } else {
                0
            }
        };
        assert_eq!(
            (
                shader.bindings.len(),
                shader.bindings.iter().map(sharers).max()
            ),
            (12, Some(most))
        );
    }
}

#[test]
fn no_name_or_comment_leaves_its_comment() {
    let printed = |text: &str| {
        let mut b = Builder::new(text);
        let buffer = b.buffer_mut(text, Scalar::F32);
        let image = b.image(text, ImageType::new(Channel::F32, 1, 1).unwrap());
        let (subroutine, params) = b.begin_subroutine(text, &[Scalar::F32]);
        b.comment(text);
        let square = b.mul(params[0], params[0]);
        b.end_subroutine(&[square]);
        let i = b.constant(0u32);
        let pixel = b.load_pixel(image, &[i]);
        let once = b.call(subroutine, &pixel[..1]);
        let twice = b.call(subroutine, &once);
        b.comment(text);
        b.print(&[text, text], &twice);
        b.store(buffer, i, twice[0]);
        shader(&b.finish().unwrap(), true).text
    };
    fn code(text: &str) -> Vec<&str> {
        text.lines()
            .filter_map(|line| line.split(';').next())
            .filter(|code| !code.trim().is_empty())
            .collect()
    }
    let plain = printed("plain");
    let awkward = printed("a\nend\rend\r\nend\0end\u{b}end\u{85}end\u{2028}end\\");
    assert!(plain.matches("plain").count() >= 8, "{plain}");
    assert_eq!(code(&awkward), code(&plain));
    assert!(
        awkward.chars().all(|c| matches!(c, ' '..='~' | '\n')) && !awkward.contains("\\\n"),
        "{awkward}"
    );
}

#[test]
fn nesting_counts_through_calls() {
    let nest = |b: &mut Builder, x: Value, body: &dyn Fn(&mut Builder) -> Value, depth: u32| {
        let result = b.var("result", x);
        for level in 0..depth {
            let bound = b.constant(level as f32);
            let is_above = b.lt(bound, x);
            b.begin_if(is_above);
        }
        let value = body(b);
        b.assign(result, value);
        (0..depth).for_each(|_| b.end());
        b.read(result)
    };
    let lack = |outer: u32| {
        let kernel = mapping(1, |b, x| {
            let (subroutine, params) = b.begin_subroutine("inner", &[Scalar::F32]);
            let result = nest(b, params[0], &|b| b.add(params[0], params[0]), 200);
            b.end_subroutine(&[result]);
            let first = b.call(subroutine, &[x])[0];
            nest(b, first, &|b| b.call(subroutine, &[first])[0], outer)
        });
        shader(&kernel, true).lack
    };
    assert_eq!(lack(56), None);
    assert!(lack(57).is_some_and(|lack| lack.contains("nest 257 deep")));
}

#[test]
fn what_the_hardware_lacks_is_named() {
    let lacks: Vec<_> = samples::all()
        .iter()
        .filter_map(|kernel| shader(kernel, true).lack)
        .collect();
    assert!(
        lacks[0].contains("nest 312 deep") && lacks[1..] == ["64-bit atomics"; 3],
        "{lacks:?}"
    );
}
