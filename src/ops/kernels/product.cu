// What all products share: their parameters, the order of their tiles, and the making of an output element.
// Settings: INPUT, OUTPUT, HAS_BETA, HAS_BIAS, IS_CONVOLUTION.
#define PRODUCT_PARAMETERS                                                                                             \
    const INPUT *left, const RIGHT *right, const OUTPUT *__restrict__ bias, OUTPUT *output,                            \
        const __grid_constant__ product_shape shape

struct output_row {
    const product_shape &shape;
    const OUTPUT *bias;
    OUTPUT *start;
    bool exists;

    INLINE output_row(const product_shape &shape, const OUTPUT *bias, OUTPUT *output, unsigned batch, unsigned row)
        : shape(shape), bias(bias), exists(row < shape.rows) {
        if (IS_CONVOLUTION) {
            unsigned pixels = shape.window.output_size[0] * shape.window.output_size[1];
            batch = row / pixels, row %= pixels;
        }
        start = output + batch * shape.batch_stride + row * shape.row_stride;
    }

    INLINE bool has(unsigned column) const {
        return exists && column < shape.columns;
    }

    // Every element of every product passes through here on its way out.
    INLINE float finish(unsigned column, float sum) const {
        float value = shape.alpha * sum;
        if (HAS_BETA && has(column)) value += shape.beta * widen(start[column * shape.column_stride]);
        if (HAS_BIAS && has(column)) value += widen(bias[column * shape.bias_stride]);
        return value;
    }

    INLINE void write(unsigned column, float sum) const {
        if (has(column)) start[column * shape.column_stride] = narrow<OUTPUT>(finish(column, sum));
    }

    // For four finished f32 that lie side by side from this one on, at an aligned address.
    INLINE void write_four(unsigned column, const float (&values)[4]) const {
        if (has(column)) *(float4 *)&start[column * shape.column_stride] = {values[0], values[1], values[2], values[3]};
    }
};

// Tiles are numbered down bands of 2,048 rows, so that those in work together share their factors in the cache.
template <int HEIGHT, int WIDTH> struct tile {
    unsigned batch, row, column;

    static INLINE unsigned count(const product_shape &shape) {
        return shape.batches * divide_up(shape.rows, HEIGHT) * divide_up(shape.columns, WIDTH);
    }

    INLINE tile(const product_shape &shape, unsigned number) {
        constexpr unsigned BAND = 2048 / HEIGHT;
        unsigned down = divide_up(shape.rows, HEIGHT), across = divide_up(shape.columns, WIDTH);
        batch = number / (down * across), number %= down * across;
        unsigned top = number / (BAND * across) * BAND, height = min(BAND, down - top);
        number -= top * across;
        row = (top + number % height) * HEIGHT, column = number / height * WIDTH;
    }
};

// Where the window of a convolution's output pixel starts.
struct window_origin {
    int image, y, x;

    INLINE window_origin(const window_shape &window, unsigned pixel) {
        unsigned line = pixel / window.output_size[1];
        image = line / window.output_size[0];
        y = line % window.output_size[0] * window.stride[0] - window.padding[0];
        x = pixel % window.output_size[1] * window.stride[1] - window.padding[1];
    }
};

// A walk along the sum, LEVELS at a time.
template <int LEVELS> struct depth_walk {
    int depth = 0, tap = 0, tap_y = 0, tap_x = 0;

    static INLINE int count(const product_shape &shape) {
        return divide_up(shape.depth, LEVELS) * (IS_CONVOLUTION ? shape.window.size[0] * shape.window.size[1] : 1);
    }

    INLINE void advance(const product_shape &shape) {
        depth += LEVELS;
        if (!IS_CONVOLUTION || depth < shape.depth) return;
        depth = 0, tap++;
        if (++tap_x == shape.window.size[1]) tap_x = 0, tap_y++;
    }
};
