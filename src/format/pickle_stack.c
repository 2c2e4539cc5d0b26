/* Python finishes a value before it puts it in another, unless it holds itself. So refusing to
 * change a value that is held refuses just the cycles, and keeps every depth and weight true. */
#include "format/pickle_stack.h"

#include <stdlib.h>

#include "base/sizes.h"
#include "format/limits.h"

struct PickleNode {
    Pickle value;
    size_t capacity;
    size_t depth, weight; /* the levels and the values below it */
    bool is_held;
};

void pickle_stack_free(PickleStack *stack)
{
    free(stack->values);
    free(stack->memo);
}

bool pickle_damaged(const PickleStack *stack, const char *cause)
{
    return fail(stack->error, SINEW_BAD_FILE, "%s is a damaged pickle: %s", stack->rules->name,
                cause);
}

static bool is_within(const PickleStack *stack, size_t count, size_t limit, const char *what)
{
    return check_limit(stack->rules->name, count, limit, what, stack->error);
}

static bool push_node(PickleStack *stack, PickleNode *node)
{
    if (!is_within(stack, ++stack->pushes, stack->rules->max_items, "items"))
        return false;

    PickleNode **values =
        grow(stack->values, &stack->capacity, stack->count + 1, sizeof(PickleNode *), stack->error);
    if (!values)
        return false;

    stack->values = values;
    values[stack->count++] = node;
    return true;
}

static PickleNode *make_node(PickleStack *stack, Pickle value)
{
    PickleNode *node = region_allocate(stack->region, 1, sizeof *node, stack->error);
    if (node)
        node->value = value;
    return node;
}

bool pickle_push(PickleStack *stack, Pickle value)
{
    PickleNode *node = make_node(stack, value);
    return node && push_node(stack, node);
}

bool pickle_push_mark(PickleStack *stack)
{
    return push_node(stack, NULL);
}

/* The value that has `above` others on it. */
static PickleNode *node_under(const PickleStack *stack, size_t above)
{
    PickleNode *node = above < stack->count ? stack->values[stack->count - 1 - above] : NULL;
    if (!node)
        pickle_damaged(stack, "an opcode lacks the values that it needs");
    return node;
}

const Pickle *pickle_pop(PickleStack *stack)
{
    PickleNode *node = node_under(stack, 0);
    stack->count -= node != NULL;
    return node ? &node->value : NULL;
}

bool pickle_remember(PickleStack *stack, size_t index)
{
    if (!is_within(stack, index + 1, stack->rules->max_memo, "places in its memo"))
        return false;

    PickleNode *node = node_under(stack, 0);
    PickleNode **memo =
        grow(stack->memo, &stack->memo_capacity, index + 1, sizeof(PickleNode *), stack->error);
    stack->memo = memo ? memo : stack->memo;
    if (!node || !memo)
        return false;

    stack->memo_count += !memo[index];
    memo[index] = node;
    return true;
}

bool pickle_recall(PickleStack *stack, size_t index)
{
    if (index >= stack->memo_capacity || !stack->memo[index])
        return pickle_damaged(stack, "it recalls a value that is not in its memo");
    return push_node(stack, stack->memo[index]);
}

static bool hold(const PickleStack *stack, PickleNode *parent, PickleNode *child)
{
    const PickleRules *rules = stack->rules;
    child->is_held = true;
    if (parent->is_held)
        return fail(stack->error, SINEW_UNSUPPORTED, "%s has a value that holds itself",
                    rules->name);

    parent->depth = larger(parent->depth, child->depth + 1);
    parent->weight = size_sum(parent->weight, child->weight + 1);
    return is_within(stack, parent->depth, rules->max_nesting, "levels of nesting") &&
           is_within(stack, parent->weight + 1, rules->max_items, "items");
}

static bool make_room(const PickleStack *stack, PickleNode *node, size_t count)
{
    if (count <= node->capacity)
        return true;

    size_t capacity = larger(count, 2 * node->capacity);
    const Pickle **items =
        region_allocate(stack->region, capacity, sizeof(const Pickle *), stack->error);
    if (!items)
        return false;

    for (size_t i = 0; i < node->value.count; i++)
        items[i] = node->value.items[i];
    node->value.items = items;
    node->capacity = capacity;
    return true;
}

/* The top values, which leave the stack but stay in its memory until the next push. */
static bool take_values(PickleStack *stack, size_t count, Span *taken)
{
    size_t first = stack->count;
    while (first > 0 && stack->values[first - 1] && stack->count - first < count)
        first--;

    *taken = (Span){first, stack->count - first};
    if (count == PICKLE_MARKED ? first == 0 : taken->count < count)
        return pickle_damaged(stack, "an opcode lacks the values or the mark that it needs");

    stack->count = first - (count == PICKLE_MARKED);
    return true;
}

static bool add_items(const PickleStack *stack, PickleNode *node, Span added)
{
    Pickle *value = &node->value;
    if (value->is_keyed && added.count % 2 != 0)
        return pickle_damaged(stack, "a key has no value");
    if (!make_room(stack, node, value->count + added.count))
        return false;

    for (size_t i = added.first; i < added.first + added.count; i++) {
        if (!hold(stack, node, stack->values[i]))
            return false;
        value->items[value->count++] = &stack->values[i]->value;
    }
    return true;
}

bool pickle_gather(PickleStack *stack, PickleKind kind, size_t count)
{
    Span items;
    PickleNode *node = make_node(stack, (Pickle){kind, .is_keyed = kind == PICKLE_DICT});
    return node && take_values(stack, count, &items) && add_items(stack, node, items) &&
           push_node(stack, node);
}

bool pickle_extend(PickleStack *stack, PickleKind kind, size_t count)
{
    Span items;
    PickleNode *node = take_values(stack, count, &items) ? node_under(stack, 0) : NULL;
    if (!node)
        return false;

    Pickle *value = &node->value;
    bool is_keyed = kind == PICKLE_DICT;
    bool is_open = value->kind == PICKLE_OBJECT && (!value->count || value->is_keyed == is_keyed);
    if (value->kind != kind && !is_open)
        return pickle_damaged(stack, "it adds items to a value of another kind");

    value->is_keyed = is_keyed;
    return add_items(stack, node, items);
}

bool pickle_push_call(PickleStack *stack, PickleKind kind, const char *name,
                      const Pickle *arguments)
{
    PickleNode *node = make_node(stack, (Pickle){kind, .text = name, .arguments = arguments});
    return node && hold(stack, node, (PickleNode *)arguments) && push_node(stack, node);
}

bool pickle_give_state(PickleStack *stack)
{
    PickleNode *state = node_under(stack, 0);
    PickleNode *object = node_under(stack, 1);
    if (!state || !object)
        return false;
    if (object->value.kind != PICKLE_OBJECT || object->value.state)
        return pickle_damaged(stack, "it gives a state to what is not a new object");

    stack->count--;
    object->value.state = &state->value;
    return hold(stack, object, state);
}
