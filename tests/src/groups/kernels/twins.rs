//! Runs the same text as Rust and as a kernel.

/// Defines each function twice. Those of the second list take an input, and `compare` holds the two
/// to the same results.
macro_rules! twins {
    ($($(#[$mark:meta])? fn $helper:ident $parameters:tt $(-> $result:ty)? $code:block)*; $($name:ident |$x:ident| $body:block)*) => {
        #[allow(clippy::style, clippy::complexity, clippy::suspicious, reason = "it tries out each way to write a thing")]
        mod rust {
            use super::*;
            $(fn $helper $parameters $(-> $result)? $code)*
            pub(super) const ALL: &[(&str, fn(u32) -> u32)] = &[$((stringify!($name), |$x| $body)),*];
        }
        #[allow(clippy::style, clippy::complexity, clippy::suspicious, reason = "it tries out each way to write a thing")]
        mod kernels {
            use super::*;
            $(#[device] $(#[$mark])? fn $helper $parameters $(-> $result)? $code)*
            $(#[device] fn $name($x: u32) -> u32 $body)*

            #[kernel]
            pub(super) fn all(results: &mut [u32]) {
                let x = global_id() as u32;
                results.chunk(x, host!(rust::ALL.len())).copy_from_slice(&[$($name(x)),*]);
            }
        }

        fn compare(context: &Context) -> anyhow::Result<()> {
            const INPUTS: usize = 40;
            let stream = context.device.stream()?;
            let mut results = stream.zeros(INPUTS * rust::ALL.len())?;
            let config = LaunchConfig::grid(1).group(INPUTS);
            kernels::all::compile(&context.device)?.launch(&stream, config, (&mut results,))?;
            for (x, results) in (0..).zip(stream.download(&results)?.chunks(rust::ALL.len())) {
                for (&(name, function), &found) in rust::ALL.iter().zip(results) {
                    anyhow::ensure!(found == function(x), "`{name}` of {x} is {found}, and in Rust {}", function(x));
                }
            }
            Ok(())
        }
    };
}
pub(super) use twins;
