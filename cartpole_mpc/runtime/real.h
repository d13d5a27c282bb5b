/* The type `real`, which is float on a chip and double on a computer, and its arithmetic. */
#ifndef CARTPOLE_MPC_REAL_H
#define CARTPOLE_MPC_REAL_H
#include <math.h>
#include <stdbool.h>
#include <string.h>

#ifdef __FAST_MATH__
#error "The controller relies on NaN and infinity, so it cannot be built with -ffast-math."
#endif

#ifdef CARTPOLE_MPC_DOUBLE
#include "real_double.h"
#else
#include "real_float.h"
#endif

/* Calls into libm would be slow, and would stop the compiler from vectorising. */
static inline real lesser(real x, real y) { return x < y ? x : y; }
static inline real greater(real x, real y) { return x > y ? x : y; }
#define fmin lesser
#define fmax greater
#define sin quick_sin
#define cos quick_cos

static inline real clip(real x, real lower, real upper) { return fmin(fmax(x, lower), upper); }

/* For a short loop in each control step, which a build for size would leave as a loop. */
#if __GNUC__ >= 8
#define UNROLLED _Pragma("GCC unroll 16")
#else
#define UNROLLED
#endif

#define COPY(to, from) memcpy(to, from, sizeof(to)) /* of arrays */
#define COUNT(array) (int)(sizeof(array) / sizeof *(array))
#endif
