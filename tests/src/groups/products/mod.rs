//! Matrix products keep to the bound that the manual states, whatever their sizes and layouts.

mod factor;
mod fusion;
mod numbers;
mod reference;
mod shapes;
mod sizes;

use gpu_hl::DType;

use crate::harness::Case;

pub(crate) const CASES: &[Case] = &[
    Case::new("sizes_f16", |context| sizes::of(context, DType::F16)),
    Case::new("sizes_bf16", |context| sizes::of(context, DType::BF16)),
    Case::new("sizes_f32", |context| sizes::of(context, DType::F32)),
    Case::new("sizes_f64", |context| sizes::of(context, DType::F64)),
    Case::new("sizes_c64", |context| sizes::of(context, DType::ComplexF32)),
    Case::new("sizes_c128", |context| {
        sizes::of(context, DType::ComplexF64)
    }),
    Case::new("sizes_i8", |context| sizes::of(context, DType::I8)),
    Case::new("sizes_i32", |context| sizes::of(context, DType::I32)),
    Case::new("transposes", shapes::transposes),
    Case::new("views", shapes::views),
    Case::new("batches", shapes::batches),
    Case::new("vectors", shapes::vectors),
    Case::new("empty_axes", shapes::empty_axes),
    Case::new("long_inner_axes", shapes::long_inner_axes),
    Case::new("special_values_stay_put", shapes::special_values_stay_put),
    Case::new("work_after", fusion::work_after),
    Case::new("work_before", fusion::work_before),
    Case::new("a_fault_passes_through", fusion::a_fault_passes_through),
    Case::new("mistakes_are_errors", fusion::mistakes_are_errors),
];
