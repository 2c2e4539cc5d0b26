/* BPE whose first symbols are characters, as SentencePiece's are. */
#include "text/bpe.h"

#include <utf8proc.h>

enum {
    /* A character that the vocabulary lacks has this plus its code point, until it is replaced. */
    FIRST_STRAY = 2 * MAX_ID,
    MAX_CHARACTER_BYTES = 4
};

bool bpe_find_symbol(const TokenModel *bpe, Text spelling, int32_t *symbol)
{
    if (vocabulary_find(&bpe->vocabulary, spelling, symbol))
        return true;

    size_t end = 0;
    *symbol = FIRST_STRAY + text_next(spelling, &end);
    return end == spelling.length;
}

/* Returns how many ids it wrote, which is 0 unless each byte has a token. */
static size_t spell_in_bytes(const TokenModel *bpe, int32_t character, int32_t *ids)
{
    uint8_t bytes[MAX_CHARACTER_BYTES];
    size_t count = (size_t)utf8proc_encode_char(character, bytes);
    for (size_t i = 0; i < count; i++)
        if (bpe->byte_ids[bytes[i]] == NO_ID)
            return 0;

    for (size_t i = 0; i < count; i++)
        ids[i] = bpe->byte_ids[bytes[i]];
    return count;
}

/* `ids` has room for one id a byte of the word. The symbols wait at its end, where the writing
 * cannot catch up with them, as none gives more ids than it has bytes. */
static size_t replace_strays(const TokenModel *bpe, int32_t *ids, size_t symbol_count, size_t room)
{
    const int32_t *symbols = memmove(ids + room - symbol_count, ids, symbol_count * sizeof *ids);
    size_t count = 0;

    /* As in `tokenizers`, an unknown token waits even past characters that become bytes. */
    bool unknown_waits = false;
    for (size_t i = 0; i < symbol_count; i++) {
        int32_t symbol = symbols[i];
        bool is_stray = symbol >= FIRST_STRAY;
        size_t bytes = is_stray ? spell_in_bytes(bpe, symbol - FIRST_STRAY, ids + count) : 0;
        count += bytes;
        if (bytes > 0)
            continue;

        if (unknown_waits && !(is_stray && bpe->fuse_unknown))
            ids[count++] = bpe->unknown_id;
        unknown_waits = is_stray && bpe->unknown_id != NO_ID;
        if (!is_stray)
            ids[count++] = symbol;
    }

    if (unknown_waits)
        ids[count++] = bpe->unknown_id;
    return count;
}

size_t bpe_encode_characters(const TokenModel *bpe, const TokenModelScratch *scratch, Text word,
                             int32_t *ids)
{
    if (bpe->ignore_merges && vocabulary_find(&bpe->vocabulary, word, ids))
        return 1;

    size_t count = 0;
    for (size_t start = 0, end = 0; start < word.length; start = end) {
        text_next(word, &end);
        bpe_find_symbol(bpe, text_slice(word, start, end), &ids[count++]);
    }

    if (!bpe->merges_unknown)
        count = replace_strays(bpe, ids, count, word.length);
    count = merges_apply(&bpe->merges, &scratch->merging, ids, count);
    return bpe->merges_unknown ? replace_strays(bpe, ids, count, word.length) : count;
}
