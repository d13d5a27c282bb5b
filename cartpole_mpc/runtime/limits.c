/* The bounds on the planned states: the rig's limits, and one on the tilt of a balanced pole.

   A cart arrives sooner if it lets its pole fall and swings it up again on the way, and some
   weights would choose that. So while the pole is up, plans must keep it near its target. */
#include "planner.h"

/* A limit that has moved past the rig waits until that is back, or the pole would fall. */
void limits_follow(Planner* p) {
  const Limits* asked = &p->solver.numbers->limits;
  for (int i = 0; i < JOINTS; i++) {
    const real q = p->seen.x[i], lower = asked->states.lower[i], upper = asked->states.upper[i];
    p->lower[i] = p->warm && q < lower ? fmin(lower, p->lower[i]) : lower;
    p->upper[i] = p->warm && q > upper ? fmax(upper, p->upper[i]) : upper;
  }
}

/* Of each position in x, from the end of the target. */
static void errors_of(const Planner* p, const real x[NX], real error[NX]) {
  real goal[NX] = {0};
  memcpy(goal, p->segments[p->segment_count - 1].value, JOINTS * sizeof *goal);
  memcpy(error, x, NX * sizeof *x);
  state_subtract(goal, error);
}

/* Give the solver the limits in force, narrowed to that on the tilt or not. */
void limits_enforce(Planner* p, bool on_tilt) {
  const Limits* limits = &p->solver.numbers->limits;
  Given* given = &p->solver.v.given;
  real error[NX];
  errors_of(p, p->seen.x, error);
  p->limits_tilt = on_tilt;
  COPY(given->lower, limits->states.lower);
  COPY(given->upper, limits->states.upper);
  for (int i = 0; i < JOINTS; i++) {
    const real centre = p->seen.x[i] - error[i]; /* in the state's own turn */
    const real room = on_tilt ? limits->tilt[i] : INFINITY;
    given->lower[i] = fmax(p->lower[i], centre - room);
    given->upper[i] = fmin(p->upper[i], centre + room);
  }
}

/* At most how far the plan passes one of the real limits, which lie a margin beyond its own. */
real limits_excess(const Planner* p, int i) {
  const Variables* v = &p->solver.v;
  const real excess = v->plan.totals.excess[i] - p->solver.numbers->limits.margin[i];
  if (i >= JOINTS) return excess;
  return excess - fmin(v->given.lower[i] - p->lower[i], p->upper[i] - v->given.upper[i]);
}

bool limits_violated(const Planner* p) {
  for (int i = 0; i < LIMITS; i++) {
    if (limits_excess(p, i) > p->solver.numbers->limits.slack[i]) return true;
  }
  return false;
}

/* It is not, unless the rig can travel while it balances. */
bool tilt_is_limited(const Planner* p) {
  for (int i = 0; i < JOINTS; i++) {
    if (p->solver.numbers->limits.tilt[i] < INFINITY) return true;
  }
  return false;
}

/* As a share of the limit. */
real tilt_of(const Planner* p, const real x[NX]) {
  real error[NX], most = 0;
  errors_of(p, x, error);
  for (int i = 0; i < JOINTS; i++) {
    most = fmax(most, fabs(error[i]) / p->solver.numbers->limits.tilt[i]);
  }
  return most;
}

real tilt_of_plan(const Planner* p) {
  real x[NX], most = 0;
  for (int k = 0; k <= p->solver.steps; k++) {
    for (int i = 0; i < NX; i++) x[i] = p->solver.v.plan.x[i][k];
    most = fmax(most, tilt_of(p, x));
  }
  return most;
}

/* The plan has given up keeping it, or passes the rig's own limits, which matter more. */
bool tilt_limit_fails(const Planner* p) {
  for (int i = 0; i < JOINTS; i++) {
    if (p->solver.v.plan.totals.excess[i] > p->solver.numbers->limits.tilt[i]) return true;
  }
  return limits_violated(p);
}
