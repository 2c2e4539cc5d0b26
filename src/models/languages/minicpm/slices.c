#include "models/languages/minicpm/slices.h"

#include <math.h>

#include "base/rounded_logarithm.h"
#include "models/shared/image_processor.h"

static size_t count_units(size_t length, size_t unit)
{
    return larger(nearest_count(length, unit), 1);
}

static double aspect_of(size_t width, size_t height)
{
    return (double)width / (double)height;
}

/* A small part is enlarged. The width follows the height after that is rounded down. */
static Grid view_tokens(Slicing slicing, Extent part)
{
    double aspect = aspect_of(part.width, part.height);
    double height = floor((double)slicing.resolution / sqrt(aspect));
    return (Grid){count_units((size_t)height, slicing.token_side),
                  count_units((size_t)(height * aspect), slicing.token_side)};
}

/* The grid that is nearest in shape, among those of about the picture's area. More rows win a tie,
 * but the last bits of the logarithms say what is one: a square gets 2 x 1 slices, and yet 2 x 3.
 */
static Grid choose_grid(Slicing slicing, Extent picture)
{
    size_t area = slicing.resolution * slicing.resolution;
    Grid best = {0, 0};
    if (slicing.most_slices < 2 || picture.width * picture.height <= area)
        return best;

    size_t usual = smaller(divide_up(picture.width * picture.height, area), slicing.most_slices);
    size_t most = smaller(usual + 1, slicing.most_slices);
    double shape = rounded_logarithm(aspect_of(picture.width, picture.height));
    double least_error = INFINITY;

    for (size_t count = larger(usual - 1, 2); count <= most; count++) {
        for (size_t rows = 1; rows <= count; rows++) {
            if (count % rows != 0)
                continue;

            double error = fabs(shape - rounded_logarithm(aspect_of(count / rows, rows)));
            if (error < least_error || (error == least_error && rows > best.height)) {
                best = (Grid){rows, count / rows};
                least_error = error;
            }
        }
    }
    return best;
}

static Extent pixels_of(Slicing slicing, Grid tokens)
{
    return (Extent){tokens.width * slicing.token_side, tokens.height * slicing.token_side};
}

static PicturePlan plan_once(Slicing slicing, Extent picture)
{
    PicturePlan plan = {.whole_tokens = view_tokens(slicing, picture),
                        .slices = choose_grid(slicing, picture)};
    if (plan.slices.height > 0)
        plan.slice_tokens =
            view_tokens(slicing, (Extent){count_units(picture.width, plan.slices.width),
                                          count_units(picture.height, plan.slices.height)});

    plan.whole = pixels_of(slicing, plan.whole_tokens);
    plan.slice = pixels_of(slicing, plan.slice_tokens);
    return plan;
}

/* A resolution of 0 gives one token, so this ends. */
PicturePlan plan_slices(Slicing slicing, Extent picture, size_t budget)
{
    PicturePlan plan = plan_once(slicing, picture);
    while (plan_tokens(&plan) > larger(budget, 1)) {
        if (slicing.most_slices > 1)
            slicing.most_slices--;
        else
            slicing.resolution--;
        plan = plan_once(slicing, picture);
    }
    return plan;
}

/* Rounding adds at most half to a view's area, unless the view is thinner than one token. */
size_t most_view_tokens(Slicing slicing)
{
    const size_t longest = 16; /* in resolutions */
    size_t across = divide_up(slicing.resolution, slicing.token_side);
    return larger(3 * across * across / 2 + 1, longest * across);
}
