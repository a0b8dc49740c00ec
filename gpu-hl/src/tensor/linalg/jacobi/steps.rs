//! The steps of Jacobi's method, as a team does them.

use super::Problem;
use crate::lang::dynamic::Item;
use crate::lang::{Slice, Val};
use crate::prelude::*;
use crate::tensor::linalg::entry::{
    Entry, Part, copysign, epsilon, from_real, part, power_of_two, sqrt,
};
use crate::tensor::linalg::memory::{Line, Matrix, Workspace};
use crate::tensor::linalg::team::{Defect, Team, require};

/// The work on one matrix. The workspace has G, a column for the values, one for their places in
/// the result, and then V if that is kept.
#[derive(Clone, Copy)]
pub(super) struct Jacobi {
    team: Team,
    problem: Problem,
    work: Workspace,
    index: Val<usize>,
    size: Val<u32>,
}

/// The rounds in a sweep, after which every column has met every other.
#[device(only)]
pub(super) fn rounds(size: u32) -> u32 {
    (size - 1) | 1
}

/// The columns of one of the `size / 2` pairs of a round, as in a round-robin tournament.
///
/// An odd number of columns lie on a ring, and those meet that are equally far from the round's
/// own. That one rests, or meets the last column if `size` is even.
#[device(only)]
fn pair_in_round(size: u32, round: u32, pair: u32) -> (u32, u32) {
    let ring = rounds(size);
    let distance = pair + size % 2;
    let on_ring = |position: u32| select(position >= ring, position - ring, position);
    let partner = select(distance == 0, ring, on_ring(round + ring - distance));
    (on_ring(round + distance), partner)
}

impl Jacobi {
    pub(super) fn new(
        team: Team,
        problem: Problem,
        spill: &Slice<Item>,
        index: Val<usize>,
        size: Val<u32>,
    ) -> Self {
        let columns = size * (problem.matrices() as u32).into() + 2.into();
        Self {
            team,
            problem,
            work: Workspace::new(team, spill, index, size, columns),
            index,
            size,
        }
    }

    fn size(self) -> Val<u32> {
        self.size
    }

    fn team(self) -> Team {
        self.team
    }

    fn index(self) -> Val<usize> {
        self.index
    }

    fn is_eigen(self) -> Val<bool> {
        (self.problem == Problem::Eigen).into()
    }

    fn keeps_vectors(self) -> Val<bool> {
        (self.problem != Problem::SingularValues).into()
    }

    /// A column of G.
    fn image(self, column: Val<u32>) -> Line {
        self.work.column(column)
    }

    fn values(self) -> Line {
        self.work.column(self.size)
    }

    fn places(self) -> Line {
        self.work.column(self.size + 1.into())
    }

    /// A column of V.
    fn vector(self, column: Val<u32>) -> Line {
        self.work.column(self.size + column + 2.into())
    }

    /// Sets G to the matrix and V to the identity. G is divided by a power of two, so that its
    /// largest entry is about 1, and that unit is returned.
    #[device]
    pub(super) fn start(self, matrices: &[Item]) -> Part {
        let team = self.team();
        let size = self.size();
        let matrix = Matrix::new(matrices, self.index(), size, size);
        let given = |row: u32, column: u32| {
            if self.is_eigen() {
                let lower = matrix.read(row.max(column), row.min(column));
                let mirrored = select(row > column, lower, lower.conjugate());
                select(row == column, from_real(lower.real_part()), mirrored)
            } else {
                matrix.read(column, row).conjugate()
            }
        };

        let mut largest = Part::ZERO;
        team.all()
            .each_entry(size, size, &mut |row: u32, column: u32| {
                largest = largest.max(given(row, column).size());
            });
        largest = team.all().greatest(largest);
        let is_finite = largest < Part::GREATEST;
        require(is_finite, self.index(), Defect::NotFinite);

        // A matrix that is not finite is taken for zero, so that all later steps see numbers.
        let unit = power_of_two(largest);
        let factor = Part::ONE / unit;
        team.all()
            .each_entry(size, size, &mut |row: u32, column: u32| {
                let entry = select(is_finite, given(row, column).scaled(factor), Entry::ZERO);
                self.image(column).write(row, entry);
                if self.keeps_vectors() {
                    self.vector(column)
                        .write(row, select(row == column, Entry::ONE, Entry::ZERO));
                }
            });
        team.synchronize();
        unit
    }

    /// This lane's part of the 2 x 2 matrix that a rotation of two columns makes diagonal: its
    /// diagonal, and the entry above that.
    #[device]
    fn project(self, first: u32, second: u32) -> (Part, Part, Entry) {
        let mut of_first = Part::ZERO;
        let mut of_second = Part::ZERO;
        let mut mixed = Entry::ZERO;
        self.team().down().each(0, self.size(), &mut |row: u32| {
            let x = self.image(first).read(row);
            let y = self.image(second).read(row);
            if self.is_eigen() {
                let u = self.vector(first).read(row).conjugate();
                let v = self.vector(second).read(row);
                of_first += (u * x).real_part();
                of_second += (v.conjugate() * y).real_part();
                // Rounding leaves `Vᴴ G` not quite Hermitian, and only that part of it can
                // converge.
                mixed += u * y + x.conjugate() * v;
            } else {
                of_first += x.square();
                of_second += y.square();
                mixed += x.conjugate() * y;
            }
        });
        let weight = select(self.is_eigen(), part(0.5), Part::ONE);
        (of_first, of_second, mixed.scaled(weight))
    }

    /// Rotates a `pair` of columns of a `round`, if there is one and the matrix `is_active`. Tells
    /// whether they were so far from done that another sweep is needed.
    #[device]
    pub(super) fn rotate(self, round: u32, pair: u32, is_active: bool) -> bool {
        let team = self.team();
        let size = self.size();
        let exists = pair < size / 2;
        let (first, second) = pair_in_round(size, round, pair);
        let mut own = (Part::ZERO, Part::ZERO, Entry::ZERO);
        if exists {
            own = self.project(first, second);
        }
        let add =
            |x: (Part, Part, Entry), y: (Part, Part, Entry)| (x.0 + y.0, x.1 + y.1, x.2 + y.2);
        let (of_first, of_second, mixed) = team.down().reduce(own, &add);

        // What the rounding error of `mixed` is in proportion to. A column of G that is no larger
        // than the rounding errors of the matrix has no direction to speak of, and is left alone.
        let negligible = epsilon() * epsilon() / part(16.0);
        let (reference, matters) = if self.is_eigen() {
            (
                of_first.abs().max(of_second.abs()).max(Part::ONE),
                is_active,
            )
        } else {
            let has_directions = of_first.min(of_second) > negligible;
            (sqrt(of_first * of_second), is_active & has_directions)
        };
        let factor = Part::ONE / reference;
        let coupling = mixed.scaled(factor);
        let excess = coupling.square() / (epsilon() * epsilon());
        let rotates = matters & (excess > part(0.25));

        // The smaller of the two angles that make the matrix diagonal.
        let half_gap = (of_second - of_first) * factor * part(0.5);
        let radius = sqrt(half_gap * half_gap + coupling.square());
        let tangent = coupling.over(half_gap + copysign(radius, half_gap));
        let tangent = select(rotates, tangent, Entry::ZERO);
        let cosine = Part::ONE / sqrt(Part::ONE + tangent.square());
        let sine = tangent.scaled(cosine);
        // A cosine that is rounded to 1 would lengthen the columns a little each time.
        let versine = sine.square() / (Part::ONE + cosine);

        // Teams that share vector instructions are quicker if they all take the same way.
        if select(team.is_alone(), rotates, exists) {
            turn(
                team,
                self.image(first),
                self.image(second),
                size,
                (sine, versine),
            );
            if self.keeps_vectors() {
                turn(
                    team,
                    self.vector(first),
                    self.vector(second),
                    size,
                    (sine, versine),
                );
            }
        }
        // The sums may be off by a few times the root of their length.
        matters & (excess > part(16.0) * size as Part)
    }

    /// Writes the values in their order, and the columns of V and of G in the same order.
    #[device]
    pub(super) fn finish(
        self,
        unit: Part,
        values: &mut [Part],
        vectors: &mut [Item],
        images: &mut [Item],
    ) {
        let team = self.team();
        let size = self.size();
        self.find_values();

        team.all().each(0, size, &mut |column: u32| {
            let own = self.values().read(column).real_part();
            let mut place = 0u32;
            for other in 0..size {
                let value = self.values().read(other).real_part();
                let is_before = select(self.is_eigen(), value < own, value > own);
                place += (is_before | (value == own) & (other < column)) as u32;
            }
            self.places().write(column, from_real(place as Part));
            if team.is_needed() {
                values[self.index() * size as usize + place as usize] = own * unit;
            }
        });
        team.synchronize();

        if self.keeps_vectors() && team.is_needed() {
            let vectors = Matrix::new(vectors, self.index(), size, size);
            let images = Matrix::new(images, self.index(), size, size);
            team.all()
                .each_entry(size, size, &mut |row: u32, column: u32| {
                    let place = self.places().read(column).real_part() as u32;
                    vectors.write(row, place, self.vector(column).read(row));
                    if !self.is_eigen() {
                        images.write(row, place, self.image(column).read(row));
                    }
                });
        }
    }

    /// An eigenvalue is a Rayleigh quotient, and a singular value is the length of a column of G.
    #[device]
    fn find_values(self) {
        let team = self.team();
        let size = self.size();
        let across = team.across();
        for turn in 0..size.div_ceil(across.width()) {
            let column = turn * across.width() + across.own();
            let mut product = Part::ZERO;
            let mut square = Part::ZERO;
            if column < size {
                team.down().each(0, size, &mut |row: u32| {
                    let image = self.image(column).read(row);
                    if self.is_eigen() {
                        let vector = self.vector(column).read(row);
                        product += (vector.conjugate() * image).real_part();
                        square += vector.square();
                    } else {
                        square += image.square();
                    }
                });
            }
            square = team.down().total(square);
            let value = if self.is_eigen() {
                team.down().total(product) / square
            } else {
                sqrt(square)
            };
            if (column < size) & team.down().is_first() {
                self.values().write(column, from_real(value));
            }
        }
        team.synchronize();
    }
}

/// Rotates two columns by the angle that has this sine and this versine, which is 1 less the
/// cosine.
#[device(only)]
fn turn(
    #[host] team: Team,
    #[host] first: Line,
    #[host] second: Line,
    size: u32,
    (sine, versine): (Entry, Part),
) {
    team.down().each(0, size, &mut |row: u32| {
        let x = first.read(row);
        let y = second.read(row);
        first.write(row, x - (sine.conjugate() * y + x.scaled(versine)));
        second.write(row, y + (sine * x - y.scaled(versine)));
    });
}
