// Pointwise ops and those that take indices, on a few problems each.
#include "pointwise.h"

int main(int argc, char **argv) {
    const struct CMUnitTest tests[] = {POINTWISE_TESTS};
    return RUN_SOUND_ON_EVERY_DEVICE(tests, argc, argv);
}
