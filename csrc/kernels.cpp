// Fills the kernel table. Compiled once per instruction set, which KF_SET names.
#include "kernels.h"

#include "bounds.hpp"
#include "direct.hpp"
#include "pack.hpp"
#include "products.hpp"
#include "scan.hpp"
#include "sparse_screen.hpp"
#include "sums.hpp"
#include "tiled.hpp"
#include "trials.hpp"

namespace {

// A family that has one screen, which is then its finest.
template <class Screen>
constexpr kf_kernels screened_by() {
    kf_kernels table = {};
    table.coarsest_screen = KF_DIFFERENCES;
    table.integer_speed = 1;
    table.scan_nearest = scan_with<Nearest, Screen>;
    table.scan_gains = scan_with<Gains, Screen>;
    table.pick_flagged = pick_flagged;
    table.loosen_bounds = loosen_bounds;
    table.pick_beyond = pick_beyond;
    return table;
}

template <class Metric, class Real>
constexpr kf_kernels dense_kernels() {
    kf_kernels table = screened_by<DifferenceScreen<Metric, Real, 0>>();
    table.copy_rows = copy_dense<Real>;
    table.distances = dense_distances<Metric, Real>;
    table.nearest = label_directly<Metric, Real>;
    table.try_centers = try_centers<Metric, Real>;
    table.transform = dense_transform<Metric, Real>;
    table.move_rows = move_dense_rows<Real>;
    table.pack = pack_dense<Real>;
    return table;
}

template <class Real>
constexpr kf_kernels euclidean_kernels() {
    kf_kernels table = dense_kernels<Euclidean, Real>();
#if defined(KF_BYTE_PRODUCTS)
    table.coarsest_screen = KF_BYTES;
    table.integer_speed = (lanes > 8 ? 1.5 : 1) * (products_wrap ? 1 : 2);
    table.code_size = [](kf_screen screen, int64_t n_features) {
        return screen == KF_BYTES ? byte_code_size(n_features) : lattice_code_size(n_features);
    };
    table.encode_rows = [](kf_screen screen, const kf_rows *block, const int32_t *picks,
                           int32_t count, void *tile, uint8_t *out) {
        screen == KF_BYTES ? encode_as_bytes<Real>(block, picks, count, tile, out)
                           : encode_on_lattice<Real>(*block, picks, count, out);
    };
    table.label_tiles = label_tiles<Real>;
#elif defined(KF_SHORT_PRODUCTS)
    table.coarsest_screen = KF_SHORTS;
#else
    table.coarsest_screen = KF_PRODUCTS;
#endif
    table.product_lanes = 2 * lanes_of<Real>;
    table.transform_by_products = transform_by_products<Real>;
    table.scan_nearest = scan_euclidean<Nearest, Real>;
    table.scan_gains = scan_euclidean<Gains, Real>;
    return table;
}

template <class Real>
constexpr kf_kernels sparse_kernels() {
    kf_kernels table = screened_by<SparseScreen<Real>>();
    table.copy_rows = copy_sparse<Real>;
    table.measure_norm = measure_norm<Real>;
    table.distances = sparse_distances<Real>;
    table.transform = sparse_transform<Real>;
    table.move_rows = move_sparse_rows<Real>;
    table.pack = pack_sparse<Real>;
    return table;
}

}  // namespace

#define KF_FAMILIES(Real) \
    {euclidean_kernels<Real>(), dense_kernels<Manhattan, Real>(), sparse_kernels<Real>()}
// constexpr, so that loading the library runs none of this set's instructions.
#define KF_DEFINE(set) \
    extern constexpr kf_instruction_set kf_##set = {#set, KF_FAMILIES(float), KF_FAMILIES(double)}
#define KF_EXPAND_AND_DEFINE(set) KF_DEFINE(set)
KF_EXPAND_AND_DEFINE(KF_SET);
