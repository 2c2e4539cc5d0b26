#include "text/character_map.h"

#include <nettle/base64.h>
#include <stdlib.h>
#include <utf8proc.h>

#include "base/sizes.h"
#include "text/fields.h"
#include "text/recent.h"

enum {
    MAX_KEY_BYTES = 256,   /* a damaged trie may have loops */
    MAX_REPLACEMENT = 256, /* the working memory grows with it. NFKC's longest has 33 bytes */
    MAX_GRAPHEME_BYTES = 5 /* `tokenizers` takes a longer one a character at a time */
};

/* The fields of a unit. A leaf has its top bit set, so that its label matches no byte. */
#define LEAF_BIT UINT32_C(0x80000000)
#define LABEL_MASK (LEAF_BIT | 0xFF)
#define HAS_LEAF_BIT UINT32_C(0x100)
#define FAR_OFFSET_BIT UINT32_C(0x200)

static size_t offset_of(uint32_t unit)
{
    return (size_t)(unit >> 10) << (unit & FAR_OFFSET_BIT ? 8 : 0);
}

static bool has_sound_replacements(CharacterMap *map)
{
    Text all = map->replacements;
    if (all.length == 0 || all.bytes[all.length - 1] || text_valid_length(all) < all.length)
        return false;

    for (const char *one = all.bytes; one < all.bytes + all.length; one += strlen(one) + 1)
        map->longest = larger(map->longest, strlen(one));
    return map->longest <= MAX_REPLACEMENT;
}

bool character_map_create(CharacterMap *map, Text bytes, const char *file, Region *region,
                          Error *error)
{
    if (bytes.length == 0)
        return true;

    uint32_t *copy = region_allocate(region, bytes.length + sizeof *copy, 1, error);
    if (!copy)
        return false;

    memcpy(copy, bytes.bytes, bytes.length);
    size_t end = sizeof *copy + copy[0];
    if (end < bytes.length && copy[0] >= sizeof *copy) {
        map->units = copy + 1;
        map->unit_count = copy[0] / sizeof *copy;
        map->replacements = (Text){(const char *)copy + end, bytes.length - end};
    }
    return has_sound_replacements(map) ||
           fail(error, SINEW_BAD_FILE, "%s has a damaged precompiled_charsmap", file);
}

bool character_map_load(CharacterMap *map, Json json, Region *region)
{
    Text coded = field_text(json);
    size_t size = BASE64_DECODE_LENGTH(coded.length);
    uint8_t *bytes = allocate(size + 1, 1, json.error);
    struct base64_decode_ctx decoder;
    base64_decode_init(&decoder);

    if (bytes && base64_decode_update(&decoder, &size, bytes, coded.length, coded.bytes))
        character_map_create(map, (Text){(char *)bytes, size}, json.file, region, json.error);
    else
        error_set(json.error, SINEW_BAD_FILE, "%s: %s is not valid base64", json.file, json.key);

    free(bytes);
    map->by_graphemes = true;
    return !failed(json.error);
}

size_t character_map_bound(const CharacterMap *map, size_t length)
{
    return size_product(length, larger(map->longest, 1));
}

static bool is_boundary(Text text, size_t offset)
{
    return offset == text.length || ((uint8_t)text.bytes[offset] & 0xC0) != 0x80;
}

/* The length of a key that starts the text, or 0: the shortest by graphemes, else the longest. */
static size_t find_key(const CharacterMap *map, Text text, Text *replacement)
{
    size_t found = 0;
    size_t node = offset_of(map->units[0]);
    for (size_t i = 0; i < smaller(text.length, MAX_KEY_BYTES) && text.bytes[i]; i++) {
        uint8_t byte = (uint8_t)text.bytes[i];
        node ^= byte;
        if (node >= map->unit_count || (map->units[node] & LABEL_MASK) != byte)
            break;

        bool has_leaf = map->units[node] & HAS_LEAF_BIT;
        node ^= offset_of(map->units[node]);
        size_t start = has_leaf && node < map->unit_count ? map->units[node] & ~LEAF_BIT : SIZE_MAX;
        if (start >= map->replacements.length || !is_boundary(map->replacements, start) ||
            !is_boundary(text, i + 1))
            continue;

        *replacement = text_of(map->replacements.bytes + start);
        found = i + 1;
        if (map->by_graphemes)
            break;
    }
    return found;
}

static char *append(char *copy, Text text)
{
    memcpy(copy, text.bytes, text.length);
    return copy + text.length;
}

static size_t grapheme_end(Text text, size_t start)
{
    utf8proc_int32_t state = 0;
    size_t end = start;
    int32_t before = stand_in_for(text_next(text, &end));
    for (size_t next = end; end < text.length; end = next) {
        int32_t after = stand_in_for(text_next(text, &next));
        if (utf8proc_grapheme_break_stateful(before, after, &state))
            break;
        before = after;
    }
    return end;
}

/* A short grapheme is replaced whole, even where only its start is a key. */
static char *append_grapheme(const CharacterMap *map, Text grapheme, char *copy)
{
    Text replacement;
    if (grapheme.length <= MAX_GRAPHEME_BYTES && find_key(map, grapheme, &replacement) > 0)
        return append(copy, replacement);

    for (size_t start = 0, end = 0; start < grapheme.length; start = end) {
        text_next(grapheme, &end);
        replacement = text_slice(grapheme, start, end);
        find_key(map, replacement, &replacement);
        copy = append(copy, replacement);
    }
    return copy;
}

Text character_map_apply(const CharacterMap *map, Text text, char *copy)
{
    if (!map->units)
        return text;

    char *next = copy;
    for (size_t start = 0, end = 0; start < text.length; start = end) {
        if (map->by_graphemes) {
            end = grapheme_end(text, start);
            next = append_grapheme(map, text_slice(text, start, end), next);
            continue;
        }

        text_next(text, &end);
        Text replacement = text_slice(text, start, end);
        end =
            larger(end, start + find_key(map, text_slice(text, start, text.length), &replacement));
        next = append(next, replacement);
    }
    return (Text){copy, (size_t)(next - copy)};
}
