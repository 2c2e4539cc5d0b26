/* Writes stored numbers, and puts NaN or infinity into them. */
#ifndef SINEW_TESTS_SPOILING_H
#define SINEW_TESTS_SPOILING_H

#include <math.h>

#include "base/tensor.h"

static const float NOT_FINITE[] = {NAN, INFINITY, -INFINITY, -NAN};

/* Dense, and of a real type that keeps its scales among its codes. */
typedef struct {
    ElementType type;
    const void *data;
    size_t count;
} Numbers;

/* For any of the four types of floats. A half must be able to hold a finite value. */
void store_float(ElementType type, void *data, size_t index, float value);

/* The bytes to write, and their distance from the data. */
typedef struct {
    size_t offset, size;
    uint8_t bytes[sizeof(double)];
} Spoiling;

/* Makes one element `value`, or else the scale of its quantised block. */
Spoiling spoiling_of(Numbers numbers, size_t index, float value);

/* Exchanges its bytes with those in writable data, so a second call undoes the first. */
void swap_spoiling(Numbers numbers, Spoiling *spoiling);

#endif
