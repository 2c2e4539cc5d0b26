#include "support/sound_commands.h"

Command sound_command(size_t index)
{
    const Place w = {REGION_WEIGHTS, 0};
    const Place x = {REGION_INPUTS, 0};
    const Place s = {REGION_SCRATCH, 0};
    const Place y = {REGION_OUTPUTS, 0};
    const Step bias = {STEP_ADD, true, w};
    const Step gate = {STEP_MULTIPLY, false, s};
    const Step residual = {STEP_ADD, false, s};
    const Step least = {STEP_MAXIMUM, true, w};
    const WeightForm bytes = {.kind = WEIGHT_BYTES, .is_precise = true};
    const WeightForm precise = {.kind = WEIGHT_WORDS, .is_precise = true};

    const Command commands[SOUND_COMMANDS] = {
        {DSP_COPY, 9, 37, y, {x, s}, .copy = {4}},
        {DSP_MAP, 9, 70, y, {x}, .step_count = 3, {{.kind = STEP_GELU}, bias, gate}},
        {DSP_PRODUCT,
         9,
         70,
         y,
         {x, w},
         1,
         {residual},
         .product = {.sweep = {9, 1, 270, 1, 1, 0, 1, 0}}},
        {DSP_PRODUCT, 5, 7, y, {x, w}, .product = {.sweep = {5, 1, 70, 1, 1, 0, 1, 0}, bytes}},
        {DSP_PRODUCT, 6, 7, y, {x, w}, .product = {.sweep = {5, 3, 33, 3, 2, 1, 1, 0}}},
        {DSP_PRODUCT, 15, 7, y, {x, w}, .product = {.sweep = {5, 3, 3, 3, 1, 1, 1, 0}, precise}},
        {DSP_PRODUCT, 4, 7, y, {x, w}, .product = {.sweep = {1, 8, 33, 3, 2, 1, 1, true}}},
        {DSP_PRODUCT, 8, 7, y, {x, w}, .product = {.sweep = {1, 8, 6, 5, 1, 2, 1, true}, precise}},
        {DSP_POOL, 6, 33, y, {x}, .pool = {5, 3, 33, 3, 2, 1, 1, 0}},
        {DSP_NORM, 3, 74, y, {x, w, w}, .norm = {37, true, 1e-5f}},
        {DSP_GROUP_NORM,
         3,
         74,
         y,
         {x, w, w},
         2,
         {{.kind = STEP_MISH}, least},
         .norm = {37, true, 1e-5f}},
        {DSP_ROPE, 3, 72, y, {x, s}, .rope = {36, true, 22}},
        {DSP_CACHE, 3, 20, s, {x, x}, .cache = {10, 70}},
        {DSP_ATTENTION, 3, 40, y, {x, s}, .attention = {10, 73, 2, true, 1}},
        {DSP_ATTENTION, 3, 40, y, {x, x, x, w}, .attention = {10, 73, 2, false, 1}},
        {DSP_GATHER, 3, 74, y, {x, w}, .gather = {TABLE_F16, 80, 37}},
        {DSP_CAUSAL_CONV,
         9,
         70,
         y,
         {x, w},
         1,
         {{.kind = STEP_TANH}},
         .recurrent = {s, true, .taps = 4}},
        {DSP_DELTA, 3, 74, y, {x, x, x, w}, .recurrent = {s, true, .delta = {1, 21, 37, false}}},
        {DSP_SLICE, 9, 37, y, {x}, .slice = {5, 70}}};
    return commands[index];
}
