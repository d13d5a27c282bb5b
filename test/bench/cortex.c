/* The exported controller on qemu's Cortex-M4F. SysTick runs `step`, and the main loop `plan`.
   The plant is on the host, and takes no time. SysTick counts 40 instructions a tick. */
#include <stdint.h>

#include "cartpole_mpc.h"

#define REGISTER(address) (*(volatile uint32_t*)address)
#define SYSTICK_VALUE REGISTER(0xE000E018)
enum { TICKS = (int)(84e6 / 1.5 / 40 / CARTPOLE_MPC_RATE), STACK = 4096, PAINT = 0x5A5A5A5A };

static uint32_t stack[STACK] __attribute__((section(".stack"), aligned(8)));
static cartpole_mpc controller;
static int from_host, to_host;
static volatile uint32_t periods, interrupted, longest_pass, last_plan;

static int host(int operation, uintptr_t a, uintptr_t b, uintptr_t c) {
  const uintptr_t block[] = {a, b, c};
  register int r0 __asm__("r0") = operation;
  register const uintptr_t* r1 __asm__("r1") = block;
  __asm__ volatile("bkpt 0xAB" : "+r"(r0) : "r"(r1) : "memory");
  return r0;
}

static void on_tick(void) {
  const uint32_t entered = SYSTICK_VALUE;
  struct {
    float imu[6], speed, turn_rate, position[CARTPOLE_MPC_JOINTS];
  } given;
  float answer[7 + CARTPOLE_MPC_DRIVES];
  if (host(6, from_host, (uintptr_t)&given, sizeof given)) host(0x20, 0x20026, 0, 0);
  const uint32_t began = SYSTICK_VALUE;
  cartpole_mpc_imu(&controller, given.imu);
  cartpole_mpc_drive(&controller, given.speed, given.turn_rate);
  answer[2] = cartpole_mpc_step(&controller, given.position, answer + 7);
  answer[4] = 40 * ((began + TICKS - SYSTICK_VALUE) % TICKS);
  answer[1] = cartpole_mpc_velocity(&controller, 0);
  answer[3] = cartpole_mpc_stopped_by(&controller);
  answer[5] = 40 * last_plan;
  answer[6] = 40 * longest_pass;
  static int untouched = STACK;
  if (periods % 512 == 100) for (untouched = 0; stack[untouched] == PAINT;) untouched++;
  answer[0] = 4 * (STACK - untouched);
  host(5, to_host, (uintptr_t)answer, sizeof answer);
  last_plan = 0;
  periods++;
  interrupted += (entered + TICKS - SYSTICK_VALUE) % TICKS;
}

/* Ticks that the main loop has had. */
static uint32_t own_time(void) {
  uint32_t count, time;
  do {
    count = periods;
    time = count * TICKS + (TICKS - SYSTICK_VALUE) % TICKS - interrupted;
  } while (count != periods);
  return time;
}

static uint32_t pass_began;

static void between(void) {
  const uint32_t now = own_time(), took = now - pass_began;
  if (took > longest_pass && took < 1u << 31) longest_pass = took;
  pass_began = now;
}

void on_reset(void) {
  REGISTER(0xE000ED88) |= 15 << 20; /* the FPU */
  for (int i = 0; i < STACK - 64; i++) ((volatile uint32_t*)stack)[i] = PAINT;
  from_host = host(1, (uintptr_t) "in", 1, 2);
  to_host = host(1, (uintptr_t) "out", 5, 3);
  cartpole_mpc_init(&controller);
  cartpole_mpc_enable(&controller, true);
  REGISTER(0xE000E014) = TICKS - 1;
  REGISTER(0xE000E010) = 7;
  for (;;) {
    const uint32_t began = pass_began = own_time();
    if (cartpole_mpc_plan_with(&controller, between)) {
      const uint32_t took = own_time() - began;
      if (took < 1u << 31) last_plan = took;
    } else {
      __asm__ volatile("wfi");
    }
  }
}

__attribute__((section(".vectors"), used)) void* const vectors[16] = {
    stack + STACK, on_reset, [15] = on_tick};
