#include "text/unigram.h"

#include <math.h>

#include "base/sizes.h"
#include "format/json_syntax.h"
#include "text/fields.h"

enum {
    MAX_SCORE_LENGTH = 20 /* so that its digits fit in 64 bits */
};

static const double UNKNOWN_PENALTY = 10;

void unigram_finish(TokenModel *model, double lowest_score)
{
    double score = lowest_score - UNKNOWN_PENALTY;
    model->kind = MODEL_UNIGRAM;
    model->has_characters = true;
    model->unknown_score = model->sums_floats ? (float)score : score;
    token_model_find_bytes(model, NULL);
}

/* `tokenizers` divides a number's digits by a power of ten, and so rounds twice. The last bit
 * decides between spellings of the same pieces in another order, as of a run of dots. */
static double read_as_tokenizers(Json number)
{
    double exact = json_number(number, 0);
    const char *text = json_fraction_text(number);
    const char *point = text ? strchr(text, '.') : NULL;
    if (!point || strlen(text) > MAX_SCORE_LENGTH || text[strspn(text, "-.0123456789")])
        return exact;

    uint64_t digits = 0;
    double divisor = 1;
    for (const char *digit = text + (text[0] == '-'); *digit; digit++) {
        digits = digit == point ? digits : 10 * digits + (uint64_t)(*digit - '0');
        divisor *= digit > point ? 10 : 1;
    }
    return copysign((double)digits / divisor, exact);
}

bool unigram_load(TokenModel *model, Json json, Region *region)
{
    Json list = json_required(json, "vocab");
    size_t count = json_length(list);
    size_t bytes = 0;
    list.key = "a token of the vocab";
    for (size_t i = 0; i < count && !failed(json.error); i++) {
        Json pair = json_item(list, i);
        if (json_length(pair) != 2)
            return json_refuse(pair, SINEW_BAD_FILE, "it must be a spelling and a score");
        bytes += field_text(json_item(pair, 0)).length;
    }

    model->scores = region_allocate(region, count, sizeof(double), json.error);
    if (failed(json.error) ||
        !vocabulary_create(&model->vocabulary, count, bytes, region, json.error))
        return false;

    bool is_exact = json_flag(json_field(json, EXACT_SCORES), false);
    double lowest = INFINITY;
    for (size_t i = 0; i < count; i++) {
        Json pair = json_item(list, i);
        if (!vocabulary_add(&model->vocabulary, field_text(json_item(pair, 0)), (int32_t)i))
            return json_refuse(pair, SINEW_BAD_FILE, "it repeats an earlier one");
        Json score = json_item(pair, 1);
        model->scores[i] = is_exact ? json_number(score, 0) : read_as_tokenizers(score);
        lowest = fmin(lowest, model->scores[i]);
    }

    model->unknown_id =
        (int32_t)json_integer(json_required(json, "unk_id"), 0, 0, (int64_t)count - 1);
    model->byte_fallback = json_flag(json_field(json, "byte_fallback"), false);
    unigram_finish(model, lowest);
    return !failed(json.error);
}

static bool find_piece(const TokenModel *model, Text spelling, Lookup *lookup, int32_t *id)
{
    return vocabulary_find_longer(&model->vocabulary, spelling, lookup, id) &&
           isfinite(model->scores[*id]);
}

/* Of equal paths, the first to arrive stays. */
static void offer(const TokenModel *model, BestPath *best, BestPath other)
{
    if (best->id != NO_ID && other.score <= best->score)
        return;

    *best = other;
    if (model->sums_floats)
        best->score = (float)best->score;
}

/* Offers each token that starts at `start` to the byte where it ends. */
static void extend(const TokenModel *model, BestPath *paths, Text word, size_t start)
{
    double so_far = paths[start].score;
    size_t limit = smaller(word.length, start + larger(model->vocabulary.longest, 1));
    Lookup lookup = {0};
    for (size_t end = start; end < limit;) {
        bool is_first = end == start;
        text_next(word, &end);

        BestPath path = {.start = (uint32_t)start};
        if (find_piece(model, text_slice(word, start, end), &lookup, &path.id)) {
            path.score = so_far + model->scores[path.id];
            offer(model, &paths[end], path);
        } else if (is_first) {
            path.id = model->unknown_id;
            path.score = so_far + model->unknown_score;
            path.score = model->sums_floats ? (float)path.score : path.score;
            offer(model, &paths[end], path);
        }
    }
}

/* Writes backwards from `ids`, and returns the first id that it wrote. */
static int32_t *spell_unknown(const TokenModel *model, Text run, int32_t *ids)
{
    int32_t id;
    if (find_piece(model, run, &(Lookup){0}, &id)) {
        *--ids = id;
        return ids;
    }

    bool has_bytes = true;
    for (size_t i = 0; i < run.length; i++)
        has_bytes &= model->byte_ids[(uint8_t)run.bytes[i]] != NO_ID;
    if (!has_bytes)
        *--ids = model->unknown_id;
    for (size_t i = run.length; has_bytes && i > 0; i--)
        *--ids = model->byte_ids[(uint8_t)run.bytes[i - 1]];
    return ids;
}

size_t unigram_encode(const TokenModel *model, BestPath *paths, Text word, int32_t *ids)
{
    for (size_t i = 0; i <= word.length; i++)
        paths[i] = (BestPath){.id = NO_ID};
    for (size_t start = 0; start < word.length; text_next(word, &start))
        extend(model, paths, word, start);

    int32_t *first = ids + word.length;
    for (size_t end = word.length, start; end > 0; end = start) {
        start = paths[end].start;
        if (paths[end].id != model->unknown_id) {
            *--first = paths[end].id;
            continue;
        }

        while (paths[start].id == model->unknown_id)
            start = paths[start].start;
        first = spell_unknown(model, text_slice(word, start, end), first);
    }

    size_t count = (size_t)(ids + word.length - first);
    memmove(ids, first, count * sizeof *ids);
    return count;
}
