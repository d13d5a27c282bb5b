/* An MPU-6050, or one of the chips that are sold as one. Names are those of its register map. */
#pragma once
#include "bus.h"

/* Of one count. The ranges are the widest, as the chip's noise is a count or more even then. */
constexpr float GYRO_UNIT = 0.01745329f / 16.4f; /* rad/s */
constexpr float ACCEL_UNIT = 9.80665f / 2048;    /* m/s^2 */

namespace mpu {
enum : uint8_t {
  SMPLRT_DIV = 0x19,
  CONFIG = 0x1A,
  GYRO_CONFIG = 0x1B,
  ACCEL_CONFIG = 0x1C,
  ACCEL_CONFIG_2 = 0x1D,
  ACCEL_XOUT_H = 0x3B,
  PWR_MGMT_1 = 0x6B,
  PWR_MGMT_2 = 0x6C,
  WHO_AM_I = 0x75,
};
constexpr uint8_t AWAKE = 1;       /* and on the gyro's clock */
constexpr uint8_t WIDEST = 3 << 3; /* 2000 degrees a second, or 16 g */
constexpr uint8_t LOW_PASS = 2;    /* just under 100 Hz, which lags by 3 ms */
constexpr uint8_t GENUINE = 0x68;
constexpr uint32_t START_TIME = 50; /* ms: a gyro needs 30 or 35 */

static uint8_t address = 0x68;
static int16_t identity = -1; /* its WHO_AM_I, or -1 if it did not answer */
static bool is_set_up;
static uint32_t set_up_at;

/* Also the MPU-6500, 9250, 9255, 6515 and their copies, and the ICM-20689. */
static bool is_known(uint8_t who) { return who == GENUINE || within(who, 0x70, 0x75) || who == 0x98; }

/* It wakes first, as it takes no settings while it sleeps. */
static bool set_up(void) {
  uint8_t who = 0;
  if (bus_read(address, WHO_AM_I, &who, 1)) identity = who;
  if (!is_known(who)) {
    address ^= 1; /* its pin AD0 may be high */
    return false;
  }
  set_up_at = millis();
  return bus_write(address, PWR_MGMT_1, AWAKE) && bus_write(address, PWR_MGMT_2, 0) &&
         bus_write(address, SMPLRT_DIV, 0) && bus_write(address, CONFIG, LOW_PASS) &&
         (who == GENUINE || bus_write(address, ACCEL_CONFIG_2, LOW_PASS)) &&
         bus_write(address, ACCEL_CONFIG, WIDEST) && bus_write(address, GYRO_CONFIG, WIDEST);
}

/* A dip in its power resets it: into sleep, or for a copy, into other ranges. So the settings are
   read back after the sample, which one burst keeps whole. */
static bool sample(uint8_t bytes[14]) {
  uint8_t power, ranges[2];
  if (!bus_read(address, ACCEL_XOUT_H, bytes, 14) || !bus_read(address, PWR_MGMT_1, &power, 1) ||
      !bus_read(address, GYRO_CONFIG, ranges, 2)) {
    identity = -1;
    return false;
  }
  return is_set_up = power == AWAKE && ranges[0] == WIDEST && ranges[1] == WIDEST;
}
}  // namespace mpu

/* The gyro's three counts, and then the accelerometer's. False if there is no sound reading. */
static bool read_imu(int16_t reading[6]) {
  if (!mpu::is_set_up) {
    mpu::is_set_up = mpu::set_up();
    return false;
  }
  uint8_t bytes[14]; /* the accelerometer, the temperature and the gyro */
  if (millis() - mpu::set_up_at < mpu::START_TIME || !mpu::sample(bytes)) return false;
  for (uint8_t i = 0; i < 6; i++) {
    const uint8_t* high = bytes + (i < 3 ? 8 + 2 * i : 2 * (i - 3));
    reading[i] = (int16_t)((uint16_t)high[0] << 8 | high[1]);
  }
  return true;
}
