#include "text/merges.h"

#include "text/bounds.h"

#define NOWHERE UINT32_MAX

enum {
    ABSORBED = -1 /* the id of a symbol that has joined its left neighbour */
};

typedef struct Merge {
    int32_t left, right, joined;
    uint32_t rank; /* its own place in the list, or that of the first that it ties with */
} Merge;

typedef struct Link {
    uint32_t previous, next;
} Link;

/* A pair that could merge when it was queued. Later merges may have made it stale. */
typedef struct Candidate {
    uint32_t rank;
    uint32_t position;
} Candidate;

typedef struct {
    const Merges *merges;
    int32_t *ids;
    Link *links;
    Candidate *heap;
    size_t heap_size;
} Word;

bool merges_create(Merges *merges, size_t count, Region *region, Error *error)
{
    if (count > MAX_MERGES)
        return fail(error, SINEW_UNSUPPORTED, "the tokenizer has more than the limit of %d merges",
                    MAX_MERGES);

    *merges = (Merges){.by_rank = region_allocate(region, count + 1, sizeof(Merge), error)};
    return merges->by_rank && slots_create(&merges->slots, count, region, error);
}

/* It holds the pair's place, from 1, or else 0. */
static uint32_t *slot_for(const Merges *merges, int32_t left, int32_t right)
{
    uint32_t *slot = slots_first(&merges->slots, (uint64_t)left << 32 | (uint32_t)right);
    while (*slot && (merges->by_rank[*slot].left != left || merges->by_rank[*slot].right != right))
        slot = slots_next(&merges->slots, slot);
    return slot;
}

void merges_add(Merges *merges, int32_t left, int32_t right, int32_t joined)
{
    merges->count++;
    merges->by_rank[merges->count] = (Merge){left, right, joined, .rank = merges->count};
    *slot_for(merges, left, right) = merges->count;
}

void merges_tie_last(Merges *merges)
{
    merges->by_rank[merges->count].rank = merges->by_rank[merges->count - 1].rank;
}

bool merge_scratch_create(MergeScratch *scratch, size_t max_symbols, Buffers *buffers, Error *error)
{
    /* The heap starts with one candidate a symbol, and each merge takes one and adds two. */
    scratch->heap = buffers_add(buffers, max_symbols, 2 * sizeof(Candidate), error);
    scratch->links = buffers_add(buffers, max_symbols, sizeof(Link), error);
    return scratch->heap && scratch->links;
}

static bool precedes(Candidate a, Candidate b)
{
    return ((uint64_t)a.rank << 32 | a.position) < ((uint64_t)b.rank << 32 | b.position);
}

static void heap_push(Word *word, Candidate candidate)
{
    size_t hole = word->heap_size++;
    while (hole > 0 && precedes(candidate, word->heap[(hole - 1) / 2])) {
        word->heap[hole] = word->heap[(hole - 1) / 2];
        hole = (hole - 1) / 2;
    }
    word->heap[hole] = candidate;
}

static Candidate heap_pop(Word *word)
{
    Candidate *heap = word->heap;
    Candidate first = heap[0];
    Candidate last = heap[--word->heap_size];

    size_t hole = 0;
    for (size_t child = 1; child < word->heap_size; child = 2 * hole + 1) {
        if (child + 1 < word->heap_size && precedes(heap[child + 1], heap[child]))
            child++;
        if (!precedes(heap[child], last))
            break;

        heap[hole] = heap[child];
        hole = child;
    }
    heap[hole] = last;
    return first;
}

/* That of the symbol at `position` with the one after it, or NULL. */
static const Merge *merge_at(const Word *word, uint32_t position)
{
    if (position == NOWHERE || word->ids[position] == ABSORBED)
        return NULL;

    uint32_t next = word->links[position].next;
    uint32_t place =
        next == NOWHERE ? 0 : *slot_for(word->merges, word->ids[position], word->ids[next]);
    return place ? &word->merges->by_rank[place] : NULL;
}

static void queue_pair(Word *word, uint32_t position)
{
    const Merge *merge = merge_at(word, position);
    if (merge)
        heap_push(word, (Candidate){merge->rank, position});
}

static void join_pair(Word *word, uint32_t position, int32_t joined)
{
    Link *link = &word->links[position];
    word->ids[position] = joined;
    word->ids[link->next] = ABSORBED;

    link->next = word->links[link->next].next;
    if (link->next != NOWHERE)
        word->links[link->next].previous = position;

    queue_pair(word, link->previous);
    queue_pair(word, position);
}

size_t merges_apply(const Merges *merges, const MergeScratch *scratch, int32_t *ids, size_t count)
{
    Word word = {.merges = merges, .ids = ids, .links = scratch->links, .heap = scratch->heap};
    for (uint32_t i = 0; i < count; i++) {
        word.links[i] = (Link){i > 0 ? i - 1 : NOWHERE, i + 1 < count ? i + 1 : NOWHERE};
        queue_pair(&word, i);
    }

    while (word.heap_size > 0) {
        Candidate candidate = heap_pop(&word);
        const Merge *merge = merge_at(&word, candidate.position);
        if (merge && (merge->rank == candidate.rank ||
                      merge->joined == merges->by_rank[candidate.rank].joined))
            join_pair(&word, candidate.position, merge->joined);
    }

    size_t kept = 0;
    for (size_t i = 0; i < count; i++)
        if (ids[i] != ABSORBED)
            ids[kept++] = ids[i];
    return kept;
}
