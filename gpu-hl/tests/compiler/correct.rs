use gpu_hl::prelude::*;

/// A struct in buffers.
#[derive(Clone, Copy, Debug, Element)]
#[repr(C)]
pub struct Point {
    at: [f32; 2],
    mass: f32,
}

#[derive(Clone, Copy, Data)]
struct Best<T> {
    value: T,
    found: bool,
}

#[device]
#[inline(never)]
fn classify(n: u32) -> u32 {
    let class = match n {
        0 | 1 => return 7,
        small @ 2..10 if small != 5 => 1,
        big if n > 100 => big,
        _ => n / 2,
    };
    class + 1
}

#[device]
fn greatest<T: Real>(items: &[T], keep: impl Fn(T) -> bool) -> Best<T> {
    let mut best = Best { value: T::LEAST, found: false };
    for &item in items {
        if !keep(item) {
            continue;
        }
        best = Best { value: best.value.max(item), found: true };
    }
    best
}

/// A variable can have a kernel's name, and can hide a read-only slice.
#[kernel(group = 64)]
pub fn total(points: &[Point], out: &mut [f32], #[host] turns: usize, weigh: impl Fn(f32) -> f32) {
    let (i, mut tile) = (global_id(), Shared::<[f32; 64]>::new());
    let Point { at: [x, y], mass } = points[i];
    tile[local_id()] = weigh(mass) * vec2(x, y).yx.dot(vec2(1.0, 2.0));
    barrier();
    let mut total = 0.0;
    #[unroll]
    for turn in 0..turns {
        total += tile[turn];
    }
    let mut points = [total, -1.0];
    points[1] *= greatest(&points, |value| value > 0.0 && value.is_finite()).value;
    let mut n = classify(i as u32);
    'outer: while n > 0 {
        loop {
            (n, total) = (n - 1, total + 1.0);
            if n < 3 || n == 9 {
                break 'outer;
            } else if n > 50 {
                break;
            }
        }
    }
    #[specialize]
    if turns > 4 {
        println!("{n} of {}", out.len());
    }
    assert_ne!(n, 4);
    if i >= out.len() {
        return;
    }
    out[i] = if greatest(&points, |_| true).found { total } else { points[1] };
}

/// Launches it.
///
/// # Errors
/// Those of the launch.
pub fn run(stream: &Stream, points: &Buffer<Point>, out: &mut Buffer<f32>, scale: f32) -> gpu_hl::Result<()> {
    total::launch(stream, LaunchConfig::linear(out.len()), 8, (points, out, op!(|mass: f32| mass * scale)))
}

#[device]
fn for_each_index(len: usize, work: &mut dyn FnMut(usize)) {
    for index in 0..len {
        work(index);
    }
}

/// The type of `index` comes from the function that the closure is passed to.
#[kernel]
pub fn doubled(x: &[u32], y: &mut [u32]) {
    for_each_index(y.len(), &mut |index| y[index] = 2 * x[index + 1]);
}
