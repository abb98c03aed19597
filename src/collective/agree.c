// Ranks comparing their calls before any data moves, on a communicator that carries nothing else.
#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#include "collective/group.h"

enum { TAG_OF_SENDER, TAG_OF_RECEIVER, TAG_OF_PAIR, TERMS_CAPACITY = 128 };

static const char *spell(const terms *item, char out_text[TERMS_CAPACITY]) {
    static const char *const combinations[] = {", summed", ", multiplied", ", by maximum", ", by minimum"};
    char root[32] = "";
    if (item->kind == CALL_BROADCAST) snprintf(root, sizeof root, " from rank %" PRIu32, item->rank);
    bool combines = item->kind == CALL_ALL_REDUCE || item->kind == CALL_REDUCE_SCATTER;
    const char *verb = item->kind == CALL_SEND ? "sends" : item->kind == CALL_RECEIVE ? "receives" : NULL;
    snprintf(out_text, TERMS_CAPACITY, "%s%s%s %" PRIu64 " %s%s%s", verb ? verb : "calls ",
             verb ? "" : call_name(item->kind), verb ? "" : " on", item->count, plait_scalar_name(item->type),
             combines ? combinations[item->combine] : "", root);
    return out_text;
}

static plait_status refuse_terms(const group *team, call_kind kind, const terms *ours, uint32_t rank,
                                 const terms *theirs) {
    char first[TERMS_CAPACITY], second[TERMS_CAPACITY];
    return error_set(PLAIT_ERROR_ARGUMENT,
                     "%s: the ranks disagree: rank %" PRIu32 " %s, and rank %" PRIu32 " %s. Fix: make them the same.",
                     call_name(kind), team->info.rank, spell(ours, first), rank, spell(theirs, second));
}

static plait_status await_one(group *team, call_kind kind, int code) {
    return code == MPI_SUCCESS ? requests_await(team, kind, NULL) : mpi_check(code, kind);
}

static plait_status name_a_dissenter(group *team, const terms *ours) {
    plait_status status = scratch_reserve(team, team->info.size * sizeof *ours);
    if (status != PLAIT_OK) return status;
    const terms *all = (const terms *)team->scratch;
    team->said[0] = *ours;
    status = await_one(team, ours->kind,
                       MPI_Iallgather(team->said, sizeof *ours, MPI_BYTE, team->scratch, sizeof *ours, MPI_BYTE,
                                      team->control, next_request(team)));
    if (status != PLAIT_OK) return status;
    uint32_t rank = 0;
    while (rank + 1 < team->info.size && memcmp(&all[rank], ours, sizeof *ours) == 0) rank++;
    return refuse_terms(team, ours->kind, ours, rank, &all[rank]);
}

// Each rank gives its terms and their complement. Where they differ, a bit is set in both halves of the union.
plait_status agree_on_collective(group *team, const terms *ours) {
    uint64_t *votes = team->votes;
    memcpy(votes, ours, sizeof *ours);
    votes[2] = ~votes[0];
    votes[3] = ~votes[1];
    plait_status status =
        await_one(team, ours->kind,
                  MPI_Iallreduce(MPI_IN_PLACE, votes, 4, MPI_UINT64_T, MPI_BOR, team->control, next_request(team)));
    if (status != PLAIT_OK) return status;
    return (votes[0] & votes[2]) | (votes[1] & votes[3]) ? name_a_dissenter(team, ours) : PLAIT_OK;
}

// A late rank can finish the first round with what one that has timed out sent before. It cannot finish the second.
plait_status commit_to_collective(group *team, const terms *ours) {
    plait_status status = agree_on_collective(team, ours);
    return status == PLAIT_OK ? await_one(team, ours->kind, MPI_Ibarrier(team->control, next_request(team))) : status;
}

plait_status agree_on_messages(group *team, const call *work) {
    int code = MPI_SUCCESS;
    for (uint32_t i = 0; code == MPI_SUCCESS && i < work->item_count; i++) {
        const terms *item = &work->items[i];
        bool sends = item->kind == CALL_SEND;
        team->said[i] = *item;
        code = MPI_Irecv(&team->heard[i], sizeof *item, MPI_BYTE, (int)item->rank,
                         sends ? TAG_OF_RECEIVER : TAG_OF_SENDER, team->control, next_request(team));
        if (code == MPI_SUCCESS)
            code = MPI_Isend(&team->said[i], sizeof *item, MPI_BYTE, (int)item->rank,
                             sends ? TAG_OF_SENDER : TAG_OF_RECEIVER, team->control, next_request(team));
    }
    plait_status status = mpi_check(code, work->kind);
    if (status == PLAIT_OK) status = requests_await(team, work->kind, work->items);
    for (uint32_t i = 0; status == PLAIT_OK && i < work->item_count; i++) {
        const terms *ours = &work->items[i], *theirs = &team->heard[i];
        if (ours->count != theirs->count || ours->type != theirs->type)
            status = refuse_terms(team, work->kind, ours, ours->rank, theirs);
    }
    return status;
}

plait_status commit_to_pair(group *team, call_kind kind, uint32_t other) {
    plait_status status = PLAIT_OK;
    for (int round = 0; status == PLAIT_OK && round < 2; round++) {
        int code = MPI_Irecv(NULL, 0, MPI_BYTE, (int)other, TAG_OF_PAIR, team->control, next_request(team));
        if (code == MPI_SUCCESS)
            code = MPI_Isend(NULL, 0, MPI_BYTE, (int)other, TAG_OF_PAIR, team->control, next_request(team));
        status = code == MPI_SUCCESS ? requests_await(team, kind, &(terms){.rank = other}) : mpi_check(code, kind);
    }
    return status;
}

plait_status share_status(group *team, plait_status status) {
    struct {
        plait_status status;
        char message[REASON_CAPACITY];
    } first = {status, ""};
    if (status != PLAIT_OK) snprintf(first.message, sizeof first.message, "%s", plait_last_error());
    int rank = (int)(status == PLAIT_OK ? team->info.size : team->info.rank);
    int code = MPI_Allreduce(MPI_IN_PLACE, &rank, 1, MPI_INT, MPI_MIN, team->control);
    if (code != MPI_SUCCESS || rank == (int)team->info.size) return mpi_check(code, CALL_CREATE);
    code = MPI_Bcast(&first, sizeof first, MPI_BYTE, rank, team->control);
    return code == MPI_SUCCESS ? error_set(first.status, "on rank %d, %s", rank, first.message)
                               : mpi_check(code, CALL_CREATE);
}
