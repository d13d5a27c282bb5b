/* The solver, which improves one plan from the state x0. It knows nothing of rigs. */
#ifndef CARTPOLE_MPC_ILQR_H
#define CARTPOLE_MPC_ILQR_H
#include "planner_types.h"

typedef struct {
  Variables v; /* all that the passes read and write */
  const PlannerNumbers* numbers;
  int steps;          /* the index of the last node */
  int iterations;     /* counted until the caller zeroes it */
  bool converged;

  Plan* aside; /* while another is tried */
  real multiplier_aside[LIMITS][MAX_NODES];

  real start;         /* s, the time of the first node */
  const real* events; /* s, ascending */
  int event_count;

  /* Work is counted in operations, which is a time on any machine. Infinity abandons a solve. */
  real work;
  void (*between)(void); /* if there is one, it is called after a pass, */
  real between_each;     /* once for so much work */
  real called_at;
} Ilqr;

/* ilqr.c */
void ilqr_run(Ilqr* s, Pass* pass);
void ilqr_update(Ilqr* s);
void ilqr_converge(Ilqr* s);
void ilqr_descend(Ilqr* s, int iterations, real tolerance);
bool ilqr_iterate(Ilqr* s, real tolerance);
real ilqr_try_step(Ilqr* s, real alpha);
void ilqr_roll_out(Ilqr* s);
void ilqr_forget_multipliers(Ilqr* s);
void ilqr_set_aside(Ilqr* s);
void ilqr_take_back(Ilqr* s);

/* grid.c */
void grid_lay(Ilqr* s);
void grid_restart(Ilqr* s);
void grid_advance(Ilqr* s, real elapsed);
void grid_state_at(const Ilqr* s, real t, real x[NX]);
#endif
