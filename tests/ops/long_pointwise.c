// Pointwise ops and those that take indices, on many problems each.
#include "pointwise.h"

int main(int argc, char **argv) {
    const struct CMUnitTest tests[] = {POINTWISE_TESTS};
    sample_effort = 10;
    return RUN_SOUND_ON_EVERY_DEVICE(tests, argc, argv);
}
