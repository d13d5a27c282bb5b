/* What a `cartpole_mpc` holds. */
#ifndef CARTPOLE_MPC_CONTROLLER_H
#define CARTPOLE_MPC_CONTROLLER_H
#include <stdint.h>

#include "chip_types.h"
#include "mrt.h"
#include "planner.h"

typedef struct {
  uint32_t tick; /* of its observation */
  int nodes;     /* 0 if it is not to be followed */
  real rows[(1 + NX) * (1 + NU) * POLICY_NODES];
} Policy;

typedef struct {
  /* Only `step` uses these. */
  State state;
  const Numbers* numbers;
  uint32_t tick, aims_followed, stops_obeyed, starts_obeyed, missed_counted;
  real blind_for; /* s without a step or a reading, less what good steps have made up for */

  /* Only `plan` uses these. */
  Planner planner;
  Plan spare[SPARE_PLANS];
  Segment segment;
  Status status;
  uint32_t planned_at, aims_planned;
  real planned_delay;
  bool was_warm;

  /* What is written outside `step` goes into the idle one of a pair, and a count then says so. */
  Policy policy[2];
  Aim aim[2];
  volatile uint32_t policies, aims, stops, starts, missed;
  volatile bool enabled, no_target; /* the last was refused, or is still being taken */
#if IMUS
  real imu[2][6];
  volatile uint32_t imus;
  uint32_t imus_taken; /* by `step` */
#endif
#if TWO_WHEELER
  real drive[2][2];
  volatile uint32_t drives;
  uint32_t drives_taken; /* likewise */
#endif

  /* What `step` tells the others. */
  Observation seen;
  real seen_delay; /* s after `seen_at`, for which it is predicted */
  volatile uint32_t seen_at;
  volatile real velocity[NU];
  volatile uint32_t aim_reached; /* equal to `aims` while it rests at the last of them */
  volatile Cause cause;
} Controller;
#endif
