// Products, convolution and attention, on a few problems each.
#include "products.h"

int main(int argc, char **argv) {
    const struct CMUnitTest tests[] = {PRODUCT_TESTS};
    return RUN_SOUND_ON_EVERY_DEVICE(tests, argc, argv);
}
