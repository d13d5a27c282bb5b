/* What each kind of board does in its own way. Its chip_*.h has these:

   pwm_begin(pin), pwm_write(pin, duty)    A duty of 0 or FULL is a steady level.
   watchdog_begin(), watchdog_feed()       Unfed, the chip restarts, with the motor off.
   ticker_begin(tick), ticker_set(rate)    For a stepper. The rate, in Hz, holds from the next tick.
   bus_limit_wait()                        A transfer on a stuck I2C bus gives up. */
#pragma once
#include "pins.h"

#if USES_BUS
#include <Wire.h>
#endif

constexpr int32_t FULL = 10000;
constexpr uint32_t PWM_RATE = 16000; /* Hz */
constexpr uint32_t HANG_TIME = 40;   /* ms */
constexpr uint32_t BUS_TIME = 2000;  /* us */

#include CHIP_HEADER

/* Only the main loop calls it. Some watchdogs run on a slow clock, which cannot follow each call. */
static void keep_alive(void) {
  static uint32_t fed_at;
  if (millis() == fed_at) return;
  fed_at = millis();
  watchdog_feed();
}
