il_ps_2_0
dcl_input_position_interp(linear_noperspective) vWinCoord0.xy__
dcl_output_generic o0
dcl_literal l0, 1, 0x2, 3.0f, -4
whileloop
  breakc_relop(lt) r0.x, l0.z
  continue_logicalz r0.y
  discard_logicalnz r0.z
endloop
mad_x2 o0, vWinCoord0.xyxy, r0_invert, l0
end
