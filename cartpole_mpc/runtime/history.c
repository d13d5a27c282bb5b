/* The one history of commands: which of them acted, and where those in flight will take the rig. */
#include "mrt.h"

/* The command that was sent has been held for the last `dt` seconds. */
void history_record(const Numbers* n, History* h, const real sent[NU], real dt) {
  if (dt > 0 && h->durations[0] >= n->slot) {
    memmove(h->durations + 1, h->durations, (SLOTS - 1) * sizeof(real));
    for (int i = 0; i < NU; i++) {
      memmove(h->commands[i] + 1, h->commands[i], (SLOTS - 1) * sizeof(real));
      h->commands[i][0] = 0;
    }
    h->durations[0] = 0;
  }
  h->durations[0] += dt;
  for (int i = 0; i < NU; i++) {
    h->commands[i][0] += (sent[i] - h->commands[i][0]) * (dt / h->durations[0]);
  }
  /* A learnt delay comes in gradually, or the observations' time could step back. */
  h->delay = clip(n->delay, h->delay - dt / 2, h->delay + dt / 2);
  history_mean(h, h->delay, dt, h->acting);
}

/* Of the commands whose ages are from `newest` to `span` more. The last reaches back for ever. */
void history_mean(const History* h, real newest, real span, real mean[NU]) {
  real age = -newest;
  memset(mean, 0, NU * sizeof *mean);
  for (int k = 0; k < SLOTS && age < span && span > 0; k++) {
    const real older = k < SLOTS - 1 ? age + h->durations[k] : span;
    const real share = (clip(older, 0, span) - clip(age, 0, span)) / span;
    for (int i = 0; i < NU; i++) mean[i] += share * h->commands[i][k];
    age = older;
  }
}

/* Take x on by the delay, through the commands in flight. */
void history_predict(const Numbers* n, const History* h, const real disturbance[JOINTS], real x[NX]) {
  real age = 0;
  int k = 0;
  while (k < SLOTS - 1 && age + h->durations[k] < h->delay) age += h->durations[k++];
  const int oldest = k;
  for (; k >= 0 && h->delay > 0; k--) {
    const real step = k == oldest ? h->delay - age : h->durations[k];
    real command[NU];
    for (int i = 0; i < NU; i++) command[i] = h->commands[i][k];
    step_model(n, x, command, disturbance, &step);
  }
}
