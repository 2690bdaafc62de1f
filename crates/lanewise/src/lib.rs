//! Sorting on NVIDIA GPUs and on CPUs.

pub mod samples;
mod sort;
