//! The integer and bit instructions of Evergreen.

/// The low `width` bits. Only the low five bits of a width count.
#[inline(always)]
fn low_bits(width: u32) -> u32 {
    !u32::MAX.wrapping_shl(width)
}

#[inline(always)]
fn signed_field(width: u32, offset: u32, value: i32) -> i32 {
    let field = value.wrapping_shr(offset);
    let unused = width.wrapping_neg();
    if width & 31 == 0 {
        0
    } else {
        field.wrapping_shl(unused).wrapping_shr(unused)
    }
}

/// Where the first set bit is, given the zeros before it; all ones if there is none.
#[inline(always)]
fn found(zeros: u32) -> u32 {
    if zeros == 32 { u32::MAX } else { zeros }
}

#[inline(always)]
fn product24(a: u32, b: u32) -> u64 {
    u64::from(a & 0xFF_FFFF) * u64::from(b & 0xFF_FFFF)
}

#[inline(always)]
fn signed_product24(a: i32, b: i32) -> i32 {
    (a << 8 >> 8).wrapping_mul(b << 8 >> 8)
}

#[inline(always)]
fn align(high: u32, low: u32, shift: u32) -> u32 {
    ((u64::from(high) << 32 | u64::from(low)) >> (shift & 31)) as u32
}

operations! {
    TABLE: 4, 1;
    "iadd"(a: u32, b: u32) -> u32 = a.wrapping_add(b);
    "inegate"(a: u32) -> u32 = a.wrapping_neg();
    "icarry"(a: u32, b: u32) -> u32 = a.overflowing_add(b).1.into();
    "iborrow"(a: u32, b: u32) -> u32 = (a < b).into();
    "imul" | "umul"(a: u32, b: u32) -> u32 = a.wrapping_mul(b);
    "imad" | "umad"(a: u32, b: u32, c: u32) -> u32 = a.wrapping_mul(b).wrapping_add(c);
    "imul_high"(a: i32, b: i32) -> i32 = ((i64::from(a) * i64::from(b)) >> 32) as i32;
    "umul_high"(a: u32, b: u32) -> u32 = ((u64::from(a) * u64::from(b)) >> 32) as u32;
    "umul24"(a: u32, b: u32) -> u32 = product24(a, b) as u32;
    "umul24_high"(a: u32, b: u32) -> u32 = (product24(a, b) >> 32) as u32;
    "umad24"(a: u32, b: u32, c: u32) -> u32 = (product24(a, b) as u32).wrapping_add(c);
    "imul24"(a: i32, b: i32) -> i32 = signed_product24(a, b);
    "imad24"(a: i32, b: i32, c: i32) -> i32 = signed_product24(a, b).wrapping_add(c);
    "udiv"(a: u32, b: u32) -> u32 = a.checked_div(b).unwrap_or(u32::MAX);
    "umod"(a: u32, b: u32) -> u32 = a.checked_rem(b).unwrap_or(u32::MAX);
    "imin"(a: i32, b: i32) -> i32 = a.min(b);
    "imax"(a: i32, b: i32) -> i32 = a.max(b);
    "umin"(a: u32, b: u32) -> u32 = a.min(b);
    "umax"(a: u32, b: u32) -> u32 = a.max(b);

    "ieq"(a: u32, b: u32) -> bool = a == b;
    "ine"(a: u32, b: u32) -> bool = a != b;
    "ilt"(a: i32, b: i32) -> bool = a < b;
    "ige"(a: i32, b: i32) -> bool = a >= b;
    "ult"(a: u32, b: u32) -> bool = a < b;
    "uge"(a: u32, b: u32) -> bool = a >= b;

    "iand" | "and"(a: u32, b: u32) -> u32 = a & b;
    "ior"(a: u32, b: u32) -> u32 = a | b;
    "ixor"(a: u32, b: u32) -> u32 = a ^ b;
    "inot"(a: u32) -> u32 = !a;
    "ishl"(a: u32, b: u32) -> u32 = a.wrapping_shl(b);
    "ishr"(a: i32, b: u32) -> i32 = a.wrapping_shr(b);
    "ushr"(a: u32, b: u32) -> u32 = a.wrapping_shr(b);
    "icbits"(a: u32) -> u32 = a.count_ones();
    "ffb_hi"(a: u32) -> u32 = found(a.leading_zeros());
    "ffb_lo"(a: u32) -> u32 = found(a.trailing_zeros());
    "ffb_shi"(a: i32) -> u32 = found((a ^ (a >> 31)).leading_zeros());
    "ubit_reverse"(a: u32) -> u32 = a.reverse_bits();
    "ubit_extract"(width: u32, offset: u32, a: u32) -> u32 = a.wrapping_shr(offset) & low_bits(width);
    "ibit_extract"(width: u32, offset: u32, a: i32) -> i32 = signed_field(width, offset, a);
    "ubit_insert"(width: u32, offset: u32, field: u32, into: u32) -> u32 = {
        let mask = low_bits(width).wrapping_shl(offset);
        field.wrapping_shl(offset) & mask | into & !mask
    };
    "bfm"(width: u32, offset: u32) -> u32 = low_bits(width).wrapping_shl(offset);
    "bfi"(mask: u32, a: u32, b: u32) -> u32 = a & mask | b & !mask;
    "bitalign"(high: u32, low: u32, bits: u32) -> u32 = align(high, low, bits);
    "bytealign"(high: u32, low: u32, bytes: u32) -> u32 = align(high, low, bytes << 3);
}
