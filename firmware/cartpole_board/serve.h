/* A measurement each period, and the computer's commands for as long as they keep coming. */
#pragma once
#include "lines.h"
#include "sensors.h"

#define WATCHDOG 50000ul /* us */

static uint32_t period = 5000; /* us, until the computer gives a rate */
static uint32_t measured_at, commanded_at;
static int32_t command;

static void take_commands(void) {
  static Line line;
  int32_t value = 0;
  const char kind = Serial.available() ? line_take(&line, (char)Serial.read(), &value) : 0;
  if (kind == 'c') {
    command = value;
    commanded_at = micros();
  }
  if (kind == 'r' && value >= 20 && value <= 5000) period = 1000000ul / (uint32_t)value;
}

static void measure(void) {
  static uint32_t counts[JOINTS];
  if (!read_sensors(counts)) return;
  Line line;
  line_begin(&line, 'm');
  line_add_unsigned(&line, micros());
  line_add(&line, read_switches());
  for (uint8_t joint = 0; joint < JOINTS; joint++) line_add(&line, (int32_t)counts[joint]);
  line_end(&line);
  /* Waiting for a computer that has stopped reading would hold up the watchdog. */
  if (Serial.availableForWrite() >= line.length) Serial.write((uint8_t*)line.text, line.length);
}

void setup(void) {
  motor_begin();
  sensors_begin();
  Serial.begin(BAUD);
}

void loop(void) {
  take_commands();
  const uint32_t now = micros();
  if (now - commanded_at > WATCHDOG) command = 0;
  drive(command);
  if (now - measured_at >= period) {
    measured_at = now - (now - measured_at) % period;
    measure();
  }
}
