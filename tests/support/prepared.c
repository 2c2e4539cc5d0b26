#include "support/prepared.h"

#define STATISTICS "policy_preprocessor_step_3_normalizer_processor.safetensors"

enum {
    COLOURS = 3
};

static float camera_statistic(Fixture *fixture, const char *camera, const char *name, size_t colour)
{
    Path key = path_format("%s.%s", camera, name);
    Rows rows = stored_rows(fixture, STATISTICS, key.text);
    require(rows.values, "no %s", key.text);
    return rows.values[colour];
}

static sinew_planes prepare_frame(Fixture *fixture, sinew_frame frame, bool normalise)
{
    size_t area = frame.width * frame.height;
    float *values = fixture_allocate(fixture, COLOURS * area, sizeof(float));
    for (size_t colour = 0; colour < COLOURS; colour++) {
        float mean = normalise ? camera_statistic(fixture, frame.camera, "mean", colour) : 0;
        float deviation = normalise ? camera_statistic(fixture, frame.camera, "std", colour) : 1;
        for (size_t i = 0; i < area; i++) {
            float level = (float)frame.pixels[i * COLOURS + colour] / UINT8_MAX;
            values[colour * area + i] = (level - mean) / deviation;
        }
    }
    return (sinew_planes){frame.camera, values, frame.width, frame.height};
}

sinew_prepared prepare_recorded(Fixture *fixture)
{
    const sinew_observation *raw = &fixture->observation;
    sinew_planes *images = fixture_allocate(fixture, MAX_FRAMES, sizeof *images);
    for (size_t i = 0; i < raw->frame_count; i++)
        images[i] = prepare_frame(fixture, raw->frames[i], !raw->task);

    Rows ids = recorded_rows(fixture, "stage.tokens");
    int32_t *tokens = ids.rows ? fixture_allocate(fixture, ids.rows, sizeof *tokens) : NULL;
    for (size_t i = 0; i < ids.rows; i++)
        tokens[i] = (int32_t)ids.values[i];

    return (sinew_prepared){.size = sizeof(sinew_prepared),
                            .images = images,
                            .image_count = raw->frame_count,
                            .state = recorded_rows(fixture, "stage.state").values,
                            .state_size = raw->state_size,
                            .environment_state = raw->environment_state,
                            .environment_state_size = raw->environment_state_size,
                            .tokens = tokens,
                            .token_count = ids.rows,
                            .noise = raw->noise,
                            .noise_size = raw->noise_size};
}
