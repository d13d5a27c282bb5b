/* Single precision. Include real.h, and not this. */
#include "cartpole_mpc_chip.h"

#if defined(__GNUC__) && !defined(__clang__) && !defined(CARTPOLE_MPC_AS_BUILT)
#pragma GCC optimize("fp-contract=fast", "no-math-errno", "no-trapping-math", "no-signed-zeros")
#endif

typedef float real;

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

#if defined(__arm__) && defined(__ARM_FP)
/* A build for size calls libm for this one instruction, so as to set errno. */
static inline real quick_sqrt(real x) {
  __asm__("vsqrt.f32 %0, %0" : "+t"(x));
  return x;
}
#define sqrt quick_sqrt
#else
#define sqrt sqrtf
#endif

static inline real quick_floor(real x) {
  const real whole = fabs(x) < 8e6f ? (real)(long)x : x;
  return whole > x ? whole - 1 : whole;
}

/* x within half a turn of zero. A turn is given in two parts, so that the subtraction is exact. */
static inline real reduced(real x) {
  const real rounder = 12582912; /* a sum of this size has no fraction */
  const real sum = x * 0.159154943f + rounder, turns = sum - rounder;
  return (x - turns * 6.28125f) - turns * 1.93530718e-3f;
}

/* These two are least-squares fits over a turn, and are right to about 5e-7. */
static inline real quick_sin(real x) {
  const real r = reduced(x), s = r * r;
  const real tail = -1.98139413e-4f + s * (2.7045981e-6f - s * 2.05295184e-8f);
  return r * (1 + s * (-0.166666093f + s * (8.33266523e-3f + s * tail)));
}

static inline real quick_cos(real x) {
  const real r = reduced(x), s = r * r;
  const real tail = 2.4771339e-5f + s * (-2.7090787e-7f + s * 1.72816135e-9f);
  return 1 + s * (-0.499999922f + s * (0.0416665142f + s * (-1.38878901e-3f + s * tail)));
}

#define LONG_PASS
#define SHORT_PASS
