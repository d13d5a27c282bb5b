/* iLQR with a line search and regularisation, inside an augmented Lagrangian.

   The equations of each pass are in solver/equations.py. This is the order in which they run. */
#include "ilqr.h"

static const real SHORTEST_STEP = 0.005;
static const real LONG_STEP = 1.2, LONGEST_STEP = 3; /* the lengths over 1 that are worth trying */
static const real ARMIJO = 0.05; /* the share of the expected decrease that a step must achieve */
static const real MU_MIN = 1e-2, MU_MAX = 1e6;
static const real MAX_PENALTY_GROWTH = 1e4;
static const real NEGLIGIBLE_MERIT = 1e-9; /* of the natural cost */

/* An update trusts the local model with a step that promises so little, if the gaps are small. */
static const real SMALL_STEP = 0.03;   /* of the merit, over the square of the iterations allowed */
static const real SLIGHT_MERIT = 1e-5; /* or this share of the natural cost */
static const real SMALL_GAP = 0.05;    /* natural sizes */
static const real TRUST_RADIUS = 0.3;  /* natural sizes, over the iterations allowed */

/* A rollout has diverged if it multiplies the merit by so much, and adds this share of the natural
   cost. Multiple shooting then takes over, for as long as the gaps are not large. */
static const real DIVERGENCE = 1.5, DIVERGENCE_FLOOR = 0.01;
static const real LARGE_GAP = 10; /* natural sizes */
enum { SHOTS = 2 }; /* for each iteration allowed: with no rollout, they cost about half as much */

void ilqr_run(Ilqr* s, Pass* pass) {
  s->work += pass(s->numbers, &s->v, s->steps + 1);
  if (s->between && s->work - s->called_at >= s->between_each) {
    s->called_at = s->work;
    s->between();
  }
}

/* A plan with NaN is worse than any other. */
static real finite_or_infinite(real merit) { return merit < INFINITY ? merit : INFINITY; }

static bool is_stationary(const Ilqr* s, real tolerance) {
  const real scale = s->v.plan.totals.merit + NEGLIGIBLE_MERIT * s->numbers->solver.natural_cost;
  return fabs(s->v.expected) <= tolerance * scale;
}

static bool is_improvable(const Ilqr* s) {
  return !s->converged && s->v.plan.totals.merit < INFINITY && s->work < INFINITY;
}

static bool gaps_under(const Ilqr* s, real size) { return s->v.gap < size * size; }

/* Linearise, and find the step k, the gains K and the decrease that they promise. */
static void backward_pass(Ilqr* s) {
  Variables* v = &s->v;
  ilqr_run(s, pass_linearize);
  ilqr_run(s, pass_add_up);
  ilqr_run(s, pass_backward);
  if (fabs(v->expected) + v->plan.totals.merit < INFINITY) return;
  memset(v->k, 0, sizeof v->k);
  memset(v->plan.K, 0, sizeof v->plan.K);
  v->expected = NAN;
  v->plan.totals.merit = finite_or_infinite(v->plan.totals.merit);
}

/* Roll a step of length alpha out from x0, as the trial. Gives its merit. */
real ilqr_try_step(Ilqr* s, real alpha) {
  s->v.alpha = alpha;
  ilqr_run(s, pass_forward);
  return s->v.trial.merit = finite_or_infinite(s->v.trial.merit);
}

static void accept_trial(Ilqr* s) {
  COPY(s->v.plan.x, s->v.x_trial);
  COPY(s->v.plan.u, s->v.u_trial);
  s->v.plan.totals = s->v.trial;
}

/* Follow the plan's feedback from x0, and make the result the plan. */
void ilqr_roll_out(Ilqr* s) {
  ilqr_try_step(s, 0);
  accept_trial(s);
}

/* Trust the local model more after a long step, and less after a short one. */
static void regularize(Plan* plan, real alpha) {
  if (2 * alpha >= 1) plan->mu = plan->mu > MU_MIN ? plan->mu / 4 : 0;
  if (4 * alpha < 1) plan->mu = clip(plan->mu * (alpha > 0 ? 4 : 16), MU_MIN, MU_MAX);
}

/* Take the longest step that lowers the merit enough, if there is one. */
static void line_search(Ilqr* s) {
  Plan* plan = &s->v.plan;
  const real expected = s->v.expected < 0 ? 0 : s->v.expected;
  real alpha = plan->first_alpha > LONG_STEP ? plan->first_alpha : 1;
  s->iterations++;
  for (; alpha > SHORTEST_STEP; alpha = alpha > 1 ? 1 : alpha / 2) {
    const real ratio = (plan->totals.merit - ilqr_try_step(s, alpha)) / expected;
    if (ratio > ARMIJO * alpha) {
      /* iLQR leaves out the curvature of the dynamics, and often steps short. Next time, begin
         where a parabola through this step has its minimum. */
      plan->first_alpha = alpha * alpha / fmax(2 * alpha - ratio, alpha * alpha / LONGEST_STEP);
      accept_trial(s);
      regularize(plan, alpha);
      return;
    }
  }
  plan->first_alpha = 1;
  regularize(plan, 0);
}

static void find_step(Ilqr* s, real tolerance) {
  backward_pass(s);
  if (is_stationary(s, tolerance) && s->v.plan.mu >= 1) {
    s->v.plan.mu = 0; /* the step may be small only because it is damped */
    backward_pass(s);
  }
  s->converged = is_stationary(s, tolerance);
}

/* One step, unless it promises under `tolerance` of the merit. False if no more would help. */
bool ilqr_iterate(Ilqr* s, real tolerance) {
  find_step(s, tolerance);
  if (is_improvable(s)) line_search(s);
  return is_improvable(s);
}

/* Up to so many such steps. The gains are then those of the last plan. */
void ilqr_descend(Ilqr* s, int iterations, real tolerance) {
  find_step(s, tolerance);
  for (int i = 0; i < iterations && is_improvable(s); i++) {
    line_search(s);
    find_step(s, tolerance);
  }
}

/* The method of multipliers. It has converged if the plan is stationary and the limits settled. */
void ilqr_converge(Ilqr* s) {
  const SolverNumbers* n = &s->numbers->solver;
  Variables* v = &s->v;
  real was_unsettled = INFINITY;
  for (int outer = 0; outer < n->max_outer; outer++) {
    ilqr_descend(s, (int)n->max_inner, n->tolerance);
    ilqr_run(s, pass_check_multipliers);
    ilqr_run(s, pass_update_multipliers);
    s->converged = s->converged && v->unsettled <= n->limit_tolerance;
    if (s->converged) break;
    const bool slow = v->unsettled > fmax(was_unsettled / 4, n->limit_tolerance);
    for (int i = 0; slow && i < LIMITS; i++) {
      const bool on_input = NX <= i && i < NX + NU; /* whose penalty is stiff from the start */
      if (!on_input) v->penalty[i] = fmin(10 * v->penalty[i], MAX_PENALTY_GROWTH * n->penalty[i]);
    }
    was_unsettled = v->unsettled;
    ilqr_roll_out(s);
  }
  COPY(v->penalty, n->penalty);
}

/* Take the whole step on the local model, within a trust region. */
static void linear_step(Ilqr* s, real radius) {
  s->v.radius = radius;
  ilqr_run(s, pass_linear_forward);
  s->iterations++;
}

/* Close the gaps by whole steps on the local model, as in multiple shooting.

   Saturated feedback cannot hold an unstable rig to a plan that it has been pushed off. These
   steps are not clipped, so they keep the plan's shape until the bounds' penalty has acted. */
static void shoot(Ilqr* s, int allowed) {
  const Variables* v = &s->v;
  ilqr_set_aside(s);
  for (int i = 0; i < SHOTS * allowed; i++) {
    linear_step(s, INFINITY);
    backward_pass(s);
    if (!(gaps_under(s, LARGE_GAP) && v->expected < INFINITY)) {
      ilqr_take_back(s);
      ilqr_roll_out(s);
      ilqr_descend(s, allowed / 2, s->numbers->solver.tolerance);
      s->converged = false;
      return;
    }
    if (gaps_under(s, SMALL_GAP) && fabs(v->expected) < SMALL_STEP * v->plan.totals.merit) return;
  }
}

/* Improve the plan for a new x0.

   Usually the step is so small that the local model can be trusted with it, and nothing need be
   rolled out. That is the real-time iteration of Diehl, Bock and Schloeder (2005). */
void ilqr_update(Ilqr* s) {
  const SolverNumbers* n = &s->numbers->solver;
  Variables* v = &s->v;
  const int allowed = (int)n->iterations;
  for (int i = 0; i < NX; i++) v->plan.x[i][0] = v->x0[i];
  backward_pass(s);

  const real merit = v->plan.totals.merit;
  const real tolerance = SMALL_STEP / (n->iterations * n->iterations);
  const real small = tolerance * merit + SLIGHT_MERIT * n->natural_cost;
  if (gaps_under(s, SMALL_GAP) && fabs(v->expected) < small) {
    linear_step(s, TRUST_RADIUS / n->iterations);
    regularize(&v->plan, 1);
    s->converged = is_stationary(s, n->tolerance);
    return;
  }

  s->converged = false;
  const real diverged = DIVERGENCE * merit + DIVERGENCE_FLOOR * n->natural_cost;
  if (ilqr_try_step(s, 0) < diverged || !gaps_under(s, LARGE_GAP)) {
    accept_trial(s);
    line_search(s);
  } else if (ilqr_try_step(s, 1) < diverged) { /* the step keeps the rollout on the plan */
    accept_trial(s);
    s->iterations++;
  } else {
    shoot(s, allowed);
    return;
  }
  if (allowed > 1) ilqr_descend(s, allowed - 1, fmax(tolerance / 10, n->tolerance));
}

void ilqr_forget_multipliers(Ilqr* s) { memset(s->v.multiplier, 0, sizeof s->v.multiplier); }

void ilqr_set_aside(Ilqr* s) {
  *s->aside = s->v.plan;
  COPY(s->multiplier_aside, s->v.multiplier);
}

void ilqr_take_back(Ilqr* s) {
  s->v.plan = *s->aside;
  COPY(s->v.multiplier, s->multiplier_aside);
}
