#include "skel/attachments.h"

#include "skel/firmware.h"

static void maintain(const uint8_t *bytes, uint32_t size, int operation)
{
    uint32_t whole_lines = (size + VECTOR_BYTES - 1) / VECTOR_BYTES * VECTOR_BYTES;
    if (size)
        qurt_mem_cache_clean((uintptr_t)bytes, whole_lines, operation, DATA_CACHE);
}

void cache_invalidate(const uint8_t *bytes, uint32_t size)
{
    maintain(bytes, size, CACHE_INVALIDATE);
}

void cache_flush(const uint8_t *bytes, uint32_t size)
{
    maintain(bytes, size, CACHE_FLUSH);
}

static bool is_large(uint32_t size)
{
    return size > INT32_MAX;
}

static uint8_t *map(Stretch whole)
{
    void *bytes = NULL;
    if (!is_large(whole.size))
        bytes = HAP_mmap(NULL, (int)whole.size, MAP_READ_AND_WRITE, 0, whole.descriptor, 0);
    else if (HAP_mmap2 && HAP_munmap2)
        bytes = HAP_mmap2(NULL, whole.size, MAP_READ_AND_WRITE, 0, whole.descriptor, 0);
    return (uintptr_t)bytes == UINTPTR_MAX ? NULL : bytes;
}

uint32_t attach(Attachment **list, Stretch whole)
{
    if (whole.offset || whole.size < MAPPING_HEADER + MAPPING_TAIL || whole.size % VECTOR_BYTES)
        return DSP_BAD_CALL;

    Attachment *attachment = malloc(sizeof *attachment);
    uint8_t *bytes = attachment ? map(whole) : NULL;
    if (!bytes) {
        free(attachment);
        return REPLY_NO_RESOURCES;
    }

    *attachment = (Attachment){*list, whole.descriptor, whole.size, bytes};
    *list = attachment;
    return DSP_OK;
}

uint32_t detach(Attachment **list, Stretch dirty)
{
    while (*list && (*list)->descriptor != dirty.descriptor)
        list = &(*list)->next;
    Attachment *attachment = *list;
    if (!attachment)
        return DSP_BAD_CALL;

    /* A line that stayed dirty would later land in whatever the pages then hold. */
    const uint8_t *bytes = attached_bytes(attachment, dirty);
    if (bytes)
        cache_invalidate(bytes, dirty.size);

    if (is_large(attachment->size))
        HAP_munmap2(attachment->bytes, attachment->size);
    else
        HAP_munmap(attachment->bytes, (int)attachment->size);
    *list = attachment->next;
    free(attachment);
    return DSP_OK;
}

uint8_t *attached_bytes(const Attachment *list, Stretch stretch)
{
    while (list && list->descriptor != stretch.descriptor)
        list = list->next;

    bool is_sound = list && stretch.offset % VECTOR_BYTES == 0 &&
                    stretch.offset >= MAPPING_HEADER &&
                    (uint64_t)stretch.offset + stretch.size <= list->size - MAPPING_TAIL;
    return is_sound ? list->bytes + stretch.offset : NULL;
}
