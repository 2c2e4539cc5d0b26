/* The pre-norm vision transformer of SigLIP, InternViT and Qwen3-VL. */
#ifndef SINEW_NN_VIT_H
#define SINEW_NN_VIT_H

#include "graph/scope.h"

typedef struct {
    size_t width, hidden, heads, layers;
    size_t patch_size;
    size_t side; /* of the position table, in patches */
    MapOp activation;
    float epsilon;
    bool uses_rms_norm; /* in its layers */
    bool norms_queries; /* and keys, each over all of its heads at once */
    bool lacks_head_bias;
    bool lacks_key_bias;

    /* NULL, or what takes the place of each linear layer in its layers. */
    Value (*project)(Scope s, Value x, size_t outputs);

    /* NO_VALUE, or FiLM's row, from which each layer has a "scale" and a "shift" after attention.
     */
    Value film;
} VitConfig;

/* What a family calls the parts of a layer. NULL marks a part that it does not have. */
typedef struct {
    const char *layers; /* the list that holds them */
    const char *attention_norm, *mlp_norm;
    const char *heads[3];      /* the projections to queries, keys and values */
    const char *fused_heads;   /* or one that stacks all three */
    const char *head_norms[2]; /* of queries and keys */
    const char *output, *mlp_in, *mlp_out;
    const char *attention_gain, *mlp_gain; /* LayerScale */
} VitNames;

/* A row for each patch, from the convolution in this scope. */
Value vit_patches(Scope s, const VitConfig *c, Value pixels);

/* Runs some of the layers, so that a caller can read what lies between them. `rotations` is
 * rope()'s table for PAIR_HALVES, or NO_VALUE. */
Value vit_layers(Scope s, const VitConfig *c, const VitNames *names, Span layers, Value x,
                 Value rotations);

/* The whole of SigLIP. `places` has each patch's row in the position table, or is NO_VALUE if
 * the frame has the table's own size. */
Value vit(Scope s, const VitConfig *c, Value pixels, Value places);

/* Its parts, for a model that does more between two layers. The last ends with the final norm. */
Value siglip_embed(Scope s, const VitConfig *c, Value pixels, Value places);
Value siglip_layers(Scope s, const VitConfig *c, Span layers, Value x);
Value siglip_finish(Scope s, const VitConfig *c, size_t first_layer, Value x);

/* The first half of one layer, with attention()'s visible ranges. */
Value siglip_attend(Scope layer, const VitConfig *c, Value x, Value visible);

Grid vit_grid(const VitConfig *c, Grid frame);

/* Idefics3's places: each patch takes the table cell that holds its top left corner. */
Value bucketed_places(Graph *g, const VitConfig *c, Grid frame);

/* Lists a grid's patches square by square, for gather(). The factor divides both sides. */
void fill_squares(Grid patches, size_t factor, float *indices);

/* Joins each factor x factor square of a side x side grid of patches into one token. */
Value pixel_shuffle(Graph *g, Value patches, size_t side, size_t factor);

#endif
