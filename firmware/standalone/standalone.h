/* Homing, and then the exported controller, with lines for `cartpole-mpc watch`. */
#pragma once
#ifndef __AVR__ /* for which the library has said what to do */
#include "button.h"
#include "outbox.h"
#include "rig.h"
#include "sensors.h"

#define JOINTS CARTPOLE_MPC_JOINTS
static_assert(SENSORS == ENCODERS, "There must be a sensor for each joint that has an encoder.");
static_assert(MOTORS == CARTPOLE_MPC_DRIVES, "MOTORS must be the number of driven joints.");
static_assert((IMU == MPU6050) == READS_IMU, "IMU must be MPU6050 if the task reads one, and else NO_SENSOR.");
#ifdef SPARE_RAM
static_assert(sizeof(cartpole_mpc) <= SPARE_RAM, "This board has too little RAM for this controller. Use a Nucleo-F401RE or a Teensy 4. Or flash firmware/cartpole_board, and run `cartpole-mpc up --port` on a computer.");
#endif
static const uint32_t PERIOD = (uint32_t)(1e6f / CARTPOLE_MPC_RATE + 0.5f); /* us */
static const uint32_t SECOND_THOUGHT = 1000; /* ms after any stop, in which a press still means stop */

static cartpole_mpc controller;
static bool enabled;
static int trouble; /* that ended the last homing */
static int32_t commands[MOTORS];
static uint32_t counts[SENSORS];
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
  static uint32_t origins[JOINTS];
  static bool begun;
  if (!read_sensors(counts)) return false;
  for (int i = 0; i < JOINTS; i++) {
    const uint32_t count = sensor_of[i] < 0 ? 0 : counts[sensor_of[i]];
    if (!begun && absolute[i] == 0) origins[i] = count;
    /* Whole turns would cost a float its digits. */
    const int32_t turns = counts_in_whole_turns[i];
    if (homed() && turns) origins[i] += (uint32_t)((int32_t)(count - origins[i]) / turns * turns);
    moved[i] = (float)(int32_t)(count - origins[i]) * count_sizes[i] - absolute[i] * zeros[i];
  }
  return begun = true;
}

#if IMU == MPU6050
static int16_t imu_counts[6];

/* It goes to the controller. False if it does not answer. */
static bool take_imu(void) {
  if (!read_imu(imu_counts)) {
    Line line;
    line_begin(&line, 'e');
    line_add(&line, mpu::identity);
    send(&line);
    return false;
  }
  float imu[6];
  for (int i = 0; i < 6; i++) imu[i] = imu_counts[i] * (i < 3 ? GYRO_UNIT : ACCEL_UNIT);
  cartpole_mpc_imu(&controller, imu);
  return true;
}
#else
static bool take_imu(void) { return true; }
#endif

#if TWO_WHEELER
void steer(cartpole_mpc* robot, float seconds); /* in the .ino file */

static void steer_if_standing(int mode, int cause) {
  static uint32_t steps_stood;
  /* At first, it balances only in a hand. */
  if (mode == CARTPOLE_MPC_TRACKING || (mode == CARTPOLE_MPC_BALANCING && steps_stood)) {
    steer(&controller, (float)steps_stood++ / CARTPOLE_MPC_RATE);
  } else if (cause != CARTPOLE_MPC_CAUSE_BAD_READING) {
    steps_stood = 0;
  }
}
#else
static void steer_if_standing(int, int) {}
#endif

static void tell(const float position[JOINTS], int mode, int cause, const float asked[MOTORS]) {
  static uint32_t steps_taken;
  if (steps_taken++ % STEPS_FOR_EACH_LINE) return;
  Line line;
  line_begin(&line, IMU == MPU6050 ? 'i' : 'm');
  line_add_unsigned(&line, stepped_at);
  line_add(&line, read_switches());
  for (int i = 0; i < JOINTS; i++) {
    if (sensor_of[i] < 0) continue;
    /* A wheel's whole turns tell where it has gone. */
    line_add(&line, rolls[i] ? (int32_t)counts[sensor_of[i]] : (int32_t)lroundf(position[i] / count_sizes[i]));
  }
#if IMU == MPU6050
  line_add_imu(&line, imu_counts);
#endif
  send(&line);
  line_begin(&line, 's');
  line_add(&line, mode);
  line_add(&line, cause);
  for (int i = 0; i < MOTORS; i++) line_add(&line, (int32_t)lroundf(asked[i] * line_scales[i]));
  send(&line);
}

/* `moved` is null if a sensor does not answer. */
static void go_on_homing(const float* moved, uint32_t missed, float outputs[MOTORS]) {
  if (!moved) {
    enabled = false;
    return;
  }
  Sensed sensed;
  sensed.elapsed = (float)(1 + missed) / CARTPOLE_MPC_RATE;
  memcpy(sensed.moved, moved, sizeof sensed.moved);
  for (int i = 0; i < MOTORS; i++) sensed.switches[i] = (read_switches() >> 2 * i & 3) != 0;
  sensed.order = enabled;
  cartpole_mpc_home(&homing_numbers, &homing, &sensed);
  if (homing.stage == FAILED) {
    trouble = (int)homing.trouble;
    enabled = false;
  }
  if (homed()) cartpole_mpc_enable(&controller, enabled);
  memcpy(outputs, homing.command, sizeof homing.command);
}

/* `missed` is the number of periods since the last step that had none. */
static void step(uint32_t missed) {
  float moved[JOINTS], position[JOINTS], asked[MOTORS] = {}, outputs[MOTORS] = {};
  const bool answers = read_moves(moved) && take_imu();
  for (int i = 0; i < JOINTS; i++) {
    position[i] = answers ? moved[i] + homing.offset[i] + zeros[i] : NAN;
  }
  int mode = CARTPOLE_MPC_HOMING, cause = trouble;
  if (homed()) {
    cartpole_mpc_missed(&controller, missed);
    mode = cartpole_mpc_step(&controller, position, asked);
    cause = cartpole_mpc_stopped_by(&controller);
    for (int i = 0; i < MOTORS; i++) {
      outputs[i] = MOTOR == STEPPER ? cartpole_mpc_velocity(&controller, i) : asked[i];
    }
  } else {
    go_on_homing(answers ? moved : nullptr, missed, outputs);
  }
  for (int i = 0; i < MOTORS; i++) commands[i] = (int32_t)lroundf(outputs[i] * command_scales[i]);
  drive(commands);
  if (answers) tell(position, mode, cause, asked);
  steer_if_standing(mode, cause);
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
    drive(commands);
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
