#include "text/catalogue.h"

#include "base/sizes.h"
#include "text/decoding.h"

static size_t id_limit(const Vocabulary *vocabulary)
{
    size_t limit = 0;
    for (size_t i = 0; i < vocabulary->count; i++)
        limit = larger(limit, (size_t)vocabulary->entries[i].id + 1);
    return limit;
}

static void enter_tokens(Catalogue *catalogue, const TokenModel *model,
                         const Vocabulary *vocabulary)
{
    for (size_t i = 0; i < vocabulary->count; i++) {
        Text spelling = vocabulary_spelling(vocabulary, i);
        Text bytes = decode_spelling(model, spelling, catalogue->bytes + catalogue->bytes_used);
        catalogue->rows[vocabulary->entries[i].id] = (CatalogueRow){
            .spelling = spelling.bytes,
            .start = (uint32_t)catalogue->bytes_used,
            .length = bytes.length & INT32_MAX,
        };
        catalogue->bytes_used += bytes.length;
        catalogue->longest = larger(catalogue->longest, bytes.length);
    }
}

static void mark_special(Catalogue *catalogue, const AddedSet *set)
{
    for (size_t i = 0; i < set->count; i++)
        catalogue->rows[set->tokens[i].id].is_special = set->tokens[i].is_special;
}

bool catalogue_create(Catalogue *catalogue, const TokenModel *model, const AddedTokens *added,
                      Region *region, Error *error)
{
    const Vocabulary *own = &model->vocabulary;
    const Vocabulary *others = &added->spellings;
    size_t count = larger(id_limit(own), id_limit(others));
    size_t bytes = own->entries[own->count].start + others->entries[others->count].start;
    *catalogue = (Catalogue){
        .rows = region_allocate(region, count, sizeof(CatalogueRow), error),
        .count = count,
        .bytes = region_allocate(region, bytes, 1, error),
    };
    if (!catalogue->rows || !catalogue->bytes)
        return false;

    enter_tokens(catalogue, model, own);
    enter_tokens(catalogue, model, others);
    mark_special(catalogue, &added->raw);
    mark_special(catalogue, &added->normalized);
    return true;
}

CatalogueRow catalogue_row(const Catalogue *catalogue, int32_t id)
{
    return id >= 0 && (size_t)id < catalogue->count ? catalogue->rows[id] : (CatalogueRow){0};
}
