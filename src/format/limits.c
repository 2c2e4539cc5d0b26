#include "format/limits.h"

bool check_limit(const char *path, size_t count, size_t limit, const char *what, Error *error)
{
    return count <= limit || fail(error, SINEW_UNSUPPORTED, "%s has more than the limit of %zu %s",
                                  path, limit, what);
}

bool check_sides(const char *path, const char *tensor, Shape shape, Error *error)
{
    for (size_t axis = 0; axis < shape.rank; axis++)
        if (shape.sides[axis] > MAX_TENSOR_SIDE)
            return fail(error, SINEW_UNSUPPORTED,
                        "%s: tensor %.200s has the shape [%s], but the limit of a side is %d", path,
                        tensor, shape_listing(shape).text, MAX_TENSOR_SIDE);
    return true;
}
