/* Where the nodes lie in time, in s from the first of them.

   The last node is one horizon later. Those between stay where they are as time passes, so the
   last plan is an exact start for the next, and a multiplier stays with its instant. The node
   nearest to each event moves onto it. */
#include "ilqr.h"

static const real HALF = 0.499; /* so that rounding never decides for an event that is midway */

static real spacing_of(const Ilqr* s) { return s->numbers->solver.horizon / (real)s->steps; }

/* An input planned for a mere instant would be a poor one to hold until the next update. */
static real shortest_step(const Ilqr* s) {
  return HALF * fmin(spacing_of(s), s->numbers->solver.period);
}

void grid_lay(Ilqr* s) {
  Variables* v = &s->v;
  const int last = s->steps;
  const real spacing = spacing_of(s), second = v->plan.second;
  const real latest = s->numbers->solver.horizon - shortest_step(s);
  v->t[0] = 0;
  for (int k = 1; k < last; k++) v->t[k] = fmin(second + (real)(k - 1) * spacing, latest);
  v->t[last] = s->numbers->solver.horizon;
  memset(v->event, 0, sizeof v->event);
  v->event[last] = 1;

  for (int i = 0; i < s->event_count; i++) {
    const real due = s->events[i] - s->start;
    const real nearest = 1 + floor((due - second) / spacing + HALF);
    if (nearest < 1) continue;
    if (nearest >= (real)last) break;
    v->t[(int)nearest] = fmin(due, latest);
    v->event[(int)nearest] = 1;
  }
  for (int k = 0; k < last; k++) v->h[k] = v->t[k + 1] - v->t[k];
}

/* Space the nodes evenly. */
void grid_restart(Ilqr* s) {
  s->v.plan.second = spacing_of(s);
  grid_lay(s);
}

static void shift(real row[MAX_NODES], int count) { memmove(row, row + 1, count * sizeof *row); }

/* The new last interval repeats the last input, with no feedback. */
static void drop_first_node(Ilqr* s) {
  Plan* plan = &s->v.plan;
  const int last = s->steps;
  for (int i = 0; i < NX; i++) shift(plan->x[i], last);
  for (int i = 0; i < LIMITS; i++) shift(s->v.multiplier[i], last - 1);
  for (int i = 0; i < NU; i++) {
    shift(plan->u[i], last - 1);
    for (int j = 0; j < NX; j++) {
      shift(plan->K[i][j], last - 1);
      plan->K[i][j][last - 1] = plan->K[i][j][last] = 0;
    }
  }
}

/* Move the horizon on, and the plan with it. */
void grid_advance(Ilqr* s, real elapsed) {
  s->v.plan.second -= elapsed;
  for (grid_lay(s); s->v.t[1] <= shortest_step(s); grid_lay(s)) {
    drop_first_node(s);
    s->v.plan.second += spacing_of(s);
  }
}

void grid_state_at(const Ilqr* s, real t, real x[NX]) {
  const Variables* v = &s->v;
  int k = 0;
  while (k < s->steps - 1 && t >= v->t[k + 1]) k++;
  const real share = fmin((t - v->t[k]) / v->h[k], 1);
  for (int i = 0; i < NX; i++) {
    x[i] = v->plan.x[i][k] + share * (v->plan.x[i][k + 1] - v->plan.x[i][k]);
  }
}
