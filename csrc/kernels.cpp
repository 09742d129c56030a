// Fills the kernel table. Compiled once per instruction set, which KF_SET names.
#include "kernels.h"

#include "bounds.hpp"
#include "dense.hpp"
#include "pack.hpp"
#include "scan.hpp"

namespace {

template <class Row, class Real>
constexpr kf_kernels kernels_for() {
    kf_kernels table = {};
    table.distances = distances<Row, Real>;
    table.transform = transform<Row, Real>;
    table.move_rows = move_rows<Row>;
    table.pack = pack<Real>;
#if defined(KF_BYTE_PRODUCTS)
    table.coarsest_screen = KF_BYTES;
    table.code_size = row_code_size;
    table.encode_rows = encode_rows<Row, Real>;
#elif defined(KF_SHORT_PRODUCTS)
    table.coarsest_screen = KF_SHORTS;
#else
    table.coarsest_screen = KF_PRODUCTS;
#endif
    table.scan_nearest = scan<Nearest, Row, Real>;
    table.scan_gains = scan<Gains, Row, Real>;
    table.pick_flagged = pick_flagged;
    table.loosen_bounds = loosen_bounds;
    table.pick_beyond = pick_beyond;
    return table;
}

}  // namespace

// constexpr, so that loading the library runs none of this set's instructions.
#define KF_DEFINE(set)                                                                 \
    extern constexpr kf_instruction_set kf_##set = {#set, kernels_for<float, float>(), \
                                                    kernels_for<double, double>(),     \
                                                    kernels_for<float, double>()}
#define KF_EXPAND_AND_DEFINE(set) KF_DEFINE(set)
KF_EXPAND_AND_DEFINE(KF_SET);
