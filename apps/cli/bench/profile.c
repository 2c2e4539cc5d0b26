#include "cli/bench/profile.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static bool is_alike(const Timing *a, const Timing *b)
{
    return a->rows == b->rows && a->inputs == b->inputs && a->outputs == b->outputs &&
           a->threaded == b->threaded && strcmp(a->stage, b->stage) == 0 &&
           strcmp(a->operation, b->operation) == 0 && strcmp(a->device, b->device) == 0;
}

void profile_add(Profile *profile, const Timing *timing, Error *error)
{
    for (size_t i = 0; i < profile->count; i++) {
        ProfileRow *row = &profile->rows[i];
        if (is_alike(&row->total, timing)) {
            row->total.seconds += timing->seconds;
            row->total.arithmetic += timing->arithmetic;
            row->total.packets += timing->packets;
            row->calls++;
            return;
        }
    }

    ProfileRow *rows =
        grow(profile->rows, &profile->capacity, profile->count + 1, sizeof *rows, error);
    if (rows) {
        rows[profile->count++] = (ProfileRow){*timing, 1};
        profile->rows = rows;
    }
}

static int slowest_first(const void *first, const void *second)
{
    double a = ((const ProfileRow *)first)->total.seconds;
    double b = ((const ProfileRow *)second)->total.seconds;
    return (a < b) - (a > b);
}

void profile_sort(Profile *profile)
{
    if (profile->rows)
        qsort(profile->rows, profile->count, sizeof(ProfileRow), slowest_first);
}

static double rate(const Timing *timing)
{
    return timing->arithmetic / timing->seconds / 1e9;
}

/* The arithmetic of any other operation counts its elements. */
static uint64_t multiply_adds(const Timing *timing)
{
    const char *name = timing->operation;
    bool is_product =
        strcmp(name, "linear") == 0 || strcmp(name, "conv") == 0 || strcmp(name, "attention") == 0;
    return is_product ? (uint64_t)(timing->arithmetic / 2) : 0;
}

typedef struct {
    uint64_t packets, multiply_adds;
    double per_packet; /* NaN where no packets are counted */
} Totals;

/* What a split model leaves on the CPU takes no packets, so it stays out of the ratio. */
static Totals totals_of(const ProfileRow *rows, size_t count)
{
    Totals totals = {0};
    uint64_t counted = 0;
    for (size_t i = 0; i < count; i++) {
        const Timing *timing = &rows[i].total;
        totals.packets += timing->packets;
        totals.multiply_adds += multiply_adds(timing);
        counted += timing->packets ? multiply_adds(timing) : 0;
    }
    totals.per_packet = totals.packets ? (double)counted / (double)totals.packets : NAN;
    return totals;
}

static void print_row(const ProfileRow *row, size_t runs, double seconds)
{
    const Timing *t = &row->total;
    printf("%-12s %-11s %6zu %6zu %7zu %5zu %9.3f %5.1f%% %7.1f  %-8s %7s", t->stage, t->operation,
           t->rows, t->inputs, t->outputs, row->calls / runs, t->seconds * 1e3 / (double)runs,
           100 * t->seconds / seconds, rate(t), t->threaded ? "yes" : "no", t->device);
    if (t->packets)
        printf(" %12zu %10.1f", (size_t)t->packets / runs, totals_of(row, 1).per_packet);
    putchar('\n');
}

void profile_print(const Profile *profile, size_t runs, double seconds, const sinew_npu_info *npu)
{
    Totals totals = totals_of(profile->rows, profile->count);
    printf("%-12s %-11s %6s %6s %7s %5s %9s %6s %7s  %-8s %7s", "stage", "operation", "rows",
           "inputs", "outputs", "calls", "ms", "share", "GOP/s", "threaded", "device");
    if (totals.packets)
        printf(" %12s %10s", "packets", "MAC/packet");
    putchar('\n');

    double rest = seconds;
    for (size_t i = 0; i < profile->count; i++) {
        print_row(&profile->rows[i], runs, seconds);
        rest -= profile->rows[i].total.seconds;
    }
    printf("%-52s %9.3f %5.1f%%\n", "preprocessing and the rest", rest * 1e3 / (double)runs,
           100 * rest / seconds);
    if (!totals.packets)
        return;

    printf("whole graph: %zu packets, %zu multiply-adds; %.1f multiply-adds a packet on the NPU\n",
           (size_t)totals.packets / runs, (size_t)totals.multiply_adds / runs, totals.per_packet);
    if (npu && npu->threads > 1)
        printf(
            "These are the packets of the first of %zu threads; --npu-threads 1 counts them all.\n",
            npu->threads);
}

static void write_totals(Totals totals, size_t runs, JsonWriter *writer)
{
    write_count(writer, "packets", (size_t)totals.packets / runs);
    write_count(writer, "multiply_adds", (size_t)totals.multiply_adds / runs);
    write_number(writer, "multiply_adds_per_packet", totals.per_packet);
}

void profile_write_rows(const Profile *profile, size_t runs, const char *part, JsonWriter *writer)
{
    for (size_t i = 0; i < profile->count; i++) {
        const ProfileRow *row = &profile->rows[i];
        write_open(writer, NULL, '{');
        write_text(writer, "part", part);
        write_text(writer, "stage", row->total.stage);
        write_text(writer, "operation", row->total.operation);
        write_text(writer, "device", row->total.device);
        write_count(writer, "rows", row->total.rows);
        write_count(writer, "inputs", row->total.inputs);
        write_count(writer, "outputs", row->total.outputs);
        write_count(writer, "calls", row->calls / runs);
        write_number(writer, "ms", row->total.seconds * 1e3 / (double)runs);
        write_number(writer, "gops", rate(&row->total));
        write_flag(writer, "threaded", row->total.threaded);
        write_totals(totals_of(row, 1), runs, writer);
        write_close(writer, '}');
    }
}

void profile_write_totals(const Profile *profile, size_t runs, JsonWriter *writer)
{
    write_totals(totals_of(profile->rows, profile->count), runs, writer);
}
