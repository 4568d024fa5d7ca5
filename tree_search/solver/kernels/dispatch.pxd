# The vector loops; kernels.h documents each.

from libc.stdint cimport int32_t, uint8_t, uint16_t, uint32_t, uint64_t


cdef extern from "kernels/kernels.h" nogil:
    enum:
        LANES
        WORD_ROWS
        BLOCK
        BATCH_WORDS
        POINT_BLOCK
        TILE
        LISTED_TOGETHER
        MATRIX_SLACK
        MOST_VECTOR_LANES
        NO_SCORE_BYTE
        STARTS_CHAIN
        ENDS_SPLIT

    ctypedef enum CellType:
        INT16 "CELL_INT16"
        INT32 "CELL_INT32"
        FLOAT64 "CELL_FLOAT64"

    ctypedef enum Formula:
        NO_FORMULA
        SIGNED
        LARGEST
        SQUARED
        LOG_RATIO

    const double ESTIMATE_ERROR

    ctypedef struct Layout:
        CellType type
        Formula formula
        int n_channels
        int n_weights
        int first_value
        int n_values
        int min_sup
        double min_weight
        bint needs_value
        double largest_value

    ctypedef struct Packed:
        uint16_t* lanes
        int32_t* rows
        Py_ssize_t n_words
        int n_strips

    ctypedef struct Term:
        Py_ssize_t first_word
        Py_ssize_t n_words
        int channel
        double weight
        const double* values

    ctypedef struct Strip:
        const void* cells
        const void* whole
        const void* outer
        const void* inner
        const void* total
        int n_inner

    ctypedef struct Gains:
        double root[32]
        double stump[2][32]
        double score[2][32]

    ctypedef struct Run:
        const int32_t* rows
        Py_ssize_t n_rows
        const uint8_t* closes
        const int32_t* ends
        Py_ssize_t start
        const uint32_t* goes_left

    ctypedef struct Points:
        const double* coordinates
        const double* weights
        Py_ssize_t width

    ctypedef struct Cloud:
        const int32_t* rows
        Py_ssize_t n_rows
        float* offsets
        float* squares
        float* shares
        float* sums

    ctypedef struct Axis:
        uint32_t* bins
        int shift
        const uint16_t* steps
        int n_steps
        int n_bins
        int n_splits
        Py_ssize_t first_bin
        Py_ssize_t first_split
        float* scores
        Py_ssize_t n_planes
        Py_ssize_t stride

    ctypedef enum RowForm:
        ONE_NUMBER
        TWO_NUMBERS
        MANY_NUMBERS
        ONE_CLASS

    ctypedef struct RoundedRows:
        RowForm form
        int n_channels
        int n_numbers
        int32_t* numbers
        int32_t* weights
        int32_t common_weight
        uint8_t* classes
        bint counts

    ctypedef struct Scoring:
        Formula formula
        int n_channels
        int first_value
        int n_values
        bint sums_classes
        int size_channel
        int32_t least_size

    ctypedef struct Panel:
        const Scoring* scoring
        const Axis* first
        const Axis* second
        Py_ssize_t first_lane
        Py_ssize_t n_lanes
        int32_t* cells
        Py_ssize_t width
        const int32_t* total
        int32_t* margins
        int32_t* pairs
        Py_ssize_t stride
        float* by_lane
        int32_t* work

    ctypedef struct CellKernels:
        void (*add_pairs)(
            void*, int, bint, const Packed*, int, int, int, const Term*, int
        ) noexcept nogil
        void (*mirror)(void*, const void*, int, int) noexcept nogil
        void (*add_margins)(
            void*, int, const Packed*, int, const Term*, int
        ) noexcept nogil
        void (*add_run)(
            const Run*, const void*, void*, double*, void*, void*, int
        ) noexcept nogil
        void (*add_class_run)(
            const Run*, const void*, const int32_t*, int, void*, double*, void*, void*, int
        ) noexcept nogil
        void (*subtract)(void*, const void*, const void*, Py_ssize_t) noexcept nogil
        void (*find_gains)(const Layout*, const Strip*, Gains*, Gains*) noexcept nogil
        void (*bound_gains)(const Layout*, const Strip*, Gains*) noexcept nogil
        void (*settle_stumps)(const Layout*, const Strip*, int, double[2][32]) noexcept nogil
        void (*estimate_scores)(const Layout*, const Strip*, float*, float[2][32]) noexcept nogil

    ctypedef struct Kernels:
        const char* name
        CellKernels cells[3]
        void (*pack)(const Packed*, const uint32_t*) noexcept nogil
        Py_ssize_t (*list_rows)(
            const uint64_t*, const uint64_t*, Py_ssize_t, Py_ssize_t, int32_t*
        ) noexcept nogil
        void (*sign)(const Packed*, const uint32_t*, uint32_t*) noexcept nogil
        void (*select_columns)(
            const Packed*, const uint32_t*, const uint32_t*, uint32_t*, int
        ) noexcept nogil
        Py_ssize_t (*count_bits)(
            const uint64_t*, const uint64_t*, Py_ssize_t
        ) noexcept nogil
        int (*pick_root)(const Gains*, double, double*) noexcept nogil
        void (*spread_bounds)(
            double*, double*, const double*, const double*, Py_ssize_t,
            const double*, const double*, double, bint,
        ) noexcept nogil
        double (*scatter)(
            const Points*, const int32_t*, Py_ssize_t, bint, double*
        ) noexcept nogil
        void (*center)(const Points*, double*, Cloud*) noexcept nogil
        void (*bound_scatter)(
            const Cloud*, const uint32_t*, Py_ssize_t, double[2][32]
        ) noexcept nogil
        void (*pinball)(
            const Points*, const int32_t*, Py_ssize_t, double, const uint32_t*, Py_ssize_t,
            double[2][32],
        ) noexcept nogil
        void (*add_exact_rows)(
            double**, const uint8_t**, int, const int32_t*, Py_ssize_t, const double*, int
        ) noexcept nogil
        void (*divide_rows)(
            const uint8_t*, const uint8_t*, const uint64_t*, Py_ssize_t, uint64_t*, uint64_t*
        ) noexcept nogil
        int vector_lanes
        double division_error
        void (*add_rounded_rows)(
            int32_t*, Py_ssize_t, const Axis*, int, const Axis*, const RoundedRows*,
            Py_ssize_t, Py_ssize_t,
        ) noexcept nogil
        void (*sum_left_sides)(
            const int32_t*, Py_ssize_t, const Axis*, int, int32_t*, int32_t*, Py_ssize_t
        ) noexcept nogil
        void (*score_pairs)(const Panel*) noexcept nogil
        void (*score_triples)(const Panel*, Py_ssize_t) noexcept nogil
        void (*gather_lanes)(const Panel*) noexcept nogil
        void (*score_trees)(const Axis*, Py_ssize_t, float*, Py_ssize_t) noexcept nogil

    const Kernels* supported_kernels(int index)


cdef const Kernels* chosen_kernels() except NULL


cdef inline Py_ssize_t cell_size(CellType type) noexcept nogil:
    return 2 if type == INT16 else 4 if type == INT32 else 8


cdef inline Py_ssize_t n_groups(Py_ssize_t n, Py_ssize_t size) noexcept nogil:
    return (n + size - 1) // size
