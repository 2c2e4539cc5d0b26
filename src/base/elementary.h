/* Elementary functions from IEEE arithmetic alone. The last bits of a C library's versions vary
 * between systems, and position tables and noise must not. They are good to about 1e-14. */
#ifndef SINEW_BASE_ELEMENTARY_H
#define SINEW_BASE_ELEMENTARY_H

#include <stddef.h>
#include <stdint.h>

#define PI 3.14159265358979323846

typedef struct {
    double sine, cosine;
} SineCosine;

SineCosine sine_cosine(double angle);
double arcsine(double sine);
double exponential(double x);
double logarithm(double positive);
double power(double positive, double exponent);

/* Above 0 and up to 1. The state starts as a seed. */
double next_uniform(uint64_t *state);

/* Standard normal values. One seed gives one sequence, on every machine and in every release. */
void normal_noise(uint64_t seed, float *values, size_t count);

/* The same for values that are uniform from -1 up to 1. */
void uniform_noise(uint64_t seed, float *values, size_t count);

#endif
