//! Forward transforms of a few items, written out as straight-line code.

use super::number::{Number, Precision};
use super::radices::small_factors;
use super::twiddle::{root_of_unity, turned};

/// How a butterfly of a composite radix is made of `rows` by `columns` smaller ones.
struct Grid {
    rows: usize,
    columns: usize,
    /// Whether the two have no common factor, so that no twiddle factors lie between them.
    is_coprime: bool,
}

impl Grid {
    /// Nothing for 1 or a prime.
    fn of(radix: usize) -> Option<Self> {
        let (primes, _) = small_factors(radix);
        let &prime = primes.first().filter(|_| primes.len() > 1)?;
        let power: usize = primes.iter().filter(|&&other| other == prime).product();
        let is_coprime = power < radix;
        let rows = match prime {
            _ if is_coprime => power,
            // The twiddle factors of a radix of 4 cost nothing.
            2 if radix > 4 => 4,
            _ => prime,
        };
        Some(Self {
            rows,
            columns: radix / rows,
            is_coprime,
        })
    }
}

/// About how many instructions a butterfly takes.
pub(super) fn cost(radix: usize) -> usize {
    match Grid::of(radix) {
        None if radix == 2 => 4,
        None => (radix - 1) * (radix + 3),
        Some(grid) => {
            let products = match grid.is_coprime || radix == 4 {
                true => 0,
                false => (grid.rows - 1) * (grid.columns - 1),
            };
            grid.rows * cost(grid.columns) + grid.columns * cost(grid.rows) + 4 * products
        }
    }
}

pub(super) fn butterfly<T: Precision>(items: &[Number<T>]) -> Vec<Number<T>> {
    match (items, Grid::of(items.len())) {
        (&[only], _) => vec![only],
        (&[first, second], _) => vec![first + second, first - second],
        (&[first, second, third, fourth], _) => {
            let [even, odd] = [first + third, second + fourth];
            let [one, three] = (first - third).minus_and_plus_i_times(second - fourth);
            vec![even + odd, one, even - odd, three]
        }
        (_, None) => of_odd_prime(items),
        (_, Some(grid)) => of_grid(items, &grid),
    }
}

/// Good and Thomas's algorithm if the sides are coprime, and otherwise Cooley and Tukey's.
fn of_grid<T: Precision>(items: &[Number<T>], grid: &Grid) -> Vec<Number<T>> {
    let radix = items.len();
    let Grid { rows, columns, .. } = *grid;
    let column_step = if grid.is_coprime { rows } else { 1 };

    let along_column = |column: usize| {
        let item = |row: usize| items[(row * columns + column * column_step) % radix];
        butterfly(&Vec::from_iter((0..rows).map(item)))
    };
    let by_columns = Vec::from_iter((0..columns).map(along_column));

    let along_row = |row: usize| {
        let item = |column: usize| match grid.is_coprime {
            true => by_columns[column][row],
            false => turned(by_columns[column][row], row * column, radix),
        };
        butterfly(&Vec::from_iter((0..columns).map(item)))
    };
    let by_rows = Vec::from_iter((0..rows).map(along_row));

    let result = |frequency: usize| match grid.is_coprime {
        true => by_rows[frequency % rows][frequency % columns],
        false => by_rows[frequency % rows][frequency / rows],
    };
    (0..radix).map(result).collect()
}

/// Items that mirror each other meet the same cosine and opposite sines, and so do the results.
/// That saves three quarters of the products.
fn of_odd_prime<T: Precision>(items: &[Number<T>]) -> Vec<Number<T>> {
    let radix = items.len();
    let half = 1..=radix / 2;
    let sums = Vec::from_iter(half.clone().map(|j| items[j] + items[radix - j]));
    let differences = Vec::from_iter(half.clone().map(|j| items[j] - items[radix - j]));

    let total = sums.iter().fold(items[0], |total, &sum| total + sum);
    let mut results = vec![total; radix];
    for frequency in half.clone() {
        let root = |j: usize| root_of_unity(j * frequency, radix);
        let mut even = sums[0].scale_add(root(1).re, items[0]);
        let mut odd = differences[0].scaled(root(1).im);
        for j in half.clone().skip(1) {
            even = sums[j - 1].scale_add(root(j).re, even);
            odd = differences[j - 1].scale_add(root(j).im, odd);
        }
        [results[radix - frequency], results[frequency]] = even.minus_and_plus_i_times(odd);
    }
    results
}
