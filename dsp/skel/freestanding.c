/* What the compiler calls for copies and divisions, as no run-time library for Hexagon is packaged.
 * A native build leaves this file out. */
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* NOLINTBEGIN(bugprone-reserved-identifier): the compiler chose the names */
void *memcpy(void *restrict target, const void *restrict source, size_t size);
void *memset(void *target, int value, size_t size);
void __hexagon_memcpy_likely_aligned_min32bytes_mult8bytes(void *target, const void *source,
                                                           size_t size);
uint32_t __hexagon_udivsi3(uint32_t a, uint32_t b);
uint32_t __hexagon_umodsi3(uint32_t a, uint32_t b);
int32_t __hexagon_divsi3(int32_t a, int32_t b);
int32_t __hexagon_modsi3(int32_t a, int32_t b);
uint64_t __hexagon_udivdi3(uint64_t a, uint64_t b);
uint64_t __hexagon_umoddi3(uint64_t a, uint64_t b);
int64_t __hexagon_divdi3(int64_t a, int64_t b);
int64_t __hexagon_moddi3(int64_t a, int64_t b);

__attribute__((no_builtin)) void *memcpy(void *restrict target, const void *restrict source,
                                         size_t size)
{
    uint8_t *to = target;
    const uint8_t *from = source;
    uintptr_t low_bits = (uintptr_t)to | (uintptr_t)from;
    size_t done = 0;
    if (low_bits % sizeof(uint64_t) == 0)
        for (; size - done >= sizeof(uint64_t); done += sizeof(uint64_t))
            *(uint64_t *)(to + done) = *(const uint64_t *)(from + done);
    if (low_bits % sizeof(uint32_t) == 0)
        for (; size - done >= sizeof(uint32_t); done += sizeof(uint32_t))
            *(uint32_t *)(to + done) = *(const uint32_t *)(from + done);
    for (; done < size; done++)
        to[done] = from[done];
    return target;
}

__attribute__((no_builtin)) void *memset(void *target, int value, size_t size)
{
    uint8_t *to = target;
    uint64_t pattern = (uint8_t)value * UINT64_C(0x0101010101010101);
    size_t done = 0;
    for (; done < size && (uintptr_t)(to + done) % sizeof pattern; done++)
        to[done] = (uint8_t)value;
    for (; size - done >= sizeof pattern; done += sizeof pattern)
        *(uint64_t *)(to + done) = pattern;
    for (; done < size; done++)
        to[done] = (uint8_t)value;
    return target;
}

__attribute__((no_builtin)) void
__hexagon_memcpy_likely_aligned_min32bytes_mult8bytes(void *target, const void *source, size_t size)
{
    memcpy(target, source, size);
}

/* One step for each bit of the quotient. Division by zero gives zero. */
static uint64_t quotient(uint64_t a, uint64_t b)
{
    if (b == 0 || b > a)
        return 0;

    int shift = __builtin_clzll(b) - __builtin_clzll(a);
    uint64_t result = 0;
    for (uint64_t part = b << shift; shift >= 0; shift--, part >>= 1) {
        bool fits = part <= a;
        result = result << 1 | fits;
        a = fits ? a - part : a;
    }
    return result;
}

static uint64_t magnitude(int64_t value)
{
    return value < 0 ? -(uint64_t)value : (uint64_t)value;
}

static uint64_t signed_quotient(int64_t a, int64_t b)
{
    uint64_t result = quotient(magnitude(a), magnitude(b));
    return (a < 0) == (b < 0) ? result : -result;
}

uint32_t __hexagon_udivsi3(uint32_t a, uint32_t b)
{
    return (uint32_t)quotient(a, b);
}

uint32_t __hexagon_umodsi3(uint32_t a, uint32_t b)
{
    return a - (uint32_t)quotient(a, b) * b;
}

int32_t __hexagon_divsi3(int32_t a, int32_t b)
{
    return (int32_t)signed_quotient(a, b);
}

int32_t __hexagon_modsi3(int32_t a, int32_t b)
{
    return (int32_t)((uint32_t)a - (uint32_t)signed_quotient(a, b) * (uint32_t)b);
}

uint64_t __hexagon_udivdi3(uint64_t a, uint64_t b)
{
    return quotient(a, b);
}

uint64_t __hexagon_umoddi3(uint64_t a, uint64_t b)
{
    return a - quotient(a, b) * b;
}

int64_t __hexagon_divdi3(int64_t a, int64_t b)
{
    return (int64_t)signed_quotient(a, b);
}

int64_t __hexagon_moddi3(int64_t a, int64_t b)
{
    return (int64_t)((uint64_t)a - signed_quotient(a, b) * (uint64_t)b);
}
/* NOLINTEND(bugprone-reserved-identifier) */
