/* A chip's way into the MRT and the planner, and what passes between the two. */
#include "cartpole_mpc.h"

#include "controller.h"
#include "tables.h"

#define PERIOD (1 / CARTPOLE_MPC_RATE)
#define MADE_UP (PERIOD / 20) /* of the time lost, by each good step */

typedef char has_room[sizeof(Controller) <= sizeof(cartpole_mpc) ? 1 : -1];

/* No compiler can see through this call, so none moves a read or a write across it. */
static void nothing(void) {}
static void (*const volatile fence)(void) = nothing;

static void plan_for_aim(Controller* c, bool is_new) {
  c->aims_planned = c->aims;
  const Aim* aim = &c->aim[c->aims_planned % 2];
  memcpy(c->segment.value, aim->state, sizeof aim->state);
  memcpy(c->segment.value + 2 * JOINTS, aim->command, sizeof aim->command);
  planner_attach(&c->planner, &planner_numbers[(int)aim->pose], c->spare, SPARE_PLANS);
  planner_aim(&c->planner, &c->segment, 1, is_new);
}

static void follow_aim(Controller* c) {
  c->aims_followed = c->aims;
  const Aim* aim = &c->aim[c->aims_followed % 2];
  c->numbers = &mrt_numbers[(int)aim->pose];
  mrt_aim(&c->state, aim->state);
}

void cartpole_mpc_init(cartpole_mpc* controller) {
  Controller* c = memset(controller, 0, sizeof *c);
  c->state = first_state;
  c->aim[0] = first_aim;
  follow_aim(c);
  plan_for_aim(c, false);
  planner_begin_with(&c->planner, &first_plan);
  mrt_disable(c->numbers, &c->state, c->cause = CAUSE_STARTS_DISABLED);
  c->aim_reached = c->aims - 1;
}

bool cartpole_mpc_set_target(cartpole_mpc* controller, const float* position) {
  Controller* c = (Controller*)controller;
  const Limits* limits = &planner_numbers[0].limits;
  c->no_target = true;
  for (int i = 0; i < JOINTS; i++) {
    const real q = position[i];
    if (!(limits->states.lower[i] <= q && q <= limits->states.upper[i])) return false;
  }
  chip_aim(&mrt_numbers[0], &c->aim[(c->aims + 1) % 2], position);
  fence();
  c->aims = c->aims + 1;
  c->no_target = false;
  return true;
}

void cartpole_mpc_imu(cartpole_mpc* controller, const float* imu) {
#if IMUS
  Controller* c = (Controller*)controller;
  COPY(c->imu[(c->imus + 1) % 2], imu);
  fence();
  c->imus = c->imus + 1;
#else
  (void)controller, (void)imu;
#endif
}

bool cartpole_mpc_drive(cartpole_mpc* controller, float speed, float turn_rate) {
#if TWO_WHEELER
  Controller* c = (Controller*)controller;
  if (!(isfinite(speed) && isfinite(turn_rate))) return false;
  real* asked = c->drive[(c->drives + 1) % 2];
  asked[0] = clip(speed, -ABSURD, ABSURD);
  asked[1] = clip(turn_rate, -ABSURD, ABSURD);
  fence();
  c->drives = c->drives + 1;
#else
  (void)controller, (void)speed, (void)turn_rate;
#endif
  return TWO_WHEELER;
}

void cartpole_mpc_enable(cartpole_mpc* controller, bool enabled) {
  Controller* c = (Controller*)controller;
  c->enabled = enabled;
  if (enabled) {
    c->starts = c->starts + 1;
  } else {
    c->stops = c->stops + 1;
  }
}

void cartpole_mpc_missed(cartpole_mpc* controller, uint32_t periods) {
  Controller* c = (Controller*)controller;
  c->missed = c->missed + periods;
}

/* The step. */

static void obey(Controller* c) {
  if (c->stops_obeyed != c->stops) {
    c->stops_obeyed = c->stops;
    mrt_disable(c->numbers, &c->state, CAUSE_USER);
  } else if (c->starts_obeyed != c->starts) {
    c->starts_obeyed = c->starts;
    if (c->enabled && mrt_enable(c->numbers, &c->state, &first_state)) c->blind_for = 0;
  }
#if TWO_WHEELER
  if (c->drives_taken != c->drives) {
    c->drives_taken = c->drives;
    COPY(c->state.request.drive, c->drive[c->drives_taken % 2]);
  }
#endif
}

static void take_readings(Controller* c, const float* position) {
  State* s = &c->state;
  for (int i = 0; i < JOINTS; i++) {
    s->readings.position[i] = i == NO_ENCODER ? NAN : position[i];
    s->readings.velocity[i] = NAN; /* none is measured */
  }
#if IMUS
  const uint32_t imus = c->imus;
  fence();
  COPY(s->readings.imu, c->imu[imus % 2]);
  for (int i = 0; i < 6 && imus == c->imus_taken; i++) s->readings.imu[i] = NAN;
  c->imus_taken = imus;
#endif
}

static void lose_time(Controller* c, real seconds, Cause cause) {
  c->blind_for += seconds;
  if (seconds > 0 && c->blind_for > LONGEST_BLIND) mrt_disable(c->numbers, &c->state, cause);
}

/* s since the last step. */
static real keep_time(Controller* c) {
  const uint32_t missed = c->missed - c->missed_counted;
  c->missed_counted += missed;
  c->tick += 1 + missed;
  c->blind_for = fmax(c->blind_for - MADE_UP, 0);
  lose_time(c, (real)missed * PERIOD, CAUSE_MISSED_PERIODS);
  return (1 + (real)missed) * PERIOD;
}

/* With no whole turns, which would cost digits. The planner takes them out of its plan. */
static void tell_planner(Controller* c) {
  COPY(c->seen.x, c->state.seen.observation);
  memcpy(c->seen.x, c->state.seen.predicted, JOINTS * sizeof(real));
#if TWO_WHEELER
  for (int i = 0; i < JOINTS; i++) c->seen.x[i] -= c->state.place.position[i];
#endif
  COPY(c->seen.disturbance, c->state.seen.disturbance);
  /* No swing may be followed, so none is searched for. The plan for the catch is kept ready. */
  if (!mrt_numbers[0].swings_up && !c->state.hand.may_balance) {
    c->seen = (Observation){0};
    memcpy(c->seen.x, c->state.request.target, sizeof c->state.request.target);
  }
  c->seen_delay = c->state.history.delay;
  c->seen_at = c->tick;
}

static void tell_program(Controller* c) {
  const State* s = &c->state;
  const bool blind = s->sent.phase == PHASE_BAD_READING;
  c->cause = blind ? CAUSE_BAD_READING : (Cause)s->guard.alarm.cause;
  c->aim_reached = s->dwell >= 1 ? c->aims_followed : c->aims_followed - 1;
  for (int i = 0; i < NU; i++) c->velocity[i] = s->sent.setpoint.velocity[i];
}

cartpole_mpc_mode cartpole_mpc_step(cartpole_mpc* controller, const float* position, float* command) {
  Controller* c = (Controller*)controller;
  State* s = &c->state;
  const Policy* policy = &c->policy[c->policies % 2];
  s->readings.elapsed = keep_time(c);
  s->readings.stamp = (real)(c->tick - policy->tick) * PERIOD;
  take_readings(c, position);
  obey(c);
  if (c->aims_followed != c->aims) follow_aim(c);
  mrt_observe(c->numbers, s);
  if (s->seen.valid) {
    tell_planner(c);
  } else {
    lose_time(c, PERIOD, CAUSE_BAD_READING);
  }
  mrt_command(c->numbers, s, SOURCE_POLICY, policy->rows, policy->nodes);
  memcpy(command, s->sent.command, sizeof s->sent.command);
  tell_program(c);
  return modes[(int)s->sent.phase];
}

float cartpole_mpc_velocity(const cartpole_mpc* controller, int drive) {
  return ((const Controller*)controller)->velocity[drive];
}

bool cartpole_mpc_at_target(const cartpole_mpc* controller) {
  const Controller* c = (const Controller*)controller;
  return !c->no_target && c->aim_reached == c->aims;
}

cartpole_mpc_cause cartpole_mpc_stopped_by(const cartpole_mpc* controller) {
  return (cartpole_mpc_cause)((const Controller*)controller)->cause;
}

/* The planner. */

/* False if no update is due. */
static bool update(Controller* c) {
  Observation seen;
  uint32_t tick;
  do { /* again, if a step has come between */
    tick = c->seen_at;
    if (tick - c->planned_at < (c->policies ? STEPS_FOR_EACH_PLAN : 1u)) return false;
    fence();
    seen = c->seen;
    c->planned_delay = c->seen_delay;
    fence();
  } while (tick != c->seen_at);
  if (c->aims_planned != c->aims) plan_for_aim(c, true);
  seen.now = (real)tick * PERIOD;
  seen.elapsed = c->policies ? (real)(tick - c->planned_at) * PERIOD : 0;
  c->planned_at = tick;
  c->was_warm = c->planner.warm;
  c->status = planner_update(&c->planner, &seen);
  return true;
}

static void publish(Controller* c) {
  const Numbers* n = &mrt_numbers[0];
  /* A cold start takes long, and the rig has been held meanwhile. So its plan begins now. */
  if (!c->was_warm) c->planned_at = c->seen_at;
  if (c->status >= STATUS_BAD_STATE) return;
  Policy* policy = &c->policy[(c->policies + 1) % 2];
  const real* x = (const real*)c->planner.solver.v.plan.x;
  policy->tick = c->planned_at;
  policy->nodes = mrt_may_follow(n, c->segment.value, x, MAX_NODES) ? POLICY_NODES : 0;
  planner_publish(&c->planner, c->planned_delay, POLICY_NODES, policy->rows);
  fence();
  c->policies = c->policies + 1;
}

bool cartpole_mpc_plan_with(cartpole_mpc* controller, void (*between)(void)) {
  Controller* c = (Controller*)controller;
  c->planner.solver.between = between;
  if (!update(c)) return false;
  publish(c);
  return true;
}

bool cartpole_mpc_plan(cartpole_mpc* controller) { return cartpole_mpc_plan_with(controller, NULL); }
