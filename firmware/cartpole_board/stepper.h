/* Step-and-direction drivers. A command is in steps a second, which a timer spaces evenly. */
#pragma once

#if defined(UNO) && MOTORS == 2
#define MAX_STEP_RATE 20000L
#else
#define MAX_STEP_RATE 50000L
#endif

static volatile int8_t directions[MOTORS];

static void set_direction(uint8_t motor, int32_t command) {
  directions[motor] = command < 0 ? -1 : 1;
  digitalWrite(forward_pin(motor), command >= 0);
}

/* The pulse lasts over 2 us, which suits the A4988, the DRV8825 and the TMC2209. */
static inline __attribute__((always_inline)) void take_step(uint8_t motor) {
#ifdef UNO
  PORTB |= (uint8_t)_BV(PB1 + motor);
  steps[motor] = (uint16_t)(steps[motor] + directions[motor]);
  __builtin_avr_delay_cycles(18);
  PORTB &= (uint8_t)~_BV(PB1 + motor);
#else
  digitalWrite(motor_pin(motor), HIGH);
  steps[motor] = (uint16_t)(steps[motor] + directions[motor]);
  delayMicroseconds(2);
  digitalWrite(motor_pin(motor), LOW);
#endif
}

#if defined(UNO) && MOTORS == 1
/* Each tick is a step, which is quicker. */
ISR(TIMER1_COMPA_vect) { take_step(0); }

static void timer_start(void) { ticker_begin(); }

static void timer_set(uint8_t, int32_t command) {
  if ((command < 0) != (directions[0] < 0)) {
    ticker_set(0);
    set_direction(0, command);
  }
  ticker_set(labs(command));
}
#else
/* The timer ticks a whole number of times for each step of the faster motor: as few as keep it above
   this rate, so that a new command is soon taken up. The slower one steps at the nearest tick. */
constexpr int32_t SLOWEST_TICK = 4000; /* Hz */
constexpr int32_t WHOLE_STEP = 1L << 28;

static volatile int32_t strides[MOTORS]; /* the part of a step that a tick is worth, with its sign */

/* After a new direction it waits for a tick. */
static inline __attribute__((always_inline)) void advance(uint8_t motor) {
  static int32_t phases[MOTORS];
  const int32_t part = strides[motor];
  if (!part) return;
  if ((part < 0) != (directions[motor] < 0)) return set_direction(motor, part);
  phases[motor] += labs(part);
  if (phases[motor] < WHOLE_STEP) return;
  phases[motor] -= WHOLE_STEP;
  take_step(motor);
}

static void tick(void) {
  advance(0);
  if (MOTORS == 2) advance(MOTORS - 1);
}

#ifdef UNO
ISR(TIMER1_COMPA_vect) { tick(); }

static void timer_start(void) { ticker_begin(); }
#else
static void timer_start(void) { ticker_begin(tick); }
#endif

static void timer_set(uint8_t motor, int32_t command) {
  static int32_t rates[MOTORS];
  rates[motor] = command;
  const int32_t first = labs(rates[0]), last = labs(rates[MOTORS - 1]);
  const int32_t fastest = first > last ? first : last;
  const int32_t tick_rate = fastest ? (SLOWEST_TICK / fastest + 1) * fastest : SLOWEST_TICK;
  int32_t parts[MOTORS];
  for (uint8_t i = 0; i < MOTORS; i++) parts[i] = (int32_t)((float)rates[i] / (float)tick_rate * WHOLE_STEP);
  noInterrupts();
  for (uint8_t i = 0; i < MOTORS; i++) strides[i] = parts[i];
  interrupts();
  ticker_set(tick_rate);
}
#endif

static void motors_start(void) {
  for (uint8_t motor = 0; motor < MOTORS; motor++) {
    digitalWrite(backward_pin(motor), HIGH); /* no current until the first move */
    pinMode(backward_pin(motor), OUTPUT);
    pinMode(forward_pin(motor), OUTPUT);
    digitalWrite(backward_pin(motor), HIGH);
    set_direction(motor, 1);
  }
  timer_start();
}

static void motor_apply(uint8_t motor, int32_t command) {
  digitalWrite(backward_pin(motor), LOW);
  timer_set(motor, constrain(command, -MAX_STEP_RATE, MAX_STEP_RATE));
}

/* It keeps its current, or a hand could move it without being counted. */
static void motor_rest(uint8_t) {}
