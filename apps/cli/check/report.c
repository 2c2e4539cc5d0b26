#include "cli/check/report.h"

#include <math.h>
#include <stdio.h>
#include <string.h>

#include "base/sizes.h"
#include "cli/check/discretion.h"
#include "cli/check/machine.h"
#include "cli/placement.h"

static const struct {
    const char *word, *key;
} MEASURES[] = {[BY_RELATIVE] = {"relative", "relative_l2_limit"},
                [BY_LARGEST] = {"largest", "largest_error_limit"},
                [BY_DIVERGENCE] = {"mean KL", "mean_kl_limit"}};

/* Those that bear on the NPU and name no path, as flags. */
static Listing settings_of(const Context *context)
{
    static const char *const devices[] = {"auto", "cpu", "hexagon"};
    static const char *const precisions[] = {"default", "f32", "i16", "i8"};
    const Arguments *arguments = context->arguments;
    const sinew_load_options *load = &arguments->load;
    Listing settings = {0};
    listing_add(&settings, "device=%s", devices[load->device]);
    listing_add(&settings, "precision=%s", precisions[load->precision]);
    listing_add(&settings, "npu-cache=%s", load->npu_flush_everything ? "everything" : "by-role");

    const struct {
        const char *name;
        double value;
    } numbers[] = {{"threads", (double)load->threads},
                   {"steps", (double)load->solver_steps},
                   {"actions", (double)load->action_rows},
                   {"npu-threads", (double)load->npu_threads},
                   {"npu-pool", (double)load->npu_pool_bytes},
                   {"npu-timeout", load->npu_timeout_seconds},
                   {"context", (double)arguments->context_length},
                   {"prefill-chunk", (double)arguments->prefill_chunk}};
    for (size_t i = 0; i < COUNT_OF(numbers); i++)
        if (numbers[i].value > 0)
            listing_add(&settings, "%s=%.12g", numbers[i].name, numbers[i].value);

    if (arguments->diagnostics.no_fusion)
        listing_add(&settings, "no-fusion=true");
    if (arguments->diagnostics.no_reordering)
        listing_add(&settings, "no-reordering=true");
    if (load->npu_program_folder)
        listing_add(&settings, "npu-programs=...");
    return settings;
}

typedef struct {
    const char *items[6];
    size_t count;
} Advice;

/* Only what has not been tried. */
static Advice advice_for(const Context *context)
{
    const sinew_load_options *load = &context->arguments->load;
    const Diagnostics *passes = &context->arguments->diagnostics;
    sinew_status status = context->error->status;
    bool has_run = context->info || status == SINEW_DEVICE_FAILED;
    const struct {
        bool applies;
        const char *text;
    } all[] = {
        {!context->info, "docs/boards.md, which lists what the NPU needs and explains its errors"},
        {status == SINEW_DEVICE_FAILED,
         "a longer --npu-timeout, in case it is only slow; and read dmesg"},
        {has_run && !load->npu_flush_everything,
         "--npu-cache everything, which rules out stale caches"},
        {has_run && load->npu_threads != 1, "--npu-threads 1, which rules out the threads"},
        {has_run && !passes->no_fusion, "--no-fusion, which runs each operation on its own"},
        {has_run && !passes->no_reordering, "--no-reordering, which leaves projections apart"}};

    Advice advice = {0};
    for (size_t i = 0; status != SINEW_OK && i < COUNT_OF(all); i++)
        if (all[i].applies)
            advice.items[advice.count++] = all[i].text;
    return advice;
}

/* ---- Text ---- */

static void print_table(const Table *table)
{
    const Comparison *end = table->comparisons + table->count;
    int width = 20;
    for (const Comparison *c = table->comparisons; c < end; c++)
        width = (int)larger((size_t)width, strlen(c->name));

    printf("%-*s %12s %14s   %-18s %s\n", width, "stage", "relative L2", "largest error", "limit",
           "");
    for (const Comparison *c = table->comparisons; c < end; c++) {
        char limit[32] = "none in i8";
        if (strcmp(c->name, FREE_ACTIONS) == 0)
            strcpy(limit, "none");
        if (isfinite(c->limit))
            snprintf(limit, sizeof limit, "%.1e %s", c->limit, MEASURES[c->measure].word);
        printf("%-*s %12.2e %14.2e   %-18s %s\n", width, c->name, c->relative, c->largest, limit,
               passes(c) ? "ok" : "FAILED");
    }

    for (const Comparison *c = table->comparisons; c < end; c++)
        if (c->rows > 0)
            printf("\nmean KL %.2e; the same likeliest token at %zu of %zu places\n", c->divergence,
                   c->rows - c->other_choices, c->rows);
}

static void print_findings(const Context *context, const Findings *findings)
{
    const sinew_model_info *info = context->info;
    if (findings->recorded.count > 0) {
        printf("%s in f32 on cpu, with the recording's settings, against %s\n\n",
               info->architecture, findings->recorded.origin);
        print_table(&findings->recorded);
        putchar('\n');
    }

    const sinew_load_options *load = &context->arguments->load;
    printf("%s in %s on %s (%s), against %s%s\n\n", info->architecture, info->precision,
           info->device, info->isa, findings->stages.origin,
           load->solver_steps || load->action_rows ? " with the same steps and rows" : "");
    print_table(&findings->stages);
    print_costs(info, &findings->costs);
}

static void print_bug_report(const Context *context, const Findings *findings)
{
    const sinew_model_info *info = context->info;
    Facts facts = machine_facts();
    printf("sinew         %s\n", sinew_version());
    for (size_t i = 0; i < facts.count; i++)
        printf("%-13s %s\n", facts.items[i].name, facts.items[i].value);
    printf("settings      %s\n", settings_of(context).text);

    if (info) {
        printf("model         %s\n", info->architecture);
        print_npu(info->npu);
        print_placements(info);
    }
    if (info && findings->stages.count > 0) {
        putchar('\n');
        print_findings(context, findings);
    }

    putchar('\n');
    if (info && info->npu && findings->ran_again) {
        printf("second run    %s\nphases        ",
               findings->repeats ? "the same bytes" : "OTHER BYTES");
        phases_print(&findings->phases, 1, info->npu);
    }
    printf("result        %s%s\n", failed(context->error) ? "FAILED: " : "passed",
           public_error(context).message);

    Advice advice = advice_for(context);
    for (size_t i = 0; i < advice.count; i++)
        printf("try           %s\n", advice.items[i]);
}

/* ---- JSON ---- */

static void write_table(JsonWriter *writer, const Table *table)
{
    write_text(writer, "reference", table->origin);
    write_open(writer, "stages", '[');
    for (size_t i = 0; i < table->count; i++) {
        const Comparison *c = &table->comparisons[i];
        write_open(writer, NULL, '{');
        write_text(writer, "name", c->name);
        write_number(writer, "relative_l2", c->relative);
        write_number(writer, "largest_error", c->largest);
        write_number(writer, MEASURES[c->measure].key, c->limit);
        if (c->rows > 0) {
            write_number(writer, "mean_kl", c->divergence);
            write_flag(writer, "same_choices", c->other_choices == 0);
        }
        write_flag(writer, "passed", passes(c));
        write_close(writer, '}');
    }
    write_close(writer, ']');
}

static void write_bug_report(JsonWriter *writer, const Context *context, const Findings *findings)
{
    Facts facts = machine_facts();
    write_text(writer, "version", sinew_version());
    write_open(writer, "system", '{');
    for (size_t i = 0; i < facts.count; i++)
        write_text(writer, facts.items[i].name, facts.items[i].value);
    write_close(writer, '}');
    write_text(writer, "settings", settings_of(context).text);

    if (context->info) {
        write_text(writer, "architecture", context->info->architecture);
        write_placements(writer, "placements", context->info);
    }
    if (findings->ran_again) {
        write_flag(writer, "repeats", findings->repeats);
        phases_write(&findings->phases, 1, writer);
    }
    write_text(writer, "error", failed(context->error) ? public_error(context).message : NULL);

    Advice advice = advice_for(context);
    write_open(writer, "try", '[');
    for (size_t i = 0; i < advice.count; i++)
        write_text(writer, NULL, advice.items[i]);
    write_close(writer, ']');
}

static void print_json(const Context *context, const Findings *findings)
{
    JsonWriter writer = {0};
    write_open(&writer, NULL, '{');
    if (context->info)
        write_what_ran(&writer, context->info, findings->threads);
    if (concerns_npu(context))
        write_bug_report(&writer, context, findings);

    write_table(&writer, &findings->stages);
    if (findings->recorded.count > 0) {
        write_open(&writer, "recording", '{');
        write_table(&writer, &findings->recorded);
        write_close(&writer, '}');
    }
    write_costs(&writer, context->info, &findings->costs);
    write_flag(&writer, "passed", !failed(context->error));
    end_result(&writer);
}

void report_check(const Context *context, const Findings *findings)
{
    if (findings->stages.count == 0 && !concerns_npu(context))
        return;

    if (context->arguments->json)
        print_json(context, findings);
    else if (concerns_npu(context))
        print_bug_report(context, findings);
    else
        print_findings(context, findings);
}
