#include "text/pieces.h"

#include <math.h>
#include <stdlib.h>

#include "text/unigram.h"

typedef struct {
    int32_t left, right, joined;
    float score;
} Pair;

typedef struct {
    Pair *pairs;
    size_t count, capacity;
} Pairs;

static int compare_pieces(const void *first, const void *second)
{
    const Piece *a = first;
    const Piece *b = second;
    if (a->score != b->score)
        return a->score > b->score ? -1 : 1;
    return (a->id > b->id) - (a->id < b->id);
}

/* Moves `cut` to the next place where the piece falls into two symbols. Start it at 0. */
static bool next_halves(const TokenModel *bpe, Text piece, size_t *cut, int32_t *left,
                        int32_t *right)
{
    for (text_next(piece, cut); *cut < piece.length; text_next(piece, cut))
        if (bpe_find_symbol(bpe, text_slice(piece, 0, *cut), left) &&
            bpe_find_symbol(bpe, text_slice(piece, *cut, piece.length), right))
            return true;
    return false;
}

static const char *fault_of(const TokenModel *bpe, const Piece *piece)
{
    if (piece->text.length == 0)
        return "is empty";
    if (text_valid_length(piece->text) < piece->text.length)
        return "is not valid UTF-8";
    if (isnan(piece->score))
        return "has a score that is not a number";

    /* SentencePiece would build such a piece, and then take it apart again. */
    int32_t left, right;
    if (bpe->kind == MODEL_BPE && piece->type == TOKEN_UNUSED &&
        next_halves(bpe, piece->text, &(size_t){0}, &left, &right))
        return "is marked unused, and sinew does not read a restricted vocabulary";
    return NULL;
}

static void list_pairs(Pairs *list, const TokenModel *bpe, const Piece *piece, Error *error)
{
    Pair pair = {.joined = piece->id, .score = piece->score};
    for (size_t cut = 0; next_halves(bpe, piece->text, &cut, &pair.left, &pair.right);) {
        Pair *pairs = grow(list->pairs, &list->capacity, list->count + 1, sizeof pair, error);
        if (!pairs)
            return;

        list->pairs = pairs;
        list->pairs[list->count++] = pair;
    }
}

static bool add_merges(TokenModel *bpe, Pairs list, Region *region, Error *error)
{
    if (!bpe_start(&(BpeBuilder){.bpe = bpe}, list.count, region, error))
        return false;

    for (size_t i = 0; i < list.count; i++) {
        merges_add(&bpe->merges, list.pairs[i].left, list.pairs[i].right, list.pairs[i].joined);
        if (i > 0 && list.pairs[i].score == list.pairs[i - 1].score)
            merges_tie_last(&bpe->merges);
    }
    return true;
}

/* Also finds the unknown piece, and whether there are pieces for bytes. */
static bool check_pieces(TokenModel *model, const Piece *pieces, size_t count, const char *file,
                         Error *error)
{
    model->unknown_id = NO_ID;
    for (const Piece *piece = pieces; piece < pieces + count; piece++) {
        if (!check_sought_length(piece->text.length, file, error))
            return false;

        const char *fault = fault_of(model, piece);
        if (fault)
            return fail(error, SINEW_BAD_FILE, "%s: token %d %s", file, (int)piece->id, fault);

        if (piece->type == TOKEN_UNKNOWN)
            model->unknown_id = piece->id;
        model->byte_fallback |= piece->type == TOKEN_BYTE;
    }
    return true;
}

bool bpe_from_pieces(TokenModel *bpe, Piece *pieces, size_t count, const char *file, Region *region,
                     Error *error)
{
    if (!check_pieces(bpe, pieces, count, file, error))
        return false;

    int32_t unknown_id = bpe->unknown_id;
    bpe->has_characters = bpe->merges_unknown = bpe->fuse_unknown = true;

    Pairs list = {0};
    qsort(pieces, count, sizeof *pieces, compare_pieces);
    for (size_t i = 0; i < count && list.count <= MAX_MERGES && !failed(error); i++)
        if (pieces[i].type == TOKEN_NORMAL)
            list_pairs(&list, bpe, &pieces[i], error);

    bool is_built = !failed(error) && add_merges(bpe, list, region, error);
    bpe->unknown_id = unknown_id;
    free(list.pairs);
    return is_built;
}

bool unigram_from_pieces(TokenModel *model, const Piece *pieces, size_t count, bool as_tokenizers,
                         const char *file, Region *region, Error *error)
{
    model->kind = MODEL_UNIGRAM;
    model->scores = region_allocate(region, count, sizeof(double), error);
    if (!model->scores || !check_pieces(model, pieces, count, file, error))
        return false;
    if (model->unknown_id == NO_ID)
        return fail(error, SINEW_BAD_FILE, "%s has no piece for what is unknown", file);

    double lowest = INFINITY;
    for (const Piece *piece = pieces; piece < pieces + count; piece++) {
        bool is_given = as_tokenizers || piece->type == TOKEN_NORMAL;
        model->scores[piece->id] = is_given ? piece->score : -INFINITY;
        lowest = is_given ? fmin(lowest, piece->score) : lowest;
    }

    model->sums_floats = !as_tokenizers;
    unigram_finish(model, lowest);
    return true;
}
