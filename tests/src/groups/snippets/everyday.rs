//! Kernels as people write them for CuPy, PyCUDA and CudaMat, each against the same formula in
//! Rust.

use anyhow::{Context as _, Result, ensure};
use gpu_hl::prelude::*;

use super::kit::{holds, map, stream_with_f64};
use super::language::all_hold;
use crate::harness::Context;

type Reference<T> = fn(T) -> T;

const REAL: &[(&str, Reference<f64>)] = &[
    ("c[idx] = 1.0f / (1.0f + __expf(-a[idx]))", |x| 1.0 / (1.0 + (-x).exp())),
    (
        "typedef decltype(a[0]) T;
         const T x = a[idx];
         c[idx] = x * normcdf(x) + T(0.5) * std::max(x, T(0))",
        |x| x * 0.5 * libm::erfc(-x / 2f64.sqrt()) + 0.5 * x.max(0.0),
    ),
    (
        "float s, co;
         sincosf(a[idx], &s, &co);
         const float2 turned = make_float2(2 * co - s, 2 * s + co);
         c[idx] = turned.x * turned.y;",
        |x| (2.0 * x.cos() - x.sin()) * (2.0 * x.sin() + x.cos()),
    ),
    (
        "struct Moments { float mean, m2; int n; };
         __device__ void push(Moments &m, const float &v) {
             const auto delta = v - m.mean;
             m.mean += delta / static_cast<float>(++m.n);
             m.m2 += delta * (v - m.mean);
         }
         Moments m{};
         for (int k = 1; k <= 3; ++k) push(m, k * a[idx]);
         c[idx] = m.m2 / m.n",
        |x| 2.0 * x * x / 3.0,
    ),
    (
        "__device__ inline float dot(const float3 &p, const float3 &q) { return p.x * q.x + p.y * q.y + p.z * q.z; }
         __device__ float3 unit(float3 v) { float r = rnorm3df(v.x, v.y, v.z); return {v.x * r, v.y * r, v.z * r}; }
         c[idx] = __saturatef(dot(unit({a[idx], 1, 2}), float3{1, 0, 0}));",
        |x| (x / (x * x + 5.0).sqrt()).max(0.0),
    ),
    (
        "unsigned bits = __float_as_uint(a[idx]);
         c[idx] = __uint_as_float(bits & 0x7fff0000u) + __popc(bits >> 23)",
        |x| {
            let bits = (x as f32).to_bits();
            f64::from(f32::from_bits(bits & 0x7fff_0000)) + f64::from((bits >> 23).count_ones())
        },
    ),
    (
        "using namespace std;
         float airy = a[idx] == 0 ? 1 : 2 * j1f(a[idx]) / a[idx];
         c[idx] = airy * airy + erfinvf(erff(a[idx] / 4))",
        |x| (2.0 * libm::j1(x) / x).powi(2) + x / 4.0,
    ),
    (
        "__device__ bool roots(float p, float q, float *low, float *high) {
             float d = p * p / 4 - q;
             if (d < 0) return false;
             *low = -p / 2 - sqrtf(d), *high = -p / 2 + sqrtf(d);
             return true;
         }
         float low;
         if (!roots(a[idx], 0.5f, &low, &c[idx])) c[idx] = -1",
        |x| if x * x < 2.0 { -1.0 } else { -x / 2.0 + (x * x / 4.0 - 0.5).sqrt() },
    ),
];

const COMPLEX: &[(&str, Reference<Complex<f64>>)] = &[
    (
        "pycuda::complex<float> w(0, 1);
         c[idx] = a[idx] * exp(w * a[idx].real())",
        |z| z * Complex::cis(z.re),
    ),
    (
        "const complex<float> z = a[idx];
         float norm = thrust::norm(z);
         c[idx] = complex<float>(real(z) / norm, -imag(z) / norm) + thrust::polar(abs(z), 2 * arg(z));",
        |z| z.inv() + z * z / z.norm(),
    ),
    (
        "cuFloatComplex z = make_cuFloatComplex(a[idx].x, a[idx].y);
         c[idx] = cuCaddf(cuCmulf(z, cuConjf(z)), cuCdivf(z, make_cuComplex(0, 2)));
         c[idx].y += cuCabsf(z) - cuCimagf(z);",
        |z| z * z.conj() + z / Complex::new(0.0, 2.0) + Complex::new(0.0, z.norm() - z.im),
    ),
    (
        "auto z = static_cast<std::complex<float>>(a[idx]);
         z.imag(0.5f * z.imag());
         c[idx] = {std::tanh(z).real(), log10(asinh(z)).imag()}",
        |z| {
            let z = Complex::new(z.re, 0.5 * z.im);
            Complex::new(z.tanh().re, z.asinh().log10().im)
        },
    ),
];

const ARGUMENTS: [f32; 9] = [-2.5, -1.75, -0.6, -0.1, 0.3, 0.9, 1.25, 2.0, 3.0];

pub(super) fn real_kernels(context: &Context) -> Result<()> {
    check_real_kernels(context, false, 1e-5)
}

pub(super) fn fast_math(context: &Context) -> Result<()> {
    check_real_kernels(context, true, 1e-4)
}

fn check_real_kernels(context: &Context, fast_math: bool, tolerance: f64) -> Result<()> {
    let stream = context.device.stream()?;
    let arguments = stream.upload(&ARGUMENTS)?;
    for (text, reference) in REAL {
        let snippet = Snippet::builder(text).fast_math(fast_math).unary()?;
        let results = stream
            .download(&snippet.run_as::<f32>(&stream, &arguments)?)
            .context(*text)?;
        for (x, found) in ARGUMENTS.into_iter().zip(results) {
            let expected = reference(x.into());
            ensure!(
                (f64::from(found) - expected).abs() < tolerance,
                "{text}\ngives {found} for {x}, not {expected}"
            );
        }
    }
    Ok(())
}

pub(super) fn complex_kernels(context: &Context) -> Result<()> {
    let stream = context.device.stream()?;
    let arguments = ARGUMENTS.map(|x| Complex::new(x, 0.7 - x * x / 4.0));
    for (text, reference) in COMPLEX {
        let results: Vec<Complex<f32>> = map(&stream, text, &arguments).context(*text)?;
        let widened = |z: Complex<f32>| Complex::new(z.re.into(), z.im.into());
        for (z, found) in arguments.into_iter().zip(results) {
            let expected = reference(widened(z));
            ensure!(
                (widened(found) - expected).norm() < 1e-5,
                "{text}\ngives {found} for {z}, not {expected}"
            );
        }
    }
    Ok(())
}

/// What C++ adds, which the group `c` cannot judge.
pub(super) fn cpp(context: &Context) -> Result<()> {
    let definitions = "
        using real = double;
        struct Pair { int first; real second; };
        int before_and_after(const int &seen, int &changed) { int before = seen; changed++; return 10 * before + seen; }
        int none{}, five(5 * one), list[]{1, 2, 3}, v = one, w = one;
        auto half = one / 2.0f;
        auto &last = list[one + 1];
        const auto &copy = one + 1;
        const long &widened = w;
        Pair pairs[2] = {{}, Pair{one, 2}};
        decltype(a[0]) like[2] = {2.5f};
        complex<double> z{1, 2}, zs[] = {{3, 4}, 5};
        uchar4 pixel = {1, 2, 300};
        last += 10; w = 7;";
    let conditions = [
        "none == 0 && five == 5 && sizeof list == 12 && list[2] == 13",
        "half == 0.5f && sizeof half == 4 && copy == 2 && widened == 1",
        "before_and_after(v, v) == 12",
        "pairs[0].second == 0 && pairs[one].second == 2 && sizeof(Pair) == 16",
        "like[0] == 2 && like[one] == 0 && sizeof like == 8 && (decltype(a[0]))1.5f == 1",
        "z == 1 + 2 * I && zs[0].imag() == 4 && zs[one] == 5 && norm(zs[0]) == 25",
        "pixel.z == 44 && pixel.w == 0 && int{} == 0 && static_cast<unsigned char>(257 * one) == 1",
        "sizeof(float3) == 12 && sizeof(char3) == 3 && sizeof(struct { char tag; float4 v; }) == 32",
        "std::numeric_limits<float>::max() == FLT_MAX && std::numeric_limits<short>::lowest() == -32768",
        "std::numeric_limits<double>::infinity() == CUDART_INF && CUDART_PI_F == M_PIf",
        "isnan(std::max(NAN * one, 1.0f)) && std::min(1.0f, NAN * one) == 1 && std::min(one, -3) == -3",
    ];
    all_hold(&stream_with_f64(context)?, definitions, &conditions)
}

pub(super) fn intrinsics(context: &Context) -> Result<()> {
    let definitions = "
        #define NEAR(found, expected) (fabs((found) - (expected)) < 1e-5)
        float x = one, s, t;
        double d = one, u, v;
        unsigned word = 0x12345678u * one;";
    let conditions = [
        "__popc(-one) == 32 && __popcll(-one) == 64 && __clz(one) == 31 && __clz(one - 1) == 32 && __clzll(one) == 63",
        "__ffs(one - 1) == 0 && __ffs(8 * one) == 4 && __ffsll(1L << 40 * one) == 41",
        "__brev(word) == 0x1e6a2c48 && __brevll(one) == 1UL << 63",
        "__byte_perm(word, 0xaabbccdd, 0x7403 * one) == 0xaadd7812",
        "__funnelshift_l(word, 0xaabbccdd, 40) == 0xbbccdd12 && __funnelshift_r(word, 0xaabbccdd, 8) == 0xdd123456",
        "__mulhi(-one, 5) == -1 && __umulhi(-one, 5) == 4 && __mul64hi(-one, 5) == -1 && __umul64hi(-one, 5) == 4",
        "__mul24(0x1ffffff * one, 3) == -3 && __umul24(0x1ffffff * one, 3) == 0x2fffffd",
        "__sad(-3 * one, 4, 10) == 17 && __usad(-one, 1, 0) == UINT_MAX - 1 && umin(-one, 2) == 2 && llmax(-one, -2) == -1",
        "__float_as_int(-x) == (int)0xbf800000 && __int_as_float(0x40000000 * one) == 2",
        "__double_as_longlong(d) == 0x3ffL << 52 && __longlong_as_double(one * 1L << 62) == 2",
        "__double2hiint(-d) == (int)0xbff00000 && __double2loint(d + DBL_EPSILON) == 1",
        "__hiloint2double(0x3ff00000, one) == 1 + DBL_EPSILON",
        "__float2int_rn(2.5f * x) == 2 && __float2int_rd(-0.5f * x) == -1 && __float2int_ru(0.1f * x) == 1",
        "__float2uint_rz(-3 * x) == 0 && __double2ll_rn(5e9 * d) == 5000000000 && __uint2float_rn(-one) == 0x1p32f",
        "__half2float(__float2half(2049 * x)) == 2048 && __double2float_rn(0.1 * d) == 0.1f",
        "__saturatef(2 * x) == 1 && __saturatef(-x) == 0 && __saturatef(NAN * x) == 0 && __saturatef(x / 4) == 0.25f",
        "__fadd_rn(x, 2) == 3 && __fmul_rn(x, 2) == 2 && __dsub_rn(d, 2) == -1 && __drcp_rn(4 * d) == 0.25",
        "__fmaf_rn(x, 2, 3) == 5 && __dsqrt_rn(9 * d) == 3 && NEAR(__fdividef(x, 4), 0.25) && __ldg(a + idx) == 1",
        "NEAR(__expf(x), M_E) && NEAR(__exp10f(x / 2), sqrt(10)) && NEAR(__powf(2 * x, 1.5f), sqrt(8))",
        "NEAR(__logf(2 * x), M_LN2) && NEAR(__log2f(8 * x), 3) && NEAR(__log10f(100 * x), 2) && NEAR(__tanf(x), tan(1))",
        "(__sincosf(x, &s, &t), NEAR(s, sin(1)) && NEAR(t, cos(1)) && NEAR(__sinf(x), s) && NEAR(__cosf(x), t))",
        "(sincospi(1.5 * d, &u, &v), u == -1 && v == 0)",
        "NEAR(rcbrt(8 * d), 0.5) && NEAR(rhypot(3 * d, 4), 0.2) && NEAR(norm3d(1e300 * d, 2e300, 2e300) / 1e300, 3)",
        "NEAR(norm4df(x, 1, 1, 1), 2) && NEAR(rnorm4d(d, 1, 1, 1), 0.5)",
    ];
    all_hold(&stream_with_f64(context)?, definitions, &conditions)
}

/// The newer built-in names are free for operands.
pub(super) fn operands_hide_functions(context: &Context) -> Result<()> {
    let stream = context.device.stream()?;
    let snippet = Snippet::builder("y1[idx] = norm * y0[idx] + std")
        .input("y0")
        .scalar("norm")
        .scalar("std")
        .output("y1");
    let snippet = snippet.build()?;
    let y0 = stream.upload(&[1, 2])?;
    let mut outputs = snippet
        .call()
        .with("y0", &y0)
        .with("norm", 3)
        .with("std", 1)
        .run(&stream)?;
    holds(&stream, &outputs.take::<i32>("y1")?, &[4, 7])
}
