// A chain of small dependent steps, and its recording.
#include "chain.h"

static void dispatch_link(const chain *links, unsigned step) {
    plait_dispatch_desc desc = links->there.dispatch;
    const plait_binding *given = links->there.bindings, turned[] = {given[2], given[1], given[0]};
    if (step % 2) desc.kernel = links->back, desc.bindings = turned;
    require(plait_dispatch(links->there.device, &desc));
}

static plait_graph record_chain(const chain *links) {
    plait_graph graph;
    require(plait_graph_begin(links->there.device, &graph));
    for (unsigned step = 0; step < CHAIN_STEPS; step++) dispatch_link(links, step);
    return graph;
}

void chain_create(chain *links, plait_device *device, const workload *there, const workload *back,
                  const peer_buffers *peer) {
    job_create(&links->there, there, device, peer);
    links->back = workload_compile(back, device, back->wgsl);
    links->graph = record_chain(links);
    require(plait_graph_end(device, links->graph));
}

void chain_free(chain *links) {
    require(plait_graph_free(links->there.device, links->graph));
    require(plait_kernel_free(links->there.device, links->back));
    job_free(&links->there);
}

void chain_replay(void *context, unsigned rounds) {
    const chain *links = context;
    while (rounds--) {
        require(plait_graph_replay(links->there.device, links->graph));
        require(plait_wait(links->there.device, PLAIT_FOREVER));
    }
}

void chain_record_and_finish(void *context, unsigned rounds) {
    const chain *links = context;
    while (rounds--) require(plait_graph_finish(links->there.device, record_chain(links), PLAIT_FOREVER));
}

void chain_wait_after_each(void *context, unsigned rounds) {
    const chain *links = context;
    for (unsigned step = 0; step < rounds * CHAIN_STEPS; step++) {
        dispatch_link(links, step);
        require(plait_wait(links->there.device, PLAIT_FOREVER));
    }
}
