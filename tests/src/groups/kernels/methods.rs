//! `#[device]` on impl blocks and traits, and the same functions called from plain Rust.

use std::ops::{Add, AddAssign, Index, IndexMut, Mul, Neg};

use anyhow::{Result, ensure};
use gpu_hl::lang::Ordering::Relaxed;
use gpu_hl::prelude::*;

use crate::harness::{Context, same};
use shapes::{Area, AreaOnDevice, Disc, Scaled, double};

#[derive(Clone, Copy, Debug, Default, PartialEq, Element)]
#[repr(C)]
struct Point {
    x: f32,
    y: f32,
}

#[device]
impl Point {
    const UNIT: Self = Self::new(1.0, 1.0);

    const fn new(x: f32, y: f32) -> Self {
        Self { x, y }
    }

    fn dot(self, other: Self) -> f32 {
        self.x * other.x + self.y * other.y
    }

    fn length(&self) -> f32 {
        Self::dot(*self, *self).sqrt()
    }

    fn flipped(mut self) -> Self {
        std::mem::swap(&mut self.x, &mut self.y);
        self
    }

    fn map(self, function: impl Fn(f32) -> f32) -> Self {
        Self::new(function(self.x), function(self.y))
    }
}

#[device]
impl Add for Point {
    type Output = Self;

    fn add(self, other: Self) -> Self::Output {
        Self::new(self.x + other.x, self.y + other.y)
    }
}

/// It differs from `+`, to show which of the two is called.
#[device]
impl AddAssign<f32> for Point {
    fn add_assign(&mut self, step: f32) {
        self.x += step;
    }
}

#[device]
impl Mul<f32> for Point {
    type Output = Self;

    fn mul(self, factor: f32) -> Self {
        self.map(|part| part * factor)
    }
}

#[device]
impl Mul<Point> for f32 {
    type Output = Point;

    fn mul(self, point: Point) -> Point {
        point * self
    }
}

#[device]
impl Neg for Point {
    type Output = Self;

    fn neg(self) -> Self {
        self * -1.0
    }
}

#[device]
impl Index<usize> for Point {
    type Output = f32;

    fn index(&self, axis: usize) -> &f32 {
        match axis {
            0 => &self.x,
            _ => &self.y,
        }
    }
}

#[device]
impl From<u32> for Point {
    fn from(n: u32) -> Self {
        Self::new(n as f32, 0.5)
    }
}

#[derive(Clone, Copy, Data)]
struct Random(u32);

#[device]
impl Random {
    fn next(&mut self) -> u32 {
        self.0 = self.0.wrapping_mul(747_796_405).wrapping_add(1);
        self.0 >> 20
    }
}

#[derive(Clone, Copy, Data)]
struct Grid<T>([T; 6]);

#[device]
impl<T: Copy> Grid<T> {
    fn filled(item: T) -> Self {
        Self([item; 6])
    }
}

#[device]
impl<T> Index<(usize, usize)> for Grid<T> {
    type Output = T;

    fn index(&self, (row, column): (usize, usize)) -> &Self::Output {
        &self.0[row * 3 + column]
    }
}

#[device]
impl<T> IndexMut<(usize, usize)> for Grid<T> {
    fn index_mut(&mut self, (row, column): (usize, usize)) -> &mut T {
        &mut self.0[row * 3 + column]
    }
}

#[derive(Clone, Copy, Data)]
enum Light {
    Off,
    On { power: u32 },
}

#[device]
impl Light {
    fn brighten(&mut self) {
        match self {
            Self::Off => *self = Self::On { power: 1 },
            Self::On { power } => *power *= 3,
        }
    }

    fn power(&self) -> Option<u32> {
        let Self::On { power } = *self else {
            return None;
        };
        Some(power)
    }
}

mod shapes {
    use gpu_hl::prelude::*;

    #[device]
    pub(super) trait Area {
        fn unit() -> Self;

        fn area(&self) -> f32;

        fn weight(&self, density: f32) -> f32 {
            self.area() * density
        }
    }

    #[derive(Clone, Copy, Data)]
    pub(super) struct Disc(pub f32);

    #[device]
    impl Area for Disc {
        fn unit() -> Self {
            Self(1.0)
        }

        fn area(&self) -> f32 {
            3.0 * self.0 * self.0
        }
    }

    #[derive(Clone, Copy, Data)]
    pub(super) struct Scaled<S>(pub S, pub f32);

    #[device]
    impl<S: Area> Area for Scaled<S> {
        fn unit() -> Self {
            Scaled(S::unit(), 2.0)
        }

        fn area(&self) -> f32 {
            self.0.area() * self.1
        }

        fn weight(&self, _density: f32) -> f32 {
            self.area() + 0.25
        }
    }

    #[device]
    pub(super) fn double(x: u32) -> u32 {
        x * 2
    }
}

#[device]
fn heavier<A: Area>(first: &A, second: &impl Area) -> f32 {
    first.weight(2.0).max(second.weight(3.0))
}

#[device]
fn total<T: Copy + Add<Output = T>, const N: usize>(items: [T; N]) -> T {
    let mut sum = items[0];
    #[unroll]
    for i in 1..N {
        sum = sum + items[i];
    }
    sum
}

#[device]
fn twice<F: Fn(u32) -> u32>(function: F, x: u32) -> u32 {
    function(function(x))
}

#[device]
fn squared_length(point: &Point) -> f32 {
    point.dot(*point)
}

const RESULTS: usize = 12;

#[device]
fn everything(n: u32) -> [f32; RESULTS] {
    fn cube(x: f32) -> f32 {
        x * x * x
    }
    let start: Point = n.into();
    let mut point = -(start + Point::UNIT * 2.0).flipped() + 0.5 * Point::from(n + 1);
    point += 4.0;
    let mut random = Random(n);
    let mut grid = Grid::filled(1);
    let mut light = Light::Off;
    for _ in 0..n % 4 {
        let row = random.next() as usize % 2;
        grid[(row, 2)] += random.next();
        light.brighten();
    }
    let mut sum = 0.0;
    for item in [start, point].iter() {
        sum += squared_length(item);
    }
    let powers: [u32; 3] = std::array::from_fn(|i| n << i);
    [
        point.length(),
        point[n as usize % 2],
        (grid[(0, 2)] + 7 * grid[(1, 2)]) as f32,
        light.power().map_or(0, double) as f32,
        heavier(&Disc(n as f32), &Scaled(Disc::unit(), 90.0)),
        <Scaled<Disc> as Area>::unit().area(),
        total([start, point, Point::default()]).y + total::<f32, 2>([1.0, cube(sum)]),
        twice(shapes::double, twice(|x| x + n, 1)) as f32,
        f32::from(n as u8) + f32::max(sum, 100.0),
        (std::cmp::min(n, 5) + powers[n % 3]) as f32,
        (3..9).contains(&n) as u32 as f32 + (..=2.5).contains(&point.x) as u32 as f32 * 2.0,
        (n as u8 + 40 == b',') as u32 as f32,
    ]
}

#[kernel]
fn for_each_lane(results: &mut [[f32; RESULTS]]) {
    results[global_id()] = everything(global_id() as u32);
}

pub(super) fn run_on_both_sides(context: &Context) -> Result<()> {
    const LANES: u32 = 16;
    let stream = context.device.stream()?;
    let mut results = stream.zeros(LANES as usize)?;
    for_each_lane::launch(
        &stream,
        LaunchConfig::grid(1).group(LANES as usize),
        (&mut results,),
    )?;
    same(
        &stream.download(&results)?,
        &(0..LANES).map(everything).collect::<Vec<_>>(),
    )?;
    // The plain forms are the user's own text, so one value anchors them all.
    same(&everything(0)[4..6], &[270.25, 6.0])
}

#[derive(Data)]
struct Log<'a, T> {
    entries: &'a mut [T],
    len: usize,
}

#[device]
impl<'a, T: Copy> Log<'a, T> {
    fn new(entries: &'a mut [T]) -> Self {
        Self { entries, len: 0 }
    }

    fn push(&mut self, entry: T) {
        self.entries[self.len] = entry;
        self.len += 1;
    }
}

#[derive(Data)]
struct Sieve<'a> {
    divisors: &'a [u32],
    kept: Log<'a, u32>,
}

#[device]
impl Sieve<'_> {
    fn get(&self, n: u32) -> Option<u32> {
        if divides_any(self.divisors, n) {
            None
        } else {
            Some(n)
        }
    }
}

#[device]
fn divides_any(divisors: &[u32], n: u32) -> bool {
    for &divisor in divisors {
        if n.is_multiple_of(divisor) {
            return true;
        }
    }
    false
}

#[device]
fn offer(sieve: &mut Sieve, n: u32) {
    if let Some(n) = sieve.get(n) {
        sieve.kept.push(n);
    }
}

#[device]
fn sift(divisors: &[u32], out: &mut [u32]) {
    let mut sieve = Sieve {
        divisors: &divisors[1..],
        kept: Log::new(&mut out[1..]),
    };
    for n in 0..20 {
        offer(&mut sieve, n);
    }
    out[0] = sieve.kept.len as u32;
}

#[kernel]
fn sift_on_device(divisors: &[u32], out: &mut [u32]) {
    sift(divisors, out);
}

pub(super) fn structs_hold_slices(context: &Context) -> Result<()> {
    let stream = context.device.stream()?;
    let divisors = [1, 2, 3];
    let mut out = stream.zeros(8)?;
    sift_on_device::launch(
        &stream,
        LaunchConfig::grid(1).group(1),
        (&stream.upload(&divisors)?, &mut out),
    )?;
    let mut plain = [0; 8];
    sift(&divisors, &mut plain);
    same(&plain, &[7, 1, 5, 7, 11, 13, 17, 19])?;
    same(&stream.download(&out)?, &plain)
}

#[device]
fn lane() -> u32 {
    local_id() as u32
}

#[device]
fn halved<T: Real>(x: T) -> T {
    x / 2 as T
}

/// Nothing in its own text shows that it needs a device.
#[device]
fn half_of_lane() -> u32 {
    halved(lane())
}

#[device]
fn count(counts: &mut [u32]) {
    counts[half_of_lane()].fetch_add(Options::step(), Relaxed);
}

struct Options;

impl Options {
    #[device(only)]
    fn step() -> u32 {
        3
    }
}

#[kernel]
fn count_pairs(counts: &mut [u32]) {
    count(counts);
}

pub(super) fn device_words_still_compile(context: &Context) -> Result<()> {
    let stream = context.device.stream()?;
    let mut counts = stream.zeros(2)?;
    count_pairs::launch(&stream, LaunchConfig::grid(1).group(3), (&mut counts,))?;
    same(&stream.download(&counts)?, &[6, 3])?;
    let panic = std::panic::catch_unwind(lane)
        .err()
        .and_then(|panic| panic.downcast::<&str>().ok());
    ensure!(
        panic.is_some_and(|message| message.contains("only kernels")),
        "plain Rust could ask for a lane"
    );
    Ok(())
}
