#include "cli/check/costs.h"

#include <math.h>
#include <stdio.h>
#include <string.h>

typedef struct {
    double largest, typical;
} Shift;

static Shift shift_of(const sinew_model_info *info, const Cost *cost, size_t joint)
{
    double largest = 0;
    double squares = 0;
    for (size_t row = 0; row < info->chunk_size; row++) {
        size_t at = row * info->action_size + joint;
        double difference = (double)cost->after->values[at] - cost->before->values[at];
        if (fabs(difference) > largest) /* fmax here crashes GCC 12 for Arm */
            largest = fabs(difference);
        squares += difference * difference;
    }
    return (Shift){largest, sqrt(squares / (double)info->chunk_size)};
}

void print_costs(const sinew_model_info *info, const Costs *costs)
{
    if (!costs->is_finished)
        return;

    const Cost *end = costs->items + costs->count;
    bool is_unjudged = strcmp(info->precision, "i8") == 0 && !info->npu;
    printf("\n%s\nYour settings cost this, in the robot's units, over %zu rows, against %s",
           is_unjudged ? "i8 has no tolerance, so all of its error counts as its cost."
                       : "No fault was found.",
           info->chunk_size, costs->origin);
    if (costs->steps > 0)
        printf(" with %zu steps", costs->steps);
    printf(":\n\n%5s", "");
    for (const Cost *cost = costs->items; cost < end; cost++) {
        char title[32] = "in all";
        if (cost->value)
            snprintf(title, sizeof title, "--%s %s", cost->lever, cost->value);
        printf("%22s", title);
    }

    printf("\njoint");
    for (const Cost *cost = costs->items; cost < end; cost++)
        printf("%12s%10s", "largest", "typical");
    for (size_t joint = 0; joint < info->action_size; joint++) {
        printf("\n%5zu", joint + 1);
        for (const Cost *cost = costs->items; cost < end; cost++) {
            Shift shift = shift_of(info, cost, joint);
            printf("%12.3g%10.3g", shift.largest, shift.typical);
        }
    }
    putchar('\n');
}

static void write_cost(JsonWriter *writer, const sinew_model_info *info, const Cost *cost)
{
    write_open(writer, cost->lever, '{');
    write_open(writer, "largest", '[');
    for (size_t joint = 0; joint < info->action_size; joint++)
        write_number(writer, NULL, shift_of(info, cost, joint).largest);
    write_close(writer, ']');

    write_open(writer, "typical", '[');
    for (size_t joint = 0; joint < info->action_size; joint++)
        write_number(writer, NULL, shift_of(info, cost, joint).typical);
    write_close(writer, ']');
    write_close(writer, '}');
}

void write_costs(JsonWriter *writer, const sinew_model_info *info, const Costs *costs)
{
    if (!costs->is_finished)
        return;

    write_open(writer, "costs", '{');
    write_text(writer, "reference", costs->origin);
    write_count(writer, "reference_steps", costs->steps);
    for (size_t i = 0; i < costs->count; i++)
        write_cost(writer, info, &costs->items[i]);
    write_close(writer, '}');
}
