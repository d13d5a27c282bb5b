/* An Uno in simavr, with its pins wired to numbers that Python sets and reads. */
#include <math.h>
#include <simavr/avr_ioport.h>
#include <simavr/avr_twi.h>
#include <simavr/avr_uart.h>
#include <simavr/sim_avr.h>
#include <simavr/sim_elf.h>
#include <stdlib.h>

enum { DIRECTION = 2, STEP = 4, STEP_2 = 8, DIRECTION_2 = 16 }; /* in `levels` */
enum { DDRC = 0x27, SCL = 32 };
enum { GYRO_CONFIG = 27, ACCEL_CONFIG, ACCEL_XOUT = 59, GYRO_XOUT = 67, PWR_MGMT_1 = 107, SLEEP = 64 };
enum { MCUSR = 0x54, WDRF = 8 };    /* the cause of a reset, and the watchdog's bit in it */
enum { WDTCSR = 0x60 };
enum { TWCR = 0xBC, TWINT = 0x80 }; /* the bus's control register, and its bit to go on */

typedef struct {
  long counts[3]; /* of the encoders */
  long pins[3][2];
  long angle;     /* of the AS5600; below 0, it does not answer */
  long steps, second_steps;
  long longest_gap, shortest_gap; /* cycles between two steps */
  long cycles[128];               /* spent at each set of levels */
  long levels;                    /* of the pins 7 to 11, 6 and 3, from bit 0 */
  long reset;                     /* the watchdog has reset the chip, so a bootloader would run */
  long watchdog;                  /* its control register */
  long stuck;                     /* the bus never ends a transfer */
  long held;                      /* pulses of SCL, until which a chip holds SDA low */
  long bus_bytes;
  long imu_address;               /* 0 if there is none */
  double imu[6];                  /* what it feels: rad/s, and m/s^2 */
  unsigned char registers[128];   /* the MPU-6050's */
  long received;
  unsigned char bytes[4096];
} Wires;

typedef struct {
  Wires wires;
  avr_t* avr;
  avr_cycle_count_t changed_at, stepped_at, woke_at;
  int selected, reg, has_reg, scl_low;
  avr_io_write_t write_bus;
  void* bus;
  avr_ioport_external_t pulls[3];
} Uno;

static avr_irq_t* pin(Uno* uno, char port, int bit) {
  return avr_io_getirq(uno->avr, AVR_IOCTL_IOPORT_GETIRQ(port), bit);
}

static void add_up(Uno* uno) {
  uno->wires.cycles[uno->wires.levels] += (long)(uno->avr->cycle - uno->changed_at);
  uno->changed_at = uno->avr->cycle;
}

static void on_output(avr_irq_t* irq, uint32_t level, void* self) {
  Uno* uno = self;
  Wires* wires = &uno->wires;
  const int bit = irq == pin(uno, 'D', 3) ? 64 : irq->irq == 6 ? 32 : 1 << (irq->irq + 1) % 8;
  add_up(uno);
  if (bit == STEP && (level & 1) && !(wires->levels & STEP)) {
    const long gap = (long)(uno->avr->cycle - uno->stepped_at);
    if (gap > wires->longest_gap) wires->longest_gap = gap;
    if (gap < wires->shortest_gap) wires->shortest_gap = gap;
    uno->stepped_at = uno->avr->cycle;
    wires->steps += wires->levels & DIRECTION ? 1 : -1;
  }
  if (bit == STEP_2 && (level & 1) && !(wires->levels & STEP_2)) {
    wires->second_steps += wires->levels & DIRECTION_2 ? 1 : -1;
  }
  wires->levels = level & 1 ? wires->levels | bit : wires->levels & ~bit;
}

/* While a line is held low, the chip's bus unit takes orders, and never finishes one. */
static void on_bus_order(avr_t* avr, avr_io_addr_t address, uint8_t order, void* self) {
  Uno* uno = self;
  if ((uno->wires.stuck || uno->wires.held) && (order & TWINT)) {
    avr->data[address] = order & ~TWINT;
  } else {
    uno->write_bus(avr, address, order, uno->bus);
  }
}

static void on_byte(avr_irq_t* irq, uint32_t byte, void* self) {
  Wires* wires = self;
  if (wires->received < (long)sizeof wires->bytes) wires->bytes[wires->received++] = byte;
}

/* As its register map says: 131 counts for a degree a second and 16384 for a g, halved by each step
   of the range. It measures nothing asleep, and its gyro needs 30 ms after that. */
static void sample_imu(Uno* uno) {
  unsigned char* registers = uno->wires.registers;
  if (registers[PWR_MGMT_1] & SLEEP) return;
  const double gyro = (double[]){131, 65.5, 32.8, 16.4}[registers[GYRO_CONFIG] >> 3 & 3] * 180 / M_PI;
  const double accelerometer = (16384 >> (registers[ACCEL_CONFIG] >> 3 & 3)) / 9.80665;
  const int started = uno->avr->cycle - uno->woke_at > 30 * 16000;
  for (int i = 0; i < 6; i++) {
    const double exact = uno->wires.imu[i] * (i < 3 ? gyro * started : accelerometer);
    const long count = lround(fmax(-32768, fmin(32767, exact)));
    unsigned char* high = registers + (i < 3 ? GYRO_XOUT : ACCEL_XOUT) + 2 * (i % 3);
    high[0] = count >> 8 & 255;
    high[1] = count & 255;
  }
}

/* Asleep, it takes only the order to wake. */
static void write_imu(Uno* uno, int place, int value) {
  unsigned char* registers = uno->wires.registers;
  if (registers[PWR_MGMT_1] & SLEEP) {
    if (place != PWR_MGMT_1) return;
    uno->woke_at = uno->avr->cycle;
  }
  registers[place] = value;
}

/* The first byte that is written chooses a register. The AS5600's raw angle is in its 12 and 13. */
static void on_bus(avr_irq_t* irq, uint32_t value, void* self) {
  Uno* uno = self;
  Wires* wires = &uno->wires;
  const avr_twi_msg_t m = ((avr_twi_msg_irq_t){.u.v = value}).u.twi;
  avr_irq_t* answer = avr_io_getirq(uno->avr, AVR_IOCTL_TWI_GETIRQ(0), TWI_IRQ_INPUT);
  const int is_imu = m.addr >> 1 == wires->imu_address;
  if (m.msg & TWI_COND_STOP) uno->selected = 0;
  if (m.msg & TWI_COND_START) {
    uno->selected = is_imu || (m.addr >> 1 == 0x36 && wires->angle >= 0);
    uno->has_reg = 0;
    if (is_imu) sample_imu(uno);
  }
  if (!uno->selected) return;
  wires->bus_bytes++;
  if (m.msg & TWI_COND_WRITE) {
    if (!uno->has_reg++) uno->reg = m.data;
    else if (is_imu) write_imu(uno, uno->reg++ & 127, m.data);
  }
  if (m.msg & (TWI_COND_START | TWI_COND_WRITE)) {
    avr_raise_irq(answer, avr_twi_irq_msg(TWI_COND_ACK, m.addr, 1));
  }
  if (m.msg & TWI_COND_READ) {
    const long angle = uno->reg == 12 ? wires->angle >> 8 : uno->reg == 13 ? wires->angle : 0;
    const long byte = is_imu ? wires->registers[uno->reg & 127] : angle;
    uno->reg++;
    avr_raise_irq(answer, avr_twi_irq_msg(TWI_COND_READ, m.addr, byte & 255));
  }
}

static void set_input(Uno* uno, char port, int bit, int level) {
  avr_ioport_external_t* pull = &uno->pulls[port - 'B'];
  pull->name = port;
  pull->mask |= 1 << bit;
  pull->value = (pull->value & ~(1 << bit)) | level << bit;
  avr_ioctl(uno->avr, AVR_IOCTL_IOPORT_SET_EXTERNAL(port), pull); /* or the pull-ups would win */
  avr_raise_irq(pin(uno, port, bit), level);
}

static void set_count(Uno* uno, int encoder, long count) {
  uno->wires.counts[encoder] = count;
  const long* pins = uno->wires.pins[encoder];
  if (!pins[0]) return;
  set_input(uno, 'D', pins[0], (count + 1) >> 1 & 1);
  set_input(uno, 'D', pins[1], count >> 1 & 1);
}

void uno_set_pin(Uno* uno, int number, int level) {
  set_input(uno, number < 8 ? 'D' : number < 14 ? 'B' : 'C', number < 14 ? number % 8 : number - 14, level);
}

/* The program goes astray, into an endless loop at the end of the flash. */
void uno_hang(Uno* uno) {
  avr_t* avr = uno->avr;
  while (!avr->sreg[S_I] || avr->interrupts.running_ptr) avr_run(avr);
  avr->pc = avr->flashend - 1;
  avr->flash[avr->pc] = 0xFF;
  avr->flash[avr->pc + 1] = 0xCF;
}

Uno* uno_open(const char* elf, const long pins[6]) {
  Uno* uno = calloc(1, sizeof *uno);
  for (int i = 0; i < 6; i++) uno->wires.pins[i / 2][i % 2] = pins[i];
  elf_firmware_t firmware = {0};
  elf_read_firmware(elf, &firmware);
  firmware.frequency = 16000000;
  avr_t* avr = uno->avr = avr_make_mcu_by_name("atmega328p");
  avr_init(avr);
  avr_load_firmware(avr, &firmware);
  uint32_t flags = 0; /* no printing, and no sleeping */
  avr_ioctl(avr, AVR_IOCTL_UART_SET_FLAGS('0'), &flags);
  if (pins[1] != 3) avr_irq_register_notify(pin(uno, 'D', 3), on_output, uno);
  for (int bit = 6; bit < 8; bit++) avr_irq_register_notify(pin(uno, 'D', bit), on_output, uno);
  for (int bit = 0; bit < 4; bit++) avr_irq_register_notify(pin(uno, 'B', bit), on_output, uno);
  uno->write_bus = avr->io[AVR_DATA_TO_IO(TWCR)].w.c;
  uno->bus = avr->io[AVR_DATA_TO_IO(TWCR)].w.param;
  avr->io[AVR_DATA_TO_IO(TWCR)].w.c = on_bus_order;
  avr->io[AVR_DATA_TO_IO(TWCR)].w.param = uno;
  avr_irq_register_notify(avr_io_getirq(avr, AVR_IOCTL_UART_GETIRQ('0'), UART_IRQ_OUTPUT), on_byte, uno);
  avr_irq_register_notify(avr_io_getirq(avr, AVR_IOCTL_TWI_GETIRQ(0), TWI_IRQ_OUTPUT), on_bus, uno);
  for (int i = 0; i < 3; i++) set_count(uno, i, 0);
  return uno;
}

void uno_send(Uno* uno, const unsigned char* bytes, long count) {
  avr_irq_t* input = avr_io_getirq(uno->avr, AVR_IOCTL_UART_GETIRQ('0'), UART_IRQ_INPUT);
  for (long i = 0; i < count; i++) avr_raise_irq(input, bytes[i]);
}

/* SCL is pulled low by making its pin an output. */
static void hold_bus(Uno* uno) {
  const int low = uno->avr->data[DDRC] & SCL;
  if (low && !uno->scl_low) uno->wires.held--;
  uno->scl_low = low;
  set_input(uno, 'C', 4, !uno->wires.held);
}

/* The encoders move evenly to these counts meanwhile. */
void uno_run(Uno* uno, long cycles, const long goal[3]) {
  const avr_cycle_count_t end = uno->avr->cycle + cycles;
  avr_cycle_count_t gap[3], due[3];
  for (int i = 0; i < 3; i++) {
    const long edges = labs(goal[i] - uno->wires.counts[i]);
    gap[i] = edges ? cycles / edges : 4 * cycles;
    due[i] = uno->avr->cycle + gap[i] / 2;
  }
  while (uno->avr->cycle < end) {
    avr_run(uno->avr);
    if (uno->avr->data[MCUSR] & WDRF) uno->wires.reset = 1;
    if (uno->wires.held) hold_bus(uno);
    for (int i = 0; i < 3; i++) {
      const long count = uno->wires.counts[i];
      if (uno->avr->cycle < due[i] || count == goal[i]) continue;
      set_count(uno, i, count + (goal[i] > count ? 1 : -1));
      due[i] += gap[i];
    }
  }
  add_up(uno);
  uno->wires.watchdog = uno->avr->data[WDTCSR];
}
