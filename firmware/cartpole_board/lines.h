/* The lines to and from the computer. Each ends with `*`, its CRC-8 and a line feed. */
#pragma once
#include <stdbool.h>
#include <stdint.h>
#include <stdlib.h>

enum { LINE_SIZE = 84 };

typedef struct {
  char text[LINE_SIZE];
  uint8_t length;
} Line;

static uint8_t line_crc(const char* text, uint8_t length) {
  uint8_t crc = 0;
  while (length--) {
    crc ^= (uint8_t)*text++;
    for (uint8_t bit = 0; bit < 8; bit++) crc = (uint8_t)(crc << 1 ^ (crc & 0x80 ? 0x07 : 0));
  }
  return crc;
}

static inline void line_begin(Line* line, char kind) {
  line->text[0] = kind;
  line->length = 1;
}

/* By subtraction, as an Uno takes 40 us to divide. */
static void line_add_digits(Line* line, uint32_t value) {
  static const uint32_t powers[] = {1, 10, 100, 1000, 10000, 100000, 1000000, 10000000, 100000000, 1000000000};
  int8_t place = 9;
  while (place && value < powers[place]) place--;
  for (; place >= 0; place--) {
    char digit = '0';
    for (; value >= powers[place]; digit++) value -= powers[place];
    line->text[line->length++] = digit;
  }
}

static inline void line_add_unsigned(Line* line, uint32_t value) {
  line->text[line->length++] = ' ';
  line_add_digits(line, value);
}

static inline void line_add(Line* line, int32_t value) {
  line->text[line->length++] = ' ';
  if (value < 0) line->text[line->length++] = '-';
  line_add_digits(line, value < 0 ? 0u - (uint32_t)value : (uint32_t)value);
}

/* Six numbers of 16 bits, high byte first, in base64. Decimals would not fit 200 Hz at 115200 baud. */
static inline void line_add_imu(Line* line, const int16_t reading[6]) {
  static const char digits[] = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";
  line->text[line->length++] = ' ';
  uint32_t bits = 0;
  uint8_t held = 0;
  for (uint8_t i = 0; i < 6; i++) {
    bits = bits << 16 | (uint16_t)reading[i];
    for (held += 16; held >= 6; held -= 6) line->text[line->length++] = digits[bits >> (held - 6) & 63];
  }
}

static inline void line_end(Line* line) {
  const uint8_t crc = line_crc(line->text, line->length);
  line->text[line->length++] = '*';
  line->text[line->length++] = "0123456789ABCDEF"[crc >> 4];
  line->text[line->length++] = "0123456789ABCDEF"[crc & 15];
  line->text[line->length++] = '\n';
}

/* Takes a byte. If that ends a good line of one or two numbers, it gives the line's kind, and how
   many; otherwise 0. */
static inline char line_take(Line* line, char byte, int32_t values[2], uint8_t* count) {
  if (byte != '\n') {
    if (byte != '\r' && line->length < LINE_SIZE - 1) line->text[line->length++] = byte;
    return 0;
  }
  const uint8_t length = line->length;
  line->length = 0;
  line->text[length] = '\0';
  if (length < 6 || line->text[1] != ' ') return 0;
  char* end = line->text + 1;
  for (*count = 0; *count < 2 && *end == ' '; ++*count) values[*count] = (int32_t)strtol(end, &end, 10);
  if (end != line->text + length - 3 || *end != '*') return 0;
  const long crc = strtol(end + 1, &end, 16);
  return !*end && crc == line_crc(line->text, (uint8_t)(length - 3)) ? line->text[0] : '\0';
}
