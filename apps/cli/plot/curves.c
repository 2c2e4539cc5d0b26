#include "cli/plot/curves.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/sizes.h"
#include "cli/joints.h"
#include "cli/plot/lettering.h"
#include "server/state_range.h"

#define HEADROOM 0.08 /* of the values' span, above and below */

enum {
    CURVE = 0x1C64C4,
    LATER_CURVE = 0x8FB0DC,
    TRAINED = 0xDDF0E0,

    CHART_WIDTH = 330,
    CHART_HEIGHT = 150,
    LEAST_WIDTH_OF_ALL = 660,
    LABELS_WIDTH = 68, /* left of the axes */
    LABELS_HEIGHT = 44,
    TICK_LENGTH = 4,
    INSET = 8, /* keeps the first and last rows off the axes */
    KEY_HEIGHT = 2 * LINE_HEIGHT,
    SWATCH_WIDTH = 22,
    MOST_DOTS = 32,   /* a longer chunk is a bare curve */
    ROW_SPACING = 40, /* at least, between the labels of rows */
    LEAST_VALUE_STEPS = 5,
    MOST_VALUE_STEPS = 8
};

/* One joint, and where its values fall on the canvas. */
typedef struct {
    const sinew_model_info *info;
    size_t joint;
    const float *values;      /* action_size apart */
    const sinew_range *range; /* NULL if this joint's is not known */
    Box axes;
    double low, high;
} Chart;

static size_t count_columns(size_t joints)
{
    return joints <= 3 ? 1 : (size_t)ceil(sqrt((double)joints / 2));
}

Box room_for_curves(const sinew_model_info *info)
{
    size_t columns = count_columns(info->action_size);
    size_t rows = divide_up(info->action_size, columns);
    return (Box){.width = (int)larger(columns * CHART_WIDTH, LEAST_WIDTH_OF_ALL),
                 .height = (int)larger(rows, 2) * CHART_HEIGHT + KEY_HEIGHT};
}

static float value_at(const Chart *chart, size_t row)
{
    return chart->values[row * chart->info->action_size];
}

static void fit_values(Chart *chart)
{
    double low = chart->range ? chart->range->low[chart->joint] : INFINITY;
    double high = chart->range ? chart->range->high[chart->joint] : -INFINITY;
    for (size_t row = 0; row < chart->info->chunk_size; row++) {
        double value = value_at(chart, row);
        low = value < low ? value : low;
        high = value > high ? value : high;
    }

    /* A flat line still gets an axis, with labels that are short and differ. */
    double least_span = low == 0 && high == 0 ? 1 : 1e-3 * fmax(fabs(low), fabs(high));
    double spare = fmax(HEADROOM * (high - low), (least_span - (high - low)) / 2);
    chart->low = low - spare;
    chart->high = high + spare;
}

static double x_of(const Chart *chart, size_t row)
{
    size_t last = chart->info->chunk_size - 1;
    double share = last > 0 ? (double)row / (double)last : 0.5;
    return chart->axes.left + INSET + share * (chart->axes.width - 1 - 2 * INSET);
}

static double y_of(const Chart *chart, double value)
{
    double share = (chart->high - value) / (chart->high - chart->low);
    return chart->axes.top + share * (chart->axes.height - 1);
}

/* The least of 1, 2 and 5 times a power of ten that is no less. */
static double round_step(double least)
{
    double power = pow(10, floor(log10(least)));
    double digit = least / power;
    return power * (digit <= 1 ? 1 : digit <= 2 ? 2 : digit <= 5 ? 5 : 10);
}

static void draw_value_axis(Canvas *canvas, const Chart *chart)
{
    Box axes = chart->axes;
    double most_steps =
        fmin(fmax((double)axes.height / (2 * LINE_HEIGHT), LEAST_VALUE_STEPS), MOST_VALUE_STEPS);
    double step = round_step((chart->high - chart->low) / most_steps);
    for (long i = lround(ceil(chart->low / step)); (double)i * step <= chart->high; i++) {
        char label[32];
        snprintf(label, sizeof label, "%.5g", (double)i * step);
        int y = (int)lround(y_of(chart, (double)i * step));
        int width = text_width(label);
        fill_box(canvas, (Box){axes.left - TICK_LENGTH, y, TICK_LENGTH, 1}, FAINT_INK);
        for (int x = 0; x < axes.width; x += 3)
            fill_box(canvas, (Box){axes.left + x, y, 1, 1}, RULE);
        draw_text(canvas, axes.left - TICK_LENGTH - 2 - width, y - CAPITAL_HEIGHT / 2, width, label,
                  FAINT_TEXT);
    }
}

static void draw_row_axis(Canvas *canvas, const Chart *chart)
{
    Box axes = chart->axes;
    int bottom = axes.top + axes.height;
    int top = bottom + 2 * TICK_LENGTH;
    size_t rows = chart->info->chunk_size;
    size_t step = (size_t)round_step(fmax((double)rows * ROW_SPACING / axes.width, 1));
    for (size_t row = 0; row < rows; row += step) {
        char label[32];
        snprintf(label, sizeof label, "%zu", row);
        int x = (int)lround(x_of(chart, row));
        int width = text_width(label);
        fill_box(canvas, (Box){x, bottom, 1, TICK_LENGTH}, FAINT_INK);
        draw_text(canvas, x + 1 - width / 2, top, width, label, FAINT_TEXT);
    }
    draw_text(canvas, axes.left - TICK_LENGTH - 2 - text_width("tick"), top, LABELS_WIDTH, "tick",
              FAINT_TEXT);
}

static void draw_heading(Canvas *canvas, const Chart *chart)
{
    const sinew_model_info *info = chart->info;
    Box axes = chart->axes;
    int top = axes.top - LINE_HEIGHT + 2;
    JointName name =
        name_joint("action", info->action_groups, info->action_group_count, chart->joint);
    const char *title = info->action_names ? info->action_names[chart->joint] : name.text;
    int used = draw_text(canvas, axes.left, top, axes.width, title, BOLD_TEXT);

    char range[48] = "no range";
    if (chart->range)
        snprintf(range, sizeof range, "%.4g to %.4g", (double)chart->range->low[chart->joint],
                 (double)chart->range->high[chart->joint]);
    int width = text_width(range);
    if (used + INSET + width <= axes.width)
        draw_text(canvas, axes.left + axes.width - width + 2, top, width, range, FAINT_TEXT);
}

/* `points` has room for the rows. */
static void draw_values(Canvas *canvas, const Chart *chart, Point *points)
{
    size_t rows = chart->info->chunk_size;
    size_t executed = larger(smaller(chart->info->action_steps, rows), 1);
    for (size_t row = 0; row < rows; row++)
        points[row] = (Point){x_of(chart, row), y_of(chart, value_at(chart, row))};

    draw_path(canvas, points + executed - 1, rows - executed + 1, (Pen){LATER_CURVE, 2});
    draw_path(canvas, points, executed, (Pen){CURVE, 2});
    for (size_t row = 0; row < rows; row++) {
        if (chart->range && is_outside(chart->range, chart->joint, value_at(chart, row)))
            draw_path(canvas, points + row, 1, (Pen){ALARM, rows <= MOST_DOTS ? 6 : 4});
        else if (rows <= MOST_DOTS || row == 0)
            draw_path(canvas, points + row, 1, (Pen){row < executed ? CURVE : LATER_CURVE, 5});
    }
}

static void draw_chart(Canvas *canvas, const Chart *chart, Point *points)
{
    Box axes = chart->axes;
    if (chart->range) {
        int top = (int)lround(y_of(chart, chart->range->high[chart->joint]));
        int bottom = (int)lround(y_of(chart, chart->range->low[chart->joint]));
        fill_box(canvas, (Box){axes.left, top, axes.width, bottom - top + 1}, TRAINED);
    }

    outline_box(canvas, axes, RULE);
    draw_value_axis(canvas, chart);
    draw_row_axis(canvas, chart);
    draw_heading(canvas, chart);
    draw_values(canvas, chart, points);
}

static void draw_key(Canvas *canvas, int left, int top, const sinew_model_info *info)
{
    bool has_later_rows = info->action_steps < info->chunk_size;
    const struct {
        bool is_shown;
        Colour colour;
        int width, height;
        const char *text;
    } entries[] = {{true, CURVE, SWATCH_WIDTH, 3, has_later_rows ? "to execute" : "the chunk"},
                   {has_later_rows, LATER_CURVE, SWATCH_WIDTH, 3, "later rows"},
                   {info->action_range, TRAINED, SWATCH_WIDTH, 13, "training range"},
                   {info->action_range, ALARM, 5, 5, "well outside it"}};

    for (size_t i = 0; i < COUNT_OF(entries); i++) {
        if (!entries[i].is_shown)
            continue;
        int middle = top + CAPITAL_HEIGHT / 2 + 1;
        fill_box(canvas,
                 (Box){left, middle - entries[i].height / 2, entries[i].width, entries[i].height},
                 entries[i].colour);
        left += entries[i].width + INSET;
        left += draw_text(canvas, left, top, CHART_WIDTH, entries[i].text, PLAIN_TEXT) + 3 * INSET;
    }
}

bool draw_curves(Canvas *canvas, Box box, const sinew_model_info *info, const float *chunk,
                 Error *error)
{
    Point *points = allocate(info->chunk_size, sizeof *points, error);
    if (!points)
        return false;

    size_t columns = count_columns(info->action_size);
    int width = box.width / (int)columns;
    int height = (box.height - KEY_HEIGHT) / (int)divide_up(info->action_size, columns);
    for (size_t joint = 0; joint < info->action_size; joint++) {
        bool has_range = info->action_range && isfinite(width_of(info->action_range, joint));
        Chart chart = {.info = info,
                       .joint = joint,
                       .values = chunk + joint,
                       .range = has_range ? info->action_range : NULL,
                       .axes = {box.left + (int)(joint % columns) * width + LABELS_WIDTH,
                                box.top + (int)(joint / columns) * height + LINE_HEIGHT,
                                width - LABELS_WIDTH,
                                height - LINE_HEIGHT - LABELS_HEIGHT + INSET}};
        fit_values(&chart);
        draw_chart(canvas, &chart, points);
    }

    draw_key(canvas, box.left + LABELS_WIDTH, box.top + box.height - KEY_HEIGHT + INSET, info);
    free(points);
    return true;
}
