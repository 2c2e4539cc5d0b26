/* The BPE "model" of a tokenizer.json. */
#include "text/bpe.h"
#include "text/fields.h"

static bool check_options(const TokenModel *bpe, Json model)
{
    Json dropout = json_field(model, "dropout");
    if (json_number(dropout, 0) != 0)
        return json_refuse(dropout, SINEW_UNSUPPORTED, "that makes ids random; set it to null");

    if (bpe->byte_fallback && !bpe->has_characters)
        return json_refuse(json_field(model, "byte_fallback"), SINEW_UNSUPPORTED,
                           "sinew does not support that with a ByteLevel pre-tokenizer");

    static const char no_affixes[] = "sinew supports only BPE that has none";
    Json prefix = json_field(model, "continuing_subword_prefix");
    if (json_text(prefix, "")[0])
        return json_refuse(prefix, SINEW_UNSUPPORTED, no_affixes);

    Json suffix = json_field(model, "end_of_word_suffix");
    if (json_text(suffix, "")[0])
        return json_refuse(suffix, SINEW_UNSUPPORTED, no_affixes);

    return !failed(model.error);
}

/* A merge is ["left", "right"], or "left right" in older files. */
static const char *add_merge(const BpeBuilder *builder, Json merge)
{
    if (json_object_is_type(merge.value, json_type_array) && json_length(merge) == 2) {
        Text left = field_text(json_item(merge, 0));
        return bpe_add_pair(builder, left, field_text(json_item(merge, 1)));
    }

    bool is_line = json_object_is_type(merge.value, json_type_string);
    return bpe_add_line(builder, text_of(is_line ? json_text(merge, "") : ""));
}

static bool load_merges(TokenModel *bpe, Json list, Region *region)
{
    size_t count = json_length(list);
    BpeBuilder builder = {.bpe = bpe};
    if (!bpe_start(&builder, count, region, list.error))
        return false;

    list.key = "one of the merges";
    for (size_t i = 0; i < count; i++) {
        const char *fault = add_merge(&builder, json_item(list, i));
        if (fault)
            return json_refuse(json_item(list, i), SINEW_BAD_FILE, fault);
    }
    return !failed(list.error);
}

static bool load_unknown(TokenModel *bpe, Json unknown)
{
    bool is_complete = true;
    for (size_t value = 0; value < BYTE_VALUES; value++)
        is_complete &= bpe->byte_ids[value] != NO_ID;

    if (is_complete || !unknown.value)
        return true;
    return vocabulary_find(&bpe->vocabulary, field_text(unknown), &bpe->unknown_id) ||
           json_refuse(unknown, SINEW_BAD_FILE, "the vocabulary lacks that token");
}

bool bpe_load(TokenModel *bpe, Json model, Region *region)
{
    bpe->byte_fallback = json_flag(json_field(model, "byte_fallback"), false);
    bpe->fuse_unknown = json_flag(json_field(model, "fuse_unk"), false);
    bpe->ignore_merges = json_flag(json_field(model, "ignore_merges"), false);

    return check_options(bpe, model) &&
           load_vocabulary_table(&bpe->vocabulary, json_required(model, "vocab"), region) &&
           load_merges(bpe, json_required(model, "merges"), region) &&
           load_unknown(bpe, json_field(model, "unk_token"));
}
