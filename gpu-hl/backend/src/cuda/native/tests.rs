//! Reading the symbols of a cubin.

use super::cubin::{demangle, symbols};
use crate::native::Code;

const SOURCE: &str = r#"
struct Opaque;
struct Half { unsigned short bits; };
struct Triple { int a, b, c; };
__device__ int counts[4];
namespace tables { __constant__ float weights[2]; }
#define T float
__global__ void mix(T alpha, Triple t, const float4* __restrict__ x, unsigned n) { printf("%f", sinf(alpha)); }
extern "C" __global__ void others(const void*, Opaque*, volatile Half*, bool, const char&, int**) {}
"#;

#[test]
fn mangled_names_are_read_unless_they_are_templates() {
    let names = [
        "_Z3mixf6Triple",
        "_ZN1a2bc3defEv",
        "_ZL5table",
        "_Z3sumIfEvPT_",
        "_ZN1a3sumIfEEvv",
        "_ZZ1kE1z",
        "_Z9x",
        "x",
    ];
    let expected = [
        Some("mix"),
        Some("a::bc::def"),
        Some("table"),
        None,
        None,
        None,
        None,
        None,
    ];
    assert_eq!(
        names.map(demangle),
        expected.map(|name| name.map(String::from))
    );
}

#[test]
#[ignore = "needs NVRTC"]
fn a_cubin_that_is_cut_off_anywhere_is_refused() {
    let cubin = Code::cuda(SOURCE).compile_for_cuda(90).unwrap().code;
    let mut variables = symbols("whole", &cubin).unwrap().variables;
    variables.sort();
    assert_eq!(
        variables,
        [
            ("_ZN6tables7weightsE".into(), false),
            ("counts".into(), true)
        ]
    );
    assert!((0..cubin.len()).all(|length| symbols("part", &cubin[..length]).is_err()));
}
