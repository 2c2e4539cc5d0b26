/* The added tokens of a tokenizer.json and a tokenizer_config.json. */
#ifndef SINEW_TEXT_ADDED_JSON_H
#define SINEW_TEXT_ADDED_JSON_H

#include "text/added.h"

/* `list` is added_tokens. As in `tokenizers`, its ids are not read: a token keeps its id in
 * `model`, or else takes the next one past the model's. `table` is added_tokens_decoder, or has no
 * value. It gives what the list lacks, with its ids. */
bool added_tokens_load(AddedTokens *added, Json list, Json table, const Vocabulary *model,
                       Region *region);

typedef struct {
    size_t count, bytes;
} AddedTotals;

/* The table alone: the room that it needs, and its tokens. */
AddedTotals added_table_totals(Json table);
bool added_table_load(AddedTokens *added, Json table, const Vocabulary *model);

#endif
