// Compiled twice: into the program, for CUB, and to PTX, for lanewise.

// The map x -> scale * x + shift.
struct Affine {
    unsigned scale, shift;
};

// First f, then g. It does not commute.
extern "C" __host__ __device__ Affine compose(Affine f, Affine g) {
    return {f.scale * g.scale, f.shift * g.scale + g.shift};
}
