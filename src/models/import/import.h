/* Presents a checkpoint that is not LeRobot's as the folder that an architecture reads: tensors
 * under the model's own names, and the JSON files that would lie beside them. So one model serves
 * every layout. Errors latch, and every call is safe after one. */
#ifndef SINEW_MODELS_IMPORT_IMPORT_H
#define SINEW_MODELS_IMPORT_IMPORT_H

#include "base/warnings.h"
#include "format/weight_file.h"
#include "text/tokenizer.h"

enum {
    MAX_IMPORTED_FILES = 8,
    MAX_DOCUMENTS = 12
};

typedef struct {
    TensorSet set; /* sorted only by import_finish */
    size_t capacity;
} TensorList;

typedef struct {
    const char *name;
    Json root;
} Document;

typedef struct {
    /* What the user named: a folder, or a file and the folder that it lies in. */
    const char *path, *folder;
    const WeightFile *file; /* NULL for a folder */
    Json settings; /* the file's contents, or else the folder's config.json if it has one */
    const sinew_load_options *options;
    Warnings *warnings;
    Error *error;
    Region region; /* lasts as long as the model */

    /* An architecture's importer fills these in, the lists through the functions below. */
    TensorList weights;
    TensorList statistics;         /* the state of every imported processor step */
    Tokenizer *tokenizer;          /* one that a file holds. The user's choice goes before it */
    bool takes_base, takes_mmproj; /* or else those options are refused */

    Document documents[MAX_DOCUMENTS];
    size_t document_count;
    WeightFile files[MAX_IMPORTED_FILES];
    size_t file_count;
} Import;

/* ---- Files ---- */

/* `import` may be NULL. */
static inline bool imports_gguf(const Import *import)
{
    return import && import->file && import->file->gguf.settings;
}

/* What weight_file_open takes. The result is never NULL, and lasts as long as the model. */
const WeightFile *import_open(Import *import, const char *path);

/* Supplies a JSON file of the folder, such as config.json, from formatted text. The result belongs
 * to the import, and may be added to. A config with a "type" is read as LeRobot's, and so needs
 * policy_preprocessor.json and policy_postprocessor.json too. */
PRINTF_LIKE(3) Json import_document(Import *import, const char *name, const char *format, ...);

/* The same for JSON that is already parsed, to which it takes a reference of its own. */
Json import_parsed(Import *import, const char *name, Json root);

/* ---- Tensors ---- */

/* Replaces the start of a name. Each # of `theirs` matches a number, which goes to the next # of
 * `ours`. The first rule that matches wins, and one without `theirs` ends the table. */
typedef struct NameRule {
    const char *theirs;
    const char *ours;            /* NULL leaves the tensor out */
    const struct NameRule *rest; /* NULL, or the table for what follows */
} NameRule;

/* Adds every tensor to the weights. What no rule matches stays as it is. `rules` may be NULL. */
void import_tensors(Import *import, const TensorSet *tensors, const NameRule *rules);

/* Adds a tensor to `weights` or `statistics` under another name. */
void import_tensor(Import *import, TensorList *list, const char *name, Tensor tensor);

/* Adds a tensor of zeros, for what a converter folded or left out. NULL after an error. */
float *import_floats(Import *import, TensorList *list, const char *name, Shape shape);

/* The next three take the name that a weight has been given, and fail without it. */
void import_reshape(Import *import, const char *name, Shape shape);
Shape imported_shape(Import *import, const char *name);

/* Removes a weight and returns it, to be added again in another form. All zeros after an error. */
Tensor import_take(Import *import, const char *name);

/* Some of the first axis of a tensor, which stays in place. */
Tensor import_rows(Import *import, Tensor tensor, Span rows);

/* ---- For the loader ---- */

/* Takes a zeroed import with its options, warnings and error. Close it even after an error. */
bool import_begin(Import *import, const char *path);
bool import_finish(Import *import);
void import_close(Import *import);

/* Closes an import of a GGUF file that is no policy, and hands over that file, still open. */
Gguf import_take_gguf(Import *import);

void import_release_pages(const Import *import);

/* A supplied file, or one without a value. `import` may be NULL. Release it with json_close. */
Json imported_document(const Import *import, const char *name, Error *error);

#endif
