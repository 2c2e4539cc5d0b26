#include "template/heap.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/memory.h"
#include "base/sizes.h"

enum {
    MAX_CAUSE = 400,
    STEPS_PER_OBJECT = 4
};

/* Not inlined, as its buffer would swell the frames of recursive callers. */
__attribute__((noinline, format(printf, 3, 0))) static Value
stop(Render *render, sinew_status status, const char *format, va_list arguments)
{
    char cause[MAX_CAUSE];
    vsnprintf(cause, sizeof cause, format, arguments);
    error_set(render->error, status, "%s, line %u: %s%s", render->name, render->line, cause,
              status == SINEW_UNSUPPORTED ? " is not supported" : "");
    return of_kind(KIND_UNDEFINED);
}

Value render_raise(Render *render, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    Value nothing = stop(render, SINEW_BAD_INPUT, format, arguments);
    va_end(arguments);
    return nothing;
}

Value render_refuse(Render *render, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    Value nothing = stop(render, SINEW_UNSUPPORTED, format, arguments);
    va_end(arguments);
    return nothing;
}

static size_t object_size(size_t capacity, bool holds_text)
{
    return size_sum(sizeof(Object), size_product(capacity, holds_text ? 2 : sizeof(Value)));
}

static bool has_room(Render *render, size_t size)
{
    size_t used = render->heap_bytes + render->held_capacity * sizeof *render->held;
    if (size_sum(used, size) <= MAX_HEAP_BYTES)
        return true;

    render_raise(render, "the template needs over %d MB of memory", MAX_HEAP_BYTES >> 20);
    return false;
}

Object *heap_allocate(Render *render, size_t capacity, bool holds_text)
{
    size_t size = object_size(capacity, holds_text);
    if (!has_room(render, size))
        return NULL;

    bool has_time = spend(render, STEPS_PER_OBJECT + size / CACHE_LINE);
    Object *object = has_time ? allocate(size, 1, render->error) : NULL;
    if (!object)
        return NULL;

    object->capacity = capacity;
    object->holds_text = holds_text;
    object->older = render->newest;
    if (object->older)
        object->older->newer = object;
    render->newest = object;
    render->heap_bytes += size;
    return heap_hold(render, (Value){.owner = object}).owner;
}

Value heap_hold(Render *render, Value value)
{
    if (!value.owner)
        return value;

    bool is_full = render->held_count == render->held_capacity;
    if (is_full && !has_room(render, 2 * render->held_capacity * sizeof value))
        return of_kind(KIND_UNDEFINED);

    Value *held = grow(render->held, &render->held_capacity, render->held_count + 1, sizeof *held,
                       render->error);
    if (!held)
        return of_kind(KIND_UNDEFINED);

    render->held = held;
    held[render->held_count++] = value;
    value.owner->references++;
    return value;
}

/* Drops a reference. If it was the last, the object moves to the front of the list `dead`. */
static Object *drop(Render *render, Object *object, Object *dead)
{
    if (!object || --object->references > 0)
        return dead;

    if (object->older)
        object->older->newer = object->newer;
    if (object->newer)
        object->newer->older = object->older;
    else
        render->newest = object->older;
    object->older = dead;
    return object;
}

/* A list of the dead stands in for recursion, as a template can nest lists to any depth. */
static void release(Render *render, Object *object)
{
    Object *dead = drop(render, object, NULL);
    while (dead) {
        object = dead;
        dead = object->older;
        for (size_t i = object->start; !object->holds_text && i < object->end; i++)
            dead = drop(render, object->items[i].owner, dead);
        render->heap_bytes -= object_size(object->capacity, object->holds_text);
        free(object);
    }
}

void heap_drain(Render *render, size_t count)
{
    while (render->held_count > count)
        release(render, render->held[--render->held_count].owner);
}

void heap_free(Render *render)
{
    while (render->newest) {
        Object *object = render->newest;
        render->newest = object->older;
        free(object);
    }
    free(render->held);
}

void value_store(Render *render, Value *place, Value value)
{
    Object *old = place->owner;
    if (value.owner)
        value.owner->references++;
    *place = value;
    if (old)
        release(render, old);
}
