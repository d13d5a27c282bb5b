/* The Gymnasium environments: plants, each behind an MRT of its own. No chip needs this.

   The equations are in gym/equations.py. */
#include <stdint.h>

#include "batch_types.h"

typedef struct {
  Turn turn;
  Plant plant;
  State mrt;
} Member;

static const real BLOWN_UP = 1e6;

/* Between 0 and 1, by SplitMix64 (Steele, Lea and Flood, 2014). */
static real uniform(Plant* p) {
  uint64_t z = (uint64_t)p->seed + (uint64_t)++p->samples * 0x9e3779b97f4a7c15u;
  z = (z ^ z >> 30) * 0xbf58476d1ce4e5b9u;
  z = (z ^ z >> 27) * 0x94d049bb133111ebu;
  return ((real)((z ^ z >> 31) >> 12) + 0.5) * 0x1p-52;
}

/* By Box and Muller. */
static real normal(Plant* p) {
  const real radius = sqrt(-2 * log(uniform(p)));
  return radius * cos(6.283185307179586 * uniform(p));
}

/* A delay that is no whole number of periods shares this one between two commands. */
static void deliver(const Setup* c, Plant* p, const real command[NU]) {
  const int age = (int)p->delay;
  const real older = p->delay - age;
  memmove(p->in_flight + 1, p->in_flight, (age + 1) * sizeof *p->in_flight);
  COPY(p->in_flight[0], command);
  for (int i = 0; i < NU; i++) {
    const real arrived = (1 - older) * p->in_flight[age][i] + older * p->in_flight[age + 1][i];
    const real change = c->max_slew[i] * c->period;
    p->applied[i] = clip(arrived, p->applied[i] - change, p->applied[i] + change);
  }
}

static void pass_period(const Setup* c, Plant* p) {
  const real now = p->time + 1e-9;
  for (; c->push_times[(int)p->pushes] <= now; p->pushes++) {
    p->push_end = p->time + c->push_duration;
  }
  memset(p->effort, 0, sizeof p->effort);
  if (now < p->push_end) plant_push(c, p);

  const real period = c->period * (1 + c->jitter * (2 * uniform(p) - 1));
  p->h = period / c->substeps;
  for (int k = 0; k < c->substeps; k++) {
    plant_move(c, p);
    if (c->end_stops) plant_stop(c, p);
  }
  for (int i = 0; c->process_noise && i < JOINTS; i++) {
    p->x[JOINTS + i] += c->process_noise * sqrt(period) * normal(p);
  }
  p->time += period;
}

static void sense(const Numbers* n, const Setup* c, Member* m) {
  for (int i = 0; i < (int)(sizeof c->noise / sizeof *c->noise); i++) {
    if (c->noise[i]) m->plant.normal[i] = normal(&m->plant);
  }
  plant_measure(c, &m->mrt, &m->plant);
  m->turn.terminated = mrt_observe(n, &m->mrt) != CAUSE_NONE;
}

static real full_command(const Numbers* n, int drive, real sign) {
  return sign > 0 ? n->commands.upper[drive] : -n->commands.lower[drive];
}

/* The first measurement of member i, whose plant has been put at its start. */
void batch_start(const Numbers* n, const Setup* c, Member* members, int i) {
  Member* m = members + i;
  mrt_aim(&m->mrt, c->target);
  sense(n, c, m);
  plant_judge(c, &m->turn, &m->plant, &m->mrt);
  m->turn.reward = 0;
}

static void step(const Numbers* n, const Setup* c, Member* m) {
  for (int i = 0; i < NU; i++) {
    const real share = m->turn.action[i];
    m->mrt.request.command[i] = share * full_command(n, i, share);
    if (!isfinite(share)) mrt_disable(n, &m->mrt, CAUSE_FAILED_LAW);
  }
  for (int k = 0; k < c->repeat; k++) {
    mrt_command(n, &m->mrt, SOURCE_LAW, NULL, 0);
    deliver(c, &m->plant, m->mrt.sent.command);
    pass_period(c, &m->plant);
    sense(n, c, m);
  }
  plant_judge(c, &m->turn, &m->plant, &m->mrt);
  m->turn.steps++;
}

/* Many members outgrow the CPU's nearer caches. */
static void prefetch(const Member* m) {
  for (size_t k = 0; k < sizeof *m; k += 64) __builtin_prefetch((const char*)m + k);
}

/* Each member takes its action. It gives the last one whose plant blew up, or -1. */
int batch_step(const Numbers* n, const Setup* c, Member* members, int count) {
  int failed = -1;
  for (int i = 0; i < count; i++) {
    Member* m = members + i;
    if (i + 1 < count) prefetch(m + 1);
    if (!m->turn.sits_out) step(n, c, m);
    m->turn.sits_out = false;
    for (int k = 0; k < 2 * JOINTS; k++) {
      if (!(fabs(m->plant.x[k]) < BLOWN_UP)) failed = i;
    }
  }
  return failed;
}

/* The action that the MRT of member i would make of a policy, or of none. Nothing changes. */
void batch_follow(const Numbers* n, const Member* members, int i, const real* policy, int nodes,
                  real action[NU]) {
  State s = members[i].mrt;
  mrt_command(n, &s, SOURCE_POLICY, policy, nodes);
  for (int k = 0; k < NU; k++) {
    const real net = s.demand.net[k], full = full_command(n, k, net);
    action[k] = full > 0 ? clip(net / full, -1, 1) : 0;
  }
}
