/* An Uno or a Nano. Its stepper and its encoders have quicker code of their own, beside the others'. */
#pragma once
#include <avr/wdt.h>

#if MOTOR != STEPPER
/* Timer 1 gives 10 bits at 15.6 kHz. Arduino's own PWM has 8 bits, and whines at 490 Hz. */
static void pwm_begin(uint8_t) {
  TCCR1A = _BV(WGM11) | _BV(WGM10);
  TCCR1B = _BV(WGM12) | _BV(CS10);
}

static void pwm_write(uint8_t pin, int32_t duty) {
  /* This also takes the pin from the timer, whose compare value of 0 would still give spikes. */
  if (duty == 0 || duty == FULL) return digitalWrite(pin, duty == FULL);
  (pin == 9 ? OCR1A : OCR1B) = (uint16_t)(duty * 1023 / FULL);
  TCCR1A |= pin == 9 ? _BV(COM1A1) : _BV(COM1B1);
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
   the watchdog. So the timer, the bus, the port and the pins are put back by hand. */
ISR(WDT_vect) {
  TCCR1A = TIMSK1 = TWCR = UCSR0B = 0;
  PORTB = PORTC = PORTD = 0;
  wdt_disable();
  asm volatile("jmp 0");
}

#if USES(AS5600)
static void bus_limit_wait(void) { Wire.setWireTimeout(BUS_TIME, true); }
#endif
