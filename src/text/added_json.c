#include "text/added_json.h"

#include <stdlib.h>

#include "text/fields.h"

typedef Json FieldReader(Json object, const char *key);

static Text content_of(Json entry)
{
    return field_text(json_required(entry, "content"));
}

static AddedToken read_token(Json entry, FieldReader *field)
{
    AddedToken token = {.text = content_of(entry)};
    token.is_special = json_flag(field(entry, "special"), false);
    token.single_word = json_flag(field(entry, "single_word"), false);
    token.strip_left = json_flag(field(entry, "lstrip"), false);
    token.strip_right = json_flag(field(entry, "rstrip"), false);
    token.is_normalized = json_flag(field(entry, "normalized"), !token.is_special);
    return token;
}

static bool load_list(AddedTokens *added, Json list, const Vocabulary *model)
{
    int32_t next_id = (int32_t)model->count;
    for (size_t i = 0; i < json_length(list); i++) {
        Json entry = json_item(list, i);
        if (content_of(entry).length == 0)
            continue;

        AddedToken token = read_token(entry, json_required);
        if (!vocabulary_find(model, token.text, &token.id))
            token.id = next_id++;
        if (!added_tokens_add(added, token))
            return json_refuse(json_field(entry, "content"), SINEW_BAD_FILE,
                               "added_tokens lists that token twice");
    }
    return !failed(list.error);
}

/* Sets the id's bit, and returns whether it was clear. */
static bool take_id(uint8_t *taken, size_t id)
{
    bool is_free = !(taken[id / 8] >> id % 8 & 1);
    taken[id / 8] |= (uint8_t)(1U << id % 8);
    return is_free;
}

static void take_ids(uint8_t *taken, const Vocabulary *vocabulary)
{
    for (size_t i = 0; i < vocabulary->count; i++)
        if (vocabulary->entries[i].id <= MAX_ID)
            take_id(taken, (size_t)vocabulary->entries[i].id);
}

/* The entry's key is its id. */
static int32_t claim_id(Json entry, uint8_t *taken)
{
    char *end;
    long id = strtol(entry.key, &end, 10);
    if (end == entry.key || *end || id < 0 || id > MAX_ID) {
        json_refuse(entry, SINEW_BAD_FILE, "a key of added_tokens_decoder must be a token id");
        return 0;
    }

    if (!take_id(taken, (size_t)id))
        json_refuse(entry, SINEW_BAD_FILE, "another token has that id");
    return (int32_t)id;
}

AddedTotals added_table_totals(Json table)
{
    AddedTotals totals = {0};
    for (JsonCursor cursor = json_fields(table); json_next(&cursor); totals.count++)
        totals.bytes += content_of(cursor.field).length;
    return totals;
}

bool added_table_load(AddedTokens *added, Json table, const Vocabulary *model)
{
    if (!table.value)
        return true;

    uint8_t *taken = allocate(MAX_ID / 8 + 1, 1, table.error);
    if (!taken)
        return false;

    take_ids(taken, model);
    take_ids(taken, &added->spellings);
    for (JsonCursor cursor = json_fields(table); json_next(&cursor);) {
        AddedToken token = read_token(cursor.field, json_field);
        if (token.text.length == 0 || vocabulary_find(&added->spellings, token.text, &token.id))
            continue;

        if (!vocabulary_find(model, token.text, &token.id))
            token.id = claim_id(cursor.field, taken);
        added_tokens_add(added, token);
    }

    free(taken);
    return !failed(table.error);
}

bool added_tokens_load(AddedTokens *added, Json list, Json table, const Vocabulary *model,
                       Region *region)
{
    AddedTotals totals = added_table_totals(table);
    list.key = "one of the added_tokens";
    for (size_t i = 0; i < json_length(list); i++, totals.count++)
        totals.bytes += content_of(json_item(list, i)).length;

    return !failed(list.error) &&
           added_tokens_create(added, totals.count, totals.bytes, region, list.error) &&
           load_list(added, list, model) && added_table_load(added, table, model);
}
