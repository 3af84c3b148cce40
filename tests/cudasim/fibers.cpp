// Runs a kernel: one block at a time, and one thread at a time up to its next barrier.
//
// A fiber takes thread after thread until one of them has to wait. ucontext only starts a fiber;
// switching is by the compiler's own longjmp, which makes no system call even under ASan.
#include <memory>
#include <sanitizer/common_interface_defs.h>
#include <ucontext.h>
#include <vector>

#include "tests/cudasim/sim.h"

uint3 threadIdx, blockIdx;
dim3 blockDim, gridDim;

namespace {

constexpr size_t STACK_BYTES = 64 << 10;

struct Fiber {
    void *place[5];
    std::unique_ptr<char[]> stack;
    const void *bottom;
    size_t bytes;
    uint3 thread;
};

Fiber scheduler, *running;
std::vector<std::unique_ptr<Fiber>> fibers; // the first few of a block wait at its barrier

const sim::Work *body;
unsigned next_thread, ended_threads;
bool threads_reversed;

unsigned size_of(dim3 shape) {
    return shape.x * shape.y * shape.z;
}

uint3 place_in(dim3 shape, unsigned number, bool reversed) {
    number = reversed ? size_of(shape) - 1 - number : number;
    return {number % shape.x, number / shape.x % shape.y, number / shape.x / shape.y};
}

#ifdef __SANITIZE_ADDRESS__
#define LEAVING(saved, to) __sanitizer_start_switch_fiber(saved, (to)->bottom, (to)->bytes)
#define ARRIVED(saved, bottom, bytes) __sanitizer_finish_switch_fiber(saved, bottom, bytes)
#else
#define LEAVING(saved, to) (void)(saved)
#define ARRIVED(saved, bottom, bytes)
#endif

// It may not share a function with its setjmp. ASan would take the stack that it leaves for dead.
__attribute__((noipa, no_sanitize_address)) void resume(Fiber *fiber) {
    __builtin_longjmp(fiber->place, 1);
}

// `start` is for a fiber that has never run.
void switch_to(Fiber *to, const ucontext_t *start = nullptr) {
    void *saved = nullptr;
    if (__builtin_setjmp(running->place) == 0) {
        running = to;
        LEAVING(&saved, to);
        if (start)
            setcontext(start);
        resume(to);
    }
    ARRIVED(saved, nullptr, nullptr);
}

void take_threads() {
    ARRIVED(nullptr, &scheduler.bottom, &scheduler.bytes);
    for (;; switch_to(&scheduler))
        while (next_thread < size_of(blockDim)) {
            threadIdx = running->thread = place_in(blockDim, next_thread++, threads_reversed);
            (*body)();
            ended_threads++;
        }
}

void start_fiber() {
    Fiber *fiber = fibers.emplace_back(new Fiber).get();
    fiber->stack.reset(new char[STACK_BYTES]);
    fiber->bottom = fiber->stack.get();
    fiber->bytes = STACK_BYTES;
    ucontext_t start;
    getcontext(&start);
    start.uc_stack = {fiber->stack.get(), 0, STACK_BYTES};
    makecontext(&start, take_threads, 0);
    switch_to(fiber, &start);
}

void run_block() {
    const unsigned threads = size_of(blockDim);
    size_t used = 0;
    for (next_thread = ended_threads = 0; next_thread < threads; used++)
        if (used < fibers.size())
            switch_to(fibers[used].get());
        else
            start_fiber();
    while (ended_threads < threads) {
        if (ended_threads) {
            sim::violate("some threads of a block ended while others waited at a barrier");
            fibers.clear();
            return;
        }
        for (size_t i = 0; i < used; i++) {
            threadIdx = fibers[i]->thread;
            switch_to(fibers[i].get());
        }
    }
}

void run_grid(dim3 blocks, dim3 threads, const sim::Work &thread) {
    const long reversed = sim::setting("CUDASIM_REVERSE", 0);
    threads_reversed = reversed & 1;
    gridDim = blocks;
    blockDim = threads;
    body = &thread;
    running = &scheduler;
    for (unsigned block = 0; block < size_of(blocks) && !sim::sticky(); block++) {
        blockIdx = place_in(blocks, block, reversed & 2);
        run_block();
    }
}

} // namespace

uint64_t sim::launches;

void sim::barrier() {
    switch_to(&scheduler);
}

cudaError_t sim::launch(const cudaLaunchConfig_t &config, Work thread) {
    const dim3 blocks = config.gridDim, threads = config.blockDim;
    if (uncleared())
        return uncleared();
    if (!size_of(blocks) || blocks.x > INT32_MAX || blocks.y > 65535 || blocks.z > 65535 ||
        !size_of(threads) || size_of(threads) > 1024 || threads.z > 64)
        return refuse(cudaErrorInvalidConfiguration);
    if (fault_is_due("load"))
        return refuse(cudaErrorMemoryAllocation);
    return enqueue(config.stream, [=, thread = std::move(thread)] {
        launches++;
        if (fault_is_due("launch"))
            violate("a planted fault in a kernel");
        else if (!fault_is_due("lost"))
            run_grid(blocks, threads, thread);
    });
}
