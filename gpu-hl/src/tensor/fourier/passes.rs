//! A transform that is too long for one group, by Cooley and Tukey's "four steps".
//!
//! A line of `rows * columns` items is seen as a matrix. Its columns are transformed, each item is
//! multiplied by a twiddle factor, and its rows are transformed. The transpose of that is the
//! result. The last three steps are one pass, and the first may be split again.

use smallvec::{SmallVec, smallvec};

use super::axis::{Along, fits};
use crate::Result;
use crate::fourier::{Transform, small_factors};
use crate::generator::layout::Extents;
use crate::tensor::graph::Untyped;

type Factors = SmallVec<[usize; 4]>;

/// The length along the axis has a small prime factor, and more than one pass can take.
pub(super) fn transform(along: Along, x: &Untyped) -> Result<Untyped> {
    let (primes, large_factors) = small_factors(x.shape()[along.axis]);
    let mut factors = balanced_factors(x, &primes);
    if along.is_inverse {
        // The forward transform's last pass and the inverse's first are then alike, and can be one.
        factors.reverse();
    }
    if large_factors > 1 {
        // Only the first pass has no twiddle factors, and so can be any transform.
        factors.insert(0, large_factors);
    }
    by_factors(along, x, &factors)
}

/// As few lengths of passes as can have the product of `primes`, and of about one size.
fn balanced_factors(x: &Untyped, primes: &[usize]) -> Factors {
    let shared_among = |passes: usize| {
        let mut factors: Factors = smallvec![1; passes];
        for &prime in primes.iter().rev() {
            factors.sort_unstable();
            factors[0] *= prime;
        }
        factors.sort_unstable();
        factors
    };
    let all_fit = |factors: &Factors| factors.iter().all(|&len| fits(x, len, true));
    let mut choices = (1..primes.len()).map(shared_among);
    choices.find(all_fit).unwrap_or_else(|| primes.into())
}

fn by_factors(along: Along, x: &Untyped, factors: &[usize]) -> Result<Untyped> {
    let Along { site, axis, .. } = along;
    let (&columns, earlier) = factors.split_last().expect("a length has a factor");
    if earlier.is_empty() {
        return along.complex(x);
    }
    let len = x.shape()[axis];
    let mut shape = Extents::from_slice(x.shape());
    shape[axis] = len / columns;
    shape.insert(axis + 1, columns);
    let by_columns = by_factors(along, &x.reshaped(site, &shape)?, earlier)?;

    let mut order = Vec::from_iter(0..shape.len());
    order.swap(axis, axis + 1);
    let transposed = by_columns.permuted(site, &order)?;
    let rows = Untyped::positions_along(x.graph(), site, transposed.shape(), axis + 1)?;
    let last_pass = Transform {
        whole_len: Some(len),
        ..along.transform_of(&transposed, columns, false)
    };
    let result = along.pass(&transposed, last_pass, Some(&rows))?;
    result.reshaped(site, x.shape())
}
