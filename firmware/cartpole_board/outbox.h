/* Lines on their way to the computer. Waiting for one that has stopped reading would be a hang. */
#pragma once
#include <Arduino.h>

#include "lines.h"

static uint8_t outbox[2 * LINE_SIZE];
static int outbox_length, outbox_sent;

/* Call it often. */
static void send_more(void) {
  const int left = outbox_length - outbox_sent;
  if (!left) return;
#ifdef ARDUINO_UNOR4_WIFI
  const int room = 1; /* Its port has no buffer, so it reports no room, and waits for each byte. */
#else
  const int room = Serial.availableForWrite();
#endif
  if (room > 0) outbox_sent += (int)Serial.write(outbox + outbox_sent, room < left ? room : left);
  if (outbox_sent == outbox_length) outbox_sent = outbox_length = 0;
}

/* A line that does not fit is dropped whole. */
static void send(Line* line) {
  line_end(line);
  if (outbox_length + line->length > (int)sizeof outbox) return;
  memcpy(outbox + outbox_length, line->text, line->length);
  outbox_length += line->length;
  send_more();
}
