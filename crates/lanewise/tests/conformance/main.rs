//! One suite for every device, against plain serial references.
//!
//! `LANEWISE_TEST_DEVICES` names the devices, such as `cuda` or `cpu,emulator`. The default is all that there are.

mod arguments;
mod devices;
mod large;
mod memory;
mod reference;
mod reported;
mod sort_check;
mod sorting;
mod streams;
