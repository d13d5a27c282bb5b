/* The discrete LQR, for matrices of any size, row by row. No chip gets this. */
#include "real.h"

#define MAX_DOUBLINGS 30
#define DIED_AWAY 1e-12 /* the transition's sum of squares, which is about the error in P */

/* C += A B */
static void add_product(int rows, int inner, int columns, real A[rows][inner],
                        real B[inner][columns], real C[rows][columns]) {
  for (int i = 0; i < rows; i++) {
    for (int k = 0; k < inner; k++) {
      for (int j = 0; j < columns; j++) C[i][j] += A[i][k] * B[k][j];
    }
  }
}

static void product(int rows, int inner, int columns, real A[rows][inner], real B[inner][columns],
                    real C[rows][columns]) {
  memset(C, 0, sizeof(real[rows][columns]));
  add_product(rows, inner, columns, A, B, C);
}

static void transpose(int rows, int columns, real A[rows][columns], real A_T[columns][rows]) {
  for (int i = 0; i < rows; i++) {
    for (int j = 0; j < columns; j++) A_T[j][i] = A[i][j];
  }
}

/* By Gauss-Jordan elimination on [A, I], with partial pivoting. A singular A gives NaN. */
static void invert(int n, real A[n][n]) {
  real M[n][2 * n], row[2 * n];
  for (int i = 0; i < n; i++) {
    for (int j = 0; j < n; j++) M[i][j] = A[i][j], M[i][n + j] = i == j;
  }
  for (int k = 0; k < n; k++) {
    int pivot = k;
    for (int i = k + 1; i < n; i++) {
      if (fabs(M[i][k]) > fabs(M[pivot][k])) pivot = i;
    }
    for (int j = 0; j < 2 * n; j++) row[j] = M[pivot][j] / M[pivot][k];
    memmove(M[pivot], M[k], sizeof row);
    for (int i = 0; i < n; i++) {
      const real factor = M[i][k];
      for (int j = 0; j < 2 * n; j++) M[i][j] = i == k ? row[j] : M[i][j] - factor * row[j];
    }
  }
  for (int i = 0; i < n; i++) COPY(A[i], M[i] + n);
}

/* Double the horizon, whose transition is A and whose cost is P. G is what the inputs can do.

   W = (I + G P)^-1,   P += A' P W A,   G += A W G A',   A = A W A */
static void double_horizon(int n, real A[n][n], real G[n][n], real P[n][n]) {
  real W[n][n], WA[n][n], WG[n][n], A_T[n][n], part[n][n];
  product(n, n, n, G, P, W);
  for (int i = 0; i < n; i++) W[i][i] += 1;
  invert(n, W);
  product(n, n, n, W, A, WA);
  product(n, n, n, W, G, WG);
  transpose(n, n, A, A_T);

  product(n, n, n, A_T, P, part);
  add_product(n, n, n, part, WA, P);
  product(n, n, n, A, WG, part);
  add_product(n, n, n, part, A_T, G);
  product(n, n, n, A, WA, part);
  memcpy(A, part, sizeof part);
}

static bool has_died_away(int n, real A[n][n]) {
  real squares = 0;
  for (int i = 0; i < n; i++) {
    for (int j = 0; j < n; j++) squares += A[i][j] * A[i][j];
  }
  return squares < DIED_AWAY;
}

/* Writes K [m, n] and then P [n, n], unless no feedback stabilises the system. */
void discrete_lqr(int n, int m, real A[n][n], real B[n][m], real Q[n][n], real R[m][m],
                  real result[m + n][n]) {
  real transition[n][n], G[n][n], P[n][n], B_T[m][n], inverse[m][m], part[m][n], BPA[m][n];
  transpose(n, m, B, B_T);
  COPY(inverse, R);
  invert(m, inverse);
  product(m, m, n, inverse, B_T, part);
  product(n, m, n, B, part, G); /* B R^-1 B' */
  COPY(transition, A);
  COPY(P, Q);
  for (int k = 0; !has_died_away(n, transition); k++) {
    if (k == MAX_DOUBLINGS) return;
    double_horizon(n, transition, G, P);
  }

  /* K = (R + B' P B)^-1 B' P A */
  product(m, n, n, B_T, P, part);
  product(m, n, n, part, A, BPA);
  COPY(inverse, R);
  add_product(m, n, m, part, B, inverse);
  invert(m, inverse);
  product(m, m, n, inverse, BPA, result);
  memcpy(result + m, P, sizeof P);
}
