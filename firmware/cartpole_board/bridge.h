/* A DC motor's bridge. A command is in ten-thousandths of the supply. */
#pragma once

#ifdef UNO
enum { PWM_PERIOD = F_CPU / 20000 }; /* too high a pitch to hear */

static void pwm_start(void) {
  TCCR1A = _BV(WGM11); /* fast PWM up to ICR1 */
  TCCR1B = _BV(WGM13) | _BV(WGM12) | _BV(CS10);
  ICR1 = PWM_PERIOD - 1;
}

static void pwm_write(uint16_t duty) {
  OCR1A = (uint16_t)((uint32_t)duty * (PWM_PERIOD - 1) / 10000);
  TCCR1A = _BV(WGM11) | (duty ? _BV(COM1A1) : 0); /* a compare value of 0 would still give spikes */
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
