/* A measurement each period, and the computer's commands for as long as they keep coming. */
#pragma once
#include "outbox.h"
#include "sensors.h"

constexpr uint32_t COMMAND_LIFE = 50000; /* us */
constexpr uint8_t SENSOR_LOST = 3;       /* failures. Stopping for one would cost a stepper steps. */

static uint32_t period = 5000; /* us, until the computer gives a rate */
static uint32_t measured_at, commanded_at;
static int32_t commands[MOTORS];
static uint8_t failures = SENSOR_LOST; /* readings in a row. Nothing moves before a good one. */

static void tell(char kind, int32_t value) {
  Line line;
  line_begin(&line, kind);
  line_add(&line, value);
  send(&line);
}

/* All that have come, or a slow loop would go on obeying old ones. A command for more motors or for
   fewer is another rig's. */
static void take_commands(void) {
  static Line line;
  for (int waiting = Serial.available(); waiting > 0; waiting--) {
    int32_t values[2] = {0, 0};
    uint8_t count = 0;
    const char kind = line_take(&line, (char)Serial.read(), values, &count);
    if (kind == 'c' && count == MOTORS) {
      memcpy(commands, values, sizeof commands);
      commanded_at = micros();
    }
    if (kind == 'r') {
      if (values[0] >= 20 && values[0] <= 5000) period = 1000000ul / (uint32_t)values[0];
      tell('d', MOTORS);
    }
  }
}

/* False if a sensor fails. */
static bool measure(void) {
  static uint32_t counts[SENSORS];
#if IMU == MPU6050
  int16_t reading[6];
  if (!read_imu(reading)) {
    tell('e', mpu::identity);
    return false;
  }
#endif
  if (!read_sensors(counts)) return false;
  Line line;
  line_begin(&line, IMU == MPU6050 ? 'i' : 'm');
  line_add_unsigned(&line, micros());
  line_add(&line, read_switches());
  for (uint8_t joint = 0; joint < SENSORS; joint++) { /* an IMU leaves room for only 16 bits */
    line_add(&line, IMU == MPU6050 ? (int16_t)counts[joint] : (int32_t)counts[joint]);
  }
#if IMU == MPU6050
  line_add_imu(&line, reading);
#endif
  send(&line);
  return true;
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
  if (now - commanded_at > COMMAND_LIFE || failures == SENSOR_LOST) memset(commands, 0, sizeof commands);
  drive(commands);
  send_more();
  if (now - measured_at >= period) {
    measured_at = now - (now - measured_at) % period;
    if (measure()) failures = 0;
    else if (failures < SENSOR_LOST) failures++;
  }
}
