/* A timer steps a rig that stands at its target, and the main loop only polls. */
#define _POSIX_C_SOURCE 200809L
#define _DEFAULT_SOURCE
#include <signal.h>
#include <stdlib.h>
#include <sys/time.h>

#include "cartpole_mpc.h"

static cartpole_mpc c;
static volatile float position[2];

static void on_tick(int number) {
  static int steps;
  const float read[] = {position[0], position[1]};
  float command;
  cartpole_mpc_step(&c, read, &command);
  if (++steps > 1000) _Exit(number);
}

int main(void) {
  const struct sigaction action = {.sa_handler = on_tick};
  const struct itimerval timer = {{0, 1000}, {0, 1000}};
  cartpole_mpc_init(&c);
  sigaction(SIGVTALRM, &action, NULL); /* of its own running time, so a busy computer is no harm */
  setitimer(ITIMER_VIRTUAL, &timer, NULL);
  cartpole_mpc_enable(&c, true);
  while (cartpole_mpc_stopped_by(&c)) continue;
  while (!cartpole_mpc_at_target(&c)) continue;
  position[1] = 0.01f;
  while (cartpole_mpc_velocity(&c, 0) == 0) continue;
  cartpole_mpc_enable(&c, false);
  while (cartpole_mpc_stopped_by(&c) != CARTPOLE_MPC_CAUSE_USER) continue;
  return 0;
}
