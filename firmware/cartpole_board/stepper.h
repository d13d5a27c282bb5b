/* A step-and-direction driver. A command is in steps a second, which a timer spaces evenly. */
#pragma once

#define MAX_STEP_RATE 50000L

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
#define TICK_RATE (2 * MAX_STEP_RATE)

static volatile int32_t step_rate;

/* A pulse lasts one tick, and the direction changes only between pulses. */
static void IN_RAM tick(void) {
  static int32_t phase;
  static bool high;
  const int32_t rate = step_rate;
  phase += labs(rate);
  if (high) {
    digitalWrite(MOTOR_PIN, high = false);
  } else if (rate && (rate < 0) != (direction < 0)) {
    set_direction(rate);
  } else if (phase >= TICK_RATE) {
    phase -= TICK_RATE;
    steps = (uint16_t)(steps + direction);
    digitalWrite(MOTOR_PIN, high = true);
  }
}

static void timer_start(void) {
#if defined(TEENSYDUINO)
  static IntervalTimer timer;
  timer.begin(tick, 1000000 / TICK_RATE);
#elif defined(ARDUINO_ARCH_STM32)
  static HardwareTimer timer(TIM3);
  timer.setOverflow(TICK_RATE, HERTZ_FORMAT);
  timer.attachInterrupt(tick);
  timer.resume();
#elif defined(ARDUINO_ARCH_ESP32)
  hw_timer_t* timer = timerBegin(1000000);
  timerAttachInterrupt(timer, tick);
  timerAlarm(timer, 1000000 / TICK_RATE, true, 0);
#else
#error "For a stepper on this board, start a timer here that calls tick() at TICK_RATE."
#endif
}

static void timer_set(int32_t command) { step_rate = command; }
#endif

static void motor_start(void) {
  digitalWrite(BACKWARD_PIN, HIGH); /* no current until the first move */
  pinMode(BACKWARD_PIN, OUTPUT);
  digitalWrite(BACKWARD_PIN, HIGH);
  set_direction(1);
  timer_start();
}

/* From then on it keeps its current, or a hand could move it without being counted. */
static void motor_apply(int32_t command) {
  digitalWrite(BACKWARD_PIN, LOW);
  timer_set(constrain(command, -MAX_STEP_RATE, MAX_STEP_RATE));
}
