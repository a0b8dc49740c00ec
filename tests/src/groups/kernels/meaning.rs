//! Programs in which running plain Rust once, while building, would give another result than Rust's.

use std::hash::{Hash, Hasher};

use anyhow::Result;
use gpu_hl::lang::Target;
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
        Self { step, ..Self::default() }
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
        5 => a = counter.plus(counter.next()),  // receiver
        6 => exchange(&mut front, &mut back),   // shared
        7 => exchange(&mut early, &mut late),   // iterators
        8 => exchange(&mut first, &mut second), // windows
        9 => _ = Clearing { items: x },         // destructor
        _ => {}
    }
    x[0] = a;
}

pub(super) fn what_would_differ_is_refused(_: &Context) -> Result<()> {
    let cases = [
        ("// variables", "writes through this `&mut`"),
        ("// an element", "mark it `#[device]`"),
        ("// by id", "`ById` has its own `PartialEq`"),
        ("// roughly", "`Roughly` has its own `PartialEq`"),
        ("fn is_even", "`is_even` comes to call itself"),
        ("// receiver", "an argument changes the method's receiver"),
        ("// shared", "writes through this `&mut`"),
        ("// iterators", "could replace this iterator"),
        ("// windows", "writes through this `&mut`"),
        ("// destructor", "kernels run no destructors"),
    ];
    for (which, (mark, message)) in (0..).zip(cases) {
        let line = include_str!("meaning.rs").lines().position(|line| line.contains(mark)).unwrap_or(0) + 1;
        refused(differing::build(&Target::NVIDIA, which), &[&format!("meaning.rs:{line}"), message])?;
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
        scale::launch(&stream, config, Setting { name: "same", factor }, (&mut x,))?;
        shift::launch(&stream, config, Roughly(factor), (&mut x,))?;
    }
    same(&stream.download(&x)?, &[32.0])
}
