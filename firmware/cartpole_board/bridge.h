/* A DC motor's bridge. A command is in ten-thousandths of the supply.

   Equal inputs put no voltage on the motor. Both high brakes on each common bridge, where both low
   lets some coast. So a zero brakes first. Then all pins go low, as they are at power-on, since a
   loose wire beside a high one would be full power. */
#pragma once

#if MOTOR == TWO_PWM
/* One input stays high, and a pulse pulls the other low. So it brakes between pulses. */
static void motor_apply(int32_t command) {
  command = constrain(command, -FULL, FULL);
  pwm_write(MOTOR_PIN, command < 0 ? FULL + command : FULL);
  pwm_write(SECOND_PWM_PIN, command > 0 ? FULL - command : FULL);
}

static void motor_rest(void) {
  pwm_write(MOTOR_PIN, 0);
  pwm_write(SECOND_PWM_PIN, 0);
}

static void motor_start(void) {
  pinMode(SECOND_PWM_PIN, OUTPUT);
  pwm_begin(MOTOR_PIN);
  pwm_begin(SECOND_PWM_PIN);
  motor_rest();
}
#else
constexpr int32_t LONGEST_PULSE = FULL - 10; /* a bootstrapped bridge cannot stay on for ever */

static void motor_apply(int32_t command) {
  command = constrain(command, -LONGEST_PULSE, LONGEST_PULSE);
  pwm_write(MOTOR_PIN, labs(command));
  digitalWrite(FORWARD_PIN, command >= 0);
  digitalWrite(BACKWARD_PIN, command <= 0);
}

static void motor_rest(void) {
  pwm_write(MOTOR_PIN, 0);
  digitalWrite(FORWARD_PIN, LOW);
  digitalWrite(BACKWARD_PIN, LOW);
}

static void motor_start(void) {
  pinMode(FORWARD_PIN, OUTPUT);
  pinMode(BACKWARD_PIN, OUTPUT);
  pwm_begin(MOTOR_PIN);
  motor_rest();
}
#endif
