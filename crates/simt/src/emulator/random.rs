//! The scheduler's choices.

/// A linear congruential generator, of which only the upper bits are used.
pub struct Random(pub u64);

impl Random {
    pub fn below(&mut self, bound: u32) -> u32 {
        self.0 = self.0.wrapping_mul(0x5851_f42d_4c95_7f2d).wrapping_add(0x1405_7b7e_f767_814f);
        crate::mul_high((self.0 >> 32) as u32, bound)
    }

    /// The numbers below 32, in one of some thousands of orders.
    pub fn order(&mut self) -> impl Iterator<Item = u32> + use<> {
        let choice = self.below(1 << 15);
        let (stride, start, flip) = (choice | 1, choice >> 5, choice >> 10);
        (0..32).map(move |i| ((start + i * stride) ^ flip) % 32)
    }
}
