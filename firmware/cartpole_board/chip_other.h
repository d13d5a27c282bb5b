/* A start for a board that is not supported, with Arduino's own calls. See chip.h.
   Until you fill in the watchdog, a hang leaves the motor on. */
#pragma once

#if MOTOR == STEPPER
#error "For a stepper on this board, write ticker_begin and ticker_set here."
#endif

static void pwm_begin(uint8_t) {}

static void pwm_write(uint8_t pin, int32_t duty) { analogWrite(pin, (duty * 255 + FULL / 2) / FULL); }

static void watchdog_begin(void) {}

static void watchdog_feed(void) {}

#if USES_BUS
static void bus_limit_wait(void) {}
#endif
