/* What passes between the step and the planner. The equations are in the generated files. */
#include "cartpole_mpc.h"

#ifndef __AVR__
#include <math.h>
#include <string.h>

#include "cartpole_mpc_tables.h"

enum { JOINTS = CARTPOLE_MPC_JOINTS, DRIVES = CARTPOLE_MPC_DRIVES, STATES = CARTPOLE_MPC_STATES };
enum { NODES = CARTPOLE_MPC_POLICY_NODES, NODE_SIZE = CARTPOLE_MPC_NODE_SIZE };
#define PERIOD (1.0f / CARTPOLE_MPC_RATE)
#define MADE_UP (PERIOD / 20) /* of the time lost, by each good step */
#define COUNT(array) (int)(sizeof array / sizeof *array)

static void copy(volatile float* to, const volatile float* from, int count) {
  for (int i = 0; i < count; i++) to[i] = from[i];
}

static void scatter(float* to, const uint32_t* places, const float* values, int count) {
  for (int i = 0; i < count; i++) to[places[i]] = values[i];
}

void cartpole_mpc_init(cartpole_mpc* c) {
  memset((void*)c, 0, sizeof *c);
  copy(c->numbers, first_numbers, COUNT(first_numbers));
  copy(c->state, first_state, COUNT(first_state));
  copy(c->request, first_request, COUNT(first_request));
  scatter(c->memory, memory_places, first_memory, COUNT(first_memory));
  c->state[STATE_CAUSE] = CARTPOLE_MPC_CAUSE_STARTS_DISABLED;
  c->cause = CARTPOLE_MPC_CAUSE_STARTS_DISABLED;
  c->target_reached = c->targets - 1;
}

bool cartpole_mpc_set_target(cartpole_mpc* c, const float* position) {
  float aim[CARTPOLE_MPC_AIM_SIZE] = {0};
  c->no_target = true;
  for (int i = 0; i < JOINTS; i++) {
    if (!(lowest_target[i] <= position[i] && position[i] <= highest_target[i])) return false;
  }
  cartpole_mpc_aim(first_numbers, aim, position);
  copy(c->target[(c->targets + 1) % 2], aim, COUNT(aim));
  c->targets = c->targets + 1;
  c->no_target = false;
  return true;
}

void cartpole_mpc_enable(cartpole_mpc* c, bool enabled) {
  c->enabled = enabled;
  if (enabled) {
    c->starts = c->starts + 1;
  } else {
    c->stops = c->stops + 1;
  }
}

void cartpole_mpc_missed(cartpole_mpc* c, uint32_t periods) { c->missed = c->missed + periods; }

/* The step. */

static bool stopped(const cartpole_mpc* c) { return c->state[STATE_CAUSE] > 0; }

/* The first cause is the one that is kept. */
static void stop(cartpole_mpc* c, cartpole_mpc_cause cause) {
  if (!stopped(c)) c->state[STATE_CAUSE] = (float)cause;
}

static void obey(cartpole_mpc* c) {
  if (c->stops_obeyed != c->stops) {
    c->stops_obeyed = c->stops;
    stop(c, CARTPOLE_MPC_CAUSE_USER);
  } else if (c->starts_obeyed != c->starts) {
    c->starts_obeyed = c->starts;
    if (!c->enabled || !stopped(c)) return;
    copy(c->state + STATE_KEPT, first_state + STATE_KEPT, COUNT(first_state) - STATE_KEPT);
    c->blind_for = 0;
  }
}

static void lose_time(cartpole_mpc* c, float seconds, cartpole_mpc_cause cause) {
  c->blind_for += seconds;
  if (c->blind_for > LONGEST_BLIND) stop(c, cause);
}

/* s since the last step. */
static float keep_time(cartpole_mpc* c) {
  const uint32_t missed = c->missed - c->missed_counted;
  c->missed_counted += missed;
  c->tick += 1 + missed;
  c->blind_for = c->blind_for > MADE_UP ? c->blind_for - MADE_UP : 0;
  lose_time(c, (float)missed * PERIOD, CARTPOLE_MPC_CAUSE_MISSED_PERIODS);
  return (1 + (float)missed) * PERIOD;
}

static void follow_target(cartpole_mpc* c) {
  c->targets_followed = c->targets;
  const volatile float* aim = c->target[c->targets_followed % 2];
  scatter(c->numbers, pose_number_places, pose_numbers[(int)aim[AIM_POSE]], COUNT(pose_number_places));
  copy(c->request + REQUEST_TARGET, aim, 2 * JOINTS);
  c->state[STATE_DWELL] = 0;
}

/* With no whole turns, which would cost digits. The planner takes them out of its plan. */
static void tell_planner(cartpole_mpc* c) {
  c->observation.tick = c->tick;
  copy(c->observation.state, c->state + STATE_PREDICTED, 2 * JOINTS);
  copy(c->observation.state + 2 * JOINTS, c->state + STATE_DRIVES, STATES - 2 * JOINTS);
  copy(c->observation.state + STATES, c->state + STATE_DISTURBANCE, JOINTS);
}

static void follow_policy(cartpole_mpc* c) {
  const volatile cartpole_mpc_policy* policy = &c->policy[c->policies % 2];
  const float now = (float)(c->tick - policy->tick) * PERIOD;
  const float last = policy->nodes[NODES - 1][0];
  int node = 0;
  while (node < NODES - 2 && policy->nodes[node + 1][0] <= now + PERIOD / 100) node++;
  c->request[REQUEST_NOW] = now;
  c->request[REQUEST_EXPIRES] = !policy->usable ? -1 : last < POLICY_TIMEOUT ? last : POLICY_TIMEOUT;
  for (int k = 0; k < 3; k++) {
    const int shown = node + k < NODES ? node + k : NODES - 1;
    copy(c->request + REQUEST_NODES + k * NODE_SIZE, policy->nodes[shown], NODE_SIZE);
  }
}

static void tell_program(cartpole_mpc* c) {
  const bool blind = !stopped(c) && !(c->state[STATE_VALID] > 0);
  c->cause = blind ? CARTPOLE_MPC_CAUSE_BAD_READING : (cartpole_mpc_cause)(int)c->state[STATE_CAUSE];
  c->target_reached = c->state[STATE_DWELL] >= 1 ? c->targets_followed : c->targets_followed - 1;
  copy(c->velocity, c->state + STATE_VELOCITY, DRIVES);
}

cartpole_mpc_mode cartpole_mpc_step(cartpole_mpc* c, const float* position, float* command) {
  float readings[1 + 2 * JOINTS] = {keep_time(c)};
  for (int i = 0; i < JOINTS; i++) {
    readings[1 + i] = position[i];
    readings[1 + JOINTS + i] = NAN; /* no velocity is measured */
  }
  obey(c);
  if (c->targets_followed != c->targets) follow_target(c);
  cartpole_mpc_observe(c->numbers, c->state, readings);
  if (c->state[STATE_VALID] > 0) {
    tell_planner(c);
  } else {
    lose_time(c, PERIOD, CARTPOLE_MPC_CAUSE_BAD_READING);
  }
  follow_policy(c);
  cartpole_mpc_command(c->numbers, c->state, c->request);
  copy(command, c->state + STATE_COMMAND, DRIVES);
  tell_program(c);
  return modes[(int)c->state[STATE_PHASE]];
}

float cartpole_mpc_velocity(const cartpole_mpc* c, int drive) { return c->velocity[drive]; }

bool cartpole_mpc_at_target(const cartpole_mpc* c) {
  return !c->no_target && c->target_reached == c->targets;
}

cartpole_mpc_cause cartpole_mpc_stopped_by(const cartpole_mpc* c) { return c->cause; }

/* The planner. */

static void plan_for_target(cartpole_mpc* c) {
  c->targets_planned = c->targets;
  const volatile float* aim = c->target[c->targets_planned % 2];
  scatter(c->memory, pose_memory_places, pose_memory[(int)aim[AIM_POSE]], COUNT(pose_memory_places));
  copy(c->memory + MEMORY_TARGET, aim, 2 * JOINTS + DRIVES);
  copy(c->memory + MEMORY_TILT_TARGET, aim, JOINTS);
  c->memory[MEMORY_RETARGETED] = c->memory[MEMORY_STALE] = 1;
}

/* False if no update is due. */
static bool begin_update(cartpole_mpc* c) {
  float* m = c->memory;
  uint32_t tick;
  do { /* again, if a step has come between */
    tick = c->observation.tick;
    if (tick - c->planned_at < (c->policies ? STEPS_FOR_EACH_PLAN : 1u)) return false;
    copy(m + MEMORY_STATE, c->observation.state, STATES + JOINTS);
  } while (tick != c->observation.tick);
  if (c->targets_planned != c->targets) plan_for_target(c);
  m[MEMORY_NOW] = (float)tick * PERIOD;
  m[MEMORY_ELAPSED] = c->policies ? (float)(tick - c->planned_at) * PERIOD : 0;
  m[MEMORY_CLOCK] = 0;
  c->planned_at = tick;
  c->began_afresh = m[MEMORY_AFRESH] > 0;
  return true;
}

static void publish(cartpole_mpc* c) {
  /* Solving afresh takes long, and the rig has been held meanwhile. So it begins now. */
  if (c->began_afresh) c->planned_at = c->observation.tick;
  if (!(c->memory[MEMORY_STATUS] < FAILED)) return;
  volatile cartpole_mpc_policy* policy = &c->policy[(c->policies + 1) % 2];
  policy->tick = c->planned_at;
  policy->usable = SWINGS_UP || c->memory[MEMORY_KEEPS_UP] > 0;
  for (int node = 0; node < NODES; node++) {
    for (int i = 0; i < NODE_SIZE; i++) policy->nodes[node][i] = c->memory[policy_rows[i] + node];
    for (int i = 1 + STATES + DRIVES; i < NODE_SIZE && !FEEDBACK; i++) policy->nodes[node][i] = 0;
  }
  c->policies = c->policies + 1;
}

long cartpole_mpc_plan_for(cartpole_mpc* c, long operations) {
  float* m = c->memory;
  const bool paused = m[MEMORY_BLOCK] > 0;
  if (!paused && !begin_update(c)) return 0;
  const float before = paused ? m[MEMORY_WORK] : 0;
  m[MEMORY_CALL_WORK] = (float)operations;
  if (!cartpole_mpc_chart_run(m)) publish(c);
  return 1 + (long)(m[MEMORY_WORK] - before);
}

bool cartpole_mpc_plan(cartpole_mpc* c) { return cartpole_mpc_plan_for(c, CALL_WORK) > 0; }
#endif
