//! Tuples as keys. Rust's own have padding and no fixed layout, so they cannot go to a device.

use std::mem::offset_of;

use bytemuck::{Pod, Zeroable};

use super::{Fields, Key};

macro_rules! tuples {
    ($($name:ident($($index:tt: $part:ident),*);)*) => {$(
        /// A tuple with no padding, compared from its first field to its last. It converts to and from a Rust tuple.
        #[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
        #[repr(C, packed)]
        pub struct $name<$($part),*>($(pub $part),*);

        // SAFETY: every field can be zero.
        unsafe impl<$($part: Zeroable),*> Zeroable for $name<$($part),*> {}
        // SAFETY: every field is plain data, and a packed struct has no padding.
        unsafe impl<$($part: Pod),*> Pod for $name<$($part),*> {}

        impl<$($part: Key),*> Key for $name<$($part),*> {
            const FIELDS: Fields<Self> = Fields::NONE$(.then::<$part>(offset_of!(Self, $index)))*;
        }

        impl<$($part),*> From<($($part),*)> for $name<$($part),*> {
            fn from(tuple: ($($part),*)) -> Self {
                Self($(tuple.$index),*)
            }
        }

        impl<$($part),*> From<$name<$($part),*>> for ($($part),*) {
            fn from(tuple: $name<$($part),*>) -> Self {
                ($(tuple.$index),*)
            }
        }
    )*};
}

tuples! {
    Tuple2(0: A, 1: B);
    Tuple3(0: A, 1: B, 2: C);
    Tuple4(0: A, 1: B, 2: C, 3: D);
}
