// Calls over MPI, in host memory.
//
// What can time out goes through the group's scratch memory. A large collective cannot afford that copy, nor MPI's
// slower nonblocking algorithms, so the ranks commit to it first and then make blocking calls on the buffers
// themselves.
#include <string.h>
#include <sys/param.h>

#include "base/half.h"
#include "base/memory.h"
#include "collective/group.h"

enum {
    SMALL_BYTES = 64 << 10,
    PIECE_BYTES = 1 << 30, // MPI counts in ints
    KEPT_SCRATCH_BYTES = 64 << 20,
};

// Combining 16-bit floats, which MPI lacks

static float widen(uint16_t bits, plait_scalar type) {
    return type == PLAIT_F16 ? (float)unpack_half(bits) : unpack_bfloat(bits);
}

static void combine_narrow(const uint16_t *from, uint16_t *to, int count, plait_scalar type, plait_combination how) {
    for (int i = 0; i < count; i++) {
        float a = widen(from[i], type), b = widen(to[i], type);
        float result = (float[]){a + b, a * b, fmaxf(a, b), fminf(a, b)}[how];
        to[i] = (uint16_t)(type == PLAIT_F16 ? pack_half(result) : pack_bfloat(result));
    }
}

// MPI gives a combining function no context, and its type has no const.
// NOLINTBEGIN(readability-non-const-parameter)
#define NARROW(type, how)                                                                                              \
    static void type##_##how(void *from, void *to, int *count, __attribute__((unused)) MPI_Datatype *datatype) {       \
        combine_narrow(from, to, *count, PLAIT_##type, PLAIT_COMBINE_##how);                                           \
    }
#define NARROW_ALL(type) NARROW(type, SUM) NARROW(type, PRODUCT) NARROW(type, MAX) NARROW(type, MIN)
NARROW_ALL(F16)
NARROW_ALL(BF16)
// NOLINTEND(readability-non-const-parameter)

// Collectives

typedef struct operation {
    const group *team;
    const terms *item;
    const char *in; // or NULL
    char *out;
    MPI_Datatype type;
    MPI_Op combine;
    MPI_Request *request; // NULL to block
} operation;

#define START(job, blocking, nonblocking, ...)                                                                         \
    ((job)->request ? nonblocking(__VA_ARGS__, (job)->team->data, (job)->request)                                      \
                    : blocking(__VA_ARGS__, (job)->team->data))

static MPI_Datatype type_of(plait_scalar type) {
    MPI_Datatype types[] = {
        [PLAIT_U32] = MPI_UINT32_T, [PLAIT_I32] = MPI_INT32_T, [PLAIT_F32] = MPI_FLOAT,    [PLAIT_U64] = MPI_UINT64_T,
        [PLAIT_I64] = MPI_INT64_T,  [PLAIT_F64] = MPI_DOUBLE,  [PLAIT_F16] = MPI_UINT16_T, [PLAIT_BF16] = MPI_UINT16_T,
        [PLAIT_U8] = MPI_UINT8_T,   [PLAIT_I8] = MPI_INT8_T};
    return types[type];
}

static int start_whole(const operation *job) {
    int count = (int)job->item->count;
    switch (job->item->kind) {
    case CALL_ALL_REDUCE:
        return START(job, MPI_Allreduce, MPI_Iallreduce, job->in ? job->in : MPI_IN_PLACE, job->out, count, job->type,
                     job->combine);
    case CALL_BROADCAST: return START(job, MPI_Bcast, MPI_Ibcast, job->out, count, job->type, (int)job->item->rank);
    case CALL_ALL_GATHER:
        return START(job, MPI_Allgather, MPI_Iallgather, MPI_IN_PLACE, 0, MPI_DATATYPE_NULL, job->out, count,
                     job->type);
    default:
        return START(job, MPI_Reduce_scatter_block, MPI_Ireduce_scatter_block, job->in, job->out, count, job->type,
                     job->combine);
    }
}

// One piece of one rank's part.
static int run_piece(const operation *job, uint32_t rank, uint64_t done, uint64_t size) {
    terms item = *job->item;
    uint64_t part = rank * bytes_of(&item) + done;
    item.count = size / element_size(item.type);
    if (item.kind == CALL_REDUCE_SCATTER)
        return MPI_Reduce(job->in + part, job->out + done, (int)item.count, job->type, job->combine, (int)rank,
                          job->team->data);
    if (item.kind == CALL_ALL_GATHER) item = (terms){item.count, rank, CALL_BROADCAST, .type = item.type};
    return start_whole(&(operation){job->team, &item, job->in ? job->in + part : NULL, job->out + part, job->type,
                                    job->combine, NULL});
}

static uint32_t parts_of(const group *team, const terms *item) {
    return item->kind == CALL_ALL_GATHER || item->kind == CALL_REDUCE_SCATTER ? team->info.size : 1;
}

static int run_large(const operation *job) {
    uint64_t size = bytes_of(job->item);
    uint32_t parts = parts_of(job->team, job->item);
    if (size * parts <= PIECE_BYTES) return start_whole(job);
    int code = MPI_SUCCESS;
    for (uint32_t rank = 0; rank < parts; rank++)
        for (uint64_t done = 0; code == MPI_SUCCESS && done < size; done += PIECE_BYTES)
            code = run_piece(job, rank, done, MIN(size - done, PIECE_BYTES));
    return code;
}

static plait_status run_small(group *team, operation job, uint64_t in_size, uint64_t out_size) {
    plait_status status = scratch_reserve(team, in_size + out_size);
    if (status != PLAIT_OK) return status;
    char *result = job.out;
    job.out = memcpy(team->scratch, job.out, out_size);
    if (job.in) job.in = memcpy(team->scratch + out_size, job.in, in_size);
    job.request = next_request(team);
    status = mpi_check(start_whole(&job), job.item->kind);
    if (status == PLAIT_OK) status = requests_await(team, job.item->kind, NULL);
    if (status == PLAIT_OK) memcpy(result, job.out, out_size);
    return status;
}

static plait_status run_collective(group *team, const call *work, const plait_native_memory *memory) {
    static MPI_User_function *const narrow[][4] = {{F16_SUM, F16_PRODUCT, F16_MAX, F16_MIN},
                                                   {BF16_SUM, BF16_PRODUCT, BF16_MAX, BF16_MIN}};
    const terms *item = work->items;
    uint64_t size = bytes_of(item);
    bool is_small = size * parts_of(team, item) <= SMALL_BYTES;
    plait_status status = !is_small         ? commit_to_collective(team, item)
                          : work->is_agreed ? PLAIT_OK
                                            : agree_on_collective(team, item);
    if (status != PLAIT_OK || !size) return status;
    operation job = {team,
                     item,
                     work->is_in_place ? NULL : memory[1].base,
                     memory[0].base,
                     type_of(item->type),
                     (MPI_Op[]){MPI_SUM, MPI_PROD, MPI_MAX, MPI_MIN}[item->combine],
                     NULL};
    if (job.in && (item->kind == CALL_BROADCAST || item->kind == CALL_ALL_GATHER)) {
        memcpy(job.out + own_part(team, item), job.in, size);
        job.in = NULL;
    }
    bool is_narrow = element_size(item->type) == 2;
    if (is_narrow)
        status = mpi_check(MPI_Op_create(narrow[item->type == PLAIT_BF16][item->combine], 1, &job.combine), work->kind);
    if (status != PLAIT_OK) return status;
    status = is_small ? run_small(team, job, job.in ? memory[1].size : 0, memory[0].size)
                      : mpi_check(run_large(&job), work->kind);
    if (is_narrow) MPI_Op_free(&job.combine);
    return status;
}

// Messages

static int post(group *team, const terms *item, char *bytes, int count, MPI_Datatype type) {
    MPI_Request *request = next_request(team);
    if (!count) return MPI_SUCCESS;
    return item->kind == CALL_SEND ? MPI_Isend(bytes, count, type, (int)item->rank, 0, team->data, request)
                                   : MPI_Irecv(bytes, count, type, (int)item->rank, 0, team->data, request);
}

// A message of any size is two requests: its whole pieces, and the rest.
static int post_message(group *team, const terms *item, char *bytes) {
    uint64_t size = bytes_of(item), pieces = size / PIECE_BYTES;
    MPI_Datatype piece = MPI_BYTE;
    int code = pieces ? MPI_Type_contiguous(PIECE_BYTES, MPI_BYTE, &piece) : MPI_SUCCESS;
    if (code != MPI_SUCCESS) return code;
    if (pieces) code = MPI_Type_commit(&piece);
    if (code == MPI_SUCCESS) code = post(team, item, bytes, (int)pieces, piece);
    if (pieces) MPI_Type_free(&piece);
    return code == MPI_SUCCESS ? post(team, item, bytes + pieces * PIECE_BYTES, (int)(size % PIECE_BYTES), MPI_BYTE)
                               : code;
}

static plait_status begin_messages(group *team, const call *work, const plait_native_memory *memory) {
    uint64_t total = 0;
    for (uint32_t i = 0; i < work->item_count; i++) total += memory[i].size;
    plait_status status = scratch_reserve(team, total);
    if (status == PLAIT_OK && !work->is_agreed) status = agree_on_messages(team, work);
    char *bytes = team->scratch;
    for (uint32_t i = 0; status == PLAIT_OK && i < work->item_count; bytes += memory[i++].size) {
        if (work->items[i].kind == CALL_SEND && memory[i].size) memcpy(bytes, memory[i].base, memory[i].size);
        status = mpi_check(post_message(team, &work->items[i], bytes), work->kind);
    }
    return status;
}

static plait_status end_messages(group *team, const call *work, const plait_native_memory *memory) {
    plait_status status = requests_await(team, work->kind, work->items);
    if (status != PLAIT_OK) return status;
    const char *bytes = team->scratch;
    for (uint32_t i = 0; i < work->item_count; bytes += memory[i++].size)
        if (work->items[i].kind == CALL_RECEIVE && memory[i].size) memcpy(memory[i].base, bytes, memory[i].size);
    if (team->scratch_size > KEPT_SCRATCH_BYTES) {
        host_free(team->scratch);
        team->scratch = NULL;
    }
    return PLAIT_OK;
}

plait_status run_over_mpi(group *team, const call *work, const plait_native_memory *memory) {
    if (is_collective(work->kind)) return run_collective(team, work, memory);
    plait_status status = work->kind == CALL_EXCHANGE_END ? PLAIT_OK : begin_messages(team, work, memory);
    return status != PLAIT_OK || work->kind == CALL_EXCHANGE_BEGIN ? status : end_messages(team, work, memory);
}
