/* A count for each joint that has an encoder. Counts wrap at 32 bits. */
#pragma once
#include "motor.h"

#if USES_BUS
#include "bus.h"
#endif
#if IMU == MPU6050
#include "mpu6050.h"
#endif

#ifdef UNO
#define LEVELS(a, b, port) ((port & _BV(a) ? 2 : 0) | (port & _BV(b) ? 1 : 0))
#else
#define LEVELS(a, b, port) (digitalRead(a) << 1 | digitalRead(b))
#endif

/* The interrupt counts in 16 bits, which is quicker, and each reading carries that over. */
static volatile uint16_t edges[4];

static inline __attribute__((always_inline)) void count_edge(uint8_t joint, uint8_t levels) {
  static const int8_t change[16] = {0, -1, 1, 0, 1, 0, 0, -1, -1, 0, 0, 1, 0, 1, -1, 0};
  static uint8_t last[4];
  edges[joint] = (uint16_t)(edges[joint] + change[last[joint] | levels]);
  last[joint] = (uint8_t)(levels << 2);
}

static inline __attribute__((always_inline)) void count_edges(uint8_t port) {
  (void)port;
#if SENSOR_1 == QUADRATURE
  count_edge(0, LEVELS(SENSOR_1_A, SENSOR_1_B, port));
#endif
#if SENSOR_2 == QUADRATURE
  count_edge(1, LEVELS(SENSOR_2_A, SENSOR_2_B, port));
#endif
#if SENSOR_3 == QUADRATURE
  count_edge(2, LEVELS(SENSOR_3_A, SENSOR_3_B, port));
#endif
#if SENSOR_4 == QUADRATURE
  count_edge(3, LEVELS(SENSOR_4_A, SENSOR_4_B, port));
#endif
}

#ifdef UNO
ISR(PCINT2_vect) { count_edges(PIND); }

static void watch_pin(uint8_t pin) {
  PCMSK2 |= _BV(pin);
  PCICR |= _BV(PCIE2);
}
#else
static void on_edge(void) { count_edges(0); }

static void watch_pin(uint8_t pin) { attachInterrupt(digitalPinToInterrupt(pin), on_edge, CHANGE); }
#endif

#if USES(AS5600)
enum { AS5600_ADDRESS = 0x36, RAW_ANGLE = 0x0C };

/* From 0 to 4095, or -1 if it does not answer. */
static int16_t as5600_angle(void) {
  uint8_t bytes[2];
  return bus_read(AS5600_ADDRESS, RAW_ANGLE, bytes, 2) ? (int16_t)((bytes[0] & 15) << 8 | bytes[1]) : -1;
}
#else
static int16_t as5600_angle(void) { return 0; }
#endif

static void encoder_begin(int a, int b) {
  pinMode(a, INPUT_PULLUP);
  pinMode(b, INPUT_PULLUP);
  watch_pin(a);
  watch_pin(b);
}

static void sensors_begin(void) {
  if (SENSOR_1 == QUADRATURE) encoder_begin(SENSOR_1_A, SENSOR_1_B);
  if (SENSOR_2 == QUADRATURE) encoder_begin(SENSOR_2_A, SENSOR_2_B);
  if (SENSOR_3 == QUADRATURE) encoder_begin(SENSOR_3_A, SENSOR_3_B);
  if (SENSOR_4 == QUADRATURE) encoder_begin(SENSOR_4_A, SENSOR_4_B);
#if USES_BUS
  bus_begin();
#endif
}

/* False if a sensor does not answer. Each count moves the short way to its reading. */
static bool read_sensors(uint32_t counts[SENSORS]) {
  const int16_t angle = as5600_angle();
  if (angle < 0) return false;
  const uint8_t kinds[] = {SENSOR_1, SENSOR_2, SENSOR_3, SENSOR_4};
  uint8_t stepper = 0;
  for (uint8_t joint = 0; joint < SENSORS; joint++) {
    const uint8_t kind = kinds[joint];
    noInterrupts();
    const uint16_t reading = kind == STEPS ? steps[stepper++] : edges[joint];
    interrupts();
    int16_t move = (int16_t)(reading - counts[joint]);
    if (kind == AS5600) move = (int16_t)(((angle - counts[joint] + 2048) & 4095) - 2048);
    counts[joint] += (uint32_t)(int32_t)move;
  }
  return true;
}
