/* Deciding when the plan is not worth improving, and a better one must be searched for. */
#include "planner.h"

static const real GOOD_ENOUGH = 0.05; /* of the natural cost: no search could gain much on that */
static const real MERIT_JUMP = 1.5;   /* times the last update's cost: the plan has gone bad */
static const real RETRY_PERIOD = 0.04; /* of the horizon, between searches for that reason */
static const real REVIEW_PERIOD = 0.2; /* of the horizon */
static const real STALLED = 0.7; /* a plan whose cost keeps this share over a review period */
static const real MOST_STALL_FACTOR = 3;

static void review(Progress* g, const Ilqr* s) {
  g->review_in = REVIEW_PERIOD * s->numbers->solver.horizon;
  g->reviewed_cost = g->last_cost = s->v.plan.totals.cost;
}

/* A run begins with the solver's plan. */
void progress_start(Progress* g, const Ilqr* s) {
  review(g, s);
  g->stalls = 0;
  g->retry_in = 0;
}

void progress_searched(Progress* g, const Ilqr* s) {
  review(g, s);
  g->retry_in = RETRY_PERIOD * s->numbers->solver.horizon;
}

/* Have the next judgement ask for a search, unless its plan is good enough. */
void progress_give_up(Progress* g) { g->last_cost = g->retry_in = 0; }

/* Find whether the plan has gone bad, or is getting nowhere. */
void progress_judge(Progress* g, const Ilqr* s, real elapsed) {
  const Totals* plan = &s->v.plan.totals;
  const real good_enough = GOOD_ENOUGH * s->numbers->solver.natural_cost;
  g->retry_in -= elapsed;
  g->review_in -= elapsed;
  g->is_poor = plan->merit > MERIT_JUMP * g->last_cost + good_enough && g->retry_in <= 0;
  g->last_cost = plan->cost;
  if (g->is_poor) g->stalls = 0;
  if (g->review_in > 0) return;
  const bool stalled = plan->cost > fmax(STALLED * g->reviewed_cost, good_enough);
  g->stalls = stalled ? g->stalls + 1 : 0;
  g->is_poor = g->is_poor || stalled;
  review(g, s);
}

/* On its merit. A plan that keeps stalling never arrives, so it costs more than it shows. */
real progress_stall_factor(const Progress* g) {
  return clip((real)(g->stalls + 1) / 2, 1, MOST_STALL_FACTOR);
}
