/* Every method filters across and then down. A task walks a strip of the target's columns down the
 * source, and adds each filtered line to the target lines that it belongs to. So the picture
 * between the passes never exists, and the memory does not depend on the source.
 *
 * Sums are doubles, which hold fixed point exactly, and are rounded wherever upstream has floats.
 */
#include "image/resize.h"

#include <math.h>
#include <string.h>

#include "image/resize_weights.h"

enum {
    VECTOR_TAPS = 4,
    STRIP_PIXELS = 32,
    STRIP_VALUES = STRIP_PIXELS * COLOURS
};

typedef struct {
    const Picture *picture;
    Levels samples;   /* what the filter sees of each byte */
    size_t left, top; /* of the picture in its padding */
    Rule rule;
    Axis across, down;
    double *totals; /* strip after strip */
    uint8_t *bytes; /* the result, unless it is `floats` */
    float *floats;
} Resizing;

static inline double clamp_byte(double value)
{
    return value < 0 ? 0 : value > UINT8_MAX ? UINT8_MAX : value;
}

static inline float truncated_byte(float value)
{
    return (float)(int)clamp_byte(value * UINT8_MAX);
}

/* PyTorch's x86 builds multiply the taps after the first in fours, and fuse only those left over.
 */
static inline bool fuses(size_t tap, Span window)
{
    return tap > (window.count - 1) / VECTOR_TAPS * VECTOR_TAPS;
}

static inline double add_tap(Rule rule, bool is_fused, double total, double product)
{
    if (rule == RULE_TORCH_FLOATS && is_fused)
        return (float)(total + product);
    if (rule == RULE_TORCH_FLOATS || rule == RULE_SHARED_CELLS)
        return (float)total + (float)product;
    return total + product;
}

static inline float sample(const Resizing *job, size_t offset, size_t colour)
{
    const Picture *p = job->picture;
    offset += p->colour_offsets[colour];
    if (p->bytes)
        return job->samples.of[colour][p->bytes[offset]];

    float value = picture_float(p, offset, colour);
    return job->bytes ? truncated_byte(value) : value;
}

static inline bool has_two_taps(Rule rule)
{
    return rule == RULE_TWO_TAPS || rule == RULE_CENTRED_TAPS;
}

/* A window may pass either end of the source, whose last sample there stands in. */
static inline size_t source_place(const Axis *axis, size_t place)
{
    return smaller(larger(place, axis->lead) - axis->lead, axis->source_size - 1);
}

static void filter_across(const Resizing *job, Span columns, size_t line, double *restrict filtered)
{
    const Picture *p = job->picture;
    const Axis *axis = &job->across;
    size_t y = source_place(&job->down, line) - job->top;

    for (size_t column = columns.first; column < columns.first + columns.count; column++) {
        Span window = axis->windows[column];
        const double *weights = axis->weights + column * axis->stride;
        double totals[COLOURS] = {0};
        for (size_t i = 0; y < p->height && i < window.count; i++) {
            /* Both coordinates wrap around in the padding before the picture. */
            size_t x = source_place(axis, window.first + i) - job->left;
            for (size_t c = 0; x < p->width && c < COLOURS; c++)
                totals[c] =
                    add_tap(job->rule, fuses(i, window), totals[c],
                            weights[i] * sample(job, y * p->line_step + x * p->pixel_step, c));
        }

        for (size_t c = 0; c < COLOURS; c++)
            *filtered++ = is_fixed_point(job->rule) ? (int)clamp_byte(totals[c] + 0.5) : totals[c];
    }
}

static void add_line(Rule rule, bool is_fused, double weight, const double *restrict filtered,
                     double *restrict totals)
{
    /* OpenCV drops bits from each term, to stay within 16-bit lanes. Two are left as a fraction. */
    if (has_two_taps(rule))
        for (size_t i = 0; i < STRIP_VALUES; i++)
            totals[i] += (int32_t)weight * ((int32_t)filtered[i] >> 4) >> 16;
    else
        for (size_t i = 0; i < STRIP_VALUES; i++)
            totals[i] = add_tap(rule, is_fused, totals[i], weight * filtered[i]);
}

static uint8_t finished_byte(const Resizing *job, double total)
{
    size_t cell_width = job->across.windows[0].count;
    size_t cell_height = job->down.windows[0].count;
    bool halves = job->rule == RULE_WHOLE_CELLS && cell_width == 2 && cell_height == 2;
    if (halves || has_two_taps(job->rule))
        return (uint8_t)clamp_byte(total / 4 + 0.5);
    if (is_fixed_point(job->rule))
        return (uint8_t)clamp_byte(total + 0.5);

    if (job->rule == RULE_WHOLE_CELLS)
        total = (float)total * (1 / (float)(cell_width * cell_height));
    return (uint8_t)rint(clamp_byte(total));
}

static void strip_task(const void *context, size_t task, size_t worker)
{
    (void)worker;
    const Resizing *job = context;
    const Axis *down = &job->down;
    size_t width = job->across.target_size;
    size_t height = down->target_size;
    Span columns = {task * STRIP_PIXELS, smaller(STRIP_PIXELS, width - task * STRIP_PIXELS)};
    double *totals = job->totals + task * height * STRIP_VALUES;
    memset(totals, 0, height * STRIP_VALUES * sizeof *totals);

    double filtered[STRIP_VALUES] = {0};
    for (size_t line = 0, open = 0; open < height; line++) {
        filter_across(job, columns, line, filtered);
        for (size_t y = open; y < height && down->windows[y].first <= line; y++) {
            Span window = down->windows[y];
            size_t tap = line - window.first;
            add_line(job->rule, fuses(tap, window), down->weights[y * down->stride + tap], filtered,
                     totals + y * STRIP_VALUES);
            if (tap + 1 == window.count)
                open = y + 1;
        }
    }

    for (size_t y = 0; y < height; y++, totals += STRIP_VALUES) {
        size_t start = (y * width + columns.first) * COLOURS;
        for (size_t i = 0; i < columns.count * COLOURS; i++) {
            if (job->bytes)
                job->bytes[start + i] = finished_byte(job, totals[i]);
            else
                job->floats[start + i] = (float)totals[i];
        }
    }
}

static size_t result_room(Extent target)
{
    return round_up(size_product(target.width * COLOURS * sizeof(float), target.height),
                    CACHE_LINE);
}

size_t resize_room(Extent target)
{
    size_t line = round_up(target.width, STRIP_PIXELS) * COLOURS * sizeof(double);
    size_t sums = size_sum(result_room(target), size_product(line, target.height));
    return size_sum(sums, axis_room(target.width) + axis_room(target.height));
}

static bool check_resize(const Easel *easel, const Picture *picture, Resize resize)
{
    Extent target = resize.target;
    size_t shortest =
        smaller(smaller(picture->width, picture->height), smaller(target.width, target.height));
    size_t longest =
        larger(larger(picture->width, picture->height), larger(target.width, target.height));
    if (failed(easel->error))
        return false;

    bool filters = resize.method != RESIZE_TORCH_AREA && resize.method != RESIZE_OPENCV_AREA;
    if (filters && resize.filter != FILTER_BILINEAR && resize.filter != FILTER_BICUBIC)
        return fail(easel->error, SINEW_UNSUPPORTED,
                    "cannot resize with filter %d: only bilinear and bicubic are supported",
                    (int)resize.filter);
    if (shortest == 0 || longest > MAX_RESIZED_SIDE)
        return fail(easel->error, SINEW_BAD_INPUT,
                    "cannot resize a frame of %zu x %zu to %zu x %zu: a side must be from 1 to %d",
                    picture->width, picture->height, target.width, target.height, MAX_RESIZED_SIDE);
    return resize_room(target) <= easel->size ||
           fail(easel->error, SINEW_BAD_INPUT,
                "the session has no room to resize a frame of %zu x %zu to %zu x %zu; raise "
                "max_frame_width and max_frame_height",
                picture->width, picture->height, target.width, target.height);
}

static void tabulate_samples(const Picture *picture, bool as_bytes, Levels *samples)
{
    for (size_t c = 0; c < COLOURS; c++) {
        for (size_t byte = 0; byte < BYTE_LEVELS; byte++) {
            float value = picture->levels ? picture->levels->of[c][byte] : (float)byte / UINT8_MAX;
            samples->of[c][byte] = as_bytes ? truncated_byte(value) : value;
        }
    }
}

Picture picture_resize(Easel *easel, const Picture *picture, Resize resize)
{
    Extent target = resize.target;
    if (!check_resize(easel, picture, resize))
        return (Picture){0};

    Extent source = {picture->width, picture->height};
    if (resize.pads_to_square)
        source.width = source.height = larger(source.width, source.height);

    Resizing job = {.picture = picture,
                    .left = (source.width - picture->width) / 2,
                    .top = (source.height - picture->height) / 2,
                    .rule = choose_rule(resize.method, source, target)};
    if (resize.method == RESIZE_TORCH_FLOATS || resize.method == RESIZE_TORCH_AREA)
        job.floats = (float *)easel->memory;
    else
        job.bytes = easel->memory;
    tabulate_samples(picture, job.bytes != NULL, &job.samples);

    /* Only the result stays on the easel. */
    easel->memory += result_room(target);
    easel->size -= result_room(target);
    uint8_t *second_axis = easel->memory + axis_room(target.width);
    job.across = axis_weigh(job.rule, resize.filter, source.width, target.width, easel->memory);
    job.down = axis_weigh(job.rule, resize.filter, source.height, target.height, second_axis);
    job.totals = (double *)(second_axis + axis_room(target.height));
    pool_run(easel->pool, divide_up(target.width, STRIP_PIXELS), strip_task, &job);

    Picture result = packed_picture(job.bytes, target);
    result.floats = job.floats;
    return result;
}

Picture picture_crop(const Picture *picture, size_t left, size_t top, Extent extent)
{
    Picture part = *picture;
    size_t offset = top * part.line_step + left * part.pixel_step;
    part.width = extent.width;
    part.height = extent.height;
    if (part.bytes)
        part.bytes += offset;
    else if (part.floats)
        part.floats += offset;
    return part;
}

Picture picture_crop_centre(const Picture *picture, Extent extent)
{
    double left = rint(((double)picture->width - (double)extent.width) / 2);
    double top = rint(((double)picture->height - (double)extent.height) / 2);
    return picture_crop(picture, (size_t)fmax(left, 0), (size_t)fmax(top, 0), extent);
}
