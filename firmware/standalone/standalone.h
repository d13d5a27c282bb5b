/* Homing, and then the exported controller, with lines for `cartpole-mpc watch`. */
#pragma once
#ifndef __AVR__ /* for which the library has said what to do */
#include "lines.h"
#include "rig.h"
#include "sensors.h"

static_assert(JOINTS == CARTPOLE_MPC_JOINTS, "There must be a sensor for each joint.");
static const uint32_t PERIOD = (uint32_t)(1e6f / CARTPOLE_MPC_RATE + 0.5f); /* us */

static cartpole_mpc controller;
static bool enabled = STARTS_ENABLED;
static int32_t command;
static uint32_t stepped_at, longest_pass;

static bool homed(void) { return homing[HOMING_STAGE] == HOMED; }

/* A press stops the rig, or starts one that is stopped. */
static void heed_button(void) {
  static uint32_t pressed_at;
  if (digitalRead(BUTTON_PIN)) return;
  if (millis() - pressed_at > 100) {
    enabled = !enabled || (homed() && cartpole_mpc_stopped_by(&controller));
    cartpole_mpc_enable(&controller, enabled);
  }
  pressed_at = millis();
}

/* m or rad. False if a sensor does not answer. */
static bool read_moves(float moved[JOINTS]) {
  static uint32_t counts[JOINTS], origins[JOINTS];
  static bool begun;
  if (!read_sensors(counts)) return false;
  for (int i = 0; i < JOINTS; i++) {
    if (!begun && absolute[i] == 0) origins[i] = counts[i];
    /* Whole turns would cost a float its digits. */
    const int32_t turn = (int32_t)counts_in_a_turn[i];
    if (homed() && turn) origins[i] += (uint32_t)((int32_t)(counts[i] - origins[i]) / turn * turn);
    moved[i] = (float)(int32_t)(counts[i] - origins[i]) * count_sizes[i] - absolute[i] * zeros[i];
  }
  return begun = true;
}

static void send(Line* line) {
  line_end(line);
  if (Serial.availableForWrite() >= line->length) Serial.write((uint8_t*)line->text, line->length);
}

static void tell(const float position[JOINTS], int mode, int cause, float asked) {
  static uint32_t steps_taken;
  if (steps_taken++ % STEPS_FOR_EACH_LINE) return;
  Line line;
  line_begin(&line, 'm');
  line_add_unsigned(&line, stepped_at);
  line_add(&line, read_switches());
  for (int i = 0; i < JOINTS; i++) line_add(&line, (int32_t)lroundf(position[i] / count_sizes[i]));
  send(&line);
  line_begin(&line, 's');
  line_add(&line, mode);
  line_add(&line, cause);
  line_add(&line, (int32_t)lroundf(asked * LINE_SCALE));
  send(&line);
}

static void step(void) {
  float sensed[JOINTS + 3] = {1 / CARTPOLE_MPC_RATE}, position[JOINTS], asked = 0, output = 0;
  const bool answers = read_moves(sensed + 1);
  for (int i = 0; i < JOINTS; i++) {
    position[i] = answers ? sensed[1 + i] + homing[HOMING_OFFSET + i] + zeros[i] : NAN;
  }
  int mode = CARTPOLE_MPC_HOMING, cause = 0;
  if (homed()) {
    mode = cartpole_mpc_step(&controller, position, &asked);
    cause = cartpole_mpc_stopped_by(&controller);
    output = MOTOR == STEPPER ? cartpole_mpc_velocity(&controller, 0) : asked;
  } else if (answers) {
    sensed[JOINTS + 1] = read_switches() != 0;
    sensed[JOINTS + 2] = enabled;
    cartpole_mpc_home(homing_numbers, homing, sensed);
    output = homing[HOMING_COMMAND];
    cause = homing[HOMING_STAGE] == FAILED ? (int)homing[HOMING_TROUBLE] : 0;
  }
  command = (int32_t)lroundf(output * COMMAND_SCALE);
  drive(command);
  if (answers) tell(position, mode, cause, asked);
}

void setup(void) {
  motor_begin();
  sensors_begin();
  pinMode(BUTTON_PIN, INPUT_PULLUP);
  Serial.begin(BAUD);
  cartpole_mpc_init(&controller);
  stepped_at = micros();
}

/* The planner works one pass at a time, while there is room before the next step. So this needs
   no timer, which each kind of board would start in its own way. */
void loop(void) {
  const uint32_t now = micros(), since = now - stepped_at;
  drive(command);
  if (since >= PERIOD) {
    stepped_at = now - since % PERIOD;
    heed_button();
    step();
  } else if (since + longest_pass < PERIOD || since < PERIOD / 2) {
    cartpole_mpc_plan_for(&controller, 0);
    const uint32_t took = micros() - now;
    if (took > longest_pass) longest_pass = took;
  }
}
#endif
