#include "harness/analysis/stats.h"

#include <glib.h>
#include <math.h>

#include "harness/base/sorted.h"

void moments_add(Moments *moments, double value) {
    if (isnan(value))
        return;
    const double step = value - moments->mean;
    moments->mean += step / ++moments->count;
    moments->squares += step * (value - moments->mean);
}

double moments_mean(const Moments *moments) {
    return moments->count > 0 ? moments->mean : NAN;
}

double moments_mean_variance(const Moments *moments) {
    return moments->count > 1 ? moments->squares / (moments->count - 1) / moments->count : NAN;
}

// With t = sqrt(df) tan(angle), Student's density is proportional to cos(angle)^(df - 1): smooth
// and bounded, so Simpson's rule integrates it well.
static double area_to(double angle, double df) {
    enum { STRIPS = 256 };
    double sum = 0;
    for (int i = 0; i <= STRIPS; i++) {
        const int weight = i == 0 || i == STRIPS ? 1 : 2 + 2 * (i % 2);
        sum += weight * pow(cos(angle * i / STRIPS), df - 1);
    }
    return sum * angle / STRIPS / 3;
}

// The area is concave in the angle, so Newton's method climbs to the root from zero and never
// overshoots.
double stats_t_quantile(double probability, double df) {
    const double whole = sqrt(M_PI) * exp(lgamma(df / 2) - lgamma((df + 1) / 2));
    double angle = 0, step = 1;
    for (int i = 0; i < 100 && step > 1e-12; i++) {
        step = ((probability - 0.5) * whole - area_to(angle, df)) / pow(cos(angle), df - 1);
        angle += step;
    }
    return sqrt(df) * tan(angle);
}

// A quantile takes thousands of powers, and paired trials ask for the same few again and again.
double stats_margin(double variance, double df) {
    static double known[32];
    if (!(variance > 0))
        return variance;
    double fresh = 0, *t = df == floor(df) && df < G_N_ELEMENTS(known) ? &known[(int)df] : &fresh;
    if (!*t)
        *t = stats_t_quantile(0.975, df);
    return *t * sqrt(variance);
}

double stats_median(double *values, int count) {
    sorted_make(values, count);
    return sorted_percentile(values, count, 0.5);
}

Estimate stats_trimmed(double *values, int count) {
    const int cut = count / 5, kept = count - 2 * cut;
    Moments middle = {0}, clamped = {0};
    sorted_make(values, count);
    for (int i = 0; i < count; i++) {
        if (i >= cut && i < cut + kept)
            moments_add(&middle, values[i]);
        moments_add(&clamped, fmin(fmax(values[i], values[cut]), values[cut + kept - 1]));
    }
    return (Estimate){moments_mean(&middle), kept > 1 ? clamped.squares / kept / (kept - 1) : NAN,
                      kept - 1};
}
