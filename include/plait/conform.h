// Conformance testing: checking that a device gives the answers of `reference`, the plain interpreter. Use
// plait_conform_kernel() to test one kernel of yours on generated inputs, and plait_conform_device() to certify a
// device or a new driver on every op. docs/conformance.md gives the inputs and the tolerances. These calls wait, and
// cannot be recorded.
#ifndef PLAIT_CONFORM_H
#define PLAIT_CONFORM_H

#include "plait/dispatch.h"
#include "plait/tensor.h"

// A poisoned output starts as this byte, so that a word that nobody wrote shows.
#define PLAIT_POISON 0xCD

// Kernels from bytes to bytes. Their bindings are in group 0, and they may leave out any but the output.
typedef enum plait_convention {
    PLAIT_CONVENTION_NONE = 0,
    // Binding 0 is the input, padded with zeros to whole words. 1 is the output, of at least one word. 2 is a uniform
    // of four u32: the input's bytes before padding, the output's words, 0 and 0.
    PLAIT_CONVENTION_V1 = 1,
    PLAIT_CONVENTION_V2 = 2, // and binding 3 is a lookup table, padded as the input is
} plait_convention;

// The convention whose bindings the source declares, all of them and as u32, and no others.
PLAIT_API plait_convention plait_conform_find_convention(const plait_source_info *info);

// The entry point that the calls below take where none is named: the only one, else "main", else "vyre_conform_main",
// as shaders for the vyre-conform suite have it; else NULL. It holds as long as `info`.
PLAIT_API const char *plait_conform_find_entry(const plait_source_info *info);

// The bytes from one element of an array to the next, for a vector of 2 to 4 components or, with 1, a scalar. Plain
// bytes are PLAIT_U8. It is 0 if there is no such type.
PLAIT_API uint32_t plait_conform_element_size(plait_scalar type, uint32_t lanes);

typedef struct plait_conform_run_desc {
    const plait_kernel_desc *source;
    plait_convention convention; // by default V2 if there is a `lookup`, and otherwise V1
    // Each size is in bytes, may be 0, and must fit a u32.
    const void *input;
    uint64_t input_size;
    const void *lookup;
    uint64_t lookup_size;
    void *output; // gets exactly `output_size` bytes
    uint64_t output_size;
    bool poisoned;              // the output starts as PLAIT_POISON, and not as zeros
    plait_grid grid;            // by default as for any dispatch
    uint32_t workgroup_size[3]; // if x is given, the kernel's must be this; y and z are by default 1
    uint64_t timeout_ns;        // by default none
    uint64_t reserved[8];
} plait_conform_run_desc;

// Runs a kernel once under a convention. On failure `output` is as it was.
PLAIT_API plait_status plait_conform_run(plait_device *device, const plait_conform_run_desc *desc);

// Comparing one kernel.

// What the caller fixes of a variable. The rest is made up from the seed.
typedef struct plait_conform_variable {
    const char *name;
    const void *data; // what it starts as, in each case; with NULL, only its size is fixed
    uint64_t size;    // in bytes
    const void *mask; // NULL, or `size` bytes: where one is 0, that byte of `data` is made up too
    uint64_t reserved[4];
} plait_conform_variable;

typedef struct plait_conform_desc {
    const plait_kernel_desc *source; // WGSL or a builder
    const plait_conform_variable *variables;
    size_t variable_count;
    plait_grid grid; // by default as for any dispatch; where made-up data leaves none, or a vast one, a guess
    uint64_t seed;
    // A case is one set of inputs, and depends only on this descriptor's other fields, its number, and whether the
    // device has PLAIT_FEATURE_IEEE_754. By default there are 12, or fewer where the caller's data leaves nothing to
    // make up.
    uint32_t first_case, case_count;
    // Two floats agree within this times 1 plus the size of the reference's. By default it depends on their type.
    plait_number tolerance;
    // For one run on `reference`, and for all of shrinking; by default 5 s. A case that takes longer is skipped, and
    // never reaches the device, which gets ten times as long.
    uint64_t timeout_ns;
    uint64_t reserved[8];
} plait_conform_desc;

typedef struct plait_conform_input {
    const char *name;
    const void *data; // as the variable started
    uint64_t size;
    const char *summary; // "3 elements, all zero but a[2] = 1e-40"
} plait_conform_input;

// Inputs, and the first value in which the results from them differ.
typedef struct plait_difference {
    const plait_conform_input *const *inputs; // one for each variable that the kernel uses
    size_t input_count;
    uint32_t groups[3];
    const char *variable;
    const char *place;                    // "out[3].x"
    uint64_t offset;                      // in bytes, within the variable
    plait_scalar type;                    // PLAIT_U8 for a byte of padding
    uint64_t got, expected;               // the device's bits, and the reference's
    const char *got_text, *expected_text; // as numbers
    bool unwritten;                       // the device left the poison there
    uint64_t count;                       // of all the values that differ
} plait_difference;

// Why a device may differ. Later releases may add causes; the numbers stay.
typedef enum plait_cause {
    PLAIT_CAUSE_DEVICE = 0,    // nothing in the kernel allows it, so the fault is the driver's or plait's
    PLAIT_CAUSE_RACE = 1,      // `reference` found a data race, or a barrier that only some invocations reach
    PLAIT_CAUSE_ATOMICS = 2,   // the result may depend on their order
    PLAIT_CAUSE_SUBGROUPS = 3, // or on the size of a subgroup
    PLAIT_CAUSE_ROUNDING = 4,  // or on the last bits of a float that WGSL does not fix
} plait_cause;

typedef struct plait_mismatch {
    uint32_t case_number;             // as `first_case`, with a `case_count` of 1, this repeats it
    const char *inputs;               // "edge values, poisoned outputs"
    const plait_difference *first;    // on the case's own inputs
    const plait_difference *smallest; // on what was left once they had been cut and zeroed as far as they could be
    plait_cause cause;
    const char *explanation; // ends in a "Fix:" sentence
} plait_mismatch;

typedef struct plait_conform_report {
    const char *entry;
    plait_convention convention;
    uint32_t cases_run, cases_skipped;
    uint64_t values_compared;
    uint64_t values_changed;        // by the kernel on `reference`; with none, agreement says little
    uint64_t values_open;           // that differ where WGSL lets a driver choose
    double worst_ulps;              // among the floats that agree
    const plait_mismatch *mismatch; // the first, which ends the run; NULL if the device agrees
    const char *hazard; // the first race or missed barrier, as a finding's text, or NULL. With one, agreement is luck
} plait_conform_report;

// Runs the kernel on the device and on `reference`, case by case. A mismatch is a result and no failure of the call.
// The device's listener hears what each run prints, those of shrinking too.
// PLAIT_ERROR_TIMEOUT if the first three cases, or all, were skipped. Free the report with plait_conform_report_free().
PLAIT_API plait_status plait_conform_kernel(plait_device *device, const plait_conform_desc *desc,
                                            const plait_conform_report **out_report);
PLAIT_API void plait_conform_report_free(const plait_conform_report *report);

// Certifying a device.

typedef struct plait_certify_desc {
    uint64_t seed;
    // Patterns between commas, as for fnmatch(), such as "op/*/f32,op/sin,library": a name may stop before any slash.
    // By default, every check.
    const char *only;
    uint32_t threads; // that compile and run kernels; by default one for each core, up to 8
    uint64_t reserved[8];
} plait_certify_desc;

typedef enum plait_verdict {
    PLAIT_PASSED = 1,
    PLAIT_FAILED = 2,
    PLAIT_REFUSED = 3, // the device lacks a feature, and says so by name
} plait_verdict;

typedef struct plait_check {
    const char *name; // its group, its op and its type: "op/sin/f32"
    plait_verdict verdict;
    const char *detail; // the first wrong value with its operands, or the device's error; empty if it passed
    uint64_t values_compared;
    uint64_t values_open; // that differ where WGSL lets a driver choose; they count for neither of the next two
    double worst_ulps;    // of a float result; infinite if only one side was finite
    double worst_share;   // the largest error, as a part of what is allowed there: above 1 it fails
} plait_check;

typedef struct plait_certificate {
    const plait_device_info *device;
    uint64_t seed;
    const plait_check *const *checks; // in a fixed order
    size_t check_count;
    size_t failed_count, refused_count;
} plait_certificate;

// Checks every op of the IR at every type, WGSL's built-in functions, algebraic laws, and every op of ops.h. A check
// that fails is a result and no failure of the call. `desc` may be NULL. Free the result with plait_certificate_free().
PLAIT_API plait_status plait_conform_device(plait_device *device, const plait_certify_desc *desc,
                                            const plait_certificate **out_certificate);
PLAIT_API void plait_certificate_free(const plait_certificate *certificate);

#endif
