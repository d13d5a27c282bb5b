/* A button that closes to ground. */
#pragma once
#include <Arduino.h>

constexpr uint32_t STEADY_TIME = 30; /* ms: longer than a bounce, or half a wave of mains hum */

/* Call it often. It is true once for each press. The button counts as held at power-on, so it must
   be seen open first. */
static bool button_pressed(void) {
  static bool held = true, was_closed = true;
  static uint32_t changed_at;
  const bool closed = !digitalRead(BUTTON_PIN);
  if (closed != was_closed) changed_at = millis();
  was_closed = closed;
  if (closed == held || millis() - changed_at < STEADY_TIME) return false;
  held = closed;
  return held;
}
