/* A link with weights in one mapping and a session's regions in another, and calls that copy rows
 * between them. */
#ifndef SINEW_TESTS_RIG_H
#define SINEW_TESTS_RIG_H

#include "support/refusal.h"
#include "support/stand_in.h"

#include "backend/hexagon/link.h"

enum {
    ROWS = 50,
    CHANNELS = 37,
    VALUES = ROWS * CHANNELS,
    BLOCK_BYTES = 7424, /* VALUES floats, in whole lines */
    MOST_COMMANDS = 512,
    LIST_BYTES = MOST_COMMANDS * sizeof(Command),
    COST_BYTES = MOST_COMMANDS * sizeof(CommandCost),
    WORK_BYTES = 1 << 20,
    WEIGHT_SEED = 1000
};

static const Place WEIGHT = {REGION_WEIGHTS, 0};
static const Place INPUT = {REGION_INPUTS, 0};
static const Place KEPT = {REGION_SCRATCH, 0};
static const Place FIRST_OUTPUT = {REGION_OUTPUTS, 0};
static const Place SECOND_OUTPUT = {REGION_OUTPUTS, BLOCK_BYTES};

typedef struct {
    Link *link;
    Submission submission;
    Receipt receipt;
    Error error;
} Rig;

static inline void *rig_bytes(const Rig *rig, Place place)
{
    Extent extent = rig->submission.regions[place.region];
    return mapping_bytes(extent.mapping) + extent.offset + place.offset;
}

static inline float rig_value(unsigned seed, unsigned index)
{
    return (float)(seed * VALUES + index + 1);
}

static inline void rig_fill(const Rig *rig, Place place, unsigned seed)
{
    float *values = rig_bytes(rig, place);
    for (unsigned i = 0; i < VALUES; i++)
        values[i] = rig_value(seed, i);
}

static inline bool rig_holds(const Rig *rig, Place place, unsigned seed)
{
    const float *values = rig_bytes(rig, place);
    for (unsigned i = 0; i < VALUES; i++)
        if (values[i] != rig_value(seed, i))
            return false;
    return true;
}

static inline Mapping *rig_map(Link *link, size_t size)
{
    Error error = {0};
    Mapping *mapping = link_map(link, size, &error);
    require(mapping, "%s", error.message);
    return mapping;
}

/* Another session of the same model. */
static inline Rig rig_beside(Link *link, Extent weights)
{
    Rig rig = {.link = link,
               .submission = {.regions = {[REGION_WEIGHTS] = weights,
                                          [REGION_INPUTS].size = BLOCK_BYTES + LIST_BYTES,
                                          [REGION_OUTPUTS].size = 2 * BLOCK_BYTES + COST_BYTES,
                                          [REGION_SCRATCH].size = BLOCK_BYTES,
                                          [REGION_WORK].size = WORK_BYTES},
                              .command_offset = BLOCK_BYTES,
                              .cost_offset = 2 * BLOCK_BYTES}};
    Extent *regions = rig.submission.regions;
    for (size_t role = REGION_OUTPUTS; role < REGION_COUNT; role++)
        regions[role].offset = regions[role - 1].offset + regions[role - 1].size;

    Mapping *mapping = rig_map(link, regions[REGION_WORK].offset + WORK_BYTES);
    for (size_t role = REGION_INPUTS; role < REGION_COUNT; role++)
        regions[role].mapping = mapping;
    return rig;
}

static inline void rig_end_session(const Rig *rig)
{
    link_unmap(rig->link, rig->submission.regions[REGION_INPUTS].mapping);
}

static inline Rig rig_open(LinkSettings settings)
{
    Error error = {0};
    Link *link = link_open(&settings, &error);
    require(link, "%s", error.message);

    Rig rig = rig_beside(link, (Extent){rig_map(link, BLOCK_BYTES), 0, BLOCK_BYTES});
    rig_fill(&rig, WEIGHT, WEIGHT_SEED);
    return rig;
}

static inline void rig_close(const Rig *rig)
{
    rig_end_session(rig);
    link_unmap(rig->link, rig->submission.regions[REGION_WEIGHTS].mapping);
    link_close(rig->link);
}

static inline Command copying(Place result, Place source)
{
    return copy_command(result, source, ROWS, CHANNELS);
}

static inline bool rig_call(Rig *rig, const Command *commands, size_t count)
{
    memcpy(rig_bytes(rig, (Place){REGION_INPUTS, BLOCK_BYTES}), commands, count * sizeof *commands);
    rig->submission.command_count = count;
    rig->error = (Error){0};
    return link_call(rig->link, &rig->submission, &rig->receipt, &rig->error);
}

/* Whether a call succeeds, and passes a new input and the weights to the outputs. The input also
 * stays in scratch. */
static inline bool rig_answers(Rig *rig, unsigned seed)
{
    rig_fill(rig, INPUT, seed);
    Command commands[] = {copying(KEPT, INPUT), copying(FIRST_OUTPUT, KEPT),
                          copying(SECOND_OUTPUT, WEIGHT)};
    return rig_call(rig, commands, 3) && rig_holds(rig, FIRST_OUTPUT, seed) &&
           rig_holds(rig, SECOND_OUTPUT, WEIGHT_SEED);
}

static inline void expect_answer(Rig *rig, unsigned seed)
{
    require(rig_answers(rig, seed), "no right answer to call %u: %s", seed, rig->error.message);
}

/* Whether scratch still holds what that call left. */
static inline bool rig_remembers(Rig *rig, unsigned seed)
{
    Command command = copying(SECOND_OUTPUT, KEPT);
    return rig_call(rig, &command, 1) && rig_holds(rig, SECOND_OUTPUT, seed);
}

#endif
