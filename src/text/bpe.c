#include "text/bpe.h"

#include <stdio.h>

#include "base/sizes.h"

static bool find_token(const BpeBuilder *builder, Text spelling, int32_t *id)
{
    return vocabulary_find(&builder->bpe->vocabulary, spelling, id) ||
           (builder->others && vocabulary_find(builder->others, spelling, id));
}

static int32_t find_byte(const BpeBuilder *builder, uint8_t byte)
{
    const Bpe *bpe = builder->bpe;
    char room[BYTE_TOKEN_LENGTH + 1];
    snprintf(room, sizeof room, "<0x%02X>", (unsigned)byte);
    Text spelling =
        bpe->has_characters ? text_of(room) : alphabet_spell((Text){(char *)&byte, 1}, room);

    int32_t id;
    bool has_bytes = bpe->byte_fallback || !bpe->has_characters;
    return has_bytes && find_token(builder, spelling, &id) ? id : NO_ID;
}

bool bpe_start(BpeBuilder *builder, size_t merge_count, Region *region, Error *error)
{
    Bpe *bpe = builder->bpe;
    bpe->unknown_id = NO_ID;
    for (size_t value = 0; value < BYTE_VALUES; value++)
        bpe->byte_ids[value] = find_byte(builder, (uint8_t)value);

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
    Text header = text_of("#version");
    if (texts_equal(text_slice(line, 0, smaller(line.length, header.length)), header))
        return NULL;

    const char *space = memchr(line.bytes, ' ', line.length);
    if (!space || space != memrchr(line.bytes, ' ', line.length))
        return "it must be two tokens";

    size_t cut = (size_t)(space - line.bytes);
    return bpe_add_pair(builder, text_slice(line, 0, cut), text_slice(line, cut + 1, line.length));
}

bool bpe_scratch_create(BpeScratch *scratch, const Bpe *bpe, size_t max_word_bytes,
                        Buffers *buffers, Error *error)
{
    scratch->spelling = buffers_add(buffers, bpe->vocabulary.longest, MAX_BYTE_SPELLING, error);
    return scratch->spelling &&
           merge_scratch_create(&scratch->merging, max_word_bytes, buffers, error);
}

size_t bpe_encode(const Bpe *bpe, const BpeScratch *scratch, Text word, int32_t *ids)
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
