// Each scenario, with no host.

#include <stdio.h>

#include "scenarios.h"

int main(void) {
$suites$
    puts("all scenarios passed");
    return 0;
}
