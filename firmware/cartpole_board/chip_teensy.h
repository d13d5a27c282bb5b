/* A Teensy 4.0 or 4.1. */
#pragma once

#if MOTOR == STEPPER
static IntervalTimer ticker;

static void ticker_begin(void (*tick)(void)) { ticker.begin(tick, 250); }

static void ticker_set(uint32_t rate) { ticker.update(1e6f / (float)rate); }
#else
static void pwm_begin(uint8_t pin) {
  analogWriteFrequency(pin, PWM_RATE);
  analogWriteResolution(12);
}

static void pwm_write(uint8_t pin, int32_t duty) {
  if (0 < duty && duty < FULL) return analogWrite(pin, duty * 4096 / FULL);
  digitalWrite(pin, duty == FULL); /* the timers would still give spikes */
  pinMode(pin, OUTPUT);
}
#endif

/* Of the chip's watchdogs, only the third can act in under half a second. It counts at 32 kHz. */
static void watchdog_begin(void) {
  CCM_CCGR5 |= CCM_CCGR5_WDOG3(CCM_CCGR_ON);
  noInterrupts();
  if (WDOG3_CS & WDOG_CS_CMD32EN) { /* the key that unlocks it, whole or in halves */
    WDOG3_CNT = 0xD928C520;
  } else {
    WDOG3_CNT = 0xC520;
    WDOG3_CNT = 0xD928;
  }
  WDOG3_WIN = 0;
  WDOG3_TOVAL = 32 * HANG_TIME;
  WDOG3_CS = WDOG_CS_EN | WDOG_CS_CLK(1) | WDOG_CS_CMD32EN | WDOG_CS_UPDATE;
  interrupts();
}

static void watchdog_feed(void) { WDOG3_CNT = 0xB480A602; }

#if USES_BUS
static void bus_limit_wait(void) {} /* This core gives up by itself, once a line is low for 15 ms. */
#endif
