/* A DC motor's bridge. A command is in ten-thousandths of the supply.

   Equal inputs put no voltage on the motor. Both high brakes on each common bridge, where both low
   lets some coast. So a zero brakes first. Then all pins go low, as they are at power-on, since a
   loose wire beside a high one would be full power. */
#pragma once

#if MOTOR == TWO_PWM
/* One input stays high, and a pulse pulls the other low. So it brakes between pulses. */
static void motor_apply(uint8_t motor, int32_t command) {
  command = constrain(command, -FULL, FULL);
  pwm_write(motor_pin(motor), command < 0 ? FULL + command : FULL);
  pwm_write(second_pwm_pin(motor), command > 0 ? FULL - command : FULL);
}

static void motor_rest(uint8_t motor) {
  pwm_write(motor_pin(motor), 0);
  pwm_write(second_pwm_pin(motor), 0);
}

static void motors_start(void) {
  for (uint8_t motor = 0; motor < MOTORS; motor++) {
    pinMode(second_pwm_pin(motor), OUTPUT);
    pwm_begin(motor_pin(motor));
    pwm_begin(second_pwm_pin(motor));
    motor_rest(motor);
  }
}
#else
constexpr int32_t LONGEST_PULSE = FULL - 10; /* a bootstrapped bridge cannot stay on for ever */

static void motor_apply(uint8_t motor, int32_t command) {
  command = constrain(command, -LONGEST_PULSE, LONGEST_PULSE);
  pwm_write(motor_pin(motor), labs(command));
  digitalWrite(forward_pin(motor), command >= 0);
  digitalWrite(backward_pin(motor), command <= 0);
}

static void motor_rest(uint8_t motor) {
  pwm_write(motor_pin(motor), 0);
  digitalWrite(forward_pin(motor), LOW);
  digitalWrite(backward_pin(motor), LOW);
}

static void motors_start(void) {
  for (uint8_t motor = 0; motor < MOTORS; motor++) {
    pinMode(forward_pin(motor), OUTPUT);
    pinMode(backward_pin(motor), OUTPUT);
    pwm_begin(motor_pin(motor));
    motor_rest(motor);
  }
}
#endif
