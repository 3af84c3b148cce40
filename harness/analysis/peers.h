// Finds the slow runs among those from machines with the same CPU and GPU.
#ifndef STEPSWEEP_ANALYSIS_PEERS_H
#define STEPSWEEP_ANALYSIS_PEERS_H

#include "harness/analysis/standing.h"

// Fills in what each Standing, and each of its `configs` entries, says of like machines.
void peers_find_slow(GArray *standings, guint configs);

#endif
