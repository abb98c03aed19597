// A kernel's source, as every call that makes a kernel takes it, and what can be done with one without a device:
// validating it, listing its entry points, overrides and bindings, and translating it.
#ifndef PLAIT_SOURCE_H
#define PLAIT_SOURCE_H

#include "plait/type.h"

typedef struct plait_builder plait_builder;
typedef struct plait_cuda_desc plait_cuda_desc;

// A value for a WGSL `override`. It must fit the override's type: 1.5 is refused for a u32.
typedef struct plait_override {
    const char *name; // or its @id, in decimal
    double value;
    uint64_t reserved[2];
} plait_override;

typedef struct plait_diagnostic {
    plait_status status;   // the kind of error, or PLAIT_OK for a warning
    uint32_t line, column; // from 1; the column counts characters
    const char *message;
    const char *fix;  // without the word "Fix:"
    const char *text; // all of it: "FILE:LINE:COLUMN: error: ...", the line, a caret and the fix
} plait_diagnostic;

// Nothing in it is borrowed past the call that takes it.
typedef struct plait_kernel_desc {
    const char *wgsl;             // UTF-8 text; give this, `builder` or `cuda`
    size_t wgsl_size;             // by default, up to the first zero byte
    const plait_builder *builder; // see builder.h
    const plait_cuda_desc *cuda;  // see native.h
    const char *name;             // for messages, usually the file's; by default "kernel"
    const char *entry;            // needed only where there are several
    const plait_override *overrides;
    size_t override_count;
    // Is called for each error and warning in the WGSL, on the calling thread; it must not call plait. Errors also
    // reach plait_last_error(). The diagnostic is valid only during the call.
    void (*on_diagnostic)(const plait_diagnostic *diagnostic, void *user);
    void *user;
    // Refuses the invalid WGSL that wgpu accepts, such as a barrier in control flow that may not be uniform. Otherwise
    // that gives warnings.
    bool strict;
    uint64_t reserved[7];
} plait_kernel_desc;

typedef enum plait_access {
    PLAIT_READ = 0,       // var<storage, read>
    PLAIT_READ_WRITE = 1, // var<storage, read_write>
    PLAIT_UNIFORM = 2,    // var<uniform>
} plait_access;

// The group of a var<push_constant> or a var<immediate>, which is a uniform that is bound by its name.
#define PLAIT_PUSH_CONSTANT_GROUP UINT32_MAX

typedef struct plait_binding_info {
    const char *name;
    uint32_t group, binding;
    plait_access access;
    const plait_type *type;
    bool used;    // by the kernel; in a plait_source_info, by any entry point
    bool written; // likewise
} plait_binding_info;

typedef struct plait_override_info {
    const char *name;
    plait_scalar type;
    bool has_id;
    uint32_t id;
    bool required; // it has no initialiser
    bool has_value;
    double value; // as given, or its default; unknown while an override that it needs has no value
} plait_override_info;

typedef struct plait_entry_info {
    const char *name;
    uint32_t workgroup_size[3]; // 0 where it needs an override that has no value
} plait_entry_info;

typedef struct plait_source_info {
    const plait_entry_info *const *entries;
    size_t entry_count;
    const plait_override_info *const *overrides;
    size_t override_count;
    const plait_binding_info *const *bindings; // ordered by group and number
    size_t binding_count;
} plait_source_info;

// Validates the whole source and lists what it declares. Free the result with plait_source_info_free().
PLAIT_API plait_status plait_source_check(const plait_kernel_desc *desc, const plait_source_info **out_info);
PLAIT_API void plait_source_info_free(const plait_source_info *info);

typedef enum plait_language {
    PLAIT_LANGUAGE_IR = 0, // plait's IR after its passes, for people to read
    PLAIT_LANGUAGE_CUDA = 1,
    PLAIT_LANGUAGE_C = 2,
    PLAIT_LANGUAGE_WGSL = 3,
    PLAIT_LANGUAGE_SPIRV = 4, // binary, for a Vulkan 1.2 device with the least limits and common features
} plait_language;

// The text that a device's compiler would be given. Its form may change in any release. Free it with
// plait_text_free().
PLAIT_API plait_status plait_source_emit(const plait_kernel_desc *desc, plait_language language, char **out_text);
// The same with its size, for any language: the only way to get SPIR-V, which is no text.
PLAIT_API plait_status plait_source_emit_bytes(const plait_kernel_desc *desc, plait_language language, char **out_bytes,
                                               size_t *out_size);
PLAIT_API void plait_text_free(char *emitted_text);

#endif
