#include "text/bpe.h"

#include "base/sizes.h"

static bool find_token(const BpeBuilder *builder, Text spelling, int32_t *id)
{
    return vocabulary_find(&builder->bpe->vocabulary, spelling, id) ||
           (builder->others && vocabulary_find(builder->others, spelling, id));
}

bool bpe_start(BpeBuilder *builder, size_t merge_count, Region *region, Error *error)
{
    TokenModel *bpe = builder->bpe;
    bpe->unknown_id = NO_ID;
    token_model_find_bytes(bpe, builder->others);

    size_t longest =
        larger(bpe->vocabulary.longest, builder->others ? builder->others->longest : 0);
    builder->joined = region_allocate(region, longest, 2, error);
    return builder->joined && merges_create(&bpe->merges, merge_count, region, error);
}

const char *bpe_add_pair(const BpeBuilder *builder, Text left, Text right)
{
    int32_t left_id, right_id, joined_id;
    if (!find_token(builder, left, &left_id) || !find_token(builder, right, &right_id))
        return "the vocabulary lacks one of these tokens";

    memcpy(builder->joined, left.bytes, left.length);
    memcpy(builder->joined + left.length, right.bytes, right.length);
    if (!find_token(builder, (Text){builder->joined, left.length + right.length}, &joined_id))
        return "the vocabulary lacks the joined token";

    merges_add(&builder->bpe->merges, left_id, right_id, joined_id);
    return NULL;
}

const char *bpe_add_line(const BpeBuilder *builder, Text line)
{
    if (text_starts_with(line, text_of("#version")))
        return NULL;

    const char *space = memchr(line.bytes, ' ', line.length);
    if (!space || space != memrchr(line.bytes, ' ', line.length))
        return "it must be two tokens";

    size_t cut = (size_t)(space - line.bytes);
    return bpe_add_pair(builder, text_slice(line, 0, cut), text_slice(line, cut + 1, line.length));
}

size_t bpe_encode(const TokenModel *bpe, const TokenModelScratch *scratch, Text word, int32_t *ids)
{
    if (bpe->has_characters)
        return bpe_encode_characters(bpe, scratch, word, ids);
    if (bpe->ignore_merges && word.length <= bpe->vocabulary.longest &&
        vocabulary_find(&bpe->vocabulary, alphabet_spell(word, scratch->spelling), ids))
        return 1;

    size_t count = 0;
    bool after_unknown = false;
    for (size_t i = 0; i < word.length; i++) {
        int32_t id = bpe->byte_ids[(uint8_t)word.bytes[i]];
        if (id != NO_ID)
            ids[count++] = id;
        else if (bpe->unknown_id != NO_ID && !(after_unknown && bpe->fuse_unknown))
            ids[count++] = bpe->unknown_id;
        after_unknown = id == NO_ID;
    }
    return merges_apply(&bpe->merges, &scratch->merging, ids, count);
}
