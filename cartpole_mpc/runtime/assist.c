/* After a law's command, can a backup still catch the poles? The equations are in
   control/mrt/catch.py. Laws run only on a computer, so no chip gets this file. */
#include "assist_types.h"
#include "mrt.h"

/* The keeper allows for a delay until it is disproved, which may take many swings. That would take
   the rig from a brisk law that is right. Here one sample that is half a contradiction off will do. */
static real longest_likely_delay(const Numbers* n, const Guard* g) {
  int k = DELAYS - 1;
  while (k > 0 && g->delay_costs[k] > n->spacing / 4) k--;
  return fmin(n->first_delay + (real)k * n->delay_step, g->longest_delay);
}

/* The rig when the next command takes effect, at the latest. */
static Catch foreseen(const Numbers* n, const State* s) {
  const History* h = &s->history;
  Catch c = {0};
  c.unforeseen = fmax(longest_likely_delay(n, &s->guard) - h->delay, 0);
  history_mean(h, h->delay, c.unforeseen, c.command);
  catch_begin(n, &c, s);
  return c;
}

static void hand_to(const Numbers* n, Catch* c, const Backups* backups, int which) {
  memcpy(c->gain, backups->gains + which * NU, sizeof c->gain);
  catch_aim(n, c, backups);
}

static bool catches(const Numbers* n, Catch c, const Backups* backups, int which) {
  hand_to(n, &c, backups, which);
  for (int k = 0; k < backups->steps; k++) {
    catch_advance(n, &c, backups);
    if (!c.holds) return false;
  }
  return true;
}

/* The first backup that catches after the state's request, or -1. */
int assist_catcher(const Numbers* n, const State* s, const Backups* backups) {
  Catch c = foreseen(n, s);
  catch_obey(n, &c, s);
  for (int k = 0; k < BACKUPS; k++) {
    if (catches(n, c, backups, k)) return k;
  }
  return -1;
}

/* That backup's command takes the place of the request. */
void assist_overrule(const Numbers* n, State* s, const Backups* backups, int which) {
  Catch c = foreseen(n, s);
  for (int i = 0; i < NU; i++) c.weak[i] = 1; /* it may ask for all that the motor has */
  hand_to(n, &c, backups, which);
  catch_advance(n, &c, backups);
  COPY(s->request.command, c.command);
}
