#include "base/elementary.h"

#include <math.h>

#define LN2 0.69314718055994530942

enum {
    SERIES_TERMS = 18
};

SineCosine sine_cosine(double angle)
{
    /* Pi / 2 in two parts. The first is short, so that its product with `quarters` is exact. */
    const double half_pi_high = 0x1.921fb544p+0;
    const double half_pi_low = 0x1.0b4611a626331p-34;
    double quarters = round(angle * (2 / PI));
    double x = (angle - quarters * half_pi_high) - quarters * half_pi_low;

    double sine = 1;
    double cosine = 1;
    for (int n = SERIES_TERMS; n > 0; n -= 2) {
        sine = 1 - sine * x * x / (n * (n + 1));
        cosine = 1 - cosine * x * x / (n * (n - 1));
    }
    sine *= x;

    double quadrant = quarters - 4 * floor(quarters / 4);
    if (quadrant == 0)
        return (SineCosine){sine, cosine};
    if (quadrant == 1)
        return (SineCosine){cosine, -sine};
    if (quadrant == 2)
        return (SineCosine){-sine, -cosine};
    return (SineCosine){-cosine, sine};
}

/* The sum of x^(2n+1) sign^n / (2n+1): the arctangent for sign -1, and the inverse tanh for 1. */
static double odd_series(double x, double sign)
{
    double sum = 0;
    for (int n = SERIES_TERMS; n >= 0; n--)
        sum = 1.0 / (2 * n + 1) + sign * x * x * sum;
    return x * sum;
}

double arcsine(double sine)
{
    /* Halving the angle twice brings its tangent within the series' quick range. */
    double half = sine / (1 + sqrt((1 - sine) * (1 + sine)));
    double quarter = half / (1 + sqrt(1 + half * half));
    return 4 * odd_series(quarter, -1);
}

double exponential(double x)
{
    const double saturated = 1000;
    x = fmin(fmax(x, -saturated), saturated);
    double doublings = round(x / LN2);
    double rest = x - doublings * LN2;

    double sum = 1;
    for (int n = SERIES_TERMS; n > 0; n--)
        sum = 1 + sum * rest / n;
    return ldexp(sum, (int)doublings);
}

double logarithm(double positive)
{
    int doublings;
    double fraction = frexp(positive, &doublings);
    return doublings * LN2 + 2 * odd_series((fraction - 1) / (fraction + 1), 1);
}

double power(double positive, double exponent)
{
    return exponential(exponent * logarithm(positive));
}

/* SplitMix64. */
double next_uniform(uint64_t *state)
{
    *state += UINT64_C(0x9e3779b97f4a7c15);
    uint64_t bits = *state;
    bits = (bits ^ (bits >> 30)) * UINT64_C(0xbf58476d1ce4e5b9);
    bits = (bits ^ (bits >> 27)) * UINT64_C(0x94d049bb133111eb);
    bits ^= bits >> 31;
    return (double)((bits >> 11) + 1) * 0x1p-53;
}

void normal_noise(uint64_t seed, float *values, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        double radius = sqrt(fabs(2 * logarithm(next_uniform(&seed))));
        values[i] = (float)(radius * sine_cosine(2 * PI * next_uniform(&seed)).cosine);
    }
}

void uniform_noise(uint64_t seed, float *values, size_t count)
{
    /* On a grid that floats hold exactly, so that none rounds up to 1. */
    for (size_t i = 0; i < count; i++)
        values[i] = (float)(1 - ceil(next_uniform(&seed) * 0x1p24) * 0x1p-23);
}
