//! A path tracer in everyday Rust, against the same in CUDA C, or as plain Rust. None fuses
//! operations, so their pictures have the same bits.

use anyhow::{Result, ensure};
use gpu_hl::prelude::*;
use rayon::prelude::*;

use super::{Row, Setup};
use crate::cuda::{CudaPeer, pointer};
use crate::data::{check, check_same};
use crate::timing::{Times, Work, compare};

pub(super) const ROWS: &[Row] = &[Row {
    name: "kernel-trace",
    device: "cuda",
    run: trace,
}];

const GROUP: usize = 256;
const BOUNCES: u32 = 8;

const MATTE: u32 = 0;
const METAL: u32 = 1;
const LAMP: u32 = 2;

#[derive(Clone, Copy, Element)]
#[repr(C)]
struct Sphere {
    centre: Vec3<f32>,
    radius: f32,
    colour: Vec3<f32>,
    roughness: f32,
    material: u32,
}

#[derive(Clone, Copy, Data)]
struct Ray {
    origin: Vec3<f32>,
    direction: Vec3<f32>,
}

#[derive(Clone, Copy, Data)]
struct Hit {
    distance: f32,
    sphere: usize,
}

#[derive(Clone, Copy, Data)]
struct Random(u32);

#[device]
impl Random {
    fn for_pixel(pixel: u32) -> Self {
        let mixed = (pixel ^ (pixel >> 16)).wrapping_mul(0x85eb_ca6b);
        let mixed = (mixed ^ (mixed >> 13)).wrapping_mul(0xc2b2_ae35);
        Self(mixed ^ (mixed >> 16))
    }

    fn fraction(&mut self) -> f32 {
        self.0 = self.0.wrapping_mul(747_796_405).wrapping_add(2_891_336_453);
        (self.0 >> 8) as f32 / 16_777_216.0
    }

    fn in_ball(&mut self) -> Vec3<f32> {
        loop {
            let point =
                vec3(self.fraction(), self.fraction(), self.fraction()) * 2.0 - Vec3::splat(1.0);
            if point.dot(point) < 1.0 {
                return point;
            }
        }
    }
}

#[device]
fn unit(vector: Vec3<f32>) -> Vec3<f32> {
    vector * (1.0 / vector.dot(vector).sqrt())
}

#[device]
fn first_hit(scene: &[Sphere], ray: Ray) -> Option<Hit> {
    let mut nearest = Hit {
        distance: f32::INFINITY,
        sphere: 0,
    };
    for (position, sphere) in scene.iter().enumerate() {
        let offset = ray.origin - sphere.centre;
        let along = offset.dot(ray.direction);
        let discriminant = along * along - (offset.dot(offset) - sphere.radius * sphere.radius);
        if discriminant <= 0.0 {
            continue;
        }
        let distance = -along - discriminant.sqrt();
        if distance > 0.001 && distance < nearest.distance {
            nearest = Hit {
                distance,
                sphere: position,
            };
        }
    }
    (nearest.distance < f32::INFINITY).then_some(nearest)
}

/// The light that arrives against `ray`.
#[device]
fn follow(scene: &[Sphere], mut ray: Ray, random: &mut Random) -> Vec3<f32> {
    let mut filter = Vec3::splat(1.0f32);
    for _ in 0..BOUNCES {
        let Some(hit) = first_hit(scene, ray) else {
            return filter * vec3(0.6, 0.7, 1.0);
        };
        let sphere = scene[hit.sphere];
        let origin = ray.origin + ray.direction * hit.distance;
        let normal = (origin - sphere.centre) * (1.0 / sphere.radius);
        filter *= sphere.colour;
        let direction = match sphere.material {
            MATTE => unit(normal + random.in_ball()),
            METAL => {
                let mirrored = ray.direction - normal * (2.0 * ray.direction.dot(normal));
                unit(mirrored + random.in_ball() * sphere.roughness)
            }
            _ => return filter,
        };
        ray = Ray { origin, direction };
    }
    Vec3::splat(0.0)
}

#[device]
fn shade(scene: &[Sphere], pixel: u32, width: u32, height: u32, samples: u32) -> Vec3<f32> {
    let mut random = Random::for_pixel(pixel);
    let mut light = Vec3::splat(0.0f32);
    for _ in 0..samples {
        let x = ((pixel % width) as f32 + random.fraction() - width as f32 * 0.5) / height as f32;
        let y = 0.3 - ((pixel / width) as f32 + random.fraction()) / height as f32;
        let ray = Ray {
            origin: vec3(0.0, 1.5, 6.0),
            direction: unit(vec3(x, y, -1.0)),
        };
        light += follow(scene, ray, &mut random);
    }
    light * (1.0 / samples as f32)
}

#[kernel]
fn render(width: u32, height: u32, samples: u32, scene: &[Sphere], picture: &mut [Vec3<f32>]) {
    let pixel = global_id();
    if pixel < picture.len() {
        picture[pixel] = shade(scene, pixel as u32, width, height, samples);
    }
}

/// Seven rows of nine balls, on a great one.
fn scene() -> Vec<Sphere> {
    let ground = Sphere {
        centre: vec3(0.0, -100.0, 0.0),
        radius: 100.0,
        colour: Vec3::splat(0.5),
        roughness: 0.0,
        material: MATTE,
    };
    let ball = |number: u32| {
        let centre = vec3((number % 9) as f32 - 4.0, 0.375, 2.0 - (number / 9) as f32);
        let tint = vec3(
            (2 + number % 4) as f32 / 8.0,
            (2 + number % 5) as f32 / 8.0,
            0.75,
        );
        let (material, colour) = match number % 8 {
            7 => (LAMP, Vec3::splat(4.0)),
            0 | 2 | 4 | 6 => (METAL, tint),
            _ => (MATTE, tint),
        };
        Sphere {
            centre,
            radius: 0.375,
            colour,
            roughness: 0.125,
            material,
        }
    };
    std::iter::once(ground).chain((0..63).map(ball)).collect()
}

fn trace(setup: &Setup) -> Result<Times> {
    let stream = &setup.stream;
    let peer = CudaPeer::new(setup)?;
    let width = 1920u32;
    let height = setup.size(1920 * 1080).div_ceil(1920) as u32;
    let samples = 64u32;
    let pixels = (width * height) as usize;
    let scene = scene();

    let our_scene = stream.upload(&scene)?;
    let mut picture = stream.zeros(pixels)?;
    let program = render::compile(stream.device())?;
    let config = LaunchConfig::linear(pixels).group(GROUP);
    let ours = || {
        program.launch(
            stream,
            config,
            (width, height, samples, &our_scene, &mut picture),
        )
    };

    let their_scene = peer
        .stream
        .clone_htod(bytemuck::cast_slice::<_, u32>(&scene))?;
    let their_picture = peer.stream.alloc_zeros::<f32>(3 * pixels)?;
    let kernel = peer.compile_with(include_str!("tracer.cu"), "render", &["--fmad=false"])?;
    let addresses = [peer.address(&their_scene), peer.address(&their_picture)];
    let spheres = scene.len() as u32;
    let sizes = [&width, &height, &samples, &spheres].map(pointer);
    let mut params = [sizes.as_slice(), &addresses.each_ref().map(pointer)].concat();
    // SAFETY: those are its parameters, and the buffers hold the spheres and three floats for each
    // pixel.
    let theirs =
        || unsafe { kernel.launch(pixels.div_ceil(GROUP) as u32, GROUP as u32, &mut params) };

    let times = compare(Work::on(stream, ours), peer.work(theirs))?;
    let picture = stream.download(&picture)?;
    let is_as_on_the_host =
        |pixel: usize| picture[pixel] == shade(&scene, pixel as u32, width, height, samples);
    ensure!(
        (0..pixels).step_by(4001).all(is_as_on_the_host),
        "the picture differs from that of plain Rust"
    );
    let expected = peer.stream.clone_dtoh(&their_picture)?;
    check(bytemuck::cast_slice::<_, f32>(&picture), 3 * pixels, |i| {
        expected[i]
    })?;
    Ok(times)
}

/// Its first rays meet about 2^24 spheres.
pub(super) fn on_the_host(setup: &Setup) -> Result<Times> {
    let stream = &setup.stream;
    let width = 320u32;
    let height = setup.size(180) as u32;
    let samples = 4u32;
    let pixels = (width * height) as usize;
    let scene = scene();
    let our_scene = stream.upload(&scene)?;
    let mut picture = stream.zeros(pixels)?;
    let mut expected = vec![Vec3::splat(0.0f32); pixels];

    let ours = || {
        let arguments = (width, height, samples, &our_scene, &mut picture);
        render::launch(stream, LaunchConfig::linear(pixels), arguments)
    };
    let peer = || {
        let colours = expected.par_iter_mut().enumerate();
        colours.for_each(|(pixel, colour)| {
            *colour = shade(&scene, pixel as u32, width, height, samples);
        });
    };
    let times = setup.compare_with_rust(Work::on(stream, ours), Work::plain(peer))?;
    check_same(&stream.download(&picture)?, &expected)?;
    Ok(times)
}
