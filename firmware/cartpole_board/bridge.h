/* A DC motor's bridge. A command is in ten-thousandths of the supply. */
#pragma once

#ifdef UNO
/* Fast PWM of 10 bits, at 15.6 kHz. Arduino's own has 8 bits, and whines at 490 Hz. */
static void pwm_start(void) {
  TCCR1A = _BV(WGM11) | _BV(WGM10);
  TCCR1B = _BV(WGM12) | _BV(CS10);
}

static void pwm_write(uint16_t duty) {
  OCR1A = (uint16_t)(duty * 1022ul / 10000); /* a bootstrapped bridge cannot stay on for ever */
  /* A compare value of 0 would still give spikes. */
  TCCR1A = _BV(WGM11) | _BV(WGM10) | (duty ? _BV(COM1A1) : 0);
  if (!duty) PORTB &= (uint8_t)~_BV(PB1);
}
#else
static void pwm_start(void) { analogWrite(MOTOR_PIN, 0); }

static void pwm_write(uint16_t duty) { analogWrite(MOTOR_PIN, (int)((duty * 255L + 5000) / 10000)); }
#endif

static void motor_start(void) {
  pinMode(BACKWARD_PIN, OUTPUT);
  pwm_start();
}

static void motor_apply(int32_t command) {
  command = constrain(command, -10000, 10000);
  set_direction(command);
  digitalWrite(BACKWARD_PIN, command < 0);
  pwm_write((uint16_t)labs(command));
}
