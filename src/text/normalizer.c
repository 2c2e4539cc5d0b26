#include "text/normalizer.h"

#include <limits.h>
#include <utf8proc.h>

#include "base/sizes.h"
#include "text/fields.h"
#include "text/recent.h"

enum {
    /* The worst expansions in UTF-8, from Unicode's TR15. */
    CANONICAL_GROWTH = 3,
    COMPATIBILITY_GROWTH = 11,
    MOST_PARTS = 18,

    HANGUL_O_YAE = 0x11A7
};

static void set_bert(Normalizer *normalizer, bool cleans, Json han, Json accents, Json lowers)
{
    BertSteps bert = {cleans, json_flag(han, true), .lowers = json_flag(lowers, true)};
    bert.strips_accents = json_flag(accents, bert.lowers);
    *normalizer = (Normalizer){.bert = bert, .has_form = bert.strips_accents};
}

void normalizer_follow_bert(Normalizer *normalizer, Json settings)
{
    set_bert(normalizer, true, json_field(settings, "tokenize_chinese_chars"),
             json_field(settings, "strip_accents"), json_field(settings, "do_lower_case"));
}

static bool has_bert_steps(const Normalizer *normalizer)
{
    BertSteps bert = normalizer->bert;
    return bert.cleans || bert.isolates_han || bert.strips_accents || bert.lowers;
}

static void load_step(Normalizer *normalizer, Json step)
{
    Spacing *spacing = &normalizer->spacing;
    bool compatibility = field_has_type(step, "NFKC") || field_has_type(step, "NFKD");
    bool compose = field_has_type(step, "NFKC") || field_has_type(step, "NFC");
    bool is_form = compatibility || compose || field_has_type(step, "NFD");

    if (is_form && !spacing->marks && !spacing->prepends) {
        normalizer->has_form = true;
        normalizer->compatibility |= compatibility;
        normalizer->compose = compose;
    } else if (field_has_type(step, "Replace")) {
        field_expect_replacement(step, " ", MARK);
        spacing->marks = true;
    } else if (field_has_type(step, "Prepend") && !spacing->prepends) {
        field_expect(json_required(step, "prepend"), MARK);
        spacing->prepends = true;
    } else {
        field_refuse_type(step, "Sequence, a BertNormalizer alone, and in this order Precompiled, "
                                "NFC, NFD, NFKC, NFKD, Replace and one Prepend");
    }
}

bool normalizer_load(Normalizer *normalizer, Json stage, Region *region)
{
    Steps steps = field_steps(stage, "normalizers");
    *normalizer = (Normalizer){0};
    for (size_t i = 0; i < steps.count; i++) {
        Json step = steps.items[i];
        if (steps.count == 1 && field_has_type(step, "BertNormalizer"))
            set_bert(normalizer, json_flag(json_field(step, "clean_text"), true),
                     json_field(step, "handle_chinese_chars"), json_field(step, "strip_accents"),
                     json_field(step, "lowercase"));
        else if (i == 0 && field_has_type(step, "Precompiled"))
            character_map_load(&normalizer->map, json_required(step, "precompiled_charsmap"),
                               region);
        else
            load_step(normalizer, step);
    }
    return !failed(stage.error);
}

/* Each of these bounds takes in the steps before it. */
static size_t mapped_bound(const Normalizer *normalizer, size_t length)
{
    return has_bert_steps(normalizer) ? size_product(length, BERT_GROWTH)
                                      : character_map_bound(&normalizer->map, length);
}

static size_t form_bound(const Normalizer *normalizer, size_t length)
{
    size_t growth = normalizer->compatibility ? COMPATIBILITY_GROWTH : CANONICAL_GROWTH;
    return size_product(mapped_bound(normalizer, length), normalizer->has_form ? growth : 1);
}

size_t normalizer_bound(const Normalizer *normalizer, size_t length)
{
    size_t growth = has_bert_steps(normalizer) ? BERT_GROWTH : 1;
    return spacing_bound(normalizer->spacing, size_product(form_bound(normalizer, length), growth));
}

bool normalizer_scratch_create(NormalizerScratch *scratch, const Normalizer *normalizer,
                               size_t max_text_bytes, Buffers *buffers, Error *error)
{
    size_t capacity = normalizer->has_form ? form_bound(normalizer, max_text_bytes) : 0;
    *scratch = (NormalizerScratch){
        .decomposed = buffers_add(buffers, capacity, sizeof(int32_t), error),
        .ordered = buffers_add(buffers, capacity, sizeof(int32_t), error),
        .capacity = capacity,
        .mapped = buffers_add(buffers, mapped_bound(normalizer, max_text_bytes), 1, error),
        .bytes = buffers_add(buffers, capacity, 1, error),
        .finished = buffers_add(buffers, normalizer_bound(normalizer, max_text_bytes), 1, error),
    };
    return !failed(error);
}

/* Returns how many parts it wrote. */
static size_t decompose_character(const Normalizer *normalizer, int32_t character, int32_t *parts,
                                  size_t room)
{
    if (is_too_recent_to_normalize(character)) {
        parts[0] = character;
        return 1;
    }

    utf8proc_option_t options = UTF8PROC_DECOMPOSE;
    if (normalizer->compatibility)
        options |= UTF8PROC_COMPAT;
    return (size_t)utf8proc_decompose_char(character, parts, (utf8proc_ssize_t)room, options, NULL);
}

static size_t decompose(const Normalizer *normalizer, const NormalizerScratch *scratch, Text text)
{
    size_t count = 0;
    for (size_t offset = 0; offset < text.length;)
        count += decompose_character(normalizer, text_next(text, &offset),
                                     scratch->decomposed + count, scratch->capacity - count);
    return count;
}

static int combining_class(int32_t character)
{
    int rank = utf8proc_get_property(character)->combining_class;
    return rank != 0 && is_too_recent_to_normalize(character) ? 0 : rank;
}

/* A stable sort with one pass for each class present. utf8proc's own is quadratic. */
static void order_marks(const int32_t *marks, size_t count, int32_t *ordered)
{
    for (int current = 0; current != INT_MAX;) {
        int next = INT_MAX;
        for (size_t i = 0; i < count; i++) {
            int rank = combining_class(marks[i]);
            if (rank == current)
                *ordered++ = marks[i];
            else if (rank > current && rank < next)
                next = rank;
        }
        current = next;
    }
}

static void order_characters(const int32_t *characters, size_t count, int32_t *ordered)
{
    for (size_t start = 0, end = 0; start < count; start = end) {
        do
            end++;
        while (end < count && combining_class(characters[end]) != 0);
        order_marks(characters + start, end - start, ordered + start);
    }
}

/* utf8proc 2.8 swallows a U+11A7 that follows an open Hangul syllable. */
static bool must_stay_apart(int32_t before, int32_t after)
{
    return after == HANGUL_O_YAE || is_too_recent_to_normalize(before) ||
           is_too_recent_to_normalize(after);
}

static size_t compose(int32_t *characters, size_t count)
{
    size_t kept = 0;
    for (size_t start = 0, end = 0; start < count; start = end) {
        do
            end++;
        while (end < count && !must_stay_apart(characters[end - 1], characters[end]));

        memmove(characters + kept, characters + start, (end - start) * sizeof *characters);
        kept += (size_t)utf8proc_normalize_utf32(characters + kept, (utf8proc_ssize_t)(end - start),
                                                 UTF8PROC_COMPOSE | UTF8PROC_STABLE);
    }
    return kept;
}

static bool is_ascii(Text text)
{
    for (size_t i = 0; i < text.length; i++)
        if ((uint8_t)text.bytes[i] > INT8_MAX)
            return false;
    return true;
}

static Text to_form(const Normalizer *normalizer, const NormalizerScratch *scratch, Text text)
{
    if (!normalizer->has_form || is_ascii(text))
        return text;

    size_t count = decompose(normalizer, scratch, text);
    order_characters(scratch->decomposed, count, scratch->ordered);
    if (normalizer->compose)
        count = compose(scratch->ordered, count);

    uint8_t *bytes = (uint8_t *)scratch->bytes;
    size_t length = 0;
    for (size_t i = 0; i < count; i++)
        length += (size_t)utf8proc_encode_char(scratch->ordered[i], bytes + length);
    return (Text){scratch->bytes, length};
}

Text normalize(const Normalizer *normalizer, const NormalizerScratch *scratch, Text text)
{
    if (has_bert_steps(normalizer)) {
        Text clean = bert_clean(normalizer->bert, text, scratch->mapped);
        return bert_fold(normalizer->bert, to_form(normalizer, scratch, clean), scratch->finished);
    }

    /* SentencePiece has put its mark first before it finds that the map leaves nothing. */
    Spacing spacing = normalizer->spacing;
    Text mapped = character_map_apply(&normalizer->map, text, scratch->mapped);
    if (mapped.length == 0 && text.length > 0 && !normalizer->map.by_graphemes)
        return text_of(spacing.prepends && !spacing.squeezes ? MARK : "");
    return respace(spacing, to_form(normalizer, scratch, mapped), scratch->finished);
}

static size_t next_part_count(const Normalizer *normalizer, Text text, size_t *offset)
{
    int32_t parts[MOST_PARTS];
    return decompose_character(normalizer, text_next(text, offset), parts, MOST_PARTS);
}

/* Both texts decompose to the same parts, so counting those keeps them in step. */
void normalize_flags(const Normalizer *normalizer, Text text, const uint8_t *flags, Text normal,
                     uint8_t *normal_flags)
{
    /* Steps that drop characters put them out of step, so one flag then stands for all. */
    if (normalizer->spacing.squeezes || normalizer->map.units || has_bert_steps(normalizer)) {
        bool is_flagged = false;
        for (size_t i = 0; i < text.length; i++)
            is_flagged |= flags[i] != 0;
        memset(normal_flags, is_flagged, normal.length);
        return;
    }

    size_t prefix = normalizer->spacing.prepends ? MARK_BYTES : 0;
    memset(normal_flags, flags[0], prefix);

    size_t offset = 0;
    size_t parts = 0;
    size_t normal_parts = 0;
    uint8_t latest = 0;

    for (size_t start = prefix, end = prefix; start < normal.length; start = end) {
        uint8_t flag = parts > normal_parts ? latest : 0;
        normal_parts += next_part_count(normalizer, normal, &end);

        while (parts < normal_parts && offset < text.length) {
            size_t byte = offset;
            parts += next_part_count(normalizer, text, &offset);
            for (latest = 0; byte < offset; byte++)
                latest |= flags[byte];
            flag |= latest;
        }
        memset(normal_flags + start, flag, end - start);
    }
}
