// Each scenario, with no host.

#include <stdio.h>

#include "scenarios.h"

int main(void) {
$calls$    puts("all scenarios passed");
    return 0;
}
