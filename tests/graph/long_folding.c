// Folds in every kernel that a product may take, and in every type.
#include "graph/layers.h"

static void check(layer sizes, layer_steps *steps, unsigned least_folded) {
    sizes.gain = 1.7f;
    if (device_is("cpu") && sizes.rows > 4 && sizes.columns > 4) sizes.implementation = "packed"; // and no library
    comparison *both = compare_layer(sizes, steps);
    unsigned before, after;
    count_folded(both->explanation, &before, &after);
    if (before + after < least_folded) fail_msg("fewer than %u steps are folded:\n%s", least_folded, both->explanation);
}

static bool is_slow(void) {
    return device_is("reference") || device_is("simulated");
}

TEST(few_rows_fold_their_output) {
    if (is_slow()) skip();
    check((layer){PLAIT_F16, 1, 576, 200, .is_across = false}, residual_layer, 1);
    check((layer){PLAIT_BF16, 3, 520, 72, .is_across = true}, biased_layer, 2);
    check((layer){PLAIT_F32, 11, 132, 35, .is_across = false}, own_layer, 3);
    check((layer){PLAIT_F16, 67, 64, 2, .is_across = false}, biased_layer, 2);
}

TEST(tiles_of_f32_fold_their_output) {
    if (is_slow()) skip();
    check((layer){PLAIT_F32, 200, 72, 264, .is_across = true}, biased_layer, 2);
    check((layer){PLAIT_F32, 131, 40, 67, .is_across = false}, own_layer, 3);
    check((layer){PLAIT_F32, 40, 48, 200, .is_across = false}, residual_layer, 1);
    check((layer){PLAIT_F32, 67, 1040, 132, .is_across = true}, residual_layer, 1);
}

TEST(tiles_of_halves_fold_their_output) {
    if (is_slow()) skip();
    check((layer){PLAIT_F16, 200, 72, 264, .is_across = false}, biased_layer, 2);
    check((layer){PLAIT_BF16, 136, 200, 120, .is_across = true}, residual_layer, 1);
    check((layer){PLAIT_F16, 131, 40, 67, .is_across = false}, biased_layer, 2);
    check((layer){PLAIT_F16, 72, 40, 136, .is_across = false}, own_layer, 3);
    check((layer){PLAIT_F16, 2040, 16, 2040, .is_across = false}, residual_layer, 1);
}

// Where input work pays depends on the device.
TEST(few_rows_fold_their_input) {
    if (is_slow()) skip();
    bool is_cuda = device_is("cuda");
    check((layer){PLAIT_F16, 1, 1536, 584, .is_across = false}, gated_layer, 3);
    check((layer){PLAIT_F32, 3, 200, 40, .is_across = true}, gated_layer, 3);
    check((layer){PLAIT_F16, 1, 576, 1090, .is_across = false}, normed_layer, 3 * is_cuda);
    check((layer){PLAIT_F32, 3, 264, 40, .is_across = false}, normed_layer, 3 * is_cuda);
    check((layer){PLAIT_BF16, 1, 2048, 64, .is_across = true}, normed_layer, 3 * is_cuda);
}

static void accumulating_layer(layer *run) {
    plait_tensor *x = kept(run, run->type, run->rows, run->depth),
                 *weights = kept(run, run->type, run->depth, run->columns);
    plait_tensor *sum = kept(run, run->type, run->rows, run->columns);
    assert_ok(plait_gemm(device, &(plait_gemm_desc){x, weights, sum, .alpha = plait_value_of(0.7), .beta = -1.3}));
    assert_ok(plait_unary(device, PLAIT_TANH, sum, kept(run, run->type, run->rows, run->columns)));
}

TEST(alpha_and_beta_round_as_they_do_alone) {
    if (is_slow()) skip();
    check((layer){PLAIT_F32, 1, 64, 40, .is_across = true}, accumulating_layer, 1);
    check((layer){PLAIT_F16, 72, 40, 136, .is_across = true}, accumulating_layer, 1);
}

// Random halves serve as blocks, since each is a fair scale.
static void quantized_layer(layer *run) {
    plait_tensor *x = kept(run, run->type, run->rows, run->depth), *active = passing(run, run->rows, run->depth);
    plait_tensor weights = *kept(run, PLAIT_F16, run->columns, run->depth / 32 * 9);
    weights.type = PLAIT_U8, weights.shape[1] *= 2, weights.strides[0] *= 2;
    plait_tensor *product = passing(run, run->rows, run->columns), *sum = kept(run, run->type, run->rows, run->columns);
    assert_ok(plait_unary(device, PLAIT_RELU, x, active));
    assert_ok(plait_quantized_matmul(device, &(plait_quantized_desc){active, &weights, PLAIT_Q4_0, .out = product}));
    assert_ok(plait_binary(device, PLAIT_ADD, sum, product, sum));
}

TEST(quantized_products_fold_both_ways) {
    if (is_slow()) skip();
    check((layer){PLAIT_F16, 2, 96, 19, .is_across = false}, quantized_layer, 2);
}

static void convolving_layer(layer *run) {
    plait_tensor x, weight, out, bias = *kept(run, run->type, 1, run->columns);
    plait_tensor *whole = kept(run, run->type, 2 * run->columns, run->rows * run->rows);
    assert_ok(plait_tensor_reshape(kept(run, run->type, 2 * run->depth, run->rows * run->rows), 4,
                                   (uint64_t[]){2, run->depth, run->rows, run->rows}, &x));
    assert_ok(plait_tensor_reshape(kept(run, run->type, run->columns, run->depth * 9), 4,
                                   (uint64_t[]){run->columns, run->depth, 3, 3}, &weight));
    assert_ok(plait_tensor_reshape(whole, 4, (uint64_t[]){2, run->columns, run->rows, run->rows}, &out));
    assert_ok(plait_tensor_reshape(&bias, 1, &run->columns, &bias));
    assert_ok(plait_conv2d(device, &(plait_conv2d_desc){&x, &weight, &bias, &out, .padding = {1, 1}}));
    assert_ok(plait_unary(device, PLAIT_RELU, &out, &out));
}

TEST(convolutions_fold_their_output) {
    if (is_slow()) skip();
    check((layer){PLAIT_F32, 10, 8, 12, .is_across = false}, convolving_layer, 1);
    check((layer){PLAIT_F16, 9, 8, 16, .is_across = false}, convolving_layer, 1);
}

int main(int argc, char **argv) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(few_rows_fold_their_output),
        cmocka_unit_test(tiles_of_f32_fold_their_output),
        cmocka_unit_test(tiles_of_halves_fold_their_output),
        cmocka_unit_test(few_rows_fold_their_input),
        cmocka_unit_test(alpha_and_beta_round_as_they_do_alone),
        cmocka_unit_test(quantized_products_fold_both_ways),
        cmocka_unit_test(convolutions_fold_their_output),
    };
    return RUN_ON_EVERY_DEVICE(tests, argc, argv);
}
