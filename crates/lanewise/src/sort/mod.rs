//! Sorting.

mod job;
