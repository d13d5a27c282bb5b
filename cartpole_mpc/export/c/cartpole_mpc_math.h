/* What the generated files need, in single precision. */
#ifndef CARTPOLE_MPC_MATH_H
#define CARTPOLE_MPC_MATH_H
#include <math.h>
#include <string.h>

#ifdef __FAST_MATH__
#error "The controller relies on NaN and infinity, so it cannot be built with -ffast-math."
#endif
#if defined(__GNUC__) && !defined(__clang__) && !defined(CARTPOLE_MPC_AS_BUILT)
#pragma GCC optimize("O2", "fp-contract=fast", "no-math-errno") /* Arduino builds for size */
#endif
#ifdef __cplusplus
#define restrict
#endif

typedef float real;

/* libm's sine takes several times as long. x = turns * pi + r, with pi in two parts. */
static inline real reduced(real x, real* sign) {
  const real half_turns = x * 0.318309886f;
  const long turns = fabsf(x) < 1e6f ? (long)(half_turns + (x < 0 ? -0.5f : 0.5f)) : 0;
  *sign = turns & 1 ? -1.0f : 1.0f;
  return (x - (real)turns * 3.140625f) - (real)turns * 9.67653590e-4f;
}

static inline real quick_sin(real x) {
  real sign;
  const real r = reduced(x, &sign), s = r * r;
  const real tail = 1.0f / 120 + s * (-1.0f / 5040 + s * (1.0f / 362880 - s * (1.0f / 39916800)));
  return sign * r * (1 + s * (-1.0f / 6 + s * tail));
}

static inline real quick_cos(real x) {
  real sign;
  const real r = reduced(x, &sign), s = r * r;
  const real tail = 1.0f / 40320 + s * (-1.0f / 3628800 + s * (1.0f / 479001600));
  return sign * (1 + s * (-0.5f + s * (1.0f / 24 + s * (-1.0f / 720 + s * tail))));
}

static inline real quick_floor(real x) {
  const real whole = fabsf(x) < 8e6f ? (real)(long)x : x;
  return whole > x ? whole - 1 : whole;
}

static inline real lesser(real x, real y) { return x < y ? x : y; }

static inline real greater(real x, real y) { return x > y ? x : y; }
#endif
