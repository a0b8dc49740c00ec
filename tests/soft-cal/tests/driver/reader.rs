//! What the reader accepts, what it refuses, and that no text breaks it.

use crate::harness::{Context, RT, Random, compile, refused, shader};

/// Loose in every way that real IL is, and touching every part of the reader but loops.
const LOOSE: &str = "\u{FEFF}; a comment with ünïcode\r
mdef(7)_out(1)_in(2)
  dcl_literal l0, 100, 100, 100, 100
  imad r0, in0, l0, in1
  mov out0, r0
mend
IL_CS_2_0\r
dcl_num_thread_per_group 2 , 1,1
call 1024;$
endmain
func 1024 ; the kernel
\tmov   r0 , l0
\tmcall(7) (r1.xy__) , ( r0, cb0[ 0 ].y )
  switch vTidInGrp0.x
  case 1
    ret_dyn
  default
    dadd r2.zw, l0.zw, l0.zw_neg(y)
  endswitch
  ifc_relop( ge ) l0.z, r0.0
    sample_resource(0)_sampler (0)_aoffimmi(0, 1, 0) x0[r0.x-1], l0_abs
    lds_store_vec_id(1) mem.xy, l0.0, l0.0, r1
    lds_read_add_id(1) r3.x, l0.0, l0.x
    uav_arena_store_id(8)_size(short) l0.y, r3.x
    dp2_sat r4, r0, r1
  else
    fence_memory
  endif
  mov r1.__zw, r0.00xy
  mov g[vAbsTidFlat0.x+0],r1
  ret
dcl_literal l0, 1, 0x2, 3.0f, -4
dcl_cb cb0[1]
dcl_lds_id(1) 64
dcl_indexed_temp_array x0[2]
dcl_arena_uav_id(8)
dcl_resource_id(0)_type(2d,unnorm)_fmtx(float)
end
end";

fn run_loose(context: &Context, source: &str) -> Result<Vec<u32>, String> {
    let module = context.load(compile(source)?);
    let memory = context.buffer(&[0, 5, 0, 0]);
    for name in ["g[]", "cb0", "uav8", "i0"]
        .into_iter()
        .flat_map(|name| context.name(module, name))
    {
        ok!(RT.calCtxSetMem(context.0, name, memory.handle));
    }
    context.wait(context.launch(module, [2, 1, 1], [1; 3])?)?;
    Ok(memory.read(4))
}

#[test]
fn loose_text_is_read() {
    assert_eq!(run_loose(&Context::new(), LOOSE).unwrap(), [105, 205, 1, 2]);
}

#[test]
fn errors_give_the_line() {
    assert_eq!(
        compile(&shader(1, "\n  IDiv r0, r1, r2")).unwrap_err(),
        "line 4: unknown instruction `idiv`\n    IDiv r0, r1, r2"
    );
    let cases = [
        ("i64add r0.xy, r0, r0", "line 3: unknown instruction"),
        ("dcl_gds_id(0) 4", "line 3: unknown declaration"),
        ("mov r0", "takes 2 operands, not 1"),
        ("mov r0 r1", "a comma is missing"),
        ("mov_id(1) r0, r1", "takes no `_id(1)`"),
        ("mov r0.yx, r1", "not a write mask"),
        ("mov r0.y___, r1", "not a write mask"),
        ("mov r0, r1.xq", "`q` is not a component"),
        ("mov r0, l99", "`l99` is not declared"),
        ("mov l0, r0", "cannot be written"),
        ("iadd r0, r0_abs, r0", "not for integers"),
        ("iadd_sat r0, r0, r0", "not a float"),
        ("dadd r0.yz, r0, r0", "written to `xy` or `zw`"),
        ("dadd r0.xy, r0_neg(xy), r0", "negate it with `_neg(yw)`"),
        ("dcl_literal l1, 2, 2, 2, 2", "already has another value"),
        (
            "dcl_literal l20, 0x100000000, 0, 0, 0",
            "not a 32-bit literal",
        ),
        (
            "dcl_cb cb0[2]\nmov r0, cb0[2]",
            "line 4: `cb0` has only 2 registers",
        ),
        ("dcl_cb cb0[4097]", "the limit is 4096"),
        ("dcl_raw_uav_id(12)", "the hardware's last is `uav11`"),
        (
            "dcl_raw_uav_id(0)\nuav_arena_load_id(0)_size(byte) r0, r0",
            "is not declared as",
        ),
        (
            "dcl_raw_uav_id(0)\nuav_raw_store_id(0) mem._y__, r0, r0",
            "a store writes",
        ),
        (
            "dcl_lds_id(0) 32768\ndcl_lds_id(1) 4",
            "a group has 32768 bytes",
        ),
        (
            "dcl_resource_id(0)_type(2d)\nload_resource(0)_aoffimmi(8,0,0) r0, r0",
            "from -8 to 7.5",
        ),
        ("break", "outside a loop"),
        ("whileloop\nendif", "does not match"),
        ("if_logicalz r0.x", "still open"),
        ("call 5", "line 3: function 5 is not defined"),
        (
            "call 1\nfunc 1\ncall 2\nfunc 2\ncall 1",
            "line 7: function 1 is recursive",
        ),
        ("endmain\nmov r0, r0", "outside any function"),
        ("mov r0, vWinCoord0", "not declared"),
    ];
    for (code, reason) in cases {
        refused(compile(&shader(1, code)), reason);
    }
    refused(compile(&shader(1025, "")), "1 to 1024 threads");
    refused(
        compile("il_cs_2_0\nend"),
        "needs `dcl_num_thread_per_group`",
    );
    refused(
        compile("il_ps_2_0\nmov r0, r0"),
        "does not finish with `end`",
    );
    refused(compile("mov r0, r0\nend"), "must start with");
    refused(compile(""), "line 1");
}

#[test]
fn depth_never_reaches_the_stack() {
    const DEPTH: usize = 5000;
    let test = || {
        refused(
            compile(&shader(1, &"whileloop\n".repeat(DEPTH))),
            "nests more than",
        );
        refused(
            compile(&shader(
                1,
                &format!("mov r0, {}0{}", "g[".repeat(DEPTH), "]".repeat(DEPTH)),
            )),
            "nest too deeply",
        );
        refused(
            compile(&shader(1, &format!("mov r0, {}", "(".repeat(DEPTH)))),
            "expected a register",
        );
        let chain: String = (0..DEPTH)
            .map(|n| format!("call {n}\nfunc {n}\n"))
            .collect();
        assert_eq!(
            crate::harness::run(1, 1, &format!("{chain}mov g[0], l3"), &[("g[]", &[0; 4])])
                .unwrap(),
            [3; 4]
        );
    };
    std::thread::Builder::new()
        .stack_size(128 << 10)
        .spawn(test)
        .unwrap()
        .join()
        .unwrap();
}

#[test]
fn damaged_text_is_an_error_or_runs() {
    let rounds = std::env::var("SOFT_CAL_ROUNDS").map_or(1500, |rounds| rounds.parse().unwrap());
    let (context, mut random, mut ran) = (Context::new(), Random(1), 0);
    let mut pieces: Vec<_> = LOOSE
        .split_inclusive(|c: char| !c.is_alphanumeric())
        .collect();
    let tokens = pieces.clone();
    pieces.extend(LOOSE.split_inclusive('\n'));
    pieces.extend([
        "4294967295",
        "4294967295]",
        "4096]",
        "0)",
        "-",
        "_",
        "[",
        "(",
        ".",
        "é",
        "\n",
        ",",
        "",
    ]);
    for round in 0..rounds {
        let mut text = if round & 1 == 0 {
            tokens.clone()
        } else {
            LOOSE.split_inclusive('\n').collect()
        };
        for _ in 0..=random.below(3) {
            let (at, other) = (random.below(text.len()), random.below(text.len()));
            match random.below(4) {
                0 => drop(text.remove(at)),
                1 => text.swap(at, other),
                2 => text.insert(at, pieces[random.below(pieces.len())]),
                _ => text[at] = pieces[random.below(pieces.len())],
            }
        }
        match run_loose(&context, &text.concat()) {
            Ok(_) => ran += 1,
            Err(error) => assert!(
                !error.contains("a bug in soft-cal"),
                "{error}, for:\n{}",
                text.concat()
            ),
        }
    }
    assert!(ran > rounds / 50, "only {ran} ran");
}
