// Put before a .cu file, this lets a host compiler build it for the simulator.
#ifndef STEPSWEEP_TESTS_CUDASIM_PRELUDE_H
#define STEPSWEEP_TESTS_CUDASIM_PRELUDE_H

#include <algorithm>
#include <cmath>
#include <cuda_bf16.h>
#include <cuda_fp16.h>
#include <cuda_runtime.h>
#include <tuple>

#include "tests/cudasim/sim.h"

// Blocks run one at a time, so one copy serves. It keeps what the block before left in it.
#undef __shared__
#define __shared__ static
#undef __launch_bounds__
#define __launch_bounds__(...)
#define __syncthreads sim::barrier
#define cudaLaunchKernelEx sim::launch_kernel

using std::isfinite;
using std::isnan;

extern uint3 threadIdx, blockIdx;
extern dim3 blockDim, gridDim;

namespace sim {

// The arguments are copied now, as a launch does.
template <class... Parameters, class... Arguments>
cudaError_t launch_kernel(const cudaLaunchConfig_t *config, void (*kernel)(Parameters...),
                          Arguments... arguments) {
    return launch(*config, [kernel, held = std::tuple<Parameters...>(arguments...)] {
        std::apply(kernel, held);
    });
}

} // namespace sim

#endif
