/* As much of Arduino as the sketch uses, on pins and a clock that the test sets. */
#pragma once
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

enum { LOW, HIGH, OUTPUT, INPUT_PULLUP, CHANGE };
#define constrain(x, low, high) ((x) < (low) ? (low) : (x) > (high) ? (high) : (x))
#define digitalPinToInterrupt(pin) (pin)

extern "C" {
int levels[16], duty, printed;
uint32_t now;
char text[1 << 20];
void (*handler)(void);
void setup(void);
void loop(void);

/* An encoder's two pins show this count. */
void turn(int a, int count) {
  levels[a] = (count + 1) >> 1 & 1;
  levels[a + 1] = count >> 1 & 1;
  handler();
}
}

inline void pinMode(int pin, int mode) { levels[pin] = mode == INPUT_PULLUP && pin > 9; }
inline int digitalRead(int pin) { return levels[pin]; }
inline void digitalWrite(int pin, int level) { levels[pin] = level; }
inline void analogWrite(int, int value) { duty = value; }
inline void attachInterrupt(int, void (*on_edge)(void), int) { handler = on_edge; }
inline void noInterrupts(void) {}
inline void interrupts(void) {}
inline uint32_t micros(void) { return now; }
inline uint32_t millis(void) { return now / 1000; }

static struct {
  void begin(long) {}
  int available(void) { return 0; }
  int read(void) { return -1; }
  int availableForWrite(void) { return 64; }
  void write(const uint8_t* bytes, int count) { memcpy(text + printed, bytes, count), printed += count; }
} Serial;
