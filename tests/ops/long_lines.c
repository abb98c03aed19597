// The ops along an axis, on many problems each.
#include "lines.h"

int main(int argc, char **argv) {
    const struct CMUnitTest tests[] = {LINE_TESTS};
    sample_effort = 10;
    return RUN_ON_EVERY_DEVICE(tests, argc, argv);
}
