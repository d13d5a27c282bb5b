/* The I2C bus, which an AS5600 and an MPU-6050 may share. */
#pragma once
#include "chip.h"

/* A chip that was cut off in a byte, as by this board's reset, holds SDA low until it has been
   clocked to the end of it. */
static void bus_begin(void) {
  pinMode(SDA, INPUT_PULLUP);
  for (uint8_t pulse = 0; pulse < 9 && !digitalRead(SDA); pulse++) {
    digitalWrite(SCL, LOW);
    pinMode(SCL, OUTPUT);
    delayMicroseconds(5);
    pinMode(SCL, INPUT_PULLUP);
    delayMicroseconds(5);
  }
  Wire.begin();
  Wire.setClock(400000);
  bus_limit_wait();
}

/* From a register and those after it. False if the chip does not answer. */
static bool bus_read(uint8_t address, uint8_t first, uint8_t* bytes, int count) {
  Wire.beginTransmission(address);
  Wire.write(first);
  if (Wire.endTransmission(false) || (int)Wire.requestFrom((int)address, count) != count) {
#ifdef UNO /* on which the bus can safely begin again and again */
    Wire.end();
    bus_begin();
#endif
    return false;
  }
  while (count--) *bytes++ = (uint8_t)Wire.read();
  return true;
}

static inline bool bus_write(uint8_t address, uint8_t place, uint8_t value) {
  Wire.beginTransmission(address);
  Wire.write(place);
  Wire.write(value);
  return !Wire.endTransmission();
}
