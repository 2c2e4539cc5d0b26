/* The DSP's list of commands, natively. Each region is a mapping of its own, of the least size that
 * the check accepts, so a kernel that strays from what was checked meets ASan. */
#include <string.h>

#include "fuzz/dsp/dsp.h"
#include "support/sound_commands.h"

#include "base/bits.h"
#include "base/sizes.h"
#include "ops/ops.h"
#include "skel/run.h"
#include "wire/layout.h"

enum {
    MOST_REGION_BYTES = 1 << 19,
    MOST_OPERATIONS = 1 << 19, /* a larger command is only checked, as it would take too long */
    FILLING_COUNT = 4
};

void poison(const void *start, size_t size) __asm__("__asan_poison_memory_region");
int clean_cache(const uint8_t *start, uint32_t size) __asm__("__wrap_qurt_mem_cache_clean");

static uint32_t fillings[FILLING_COUNT][(MOST_REGION_BYTES + MAPPING_TAIL) / sizeof(uint32_t)];

int clean_cache(const uint8_t *start, uint32_t size)
{
    const volatile uint8_t *bytes = start;
    (void)bytes[0];
    (void)bytes[size - 1];
    return 0;
}

static uint32_t next_random(uint64_t *state)
{
    *state = *state * 6364136223846793005U + 1442695040888963407U;
    return (uint32_t)(*state >> 32);
}

/* Indices and ranges of keys that are mostly sound; small floats; any bits; and extremes. */
static void set_up(void)
{
    static const uint32_t extremes[] = {0, INT32_MAX, 1U << 31, UINT32_MAX, 0x7fff7fff, 0x80008000};
    uint64_t random = 1;
    for (size_t i = 0; i < COUNT_OF(fillings[0]); i++) {
        uint32_t bits = next_random(&random);
        fillings[0][i] = bits_from_float((float)(i % 2 * (1 + i / 64 % 4 * i % 80)));
        fillings[1][i] = bits_from_float((float)bits * 0x1p-31f - 1);
        fillings[2][i] = bits;
        fillings[3][i] = extremes[bits % COUNT_OF(extremes)];
    }
}

static void write_seeds(void)
{
    static const char *const fixtures[] = {"smolvla_basic", "diffusion_no_images", "bitvla_basic",
                                           "qwen35_quantised", "quantised_k"};
    for (size_t i = 0; i < COUNT_OF(fixtures); i++)
        seed_commands_of(fixtures[i]);
    for (size_t i = 0; i < SOUND_COMMANDS; i++) {
        Command command = sound_command(i);
        seed_commands(&command, 1);
    }
}

const FuzzPlan FUZZ_PLAN = {.longest_input = sizeof(DspInput),
                            .short_runs = 500,
                            .write_seeds = write_seeds,
                            .set_up = set_up};

static size_t read_input(DspInput *input, const uint8_t *data, size_t size)
{
    *input = (DspInput){0};
    size = smaller(size, sizeof *input);
    memcpy(input, data, size);
    size_t head = offsetof(DspInput, commands);
    return size > head ? (size - head) / sizeof(Command) : 0;
}

static const Sweep *sweep_of(const Command *command)
{
    return command->operation == DSP_PRODUCT ? &command->product.sweep
           : command->operation == DSP_POOL  ? &command->pool
                                             : NULL;
}

static uint32_t changed(uint32_t word, uint64_t *random)
{
    uint32_t choice = next_random(random);
    uint32_t number = next_random(random);
    switch (choice % 5) {
    case 0:
        return number % 6;
    case 1:
        return word + number % 9 - 4;
    case 2:
        return word * (2 + number % 4);
    case 3:
        return (1U << number % 32) + choice / 5 % 3 - 1;
    default:
        return number % 300;
    }
}

/* Changes whole fields, and mostly mends a window's count of rows, which chance would not. */
size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t size, size_t capacity, unsigned seed)
{
    DspInput input;
    uint64_t random = seed;
    size_t count = read_input(&input, data, size);
    if (count == 0 || next_random(&random) % 4 == 0)
        return LLVMFuzzerMutate(data, size, capacity);

    if (count < MOST_COMMANDS && capacity >= sizeof input && next_random(&random) % 32 == 0)
        input.commands[count++] = input.commands[0];
    input.threads = next_random(&random);
    input.fillings[next_random(&random) % REGION_COUNT] = next_random(&random);

    Command *command = &input.commands[next_random(&random) % count];
    uint32_t words[sizeof *command / sizeof(uint32_t)];
    memcpy(words, command, sizeof words);
    for (uint32_t changes = 1 + next_random(&random) % 3; changes > 0; changes--) {
        uint32_t *word = &words[next_random(&random) % COUNT_OF(words)];
        *word = changed(*word, &random);
    }
    memcpy(command, words, sizeof words);

    const Sweep *sweep = sweep_of(command);
    if (sweep && sweep->stride > 0 && next_random(&random) % 8 != 0)
        command->rows = (sweep->is_line ? 1 : sweep_side(sweep, sweep->height)) *
                        sweep_side(sweep, sweep->width);

    size = offsetof(DspInput, commands) + count * sizeof *command;
    memcpy(data, &input, size);
    return size;
}

static bool all_are_valid(const Machine *machine, const Command *commands, size_t count)
{
    for (size_t i = 0; i < count; i++)
        if (!command_is_valid(machine, &commands[i]))
            return false;
    return true;
}

static void shrink(Machine *machine, RegionRole role, uint32_t least, const Command *commands,
                   size_t count)
{
    uint32_t *size = &machine->regions[role].size;
    for (uint32_t step = MOST_REGION_BYTES; step > 0; step /= 2) {
        if (*size < least + step)
            continue;
        *size -= step;
        *size += all_are_valid(machine, commands, count) ? 0 : step;
    }
}

static bool is_quick(const Command *command)
{
    const Sweep *sweep = sweep_of(command);
    size_t each = 1;
    if (sweep)
        each = (size_t)sweep_taps(sweep) * (command->operation == DSP_POOL ? 1 : sweep->channels);
    else if (command->operation == DSP_ATTENTION)
        each = command->attention.keys;
    else if (command->operation == DSP_DELTA)
        each = command->recurrent.delta.key_size;
    return command->rows * round_up(command->channels, PANEL_COLUMNS) * larger(each, 32) <=
           MOST_OPERATIONS;
}

static Attachment map_region(int32_t descriptor, uint32_t size, uint32_t filling)
{
    void *bytes;
    uint32_t whole = MAPPING_HEADER + size + MAPPING_TAIL;
    require(posix_memalign(&bytes, VECTOR_BYTES, whole) == 0, "out of memory");

    Attachment mapping = {NULL, descriptor, whole, bytes};
    uint32_t header_in_use = HEARTBEAT_OFFSET + VECTOR_BYTES;
    memset(bytes, 0, header_in_use);
    poison(mapping.bytes + header_in_use, MAPPING_HEADER - header_in_use);
    memcpy(mapping.bytes + MAPPING_HEADER, fillings[filling % FILLING_COUNT], size + MAPPING_TAIL);
    return mapping;
}

/* With what the DSP may write put back, a mapping must be as it was. */
static void check_writes(const Attachment *mapping, const RunRequest *request, const void *before)
{
    uint8_t *body = mapping->bytes + MAPPING_HEADER;
    for (uint32_t role = REGION_OUTPUTS; role < REGION_COUNT; role++) {
        Stretch stretch = request->regions[role];
        uint8_t *bytes = attached_bytes(mapping, stretch);
        if (bytes && stretch.descriptor == mapping->descriptor)
            memcpy(bytes, (const uint8_t *)before + (bytes - body), stretch.size);
    }
    require(memcmp(body, before, mapping->size - MAPPING_HEADER) == 0,
            "the mapping of region %d was written where it may not be", (int)mapping->descriptor);
}

static void run_in(const Machine *machine, const DspInput *input, size_t count, bool is_valid)
{
    static uint8_t before[REGION_COUNT][sizeof fillings[0]];
    Attachment mappings[REGION_COUNT];
    Request request = {.serial = 1,
                       .run = {.command_count = (uint32_t)count,
                               .is_timed = input->threads / MOST_DSP_THREADS % 2,
                               .stale_roles = role_bit(REGION_INPUTS),
                               .flushed_roles = role_bit(REGION_OUTPUTS)}};
    for (int32_t role = REGION_WEIGHTS; role < REGION_COUNT; role++) {
        uint32_t size = machine->regions[role].size;
        mappings[role] = map_region(role, size, input->fillings[role]);
        mappings[role].next = role + 1 < REGION_COUNT ? &mappings[role + 1] : NULL;
        request.run.regions[role] = (Stretch){role, MAPPING_HEADER, size};
        if (role == REGION_INPUTS)
            memcpy(mappings[role].bytes + MAPPING_HEADER, input->commands, count * sizeof(Command));
        memcpy(before[role], mappings[role].bytes + MAPPING_HEADER, size + MAPPING_TAIL);
    }

    bool is_damaged = false;
    for (size_t i = 0; i < sizeof request.run; i++) {
        uint8_t bits = ((const uint8_t *)&input->damage)[i];
        ((uint8_t *)&request.run)[i] ^= bits;
        is_damaged |= bits != 0;
    }

    DspStatus status = run_request(machine->crew, &mappings[REGION_WEIGHTS], &request, &(Reply){0});
    require(is_damaged || (status != DSP_BAD_CALL && (status != DSP_BAD_COMMAND) == is_valid),
            "the status is %d", (int)status);
    for (size_t role = REGION_WEIGHTS; role < REGION_COUNT; role++)
        check_writes(&mappings[role], &request.run, before[role]);
    for (size_t role = REGION_WEIGHTS; role < REGION_COUNT; role++)
        free(mappings[role].bytes);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    DspInput input;
    size_t count = read_input(&input, data, size);
    Machine machine = {.crew = &(Crew){1 + input.threads % MOST_DSP_THREADS}};
    for (size_t role = REGION_WEIGHTS; role < REGION_COUNT; role++)
        machine.regions[role].size = MOST_REGION_BYTES;

    bool is_valid = all_are_valid(&machine, input.commands, count);
    for (size_t i = 0; is_valid && i < count; i++)
        if (!is_quick(&input.commands[i]))
            return 0;

    const uint32_t least[REGION_COUNT] = {
        [REGION_INPUTS] = LIST_BYTES, [REGION_OUTPUTS] = MOST_COMMANDS * sizeof(CommandCost)};
    for (RegionRole role = REGION_WEIGHTS; role < REGION_COUNT; role++) {
        if (is_valid)
            shrink(&machine, role, least[role], input.commands, count);
        else
            machine.regions[role].size = LIST_BYTES;
    }
    run_in(&machine, &input, count, is_valid);
    return 0;
}
