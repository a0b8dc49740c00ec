//! Rays, spheres, and where they meet.

use gpu_hl::prelude::*;

use crate::material::Material;

/// Rounding can leave a ray's origin just under the surface that it left, so nearer hits do not
/// count.
const MIN_DISTANCE: f32 = 1e-3;

#[derive(Clone, Copy, Data)]
pub(crate) struct Ray {
    pub origin: Vec3<f32>,
    /// Its length is 1.
    pub direction: Vec3<f32>,
}

#[device]
impl Ray {
    pub(crate) fn new(origin: Vec3<f32>, direction: Vec3<f32>) -> Self {
        Self {
            origin,
            direction: direction.normalize(),
        }
    }

    fn at(&self, distance: f32) -> Vec3<f32> {
        self.origin + distance * self.direction
    }
}

#[derive(Clone, Copy, Data)]
pub(crate) struct Hit {
    pub point: Vec3<f32>,
    /// It points to the side that the ray came from.
    pub normal: Vec3<f32>,
    pub from_outside: bool,
    pub material: Material,
}

#[derive(Clone, Copy, Element)]
#[repr(C)]
pub(crate) struct Sphere {
    pub centre: Vec3<f32>,
    pub radius: f32,
    /// A buffer holds an enum in its packed form.
    pub material: Packed<Material>,
}

#[device]
impl Sphere {
    /// How far `ray` goes before it meets the surface.
    fn intersect(&self, ray: &Ray) -> Option<f32> {
        let to_centre = self.centre - ray.origin;
        let midpoint = to_centre.dot(ray.direction);
        let discriminant =
            self.radius * self.radius - ray.at(midpoint).distance_squared(self.centre);
        if discriminant < 0.0 {
            return None;
        }
        let half_chord = discriminant.sqrt();
        [midpoint - half_chord, midpoint + half_chord]
            .into_iter()
            .find(|&distance| distance > MIN_DISTANCE)
    }
}

/// Where `ray` first meets one of `spheres`.
#[device]
pub(crate) fn nearest_hit(spheres: &[Sphere], ray: &Ray) -> Option<Hit> {
    let (sphere, distance) = spheres
        .iter()
        .filter_map(|sphere| Some((sphere, sphere.intersect(ray)?)))
        .min_by(|a, b| a.1.total_cmp(&b.1))?;
    let point = ray.at(distance);
    let outward = (point - sphere.centre) / sphere.radius;
    let from_outside = ray.direction.dot(outward) < 0.0;
    let normal = if from_outside { outward } else { -outward };
    Some(Hit {
        point,
        normal,
        from_outside,
        material: sphere.material.unpack(),
    })
}
