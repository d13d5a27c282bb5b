/* The firmware for `cartpole-mpc up --port`. Set this block to suit your rig. */
#define BAUD 115200
#define MOTOR BRIDGE        /* or STEPPER */
#define MOTOR_PIN 9         /* PWM or STEP. On an Uno or a Nano it must be 9. */
#define FORWARD_PIN 8       /* IN1 or DIR */
#define BACKWARD_PIN 7      /* IN2, or a stepper driver's active-low ENABLE */
#define LOW_SWITCH_PIN 10   /* Each switch closes to ground. They may be left out. */
#define HIGH_SWITCH_PIN 11  /* It is at the end that FORWARD drives toward. */
/* A sensor for each joint, in the order of `cartpole-mpc inspect`:
   QUADRATURE, AS5600, STEPS (the stepper's own count) or NO_SENSOR. */
#define SENSOR_1 QUADRATURE
#define SENSOR_1_A 2        /* On an Uno or a Nano, encoders take the pins 2 to 6. */
#define SENSOR_1_B 3
#define SENSOR_2 QUADRATURE
#define SENSOR_2_A 4
#define SENSOR_2_B 5

#include "serve.h"
