//! Reading arrays from Python objects, and handing memory back to them.

mod argument;
pub mod arrow;
pub mod dlpack;
mod exchange;
mod item;
pub mod ndarray;
mod operand;
pub mod torch;

pub use argument::{Argument, Stream};
pub use item::Item;
pub use operand::{Axes, Operand};
