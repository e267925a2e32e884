// Hands each of the calls on standard input to its design. glue.py adds the designs.

#include <inttypes.h>
#include <stdio.h>

// DESIGNS

int64_t next(void) {
    int64_t number = 0;
    return scanf("%" SCNd64, &number) == 1 ? number : -1;
}

void put(int64_t number) { printf("%" PRId64 " ", number); }

int main(void) {
    for (int64_t design; (design = next()) >= 0;) {
        int64_t agent = next();
        if (agent < 0) { printf("design %" PRId64 "\n", design); } else { designs[design](agent); }
    }
    return 0;
}
