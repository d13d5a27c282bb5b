/* The one history of commands: which of them acted, and where those in flight will take the rig. */
#include "mrt.h"

/* `value` has been held for the last `dt` seconds. The history is to reach back so `far`. */
void history_record(History* h, const real value[NU], real dt, real far) {
  if (dt > 0 && h->durations[0] * (SLOTS - 2) >= far) {
    memmove(h->durations + 1, h->durations, (SLOTS - 1) * sizeof(real));
    for (int i = 0; i < NU; i++) {
      memmove(h->commands[i] + 1, h->commands[i], (SLOTS - 1) * sizeof(real));
      h->commands[i][0] = 0;
    }
    h->durations[0] = 0;
  }
  h->durations[0] += dt;
  for (int i = 0; i < NU; i++) {
    h->commands[i][0] += (value[i] - h->commands[i][0]) * (dt / h->durations[0]);
  }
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

/* The same under a triangle, which rises for `after` from the age `newest`, and falls for `before`. */
void history_triangle(const History* h, real newest, real before, real after, real mean[NU]) {
  const real span = before + after, rising = 1 / (after * span), falling = 1 / (before * span);
  real age = -newest, area = 0;
  memset(mean, 0, NU * sizeof *mean);
  for (int k = 0; k < SLOTS && age < span; k++) {
    age = k < SLOTS - 1 ? fmin(age + h->durations[k], span) : span;
    if (age <= 0) continue;
    const real so_far = age < after ? age * age * rising : 1 - (span - age) * (span - age) * falling;
    for (int i = 0; i < NU; i++) mean[i] += (so_far - area) * h->commands[i][k];
    area = so_far;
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
