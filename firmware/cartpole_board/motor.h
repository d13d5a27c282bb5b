/* The motor and its limit switches. */
#pragma once
#include "chip.h"

constexpr uint32_t BRAKE_TIME = 1000; /* ms of a zero command, after which the motor rests */

static volatile uint16_t steps; /* of a stepper; it wraps */

#if MOTOR == STEPPER
#include "stepper.h"
#else
#include "bridge.h"
#endif

/* Bit 0 is the low end, and bit 1 the high end. */
static uint8_t read_switches(void) {
  return (uint8_t)(!digitalRead(LOW_SWITCH_PIN) + 2 * !digitalRead(HIGH_SWITCH_PIN));
}

/* Call it often, so that a switch acts at once. */
static void drive(int32_t command) {
  static int32_t applied;
  static uint32_t applied_at;
  static bool resting = true;
  if (read_switches() & (command < 0 ? 1 : 2)) command = 0;
  if (command != applied) {
    motor_apply(command);
    applied = command;
    applied_at = millis();
    resting = false;
  } else if (!command && !resting && millis() - applied_at > BRAKE_TIME) {
    motor_rest();
    resting = true;
  }
}

static void motor_begin(void) {
  pinMode(MOTOR_PIN, OUTPUT);
  motor_start();
  pinMode(LOW_SWITCH_PIN, INPUT_PULLUP);
  pinMode(HIGH_SWITCH_PIN, INPUT_PULLUP);
}
