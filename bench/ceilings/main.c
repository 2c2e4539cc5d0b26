/* `ceilings` prints one JSON object. Rates are the best of their runs. */
#include "ceilings.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/sizes.h"

#define USAGE "ceilings [peaks] [bandwidth] [products] [--threads N] [--runs N] [--isa NAME]"

enum {
    DEFAULT_RUNS = 10,
    MOST_OF_ANYTHING = 10000,
    EXIT_WRONG_USAGE = 2
};

static const struct {
    const char *name;
    bool (*measure)(Machine *machine);
} PARTS[] = {
    {"peaks", measure_peaks}, {"bandwidth", measure_bandwidth}, {"products", measure_products}};

typedef struct {
    unsigned parts; /* a bit for each; none means all */
    size_t threads, runs;
    sinew_isa isa;
} Request;

static bool parse_number(const char *flag, const char *text, size_t *number, Error *error)
{
    char *end;
    *number = strtoul(text, &end, 10);
    return (!*end && *number >= 1 && *number <= MOST_OF_ANYTHING) ||
           fail(error, SINEW_BAD_INPUT, "%s takes 1 to %d, not \"%s\"", flag, MOST_OF_ANYTHING,
                text);
}

static bool parse_isa(const char *text, sinew_isa *isa, Error *error)
{
    static const char *const NAMES[] = {[SINEW_ISA_PORTABLE] = "portable",
                                        [SINEW_ISA_AVX2] = "avx2",
                                        [SINEW_ISA_AVX512] = "avx512",
                                        [SINEW_ISA_NEON] = "neon"};
    for (*isa = 0; *isa < COUNT_OF(NAMES); ++*isa)
        if (NAMES[*isa] && strcmp(text, NAMES[*isa]) == 0)
            return true;
    return fail(error, SINEW_BAD_INPUT, "--isa does not know \"%s\"", text);
}

static bool parse_part(const char *word, unsigned *parts, Error *error)
{
    for (size_t i = 0; i < COUNT_OF(PARTS); i++) {
        if (strcmp(word, PARTS[i].name) == 0) {
            *parts |= 1U << i;
            return true;
        }
    }
    return fail(error, SINEW_BAD_INPUT, "\"%s\" is not a measurement or a flag with a value", word);
}

static bool parse(char **words, Request *request, Error *error)
{
    while (*words && !failed(error)) {
        const char *word = *words++;
        if (*words && strcmp(word, "--threads") == 0)
            parse_number(word, *words++, &request->threads, error);
        else if (*words && strcmp(word, "--runs") == 0)
            parse_number(word, *words++, &request->runs, error);
        else if (*words && strcmp(word, "--isa") == 0)
            parse_isa(*words++, &request->isa, error);
        else
            parse_part(word, &request->parts, error);
    }
    return !failed(error);
}

static bool measure(Machine *machine, const Request *request)
{
    machine->runs = request->runs;
    machine->pool = pool_create(request->threads, &machine->error);
    if (!machine->pool || !kernels_select(&machine->kernels, request->isa, &machine->error) ||
        !choose_fastest_loops(machine))
        return false;

    write_open(&machine->writer, NULL, '{');
    write_text(&machine->writer, "isa", machine->kernels.isa);
    write_count(&machine->writer, "threads", pool_threads(machine->pool));
    for (size_t i = 0; i < COUNT_OF(PARTS); i++)
        if ((!request->parts || request->parts >> i & 1) && !PARTS[i].measure(machine))
            return false;
    end_result(&machine->writer);
    return true;
}

int main(int count, char **words)
{
    Machine machine = {0};
    Request request = {.runs = DEFAULT_RUNS};
    if (count > 1 && !parse(words + 1, &request, &machine.error)) {
        fprintf(stderr, "ceilings: %s\nusage: " USAGE "\n", machine.error.message);
        return EXIT_WRONG_USAGE;
    }

    bool measured = measure(&machine, &request);
    if (!measured)
        fprintf(stderr, "ceilings: %s\n", machine.error.message);
    pool_free(machine.pool);
    return measured ? EXIT_SUCCESS : EXIT_FAILURE;
}
