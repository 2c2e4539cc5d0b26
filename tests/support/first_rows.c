#include "support/first_rows.h"

#include <string.h>

static const sinew_session_options ONE_THREAD = {.threads = 1};

static Chunk cut_to(Chunk chunk, size_t count)
{
    memset(chunk.values + count, 0, (CHUNK_CAPACITY - count) * sizeof(float));
    return chunk;
}

static void compare_rows(const Fixture *fixture, sinew_load_options options,
                         const sinew_observation *seeded, const Chunk whole[2])
{
    sinew_model *model = load_model(fixture, options);
    sinew_session *session = create_session(model, ONE_THREAD);
    const sinew_model_info *info = sinew_model_describe(model);
    size_t rows = options.action_rows;
    size_t count = rows * info->action_size;
    assert_int_equal(info->chunk_size, rows);

    sinew_observation given = fixture->observation;
    require(same_bytes(predict(session, &given), cut_to(whole[0], count)), "%zu rows differ", rows);
    if (given.noise) {
        sinew_session_reset(session);
        require(same_bytes(predict(session, seeded), cut_to(whole[1], count)),
                "%zu rows differ, from a seed", rows);
        sinew_session_reset(session);
        given.noise_size = larger(info->noise_steps, 1) * info->noise_rows * info->noise_width;
        require(same_bytes(predict(session, &given), cut_to(whole[0], count)),
                "%zu rows differ, from their own noise", rows);
    }
    sinew_session_free(session);
    sinew_model_free(model);
}

void expect_exact_first_rows(const Fixture *fixture, sinew_load_options options)
{
    sinew_observation seeded = fixture->observation;
    seeded.noise = NULL;
    seeded.seed = 7;
    options.threads = 1;

    sinew_model *model = load_model(fixture, options);
    size_t chunk_size = sinew_model_describe(model)->chunk_size;
    Chunk whole[2] = {predict_in_new_session(model, ONE_THREAD, &fixture->observation)};
    if (fixture->observation.noise)
        whole[1] = predict_in_new_session(model, ONE_THREAD, &seeded);
    sinew_model_free(model);

    /* One row has kernels of its own. */
    const size_t counts[] = {1, larger(chunk_size, 3) - 2};
    for (size_t i = 0; i < COUNT_OF(counts); i++) {
        options.action_rows = counts[i];
        compare_rows(fixture, options, &seeded, whole);
    }
}
