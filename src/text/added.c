#include "text/added.h"

#include <stdlib.h>

#include "base/sizes.h"

bool added_tokens_create(AddedTokens *added, size_t count, size_t bytes, Region *region,
                         Error *error)
{
    added->raw.tokens = region_allocate(region, count, sizeof(AddedToken), error);
    added->normalized.tokens = region_allocate(region, count, sizeof(AddedToken), error);
    return added->raw.tokens && added->normalized.tokens &&
           vocabulary_create(&added->spellings, count, bytes, region, error);
}

bool added_tokens_add(AddedTokens *added, AddedToken token)
{
    token.place = added->spellings.count;
    bool is_new = vocabulary_add(&added->spellings, token.text, token.id);
    token.text = vocabulary_spelling(&added->spellings, token.place);

    AddedSet *set = token.is_normalized ? &added->normalized : &added->raw;
    set->tokens[set->count++] = token;
    return is_new;
}

void added_tokens_copy(AddedTokens *added, const AddedTokens *source)
{
    for (size_t place = 0; place < source->spellings.count; place++)
        vocabulary_add(&added->spellings, vocabulary_spelling(&source->spellings, place),
                       source->spellings.entries[place].id);

    for (size_t i = 0; i < source->raw.count; i++)
        added->raw.tokens[added->raw.count++] = source->raw.tokens[i];
    for (size_t i = 0; i < source->normalized.count; i++)
        added->normalized.tokens[added->normalized.count++] = source->normalized.tokens[i];
}

static bool normalize_tokens(AddedTokens *added, const Normalizer *normalizer, Region *region,
                             Error *error)
{
    Buffers buffers = {0};
    NormalizerScratch scratch;
    normalizer_scratch_create(&scratch, normalizer, added->spellings.longest, &buffers, error);

    for (size_t i = 0; i < added->normalized.count && !failed(error); i++) {
        AddedToken *token = &added->normalized.tokens[i];
        if (token->is_in_normal_form)
            continue;

        Text text = normalize(normalizer, &scratch, token->text);
        token->is_in_normal_form = true;
        char *copy = region_allocate(region, text.length, 1, error);
        if (copy)
            token->text = (Text){memcpy(copy, text.bytes, text.length), text.length};
    }

    buffers_free(&buffers);
    return !failed(error);
}

/* Among tokens with one text, a special one wins, and then the earliest. */
static int compare_tokens(const void *first, const void *second)
{
    const AddedToken *a = first;
    const AddedToken *b = second;
    int order = memcmp(a->text.bytes, b->text.bytes, smaller(a->text.length, b->text.length));
    if (order != 0)
        return order;
    if (a->text.length != b->text.length)
        return a->text.length < b->text.length ? -1 : 1;
    if (a->is_special != b->is_special)
        return a->is_special ? -1 : 1;
    return (a->place > b->place) - (a->place < b->place);
}

bool added_tokens_finish(AddedTokens *added, const Normalizer *normalizer, Region *region,
                         Error *error)
{
    if (!normalize_tokens(added, normalizer, region, error))
        return false;

    qsort(added->raw.tokens, added->raw.count, sizeof(AddedToken), compare_tokens);
    qsort(added->normalized.tokens, added->normalized.count, sizeof(AddedToken), compare_tokens);
    return true;
}

/* Among tokens that agree before `depth`, the first whose byte there is at least `least`. */
static size_t lower_bound(const AddedSet *set, size_t first, size_t end, size_t depth, int least)
{
    while (first < end) {
        size_t middle = first + (end - first) / 2;
        Text text = set->tokens[middle].text;
        if (text.length <= depth || (uint8_t)text.bytes[depth] < least)
            first = middle + 1;
        else
            end = middle;
    }
    return first;
}

/* A special token counts only if it has at most `special_room` bytes. */
static const AddedToken *longest_prefix(const AddedSet *set, Text text, size_t special_room)
{
    const AddedToken *longest = NULL;
    size_t first = 0;
    size_t end = set->count;
    for (size_t depth = 0; depth < text.length && first < end; depth++) {
        uint8_t byte = (uint8_t)text.bytes[depth];
        first = lower_bound(set, first, end, depth, byte);
        end = lower_bound(set, first, end, depth, byte + 1);
        if (first < end && set->tokens[first].text.length == depth + 1 &&
            (depth < special_room || !set->tokens[first].is_special))
            longest = &set->tokens[first];
    }
    return longest;
}

/* The token at `searched`, if one may match there. Moves `searched` past what it has looked at. */
static const AddedToken *take_token(AddedScan *scan)
{
    Text rest = text_slice(scan->text, scan->searched, scan->text.length);
    const AddedToken *token = longest_prefix(scan->set, rest, SIZE_MAX);

    if (token && token->is_special && scan->is_typed) {
        /* `tokenizers` does not look inside a special token that it takes as text. */
        const uint8_t *flags = scan->is_typed + scan->searched;
        if (!memchr(flags, 0, token->text.length)) {
            scan->searched += token->text.length;
            return NULL;
        }

        size_t room = 0;
        while (room < token->text.length && !flags[room])
            room++;
        token = longest_prefix(scan->set, rest, room);
    }

    scan->searched += token ? token->text.length : 1;
    return token;
}

static bool touches_word(Text text, size_t start, size_t end)
{
    return (start > 0 && is_word_character(text_previous(text, &start))) ||
           (end < text.length && is_word_character(text_next(text, &end)));
}

static size_t skip_spaces_left(Text text, size_t start, size_t limit)
{
    size_t probe = start;
    while (start > limit && is_space_character(text_previous(text, &probe)))
        start = probe;
    return start;
}

static size_t skip_spaces_right(Text text, size_t end)
{
    size_t probe = end;
    while (end < text.length && is_space_character(text_next(text, &probe)))
        end = probe;
    return end;
}

bool added_scan_next(AddedScan *scan, Text *plain, int32_t *id)
{
    Text text = scan->text;
    while (scan->searched < text.length) {
        size_t start = scan->searched;
        const AddedToken *token = take_token(scan);
        size_t end = scan->searched;
        if (!token || (token->single_word && touches_word(text, start, end)))
            continue;

        if (token->strip_left)
            start = skip_spaces_left(text, start, scan->consumed);
        if (token->strip_right)
            end = scan->stripped = skip_spaces_right(text, larger(end, scan->stripped));

        /* A token made of spaces is found even among those that the last one stripped. */
        *plain = text_slice(text, smaller(scan->consumed, start), start);
        *id = token->id;
        scan->consumed = end;
        return true;
    }

    *plain = text_slice(text, scan->consumed, text.length);
    return false;
}
