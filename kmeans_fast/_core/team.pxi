# Runs tasks on the pool, and lets Ctrl-C and numeric faults stop them.

cdef double SIGNAL_INTERVAL = 0.05  # seconds
cdef double WORK_PER_THREAD = 12e3  # cycles; with less, handing work over costs more than it saves
cdef double BRIEF_WORK = 2e5  # cycles; a shorter call keeps the GIL, as getting it back costs more


class OutOfRange(ArithmeticError):
    """A value is not finite, or its square leaves the range of float64."""


@cython.final
cdef class Team:
    """The threads of one caller."""

    cdef int n_threads
    cdef atomic[bint] stopped
    cdef bint silent  # for a caller without the GIL, who reads `stopped` instead
    cdef object interruption
    cdef double next_check
    cdef kf_task task
    cdef void *context
    cdef int64_t check_mask

    def __cinit__(self, int n_threads):
        self.n_threads = min(n_threads, KF_MAX_THREADS)
        self.next_check = kf_clock() + SIGNAL_INTERVAL

    cdef int size_for(self, double cycles) noexcept nogil:
        return <int>max(1.0, min(cycles / WORK_PER_THREAD, <double>self.n_threads))

    cdef int run(
        self, kf_task task, void *context, int64_t n_tasks, int n_threads, bint are_brief=False
    ) except -1 nogil:
        """If the tasks `are_brief`, reading the clock after each would show in their time."""
        self.task, self.context, self.check_mask = task, context, 7 * are_brief
        kf_parallel_for(guarded_task, <void *>self, n_tasks, n_threads)
        return self.raise_cause() if self.stopped.load() and not self.silent else 0

    cdef void report_out_of_range(self) noexcept nogil:
        self.stopped.store(True)

    cdef int raise_cause(self) except -1 with gil:
        raise self.interruption or OutOfRange()

    cdef void check_signals(self) noexcept with gil:
        try:
            PyErr_CheckSignals()
        except BaseException as error:
            self.interruption = error
            self.stopped.store(True)

    cdef void run_one(self, int64_t index, int worker) noexcept nogil:
        if self.stopped.load():
            return
        self.task(self.context, index, worker)
        if not index & self.check_mask:
            self.poll(worker)

    cdef inline bint poll(self, int worker) noexcept nogil:
        """Look for Ctrl-C if it is time, as a long task must. Returns whether to stop."""
        if worker == 0 and kf_clock() > self.next_check:
            self.check_signals()
            self.next_check = kf_clock() + SIGNAL_INTERVAL
        return self.stopped.load()


cdef int raise_signals() except -1 with gil:
    return PyErr_CheckSignals()


cdef void guarded_task(void *team, int64_t index, int worker) noexcept nogil:
    (<Team>team).run_one(index, worker)


def read_variable(bytes name):
    """An environment variable, stripped. os.environ takes a microsecond to find none."""
    cdef const char *value = getenv(name)
    return "" if value == NULL else value.decode(errors="replace").strip()


def run_side_by_side(function, int64_t n_calls, int n_threads):
    """Call `function(index)` for each index, on the pool. An error stops later calls."""
    cdef list errors = []
    cdef tuple job = (function, iter(range(n_calls)), errors)
    with nogil:
        kf_parallel_for(python_task, <void *>job, min(n_calls, n_threads), n_threads)
    if errors:
        raise errors[0]


cdef void python_task(void *job, int64_t task, int worker) noexcept with gil:
    """Makes call after call, since each entry to Python builds and frees a thread state."""
    function, indices, errors = <tuple>job
    try:
        for index in indices:
            if errors:
                break
            function(index)
    except BaseException as error:
        errors.append(error)
