#include "support/kernel_cases.h"

#include <stdio.h>
#include <string.h>

#include "base/float_mode.h"
#include "support/simde/simulated.h"

enum {
    TRIALS = 300,
    QUICK_TRIALS = 30,
    MAX_CASES = 48
};

static Kernels tables[5];
static size_t simulated_count; /* the last tables */
static size_t table_count;
static uint64_t trial_count = TRIALS;

static void agrees_with_portable(void **state)
{
    const NamedCase *named = *state;
    for (uint64_t seed = 0; seed < trial_count; seed++) {
        Trial expected = trial_begin(seed, false);
        named->run(&tables[0], &expected, named->variant);

        for (size_t isa = 1; isa < table_count; isa++) {
            Trial actual = trial_begin(seed, false);
            named->run(&tables[isa], &actual, named->variant);
            require(trials_agree(&expected, &actual), "%s differs at seed %d", tables[isa].isa,
                    (int)seed);
            trial_end(&actual);
        }
        trial_end(&expected);
    }
}

static void print_timings(const NamedCase *cases, size_t count)
{
    printf("%-20s", "GOP/s on one core");
    for (size_t isa = 0; isa < table_count; isa++)
        printf(" %9s", tables[isa].isa);

    for (const NamedCase *named = cases; named < cases + count; named++) {
        printf("\n%-20s", named->name);
        for (size_t isa = 0; isa < table_count; isa++) {
            Trial trial = trial_begin(0, true);
            double work = (double)named->run(&tables[isa], &trial, named->variant);
            printf(" %9.2f", work * (double)trial.calls / trial.seconds / 1e9);
            trial_end(&trial);
        }
    }
    printf("\n");
}

#if defined(__x86_64__)
typedef void AddKernels(Kernels *kernels, bool has_vnni);

static void add_table(const char *name, AddKernels *add, bool has_vnni)
{
    Kernels *table = &tables[table_count];
    *table = tables[table_count++ > 1 ? 1 : 0];
    add(table, has_vnni);
    table->isa = name;
}

/* What this processor lacks goes through SIMDe. */
static void select_x86_tables(bool has_avx512)
{
    table_count = 1;
    add_table("avx2", kernels_add_avx2, false);
    if (has_avx_vnni())
        add_table("avx-vnni", kernels_add_avx2, true);
    if (has_avx512)
        add_table("avx512", kernels_add_avx512, false);
    bool has_vnni = has_avx512 && __builtin_cpu_supports("avx512vnni");
    if (has_vnni)
        add_table("with vnni", kernels_add_avx512, true);

    size_t native_count = table_count;
    if (!has_avx_vnni())
        add_table("avx-vnni through SIMDe", simulated_add_avx2, true);
    if (!has_avx512)
        add_table("avx512 through SIMDe", simulated_add_avx512, false);
    if (!has_vnni)
        add_table("avx512 with vnni through SIMDe", simulated_add_avx512, true);
    simulated_count = table_count - native_count;
}
#endif

static void select_tables(void)
{
    for (sinew_isa isa = SINEW_ISA_PORTABLE; isa <= SINEW_ISA_NEON; isa++)
        table_count += kernels_select(&tables[table_count], isa, &(Error){0});

#if defined(__x86_64__)
    if (table_count > 1)
        select_x86_tables(table_count > 2);
#elif defined(__aarch64__)
    static const char *const names[] = {"neon", "with dot", "with i8mm"};
    NeonTier best = best_neon_tier();
    Kernels chosen = tables[--table_count];
    for (NeonTier tier = NEON_PLAIN; tier <= best; tier++) {
        Kernels *table = &tables[table_count++];
        *table = tables[0];
        kernels_add_neon(table, tier);
        require((memcmp(table, &chosen, sizeof chosen) == 0) == (tier == best),
                "the tier chosen is not the best");
        table->isa = names[tier];
    }
#endif
}

const Kernels *every_kernel_table(size_t *count)
{
    if (table_count == 0)
        select_tables();
    *count = table_count;
    return tables;
}

int run_kernel_cases(NamedCase *cases, size_t count, const char *option)
{
    float_mode_enter();
    select_tables();
    if (option && strcmp(option, "--time") == 0) {
        table_count -= simulated_count;
        print_timings(cases, count);
        return EXIT_SUCCESS;
    }

    if (option && strcmp(option, "--quick") == 0)
        trial_count = QUICK_TRIALS;

    printf("instruction sets up to %s\n", tables[table_count - 1].isa);
    struct CMUnitTest tests[MAX_CASES] = {0};
    require(count <= MAX_CASES, "too many cases");
    for (size_t i = 0; i < count; i++)
        tests[i] = (struct CMUnitTest){cases[i].name, agrees_with_portable, NULL, NULL, &cases[i]};
    return _cmocka_run_group_tests("kernels", tests, count, NULL, NULL);
}
