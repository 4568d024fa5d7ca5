/* Stands in for Microsoft's header, which Linux does not have. */
#include <stddef.h>
void *memcpy(void *, const void *, size_t), *memset(void *, int, size_t);
