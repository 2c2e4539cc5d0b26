#include "fuzz/configs/mutations.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/sizes.h"
#include "fuzz/configs/edits.h"

enum {
    MOST_EDITS = 4,
    TRIES = 4,     /* for a place that is read */
    SEARCHES = 300 /* for another model's value of a key */
};

static size_t below(unsigned *seed, size_t count)
{
    return (size_t)rand_r(seed) % larger(count, 1);
}

#define ONE_OF(seed, list) ((list)[below(seed, COUNT_OF(list))])

static size_t count_children(json_object *node)
{
    if (json_object_is_type(node, json_type_object))
        return (size_t)json_object_object_length(node);
    return json_object_is_type(node, json_type_array) ? json_object_array_length(node) : 0;
}

/* Adds its key or index to the path. */
static json_object *enter_child(json_object *node, size_t index, json_object *path)
{
    if (json_object_is_type(node, json_type_array)) {
        json_object_array_add(path, json_object_new_uint64(index));
        return json_object_array_get_idx(node, index);
    }

    struct lh_entry *entry = json_object_get_object(node)->head;
    while (index-- > 0)
        entry = entry->next;
    json_object_array_add(path, json_object_new_string(lh_entry_k(entry)));
    return lh_entry_v(entry);
}

/* Goes down at least `levels`, and usually to a leaf. Returns a new reference to what is there. */
/* NOLINTNEXTLINE(misc-no-recursion) */
static json_object *descend(json_object *node, int levels, json_object *path, unsigned *seed)
{
    json_object *spelled = spelled_object(node);
    json_object *inner = spelled ? spelled : node;
    size_t count = count_children(inner);
    json_object *found =
        count == 0 || (levels <= 0 && below(seed, 4) == 0)
            ? json_object_get(node)
            : descend(enter_child(inner, below(seed, count), path), levels - 1, path, seed);
    json_object_put(spelled);
    return found;
}

static const char *last_key(json_object *path)
{
    return json_object_get_string(
        json_object_array_get_idx(path, json_object_array_length(path) - 1));
}

/* What some model has under this key, or else anything that one has. */
static json_object *borrowed_value(json_object *others, const char *key, unsigned *seed)
{
    json_object *value = NULL;
    bool fits = false;
    for (size_t i = 0; i < SEARCHES && !fits; i++) {
        json_object *path = json_object_new_array();
        json_object_put(value);
        value = descend(others, 3, path, seed);
        fits = value && strcmp(last_key(path), key) == 0;
        json_object_put(path);
    }
    return value;
}

static json_object *odd_integer(int64_t old, unsigned *seed)
{
    static const int64_t edges[] = {-1,
                                    0,
                                    1,
                                    2,
                                    3,
                                    65536,
                                    1 << 24,
                                    INT32_MAX,
                                    INT32_MIN,
                                    INT64_C(1) << 32,
                                    INT64_MAX,
                                    INT64_MIN,
                                    INT64_C(1) << 62};
    old %= INT32_MAX;
    const int64_t near[] = {
        old - 1, old + 1, old / 2, old * 2, old * 3, -old, (int64_t)below(seed, 70)};
    return json_object_new_int64(below(seed, 2) ? ONE_OF(seed, edges) : ONE_OF(seed, near));
}

static json_object *odd_real(double old, unsigned *seed)
{
    const double reals[] = {0,      -0.0, 1,        -1,      0.5,     0.999,
                            1.001,  1e-9, 1e-45,    1e-300,  1e10,    1e39,
                            -1e300, NAN,  INFINITY, old / 2, old * 2, old * 1000};
    return json_object_new_double(ONE_OF(seed, reals));
}

static json_object *odd_text(const char *old, unsigned *seed)
{
    const size_t long_length = 5000;
    size_t length = strlen(old);
    char *text = calloc(larger(long_length, 2 * length) + 1, 1);
    if (!text)
        return NULL;

    size_t choice = below(seed, 4);
    if (choice == 0)
        memset(text, 'a', long_length);
    else if (choice == 1)
        stpcpy(stpcpy(text, old), old);
    else
        memcpy(text, old, below(seed, length + 1));
    if (choice == 2 && *text)
        text[below(seed, strlen(text))] = "%{\xff.0"[below(seed, 5)];

    json_object *value = json_object_new_string(text);
    free(text);
    return value;
}

/* The same items, but fewer or many more. */
static json_object *odd_list(json_object *old, unsigned *seed)
{
    size_t length = json_object_array_length(old);
    const size_t lengths[] = {length - 1, length + 1, 2 * length, 1, 70};
    json_object *list = json_object_new_array();
    for (size_t i = 0, count = ONE_OF(seed, lengths); i < count; i++)
        json_object_array_add(list, json_object_get(json_object_array_get_idx(old, i % length)));
    return list;
}

static json_object *of_same_type(json_object *old, unsigned *seed)
{
    switch (json_object_get_type(old)) {
    case json_type_boolean:
        return json_object_new_boolean(!json_object_get_boolean(old));
    case json_type_double:
        return odd_real(json_object_get_double(old), seed);
    case json_type_string:
        return odd_text(json_object_get_string(old), seed);
    default:
        return json_object_is_type(old, json_type_array) && count_children(old) > 0
                   ? odd_list(old, seed)
                   : odd_integer(json_object_get_int64(old), seed);
    }
}

static json_object *new_value(json_object *old, const char *key, json_object *others,
                              unsigned *seed)
{
    static const char *const strangers[] = {"null",   "true", "false",        "0.5",    "\"\"",
                                            "\"a\"",  "[]",   "{}",           "[null]", "[0]",
                                            "[1, 2]", "[[]]", "{\"a\": null}"};
    switch (below(seed, 10)) {
    case 0:
        return json_object_new_string(ABSENT);
    case 1:
        return json_tokener_parse(ONE_OF(seed, strangers));
    case 2:
    case 3:
        return borrowed_value(others, key, seed);
    default:
        return of_same_type(old, seed);
    }
}

/* Of two files the larger is taken, as it has more to try. */
static json_object *choose_file(json_object *files, json_object *path, unsigned *seed)
{
    size_t count = count_children(files);
    size_t choices[] = {below(seed, count), below(seed, count)};
    size_t sizes[2];
    for (size_t i = 0; i < 2; i++) {
        json_object *name = json_object_new_array();
        sizes[i] = count_children(enter_child(files, choices[i], name));
        sizes[i] = strstr(last_key(name), " shapes") ? smaller(sizes[i], 10) : sizes[i];
        json_object_put(name);
    }
    return enter_child(files, choices[sizes[1] > sizes[0]], path);
}

/* Most of a config is about training, and is never read. */
static bool is_read(json_object *path)
{
    size_t length = json_object_array_length(path);
    while (!json_object_is_type(json_object_array_get_idx(path, length - 1), json_type_string))
        length--;

    const char *file = json_object_get_string(json_object_array_get_idx(path, 0));
    return strstr(file, " shapes") ||
           is_known_key(json_object_get_string(json_object_array_get_idx(path, length - 1)));
}

void mutate_edits(json_object *edits, json_object *files, json_object *others, unsigned seed)
{
    /* An edit that is refused hides the others, so few are kept. */
    for (size_t i = json_object_array_length(edits); i-- > 0;)
        if (i + 1 >= MOST_EDITS || below(&seed, 3) > 0)
            json_object_array_del_idx(edits, i, 1);

    json_object *edit = NULL;
    json_object *old = NULL;
    for (size_t i = 0; i < TRIES && (!edit || !is_read(edit)); i++) {
        json_object_put(edit);
        json_object_put(old);
        edit = json_object_new_array();
        old = descend(choose_file(files, edit, &seed), 1, edit, &seed);
    }
    json_object_array_add(edit, new_value(old, last_key(edit), others, &seed));
    json_object_array_add(edits, edit);
    json_object_put(old);
}
