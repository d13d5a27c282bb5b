/* The motors and their limit switches. */
#pragma once
#include "chip.h"

constexpr uint32_t BRAKE_TIME = 1000; /* ms of a zero command, after which a motor rests */

static volatile uint16_t steps[2]; /* of each stepper; they wrap */

#if MOTOR == STEPPER
#include "stepper.h"
#else
#include "bridge.h"
#endif

constexpr int SWITCH_PINS[] = {LOW_SWITCH_PIN, HIGH_SWITCH_PIN, LOW_SWITCH_2_PIN, HIGH_SWITCH_2_PIN};

/* Bit 0 is the first motor's low end, and bit 1 its high end. The second's follow. */
static uint8_t read_switches(void) {
  uint8_t closed = 0;
  for (uint8_t i = 0; i < 2 * MOTORS; i++) {
    if (SWITCH_PINS[i] != NO_PIN && !digitalRead(SWITCH_PINS[i])) closed |= (uint8_t)(1 << i);
  }
  return closed;
}

/* Call it often, so that a switch acts at once. */
static void drive(const int32_t commands[MOTORS]) {
  static int32_t applied[MOTORS];
  static uint32_t applied_at[MOTORS];
  static bool awake[MOTORS];
  const uint8_t closed = read_switches();
  for (uint8_t motor = 0; motor < MOTORS; motor++) {
    const bool blocked = closed >> 2 * motor & (commands[motor] < 0 ? 1 : 2);
    const int32_t command = blocked ? 0 : commands[motor];
    if (command != applied[motor]) {
      motor_apply(motor, command);
      applied[motor] = command;
      applied_at[motor] = millis();
      awake[motor] = true;
    } else if (!command && awake[motor] && millis() - applied_at[motor] > BRAKE_TIME) {
      motor_rest(motor);
      awake[motor] = false;
    }
  }
}

static void motor_begin(void) {
  for (uint8_t motor = 0; motor < MOTORS; motor++) pinMode(motor_pin(motor), OUTPUT);
  motors_start();
  for (uint8_t i = 0; i < 2 * MOTORS; i++) {
    if (SWITCH_PINS[i] != NO_PIN) pinMode(SWITCH_PINS[i], INPUT_PULLUP);
  }
}
