#include "cli/placement.h"

#include <stdio.h>

static const char *cache_mode(const sinew_npu_info *npu)
{
    return npu->flushes_everything ? "everything" : "by-role";
}

void print_npu(const sinew_npu_info *npu)
{
    if (!npu)
        return;

    if (npu->emulator)
        printf("npu           a stand-in, not a real chip: %s\n", npu->emulator);
    printf(
        "npu           Hexagon v%u with the v%u program; threads: %zu of %zu; vector units: %zu\n",
        npu->version, npu->program_version, npu->threads, npu->hardware_threads, npu->vector_units);
    printf("npu memory    %.1f MB of weights in a pool of %.1f MB; cache: %s\n",
           (double)npu->weight_bytes / 1e6, (double)npu->pool_bytes / 1e6, cache_mode(npu));
    printf("npu votes     power %s, latency %s\n", npu->has_power_vote ? "taken" : "not taken",
           npu->has_latency_vote ? "taken" : "not taken");
}

static void write_npu(JsonWriter *writer, const sinew_npu_info *npu)
{
    write_open(writer, "npu", '{');
    write_count(writer, "version", npu->version);
    write_count(writer, "program_version", npu->program_version);
    write_count(writer, "hardware_threads", npu->hardware_threads);
    write_count(writer, "vector_units", npu->vector_units);
    write_count(writer, "threads", npu->threads);
    write_flag(writer, "power_vote", npu->has_power_vote);
    write_flag(writer, "latency_vote", npu->has_latency_vote);
    write_text(writer, "cache", cache_mode(npu));
    write_count(writer, "pool_bytes", npu->pool_bytes);
    write_count(writer, "weight_bytes", npu->weight_bytes);
    write_flag(writer, "emulated", npu->emulator != NULL);
    write_text(writer, "emulator", npu->emulator);
    write_close(writer, '}');
}

void write_what_ran(JsonWriter *writer, const sinew_model_info *info, size_t threads)
{
    write_text(writer, "device", info->device);
    write_text(writer, "isa", info->isa);
    write_count(writer, "threads", threads);
    write_text(writer, "precision", info->precision);
    if (!info->language) {
        write_count(writer, "solver_steps", info->solver_steps);
        write_count(writer, "action_rows", info->chunk_size);
    }
    if (info->npu)
        write_npu(writer, info->npu);
}

JsonWriter begin_result(const Context *context, size_t threads)
{
    JsonWriter writer = {0};
    write_open(&writer, NULL, '{');
    write_what_ran(&writer, context->info, threads);
    return writer;
}

void print_placements(const sinew_model_info *info)
{
    for (size_t i = 0; i < info->stage_count; i++) {
        const sinew_stage_info *stage = info->stages[i];
        printf("stage         %s: %zu operations on %s, %.1f MB of weights%s%s\n", stage->name,
               stage->operations, stage->device, (double)stage->weight_bytes / 1e6,
               stage->reason ? "; " : "", stage->reason ? stage->reason : "");
    }
}

void write_placements(JsonWriter *writer, const char *key, const sinew_model_info *info)
{
    write_open(writer, key, '[');
    for (size_t i = 0; i < info->stage_count; i++) {
        const sinew_stage_info *stage = info->stages[i];
        write_open(writer, NULL, '{');
        write_text(writer, "name", stage->name);
        write_text(writer, "device", stage->device);
        write_count(writer, "operations", stage->operations);
        write_count(writer, "weight_bytes", stage->weight_bytes);
        write_text(writer, "reason", stage->reason);
        write_close(writer, '}');
    }
    write_close(writer, ']');
}
