/* The MPC: an observation in, a plan out. Times are in s. */
#ifndef CARTPOLE_MPC_PLANNER_H
#define CARTPOLE_MPC_PLANNER_H
#include "ilqr.h"

typedef struct {
  real now;     /* only the target's waypoints and the user's terms read it */
  real elapsed; /* since the last update */
  real x[NX];
  real disturbance[JOINTS];
} Observation;

/* A straight piece of the reference, which has a state [q, v] and then a command. */
typedef struct {
  real start, end;
  real value[2 * JOINTS + NU]; /* at its start */
  real slope[2 * JOINTS + NU];
} Segment;

typedef struct {
  enum { SEARCH_IDLE, SEARCH_GUESSING, SEARCH_RACING, SEARCH_DONE } phase;
  SearchSize size;
  Plan* candidates;
  int count;        /* of those in the race */
  int seeded;       /* the first so many are sure of a place */
  int tried;        /* laws */
  int turn;         /* whose it is */
  int taken;        /* iterations in this turn */
  int allowed;      /* iterations for each turn of this round */
} Search;

typedef struct {
  bool is_poor; /* the plan is not worth improving */
  int stalls;   /* reviews in a row that found it getting nowhere */
  real retry_in, review_in;
  real reviewed_cost, last_cost;
} Progress;

typedef struct {
  Ilqr solver;
  Search search;
  Progress progress;
  const Segment* segments; /* the first and the last are level */
  int segment_count;
  Observation seen;
  real last_x[NX], last_horizon;

  bool warm;       /* there is a plan to go on from */
  bool retargeted; /* since the last update */
  bool sampled;    /* the nodes' references hold on any grid */
  bool paced;      /* they stay within the rig's reach, as in all plans after the first */
  real lower[JOINTS], upper[JOINTS]; /* the position limits in force */
  bool limits_tilt;
  real broken_for; /* since a plan kept the limit on the tilt */
  real catch_in, search_ends_in;

  /* Of the plan that is published, while a search has the use of the solver. */
  bool converged;
  int iterations;
} Planner;

/* planner.c. A planner starts as zeros, and keeps the pointers that it is given. It needs a
   spare plan for each guess of a search, and one more. */
void planner_attach(Planner* p, const PlannerNumbers* numbers, Plan* spare, int count);
void planner_aim(Planner* p, const Segment* segments, int count, bool is_new);
void planner_begin_with(Planner* p, const Plan* plan);
Status planner_update(Planner* p, const Observation* seen);
real planner_violation(const Planner* p, Status status);
void planner_publish(const Planner* p, real start, int nodes, real* rows);

/* reference.c */
void reference_sample(Planner* p);

/* search.c */
void search_begin(Search* r, const SearchSize* size, const Plan* seed);
void search_until(Search* r, Ilqr* s, real work);
void search_stop(Search* r, Ilqr* s);
void search_rewind(Ilqr* s);
static const real SEARCH_TOLERANCE = 1e-4; /* of the merit */

/* progress.c */
void progress_start(Progress* g, const Ilqr* s);
void progress_searched(Progress* g, const Ilqr* s);
void progress_give_up(Progress* g);
void progress_judge(Progress* g, const Ilqr* s, real elapsed);
real progress_stall_factor(const Progress* g);

/* limits.c */
void limits_follow(Planner* p);
void limits_enforce(Planner* p, bool on_tilt);
real limits_excess(const Planner* p, int limit);
bool limits_violated(const Planner* p);
real tilt_of(const Planner* p, const real x[NX]);
real tilt_of_plan(const Planner* p);
bool tilt_is_limited(const Planner* p);
bool tilt_limit_fails(const Planner* p);
#endif
