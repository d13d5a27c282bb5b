/* An UNO R4, Minima or WiFi. */
#pragma once
#include <FspTimer.h>
#include <WDT.h>
#include <pwm.h>

#if MOTOR == STEPPER
static FspTimer ticker;
static void (*on_tick)(void);

static void ticker_begin(void (*tick)(void)) {
  on_tick = tick;
  uint8_t type;
  const int8_t channel = FspTimer::get_available_timer(type);
  ticker.begin(TIMER_MODE_PERIODIC, type, channel, 4000.0f, 50.0f, [](timer_callback_args_t*) { on_tick(); });
  ticker.setup_overflow_irq(13); /* behind the encoders and the serial port */
  ticker.open();
  ticker.start();
}

static void ticker_set(uint32_t rate) { ticker.set_period(F_CPU / rate); }
#else
static PwmOut* outputs[11]; /* by pin */

static void pwm_begin(uint8_t pin) {
  outputs[pin] = new PwmOut(pin);
  outputs[pin]->begin((float)PWM_RATE, 0.0f);
}

static void pwm_write(uint8_t pin, int32_t duty) {
  outputs[pin]->pulse_perc((float)duty * 100 / FULL);
}
#endif

static void watchdog_begin(void) { WDT.begin(HANG_TIME); }

static void watchdog_feed(void) { WDT.refresh(); }

#if USES_BUS
static void bus_limit_wait(void) { Wire.setWireTimeout(BUS_TIME); }
#endif
