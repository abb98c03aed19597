// The rows for the vulkan device: kernels against their CUDA twins, and launches against plain Vulkan.
#include "vulkan_rows.h"

#include "chain.h"
#include "corpus_rows.h"
#include "twin_rows.h"
#include "vulkan_peer.h"

static const kernel_rows kernels = {"vulkan kernel", .each = 1.3, .mean = 1.0};
static const corpus_rows corpora[] = {
    {"vulkan corpus tuned", &tuned_corpus, CORPUS_FOR_GPU, .each = 1.3, .mean = 1.0},
    {"vulkan corpus held out", &held_out_corpus, CORPUS_FOR_GPU, .each = 1.3, .mean = 1.0},
};

static bool twins_are_wanted(const report *table) {
    bool is_wanted = kernels_are_wanted(table, &kernels);
    for (size_t i = 0; i < COUNT_OF(corpora); i++) is_wanted |= corpus_is_wanted(table, &corpora[i]);
    return is_wanted;
}

static void report_twins(report *table, plait_device *device) {
    if (is_in_software(device)) return report_absent("A GPU for vulkan's kernels", "its driver is in software.");
    plait_device *cuda;
    const char *peer = twins_open("The CUDA peer of vulkan", &cuda);
    if (peer) {
        report_begin(table, device, peer);
        report_kernels_against_twins(table, device, &kernels);
        for (size_t i = 0; i < COUNT_OF(corpora); i++) report_corpus(table, device, &corpora[i], report_against_twin);
    }
    require(plait_device_close(cuda));
}

static void launch_and_wait(void *links, unsigned rounds) {
    while (rounds--) job_run(&((chain *)links)->there, 1);
}

typedef struct launch_row {
    const char *name;
    vulkan_recording theirs;
    contender *ours; // on a chain of the same workload
    unsigned rounds;
} launch_row;

static const launch_row launch_rows[] = {
    {"vulkan launch and wait", {GLSL_ADD, &add_workload, .steps = 1}, launch_and_wait, 50},
    {"vulkan launch of 120 recorded steps that cannot fuse",
     {GLSL_NEIGHBOUR, &neighbour_link, .steps = CHAIN_STEPS},
     chain_replay,
     10},
};

static bool launches_are_wanted(const report *table) {
    for (size_t i = 0; i < COUNT_OF(launch_rows); i++)
        if (report_wants(table, launch_rows[i].name)) return true;
    return false;
}

static void report_launch(report *table, plait_device *device, const vulkan_peer *peer, const launch_row *row) {
    const peer_buffers *buffers = peer->create(&row->theirs);
    chain links;
    chain_create(&links, device, row->theirs.work, row->theirs.work, buffers);
    row->ours(&links, 1);
    peer->run(NULL, 1);
    uint64_t differing = job_compare(&links.there, buffers);
    contest rules = {row->ours, peer->run, .context = &links, row->rounds, .samples = 51, .switches_contexts = true};
    if (differing) report_wrong(table, row->name, differing);
    if (!differing) report_times(table, row->name, measure(&rules), 1.15);
    chain_free(&links);
    peer->free();
}

static void report_launches(report *table, plait_device *device) {
    const char *reason;
    const vulkan_peer *peer = vulkan_peer_open(device, &reason);
    if (!peer) return report_absent("The Vulkan peer", reason);
    report_begin(table, device, peer->description);
    for (size_t i = 0; i < COUNT_OF(launch_rows); i++)
        if (report_wants(table, launch_rows[i].name)) report_launch(table, device, peer, &launch_rows[i]);
    peer->close();
}

void report_vulkan(report *table) {
    if (!twins_are_wanted(table) && !launches_are_wanted(table)) return;
    plait_device *device;
    if (plait_device_open("vulkan", &device) != PLAIT_OK) return report_absent("The vulkan device", plait_last_error());
    if (twins_are_wanted(table)) report_twins(table, device);
    if (launches_are_wanted(table)) report_launches(table, device);
    require(plait_device_close(device));
}
