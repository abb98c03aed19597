// What to compile for, as plain data. A back end describes its device once, when it is opened, and from then on the
// compiler needs no device: a test can compile for an H100 on a machine that has no GPU. Code above the back ends
// chooses by these fields and by the device's features, and never by a back end's name.
#ifndef PLAIT_COMPILER_TARGET_H
#define PLAIT_COMPILER_TARGET_H

#include "base/error.h"
#include "os/file.h"
#include "plait/device.h"

// The form in which a device takes a kernel. src/compiler/compile.c has a row for each.
typedef enum executable_format {
    FORMAT_IR,           // the IR before any pass, for an interpreter
    FORMAT_OPTIMISED_IR, // for a back end that emits its own code, which depends on how each launch binds its buffers
    FORMAT_HOST_LIBRARY, // a shared library of SIMD code for the host's processor
    FORMAT_CUBIN,        // NVIDIA's machine code, or PTX for a GPU that is newer than the compiler
    FORMAT_SPIRV,        // a module for Vulkan, whose driver compiles it as it is loaded
} executable_format;

// What a Vulkan device has enabled, beyond what every module needs: bufferDeviceAddress, shaderInt64 and
// vulkanMemoryModel. Where one is missing the emitter emulates it, or else refuses the kernel by name. shaderFloat64 is
// PLAIT_FEATURE_F64, and PLAIT_FEATURE_SUBGROUPS stands for the basic, ballot, shuffle and arithmetic operations with
// shaderSubgroupExtendedTypes.
typedef enum spirv_feature {
    SPIRV_8_BIT = 1 << 0,                  // storageBuffer8BitAccess and shaderInt8
    SPIRV_16_BIT = 1 << 1,                 // storageBuffer16BitAccess and shaderInt16
    SPIRV_F16 = 1 << 2,                    // shaderFloat16
    SPIRV_F16_EXACT = 1 << 3,              // 16-bit floats may round to even, and keep subnormals, infinities and NaNs,
                                           // whatever is asked of the other widths
    SPIRV_F32_KEEPS_SPECIALS = 1 << 4,     // shaderSignedZeroInfNanPreserveFloat32
    SPIRV_F64_KEEPS_SPECIALS = 1 << 5,     // shaderSignedZeroInfNanPreserveFloat64
    SPIRV_BUFFER_ATOMICS_64 = 1 << 6,      // shaderBufferInt64Atomics
    SPIRV_WORKGROUP_ATOMICS_64 = 1 << 7,   // shaderSharedInt64Atomics
    SPIRV_BUFFER_ATOMIC_ADD_F32 = 1 << 8,  // shaderBufferFloat32AtomicAdd
    SPIRV_BUFFER_ATOMIC_ADD_F64 = 1 << 9,  // shaderBufferFloat64AtomicAdd
    SPIRV_FULL_SUBGROUPS = 1 << 10,        // computeFullSubgroups
    SPIRV_MAXIMAL_RECONVERGENCE = 1 << 11, // shaderMaximalReconvergence
    SPIRV_FMA_F32 = 1 << 12,               // VK_KHR_shader_fma's shaderFmaFloat32
    SPIRV_FMA_F64 = 1 << 13,               // and its shaderFmaFloat64
} spirv_feature;

typedef struct spirv_target {
    uint32_t features;            // spirv_feature bits
    uint32_t push_constant_bytes; // at least 128
    uint32_t subgroup_size;       // of every pipeline that asks for it; 0 where the driver may choose
    // The first so many of the target's `subgroup_matrices` are the driver's cooperative matrices, with an equal share
    // of each in every lane of a subgroup. The rest are emulated.
    uint32_t cooperative_matrix_count;
    // Lavapipe's faults: it ignores conditions that are nested too deeply, makes some loads that no lane asks for, and
    // may round an f64 wrongly.
    bool is_lavapipe;
} spirv_target;

// The program or library, not ours, that turns emitted text into a binary: NVRTC, or the system's C compiler.
typedef struct external_compiler {
    file_identity file;
    char command[PATH_MAX]; // a program's path as it was found, since the name of a link can decide what it does
    // Empty where the compiler is here. Otherwise only the disk cache can give binaries, and this is the reason, with
    // its "Fix:" sentence.
    char why_missing[ERROR_CAPACITY / 2];
} external_compiler;

enum { TARGET_IDENTITY_CAPACITY = 9 << 10 };

// It takes about 21 KiB, so the library keeps it off the caller's stack.
typedef struct compiler_target {
    // As in the device's plait_device_info. A kernel that needs more is refused.
    char device_name[32];
    uint64_t features;
    plait_limits limits;
    const plait_matrix_product *subgroup_matrices; // NULL for the portable ones
    size_t subgroup_matrix_count;

    // 0 where subgroups have 32 lanes, which hold each matrix. Otherwise subgroup matrices are emulated on this many, a
    // power of two that none of the device's subgroups has fewer than; 1 where it has no subgroups.
    uint32_t emulated_matrix_lanes;
    executable_format format;
    spirv_target spirv; // with FORMAT_SPIRV

    // The rest is for formats that are machine code, and is otherwise zero.
    char architecture[32];  // as the external compiler spells it: "sm_90", "x86-64-v3" or "native"
    uint32_t generation;    // where architectures are numbered: 90 for sm_90
    uint32_t vector_bits;   // of a SIMD register, where our compiler does the vectorising
    uint32_t compute_units; // multiprocessors or threads. Ops size their grids by it
    // Binaries of one source are interchangeable between targets with the same identity, whichever compiler made them.
    // Its first line is the family: what the device itself fixes, such as a GPU's architecture. The rest holds what a
    // user may choose, such as a processor level, and the compiler's options.
    char identity[TARGET_IDENTITY_CAPACITY];
    external_compiler compiler;
} compiler_target;

#endif
