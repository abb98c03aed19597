// Compares one device with the reference on a range of random kernels, on many threads, for as long as it is asked to.
#include <pthread.h>
#include <semaphore.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "os/clock.h"
#include "support/random_kernel.h"

enum { MAX_THREADS = 256, PROGRESS_EVERY = 1000, GRACE_SECONDS = 3 };

static const char usage[] = "usage: random_kernels DEVICE FIRST_SEED COUNT [THREADS [SECONDS]]\n"
                            "       random_kernels show SEED\n";

static plait_device *reference;
static uint32_t first_seed, seed_count;
static _Atomic uint32_t started, agreed, failed, skipped, running;
static sem_t news; // for the main thread: a signal came, or the last thread ended
static _Atomic int last_signal;
static _Atomic bool is_stopping;

// What a thread is doing.
typedef struct activity {
    const char *_Atomic stage; // NULL between two seeds
    _Atomic uint32_t seed;
    _Atomic uint64_t since;
} activity;

static activity activities[MAX_THREADS];

static void print_counts(const char *when) {
    dprintf(STDOUT_FILENO, "%s %s: %u agree, %u fail, %u need what the device lacks; the next seed is %u\n",
            device_info->name, when, agreed, failed, skipped,
            first_seed + (started < seed_count ? started : seed_count));
}

static void note_signal(int signal) {
    last_signal = signal;
    sem_post(&news);
}

static void note_crash(int signal) {
    note_signal(signal);
    for (;;) pause();
}

static void wait_for_news(uint32_t seconds) {
    alarm(seconds);
    while (sem_wait(&news) != 0) {
    }
}

// A driver's compiler may crash or hang, and then these are all there is to go by.
static void print_unfinished(void) {
    dprintf(STDOUT_FILENO, "%s: these seeds did not end:\n", device_info->name);
    for (const activity *each = activities; each < activities + MAX_THREADS; each++) {
        const char *stage = each->stage;
        double seconds = (double)(clock_now() - each->since) / NS_PER_SECOND;
        if (stage) dprintf(STDOUT_FILENO, "  %u, %s for %.1f s\n", each->seed, stage, seconds);
    }
}

static void begin(activity *own, const char *stage) {
    own->since = clock_now();
    own->stage = stage;
}

// The run finds the kernel in the cache. It compiles a second version only for a grid or a uniform in a buffer.
static plait_status compile_and_run(activity *own, const random_kernel *given) {
    plait_kernel kernel;
    begin(own, "compiling");
    plait_status status =
        plait_kernel_create(device, &(plait_kernel_desc){.wgsl = given->source, .strict = given->is_strict}, &kernel);
    if (status != PLAIT_OK) return status;
    begin(own, "running");
    status = run_random_kernel(device, given);
    plait_status freed = plait_kernel_free(device, kernel);
    return status == PLAIT_OK ? freed : status;
}

static void try_seed(struct arena *arena, activity *own) {
    begin(own, "on the reference");
    random_kernel expected = make_random_kernel(arena, own->seed), got = copy_random_kernel(arena, &expected);
    if (got.features & ~device_info->features) {
        skipped++;
        return;
    }
    plait_status status = run_random_kernel(reference, &expected);
    if (status == PLAIT_OK) status = compile_and_run(own, &got);
    const char *problem = status == PLAIT_OK ? find_random_difference(arena, &expected, &got) : plait_last_error();
    if (problem) report_random_kernel(arena, &got, problem);
    if (problem) failed++;
    if (!problem && ++agreed % PROGRESS_EVERY == 0) print_counts("so far");
    if (status == PLAIT_ERROR_DEVICE_LOST || status == PLAIT_ERROR_TIMEOUT) is_stopping = true;
}

static void *try_seeds(void *context) {
    activity *own = context;
    for (uint32_t next; !is_stopping && (next = started++) < seed_count; own->stage = NULL) {
        struct arena arena = {0};
        own->seed = first_seed + next;
        try_seed(&arena, own);
        arena_release(&arena);
    }
    if (--running == 0) sem_post(&news);
    return NULL;
}

static uint32_t number(const char *typed, uint32_t least, uint32_t most) {
    char *end = NULL;
    unsigned long long value = strtoull(typed, &end, 10);
    if (*typed && !*end && value >= least && value <= most) return (uint32_t)value;
    fprintf(stderr, "'%s' is not a number from %u to %u\n%s", typed, least, most, usage);
    exit(2);
}

static void handle_signals(void) {
    static const int stopping[] = {SIGALRM, SIGINT, SIGTERM}, fatal[] = {SIGSEGV, SIGBUS, SIGILL, SIGFPE, SIGABRT};
    sem_init(&news, 0, 0);
    for (size_t i = 0; i < COUNT_OF(stopping); i++) signal(stopping[i], note_signal);
    for (size_t i = 0; i < COUNT_OF(fatal); i++) signal(fatal[i], note_crash);
}

int main(int argc, char **argv) {
    if (argc == 3 && strcmp(argv[1], "show") == 0)
        return fputs(make_random_kernel(&test_memory, number(argv[2], 0, UINT32_MAX)).source, stdout) < 0;
    if (argc < 4 || argc > 6) return fputs(usage, stderr), 2;
    first_seed = number(argv[2], 0, INT32_MAX);
    seed_count = number(argv[3], 1, INT32_MAX);
    uint32_t thread_count = argc > 4 ? number(argv[4], 1, MAX_THREADS) : 1;
    uint32_t seconds = argc > 5 ? number(argv[5], 1, INT32_MAX) : 0;
    setenv("PLAIT_CACHE_SIZE", "0", 0); // these kernels would push all else out of the disk cache
    if (plait_device_open("reference", &reference) != PLAIT_OK || plait_device_open(argv[1], &device) != PLAIT_OK ||
        plait_device_get_info(device, &device_info) != PLAIT_OK)
        return fprintf(stderr, "%s\n", plait_last_error()), 1;
    dprintf(STDOUT_FILENO, "%s: %s, %s\n", device_info->name, device_info->description, device_info->version);
    handle_signals();

    running = thread_count;
    for (uint32_t i = 0; i < thread_count; i++)
        assert_int_equal(pthread_create(&(pthread_t){0}, NULL, try_seeds, &activities[i]), 0);
    wait_for_news(seconds);
    is_stopping = true;
    if (last_signal && last_signal != SIGALRM)
        dprintf(STDOUT_FILENO, "%s: %s\n", device_info->name, strsignal(last_signal));
    if (running) wait_for_news(GRACE_SECONDS);
    if (running) print_unfinished();
    print_counts("in all");
    _exit(running || failed > 0 || agreed == 0); // threads may still be in a driver
}
