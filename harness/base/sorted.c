#include "harness/base/sorted.h"

#include <math.h>
#include <stdlib.h>

static int ascending(const void *left, const void *right) {
    const double a = *(const double *)left, b = *(const double *)right;
    return (a > b) - (a < b);
}

void sorted_make(double *values, int64_t count) {
    if (count > 1)
        qsort(values, count, sizeof *values, ascending);
}

double sorted_percentile(const double *sorted, int64_t count, double share) {
    if (count == 0)
        return NAN;
    const double rank = share * (double)(count - 1);
    const int64_t below = (int64_t)floor(rank), above = (int64_t)ceil(rank);
    return sorted[below] + (sorted[above] - sorted[below]) * (rank - (double)below);
}
