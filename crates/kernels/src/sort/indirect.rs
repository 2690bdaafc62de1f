//! Moving items of any size and alignment, so that the other kernels meet only whole numbers.

use bytemuck::Pod;
use lanewise_simt::{Global, block, blocks, keep_rolled, thread, unroll};

use crate::fused::Length;
use crate::order::Ranks;
use crate::word::Word;

/// The threads of a block of these kernels.
pub const THREADS: u32 = 256;
/// The most fields that one launch packs.
pub const MOST_FIELDS: usize = 8;

/// The same `size` bytes of each item of a column.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct Bytes {
    /// Starts at those bytes of the first item.
    pub first: Global<u8>,
    /// From one item to the next.
    pub stride: u32,
    /// How many.
    pub size: u32,
    /// The bytes in one access: a power of two up to 16 that divides the address, the stride and the size.
    pub unit: u32,
}

/// Runs `$body` with `$word` naming the unsigned type of `$unit` bytes.
macro_rules! with_unit {
    ($unit:expr, $word:ident, $body:expr) => {
        with_unit!($unit, $word, $body, 1 u8, 2 u16, 4 u32, 8 u64)
    };
    ($unit:expr, $word:ident, $body:expr, $($size:literal $type:ty),+) => {
        match $unit {
            $($size => {
                type $word = $type;
                $body
            })+
            _ => {
                type $word = u128;
                $body
            }
        }
    };
}

impl Bytes {
    #[inline(always)]
    fn at<T>(self, item: u64, byte: u32) -> Global<T> {
        self.first.skip(item * u64::from(self.stride) + u64::from(byte)).cast()
    }

    /// An item's bytes as a little-endian number. They may be a struct's padding.
    #[inline(always)]
    fn read(self, item: u64) -> u128 {
        let (mut number, mut byte) = (0, 0);
        while byte < self.size {
            keep_rolled();
            let part = with_unit!(self.unit, Unit, Word::widen(self.at::<Unit>(item, byte).get_unspecified(0u32)));
            number |= part << (8 * byte);
            byte += self.unit;
        }
        number
    }

    #[inline(always)]
    fn write(self, item: u64, number: u128) {
        let mut byte = 0;
        while byte < self.size {
            keep_rolled();
            with_unit!(self.unit, Unit, self.at::<Unit>(item, byte).set(0u32, Word::truncate(number >> (8 * byte))));
            byte += self.unit;
        }
    }
}

/// Which item each place takes.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct Order {
    /// The indices; empty if each place takes its own item.
    pub indices: Global<u8>,
    /// The places.
    pub len: Length,
    /// The bytes of an index: 4 or 8.
    pub size: u32,
}

impl Order {
    #[inline(always)]
    fn item(self, place: u64) -> u64 {
        match self.size {
            _ if self.indices.is_empty() => place,
            4 => self.indices.cast::<u32>().get(place).into(),
            _ => self.indices.cast().get(place),
        }
    }
}

#[inline(always)]
fn each_place(len: u64, visit: impl Fn(u64)) {
    let mut place = u64::from(block()) * u64::from(THREADS) + u64::from(thread());
    while place < len {
        keep_rolled();
        visit(place);
        place += u64::from(blocks() * THREADS);
    }
}

/// The arguments of [`gather`].
#[derive(Clone, Copy)]
#[repr(C)]
pub struct GatherArgs {
    /// The items.
    pub from: Bytes,
    /// Where they go.
    pub to: Bytes,
    /// Which goes where.
    pub order: Order,
}

/// Copies items of one size, with neighbouring threads on the parts of an item.
#[inline(always)]
pub fn gather(args: GatherArgs) {
    with_unit!(args.from.unit.min(args.to.unit), Unit, gather_units::<Unit>(args));
}

#[inline(always)]
fn gather_units<T: Pod>(args: GatherArgs) {
    let units = args.from.size / size_of::<T>() as u32;
    let shift = units.next_power_of_two().trailing_zeros();
    each_place(
        args.order.len.get() << shift,
        #[inline(always)]
        |part| {
            let (place, unit) = (part >> shift, part as u32 & ((1 << shift) - 1));
            if unit < units {
                args.to.at::<T>(place, 0).set(unit, args.from.at(args.order.item(place), 0).get_unspecified(unit));
            }
        },
    );
}

/// The arguments of [`rearrange`].
#[derive(Clone, Copy)]
#[repr(C)]
pub struct RearrangeArgs {
    /// The bits to invert in each result.
    pub flip: u128,
    /// The items.
    pub from: Bytes,
    /// Where they go, which may be where they are.
    pub to: Bytes,
    /// How many there are.
    pub len: Length,
    /// For each byte of a result, the byte of the item that it takes. One past the item gives zero.
    pub sources: [u32; 16],
}

/// Makes an item of up to 16 bytes from the bytes of each.
#[inline(always)]
pub fn rearrange(args: RearrangeArgs) {
    each_place(
        args.len.get(),
        #[inline(always)]
        |place| {
            let (item, mut number) = (args.from.at::<u8>(place, 0), 0);
            unroll!(i < 16, until args.to.size, {
                if args.sources[i] < args.from.size {
                    number |= u128::from(item.get_unspecified(args.sources[i])) << (8 * i);
                }
            });
            args.to.write(place, number ^ args.flip);
        },
    );
}

/// Some bits of the rank of one field of a key.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct PackedField {
    /// The ranks of the field once it is moved to the top of 128 bits.
    pub ranks: Ranks<u128>,
    /// The field.
    pub bytes: Bytes,
    /// The lowest bit that `ranks` keeps.
    pub lowest_bit: u32,
    /// Where that bit goes in the packed key.
    pub position: u32,
}

/// The arguments of [`pack`].
#[derive(Clone, Copy)]
#[repr(C)]
pub struct PackArgs {
    /// The fields; those of size zero are left out.
    pub fields: [PackedField; MOST_FIELDS],
    /// Where the packed keys go.
    pub to: Bytes,
    /// Which key goes where.
    pub order: Order,
}

/// Joins the ranks of a key's fields into one unsigned number.
#[inline(always)]
pub fn pack(args: PackArgs) {
    each_place(
        args.order.len.get(),
        #[inline(always)]
        |place| {
            let (item, mut packed) = (args.order.item(place), 0);
            unroll!(i < MOST_FIELDS, {
                let field = args.fields[i];
                if field.bytes.size != 0 {
                    let rank = field.ranks.rank(field.bytes.read(item) << (128 - 8 * field.bytes.size));
                    packed |= rank >> field.lowest_bit << field.position;
                }
            });
            args.to.write(place, packed);
        },
    );
}
