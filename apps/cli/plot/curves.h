/* A small chart for each joint of a chunk. */
#ifndef SINEW_CLI_PLOT_CURVES_H
#define SINEW_CLI_PLOT_CURVES_H

#include "cli/plot/canvas.h"

/* The least that the charts and their key need. They stretch to fill more. */
Box room_for_curves(const sinew_model_info *info);

bool draw_curves(Canvas *canvas, Box box, const sinew_model_info *info, const float *chunk,
                 Error *error);

#endif
