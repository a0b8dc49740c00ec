//! Programs in which running plain Rust once, while building, would give another result than
//! Rust's.

use std::hash::{Hash, Hasher};
use std::sync::atomic::AtomicU32;
use std::sync::atomic::Ordering::Relaxed;

use anyhow::Result;
use gpu_hl::lang::{Target, Val};
use gpu_hl::prelude::*;

use super::twins::twins;
use crate::harness::{Context, refused, same};

#[derive(Clone, Copy, Data)]
struct Key<T> {
    id: T,
    row: u32,
}

#[device]
impl<T: PartialEq> PartialEq for Key<T> {
    fn eq(&self, other: &Self) -> bool {
        self.id == other.id
    }
}

#[derive(Clone, Copy, PartialEq, Data)]
struct Entry {
    keys: [Key<u32>; 2],
    weight: Option<f32>,
}

#[derive(Clone, Copy, Default, Data)]
struct Counter {
    count: u32,
    step: u32,
}

#[device]
impl Counter {
    fn new(step: u32) -> Self {
        Self {
            step,
            ..Self::default()
        }
    }

    fn next(&mut self) -> u32 {
        self.advance(self.step + 1);
        self.count
    }

    fn advance(&mut self, by: u32) {
        add_to(&mut self.count, &self.step, by);
    }

    fn peek(&self) -> u32 {
        self.count
    }

    fn plus(self, other: u32) -> u32 {
        self.count + other
    }

    /// Complex numbers have a method of this name, which takes its receiver by value.
    fn scale(&mut self, by: u32) {
        self.count *= by;
    }
}

#[device]
impl std::ops::AddAssign for Counter {
    fn add_assign(&mut self, other: Self) {
        self.count += other.count;
    }
}

#[derive(Clone, Copy, Data)]
struct Cursor<'a> {
    items: &'a [u32],
    position: usize,
}

#[device]
impl Cursor<'_> {
    fn next(&mut self) -> u32 {
        self.position += 1;
        self.items[self.position - 1]
    }
}

#[derive(Clone, Copy, Data)]
struct Grid([u32; 4]);

#[device]
impl Grid {
    fn cell(&mut self, row: usize, column: usize) -> &mut u32 {
        &mut self.0[row * 2 + column]
    }

    fn greater(&self) -> &u32 {
        if self.0[0] > self.0[3] {
            &self.0[0]
        } else {
            &self.0[3]
        }
    }
}

/// Its own `==` holds opposite directions to be equal, which patterns do not.
#[derive(Clone, Copy, Data)]
enum Compass {
    N,
    E,
    S,
}

#[device]
impl PartialEq for Compass {
    fn eq(&self, other: &Self) -> bool {
        *self as u32 % 2 == *other as u32 % 2
    }
}

/// Types with the names of the library's.
mod own {
    use gpu_hl::lang::{Data, device};

    #[derive(Clone, Copy, Data)]
    pub(super) struct Vec3(pub u32);

    #[derive(Clone, Copy, Data)]
    pub(super) struct Texture {
        pub xy: u32,
    }

    #[device]
    impl Vec3 {
        pub(super) fn new(x: u32) -> Self {
            Self(x + 1)
        }

        pub(super) fn gamma(self) -> u32 {
            self.0 * self.0
        }
    }

    #[device]
    impl From<u32> for Vec3 {
        fn from(x: u32) -> Self {
            Self(x * 2)
        }
    }

    #[device(plain)]
    pub(super) fn shade(texture: Texture) -> u32 {
        Vec3::new(texture.xy).gamma()
    }
}

#[device]
fn add_to(total: &mut u32, first: &u32, second: u32) {
    *total += *first + second;
}

twins! {
    fn exchange_marked(first: &mut u32, second: &mut u32) {
        (*first, *second) = (*second, *first);
    };

    clone_from |x| {
        let mut a = x;
        if x > 20 { a.clone_from(&7); }
        a
    }
    a_generator_in_a_loop |x| {
        let mut counter = Counter::default();
        let mut sum = 0;
        for _ in 0..x { sum += counter.next(); }
        counter.advance(counter.peek());
        sum + counter.peek() * 1000
    }
    temporaries_and_clones |x| {
        let mut counter = Counter::new(x);
        Counter::new(x).next() + counter.clone().next() * 100 + counter.next() * 10_000
    }
    a_clone_is_apart_from_its_source |x| {
        let mut pair = (Counter::new(x), [Counter::new(1); 2]);
        add_to(&mut pair.0.count.clone(), &1, x);
        let mut sum = pair.clone().0.next() + pair.0.to_owned().next();
        for counter in pair.1.iter_mut() { sum += counter.clone().next(); }
        if let Some(first) = pair.1.first_mut() { sum += first.clone().next(); }
        let items = [x, 5];
        let mut cursor = Cursor { items: &items, position: 0 };
        sum += cursor.clone().next() + cursor.next();
        sum + 1000 * (pair.0.count + pair.1[0].count)
    }
    a_mutable_item_stays_a_reference |x| {
        let mut counters = [Counter::new(x); 3];
        let mut spare = Counter::new(0);
        for counter in counters.iter_mut() {
            let mut alias = counter;
            if x > 20 { alias = &mut spare; }
            alias.count += 1;
        }
        counters.iter_mut().zip(0..3).map(|(counter, _)| counter).for_each(|counter| counter.step += 2);
        let mut held = Some(counters[1]);
        if let Some(counter) = &mut held {
            let alias = counter;
            alias.next();
        }
        if let Some(counter) = held.as_mut() { counter.count += 5; }
        counters[2].count + counters[2].step * 10 + held.as_ref().map_or(0, |counter| counter.count) * 1000
    }
    a_method_named_as_one_of_numbers |x| {
        let mut counter = Counter { count: x, ..Default::default() };
        counter.scale(3);
        counter.scale(counter.peek());
        counter.count + Counter::default().plus(x)
    }
    a_method_returns_an_item |x| {
        let mut grid = Grid([20, 0, 0, 0]);
        *grid.cell(x as usize % 2, 1) += x;
        *grid.greater() + grid.0[1] * 100
    }
    patterns_ignore_the_users_equality |x| {
        match [Compass::N, Compass::E, Compass::S][x as usize % 3] { Compass::N => 1, Compass::E => 2, Compass::S => 3 }
    }
    types_named_as_the_librarys |x| {
        own::shade(own::Texture { xy: x }) + own::Vec3::from(x).0 * 10_000 + Vec3::new(x, 1, 2).x
    }
    a_closure_keeps_its_state |x| {
        let mut count = x;
        let mut next = move || { count += 1; count };
        let mut sum = 0;
        for _ in 0..x { sum += next(); }
        sum + count
    }
    sums_of_mixed_signs |x| {
        let step = x as i8 * 3 - 60;
        let (sum, wrapped) = (x as i8 - 20).overflowing_add_unsigned(x as u8 * 6);
        let ends = (x as u8 * 6).saturating_add_signed(step) as u32 + (x as i8).saturating_add_unsigned(100) as u32;
        x.checked_add_signed(-20).unwrap_or(77) + (sum as u8 as u32) * 100 + ends * 100_000 + ((wrapped as u32) << 31)
    }
    a_cast_literal_is_rounded_once |x| {
        (1.000_000_059_604_644_776 as f32).to_bits() + x
    }
    the_ends_of_a_range_are_usizes |x| {
        let mut offset = 0;
        for _ in 0..x % 8 { offset += 1 << 30; }
        let tail = (offset >> 31)..4;
        [5, 6, 7, 8][tail].len() as u32
    }
    an_exchange_in_a_branch |x| {
        let mut a = x;
        let mut b = 20;
        if a > b { exchange_marked(&mut a, &mut b); }
        a * 100 + b
    }
    the_users_equality |x| {
        let key = |row: u32| Key { id: x.min(row), row };
        let entry = |row: u32| Entry { keys: [key(row), key(50)], weight: Some(1.0) };
        (key(10) == key(20)) as u32 + 2 * (entry(15) != entry(30)) as u32 + 4 * (Some(key(5)) == Some(key(9))) as u32
    }
    the_index_of_get_is_a_usize |x| {
        let items = [x, 6, 7, 8];
        let mut offset = 0;
        for _ in 0..x % 8 { offset += 1 << 30; }
        let is_there = items.get(5_000_000_000).is_some() || items.get(1 << 33).is_some() || items.get(..1 << 32).is_some();
        items.get(offset).map_or(1000, |item| *item) + is_there as u32
    }
    equality_with_a_bound |x| {
        (Tagged(x % 2, 1) == Tagged(1, x % 3)) as u32
    }
    an_index_changes_its_array |x| {
        let mut items = [x, 6, 7];
        items[0] += items[{ items[2] += x; x as usize % 3 }];
        items[{ items[1] = 9; x as usize % 2 }] + items[2] * 1000
    }
    an_index_is_a_usize |x| {
        let mut offset = 0;
        for _ in 0..x % 8 { offset += 1 << 30; }
        [5, 6, 7, 8][offset >> 31]
    }
}

pub(super) fn state_changes_on_the_device(context: &Context) -> Result<()> {
    compare(context)
}

fn exchange<T>(first: &mut T, second: &mut T) {
    std::mem::swap(first, second);
}

#[derive(Clone, Copy, Data)]
struct ById<T>(T, u32);

impl<T: PartialEq> PartialEq for ById<T> {
    fn eq(&self, other: &Self) -> bool {
        self.0 == other.0
    }
}

#[derive(Clone, Copy, Data)]
struct Roughly(f32);

impl PartialEq for Roughly {
    fn eq(&self, other: &Self) -> bool {
        (self.0 - other.0).abs() < 1e-6
    }
}

#[derive(Clone, Copy, Data)]
struct Edge<T: Default>(T, T);

impl<T: Default + PartialEq> PartialEq for Edge<T> {
    fn eq(&self, other: &Self) -> bool {
        self.0 == other.0 && self.1 == other.1 || self.0 == other.1 && self.1 == other.0
    }
}

#[derive(Clone, Copy, Data)]
struct Degrees(u32);

impl PartialEq for Degrees {
    fn eq(&self, other: &Self) -> bool {
        self.0 % 360 == other.0 % 360
    }
}

trait Label {}

impl Label for u32 {}

/// Its bound keeps its `PartialEq` from being tried.
#[derive(Clone, Copy, Data)]
struct Labelled<T: Label>(T, u32);

impl<T: Label + PartialEq> PartialEq for Labelled<T> {
    fn eq(&self, other: &Self) -> bool {
        self.0 == other.0
    }
}

/// Its `PartialEq` is for one parameter alone.
#[derive(Clone, Copy, Data)]
struct Near<T>(T);

impl PartialEq for Near<f32> {
    fn eq(&self, other: &Self) -> bool {
        (self.0 - other.0).abs() < 0.5
    }
}

#[derive(Clone, Copy, PartialEq, Data)]
struct Tagged<T: Label + PartialEq>(T, u32);

static TICKETS: AtomicU32 = AtomicU32::new(0);

#[derive(Clone, Copy, Data)]
struct Ticket(u32);

impl Default for Ticket {
    fn default() -> Self {
        Self(TICKETS.fetch_add(1, Relaxed))
    }
}

struct Office {
    issued: u32,
}

const OFFICE: Office = Office { issued: 0 };

impl Office {
    fn now() -> Self {
        Self {
            issued: TICKETS.load(Relaxed),
        }
    }

    fn issue(&self) -> u32 {
        self.issued + Ticket::default().0
    }
}

fn update<T: Copy>(place: &mut T, change: impl Fn(&mut T)) -> T {
    let before = *place;
    change(place);
    before
}

fn overwrite(place: &mut Val<u32>, value: Val<u32>) {
    *place = value;
}

#[device]
fn is_even(n: u32) -> bool {
    n == 0 || is_odd(n - 1)
}

#[device]
fn is_odd(n: u32) -> bool {
    n != 0 && is_even(n - 1)
}

#[derive(Data)]
struct Window<'a> {
    items: &'a [u32],
}

#[derive(Data)]
struct Clearing<'a> {
    items: &'a mut [u32],
}

impl Drop for Clearing<'_> {
    fn drop(&mut self) {
        self.items.fill(0);
    }
}

#[kernel]
fn differing(#[host] which: u32, x: &mut [u32]) {
    let mut a = x[0];
    let mut counter = Counter::new(a);
    let mut counters = [counter; 2];
    let mut front = Shared::<u32>::new();
    let mut back = Shared::<u32>::new();
    let mut early = (0..a).rev();
    let mut late = (a..9).rev();
    let mut first = Window { items: &[1, 2] };
    let mut second = Window { items: &[3, 4] };
    match which {
        0 if a > 5 => exchange(&mut a, &mut counter.step), // variables
        1 => exchange(&mut x[0], &mut a),                  // an element
        2 => a = (ById(a, 1) == ById(a, 2)) as u32,        // by id
        3 => a = ((1, Roughly(a as f32)) != (1, Roughly(2.0))) as u32, // roughly
        4 => a = is_even(a) as u32,
        5 => a = counter.plus(counter.next()),    // receiver
        6 => exchange(&mut front, &mut back),     // shared
        7 => exchange(&mut early, &mut late),     // iterators
        8 => exchange(&mut first, &mut second),   // windows
        9 => _ = Clearing { items: x },           // destructor
        10 => overwrite(&mut x[1], a),            // a handle
        11 => x[1] = update(&mut a, |a| *a += 1), // generic
        12 => a = (Edge(a, 1) == Edge(1, a)) as u32, // undirected
        13 => a = (Degrees(a) == Degrees(5)) as u32, // periodic
        14 => a = Ticket::default().0,            // varying default
        15 => a = Office::now().issued,           // of the host
        16 => a = OFFICE.issue(),                 // of a constant
        17 => a = counters[1].plus(counters[1].next()), // indexed receiver
        18 => counters[counter.next() as usize] += Counter::new(counter.next()), // both sides
        19 => counters
            .iter_mut()
            .for_each(|item| a = item.plus(item.next())), // item as receiver
        20 => a = (Labelled(a, 1) == Labelled(a, 2)) as u32, // own bound
        21 => a = (Near(a as f32) == Near(0.25)) as u32, // one parameter
        _ => {}
    }
    x[0] = a;
}

pub(super) fn what_would_differ_is_refused(_: &Context) -> Result<()> {
    let cases = [
        ("// variables", "cannot take this `&mut`"),
        ("// an element", "mark it `#[device]`"),
        ("// by id", "`ById` has its own `PartialEq`"),
        ("// roughly", "`Roughly` has its own `PartialEq`"),
        ("fn is_even", "`is_even` comes to call itself"),
        ("// receiver", "an argument changes the method's receiver"),
        ("// shared", "writes through this `&mut`"),
        ("// iterators", "could replace this iterator"),
        ("// windows", "writes through this `&mut`"),
        ("// destructor", "kernels run no destructors"),
        ("// a handle", "writes through this `&mut`"),
        ("// generic", "cannot take this `&mut`"),
        ("// undirected", "`Edge` has its own `PartialEq`"),
        ("// periodic", "`Degrees` has its own `PartialEq`"),
        ("// varying default", "gives another value each time"),
        ("// of the host", "this call would run once"),
        ("// of a constant", "this call would run once"),
        (
            "// indexed receiver",
            "an argument changes the method's receiver",
        ),
        ("// both sides", "changes what the other uses"),
        (
            "// item as receiver",
            "an argument changes the method's receiver",
        ),
        ("// own bound", "`Labelled` may have its own `PartialEq`"),
        ("// one parameter", "`Near` may have its own `PartialEq`"),
    ];
    for (which, (mark, message)) in (0..).zip(cases) {
        let line = include_str!("meaning.rs")
            .lines()
            .position(|line| line.contains(mark))
            .unwrap_or(0)
            + 1;
        refused(
            differing::build(&Target::NVIDIA, which),
            &[&format!("meaning.rs:{line}"), message],
        )?;
    }
    differing::build(&Target::NVIDIA, cases.len() as u32)?;
    Ok(())
}

#[derive(Clone)]
struct Setting {
    name: &'static str,
    factor: f32,
}

impl Hash for Setting {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.name.hash(state);
    }
}

#[kernel]
fn scale(#[host] setting: Setting, x: &mut [f32]) {
    x[0] *= setting.factor;
}

#[kernel]
fn shift(#[host] by: Roughly, x: &mut [f32]) {
    x[0] += by.0;
}

pub(super) fn a_partial_hash_runs_the_right_kernel(_: &Context) -> Result<()> {
    let stream = Device::host(gpu_hl::HostOptions::default())?.stream()?;
    let mut x = stream.upload(&[1.0])?;
    let config = LaunchConfig::grid(1).group(1);
    for factor in [2.0, 3.0, 2.0] {
        scale::launch(
            &stream,
            config,
            Setting {
                name: "same",
                factor,
            },
            (&mut x,),
        )?;
        shift::launch(&stream, config, Roughly(factor), (&mut x,))?;
    }
    same(&stream.download(&x)?, &[32.0])
}
