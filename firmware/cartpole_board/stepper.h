/* A step-and-direction driver. A command is in steps a second, which a timer spaces evenly. */
#pragma once

#define MAX_STEP_RATE 50000L

static volatile int8_t direction = 1;

static void set_direction(int32_t command) {
  direction = command < 0 ? -1 : 1;
  digitalWrite(FORWARD_PIN, command >= 0);
}

#ifdef UNO
#define TIMER_RATE (F_CPU / 8)

/* The pulse lasts over 2 us, which suits the A4988, the DRV8825 and the TMC2209. */
ISR(TIMER1_COMPA_vect) {
  PORTB |= _BV(PB1);
  steps = (uint16_t)(steps + direction);
  __builtin_avr_delay_cycles(18);
  PORTB &= (uint8_t)~_BV(PB1);
}

static void timer_start(void) {
  TCCR1A = 0;
  TCCR1B = _BV(WGM12) | _BV(CS11); /* it counts up to OCR1A */
}

static void timer_set(int32_t command) {
  const int32_t rate = labs(command);
  const bool moves = rate > (int32_t)(TIMER_RATE / 65536);
  const uint16_t last = moves ? (uint16_t)((TIMER_RATE + rate / 2) / rate - 1) : 65535;
  noInterrupts();
  if ((command < 0) != (direction < 0) || !TIMSK1) {
    set_direction(command);
    TCNT1 = 0;
    TIFR1 = _BV(OCF1A);
  }
  OCR1A = last;
  if (TCNT1 > last - 2) TCNT1 = last - 2; /* or it would run on to 65535 */
  TIMSK1 = moves ? _BV(OCIE1A) : 0;
  interrupts();
}
#else
/* The timer ticks a whole number of times for each step: as few as keep it above this rate, so that
   a new command is soon taken up. */
constexpr int32_t SLOWEST_TICK = 4000; /* Hz */
constexpr int32_t WHOLE_STEP = 1L << 28;

static volatile int32_t stride; /* the part of a step that a tick is worth, with its sign */

/* The pulse, and the wait after a new direction, last over 2 us. */
static void tick(void) {
  static int32_t phase;
  const int32_t part = stride;
  if (!part) return;
  if ((part < 0) != (direction < 0)) return set_direction(part);
  phase += labs(part);
  if (phase < WHOLE_STEP) return;
  phase -= WHOLE_STEP;
  digitalWrite(MOTOR_PIN, HIGH);
  steps = (uint16_t)(steps + direction);
  delayMicroseconds(2);
  digitalWrite(MOTOR_PIN, LOW);
}

static void timer_start(void) { ticker_begin(tick); }

static void timer_set(int32_t command) {
  const int32_t ticks = command ? SLOWEST_TICK / labs(command) + 1 : 0;
  stride = ticks ? (command < 0 ? -WHOLE_STEP : WHOLE_STEP) / ticks : 0;
  ticker_set(ticks ? ticks * labs(command) : SLOWEST_TICK);
}
#endif

static void motor_start(void) {
  digitalWrite(BACKWARD_PIN, HIGH); /* no current until the first move */
  pinMode(BACKWARD_PIN, OUTPUT);
  pinMode(FORWARD_PIN, OUTPUT);
  digitalWrite(BACKWARD_PIN, HIGH);
  set_direction(1);
  timer_start();
}

static void motor_apply(int32_t command) {
  digitalWrite(BACKWARD_PIN, LOW);
  timer_set(constrain(command, -MAX_STEP_RATE, MAX_STEP_RATE));
}

/* It keeps its current, or a hand could move it without being counted. */
static void motor_rest(void) {}
