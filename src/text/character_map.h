/* SentencePiece's precompiled_charsmap: a trie of texts, and what replaces each. */
#ifndef SINEW_TEXT_CHARACTER_MAP_H
#define SINEW_TEXT_CHARACTER_MAP_H

#include "base/memory.h"
#include "format/json.h"
#include "text/text.h"

/* A zeroed one changes nothing. */
typedef struct {
    const uint32_t *units; /* a double array */
    size_t unit_count;
    Text replacements; /* a NUL ends each */
    size_t longest;    /* of those */

    /* SentencePiece replaces the longest match at each place. `tokenizers` goes by graphemes. */
    bool by_graphemes;
} CharacterMap;

/* It copies the bytes, of which there may be none. `file` is for messages. */
bool character_map_create(CharacterMap *map, Text bytes, const char *file, Region *region,
                          Error *error);

/* From a string in base64. */
bool character_map_load(CharacterMap *map, Json json, Region *region);

/* The most bytes that a text of `length` bytes can turn into. */
size_t character_map_bound(const CharacterMap *map, size_t length);

/* The result is the text itself, or lives in `copy`. */
Text character_map_apply(const CharacterMap *map, Text text, char *copy);

#endif
