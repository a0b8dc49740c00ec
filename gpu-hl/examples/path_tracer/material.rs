//! What a surface does to the light that meets it.

use gpu_hl::prelude::*;

use crate::random::Rng;
use crate::scene::{Hit, Ray};

#[derive(Clone, Copy, Data)]
pub(crate) enum Material {
    Diffuse { albedo: Vec3<f32> },
    Metal { albedo: Vec3<f32>, fuzz: f32 },
    Glass { refractive_index: f32 },
}

#[device]
impl Material {
    /// The ray that leaves `hit`, and the share of each colour that it carries. `None` if the light
    /// is absorbed.
    pub(crate) fn scatter(&self, ray: &Ray, hit: &Hit, rng: &mut Rng) -> Option<(Ray, Vec3<f32>)> {
        let (direction, attenuation) = match *self {
            Self::Diffuse { albedo } => (hit.normal + rng.in_ball().normalize(), albedo),
            Self::Metal { albedo, fuzz } => {
                let direction = ray.direction.reflect(hit.normal) + rng.in_ball() * fuzz;
                if direction.dot(hit.normal) <= 0.0 {
                    return None;
                }
                (direction, albedo)
            }
            Self::Glass { refractive_index } => {
                let ratio = if hit.from_outside {
                    1.0 / refractive_index
                } else {
                    refractive_index
                };
                let cosine = -ray.direction.dot(hit.normal);
                let direction = match refract(ray.direction, hit.normal, ratio) {
                    Some(refracted) if rng.uniform() > reflectance(cosine, ratio) => refracted,
                    _ => ray.direction.reflect(hit.normal),
                };
                (direction, Vec3::ONE)
            }
        };
        Some((Ray::new(hit.point, direction), attenuation))
    }
}

/// Snell's law. `None` is total internal reflection.
#[device]
fn refract(direction: Vec3<f32>, normal: Vec3<f32>, ratio: f32) -> Option<Vec3<f32>> {
    let tangential = (direction - normal * direction.dot(normal)) * ratio;
    let cosine_squared = 1.0 - tangential.length_squared();
    (cosine_squared > 0.0).then(|| tangential - normal * cosine_squared.sqrt())
}

/// Schlick's approximation of the share of light that glass reflects.
#[device]
fn reflectance(cosine: f32, ratio: f32) -> f32 {
    let head_on = ((1.0 - ratio) / (1.0 + ratio)).powi(2);
    head_on + (1.0 - head_on) * (1.0 - cosine).powi(5)
}
