/* The firmware for `cartpole-mpc up --port`. Set this block to suit your rig. */
#define BAUD 115200
#define MOTORS 1            /* or 2 of one kind, in the order of `cartpole-mpc inspect` */
#define MOTOR BRIDGE        /* BRIDGE, TWO_PWM or STEPPER: docs/board.md has each driver's */
#define MOTOR_PIN 9         /* PWM, STEP, or TWO_PWM's first input */
#define SECOND_PWM_PIN 10   /* TWO_PWM's second input. It uses neither of the next two. */
#define FORWARD_PIN 8       /* IN1 or DIR */
#define BACKWARD_PIN 7      /* IN2, or a stepper driver's active-low ENABLE */
/* Each switch closes to ground. They may be left out. With two motors, choose their pins. */
#define LOW_SWITCH_PIN (MOTORS == 2 ? NO_PIN : MOTOR == TWO_PWM ? 7 : 10)
#define HIGH_SWITCH_PIN (MOTORS == 2 ? NO_PIN : 11) /* A positive command drives toward it. */
/* The same for a second motor. */
#define MOTOR_2_PIN (MOTOR == TWO_PWM ? 11 : 10)
#define SECOND_PWM_2_PIN 3
#define FORWARD_2_PIN 11
#define BACKWARD_2_PIN 6
#define LOW_SWITCH_2_PIN NO_PIN
#define HIGH_SWITCH_2_PIN NO_PIN
#define IMU NO_SENSOR       /* or MPU6050, on SDA and SCL */
/* A sensor for each joint that has an encoder, in the order of `cartpole-mpc inspect`:
   QUADRATURE, AS5600, STEPS (the next stepper's own count) or NO_SENSOR. */
#define SENSOR_1 QUADRATURE
#define SENSOR_1_A 2
#define SENSOR_1_B (MOTORS == 2 && MOTOR == TWO_PWM ? 7 : 3)
#define SENSOR_2 QUADRATURE
#ifndef ARDUINO_ARCH_RENESAS
#define SENSOR_2_A 4
#define SENSOR_2_B 5
#else                       /* An UNO R4 has no interrupts on those. */
#define SENSOR_2_A A1
#define SENSOR_2_B A2
#endif
#define SENSOR_3 NO_SENSOR
#define SENSOR_3_A NO_PIN
#define SENSOR_3_B NO_PIN
#define SENSOR_4 NO_SENSOR
#define SENSOR_4_A NO_PIN
#define SENSOR_4_B NO_PIN

#include "serve.h"
