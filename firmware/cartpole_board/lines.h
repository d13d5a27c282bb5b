/* The lines to and from the computer. Each ends with `*`, its CRC-8 and a line feed. */
#pragma once
#include <stdbool.h>
#include <stdint.h>
#include <stdlib.h>

enum { LINE_SIZE = 64 };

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

static void line_add_digits(Line* line, uint32_t value) {
  if (value > 9) line_add_digits(line, value / 10);
  line->text[line->length++] = (char)('0' + value % 10);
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

static inline void line_end(Line* line) {
  const uint8_t crc = line_crc(line->text, line->length);
  line->text[line->length++] = '*';
  line->text[line->length++] = "0123456789ABCDEF"[crc >> 4];
  line->text[line->length++] = "0123456789ABCDEF"[crc & 15];
  line->text[line->length++] = '\n';
}

/* Takes a byte. If that ends a good line of one number, it gives the line's kind; otherwise 0. */
static inline char line_take(Line* line, char byte, int32_t* value) {
  if (byte != '\n') {
    if (byte != '\r' && line->length < LINE_SIZE - 1) line->text[line->length++] = byte;
    return 0;
  }
  const uint8_t length = line->length;
  line->length = 0;
  line->text[length] = '\0';
  if (length < 6 || line->text[1] != ' ') return 0;
  char* end;
  *value = (int32_t)strtol(line->text + 2, &end, 10);
  if (end != line->text + length - 3 || *end != '*') return 0;
  const long crc = strtol(end + 1, &end, 16);
  return !*end && crc == line_crc(line->text, (uint8_t)(length - 3)) ? line->text[0] : '\0';
}
