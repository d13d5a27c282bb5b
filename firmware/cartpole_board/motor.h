/* The motor and its limit switches. */
#pragma once
#include <Arduino.h>

#define BRIDGE 1
#define STEPPER 2
#if defined(__AVR_ATmega328P__)
#define UNO 1
#if MOTOR_PIN != 9
#error "On an Uno or a Nano, MOTOR_PIN must be 9."
#endif
#endif

#ifdef ARDUINO_ARCH_ESP32
#define IN_RAM IRAM_ATTR /* as its interrupts need */
#else
#define IN_RAM
#endif

static volatile uint16_t steps; /* it wraps */
static volatile int8_t direction = 1;

static void IN_RAM set_direction(int32_t command) {
  direction = command < 0 ? -1 : 1;
  digitalWrite(FORWARD_PIN, command >= 0);
}

#if MOTOR == BRIDGE
#include "bridge.h"
#elif MOTOR == STEPPER
#include "stepper.h"
#else
#error "MOTOR must be BRIDGE or STEPPER."
#endif

/* Bit 0 is the low end, and bit 1 the high end. */
static uint8_t read_switches(void) {
  return (uint8_t)(!digitalRead(LOW_SWITCH_PIN) + 2 * !digitalRead(HIGH_SWITCH_PIN));
}

/* Call it often, so that a switch acts at once. */
static void drive(int32_t command) {
  static int32_t applied;
  if (read_switches() & (command < 0 ? 1 : 2)) command = 0;
  if (command != applied) motor_apply(command);
  applied = command;
}

static void motor_begin(void) {
  pinMode(LOW_SWITCH_PIN, INPUT_PULLUP);
  pinMode(HIGH_SWITCH_PIN, INPUT_PULLUP);
  pinMode(MOTOR_PIN, OUTPUT);
  pinMode(FORWARD_PIN, OUTPUT);
  motor_start();
}
