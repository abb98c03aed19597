// The back ends that are built in.
#include "backends/reference/reference.h"

const backend *const backends[] = {&reference_backend, NULL};
