/* What each id stands for. */
#ifndef SINEW_TEXT_CATALOGUE_H
#define SINEW_TEXT_CATALOGUE_H

#include "text/added.h"
#include "text/model.h"

/* All zero for an id without a token. */
typedef struct {
    const char *spelling;
    uint32_t start; /* in the catalogue's bytes */
    unsigned length : 31;
    unsigned is_special : 1;
} CatalogueRow;

typedef struct {
    CatalogueRow *rows;
    size_t count;
    char *bytes;
    size_t bytes_used;
    size_t longest;
} Catalogue;

/* It borrows the spellings. Where an added token has the id of another, it wins. */
bool catalogue_create(Catalogue *catalogue, const TokenModel *model, const AddedTokens *added,
                      Region *region, Error *error);

/* Any id is allowed. */
CatalogueRow catalogue_row(const Catalogue *catalogue, int32_t id);

#endif
