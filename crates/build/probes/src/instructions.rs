//! One kernel with every instruction of the PTX back end, so that ptxas checks those that no real kernel uses.

use bytemuck::Pod;
use lanewise_simt::*;

use crate::Args;

static PRIMES: [u32; 8] = [2, 3, 5, 7, 11, 13, 17, 19];

fn moves<T: Pod>(data: Global<u32>) {
    let (global, shared, i) = (data.cast::<T>(), Shared::<T>::at_byte(0), thread());
    shared.set(i, global.get(i));
    global.set(i, shared.get(i ^ 1));
    global.set(i + 256, global.get_once(i + 512));
}

fn atomics<T: Atomic>(data: Global<u32>) {
    let (global, shared, i) = (data.cast::<T>(), Shared::<T>::at_byte(0), thread());
    let x = global.load_relaxed(i);
    let x = shared.fetch_add(i, shared.fetch_or(i, shared.fetch_min(i, shared.fetch_max(i, x))));
    let y = global.fetch_add(i, global.fetch_or(i, global.fetch_min(i, global.fetch_max(i, x))));
    shared.add(i, global.compare_and_swap(i, x, y));
    global.add(i, shared.compare_and_swap(i, x, y));
    fence();
    global.store_relaxed(i, y);
}

fn every_instruction(Args { data, len }: Args) {
    moves::<()>(data);
    moves::<u8>(data);
    moves::<u16>(data);
    moves::<f32>(data);
    moves::<u64>(data);
    moves::<[u32; 2]>(data);
    moves::<u128>(data);
    moves::<[u32; 4]>(data);
    moves::<[u32; 3]>(data);
    moves::<[u64; 8]>(data);
    atomics::<u32>(data);
    atomics::<u64>(data);

    let x = mul_high(opaque(block() + blocks()), PRIMES[len as usize % 8]) + lanes_below();
    let x = warp_sum(warp_min(warp_max(warp_or(warp_and(x)))));
    let x = shuffle(x as u8, len) as u32 + (shuffle_xor([x, len, x], 3)[2] ^ ballot(any(x > 1) ^ all(x > 2)));
    sync_warp();
    data.prefetch(x);
    data.set(thread(), math::sqrt(x as f32) as u32 + math::sqrt_f64(x as f64) as u32);

    bulk::publish();
    if sync_block_any(x > 3) {
        bulk::store(data.cast(), Shared::at_byte(0), len);
        bulk::commit();
        bulk::wait_until_read();
    }
}

kernels! {
    /// The probe `every_instruction`.
    pub struct EveryInstruction = every_instruction(Args), threads = 256, resident = 2, tiers = [sm_75, sm_90];
}
