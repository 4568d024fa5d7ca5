/* The kernels for distances to centroids; see kernels.h. */

/* `width` is the points', passed apart so that it can be the constant TILE. */
#define EACH_AXIS SIMD for (int k = 0; k < (width == TILE ? TILE : POINT_BLOCK); k++)
#define FOR_WIDTH(function, ...) \
    (points->width == TILE ? function(TILE, __VA_ARGS__) : function(wide(points), __VA_ARGS__))

INLINE ptrdiff_t wide(const Points *points) { return points->width / POINT_BLOCK * POINT_BLOCK; }

/* Centroids are measured from the heaviest point. So equal points give exactly zero, and
 * no great weight multiplies a rounding error. */
INLINE const double *find_origin(const Points *points, const int32_t *rows,
                                 ptrdiff_t n_rows) {
    ptrdiff_t heaviest = rows[0];
    double most = 0;
    for (ptrdiff_t r = 0; r < n_rows; r++)
        if (points->weights[rows[r]] > most) most = points->weights[heaviest = rows[r]];
    return points->coordinates + heaviest * points->width;
}

INLINE double find_centroid(ptrdiff_t width, const Points *points, const int32_t *rows,
                            ptrdiff_t n_rows, const double *restrict origin,
                            double *restrict centroid) {
    double total_weight = 0;
    SIMD for (ptrdiff_t k = 0; k < width; k++) centroid[k] = 0;
    for (ptrdiff_t r = 0; r < n_rows; r++) {
        const double *restrict point = points->coordinates + rows[r] * width;
        const double weight = points->weights[rows[r]];
        total_weight += weight;
        for (ptrdiff_t at = 0; at < width; at += POINT_BLOCK)
            EACH_AXIS centroid[at + k] += weight * (point[at + k] - origin[at + k]);
    }
    SIMD for (ptrdiff_t k = 0; k < width; k++) centroid[k] /= total_weight;
    return total_weight;
}

/* The squared distance to the centroid. If `out` is given, it gets the offset. */
INLINE double measure(ptrdiff_t width, const Points *points, const double *restrict origin,
                      int32_t row, const double *restrict centroid, float *restrict out) {
    const double *restrict point = points->coordinates + row * width;
    ALIGNED double sums[POINT_BLOCK] = {0};
    for (ptrdiff_t at = 0; at < width; at += POINT_BLOCK) EACH_AXIS {
        const double gap = (point[at + k] - origin[at + k]) - centroid[at + k];
        sums[k] += gap * gap;
        if (out) out[at + k] = (float)gap;
    }
    const double first = (sums[0] + sums[2]) + (sums[1] + sums[3]);
    return width == TILE ? first : first + ((sums[4] + sums[6]) + (sums[5] + sums[7]));
}

INLINE double scatter_of_width(ptrdiff_t width, const Points *points, const int32_t *rows,
                               ptrdiff_t n_rows, int squared, double *space) {
    double total = 0, in_registers[TILE], *centroid = width == TILE ? in_registers : space;
    const double *origin = find_origin(points, rows, n_rows);
    find_centroid(width, points, rows, n_rows, origin, centroid);
    for (ptrdiff_t r = 0; r < n_rows; r++) {
        const double square = measure(width, points, origin, rows[r], centroid, NULL);
        total += points->weights[rows[r]] * (squared ? square : sqrt(square));
    }
    return total;
}

static double scatter(const Points *points, const int32_t *rows, ptrdiff_t n_rows,
                      int squared, double *centroid) {
    return FOR_WIDTH(scatter_of_width, points, rows, n_rows, squared, centroid);
}

INLINE void center_of_width(ptrdiff_t width, const Points *points, double *space, Cloud *cloud) {
    const ptrdiff_t n_rows = cloud->n_rows;
    double mean_square = 0, in_registers[TILE], *centroid = width == TILE ? in_registers : space;
    const double *origin = find_origin(points, cloud->rows, n_rows);
    const double weight = find_centroid(width, points, cloud->rows, n_rows, origin, centroid);
    for (ptrdiff_t r = 0; r < n_rows; r++) {
        float *offset = cloud->offsets + r * width;
        const double square = measure(width, points, origin, cloud->rows[r], centroid, offset);
        const double share = points->weights[cloud->rows[r]] * (1 / weight);
        cloud->squares[r] = (float)square;
        cloud->shares[r] = (float)share;
        mean_square += share * square;
    }
    cloud->width = width, cloud->weight = weight, cloud->radius = sqrt(mean_square);
    memset(cloud->offsets + n_rows * width, 0, sizeof(float) * width * TILE);
}

static void center(const Points *points, double *centroid, Cloud *cloud) {
    FOR_WIDTH(center_of_width, points, centroid, cloud);
}

/* The bits of each byte, as ones and zeros. */
#define BYTE(b) {(b) & 1, (b) >> 1 & 1, (b) >> 2 & 1, (b) >> 3 & 1, \
                 (b) >> 4 & 1, (b) >> 5 & 1, (b) >> 6 & 1, (b) >> 7}
#define BYTES_4(b) BYTE(b), BYTE(b + 1), BYTE(b + 2), BYTE(b + 3)
#define BYTES_16(b) BYTES_4(b), BYTES_4(b + 4), BYTES_4(b + 8), BYTES_4(b + 12)
#define BYTES_64(b) BYTES_16(b), BYTES_16(b + 16), BYTES_16(b + 32), BYTES_16(b + 48)
static const ALIGNED float BITS_OF[256][8] = {BYTES_64(0), BYTES_64(64), BYTES_64(128),
                                              BYTES_64(192)};

#define EACH_LANE_BY_BYTE \
    UNROLL for (int byte = 0; byte < LANES; byte += 8) \
        SIMD for (int lane = byte; lane < byte + 8; lane++)
#define BIT_OF_LANE(bits) BITS_OF[(bits) >> byte & 255][lane - byte]

/* out[t][lane] = the sum over k < n of scalars[t * apart + k * step] * vectors[k][lane]. */
INLINE void multiply(const float *scalars, ptrdiff_t apart, ptrdiff_t step,
                     const float *vectors, ptrdiff_t n, float out[TILE][LANES]) {
    /* A vector type, because compilers spill arrays of sums to memory. */
    VECTOR_OF(float, Floats);
    enum { SIZE = sizeof(Floats) / sizeof(float) };
    for (int first = 0; first < LANES; first += 2 * SIZE) {
        Floats low[TILE], high[TILE];
        UNROLL for (int t = 0; t < TILE; t++) low[t] = high[t] = (Floats){0};
        for (ptrdiff_t k = 0; k < n; k++) {
            const Floats *pair = (const Floats *)(vectors + k * LANES + first);
            UNROLL for (int t = 0; t < TILE; t++) {
                low[t] += scalars[t * apart + k * step] * pair[0];
                high[t] += scalars[t * apart + k * step] * pair[1];
            }
        }
        UNROLL for (int t = 0; t < TILE; t++) {
            *(Floats *)(out[t] + first) = low[t];
            *(Floats *)(out[t] + first + SIZE) = high[t];
        }
    }
}

/* With offsets z from the node's centroid, and S the left side's sum of share * z, the sides'
 * centroids are c = S / left share and -S / right share, and |z - c|^2 = z.z - 2 z.c + c.c.
 * So the work is two matrix products. They are in float32, and the worst that its rounding
 * can do is subtracted: from each square, and, for the error in c, from the total. */
static void bound_scatter(const Cloud *cloud, const uint32_t *goes_left,
                          ptrdiff_t stride, double bounds[2][LANES]) {
    enum { CHUNK = 128 };
    const ptrdiff_t n_rows = cloud->n_rows, width = cloud->width;
    float *restrict sums = cloud->sums;
    ALIGNED float product[TILE][LANES];
    ALIGNED double shares[2][LANES] = {{0}};
    memset(sums, 0, sizeof(float) * width * LANES);
    for (ptrdiff_t start = 0; start < n_rows; start += CHUNK) {
        const ptrdiff_t n = MIN(CHUNK, n_rows - start);
        ALIGNED float on_left[CHUNK][LANES], part[2][LANES] = {{0}};
        for (ptrdiff_t r = 0; r < n; r++) {
            const float share = cloud->shares[start + r];
            const uint32_t bits = goes_left[cloud->rows[start + r] * stride];
            EACH_LANE_BY_BYTE {
                on_left[r][lane] = share * BIT_OF_LANE(bits);
                part[0][lane] += on_left[r][lane];
                part[1][lane] += share - on_left[r][lane];
            }
        }
        for (int side = 0; side < 2; side++) EACH_LANE shares[side][lane] += part[side][lane];
        for (ptrdiff_t axis = 0; axis < width; axis += TILE) {
            multiply(cloud->offsets + start * width + axis, 1, width, *on_left, n, product);
            for (int t = 0; t < TILE; t++) EACH_LANE sums[(axis + t) * LANES + lane] += product[t][lane];
        }
    }

    const float rounding = 1.0f / (1 << 24), kept = 1 - 4 * (width + 8) * rounding;
    const double least_share = 1e-9;
    ALIGNED float factor[2][LANES], square[LANES] = {0};
    for (ptrdiff_t axis = 0; axis < width; axis++)
        EACH_LANE square[lane] += sums[axis * LANES + lane] * sums[axis * LANES + lane];
    for (int side = 0; side < 2; side++) EACH_LANE {
        factor[side][lane] = (float)((1 - 2 * side) / MAX(shares[side][lane], least_share));
        bounds[side][lane] = 0;
    }
    for (ptrdiff_t start = 0; start < n_rows; start += CHUNK) {
        ALIGNED float part[2][LANES] = {{0}};
        for (ptrdiff_t r = start; r < MIN(start + CHUNK, n_rows); r += TILE) {
            multiply(cloud->offsets + r * width, width, 1, sums, width, product);
            for (ptrdiff_t t = 0; t < MIN(TILE, n_rows - r); t++) {
                const float own = cloud->squares[r + t], share = cloud->shares[r + t];
                const uint32_t bits = goes_left[cloud->rows[r + t] * stride];
                EACH_LANE_BY_BYTE {
                    const float is_left = BIT_OF_LANE(bits), is_right = 1 - is_left;
                    const float f = is_left * factor[0][lane] + is_right * factor[1][lane];
                    const float low = kept * (own + f * f * square[lane]) - 2 * f * product[t][lane];
                    const float cost = share * sqrtf(MAX(low, 0));
                    part[0][lane] += is_left * cost;
                    part[1][lane] += is_right * cost;
                }
            }
        }
        for (int side = 0; side < 2; side++) EACH_LANE bounds[side][lane] += part[side][lane];
    }
    /* Coordinates span about 1, so the last term covers underflow and the centring. */
    const double margin = 6 * (CHUNK + 16 + n_rows / CHUNK) * rounding * cloud->radius + 1e-9;
    for (int side = 0; side < 2; side++) EACH_LANE {
        const double bound = cloud->weight * (bounds[side][lane] - margin);
        bounds[side][lane] = shares[side][lane] > least_share && kept > 0 ? MAX(bound, 0) : 0;
    }
}

#undef EACH_AXIS
#undef FOR_WIDTH
#undef EACH_LANE_BY_BYTE
#undef BIT_OF_LANE
