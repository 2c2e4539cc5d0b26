#include "cli/check/comparison.h"

#include <math.h>
#include <string.h>

static double measured_error(const Comparison *c)
{
    const double errors[] = {
        [BY_RELATIVE] = c->relative, [BY_LARGEST] = c->largest, [BY_DIVERGENCE] = c->divergence};
    return errors[c->measure];
}

bool passes(const Comparison *comparison)
{
    const Comparison *c = comparison;
    return isfinite(c->largest) && measured_error(c) <= c->limit &&
           !(c->needs_same_choices && c->other_choices > 0);
}

static double worse(double so_far, double error)
{
    return isnan(error) ? INFINITY : fmax(so_far, error);
}

static void compare_values(Comparison *c, const float *ours, const float *theirs, size_t count)
{
    double error = 0;
    double size = 0;
    for (size_t i = 0; i < count; i++) {
        double difference = (double)ours[i] - theirs[i];
        error += difference * difference;
        size += (double)theirs[i] * theirs[i];
        c->largest = worse(c->largest, fabs(difference));
    }
    c->relative = worse(c->relative, error == 0 ? 0 : sqrt(error / size));
}

typedef struct {
    size_t best;
    double log_total; /* of the exponentials */
} Choice;

static Choice choice_of(const float *logits, size_t count)
{
    Choice choice = {0};
    for (size_t i = 0; i < count; i++)
        choice.best = logits[i] > logits[choice.best] ? i : choice.best;

    double total = 0;
    for (size_t i = 0; i < count; i++)
        total += exp((double)logits[i] - logits[choice.best]);
    choice.log_total = logits[choice.best] + log(total);
    return choice;
}

static void compare_logits(Comparison *c, const float *ours, const float *theirs, size_t count)
{
    Choice our = choice_of(ours, count);
    Choice their = choice_of(theirs, count);
    double divergence = 0;
    for (size_t i = 0; i < count; i++) {
        double log_chance = theirs[i] - their.log_total;
        divergence += exp(log_chance) * (log_chance - (ours[i] - our.log_total));
    }

    c->divergence += (divergence - c->divergence) / (double)++c->rows;
    c->other_choices += our.best != their.best;
}

/* A recording joins the pieces of a stage, so one of its pieces may cover several of ours. */
static void compare_stage(Comparison *c, const Piece *ours, const Piece *theirs)
{
    size_t row = 0;
    while (ours && theirs && ours->tap.width == theirs->tap.width &&
           row + ours->tap.rows <= theirs->tap.rows) {
        size_t width = ours->tap.width;
        compare_values(c, ours->tap.values, theirs->tap.values + row * width,
                       ours->tap.rows * width);
        for (size_t i = 0; strcmp(c->name, "logits") == 0 && i < ours->tap.rows; i++)
            compare_logits(c, ours->tap.values + i * width, theirs->tap.values + (row + i) * width,
                           width);

        row += ours->tap.rows;
        ours = find_piece(ours->next, c->name);
        if (row == theirs->tap.rows) {
            theirs = find_piece(theirs->next, c->name);
            row = 0;
        }
    }

    if (ours || theirs)
        c->relative = c->largest = INFINITY;
}

static Comparison rule_for(const char *name, const char *precision)
{
    bool is_f32 = strcmp(precision, "f32") == 0;
    Comparison c = {.name = name, .limit = is_f32 ? 1e-4 : 3e-3, .needs_same_choices = is_f32};
    if (strcmp(name, "tokens") == 0)
        return (Comparison){.name = name, .measure = BY_LARGEST, .limit = 0};

    if (strcmp(name, "normalised_actions") == 0) {
        c.measure = BY_LARGEST;
        c.limit = is_f32 ? 1e-4 : 2.9e-3;
    } else if (strcmp(name, "last_values") == 0 && !is_f32) {
        c.limit = 1e-2; /* it is judged by its worst single token, after every layer */
    } else if (strcmp(name, "logits") == 0 && !is_f32) {
        c.measure = BY_DIVERGENCE;
        c.limit = 1e-4;
    }
    if (strcmp(precision, "i8") == 0)
        c.limit = INFINITY;
    return c;
}

void compare_traces(const Trace *ours, const Trace *theirs, const char *precision, Table *table)
{
    Comparison *comparisons = table->comparisons;
    size_t count = 0;
    for (const Piece *piece = ours->first; piece && count < MAX_COMPARISONS; piece = piece->next) {
        const char *name = piece->tap.name;
        const Piece *reference = find_piece(theirs->first, name);
        if (find_piece(ours->first, name) != piece || !reference)
            continue;

        comparisons[count] = rule_for(name, precision);
        compare_stage(&comparisons[count++], piece, reference);
    }
    table->origin = theirs->origin;
    table->count = count;
}

void compare_free_actions(const Trace *ours, const Trace *theirs, const char *precision,
                          Table *table)
{
    const char *stage = "normalised_actions";
    if (table->count == MAX_COMPARISONS)
        return;

    Comparison *c = &table->comparisons[table->count++];
    *c = rule_for(stage, precision);
    compare_stage(c, find_piece(ours->first, stage), find_piece(theirs->first, stage));
    c->name = FREE_ACTIONS;
    c->limit = theirs->spread > 0 ? fmax(c->limit, 2 * theirs->spread) : INFINITY;
}

void limit_by_peer(Comparison *comparisons, const Comparison *peers, size_t count)
{
    /* Rounding falls differently on each device. A divergence goes as an error's square. */
    const double slack = 3;
    for (size_t i = 0; i < count; i++) {
        double factor = peers[i].measure == BY_DIVERGENCE ? slack * slack : slack;
        if (isinf(comparisons[i].limit))
            comparisons[i].limit =
                rule_for(comparisons[i].name, "i16").limit + factor * measured_error(&peers[i]);
    }
}

static bool is_same(const sinew_tap *a, const sinew_tap *b)
{
    size_t bytes = a->rows * a->width * sizeof(float);
    return a->rows == b->rows && a->width == b->width &&
           memcmp((const void *)a->values, (const void *)b->values, bytes) == 0;
}

bool repeats_bytes(const Trace *first, const Trace *second, const char *name)
{
    const Piece *a = find_piece(first->first, name);
    const Piece *b = find_piece(second->first, name);
    bool is_held = a && b;
    while (a && b && is_same(&a->tap, &b->tap)) {
        a = find_piece(a->next, name);
        b = find_piece(b->next, name);
    }
    return is_held && !a && !b;
}
