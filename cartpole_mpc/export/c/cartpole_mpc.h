/* Nonlinear MPC for one rig, with its estimator, its guard and its limit keeper.

   `step` may interrupt any other function here. Those must not interrupt each other. */
#ifndef CARTPOLE_MPC_H
#define CARTPOLE_MPC_H

#ifdef __AVR__
#error "An Uno, a Nano or a Mega is too small for the controller. Flash firmware/cartpole_board, and run `cartpole-mpc up --port` on a computer."
#else
#if (defined(__arm__) && !defined(__ARM_FP)) || (defined(__riscv) && !defined(__riscv_flen)) || \
    defined(__XTENSA_SOFT_FLOAT__) || defined(__mips_soft_float) || defined(__MSP430__)
#error "With no floating-point unit (FPU), the controller is far too slow. Build for a chip that has one, such as a Cortex-M4F, with its FPU on. Or flash firmware/cartpole_board, and run `cartpole-mpc up --port` on a computer."
#endif

#include <stdbool.h>
#include <stdint.h>

#include "cartpole_mpc_rig.h"

#ifdef __cplusplus
extern "C" {
#endif

typedef struct {
  uint32_t tick;
  float state[CARTPOLE_MPC_STATES + CARTPOLE_MPC_JOINTS]; /* and then the disturbance */
} cartpole_mpc_observation;

typedef struct {
  uint32_t tick; /* of its first node */
  bool usable;
  float nodes[CARTPOLE_MPC_POLICY_NODES][CARTPOLE_MPC_NODE_SIZE]; /* t, x, u and K */
} cartpole_mpc_policy;

/* Its members are private. */
typedef struct {
  /* Only `step` uses these. */
  float numbers[CARTPOLE_MPC_NUMBERS_SIZE];
  float state[CARTPOLE_MPC_STATE_SIZE];
  float request[CARTPOLE_MPC_REQUEST_SIZE];
  uint32_t tick, targets_followed, stops_obeyed, starts_obeyed, missed_counted;
  float blind_for; /* s without a step or a reading, less what good steps have made up for */

  /* Only `plan` uses these. */
  float memory[CARTPOLE_MPC_MEMORY_SIZE];
  uint32_t planned_at, targets_planned;
  bool began_afresh;

  /* What is written outside `step` goes into the idle one of a pair, and a count then says so. */
  volatile cartpole_mpc_policy policy[2];
  volatile float target[2][CARTPOLE_MPC_AIM_SIZE];
  volatile uint32_t policies, targets, stops, starts, missed;
  volatile bool enabled, no_target; /* the last was refused, or is still being taken */

  /* What `step` tells the others. */
  volatile cartpole_mpc_observation observation;
  volatile float velocity[CARTPOLE_MPC_DRIVES];
  volatile uint32_t target_reached; /* equal to `targets` while it rests at the last of them */
  volatile cartpole_mpc_cause cause;
} cartpole_mpc;

/* It starts disabled. */
void cartpole_mpc_init(cartpole_mpc* controller);

/* Call it CARTPOLE_MPC_RATE times a second, with a position for each joint, in m or rad. It gives
   a command for each drive, in N, N m, V or, for a stepper, an acceleration. */
cartpole_mpc_mode cartpole_mpc_step(cartpole_mpc* controller, const float* position, float* command);

/* Call it before a step that comes late, with the number of periods that had no step. The rig stops
   after a gap of a fifth of its time constant, or if over one period in 20 keeps being missed.
   Readings that are not finite count likewise. */
void cartpole_mpc_missed(cartpole_mpc* controller, uint32_t periods);

/* Call it whenever there is time. It is false if there was nothing to do. */
bool cartpole_mpc_plan(cartpole_mpc* controller);

/* The same, but it pauses soon after so many operations. It gives how many it did. */
long cartpole_mpc_plan_for(cartpole_mpc* controller, long operations);

/* A position for each joint. It is false if one is not finite, or is outside the limits that plans
   keep. The rig then keeps its old target, but `at_target` is false until it reaches a new one. */
bool cartpole_mpc_set_target(cartpole_mpc* controller, const float* position);

/* It acts at the next step. Disabling brakes to rest, so go on calling `step` and obeying it; an
   earlier cause is kept. Enabling ends any stop, but waits one step for a stop that is still due. */
void cartpole_mpc_enable(cartpole_mpc* controller, bool enabled);

/* These tell of the last step. The velocity is the one that a stepper is to reach by the next. */
float cartpole_mpc_velocity(const cartpole_mpc* controller, int drive);
bool cartpole_mpc_at_target(const cartpole_mpc* controller);
cartpole_mpc_cause cartpole_mpc_stopped_by(const cartpole_mpc* controller);

#ifdef __cplusplus
}
#endif
#endif
#endif
