/* How fast memory can be read. One stream in order leaves a core waiting, so this tries several
 * streams at once, with and without prefetching, and keeps the best. */
#include "ceilings.h"

#include <math.h>
#include <stdlib.h>

#include "base/clock.h"
#include "base/memory.h"
#include "base/sizes.h"

enum {
    LINE_WORDS = CACHE_LINE / sizeof(uint64_t),
    BUFFER_LINES = (1 << 30) / CACHE_LINE,
    PART_LINES = BUFFER_LINES / 4, /* each run takes the next part, which no cache still holds */
    TASK_LINES = (1 << 22) / CACHE_LINE,
    MOST_LINES_AHEAD = 64,
    FINALISTS = 3
};

typedef struct {
    size_t streams, lines_ahead;
    double gb_per_s;
} Pattern;

typedef struct {
    const uint64_t *buffer;
    size_t first_line;
    Pattern pattern;
} Reading;

/* An odd length keeps the streams out of each other's cache sets. */
static size_t stream_lines(Pattern pattern)
{
    return TASK_LINES / pattern.streams - 1;
}

/* Memory moves whole lines, so one word of each is enough. */
static void read_task(const void *context, size_t task, size_t worker)
{
    (void)worker;
    const Reading *reading = context;
    size_t streams = reading->pattern.streams;
    size_t length = stream_lines(reading->pattern) * LINE_WORDS;
    size_t ahead = reading->pattern.lines_ahead * LINE_WORDS;
    const uint64_t *words =
        reading->buffer + (reading->first_line + task * TASK_LINES) * LINE_WORDS;

    for (size_t word = 0; word < length; word += LINE_WORDS) {
        for (size_t stream = 0; stream < streams; stream++) {
            const uint64_t *line = words + stream * length + word;
            if (ahead)
                __builtin_prefetch(line + ahead);
            (void)*(const volatile uint64_t *)line;
        }
    }
}

static void time_pattern(Pool *pool, Reading *reading, Pattern *pattern)
{
    size_t tasks = PART_LINES / TASK_LINES;
    reading->pattern = *pattern;
    reading->first_line = (reading->first_line + PART_LINES) % BUFFER_LINES;

    double start = clock_seconds();
    pool_run(pool, tasks, read_task, reading);
    double bytes = (double)(tasks * pattern->streams * stream_lines(*pattern) * CACHE_LINE);
    pattern->gb_per_s = fmax(pattern->gb_per_s, bytes / (clock_seconds() - start) / 1e9);
}

static int fastest_first(const void *first, const void *second)
{
    double a = ((const Pattern *)first)->gb_per_s;
    double b = ((const Pattern *)second)->gb_per_s;
    return (a < b) - (a > b);
}

static void write_best(Machine *machine, const char *key, Pool *pool, Reading *reading)
{
    static const size_t STREAMS[] = {1, 2, 4, 8, 16};
    static const size_t LINES_AHEAD[] = {0, 16, MOST_LINES_AHEAD};
    Pattern patterns[COUNT_OF(STREAMS) * COUNT_OF(LINES_AHEAD)];
    for (size_t i = 0; i < COUNT_OF(patterns); i++) {
        patterns[i] = (Pattern){.streams = STREAMS[i / COUNT_OF(LINES_AHEAD)],
                                .lines_ahead = LINES_AHEAD[i % COUNT_OF(LINES_AHEAD)]};
        time_pattern(pool, reading, &patterns[i]);
    }

    qsort(patterns, COUNT_OF(patterns), sizeof *patterns, fastest_first);
    for (size_t run = 0; run < machine->runs; run++)
        time_pattern(pool, reading, &patterns[run % FINALISTS]);
    qsort(patterns, FINALISTS, sizeof *patterns, fastest_first);

    JsonWriter *writer = &machine->writer;
    write_open(writer, key, '{');
    write_number(writer, "gb_per_s", patterns->gb_per_s);
    write_count(writer, "streams", patterns->streams);
    write_count(writer, "prefetch_bytes", patterns->lines_ahead * CACHE_LINE);
    write_close(writer, '}');
}

bool measure_bandwidth(Machine *machine)
{
    Pages pages;
    size_t lines = BUFFER_LINES + MOST_LINES_AHEAD;
    if (!pages_allocate(&pages, lines * CACHE_LINE, &machine->error))
        return false;

    /* Pages that are untouched or alike may all be one page, which a cache would hold. */
    uint64_t *buffer = (uint64_t *)pages.bytes;
    for (size_t line = 0; line < lines; line++)
        buffer[line * LINE_WORDS] = line;

    Reading reading = {.buffer = buffer, .first_line = BUFFER_LINES - PART_LINES};
    write_open(&machine->writer, "bandwidth", '{');
    write_best(machine, "one_thread", NULL, &reading);
    write_best(machine, "all_threads", machine->pool, &reading);
    write_close(&machine->writer, '}');
    pages_free(&pages);
    return true;
}
