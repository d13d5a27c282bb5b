/* Keeping one good plan as time passes: solve, then improve, and search when that is no use.

   No update after the first does much more than its budget of work, which is counted in operations
   and not on the clock, so lock step stays exact. A search takes many updates, so it is made from
   the state that the present plan will have reached when it ends. */
#include "planner.h"

enum { ADOPTION_ITERATIONS = 4 }; /* that fit a search's result to the state really reached */
static const real NEAR = 2;       /* times the limit on the tilt: a pole that tilts less is up */

void planner_attach(Planner* p, const PlannerNumbers* numbers, Plan* spare, int count) {
  p->solver.numbers = numbers;
  p->solver.steps = (int)numbers->solver.steps;
  p->search.candidates = spare;
  p->solver.aside = &spare[count - 1]; /* a search takes it only while no plan lies aside */
}

void planner_aim(Planner* p, const Segment* segments, int count, bool is_new) {
  p->segments = segments;
  p->segment_count = count;
  p->sampled = false;
  p->retargeted = p->retargeted || is_new;
}

static void plan_from(Planner* p, const real x[NX], real ahead) {
  COPY(p->solver.v.x0, x);
  p->solver.start = p->solver.v.given.time = p->seen.now + ahead;
}

static bool is_up(const Planner* p) { return tilt_is_limited(p) && tilt_of(p, p->seen.x) < NEAR; }

static void note_result(Planner* p) {
  p->converged = p->solver.converged;
  p->iterations = p->solver.iterations;
}

/* Beginning again. */

static void search_now(Planner* p, const SearchSize* size, const Plan* seed, real budget) {
  search_begin(&p->search, size, seed);
  search_until(&p->search, &p->solver, budget);
  search_stop(&p->search, &p->solver);
}

static void solve(Planner* p, bool limits_tilt) {
  limits_enforce(p, limits_tilt);
  p->paced = p->paced || limits_tilt;
  search_rewind(&p->solver);
  grid_restart(&p->solver);
  reference_sample(p);
  search_now(p, &p->solver.numbers->effort.first, NULL, INFINITY);
  ilqr_converge(&p->solver);
}

/* The limit on the tilt plays no part in the first plan, unless the pole would fall. */
static void cold_start(Planner* p) {
  solve(p, false);
  if (is_up(p) && tilt_of_plan(p) >= NEAR) {
    solve(p, true);
    if (tilt_limit_fails(p)) solve(p, false);
  } else {
    limits_enforce(p, is_up(p) && tilt_of(p, p->seen.x) < 1);
  }
  p->catch_in = p->broken_for = 0;
  progress_start(&p->progress, &p->solver);
  note_result(p);
}

/* In place of a cold start, a plan that was made elsewhere. */
void planner_begin_with(Planner* p, const Plan* plan) {
  p->solver.v.plan = *plan;
  for (int i = 0; i < NX; i++) p->seen.x[i] = p->last_x[i] = plan->x[i][0];
  p->last_horizon = p->solver.numbers->solver.horizon;
  limits_follow(p);
  search_rewind(&p->solver);
  grid_lay(&p->solver);
  progress_start(&p->progress, &p->solver);
  p->warm = true;
}

/* The plan is of no use here. Make the best one that this update allows, and search on. */
static void recover(Planner* p) {
  Ilqr* s = &p->solver;
  ilqr_forget_multipliers(s); /* as the guesses that it races with have none */
  ilqr_roll_out(s);
  search_now(p, &s->numbers->effort.recovery, &s->v.plan, s->numbers->effort.recovery_budget);
  ilqr_descend(s, 0, s->numbers->solver.tolerance);
  ilqr_run(s, pass_update_multipliers);
  note_result(p);
  progress_start(&p->progress, s);
  progress_give_up(&p->progress);
}

/* Searching, while the present plan lies aside. */

/* Set the plan aside. Gives the merit to beat, with no multipliers, as a fresh plan has none. */
static real challenge(Planner* p) {
  const bool is_down = tilt_is_limited(p) && !is_up(p);
  ilqr_set_aside(&p->solver);
  ilqr_forget_multipliers(&p->solver);
  return (is_down ? progress_stall_factor(&p->progress) : 1) * ilqr_try_step(&p->solver, 0);
}

static void take_back(Planner* p) {
  ilqr_take_back(&p->solver);
  plan_from(p, p->seen.x, 0);
  grid_lay(&p->solver);
  reference_sample(p);
}

static void adopt_if_under(Planner* p, real merit) {
  Ilqr* s = &p->solver;
  ilqr_descend(s, ADOPTION_ITERATIONS, SEARCH_TOLERANCE);
  if (s->v.plan.totals.merit < merit) {
    ilqr_run(s, pass_update_multipliers);
    p->converged = p->progress.is_poor = false;
    p->iterations += ADOPTION_ITERATIONS;
  } else {
    take_back(p);
  }
  progress_searched(&p->progress, s);
}

/* Simply balancing from here needs no forecast of where the rig will be. */
static void try_balancing(Planner* p) {
  const SearchSize balancing = {.guesses = 1, .tries = 1, .polish = 0};
  const real to_beat = challenge(p);
  search_now(p, &balancing, NULL, INFINITY);
  if (p->solver.v.plan.totals.merit < p->solver.aside->totals.merit) {
    adopt_if_under(p, to_beat);
  } else {
    take_back(p);
  }
}

static void go_on_searching(Planner* p) {
  Ilqr* s = &p->solver;
  if (p->search_ends_in < s->numbers->solver.period / 2) {
    const real to_beat = challenge(p);
    search_stop(&p->search, s);
    grid_advance(s, -p->search_ends_in);
    reference_sample(p);
    ilqr_roll_out(s);
    adopt_if_under(p, to_beat);
  } else if (p->search.phase != SEARCH_DONE) {
    real forecast[NX];
    grid_state_at(s, p->search_ends_in, forecast);
    ilqr_set_aside(s);
    plan_from(p, forecast, p->search_ends_in);
    grid_restart(s);
    reference_sample(p);
    search_until(&p->search, s, s->numbers->effort.budget);
    take_back(p);
  }
}

static void search_if_poor(Planner* p) {
  const PlannerNumbers* n = p->solver.numbers;
  progress_judge(&p->progress, &p->solver, p->seen.elapsed);
  p->catch_in -= p->seen.elapsed;
  p->search_ends_in -= p->seen.elapsed;
  if (p->search.phase == SEARCH_IDLE) {
    /* The pole may be up while the plan lets it go, as when a hand has lifted it. */
    const bool may_catch = !p->limits_tilt && p->catch_in <= 0 && is_up(p);
    if (!p->progress.is_poor && !may_catch) return;
    p->catch_in = n->limits.patience;
    try_balancing(p);
    if (!p->progress.is_poor) return;
    search_begin(&p->search, &n->effort.search, NULL);
    p->search_ends_in = n->effort.search_time;
  }
  go_on_searching(p);
}

/* Going on from the last plan. */

/* Whether the state is further than the rig could move, as after a reset or a hard push. */
static bool has_jumped_from(const Planner* p, const real before[NX]) {
  const Limits* limits = &p->solver.numbers->limits;
  real moved[NX];
  COPY(moved, p->seen.x);
  state_subtract(before, moved);
  for (int i = 0; i < 2 * JOINTS; i++) {
    if (fabs(moved[i]) > limits->jump[i] + limits->jump_rate[i] * p->seen.elapsed) return true;
  }
  return false;
}

/* Take any whole turns into the plan. False if the state has jumped away from it. */
static bool follow_state(Planner* p) {
  Ilqr* s = &p->solver;
  real moved[NX], forecast[NX];
  COPY(moved, p->seen.x);
  state_subtract(p->last_x, moved);
  for (int i = 0; i < JOINTS; i++) {
    const real turns = p->seen.x[i] - p->last_x[i] - moved[i];
    for (int k = 0; fabs(turns) > 1 && k <= s->steps; k++) s->v.plan.x[i][k] += turns;
  }
  /* A light link can whip round as fast as a jump, but as it was planned. */
  grid_state_at(s, p->seen.elapsed, forecast);
  return !(has_jumped_from(p, p->last_x) && has_jumped_from(p, forecast));
}

/* Limit it once a plan keeps it small, and free it when the pole must fall. */
static void mind_tilt(Planner* p) {
  const bool broken = p->limits_tilt && tilt_limit_fails(p);
  p->broken_for = broken ? p->broken_for + p->seen.elapsed : 0;
  if (p->broken_for > p->solver.numbers->limits.patience) {
    limits_enforce(p, false);
  } else if (broken && p->search.phase == SEARCH_IDLE) {
    progress_give_up(&p->progress);
  } else if (!p->limits_tilt && is_up(p)) {
    limits_enforce(p, tilt_of_plan(p) < 1);
  }
}

static void warm_start(Planner* p) {
  Ilqr* s = &p->solver;
  const bool follows = follow_state(p), resized = s->numbers->solver.horizon != p->last_horizon;
  limits_enforce(p, p->limits_tilt && follows && (!p->retargeted || is_up(p)));
  if (resized) grid_restart(s);
  grid_advance(s, p->seen.elapsed);
  reference_sample(p);
  if (!follows || resized) {
    recover(p);
    return;
  }
  if (p->retargeted) {
    if (p->search.phase != SEARCH_IDLE) progress_give_up(&p->progress);
    p->search.phase = SEARCH_IDLE;
    p->progress.stalls = 0;
    p->broken_for = 0;
  }
  ilqr_update(s);
  if (s->v.plan.totals.merit == INFINITY) {
    limits_enforce(p, false);
    recover(p);
    return;
  }
  ilqr_run(s, pass_update_multipliers);
  note_result(p);
  mind_tilt(p);
  search_if_poor(p);
}

Status planner_update(Planner* p, const Observation* seen) {
  Ilqr* s = &p->solver;
  const PlannerNumbers* n = s->numbers;
  s->work = s->called_at = 0;
  s->iterations = 0;
  bool finite = isfinite(seen->elapsed);
  for (int i = 0; i < NX; i++) finite = finite && isfinite(seen->x[i]);
  if (!finite) return STATUS_BAD_STATE;

  p->seen = *seen;
  plan_from(p, seen->x, 0);
  COPY(s->v.given.disturbance, seen->disturbance);
  COPY(s->v.penalty, n->solver.penalty);
  limits_follow(p);
  const bool recent = 0 <= seen->elapsed && seen->elapsed < n->solver.horizon / 2;
  p->paced = p->warm;
  p->warm = p->warm && recent && n->effort.warm_start;
  if (p->warm) {
    warm_start(p);
  } else {
    cold_start(p);
  }
  COPY(p->last_x, seen->x);
  p->last_horizon = n->solver.horizon;
  p->retargeted = false;
  p->warm = s->v.plan.totals.merit < INFINITY;

  if (!p->warm) return STATUS_DIVERGED;
  if (limits_violated(p)) return STATUS_LIMITS_VIOLATED;
  if (n->shortfall > 0) return STATUS_TARGET_UNREACHABLE;
  return p->converged ? STATUS_CONVERGED : STATUS_IMPROVING;
}

/* How far the target is out of reach, or else how far the plan passes a limit. */
real planner_violation(const Planner* p, Status status) {
  if (status == STATUS_TARGET_UNREACHABLE) return p->solver.numbers->shortfall;
  real worst = 0;
  for (int i = 0; i < LIMITS; i++) worst = fmax(worst, limits_excess(p, i));
  return worst;
}

/* The plan's first nodes, as rows of that length: the time, x, the real commands, and K. */
void planner_publish(const Planner* p, real start, int nodes, real* rows) {
  const Variables* v = &p->solver.v;
  const PlannerNumbers* n = p->solver.numbers;
  real *x = rows + nodes, *u = x + NX * nodes, *K = u + NU * nodes;
  for (int k = 0; k < nodes; k++) rows[k] = start + v->t[k];
  for (int i = 0; i < NX; i++) memcpy(x + i * nodes, v->plan.x[i], nodes * sizeof *x);
  for (int i = 0; i < NU; i++) {
    const real lower = n->model.commands.lower[i], upper = n->model.commands.upper[i];
    const real dead_band = n->model.dead_band[i];
    for (int k = 0; k < nodes; k++) {
      const real net = clip(v->plan.u[i][k], lower, upper);
      u[i * nodes + k] = net + (net > 0 ? dead_band : net < 0 ? -dead_band : 0);
    }
    for (int j = 0; j < NX; j++) memcpy(K + (i * NX + j) * nodes, v->plan.K[i][j], nodes * sizeof *K);
  }
  if (!n->effort.feedback) memset(K, 0, NU * NX * nodes * sizeof *K);
  /* The last node has no input or gain of its own, so it repeats the one before. */
  for (int i = 1; nodes > p->solver.steps && i <= NU + NU * NX; i++) {
    u[i * nodes - 1] = u[i * nodes - 2];
  }
}
