//! Runs a launch: groups on several threads, and the wavefronts of a group in turn.
//!
//! Groups start in the order of their numbers, as on the hardware, so one may wait for an earlier
//! one.

mod memory;
mod sampler;
mod wave;

use std::sync::atomic::{AtomicU32, AtomicU64, Ordering::Relaxed};
use std::sync::{Arc, LazyLock, OnceLock};
use std::time::{Duration, Instant};
use std::{array, env, mem, thread};

use cal_sys::CALdomain;
pub(crate) use sampler::Sampler;
use wave::{Stop, Wave};

use crate::alu::Row;
use crate::il::{FLAT, Id, Preset, Shader};
use crate::surface::Surface;
use crate::{JUNK, LANES};

/// How many groups run at once. An HD 5870 has 20 units.
pub(crate) static THREADS: LazyLock<u32> = LazyLock::new(|| {
    let chosen = env::var("SOFT_CAL_THREADS")
        .ok()
        .and_then(|text| text.parse().ok());
    chosen
        .unwrap_or_else(|| thread::available_parallelism().map_or(1, usize::from))
        .clamp(1, 20) as u32
});

/// A launch that is over sooner than this is not worth more threads.
const SHORT: Duration = Duration::from_micros(200);

/// What one of a shader's names stands for.
#[derive(Clone, Default)]
pub(crate) struct Argument {
    pub(crate) surface: Option<Arc<Surface>>,
    pub(crate) sampler: Sampler,
}

#[derive(Clone, Copy)]
pub(crate) enum Shape {
    /// There are at most 2^32 threads.
    Grid { group: [u32; 3], groups: [u32; 3] },
    /// Each wavefront of pixels counts as a group.
    Domain(CALdomain),
}

pub(crate) struct Launch {
    pub(crate) shader: Arc<Shader>,
    /// Every name that the shader uses has its surface.
    pub(crate) arguments: Vec<Argument>,
    pub(crate) shape: Shape,
}

/// What the threads of a launch share.
struct Progress {
    next: AtomicU64,
    groups: u64,
    fault: OnceLock<String>,
}

impl Launch {
    /// The error describes the first fault, at which the launch stops.
    pub(crate) fn run(&self) -> Result<(), String> {
        let groups = match self.shape {
            Shape::Grid { groups, .. } => groups.map(u64::from).iter().product(),
            Shape::Domain(domain) => {
                (u64::from(domain.width) * u64::from(domain.height)).div_ceil(LANES as u64)
            }
        };
        let progress = Progress {
            next: AtomicU64::new(0),
            groups,
            fault: OnceLock::new(),
        };
        let mut started = Some(Instant::now());
        thread::scope(|scope| {
            Unit::new(self).work(&progress, &mut || {
                if started
                    .take_if(|started| started.elapsed() > SHORT)
                    .is_some()
                {
                    for _ in (1..*THREADS)
                        .take(groups.saturating_sub(progress.next.load(Relaxed)) as usize)
                    {
                        // Without a helper the work is only slower.
                        let _ = thread::Builder::new()
                            .spawn_scoped(scope, || Unit::new(self).work(&progress, &mut || {}));
                    }
                }
            });
        });
        progress.fault.into_inner().map_or(Ok(()), Err)
    }

    fn surface(&self, name: usize) -> &Surface {
        self.arguments[name]
            .surface
            .as_deref()
            .expect("the driver checks that the names in use are bound")
    }
}

/// The coordinates of the item numbered `flat` in a box.
fn unflatten(flat: u32, [width, height, _]: [u32; 3]) -> [u32; 3] {
    [flat % width, flat / width % height, flat / width / height]
}

/// Runs one group at a time. Like the hardware, it clears neither registers nor LDS between them.
struct Unit<'a> {
    launch: &'a Launch,
    lds: Vec<AtomicU32>,
    /// For each wavefront of a group: its threads' coordinates in the group, and their numbers.
    threads: Vec<[Row; 4]>,
    /// The presets that differ between wavefronts.
    varying: Vec<(usize, Preset)>,
    spare: Vec<Wave>,
}

impl<'a> Unit<'a> {
    fn new(launch: &'a Launch) -> Self {
        let size = match launch.shape {
            Shape::Grid { group, .. } => group,
            Shape::Domain(_) => [LANES as u32, 1, 1],
        };
        let along = |axis: usize, flat: u32| {
            if axis == FLAT {
                flat
            } else {
                unflatten(flat, size)[axis]
            }
        };
        let threads = (0..size.iter().product()).step_by(LANES).map(|first: u32| {
            array::from_fn(|axis| Row(array::from_fn(|lane| along(axis, first + lane as u32))))
        });
        let presets = launch
            .shader
            .presets
            .iter()
            .map(|&(slot, preset)| (slot as usize, preset));
        Self {
            launch,
            lds: (0..launch.shader.lds_bytes / 4)
                .map(|_| AtomicU32::new(JUNK))
                .collect(),
            threads: threads.collect(),
            varying: presets
                .filter(|(_, preset)| matches!(preset, Preset::Id(..) | Preset::Position(_)))
                .collect(),
            spare: Vec::new(),
        }
    }

    /// `tick` is called every so often, however long a group takes.
    fn work(&mut self, progress: &Progress, tick: &mut dyn FnMut()) {
        let mut go_on = || {
            tick();
            progress.fault.get().is_none()
        };
        while go_on() {
            let group = progress.next.fetch_add(1, Relaxed);
            if group >= progress.groups {
                break;
            }
            if let Err(fault) = self.run_group(group as u32, &mut go_on) {
                progress
                    .fault
                    .get_or_init(|| format!("{fault}, in group {group}"));
            }
        }
    }

    fn run_group(&mut self, group: u32, go_on: &mut dyn FnMut() -> bool) -> Result<(), String> {
        let count = self.threads.len();
        let mut stopped = Vec::new();
        for index in 0..count {
            // Every other group runs backwards, so that a missing barrier shows whichever way the
            // data flows.
            let wave = self.start(
                group,
                if group & 1 == 0 {
                    index
                } else {
                    count - 1 - index
                },
            );
            self.resume(wave, group, &mut stopped)?;
        }
        while !stopped.is_empty() && go_on() {
            let all_wait = stopped.iter().all(|(_, stop)| *stop == Stop::Barrier);
            if all_wait
                && (stopped.len() < count
                    || stopped.iter().any(|(wave, _)| !wave.is_with(&stopped[0].0)))
            {
                return Err(stopped[0]
                    .0
                    .fault(self.launch, "not every wavefront reaches this barrier"));
            }
            for (wave, stop) in mem::take(&mut stopped) {
                match stop {
                    Stop::Barrier if !all_wait => stopped.push((wave, stop)),
                    _ => self.resume(wave, group, &mut stopped)?,
                }
            }
        }
        Ok(())
    }

    fn start(&mut self, number: u32, index: usize) -> Wave {
        let mut wave = self.spare.pop().unwrap_or_else(|| Wave::new(self.launch));
        let remaining = match self.launch.shape {
            Shape::Grid { group, .. } => {
                u64::from(group.iter().product::<u32>()) - (index * LANES) as u64
            }
            Shape::Domain(domain) => {
                u64::from(domain.width) * u64::from(domain.height)
                    - u64::from(number) * LANES as u64
            }
        };
        wave.reset(
            self.launch.shader.entry,
            if remaining < LANES as u64 {
                (1 << remaining) - 1
            } else {
                u64::MAX
            },
        );
        for &(slot, preset) in &self.varying {
            wave.rows[slot] = match (preset, self.launch.shape) {
                (Preset::Id(id, axis), Shape::Grid { group, groups }) => {
                    let (of_group, size) = match axis {
                        FLAT => (number, group.iter().product()),
                        _ => (unflatten(number, groups)[axis], group[axis]),
                    };
                    let in_group = &self.threads[index][axis];
                    match id {
                        Id::InGroup => *in_group,
                        Id::OfGroup => Row::splat(of_group),
                        Id::Absolute => Row(in_group.0.map(|id| id.wrapping_add(of_group * size))),
                    }
                }
                (Preset::Position(axis), Shape::Domain(domain)) => Row(array::from_fn(|lane| {
                    (pixel(domain, number, lane)[axis] as f32 + 0.5).to_bits()
                })),
                _ => continue,
            };
        }
        wave
    }

    fn resume(
        &mut self,
        mut wave: Wave,
        group: u32,
        stopped: &mut Vec<(Wave, Stop)>,
    ) -> Result<(), String> {
        match wave
            .run(self.launch, &self.lds)
            .map_err(|reason| wave.fault(self.launch, &reason))?
        {
            Stop::Finished => {
                if let Shape::Domain(domain) = self.launch.shape {
                    self.write_outputs(&wave, domain, group);
                }
                self.spare.push(wave);
            }
            stop => stopped.push((wave, stop)),
        }
        Ok(())
    }

    fn write_outputs(&self, wave: &Wave, domain: CALdomain, group: u32) {
        for (name, slots) in &self.launch.shader.outputs {
            let Some(surface) = &self.launch.arguments[*name].surface else {
                continue;
            };
            for lane in wave::lanes(wave.present) {
                let [x, y] = pixel(domain, group, lane);
                surface.write(x, y, slots.map(|slot| wave.rows[slot as usize].0[lane]));
            }
        }
    }
}

fn pixel(domain: CALdomain, group: u32, lane: usize) -> [u32; 2] {
    let flat = group * LANES as u32 + lane as u32;
    [
        domain.x + flat % domain.width,
        domain.y + flat / domain.width,
    ]
}
