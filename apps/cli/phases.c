#include "cli/phases.h"

#include <stdio.h>

#include "base/clock.h"

Phases phases_now(const sinew_session *session)
{
    const sinew_session_info *info = sinew_session_describe(session);
    return (Phases){.calls = info->npu_calls,
                    .npu_operations = info->npu_operations,
                    .cpu_operations = info->cpu_operations,
                    .submit_seconds = info->npu_submit_seconds,
                    .cache_seconds = info->npu_cache_seconds,
                    .compute_seconds = info->npu_compute_seconds,
                    .seconds = clock_seconds()};
}

void phases_add_since(Phases *total, Phases start, const sinew_session *session)
{
    Phases now = phases_now(session);
    total->calls += now.calls - start.calls;
    total->npu_operations += now.npu_operations - start.npu_operations;
    total->cpu_operations += now.cpu_operations - start.cpu_operations;
    total->submit_seconds += now.submit_seconds - start.submit_seconds;
    total->cache_seconds += now.cache_seconds - start.cache_seconds;
    total->compute_seconds += now.compute_seconds - start.compute_seconds;
    total->seconds += now.seconds - start.seconds;
}

static double host_seconds(const Phases *phases)
{
    return phases->seconds - phases->submit_seconds - phases->cache_seconds -
           phases->compute_seconds;
}

void phases_print(const Phases *phases, size_t runs, const sinew_npu_info *npu)
{
    double share = 1 / (double)runs;
    double to_ms = 1e3 * share;
    printf(
        "calls: %.6g; submit %.3f ms, cache maintenance %.3f ms, compute %.3f ms, host %.3f ms%s\n",
        (double)phases->calls * share, phases->submit_seconds * to_ms,
        phases->cache_seconds * to_ms, phases->compute_seconds * to_ms,
        host_seconds(phases) * to_ms, npu->emulator ? " (emulated)" : "");
}

void phases_write(const Phases *phases, size_t runs, JsonWriter *writer)
{
    double count = (double)runs;
    write_open(writer, "phases", '{');
    write_number(writer, "calls", (double)phases->calls / count);
    write_number(writer, "npu_operations", (double)phases->npu_operations / count);
    write_number(writer, "cpu_operations", (double)phases->cpu_operations / count);
    write_number(writer, "submit_ms", phases->submit_seconds * 1e3 / count);
    write_number(writer, "cache_ms", phases->cache_seconds * 1e3 / count);
    write_number(writer, "compute_ms", phases->compute_seconds * 1e3 / count);
    write_number(writer, "host_ms", host_seconds(phases) * 1e3 / count);
    write_close(writer, '}');
}
