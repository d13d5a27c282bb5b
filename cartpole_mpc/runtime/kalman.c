/* The matrix loops of the extended Kalman filter. control/mrt/estimator.py has its model.

   predict   P = A P A' + W + B' B
   correct   z = z + K (y - H z)     P = P - K H P     K = P H' / (H P H' + V) */
#include "mrt.h"

static const real DIVERGED = 1e12;

static real dot(const real a[NZ], const real b[NZ]) {
  real sum = 0;
  UNROLLED for (int k = 0; k < NZ; k++) sum += a[k] * b[k];
  return sum;
}

/* A is given by its first NX rows. The others are those of the identity. */
static void propagate(real P[NZ][NZ], real A[NX][NZ]) {
  real AP[NX][NZ];
  for (int i = 0; i < NX; i++) {
    for (int j = 0; j < NZ; j++) AP[i][j] = dot(A[i], P[j]);
  }
  for (int i = 0; i < NX; i++) {
    for (int j = 0; j <= i; j++) P[i][j] = P[j][i] = dot(AP[i], A[j]);
    for (int j = NX; j < NZ; j++) P[i][j] = P[j][i] = AP[i][j];
  }
}

void kalman_predict(const Numbers* n, State* s) {
  Filter* f = &s->filter;
  Transition next;
  next.h = fmin(s->timing.dt / n->substeps, n->longest_step);
  COPY(next.x, f->estimate.state);
  for (int k = 0; k < n->substeps; k++) {
    step_model(n, next.x, s->history.acting, f->estimate.disturbance, &next.h);
  }
  step_transition(n, &next, s);
  for (int k = 0; k < n->substeps; k++) propagate(f->P, next.A);
  for (int i = 0; i < NX; i++) f->z[i] += next.x[i] - f->estimate.state[i];
  for (int i = 0; i < NZ; i++) f->P[i][i] += next.W[i];
#if IMUS
  for (int k = 0; k < NU; k++) {
    for (int i = 0; i < NX; i++) {
      for (int j = 0; j < NX; j++) f->P[i][j] += next.B[k][i] * next.B[k][j];
    }
  }
#endif
}

/* Take a reading y of z[i], with the variance V. Only the first `free` entries of z may change. */
static void take(Filter* f, int i, real y, real V, int free) {
  const real per_S = 1 / (f->P[i][i] + V), innovation = y - f->z[i];
  real P_i[NZ];
  COPY(P_i, f->P[i]);
  for (int c = 0; c < free; c++) {
    const real K = P_i[c] * per_S;
    f->z[c] += K * innovation;
    for (int r = c; r < NZ; r++) f->P[r][c] = f->P[c][r] -= P_i[r] * K;
  }
  /* The same for its own row, in a form that cancels no digits. */
  for (int r = 0; r < NZ; r++) f->P[r][i] = f->P[i][r] = P_i[r] * (V * per_S);
}

/* The readings are independent, so they are taken one at a time, and nothing is inverted. */
void kalman_correct(const Numbers* n, State* s) {
  Filter* f = &s->filter;
  const Measurement* m = &f->measurement;
  real size = 0;
  for (int i = 0; i < NZ; i++) size += fabs(f->z[i]) + fabs(f->P[i][i]);
  if (s->reading.jumped || !(size < DIVERGED)) step_reset_filter(n, s);
  step_measure(n, s);
  for (int i = 0; i < 2 * JOINTS; i++) {
    if (m->taken[i]) take(f, i, m->y[i], m->V[i], m->learns ? NZ : NX);
  }
}
