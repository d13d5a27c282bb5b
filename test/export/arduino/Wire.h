/* An I2C bus with one chip on it, at 0x68, whose registers the test sets. */
#pragma once
#include <Arduino.h>

extern "C" {
uint8_t registers[256];
int unplugged;
}

struct {
  int address, written;
  uint8_t place;
  bool answers(void) { return address == 0x68 && !unplugged; }
  void begin(void) {}
  void setClock(long) {}
  void beginTransmission(int to) { address = to, written = 0; }
  void write(uint8_t byte) {
    if (answers()) (written++ ? registers[place++] : place) = byte;
  }
  int endTransmission(bool = true) { return answers() ? 0 : 2; }
  int requestFrom(int from, int count) { return address = from, answers() * count; }
  int read(void) { return registers[place++]; }
} Wire;
