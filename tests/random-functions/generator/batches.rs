//! The kernels that call the programs, and the table of them.

use proc_macro2::{Ident, TokenStream};
use quote::{format_ident, quote};

use crate::scope::has_floats;

const PROGRAMS_PER_KERNEL: usize = 8;

pub(crate) fn all(seeds: &[u64]) -> TokenStream {
    // Programs without floats have kernels of their own, for devices whose floats are not exact.
    let (with_floats, without): (Vec<u64>, Vec<u64>) =
        seeds.iter().partition(|&&seed| has_floats(seed));
    let batches = without
        .chunks(PROGRAMS_PER_KERNEL)
        .chain(with_floats.chunks(PROGRAMS_PER_KERNEL));
    let (modules, names): (Vec<_>, Vec<_>) = batches.map(batch).unzip();
    quote! {
        #(#modules)*
        pub(crate) const BATCHES: &[crate::Batch] = &[#(#names::BATCH),*];
    }
}

/// A module with the programs of `seeds` and their kernel, and its name.
fn batch(seeds: &[u64]) -> (TokenStream, Ident) {
    let name = format_ident!("batch_{}", seeds[0]);
    let modules: Vec<_> = seeds
        .iter()
        .map(|seed| format_ident!("seed_{seed}"))
        .collect();
    let files: Vec<_> = modules
        .iter()
        .map(|module| format!("/{module}.rs"))
        .collect();
    let positions = 0..seeds.len();
    let count = seeds.len();
    let has_floats = has_floats(seeds[0]);
    let module = quote! {
        mod #name {
            use gpu_hl::prelude::*;
            use crate::compare::{Batch, Input, Outcome, Program, SCRATCH};
            use crate::support::*;

            #(mod #modules {
                use super::*;
                include!(concat!(env!("OUT_DIR"), #files));
            })*

            const SCRATCH_LEN: usize = SCRATCH.len();

            #[kernel]
            fn run(inputs: &[Input], data: &[u32], scratch: &mut [i16], outcomes: &mut [Outcome]) {
                let input = inputs[global_id()];
                #({
                    let call = global_id() * #count + #positions;
                    let own = &mut scratch[call * SCRATCH_LEN..][..SCRATCH_LEN];
                    let mut log = Log::new();
                    let result = #modules::entry(input.a, input.b, input.c as u8, data, own, &mut log);
                    outcomes[call] = Outcome { result, log: log.hash };
                })*
            }

            pub(super) const BATCH: Batch = Batch {
                programs: &[#(Program {
                    seed: #seeds,
                    file: concat!(env!("OUT_DIR"), #files),
                    entry: #modules::entry,
                }),*],
                launch: |stream, inputs, data, scratch, outcomes| {
                    run::launch(stream, LaunchConfig::grid(1).group(inputs.len()), (inputs, data, scratch, outcomes))
                },
                has_floats: #has_floats,
            };
        }
    };
    (module, name)
}
