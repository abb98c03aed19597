// A recording as one command buffer, which is recorded once and has a barrier only between two waves. `backend_queue`
// in backend.h has the contracts of the first three functions.
#ifndef PLAIT_BACKENDS_VULKAN_GRAPH_H
#define PLAIT_BACKENDS_VULKAN_GRAPH_H

#include "backends/vulkan/stream.h"

plait_status vulkan_graph_create(backend_device *opened, const graph_command *commands, uint32_t count,
                                 backend_graph **out_graph);
bool vulkan_graph_update(backend_device *opened, backend_graph *made, uint32_t index, const command *work);
void vulkan_graph_destroy(backend_device *opened, backend_graph *made);

// With the stream's lock. It flushes.
plait_status vulkan_graph_launch(vulkan_stream *stream, backend_graph *made);

#endif
