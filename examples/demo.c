// Runs demo.wgsl's simulation on the best device, checks it against the reference device, and writes a picture.
#include <math.h>
#include <png.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

#include <plait/plait.h>

enum { WIDTH = 480, HEIGHT = 240, STEPS = 1500, CHECKED_STEPS = 4 };
enum { SIDE = 16, ZOOM = 3 }; // as in demo.wgsl
static const double tolerance = 1e-5;

static const unsigned char source[] = {
#include "embedded/demo.wgsl.inc"
};

typedef struct field {
    float values[2 * WIDTH * HEIGHT];
} field;

typedef struct simulation {
    plait_device *device;
    plait_kernel react;
    plait_buffer now, next, rates;
} simulation;

static void require(plait_status status) {
    if (status == PLAIT_OK) return;
    fprintf(stderr, "demo: %s\n", plait_last_error());
    exit(EXIT_FAILURE);
}

static plait_kernel compile(plait_device *device, const char *entry) {
    plait_override sizes[] = {{.name = "width", .value = WIDTH}, {.name = "height", .value = HEIGHT}};
    plait_kernel_desc desc = {
        .wgsl = (const char *)source, .name = "demo.wgsl", .entry = entry, .overrides = sizes, .override_count = 2};
    plait_kernel kernel;
    require(plait_kernel_create(device, &desc, &kernel));
    return kernel;
}

static plait_buffer create_field(plait_device *device, const field *start) {
    plait_buffer buffer;
    require(plait_buffer_create(device, &(plait_buffer_desc){.size = sizeof(field), .data = start}, &buffer));
    return buffer;
}

// The cells and the rates may be NULL, for zeros. Closing the device frees the rest.
static simulation open_simulation(const char *device_name, const field *cells, const field *rates) {
    plait_device *device = NULL;
    require(plait_device_open(device_name, &device));
    return (simulation){device, compile(device, "react"), create_field(device, cells), create_field(device, NULL),
                        create_field(device, rates)};
}

static void seed(const simulation *world) {
    plait_binding bindings[] = {{.name = "after", .buffer = world->now}, {.name = "rates", .buffer = world->rates}};
    require(plait_dispatch(world->device, &(plait_dispatch_desc){
                                              .kernel = compile(world->device, "seed"),
                                              .bindings = bindings,
                                              .binding_count = 2,
                                              .grid = plait_groups(WIDTH / SIDE, HEIGHT / SIDE, 1),
                                          }));
}

// Queues the steps, which run in order with no wait between them.
static void advance(simulation *world, int steps) {
    for (int step = 0; step < steps; step++) {
        plait_binding bindings[] = {{.name = "before", .buffer = world->now},
                                    {.name = "after", .buffer = world->next},
                                    {.name = "rates", .buffer = world->rates}};
        require(plait_dispatch(world->device, &(plait_dispatch_desc){
                                                  .kernel = world->react,
                                                  .bindings = bindings,
                                                  .binding_count = 3,
                                                  .grid = plait_groups(WIDTH / SIDE, HEIGHT / SIDE, 1),
                                              }));
        world->now = bindings[1].buffer;
        world->next = bindings[0].buffer;
    }
}

static void read_field(const simulation *world, plait_buffer buffer, field *out_field) {
    require(plait_buffer_read(world->device, buffer, 0, out_field, sizeof *out_field));
}

static double largest_difference(const field *a, const field *b) {
    double largest = 0;
    for (size_t i = 0; i < sizeof a->values / sizeof *a->values && !isnan(largest); i++) {
        double difference = fabsf(a->values[i] - b->values[i]);
        if (!(difference <= largest)) largest = difference;
    }
    return largest;
}

// Takes the next few steps on both devices. Over a whole run the pattern would magnify any difference in rounding.
static bool agrees_with_reference(simulation *world) {
    static field start, rates, got, expected;
    read_field(world, world->now, &start);
    read_field(world, world->rates, &rates);
    simulation oracle = open_simulation("reference", &start, &rates);
    advance(world, CHECKED_STEPS);
    advance(&oracle, CHECKED_STEPS);
    read_field(world, world->now, &got);
    read_field(&oracle, oracle.now, &expected);
    require(plait_device_close(oracle.device));

    double change = largest_difference(&start, &expected), error = largest_difference(&got, &expected);
    printf("check:   %d more steps change a cell by up to %.2g; reference differs by up to %.2g (%g allowed)\n",
           CHECKED_STEPS, change, error, tolerance);
    return error <= tolerance && change > 100 * tolerance; // a dead field would agree on any device
}

static bool write_picture(const simulation *world, const char *path) {
    static uint32_t pixels[WIDTH * ZOOM * HEIGHT * ZOOM];
    plait_binding bindings[] = {{.name = "before", .buffer = world->now},
                                {.name = "pixels", .output = pixels, .size = sizeof pixels}};
    require(plait_run(world->device, &(plait_dispatch_desc){
                                         .kernel = compile(world->device, "paint"),
                                         .bindings = bindings,
                                         .binding_count = 2,
                                         .grid = plait_groups(WIDTH * ZOOM / SIDE, HEIGHT * ZOOM / SIDE, 1),
                                     }));
    png_image image = {
        .version = PNG_IMAGE_VERSION, .width = WIDTH * ZOOM, .height = HEIGHT * ZOOM, .format = PNG_FORMAT_RGBA};
    if (png_image_write_to_file(&image, path, 0, pixels, 0, NULL)) return true;
    fprintf(stderr, "demo: cannot write %s: %s. Fix: name a file that you may write.\n", path, image.message);
    return false;
}

static double seconds_now(void) {
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return (double)time.tv_sec + 1e-9 * (double)time.tv_nsec;
}

int main(int count, char **arguments) {
    if (count != 2 || arguments[1][0] == '-') {
        fputs("usage: [PLAIT_DEVICE=NAME] demo PICTURE.png\n", stderr);
        return 2;
    }
    simulation world = open_simulation("auto", NULL, NULL);
    const plait_device_info *info = NULL;
    require(plait_device_get_info(world.device, &info));
    printf("device:  %s (%s)\n", info->name, info->description);

    seed(&world);
    double start = seconds_now();
    advance(&world, STEPS);
    require(plait_wait(world.device, PLAIT_FOREVER));
    printf("run:     %d steps of reaction-diffusion on %d x %d cells in %.3f s\n", STEPS, WIDTH, HEIGHT,
           seconds_now() - start);

    bool agrees = agrees_with_reference(&world);
    if (!agrees) fprintf(stderr, "demo: %s failed the check. Fix: report it, with `plait devices`.\n", info->name);
    bool written = agrees && write_picture(&world, arguments[1]);
    if (written) printf("picture: %s\n", arguments[1]);
    require(plait_device_close(world.device));
    return written ? EXIT_SUCCESS : EXIT_FAILURE;
}
