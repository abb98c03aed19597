// Random recordings with overlapping ranges, neighbours, transfers, products, temporaries, freed buffers and changes.
#include "graph/random_graph.h"

#include <string.h>
#include <sys/param.h>

#include "graph/layers.h"

enum { BUFFERS = 5, MAX_STEPS = 12, UNIT = 32, MAX_UNITS = 24, RUNS = 3 }; // a UNIT of bytes suits every element
enum { MAX_FLOATS = MAX_UNITS * UNIT / 4 };

typedef enum role { PLAIN, FREED, TEMPORARY } role;

typedef enum transfer { COPY, FILL, WRITE, TRANSFERS } transfer;

typedef enum op_kind { NO_OP, PRODUCT, PRODUCT_ONTO, BIAS, NORM } op_kind;

typedef struct planned_step {
    step given; // with no entry, an op or a transfer
    uint32_t buffers[3];
    transfer moves;
    op_kind op;
    uint32_t rows;   // of an op's tensors
    uint64_t number; // in the recording, where an op may be several steps
} planned_step;

typedef struct scenario {
    uint64_t seed, random;
    uint64_t sizes[BUFFERS];
    role roles[BUFFERS];
    planned_step steps[MAX_STEPS];
    uint32_t step_count;
    plait_buffer alone[BUFFERS], recorded[BUFFERS], grid, weights;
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

static void issue(scenario *game, const plait_buffer *buffers, plait_graph recording) {
    for (planned_step *next = game->steps; next < game->steps + game->step_count; next++) {
        step given = next->given;
        given.a = buffers[next->buffers[0]], given.b = buffers[next->buffers[1]], given.out = buffers[next->buffers[2]];
        if (recording.id) next->number = info_of(recording).steps;
        assert_ok(next->op      ? try_op(game, &given, next->op, next->rows)
                  : given.entry ? try_step(&given)
                                : try_transfer(&given, next->moves));
    }
}

static void set_up(scenario *game, bool has_ops) {
    uint64_t usual = (uint64_t)(1 + below(game, MAX_UNITS)) * UNIT;
    for (int i = 0; i < BUFFERS; i++) {
        game->sizes[i] = below(game, has_ops ? 16 : 4) ? usual : (uint64_t)(1 + below(game, MAX_UNITS)) * UNIT;
        game->roles[i] = i < 2 ? PLAIN : has_ops && below(game, 2) ? TEMPORARY : below(game, 3);
        float first = random_float(&game->random, -2, 2), rise = random_float(&game->random, -0.03f, 0.03f);
        game->alone[i] = ramp(game->sizes[i] / 4, first, rise);
        game->recorded[i] =
            game->roles[i] == TEMPORARY ? temporary(game->sizes[i] / 4) : ramp(game->sizes[i] / 4, first, rise);
    }
    game->grid = counted_buffer(3, 1, 0);
    game->step_count = 2 + below(game, has_ops ? MAX_STEPS / 2 : MAX_STEPS - 1);
    for (uint32_t i = 0; i < game->step_count; i++)
        game->steps[i] = has_ops ? random_link(game, i ? game->steps[i - 1].buffers[2] : 0) : random_step(game);
    if (has_ops) game->weights = ramp((size_t)MAX_FLOATS * MAX_FLOATS, -0.01f, 1e-6f);
}

static void run_alone_and_compare(scenario *game, plait_graph graph, int run) {
    for (int i = 0; i < BUFFERS; i++) {
        if (game->roles[i] == TEMPORARY) assert_ok(plait_buffer_fill(device, game->alone[i], 0, 0, game->sizes[i]));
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
    planned_step *chosen = &game->steps[below(game, game->step_count)];
    step *changed = &chosen->given;
    uint64_t number = chosen->number;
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
    if (plait_graph_set_buffers(device, graph, &game->recorded[0], &game->recorded[1], 1) != PLAIT_OK) return;
    for (uint32_t i = 0; i < game->step_count * 3; i++) {
        if (game->steps[i / 3].buffers[i % 3] == 0) game->steps[i / 3].buffers[i % 3] = 1;
    }
}

typedef struct tally {
    uint64_t saved;         // launches
    uint64_t before, after; // recordings with steps folded in there
} tally;

static void count_folds(plait_graph graph, tally *total) {
    unsigned before, after;
    count_folded(explanation_of(graph, PLAIT_GRAPH_TEXT), &before, &after);
    total->before += before > 0, total->after += after > 0;
}

static void play(uint64_t seed, bool has_ops, tally *total) {
    scenario game = {seed, .random = seed};
    set_up(&game, has_ops);
    plait_graph graph = begin_graph();
    issue(&game, game.recorded, graph);
    bool has_freed = false, runs_once = below(&game, 3) == 0;
    for (int i = 0; i < BUFFERS; i++) {
        if (game.roles[i] == FREED) assert_ok(plait_buffer_free(device, game.recorded[i]));
        has_freed |= game.roles[i] == FREED;
    }
    assert_ok(runs_once ? plait_graph_finish(device, graph, PLAIT_FOREVER) : plait_graph_end(device, graph));
    if (runs_once) run_alone_and_compare(&game, graph = (plait_graph){0}, 0);
    if (!runs_once && has_ops) count_folds(graph, total);
    for (int run = 0; !runs_once && run < RUNS; run++) {
        uint64_t before = stats_now().launches;
        assert_ok(plait_graph_replay(device, graph));
        uint64_t between = stats_now().launches;
        run_alone_and_compare(&game, graph, run);
        if (run == 0) total->saved += stats_now().launches - between - (between - before);
        if (!has_freed) change_step(&game, graph); // see plait_graph_set_input() on freed buffers
        if (!has_freed && run == 1) merge_buffers(&game, graph);
    }
    assert_ok(plait_graph_free(device, graph));
    assert_ok(plait_buffer_free(device, game.grid));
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
}

void check_random_graphs_with_products(uint64_t count) {
    tally total = {0};
    for (uint64_t seed = 0; seed < count; seed++) play(seed, true, &total);
    print_message("%llu recordings fold steps before a product, and %llu after\n", (unsigned long long)total.before,
                  (unsigned long long)total.after);
    if (device_fuses()) assert_true(total.after >= count / 20 && total.before >= count / 200);
}
