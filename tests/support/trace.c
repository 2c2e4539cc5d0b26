#include "support/fixture_test.h"

#include "support/trace.h"

#include <string.h>

void trace_add(Trace *trace, const char *name, const float *values, size_t count)
{
    Error *error = &trace->error;
    Traced *all = grow(trace->of, &trace->capacity, trace->count + 1, sizeof *all, error);
    if (!all)
        return;

    trace->of = all;
    float *copy = region_allocate(&trace->region, count, sizeof *copy, error);
    name = region_format(&trace->region, error, "%s", name);
    if (copy && name)
        all[trace->count++] = (Traced){name, memcpy(copy, values, count * sizeof *copy), count};
}

void trace_free(Trace *trace)
{
    region_free(&trace->region);
    free(trace->of);
}

void trace_tap(void *trace, const sinew_tap *tap)
{
    trace_add(trace, tap->name, tap->values, tap->rows * tap->width);
}

void trace_rounding(void *trace, const char *name, float *values, size_t rows, size_t width)
{
    const Trace *guide = ((Trace *)trace)->guide;
    size_t index = ((Trace *)trace)->count;
    trace_add(trace, name, values, rows * width);
    if (guide && index < guide->count && guide->of[index].count == rows * width)
        memcpy(values, guide->of[index].values, rows * width * sizeof *values);
}

void expect_alike(const char *run, const Trace *found, const Trace *expected)
{
    require(!failed(&expected->error), "%s", expected->error.message);
    require(!failed(&found->error), "%s: %s", run, found->error.message);
    require(found->count == expected->count, "%s shows %zu values, not %zu", run, found->count,
            expected->count);
    for (size_t i = 0; i < found->count; i++)
        require(found->of[i].count == expected->of[i].count, "%s gives another size for %s", run,
                found->of[i].name);
}
