/* The control step's decisions. Its equations are in control/mrt/step.py. */
#include "mrt.h"

#include <stddef.h>

static Cause cause_of(const State* s) { return (Cause)s->guard.alarm.cause; }

static bool is_driving(const State* s) { return s->sent.driving_for > 0; }

/* A two-wheeler, until it is stood up again. */
static bool has_fallen(const State* s) {
#if ROLLS
  return s->fall.fell;
#else
  return (void)s, false;
#endif
}

/* A two-wheeler that a hand has stood up, and still holds. */
static bool is_poised(const State* s) {
#if ROLLS
  return s->fall.poised_for > 0;
#else
  return (void)s, false;
#endif
}

static bool has_still_reading(const State* s) {
  for (int i = 0; i < JOINTS; i++) {
    if (s->encoders.still_for[i] > 0) return true;
  }
  return false;
}

static void remember_command(const Numbers* n, State* s) {
  History* h = &s->history;
  const real dt = s->timing.dt, delay = n->measures_delay ? s->guard.delay : n->delay;
  /* A new delay comes in gradually, or the observations' time could step back. */
  h->delay = clip(delay, h->delay - dt / 2, h->delay + dt / 2);
  history_record(h, s->sent.command, dt, h->delay + n->memory);
  history_mean(h, h->delay, dt, h->acting);
  history_record(&s->outputs, s->outputs.acting, dt, n->output_memory);
}

Cause mrt_observe(const Numbers* n, State* s) {
  Seen* seen = &s->seen;
  const bool is_in_charge = s->sent.phase != PHASE_STANDING_BY;
  /* The guard's work on a sample is shared between two steps, to keep the longest one short. */
  if (is_in_charge && s->motion.fresh && !has_fallen(s)) step_watch(n, s);
  step_read(n, s);
  remember_command(n, s);
  kalman_predict(n, s);
  if (has_fallen(s)) step_reset_filter(n, s); /* what it learnt as it fell is false */
  kalman_correct(n, s);
  if (is_driving(s) && has_still_reading(s)) { /* dead reckoning */
    const real h = fmin(s->timing.dt, n->longest_step);
    step_model(n, seen->reckoned, s->history.acting, s->guard.pull, &h);
  }
  step_believe(n, s);

  COPY(seen->predicted, seen->estimate.state);
  history_predict(n, &s->history, seen->estimate.disturbance, seen->predicted);
  step_observe(n, s);

  if (is_in_charge) {
    step_check(n, s);
    if (s->motion.fresh) guard_measure_delay(n, s);
  }
  return cause_of(s);
}

static bool is_current(const Numbers* n, const State* s, const real* policy, int nodes) {
  return nodes > 1 && s->seen.now <= fmin(policy[0] + n->policy_timeout, policy[nodes - 1]);
}

static void follow(const Numbers* n, State* s, const real* policy, int nodes) {
  Interval now;
  int first = 0;
  while (first < nodes - 2 && policy[first + 1] < s->seen.now + (real)1e-6) first++;
  for (int k = 0; k < 3; k++) {
    const real* value = policy + (first + k < nodes ? first + k : nodes - 1);
    for (int i = 0; i < COUNT(*now.nodes); i++, value += nodes) now.nodes[k][i] = *value;
  }
  step_track(n, s->demand.net, &now, s);
}

/* The table of transitions. The first line that holds gives the phase. */
static Phase next_phase(const State* s, Source source, bool has_policy) {
  const bool disabled = cause_of(s) != CAUSE_NONE;
  const bool lets_go = source == SOURCE_NONE || source == SOURCE_HELD;
  if (source == SOURCE_OTHER_MRT) return PHASE_STANDING_BY;
  if (disabled && is_driving(s) && s->demand.brakes && !lets_go) return PHASE_STOPPING;
  if (disabled) return PHASE_DISABLED;
  if (source == SOURCE_HELD) return PHASE_NO_MEASUREMENT;
  if (source == SOURCE_NONE) return PHASE_RELEASED;
  if (source == SOURCE_AWAITED && s->timing.count < 2) return PHASE_NO_POLICY;
  if (!s->seen.valid) return PHASE_BAD_READING;
  if (source == SOURCE_EXCITATION) return PHASE_EXCITING;
  if (has_fallen(s)) return is_driving(s) && s->demand.brakes ? PHASE_FALLEN : PHASE_LYING;
  if (!s->hand.may_balance && s->hand.braking_for > 0) return PHASE_FALLEN;
  if (!s->hand.may_balance) return PHASE_AWAITING_HAND;
  if (is_poised(s)) return PHASE_POISED;
  if (source == SOURCE_LAW) return PHASE_OWN_LAW;
  if (has_policy) return PHASE_TRACKING;
  if (s->demand.balances) return PHASE_BALANCING;
  return PHASE_BRAKING;
}

void mrt_command(const Numbers* n, State* s, Source source, const real* policy, int nodes) {
  const bool has_policy = is_current(n, s, policy, nodes);
  step_await_hand(n, s);

  /* Find the net command that may be needed, and whether it would work. */
  if (cause_of(s) != CAUSE_NONE || has_fallen(s)) {
    if (is_driving(s)) step_come_to_rest(n, s);
  } else if (s->hand.may_balance && source == SOURCE_LAW) {
    COPY(s->demand.net, s->request.command);
  } else if (s->hand.may_balance && has_policy) {
    follow(n, s, policy, nodes);
  } else {
    step_fall_back(n, s);
  }

  const Phase phase = next_phase(s, source, has_policy);
  s->sent.phase = phase;
  if (phase == PHASE_NO_POLICY) return;
  step_ask(n, s);
  if (s->demand.is_kept) keeper_keep(n, s);
  step_send(n, s);
}

/* Start again, but keep the clock, the count of turns, the last measurement and the target. */
bool mrt_enable(const Numbers* n, State* s, const State* first) {
  const size_t kept = offsetof(State, history);
  if (cause_of(s) == CAUSE_NONE) return false;
  memcpy((char*)s + kept, (const char*)first + kept, sizeof *s - kept);
  s->history.delay = n->delay;
  return true;
}

/* With these, the commands may not reach the motor as they should, so braking could do harm. */
static bool forbids_braking(Cause cause) {
  return cause == CAUSE_CONFLICT || cause == CAUSE_BOARD || cause == CAUSE_NOT_HANGING ||
         cause == CAUSE_WRONG_WAY || cause == CAUSE_STARTS_DISABLED;
}

/* It brakes to rest, and then commands zero. The first cause is the one that is kept. */
void mrt_disable(const Numbers* n, State* s, Cause cause) {
  if (cause_of(s) == CAUSE_NONE) s->guard.alarm.cause = cause;
  if (is_driving(s) && !forbids_braking(cause)) {
    s->sent.phase = PHASE_STOPPING;
  } else {
    mrt_command(n, s, SOURCE_NONE, NULL, 0);
  }
}

/* Forget all that belongs to the run so far. Being disabled and the target do not. */
void mrt_restart(const Numbers* n, State* s, const State* first) {
  const Cause cause = cause_of(s);
  const Request request = s->request;
  *s = *first;
  s->request = request;
  s->history.delay = n->delay;
  if (cause != CAUSE_NONE) mrt_disable(n, s, cause);
}

void mrt_aim(State* s, const real target[2 * JOINTS]) {
  COPY(s->request.target, target);
  s->dwell = 0;
}

/* While a hand lifts the pole, the MPC's plan is a swing-up, and it may keep to that. */
bool mrt_may_follow(const Numbers* n, const real goal[JOINTS], const real* x, int nodes) {
  Lean lean;
  COPY(lean.goal, goal);
  for (int k = 0; !n->swings_up && k < nodes; k++) {
    for (int i = 0; i < JOINTS; i++) lean.q[i] = x[i * nodes + k];
    step_lean(n, &lean);
    if (lean.fallen) return false;
  }
  return true;
}
