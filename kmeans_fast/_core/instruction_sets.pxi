# Which compiled copy of the kernels runs.

cdef const kf_instruction_set *active_set = kf_supported_set(0)


cdef inline const kf_kernels *kernels_for(int item_size) noexcept nogil:
    """One table for each family."""
    if item_size == 4:
        return &active_set.float32[0]
    return &active_set.float64[0]


def supported_instruction_sets():
    """Names of the sets that this CPU can run, from the baseline up."""
    names = []
    while kf_supported_set(len(names)) != NULL:
        names.append(kf_supported_set(len(names)).name.decode())
    return names


def instruction_set():
    return active_set.name.decode()


def use_instruction_set(str name):
    global active_set
    active_set = kf_supported_set(supported_instruction_sets().index(name))
