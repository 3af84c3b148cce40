// Results, changes and ratios as a report's sentences name them. All are interned.
#ifndef STEPSWEEP_REPORT_PHRASES_H
#define STEPSWEEP_REPORT_PHRASES_H

#include "harness/analysis/effects.h"

// "batch_size=16 num_workers=2"
const char *phrase_settings(const Settings *settings, SettingSet shown);
// Those that the second changes.
const char *phrase_change(const Settings *from, const Settings *to);
// "+5.0% to +20.1%", or "-" without an interval.
const char *phrase_interval(Ratio ratio);
// "0.97 to 1.03, a tie", or "-" without an interval.
const char *phrase_bounds(Ratio ratio, int decimals);
// "+12.5% (+5.0% to +20.1%)"
const char *phrase_ratio(Ratio ratio);
// What a loop "is" by that `verdict`: "loader-bound", "held back by other work".
const char *phrase_verdict(const char *verdict);
// What weakens an effect, as notes joined by "; ".
const char *phrase_doubts(const Effect *effect);

#endif
