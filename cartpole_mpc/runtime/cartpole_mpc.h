/* Nonlinear MPC for one rig, with its estimator, its guard and its limit keeper.

   `step` may interrupt any other function here. Those must not interrupt each other, but for `imu` and
   `drive`, which may each be called from one interrupt or thread of your choice. */
#ifndef CARTPOLE_MPC_H
#define CARTPOLE_MPC_H

#include <stdbool.h>
#include <stdint.h>

#include "cartpole_mpc_chip.h"
#include "cartpole_mpc_rig.h"

#ifdef __cplusplus
extern "C" {
#endif

/* Room for the struct Controller of controller.h, whose names stay out of your program. */
typedef union {
  unsigned char bytes[CARTPOLE_MPC_SIZE];
  void* alignment;
} cartpole_mpc;

/* It starts disabled. */
void cartpole_mpc_init(cartpole_mpc* controller);

/* Call it CARTPOLE_MPC_RATE times a second, with a position for each joint, in m or rad. It gives
   a command for each drive, in N, N m, V or, for a stepper, an acceleration. Leave the whole turns
   out of a wheel's angle, as they cost a float its digits. */
cartpole_mpc_mode cartpole_mpc_step(cartpole_mpc* controller, const float* position, float* command);

/* Call it before each step, with [gx, gy, gz, ax, ay, az] in the IMU's axes, in rad/s and m/s^2. They
   stand in for a joint that has no encoder, whose position `step` ignores. A step that has no new
   reading then has a bad one. A rig with no IMU ignores them. */
void cartpole_mpc_imu(cartpole_mpc* controller, const float* imu);

/* Call it before a step that comes late, with the number of periods that had no step. The rig stops
   after a gap of a fifth of its time constant, or if over one period in 20 keeps being missed.
   Readings that are not finite count likewise. */
void cartpole_mpc_missed(cartpole_mpc* controller, uint32_t periods);

/* Call it whenever there is time. It is false if there was nothing to do. */
bool cartpole_mpc_plan(cartpole_mpc* controller);

/* The same, for a program with no timer. It calls `between` after each pass along the horizon, which
   takes well under a period. That may call any function here but `init` and `plan`. */
bool cartpole_mpc_plan_with(cartpole_mpc* controller, void (*between)(void));

/* A position for each joint. It is false if one is not finite, or is outside the limits that plans
   keep. The rig then keeps its old target, but `at_target` is false until it reaches a new one. */
bool cartpole_mpc_set_target(cartpole_mpc* controller, const float* position);

/* A two-wheeler's speed ahead in m/s, and its turn to the left in rad/s, until it is told otherwise,
   is disabled or falls. It is false for any other rig, or if one is not finite. Nothing changes then. */
bool cartpole_mpc_drive(cartpole_mpc* controller, float speed, float turn_rate);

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
