/* Each GGUF file that vla.cpp's converters made of a tiny policy, against the recording of that
 * policy. A quantised file has other weights, so it is held to what those give in f32. */
#include <string.h>

#include "format/gguf.h"
#include "support/converted.h"
#include "support/fixture_policy.h"
#include "support/parity_policy.h"
#include "support/stand_in.h"
#include "support/temporary.h"

enum {
    GGML_F32 = 0,
    ALIGNMENT = 32
};

/* From the recording. Quantising has no tolerance, so this only tells its rounding from a fault. */
#define LARGEST_QUANTISATION_ERROR 0.25

/* As for any policy in i8. */
#define LARGEST_I8_ERROR 0.04

/* Where the list of tensors has this one's type, which its offset follows. */
static uint8_t *find_type(uint8_t *bytes, size_t size, const Tensor *tensor)
{
    uint8_t name[sizeof(uint64_t) + sizeof(Path)];
    uint64_t length = strlen(tensor->name);
    memcpy(name, &length, sizeof length);
    memcpy(name + sizeof length, tensor->name, length);

    uint8_t *entry = memmem(bytes, size, name, sizeof length + length);
    require(entry, "the file does not list %s", tensor->name);
    return entry + sizeof length + length + sizeof(uint32_t) + tensor->shape.rank * sizeof length;
}

/* Appends the tensor's values, and points its entry at them. Returns the new size. */
static size_t append_expanded(uint8_t *bytes, size_t size, const Gguf *file, const Tensor *tensor)
{
    size_t place = round_up(size, ALIGNMENT);
    tensor_read(tensor, (void *)(bytes + place));

    uint32_t type = GGML_F32;
    uint64_t offset;
    uint8_t *entry = find_type(bytes, size, tensor);
    memcpy(&offset, entry + sizeof type, sizeof offset);
    offset += place - (size_t)((const uint8_t *)tensor->data - file->file.bytes);
    memcpy(entry, &type, sizeof type);
    memcpy(entry + sizeof type, &offset, sizeof offset);
    return place + shape_elements(tensor->shape) * sizeof(float);
}

/* Writes the same file with no quantised tensor. False, with nothing written, if it has none. */
static bool write_dequantised(Fixture *fixture, const char *path)
{
    Gguf file;
    Error error = {0};
    require(gguf_open(&file, fixture->model.text, &error), "%s", error.message);

    size_t room = 0;
    const Tensor *end = file.set.tensors + file.set.count;
    for (const Tensor *tensor = file.set.tensors; tensor < end; tensor++)
        if (element_is_quantised(tensor->type))
            room += ALIGNMENT + shape_elements(tensor->shape) * sizeof(float);

    if (room > 0) {
        size_t size = file.file.size;
        uint8_t *bytes = memcpy(fixture_allocate(fixture, size + room, 1), file.file.bytes, size);
        for (const Tensor *tensor = file.set.tensors; tensor < end; tensor++)
            if (element_is_quantised(tensor->type))
                size = append_expanded(bytes, size, &file, tensor);
        write_whole_file(path, bytes, size);
    }
    gguf_close(&file);
    return room > 0;
}

static sinew_load_options options_for(const Converted *converted, sinew_precision precision,
                                      sinew_device device)
{
    sinew_load_options options = converted->options;
    options.precision = precision;
    options.device = device;
    return options;
}

static void expect_near(Fixture *fixture, sinew_load_options options, Rows expected)
{
    static const double limits[] = {[SINEW_PRECISION_F32] = F32_TOLERANCE,
                                    [SINEW_PRECISION_I16] = I16_ACTION_TOLERANCE,
                                    [SINEW_PRECISION_I8] = LARGEST_I8_ERROR};
    Chunk chunk = predict_in_new_model(fixture, options);
    double error = options.precision == SINEW_PRECISION_I8
                       ? relative_error(chunk.values, expected)
                       : largest_difference(chunk.values, expected);
    require(error <= limits[options.precision], "off by %.2e in precision %d on device %d", error,
            (int)options.precision, (int)options.device);
}

static void expect_same_as_dequantised(const Converted *converted, Path dequantised)
{
    Fixture *fixture = converted->fixture;
    sinew_load_options exact = options_for(converted, SINEW_PRECISION_F32, SINEW_DEVICE_CPU);
    Rows recorded = recorded_rows(fixture, "stage.actions");
    double error = relative_error(predict_in_new_model(fixture, exact).values, recorded);
    require(error < LARGEST_QUANTISATION_ERROR, "the actions are off by %.2e", error);

    Path quantised = fixture->model;
    fixture->model = dequantised;
    fixture->observation.wants_normalised_actions = true;
    Chunk chunk = predict_in_new_model(fixture, exact);
    Rows expected = {chunk.values, recorded.rows, recorded.width};

    fixture->model = quantised;
    expect_near(fixture, exact, expected);
    for (sinew_precision next = SINEW_PRECISION_I16; next <= SINEW_PRECISION_I8; next++) {
        expect_near(fixture, options_for(converted, next, SINEW_DEVICE_CPU), expected);
        expect_near(fixture, options_for(converted, next, SINEW_DEVICE_HEXAGON), expected);
    }
}

static void the_file_gives_the_actions_of_its_weights(void **state)
{
    const Converted *converted = *state;
    Fixture *fixture = converted->fixture;
    Path dequantised = path_format("%s/dequantised.gguf", converted->folder.text);
    if (write_dequantised(fixture, dequantised.text)) {
        expect_same_as_dequantised(converted, dequantised);
        return;
    }

    expect_policy_parity(fixture, options_for(converted, SINEW_PRECISION_F32, SINEW_DEVICE_CPU));
    expect_policy_parity(fixture, options_for(converted, SINEW_PRECISION_I16, SINEW_DEVICE_CPU));
    expect_policy_parity(fixture,
                         options_for(converted, SINEW_PRECISION_I16, SINEW_DEVICE_HEXAGON));
}

int main(void)
{
    stand_in_start((StandIn){0});
    return run_on_every_case(CONVERTED_CASES, the_file_gives_the_actions_of_its_weights,
                             converted_set_up, converted_tear_down);
}
