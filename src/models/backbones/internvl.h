/* InternVL as a policy's backbone: pictures and a prompt in, a row for each token out. */
#ifndef SINEW_MODELS_BACKBONES_INTERNVL_H
#define SINEW_MODELS_BACKBONES_INTERNVL_H

#include "models/backbones/internvl_config.h"
#include "models/shared/slots.h"

#define INTERNVL_PICTURE_TOKEN "<IMG_CONTEXT>"

/* What becomes of the prompt's masked tokens: those of an empty view, and the padding. No token
 * sees them, but a head that has no mask still reads their rows. */
typedef enum {
    MASKED_DROPPED,
    MASKED_SKIP_ATTENTION, /* FlashAttention gives them zeros */
    MASKED_ATTEND          /* any other shows them the tokens before them */
} MaskedRows;

typedef struct {
    /* Set these before it is built. */
    InternVlConfig config;
    size_t views; /* that the prompt has room for */
    bool keeps_only_last_row;
    bool resizes_linearly; /* as OpenCV does, and not with torchvision's bicubic */
    MaskedRows masked;

    /* These too, unless the masked rows are dropped. */
    size_t padded_length;
    int32_t pad_token;
    bool has_empty_views;

    Levels levels;
    Stage camera_stage, embedding_stage, filler_stage, stage;
    Slot pixels, pictures, tokens, text, order, rotations, visible, last_row;
    Slot new_fillers, fillers, places;
} InternVl;

/* Returns the rows after the final norm. The caller goes on in `stage`. */
Value build_internvl(InternVl *vlm, Scope s);

void internvl_limit(const InternVl *vlm, size_t pictures, size_t tokens, SlotLimits *limits);

/* The picture at the tower's size, in bytes. */
Picture internvl_view(const InternVl *vlm, Easel *easel, const Picture *picture);

/* The picture fills the next view. */
void internvl_see(const InternVl *vlm, Runner *runner, const Picture *picture);

/* What stands for masked tokens is the same for every request, but takes a run of the tower. So it
 * is kept in a session's memory, which starts as zeros. */
typedef struct {
    bool is_ready;
    float rows[]; /* the padding's, and then an empty view's */
} Fillers;

size_t internvl_filler_bytes(const InternVl *vlm);
void internvl_make_fillers(const InternVl *vlm, Runner *runner, Fillers *fillers);

typedef struct {
    const int32_t *tokens; /* with picture tokens for every view, filled or not */
    size_t count;
    const bool *is_filled;  /* by view */
    const Fillers *fillers; /* NULL if the masked rows are dropped */
} InternVlPrompt;

/* After the pictures. */
void internvl_read_prompt(const InternVl *vlm, Runner *runner, InternVlPrompt prompt);

#endif
