/* A measurement each period, and the computer's commands for as long as they keep coming. */
#pragma once
#include "outbox.h"
#include "sensors.h"

constexpr uint32_t COMMAND_LIFE = 50000; /* us */
constexpr uint8_t SENSOR_LOST = 3;       /* failures. Stopping for one would cost a stepper steps. */

static uint32_t period = 5000; /* us, until the computer gives a rate */
static uint32_t measured_at, commanded_at;
static int32_t command;
static uint8_t failures; /* readings in a row */

/* All that have come, or a slow loop would go on obeying old ones. */
static void take_commands(void) {
  static Line line;
  for (int waiting = Serial.available(); waiting > 0; waiting--) {
    int32_t value = 0;
    const char kind = line_take(&line, (char)Serial.read(), &value);
    if (kind == 'c') {
      command = value;
      commanded_at = micros();
    }
    if (kind == 'r' && value >= 20 && value <= 5000) period = 1000000ul / (uint32_t)value;
  }
}

static void measure(void) {
  static uint32_t counts[JOINTS];
  if (!read_sensors(counts)) {
    if (failures < SENSOR_LOST) failures++;
    return;
  }
  failures = 0;
  Line line;
  line_begin(&line, 'm');
  line_add_unsigned(&line, micros());
  line_add(&line, read_switches());
  for (uint8_t joint = 0; joint < JOINTS; joint++) line_add(&line, (int32_t)counts[joint]);
  send(&line);
}

void setup(void) {
  motor_begin();
  sensors_begin();
  Serial.begin(BAUD);
  watchdog_begin();
}

void loop(void) {
  keep_alive();
  take_commands();
  const uint32_t now = micros();
  if (now - commanded_at > COMMAND_LIFE || failures == SENSOR_LOST) command = 0;
  drive(command);
  send_more();
  if (now - measured_at >= period) {
    measured_at = now - (now - measured_at) % period;
    measure();
  }
}
