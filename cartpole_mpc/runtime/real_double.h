/* Double precision. Include real.h, and not this. */
typedef double real;

/* x = turns * pi + r, with pi in two parts so that the subtraction is exact. */
static inline real reduced(real x, real* sign) {
  const real turns = rint(x * 0.3183098861837907);
  *sign = 1 - 2 * fabs(turns - 2 * rint(turns / 2));
  return (x - turns * 3.141592651605606) - turns * 1.984187159361081e-09;
}

/* The sum of c[i] s^i, by Estrin's scheme, for a short chain of dependencies. */
static inline real series(const real c[11], real s) {
  const real s2 = s * s, s4 = s2 * s2, s8 = s4 * s4;
  const real first = (c[0] + s * c[1]) + s2 * (c[2] + s * c[3]);
  const real second = (c[4] + s * c[5]) + s2 * (c[6] + s * c[7]);
  return (first + s4 * second) + s8 * ((c[8] + s * c[9]) + s2 * c[10]);
}

/* Taylor's series, which are exact to rounding for |r| < pi / 2. */
static inline real quick_sin(real x) {
  const real c[] = {1, -1 / 6., 1 / 120., -1 / 5040., 1 / 362880., -1 / 39916800., 1 / 6227020800.,
                    -1 / 1307674368e3, 1 / 355687428096e3, -1 / 121645100408832e3,
                    1 / 5109094217170944e4};
  real sign;
  const real r = reduced(x, &sign);
  return (sign * r) * series(c, r * r);
}

static inline real quick_cos(real x) {
  const real c[] = {1, -1 / 2., 1 / 24., -1 / 720., 1 / 40320., -1 / 3628800., 1 / 479001600.,
                    -1 / 87178291200., 1 / 20922789888e3, -1 / 6402373705728e3,
                    1 / 243290200817664e4};
  real sign;
  const real r = reduced(x, &sign);
  return sign * series(c, r * r);
}

/* For the generated passes. Scheduling gains a fifth, but takes long on much code. */
#define LONG_PASS __attribute__((flatten))
#define SHORT_PASS __attribute__((flatten, optimize("schedule-insns", "sched-pressure")))
