/* The limit keeper: after this command, can the backup still bring the rig to rest in its limits?

   The equations are in control/mrt/keeper.py. If the answer is no, the command moves toward full
   braking, just so far that it is yes. */
#include "mrt.h"

/* How far each driven joint passes its limits at each node, after `first` and then the backup.
   True if none does, which a NaN does not show. */
static bool is_safe(const Numbers* n, const Scenario* c, const real first[NU], Excess e[NODES]) {
  Backup b;
  COPY(b.x, c->x);
  COPY(b.command, first);
  step_hold(n, &b, c);
  step_model(n, b.x, b.applied, c->disturbance, &c->hold);
  bool safe = true;
  for (int k = 0; k < NODES; k++) {
    if (k > 0) step_model(n, b.x, b.applied, c->disturbance, &n->longest_step);
    b.is_last = k == NODES - 1;
    step_back_up(n, &b, c);
    e[k] = b.excess;
    UNROLLED for (int j = 0; j < 4 * NU; j++) safe = safe && b.excess.values[j] <= 0;
  }
  return safe;
}

/* The first limit of drive i that is passed, or -1. Odd ones are upper limits. */
static int first_passed(const Excess e[NODES], int i) {
  for (int k = 0; k < NODES; k++) {
    for (int j = 0; j < 4; j++) {
      if (e[k].values[j * NU + i] > 0) return j;
    }
  }
  return -1;
}

/* The least share of the way from one command to the other that keeps drive i's limits, if each
   excess changes in proportion. Where they cannot all be kept, the sooner ones are. */
static real share_needed(const Excess asked[NODES], const Excess braked[NODES], int i) {
  real least = 0, most = 1;
  for (int k = 0; k < NODES; k++) {
    for (int j = i; j < 4 * NU; j += NU) {
      const real excess = asked[k].values[j], relief = excess - braked[k].values[j];
      if (relief > 0) least = clip(excess / relief, least, most);
      if (relief < 0) most = clip(excess / relief, least, most);
    }
  }
  return least;
}

/* The backup's first command, in place of the one that was asked for. */
static void back_up_now(const Numbers* n, const Scenario* c, const real x[NX], real command[NU]) {
  Backup b = {0};
  COPY(b.x, x);
  memcpy(b.command, command, sizeof b.command);
  step_back_up(n, &b, c);
  for (int i = 0; i < NU; i++) {
    const real one = c->backward[i], other = c->forward[i];
    command[i] = clip(b.command[i], fmin(one, other), fmax(one, other));
  }
}

void keeper_keep(const Numbers* n, State* s) {
  const History* h = &s->history;
  real* command = s->demand.kept;
  Scenario c;
  Excess asked[NODES], braked[NODES];

  /* The delay may be longer than believed, so that older commands have yet to act. */
  const real unforeseen = fmax(s->guard.longest_delay - h->delay, 0);
  history_mean(h, h->delay, unforeseen, c.in_flight);
  step_scenario(n, &c, s);
  if (unforeseen > 0) step_model(n, c.x, c.in_flight, c.disturbance, &unforeseen);
  if (is_safe(n, &c, command, asked)) return;

  if (isnan(asked[NODES - 1].values[0])) { /* the rollout blew up, so it tells nothing */
    back_up_now(n, &c, s->seen.estimate.state, command);
    return;
  }

  real brake[NU];
  for (int i = 0; i < NU; i++) {
    const int limit = first_passed(asked, i);
    brake[i] = limit < 0 ? command[i] : limit % 2 ? c.backward[i] : c.forward[i];
  }
  is_safe(n, &c, brake, braked);
  for (int i = 0; i < NU; i++) command[i] += share_needed(asked, braked, i) * (brake[i] - command[i]);
}
