#include "support/fixture_test.h"

#include "support/trace.h"

#include <math.h>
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

const Traced *trace_counterpart(const Trace *trace, size_t index, const Trace *other)
{
    Traced own = trace->of[index];
    size_t earlier = 0;
    for (size_t i = 0; i < index; i++)
        earlier += strcmp(trace->of[i].name, own.name) == 0;

    for (size_t i = 0; i < other->count; i++)
        if (strcmp(other->of[i].name, own.name) == 0 && earlier-- == 0)
            return other->of[i].count == own.count ? &other->of[i] : NULL;
    return NULL;
}

void trace_rounding(void *context, const char *name, float *values, size_t rows, size_t width)
{
    Trace *trace = context;
    trace_add(trace, name, values, rows * width);
    if (!trace->guide || failed(&trace->error))
        return;

    const Traced *guide = trace_counterpart(trace, trace->count - 1, trace->guide);
    if (guide)
        memcpy(values, guide->values, rows * width * sizeof *values);
}

double traced_error(Traced found, Traced exact, double least_size)
{
    double error = 0;
    double size = 0;
    for (size_t i = 0; i < exact.count; i++) {
        error += pow((double)found.values[i] - exact.values[i], 2);
        size += pow(exact.values[i], 2);
    }
    return error == 0 ? 0 : sqrt(error) / fmax(sqrt(size), least_size);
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
