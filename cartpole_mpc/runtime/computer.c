/* What Python calls, as it cannot see into a Planner. A chip has cartpole_mpc.c in its place. */
#include "planner.h"

typedef struct {
  real cost, violation, iterations, work;
  real rows[]; /* those of planner_publish, and then the multipliers */
} PackedPolicy;

const int planner_size = sizeof(Planner), plan_size = sizeof(Plan);

void planner_set_events(Planner* p, const real* events, int count) {
  p->solver.events = events;
  p->solver.event_count = count;
}

void planner_call_between(Planner* p, void (*between)(void), real work) {
  p->solver.between = between;
  p->solver.between_each = work;
}

void planner_abandon(Planner* p) { p->solver.work = INFINITY; }

void planner_reset(Planner* p) { p->warm = false; }

Status planner_answer(Planner* p, const Observation* seen, PackedPolicy* policy) {
  const Status status = planner_update(p, seen);
  const Ilqr* s = &p->solver;
  const int nodes = s->steps + 1;
  policy->cost = s->v.plan.totals.cost;
  policy->violation = planner_violation(p, status);
  policy->iterations = p->iterations;
  policy->work = s->work;
  planner_publish(p, seen->now, nodes, policy->rows);
  real* row = policy->rows + (1 + NX) * (1 + NU) * nodes;
  for (int i = 0; i < LIMITS; i++) memcpy(row + i * nodes, s->v.multiplier[i], nodes * sizeof *row);
  return status;
}
