/* An Uno in simavr, with its pins wired to numbers that Python sets and reads. */
#include <simavr/avr_ioport.h>
#include <simavr/avr_twi.h>
#include <simavr/avr_uart.h>
#include <simavr/sim_avr.h>
#include <simavr/sim_elf.h>
#include <stdlib.h>

enum { DIRECTION = 2, STEP = 4 };   /* in `levels` */
enum { MCUSR = 0x54, WDRF = 8 };    /* the cause of a reset, and the watchdog's bit in it */
enum { WDTCSR = 0x60 };
enum { TWCR = 0xBC, TWINT = 0x80 }; /* the bus's control register, and its bit to go on */

typedef struct {
  long counts[2]; /* of the encoders */
  long angle;     /* of the AS5600; below 0, it does not answer */
  long steps;
  long longest_gap, shortest_gap; /* cycles between two steps */
  long cycles[16];                /* spent at each set of levels */
  long levels;                    /* of the pins 7 to 10, from bit 0 */
  long reset;                     /* the watchdog has reset the chip, so a bootloader would run */
  long watchdog;                  /* its control register */
  long stuck;                     /* the bus never ends a transfer */
  long received;
  unsigned char bytes[4096];
} Wires;

typedef struct {
  Wires wires;
  avr_t* avr;
  avr_cycle_count_t changed_at, stepped_at;
  int selected, reg;
  avr_io_write_t write_bus;
  void* bus;
  avr_ioport_external_t pulls[2];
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
  const int bit = 1 << (irq->irq + 1) % 8; /* from PD7, PB0, PB1 and PB2 */
  add_up(uno);
  if (bit == STEP && (level & 1) && !(wires->levels & STEP)) {
    const long gap = (long)(uno->avr->cycle - uno->stepped_at);
    if (gap > wires->longest_gap) wires->longest_gap = gap;
    if (gap < wires->shortest_gap) wires->shortest_gap = gap;
    uno->stepped_at = uno->avr->cycle;
    wires->steps += wires->levels & DIRECTION ? 1 : -1;
  }
  wires->levels = level & 1 ? wires->levels | bit : wires->levels & ~bit;
}

/* While a line is held low, the chip's bus unit takes orders, and never finishes one. */
static void on_bus_order(avr_t* avr, avr_io_addr_t address, uint8_t order, void* self) {
  Uno* uno = self;
  if (uno->wires.stuck && (order & TWINT)) {
    avr->data[address] = order & ~TWINT;
  } else {
    uno->write_bus(avr, address, order, uno->bus);
  }
}

static void on_byte(avr_irq_t* irq, uint32_t byte, void* self) {
  Wires* wires = self;
  if (wires->received < (long)sizeof wires->bytes) wires->bytes[wires->received++] = byte;
}

/* The AS5600's raw angle is in its registers 12 and 13. */
static void on_bus(avr_irq_t* irq, uint32_t value, void* self) {
  Uno* uno = self;
  const avr_twi_msg_t m = ((avr_twi_msg_irq_t){.u.v = value}).u.twi;
  avr_irq_t* answer = avr_io_getirq(uno->avr, AVR_IOCTL_TWI_GETIRQ(0), TWI_IRQ_INPUT);
  if (m.msg & TWI_COND_STOP) uno->selected = 0;
  if (m.msg & TWI_COND_START) uno->selected = m.addr >> 1 == 0x36 && uno->wires.angle >= 0;
  if (!uno->selected) return;
  if (m.msg & TWI_COND_WRITE) uno->reg = m.data;
  if (m.msg & (TWI_COND_START | TWI_COND_WRITE)) {
    avr_raise_irq(answer, avr_twi_irq_msg(TWI_COND_ACK, m.addr, 1));
  }
  if (m.msg & TWI_COND_READ) {
    const long byte = uno->reg == 12 ? uno->wires.angle >> 8 : uno->reg == 13 ? uno->wires.angle : 0;
    uno->reg++;
    avr_raise_irq(answer, avr_twi_irq_msg(TWI_COND_READ, m.addr, byte & 255));
  }
}

static void set_input(Uno* uno, char port, int bit, int level) {
  avr_ioport_external_t* pull = &uno->pulls[port == 'D'];
  pull->name = port;
  pull->mask |= 1 << bit;
  pull->value = (pull->value & ~(1 << bit)) | level << bit;
  avr_ioctl(uno->avr, AVR_IOCTL_IOPORT_SET_EXTERNAL(port), pull); /* or the pull-ups would win */
  avr_raise_irq(pin(uno, port, bit), level);
}

static void set_count(Uno* uno, int encoder, long count) {
  uno->wires.counts[encoder] = count;
  set_input(uno, 'D', 2 + 2 * encoder, (count + 1) >> 1 & 1);
  set_input(uno, 'D', 3 + 2 * encoder, count >> 1 & 1);
}

void uno_set_pin(Uno* uno, int number, int level) {
  set_input(uno, number < 8 ? 'D' : 'B', number % 8, level);
}

/* The program goes astray, into an endless loop at the end of the flash. */
void uno_hang(Uno* uno) {
  avr_t* avr = uno->avr;
  while (!avr->sreg[S_I] || avr->interrupts.running_ptr) avr_run(avr);
  avr->pc = avr->flashend - 1;
  avr->flash[avr->pc] = 0xFF;
  avr->flash[avr->pc + 1] = 0xCF;
}

Uno* uno_open(const char* elf) {
  Uno* uno = calloc(1, sizeof *uno);
  elf_firmware_t firmware = {0};
  elf_read_firmware(elf, &firmware);
  firmware.frequency = 16000000;
  avr_t* avr = uno->avr = avr_make_mcu_by_name("atmega328p");
  avr_init(avr);
  avr_load_firmware(avr, &firmware);
  uint32_t flags = 0; /* no printing, and no sleeping */
  avr_ioctl(avr, AVR_IOCTL_UART_SET_FLAGS('0'), &flags);
  avr_irq_register_notify(pin(uno, 'D', 7), on_output, uno);
  for (int bit = 0; bit < 3; bit++) avr_irq_register_notify(pin(uno, 'B', bit), on_output, uno);
  uno->write_bus = avr->io[AVR_DATA_TO_IO(TWCR)].w.c;
  uno->bus = avr->io[AVR_DATA_TO_IO(TWCR)].w.param;
  avr->io[AVR_DATA_TO_IO(TWCR)].w.c = on_bus_order;
  avr->io[AVR_DATA_TO_IO(TWCR)].w.param = uno;
  avr_irq_register_notify(avr_io_getirq(avr, AVR_IOCTL_UART_GETIRQ('0'), UART_IRQ_OUTPUT), on_byte, uno);
  avr_irq_register_notify(avr_io_getirq(avr, AVR_IOCTL_TWI_GETIRQ(0), TWI_IRQ_OUTPUT), on_bus, uno);
  set_count(uno, 0, 0);
  set_count(uno, 1, 0);
  return uno;
}

void uno_send(Uno* uno, const unsigned char* bytes, long count) {
  avr_irq_t* input = avr_io_getirq(uno->avr, AVR_IOCTL_UART_GETIRQ('0'), UART_IRQ_INPUT);
  for (long i = 0; i < count; i++) avr_raise_irq(input, bytes[i]);
}

/* The encoders move evenly to these counts meanwhile. */
void uno_run(Uno* uno, long cycles, long first, long second) {
  const long goal[2] = {first, second};
  const avr_cycle_count_t end = uno->avr->cycle + cycles;
  avr_cycle_count_t gap[2], due[2];
  for (int i = 0; i < 2; i++) {
    const long edges = labs(goal[i] - uno->wires.counts[i]);
    gap[i] = edges ? cycles / edges : 4 * cycles;
    due[i] = uno->avr->cycle + gap[i] / 2;
  }
  while (uno->avr->cycle < end) {
    avr_run(uno->avr);
    if (uno->avr->data[MCUSR] & WDRF) uno->wires.reset = 1;
    for (int i = 0; i < 2; i++) {
      const long count = uno->wires.counts[i];
      if (uno->avr->cycle < due[i] || count == goal[i]) continue;
      set_count(uno, i, count + (goal[i] > count ? 1 : -1));
      due[i] += gap[i];
    }
  }
  add_up(uno);
  uno->wires.watchdog = uno->avr->data[WDTCSR];
}
