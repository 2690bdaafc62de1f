//! Sorting on NVIDIA GPUs and on CPUs.

mod sort;
