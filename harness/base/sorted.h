// Order statistics.
#ifndef STEPSWEEP_BASE_SORTED_H
#define STEPSWEEP_BASE_SORTED_H

#include <stdint.h>

// Ascending. None may be NaN.
void sorted_make(double *values, int64_t count);

// The value that `share` of them lie below, linear between the two nearest ranks. NaN of none.
double sorted_percentile(const double *sorted, int64_t count, double share);

#endif
