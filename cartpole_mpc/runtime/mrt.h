/* The MRT: for each measurement, `mrt_observe` and then `mrt_command`.

   The caller fills in `readings` and `request` of the state first. `first` is the state at the
   start of a run. A policy is given as planner_publish writes it, with its number of nodes. */
#ifndef CARTPOLE_MPC_MRT_H
#define CARTPOLE_MPC_MRT_H
#include "mrt_types.h"

/* It gives the cause for which the rig is disabled, if it is. */
Cause mrt_observe(const Numbers* n, State* s);
void mrt_command(const Numbers* n, State* s, Source source, const real* policy, int nodes);

/* Orders, which come between steps. */
bool mrt_enable(const Numbers* n, State* s, const State* first); /* false if it was enabled */
void mrt_disable(const Numbers* n, State* s, Cause cause);
void mrt_restart(const Numbers* n, State* s, const State* first);
void mrt_aim(State* s, const real target[2 * JOINTS]);

/* Whether a plan, with a row of `x` for each state, keeps to mrt.swing_up. */
bool mrt_may_follow(const Numbers* n, const real goal[JOINTS], const real* x, int nodes);

/* history.c */
void history_record(History* h, const real value[NU], real dt, real far);
void history_mean(const History* h, real newest, real span, real mean[NU]);
void history_triangle(const History* h, real newest, real before, real after, real mean[NU]);
void history_predict(const Numbers* n, const History* h, const real disturbance[JOINTS], real x[NX]);

/* guard.c */
void guard_measure_delay(const Numbers* n, State* s);

/* keeper.c */
void keeper_keep(const Numbers* n, State* s);

/* kalman.c */
void kalman_predict(const Numbers* n, State* s);
void kalman_correct(const Numbers* n, State* s);
#endif
