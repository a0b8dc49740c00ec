//! From a pixel to its colour.

use gpu_hl::prelude::*;

use crate::random::Rng;
use crate::scene::{Ray, Sphere, nearest_hit};

const MAX_BOUNCES: u32 = 12;

/// A pinhole camera that looks along -z, with y up.
#[derive(Clone, Copy, Element)]
#[repr(C)]
pub(crate) struct Camera {
    pub position: Vec3<f32>,
    /// In heights of the picture.
    pub focal_length: f32,
    pub width: u32,
    pub height: u32,
    pub samples_per_pixel: u32,
}

#[device]
impl Camera {
    /// The colour of a pixel. They are numbered by rows, from the top.
    pub(crate) fn shade(&self, spheres: &[Sphere], pixel: u32) -> [u8; 3] {
        let mut rng = Rng::new(pixel.into());
        let mut total = Vec3::ZERO;
        for _ in 0..self.samples_per_pixel {
            let ray = self.ray_through(pixel, &mut rng);
            total += radiance(spheres, ray, &mut rng);
        }
        let mean = total / self.samples_per_pixel as f32;
        // A square root is close to sRGB's curve, and unlike `powf` gives the same bits on every
        // device.
        [mean.x, mean.y, mean.z].map(|channel| (channel.sqrt() * 256.0) as u8)
    }

    /// A ray through a random point of the pixel, which smooths the edges.
    fn ray_through(&self, pixel: u32, rng: &mut Rng) -> Ray {
        let column = (pixel % self.width) as f32 + rng.uniform();
        let row = (pixel / self.width) as f32 + rng.uniform();
        let x = (column - self.width as f32 / 2.0) / self.height as f32;
        let y = 0.5 - row / self.height as f32;
        Ray::new(self.position, vec3(x, y, -self.focal_length))
    }
}

/// The light that arrives along `ray`, by one random path back to the sky.
#[device]
fn radiance(spheres: &[Sphere], mut ray: Ray, rng: &mut Rng) -> Vec3<f32> {
    let mut throughput = Vec3::ONE;
    for _ in 0..MAX_BOUNCES {
        let Some(hit) = nearest_hit(spheres, &ray) else {
            return throughput * sky(ray.direction);
        };
        let Some((scattered, attenuation)) = hit.material.scatter(&ray, &hit, rng) else {
            break;
        };
        throughput *= attenuation;
        ray = scattered;
    }
    Vec3::ZERO
}

#[device]
fn sky(direction: Vec3<f32>) -> Vec3<f32> {
    Vec3::ONE.lerp(vec3(0.4, 0.6, 1.0), 0.5 * (direction.y + 1.0))
}

#[kernel]
pub(crate) fn render(camera: Camera, spheres: &[Sphere], pixels: &mut [[u8; 3]]) {
    if let Some(pixel) = pixels.get_mut(global_id()) {
        *pixel = camera.shade(spheres, global_id() as u32);
    }
}
