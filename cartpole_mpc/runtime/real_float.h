/* Single precision. Include real.h, and not this. */
#include "cartpole_mpc_chip.h"

#if defined(__GNUC__) && !defined(__clang__) && !defined(CARTPOLE_MPC_AS_BUILT)
#pragma GCC optimize("fp-contract=fast", "no-math-errno", "no-trapping-math", "no-signed-zeros")
#endif

typedef float real;

#define sqrt sqrtf
#define fabs fabsf
#define exp expf
#define expm1 expm1f
#define log logf
#define log1p log1pf
#define pow powf
#define tan tanf
#define asin asinf
#define acos acosf
#define atan atanf
#define atan2 atan2f
#define sinh sinhf
#define cosh coshf
#define tanh tanhf
#define asinh asinhf
#define acosh acoshf
#define atanh atanhf
#define ceil ceilf
#define fmod fmodf
#define remainder remainderf
#define copysign copysignf
#define hypot hypotf
#define erf erff
#define floor quick_floor

static inline real quick_floor(real x) {
  const real whole = fabs(x) < 8e6f ? (real)(long)x : x;
  return whole > x ? whole - 1 : whole;
}

/* x = turns * pi + r, with pi in two parts so that the subtraction is exact. */
static inline real reduced(real x, real* sign) {
  const real half_turns = x * 0.318309886f;
  const long turns = fabs(x) < 1e6f ? (long)(half_turns + (x < 0 ? -0.5f : 0.5f)) : 0;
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

#define LONG_PASS
#define SHORT_PASS
