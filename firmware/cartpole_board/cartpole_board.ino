/* The firmware for `cartpole-mpc up --port`. Set this block to suit your rig. */
#define BAUD 115200
#define MOTOR BRIDGE        /* BRIDGE, TWO_PWM or STEPPER: docs/board.md has each driver's */
#define MOTOR_PIN 9         /* PWM, STEP, or TWO_PWM's first input */
#define SECOND_PWM_PIN 10   /* TWO_PWM's second input. It uses neither of the next two. */
#define FORWARD_PIN 8       /* IN1 or DIR */
#define BACKWARD_PIN 7      /* IN2, or a stepper driver's active-low ENABLE */
/* Each switch closes to ground. They may be left out. */
#define LOW_SWITCH_PIN (MOTOR == TWO_PWM ? 7 : 10)
#define HIGH_SWITCH_PIN 11  /* It is at the end that a positive command drives toward. */
/* A sensor for each joint, in the order of `cartpole-mpc inspect`:
   QUADRATURE, AS5600, STEPS (the stepper's own count) or NO_SENSOR. */
#define SENSOR_1 QUADRATURE
#define SENSOR_1_A 2
#define SENSOR_1_B 3
#define SENSOR_2 QUADRATURE
#ifndef ARDUINO_ARCH_RENESAS
#define SENSOR_2_A 4
#define SENSOR_2_B 5
#else                       /* An UNO R4 has no interrupts on those. */
#define SENSOR_2_A A1
#define SENSOR_2_B A2
#endif

#include "serve.h"
