// The two parts of a survey that sort addresses, and only where they must.
#ifndef PLAIT_GRAPH_RANKS_H
#define PLAIT_GRAPH_RANKS_H

#include "graph/survey.h"

// Gives one alias to buffers that share bytes, as the caller's own memory may.
void find_aliases(arena *scratch, survey *seen);

// Numbers the addresses at which each memory's uses start and end.
void rank_extents(arena *scratch, survey *seen);

#endif
