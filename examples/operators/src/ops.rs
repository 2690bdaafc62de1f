//! Compiled twice: as a module of this program, and by build.rs for the GPU.

use bytemuck::{Pod, Zeroable};
use lanewise::op;

/// One step of a linear recurrence: `x -> scale * x + shift`.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub struct Step {
    pub scale: f64,
    pub shift: f64,
}

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub struct Particle {
    pub velocity: [f32; 3],
    pub mass: f32,
}

/// The step by which a moving average takes in `sample`.
#[op]
pub fn averaging(#[param] weight: f64, sample: f64) -> Step {
    Step { scale: 1.0 - weight, shift: weight * sample }
}

/// Both steps in turn. It is associative, and does not commute.
#[op]
pub fn then(first: Step, second: Step) -> Step {
    Step { scale: first.scale * second.scale, shift: first.shift * second.scale + second.shift }
}

#[op]
pub fn from_zero(step: Step) -> f64 {
    step.shift
}

#[op]
pub fn energy(particle: Particle) -> f64 {
    let [x, y, z] = particle.velocity.map(f64::from);
    0.5 * f64::from(particle.mass) * (x * x + y * y + z * z)
}
