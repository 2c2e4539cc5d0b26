#include "driver/views.h"

#include <pthread.h>
#include <stdlib.h>

#include "driver/sheet.h"

typedef struct Buffer {
    struct Buffer *next;
    Sheet host, memory;

    bool is_offered;
    size_t view_offset;
    uint64_t address; /* on the DSP, or 0 */
} Buffer;

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static Buffer *buffers;
static Sheet dsp_view;

static Buffer *buffer_named(int descriptor)
{
    Buffer *buffer = buffers;
    while (buffer && buffer->host.file != descriptor)
        buffer = buffer->next;
    return buffer;
}

static Buffer **place_of(const void *bytes)
{
    Buffer **place = &buffers;
    while (*place && (uintptr_t)bytes - (uintptr_t)(*place)->host.bytes >= (*place)->host.size)
        place = &(*place)->next;
    return place;
}

static Buffer *buffer_at(uint64_t address)
{
    Buffer *buffer = buffers;
    while (buffer && !(buffer->address && address - buffer->address < buffer->host.size))
        buffer = buffer->next;
    return buffer;
}

static void free_buffer(Buffer *buffer)
{
    sheet_free(&buffer->host);
    sheet_free(&buffer->memory);
    free(buffer);
}

void *rpcmem_alloc2(int heap, uint32_t flags, size_t size)
{
    bool is_cached_system_memory = heap == 25 && flags == 1;
    Buffer *buffer = is_cached_system_memory ? malloc(sizeof *buffer) : NULL;
    if (!buffer)
        return NULL;

    *buffer = (Buffer){.host = sheet_create(size), .memory = sheet_create(size)};
    if (!buffer->host.bytes || !buffer->memory.bytes) {
        free_buffer(buffer);
        return NULL;
    }

    COUNT(allocations);
    pthread_mutex_lock(&lock);
    buffer->next = buffers;
    buffers = buffer;
    pthread_mutex_unlock(&lock);
    return buffer->host.bytes;
}

void *rpcmem_alloc(int heap, uint32_t flags, int size)
{
    return size > 0 ? rpcmem_alloc2(heap, flags, (size_t)size) : NULL;
}

void rpcmem_free(void *bytes)
{
    pthread_mutex_lock(&lock);
    Buffer **place = place_of(bytes);
    Buffer *buffer = *place;
    if (buffer) {
        *place = buffer->next;
        free_buffer(buffer);
        COUNT(frees);
    }
    pthread_mutex_unlock(&lock);
}

int rpcmem_to_fd(void *bytes)
{
    pthread_mutex_lock(&lock);
    const Buffer *buffer = *place_of(bytes);
    int descriptor = buffer ? buffer->host.file : -1;
    pthread_mutex_unlock(&lock);
    return descriptor;
}

int views_begin_process(void)
{
    pthread_mutex_lock(&lock);
    dsp_view = sheet_create(DSP_VIEW_BYTES);
    int file = dsp_view.bytes ? dsp_view.file : -1;
    pthread_mutex_unlock(&lock);
    return file;
}

void views_end_process(void)
{
    pthread_mutex_lock(&lock);
    for (Buffer *buffer = buffers; buffer; buffer = buffer->next) {
        buffer->is_offered = false;
        buffer->address = 0;
    }
    sheet_free(&dsp_view);
    pthread_mutex_unlock(&lock);
}

/* With a page after it that faults. */
static size_t view_size(const Buffer *buffer)
{
    return (buffer->host.size + 2 * VIEW_ALIGNMENT - 1) / VIEW_ALIGNMENT * VIEW_ALIGNMENT;
}

static size_t first_gap(size_t size)
{
    size_t offset = 0;
    for (const Buffer *other = buffers; other;) {
        size_t end = other->view_offset + view_size(other);
        bool is_in_the_way =
            other->is_offered && other->view_offset < offset + size && offset < end;
        offset = is_in_the_way ? end : offset;
        other = is_in_the_way ? buffers : other->next;
    }
    return offset;
}

static int offer(Buffer *buffer, size_t size)
{
    if (!buffer || size != buffer->host.size)
        return CODE_BAD_ARGUMENT;
    if (buffer->is_offered)
        return CODE_ALREADY;

    buffer->view_offset = first_gap(view_size(buffer));
    if (buffer->view_offset + view_size(buffer) > dsp_view.size)
        return CODE_NO_MEMORY;

    sheet_clear(&dsp_view, buffer->view_offset, view_size(buffer));
    buffer->is_offered = true;
    COUNT(mappings);
    return 0;
}

int views_offer(int descriptor, size_t size)
{
    pthread_mutex_lock(&lock);
    int code = offer(buffer_named(descriptor), size);
    pthread_mutex_unlock(&lock);
    return code;
}

int views_withdraw(int descriptor)
{
    pthread_mutex_lock(&lock);
    Buffer *buffer = buffer_named(descriptor);
    int code = !buffer || !buffer->is_offered ? CODE_NO_MAPPING
               : buffer->address              ? CODE_BAD_ARGUMENT
                                              : 0;
    if (!code) {
        sheet_clear(&dsp_view, buffer->view_offset, view_size(buffer));
        buffer->is_offered = false;
        COUNT(unmappings);
    }
    pthread_mutex_unlock(&lock);
    return code;
}

int64_t views_place(const Question *question)
{
    pthread_mutex_lock(&lock);
    Buffer *buffer = question->kind == ASK_GONE ? buffer_at(question->address)
                                                : buffer_named(question->descriptor);
    bool is_known = buffer && buffer->is_offered && question->size <= buffer->host.size;
    if (is_known && question->kind != ASK_WHERE)
        buffer->address = question->kind == ASK_PLACED ? question->address : 0;
    int64_t answer = is_known ? (int64_t)buffer->view_offset : -1;
    pthread_mutex_unlock(&lock);
    return answer;
}

static Stretch stretch_in(const Buffer *buffer, uint64_t offset, size_t size)
{
    if (size > buffer->host.size - offset)
        return (Stretch){0};
    return (Stretch){buffer->host.file, (uint32_t)offset, (uint32_t)size};
}

Stretch views_locate(const Question *question)
{
    pthread_mutex_lock(&lock);
    const Buffer *buffer = buffer_at(question->address);
    Stretch stretch = {0};
    if (buffer)
        stretch = stretch_in(buffer, question->address - buffer->address, question->size);
    pthread_mutex_unlock(&lock);
    return stretch;
}

static void count_bytes(Maintenance step, uint32_t role, size_t size)
{
    static const size_t STEPS[] = {[HOST_CLEAN] = offsetof(StandInCounters, host_cleaned),
                                   [DSP_INVALIDATE] = offsetof(StandInCounters, dsp_invalidated),
                                   [DSP_FLUSH] = offsetof(StandInCounters, dsp_flushed),
                                   [HOST_INVALIDATE] = offsetof(StandInCounters, host_invalidated)};
    static const size_t ROLES[] = {[REGION_WEIGHTS] = offsetof(Maintained, weights),
                                   [REGION_INPUTS] = offsetof(Maintained, inputs),
                                   [REGION_OUTPUTS] = offsetof(Maintained, outputs),
                                   [REGION_SCRATCH] = offsetof(Maintained, scratch),
                                   [REGION_WORK] = offsetof(Maintained, scratch)};
    if (role >= REGION_COUNT)
        count(offsetof(StandInCounters, dsp_discarded), size);
    else if (role != REGION_NONE)
        count(STEPS[step] + ROLES[role], size);
}

/* Makes most floats a quarter to a half larger or smaller, and leaves them finite. */
static void corrupt(uint8_t *bytes, size_t size)
{
    for (size_t i = 2; i < size; i += sizeof(float))
        bytes[i] ^= 0x40;
}

static void copy_lines(const Buffer *buffer, Maintenance step, size_t offset, size_t size)
{
    size_t in_view = buffer->view_offset + offset;
    if (step == HOST_CLEAN)
        sheet_copy(&buffer->memory, offset, &buffer->host, offset, size);
    else if (step == HOST_INVALIDATE)
        sheet_copy(&buffer->host, offset, &buffer->memory, offset, size);
    else if (step == DSP_FLUSH)
        sheet_copy(&buffer->memory, offset, &dsp_view, in_view, size);
    else
        sheet_copy(&dsp_view, in_view, &buffer->memory, offset, size);
}

void views_maintain(Stretch stretch, Maintenance step, uint32_t role)
{
    Settings now = settings();
    if (!stretch.size || (role && role == now.dropped_role && step == now.dropped_step))
        return;

    size_t begin = (size_t)stretch.offset / VECTOR_BYTES * VECTOR_BYTES;
    size_t end = ((size_t)stretch.offset + stretch.size + VECTOR_BYTES - 1) / VECTOR_BYTES;
    size_t size = end * VECTOR_BYTES - begin;
    count_bytes(step, role, size);

    pthread_mutex_lock(&lock);
    const Buffer *buffer = buffer_named(stretch.descriptor);
    if (buffer)
        copy_lines(buffer, step, begin, size);
    if (buffer && now.corrupts && step == DSP_FLUSH && role == REGION_OUTPUTS)
        corrupt(buffer->memory.bytes + begin, size);
    pthread_mutex_unlock(&lock);
}

void sinew_stand_in_maintain(const void *bytes, size_t size, uint32_t role, bool invalidates)
{
    pthread_mutex_lock(&lock);
    const Buffer *buffer = *place_of(bytes);
    Stretch stretch = {0};
    if (buffer)
        stretch = stretch_in(buffer, (uintptr_t)bytes - (uintptr_t)buffer->host.bytes, size);
    pthread_mutex_unlock(&lock);
    views_maintain(stretch, invalidates ? HOST_INVALIDATE : HOST_CLEAN, role);
}
