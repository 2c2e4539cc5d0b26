/* The DSP's validation, run natively between pages that fault. */
#include "support/sound_commands.h"
#include "support/trial.h"

#include <math.h>
#include <string.h>

#include "base/sizes.h"
#include "ops/ops.h"
#include "wire/layout.h"

enum {
    REGION_BYTES = 1 << 17,
    WORK_BYTES = 1 << 18,
    MUTATIONS = 60000
};

static DspStatus run_sound(const Machine *machine, size_t index)
{
    Command command = sound_command(index);
    return job_run(machine, &command, 1);
}

/* The weights open with whole numbers, which serve as indices and as ranges of keys. */
static Machine machine_between_guards(Trial *trial)
{
    Machine machine = {0};
    for (uint32_t region = REGION_WEIGHTS; region < REGION_COUNT; region++) {
        uint32_t size = region == REGION_WORK ? WORK_BYTES : REGION_BYTES;
        float *floats = trial_bytes(trial, size + 2 * VECTOR_BYTES);
        for (uint32_t i = 0; i < size / sizeof(float); i++)
            floats[i] = region == REGION_WEIGHTS && i < 64 ? (float)i : trial_uniform(trial);
        machine.regions[region] = (Memory){(uint8_t *)floats, size};
    }
    return machine;
}

static float *floats_of(const Machine *machine, RegionRole region)
{
    return (float *)machine->regions[region].bytes;
}

static void sound_commands_run_and_only_write_where_they_may(void **state)
{
    (void)state;
    Trial trial = trial_begin(1, false);
    Machine machine = machine_between_guards(&trial);
    for (size_t i = 0; i < SOUND_COMMANDS; i++) {
        Command command = sound_command(i);
        require(command_is_valid(&machine, &command), "command %zu is refused", i);
        assert_int_equal(job_run(&machine, &command, 1), DSP_OK);

        for (uint32_t region = REGION_NONE; region <= REGION_COUNT; region++) {
            command.result.region = region;
            assert_int_equal(command_is_valid(&machine, &command),
                             region == REGION_OUTPUTS || region == REGION_SCRATCH);
        }
    }
    trial_end(&trial);
}

static uint32_t mutated(Trial *trial, uint32_t word)
{
    static const uint32_t extremes[] = {0,
                                        1,
                                        2,
                                        3,
                                        4,
                                        MOST_WINDOW,
                                        MOST_HEAD_SIZE,
                                        MOST_DEPTH,
                                        MOST_CHANNELS,
                                        MOST_ROWS,
                                        INT32_MAX,
                                        1U << 31,
                                        UINT32_MAX - 3,
                                        UINT32_MAX};
    switch (trial_size(trial, 5, 0)) {
    case 1:
        return extremes[trial_size(trial, COUNT_OF(extremes), 0) - 1];
    case 2:
        return word + (uint32_t)trial_size(trial, 5, 0) - 3;
    case 3:
        return word * (uint32_t)trial_size(trial, 12, 0);
    default:
        return REGION_BYTES - (4U << trial_size(trial, 5, 0)) * (uint32_t)trial_size(trial, 700, 0);
    }
}

/* Whatever passes is run, and a stray access would end the test. */
static void no_valid_command_leaves_its_regions(void **state)
{
    (void)state;
    for (uint64_t seed = 0; seed < 2; seed++) {
        Trial trial = trial_begin(seed, false);
        Machine machine = machine_between_guards(&trial);
        size_t valid = 0;
        for (size_t i = 0; i < MUTATIONS / 2; i++) {
            uint32_t words[sizeof(Command) / sizeof(uint32_t)];
            Command command = sound_command(i % SOUND_COMMANDS);
            memcpy(words, &command, sizeof words);
            for (size_t changes = trial_size(&trial, 6, 0); changes > 0; changes--) {
                uint32_t *word = &words[trial_size(&trial, COUNT_OF(words), 0) - 1];
                *word = mutated(&trial, *word);
            }

            memcpy(&command, words, sizeof words);
            if (command_is_valid(&machine, &command)) {
                job_run(&machine, &command, 1);
                valid++;
            }
        }
        assert_in_range(valid, MUTATIONS / 20, MUTATIONS / 3);
        trial_end(&trial);
    }
}

static void a_bad_index_is_reported(void **state)
{
    (void)state;
    static const float bad[] = {-1, 81, 1e9f, NAN, INFINITY};
    Trial trial = trial_begin(1, false);
    Machine machine = machine_between_guards(&trial);
    for (size_t i = 0; i < COUNT_OF(bad); i++) {
        floats_of(&machine, REGION_WEIGHTS)[5] = bad[i];
        assert_int_equal(run_sound(&machine, ATTENTION_WITH_RANGES), DSP_BAD_INDEX);
        assert_int_equal(run_sound(&machine, GATHER), DSP_BAD_INDEX);
    }
    trial_end(&trial);
}

/* Integers cannot hold NaN, so each operation that does more than copy has to notice it. */
static void what_is_not_finite_is_reported(void **state)
{
    (void)state;
    static const float bad[] = {NAN, -INFINITY, 1e38f};
    Trial trial = trial_begin(1, false);
    Machine machine = machine_between_guards(&trial);
    for (size_t i = 0; i < COUNT_OF(bad) * SOUND_COMMANDS; i++) {
        uint32_t operation = sound_command(i / COUNT_OF(bad)).operation;
        bool copies = operation == DSP_COPY || operation == DSP_SLICE || operation == DSP_GATHER;
        floats_of(&machine, REGION_INPUTS)[17] = bad[i % COUNT_OF(bad)];
        assert_int_equal(run_sound(&machine, i / COUNT_OF(bad)), copies ? DSP_OK : DSP_NOT_FINITE);
    }
    trial_end(&trial);
}

/* The DSP's cache may hold a state's lines at any time, as it does those of all scratch. */
static void a_state_lies_only_in_scratch(void **state)
{
    (void)state;
    Trial trial = trial_begin(1, false);
    Machine machine = machine_between_guards(&trial);
    for (size_t i = CAUSAL_CONV; i <= DELTA; i++) {
        Command command = sound_command(i);
        for (uint32_t region = REGION_NONE; region <= REGION_COUNT; region++) {
            command.recurrent.state.region = region;
            assert_int_equal(command_is_valid(&machine, &command), region == REGION_SCRATCH);
        }
    }
    trial_end(&trial);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(sound_commands_run_and_only_write_where_they_may),
        cmocka_unit_test(no_valid_command_leaves_its_regions),
        cmocka_unit_test(a_state_lies_only_in_scratch),
        cmocka_unit_test(a_bad_index_is_reported),
        cmocka_unit_test(what_is_not_finite_is_reported),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
