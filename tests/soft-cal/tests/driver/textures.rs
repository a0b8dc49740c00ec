//! Sampling, loads and typed stores; formats; pixel shaders.

use cal_sys::{
    CALformat as Format, CALsamplerParamWrapMode as Wrap, CALsamplerParameter as Parameter,
};

use crate::harness::{Context, EXT, compile, outcome, refused, shader};

/// Reads `x` from a 3 by 2 texture of 1, 2, 4 over 8, 16, 32, whose border is 64.
fn fetch(instruction: &str, at: &str, linear: bool, wrap: Wrap) -> f32 {
    let body = format!(
        "dcl_resource_id(2)_type(2d, unnorm)_fmtx(float)\ndcl_literal l20, {at}, 0, 0\n{instruction} g[0], l20\n\
         sample_resource(2)_sampler(1) r0, l0"
    );
    let context = Context::new();
    let module = context.load(compile(&shader(1, &body)).unwrap());
    let mut words = [0; 67];
    words[..3].copy_from_slice(&[1.0, 2.0, 4.0].map(f32::to_bits));
    words[64..].copy_from_slice(&[8.0, 16.0, 32.0].map(f32::to_bits));
    context.bind(
        module,
        "i2",
        context
            .image(3, 2, Format::CAL_FORMAT_FLOAT32_1)
            .write(&words),
    );
    let result = context.bind(module, "g[]", context.buffer(&[0; 4]));
    let parameters = [
        (Parameter::CAL_SAMPLER_PARAM_MAG_FILTER, f32::from(linear)),
        (Parameter::CAL_SAMPLER_PARAM_WRAP_S, wrap.0 as f32),
        (Parameter::CAL_SAMPLER_PARAM_BORDER_COLOR, 64.0),
    ];
    for (parameter, value) in parameters {
        let (name, mut values) = (context.name(module, "s1").unwrap(), [value; 4]);
        ok!(EXT.calCtxSetSamplerParams(context.0, name, parameter, values.as_mut_ptr().cast()));
    }
    context
        .wait(context.launch(module, [1; 3], [1; 3]).unwrap())
        .unwrap();
    f32::from_bits(result.read(1)[0])
}

#[test]
fn samplers_filter_and_wrap() {
    let (sample, edge) = (
        "sample_resource(2)_sampler(1)",
        Wrap::CAL_SAMPLER_WRAP_CLAMP_TO_EDGE,
    );
    let modes = [
        (edge, [1.0, 4.0, 4.0]),
        (Wrap::CAL_SAMPLER_WRAP_REPEAT, [2.0, 2.0, 2.5]),
        (Wrap::CAL_SAMPLER_WRAP_MIRRORED_REPEAT, [2.0, 2.0, 4.0]),
        (Wrap::CAL_SAMPLER_WRAP_CLAMP_TO_BORDER, [64.0, 64.0, 34.0]),
        (
            Wrap::CAL_SAMPLER_WRAP_MIRROR_CLAMP_TO_EDGE_EXT,
            [2.0, 4.0, 4.0],
        ),
        (Wrap::CAL_SAMPLER_WRAP_CLAMP, [1.0, 4.0, 34.0]),
    ];
    for (wrap, expected) in modes {
        let found = [
            ("-1.5, 0.5", false),
            ("4.5, 0.5", false),
            ("3.0, 0.5", true),
        ];
        assert_eq!(
            found.map(|(at, linear)| fetch(sample, at, linear, wrap)),
            expected,
            "{wrap:?}"
        );
    }
    assert_eq!(fetch(sample, "0.75, 1.0", true, edge), 5.625);
    assert_eq!(
        fetch(
            &format!("{sample}_aoffimmi(-1.0, 1, 0)"),
            "2.0, 0.0",
            false,
            edge
        ),
        16.0
    );
    assert_eq!(
        fetch(
            &format!("{sample}_coordtype(normalized)"),
            "0.9, 0.1",
            false,
            edge
        ),
        4.0
    );
    assert_eq!(
        fetch("load_resource(2)_aoffimmi(2,-1,0)", "0, 2", false, edge),
        32.0
    );
    assert_eq!(fetch("load_resource(2)", "3, 0", false, edge), 0.0);
    assert_eq!(fetch("resinfo_resource(2)", "0, 0", false, edge), 3.0);
}

#[test]
fn a_samplers_enums_are_floats() {
    let context = Context::new();
    let module = context.load(
        compile(&shader(
            1,
            "dcl_resource_id(0)_type(1d)\nsample_resource(0)_sampler(0) r0, l0",
        ))
        .unwrap(),
    );
    let set = |name, mut bits: u32| {
        let (name, parameter) = (
            context.name(module, name)?,
            Parameter::CAL_SAMPLER_PARAM_WRAP_T,
        );
        outcome(call!(EXT.calCtxSetSamplerParams(
            context.0,
            name,
            parameter,
            (&raw mut bits).cast()
        )))?;
        let mut value = 0f32;
        ok!(EXT.calCtxGetSamplerParams(context.0, name, parameter, (&raw mut value).cast()));
        Ok(value)
    };
    assert_eq!(set("s0", 6f32.to_bits()), Ok(6.0));
    refused(set("s0", 6), "is a float from 0 to 7");
    refused(set("i0", 0), "`i0` is not a sampler");
}

#[test]
fn formats_convert_on_stores_and_loads() {
    let (floats, one) = (|values: [f32; 4]| values.map(f32::to_bits), 1f32.to_bits());
    // What is stored in element 1, the word that holds it, and what is loaded from there.
    let cases = [
        (
            Format::CAL_FORMAT_UNORM_INT8_4,
            "0.2, 2.0, -1.0, 1.0",
            0xFF00_FF33,
            floats([0.2, 1.0, 0.0, 1.0]),
        ),
        (
            Format::CAL_FORMAT_SNORM_INT16_2,
            "-2.0, 1.0, 0, 0",
            0x7FFF_8001,
            floats([-1.0, 1.0, 0.0, 1.0]),
        ),
        (
            Format::CAL_FORMAT_SIGNED_INT8_4,
            "-3, 300, -300, 5",
            0x0580_7FFD,
            [!2, 127, !127, 5],
        ),
        (
            Format::CAL_FORMAT_UNSIGNED_INT16_1,
            "70000, 1, 2, 3",
            0xFFFF_1111,
            [65535, 0, 0, 1],
        ),
        (
            Format::CAL_FORMAT_FLOAT16_2,
            "1.0009, 1e9, 0, 0",
            0x7C00_3C01,
            floats([1.000_976_6, f32::INFINITY, 0.0, 1.0]),
        ),
        (
            Format::CAL_FORMAT_FLOAT32_1,
            "5, 6, 7, 8",
            5,
            [5, 0, 0, one],
        ),
    ];
    for (format, values, word, loaded) in cases {
        let body = format!(
            "dcl_uav_id(3)_type(2d)_fmtx(unknown)\ndcl_literal l20, {values}\ndcl_literal l21, 1, 0, 2, 0\n\
             uav_store_id(3) l21.xy, l20\nuav_store_id(3) l21.zw, l0\nuav_load_id(3) g[0], l21.xy"
        );
        let context = Context::new();
        let module = context.load(compile(&shader(1, &body)).unwrap());
        let image = context.bind(
            module,
            "uav3",
            context.image(2, 1, format).write(&[0x1111_1111; 3]),
        );
        let result = context.bind(module, "g[]", context.buffer(&[0; 4]));
        context
            .wait(context.launch(module, [1; 3], [1; 3]).unwrap())
            .unwrap();
        let mut expected = vec![0x1111_1111; 3];
        expected[usize::from(format != Format::CAL_FORMAT_UNSIGNED_INT16_1)] = word;
        assert_eq!(
            (image.read(3), result.read(4)),
            (expected, loaded.into()),
            "{format:?}"
        );
    }
}

#[test]
fn a_pixel_shader_writes_its_domain() {
    let source = "il_ps_2_0\ndcl_input_position_interp(linear_noperspective) vWinCoord0.xy__\ndcl_output_generic o1\n\
                  dcl_literal l0, 100.0, 4.5, 0, 0\nmad o1, vWinCoord0.y, l0.x, vWinCoord0.x\n\
                  eq r0, vWinCoord0.x, l0.y\ndiscard_logicalnz r0.x\nend";
    let context = Context::new();
    let module = context.load(compile(source).unwrap());
    let image = context.bind(
        module,
        "o1",
        context
            .image(40, 5, Format::CAL_FORMAT_FLOAT32_1)
            .write(&[0; 320]),
    );
    context
        .wait(context.draw(module, [2, 1, 30, 3]).unwrap())
        .unwrap();
    for (n, found) in image.read(320).into_iter().enumerate() {
        let (x, y) = (n % 64, n / 64);
        let is_drawn = (2..32).contains(&x) && (1..4).contains(&y) && x != 4;
        assert_eq!(
            f32::from_bits(found),
            if is_drawn {
                (y * 100 + x) as f32 + 50.5
            } else {
                0.0
            },
            "at {x}, {y}"
        );
    }
    refused(
        context.draw(module, [2, 1, 39, 3]),
        "`o1` does not cover the domain",
    );
    refused(
        context.launch(module, [1; 3], [1; 3]),
        "a pixel shader runs over a domain",
    );
}
