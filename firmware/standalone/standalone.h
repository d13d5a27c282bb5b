/* Homing, and then the exported controller, with lines for `cartpole-mpc watch`. */
#pragma once
#ifndef __AVR__ /* for which the library has said what to do */
#include "button.h"
#include "outbox.h"
#include "rig.h"
#include "sensors.h"

#define JOINTS SENSORS
static_assert(JOINTS == CARTPOLE_MPC_JOINTS, "There must be a sensor for each joint.");
#ifdef SPARE_RAM
static_assert(sizeof(cartpole_mpc) <= SPARE_RAM, "This board has too little RAM for this controller. Use a Nucleo-F401RE or a Teensy 4. Or flash firmware/cartpole_board, and run `cartpole-mpc up --port` on a computer.");
#endif
static const uint32_t PERIOD = (uint32_t)(1e6f / CARTPOLE_MPC_RATE + 0.5f); /* us */
static const uint32_t SECOND_THOUGHT = 1000; /* ms after any stop, in which a press still means stop */

static cartpole_mpc controller;
static bool enabled;
static int trouble; /* that ended the last homing */
static int32_t command;
static uint32_t stepped_at, pass_began, longest_pass;

static bool homed(void) { return homing.stage == HOMED; }

/* A press stops the rig, or starts one that is stopped. The controller brakes by itself. */
static void heed_button(void) {
  static bool ran_lately;
  static uint32_t ran_at;
  if (enabled && !(homed() && cartpole_mpc_stopped_by(&controller))) {
    ran_lately = true;
    ran_at = millis();
  }
  if (millis() - ran_at > SECOND_THOUGHT) ran_lately = false;
  if (!button_pressed()) return;
  enabled = !ran_lately;
  if (enabled) trouble = 0;
  if (homed()) cartpole_mpc_enable(&controller, enabled);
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

/* `moved` is null if a sensor does not answer. It gives the command. */
static float go_on_homing(const float* moved, uint32_t missed) {
  if (!moved) {
    enabled = false;
    return 0;
  }
  Sensed sensed;
  sensed.elapsed = (float)(1 + missed) / CARTPOLE_MPC_RATE;
  memcpy(sensed.moved, moved, sizeof sensed.moved);
  sensed.switches[0] = read_switches() != 0;
  sensed.order = enabled;
  cartpole_mpc_home(&homing_numbers, &homing, &sensed);
  if (homing.stage == FAILED) {
    trouble = (int)homing.trouble;
    enabled = false;
  }
  if (homed()) cartpole_mpc_enable(&controller, enabled);
  return homing.command[0];
}

/* `missed` is the number of periods since the last step that had none. */
static void step(uint32_t missed) {
  float moved[JOINTS], position[JOINTS], asked = 0, output;
  const bool answers = read_moves(moved);
  for (int i = 0; i < JOINTS; i++) {
    position[i] = answers ? moved[i] + homing.offset[i] + zeros[i] : NAN;
  }
  int mode = CARTPOLE_MPC_HOMING, cause = trouble;
  if (homed()) {
    cartpole_mpc_missed(&controller, missed);
    mode = cartpole_mpc_step(&controller, position, &asked);
    cause = cartpole_mpc_stopped_by(&controller);
    output = MOTOR == STEPPER ? cartpole_mpc_velocity(&controller, 0) : asked;
  } else {
    output = go_on_homing(answers ? moved : nullptr, missed);
  }
  command = (int32_t)lroundf(output * COMMAND_SCALE);
  drive(&command);
  if (answers) tell(position, mode, cause, asked);
}

void setup(void) {
  motor_begin();
  sensors_begin();
  pinMode(BUTTON_PIN, INPUT_PULLUP);
  Serial.begin(BAUD);
  cartpole_mpc_init(&controller);
  watchdog_begin();
  stepped_at = pass_began = micros();
}

/* The planner calls this between its passes, and it returns once there is room for another before
   the next step. So this needs no timer, which each kind of board would start in its own way. */
static void attend(void) {
  const uint32_t took = micros() - pass_began;
  if (took > longest_pass) longest_pass = took;
  for (;;) {
    keep_alive();
    heed_button();
    drive(&command);
    send_more();
    const uint32_t now = micros(), since = now - stepped_at;
    if (since >= PERIOD) {
      stepped_at = now - since % PERIOD;
      step(since / PERIOD - 1);
    } else if (since + longest_pass < PERIOD || since < PERIOD / 2) {
      break;
    }
  }
  pass_began = micros();
}

void loop(void) {
  attend();
  cartpole_mpc_plan_with(&controller, attend);
}
#endif
