// Writing random kernels, by expanding the patterns of the tables below.
//
// There is no race because an invocation writes only its own row of `out` and its own element of `tile`, the latter
// between two barriers, and because each atomic array gets one commutative op, whose result is dropped. No expression
// is constant in WGSL's sense, which would make `x / 0` or a bad index an error: a literal is a right operand, or goes
// through a function.
#include "support/random_kernel.h"

enum { MAX_NAMES = 64, MAX_ROUNDS = 100, INPUT_WORDS = 40, ROW_WORDS = 8 };

typedef enum shape {
    SHAPE_FLAT,     // short, with no loop, barrier, atomic or private array, over many workgroups: what gets coarsened
    SHAPE_LOOPING,  // everything but barriers
    SHAPE_TOGETHER, // with workgroup memory
} shape;

typedef struct name {
    const char *text;
    bool is_signed, is_uniform;
} name;

// An array of u32. The flat shape has only the first FLAT_ARRAYS, and only the last shape has `tile`.
typedef struct array {
    const char *pattern;
    uint32_t count;
    bool writable;
} array;

enum { FLAT_ARRAYS = 3 };
static const array arrays[] = {
    {"out[slot]", ROW_WORDS, true},
    {"input", INPUT_WORDS, false},
    {"params[$x]", 4, false},
    {"small", 4, true},
    {"small", 4, true},
    {"medium", 16, true},
    {"large", 260, true},
    {"square[$x]", 3, true},
    {"record.list", 5, true},
    {"record.lanes", 4, true},
    {"records[$x].list", 5, true},
    {"table", 8, false},
    {"tile", 32, false},
};

// Where a pattern is being expanded. It is passed by value, so what a pattern sets ends with it.
typedef struct context {
    int depth;       // of expressions that may still nest
    int nesting;     // likewise, of statements
    uint32_t rounds; // how often this place may run
    bool is_signed;  // the type T of $e
    bool is_uniform; // every invocation of the workgroup is here, and must be able to reach a barrier
    bool can_break, can_continue;
    const char *leave; // how to return; NULL where that is not allowed
    name chosen;       // $w
    const array *in;   // $A
} context;

typedef struct generator {
    uint64_t state;
    text out;
    shape shape;
    name names[MAX_NAMES];
    uint32_t name_count, next_name, function_count;
    const char *atomic, *workgroup_atomic;
    int indentation;
} generator;

static uint32_t below(generator *g, size_t limit) {
    return (uint32_t)(test_random(&g->state) % limit);
}

#define ONE_OF(g, table) ((table)[below(g, COUNT_OF(table))])

// $e an expression of T      $u one of u32            $o one of either type   $b a condition      $x an index
// $w the chosen name         $A the chosen array      $N its count, or one off                    $T the type
// $n a literal from 1 to 8   $l an edge literal       $s a shift count        $B a loop's bound   $k a hidden literal
// $S statements
// clang-format off
static const char *const expressions[] = {
    "($e + $e)", "($e - $e)", "($e * $e)", "($e / $e)", "($e % $e)", "($e & $e)", "($e | $e)", "($e ^ $e)",
    "($e << $u)", "($e >> $u)", "min($e, $e)", "max($e, $e)", "clamp($e, $e, $e)", "abs($e)", "(~$e)", "($k - $e)",
    "($e + $n)", "($e - $n)", "($e * $n)", "($e / $n)", "($e % $n)", "($e & $n)", "($e << $s)", "($e >> $s)",
    "($e + $l)", "($e * $l)", "($e / $l)", "($e % $l)", "($e & $l)", "($e | $l)", "min($e, $l)", "max($e, $l)",
    "select($e, $e, $b)", "$T($b)", "$T($o)", "$T($o)", "countOneBits($e)", "countLeadingZeros($e)", "firstTrailingBit($e)",
    "$T($A[$x])", "$T($A[$x])", "$T($A[$x])", "$T($A[$x])", "$T($A[$x])", "$T($A[$x])", "$T($A[$x])", "$T($A[$x])",
    "$T(arrayLength(&input))", "($w - $w)", "($w * $n + $e)",
};
static const char *const indices[] = {
    "$w", "$w", "$w", "$w + $n", "$w - $n", "$N - $w", "$w * $n + $e % $n", "$w / $n", "$w >> 1", "$w % $N", "$e % $N",
    "$e % $N + 1", "($e % $N) - 1", "$e & $N", "($e & $n) | ($e & $n)", "($w & $N) ^ $n", "min($e, $N)", "max($w, $n) - $n",
    "clamp($e, 0, $N)", "abs($e) % $N", "abs($w - $n)", "$e >> 29", "($e & 3) << ($u % 3)", "$e / 0x20000000", "$e % $B",
    "select($w, $N, $b)", "$T(hide_u($N))", "$k", "$e", "($w + $l) % $N", "$w * 0x40000000 + $n", "$T($b) * $N",
    "$w * 4 + $n", "$w ^ $n", "$w & 3", "($w + $n) % 16", "$w / 16 + $w % 4", "($w << 1) | 1", "($w + 16) >> $s", "$w % 24",
};
static const char *const conditions[] = {
    "($e < $e)", "($e <= $e)", "($e == $e)", "($e != $e)", "($w < $N)", "($w <= $n)", "($w > $n)", "($w >= $N)",
    "($w == $n)", "($w != 0)", "($w + $n < $N)", "($w - $n < $N)", "(($e & 1) == 0)", "($e % 3 == 1)", "($e > $l)",
    "($b && $b)", "($b || $b)", "($b & $b)", "($b | $b)", "(!$b)", "($b != $b)", "($w < 16)", "($w <= 31)", "($w > 15)", "($w - 8 >= 16)",
};
static const char *const uniform_conditions[] = {"($w % 2 == 1)", "($w < $B)", "($B != $B)"};
static const char *const bounds[] = {"$T(hide_u($n))", "$T(hide_u($n))", "$T(hide_u($n))", "$T(params[0].y)",
                                     /* not uniform: */ "($e % 7)", "($e & 5)", "clamp($e, 0, 6)"};
enum { UNIFORM_BOUNDS = 4 };

// What a range analysis may learn from, next to what it must not.
static const char *const guards[] = {
    "$w < $N", "$w <= $N", "$w >= 0 && $w < $N", "u32($w) < $N", "!($w >= $N)", "$w != $N", "$w == $N", "$N > $w",
    "$w > 0 && $w <= $N", "$w < $N || $b", "($w < $N) & $b", "$w + 1 < $N", "$w - 1 < $N", "$w < $e", "i32($w) < $N",
    "$w / 2 < $N", "$w >= $N",
};
static const char *const guarded_indices[] = {"$w", "$w", "$w", "$w + 1", "$w - 1"};

// None runs more than 13 rounds. A header's $w is the counter, which is not yet visible to its $B.
static const struct loop { const char *start, *condition, *step; bool only_signed, only_unsigned; } loops[] = {
    {"$T(0)", "$w < $B", "$w++", false, false},
    {"$T(0)", "$w < $n", "$w++", false, false},
    {"$T(0)", "$w <= $n", "$w++", false, false},
    {"$T(0)", "$w != $n", "$w++", false, false},
    {"$B", "$w < 7", "$w += $n", false, false},
    {"$T($n)", "$w <= $N && $w < 13", "$w += 2", false, false},
    {"$B", "$w > 0", "$w--", false, false},
    {"$T($n)", "$w != 0", "$w--", false, false},
    {"$T(32)", "$w > 0", "$w >>= 1", false, false},
    {"$T(1)", "$w < $N", "$w *= 2", false, false},
    {"$B", "$w >= -2", "$w -= $n", true, false},
    {"-3i", "$w < $B", "$w++", true, false},
    {"2147483645i", "$w > 0", "$w++", true, false},
    {"-2147483646i", "$w < $n", "$w--", true, false},
    {"$B", "$w < 9", "$w -= $n", false, true},
    {"0xfffffffdu", "$w != $n", "$w++", false, true},
    {"0xfffffff9u", "$w > $n", "$w += 2", false, true},
};
static const char *const simple_statements[] = {
    "sum = sum * 31 + $u;", "sum = sum * 31 + $u;", "sum += $A[$x];", "sum ^= $A[$x] * 7;", "kept = $u;", "kept += $u;",
    "delta = i32($o);", "delta -= i32($o) % 5;", "kept++;", "{ let old = kept; kept = u32(delta); delta = i32(old); }",
};
static const char *const stores[] = {"$A[$x] = $u;", "$A[$x] = $u;", "$A[$x] += $u;", "$A[$x]++;"};
static const char *const copies[] = {
    "record = records[$x];", "records[$x] = record;", "square[$x] = square[$x];", "small = array($u, small[0], small[3], $u);",
    "record.lanes = record.lanes.wxyz + params[$x];", "record = Record();", "{ var fresh: array<u32, 4>; fresh[$x] = $u; sum += fresh[$x]; }",
    "{ let before = medium; medium[$x] = $u; sum += before[$x]; }",
};
// clang-format on

static const char *const edge_literals[2][6] = {
    {"0xffffffffu", "0x80000000u", "0x7fffffffu", "0xfffffff8u", "65536u", "255u"},
    {"(-2i)", "(-2147483647i - 1)", "2147483647i", "(-8i)", "65536i", "(-255i)"},
};

static void expand(generator *g, context at, const char *pattern);
static void write_statements(generator *g, context at);

// Recent names are the likeliest, so that loop counters and guarded values reach indices.
static name choose_name(generator *g, bool must_be_uniform) {
    for (;;) {
        uint32_t reach = below(g, 2) || g->name_count < 3 ? g->name_count : 3;
        name chosen = g->names[g->name_count - 1 - below(g, reach)];
        if (chosen.is_uniform || !must_be_uniform) return chosen;
    }
}

static const array *choose_array(generator *g, bool must_be_writable) {
    size_t count = g->shape == SHAPE_FLAT ? FLAT_ARRAYS : COUNT_OF(arrays) - (g->shape != SHAPE_TOGETHER);
    for (;;) {
        const array *chosen = &arrays[below(g, count)];
        if (chosen->writable || !must_be_writable) return chosen;
    }
}

// An index or a condition has the type of the name that it is about.
static context about_a_name(generator *g, context at, bool must_be_uniform) {
    at.chosen = choose_name(g, must_be_uniform);
    at.is_signed = at.chosen.is_signed;
    at.depth--;
    return at;
}

static void write_expression(generator *g, context at) {
    at.chosen = choose_name(g, false);
    at.in = choose_array(g, false);
    if (at.depth-- <= 0 || below(g, 4) == 0) {
        expand(g, at, below(g, 6) ? "$w" : "$k");
    } else if (g->function_count && at.rounds < 10 && below(g, 16) == 0) {
        expand(g, at, text_of(&test_memory, "$T(f%u($u, i32($o), &small))", below(g, g->function_count)));
    } else {
        expand(g, at, ONE_OF(g, expressions));
    }
}

static void write_symbol(generator *g, context at, char symbol) {
    const char *type = at.is_signed ? "i32" : "u32";
    switch (symbol) {
    case 'u':
    case 'o': at.is_signed = symbol == 'o' && below(g, 2); // fall through
    case 'e': write_expression(g, at); break;
    case 'b': expand(g, about_a_name(g, at, false), at.depth < 0 ? "($w < $n)" : ONE_OF(g, conditions)); break;
    case 'x': expand(g, about_a_name(g, at, false), at.depth < 0 ? "$w" : ONE_OF(g, indices)); break;
    case 'B': at.depth = 0, expand(g, at, bounds[below(g, at.is_uniform ? UNIFORM_BOUNDS : COUNT_OF(bounds))]); break;
    case 'k': expand(g, at, text_of(&test_memory, "hide_%c(%s)", *type, below(g, 3) ? "$n - 1" : "$l")); break;
    case 'A': expand(g, at, at.in->pattern); break;
    case 'S': write_statements(g, at); break;
    case 'w':
        text_format(&g->out, at.chosen.is_signed == at.is_signed ? "%.0s%s" : "%s(%s)", type, at.chosen.text);
        break;
    case 'T': text_format(&g->out, "%s", type); break;
    case 'N': text_format(&g->out, "%u", at.in->count - 1 + below(g, 3)); break;
    case 'n': text_format(&g->out, "%u", 1 + below(g, 8)); break;
    case 's': text_format(&g->out, "%uu", below(g, 2) ? below(g, 4) : 28 + below(g, 4)); break;
    default: text_format(&g->out, "%s", ONE_OF(g, edge_literals[at.is_signed]));
    }
}

static void expand(generator *g, context at, const char *pattern) {
    for (; *pattern; pattern++) {
        if (*pattern == '$') {
            write_symbol(g, at, *++pattern);
        } else {
            text_append(&g->out, pattern, 1);
            if (*pattern == '\n') text_format(&g->out, "%*s", 2 * g->indentation, "");
        }
    }
}

#define EXPAND(g, at, ...) expand(g, at, text_of(&test_memory, __VA_ARGS__))

static name new_name(generator *g, bool is_signed, bool is_uniform) {
    return (name){text_of(&test_memory, "v%u", g->next_name++), is_signed, is_uniform};
}

static void declare(generator *g, name declared) {
    if (g->name_count < MAX_NAMES) g->names[g->name_count++] = declared;
}

// Into code that only some invocations run. They may not jump past a barrier that the others reach.
static context diverged(context at) {
    if (at.is_uniform) at.is_uniform = at.can_break = at.can_continue = false, at.leave = NULL;
    return at;
}

static void write_let(generator *g, context at) {
    at = about_a_name(g, at, false);
    name declared = new_name(g, at.is_signed, false);
    EXPAND(g, at, "let %s = %s;", declared.text, below(g, 4) ? ONE_OF(g, indices) : "$e");
    declare(g, declared);
}

static void write_simple(generator *g, context at) {
    expand(g, at, ONE_OF(g, simple_statements));
}

static void write_store(generator *g, context at) {
    at.in = choose_array(g, true);
    expand(g, at, ONE_OF(g, stores));
}

static const char *choose_jump(generator *g, context at) {
    const char *jumps[] = {at.can_break ? "break;" : NULL, at.can_continue ? "continue;" : NULL, at.leave};
    const char *jump = ONE_OF(g, jumps);
    return jump ? jump : jumps[1] ? jumps[1] : jumps[2] ? jumps[2] : "sum++;";
}

static void write_guarded(generator *g, context at) {
    at = diverged(about_a_name(g, at, false));
    const char *guard = ONE_OF(g, guards), *index = ONE_OF(g, guarded_indices);
    const char *access =
        text_of(&test_memory, at.in->writable && below(g, 2) ? "$A[%s] += 5;" : "sum += $A[%s];", index);
    switch (below(g, 3)) {
    case 0: EXPAND(g, at, "if %s { %s }", guard, access); break;
    case 1: EXPAND(g, at, "if %s { %s } else { sum ^= $A[$w] + 1; }\n%s", guard, access, access); break;
    default: EXPAND(g, at, "if !(%s) { %s }\n%s", guard, choose_jump(g, at), access);
    }
}

static void write_if(generator *g, context at) {
    bool stays_uniform = at.is_uniform && below(g, 2);
    const char *condition = stays_uniform ? ONE_OF(g, uniform_conditions) : "$b";
    at = about_a_name(g, stays_uniform ? at : diverged(at), stays_uniform);
    at.depth++;
    switch (below(g, 4)) {
    case 0: EXPAND(g, at, "if %s {$S}", condition); break;
    case 1: EXPAND(g, at, "if %s {$S} else {$S}", condition); break;
    case 2: EXPAND(g, at, "if %s { %s }", condition, choose_jump(g, at)); break;
    default: EXPAND(g, at, "if %s {$S} else { {$S} %s }", condition, choose_jump(g, at));
    }
}

static void write_switch(generator *g, context at) {
    at = diverged(at);
    at.can_break = true;
    expand(g, at,
           below(g, 2) ? "switch $e % 5 { case 0, 3 {$S} case 1 {$S} default {$S} }"
                       : "switch $x { case 2, default {$S} case 1 {$S} }");
}

static void write_loop(generator *g, context at) {
    if (at.rounds * 5 > MAX_ROUNDS) return;
    if (below(g, 3) == 0) at = diverged(at);
    const struct loop *loop = &ONE_OF(g, loops);
    at.is_signed = loop->only_signed || (!loop->only_unsigned && below(g, 2));
    at.chosen = new_name(g, at.is_signed, at.is_uniform);
    at.rounds *= 5;
    at.can_break = at.can_continue = true;
    switch (below(g, 5)) {
    case 0: // the counter's last value is used
        EXPAND(g, at, "var $w = %s;\nfor (; %s; %s) ", loop->start, loop->condition, loop->step);
        declare(g, at.chosen);
        expand(g, at, "{$S}");
        return;
    case 1: // the test comes after the step
        EXPAND(g, at, "var $w = %s;\nif %s { loop { ", loop->start, loop->condition);
        declare(g, at.chosen);
        EXPAND(g, at, "{$S} continuing { %s; break if !(%s); } } }", loop->step, loop->condition);
        return;
    default: EXPAND(g, at, "for (var $w = %s; %s; %s) ", loop->start, loop->condition, loop->step);
    }
    uint32_t outer_names = g->name_count;
    declare(g, at.chosen);
    expand(g, at, "{$S}");
    g->name_count = outer_names;
}

static void write_copy(generator *g, context at) {
    expand(g, at, ONE_OF(g, copies));
}

static void write_atomic(generator *g, context at) {
    at.in = &arrays[0]; // for its count, which both atomic arrays have
    bool in_workgroup = g->shape == SHAPE_TOGETHER && below(g, 2);
    EXPAND(g, at, in_workgroup ? "%s(&bins[$x], i32($o));" : "%s(&totals[$x], $u);",
           in_workgroup ? g->workgroup_atomic : g->atomic);
}

static void write_exchange(generator *g, context at) {
    static const char *const own[] = {"t", "t + $n", "t - $n", "31 - t", "t * 3", "i32(t) - $n", "t ^ $n"};
    if (!at.is_uniform) return;
    const char *index = ONE_OF(g, own);
    EXPAND(g, at,
           "{ let sent = $u; let sends = $b || t %% 3 != 0;\n"
           "  workgroupBarrier(); if sends { tile[%s] += sent; } workgroupBarrier(); }\n",
           index);
    at.in = &arrays[COUNT_OF(arrays) - 1];
    expand(g, at, "sum += tile[$x];");
}

static void write_statements(generator *g, context at) {
    // Each shape has those of the one before it, and more.
    static void (*const writers[])(generator *, context) = {
        write_let,  write_simple, write_store, write_guarded, write_if,   write_if,   write_switch,   write_let,
        write_copy, write_atomic, write_store, write_loop,    write_loop, write_loop, write_exchange, write_exchange};
    static const size_t writer_counts[] = {[SHAPE_FLAT] = 6, [SHAPE_LOOPING] = 14, [SHAPE_TOGETHER] = 16};
    uint32_t outer_names = g->name_count, count = 1 + below(g, (size_t)at.nesting + 2);
    at.depth = g->shape == SHAPE_FLAT ? 1 : 2;
    at.nesting--;
    g->indentation++;
    while (count > 0) {
        void (*write)(generator *, context) = writers[below(g, writer_counts[g->shape])];
        if (at.nesting < 0 && (write == write_if || write == write_switch || write == write_loop)) continue;
        at.in = choose_array(g, false);
        at.is_signed = below(g, 2);
        expand(g, at, "\n");
        write(g, at);
        count--;
    }
    g->indentation--;
    expand(g, at, "\n");
    g->name_count = outer_names;
}

static void begin_body(generator *g, const name *names, size_t count) {
    g->name_count = 0;
    text_format(&g->out, "  var sum = 0u; var kept = 2u; var delta = -1i; var small: array<u32, 4>;\n");
    declare(g, (name){"kept", false, false});
    declare(g, (name){"delta", true, false});
    for (size_t i = 0; i < count; i++) declare(g, names[i]);
}

static void write_function(generator *g) {
    text_format(&g->out, "fn f%u(a: u32, b: i32, list: ptr<function, array<u32, 4>>) -> u32 {\n", g->function_count);
    begin_body(g, (name[]){{"a", false, false}, {"b", true, false}}, 2);
    context at = {.depth = 1, .nesting = 1, .rounds = 10, .leave = "return sum + kept;", .in = &arrays[3]};
    expand(g, at,
           "  small = *list;\n{$S}\n  (*list)[$x] ^= sum;\n  return sum + kept + u32(delta) + small[$x];\n}\n\n");
    g->function_count++;
}

static void write_main(generator *g, const uint32_t *size) {
    static const name names[] = {{"group.x", false, true}, {"params[1].x", false, true}, {"local.y", false, false},
                                 {"i32(t)", true, false},  {"id.x", false, false},       {"local.x", false, false},
                                 {"t", false, false}};
    text_format(&g->out,
                "@compute @workgroup_size(%u, %u, %u)\n"
                "fn main(@builtin(global_invocation_id) id: vec3u, @builtin(local_invocation_id) local: vec3u,\n"
                "        @builtin(local_invocation_index) t: u32, @builtin(workgroup_id) group: vec3u,\n"
                "        @builtin(num_workgroups) count: vec3u) {\n"
                "  slot = (id.z * count.y * %u + id.y) * count.x * %u + id.x - %u;\n",
                size[0], size[1], size[2], size[1], size[0], below(g, 2));
    begin_body(g, names, COUNT_OF(names));
    context at = {.nesting = g->shape == SHAPE_FLAT ? 1 : 2,
                  .rounds = 1,
                  .is_uniform = g->shape == SHAPE_TOGETHER,
                  .leave = "out[slot][7] += sum; return;"};
    expand(g, at, g->shape == SHAPE_FLAT ? "{$S}\n" : "{$S}\n{$S}\n{$S}\n");
    if (g->shape == SHAPE_TOGETHER) expand(g, at, "  workgroupBarrier();\n  sum += u32(atomicLoad(&bins[t % 8]));\n");
    if (g->shape != SHAPE_FLAT) expand(g, at, "  sum += digest(small);\n");
    expand(g, at, "  out[slot][0] += sum + kept * 3 + u32(delta) * 5;\n}\n");
}

static void fill_bindings(generator *g, random_kernel *made, size_t invocations) {
    // A few invocations have no row.
    size_t counts[] = {INPUT_WORDS, 8, (invocations - below(g, 2)) * ROW_WORDS, 8};
    for (size_t i = 0; i < RANDOM_BINDINGS; i++) {
        made->word_counts[i] = counts[i];
        made->words[i] = ARENA_NEW(&test_memory, uint32_t, counts[i]);
        for (size_t k = 0; k < counts[i]; k++) {
            uint32_t small = below(g, 8), any = test_random(&g->state);
            uint32_t choices[] = {small, small * 5, 0 - small, 0x7FFFFFFCu + small, any};
            made->words[i][k] = i == 1 ? small : ONE_OF(g, choices); // params bounds loops
        }
    }
}

random_kernel make_random_kernel(uint32_t seed) {
    static const uint32_t sizes[][3] = {{4, 1, 1}, {5, 1, 1}, {16, 1, 1}, {32, 1, 1}, {33, 1, 1}, {8, 4, 1},
                                        {3, 5, 2}, {1, 1, 1}, {64, 1, 1}, {48, 1, 1}, {16, 3, 1}};
    static const char *const atomics[] = {"atomicAdd", "atomicSub", "atomicMin", "atomicMax", "atomicOr", "atomicXor"};
    generator g = {.state = seed * UINT64_C(0x9E3779B97F4A7C15), .out = {.memory = &test_memory}, .shape = seed % 3};
    g.atomic = ONE_OF(&g, atomics);
    g.workgroup_atomic = ONE_OF(&g, atomics);
    const uint32_t *size = ONE_OF(&g, sizes);
    random_kernel made = {.seed = seed, .groups = {1 + below(&g, g.shape == SHAPE_FLAT ? 23 : 3), 1, 1}};
    made.groups[1] += below(&g, 4) == 0;
    fill_bindings(&g, &made, (size_t)made.groups[0] * made.groups[1] * size[0] * size[1] * size[2]);

    text_format(&g.out, "%s\n", read_source("tests/support/random_kernel.wgsl"));
    for (uint32_t count = g.shape == SHAPE_FLAT ? 0 : below(&g, 3); count > 0; count--) write_function(&g);
    write_main(&g, size);
    made.source = g.out.bytes;
    return made;
}
