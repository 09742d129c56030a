/* The contract between the Cython steps and the SIMD tiles.
 *
 * A kernel works on one block of rows, on one thread, in buffers that its caller owns.
 * docs/numerics.md derives the bounds that the screens return.
 */
#ifndef KF_KERNELS_H
#define KF_KERNELS_H

#include <stdint.h>

enum {
    KF_MAX_LANES = 16, /* lists need this much spare room: vectors are stored whole */
    KF_TILE_ROWS = 2 * KF_MAX_LANES,
    KF_TILE_VECTORS = 512, /* the least size of a tile, in which narrow rows go several at a time */
    KF_SLAB_CENTERS = 2 * KF_MAX_LANES,
    KF_MAX_DOMINANT = 4,
    KF_NARROW_FEATURES = 8, /* up to these, `nearest` gives each row a lane */
    KF_PRODUCT_ROWS = 24,
    KF_STRIP_ROWS = 8 * KF_MAX_LANES,
    KF_MAX_TRIALS = 15,            /* of `try_centers` */
    KF_PANEL_CENTERS = 256,        /* centres whose index fits in the low byte of a score */
    KF_MAX_SCREEN_FEATURES = 32768 /* keeps byte dot products within 32 bits */
};

/* How dense rows are stored. All but the first are converted as they are read. */
typedef enum { KF_AS_CENTERS, KF_FLOAT32, KF_FLOAT16, KF_UINT8, KF_INT8 } kf_storage;

typedef struct {
    const void *data; /* dense: the first row; sparse: all values, in the centres' type */
    int64_t n_features, row_bytes;

    /* Screens and bounds measure in a frame where a typical row has length near 1, so that
     * float32 holds them whatever the data's unit: x' = (x - origin) * scale. */
    const void *origin;      /* in the centres' type, padded with zeros to a multiple of 8 */
    double scale;            /* a power of two */
    const int32_t *dominant; /* features that dwarf the rest, which the short screen keeps apart */
    int32_t n_dominant;
    float radius; /* in the frame, of the ball that the lattice screen covers, if positive */

    kf_storage storage;
    const double *factors; /* per row, or NULL: what its values are multiplied by when read */
    void *scratch;         /* for KF_MAX_LANES converted rows; if sparse, one row of zeros */

    /* Sparse rows only. A row names a column at most once, in any order. */
    const int64_t *starts, *ends;
    const int32_t *columns;
    const double *sq_lengths; /* per row, with its factor */
} kf_rows;

/* What a sparse row needs to know of the features that it lacks. */
typedef struct {
    double high, low; /* the sum of squares, and its rounding error */
    int64_t n_nonzero;
} kf_norm;

/* Centres, or rows that stand in for them: always dense. */
typedef struct {
    const void *data;
    const kf_norm *norms; /* only for sparse rows */
} kf_points;

/* From the coarsest and quickest to the finest. */
typedef enum {
    KF_BYTES,
    KF_LATTICE,
    KF_SHORTS,
    KF_PRODUCTS,
    KF_DIFFERENCES,
    KF_N_SCREENS
} kf_screen;

/* Centres as a screen reads them. A centre's place in `packed` is its slot. */
typedef struct {
    kf_screen screen;
    float *packed;        /* up to n_features + 8 words a slot, in whole slabs of slots */
    float *headers;       /* four more a slot, again for whole vectors */
    int32_t first, count; /* the slots to pack or scan; `first` is a multiple of 4 */
    int32_t n_slots;
} kf_panel;

/* Pairs that a screen could not rule out, with a lower bound on each distance. */
typedef struct {
    int32_t *rows, *slots;
    float *lower;
    int64_t count, capacity;
} kf_candidates;

/* What each of up to 32 new centres could take from rows that are `upper` from their own. */
typedef struct {
    const float *weights; /* per row, or NULL */
    uint32_t *takers;     /* out, per pick: a bit for each centre that may be nearer */
    float most[32];       /* out: bounds on the weighted falls in squared distance, or NaN */
} kf_gains;

/* A new centre, and then the trials that compete to be the next. */
typedef struct {
    const void *centers;
    int32_t count;
    const double *weights; /* per row, or NULL */
    void *closest; /* per row, in the centres' type: its least cost so far. Aligned to a vector, and
                    * padded with zeros to KF_STRIP_ROWS. */
    void *scratch; /* for 2 * KF_STRIP_ROWS rows */
} kf_trials;

typedef struct {
    kf_rows rows;
    const uint8_t *codes; /* the rows' codes for the panel's screen, or NULL */
    const int32_t *picks; /* the rows to scan */
    int32_t n_picks;
    float *upper;    /* per row: only centres within this distance matter */
    float *lower;    /* out, or NULL: a bound on the distance to every centre not listed */
    int32_t *labels; /* out, or NULL: takes a row's only candidate in place of the list */
    void *tile;      /* scratch for KF_TILE_ROWS * (n_features + 16) floats; if sparse,
                      * n_slots + 64 takes the place of n_features. At least KF_TILE_VECTORS. */
} kf_scan;

/* What the rows of one cluster need to know of the centres' last move. */
typedef struct {
    float own;     /* how far their centre went */
    float nearby;  /* the farthest that any other centre within `horizon` of it went */
    float horizon; /* no other centre that moved is nearer to it than this */
    int32_t group;
} kf_drift;

/* One block's bounds, and the lists of rows whose bounds no longer prove their label. */
typedef struct {
    int32_t n_rows, n_groups;
    int64_t stride; /* between groups in `lower` and `lists`; whole vectors, with one to spare */
    const int32_t *labels;
    float *upper, *lower;
    const kf_drift *drifts;
    const float *group_drifts;
    int32_t *lists, *counts; /* out: per group (if several), then all of them as group n_groups */
    int32_t *scratch;        /* 2 * stride */
} kf_bounds;

/* What has entered and left a cluster. Offsets from the cluster's anchor follow it in memory. */
typedef struct {
    double squares, weight, weighted_rows, rows;
} kf_flow;
typedef struct {
    kf_flow entered, left;
} kf_tally;

typedef struct {
    const double *anchors;  /* per cluster, `width` apart */
    double *tallies;        /* per cluster, a kf_tally and then `width` offsets */
    int64_t width;          /* n_features, rounded up to a multiple of 4 */
    const double *weights;  /* per row, or NULL */
    const int32_t *labels;  /* per row: where it belongs, or -1 */
    int32_t *summed_labels; /* per row: where it is counted, or -1 */
    /* Sparse rows only: per cluster, where its anchor is not zero. */
    const int32_t *anchor_columns, *n_anchor_columns;
    /* Only clusters with label & part_mask == part are tallied. Unless the mask is 0, other threads
     * are reading `summed_labels`, which is left as it is. */
    int32_t part_mask, part;
    int32_t n_clusters;
} kf_sums;

/* The kernels for one instruction set, one family and one type of centre. */
typedef struct {
    /* Writes rows as the other kernels see them: dense, and in the centres' type. Dense rows may be
     * a strip of wider ones, and so lie farther apart than their features need. */
    void (*copy_rows)(const kf_rows *, const int32_t *picks, int64_t count, void *out);
    /* NULL unless the rows are sparse. */
    void (*measure_norm)(const void *point, int64_t n_features, kf_norm *out);
    /* The canonical cost of each pair (picks[i], ids[i]): their squared or Manhattan distance. */
    void (*distances)(const kf_rows *, const int32_t *picks, kf_points centers, const int32_t *ids,
                      int64_t count, double *out);
    /* Labels rows by the canonical cost of every pair, and keeps the least if `costs` is set.
     * Lists the rows that have a cost out of range, and returns how many. NULL for sparse rows. */
    int32_t (*nearest)(const kf_rows *, int32_t n_rows, const void *centers, int32_t n_centers,
                       int32_t *labels, double *costs, int32_t *unsettled);
    /* Lowers `closest` by the first centre. `potentials` gets its weighted sum, and what that would
     * be after each of the others. A cost that is not finite lowers nothing. NULL for sparse rows.
     */
    void (*try_centers)(const kf_rows *, int32_t n_rows, const kf_trials *, double *potentials);
    /* Distances from every row to every centre. The centres are in slabs of KF_SLAB_CENTERS,
     * each transposed. Returns 0 if a distance is not finite. */
    int (*transform)(const kf_rows *, int64_t n_rows, kf_points slabs, int64_t n_centers,
                     void *out);
    /* The same for wide rows, or NULL. The slabs hold `product_lanes` centres less the rows'
     * origin, then their squared lengths as a feature. `scratch` is for KF_PRODUCT_ROWS rows. */
    int32_t product_lanes;
    int (*transform_by_products)(const kf_rows *, int64_t n_rows, const void *slabs,
                                 kf_points centers, int64_t n_centers, void *scratch, void *out);
    /* Moves each row whose label changed between the tallies. Returns how many did. With
     * `picks`, labels and weights are those of the picked rows. */
    int64_t (*move_rows)(const kf_rows *, const int32_t *picks, int64_t n_rows, const kf_sums *);

    /* Fills a slab of a panel; slot s takes centre ids[s]. Returns 0 if the screen cannot hold
     * one of them. */
    int (*pack)(const kf_rows *centers, const kf_norm *, const int32_t *ids, void *tile,
                const kf_panel *);
    float integer_speed;       /* of integer products beside AVX2, by a count of operations */
    kf_screen coarsest_screen; /* that this instruction set has */
    /* Codes are rows as the first two screens read them. These are NULL without those. */
    int64_t (*code_size)(kf_screen, int64_t n_features);
    void (*encode_rows)(kf_screen, const kf_rows *, const int32_t *picks, int32_t count, void *tile,
                        uint8_t *out);
    /* Labels the first `n_picks` rows on the lattice, and lists those that it cannot settle.
     * Returns how many. `kept` is NULL, or has (n_features + 3) / 2 words a row for whole tiles of
     * rows. */
    int32_t (*label_tiles)(const kf_scan *, const kf_panel *, void *kept, int is_filled,
                           int32_t *unsettled);

    /* Lists the centres that may be a row's nearest, and tightens `upper` on the way.
     * Gives up when the list's count reaches its capacity. */
    void (*scan_nearest)(const kf_scan *, const kf_panel *, kf_candidates *);
    void (*scan_gains)(const kf_scan *, const kf_panel *, kf_gains *);
    /* Copies the picks whose word has a bit of `mask`. Returns how many. */
    int32_t (*pick_flagged)(const int32_t *picks, const uint32_t *words, int32_t n_picks,
                            uint32_t mask, int32_t *out);

    /* Loosens the bounds by the centres' drifts and fills the lists. */
    void (*loosen_bounds)(const kf_bounds *);
    /* Lists the rows with upper[i] > limits[labels[i]]. Returns how many. */
    int32_t (*pick_beyond)(const float *upper, const int32_t *labels, int32_t n_rows,
                           const float *limits, int32_t *picks);
} kf_kernels;

/* Cosine is Euclidean distance on rows whose factors give them length 1. */
typedef enum { KF_EUCLIDEAN, KF_MANHATTAN, KF_SPARSE, KF_N_FAMILIES } kf_family;

typedef struct {
    const char *name;
    kf_kernels float32[KF_N_FAMILIES], float64[KF_N_FAMILIES];
} kf_instruction_set;

#ifdef __cplusplus
extern "C" {
#endif
/* The sets that this CPU can run, from the baseline up; NULL past the last. */
const kf_instruction_set *kf_supported_set(int index);
#ifdef __cplusplus
}
#endif

#endif
