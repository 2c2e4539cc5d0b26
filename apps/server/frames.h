/* A client's pictures as frames, within the server's limits. They live in the request. */
#ifndef SINEW_SERVER_FRAMES_H
#define SINEW_SERVER_FRAMES_H

#include "server/request.h"

/* Each gives a frame of RGB whose `camera` is `key`, or latches an error and gives no pixels. */

/* Borrows rows of RGB pixels. */
sinew_frame frame_of_pixels(Request *request, const char *key, const uint8_t *pixels, size_t width,
                            size_t height);

/* From a red, a green and a blue plane. */
sinew_frame frame_of_planes(Request *request, const char *key, const uint8_t *planes, size_t width,
                            size_t height);

/* From JPEG, PNG or WebP. A photo is turned upright and laid on white; a camera's frame is not. */
sinew_frame frame_of_file(Request *request, const char *key, const uint8_t *bytes, size_t size,
                          bool is_photo);

#endif
