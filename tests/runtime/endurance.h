// Work that goes on for long, as a few rounds for each run of the tests and as many for the soak.
#ifndef PLAIT_TESTS_ENDURANCE_H
#define PLAIT_TESTS_ENDURANCE_H

#include "runtime/suite.h"

// Each fails the test unless its results are right, and memory is no larger after it than after a part of it.

// Allocating, running and freeing, with varying sizes.
void endure_allocations(uint32_t rounds);

// Opening the device, using it, and closing it with a buffer, a kernel, an event and a ticket still held.
void endure_openings(uint32_t rounds);

// Eight threads that each queue that many increments of one counter, with waits, runs and frees between.
void endure_threads(uint32_t increments);

#endif
