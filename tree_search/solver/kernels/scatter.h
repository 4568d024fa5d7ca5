/* The kernels for distances to centroids; see kernels.h. */

#define EACH_AXIS SIMD for (int k = 0; k < POINT_BLOCK; k++)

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

INLINE double find_centroid(const Points *points, const int32_t *rows, ptrdiff_t n_rows,
                            const double *restrict origin, double *restrict centroid) {
    const ptrdiff_t width = points->width;
    double total_weight = 0;
    memset(centroid, 0, sizeof(double) * width);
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
INLINE double measure(const Points *points, const double *restrict origin, int32_t row,
                      const double *restrict centroid, float *restrict out) {
    const double *restrict point = points->coordinates + row * points->width;
    ALIGNED double sums[POINT_BLOCK] = {0};
    for (ptrdiff_t at = 0; at < points->width; at += POINT_BLOCK) EACH_AXIS {
        const double gap = (point[at + k] - origin[at + k]) - centroid[at + k];
        sums[k] += gap * gap;
        if (out) out[at + k] = (float)gap;
    }
    return ((sums[0] + sums[4]) + (sums[2] + sums[6])) + ((sums[1] + sums[5]) + (sums[3] + sums[7]));
}

static double scatter(const Points *points, const int32_t *rows, ptrdiff_t n_rows,
                      int squared, double *centroid) {
    double total = 0;
    const double *origin = find_origin(points, rows, n_rows);
    find_centroid(points, rows, n_rows, origin, centroid);
    for (ptrdiff_t r = 0; r < n_rows; r++) {
        const double square = measure(points, origin, rows[r], centroid, NULL);
        total += points->weights[rows[r]] * (squared ? square : sqrt(square));
    }
    return total;
}

static void center(const Points *points, double *centroid, Cloud *cloud) {
    const ptrdiff_t n_rows = cloud->n_rows, width = cloud->width = points->width;
    const double *origin = find_origin(points, cloud->rows, n_rows);
    cloud->weight = find_centroid(points, cloud->rows, n_rows, origin, centroid);
    cloud->mean_distance = 0;
    for (ptrdiff_t r = 0; r < n_rows; r++) {
        float *offset = cloud->offsets + r * width;
        const double square = measure(points, origin, cloud->rows[r], centroid, offset);
        const double share = points->weights[cloud->rows[r]] / cloud->weight;
        cloud->squares[r] = (float)square;
        cloud->shares[r] = (float)share;
        cloud->mean_distance += share * sqrt(square);
    }
    memset(cloud->offsets + n_rows * width, 0, sizeof(float) * width * TILE);
}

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
    ALIGNED int16_t set[LANES];
    memset(sums, 0, sizeof(float) * width * LANES);
    for (ptrdiff_t start = 0; start < n_rows; start += CHUNK) {
        const ptrdiff_t n = MIN(CHUNK, n_rows - start);
        ALIGNED float on_left[CHUNK][LANES], part[2][LANES] = {{0}};
        for (ptrdiff_t r = 0; r < n; r++) {
            const float share = cloud->shares[start + r];
            expand(goes_left[cloud->rows[start + r] * stride], set);
            EACH_LANE {
                on_left[r][lane] = share * -set[lane];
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
                expand(goes_left[cloud->rows[r + t] * stride], set);
                EACH_LANE {
                    const float is_left = -set[lane], is_right = 1 - is_left;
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
    const double margin = 6 * (CHUNK + 16 + n_rows / CHUNK) * rounding * cloud->mean_distance + 1e-9;
    for (int side = 0; side < 2; side++) EACH_LANE {
        const double bound = cloud->weight * (bounds[side][lane] - margin);
        bounds[side][lane] = shares[side][lane] > least_share && kept > 0 ? MAX(bound, 0) : 0;
    }
}

#undef EACH_AXIS
