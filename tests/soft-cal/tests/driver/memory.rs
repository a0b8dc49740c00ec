//! UAVs, the LDS, constants and indexed temporaries; groups, and their barriers.

use crate::harness::{Context, compile, refused, run};

#[test]
fn buffers_check_their_bounds() {
    let body = "mov g[0], l1\nmov g[1], l2\nmov g[0].y, g[1].x";
    assert_eq!(run(1, 1, body, &[("g[]", &[9; 4])]).unwrap(), [1, 0, 1, 1]);

    let body = "dcl_raw_uav_id(0)\ndcl_struct_uav_id(1) 12\n\
                dcl_literal l20, 1, 4, 0, 0\nuav_struct_load_id(1) r0.xy, l20\n\
                uav_raw_load_id(0)_cached r0.__zw, l12\nuav_raw_store_id(0) mem.xyzw, l0, r0\n\
                uav_raw_store_id(0) mem0.xyz_, l16, l9";
    let buffers: [(_, &[_]); 2] = [
        ("uav0", &[1, 2, 3, 4, 5, 6]),
        ("uav1", &[10, 11, 12, 13, 14, 15]),
    ];
    assert_eq!(run(1, 1, body, &buffers).unwrap(), [14, 15, 6, 0, 9, 9]);
}

#[test]
fn narrow_stores_keep_their_neighbours() {
    let body = "dcl_arena_uav_id(8)\ndcl_arena_uav_id(13)\niadd r0, vAbsTidFlat, l1\n\
                uav_arena_store_id(8)_size(byte) r0.x, r0.x";
    let bytes: Vec<_> = run(64, 64, body, &[("uav13", &[!0; 1025])])
        .unwrap()
        .iter()
        .flat_map(|word| word.to_le_bytes())
        .collect();
    assert!((0..4100).all(|n| bytes[n]
        == if (1..=4096).contains(&n) {
            n as u8
        } else {
            0xFF
        }));

    let body = "dcl_arena_uav_id(8)\ndcl_lds_id(1) 8\nuav_arena_load_id(8)_size(short) r0.x, l2\n\
                uav_arena_store_id(8)_size(short) l0, l1\nlds_store_id(1) l4, l0\nlds_store_short_id(1) l4, r0.x\n\
                lds_store_byte_id(1) l7, l3\nlds_load_id(1) r1.x, l4\nlds_load_byte_id(1) r1.y, l5\n\
                lds_load_ubyte_id(1) r1.z, l5\nlds_load_short_id(1) r1.w, l4\n\
                dcl_raw_uav_id(0)\nuav_raw_store_id(0) mem, l0, r1";
    let found = run(1, 1, body, &[("uav0", &[0; 4]), ("uav8", &[0x8765_4321])]).unwrap();
    assert_eq!(found, [0x0300_8765, 0xFFFF_FF87, 0x87, 0xFFFF_8765]);
}

#[test]
fn atomics_give_the_old_value_and_leave_the_new() {
    // The word starts as 6. The name on a UAV, that in the LDS, the operands, and the result.
    let cases = [
        ("add", "add", "l3", 9),
        ("sub", "sub", "l2", 4),
        ("rsub", "rsub", "l8", 2),
        ("min", "min", "l1_neg(x)", !0),
        ("max", "max", "l1_neg(x)", 6),
        ("umin", "umin", "l1_neg(x)", 6),
        ("umax", "umax", "l1_neg(x)", !0),
        ("and", "and", "l3", 2),
        ("or", "or", "l3", 7),
        ("xor", "xor", "l3", 5),
        ("uinc", "inc", "l6", 0),
        ("udec", "dec", "l4", 4),
        ("xchg", "xchg", "l3", 3),
    ];
    let cases = cases.map(|(uav, lds, operand, new)| (uav, lds, [operand; 2], new));
    let swaps = [
        ("cmp_xchg", "cmp_xchg", ["l3, l6", "l6, l3"], 3),
        ("cmp_xchg", "cmp_xchg", ["l6, l3", "l3, l6"], 6),
    ];
    for (uav, lds, [of_uav, of_lds], new) in cases.into_iter().chain(swaps) {
        let body = format!(
            "dcl_raw_uav_id(0)\ndcl_lds_id(1) 8\nlds_store_id(1) l4, l6\nuav_read_{uav}_id(0) r0.x, l12, {of_uav}\n\
             lds_read_{lds}_resource(1) r0.y, l4, {of_lds}\nlds_load_id(1) r0.z, l4\n\
             uav_raw_store_id(0) mem.xyz, l0, r0"
        );
        assert_eq!(
            run(1, 1, &body, &[("uav0", &[0, 0, 0, 6])]).unwrap(),
            [6, 6, new, new],
            "{uav}"
        );
    }
    let body = "dcl_uav_id(0)_type(1d)_fmtx(uint)\nuav_add_id(0) l1, l2\nuav_add_id(0) l2, l2";
    assert_eq!(
        run(100, 300, body, &[("uav0", &[0, 0])]).unwrap(),
        [0, 60_000]
    );
}

const REVERSE: &str = "dcl_struct_lds_id(0) 8, 200\ndcl_literal l20, 199, 0, 0, 0\ndcl_raw_uav_id(0)\n\
    lds_store_vec_id(0) mem.x, vTidInGrpFlat, l4, vAbsTidFlat\nfence_threads_lds\n\
    iadd r0.x, l20.x, vTidInGrpFlat_neg(x)\nlds_load_vec_id(0) r1.xy, r0.x, l0\n\
    ishl r2.x, vAbsTidFlat, l2\nuav_raw_store_id(0) mem.x, r2.x, r1.y";

#[test]
fn a_barrier_orders_the_wavefronts_of_a_group() {
    let reversed: Vec<_> = (0..600).map(|n| n / 200 * 200 + 199 - n % 200).collect();
    assert_eq!(
        run(200, 3, REVERSE, &[("uav0", &[0; 600])]).unwrap(),
        reversed
    );
    assert_ne!(
        run(
            200,
            3,
            &REVERSE.replace("_threads", ""),
            &[("uav0", &[0; 600])]
        )
        .unwrap(),
        reversed
    );

    let body = "dcl_lds_size_per_thread 8\ndcl_lds_sharing_mode _wavefrontRel\n\
                lds_write_vec_lOffset(4) mem.x, vaTid.x\nfence_threads_lds\n\
                ixor r0.x, vTid, l1\nmov r0.y, l4\nlds_read_vec r1.x, r0.xy\nmov g[vaTid.x], r1.x";
    assert_eq!(
        run(2, 1, body, &[("g[]", &[9; 8])]).unwrap(),
        [1, 1, 1, 1, 0, 0, 0, 0]
    );
}

#[test]
fn a_wavefront_may_wait_for_another_and_a_group_for_an_earlier_one() {
    // Each group's first wavefront waits for its second, which waits for the group before.
    let body = "dcl_raw_uav_id(0)\nushr r0.x, vTidInGrpFlat, l6\nimad r1.x, vThreadGrpIdFlat, l2, l1\n\
                iadd r1.x, r1.x, r0.x_neg(x)\nwhileloop\nuav_read_or_id(0) r2.x, l0, l0\nieq r2.x, r2.x, r1.x\n\
                break_logicalnz r2.x\nendloop\niadd r1.x, r1.x, l1\nuav_raw_store_id(0) mem.x, l0, r1.x";
    assert_eq!(run(65, 4, body, &[("uav0", &[0])]).unwrap(), [8]);
}

#[test]
fn constants_and_temporaries_take_indices() {
    let body = "dcl_cb cb1[3]\ndcl_indexed_temp_array x1[1]\ndcl_indexed_temp_array x0[3]\nmov r0.x, vAbsTidFlat\n\
                mov x1[0], l9\nmov x0[0], l0\nmov x0[1], l0\nmov x0[r0.x].y, cb1[r0.x + 1].w\nmov r1.x, x0[0].y\n\
                mov r1.y, x0[1].y\nmov r1.z, cb1[cb1[0].y].x\nmov r1.w, x1[0]\niadd r0.x, r0.x, l1\nmov g[r0.x-1], r1";
    let constants: Vec<_> = (0..12).collect();
    let found = run(3, 1, body, &[("g[]", &[0; 12]), ("cb1", &constants)]).unwrap();
    assert_eq!(found, [7, 0, 4, 9, 0, 11, 4, 9, 0, 0, 4, 9]);
}

#[test]
fn ids_count_along_three_axes() {
    let source = "il_cs_2_0\ndcl_max_thread_per_group 256\ndcl_literal l0, 3, 0, 0, 0\nimul r0.x, vAbsTidFlat, l0\n\
                  mov r1.xyz, vTidInGrp\nmov r1.w, vTidInGrpFlat\nmov g[r0.x], r1\n\
                  mov r1.xyz, vThreadGrpId\nmov r1.w, vThreadGrpIdFlat\nmov g[r0.x+1], r1\nmov g[r0.x+2], vAbsTid\nend";
    let context = Context::new();
    let module = context.load(compile(source).unwrap());
    let memory = context.bind(module, "g[]", context.buffer(&[0; 70 * 12 * 12]));
    context
        .wait(context.launch(module, [5, 7, 2], [2, 3, 2]).unwrap())
        .unwrap();
    for (n, found) in (0..).zip(memory.read(70 * 12 * 12).chunks(12)) {
        let (t, g) = (n % 70, n / 70);
        let ([x, y, z], [i, j, k]) = ([t % 5, t / 5 % 7, t / 35], [g % 2, g / 2 % 3, g / 6]);
        assert_eq!(
            found,
            [x, y, z, t, i, j, k, g, i * 5 + x, j * 7 + y, k * 2 + z, 0]
        );
    }
}

#[test]
fn what_is_undefined_on_the_hardware_is_a_fault() {
    let cases = [
        (
            "dcl_lds_id(0) 8\nlds_add_id(0) l8, l1",
            "line 5: byte 8 is outside the 8 bytes of the LDS",
        ),
        (
            "dcl_lds_id(0) 8\nlds_store_short_id(0) l1, l1",
            "the address 1 is not a multiple of 2",
        ),
        (
            "dcl_indexed_temp_array x0[2]\nmov r0, x0[l2.x]",
            "outside the 32 bytes of the indexed temporary",
        ),
        (
            "if_logicalnz vTidInGrpFlat\nfence_threads\nendif",
            "line 5: not every thread reaches",
        ),
        (
            "ushr r0, vTidInGrpFlat, l6\nret_logicalz r0.x\nfence_threads",
            "line 6: not every wavefront reaches",
        ),
        (
            "ushr r0, vTidInGrpFlat, l6\nif_logicalz r0.x\nfence_threads\nelse\nfence_threads\nendif",
            "every wavefront",
        ),
    ];
    for (code, reason) in cases {
        refused(
            run(
                128,
                2,
                &format!("mov g[0], l0\n{code}"),
                &[("g[]", &[0; 4])],
            ),
            reason,
        );
    }
}
