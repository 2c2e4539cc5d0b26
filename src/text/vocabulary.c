#include "text/vocabulary.h"

#include "base/sizes.h"

#define FNV_PRIME UINT64_C(1099511628211)

bool vocabulary_create(Vocabulary *vocabulary, size_t count, size_t bytes, Region *region,
                       Error *error)
{
    if (count > MAX_ID || bytes > MAX_VOCABULARY_BYTES)
        return fail(error, SINEW_UNSUPPORTED,
                    "the tokenizer has %zu tokens in %zu bytes, but the limits are %d and %d",
                    count, bytes, MAX_ID, MAX_VOCABULARY_BYTES);

    *vocabulary = (Vocabulary){
        .entries = region_allocate(region, count + 1, sizeof(VocabularyEntry), error),
        .spellings = region_allocate(region, bytes + count, 1, error),
    };
    return vocabulary->entries && vocabulary->spellings &&
           slots_create(&vocabulary->slots, count, region, error);
}

Text vocabulary_spelling(const Vocabulary *vocabulary, size_t entry)
{
    uint32_t start = vocabulary->entries[entry].start;
    return (Text){vocabulary->spellings + start, vocabulary->entries[entry + 1].start - start - 1};
}

/* The slot that holds the spelling, or else the free one where it belongs. */
static uint32_t *slot_for(const Vocabulary *vocabulary, Text spelling, Lookup *lookup)
{
    uint64_t hash = lookup->length > 0 ? lookup->hash : slots_salt(&vocabulary->slots);
    for (size_t i = lookup->length; i < spelling.length; i++)
        hash = (hash ^ (uint8_t)spelling.bytes[i]) * FNV_PRIME;
    *lookup = (Lookup){spelling.length, hash};

    uint32_t *slot = slots_first(&vocabulary->slots, hash);
    while (*slot && !texts_equal(vocabulary_spelling(vocabulary, *slot - 1), spelling))
        slot = slots_next(&vocabulary->slots, slot);
    return slot;
}

bool vocabulary_add(Vocabulary *vocabulary, Text spelling, int32_t id)
{
    VocabularyEntry *entry = &vocabulary->entries[vocabulary->count++];
    memcpy(vocabulary->spellings + entry->start, spelling.bytes, spelling.length);
    entry->id = id;
    entry[1].start = entry->start + (uint32_t)spelling.length + 1;
    vocabulary->longest = larger(vocabulary->longest, spelling.length);

    uint32_t *slot = slot_for(vocabulary, spelling, &(Lookup){0});
    if (*slot)
        return false;

    *slot = (uint32_t)vocabulary->count;
    return true;
}

bool vocabulary_find_longer(const Vocabulary *vocabulary, Text spelling, Lookup *lookup,
                            int32_t *id)
{
    uint32_t number = *slot_for(vocabulary, spelling, lookup);
    if (number)
        *id = vocabulary->entries[number - 1].id;
    return number != 0;
}

bool vocabulary_find(const Vocabulary *vocabulary, Text spelling, int32_t *id)
{
    return vocabulary_find_longer(vocabulary, spelling, &(Lookup){0}, id);
}
