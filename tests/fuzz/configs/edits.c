#include "fuzz/configs/edits.h"

#include "fuzz/support/fuzz.h"

#include "base/strings.h"
#include "format/weight_file.h"
#include "format/yaml.h"

static struct {
    const char *root;
    json_object *edits, *seen;
    json_object *missing; /* objects, each followed by a key that it lacked */
} current;

static json_object *known_keys;

bool is_known_key(const char *key)
{
    return json_object_object_get_ex(known_keys, key, NULL);
}

void edits_begin(const char *root, json_object *edits, json_object *seen)
{
    current.root = root;
    current.edits = edits;
    current.seen = seen;
    current.missing = seen ? json_object_new_array() : NULL;
}

void edits_end(void)
{
    for (size_t i = 0; current.missing && i < json_object_array_length(current.missing); i += 2) {
        json_object *object = json_object_array_get_idx(current.missing, i);
        const char *key = json_object_get_string(json_object_array_get_idx(current.missing, i + 1));
        if (!json_object_object_get_ex(object, key, NULL))
            json_object_object_add(object, key, NULL);
    }
    json_object_put(current.missing);
    edits_begin(NULL, NULL, NULL);
}

json_object *spelled_object(json_object *value)
{
    const char *text =
        json_object_is_type(value, json_type_string) ? json_object_get_string(value) : "";
    return *text == '{' ? json_tokener_parse(text) : NULL;
}

json_object *copy_of(json_object *value)
{
    json_object *copy = NULL;
    if (value)
        json_object_deep_copy(value, &copy, NULL);
    return copy;
}

static bool is_absent(json_object *value)
{
    return json_object_is_type(value, json_type_string) &&
           strcmp(json_object_get_string(value), ABSENT) == 0;
}

/* Makes the edit from its item `step` on, and returns a new reference to what replaces the node. */
/* NOLINTNEXTLINE(misc-no-recursion) */
static json_object *edited(json_object *node, json_object *edit, size_t step)
{
    size_t last = json_object_array_length(edit) - 1;
    json_object *item = json_object_array_get_idx(edit, step);
    if (step == last)
        return copy_of(item);

    json_object *spelled = spelled_object(node);
    if (spelled) {
        json_object_put(edited(spelled, edit, step));
        json_object *text = json_object_new_string(json_object_to_json_string(spelled));
        json_object_put(spelled);
        return text;
    }

    bool removes = step + 1 == last && is_absent(json_object_array_get_idx(edit, last));
    if (json_object_is_type(node, json_type_object) && item) {
        const char *key = json_object_get_string(item);
        if (removes)
            json_object_object_del(node, key);
        else
            json_object_object_add(node, key,
                                   edited(json_object_object_get(node, key), edit, step + 1));
    } else if (json_object_is_type(node, json_type_array)) {
        size_t length = json_object_array_length(node);
        size_t index = smaller((size_t)json_object_get_int(item), length);
        if (removes)
            json_object_array_del_idx(node, index, length - index);
        else
            json_object_array_put_idx(
                node, index, edited(json_object_array_get_idx(node, index), edit, step + 1));
    }
    return json_object_get(node);
}

static const char *name_of(const char *path)
{
    if (!current.root || !starts_with(path, current.root))
        return NULL;

    const char *slash = strchr(path + strlen(current.root) + 1, '/');
    return slash ? slash + 1 : NULL;
}

static void edit_contents(const char *name, json_object *contents)
{
    /* Another fuzzer has the tokenizers. */
    if (!name || !contents || ends_with(name, "tokenizer.json") || ends_with(name, "vocab.json"))
        return;

    for (size_t i = 0; i < json_object_array_length(current.edits); i++) {
        json_object *edit = json_object_array_get_idx(current.edits, i);
        const char *file = json_object_get_string(json_object_array_get_idx(edit, 0));
        if (file && strcmp(file, name) == 0)
            json_object_put(edited(contents, edit, 1));
    }
    if (current.seen)
        json_object_object_add(current.seen, name, json_object_get(contents));
}

static json_object *list_shapes(const TensorSet *set)
{
    json_object *shapes = json_object_new_object();
    for (size_t i = 0; i < set->count; i++) {
        json_object *sides = json_object_new_array();
        for (size_t axis = 0; axis < set->tensors[i].shape.rank; axis++)
            json_object_array_add(sides, json_object_new_uint64(set->tensors[i].shape.sides[axis]));
        json_object_object_add(shapes, set->tensors[i].name, sides);
    }
    return shapes;
}

/* Keeps to what a reader could have returned. */
static void reshape(Tensor *tensor, json_object *sides)
{
    if (!json_object_is_type(sides, json_type_array) || json_object_array_length(sides) > MAX_RANK)
        return;

    Shape shape = {.rank = json_object_array_length(sides)};
    for (size_t axis = 0; axis < shape.rank; axis++)
        shape.sides[axis] =
            (size_t)json_object_get_int(json_object_array_get_idx(sides, axis)) & INT32_MAX;

    size_t row = shape.rank ? shape.sides[shape.rank - 1] : 1;
    if (shape_elements(shape) <= shape_elements(tensor->shape) &&
        row % element_piece(tensor->type) == 0)
        tensor->shape = shape;
}

static void edit_shapes(const char *name, TensorSet *set)
{
    if (!name)
        return;

    json_object *shapes = list_shapes(set);
    edit_contents(path_format("%s shapes", name).text, shapes);

    size_t kept = 0;
    for (size_t i = 0; i < set->count; i++) {
        json_object *sides = json_object_object_get(shapes, set->tensors[i].name);
        reshape(&set->tensors[i], sides);
        if (sides)
            set->tensors[kept++] = set->tensors[i];
    }
    set->count = kept;
    json_object_put(shapes);
}

/* ---- The linker sends the engine's calls through these ---- */

#define WRAP(name)                                                                                 \
    __typeof__(name) real_##name __asm__("__real_" #name);                                         \
    __typeof__(name) edited_##name __asm__("__wrap_" #name)

WRAP(json_open);
WRAP(json_open_if_present);
WRAP(yaml_open);
WRAP(torch_open);
WRAP(gguf_open);
WRAP(safetensors_open);
WRAP(json_field);
WRAP(json_required);

static Json edited_root(Json root)
{
    edit_contents(name_of(root.file), root.value);
    return root;
}

Json edited_json_open(const char *path, Error *error)
{
    return edited_root(real_json_open(path, error));
}

Json edited_json_open_if_present(const char *path, Error *error)
{
    return edited_root(real_json_open_if_present(path, error));
}

Json edited_yaml_open(const char *path, Error *error)
{
    return edited_root(real_yaml_open(path, error));
}

bool edited_torch_open(TorchFile *file, const char *path, Error *error)
{
    if (!real_torch_open(file, path, error))
        return false;

    edit_contents(name_of(path), file->contents);
    edit_shapes(name_of(path), &file->set);
    return true;
}

bool edited_gguf_open(Gguf *file, const char *path, Error *error)
{
    /* The reader's settings borrow their keys from the file, so nothing here may keep them. */
    json_object *missing = current.missing;
    current.missing = NULL;
    bool opened = real_gguf_open(file, path, error);
    current.missing = missing;
    if (!opened)
        return false;

    json_object *settings = copy_of(file->settings);
    json_object_put(file->settings);
    file->settings = settings;

    edit_contents(name_of(path), settings);
    edit_shapes(name_of(path), &file->set);
    return true;
}

bool edited_safetensors_open(Safetensors *file, const char *path, Error *error)
{
    if (!real_safetensors_open(file, path, error))
        return false;

    edit_shapes(name_of(path), &file->set);
    return true;
}

static Json noted(Json object, Json field)
{
    if (!current.missing)
        return field;

    known_keys = known_keys ? known_keys : json_object_new_object();
    json_object_object_add(known_keys, field.key, NULL);
    if (!field.value && json_object_is_type(object.value, json_type_object)) {
        json_object_array_add(current.missing, json_object_get(object.value));
        json_object_array_add(current.missing, json_object_new_string(field.key));
    }
    return field;
}

Json edited_json_field(Json object, const char *key)
{
    return noted(object, real_json_field(object, key));
}

Json edited_json_required(Json object, const char *key)
{
    return noted(object, real_json_required(object, key));
}
