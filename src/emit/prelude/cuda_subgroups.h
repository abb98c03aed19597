// Subgroup calls. `active` has a bit for each lane of the warp that makes the call.
#define subgroup_ballot __ballot_sync
#define subgroup_shuffle __shfl_sync
#define subgroup_first(active, x) __shfl_sync(active, x, __ffs(active) - 1)

#define COMBINER(name, expression)                                                                                     \
    struct by_##name {                                                                                                 \
        template <class T> __device__ static T apply(T a, T b) {                                                       \
            return expression;                                                                                         \
        }                                                                                                              \
    };
COMBINER(add, a + b)
COMBINER(mul, b *a)
COMBINER(min, min(a, b))
COMBINER(max, max(a, b))
COMBINER(and, b &a)
COMBINER(or, a | b)
COMBINER(xor, a ^ b)

// Of the active lanes below `end`, one at a time: the way for a warp with holes.
template <class by, class T> __device__ __noinline__ T combine_below(u32 active, T x, T sum, u32 end) {
    for (u32 left = active; left; left &= left - 1) {
        u32 lane = __ffs(left) - 1;
        T other = __shfl_sync(active, x, lane);
        if (lane < end) sum = by::apply(sum, other);
    }
    return sum;
}

template <class by, class T> __device__ T subgroup_reduce(by, u32 active, T x, T identity, u32) {
    if (active != ~0u) return combine_below<by>(active, x, identity, 32);
    for (u32 step = 16; step; step /= 2) x = by::apply(x, __shfl_xor_sync(~0u, x, step));
    return x;
}

#if __CUDA_ARCH__ >= 800
#define IN_HARDWARE(name, T)                                                                                           \
    __device__ inline T subgroup_reduce(by_##name, u32 active, T x, T, u32) {                                          \
        return __reduce_##name##_sync(active, x);                                                                      \
    }
IN_HARDWARE(add, u32)
IN_HARDWARE(min, u32)
IN_HARDWARE(min, i32)
IN_HARDWARE(max, u32)
IN_HARDWARE(max, i32)
IN_HARDWARE(and, u32)
IN_HARDWARE(or, u32)
IN_HARDWARE(xor, u32)
#endif

template <class by, class T> __device__ T subgroup_inclusive(by, u32 active, T x, T identity, u32 lane) {
    if (active != ~0u) return combine_below<by>(active, x, identity, lane + 1);
    for (u32 step = 1; step < 32; step *= 2) {
        T before = __shfl_up_sync(~0u, x, step);
        if (lane >= step) x = by::apply(before, x);
    }
    return x;
}

template <class by, class T> __device__ T subgroup_exclusive(by op, u32 active, T x, T identity, u32 lane) {
    if (active != ~0u) return combine_below<by>(active, x, identity, lane);
    T before = __shfl_up_sync(~0u, subgroup_inclusive(op, ~0u, x, identity, lane), 1);
    return lane ? before : identity;
}
