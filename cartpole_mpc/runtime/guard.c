/* For each sample of the motion: weigh each delay. control/mrt/faults.py has the equations.

   A delay's cost is how much longer than the best one it has contradicted the motion, in s. */
#include "mrt.h"

static real delay_of(const Numbers* n, int k) { return n->first_delay + (real)k * n->delay_step; }

static bool is_plausible(const Numbers* n, const Guard* g, int k) {
  return g->delay_costs[k] < n->delay_proof;
}

/* Follow the best delay once the stated one is implausible, unless a fault or the model may be why. */
void guard_measure_delay(const Numbers* n, State* s) {
  Guard* g = &s->guard;
  const Motion* m = &s->motion;
  Answer answer;
  step_answer(n, &answer, s);
  int best = (int)g->delay_index;
  for (int k = 0; k < DELAYS; k++) {
    history_triangle(&s->outputs, delay_of(n, k), m->before, m->after, g->outputs[k]);
    step_weigh_delay(n, &g->delay_costs[k], g->outputs[k], &answer);
  }
  for (int k = 0; k < DELAYS; k++) {
    if (g->delay_costs[k] < g->delay_costs[best]) best = k;
  }
  const real least = g->delay_costs[best];
  g->least_misfit = least / m->after;
  for (int k = 0; k < DELAYS; k++) {
    g->delay_costs[k] = fmin(g->delay_costs[k] - least, 2 * n->delay_proof);
  }
  const bool is_stated = fabs(g->delay - n->delay) < n->delay_step / 2;
  const bool stays = is_stated && is_plausible(n, g, (int)g->delay_index);
  if (!stays && !g->suspect.cause && !n->unsettled) g->delay_index = (real)best;

  int longest = DELAYS - 1;
  while (longest > best && !is_plausible(n, g, longest)) longest--;
  g->delay = delay_of(n, (int)g->delay_index);
  g->longest_delay = fmin(delay_of(n, longest), g->delay + n->unstated_delay);
  COPY(s->motion.outputs, g->outputs[(int)g->delay_index]);
}
