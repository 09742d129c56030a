// Triangle-inequality filters: they find the rows that are worth scanning.
// Per-row arrays are padded to whole vectors, with valid labels in the padding.
#pragma once

#include "tile.hpp"

namespace {

// Each update rounds outward by more than its own rounding error.
constexpr float round_up = 1 + 0x1p-22f, round_down = 1 - 0x1p-22f;

// A row keeps an upper bound on the distance to its centre, and for each group of centres a lower
// bound on the distance to the others in it (Yinyang as simplified by Newling and Fleuret 2016;
// one group is Hamerly 2010). A row with any doubt also scans its own group, to tighten `upper`.
void loosen_bounds(const kf_bounds *given) {
    const kf_bounds block = *given;
    int32_t *own_group = block.scratch, *in_doubt = own_group + block.stride;
    int32_t *doubtful = block.lists + block.n_groups * block.stride, n_doubtful = 0;

    enum { own, nearby, horizon, group_word };
    auto raise_upper = [&](int32_t i, Floats *drift) KF_INLINE_LAMBDA {
        transpose_in([&](int l) { return load<Quad<float>>(block.drifts + block.labels[i + l]); },
                     drift);
        Floats upper = load<Floats>(block.upper + i) * round_up + drift[own];
        store(block.upper + i, upper);
        return upper;
    };
    auto list = [&](int32_t *to, int32_t i, Ints mask) KF_INLINE_LAMBDA {
        return list_lanes(to, i, bits(mask) & first_bits(block.n_rows - i));
    };

    Floats drift[4];
    if (block.n_groups == 1) {
        const float any_drift = block.group_drifts[0];
        for (int32_t i = 0; i < block.n_rows; i += lanes) {
            Floats upper = raise_upper(i, drift),
                   lower = load<Floats>(block.lower + i) * round_down;
            // A centre beyond the horizon is no nearer than that less `upper`, however far it went.
            Floats local = min(drift[horizon] - upper, lower - drift[nearby]);
            store(block.lower + i, lower = max(local, lower - any_drift));
            n_doubtful += list(doubtful + n_doubtful, i, lower <= upper);
        }
        block.counts[1] = n_doubtful;
        return;
    }
    for (int32_t i = 0; i < block.n_rows; i += lanes) {
        raise_upper(i, drift);
        store(own_group + i, drift[group_word]);
        store(in_doubt + i, Ints{});
    }
    for (int32_t group = 0; group < block.n_groups; ++group) {
        float *bounds = block.lower + group * block.stride;
        const float group_drift = block.group_drifts[group];
        int32_t *rows = block.lists + group * block.stride, count = 0;
        for (int32_t i = 0; i < block.n_rows; i += lanes) {
            Floats lower = load<Floats>(bounds + i);
            if (group_drift > 0) store(bounds + i, lower = lower * round_down - group_drift);
            Ints doubt = lower <= load<Floats>(block.upper + i);
            store(in_doubt + i, load<Ints>(in_doubt + i) | doubt);
            count += list(rows + count, i, doubt & (load<Ints>(own_group + i) != group));
        }
        block.counts[group] = count;
    }
    for (int32_t i = 0; i < block.n_rows; i += lanes)
        n_doubtful += list(doubtful + n_doubtful, i, load<Ints>(in_doubt + i));
    for (int32_t i = 0; i < n_doubtful; ++i) {
        int32_t group = own_group[doubtful[i]];
        block.lists[group * block.stride + block.counts[group]++] = doubtful[i];
    }
    block.counts[block.n_groups] = n_doubtful;
}

int32_t pick_beyond(const float *upper, const int32_t *labels, int32_t n_rows, const float *limits,
                    int32_t *picks) {
    int32_t count = 0;
    for (int32_t i = 0; i < n_rows; i += lanes) {
        Ints beyond = load<Floats>(upper + i) > Floats(gather(limits, labels + i));
        count += list_lanes(picks + count, i, bits(beyond) & first_bits(n_rows - i));
    }
    return count;
}

int32_t pick_flagged(const int32_t *picks, const uint32_t *words, int32_t n_picks, uint32_t mask,
                     int32_t *out) {
    int32_t count = 0;
    for (int32_t i = 0; i < n_picks; i += lanes) {
        unsigned flagged = bits((load<Words>(words + i) & mask) != 0) & first_bits(n_picks - i);
        count += compress(out + count, load<Ints>(picks + i), flagged);
    }
    return count;
}

}  // namespace
