mdef(7)_out(1)_in(2)
  dcl_literal l0, 100, 100, 100, 100
  imad r0, in0, l0, in1
  mov out0, r0
mend
IL_CS_2_0
dcl_num_thread_per_group 2 , 1,1
call 1024;$
endmain
func 1024 ; the kernel
  mov   r0 , l0
  mcall(7) (r1.xy__) , ( r0, cb0[ 0 ].y )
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
end
