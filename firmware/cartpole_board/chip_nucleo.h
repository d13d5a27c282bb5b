/* A Nucleo-F401RE or F411RE, on STM32duino. */
#pragma once
#include <IWatchdog.h>

#if MOTOR == STEPPER
static HardwareTimer* ticker;

static void ticker_set(uint32_t rate) { ticker->setOverflow(rate, HERTZ_FORMAT); }

static void ticker_begin(void (*tick)(void)) {
  ticker = new HardwareTimer(TIM3);
  ticker->setPreloadEnable(true);
  ticker_set(4000);
  ticker->attachInterrupt(tick);
  ticker->resume();
}
#else
static void pwm_begin(uint8_t) {
  analogWriteFrequency(PWM_RATE);
  analogWriteResolution(16);
}

static void pwm_write(uint8_t pin, int32_t duty) { analogWrite(pin, duty * 65535 / FULL); }
#endif

static void watchdog_begin(void) { IWatchdog.begin(1000 * HANG_TIME); }

static void watchdog_feed(void) { IWatchdog.reload(); }

#if USES_BUS
static void bus_limit_wait(void) {} /* This core reads the limit, in ms, from build_opt.h. */
#endif
