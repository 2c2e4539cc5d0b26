/* What a tokenizer may hold and do. docs/limits.md gives the same figures. */
#ifndef SINEW_TEXT_BOUNDS_H
#define SINEW_TEXT_BOUNDS_H

enum {
    MAX_ID = 1 << 22, /* some tables have a row for each id */
    MAX_MERGES = 1 << 23,
    MAX_VOCABULARY_BYTES = 128 << 20, /* of all spellings, and of a file that is not JSON or GGUF */

    /* Of a token that is sought at each place of a text or of another token. Only a list of merges
     * finds its tokens in another way, so they may be longer. */
    MAX_SOUGHT_BYTES = 1024,

    MAX_TEXT_BYTES = 128 << 20
};

#endif
