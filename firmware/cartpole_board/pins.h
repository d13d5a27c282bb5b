/* Which board this is, and whether its pins can do what the sketch's top block asks of them. */
#pragma once
#include <Arduino.h>

#define BRIDGE 1
#define STEPPER 2
#define TWO_PWM 3
#if MOTOR != BRIDGE && MOTOR != TWO_PWM && MOTOR != STEPPER
#error "MOTOR must be BRIDGE, TWO_PWM or STEPPER."
#endif
#if MOTOR == TWO_PWM && !defined(SECOND_PWM_PIN)
#error "For TWO_PWM, add the line #define SECOND_PWM_PIN 10, and move any switch off that pin."
#endif

/* A top block may leave out what its rig lacks. */
#ifndef MOTORS
#define MOTORS 1
#endif
#ifndef MOTOR_2_PIN
#define MOTOR_2_PIN NO_PIN
#define SECOND_PWM_2_PIN NO_PIN
#define FORWARD_2_PIN NO_PIN
#define BACKWARD_2_PIN NO_PIN
#define LOW_SWITCH_2_PIN NO_PIN
#define HIGH_SWITCH_2_PIN NO_PIN
#endif
#ifndef IMU
#define IMU NO_SENSOR
#endif
#ifndef SENSOR_3
#define SENSOR_3 NO_SENSOR
#define SENSOR_3_A NO_PIN
#define SENSOR_3_B NO_PIN
#endif
#ifndef SENSOR_4
#define SENSOR_4 NO_SENSOR
#define SENSOR_4_A NO_PIN
#define SENSOR_4_B NO_PIN
#endif

#define NO_SENSOR 11
#define QUADRATURE 12
#define AS5600 13
#define STEPS 14
#define MPU6050 21
#define USES(kind) ((SENSOR_1 == kind) + (SENSOR_2 == kind) + (SENSOR_3 == kind) + (SENSOR_4 == kind))
#define SENSORS (4 - USES(NO_SENSOR))
#define USES_BUS (USES(AS5600) || IMU == MPU6050)
#if MOTORS != 1 && MOTORS != 2
#error "MOTORS must be 1 or 2."
#elif IMU != NO_SENSOR && IMU != MPU6050
#error "IMU must be MPU6050 or NO_SENSOR."
#elif SENSOR_1 == NO_SENSOR || USES(QUADRATURE) + USES(AS5600) + USES(STEPS) != SENSORS
#error "Each sensor must be QUADRATURE, AS5600 or STEPS. All but SENSOR_1 may also be NO_SENSOR."
#elif (SENSOR_2 == NO_SENSOR && SENSORS > 1) || (SENSOR_3 == NO_SENSOR && SENSORS > 2)
#error "NO_SENSOR must come after the sensors. Skip a joint that has no encoder."
#elif USES(AS5600) > 1
#error "Two AS5600s cannot share the bus, as they have the same address."
#elif USES(STEPS) && MOTOR != STEPPER
#error "Only a stepper has STEPS to count. Set MOTOR to STEPPER, or choose another sensor."
#elif USES(STEPS) > MOTORS
#error "Each stepper has one count of STEPS. Set MOTORS to 2, or choose another sensor."
#endif

constexpr int NO_PIN = -1, NO_LINE = -1;
constexpr bool within(int pin, int first, int last) { return first <= pin && pin <= last; }

/* An encoder's pin needs an interrupt line to itself. SPARE_RAM is the bytes that the core and the
   stack leave for a controller. */
#if defined(__AVR_ATmega328P__)
#define UNO 1
#define CHIP_HEADER "chip_uno.h"
#define FREE_PINS "2 to 13 and A0 to A5"
#define PWM_PINS "9 for MOTOR_PIN, and 10 for SECOND_PWM_PIN or MOTOR_2_PIN; a second TWO_PWM has 11 and 3"
#define ENCODER_PINS "2 to 7"
constexpr bool is_free(int pin) { return within(pin, 2, 19); }
constexpr bool has_pwm(int pin) {
  return within(pin, 9, 10) || (MOTOR == TWO_PWM && MOTORS == 2 && (pin == 3 || pin == 11));
}
constexpr int line_of(int pin) { return within(pin, 2, 7) ? pin : NO_LINE; }
constexpr int BUS_PIN = 18; /* and the next */
static_assert(MOTOR_PIN == 9, "On an Uno or a Nano, MOTOR_PIN must be 9.");
static_assert(MOTORS == 1 || MOTOR != STEPPER || MOTOR_2_PIN == 10, "On an Uno or a Nano, a second stepper's MOTOR_2_PIN must be 10.");

#elif defined(ARDUINO_UNOR4_MINIMA) || defined(ARDUINO_UNOR4_WIFI)
#define CHIP_HEADER "chip_uno_r4.h"
#define FREE_PINS "0 to 13 and A0 to A5"
#define PWM_PINS "3, 5, 6, 9 or 10"
#define ENCODER_PINS "2, 3, 8, 12, A1, A2 or A3"
#define SPARE_RAM 17500
constexpr bool is_free(int pin) { return within(pin, 0, 19); }
constexpr bool has_pwm(int pin) { return pin == 3 || within(pin, 5, 6) || within(pin, 9, 10); }
constexpr int line_of(int pin) {
  return within(pin, 2, 3) || pin == 8 || pin == 12 || within(pin, 15, 17) ? pin : NO_LINE;
}
constexpr int BUS_PIN = 18;

#elif defined(ARDUINO_NUCLEO_F401RE) || defined(ARDUINO_NUCLEO_F411RE)
#define CHIP_HEADER "chip_nucleo.h"
#define FREE_PINS "the Arduino header's 2 to 15 and A0 to A5"
#define PWM_PINS "3, 6, 9 or 10" /* 5 is pulled up while the chip resets */
#define ENCODER_PINS "2, 3, 4 and 5, or others whose port pins differ in number, unlike PA10 and PB10"
#ifdef ARDUINO_NUCLEO_F401RE
#define SPARE_RAM 86000
#else
#define SPARE_RAM 118000
#endif
constexpr int DIGITAL_LINES[] = {3, 2, 10, 3, 5, 4, 10, 8, 9, 7, 6, 7, 6, 5, 9, 8};
constexpr int ANALOG_LINES[] = {0, 1, 4, 0, 1, 0};
constexpr bool is_free(int pin) { return within(pin, 2, 15) || within(pin, A0, A5); }
constexpr bool has_pwm(int pin) { return pin == 3 || pin == 6 || within(pin, 9, 10); }
constexpr int line_of(int pin) {
  return !is_free(pin) ? NO_LINE : pin < A0 ? DIGITAL_LINES[pin] : ANALOG_LINES[pin - A0];
}
constexpr int BUS_PIN = 14;

#elif defined(ARDUINO_TEENSY40) || defined(ARDUINO_TEENSY41)
#define CHIP_HEADER "chip_teensy.h"
#define FREE_PINS "0 to 33, or to 41 on a Teensy 4.1"
#define PWM_PINS "0 to 15, 18, 19 or 22 to 25"
#define ENCODER_PINS FREE_PINS
#define SPARE_RAM 200000
#ifdef ARDUINO_TEENSY40
constexpr bool is_free(int pin) { return within(pin, 0, 33); }
#else
constexpr bool is_free(int pin) { return within(pin, 0, 41); }
#endif
constexpr bool has_pwm(int pin) { return within(pin, 0, 15) || within(pin, 18, 19) || within(pin, 22, 25); }
constexpr int line_of(int pin) { return pin; }
constexpr int BUS_PIN = 18;

#elif defined(OTHER_BOARD)
#define CHIP_HEADER "chip_other.h"

#else
#error "Use an Uno, a Nano, an UNO R4, a Nucleo-F401RE or F411RE, or a Teensy 4. For another board, choose its pins, give it a watchdog in chip_other.h, and add the line #define OTHER_BOARD."
#endif

constexpr int motor_pin(int motor) { return motor ? MOTOR_2_PIN : MOTOR_PIN; }
#if MOTOR == TWO_PWM
constexpr int second_pwm_pin(int motor) { return motor ? SECOND_PWM_2_PIN : SECOND_PWM_PIN; }
#else
constexpr int forward_pin(int motor) { return motor ? FORWARD_2_PIN : FORWARD_PIN; }
constexpr int backward_pin(int motor) { return motor ? BACKWARD_2_PIN : BACKWARD_PIN; }
#endif

#ifdef FREE_PINS
/* One that is needed and missing counts as a pin that no board has. */
constexpr int pin_if(bool used, int pin) { return !used ? NO_PIN : pin == NO_PIN ? -2 : pin; }

constexpr int PINS[] = {
    pin_if(SENSOR_1 == QUADRATURE, SENSOR_1_A),
    pin_if(SENSOR_1 == QUADRATURE, SENSOR_1_B),
    pin_if(SENSOR_2 == QUADRATURE, SENSOR_2_A),
    pin_if(SENSOR_2 == QUADRATURE, SENSOR_2_B),
    pin_if(SENSOR_3 == QUADRATURE, SENSOR_3_A),
    pin_if(SENSOR_3 == QUADRATURE, SENSOR_3_B),
    pin_if(SENSOR_4 == QUADRATURE, SENSOR_4_A),
    pin_if(SENSOR_4 == QUADRATURE, SENSOR_4_B),
    pin_if(USES_BUS, BUS_PIN),
    pin_if(USES_BUS, BUS_PIN + 1),
    LOW_SWITCH_PIN,
    HIGH_SWITCH_PIN,
    MOTORS == 2 ? LOW_SWITCH_2_PIN : NO_PIN,
    MOTORS == 2 ? HIGH_SWITCH_2_PIN : NO_PIN,
    MOTOR_PIN,
    pin_if(MOTORS == 2, MOTOR_2_PIN),
#if MOTOR == TWO_PWM
    SECOND_PWM_PIN,
    pin_if(MOTORS == 2, SECOND_PWM_2_PIN),
#else
    FORWARD_PIN,
    BACKWARD_PIN,
    pin_if(MOTORS == 2, FORWARD_2_PIN),
    pin_if(MOTORS == 2, BACKWARD_2_PIN),
#endif
#ifdef BUTTON_PIN
    BUTTON_PIN,
#endif
};
constexpr int PIN_COUNT = sizeof PINS / sizeof *PINS, ENCODER_PIN_COUNT = 8;

/* Whether it holds for each used pin among the first `count`, given its place. */
constexpr bool each_pin(bool (*holds)(int), int count) {
  return !count || ((PINS[count - 1] == NO_PIN || holds(count - 1)) && each_pin(holds, count - 1));
}
constexpr int itself(int pin) { return pin; }
constexpr bool among_first(int count, int (*key)(int), int pin) {
  return count && (key(PINS[count - 1]) == key(pin) || among_first(count - 1, key, pin));
}
constexpr bool exists(int i) { return is_free(PINS[i]); }
constexpr bool has_one_job(int i) { return !among_first(i, itself, PINS[i]); }
constexpr bool has_own_line(int i) { return line_of(PINS[i]) != NO_LINE && !among_first(i, line_of, PINS[i]); }

static_assert(each_pin(exists, PIN_COUNT), "A pin is not set, or not free on this board. Use " FREE_PINS ".");
static_assert(each_pin(has_one_job, PIN_COUNT), "A pin has two jobs. Give each its own, and leave SDA and SCL to an AS5600 or an IMU.");
static_assert(each_pin(has_own_line, ENCODER_PIN_COUNT), "An encoder's pin has no interrupt of its own. Use " ENCODER_PINS ".");
static_assert(MOTOR == STEPPER || has_pwm(MOTOR_PIN), "MOTOR_PIN cannot give fast PWM. Use " PWM_PINS ".");
static_assert(MOTOR == STEPPER || has_pwm(motor_pin(MOTORS - 1)), "MOTOR_2_PIN cannot give fast PWM. Use " PWM_PINS ".");
#if MOTOR == TWO_PWM
static_assert(has_pwm(SECOND_PWM_PIN), "SECOND_PWM_PIN cannot give fast PWM. Use " PWM_PINS ".");
static_assert(has_pwm(second_pwm_pin(MOTORS - 1)), "SECOND_PWM_2_PIN cannot give fast PWM. Use " PWM_PINS ".");
#endif
#endif
