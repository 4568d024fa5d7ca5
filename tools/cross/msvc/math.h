/* Stands in for Microsoft's header, which Linux does not have. */
#define INFINITY __builtin_inff()
#define NAN __builtin_nanf("")
double fabs(double), sqrt(double), log(double), log2(double), exp(double), floor(double);
double ceil(double), fmin(double, double), fmax(double, double);
float sqrtf(float), fabsf(float);
