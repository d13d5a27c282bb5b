/* After a law's command, can a backup still catch the poles? The equations are in
   control/mrt/assist.py. Laws run only on a computer, so no chip gets this file. */
#include "assist_types.h"
#include "mrt.h"

/* The keeper allows for a delay until it is disproved, which may take many swings. That would take
   the rig from a brisk law that is right. Here one sample that is half a contradiction off will do. */
static real longest_likely_delay(const Numbers* n, const Guard* g) {
  int k = DELAYS - 1;
  while (k > 0 && g->delay_costs[k] > n->spacing / 4) k--;
  return fmin(n->first_delay + (real)k * n->delay_step, g->longest_delay);
}

static bool catches(const Numbers* n, Catch c, const Backups* backups, int which) {
  memcpy(c.gain, backups->gains + which * NU, sizeof c.gain);
  for (int k = 0; k < backups->steps; k++) {
    catch_advance(n, &c, backups);
    if (!c.holds) return false;
  }
  return true;
}

/* The command is the state's request. */
bool assist_can_catch(const Numbers* n, const State* s, const Backups* backups) {
  const History* h = &s->history;
  Catch c;
  c.unforeseen = fmax(longest_likely_delay(n, &s->guard) - h->delay, 0);
  history_mean(h, h->delay, c.unforeseen, c.command);
  catch_begin(n, &c, s, backups);
  for (int k = 0; k < BACKUPS; k++) {
    if (catches(n, c, backups, k)) return true;
  }
  return false;
}
