// The table of the implementations of matmul, convolution and attention, and the choice among them.
#include "ops/choose.h"

#include <stdio.h>
#include <string.h>

#include "ops/cpu/matmul.h"
#include "ops/cuda/problems.h"
#include "ops/portable/attention.h"
#include "ops/portable/matmul.h"
#include "ops/portable/matmul_matrices.h"
#include "os/environment.h"
#include "runtime/queue/queue.h"

// Sets of executable formats.
enum { ANY_FORMAT = 0, CUBIN = 1 << FORMAT_CUBIN, HOST_LIBRARY = 1 << FORMAT_HOST_LIBRARY };

typedef struct op_implementation {
    problem_kind kind;
    const char *name;
    struct {
        uint32_t formats;  // the target's must be one of these
        uint64_t features; // and it must have all of these
    } needs;
    bool (*takes)(op_call *call, const void *problem); // NULL for every problem; it launches nothing
    void (*run)(op_call *call, const void *problem);
} op_implementation;

// The first row that the device can run and that takes the problem is chosen, so for each kind the fastest come first.
// A `_takes` function says that an implementation can solve a problem, and a `_wins` one that it should also be the
// fastest. "portable" takes everything, so a row after it is reached only by its name.
static const op_implementation implementations[] = {
    {PROBLEM_GEMM, "cublaslt", {.formats = CUBIN}, gemm_cublaslt_wins, gemm_cublaslt},
    {PROBLEM_GEMM, "tuned", {.formats = CUBIN}, gemm_tuned_takes, gemm_tuned},
    {PROBLEM_GEMM, "streamed", {.formats = HOST_LIBRARY}, gemm_streamed_takes, gemm_streamed},
    {PROBLEM_GEMM, "packed", {.formats = HOST_LIBRARY}, gemm_packed_takes, gemm_packed},
    {PROBLEM_GEMM, "matrices", {.formats = ANY_FORMAT}, gemm_matrices_wins, gemm_matrices},
    {PROBLEM_GEMM, "portable", {.formats = ANY_FORMAT}, NULL, gemm_portable},
    {PROBLEM_GEMM, "matrices", {.formats = ANY_FORMAT}, gemm_matrices_takes, gemm_matrices},
    {PROBLEM_GEMM, "cublaslt", {.formats = CUBIN}, gemm_cublaslt_takes, gemm_cublaslt},
    {PROBLEM_QUANTIZED, "tuned", {.formats = CUBIN}, gemm_tuned_takes, gemm_tuned},
    {PROBLEM_QUANTIZED, "streamed", {.formats = HOST_LIBRARY}, NULL, quantized_streamed},
    {PROBLEM_QUANTIZED, "portable", {.formats = ANY_FORMAT}, NULL, quantized_portable},
    {PROBLEM_CONV2D, "winograd", {.formats = CUBIN}, winograd_tuned_wins, winograd_tuned},
    {PROBLEM_CONV2D, "tuned", {.formats = CUBIN}, conv2d_tuned_takes, conv2d_tuned},
    {PROBLEM_CONV2D, "portable", {.formats = ANY_FORMAT}, NULL, conv2d_portable},
    {PROBLEM_CONV2D, "winograd", {.formats = CUBIN}, winograd_tuned_takes, winograd_tuned},
    {PROBLEM_ATTENTION, "tuned", {.formats = CUBIN}, attention_tuned_wins, attention_tuned},
    {PROBLEM_ATTENTION, "decode", {.features = PLAIT_FEATURE_SUBGROUPS}, attention_decode_wins, attention_decode},
    {PROBLEM_ATTENTION, "portable", {.formats = ANY_FORMAT}, NULL, attention_portable},
    {PROBLEM_ATTENTION, "tuned", {.formats = CUBIN}, attention_tuned_takes, attention_tuned},
    {PROBLEM_ATTENTION, "decode", {.features = PLAIT_FEATURE_SUBGROUPS}, attention_decode_takes, attention_decode},
};

static const char *const kind_names[] = {"gemm", "quantized", "conv2d", "attention"};

static bool is_word(const char *word, const char *start, size_t size) {
    return strlen(word) == size && memcmp(word, start, size) == 0;
}

static bool can_run(const compiler_target *target, const op_implementation *row) {
    return (!row->needs.formats || row->needs.formats >> target->format & 1) &&
           !(row->needs.features & ~target->features);
}

static const op_implementation *find_first(op_call *call, problem_kind kind, const char *name, const void *problem) {
    for (size_t i = 0; i < COUNT_OF(implementations); i++) {
        const op_implementation *row = &implementations[i];
        if (row->kind != kind || (name && strcmp(row->name, name) != 0)) continue;
        if (!can_run(&call->queue->device->target, row)) continue;
        if (!row->takes || row->takes(call, problem)) return row;
    }
    return NULL;
}

// The row that "KIND=NAME" stands for.
static const op_implementation *find_setting(op_call *call, const char *setting, size_t size) {
    char known[512] = "";
    size_t kind_size = strcspn(setting, "=,");
    for (size_t i = 0; i < COUNT_OF(implementations) && kind_size < size; i++) {
        const op_implementation *row = &implementations[i];
        if (is_word(kind_names[row->kind], setting, kind_size) &&
            is_word(row->name, setting + kind_size + 1, size - kind_size - 1))
            return row;
    }
    for (size_t i = 0, used = 0; i < COUNT_OF(implementations) && used < sizeof known; i++) {
        char item[64];
        snprintf(item, sizeof item, "%s=%s", kind_names[implementations[i].kind], implementations[i].name);
        if (!strstr(known, item))
            used += (size_t)snprintf(known + used, sizeof known - used, "%s%s", i ? ", " : "", item);
    }
    (void)OP_REFUSE(call, "there is no implementation '%.*s'. Fix: in `implementation` or PLAIT_OPS, choose from %s.",
                    (int)size, setting, known);
    return NULL;
}

static const op_implementation *find_preferred(op_call *call, problem_kind kind, const void *problem) {
    const op_implementation *chosen = NULL;
    for (const char *rest = environment_get("PLAIT_OPS"); rest && *rest; rest += *rest == ',') {
        size_t size = strcspn(rest, ",");
        const op_implementation *row = find_setting(call, rest, size);
        if (!chosen && row && row->kind == kind) chosen = find_first(call, kind, row->name, problem);
        rest += size;
    }
    return chosen ? chosen : find_first(call, kind, NULL, problem);
}

static const op_implementation *find_named(op_call *call, problem_kind kind, const char *name, const void *problem) {
    char setting[128];
    snprintf(setting, sizeof setting, "%s=%s", kind_names[kind], name);
    if (!find_setting(call, setting, strlen(setting))) return NULL;
    const op_implementation *chosen = find_first(call, kind, name, problem);
    if (!chosen)
        (void)OP_FAIL(call, PLAIT_ERROR_UNSUPPORTED,
                      "'%s' does not take this problem on device '%s', or its library is not installed. Fix: leave "
                      "`implementation` out, or see what it needs in docs/ops.md.",
                      name, call->info->name);
    return chosen;
}

void op_solve(op_call *call, problem_kind kind, const char *name, const void *problem) {
    if (!op_is_good(call)) return;
    const op_implementation *chosen =
        name ? find_named(call, kind, name, problem) : find_preferred(call, kind, problem);
    if (chosen && op_is_good(call)) chosen->run(call, problem);
}
