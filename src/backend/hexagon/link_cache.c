/* The host's half of cache maintenance. */
#include "backend/hexagon/link_state.h"

#include "base/sizes.h"

#ifdef __aarch64__
/* A program may not invalidate without cleaning. That is harmless, as the host never writes where
 * the DSP does. */
static void maintain_lines(const uint8_t *bytes, size_t size, bool invalidates)
{
    uint64_t cache_type;
    __asm__ volatile("mrs %0, ctr_el0" : "=r"(cache_type));
    size_t smallest_line = (size_t)4 << (cache_type >> 16 & 0xf);
    size_t step = smaller(smallest_line, VECTOR_BYTES);

    __asm__ volatile("dsb sy" ::: "memory");
    for (size_t offset = 0; offset < size; offset += step) {
        if (invalidates)
            __asm__ volatile("dc civac, %0" ::"r"(bytes + offset) : "memory");
        else
            __asm__ volatile("dc cvac, %0" ::"r"(bytes + offset) : "memory");
    }
    __asm__ volatile("dsb sy" ::: "memory");
}
#endif

static void maintain(const Link *link, const uint8_t *bytes, size_t size, RegionRole role,
                     bool invalidates)
{
    size_t whole_lines = round_up(size, VECTOR_BYTES);
#ifdef __aarch64__
    maintain_lines(bytes, whole_lines, invalidates);
#endif
    if (link->rpc.maintain)
        link->rpc.maintain(bytes, whole_lines, role, invalidates);
}

void host_clean(const Link *link, const uint8_t *bytes, size_t size, RegionRole role)
{
    maintain(link, bytes, size, role, false);
}

void host_invalidate(const Link *link, const uint8_t *bytes, size_t size, RegionRole role)
{
    maintain(link, bytes, size, role, true);
}
