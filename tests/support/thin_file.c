#include "support/fixture_test.h"

#include "support/thin_file.h"

#include <math.h>
#include <stdio.h>
#include <string.h>

#include "base/bits.h"
#include "base/digest.h"
#include "format/weight_file.h"
#include "support/temporary.h"

#define BATCH_NORM_EPSILON 1e-5

typedef struct {
    FILE *file;
    Hash hash;
    const char *source;
    Path open_path; /* of `weights` */
    WeightFile weights;
} Restoring;

typedef struct {
    size_t kept_bytes; /* that come before it */
    bool is_bf16;
    Span values;
    const char *file, *tensor;
    const char *gains, *variances; /* either may be NULL */
} Cut;

static const char *next_word(char **line)
{
    const char *word = strsep(line, " ");
    require(word, "a line of cuts is too short");
    return word;
}

static Cut parse_cut(char *line)
{
    Cut cut = {.kept_bytes = strtoul(next_word(&line), NULL, 10)};
    cut.is_bf16 = strcmp(next_word(&line), "BF16") == 0;
    cut.values.count = strtoul(next_word(&line), NULL, 10);
    cut.values.first = strtoul(next_word(&line), NULL, 10);
    cut.file = next_word(&line);
    cut.tensor = next_word(&line);
    cut.gains = strsep(&line, " ");
    cut.variances = line;
    return cut;
}

static void put(Restoring *restoring, const void *bytes, size_t size)
{
    hash_add(&restoring->hash, bytes, size);
    require(fwrite(bytes, 1, size, restoring->file) == size, "cannot write a restored file");
}

static void open_weights(Restoring *restoring, const char *file)
{
    Path path = path_format("%s/%s", restoring->source, file);
    if (strcmp(path.text, restoring->open_path.text) == 0)
        return;

    Error error = {0};
    weight_file_close(&restoring->weights);
    restoring->open_path = path;
    require(weight_file_open(&restoring->weights, restoring->open_path.text, &error), "%s",
            error.message);
}

/* Release the values with free(). */
static float *read_values(const Restoring *restoring, const char *name, size_t *count)
{
    const Tensor *tensor = tensor_set_find(restoring->weights.tensors, name);
    require(tensor, "%s has no tensor %s", restoring->open_path.text, name);

    *count = shape_elements(tensor->shape);
    float *values = calloc(*count, sizeof *values);
    require(values, "out of memory");
    tensor_read(tensor, values);
    return values;
}

static void fold_gains(const Restoring *restoring, Cut cut, float *values)
{
    size_t rows;
    float *variances = cut.variances ? read_values(restoring, cut.variances, &rows) : NULL;
    float *gains = read_values(restoring, cut.gains, &rows);
    size_t width = cut.values.count / rows;
    for (size_t row = 0; row < rows; row++) {
        double factor = gains[row];
        if (variances)
            factor *= 1 / sqrt(variances[row] + BATCH_NORM_EPSILON);
        for (size_t i = row * width; i < (row + 1) * width; i++)
            values[i] = (float)(values[i] * factor);
    }
    free(gains);
    free(variances);
}

static void put_cut(Restoring *restoring, Cut cut)
{
    size_t count;
    open_weights(restoring, cut.file);
    float *all = read_values(restoring, cut.tensor, &count);
    require(cut.values.first + cut.values.count <= count, "%s has become shorter", cut.tensor);
    if (cut.gains)
        fold_gains(restoring, cut, all);

    float *values = all + cut.values.first;
    for (size_t i = 0; cut.is_bf16 && i < cut.values.count; i++) {
        uint16_t upper_half = (uint16_t)(bits_from_float(values[i]) >> 16);
        memcpy((uint8_t *)values + i * sizeof upper_half, &upper_half, sizeof upper_half);
    }
    put(restoring, values,
        element_bytes(cut.is_bf16 ? ELEMENT_BF16 : ELEMENT_F32, cut.values.count));
    free(all);
}

void restore_thin_file(const char *thin, const char *source, const char *target)
{
    size_t size;
    char *rest = read_whole_file(path_format("%s.rest", thin).text, &size);
    char *cuts = read_whole_file(path_format("%s.cuts", thin).text, NULL);
    Restoring restoring = {
        .file = fopen(target, "wb"), .hash = hash_begin(HASH_SHA256), .source = source};
    require(restoring.file, "cannot create %s", target);

    size_t done = 0;
    char *lines = cuts;
    const char *digest = strsep(&lines, "\n");
    while (lines && *lines) {
        Cut cut = parse_cut(strsep(&lines, "\n"));
        require(cut.kept_bytes <= size - done, "%s.rest is too short", thin);
        put(&restoring, rest + done, cut.kept_bytes);
        put_cut(&restoring, cut);
        done += cut.kept_bytes;
    }
    put(&restoring, rest + done, size - done);

    require(fclose(restoring.file) == 0, "cannot write %s", target);
    require(strcmp(hash_end(&restoring.hash).text, digest) == 0,
            "%s is not the file that was converted; has its source case changed?", thin);
    weight_file_close(&restoring.weights);
    free(cuts);
    free(rest);
}
