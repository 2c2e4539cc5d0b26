/* The host's mappings, as one handle has them in the DSP's address space. */
#ifndef SINEW_SKEL_ATTACHMENTS_H
#define SINEW_SKEL_ATTACHMENTS_H

#include "wire/call.h"

typedef struct Attachment {
    struct Attachment *next;
    int32_t descriptor;
    uint32_t size;
    uint8_t *bytes;
} Attachment;

/* Both return a reply's status. */
uint32_t attach(Attachment **list, Stretch whole);
uint32_t detach(Attachment **list, Stretch dirty);

/* NULL unless the stretch is aligned, and lies between a mapping's header and its tail. */
uint8_t *attached_bytes(const Attachment *list, Stretch stretch);

/* Both cover whole cache lines. */
void cache_invalidate(const uint8_t *bytes, uint32_t size);
void cache_flush(const uint8_t *bytes, uint32_t size);

#endif
