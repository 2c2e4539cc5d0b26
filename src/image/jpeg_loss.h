/* What is left of a picture once TensorFlow has saved it as a JPEG and read it back, byte for byte:
 * quality 95, halved chroma, and libjpeg's exact forward and fast inverse transforms. */
#ifndef SINEW_IMAGE_JPEG_LOSS_H
#define SINEW_IMAGE_JPEG_LOSS_H

#include "image/picture.h"

enum {
    PIECE_SIDE = 128
};

/* A square of a picture, or as much of it as the picture has. Its corner is at multiples of its
 * side. */
typedef struct {
    size_t left, top;
    uint8_t lines[PIECE_SIDE][PIECE_SIDE * COLOURS];
} Piece;

/* Both fill the lines. A float from 0 to 1 stands for the nearest byte. */
void read_piece(const Picture *picture, Piece *piece);
void read_piece_through_jpeg(const Picture *picture, Piece *piece);

#endif
