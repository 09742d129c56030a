# The passes of k-means|| over each row's odds, for which NumPy would need temporaries.

cdef enum:
    ODDS_STEP = 64


def locate_sorted(const double[::1] odds, const double[::1] targets):
    """The row at each ascending point of the odds' running total, and never one without odds.

    Unlike `locate` it needs no `np.cumsum`, which takes several times as long as this pass.
    """
    places = empty_array(targets.shape[0], "i8")
    cdef int64_t *place_data = <int64_t *>address_of(places)
    cdef int64_t last = odds.shape[0] - 1, row = 0, i
    cdef double passed = 0, ahead
    with nogil:
        while last and not odds[last] > 0:
            last -= 1
        for i in range(targets.shape[0]):
            while row + ODDS_STEP <= last:
                ahead = passed + weighted_sum(&odds[row], NULL, ODDS_STEP)
                if ahead > targets[i]:
                    break
                passed, row = ahead, row + ODDS_STEP
            while row < last and (passed + odds[row] <= targets[i] or odds[row] == 0):
                passed, row = passed + odds[row], row + 1
            place_data[i] = row
    return places


def keep_nearer(labels, costs, new_labels, new_costs, int32_t offset):
    """In place, each row takes its new cost, and its new label plus `offset`, if that is less."""
    cdef int32_t *label_data = <int32_t *>address_of(labels)
    cdef double *cost_data = <double *>address_of(costs)
    cdef const int32_t *rivals = <const int32_t *>address_of(new_labels)
    cdef const double *rival_costs = <const double *>address_of(new_costs)
    cdef int64_t n = len(labels), i
    with nogil:
        for i in range(n):
            label_data[i] += (rivals[i] + offset - label_data[i]) * (rival_costs[i] < cost_data[i])
            cost_data[i] = min(rival_costs[i], cost_data[i])
