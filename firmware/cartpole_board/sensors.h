/* A count for each joint. Counts wrap at 32 bits. */
#pragma once
#include "motor.h"

#define JOINTS (SENSOR_2 == NO_SENSOR ? 1 : 2)

#ifdef UNO
#define LEVELS(a, b, port) ((port & _BV(a) ? 2 : 0) | (port & _BV(b) ? 1 : 0))
#else
#define LEVELS(a, b, port) (digitalRead(a) << 1 | digitalRead(b))
#endif

/* The interrupt counts in 16 bits, which is quicker, and each reading carries that over. */
static volatile uint16_t edges[2];

static inline __attribute__((always_inline)) void count_edge(uint8_t joint, uint8_t levels) {
  static const int8_t change[16] = {0, -1, 1, 0, 1, 0, 0, -1, -1, 0, 0, 1, 0, 1, -1, 0};
  static uint8_t last[2];
  edges[joint] = (uint16_t)(edges[joint] + change[last[joint] | levels]);
  last[joint] = (uint8_t)(levels << 2);
}

static inline __attribute__((always_inline)) void count_edges(uint8_t port) {
  (void)port;
  if (SENSOR_1 == QUADRATURE) count_edge(0, LEVELS(SENSOR_1_A, SENSOR_1_B, port));
  if (SENSOR_2 == QUADRATURE) count_edge(1, LEVELS(SENSOR_2_A, SENSOR_2_B, port));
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

static void as5600_begin(void) {
  Wire.begin();
  Wire.setClock(400000);
  bus_limit_wait();
}

/* From 0 to 4095, or -1 if it does not answer. */
static int16_t as5600_angle(void) {
  Wire.beginTransmission(AS5600_ADDRESS);
  Wire.write((uint8_t)RAW_ANGLE);
  if (Wire.endTransmission(false) || Wire.requestFrom((int)AS5600_ADDRESS, 2) != 2) return -1;
  const int high = Wire.read() & 15;
  return (int16_t)(high << 8 | Wire.read());
}
#else
static void as5600_begin(void) {}

static int16_t as5600_angle(void) { return 0; }
#endif

static void encoder_begin(uint8_t a, uint8_t b) {
  pinMode(a, INPUT_PULLUP);
  pinMode(b, INPUT_PULLUP);
  watch_pin(a);
  watch_pin(b);
}

static void sensors_begin(void) {
  if (SENSOR_1 == QUADRATURE) encoder_begin(SENSOR_1_A, SENSOR_1_B);
  if (SENSOR_2 == QUADRATURE) encoder_begin(SENSOR_2_A, SENSOR_2_B);
  as5600_begin();
}

/* False if a sensor does not answer. Each count moves the short way to its reading. */
static bool read_sensors(uint32_t counts[JOINTS]) {
  const int16_t angle = as5600_angle();
  if (angle < 0) return false;
  for (uint8_t joint = 0; joint < JOINTS; joint++) {
    const int kind = joint ? SENSOR_2 : SENSOR_1;
    noInterrupts();
    const uint16_t reading = kind == STEPS ? steps : edges[joint];
    interrupts();
    int16_t move = (int16_t)(reading - counts[joint]);
    if (kind == AS5600) move = (int16_t)(((angle - counts[joint] + 2048) & 4095) - 2048);
    counts[joint] += (uint32_t)(int32_t)move;
  }
  return true;
}
