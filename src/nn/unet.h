/* Diffusion Policy's U-Net: convolutions along time, modulated by one row of conditions. */
#ifndef SINEW_NN_UNET_H
#define SINEW_NN_UNET_H

#include "graph/scope.h"

enum {
    MAX_UNET_LEVELS = 12,
    LAST_NORM_GROUPS = 8 /* whatever the other norms have */
};

typedef struct {
    size_t widths[MAX_UNET_LEVELS];
    size_t levels;
    size_t rows; /* of the first level. Each later one has half as many */
    size_t kernel_size, groups;
    bool modulates_scale; /* as well as the bias */
} UnetConfig;

/* The result has the shape of x. `condition` must stem from slot_read_row. */
Value unet(Scope s, const UnetConfig *c, Value x, Value condition);

#endif
