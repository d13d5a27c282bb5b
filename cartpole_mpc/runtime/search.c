/* A search for a better plan from the solver's x0, which can be done a little at a time.

   Many simple laws are rolled out, and the best are the guesses. Those race by successive halving:
   all get a few iterations, the better half more, and so on. It overwrites the solver's plan. */
#include "planner.h"

/* So that a run repeats after a reset. */
void search_rewind(Ilqr* s) {
  for (int i = 0; i < COUNT(s->v.given.draw); i++) s->v.given.draw[i] = (real)0.5;
}

/* The solver's plan, from one of the laws 0 to `tries` of control/mpc/guesses.py.

   The first only balances, and each shakes for longer than the one before. They all head for the
   target. If a limit is in the way, none may keep a standing pole up, so the last instead balances
   with the carts and arms where they are. */
static void follow_law(Ilqr* s, int number, int tries) {
  Variables* v = &s->v;
  for (int i = 0; i < COUNT(v->given.draw); i++) {
    v->given.draw[i] += s->numbers->guessing.stride[i];
    v->given.draw[i] -= floor(v->given.draw[i]);
  }
  const bool stays = number == tries;
  const int shaking = stays ? 0 : number * (s->steps + 1) / (tries > 1 ? tries - 1 : 1);
  v->given.stays = stays;
  v->given.shakes_for = shaking > s->steps ? INFINITY : v->t[shaking];
  v->plan.mu = 0;
  v->plan.first_alpha = 1;
  ilqr_run(s, pass_guess);
  ilqr_roll_out(s);
}

static Plan* worst_of(const Search* r) {
  Plan* worst = &r->candidates[r->seeded];
  for (Plan* other = worst; other < r->candidates + r->count; other++) {
    if (other->totals.merit >= worst->totals.merit) worst = other;
  }
  return worst;
}

static void keep_best(Search* r, int survivors) {
  r->seeded = 0;
  while (r->count > survivors) {
    Plan* worst = worst_of(r);
    memmove(worst, &r->candidates[--r->count], sizeof *worst);
  }
}

/* The next law takes a place in the race, if one is free or has a worse plan. */
static void guess(Search* r, Ilqr* s) {
  follow_law(s, r->tried++, (int)r->size.tries);
  if (r->count < r->seeded + (int)r->size.guesses) {
    r->candidates[r->count++] = s->v.plan;
  } else if (s->v.plan.totals.merit < worst_of(r)->totals.merit) {
    *worst_of(r) = s->v.plan;
  }
  if (r->tried > (int)r->size.tries) r->phase = SEARCH_RACING;
}

/* One iteration for one plan. The winner gets `polish` of them. */
static void race(Search* r, Ilqr* s) {
  const int allowed = r->count > 1 ? r->allowed : (int)r->size.polish;
  if (allowed > 0) {
    s->v.plan = r->candidates[r->turn];
    if (r->taken == 0) ilqr_roll_out(s); /* x0 may have changed */
    const bool improvable = ilqr_iterate(s, SEARCH_TOLERANCE);
    r->candidates[r->turn] = s->v.plan;
    if (improvable && ++r->taken < allowed) return;
  }
  r->taken = 0;
  if (++r->turn < r->count) return;
  if (r->count == 1) r->phase = SEARCH_DONE;
  r->turn = 0;
  r->allowed += r->allowed / 2;
  keep_best(r, r->count > 1 ? r->count / 2 : 1);
}

/* A `seed` races with the guesses, however good those are. */
void search_begin(Search* r, const SearchSize* size, const Plan* seed) {
  *r = (Search){SEARCH_GUESSING, *size, r->candidates, .allowed = FIRST_ROUND};
  if (!seed) return;
  r->candidates[0] = *seed;
  r->count = r->seeded = 1;
}

/* Take one step, and more until the solver's count of work reaches `work`. */
void search_until(Search* r, Ilqr* s, real work) {
  ilqr_forget_multipliers(s);
  while (r->phase != SEARCH_DONE) {
    if (r->phase == SEARCH_GUESSING) {
      guess(r, s);
    } else {
      race(r, s);
    }
    if (s->work >= work) return;
  }
}

/* Leave the best plan so far in the solver. */
void search_stop(Search* r, Ilqr* s) {
  keep_best(r, 1);
  s->v.plan = r->candidates[0];
  r->phase = SEARCH_IDLE;
}
