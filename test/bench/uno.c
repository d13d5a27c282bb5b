/* An Uno in simavr, with its pins wired to numbers that Python sets and reads. */
#include <simavr/avr_ioport.h>
#include <simavr/avr_twi.h>
#include <simavr/avr_uart.h>
#include <simavr/sim_avr.h>
#include <simavr/sim_elf.h>
#include <stdlib.h>

typedef struct {
  long counts[2]; /* of the encoders */
  long angle;     /* of the AS5600; below 0, it does not answer */
  long steps;
  long longest_gap, shortest_gap; /* cycles between two steps */
  long driven;                    /* cycles with the motor's pin high, with their sign */
  long released;                  /* the level of BACKWARD_PIN */
  long received;
  unsigned char bytes[4096];
} Wires;

typedef struct {
  Wires wires;
  avr_t* avr;
  avr_cycle_count_t rose_at, stepped_at;
  int high, forward, selected, reg;
} Uno;

static avr_irq_t* pin(Uno* uno, char port, int bit) {
  return avr_io_getirq(uno->avr, AVR_IOCTL_IOPORT_GETIRQ(port), bit);
}

static void add_up(Uno* uno) {
  uno->wires.driven += uno->high * (uno->forward ? 1 : -1) * (long)(uno->avr->cycle - uno->rose_at);
  uno->rose_at = uno->avr->cycle;
}

static void on_motor(avr_irq_t* irq, uint32_t level, void* self) {
  Uno* uno = self;
  Wires* wires = &uno->wires;
  add_up(uno);
  if ((level & 1) && !uno->high) {
    const long gap = (long)(uno->avr->cycle - uno->stepped_at);
    if (gap > wires->longest_gap) wires->longest_gap = gap;
    if (gap < wires->shortest_gap) wires->shortest_gap = gap;
    uno->stepped_at = uno->avr->cycle;
    wires->steps += uno->forward ? 1 : -1;
  }
  uno->high = level & 1;
}

static void on_forward(avr_irq_t* irq, uint32_t level, void* self) {
  add_up(self);
  ((Uno*)self)->forward = level & 1;
}

static void on_backward(avr_irq_t* irq, uint32_t level, void* self) {
  ((Uno*)self)->wires.released = level & 1;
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
  static avr_ioport_external_t pulls[2];
  avr_ioport_external_t* pull = &pulls[port == 'D'];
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

void uno_switch(Uno* uno, int closed) {
  set_input(uno, 'B', 2, !(closed & 1));
  set_input(uno, 'B', 3, !(closed & 2));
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
  avr_irq_register_notify(pin(uno, 'B', 1), on_motor, uno);
  avr_irq_register_notify(pin(uno, 'B', 0), on_forward, uno);
  avr_irq_register_notify(pin(uno, 'D', 7), on_backward, uno);
  avr_irq_register_notify(avr_io_getirq(avr, AVR_IOCTL_UART_GETIRQ('0'), UART_IRQ_OUTPUT), on_byte, uno);
  avr_irq_register_notify(avr_io_getirq(avr, AVR_IOCTL_TWI_GETIRQ(0), TWI_IRQ_OUTPUT), on_bus, uno);
  uno_switch(uno, 0);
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
    for (int i = 0; i < 2; i++) {
      const long count = uno->wires.counts[i];
      if (uno->avr->cycle < due[i] || count == goal[i]) continue;
      set_count(uno, i, count + (goal[i] > count ? 1 : -1));
      due[i] += gap[i];
    }
  }
  add_up(uno);
}
