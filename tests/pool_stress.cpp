// Callers that compete for the pool, nest jobs and let the workers fall asleep, for
// ThreadSanitizer. Nothing here is atomic, so it reports any two accesses that the pool fails to
// order.
#include <chrono>
#include <cstdio>
#include <cstdlib>
#include <random>
#include <thread>
#include <vector>

#include "pool.h"

namespace {

struct Job {
    std::vector<int> by_task, by_worker;
    bool nests;
};

void run_and_check(int n_tasks, int n_threads, bool nests);

void count(void *context, int64_t index, int worker) {
    Job &job = *static_cast<Job *>(context);
    ++job.by_task.at(index);
    ++job.by_worker.at(worker);
    if (job.nests) run_and_check(3, 2, false);
}

void run_and_check(int n_tasks, int n_threads, bool nests) {
    Job job = {std::vector<int>(n_tasks), std::vector<int>(n_threads), nests};
    kf_parallel_for(count, &job, n_tasks, n_threads);
    if (job.by_task != std::vector<int>(n_tasks, 1)) {
        std::fprintf(stderr, "Not each of %d tasks ran once on %d threads.\n", n_tasks, n_threads);
        std::abort();
    }
}

void call(int seed) {
    std::mt19937 random(seed);
    for (int round = 0; round < 3000; ++round) {
        run_and_check(random() % 200, 1 + random() % (round % 100 ? 6 : 64), round % 7 == 0);
        if (round % 20 == 0) std::this_thread::sleep_for(std::chrono::milliseconds(2));
    }
}

}  // namespace

int main() {
    for (int n_callers : {1, 2, 5}) {
        std::vector<std::thread> callers;
        for (int seed = 0; seed < n_callers; ++seed) callers.emplace_back(call, seed);
        for (std::thread &caller : callers) caller.join();
    }
    std::puts("Every task ran once.");
}
