/* A link that runs nothing, and keeps the commands as seeds. */
#include <string.h>

#include "fuzz/dsp/dsp.h"
#include "support/subject.h"

#include "backend/hexagon/link.h"
#include "ops/ops.h"
#include "wire/layout.h"

enum {
    MOST_KINDS = 1024,
    NEAR_BYTES = 16 * VECTOR_BYTES
};

struct Link {
    uint64_t life;
};

struct Mapping {
    Pages pages;
};

Link *link_open(const LinkSettings *settings, Error *error)
{
    static Link link = {.life = 1};
    (void)settings;
    (void)error;
    return &link;
}

void link_close(Link *link)
{
    (void)link;
}

sinew_npu_info link_describe(const Link *link)
{
    (void)link;
    return (sinew_npu_info){.threads = 1};
}

uint64_t link_life(Link *link)
{
    return link->life;
}

Mapping *link_map(Link *link, size_t size, Error *error)
{
    (void)link;
    Mapping *mapping = allocate(1, sizeof *mapping, error);
    require(mapping && pages_reserve(&mapping->pages, size, error), "%s", error->message);
    return mapping;
}

void link_unmap(Link *link, Mapping *mapping)
{
    (void)link;
    pages_free(&mapping->pages);
    free(mapping);
}

uint8_t *mapping_bytes(const Mapping *mapping)
{
    return mapping->pages.bytes;
}

/* So that regions can be small. It keeps its alignment, and stays clear of the list. */
static void move_near(Place *place)
{
    if (place->region != REGION_NONE)
        place->offset = LIST_BYTES + place->offset % NEAR_BYTES;
}

void seed_commands(const Command *commands, size_t count)
{
    DspInput input = {.threads = (uint32_t)count};
    for (size_t i = 0; i < count; i++) {
        Command *command = memcpy(&input.commands[i], &commands[i], sizeof *commands);
        move_near(&command->result);
        for (size_t which = 0; which < COMMAND_INPUTS; which++)
            move_near(&command->inputs[which]);
        for (size_t step = 0; step < command->step_count; step++)
            move_near(&command->steps[step].operand);
        if (command->operation == DSP_CAUSAL_CONV || command->operation == DSP_DELTA)
            move_near(&command->recurrent.state);
    }
    seed_bytes(&input, offsetof(DspInput, commands) + count * sizeof *commands);
}

static bool is_new_kind(const Command *command, uint32_t job)
{
    static uint32_t kinds[MOST_KINDS][6];
    static size_t count;
    bool is_product = command->operation == DSP_PRODUCT;
    const uint32_t kind[6] = {command->operation,
                              job,
                              command->step_count > 0 ? 1 + command->steps[0].kind : 0,
                              command->rows > 1,
                              is_product ? command->product.form.kind : command->inputs[3].region,
                              is_product ? command->product.sweep.size : 0};
    for (size_t i = 0; i < count; i++)
        if (memcmp(kinds[i], kind, sizeof kind) == 0)
            return false;

    require(count < MOST_KINDS, "there are too many kinds of job");
    memcpy(kinds[count++], kind, sizeof kind);
    return true;
}

bool link_call(Link *link, const Submission *submission, Receipt *receipt, Error *error)
{
    (void)error;
    Extent inputs = submission->regions[REGION_INPUTS];
    const Command *next =
        (const void *)(mapping_bytes(inputs.mapping) + inputs.offset + submission->command_offset);
    for (uint32_t left = (uint32_t)submission->command_count, size; left > 0; left -= size) {
        size = job_size(next, lesser(left, MOST_COMMANDS));
        if (is_new_kind(next, size))
            seed_commands(next, size);
        next += size;
    }

    *receipt = (Receipt){.life = link->life};
    return true;
}

void seed_commands_of(const char *fixture)
{
    void *subject = (void *)fixture;
    subject_set_up(&subject);
    sinew_model *model = subject_load(subject, NPU_DEFAULTS);
    subject_run_anew(subject, model, (sinew_session_options){0});
    sinew_model_free(model);
    subject_tear_down(&subject);
}
