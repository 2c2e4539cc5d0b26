/* TensorFlow's resizes, as the policies of Open X-Embodiment use them. They allocate nothing, and
 * their results have no levels. After an error a result is empty. */
#ifndef SINEW_IMAGE_TENSORFLOW_H
#define SINEW_IMAGE_TENSORFLOW_H

#include "image/resize.h"

/* The most of an easel that a resize, a crop and the bytes of each take, whatever the source. */
size_t tensorflow_room(Extent target);

/* tf.image.resize with an antialiased lanczos3, from the picture's nearest bytes to floats on their
 * scale. `through_jpeg` first loses what encode_jpeg and decode_image would. */
Picture tensorflow_resize(Easel *easel, const Picture *picture, Extent target, bool through_jpeg);

/* crop_and_resize of the middle, which has this share of the area, to floats. Bytes are first taken
 * to floats from 0 to 1. The share is at most 1, and the target's sides are above 1. */
Picture tensorflow_crop(Easel *easel, const Picture *picture, float area, Extent target);

/* Bytes from the floats of either. The first rounds and clips them. The second is
 * convert_image_dtype, for floats from 0 to 1. */
Picture tensorflow_rounded(Easel *easel, const Picture *picture);
Picture tensorflow_converted(Easel *easel, const Picture *picture);

#endif
