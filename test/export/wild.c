/* Wild readings, targets and orders, past the wrap of the clock. It prints the largest command. */
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

#include "cartpole_mpc.h"
#include "controller.h"

int main(void) {
  static cartpole_mpc c;
  const float wild[] = {NAN, INFINITY, -INFINITY, 1e30f, -3e38f, 9e5f, 1e-40f, 7.0f};
  float largest = 0;
  cartpole_mpc_init(&c);
  Controller* inside = (Controller*)&c;
  inside->tick = inside->planned_at = inside->seen_at = 0xFFFFFFFFu - 500;
  for (int k = 0; k < 1500; k++) {
    float position[] = {0.1f * sinf(0.02f * (float)k), 3 * cosf(0.01f * (float)k)}, command;
    if (k > 100 && rand() % 8 == 0) position[rand() % 2] = wild[rand() % 8];
    if (k % 400 > 390) position[0] = position[1] = wild[k / 400 + 4];
    if (rand() % 50 == 0) cartpole_mpc_set_target(&c, position);
    if (rand() % 20 == 0) cartpole_mpc_enable(&c, rand() % 5);
    cartpole_mpc_step(&c, position, &command);
    if (!(fabsf(command) <= largest)) largest = isnan(command) ? INFINITY : fabsf(command);
    if (k % 4 == 0) cartpole_mpc_plan(&c);
  }
  printf("%g %lu\n", (double)largest, (unsigned long)inside->policies);
  return 0;
}
