#pragma once
#include <Arduino.h>

extern "C" {
uint32_t watchdog_time, watchdog_fed_at; /* us */
}

struct {
  void begin(uint32_t time) { watchdog_time = time; }
  void reload(void) { watchdog_fed_at = now; }
} IWatchdog;
