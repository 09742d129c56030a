// A small pool in place of OpenMP, whose GNU runtime hangs in a forked child.
#include "pool.h"

#include <pthread.h>

#include <algorithm>
#include <atomic>
#include <chrono>
#include <condition_variable>
#include <memory>
#include <mutex>
#include <thread>

namespace {

// Long enough to bridge the gap between two passes, short enough not to steal a busy core.
constexpr double spin_seconds = 300e-6;

void relax() {
#if defined(__x86_64__)
    __builtin_ia32_pause();
#elif defined(__aarch64__)
    __asm__ volatile("yield");
#endif
}

// Returns whether `ready` came true within the spinning time.
template <class Predicate>
bool spin_until(Predicate ready) {
    for (double start = 0;;) {
        for (int i = 0; i < 64; ++i) {
            if (ready()) return true;
            relax();
        }
        double now = kf_clock();
        if (start == 0) start = now;
        if (now > start + spin_seconds) return false;
        // With more threads than cores, another may have real work.
        if (now > start + spin_seconds / 10) std::this_thread::yield();
    }
}

// Each thread starts on a share of its own, so a block returns to the same cache on every pass.
struct Share {
    alignas(128) std::atomic<int64_t> next{0};
    int64_t end = 0;
};

struct Worker {
    enum State { idle, offered, running };
    Share share;
    alignas(128) std::atomic<State> state{idle};
    std::atomic<int> sleepers{0};
    std::mutex mutex;
    std::condition_variable changed;

    void announce(State next) {
        state = next;
        if (sleepers == 0) return;
        std::lock_guard<std::mutex> lock(mutex);
        changed.notify_all();
    }

    void await(State wanted) {
        auto ready = [&] { return state == wanted; };
        if (spin_until(ready)) return;
        std::unique_lock<std::mutex> lock(mutex);
        ++sleepers;
        changed.wait(lock, ready);
        --sleepers;
    }

    bool take_offer(State next) {
        State expected = offered;
        return state.compare_exchange_strong(expected, next);
    }
};

void run_alone(kf_task task, void *context, int64_t n_tasks) {
    for (int64_t index = 0; index < n_tasks; ++index) task(context, index, 0);
}

class Pool {
   public:
    void run(kf_task task, void *context, int64_t n_tasks, int n_threads) {
        if (try_run(task, context, n_tasks, n_threads)) return;
        ++n_alone_;
        run_alone(task, context, n_tasks);
        --n_alone_;
    }

   private:
    // Each caller that works alone takes the place of a worker, so that many Python threads
    // together keep no more cores busy than one would.
    int room() const { return std::max(1, n_allowed_ - n_alone_.load(std::memory_order_relaxed)); }

    bool try_run(kf_task task, void *context, int64_t n_tasks, int n_threads) {
        if (busy_.exchange(true)) return false;
        task_ = task;
        context_ = context;
        n_allowed_ = n_threads;
        n_active_ = hire(int(std::min<int64_t>(room(), n_tasks)));
        for (int i = 0; i < n_active_; ++i) {
            workers_[i]->share.next.store(n_tasks * i / n_active_, std::memory_order_relaxed);
            workers_[i]->share.end = n_tasks * (i + 1) / n_active_;
        }
        for (int i = 1; i < n_active_; ++i) workers_[i]->announce(Worker::offered);
        work(0);
        // An offer not yet taken is withdrawn: nobody waits for a thread that has no core.
        for (int i = 1; i < n_active_; ++i)
            if (!workers_[i]->take_offer(Worker::idle)) workers_[i]->await(Worker::idle);
        const bool ran = n_active_ > 0;
        busy_ = false;
        return ran;
    }

    int hire(int wanted) {
        try {
            for (; n_hired_ < wanted; ++n_hired_) {
                workers_[n_hired_] = std::make_unique<Worker>();
                if (n_hired_ > 0) std::thread(&Pool::serve, this, n_hired_).detach();
            }
        } catch (const std::exception &) {
            // Out of threads or memory: the workers that exist give the same result.
        }
        return std::min(wanted, n_hired_);
    }

    void serve(int index) {
        for (Worker &self = *workers_[index];;) {
            self.await(Worker::offered);
            if (!self.take_offer(Worker::running)) continue;
            work(index);
            self.announce(Worker::idle);
        }
    }

    void work(int index) {
        for (int i = 0; i < n_active_; ++i) {
            Share &share = workers_[(index + i) % n_active_]->share;
            while (share.next.load(std::memory_order_relaxed) < share.end) {
                if (index >= room()) return;
                int64_t task = share.next.fetch_add(1, std::memory_order_relaxed);
                if (task < share.end) task_(context_, task, index);
            }
        }
    }

    std::atomic<bool> busy_{false};
    std::atomic<int> n_alone_{0};
    kf_task task_ = nullptr;
    void *context_ = nullptr;
    int n_allowed_ = 0, n_active_ = 0, n_hired_ = 0;
    std::unique_ptr<Worker> workers_[KF_MAX_THREADS];
};

// Never destroyed: its threads outlive main(), and a forked child has none of them to join.
Pool *pool = nullptr;
void renew_pool() { pool = new (std::nothrow) Pool; }
[[maybe_unused]] const int fork_handler =
    (renew_pool(), pthread_atfork(nullptr, nullptr, renew_pool));

}  // namespace

void kf_parallel_for(kf_task task, void *context, int64_t n_tasks, int n_threads) {
    if (n_threads > 1 && n_tasks > 1 && pool)
        pool->run(task, context, n_tasks, std::min<int>(n_threads, KF_MAX_THREADS));
    else
        run_alone(task, context, n_tasks);
}

double kf_clock(void) {
    using namespace std::chrono;
    return duration<double>(steady_clock::now().time_since_epoch()).count();
}
