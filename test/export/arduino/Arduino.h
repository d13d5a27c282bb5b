/* As much of a Nucleo's Arduino core as the sketches use, on pins and a clock that the test sets. */
#pragma once
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

enum { LOW, HIGH, OUTPUT, INPUT_PULLUP, CHANGE, TIM3, HERTZ_FORMAT };
#ifdef ARDUINO_NUCLEO_F401RE
constexpr int A0 = 192;
#else
constexpr int A0 = 14;
#endif
constexpr int A1 = A0 + 1, A2 = A0 + 2, A5 = A0 + 5, SDA = 14, SCL = 15;
#define constrain(x, low, high) ((x) < (low) ? (low) : (x) > (high) ? (high) : (x))
#define digitalPinToInterrupt(pin) (pin)

extern "C" {
int levels[16], rises[16], duties[16], pwm_rate, pwm_bits, tick_rate, printed, room = 64;
uint32_t now;
char text[1 << 20];
void (*handler)(void), (*on_tick)(void);
void setup(void);
void loop(void);

/* An encoder's two pins show this count. */
void turn(int a, int count) {
  levels[a] = (count + 1) >> 1 & 1;
  levels[a + 1] = count >> 1 & 1;
  handler();
}
}

inline void pinMode(int, int) {}
inline int digitalRead(int pin) { return levels[pin]; }
inline void digitalWrite(int pin, int level) { rises[pin] += level > levels[pin], levels[pin] = level; }
inline void analogWrite(int pin, int value) { duties[pin] = value; }
inline void analogWriteFrequency(int rate) { pwm_rate = rate; }
inline void analogWriteResolution(int bits) { pwm_bits = bits; }
inline void attachInterrupt(int, void (*on_edge)(void), int) { handler = on_edge; }
inline void noInterrupts(void) {}
inline void interrupts(void) {}
inline void delayMicroseconds(int) {}
inline uint32_t micros(void) { return now; }
inline uint32_t millis(void) { return now / 1000; }

struct HardwareTimer {
  explicit HardwareTimer(int) {}
  void setPreloadEnable(bool) {}
  void setOverflow(int rate, int) { tick_rate = rate; }
  void attachInterrupt(void (*tick)(void)) { on_tick = tick; }
  void resume(void) {}
};

struct {
  void begin(long) {}
  int available(void) { return 0; }
  int read(void) { return -1; }
  int availableForWrite(void) { return room; }
  int write(const uint8_t* bytes, int count) { return memcpy(text + printed, bytes, count), printed += count, count; }
} Serial;
