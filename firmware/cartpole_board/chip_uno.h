/* An Uno or a Nano. Its stepper and its encoders have quicker code of their own, beside the others'. */
#pragma once
#include <avr/wdt.h>

#if MOTOR == STEPPER
constexpr int32_t TIMER_RATE = F_CPU / 8;

/* A tick is the interrupt TIMER1_COMPA_vect. */
static void ticker_begin(void) {
  TCCR1A = 0;
  TCCR1B = _BV(WGM12) | _BV(CS11); /* it counts up to OCR1A */
}

/* It stops at a rate that is too low for it. */
static void ticker_set(int32_t rate) {
  const bool ticks = rate > TIMER_RATE / 65536;
  const uint16_t last = ticks ? (uint16_t)((TIMER_RATE + rate / 2) / rate - 1) : 65535;
  noInterrupts();
  if (!TIMSK1) {
    TCNT1 = 0;
    TIFR1 = _BV(OCF1A);
  }
  OCR1A = last;
  if (TCNT1 > last - 2) TCNT1 = last - 2; /* or it would run on to 65535 */
  TIMSK1 = ticks ? _BV(OCIE1A) : 0;
  interrupts();
}
#else
/* Timer 1 gives 10 bits at 15.6 kHz. Arduino's own PWM has 8 bits, and whines at 490 Hz. Four pins
   need timer 2 as well. Both then give 8 bits at 7.8 kHz, so that the motors are driven alike. */
constexpr bool FOUR_PINS = MOTOR == TWO_PWM && MOTORS == 2;

static void pwm_begin(uint8_t) {
  TCCR1A = FOUR_PINS ? _BV(WGM10) : _BV(WGM11) | _BV(WGM10);
  TCCR1B = _BV(WGM12) | (FOUR_PINS ? _BV(CS11) : _BV(CS10));
  if (!FOUR_PINS) return;
  TCCR2A = _BV(WGM21) | _BV(WGM20);
  TCCR2B = _BV(CS21);
}

static void pwm_write(uint8_t pin, int32_t duty) {
  /* This also takes the pin from the timer, whose compare value of 0 would still give spikes. */
  if (duty == 0 || duty == FULL) return digitalWrite(pin, duty == FULL);
  const uint16_t compare = (uint16_t)(duty * (FOUR_PINS ? 255 : 1023) / FULL);
  if (FOUR_PINS && !within(pin, 9, 10)) {
    (pin == 11 ? OCR2A : OCR2B) = (uint8_t)compare;
    TCCR2A |= pin == 11 ? _BV(COM2A1) : _BV(COM2B1);
  } else {
    (pin == 9 ? OCR1A : OCR1B) = compare;
    TCCR1A |= pin == 9 ? _BV(COM1A1) : _BV(COM1B1);
  }
}
#endif

/* After 32 ms it interrupts. If the hang has interrupts off, it resets the chip 32 ms later. */
static void watchdog_begin(void) {
  noInterrupts();
  MCUSR = 0;
  wdt_enable(WDTO_30MS);
  WDTCSR |= _BV(WDIE);
  interrupts();
}

static void watchdog_feed(void) { wdt_reset(); }

/* The sketch starts over with no reset, since an old Nano's bootloader never ends after a reset by
   the watchdog. So the timers, the bus, the port and the pins are put back by hand. */
ISR(WDT_vect) {
  TCCR1A = TCCR2A = TIMSK1 = TWCR = UCSR0B = 0;
  PORTB = PORTC = PORTD = 0;
  wdt_disable();
  asm volatile("jmp 0");
}

#if USES_BUS
static void bus_limit_wait(void) { Wire.setWireTimeout(BUS_TIME, true); }
#endif
