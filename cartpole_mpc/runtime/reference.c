/* The reference at each node: the target, as far as a balancing rig can reach it by then.

   To slow down, a cart must first overtake its pole. So one that a far target has drawn to its top
   speed can never stop. Instead it follows a reference that stays ahead of it, at a lower pace. */
#include "planner.h"

static void sample_target(Planner* p) {
  Variables* v = &p->solver.v;
  const Segment *segment = p->segments, *last = p->segments + p->segment_count - 1;
  for (int k = 0; k <= p->solver.steps; k++) {
    const real t = p->solver.start + v->t[k];
    while (segment < last && t >= segment->end) segment++;
    for (int i = 0; i < COUNT(v->reference); i++) {
      v->reference[i][k] = segment->value[i] + segment->slope[i] * (t - segment->start);
    }
  }
}

/* Draw the reference of joint i in, toward its position `here`. True if none had to move. */
static bool keep_in_reach(Planner* p, int i, real here) {
  Variables* v = &p->solver.v;
  const Pace* pace = &p->solver.numbers->pace;
  const real lower = pace->speeds.lower[i], upper = pace->speeds.upper[i];
  bool untouched = true;
  for (int k = 0; k <= p->solver.steps; k++) {
    const real t = fmax(v->t[k], pace->lag[i]);
    const real reached = clip(v->reference[i][k], here + lower * t, here + upper * t);
    if (reached == v->reference[i][k]) {
      if (p->segment_count == 1) break; /* the reach only grows */
      continue;
    }
    v->reference[i][k] = reached;
    v->reference[JOINTS + i][k] = clip(v->reference[JOINTS + i][k], lower, upper);
    untouched = false;
  }
  return untouched;
}

/* A set-point that is within reach is the same on any grid, so it is sampled only once. */
void reference_sample(Planner* p) {
  Variables* v = &p->solver.v;
  if (!p->sampled) sample_target(p);
  p->sampled = p->segment_count == 1;
  if (!p->paced) return;
  real first[NX] = {0}, error[NX];
  for (int i = 0; i < JOINTS; i++) first[i] = v->reference[i][0];
  COPY(error, v->x0);
  state_subtract(first, error); /* with no whole turns */
  for (int i = 0; i < JOINTS; i++) {
    if (!keep_in_reach(p, i, first[i] + error[i])) p->sampled = false;
  }
}
