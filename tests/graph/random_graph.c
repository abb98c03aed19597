// Random recordings with overlapping ranges, neighbours, transfers, products, temporaries, freed buffers and changes;
// with buffers that are made during them, reads by the host, and another task's work.
#include "graph/random_graph.h"

#include <string.h>
#include <sys/param.h>

#include "graph/layers.h"

enum { BUFFERS = 5, MAX_STEPS = 12, UNIT = 32, MAX_UNITS = 24, RUNS = 3 }; // a UNIT of bytes suits every element
enum { MAX_FLOATS = MAX_UNITS * UNIT / 4 };

typedef enum role { PLAIN, FREED, TEMPORARY } role;

// When a buffer that is no temporary is made, and with what.
typedef enum birth { BEFORE, INSIDE_WITH_ZEROS, INSIDE_WITH_DATA } birth;

// What happens just before a step. Those after the first leave a recording unfit for replays, or may.
typedef enum aside { NO_ASIDE, OTHER_TASKS_WORK, READ, QUEUED_READ } aside;

typedef enum transfer { COPY, FILL, WRITE, TRANSFERS } transfer;

typedef enum op_kind { NO_OP, PRODUCT, PRODUCT_ONTO, BIAS, NORM } op_kind;

typedef struct planned_step {
    step given; // with no entry, an op or a transfer
    uint32_t buffers[3];
    transfer moves;
    op_kind op;
    uint32_t rows; // of an op's tensors
    aside before;
    uint32_t read_buffer;
    bool has_read;                        // the recording allowed it
    unsigned char seen[MAX_UNITS * UNIT]; // by that read
} planned_step;

typedef struct scenario {
    uint64_t seed, random;
    uint64_t sizes[BUFFERS];
    role roles[BUFFERS];
    birth births[BUFFERS];
    float firsts[BUFFERS], rises[BUFFERS]; // of their data
    planned_step steps[MAX_STEPS];
    uint32_t step_count;
    plait_buffer alone[BUFFERS], recorded[BUFFERS], grid, weights, other_tasks;
} scenario;

static uint32_t below(scenario *game, uint64_t limit) {
    return (uint32_t)(test_random(&game->random) % limit);
}

static plait_range random_range(scenario *game, uint64_t size) {
    if (below(game, 8)) return plait_bytes(0, size);
    uint64_t offset = below(game, 2) ? 0 : (uint64_t)below(game, size / UNIT + 1) * UNIT;
    return plait_bytes(offset, (uint64_t)below(game, (size - offset) / 4 + 1) * 4);
}

// Products with these are exact, whatever a WebGPU driver contracts within a step.
static step_params random_params(scenario *game) {
    static const float gains[] = {-1, 0.5f, 2, 1};
    return (step_params){gains[below(game, 4)], below(game, 2) ? 0 : 1 + below(game, 200), below(game, 4) ? 12 : 7};
}

static bool is_entry(const step *given, const char *name) {
    return given->entry && strcmp(given->entry, name) == 0;
}

static plait_grid random_grid(scenario *game, const step *next) {
    if (is_entry(next, "image")) return plait_groups(1 + below(game, 2), 1 + below(game, 5), 1);
    if (is_entry(next, "volume")) return plait_groups(3 + below(game, 2), 2, 1 + below(game, 3));
    if (is_entry(next, "folded")) return plait_groups(1 + below(game, 2), 1 + below(game, 4), 1);
    return plait_groups(below(game, 4) ? MAX_FLOATS / next->size : below(game, 5), 1, 1);
}

static planned_step random_step(scenario *game) {
    static const char *const entries[] = {"add",    "add",    "multiply", "scale",   "scale",   "accumulate", "count",
                                          "wave",   "level",  "flip",     "swizzle", "advance", "image",      "volume",
                                          "folded", "blur",   "shift",    "mark",    "mirror",  "split",      "leave",
                                          "leave",  "headed", "place",    NULL,      NULL};
    const char *entry = entries[below(game, COUNT_OF(entries))];
    planned_step next = {{entry, .params = random_params(game), .size = below(game, 3) ? 64 : 24},
                         .moves = below(game, TRANSFERS)};
    for (int i = 0; i < 3; i++) {
        do next.buffers[i] = below(game, BUFFERS);
        while (i == 2 && is_entry(&next.given, "split") && next.buffers[2] == next.buffers[1]);
        next.given.ranges[i] = random_range(game, game->sizes[next.buffers[i]]);
    }
    if (is_entry(&next.given, "headed")) next.given.ranges[2] = (plait_range){0};
    if (entry) next.given.grid = random_grid(game, &next.given);
    if (is_entry(&next.given, "scale") && !below(game, 8)) next.given.grid = plait_groups_in(game->grid, 0);
    return next;
}

// A step that mostly takes what the one before it made, and is a product, a norm, or pointwise.
static planned_step random_link(scenario *game, uint32_t source) {
    static const op_kind ops[] = {PRODUCT, PRODUCT, PRODUCT, PRODUCT_ONTO, BIAS, NORM,
                                  NO_OP,   NO_OP,   NO_OP,   NO_OP,        NO_OP};
    static const uint32_t rows[] = {1, 1, 1, 2, 8};
    planned_step next = random_step(game);
    for (uint32_t tries = below(game, 8); tries && !is_entry(&next.given, "add") && !is_entry(&next.given, "wave");
         tries--)
        next = random_step(game); // those two write every element
    next.op = ops[below(game, COUNT_OF(ops))];
    next.rows = rows[below(game, COUNT_OF(rows))];
    if (next.op) next.given.entry = NULL;
    if (below(game, 4)) next.buffers[0] = source, next.given.ranges[0] = random_range(game, game->sizes[source]);
    return next;
}

static plait_tensor matrix_over(plait_buffer buffer, plait_range range, uint64_t rows, uint64_t columns) {
    return (plait_tensor){buffer, range.offset, PLAIT_F32, 2, {rows, columns}, .strides = {(int64_t)columns, 1}};
}

static plait_status try_op(const scenario *game, const step *given, op_kind op, uint64_t rows) {
    uint64_t k = given->ranges[0].size / 4 / rows, n = given->ranges[2].size / 4 / rows;
    if (op >= BIAS) k = n = MIN(MIN(k, n), given->ranges[1].size / 4);
    plait_tensor x = matrix_over(given->a, given->ranges[0], rows, k),
                 out = matrix_over(given->out, given->ranges[2], rows, n),
                 line = matrix_over(given->b, given->ranges[1], 1, n),
                 weights = matrix_over(game->weights, (plait_range){0}, n, k);
    if (op == BIAS) return plait_binary(device, PLAIT_ADD, &x, &line, &out);
    if (op == NORM) return plait_rms_norm(device, &(plait_norm_desc){&x, .weight = &line, .out = &out});
    return plait_gemm(device, &(plait_gemm_desc){&x, &weights, &out, .transpose_b = true, .beta = op == PRODUCT_ONTO});
}

static plait_status try_transfer(const step *given, transfer moves) {
    static const float words[MAX_FLOATS] = {1, -2, 3, [40] = 4};
    plait_range from = given->ranges[0], to = given->ranges[2];
    if (moves == FILL) return plait_buffer_fill(device, given->out, to.offset, 0x3C, to.size);
    if (moves == WRITE) return plait_buffer_write(device, given->out, to.offset, words, to.size);
    return plait_buffer_copy(device, given->out, to.offset, given->a, from.offset,
                             from.size < to.size ? from.size : to.size);
}

static void record_aside(scenario *game, planned_step *next) {
    if (next->before == OTHER_TASKS_WORK) {
        unsigned char byte = 1 + below(game, 255), got = 0;
        plait_graph_set_task(1);
        assert_ok(plait_buffer_fill(device, game->other_tasks, 0, byte, 1));
        assert_ok(plait_buffer_read(device, game->other_tasks, 0, &got, 1));
        plait_graph_set_task(0);
        assert_int_equal(got, byte);
    }
    if (next->before < READ) return;
    plait_status status = (next->before == READ ? plait_buffer_read : plait_buffer_read_queued)(
        device, game->recorded[next->read_buffer], 0, next->seen, game->sizes[next->read_buffer]);
    next->has_read = status == PLAIT_OK;
    if (!next->has_read) assert_fails(status, PLAIT_ERROR_ARGUMENT, "have not run");
}

// What the host was given during the recording must be what the same line gives in every run.
static void repeat_read(const scenario *game, const planned_step *next) {
    unsigned char now[MAX_UNITS * UNIT];
    uint64_t size = game->sizes[next->read_buffer];
    assert_ok(plait_buffer_read(device, game->alone[next->read_buffer], 0, now, size));
    if (memcmp(now, next->seen, size) != 0) fail_msg("seed %llu: a read is frozen", (unsigned long long)game->seed);
}

static void issue(scenario *game, const plait_buffer *buffers, plait_graph recording) {
    for (planned_step *next = game->steps; next < game->steps + game->step_count; next++) {
        step given = next->given;
        given.a = buffers[next->buffers[0]], given.b = buffers[next->buffers[1]], given.out = buffers[next->buffers[2]];
        if (recording.id) record_aside(game, next);
        if (recording.id) assert_int_equal(info_of(recording).steps, next - game->steps);
        if (!recording.id && next->has_read) repeat_read(game, next);
        assert_ok(next->op      ? try_op(game, &given, next->op, next->rows)
                  : given.entry ? try_step(&given)
                                : try_transfer(&given, next->moves));
    }
}

static plait_buffer make_buffer(const scenario *game, int i) {
    return game->births[i] == INSIDE_WITH_ZEROS ? zeroed_buffer(game->sizes[i])
                                                : ramp(game->sizes[i] / 4, game->firsts[i], game->rises[i]);
}

static void set_up(scenario *game, bool has_ops) {
    uint64_t usual = (uint64_t)(1 + below(game, MAX_UNITS)) * UNIT;
    for (int i = 0; i < BUFFERS; i++) {
        game->sizes[i] = below(game, has_ops ? 16 : 4) ? usual : (uint64_t)(1 + below(game, MAX_UNITS)) * UNIT;
        game->roles[i] = i < 2 ? PLAIN : has_ops && below(game, 2) ? TEMPORARY : below(game, 3);
        game->births[i] = i < 2 || game->roles[i] == TEMPORARY ? BEFORE : below(game, 3);
        game->firsts[i] = random_float(&game->random, -2, 2);
        game->rises[i] = random_float(&game->random, -0.03f, 0.03f);
        game->alone[i] = make_buffer(game, i);
        if (game->births[i] == BEFORE)
            game->recorded[i] = game->roles[i] == TEMPORARY ? temporary(game->sizes[i] / 4) : make_buffer(game, i);
    }
    game->other_tasks = zeroed_buffer(1);
    game->grid = counted_buffer(3, 1, 0);
    game->step_count = 2 + below(game, has_ops ? MAX_STEPS / 2 : MAX_STEPS - 1);
    for (uint32_t i = 0; i < game->step_count; i++)
        game->steps[i] = has_ops ? random_link(game, i ? game->steps[i - 1].buffers[2] : 0) : random_step(game);
    for (uint32_t i = 0; i < game->step_count; i++) {
        uint32_t draw = below(game, 80);
        game->steps[i].before = draw < 10 ? OTHER_TASKS_WORK : draw < 16 ? READ : draw < 17 ? QUEUED_READ : NO_ASIDE;
        game->steps[i].read_buffer = below(game, BUFFERS);
    }
    if (has_ops) game->weights = ramp((size_t)MAX_FLOATS * MAX_FLOATS, -0.01f, 1e-6f);
}

static void run_alone_and_compare(scenario *game, plait_graph graph, int run) {
    for (int i = 0; i < BUFFERS; i++) {
        if (game->roles[i] == TEMPORARY) assert_ok(plait_buffer_fill(device, game->alone[i], 0, 0, game->sizes[i]));
        if (game->births[i] == BEFORE) continue;
        assert_ok(plait_buffer_free(device, game->alone[i]));
        game->alone[i] = make_buffer(game, i);
    }
    issue(game, game->alone, (plait_graph){0});
    for (int i = 0; i < BUFFERS; i++) {
        if (game->roles[i] != PLAIN) continue;
        unsigned char alone[MAX_UNITS * UNIT], recorded[MAX_UNITS * UNIT];
        assert_ok(plait_buffer_read(device, game->alone[i], 0, alone, game->sizes[i]));
        assert_ok(plait_buffer_read(device, game->recorded[i], 0, recorded, game->sizes[i]));
        if (memcmp(alone, recorded, game->sizes[i]) == 0) continue;
        fail_msg("seed %llu, run %d: buffer %d differs\n%s", (unsigned long long)game->seed, run, i,
                 graph.id ? explanation_of(graph, PLAIT_GRAPH_TEXT) : "");
    }
}

static void change_step(scenario *game, plait_graph graph) {
    uint64_t number = below(game, game->step_count);
    step *changed = &game->steps[number].given;
    if (!changed->entry || changed->grid.buffer.id) return;
    changed->params = random_params(game);
    changed->grid = random_grid(game, changed);
    step_params params = {changed->params.gain, changed->params.count ? changed->params.count : UINT32_MAX,
                          changed->params.width};
    const char *name = is_entry(changed, "split")    ? "params_lanes"
                       : is_entry(changed, "headed") ? "params_halves"
                                                     : "params";
    assert_ok(plait_graph_set_input(device, graph, number, name, &params, sizeof params));
    assert_ok(plait_graph_set_grid(device, graph, number, changed->grid));
}

// Buffer 1 takes the place of buffer 0, so that ranges which lay apart now overlap.
static void merge_buffers(scenario *game, plait_graph graph) {
    for (uint32_t i = 0; i < game->step_count; i++)
        if (game->steps[i].has_read && game->steps[i].read_buffer == 1) return; // replays would then change it
    if (plait_graph_set_buffers(device, graph, &game->recorded[0], &game->recorded[1], 1) != PLAIT_OK) return;
    for (uint32_t i = 0; i < game->step_count * 3; i++) {
        if (game->steps[i / 3].buffers[i % 3] == 0) game->steps[i / 3].buffers[i % 3] = 1;
        game->steps[i / 3].has_read = false;
    }
}

typedef struct tally {
    uint64_t saved;         // launches
    uint64_t before, after; // recordings with steps folded in there
    uint64_t refused, read; // recordings that could not be replayed for a read, and those that could with one
} tally;

static void count_folds(plait_graph graph, tally *total) {
    unsigned before, after;
    count_folded(explanation_of(graph, PLAIT_GRAPH_TEXT), &before, &after);
    total->before += before > 0, total->after += after > 0;
}

// False if it was refused, which only a read may cause, and a queued one must.
static bool end_for_replays(const scenario *game, plait_graph graph, tally *total) {
    aside gravest = NO_ASIDE;
    for (uint32_t i = 0; i < game->step_count; i++)
        if (game->steps[i].has_read) gravest = MAX(gravest, game->steps[i].before);
    plait_status status = plait_graph_end(device, graph);
    assert_ok(plait_wait(device, PLAIT_FOREVER));
    total->refused += status != PLAIT_OK, total->read += status == PLAIT_OK && gravest == READ;
    if (status == PLAIT_OK) assert_true(gravest != QUEUED_READ);
    if (status == PLAIT_OK) return true;
    assert_true(gravest >= READ);
    assert_fails(plait_graph_replay(device, graph), PLAIT_ERROR_ARGUMENT, "replays would not repeat");
    return false;
}

// What the host read during the recording is changed for a moment, in which no replay may run.
static void outdate_reads(const scenario *game, plait_graph graph) {
    for (const planned_step *next = game->steps; next < game->steps + game->step_count; next++) {
        uint32_t i = next->read_buffer;
        if (!next->has_read || game->births[i] != BEFORE || game->roles[i] != PLAIN) continue;
        uint64_t last = game->sizes[i] - 1;
        assert_ok(plait_buffer_fill(device, game->recorded[i], last, next->seen[last] ^ 1, 1));
        assert_fails(plait_graph_replay(device, graph), PLAIT_ERROR_ARGUMENT, "have changed since");
        assert_ok(plait_buffer_fill(device, game->recorded[i], last, next->seen[last], 1));
    }
}

static void play(uint64_t seed, bool has_ops, tally *total) {
    scenario game = {seed, .random = seed};
    set_up(&game, has_ops);
    plait_graph graph = begin_graph();
    for (int i = 0; i < BUFFERS; i++)
        if (game.births[i] != BEFORE) game.recorded[i] = make_buffer(&game, i);
    issue(&game, game.recorded, graph);
    bool runs_once = below(&game, 3) == 0;
    for (int i = 0; i < BUFFERS; i++) {
        if (game.roles[i] == FREED) assert_ok(plait_buffer_free(device, game.recorded[i]));
    }
    if (runs_once) assert_ok(plait_graph_finish(device, graph, PLAIT_FOREVER));
    bool replays = !runs_once && end_for_replays(&game, graph, total);
    if (runs_once) run_alone_and_compare(&game, graph = (plait_graph){0}, 0);
    if (replays) outdate_reads(&game, graph);
    if (replays && has_ops) count_folds(graph, total);
    for (int run = 0; replays && run < RUNS; run++) {
        uint64_t before = stats_now().launches;
        assert_ok(plait_graph_replay(device, graph));
        uint64_t between = stats_now().launches;
        run_alone_and_compare(&game, graph, run);
        if (run == 0) total->saved += stats_now().launches - between - (between - before);
        change_step(&game, graph);
        if (run == 1) merge_buffers(&game, graph);
    }
    assert_ok(plait_graph_free(device, graph));
    assert_ok(plait_buffer_free(device, game.grid));
    assert_ok(plait_buffer_free(device, game.other_tasks));
    assert_ok(plait_buffer_free(device, game.weights));
    for (int i = 0; i < BUFFERS; i++) {
        assert_ok(plait_buffer_free(device, game.alone[i]));
        if (game.roles[i] != FREED) assert_ok(plait_buffer_free(device, game.recorded[i]));
    }
}

void check_random_graphs(uint64_t count) {
    tally total = {0};
    for (uint64_t seed = 0; seed < count; seed++) play(seed, false, &total);
    if (device_fuses()) assert_true(total.saved > count / 2);
    assert_true(total.refused >= count / 50 && total.read >= count / 50);
}

void check_random_graphs_with_products(uint64_t count) {
    tally total = {0};
    for (uint64_t seed = 0; seed < count; seed++) play(seed, true, &total);
    print_message("%llu recordings fold steps before a product, and %llu after\n", (unsigned long long)total.before,
                  (unsigned long long)total.after);
    if (device_fuses()) assert_true(total.after >= count / 20 && total.before >= count / 200);
}
