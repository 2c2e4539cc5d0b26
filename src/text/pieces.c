#include "text/pieces.h"

#include <math.h>
#include <stdlib.h>

enum {
    MAX_PIECE_BYTES = 8000 /* SentencePiece's own limit. The work on a piece is quadratic */
};

static int compare_pieces(const void *first, const void *second)
{
    const Piece *a = first;
    const Piece *b = second;
    if (a->score != b->score)
        return a->score > b->score ? -1 : 1;
    return (a->id > b->id) - (a->id < b->id);
}

/* Moves `cut` to the next place where the piece falls into two symbols. Start it at 0. */
static bool next_halves(const Bpe *bpe, Text piece, size_t *cut, int32_t *left, int32_t *right)
{
    for (text_next(piece, cut); *cut < piece.length; text_next(piece, cut))
        if (bpe_find_symbol(bpe, text_slice(piece, 0, *cut), left) &&
            bpe_find_symbol(bpe, text_slice(piece, *cut, piece.length), right))
            return true;
    return false;
}

static size_t count_merges(const Bpe *bpe, Text piece)
{
    size_t count = 0;
    int32_t left, right;
    for (size_t cut = 0; next_halves(bpe, piece, &cut, &left, &right);)
        count++;
    return count;
}

static const char *fault_of(const Bpe *bpe, const Piece *piece)
{
    if (piece->text.length == 0 || piece->text.length > MAX_PIECE_BYTES)
        return "is empty or far too long";
    if (text_valid_length(piece->text) < piece->text.length)
        return "is not valid UTF-8";
    if (isnan(piece->score))
        return "has a score that is not a number";

    /* SentencePiece would build such a piece, and then take it apart again. */
    if (piece->type == TOKEN_UNUSED && count_merges(bpe, piece->text) > 0)
        return "is marked unused, and sinew does not read a restricted vocabulary";
    return NULL;
}

static void add_merges(Bpe *bpe, const Piece *pieces, size_t count)
{
    float latest_score = NAN;
    for (const Piece *piece = pieces; piece < pieces + count; piece++) {
        int32_t left, right;
        size_t cut = 0;
        while (piece->type == TOKEN_NORMAL && next_halves(bpe, piece->text, &cut, &left, &right)) {
            merges_add(&bpe->merges, left, right, piece->id);
            if (piece->score == latest_score)
                merges_tie_last(&bpe->merges);
            latest_score = piece->score;
        }
    }
}

bool bpe_from_pieces(Bpe *bpe, Piece *pieces, size_t count, const char *file, Region *region,
                     Error *error)
{
    size_t merge_count = 0;
    int32_t unknown_id = NO_ID;
    for (const Piece *piece = pieces; piece < pieces + count; piece++) {
        const char *fault = fault_of(bpe, piece);
        if (fault)
            return fail(error, SINEW_BAD_FILE, "%s: token %d %s", file, (int)piece->id, fault);

        if (piece->type == TOKEN_NORMAL)
            merge_count += count_merges(bpe, piece->text);
        if (piece->type == TOKEN_UNKNOWN)
            unknown_id = piece->id;
        bpe->byte_fallback |= piece->type == TOKEN_BYTE;
    }

    bpe->has_characters = bpe->merges_unknown = bpe->fuse_unknown = true;
    if (!bpe_start(&(BpeBuilder){.bpe = bpe}, merge_count, region, error))
        return false;

    bpe->unknown_id = unknown_id;
    qsort(pieces, count, sizeof *pieces, compare_pieces);
    add_merges(bpe, pieces, count);
    return true;
}
