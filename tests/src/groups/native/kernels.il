; The kernels in kernels.cu. Each is a shader of its own.

; kernel saxpy
il_cs_2_0
dcl_max_thread_per_group 64
dcl_raw_uav_id(2)
dcl_raw_uav_id(7)
dcl_cb cb0[2]
dcl_literal l0, 2, 0, 0, 0
ult r0.x___, vAbsTid.x, cb0[1].x
if_logicalnz r0.x
    ishl r0.x___, vAbsTid.x, l0.x
    uav_raw_load_id(2) r1.x___, r0.x
    uav_raw_load_id(7) r2.x___, r0.x
    mad_ieee r2.x___, cb0[0].x, r1.x, r2.x
    uav_raw_store_id(7) mem.x___, r0.x, r2.x
endif
end

; kernel values
il_cs_2_0
dcl_max_thread_per_group 64
dcl_raw_uav_id(0)
dcl_cb cb0[8]
dcl_literal l0, 0, 8, 16, 31
dcl_literal l1, 16, 32, 48, 64
ibit_extract r0.x___, l0.y, l0.x, cb0[0].x
ishr r0._y__, r0.x, l0.w
mov r0.__zw, cb0[1].xyxy
uav_raw_store_id(0) mem.xyzw, l0.x, r0
mov r0, l0.x
ubit_extract r0.x___, l0.y, l0.x, cb0[2].x
ftou r0.__z_, cb0[3].z
uav_raw_store_id(0) mem.xyzw, l1.x, r0
mov r0.x___, cb0[3].w
ishr r0._y__, r0.x, l0.w
mov r0.__zw, cb0[4].xyxy
uav_raw_store_id(0) mem.xyzw, l1.y, r0
ibit_extract r0.x___, l0.z, l0.x, cb0[5].x
ftou r0.__z_, cb0[6].x
ishr r0._y_w, r0.xxzz, l0.w
uav_raw_store_id(0) mem.xyzw, l1.z, r0
ftou r0.x___, cb0[6].y
mov r0.__z_, cb0[7].x
ishr r0._y_w, r0.xxzz, l0.w
uav_raw_store_id(0) mem.xyzw, l1.w, r0
end

; kernel named_types
il_cs_2_0
dcl_max_thread_per_group 64
dcl_raw_uav_id(0)
dcl_raw_uav_id(1)
dcl_cb cb0[1]
dcl_literal l0, 24, 4, 4, 0
imad r0.xy__, vAbsTid.x, l0.xy, l0.zw
uav_raw_load_id(0) r1.x___, r0.x
mul_ieee r1.x___, cb0[0].x, r1.x
uav_raw_store_id(1) mem.x___, r0.y, r1.x
end

; kernel first_vector
il_cs_2_0
dcl_max_thread_per_group 64
dcl_raw_uav_id(0)
dcl_raw_uav_id(1)
dcl_literal l0, 0, 0, 0, 0
uav_raw_load_id(0) r0, l0.x
add r0.x___, r0.x, r0.w
uav_raw_store_id(1) mem.x___, l0.x, r0.x
end

; kernel nothing
il_cs_2_0
dcl_max_thread_per_group 64
end

; kernel length_of
il_cs_2_0
dcl_max_thread_per_group 64
dcl_raw_uav_id(0)
dcl_raw_uav_id(1)
dcl_cb cb0[1]
dcl_literal l0, 0, 0, 0, 0
uav_raw_store_id(1) mem.x___, l0.x, cb0[0].x
end

; kernel slow
il_cs_2_0
dcl_max_thread_per_group 64
dcl_raw_uav_id(0)
dcl_cb cb0[2]
dcl_literal l0, 2, 1, 3, -1
ishl r0.xy__, vAbsTid.x, l0.x
mov r1.x___, cb0[0].x
whileloop
    break_logicalz r1.x
    imad r0._y__, r0.y, r0.y, l0.y
    iadd r1.x___, r1.x, l0.w
endloop
ult r1.x___, vAbsTid.x, cb0[1].x
if_logicalnz r1.x
    ine r1.x___, r0.y, l0.z
    iand r1.x___, r1.x, l0.y
    uav_raw_load_id(0) r2.x___, r0.x
    iadd r2.x___, r2.x, r1.x
    uav_raw_store_id(0) mem.x___, r0.x, r2.x
endif
end

; kernel census
; No register holds the sizes, so each is one more than the greatest id.
il_cs_2_0
dcl_max_thread_per_group 256
dcl_raw_uav_id(0)
dcl_literal l0, 0, 4, 8, 1
dcl_literal l1, 12, 16, 20, 24
iadd r0.xyz_, vThreadGrpId.xyz, l0.w
iadd r1.xyz_, vTidInGrp.xyz, l0.w
uav_umax_id(0) l0.x, r0.x
uav_umax_id(0) l0.y, r0.y
uav_umax_id(0) l0.z, r0.z
uav_umax_id(0) l1.x, r1.x
uav_umax_id(0) l1.y, r1.y
uav_umax_id(0) l1.z, r1.z
uav_add_id(0) l1.w, l0.w
end

; kernel reverse
; It has no dynamic shared memory, and is for one group. The first lane swaps from both ends.
il_cs_2_0
dcl_max_thread_per_group 64
dcl_raw_uav_id(0)
dcl_cb cb0[1]
dcl_literal l0, 0, 4, 4, -4
if_logicalz vAbsTid.x
    mov r0.x___, l0.x
    imad r0._y__, cb0[0].x, l0.y, l0.w
    whileloop
        ige r1.x___, r0.x, r0.y
        break_logicalnz r1.x
        uav_raw_load_id(0) r2.x___, r0.x
        uav_raw_load_id(0) r3.x___, r0.y
        uav_raw_store_id(0) mem.x___, r0.x, r3.x
        uav_raw_store_id(0) mem.x___, r0.y, r2.x
        iadd r0.xy__, r0.xy, l0.zw
    endloop
endif
end

; kernel reverse_32
il_cs_2_0
dcl_num_thread_per_group 32
dcl_raw_uav_id(0)
dcl_lds_id(1) 128
dcl_literal l0, 2, 124, 0, 0
ishl r0.x___, vAbsTid.x, l0.x
ishl r1.x___, vTidInGrp.x, l0.x
uav_raw_load_id(0) r2.x___, r0.x
lds_store_id(1) r1.x, r2.x
fence_threads_lds
ixor r1.x___, r1.x, l0.y
lds_load_id(1) r2.x___, r1.x
uav_raw_store_id(0) mem.x___, r0.x, r2.x
end
