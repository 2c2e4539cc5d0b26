/* The resizes that policies use on every frame. They allocate nothing. */
#ifndef SINEW_IMAGE_RESIZE_H
#define SINEW_IMAGE_RESIZE_H

#include "image/resample.h"

enum {
    MAX_RESIZED_SIDE = 1 << 16
};

/* A method that gives bytes first turns its picture into bytes, as trunc(255 v) of each value v. */
typedef enum {
    RESIZE_TORCH_FLOATS,  /* torchvision's resize of a float tensor, antialiased */
    RESIZE_TORCH_BYTES,   /* transforms.v2's of a uint8 one, in fixed point */
    RESIZE_TORCH_ROUNDED, /* the older transforms' of a uint8 one: in floats, then rounded */
    RESIZE_TORCH_AREA,    /* interpolate(mode="area") of floats */
    RESIZE_OPENCV_AREA,   /* INTER_AREA of bytes */
    RESIZE_PILLOW,        /* resample()'s bytes, unless a picture is 100 times as tall as wide */
    RESIZE_OPENCV_LINEAR  /* INTER_LINEAR of bytes, with FILTER_BILINEAR */
} ResizeMethod;

typedef struct {
    ResizeMethod method;
    Filter filter; /* FILTER_BILINEAR or FILTER_BICUBIC. The area methods have none */
    Extent target;
    bool pads_to_square; /* first, with zeros. An odd one goes to the right or the bottom */
} Resize;

/* Memory for the steps of one picture. Each result lasts until the memory is used again. */
typedef struct {
    Pool *pool;
    uint8_t *memory; /* aligned to a cache line */
    size_t size;
    Error *error; /* it latches */
} Easel;

/* The most of an easel that one resize to this size takes, whatever the method and the source. */
size_t resize_room(Extent target);

/* Bytes without levels stand for themselves over 255, and a result in bytes has none: set them
 * before it is drawn. After an error the result is empty. */
Picture picture_resize(Easel *easel, const Picture *picture, Resize resize);

/* A view of part of a picture, which must hold all of it. */
Picture picture_crop(const Picture *picture, size_t left, size_t top, Extent extent);

/* The same about the centre, as torchvision finds it: an offset's half is rounded to even. */
Picture picture_crop_centre(const Picture *picture, Extent extent);

#endif
