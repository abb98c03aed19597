// An ir_argument, for a kernel that is emitted as a function.
struct binding {
    char *address;
    u32 length, unused;

    __device__ void prefetch(u32 offset, u64 stride) const {
        if (offset < length * stride)
            asm volatile("prefetch.global.L2 [%0];" ::"l"(__cvta_generic_to_global(address + offset)));
    }
};
