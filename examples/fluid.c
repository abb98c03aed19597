// Runs fluid.wgsl on the best device, and writes the vortices that it sheds as an animated GIF.
#include <fcntl.h>
#include <gif_lib.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

#include <plait/plait.h>

enum { WIDTH = 384, HEIGHT = 96, SHADES = 31, DIRECTIONS = 9 };
enum { STEPS_IN_FRAME = 32, SKIPPED_FRAMES = 200, FRAMES = 23, HUNDREDTHS_IN_FRAME = 6 };

static const unsigned char source[] = {
#include "embedded/fluid.wgsl.inc"
};

static plait_device *device;

static void require(plait_status status) {
    if (status == PLAIT_OK) return;
    fprintf(stderr, "fluid: %s\n", plait_last_error());
    exit(EXIT_FAILURE);
}

static void require_gif(bool is_good, int error) {
    if (is_good) return;
    fprintf(stderr, "fluid: %s. Fix: name a file that you may write.\n", GifErrorString(error));
    exit(EXIT_FAILURE);
}

// The device's cache finds a kernel again by its source.
static void run(const char *entry, plait_buffer before, const char *output_name, plait_buffer output) {
    plait_override sizes[] = {{"width", .value = WIDTH}, {"height", .value = HEIGHT}, {"shades", .value = SHADES}};
    plait_kernel_desc kernel = {
        .wgsl = (const char *)source, .name = "fluid.wgsl", .entry = entry, .overrides = sizes, .override_count = 3};
    plait_binding bindings[] = {{.name = "before", .buffer = before}, {.name = output_name, .buffer = output}};
    require(plait_dispatch(device, &(plait_dispatch_desc){.source = &kernel,
                                                          .bindings = bindings,
                                                          .binding_count = 2,
                                                          .grid = plait_groups(WIDTH / 32, HEIGHT / 4, 1)}));
}

// Each replay takes the fluid a frame further, and paints it.
static plait_graph record_frame(plait_buffer pixels) {
    plait_buffer cells[2];
    plait_buffer_desc planes = {.size = sizeof(float[DIRECTIONS][HEIGHT][WIDTH])};
    for (int i = 0; i < 2; i++) require(plait_buffer_create(device, &planes, &cells[i]));
    run("start", cells[1], "after", cells[0]);

    plait_graph frame;
    require(plait_graph_begin(device, &frame));
    for (int step = 0; step < STEPS_IN_FRAME; step++) run("flow", cells[step % 2], "after", cells[1 - step % 2]);
    run("paint", cells[0], "pixels", pixels);
    require(plait_graph_end(device, frame));
    return frame;
}

// Blue for one way of spinning, orange for the other, and grey for the cylinder.
static GifFileType *open_animation(const char *path) {
    GifColorType colours[SHADES + 1] = {[SHADES] = {200, 204, 212}};
    for (int shade = 0; shade < SHADES; shade++) {
        double spin = 2.0 * shade / (SHADES - 1) - 1;
        GifByteType strong = (GifByteType)(14 + 241 * fabs(spin)), weak = (GifByteType)(14 + 130 * pow(fabs(spin), 3));
        GifByteType green = (GifByteType)(16 + 200 * pow(fabs(spin), 1.5));
        colours[shade] = spin > 0 ? (GifColorType){strong, green, weak} : (GifColorType){weak, green, strong};
    }
    int error = E_GIF_ERR_OPEN_FAILED, file = creat(path, 0666);
    GifFileType *gif = file < 0 ? NULL : EGifOpenFileHandle(file, &error);
    require_gif(gif, error);
    EGifSetGifVersion(gif, true);
    bool is_written =
        EGifPutScreenDesc(gif, WIDTH, HEIGHT, 8, 0, &(ColorMapObject){SHADES + 1, 5, .Colors = colours}) &&
        EGifPutExtensionLeader(gif, APPLICATION_EXT_FUNC_CODE) && EGifPutExtensionBlock(gif, 11, "NETSCAPE2.0") &&
        EGifPutExtensionBlock(gif, 3, "\1\0\0") && EGifPutExtensionTrailer(gif); // so that it loops
    require_gif(is_written, gif->Error);
    return gif;
}

static void add_frame(GifFileType *gif, plait_buffer pixels) {
    static uint32_t shades[WIDTH * HEIGHT];
    static GifPixelType bytes[WIDTH * HEIGHT];
    require(plait_buffer_read(device, pixels, 0, shades, sizeof shades));
    for (int i = 0; i < WIDTH * HEIGHT; i++) bytes[i] = (GifPixelType)shades[i];
    bool is_written = EGifPutExtension(gif, GRAPHICS_EXT_FUNC_CODE, 4, (GifByteType[]){0, HUNDREDTHS_IN_FRAME, 0, 0}) &&
                      EGifPutImageDesc(gif, 0, 0, WIDTH, HEIGHT, false, NULL) &&
                      EGifPutLine(gif, bytes, WIDTH * HEIGHT);
    require_gif(is_written, gif->Error);
}

int main(int count, char **arguments) {
    if (count != 2 || arguments[1][0] == '-') {
        fputs("usage: [PLAIT_DEVICE=NAME] fluid ANIMATION.gif\n", stderr);
        return 2;
    }
    plait_buffer pixels;
    require(plait_device_open("auto", &device));
    require(plait_buffer_create(device, &(plait_buffer_desc){.size = sizeof(uint32_t[HEIGHT][WIDTH])}, &pixels));
    plait_graph frame = record_frame(pixels);
    GifFileType *gif = open_animation(arguments[1]);
    for (int number = -SKIPPED_FRAMES; number < FRAMES; number++) {
        require(plait_graph_replay(device, frame));
        if (number >= 0) add_frame(gif, pixels);
    }
    int error = 0, result = EGifCloseFile(gif, &error);
    require_gif(result, error);
    require(plait_device_close(device)); // which frees all that it holds
    printf("%d steps on %d x %d cells; the last %d frames are in %s\n", (SKIPPED_FRAMES + FRAMES) * STEPS_IN_FRAME,
           WIDTH, HEIGHT, FRAMES, arguments[1]);
    return EXIT_SUCCESS;
}
